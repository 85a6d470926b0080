//! Java's regular expressions, translated for `fancy_regex`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;
use std::rc::Rc;
use std::str::Chars;

use fancy_regex::{ParseError, RegexBuilder};
use udtf_common::{Error, Result};
use udtf_datafusion::expr::kernel::Compile;

/// How many compiled patterns a thread keeps.
const CACHED: usize = 256;
/// Each start of a match counts as one, so this is a few for each byte of the longest line.
const MAX_BACKTRACKS: usize = 100_000_000;
/// Room for a Unicode class that is repeated a thousand times.
const MAX_BYTES: usize = 256 << 20;

/// A compiled pattern, or `None` for one that Java rejects too. Flink's functions answer such a one with NULL.
#[derive(Clone)]
pub struct Regex(Option<Rc<Variants>>);

pub struct Variants {
    plain: fancy_regex::Regex,
    /// Java's `$` also matches before a last line break. That takes the slower engine, so it is kept for such texts.
    for_line: Option<fancy_regex::Regex>,
}

impl Compile for Regex {
    fn compile(pattern: &str) -> Result<Self> {
        thread_local!(static CACHE: RefCell<HashMap<String, Regex>> = RefCell::default());
        CACHE.with_borrow_mut(|cache| {
            if let Some(regex) = cache.get(pattern) {
                return Ok(regex.clone());
            }
            let regex = match Variants::new(pattern) {
                Ok(variants) => Self(Some(Rc::new(variants))),
                Err(error) if is_invalid_in_java(&error) => Self(None),
                Err(error) => {
                    return Err(Error::unsupported(format_args!("the pattern '{pattern}' is not supported: {error}")));
                }
            };
            if cache.len() == CACHED {
                cache.clear();
            }
            cache.insert(pattern.to_owned(), regex.clone());
            Ok(regex)
        })
    }
}

fn is_invalid_in_java(error: &fancy_regex::Error) -> bool {
    use ParseError::{GeneralParseError, InvalidClass, TargetNotRepeatable, TrailingBackslash, UnclosedOpenParen};
    matches!(
        error,
        fancy_regex::Error::ParseError(
            _,
            GeneralParseError(_) | InvalidClass | TargetNotRepeatable | TrailingBackslash | UnclosedOpenParen
        )
    )
}

impl Regex {
    pub fn valid(&self) -> Option<&Variants> {
        self.0.as_deref()
    }
}

fn failure(error: fancy_regex::Error) -> Error {
    Error::data(format_args!("a regular expression failed: {error}"))
}

impl Variants {
    fn new(pattern: &str) -> fancy_regex::Result<Self> {
        let (plain, for_line) = (translate(pattern, "$"), translate(pattern, r"(?=\r?\n?\z|$)"));
        let build = |pattern: &str| {
            RegexBuilder::new(pattern).backtrack_limit(MAX_BACKTRACKS).delegate_size_limit(MAX_BYTES).build()
        };
        Ok(Self { for_line: (for_line != plain).then(|| build(&for_line)).transpose()?, plain: build(&plain)? })
    }

    fn for_text(&self, text: &str) -> &fancy_regex::Regex {
        self.for_line.as_ref().filter(|_| text.ends_with(['\n', '\r'])).unwrap_or(&self.plain)
    }

    pub fn has_group(&self, group: usize) -> bool {
        group < self.plain.captures_len()
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.for_text(text).is_match(text).map_err(failure)
    }

    /// Where each match is, and the text of its `group`. As in Java, an empty match may directly follow another match.
    pub fn matches<'t>(&self, text: &'t str, group: usize) -> impl Iterator<Item = Result<Match<'t>>> {
        let (regex, mut next) = (self.for_text(text), Some(0));
        std::iter::from_fn(move || {
            let found = if group == 0 {
                let found = regex.find_from_pos(text, next.take()?);
                found.map(|found| found.map(|whole| Match { range: whole.range(), group: Some(whole.as_str()) }))
            } else {
                regex.captures_from_pos(text, next.take()?).map(|found| {
                    let groups = found?;
                    Some(Match { range: groups.get(0)?.range(), group: groups.get(group).map(|group| group.as_str()) })
                })
            };
            if let Ok(Some(Match { range, .. })) = &found {
                let after_one = || text[range.end..].chars().next().map(|c| range.end + c.len_utf8());
                next = if range.is_empty() { after_one() } else { Some(range.end) };
            }
            found.map_err(failure).transpose()
        })
    }

    /// `String.split` with a positive `limit`, or with 0 for no limit and no empty pieces at the end.
    pub fn split<'t>(&self, text: &'t str, limit: usize) -> Result<Vec<&'t str>> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for found in self.matches(text, 0) {
            let range = found?.range;
            if pieces.len() + 1 == limit {
                break;
            }
            if range.end > 0 {
                pieces.push(&text[start..range.start]);
                start = range.end;
            }
        }
        pieces.push(&text[start..]);
        while limit == 0 && pieces.pop_if(|piece| piece.is_empty()).is_some() {}
        Ok(pieces)
    }
}

pub struct Match<'t> {
    pub range: Range<usize>,
    pub group: Option<&'t str>,
}

fn translate(pattern: &str, dollar: &str) -> String {
    let flags = |group: &str| group.chars().take_while(char::is_ascii_alphabetic).collect::<String>();
    let has_flag = |flag| pattern.split("(?").skip(1).any(|group| flags(group).contains(flag));
    let (dot_is_all, is_unicode) = (has_flag('s'), has_flag('U'));
    let (mut out, mut chars, mut classes) = (String::new(), pattern.chars(), 0);
    while let Some(c) = chars.next() {
        match c {
            '\\' => escape(&mut chars, is_unicode, &mut out),
            '[' => {
                classes += 1;
                out.push('[');
                for (first, translated) in [('^', "^"), (']', r"\]"), (':', r"\x3A")] {
                    if let Some(rest) = chars.as_str().strip_prefix(first) {
                        out.push_str(translated);
                        chars = rest.chars();
                    }
                }
            }
            ']' if classes > 0 => {
                classes -= 1;
                out.push(']');
            }
            // Doubled, these are operators on classes in Rust.
            '~' | '-' if classes > 0 && out.ends_with(c) => literal(c, &mut out),
            // After a class within a class, Java takes a hyphen as itself.
            '-' if classes > 0 && out.ends_with(']') && !out.ends_with(r"\]") => literal(c, &mut out),
            '.' if classes == 0 && !dot_is_all => out.push_str(r"[^\n\r\x{85}\x{2028}\x{2029}]"),
            '$' if classes == 0 => out.push_str(dollar),
            '(' if classes == 0 && chars.as_str().starts_with('?') => {
                // Rust has no `d` and `u`, and another `U`. The `R` that stands in for them only treats \r as Java does.
                let flags = flags(&chars.as_str()[1..]);
                let kept = flags.replace(['d', 'u', 'U'], "");
                _ = write!(out, "(?{kept}{}", if kept == flags { "" } else { "R" });
                chars = chars.as_str()[1 + flags.len()..].chars();
            }
            _ => out.push(c),
        }
    }
    out
}

fn literal(c: char, out: &mut String) {
    _ = write!(out, r"\x{{{:X}}}", u32::from(c));
}

/// Translates what follows a backslash.
fn escape(chars: &mut Chars, is_unicode: bool, out: &mut String) {
    let Some(c) = chars.next() else { return out.push('\\') };
    let rest = chars.as_str();
    let mut class = |members: &str| _ = write!(out, "[{}{members}]", if c.is_uppercase() { "^" } else { "" });
    match c.to_ascii_lowercase() {
        'd' if !is_unicode => class("0-9"),
        'w' if !is_unicode => class("0-9A-Za-z_"),
        's' if !is_unicode => class(r"\x20\t-\r"),
        'h' => class(r"\x20\t\xA0\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}"),
        'v' => class(r"\n-\r\x{85}\x{2028}\x{2029}"),
        'p' if let Some((name, after)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) => {
            class(&property(name));
            *chars = after.chars();
        }
        _ if c == 'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            quoted.chars().for_each(|c| literal(c, out));
            *chars = after.chars();
        }
        '0' => {
            let digits = rest.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            literal(u8::from_str_radix(&rest[..digits], 8).unwrap_or_default().into(), out);
            *chars = rest[digits..].chars();
        }
        _ if c == 'c'
            && let Some(letter) = chars.next() =>
        {
            literal(char::from(letter as u8 ^ 64), out)
        }
        _ if c == 'u'
            && let Some(first) = code_unit(rest) =>
        {
            let second = rest[4..].strip_prefix(r"\u").and_then(code_unit);
            // Half a pair is in no text, so a character that is not assigned can stand for it.
            let c =
                char::decode_utf16([first].into_iter().chain(second)).next().and_then(Result::ok).unwrap_or('\u{D7FF}');
            literal(c, out);
            *chars = rest[if c.len_utf16() == 2 { 10 } else { 4 }..].chars();
        }
        _ if c == 'Z' => out.push_str(r"(?=\r?\n?\z)"),
        _ if c.is_ascii_alphanumeric() => out.extend(['\\', c]),
        _ => literal(c, out),
    }
}

fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.get(..4)?, 16).ok()
}

/// The members of the class `\p{name}`.
fn property(name: &str) -> String {
    const POSIX: [&str; 13] = [
        "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit",
        "Space",
    ];
    if POSIX.contains(&name) {
        return format!("[:{}:]", name.to_lowercase());
    }
    format!(r"\p{{{}}}", name.strip_prefix("Is").unwrap_or(name))
}
