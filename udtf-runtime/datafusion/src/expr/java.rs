//! The parts of Java's library that casts and Flink's functions share.

use chrono::NaiveDate;

/// `String.trim`
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// A date whose day, if it is from 29 to 31, is brought back into the month, as `DateTimeFormatter` does.
pub fn clamped_date(year: i32, month: u32, day: u32) -> Option<NaiveDate> {
    let latest = Some(day).filter(|day| *day <= 31)?;
    (latest.min(28)..=latest).rev().find_map(|day| NaiveDate::from_ymd_opt(year, month, day))
}
