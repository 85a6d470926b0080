//! Numbers, dates and times from text. Only forms with one possible meaning are read.

use arrow::datatypes::TimeUnit;
use chrono::NaiveDate;

pub fn boolean(text: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find(|(word, _)| text.eq_ignore_ascii_case(word))
        .map(|found| found.1)
}

/// The commonest form of a number, such as `-12.50`: whether it is negative, its digits, and how many follow the point.
#[inline]
fn short_number(text: &str) -> Option<(bool, u64, usize)> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if !(1..=15).contains(&digits.len()) || digits == "." {
        return None;
    }
    let (mut value, mut point) = (0, None);
    for (index, byte) in digits.bytes().enumerate() {
        match byte {
            b'0'..=b'9' => value = value * 10 + u64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(index),
            _ => return None,
        }
    }
    Some((digits.len() < text.len(), value, point.map_or(0, |point| digits.len() - point - 1)))
}

const POWERS_OF_TEN: [u64; 20] = {
    let (mut powers, mut exponent) = ([1; 20], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[inline]
pub fn double(text: &str) -> Option<f64> {
    let Some((negative, digits, scale)) = short_number(text) else { return text.parse().ok() };
    // Both operands are exact, so the quotient is rounded correctly.
    let value = digits.cast_signed() as f64 / POWERS_OF_TEN[scale].cast_signed() as f64;
    Some(if negative { -value } else { value })
}

/// The unscaled value, rounded half up.
#[inline]
pub fn decimal(text: &str, precision: u8, scale: u8) -> Option<i128> {
    let short = short_number(text).and_then(|(negative, digits, places)| {
        let value = digits.checked_mul(*POWERS_OF_TEN.get(usize::from(scale).checked_sub(places)?)?)?;
        let fits = POWERS_OF_TEN.get(usize::from(precision)).is_none_or(|limit| value < *limit);
        fits.then(|| if negative { -i128::from(value) } else { value.into() })
    });
    short.or_else(|| any_decimal(text, precision, scale))
}

fn any_decimal(text: &str, precision: u8, scale: u8) -> Option<i128> {
    let (negative, text) = match text.as_bytes().first()? {
        sign @ (b'-' | b'+') => (*sign == b'-', &text[1..]),
        _ => (false, text),
    };
    let (whole, rest) = leading_digits(text);
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), leading_digits);
    let exponent: i32 = if rest.is_empty() { 0 } else { rest.strip_prefix(['e', 'E'])?.parse().ok()? };
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut digits = whole.bytes().chain(fraction.bytes()).map(|digit| u128::from(digit - b'0'));
    let Ok(kept) = usize::try_from(whole.len() as i64 + i64::from(exponent) + i64::from(scale)) else { return Some(0) };
    let mut value = 0u128;
    // Beyond 38 zeros after the digits, the value is 0 or too large.
    for _ in 0..kept.min(text.len() + 39) {
        value = value.checked_mul(10)?.checked_add(digits.next().unwrap_or(0))?;
    }
    let value = value.checked_add(digits.next().is_some_and(|digit| digit >= 5).into())?;
    let fits = value.checked_ilog10().is_none_or(|log| log < precision.into());
    fits.then(|| if negative { -value.cast_signed() } else { value.cast_signed() })
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// Takes a number of `fewest` to `most` digits off the front of `text`.
#[inline(always)]
fn take_number(text: &mut &[u8], fewest: usize, most: usize) -> Option<u32> {
    let (mut value, mut count) = (0, 0);
    while count < most
        && let Some(digit @ b'0'..=b'9') = text.get(count)
    {
        (value, count) = (value * 10 + u32::from(digit - b'0'), count + 1);
    }
    *text = &text[count..];
    (count >= fewest).then_some(value)
}

#[inline(always)]
fn take(text: &mut &[u8], separator: u8) -> Option<()> {
    text.strip_prefix(&[separator]).map(|rest| *text = rest)
}

#[inline(always)]
fn take_date(text: &mut &[u8]) -> Option<i64> {
    let year = take_number(text, 4, 4)?;
    take(text, b'-')?;
    let month = take_number(text, 1, 2)?;
    take(text, b'-')?;
    Some(NaiveDate::from_ymd_opt(year.cast_signed(), month, take_number(text, 1, 2)?)?.to_epoch_days().into())
}

/// Seconds since midnight, and nanoseconds.
#[inline(always)]
fn take_clock(text: &mut &[u8]) -> Option<(i64, u32)> {
    let hour = take_number(text, 1, 2)?;
    take(text, b':')?;
    let minute = take_number(text, 2, 2)?;
    let (mut second, mut nanos) = (0, 0);
    if take(text, b':').is_some() {
        second = take_number(text, 2, 2)?;
        if take(text, b'.').is_some() {
            let before = text.len();
            nanos = take_number(text, 1, 9)? * POWERS_OF_TEN[9 - (before - text.len())] as u32;
        }
    }
    (hour < 24 && minute < 60 && second < 60).then(|| ((hour * 3600 + minute * 60 + second).into(), nanos))
}

/// Seconds east of UTC, from `Z`, `+08`, `+0800` or `+08:00`.
fn offset(text: &[u8]) -> Option<i64> {
    let sign = match text {
        b"Z" => return Some(0),
        [b'+', ..] => 1,
        [b'-', ..] => -1,
        _ => return None,
    };
    let (mut hours, mut minutes) = text[1..].split_at_checked(2)?;
    let _ = take(&mut minutes, b':');
    let total = take_number(&mut hours, 2, 2).filter(|hours| *hours <= 18)? * 60
        + if minutes.is_empty() { 0 } else { take_number(&mut minutes, 2, 2).filter(|minutes| *minutes < 60)? };
    minutes.is_empty().then_some(sign * 60 * i64::from(total))
}

/// A count of `unit`, without the digits past `precision`.
pub fn in_unit(seconds: i64, nanos: u32, precision: u8, unit: TimeUnit) -> Option<i64> {
    let (per_second, fraction) = match unit {
        TimeUnit::Second => (1, 0),
        TimeUnit::Millisecond => (1_000, nanos / 1_000_000),
        TimeUnit::Microsecond => (1_000_000, nanos / 1_000),
        TimeUnit::Nanosecond => (1_000_000_000, nanos),
    };
    let excess = match precision % 3 {
        0 => 0,
        1 => fraction % 100,
        _ => fraction % 10,
    };
    seconds.checked_mul(per_second)?.checked_add((fraction - excess).into())
}

/// Days since 1970.
pub fn date(text: &str) -> Option<i64> {
    let mut text = text.as_bytes();
    take_date(&mut text).filter(|_| text.is_empty())
}

pub fn time(text: &str, precision: u8, unit: TimeUnit) -> Option<i64> {
    let mut text = text.as_bytes();
    let (seconds, nanos) = take_clock(&mut text).filter(|_| text.is_empty())?;
    in_unit(seconds, nanos, precision, unit)
}

/// An `instant` must have an offset, and any other timestamp must not.
pub fn timestamp(text: &str, instant: bool, precision: u8, unit: TimeUnit) -> Option<i64> {
    let mut text = text.as_bytes();
    let days = take_date(&mut text)?;
    take(&mut text, b' ').or_else(|| take(&mut text, b'T'))?;
    let (seconds, nanos) = take_clock(&mut text)?;
    let offset = if instant { offset(text)? } else { text.is_empty().then_some(0)? };
    in_unit(days * 86_400 + seconds - offset, nanos, precision, unit)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]
        #[test]
        fn short_numbers_are_read_like_any_other(text in r"-?[0-9]{0,10}\.?[0-9]{0,8}", precision in 1..39u8, scale in 0..12u8) {
            prop_assert_eq!(double(&text).map(f64::to_bits), text.parse().ok().map(f64::to_bits));
            prop_assert_eq!(decimal(&text, precision, scale), any_decimal(&text, precision, scale));
        }
    }
}
