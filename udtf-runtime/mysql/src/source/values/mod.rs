//! Values on their way from MySQL to Arrow. The snapshot and the binlog both yield [`Cell`]s, and everything after
//! that is shared, so a retraction equals its insert.

pub mod batch;
pub(super) mod builder;
pub mod charset;
mod geometry;
pub mod json;

use std::borrow::Cow;
use std::fmt;

use arrow::datatypes::i256;
pub use builder::{can_read, keeps_apart};
use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta, Timelike};
use mysql_async::Value;

use crate::catalog::Kind;

const MICROS: i64 = 1_000_000;

/// A value as MySQL stores it. Its column's [`Kind`] says what it means.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    /// Also a YEAR, the bits of a BIT or a SET, and the number of an ENUM's label.
    Integer(i128),
    Float(f32),
    Double(f64),
    /// Without its point.
    Decimal(i256),
    /// Text in the column's character set, JSON text, or bytes.
    Bytes(Cow<'a, [u8]>),
    /// A DATE, a DATETIME, or a TIMESTAMP in UTC.
    Civil(Civil),
    Time(Span),
}

impl Cell<'_> {
    /// A value from a result set in the binary protocol.
    pub fn from_result(value: Value, kind: &Kind) -> Option<Self> {
        let micros = |hours: i64, minutes: u8, seconds: u8, fraction: u32| {
            Span::new(hours, minutes.into(), seconds.into(), fraction.into())
        };
        Some(match value {
            Value::NULL => Self::Null,
            Value::Int(number) => Self::Integer(number.into()),
            Value::UInt(number) => Self::Integer(number.into()),
            Value::Float(number) => Self::Float(number),
            Value::Double(number) => Self::Double(number),
            Value::Bytes(mut digits) if matches!(kind, Kind::Decimal { .. }) => {
                digits.retain(|&byte| byte != b'.');
                Self::Decimal(i256::from_string(str::from_utf8(&digits).ok()?)?)
            }
            Value::Bytes(bytes) => Self::Bytes(bytes.into()),
            Value::Date(year, month, day, hours, minutes, seconds, fraction) => {
                Self::Civil(Civil { year, month, day, time: micros(hours.into(), minutes, seconds, fraction) })
            }
            Value::Time(negative, days, hours, minutes, seconds, fraction) => {
                let Span(length) = micros(i64::from(days) * 24 + i64::from(hours), minutes, seconds, fraction);
                Self::Time(Span(if negative { -length } else { length }))
            }
        })
    }

    pub fn to_static(&self) -> Cell<'static> {
        match *self {
            Self::Null => Cell::Null,
            Self::Integer(number) => Cell::Integer(number),
            Self::Float(number) => Cell::Float(number),
            Self::Double(number) => Cell::Double(number),
            Self::Decimal(number) => Cell::Decimal(number),
            Self::Bytes(ref bytes) => Cell::Bytes(bytes.to_vec().into()),
            Self::Civil(civil) => Cell::Civil(civil),
            Self::Time(span) => Cell::Time(span),
        }
    }
}

/// A date and time that need not exist: MySQL stores `0000-00-00`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Civil {
    pub year: u16,
    pub month: u8,
    pub day: u8,
    pub time: Span,
}

impl Civil {
    fn valid(self) -> Option<NaiveDateTime> {
        let date = NaiveDate::from_ymd_opt(self.year.into(), self.month.into(), self.day.into())?;
        Some(NaiveDateTime::from(date) + TimeDelta::microseconds(self.time.0))
    }
}

impl From<NaiveDateTime> for Civil {
    fn from(moment: NaiveDateTime) -> Self {
        let time = Span::new(0, 0, moment.num_seconds_from_midnight().into(), (moment.nanosecond() / 1000).into());
        Self { year: moment.year() as u16, month: moment.month() as u8, day: moment.day() as u8, time }
    }
}

/// The date alone, unless the formatter has a precision.
impl fmt::Display for Civil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.year, self.month, self.day)?;
        f.precision().map_or(Ok(()), |digits| write!(f, " {:.digits$}", self.time))
    }
}

/// Microseconds. A TIME may be negative, or longer than a day.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span(pub i64);

impl Span {
    pub fn new(hours: i64, minutes: i64, seconds: i64, micros: i64) -> Self {
        Self(((hours * 60 + minutes) * 60 + seconds) * MICROS + micros)
    }
}

/// With as many digits of a second as the formatter's precision.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, seconds) = (if self.0 < 0 { "-" } else { "" }, self.0.abs() / MICROS);
        write!(f, "{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        match f.precision().unwrap_or(0).min(6) {
            0 => Ok(()),
            digits => write!(f, ".{:0digits$}", self.0.abs() % MICROS / 10_i64.pow(6 - digits as u32)),
        }
    }
}

/// The text of a [`Cell::Decimal`].
pub fn decimal_text(number: i256, scale: u8) -> String {
    let scale = usize::from(scale);
    let digits = format!("{:0>width$}", number.wrapping_abs().to_string(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{}{whole}{}{fraction}", if number.is_negative() { "-" } else { "" }, if scale > 0 { "." } else { "" })
}
