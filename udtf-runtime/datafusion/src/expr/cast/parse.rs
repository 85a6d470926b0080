//! Casts from text.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use udtf_common::Result;
use udtf_core::schema::arrow_type;
use udtf_core::types::TypeKind;

use super::{Conversion, impossible};
use crate::expr::decimal::Decimal;
use crate::expr::java::{clamped_date, trim};
use crate::expr::kernel::{Args, Output};
use crate::expr::zone::to_utc;

impl Conversion {
    pub(super) fn parse(self, array: &ArrayRef, to: &TypeKind) -> Result<ArrayRef> {
        let args = &Args::of(array, &arrow_type(to));
        match args.result {
            DataType::Boolean => self.each(args, to, parse_boolean),
            DataType::Int8 => self.each(args, to, |text| parse_integer::<i8>(text).map(i64::from)),
            DataType::Int16 => self.each(args, to, |text| parse_integer::<i16>(text).map(i64::from)),
            DataType::Int32 => self.each(args, to, parse_integer::<i32>),
            DataType::Int64 => self.each(args, to, parse_integer::<i64>),
            DataType::Float32 => self.each(args, to, |text| float_digits(text)?.parse::<f32>().ok()),
            DataType::Float64 => self.each(args, to, parse_double),
            DataType::Decimal128(precision, scale) => self.each(args, to, |text| {
                Decimal::parse(trim(text)).filter(|number| number.fit(precision, scale).is_some())
            }),
            DataType::Date32 => self.each(args, to, parse_date),
            DataType::Time32(_) | DataType::Time64(_) => self.each(args, to, parse_time),
            DataType::Timestamp(_, None) => self.each(args, to, parse_timestamp),
            DataType::Timestamp(..) => self.each(args, to, |text| Some(to_utc(parse_timestamp(text)?, self.zone))),
            _ => Err(impossible(array.data_type(), to)),
        }
    }

    fn each<T: Output>(self, args: &Args, to: &TypeKind, parse: impl Fn(&str) -> Option<T>) -> Result<ArrayRef> {
        args.map(|text: &str| self.check(parse(text), text, to))
    }
}

fn parse_boolean(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_among(["t", "true", "y", "yes", "1"]);
    (is_true || is_among(["f", "false", "n", "no", "0"])).then_some(is_true)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A fraction is allowed, and dropped.
fn parse_integer<T: std::str::FromStr + Default>(text: &str) -> Option<T> {
    let text = text.trim_matches(' ');
    text.parse().ok().or_else(|| match text.split_once('.').filter(|(_, fraction)| is_digits(fraction))? {
        ("" | "+" | "-", _) => Some(T::default()),
        (whole, _) => whole.parse().ok(),
    })
}

/// What Rust should parse of a number in Java's syntax, which has a suffix and fewer words.
fn float_digits(text: &str) -> Option<&str> {
    let text = trim(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, "NaN" | "Infinity") {
        return Some(text);
    }
    (!unsigned.starts_with(char::is_alphabetic)).then(|| text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text))
}

pub fn parse_double(text: &str) -> Option<f64> {
    float_digits(text)?.parse().ok()
}

/// One to three numbers between `separator`s.
fn fields(text: &str, separator: char) -> Option<[Option<u32>; 3]> {
    let mut parts = text.split(separator);
    let mut numbers = [None; 3];
    for (number, part) in numbers.iter_mut().zip(parts.by_ref()) {
        *number = Some(part.parse().ok().filter(|_| is_digits(part))?);
    }
    parts.next().is_none().then_some(numbers)
}

/// The month and the day may be missing, and anything may follow a space.
pub fn parse_date(text: &str) -> Option<NaiveDateTime> {
    let [year, month, day] = fields(text.trim_start_matches(' ').split(' ').next()?, '-')?;
    let year = year.filter(|year| *year <= 9999)?.cast_signed();
    NaiveDate::from_ymd_opt(year, month.unwrap_or(1), day.unwrap_or(1)).map(NaiveDateTime::from)
}

/// Splits off the digits after the point, as nanoseconds.
fn split_fraction(text: &str) -> Option<(&str, u32)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = fraction.bytes().chain([b'0'; 9]).take(9);
    (fraction.len() <= 9 && is_digits(fraction))
        .then(|| (whole, digits.fold(0, |nanos, digit| nanos * 10 + u32::from(digit - b'0'))))
}

/// The minutes and the seconds may be missing.
pub fn parse_time(text: &str) -> Option<NaiveDateTime> {
    let (clock, nanos) = split_fraction(text)?;
    let [hour, minute, second] = fields(clock, ':')?;
    let time = NaiveTime::from_hms_nano_opt(hour?, minute.unwrap_or(0), second.unwrap_or(0), nanos)?;
    Some(NaiveDate::default().and_time(time))
}

/// A whole date, and perhaps a whole time. As in Java, 30 February is its last day and 24:00:00 the next midnight.
pub fn parse_timestamp(text: &str) -> Option<NaiveDateTime> {
    let (date, time) = text.split_once(' ').unwrap_or((text, "0:0:0"));
    let [year, month, day] = fields(date, '-').filter(|_| date.find('-') == Some(4))?;
    let midnight = NaiveDateTime::from(clamped_date(year?.cast_signed(), month?, day?)?);
    let (clock, nanos) = split_fraction(time)?;
    match (fields(clock, ':')?, nanos) {
        ([Some(24), Some(0), Some(0)], 0) => Some(midnight + TimeDelta::days(1)),
        ([hour, minute, second], _) => midnight.date().and_hms_nano_opt(hour?, minute?, second?, nanos),
    }
}
