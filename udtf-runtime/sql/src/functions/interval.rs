//! Intervals, which count either months or milliseconds, and the arithmetic of dates and times.

use arrow::array::make_array;
use arrow::datatypes::DataType::{self, Int32, Int64};
use arrow::datatypes::TimeUnit;
use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, TimeDelta};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use udtf_common::{Error, Result};
use udtf_datafusion::expr::decimal::Decimal;
use udtf_datafusion::expr::kernel::Kernel;
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;
use udtf_datafusion::expr::types::{MILLIS, MONTHS, STRING};

use super::Module;
use super::arithmetic::{minus, over, plus, times};
use super::definition::{Call, planned};

pub(super) static MODULE: Module = Module {
    functions: &[planned("$INTERVAL", literal), planned("TIMESTAMPADD", add), planned("TIMESTAMPDIFF", difference)],
    kernels: &[&REINTERPRET, &ADD_MONTHS, &ADD_MILLIS, &MONTHS_BETWEEN, &MILLIS_BETWEEN],
};

pub const DAY: i64 = 86_400_000;

/// Between an interval and the integer that it is stored as.
static REINTERPRET: Kernel = Kernel::new("REINTERPRET", |args| {
    Ok(make_array(args.array(0)?.to_data().into_builder().data_type(args.result.clone()).build()?))
});
static ADD_MONTHS: Kernel = Kernel::new("ADD_MONTHS", |args| {
    args.map(|value: NaiveDateTime, months| {
        in_range(add_months(value.date(), months).map(|date| date.and_time(value.time())))
    })
});
static ADD_MILLIS: Kernel = Kernel::new("ADD_MILLIS", |args| {
    let step = if args.result == DataType::Date32 { DAY } else { 1 };
    args.map(|value: NaiveDateTime, millis: i64| {
        in_range(TimeDelta::try_milliseconds(millis - millis % step).and_then(|span| value.checked_add_signed(span)))
    })
});
static MONTHS_BETWEEN: Kernel = Kernel::new("MONTHS_BETWEEN", |args| args.map(months_between));
static MILLIS_BETWEEN: Kernel = Kernel::new("MILLIS_BETWEEN", |args| {
    args.map(|start: NaiveDateTime, end: NaiveDateTime| {
        end.and_utc().timestamp_millis() - start.and_utc().timestamp_millis()
    })
});

pub fn in_range(value: Option<NaiveDateTime>) -> Result<NaiveDateTime> {
    value.ok_or_else(|| Error::data("a date is more than 262000 years from now"))
}

pub fn add_months(date: NaiveDate, months: i32) -> Option<NaiveDate> {
    let span = Months::new(months.unsigned_abs());
    if months < 0 { date.checked_sub_months(span) } else { date.checked_add_months(span) }
}

/// The times of day count only when the dates are a whole number of months apart, as in Flink.
fn months_between(start: NaiveDateTime, end: NaiveDateTime) -> i64 {
    let (first, last) = (start.date().min(end.date()), start.date().max(end.date()));
    let months = (last.year() - first.year()) * 12 + last.month().cast_signed() - first.month().cast_signed();
    let months = months - i32::from(add_months(first, months) > Some(last));
    let months = if end.date() < start.date() { -months } else { months };
    (months - i32::from(add_months(start.date(), months) == Some(end.date()) && end.time() < start.time())).into()
}

/// How long a unit of time is.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Months(i32),
    Millis(i64),
}

impl Length {
    pub fn of(call: &Call, unit: &Operand) -> Result<Self> {
        let name = unit.as_text().ok_or_else(|| call.mismatch())?.to_ascii_uppercase();
        Ok(match name.trim_start_matches("SQL_TSI_").trim_end_matches('S') {
            "MILLENNIUM" => Self::Months(12_000),
            "CENTURY" => Self::Months(1200),
            "DECADE" => Self::Months(120),
            "YEAR" => Self::Months(12),
            "QUARTER" => Self::Months(3),
            "MONTH" => Self::Months(1),
            "WEEK" => Self::Millis(7 * DAY),
            "DAY" => Self::Millis(DAY),
            "HOUR" => Self::Millis(3_600_000),
            "MINUTE" => Self::Millis(60_000),
            "SECOND" => Self::Millis(1000),
            "MILLISECOND" => Self::Millis(1),
            _ => return Err(Error::unsupported(format_args!("the unit {name} is not supported here"))),
        })
    }

    pub fn count(self) -> i64 {
        match self {
            Self::Months(months) => months.into(),
            Self::Millis(millis) => millis,
        }
    }

    fn interval(self) -> Operand {
        Operand::literal(match self {
            Self::Months(months) => ScalarValue::IntervalYearMonth(Some(months)),
            Self::Millis(millis) => ScalarValue::DurationMillisecond(Some(millis)),
        })
    }
}

/// The arguments are the value, the first unit, and the last if there are several.
fn literal(mut call: Call) -> Result<Operand> {
    if call.args.len() < 2 {
        return Err(Error::syntax("an interval needs a unit after its value, as in INTERVAL '1' DAY"));
    }
    let [value, first, last] = call.take_or(call.args[1].clone())?;
    let (first, last) = (Length::of(&call, &first)?, Length::of(&call, &last)?);
    if value.ty != STRING && first == last {
        return call.apply(times, [first.interval(), value]);
    }
    let text = value.as_text().ok_or_else(|| call.mismatch())?;
    let invalid = || Error::plan(format_args!("'{text}' does not match the units of its interval"));
    parse(text.trim(), first, last).map(Length::interval).ok_or_else(invalid)
}

/// Reads a form such as `1-2` or `-1 02:03:04.5`, with one number for each unit from `first` to `last`.
fn parse(text: &str, first: Length, last: Length) -> Option<Length> {
    let (size, ladder): (i64, &[i64]) = match (first, last) {
        (Length::Months(size), Length::Months(_)) => (size.into(), &[1]),
        (Length::Millis(size), Length::Millis(_)) => (size, &[3_600_000, 60_000, 1000]),
        _ => return None,
    };
    let smaller = ladder.iter().copied().filter(|unit| (last.count()..size).contains(unit));
    let mut numbers = text.strip_prefix(['-', '+']).unwrap_or(text).split(['-', ' ', ':']);
    let mut total = Decimal::new(0, 0);
    for unit in [size].into_iter().chain(smaller) {
        let number = Decimal::parse(numbers.next()?).filter(|number| number.scale == 0 || unit == 1000)?;
        total = total.plus(number.times(Decimal::new(unit.into(), 0))?)?;
    }
    let total = total.fit(18, 0).filter(|_| numbers.next().is_none()).map(|_| total.to_long())?;
    let total = if text.starts_with('-') { -total } else { total };
    Some(if matches!(first, Length::Months(_)) {
        Length::Months(total.try_into().ok()?)
    } else {
        Length::Millis(total)
    })
}

fn storage(interval: &DataType) -> DataType {
    if *interval == MONTHS { Int32 } else { Int64 }
}

/// The number of months or of milliseconds in `interval`.
pub fn amount(interval: Operand) -> Result<Operand> {
    let ty = storage(&interval.ty);
    REINTERPRET.call([interval], &ty)
}

pub fn arithmetic(call: &Call, left: Operand, operator: Operator, right: Operand) -> Result<Operand> {
    let is_sum = matches!(operator, Operator::Plus | Operator::Minus);
    let commutes = matches!(operator, Operator::Plus | Operator::Multiply);
    let of_amounts = |plan, interval: Operand, other| {
        let ty = interval.ty.clone();
        REINTERPRET.call([call.cast(call.apply(plan, [amount(interval)?, other])?, &storage(&ty))?], &ty)
    };
    match (&left.ty, &right.ty) {
        (value, &MONTHS | &MILLIS) if is_sum && types::is_datetime(value) => {
            let (ty, kernel) = (value.clone(), if right.ty == MONTHS { &ADD_MONTHS } else { &ADD_MILLIS });
            let step = if operator == Operator::Minus { call.apply(minus, [amount(right)?])? } else { amount(right)? };
            kernel.call([left, step], &ty)
        }
        (&MONTHS, &MONTHS) | (&MILLIS, &MILLIS) if is_sum => {
            of_amounts(if operator == Operator::Plus { plus } else { minus }, left, amount(right)?)
        }
        (&MONTHS | &MILLIS, factor) if factor.is_numeric() && !is_sum && operator != Operator::Modulo => {
            of_amounts(if operator == Operator::Multiply { times } else { over }, left, right)
        }
        (&MONTHS | &MILLIS, value) if commutes && types::is_datetime(value) => arithmetic(call, right, operator, left),
        (factor, &MONTHS | &MILLIS) if commutes && factor.is_numeric() => arithmetic(call, right, operator, left),
        _ => Err(call.mismatch().help("add an INTERVAL, or use TIMESTAMPADD or TIMESTAMPDIFF")),
    }
}

fn add(mut call: Call) -> Result<Operand> {
    let [unit, count, mut value] = call.take()?;
    let length = Length::of(&call, &unit)?;
    call.require(count.ty.is_integer())?;
    if value.ty == DataType::Date32 && matches!(length, Length::Millis(..DAY)) {
        value = call.cast(value, &DataType::Timestamp(TimeUnit::Microsecond, None))?;
    }
    if let (Length::Millis(1), DataType::Timestamp(TimeUnit::Second, zone)) = (length, value.ty.clone()) {
        value = call.cast(value, &DataType::Timestamp(TimeUnit::Millisecond, zone))?;
    }
    call.apply(plus, [value, call.apply(times, [length.interval(), count])?])
}

fn difference(mut call: Call) -> Result<Operand> {
    let [unit, start, end] = call.take()?;
    let length = Length::of(&call, &unit)?;
    let (ends, ty) = call.unify(vec![start, end])?;
    call.require(types::is_datetime(&ty))?;
    let kernel = if matches!(length, Length::Months(_)) { &MONTHS_BETWEEN } else { &MILLIS_BETWEEN };
    let units = call.apply(over, [kernel.call(ends, &Int64)?, Operand::literal(length.count())])?;
    call.cast(units, &Int32)
}
