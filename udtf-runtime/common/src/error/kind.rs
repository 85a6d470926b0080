//! The categories of errors.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::Error;

/// The category of an [`Error`], for programs that handle some failures differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not valid SQL.
    Syntax,
    /// A statement is valid SQL, but its names or types are wrong.
    Plan,
    /// A statement needs a feature that udtf does not have, or cannot compute correctly.
    Unsupported,
    /// An option, a setting or an external system's configuration is invalid.
    Config,
    /// A record is malformed, or a value cannot be computed or stored.
    Data,
    /// A table function failed or could not be loaded.
    Function,
    /// A file, a connection or a server failed.
    Io,
    /// A checkpoint is unusable, or the source can no longer continue from its position.
    Checkpoint,
    /// A limit on memory, size or nesting was exceeded.
    ResourcesExhausted,
    /// udtf or one of its dependencies has a bug.
    Internal,
    /// A bounded job was stopped before the end of its input.
    Interrupted,
    /// The reader of standard output has closed it.
    OutputClosed,
    /// The error was made by [`Error::new`].
    Other,
}

macro_rules! define_constructors {
    ($($name:ident => $kind:ident),* $(,)?) => {
        impl Error {$(
            #[doc = concat!("Returns an error of the kind [`ErrorKind::", stringify!($kind), "`].")]
            pub fn $name(message: impl Display) -> Self {
                Self::with_kind(ErrorKind::$kind, message)
            }
        )*}
    };
}

define_constructors! {
    syntax => Syntax,
    plan => Plan,
    unsupported => Unsupported,
    config => Config,
    data => Data,
    function => Function,
    io => Io,
    checkpoint => Checkpoint,
    resources_exhausted => ResourcesExhausted,
    internal => Internal,
}
