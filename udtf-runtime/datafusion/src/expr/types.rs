//! Which types go together, and what they become.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use udtf_core::schema::{arrow_type, sql_type};
use udtf_core::types::{SqlType, TypeKind};

pub const STRING: DataType = DataType::Utf8View;
pub const BYTES: DataType = DataType::BinaryView;
/// `INTERVAL YEAR TO MONTH`
pub const MONTHS: DataType = DataType::Interval(IntervalUnit::YearMonth);
/// `INTERVAL DAY TO SECOND`
pub const MILLIS: DataType = DataType::Duration(TimeUnit::Millisecond);

pub const MAX_PRECISION: i32 = 38;

const MULTISET_ENTRIES: &str = "multiset_entries";

/// Our encoding of the SQL type that `ty` holds.
pub fn canonical(ty: &DataType) -> DataType {
    // Only our own functions make multisets, from canonical types.
    sql_type(ty).filter(|_| !contains_multiset(ty)).map_or_else(|| ty.clone(), |kind| arrow_type(&kind))
}

/// The type as SQL spells it.
pub fn name(ty: &DataType) -> String {
    match sql_type(ty) {
        _ if let Some(element) = get_multiset_element(ty) => format!("MULTISET<{}>", name(element)),
        Some(kind) => kind.to_string(),
        None if *ty == MONTHS => "INTERVAL YEAR TO MONTH".to_owned(),
        None if *ty == MILLIS => "INTERVAL DAY TO SECOND".to_owned(),
        None => ty.to_string(),
    }
}

pub fn is_interval(ty: &DataType) -> bool {
    *ty == MONTHS || *ty == MILLIS
}

/// Whether `ty` is a date, a time or a timestamp.
pub fn is_datetime(ty: &DataType) -> bool {
    ty.is_temporal() && !is_interval(ty)
}

/// Whether `ty` is a `TIMESTAMP_LTZ`.
pub fn is_instant(ty: &DataType) -> bool {
    matches!(ty, DataType::Timestamp(_, Some(_)))
}

/// The precision and scale of a `DECIMAL`, or of the one that stands for an integer type.
pub fn digits(ty: &DataType) -> Option<(i32, i32)> {
    Some(match *ty {
        DataType::Int8 => (3, 0),
        DataType::Int16 => (5, 0),
        DataType::Int32 => (10, 0),
        DataType::Int64 => (19, 0),
        DataType::Decimal128(precision, scale) => (precision.into(), scale.into()),
        _ => return None,
    })
}

pub fn decimal(precision: i32, scale: i32) -> DataType {
    DataType::Decimal128(precision.clamp(1, MAX_PRECISION) as u8, scale as i8)
}

pub fn array(element: DataType) -> DataType {
    DataType::new_list(element, true)
}

pub fn map(key: DataType, value: DataType) -> DataType {
    let entry = [Field::new("key", key, false), Field::new("value", value, true)];
    DataType::Map(Arc::new(Field::new_struct("entries", entry.to_vec(), false)), false)
}

/// A `MULTISET` is a map from each element to its count, which differs from a `MAP` in the name of its entries.
pub fn make_multiset(element: DataType) -> DataType {
    let entry = [Field::new("key", element, false), Field::new("value", DataType::Int32, true)];
    DataType::Map(Arc::new(Field::new_struct(MULTISET_ENTRIES, entry.to_vec(), false)), false)
}

pub fn get_multiset_element(ty: &DataType) -> Option<&DataType> {
    let is_multiset = matches!(ty, DataType::Map(entries, _) if entries.name() == MULTISET_ENTRIES);
    entry(ty).filter(|_| is_multiset).map(|(element, _)| element)
}

fn contains_multiset(ty: &DataType) -> bool {
    match ty {
        DataType::Map(entries, _) if entries.name() == MULTISET_ENTRIES => true,
        DataType::List(field) | DataType::Map(field, _) => contains_multiset(field.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| contains_multiset(field.data_type())),
        _ => false,
    }
}

pub fn element(ty: &DataType) -> Option<&DataType> {
    match ty {
        DataType::List(element) => Some(element.data_type()),
        _ => None,
    }
}

/// The types of a map's keys and values.
pub fn entry(ty: &DataType) -> Option<(&DataType, &DataType)> {
    let DataType::Map(entries, _) = ty else { return None };
    let DataType::Struct(entry) = entries.data_type() else { return None };
    Some((entry[0].data_type(), entry[1].data_type()))
}

/// The type of a `CASE`, `UNION` or `VALUES` column that holds values of both types.
pub fn common(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::{Date32, Float32, Float64, List, Map, Null, Struct, Time32, Time64, Timestamp};
    let wider = || if left.primitive_width() >= right.primitive_width() { left.clone() } else { right.clone() };
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if left.is_integer() && right.is_integer() => wider(),
        (Float32, other) | (other, Float32) if other.is_integer() => Float32,
        (Float32 | Float64, other) | (other, Float32 | Float64) if other.is_numeric() => Float64,
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone)) => {
            Timestamp(*unit.max(other_unit), zone.clone().or_else(|| other_zone.clone()))
        }
        (Date32, timestamp @ Timestamp(..)) | (timestamp @ Timestamp(..), Date32) => timestamp.clone(),
        (Time32(unit) | Time64(unit), Time32(other) | Time64(other)) => if unit > other { left } else { right }.clone(),
        (List(left), List(right)) => array(common(left.data_type(), right.data_type())?),
        _ if let (Some(left), Some(right)) = (get_multiset_element(left), get_multiset_element(right)) => {
            make_multiset(common(left, right)?)
        }
        (Map(..), Map(..)) => {
            let (left, right) = (entry(left)?, entry(right)?);
            map(common(left.0, right.0)?, common(left.1, right.1)?)
        }
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            let fields = left
                .iter()
                .zip(right)
                .map(|(left, right)| Some(Field::new(left.name(), common(left.data_type(), right.data_type())?, true)));
            Struct(fields.collect::<Option<_>>()?)
        }
        _ => {
            let (left, right) = (digits(left)?, digits(right)?);
            let whole = (left.0 - left.1).max(right.0 - right.1);
            let scale = left.1.max(right.1).min(MAX_PRECISION - whole);
            decimal(whole + scale, scale)
        }
    })
}

/// The [`common`] type of all of `types`.
pub fn common_of<'a>(types: impl IntoIterator<Item = &'a DataType>) -> Option<DataType> {
    types.into_iter().try_fold(DataType::Null, |so_far, next| common(&so_far, next))
}

/// Whether `INSERT INTO` casts a value of type `from` for a column of type `to`.
pub fn is_assignable(from: &TypeKind, to: &TypeKind) -> bool {
    use TypeKind::*;
    let inner = |from: &SqlType, to: &SqlType| is_assignable(&from.kind, &to.kind);
    match (from, to) {
        (Null, _)
        | (Boolean, Boolean)
        | (Char(_) | VarChar(_), Char(_) | VarChar(_))
        | (Binary(_) | VarBinary(_), Binary(_) | VarBinary(_))
        | (TinyInt, TinyInt)
        | (TinyInt | SmallInt, SmallInt)
        | (TinyInt | SmallInt | Int, Int)
        | (TinyInt | SmallInt | Int | BigInt, BigInt)
        | (TinyInt | SmallInt | Int | BigInt | Float | Decimal { .. }, Float | Double | Decimal { .. })
        | (Double, Double | Decimal { .. })
        | (Date | Timestamp(_), Date)
        | (Time(_) | Timestamp(_), Time(_))
        | (Timestamp(_) | TimestampLtz(_), Timestamp(_) | TimestampLtz(_)) => true,
        (Array(from), Array(to)) => inner(from, to),
        (Map(from_key, from), Map(to_key, to)) => inner(from_key, to_key) && inner(from, to),
        (Row(from), Row(to)) => from.len() == to.len() && from.iter().zip(to).all(|(from, to)| inner(&from.ty, &to.ty)),
        _ => false,
    }
}
