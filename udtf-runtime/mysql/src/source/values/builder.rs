//! One column of a batch, in the type that the script declares.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{
    ArrayRef, BinaryViewBuilder, BooleanBuilder, Decimal128Builder, Float32Builder, Float64Builder, Int64Builder,
    ListBuilder, StringViewBuilder,
};
use arrow::compute::cast;
use arrow::datatypes::{DataType, i256};
use chrono::{NaiveDateTime, Offset, TimeZone};
use udtf_common::Result;
use udtf_core::schema::{arrow_type, precision, time_unit};
use udtf_core::types::{SqlType, TypeKind};

use super::{Cell, Civil, MICROS, Span, decimal_text, geometry};
use crate::catalog::Kind;
use crate::client::joined;
use crate::source::table::Field;

const DAY: i64 = 86_400 * MICROS;

/// Whether a column of `kind` may be declared as `declared`.
pub fn can_read(kind: &Kind, declared: &TypeKind) -> bool {
    use TypeKind as T;
    let is_text = |declared: &TypeKind| matches!(declared, T::Char(_) | T::VarChar(_));
    let is_bytes = matches!(declared, T::Binary(_) | T::VarBinary(_));
    let is_fraction = matches!(declared, T::Float | T::Double | T::Decimal { .. });
    let is_whole = matches!(declared, T::Boolean | T::TinyInt | T::SmallInt | T::Int | T::BigInt);
    let is_moment = matches!(declared, T::Date | T::Timestamp(_) | T::TimestampLtz(_));
    is_text(declared) && *kind != Kind::Other
        || match kind {
            Kind::Integer { .. } | Kind::Year => is_whole || is_fraction,
            Kind::Bit { .. } => is_whole || is_fraction || is_bytes,
            Kind::Float | Kind::Double => is_fraction,
            Kind::Decimal { scale, .. } => is_fraction || is_whole && *scale == 0,
            Kind::Date | Kind::DateTime { .. } | Kind::Timestamp { .. } => is_moment,
            Kind::Time { .. } => matches!(declared, T::Time(_)),
            Kind::Text { .. } | Kind::Binary { .. } | Kind::Geometry => is_bytes,
            Kind::Set { .. } => matches!(declared, T::Array(element) if is_text(&element.kind)),
            Kind::Enum { .. } | Kind::Json | Kind::Other => false,
        }
}

/// Whether different values of a column are still different once they are read as `declared`.
pub fn keeps_apart(kind: &Kind, declared: &TypeKind) -> bool {
    match (kind, declared) {
        (Kind::Timestamp { precision }, TypeKind::TimestampLtz(digits))
        | (Kind::DateTime { precision }, TypeKind::Timestamp(digits))
        | (Kind::Time { precision }, TypeKind::Time(digits))
        | (Kind::Decimal { scale: precision, .. }, TypeKind::Decimal { scale: digits, .. }) => digits >= precision,
        // Where clocks go back, two instants read the same.
        (Kind::Timestamp { .. }, _) | (Kind::DateTime { .. }, TypeKind::Date | TypeKind::TimestampLtz(_)) => false,
        (_, TypeKind::Boolean | TypeKind::Float | TypeKind::Double) | (Kind::Float | Kind::Double, _) => false,
        _ => true,
    }
}

pub struct ColumnBuilder {
    ty: SqlType,
    values: Values,
}

enum Values {
    Boolean(BooleanBuilder),
    /// Integers, dates and times of every width, narrowed once for each batch.
    Whole(Int64Builder),
    Float(Float32Builder),
    Double(Float64Builder),
    Decimal(Decimal128Builder),
    Text(StringViewBuilder),
    Bytes(BinaryViewBuilder),
    Labels(ListBuilder<StringViewBuilder>),
}

impl ColumnBuilder {
    pub fn new(ty: &SqlType) -> Self {
        let values = match ty.kind {
            TypeKind::Boolean => Values::Boolean(BooleanBuilder::new()),
            TypeKind::Float => Values::Float(Float32Builder::new()),
            TypeKind::Double => Values::Double(Float64Builder::new()),
            TypeKind::Decimal { .. } => Values::Decimal(Decimal128Builder::new().with_data_type(arrow_type(&ty.kind))),
            TypeKind::Char(_) | TypeKind::VarChar(_) => Values::Text(StringViewBuilder::new()),
            TypeKind::Binary(_) | TypeKind::VarBinary(_) => Values::Bytes(BinaryViewBuilder::new()),
            TypeKind::Array(_) => Values::Labels(ListBuilder::new(StringViewBuilder::new())),
            _ => Values::Whole(Int64Builder::new()),
        };
        Self { ty: ty.clone(), values }
    }

    /// `None` if the declared type cannot hold the value.
    pub fn push(&mut self, cell: &Cell<'_>, field: &Field, zone: Tz) -> Option<()> {
        let kind = &field.column.kind;
        match cell {
            Cell::Null => return self.push_null(),
            // Debezium's rule for zero dates.
            Cell::Civil(civil) if civil.valid().is_none() && field.column.nullable => return self.push_null(),
            _ => {}
        }
        match &mut self.values {
            Values::Boolean(values) => values.append_value(integer(cell)? != 0),
            Values::Whole(values) => values.append_value(whole(cell, kind, &self.ty.kind, zone)?),
            Values::Float(values) => values.append_value(Some(double(cell, kind)? as f32).filter(|n| n.is_finite())?),
            Values::Double(values) => values.append_value(double(cell, kind)?),
            Values::Decimal(values) => values.append_value(decimal(cell, kind, &self.ty.kind)?),
            Values::Text(values) => values.append_value(text(cell, field, zone)?),
            Values::Bytes(values) => match (cell, kind) {
                (Cell::Bytes(bytes), _) => values.append_value(bytes),
                (Cell::Integer(number), Kind::Bit { bits }) => {
                    values.append_value(&number.to_be_bytes()[16 - usize::from(bits.div_ceil(8))..]);
                }
                _ => return None,
            },
            Values::Labels(values) => values.append_value(members(integer(cell)?, kind)?.map(Some)),
        }
        Some(())
    }

    pub fn push_null(&mut self) -> Option<()> {
        self.ty.nullable.then(|| match &mut self.values {
            Values::Boolean(values) => values.append_null(),
            Values::Whole(values) => values.append_null(),
            Values::Float(values) => values.append_null(),
            Values::Double(values) => values.append_null(),
            Values::Decimal(values) => values.append_null(),
            Values::Text(values) => values.append_null(),
            Values::Bytes(values) => values.append_null(),
            Values::Labels(values) => values.append_null(),
        })
    }

    pub fn finish(&mut self) -> Result<ArrayRef> {
        Ok(match &mut self.values {
            Values::Boolean(values) => Arc::new(values.finish()),
            Values::Whole(values) => match arrow_type(&self.ty.kind) {
                narrow @ (DataType::Date32 | DataType::Time32(_)) => {
                    cast(&cast(&values.finish(), &DataType::Int32)?, &narrow)?
                }
                other => cast(&values.finish(), &other)?,
            },
            Values::Float(values) => Arc::new(values.finish()),
            Values::Double(values) => Arc::new(values.finish()),
            Values::Decimal(values) => Arc::new(values.finish()),
            Values::Text(values) => Arc::new(values.finish()),
            Values::Bytes(values) => Arc::new(values.finish()),
            Values::Labels(values) => Arc::new(values.finish()),
        })
    }
}

fn integer(cell: &Cell<'_>) -> Option<i128> {
    match cell {
        Cell::Integer(number) => Some(*number),
        Cell::Decimal(number) => number.to_i128(),
        _ => None,
    }
}

fn whole(cell: &Cell<'_>, kind: &Kind, declared: &TypeKind, zone: Tz) -> Option<i64> {
    let ticks = |micros: i64, digits: u8| {
        let kept = micros.div_euclid(10_i64.pow(6 - u32::from(digits.min(6))));
        kept.checked_mul(10_i64.pow((precision(time_unit(digits)) - digits.min(6)).into()))
    };
    let micros = |moment: NaiveDateTime| moment.and_utc().timestamp_micros();
    match (cell, declared) {
        (_, TypeKind::TinyInt) => i8::try_from(integer(cell)?).ok().map(i64::from),
        (_, TypeKind::SmallInt) => i16::try_from(integer(cell)?).ok().map(i64::from),
        (_, TypeKind::Int) => i32::try_from(integer(cell)?).ok().map(i64::from),
        (_, TypeKind::BigInt) => i64::try_from(integer(cell)?).ok(),
        (Cell::Time(Span(time @ 0..DAY)), TypeKind::Time(digits)) => ticks(*time, *digits),
        (Cell::Civil(civil), TypeKind::Date) => Some(micros(wall_clock(*civil, kind, zone)).div_euclid(DAY)),
        (Cell::Civil(civil), TypeKind::Timestamp(digits)) => ticks(micros(wall_clock(*civil, kind, zone)), *digits),
        (Cell::Civil(civil), TypeKind::TimestampLtz(digits)) => ticks(micros(instant(*civil, kind, zone)), *digits),
        _ => None,
    }
}

fn wall_clock(civil: Civil, kind: &Kind, zone: Tz) -> NaiveDateTime {
    match (civil.valid(), kind) {
        (Some(utc), Kind::Timestamp { .. }) => zone.from_utc_datetime(&utc).naive_local(),
        (moment, _) => moment.unwrap_or_default(),
    }
}

fn instant(civil: Civil, kind: &Kind, zone: Tz) -> NaiveDateTime {
    match (civil.valid(), kind) {
        (Some(local), Kind::Date | Kind::DateTime { .. }) => {
            // A time that the clocks skipped has the offset from before the gap, as in Java.
            let before_gap = || zone.offset_from_utc_datetime(&(local - chrono::Days::new(1)));
            local - zone.offset_from_local_datetime(&local).earliest().unwrap_or_else(before_gap).fix()
        }
        (moment, _) => moment.unwrap_or_default(),
    }
}

fn double(cell: &Cell<'_>, kind: &Kind) -> Option<f64> {
    match (cell, kind) {
        (Cell::Float(number), _) => Some((*number).into()),
        (Cell::Double(number), _) => Some(*number),
        (Cell::Decimal(number), Kind::Decimal { scale, .. }) => decimal_text(*number, *scale).parse().ok(),
        _ => Some(integer(cell)? as f64),
    }
}

fn decimal(cell: &Cell<'_>, kind: &Kind, declared: &TypeKind) -> Option<i128> {
    let &TypeKind::Decimal { precision, scale } = declared else { return None };
    let power = |exponent: u8| i256::from(10).checked_pow(exponent.into());
    let rescaled = |number: i256, from: u8| match scale.checked_sub(from) {
        Some(0) => Some(number),
        Some(more) => number.checked_mul(power(more)?),
        None => {
            let divisor = power(from - scale)?;
            Some((number + divisor / i256::from(2) * number.signum()) / divisor)
        }
    };
    let from_text = |text: String| {
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let fraction = &fraction[..fraction.len().min(usize::from(scale) + 1)];
        rescaled(i256::from_string(&format!("{whole}{fraction}"))?, fraction.len() as u8)
    };
    let number = match (cell, kind) {
        (Cell::Decimal(number), Kind::Decimal { scale, .. }) => rescaled(*number, *scale),
        (Cell::Float(number), _) => from_text(number.to_string()),
        (Cell::Double(number), _) => from_text(number.to_string()),
        _ => rescaled(i256::from_i128(integer(cell)?), 0),
    };
    number?.to_i128().filter(|number| number.unsigned_abs() < 10_u128.pow(precision.into()))
}

/// Any value as text.
pub fn text<'a>(cell: &'a Cell<'_>, field: &'a Field, zone: Tz) -> Option<Cow<'a, str>> {
    let kind = &field.column.kind;
    Some(match (cell, kind) {
        (Cell::Null, _) => "NULL".into(),
        (Cell::Bytes(bytes), Kind::Geometry) => geometry::to_json(bytes)?.into(),
        (Cell::Bytes(bytes), _) => field.charset.decode(bytes)?,
        // Without strict mode, this is what a wrong label becomes.
        (Cell::Integer(0), Kind::Enum { .. }) => "".into(),
        (Cell::Integer(number), Kind::Enum { labels, .. }) => labels.get(usize::try_from(number - 1).ok()?)?.into(),
        (Cell::Integer(bits), Kind::Set { .. }) => joined(members(*bits, kind)?, ",").into(),
        (Cell::Integer(number), _) => number.to_string().into(),
        (Cell::Float(number), _) => number.to_string().into(),
        (Cell::Double(number), _) => number.to_string().into(),
        (Cell::Decimal(number), Kind::Decimal { scale, .. }) => decimal_text(*number, *scale).into(),
        (Cell::Time(span), Kind::Time { precision }) => format!("{span:.0$}", usize::from(*precision)).into(),
        (Cell::Civil(civil), _) => {
            let shown = Civil::from(wall_clock(*civil, kind, zone));
            match kind {
                Kind::DateTime { precision } | Kind::Timestamp { precision } => {
                    format!("{shown:.0$}", usize::from(*precision)).into()
                }
                _ => shown.to_string().into(),
            }
        }
        (Cell::Decimal(_) | Cell::Time(_), _) => return None,
    })
}

fn members(bits: i128, kind: &Kind) -> Option<impl Iterator<Item = &String>> {
    let Kind::Set { labels, .. } = kind else { return None };
    let members = labels.iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 == 1).map(|(_, label)| label);
    (bits >> labels.len() == 0).then_some(members)
}
