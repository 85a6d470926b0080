use std::error::Error as StdError;
use std::fmt::{self, Debug, Display, Formatter};

/// The result type of table functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The error of a failed call. `?` and `.into()` create one from any error, boxed error or string.
///
/// `Display` includes the chain of sources. Like `anyhow::Error`, it does not implement [`std::error::Error`], because
/// that would conflict with the blanket `From` impl.
pub struct Error(Box<Box<dyn StdError + Send + Sync>>); // One word wide, so that a `Result<()>` stays in a register.

impl Error {
    /// Creates an error from `message`. Use `.map_err(Error::msg)` for errors that are not `Send + Sync + 'static`.
    pub fn msg(message: impl Display) -> Self {
        message.to_string().into()
    }
}

impl<E: Into<Box<dyn StdError + Send + Sync>>> From<E> for Error {
    #[cold]
    fn from(error: E) -> Self {
        Self(Box::new(error.into()))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut text = self.0.to_string();
        for source in std::iter::successors(self.0.source(), |error| (*error).source()) {
            let cause = source.to_string();
            // Many errors already include their source in their message.
            if !text.contains(&cause) {
                text = format!("{text}: {cause}");
            }
        }
        f.write_str(&text)
    }
}

impl Debug for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
