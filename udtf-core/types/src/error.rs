use std::fmt::{self, Display, Formatter};
use std::ops::Range;

/// Why some text is not a SQL type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseTypeError {
    /// The cause, without the suggestion.
    pub message: String,
    /// The offending bytes of the text; empty at its end.
    pub range: Range<usize>,
    /// What was probably meant in their place.
    pub suggestion: Option<&'static str>,
}

impl ParseTypeError {
    pub(crate) fn new(message: impl Into<String>, range: Range<usize>) -> Self {
        Self { message: message.into(), range, suggestion: None }
    }
}

impl Display for ParseTypeError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.suggestion.map_or(Ok(()), |name| write!(f, "; did you mean {name}?"))
    }
}

impl std::error::Error for ParseTypeError {}

/// The candidate that `word` is most likely a misspelling of, in any letter case.
pub fn closest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let word = word.to_lowercase();
    let tolerance = word.chars().count().div_ceil(3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().chars().count().abs_diff(word.chars().count()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
