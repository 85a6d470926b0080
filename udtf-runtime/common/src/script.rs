//! SQL text, and places in it that errors point to.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::secrets::find_secrets;

/// The text of a script or of one statement, and where it came from.
pub struct Script {
    pub name: String,
    pub text: String,
    /// The byte offset of each character, and the index of each line's first character.
    index: OnceLock<(Vec<u32>, Vec<usize>)>,
    secrets: OnceLock<Vec<Range<usize>>>,
}

/// A stretch of a script.
#[derive(Clone)]
pub struct SourceSpan {
    pub script: Arc<Script>,
    pub bytes: Range<usize>,
}

/// A range of a script as a parser reports it. The default is the range of generated syntax, which is in no script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineRange {
    /// The line and the column of the first character, both counted from 1.
    start: (u64, u64),
    /// The line and the column after the last character.
    end: (u64, u64),
}

#[cfg(feature = "datafusion")]
impl From<sqlparser::tokenizer::Span> for LineRange {
    fn from(span: sqlparser::tokenizer::Span) -> Self {
        Self { start: (span.start.line, span.start.column), end: (span.end.line, span.end.column) }
    }
}

impl Script {
    /// A byte-order mark is dropped and line ends become `\n`, so a script means the same however it was saved.
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Arc::new(Self { name: name.into(), text, index: OnceLock::new(), secrets: OnceLock::new() })
    }

    /// The place of `span`, unless that is the empty span of generated syntax.
    pub fn place(self: &Arc<Self>, span: impl Into<LineRange>) -> Option<SourceSpan> {
        let span = span.into();
        let start = self.offset(span.start)?;
        Some(SourceSpan { script: Arc::clone(self), bytes: start..self.offset(span.end).unwrap_or(start).max(start) })
    }

    fn offset(&self, (line, column): (u64, u64)) -> Option<usize> {
        let (characters, lines) = self.index.get_or_init(|| {
            let characters = self.text.char_indices().map(|(offset, _)| offset as u32).collect();
            let after_newlines = self.text.chars().enumerate().filter(|(_, c)| *c == '\n').map(|(at, _)| at + 1);
            (characters, std::iter::once(0).chain(after_newlines).collect())
        });
        let line = lines.get(usize::try_from(line).ok()?.checked_sub(1)?)?;
        let character = line + usize::try_from(column).ok()?.checked_sub(1)?;
        Some(characters.get(character).map_or(self.text.len(), |offset| *offset as usize))
    }

    /// The byte ranges that no message may show.
    pub fn secrets(&self) -> &[Range<usize>] {
        self.secrets.get_or_init(|| find_secrets(&self.text))
    }

    /// The text in `bytes`, with `*` for each byte of a secret but a line end, so that spans stay where they are.
    pub fn mask_secrets(&self, bytes: Range<usize>) -> String {
        let mut text = self.text.as_bytes()[bytes.clone()].to_vec();
        for secret in self.secrets() {
            let [start, end] =
                [secret.start, secret.end].map(|offset| offset.clamp(bytes.start, bytes.end) - bytes.start);
            text[start..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b'*');
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The span of `bytes`, which begin and end at character boundaries.
    pub fn place_at(self: &Arc<Self>, bytes: Range<usize>) -> SourceSpan {
        SourceSpan { script: Arc::clone(self), bytes }
    }
}

impl SourceSpan {
    pub fn text(&self) -> &str {
        &self.script.text[self.bytes.clone()]
    }
}

// Written by hand because the text may hold a password.
impl fmt::Debug for SourceSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:?}", self.script.name, self.bytes)
    }
}
