//! The `WITH (…)` options of a table. Reading a key marks it known, so no option is ever ignored in silence.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use chrono_tz::Tz;
use udtf_core::types::closest;

use crate::error::{Error, Result};
use crate::script::SourceSpan;
use crate::secrets::{is_public, mask_key};

/// One `'key' = 'value'`.
#[derive(Clone)]
pub struct Property {
    pub key: String,
    pub value: String,
    pub key_place: Option<SourceSpan>,
    pub value_place: Option<SourceSpan>,
}

impl Property {
    pub fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self { key: key.into(), value: value.into(), key_place: None, value_place: None }
    }

    pub fn parse<T: OptionValue>(&self) -> Result<T> {
        T::parse(&self.value).map_err(|expected| {
            Error::config(format_args!("'{}' must be {expected}, not '{}'", mask_key(&self.key), self.shown_value()))
                .at(self.value_place.clone())
        })
    }

    /// The property with each `${env:NAME}` in its value replaced by that variable of the environment.
    pub fn with_environment(&self) -> Result<Self> {
        let mut pieces = self.value.split("${env:");
        let mut value = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let fail = |problem: String| {
                Error::config(format_args!("'{}' {problem}", mask_key(&self.key))).at(self.value_place.clone())
            };
            let (name, rest) =
                piece.split_once('}').ok_or_else(|| fail("has a `${env:` without its `}`".to_owned()))?;
            let found = std::env::var(name);
            value += &found.map_err(|_| fail(format!("reads the environment variable {name}, which is not set")))?;
            value += rest;
        }
        Ok(Self { value, ..self.clone() })
    }

    /// The value as messages and plans may show it.
    pub fn shown_value(&self) -> &str {
        if is_public(&self.key, &self.value) { &self.value } else { "******" }
    }
}

impl fmt::Debug for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}' = '{}'", mask_key(&self.key), self.shown_value())
    }
}

/// The options of one table, as one connector reads them.
#[derive(Debug, Default)]
pub struct Options {
    properties: Vec<Property>,
    known: Mutex<BTreeSet<String>>,
}

impl FromIterator<Property> for Options {
    fn from_iter<I: IntoIterator<Item = Property>>(properties: I) -> Self {
        Self { properties: properties.into_iter().collect(), known: Mutex::default() }
    }
}

impl Options {
    /// The value of `key`, if it is set.
    pub fn get<T: OptionValue>(&self, key: &str) -> Result<Option<T>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).insert(key.to_owned());
        self.find(key).map(Property::parse).transpose()
    }

    /// The value of `key`, which must be set.
    pub fn require<T: OptionValue>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| {
            let missing = Error::config(format_args!("the option '{key}' is required"));
            match closest(key, self.keys()) {
                Some(slip) => {
                    missing.at(self.key_place(slip)).help(format_args!("is '{}' meant to be '{key}'?", mask_key(slip)))
                }
                None => missing.at(self.key_place("connector")),
            }
        })
    }

    /// Every key that is set. Listing marks none as known.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.properties.iter().map(|property| property.key.as_str())
    }

    /// An error that points at the value of `key`.
    pub fn invalid(&self, key: &str, problem: impl Display) -> Error {
        Error::config(format_args!("'{}' {problem}", mask_key(key)))
            .at(self.find(key).and_then(|found| found.value_place.clone()))
    }

    /// Fails on the first key that nobody has asked for.
    pub fn reject_unknown(&self, connector: &str) -> Result<()> {
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(key) = self.keys().find(|key| !known.contains(*key)) else { return Ok(()) };
        Err(Error::config(format_args!("the {connector} connector has no option '{}' here", mask_key(key)))
            .at(self.key_place(key))
            .candidates(key, "options", known.iter()))
    }

    fn find(&self, key: &str) -> Option<&Property> {
        self.properties.iter().rfind(|property| property.key == key)
    }

    fn key_place(&self, key: &str) -> Option<SourceSpan> {
        self.find(key)?.key_place.clone()
    }
}

/// A type that an option or a setting can have.
pub trait OptionValue: Sized {
    /// The error says what was expected, and completes "'key' must be …".
    fn parse(text: &str) -> Result<Self, String>;
}

/// Parses one of a few words, in any letter case.
pub fn one_of<T: Clone>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
    found.map(|(_, value)| value.clone()).ok_or_else(|| {
        let words: Vec<String> = choices.iter().map(|(word, _)| format!("'{word}'")).collect();
        format!("one of {}", words.join(", "))
    })
}

impl OptionValue for String {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.to_owned())
    }
}

impl OptionValue for bool {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("true", true), ("false", false)])
    }
}

impl OptionValue for f64 {
    fn parse(text: &str) -> Result<Self, String> {
        text.trim().parse().map_err(|_| "a number".to_owned())
    }
}

macro_rules! whole_numbers {
    ($($number:ty),*) => {$(
        impl OptionValue for $number {
            fn parse(text: &str) -> Result<Self, String> {
                text.trim().parse().map_err(|_| format!("a whole number from {} to {}", Self::MIN, Self::MAX))
            }
        }
    )*};
}
whole_numbers!(i8, i16, i32, i64, u8, u16, u32, u64, usize, std::num::NonZeroUsize, std::num::NonZeroU64);

/// Splits `10 s` into its number and its unit.
fn quantity(text: &str) -> Option<(u64, String)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim().to_lowercase()))
}

/// Flink's form, in which a bare number is milliseconds.
impl OptionValue for Duration {
    fn parse(text: &str) -> Result<Self, String> {
        let parsed = quantity(text).and_then(|(count, unit)| {
            let nanoseconds: u64 = match unit.as_str() {
                "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => 1,
                "µs" | "micro" | "micros" | "microsecond" | "microseconds" => 1_000,
                "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => 1_000_000,
                "s" | "sec" | "secs" | "second" | "seconds" => 1_000_000_000,
                "m" | "min" | "minute" | "minutes" => 60_000_000_000,
                "h" | "hour" | "hours" => 3_600_000_000_000,
                "d" | "day" | "days" => 86_400_000_000_000,
                _ => return None,
            };
            count.checked_mul(nanoseconds).map(Self::from_nanos)
        });
        parsed.ok_or_else(|| "a duration such as '500 ms', '2s' or '1 min'".to_owned())
    }
}

/// A number of bytes, written as `128MB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemorySize(pub u64);

impl OptionValue for MemorySize {
    fn parse(text: &str) -> Result<Self, String> {
        let parsed = quantity(text).and_then(|(count, unit)| {
            let shift = match unit.as_str() {
                "" | "b" | "bytes" => 0,
                "k" | "kb" | "kibibytes" => 10,
                "m" | "mb" | "mebibytes" => 20,
                "g" | "gb" | "gibibytes" => 30,
                "t" | "tb" | "tebibytes" => 40,
                _ => return None,
            };
            count.checked_mul(1 << shift)
        });
        parsed.map(Self).ok_or_else(|| "a size such as '64 kb' or '128MB'".to_owned())
    }
}

/// A region such as `Asia/Shanghai`, or a whole number of hours from UTC such as `GMT+08:00`.
impl OptionValue for Tz {
    fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let fixed = || {
            let offset = text.trim_start_matches("GMT").trim_start_matches("UTC").trim_end_matches(":00");
            // The Etc zones count westwards.
            format!("Etc/GMT{:+}", -i16::from(offset.parse::<i8>().ok()?)).parse().ok()
        };
        text.parse()
            .ok()
            .or_else(fixed)
            .ok_or_else(|| "a zone such as 'UTC', 'Asia/Shanghai' or 'GMT+08:00'".to_owned())
    }
}
