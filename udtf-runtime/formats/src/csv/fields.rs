//! Finds the fields of a record. It knows nothing of types.

use std::borrow::Cow;
use std::ops::Range;

use super::Dialect;
use crate::simd::find;

/// Further fields of a record are not stored, since a line of delimiters alone would take 24 times its size in memory.
pub const MAX_FIELDS: usize = 1 << 20;

/// Where a field's content lies, counted from the start of its record.
#[derive(Clone, Debug)]
pub struct Field {
    range: Range<usize>,
    quoted: bool,
    /// Whether it holds a doubled quote or an escape character.
    escaped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Line,
    /// Text follows a closing quote. The rest of that line is passed over.
    Malformed,
    /// The input ends within a field.
    Unclosed,
}

/// The length of the first line of `bytes`, with one byte of its ending.
pub fn line_length(bytes: &[u8]) -> usize {
    memchr::memchr2(b'\n', b'\r', bytes).map_or(bytes.len(), |at| at + 1)
}

impl Dialect {
    #[inline]
    fn is_space(&self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t') && byte != self.delimiter
    }

    #[inline]
    fn skip_spaces(&self, bytes: &[u8], mut at: usize) -> usize {
        while bytes.get(at).is_some_and(|&byte| self.is_space(byte)) {
            at += 1;
        }
        at
    }

    /// Splits the record that `bytes` starts with, and returns its length. A blank line or a comment has no fields.
    #[inline(always)]
    pub(super) fn split(&self, bytes: &[u8], fields: &mut Vec<Field>) -> (usize, Ending) {
        fields.clear();
        let mut at = if self.comments { self.skip_spaces(bytes, 0) } else { 0 };
        match bytes.get(at) {
            None | Some(b'\n' | b'\r') => return (bytes.len().min(at + 1), Ending::Line),
            Some(b'#') if self.comments => return (line_length(bytes), Ending::Line),
            Some(_) => {}
        }
        loop {
            if self.trim {
                at = self.skip_spaces(bytes, at);
            }
            let found = match self.quote {
                Some(quote) if bytes.get(at) == Some(&quote) => self.quoted_field(bytes, at + 1, quote),
                _ => self.bare_field(bytes, at),
            };
            let Some((field, end)) = found else { return (bytes.len(), Ending::Unclosed) };
            if fields.len() < MAX_FIELDS {
                fields.push(field);
            }
            match bytes.get(end) {
                Some(&byte) if byte == self.delimiter => at = end + 1,
                Some(b'\n') => return (end + 1, Ending::Line),
                Some(b'\r') => return (end + 1 + usize::from(bytes.get(end + 1) == Some(&b'\n')), Ending::Line),
                Some(_) => return (end + line_length(&bytes[end..]), Ending::Malformed),
                None => return (end, Ending::Line),
            }
        }
    }

    #[inline(always)]
    fn quoted_field(&self, bytes: &[u8], start: usize, quote: u8) -> Option<(Field, usize)> {
        let mut at = start;
        loop {
            let end = find(bytes, at, [quote, self.escape.unwrap_or(quote)]);
            if *bytes.get(end)? == quote && bytes.get(end + 1) != Some(&quote) {
                return Some((
                    Field { range: start..end, quoted: true, escaped: at > start },
                    self.skip_spaces(bytes, end + 1),
                ));
            }
            at = end + 2;
        }
    }

    #[inline(always)]
    fn bare_field(&self, bytes: &[u8], start: usize) -> Option<(Field, usize)> {
        let mut at = start;
        loop {
            let end = find(bytes, at, [self.delimiter, b'\n', b'\r', self.escape.unwrap_or(b'\n')]);
            if self.escape.is_none() || bytes.get(end).copied() != self.escape {
                let mut content_end = end;
                while self.trim && content_end > at && self.is_space(bytes[content_end - 1]) {
                    content_end -= 1;
                }
                return Some((Field { range: start..content_end, quoted: false, escaped: at > start }, end));
            }
            if matches!(bytes[end + 1..], [] | [b'\n' | b'\r']) {
                return None;
            }
            at = end + 2;
        }
    }

    /// The value of a field of `record`.
    #[inline]
    pub(super) fn content<'r>(&self, record: &'r str, field: &Field) -> Cow<'r, str> {
        let text = &record[field.range.clone()];
        if field.escaped { Cow::Owned(self.unescape(text, field.quoted)) } else { Cow::Borrowed(text) }
    }

    fn unescape(&self, mut text: &str, quoted: bool) -> String {
        let quote = self.quote.filter(|_| quoted);
        let mut value = String::with_capacity(text.len());
        while let Some(at) = text.bytes().position(|byte| [quote, self.escape].contains(&Some(byte))) {
            value.push_str(&text[..at]);
            let mut rest = text[at + 1..].chars();
            value.extend(rest.next().map(|character| match character {
                '0' => '\0',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }));
            text = rest.as_str();
        }
        value + text
    }
}

impl Field {
    pub fn is_blank(&self, record: &str) -> bool {
        !self.quoted && record[self.range.clone()].trim_ascii().is_empty()
    }
}
