//! The clock, and the parts of dates and times.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, TimeUnit};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, TimeDelta, Timelike, Utc, Weekday};
use udtf_common::{Error, Result};
use udtf_core::schema::arrow_type;
use udtf_core::types::TypeKind;
use udtf_datafusion::expr::cast::Conversion;
use udtf_datafusion::expr::kernel::{Args, Kernel, Optional};
use udtf_datafusion::expr::marks::EVENT_TIME;
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;
use udtf_datafusion::expr::types::{MILLIS, MONTHS};

use super::Module;
use super::definition::{Call, planned};
use super::interval::{DAY, Length, add_months, amount, in_range};

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("$EVENT_TIME", |mut call| call.take().and_then(|[time]| time.marked(&EVENT_TIME))),
        planned("NOW", now),
        planned("CURRENT_TIMESTAMP", now),
        planned("CURRENT_ROW_TIMESTAMP", now),
        planned("PROCTIME", now),
        planned("LOCALTIMESTAMP", |call| clock(call, TypeKind::Timestamp(3))),
        planned("CURRENT_DATE", |call| clock(call, TypeKind::Date)),
        planned("CURRENT_TIME", |call| clock(call, TypeKind::Time(0))),
        planned("LOCALTIME", |call| clock(call, TypeKind::Time(0))),
        planned("EXTRACT", extract),
        planned("YEAR", |call| part(call, "YEAR")),
        planned("QUARTER", |call| part(call, "QUARTER")),
        planned("MONTH", |call| part(call, "MONTH")),
        planned("WEEK", |call| part(call, "WEEK")),
        planned("DAYOFYEAR", |call| part(call, "DOY")),
        planned("DAYOFMONTH", |call| part(call, "DAY")),
        planned("DAYOFWEEK", |call| part(call, "DOW")),
        planned("HOUR", |call| part(call, "HOUR")),
        planned("MINUTE", |call| part(call, "MINUTE")),
        planned("SECOND", |call| part(call, "SECOND")),
    ],
    kernels: &[&NOW, &EXTRACT, &ROUND_TO_MONTHS, &ROUND_TO_MILLIS],
};

/// The clock is read once for each batch.
static NOW: Kernel = Kernel::new("NOW", |args| {
    let now = Utc::now().naive_utc();
    args.map(|_: Optional<bool>| now)
})
.volatile()
.total();
static EXTRACT: Kernel = Kernel::new("EXTRACT", |args| match args.rows {
    0 => args.map(|_: NaiveDateTime| 0_i64),
    _ => args.map(reader(args.bind::<&str>(1)?(0).unwrap_or_default())?),
})
.total();
static ROUND_TO_MONTHS: Kernel = Kernel::new("ROUND_TO_MONTHS", round_to_months);
static ROUND_TO_MILLIS: Kernel = Kernel::new("ROUND_TO_MILLIS", round_to_millis);

pub fn now(mut call: Call) -> Result<Operand> {
    NOW.call(call.take::<0>()?, &arrow_type(&TypeKind::TimestampLtz(3)))
}

fn clock(call: Call, kind: TypeKind) -> Result<Operand> {
    Conversion::strict(call.zone).plan(now(call)?, &kind)
}

/// A date or a time as the session's wall clock shows it.
pub fn local(call: &Call, value: Operand) -> Result<Operand> {
    match value.ty {
        DataType::Timestamp(unit, _) => call.cast(value, &DataType::Timestamp(unit, None)),
        DataType::Null => call.cast(value, &DataType::Timestamp(TimeUnit::Millisecond, None)),
        _ => call.require(types::is_datetime(&value.ty)).map(|()| value),
    }
}

fn reader(unit: &str) -> Result<fn(NaiveDateTime) -> i64> {
    Ok(match unit.to_ascii_uppercase().as_str() {
        "MILLENNIUM" => |value| i64::from(value.year() + 999) / 1000,
        "CENTURY" => |value| i64::from(value.year() + 99) / 100,
        "DECADE" => |value| i64::from(value.year()) / 10,
        "YEAR" => |value| value.year().into(),
        "ISOYEAR" => |value| value.iso_week().year().into(),
        "QUARTER" => |value| value.quarter().into(),
        "MONTH" => |value| value.month().into(),
        "WEEK" => |value| value.iso_week().week().into(),
        "DOY" => |value| value.ordinal().into(),
        "DAY" => |value| value.day().into(),
        "DOW" => |value| value.weekday().number_from_sunday().into(),
        "ISODOW" => |value| value.weekday().number_from_monday().into(),
        "HOUR" => |value| value.hour().into(),
        "MINUTE" => |value| value.minute().into(),
        "SECOND" => |value| value.second().into(),
        "MILLISECOND" => |value| i64::from(value.nanosecond()) / 1_000_000,
        "MICROSECOND" => |value| i64::from(value.nanosecond()) / 1000,
        "NANOSECOND" => |value| value.nanosecond().into(),
        "EPOCH" => |value| value.and_utc().timestamp(),
        _ => return Err(Error::plan(format_args!("EXTRACT has no unit {unit}"))),
    })
}

fn part(mut call: Call, unit: &str) -> Result<Operand> {
    let [value] = call.take()?;
    call.apply(extract, [Operand::text(unit), value])
}

fn extract(mut call: Call) -> Result<Operand> {
    let [unit, value] = call.take()?;
    if types::is_interval(&value.ty) {
        return extract_from_interval(&call, Length::of(&call, &unit)?, value);
    }
    reader(unit.as_text().ok_or_else(|| call.mismatch())?)?;
    EXTRACT.call([local(&call, value)?, unit], &DataType::Int64)
}

fn extract_from_interval(call: &Call, unit: Length, interval: Operand) -> Result<Operand> {
    let next_larger: i64 = match (unit, &interval.ty) {
        (Length::Months(12), &MONTHS) | (Length::Millis(DAY), &MILLIS) => i64::MAX,
        (Length::Months(1), &MONTHS) => 12,
        (Length::Millis(3_600_000), &MILLIS) => 24,
        (Length::Millis(60_000 | 1000), &MILLIS) => 60,
        _ => return Err(call.mismatch()),
    };
    let units = call.function("/", [amount(interval)?, Operand::literal(unit.count())])?;
    call.function("%", [units, Operand::literal(next_larger)])
}

/// `FLOOR(value TO unit)` or `CEIL(value TO unit)`.
pub fn round(mut call: Call, is_up: bool) -> Result<Operand> {
    let [value, unit] = call.take()?;
    let (length, value) = (Length::of(&call, &unit)?, local(&call, value)?);
    let kernel = if matches!(length, Length::Months(_)) { &ROUND_TO_MONTHS } else { &ROUND_TO_MILLIS };
    let ty = value.ty.clone();
    let rounded = kernel.call([value, Operand::literal(length.count()), Operand::literal(is_up)], &ty)?;
    if types::is_instant(&call.types[0]) { call.cast(rounded, &call.types[0]) } else { Ok(rounded) }
}

/// For units of a week and more, Flink looks at the date alone.
fn round_to_months(args: &Args) -> Result<ArrayRef> {
    args.map(|value: NaiveDateTime, months: i64, is_up: bool| {
        let months = months as i32;
        // Centuries and millennia start in a year 1.
        let origin = if months > 120 { 12 } else { 0 };
        let month = value.year() * 12 + value.month0().cast_signed();
        let first = value.date().with_day(1).and_then(|first| add_months(first, -(month - origin).rem_euclid(months)));
        let up = |first: NaiveDate| if is_up && first < value.date() { add_months(first, months) } else { Some(first) };
        in_range(first.and_then(up).map(NaiveDateTime::from))
    })
}

fn round_to_millis(args: &Args) -> Result<ArrayRef> {
    args.map(|value: NaiveDateTime, millis: i64, is_up: bool| {
        let (value, floor) = if millis > DAY {
            (value.date().into(), value.date().week(Weekday::Sun).checked_first_day().map(NaiveDateTime::from))
        } else {
            let since_1970 = value.and_utc().timestamp_millis();
            let floor = DateTime::from_timestamp_millis(since_1970 - since_1970.rem_euclid(millis));
            (value, floor.map(|floor| floor.naive_utc()))
        };
        let step = |floor| TimeDelta::milliseconds(if is_up && floor < value { millis } else { 0 });
        in_range(floor.and_then(|floor| floor.checked_add_signed(step(floor))))
    })
}
