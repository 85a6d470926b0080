//! Dates, times and intervals as text.

use arrow::datatypes::TimeUnit;
use chrono::{Datelike, NaiveDate};

use super::write_integer;

const NANOS: i64 = 1_000_000_000;
const DAY: i64 = 86_400;

/// The forms of a time of day, alone or in a timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Times {
    /// `toString`, as in print: `2024-03-01T09:00`, with seconds only if needed and fractions in threes.
    Java,
    /// As in files: `2024-03-01 09:00:00.5`, without trailing zeros.
    Sql,
    /// The same with a `T`.
    Iso,
    /// As in `CAST`: `2024-03-01 09:00:00.500`, with exactly this many digits of a second.
    Fixed(u8),
}

/// How many nanoseconds one `unit` is.
pub fn nanos_per(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => NANOS,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

fn write_two_digits(value: u32, out: &mut String) {
    out.push(char::from(b'0' + (value / 10 % 10) as u8));
    out.push(char::from(b'0' + (value % 10) as u8));
}

/// Writes the date that is `days` after 1970-01-01.
pub fn write_date(days: i64, out: &mut String) {
    // The calendar repeats every 400 years, which brings any day into chrono's range.
    const CYCLE: i64 = 146_097;
    let date = NaiveDate::from_epoch_days(days.rem_euclid(CYCLE) as i32).unwrap_or_default();
    let year = i64::from(date.year()) + days.div_euclid(CYCLE) * 400;
    if !(0..=9999).contains(&year) {
        out.push(if year < 0 { '-' } else { '+' });
    }
    let year = year.unsigned_abs();
    if year > 9999 {
        write_integer(year / 10_000, out);
    }
    write_two_digits((year / 100 % 100) as u32, out);
    write_two_digits((year % 100) as u32, out);
    out.push('-');
    write_two_digits(date.month(), out);
    out.push('-');
    write_two_digits(date.day(), out);
}

/// Writes the time that is `value` units after midnight.
pub fn write_time(value: i64, unit: TimeUnit, form: Times, out: &mut String) {
    let (seconds, nanos) = split_seconds(value, unit);
    write_clock(seconds, nanos, form, form == Times::Java, out);
}

/// Writes the timestamp that is `value` units after 1970. An `instant` is in UTC, and ends in `Z`.
pub fn write_timestamp(value: i64, unit: TimeUnit, instant: bool, form: Times, out: &mut String) {
    let (seconds, nanos) = split_seconds(value, unit);
    write_date(seconds.div_euclid(DAY), out);
    out.push(if matches!(form, Times::Java | Times::Iso) { 'T' } else { ' ' });
    write_clock(seconds, nanos, form, form == Times::Java && !instant, out);
    if instant {
        out.push('Z');
    }
}

fn split_seconds(value: i64, unit: TimeUnit) -> (i64, u32) {
    let per_second = NANOS / nanos_per(unit);
    (value.div_euclid(per_second), (value.rem_euclid(per_second) * nanos_per(unit)) as u32)
}

fn write_clock(seconds: i64, nanos: u32, form: Times, omit_zero_seconds: bool, out: &mut String) {
    let seconds = seconds.rem_euclid(DAY) as u32;
    write_two_digits(seconds / 3600, out);
    out.push(':');
    write_two_digits(seconds / 60 % 60, out);
    if !(omit_zero_seconds && seconds.is_multiple_of(60) && nanos == 0) {
        out.push(':');
        write_two_digits(seconds % 60, out);
        write_fraction(nanos, form, out);
    }
}

fn write_fraction(nanos: u32, form: Times, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let digits = &buffer.format(NANOS as u32 + nanos)[1..];
    let needed = if nanos == 0 { 0 } else { digits.trim_end_matches('0').len() };
    let count = match form {
        Times::Java => needed.next_multiple_of(3),
        Times::Sql | Times::Iso => needed,
        Times::Fixed(count) => usize::from(count.min(9)),
    };
    if count > 0 {
        out.push('.');
        out.push_str(&digits[..count]);
    }
}

/// `Period.toString` for a number of months, and else `Duration.toString`: `P14M`, `PT26H3M4.5S`.
pub(super) fn write_interval(months: i32, nanos: i128, out: &mut String) {
    out.push('P');
    if months != 0 {
        write_integer(months, out);
        out.push('M');
        if nanos == 0 {
            return;
        }
    }
    out.push('T');
    let sign = if nanos < 0 { "-" } else { "" };
    let (seconds, fraction) = (nanos.unsigned_abs() / NANOS as u128, (nanos.unsigned_abs() % NANOS as u128) as u32);
    for (count, letter) in [(seconds / 3600, 'H'), (seconds / 60 % 60, 'M')] {
        if count > 0 {
            out.push_str(sign);
            write_integer(count, out);
            out.push(letter);
        }
    }
    if seconds % 60 > 0 || fraction > 0 || nanos == 0 {
        out.push_str(sign);
        write_integer(seconds % 60, out);
        write_fraction(fraction, Times::Sql, out);
        out.push('S');
    }
}
