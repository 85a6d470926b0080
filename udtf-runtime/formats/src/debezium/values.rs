//! Debezium's default encodings: dates, times and booleans as integers, and decimals as Base64.

use std::ops::{Range, RangeInclusive};

use arrow::datatypes::{TimeUnit, i256};
use base64::Engine;
use udtf_common::{Error, Result};
use udtf_core::schema::{precision, time_unit};
use udtf_core::types::TypeKind;

use super::schema::{LogicalType, Schema};
use crate::column::{BASE64, Builder};
use crate::json::{Cursor, ValueEncoding};
use crate::{excerpt, parse};

const SECONDS_PER_DAY: i64 = 86_400;
/// The years 0 to 9999, in days since 1970.
const VALID_DAYS: RangeInclusive<i64> = -719_528..=2_932_896;
/// The years 1980 to 2099, in seconds since 1970.
const RECENT_SECONDS: Range<i64> = 315_532_800..4_102_444_800;

#[derive(Clone, Copy)]
pub struct DebeziumEncoding<'s> {
    /// The schema of the value, if the message describes it.
    pub schema: Option<&'s Schema>,
    /// The JSON text of the message's `source`, which names the connector.
    pub source_info: Option<&'s str>,
}

impl ValueEncoding for DebeziumEncoding<'_> {
    fn get_field(self, name: &str) -> Self {
        Self { schema: self.schema.and_then(|schema| schema.fields.get(name)), ..self }
    }

    fn get_element(self) -> Self {
        Self { schema: self.schema.and_then(|schema| schema.element.as_deref()), ..self }
    }

    fn applies_to(self, kind: &TypeKind) -> bool {
        !matches!(kind, TypeKind::Char(_) | TypeKind::VarChar(_) | TypeKind::Binary(_) | TypeKind::VarBinary(_))
    }

    fn push_value(self, source: &str, builder: &mut Builder) -> Option<Result<()>> {
        use TypeKind::*;
        let logical_type = self.schema.map(|schema| schema.logical_type);
        match builder.kind {
            // MySQL's BOOLEAN is a TINYINT, of which all values but 0 are true.
            Boolean => source.parse::<i64>().ok().map(|value| builder.push_integer((value != 0).into())).map(Ok),
            Date | Time(_) | Timestamp(_) | TimestampLtz(_) => {
                let converted = convert_temporal(source.parse().ok()?, self, builder.kind);
                Some(converted.map(|value| builder.push_integer(value)))
            }
            TinyInt | SmallInt | Int | BigInt | Float | Double | Decimal { .. } => {
                push_decimal(source, logical_type, builder)
            }
            _ => None,
        }
    }
}

/// Converts the integer `value` to the unit of a column of type `kind`.
fn convert_temporal(value: i64, encoding: DebeziumEncoding, kind: &TypeKind) -> Result<i64> {
    let logical_type = encoding.schema.map(|schema| schema.logical_type);
    let out_of_range = || {
        let error = Error::data(format_args!("{value} is out of range for {kind}"));
        if logical_type.is_some() { error } else { error.help(UNIT_HELP) }
    };
    let convert_unit = |unit: TimeUnit, digits: u8, days: RangeInclusive<i64>| {
        let per_second = 10_i64.pow(precision(unit).into());
        let (seconds, nanos) =
            (value.div_euclid(per_second), value.rem_euclid(per_second) * 1_000_000_000 / per_second);
        let converted = parse::in_unit(seconds, nanos as u32, digits, time_unit(digits));
        converted.filter(|_| days.contains(&seconds.div_euclid(SECONDS_PER_DAY))).ok_or_else(out_of_range)
    };
    match (logical_type.map_or_else(|| infer_logical_type(value, kind, encoding.source_info), Ok)?, kind) {
        (LogicalType::Date, TypeKind::Date) => VALID_DAYS.contains(&value).then_some(value).ok_or_else(out_of_range),
        (LogicalType::Time(unit), TypeKind::Time(digits)) => convert_unit(unit, *digits, 0..=0),
        (LogicalType::Timestamp(unit), TypeKind::Timestamp(digits) | TypeKind::TimestampLtz(digits)) => {
            convert_unit(unit, *digits, VALID_DAYS)
        }
        (logical_type, _) => {
            let described = match logical_type {
                LogicalType::Date => "DATE",
                LogicalType::Time(_) => "TIME",
                LogicalType::Timestamp(_) => "TIMESTAMP",
                LogicalType::Decimal { .. } | LogicalType::Other => "number",
            };
            Err(Error::data(format_args!("{value} is a {described} by the message's schema, not a {kind}"))
                .help("declare the column with that type, and convert it in the query"))
        }
    }
}

const UNIT_HELP: &str = "without a schema the declared precision gives the unit, so declare that of the source column: \
    up to (3) it is milliseconds, up to (6) microseconds, and above that nanoseconds, but a TIME from MySQL is always in \
    microseconds; or send schemas, and set 'debezium-json.schema-include' = 'true'";

/// Returns the type in which Debezium sends a source column of type `kind`.
///
/// The integer does not state its unit, so a `value` that is far more plausible in a coarser unit is an error.
fn infer_logical_type(value: i64, kind: &TypeKind, source_info: Option<&str>) -> Result<LogicalType> {
    let (logical_type, is_ambiguous) = match *kind {
        TypeKind::Time(digits) => {
            let connector = source_info.and_then(|source| Cursor::pick(source, ["connector"]).ok()?[0]);
            match connector.map(|name| name.trim_matches('"')) {
                Some("mysql" | "mariadb") => (LogicalType::Time(TimeUnit::Microsecond), false),
                Some("postgresql" | "sqlserver" | "db2") => (LogicalType::Time(time_unit(digits.max(3))), false),
                // Only a value that cannot be milliseconds is known to be MySQL's.
                _ => (
                    LogicalType::Time(time_unit(digits.max(6))),
                    digits <= 3 && (1..=SECONDS_PER_DAY * 1_000).contains(&value),
                ),
            }
        }
        TypeKind::Timestamp(digits) | TypeKind::TimestampLtz(digits) => {
            let unit = time_unit(digits.max(3));
            let is_recent = |digits: u8| RECENT_SECONDS.contains(&(value / 10_i64.pow(digits.into())));
            (LogicalType::Timestamp(unit), (3..precision(unit)).step_by(3).any(is_recent))
        }
        _ => (LogicalType::Date, false),
    };
    if is_ambiguous {
        return Err(Error::data(format_args!("the unit of {value} is ambiguous for {kind}")).help(UNIT_HELP));
    }
    Ok(logical_type)
}

fn push_decimal(source: &str, logical_type: Option<LogicalType>, builder: &mut Builder) -> Option<Result<()>> {
    let (encoded, scale) = match (source.as_bytes().first()?, logical_type) {
        (b'"', Some(LogicalType::Decimal { scale })) => (source, scale),
        // `io.debezium.data.VariableScaleDecimal` holds its own scale.
        (b'{', _) => {
            let [encoded, scale] = Cursor::pick(source, ["value", "scale"]).ok()?;
            (encoded.filter(|encoded| encoded.starts_with('"'))?, scale?.parse().ok()?)
        }
        (b'"', None) if matches!(builder.kind, TypeKind::Decimal { .. }) => {
            let text = Cursor::new(source).string().ok()?;
            return Some(builder.push_text(&text).map_err(|error| match decode_unscaled(&text) {
                Some(_) if text.len().is_multiple_of(4) => error.help(
                    "a Base64 decimal needs the scale in the message's schema; set Debezium's decimal.handling.mode \
                    to string, or send schemas and set 'debezium-json.schema-include' = 'true'",
                ),
                _ => error,
            }));
        }
        _ => return None,
    };
    Some(match decode_unscaled(&Cursor::new(encoded).string().ok()?) {
        Some(unscaled) if scale == 0 => builder.push_text(&unscaled.to_string()),
        Some(unscaled) => builder.push_text(&format!("{unscaled}e{}", -i64::from(scale))),
        None => Err(Error::data(format_args!("{} is not a Base64 decimal of 1 to 32 bytes", excerpt(encoded)))),
    })
}

/// Decodes a big-endian two's complement integer from Base64.
fn decode_unscaled(text: &str) -> Option<i256> {
    let bytes = BASE64.decode(text).ok()?;
    let mut extended = [if bytes.first()?.cast_signed() < 0 { 0xff } else { 0 }; 32];
    extended[32_usize.checked_sub(bytes.len())?..].copy_from_slice(&bytes);
    Some(i256::from_be_bytes(extended))
}
