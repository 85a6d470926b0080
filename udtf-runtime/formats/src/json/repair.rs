//! Strings that Flink reads and a strict parser does not: with raw control characters, or half a surrogate pair.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use udtf_common::Result;

use crate::decode::Rows;

/// Calls `read` on `line`, and if that fails on its repaired form.
#[inline]
pub fn with_repair(line: &str, rows: &mut Rows, mut read: impl FnMut(&str, &mut Rows) -> Result<()>) -> Result<()> {
    let before = rows.len;
    read(line, rows).or_else(|error| {
        let repaired = escape_controls(&without_half_pairs(line));
        if repaired == line {
            return Err(error);
        }
        rows.truncate(before);
        read(&repaired, rows)
    })
}

/// `json` with `?` for each escape that is half a surrogate pair, which is what Java makes of it in UTF-8.
pub fn without_half_pairs(json: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix) \\ud[89ab][[:xdigit:]]{2} \\ud[c-f][[:xdigit:]]{2} | (\\ud[89a-f][[:xdigit:]]{2}) | \\\\";
        Regex::new(pattern).expect("the pattern is valid")
    });
    if memchr::memchr(b'\\', json.as_bytes()).is_none() {
        return json.into();
    }
    ESCAPES.replace_all(json, |found: &Captures| found.get(1).map_or(&found[0], |_| "?").to_owned())
}

#[cold]
fn escape_controls(line: &str) -> String {
    let (mut escaped, mut in_string, mut after_backslash) = (String::new(), false, false);
    for character in line.chars() {
        if in_string && character < ' ' {
            let _ = write!(escaped, "\\u{:04X}", u32::from(character));
        } else {
            escaped.push(character);
        }
        in_string ^= character == '"' && !after_backslash;
        after_backslash = character == '\\' && !after_backslash;
    }
    escaped
}
