//! Walks a line of JSON. Plain strings, numbers and punctuation are passed here; all else is left to `jiter`.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use udtf_common::{Error, Result};

use crate::excerpt;
use crate::simd::find;

/// A place in a line of JSON.
pub struct Cursor<'j> {
    text: &'j str,
    at: usize,
}

impl<'j> Cursor<'j> {
    pub fn new(text: &'j str) -> Self {
        Self { text, at: 0 }
    }

    /// What comes after this place.
    pub fn rest(&self) -> &'j str {
        &self.text[self.at..]
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// The next byte that is not white space.
    #[inline]
    fn token(&mut self) -> Option<u8> {
        while matches!(self.byte(), Some(b' ' | b'\t' | b'\r' | b'\n')) {
            self.at += 1;
        }
        self.byte()
    }

    #[inline]
    fn eat(&mut self, wanted: u8) -> bool {
        let found = self.byte() == Some(wanted) || self.token() == Some(wanted);
        self.at += usize::from(found);
        found
    }

    /// The line is not JSON, and `jiter` says why.
    #[cold]
    fn invalid(&self) -> Error {
        use JsonErrorType::*;
        let mut jiter = Jiter::new(self.text.as_bytes());
        let Err(JiterError { error_type, index }) = jiter.next_skip().and_then(|()| jiter.finish()) else {
            return Error::data(format_args!("invalid JSON at byte {}", self.at + 1));
        };
        let invalid = Error::data(format_args!("invalid JSON at byte {}: {error_type}", index + 1));
        match error_type {
            JiterErrorType::JsonError(
                EofWhileParsingList | EofWhileParsingObject | EofWhileParsingValue | TrailingCharacters,
            ) => invalid.help("each line must hold one whole object; `jq -c` rewrites a file in that form"),
            _ => invalid,
        }
    }

    #[inline(never)]
    fn with_jiter<T>(&mut self, read: impl FnOnce(&mut Jiter) -> Result<T, JiterError>) -> Result<T> {
        let mut jiter = Jiter::new(self.rest().as_bytes());
        let value = read(&mut jiter).map_err(|_| self.invalid())?;
        self.at += jiter.current_index();
        Ok(value)
    }

    /// The kind of the next value, which the other methods then take.
    #[inline]
    pub fn peek(&mut self) -> Result<Peek> {
        self.token().map(Peek::new).ok_or_else(|| self.invalid())
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<Cow<'j, str>> {
        let (start, end) = (self.at + 1, find(self.text.as_bytes(), self.at + 1, [b'"', b'\\']));
        if self.text.as_bytes().get(end) != Some(&b'"') {
            return self.with_jiter(|jiter| jiter.known_str().map(|text| Cow::Owned(text.to_owned())));
        }
        self.at = end + 1;
        Ok(Cow::Borrowed(&self.text[start..end]))
    }

    /// Passes a number without an exponent, if that is what comes next.
    #[inline]
    fn plain_number(&mut self) -> bool {
        let bytes = self.text.as_bytes();
        let digits_end = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let start = self.at + usize::from(self.byte() == Some(b'-'));
        let mut end = digits_end(start);
        if end == start || (bytes[start] == b'0' && end > start + 1) {
            return false;
        }
        if bytes.get(end) == Some(&b'.') {
            end = digits_end(end + 1);
        }
        let is_plain = bytes[end - 1] != b'.' && !matches!(bytes.get(end), Some(b'e' | b'E'));
        self.at = if is_plain { end } else { self.at };
        is_plain
    }

    /// Passes over a value, and gives its source.
    #[inline]
    pub fn skip(&mut self, peek: Peek) -> Result<&'j str> {
        let start = self.at;
        if peek == Peek::String {
            self.string()?;
        } else if !self.plain_number() {
            self.with_jiter(|jiter| jiter.known_skip(peek))?;
        }
        Ok(&self.text[start..self.at])
    }

    /// Calls `each` for every item between the bracket here and `close`.
    #[inline]
    fn items(&mut self, close: u8, mut each: impl FnMut(&mut Self, Peek) -> Result<()>) -> Result<()> {
        self.at += 1;
        if self.eat(close) {
            return Ok(());
        }
        loop {
            let peek = self.peek()?;
            each(self, peek)?;
            if !self.eat(b',') {
                return if self.eat(close) { Ok(()) } else { Err(self.invalid()) };
            }
        }
    }

    #[inline]
    pub fn elements(&mut self, each: impl FnMut(&mut Self, Peek) -> Result<()>) -> Result<()> {
        self.items(b']', each)
    }

    /// Calls `each` with the key of every member of an object.
    #[inline]
    pub fn members(&mut self, peek: Peek, mut each: impl FnMut(&mut Self, &str, Peek) -> Result<()>) -> Result<()> {
        if peek != Peek::Object {
            return Err(Error::data(format_args!("'{}' is not a JSON object", excerpt(self.skip(peek)?))));
        }
        self.items(b'}', |json, peek| {
            let key = if peek == Peek::String { json.string()? } else { return Err(json.invalid()) };
            let peek = if json.eat(b':') { json.peek()? } else { return Err(json.invalid()) };
            each(json, &key, peek)
        })
    }

    /// The source of the members `names` of the object that `text` is. A null counts as absent.
    pub fn pick<const N: usize>(text: &'j str, names: [&str; N]) -> Result<[Option<&'j str>; N]> {
        let (mut json, mut found) = (Self::new(text), [None; N]);
        let peek = json.peek()?;
        json.members(peek, |json, key, peek| {
            let value = json.skip(peek)?;
            if let Some(index) = names.iter().position(|name| *name == key) {
                found[index] = (peek != Peek::Null).then_some(value);
            }
            Ok(())
        })?;
        json.finish().map(|()| found)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.token().map_or(Ok(()), |_| Err(self.invalid()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn walk(json: &mut Cursor, peek: Peek) -> Result<()> {
        match peek {
            Peek::Array => json.elements(walk),
            Peek::Object => json.members(peek, |json, _, peek| walk(json, peek)),
            _ => json.skip(peek).map(drop),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]
        #[test]
        fn accepts_what_serde_json_accepts(at in 0..60usize, removed in 0..3usize, added in r#"[\[\]{}",:\\ 01.eé-]{0,2}"#) {
            let mut text = r#"{"a":[1,-0.5,2e3,true,null],"b\"":{"c":"d\n","":[]}, "e" : 10}"#.to_owned();
            text.replace_range(at..at + removed, &added);
            let mut json = Cursor::new(&text);
            let outcome = json.peek().and_then(|peek| walk(&mut json, peek)).and_then(|()| json.finish());
            prop_assert_eq!(outcome.is_ok(), serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok(), "{}", text);
        }
    }
}
