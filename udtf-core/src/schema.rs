//! Maps each SQL type to its canonical Arrow type, and any Arrow type to a SQL type.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use udtf_types::{RowField, SqlType, TypeKind};

/// The time zone that identifies an Arrow timestamp as a `TIMESTAMP_LTZ`.
pub const UTC: &str = "+00:00";

/// Returns the coarsest unit that represents `precision` fractional digits of a second.
pub fn time_unit(precision: u8) -> TimeUnit {
    match precision {
        0 => TimeUnit::Second,
        1..=3 => TimeUnit::Millisecond,
        4..=6 => TimeUnit::Microsecond,
        _ => TimeUnit::Nanosecond,
    }
}

/// Returns the number of fractional digits of a second that `unit` represents.
pub fn precision(unit: TimeUnit) -> u8 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

/// The Arrow type that sources and functions produce for `kind`.
///
/// Nested fields are always nullable, so that padding a row never changes a type.
pub fn arrow_type(kind: &TypeKind) -> DataType {
    let nested = |name: &str, ty: &SqlType| Field::new(name, arrow_type(&ty.kind), true);
    match kind {
        TypeKind::Null => DataType::Null,
        TypeKind::Boolean => DataType::Boolean,
        TypeKind::TinyInt => DataType::Int8,
        TypeKind::SmallInt => DataType::Int16,
        TypeKind::Int => DataType::Int32,
        TypeKind::BigInt => DataType::Int64,
        TypeKind::Float => DataType::Float32,
        TypeKind::Double => DataType::Float64,
        TypeKind::Decimal { precision, scale } => DataType::Decimal128(*precision, scale.cast_signed()),
        TypeKind::Char(_) | TypeKind::VarChar(_) => DataType::Utf8View,
        TypeKind::Binary(_) | TypeKind::VarBinary(_) => DataType::BinaryView,
        TypeKind::Date => DataType::Date32,
        TypeKind::Time(precision @ 0..=3) => DataType::Time32(time_unit(*precision)),
        TypeKind::Time(precision) => DataType::Time64(time_unit(*precision)),
        TypeKind::Timestamp(precision) => DataType::Timestamp(time_unit(*precision), None),
        TypeKind::TimestampLtz(precision) => DataType::Timestamp(time_unit(*precision), Some(UTC.into())),
        TypeKind::Array(element) => DataType::List(Arc::new(nested(Field::LIST_FIELD_DEFAULT_NAME, element))),
        TypeKind::Map(key, value) => {
            let entry = Fields::from(vec![nested("key", key).with_nullable(false), nested("value", value)]);
            DataType::Map(Arc::new(Field::new("entries", DataType::Struct(entry), false)), false)
        }
        TypeKind::Row(fields) => DataType::Struct(fields.iter().map(|field| nested(&field.name, &field.ty)).collect()),
    }
}

/// Returns the Arrow field for the column `name` of type `ty`.
pub fn arrow_field(name: &str, ty: &SqlType) -> Field {
    Field::new(name, arrow_type(&ty.kind), ty.nullable)
}

/// Returns the SQL type that can represent every value of `data_type`, or `None` if there is none.
pub fn sql_type(data_type: &DataType) -> Option<TypeKind> {
    let nested = |field: &Field| sql_type(field.data_type()).map(SqlType::from);
    Some(match data_type {
        DataType::Null => TypeKind::Null,
        DataType::Boolean => TypeKind::Boolean,
        DataType::Int8 => TypeKind::TinyInt,
        DataType::Int16 | DataType::UInt8 => TypeKind::SmallInt,
        DataType::Int32 | DataType::UInt16 => TypeKind::Int,
        DataType::Int64 | DataType::UInt32 => TypeKind::BigInt,
        DataType::UInt64 => TypeKind::Decimal { precision: 20, scale: 0 },
        DataType::Float16 | DataType::Float32 => TypeKind::Float,
        DataType::Float64 => TypeKind::Double,
        DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale) => {
            TypeKind::Decimal { precision: *precision, scale: u8::try_from(*scale).ok()? }
        }
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => TypeKind::STRING,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
            TypeKind::BYTES
        }
        DataType::Date32 | DataType::Date64 => TypeKind::Date,
        DataType::Time32(unit) | DataType::Time64(unit) => TypeKind::Time(precision(*unit)),
        DataType::Timestamp(unit, None) => TypeKind::Timestamp(precision(*unit)),
        DataType::Timestamp(unit, Some(_)) => TypeKind::TimestampLtz(precision(*unit)),
        DataType::List(element)
        | DataType::LargeList(element)
        | DataType::ListView(element)
        | DataType::LargeListView(element)
        | DataType::FixedSizeList(element, _) => TypeKind::Array(Box::new(nested(element)?)),
        DataType::Map(entries, _) => match entries.data_type() {
            DataType::Struct(entry) => {
                TypeKind::Map(Box::new(nested(entry.first()?)?), Box::new(nested(entry.get(1)?)?))
            }
            _ => return None,
        },
        DataType::Struct(fields) => TypeKind::Row(
            fields.iter().map(|field| Some(RowField::new(field.name(), nested(field)?))).collect::<Option<_>>()?,
        ),
        DataType::Dictionary(_, values) => sql_type(values)?,
        DataType::RunEndEncoded(_, values) => sql_type(values.data_type())?,
        DataType::Decimal256(..) | DataType::Duration(_) | DataType::Interval(_) | DataType::Union(..) => return None,
    })
}
