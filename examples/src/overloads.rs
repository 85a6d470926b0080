//! An `impl` block is one function, with an `#[eval]` method for each signature.

use std::ops::RangeInclusive;

use udtf_core::chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use udtf_core::{Collector, Decimal, List, Null, Result, table_function, text};

/// Overloads by the number of arguments.
#[derive(Default)]
pub struct Series;

/// Counts from start, or 1, to stop inclusive.
#[table_function(output = "ROW<n INT>")]
impl Series {
    #[eval]
    fn count_to(stop: i32) -> RangeInclusive<i32> {
        1..=stop
    }

    #[eval]
    fn count_between(start: i32, stop: i32) -> RangeInclusive<i32> {
        start..=stop
    }

    /// A negative step counts down.
    #[eval]
    fn count_by_step(start: i32, stop: i32, step: i32) -> Result<impl Iterator<Item = i32>> {
        if step == 0 {
            return Err("Series: step must not be zero".into());
        }
        let numbers = std::iter::successors(Some(start), move |n| n.checked_add(step));
        Ok(numbers.take_while(move |n| if step > 0 { *n <= stop } else { *n >= stop }))
    }
}

/// Overloads by type. An argument without an exact overload is widened to the nearest type that has one.
#[derive(Default)]
pub struct Widen;

/// Shows whether a number arrives as a BIGINT or as a DOUBLE.
#[table_function(output = "ROW<as_bigint BIGINT, as_double DOUBLE>")]
impl Widen {
    #[eval]
    fn bigint(x: i64, out: &mut Collector) {
        out.collect((x, Null));
    }

    #[eval]
    fn double(x: f64, out: &mut Collector) {
        out.collect((Null, x));
    }
}

/// Each overload has its own output type.
#[derive(Default)]
pub struct Parts;

/// Splits a value into its components.
#[table_function]
impl Parts {
    /// The text before and after the first `=`.
    #[eval(output = "ROW<k STRING, v STRING>")]
    fn split_key_value(text: &str) -> (&str, Option<&str>) {
        text::split_once(text, '=').map_or((text, None), |(key, value)| (key, Some(value)))
    }

    /// Each decimal digit, from the left.
    #[eval(output = "ROW<digit INT>")]
    fn split_digits(number: i64, out: &mut Collector) {
        for digit in number.unsigned_abs().to_string().bytes() {
            out.collect(i32::from(digit - b'0'));
        }
    }

    /// The year, month and day.
    #[eval(output = "ROW<y INT, m INT, d INT>")]
    fn date(date: NaiveDate) -> (i32, i32, i32) {
        (date.year(), date.month() as i32, date.day() as i32)
    }
}

/// An overload for each type. An `Option` parameter is called for NULL too.
#[derive(Default)]
pub struct WhichType;

/// Returns the name of the overload that the argument resolves to.
#[table_function(output = "ROW<overload STRING>")]
impl WhichType {
    #[eval]
    fn boolean(_x: Option<bool>) -> &'static str {
        "BOOLEAN"
    }

    #[eval]
    fn tinyint(_x: Option<i8>) -> &'static str {
        "TINYINT"
    }

    #[eval]
    fn smallint(_x: Option<i16>) -> &'static str {
        "SMALLINT"
    }

    #[eval]
    fn int(_x: Option<i32>) -> &'static str {
        "INT"
    }

    #[eval]
    fn bigint(_x: Option<i64>) -> &'static str {
        "BIGINT"
    }

    #[eval]
    fn decimal(#[arg(type = "DECIMAL(20, 4)")] _x: Option<Decimal>) -> &'static str {
        "DECIMAL"
    }

    #[eval]
    fn float(_x: Option<f32>) -> &'static str {
        "FLOAT"
    }

    #[eval]
    fn double(_x: Option<f64>) -> &'static str {
        "DOUBLE"
    }

    #[eval]
    fn string(_x: Option<&str>) -> &'static str {
        "STRING"
    }

    #[eval]
    fn bytes(_x: Option<&[u8]>) -> &'static str {
        "BYTES"
    }

    #[eval]
    fn timestamp(#[arg(type = "TIMESTAMP(3)")] _x: Option<NaiveDateTime>) -> &'static str {
        "TIMESTAMP"
    }

    #[eval]
    fn timestamp_ltz(#[arg(type = "TIMESTAMP_LTZ(3)")] _x: Option<DateTime<Utc>>) -> &'static str {
        "TIMESTAMP_LTZ"
    }

    #[eval]
    fn date(_x: Option<NaiveDate>) -> &'static str {
        "DATE"
    }

    #[eval]
    fn time(#[arg(type = "TIME(0)")] _x: Option<NaiveTime>) -> &'static str {
        "TIME"
    }

    #[eval]
    fn integers(_x: Option<List<'_, Option<i32>>>) -> &'static str {
        "ARRAY<INT>"
    }

    #[eval]
    fn strings(_x: Option<List<'_, Option<&str>>>) -> &'static str {
        "ARRAY<STRING>"
    }
}
