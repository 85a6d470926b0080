//! Dates and times to and from text and numbers. Each function has the formatter that it has in Flink.

use std::sync::LazyLock;

use arrow::datatypes::DataType;
use chrono::{DateTime, Datelike, NaiveDateTime, TimeZone};
use chrono_tz::Tz;
use udtf_common::{Error, Result};
use udtf_core::schema::arrow_type;
use udtf_core::types::TypeKind;
use udtf_datafusion::expr::cast::{parse_date, parse_timestamp};
use udtf_datafusion::expr::decimal::{Decimal, Rounding};
use udtf_datafusion::expr::kernel::{Compile, Compiled, Kernel, Optional, Parameter, Zone};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types::STRING;
use udtf_datafusion::expr::zone::{LegacyZone, ZoneId, to_local, to_utc, to_utc_legacy};

use super::definition::{Call, planned, row};
use super::{Module, time};
use crate::java::pattern::{Formatter, SimpleFormat};

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("DATE_FORMAT", date_format),
        row!("FROM_UNIXTIME", from_unixtime),
        planned("UNIX_TIMESTAMP", plan_unix_timestamp),
        row!("$UNIX_TIMESTAMP", unix_timestamp),
        row!("CONVERT_TZ", convert_tz),
        planned("TO_DATE", |mut call| TO_DATE.call(call.bind(&TEXTS[..2])?, &DataType::Date32)),
        planned("TO_TIMESTAMP", |mut call| {
            TO_TIMESTAMP.call(call.bind(&TEXTS[..2])?, &arrow_type(&TypeKind::Timestamp(3)))
        }),
        planned("TO_TIMESTAMP_LTZ", to_timestamp_ltz),
    ],
    kernels: &[&DATE_FORMAT, &REFORMAT, &TO_DATE, &TO_TIMESTAMP, &FROM_EPOCH],
};

/// A text, its pattern and its time zone.
static TEXTS: [Parameter; 3] = [Parameter::Required(STRING), Parameter::Optional(STRING), Parameter::Optional(STRING)];
static DEFAULT_FORMAT: LazyLock<SimpleFormat> =
    LazyLock::new(|| SimpleFormat::compile("yyyy-MM-dd HH:mm:ss").expect("the pattern is valid"));

static DATE_FORMAT: Kernel = Kernel::new("DATE_FORMAT", |args| {
    let (values, patterns) = (args.bind::<NaiveDateTime>(0)?, args.bind::<Compiled<Formatter>>(1)?);
    args.write(|row, out| {
        values(row).zip(patterns(row)).map(|(value, pattern)| pattern.get()?.write(value, None, out)).transpose()
    })
});
static REFORMAT: Kernel = Kernel::new("REFORMAT", |args| {
    args.map(|text: &str, pattern: Compiled<SimpleFormat>| {
        DEFAULT_FORMAT.parse(text)?.map(|(value, _)| format_instant(value, Tz::UTC, pattern.get()?)).transpose()
    })
});
static TO_DATE: Kernel = Kernel::new("TO_DATE", |args| {
    args.map(|text: &str, Optional::<Compiled<SimpleFormat>>(pattern)| match pattern {
        Some(pattern) => parse_instant(text, Tz::UTC, pattern.get()?),
        None => Ok(parse_date(text)),
    })
});
static TO_TIMESTAMP: Kernel = Kernel::new("TO_TIMESTAMP", |args| args.map(to_timestamp));
static FROM_EPOCH: Kernel = Kernel::new("FROM_EPOCH", |args| match args.arguments[0].array.data_type() {
    DataType::Float64 => args.map(|value: f64, digits| from_epoch(Decimal::from_double(value)?, digits)),
    _ => args.map(|value: Decimal, digits| from_epoch(value.round(0, Rounding::Down), digits)),
});

fn date_format(mut call: Call) -> Result<Operand> {
    let [value, pattern] = call.take()?;
    let pattern = call.convert(pattern, &STRING)?;
    if value.ty == STRING {
        return REFORMAT.call([value, pattern], &STRING);
    }
    pattern.as_text().map(Formatter::compile).transpose()?;
    DATE_FORMAT.call([time::local(&call, value)?, pattern], &STRING)
}

fn format_instant(utc: NaiveDateTime, zone: Tz, pattern: &SimpleFormat) -> Result<String> {
    let mut text = String::new();
    pattern.write(to_local(utc, zone), Some(zone.offset_from_utc_datetime(&utc)), &mut text)?;
    Ok(text)
}

fn parse_instant(text: &str, zone: Tz, pattern: &SimpleFormat) -> Result<Option<NaiveDateTime>> {
    let Some((local, offset)) = pattern.parse(text)? else { return Ok(None) };
    Ok(Some(offset.map_or_else(|| to_utc_legacy(local, zone), |offset| to_utc(local, offset))))
}

fn or_default(pattern: &Optional<Compiled<SimpleFormat>>) -> Result<&SimpleFormat> {
    pattern.0.as_ref().map_or(Ok(&DEFAULT_FORMAT), Compiled::get)
}

fn from_unixtime(Zone(zone): Zone, seconds: i64, pattern: Optional<Compiled<SimpleFormat>>) -> Result<Option<String>> {
    let instant = DateTime::from_timestamp(seconds, 0);
    instant.map(|instant| format_instant(instant.naive_utc(), zone, or_default(&pattern)?)).transpose()
}

fn plan_unix_timestamp(call: Call) -> Result<Operand> {
    if !call.args.is_empty() {
        return call.function("$UNIX_TIMESTAMP", call.args.clone());
    }
    let in_utc = Call { zone: Tz::UTC, ..call };
    let now = time::local(&in_utc, in_utc.apply(time::now, [])?)?;
    in_utc.function("EXTRACT", [Operand::text("EPOCH"), now])
}

/// Text that does not parse gives the least `BIGINT`, as in Flink.
fn unix_timestamp(Zone(zone): Zone, text: &str, pattern: Optional<Compiled<SimpleFormat>>) -> Result<i64> {
    let instant = parse_instant(text, zone, or_default(&pattern)?)?;
    Ok(instant.map_or(i64::MIN, |instant| instant.and_utc().timestamp_millis() / 1000))
}

fn convert_tz(text: &str, from: Compiled<LegacyZone>, to: Compiled<LegacyZone>) -> Result<Option<String>> {
    let (LegacyZone(from), LegacyZone(to)) = (from.get()?, to.get()?);
    let converted = DEFAULT_FORMAT.parse(text)?.map(|(local, _)| to.to_local(from.to_utc(local, to_utc_legacy)));
    converted.map(|local| format_instant(local, Tz::UTC, &DEFAULT_FORMAT)).transpose()
}

/// Text that does not match the pattern is tried as a cast would read it. An offset in it is ignored.
fn to_timestamp(
    text: &str,
    Optional(pattern): Optional<Compiled<Formatter>>,
    Optional(zone): Optional<Compiled<ZoneId>>,
) -> Result<Option<NaiveDateTime>> {
    let matched = pattern.map(|pattern| pattern.get()?.parse(text)).transpose()?.flatten();
    let local = matched.map(|(local, _)| local).or_else(|| parse_timestamp(text));
    let zone = zone.as_ref().map(Compiled::get).transpose()?;
    Ok(local.map(|local| zone.map_or(local, |zone| zone.to_utc(local, to_utc))))
}

fn to_timestamp_ltz(mut call: Call) -> Result<Operand> {
    let instant = |digits: i64| arrow_type(&TypeKind::TimestampLtz(digits.clamp(3, 9) as u8));
    if call.types.first() == Some(&STRING) {
        let digits = call.args.get(1).and_then(Operand::as_text).map_or(0, |pattern| pattern.matches('S').count());
        return TO_TIMESTAMP.call(call.bind(&TEXTS)?, &instant(digits as i64));
    }
    let [value, digits] = call.take_or(Operand::literal(3))?;
    call.require(value.ty.is_numeric())?;
    let value = if value.ty.is_floating() { call.cast(value, &DataType::Float64)? } else { value };
    let digits = call.convert(digits, &DataType::Int32)?;
    let ty = match digits.as_integer().unwrap_or(3) {
        digits @ 0..=9 => instant(digits),
        _ => return Err(Error::data("the precision of TO_TIMESTAMP_LTZ must be from 0 to 9")),
    };
    FROM_EPOCH.call([value, digits], &ty)
}

/// NULL outside the years 0 to 9999.
fn from_epoch(ticks: Decimal, digits: i32) -> Option<NaiveDateTime> {
    let nanos = Decimal { scale: ticks.scale.checked_add(digits)?, ..ticks }.round(9, Rounding::Down).fit(21, 9)?;
    let instant =
        DateTime::from_timestamp(nanos.div_euclid(1_000_000_000) as i64, nanos.rem_euclid(1_000_000_000) as u32)?;
    (0..=9999).contains(&instant.year()).then(|| instant.naive_utc())
}
