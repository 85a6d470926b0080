//! Rust values as the arguments and the expected rows of a test.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_array::types::{Date32Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::Field;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};
use udtf_types::{RowField, TypeKind};

use super::Value;
use crate::{Decimal, Null, Result, schema};

/// A Rust value that a test can pass or expect. `None` is a NULL of its type, and [`Null`] an untyped one.
#[diagnostic::on_unimplemented(
    message = "a test cannot pass or expect a `{Self}`",
    note = "use the owned or borrowed Rust type of a SQL type, and a tuple for a row"
)]
pub trait ToValue {
    /// Returns the SQL type. Its precision is later adjusted to the value.
    fn sql_type() -> TypeKind;
    /// Converts `self` to a [`Value`].
    fn to_value(&self) -> Value;
}

macro_rules! impl_to_value {
    ($($([$($generics:tt)*])? for $rust:ty: $kind:expr, |$value:pat_param| $convert:expr;)*) => {$(
        impl$(<$($generics)*>)? ToValue for $rust {
            fn sql_type() -> TypeKind {
                $kind
            }

            fn to_value(&self) -> Value {
                let $value = self;
                $convert
            }
        }
    )*};
}

impl_to_value! {
    for Null: TypeKind::Null, |_| Value::Null;
    for bool: TypeKind::Boolean, |value| Value::Boolean(*value);
    for i8: TypeKind::TinyInt, |value| Value::Integer((*value).into());
    for i16: TypeKind::SmallInt, |value| Value::Integer((*value).into());
    for i32: TypeKind::Int, |value| Value::Integer((*value).into());
    for i64: TypeKind::BigInt, |value| Value::Integer(*value);
    for f32: TypeKind::Float, |value| Value::Float((*value).into());
    for f64: TypeKind::Double, |value| Value::Float(*value);
    for Decimal: TypeKind::Decimal { precision: 38, scale: 0 }, |value| Value::Decimal(*value);
    for str: TypeKind::STRING, |text| Value::String(text.to_owned());
    for String: TypeKind::STRING, |text| Value::String(text.clone());
    for char: TypeKind::STRING, |character| Value::String(character.to_string());
    for [u8]: TypeKind::BYTES, |bytes| Value::Bytes(bytes.to_vec());
    for NaiveDate: TypeKind::Date, |date| Value::Date(*date);
    for NaiveTime: TypeKind::Time(9), |time| Value::Time(*time);
    for NaiveDateTime: TypeKind::Timestamp(9), |time| Value::Timestamp(*time);
    for DateTime<Utc>: TypeKind::TimestampLtz(9), |time| Value::TimestampLtz(*time);
    for (): TypeKind::Row(Vec::new()), |_| Value::Row(Vec::new());
    [T: ToValue + ?Sized] for &T: T::sql_type(), |value| T::to_value(value);
    [T: ToValue] for Option<T>: T::sql_type(), |value| value.as_ref().map_or(Value::Null, T::to_value);
    [T: ToValue] for [T]: TypeKind::Array(Box::new(T::sql_type().into())), |elements| Value::Array(elements.iter().map(T::to_value).collect());
    [K: ToValue, V: ToValue] for BTreeMap<K, V>: build_map_type::<K, V>(), |entries| build_map_value(entries);
    [K: ToValue, V: ToValue, H] for HashMap<K, V, H>: build_map_type::<K, V>(), |entries| build_map_value(entries);
}

impl<T> ToValue for Vec<T>
where
    [T]: ToValue,
{
    fn sql_type() -> TypeKind {
        <[T]>::sql_type()
    }

    fn to_value(&self) -> Value {
        self[..].to_value()
    }
}

impl<T, const LENGTH: usize> ToValue for [T; LENGTH]
where
    [T]: ToValue,
{
    fn sql_type() -> TypeKind {
        <[T]>::sql_type()
    }

    fn to_value(&self) -> Value {
        self[..].to_value()
    }
}

fn build_map_type<K: ToValue, V: ToValue>() -> TypeKind {
    TypeKind::Map(Box::new(K::sql_type().into()), Box::new(V::sql_type().into()))
}

fn build_map_value(entries: impl IntoIterator<Item = (impl ToValue, impl ToValue)>) -> Value {
    Value::Map(entries.into_iter().map(|(key, value)| (key.to_value(), value.to_value())).collect())
}

macro_rules! impl_tuples {
    ([$($done:tt)*]) => {};
    ([$($T:ident $index:tt)*] $Next:ident $next:tt $($rest:tt)*) => {
        impl_to_value! {
            [$($T: ToValue,)* $Next: ToValue] for ($($T,)* $Next,):
                build_row_type([$($T::sql_type(),)* $Next::sql_type()]),
                |row| Value::Row(vec![$(row.$index.to_value(),)* row.$next.to_value()]);
        }
        impl_tuples!([$($T $index)* $Next $next] $($rest)*);
    };
}
impl_tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

fn build_row_type(kinds: impl IntoIterator<Item = TypeKind>) -> TypeKind {
    TypeKind::Row(kinds.into_iter().zip(0..).map(|(kind, index)| RowField::new(format!("f{index}"), kind)).collect())
}

/// Builds an Arrow array from `values`, each of which has the type `kind` or is NULL.
pub(super) fn build_array(values: &[&Value], kind: &TypeKind) -> Result<ArrayRef> {
    macro_rules! extract_values {
        ($pattern:pat => $element:expr) => {
            values.iter().map(|value| if let $pattern = value { Some($element) } else { None })
        };
    }
    macro_rules! build_primitive_array {
        ($arrow:ty, $pattern:pat => $element:expr) => {
            Arc::new(extract_values!($pattern => $element).collect::<PrimitiveArray<$arrow>>())
        };
    }
    let nulls = Some(values.iter().map(|value| **value != Value::Null).collect::<NullBuffer>());
    let field = |name: &str, array: &ArrayRef| Arc::new(Field::new(name, array.data_type().clone(), name != "key"));
    Ok(match kind {
        TypeKind::Null => Arc::new(NullArray::new(values.len())),
        TypeKind::Boolean => Arc::new(extract_values!(Value::Boolean(value) => *value).collect::<BooleanArray>()),
        TypeKind::TinyInt => build_primitive_array!(Int8Type, Value::Integer(value) => *value as i8),
        TypeKind::SmallInt => build_primitive_array!(Int16Type, Value::Integer(value) => *value as i16),
        TypeKind::Int => build_primitive_array!(Int32Type, Value::Integer(value) => *value as i32),
        TypeKind::BigInt => build_primitive_array!(Int64Type, Value::Integer(value) => *value),
        TypeKind::Float => build_primitive_array!(Float32Type, Value::Float(value) => *value as f32),
        TypeKind::Double => build_primitive_array!(Float64Type, Value::Float(value) => *value),
        TypeKind::Decimal { .. } => {
            build_decimal_array(&extract_values!(Value::Decimal(value) => *value).collect::<Vec<_>>())?
        }
        TypeKind::Char(_) | TypeKind::VarChar(_) => {
            Arc::new(extract_values!(Value::String(text) => text).collect::<StringArray>())
        }
        TypeKind::Binary(_) | TypeKind::VarBinary(_) => {
            Arc::new(extract_values!(Value::Bytes(bytes) => bytes).collect::<BinaryArray>())
        }
        TypeKind::Date => build_primitive_array!(Date32Type, Value::Date(date) => Date32Type::from_naive_date(*date)),
        TypeKind::Time(_) => build_primitive_array!(types::Time64NanosecondType, Value::Time(time) => {
            i64::from(time.num_seconds_from_midnight()) * 1_000_000_000 + i64::from(time.nanosecond())
        }),
        TypeKind::Timestamp(_) => {
            build_timestamp_array(&extract_values!(Value::Timestamp(time) => time.and_utc()).collect::<Vec<_>>(), None)
        }
        TypeKind::TimestampLtz(_) => build_timestamp_array(
            &extract_values!(Value::TimestampLtz(time) => *time).collect::<Vec<_>>(),
            Some(schema::UTC),
        ),
        TypeKind::Array(element) => {
            let lists = || extract_values!(Value::Array(list) => &list[..]).map(Option::unwrap_or_default);
            let elements = build_array(&lists().flatten().collect::<Vec<_>>(), &element.kind)?;
            let offsets = OffsetBuffer::from_lengths(lists().map(<[_]>::len));
            Arc::new(ListArray::try_new(field("item", &elements), offsets, elements, nulls)?)
        }
        TypeKind::Map(key, value) => {
            let maps = || extract_values!(Value::Map(map) => &map[..]).map(Option::unwrap_or_default);
            let (keys, values): (Vec<_>, Vec<_>) = maps().flatten().map(|(key, value)| (key, value)).unzip();
            let (keys, values) = (build_array(&keys, &key.kind)?, build_array(&values, &value.kind)?);
            let entries =
                StructArray::try_new([field("key", &keys), field("value", &values)].into(), vec![keys, values], None)?;
            let entry = Arc::new(Field::new("entries", entries.data_type().clone(), false));
            Arc::new(MapArray::try_new(
                entry,
                OffsetBuffer::from_lengths(maps().map(<[_]>::len)),
                entries,
                nulls,
                false,
            )?)
        }
        TypeKind::Row(fields) => {
            let column = |(index, field): (usize, &RowField)| {
                let cells = extract_values!(Value::Row(row) => &row[index]).map(|cell| cell.unwrap_or(&Value::Null));
                build_array(&cells.collect::<Vec<_>>(), &field.ty.kind)
            };
            let columns = fields.iter().enumerate().map(column).collect::<Result<Vec<_>>>()?;
            let fields = fields.iter().zip(&columns).map(|(named, column)| field(&named.name, column)).collect();
            Arc::new(StructArray::try_new(fields, columns, nulls)?)
        }
    })
}

/// Builds a decimal array with the smallest precision and scale that represent `values`, as for a SQL literal.
fn build_decimal_array(values: &[Option<Decimal>]) -> Result<ArrayRef> {
    let scale = values.iter().flatten().map(|value| value.scale()).max().unwrap_or(0);
    let rescale =
        |value: Decimal| value.rescale(scale).map(Decimal::unscaled).ok_or("the decimals have no common DECIMAL type");
    let array: Decimal128Array = values.iter().map(|value| value.map(rescale).transpose()).collect::<Result<_, _>>()?;
    let digits = array.iter().flatten().filter_map(|value| value.abs().checked_ilog10()).max().unwrap_or(0) + 1;
    Ok(Arc::new(array.with_precision_and_scale(scale.max(digits as u8), scale.cast_signed())?))
}

/// Builds a timestamp array in nanoseconds, or in microseconds if a value is outside the nanosecond range.
fn build_timestamp_array(values: &[Option<DateTime<Utc>>], zone: Option<&str>) -> ArrayRef {
    if values.iter().flatten().all(|time| time.timestamp_nanos_opt().is_some()) {
        let nanos: TimestampNanosecondArray = values.iter().map(|time| (*time)?.timestamp_nanos_opt()).collect();
        return Arc::new(nanos.with_timezone_opt(zone));
    }
    let micros: TimestampMicrosecondArray = values.iter().map(|time| Some((*time)?.timestamp_micros())).collect();
    Arc::new(micros.with_timezone_opt(zone))
}
