//! Dynamically typed values, for error messages and the test harness.

use std::fmt::{self, Display, Formatter};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use udtf_types::TypeKind;

use super::{ColumnOf, SqlValue};
use crate::read::{self, Offsets};
use crate::{Decimal, Result, schema};

/// A SQL value of any type. `Display` formats it similarly to a SQL literal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// NULL
    Null,
    /// `BOOLEAN`
    Boolean(bool),
    /// `TINYINT` to `BIGINT`
    Integer(i64),
    /// `FLOAT` or `DOUBLE`
    Float(f64),
    /// `DECIMAL`
    Decimal(Decimal),
    /// `STRING`
    String(String),
    /// `BYTES`
    Bytes(Vec<u8>),
    /// `DATE`
    Date(NaiveDate),
    /// `TIME`
    Time(NaiveTime),
    /// `TIMESTAMP`
    Timestamp(NaiveDateTime),
    /// `TIMESTAMP_LTZ`
    TimestampLtz(DateTime<Utc>),
    /// `ARRAY`
    Array(Vec<Value>),
    /// `MAP`
    Map(Vec<(Value, Value)>),
    /// `ROW`
    Row(Vec<Value>),
}

impl Value {
    /// Converts the elements of `array`, which may have any Arrow encoding.
    pub fn from_array(array: &ArrayRef) -> Result<Vec<Self>> {
        let kind = schema::sql_type(array.data_type()).ok_or_else(|| read::build_unsupported_type_error(array))?;
        let array = &read::decode_array(array, &kind)?;
        let values = match &kind {
            TypeKind::Null => vec![Self::Null; array.len()],
            TypeKind::Boolean => read_scalars::<bool>(array, &kind, Self::Boolean)?,
            TypeKind::TinyInt | TypeKind::SmallInt | TypeKind::Int | TypeKind::BigInt => {
                read_scalars::<i64>(array, &kind, Self::Integer)?
            }
            TypeKind::Float | TypeKind::Double => read_scalars::<f64>(array, &kind, Self::Float)?,
            TypeKind::Decimal { .. } => read_scalars::<Decimal>(array, &kind, Self::Decimal)?,
            TypeKind::Char(_) | TypeKind::VarChar(_) => read_scalars::<String>(array, &kind, Self::String)?,
            TypeKind::Binary(_) | TypeKind::VarBinary(_) => read_scalars::<Vec<u8>>(array, &kind, Self::Bytes)?,
            TypeKind::Date => read_scalars::<NaiveDate>(array, &kind, Self::Date)?,
            TypeKind::Time(_) => read_scalars::<NaiveTime>(array, &kind, Self::Time)?,
            TypeKind::Timestamp(_) => read_scalars::<NaiveDateTime>(array, &kind, Self::Timestamp)?,
            TypeKind::TimestampLtz(_) => read_scalars::<DateTime<Utc>>(array, &kind, Self::TimestampLtz)?,
            TypeKind::Array(_) | TypeKind::Map(..) => {
                let (offsets, elements) = Offsets::split(array)?;
                let elements = Self::from_array(&elements)?;
                let wrap = if matches!(kind, TypeKind::Array(_)) { Self::Array } else { Self::from_entry_rows };
                (0..array.len()).map(|index| wrap(elements[offsets.range(index)].to_vec())).collect()
            }
            TypeKind::Row(_) => Self::from_columns(array.as_struct().columns(), array.len())?,
        };
        let masked =
            values.into_iter().enumerate().map(|(index, value)| if array.is_null(index) { Self::Null } else { value });
        Ok(masked.collect())
    }

    pub(crate) fn from_columns(columns: &[ArrayRef], row_count: usize) -> Result<Vec<Self>> {
        let columns = columns.iter().map(|column| Ok(Self::from_array(column)?.into_iter()));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        Ok((0..row_count).map(|_| Self::Row(columns.iter_mut().filter_map(Iterator::next).collect())).collect())
    }

    pub(crate) fn from_entry_rows(rows: Vec<Self>) -> Self {
        let entry = |row| match row {
            Self::Row(fields) => <[Self; 2]>::try_from(fields).ok().map(Into::into),
            _ => None,
        };
        Self::Map(rows.into_iter().filter_map(entry).collect())
    }
}

fn read_scalars<T: for<'a> SqlValue<At<'a> = T>>(
    array: &ArrayRef,
    kind: &TypeKind,
    wrap: fn(T) -> Value,
) -> Result<Vec<Value>> {
    let column = ColumnOf::<T>::new(array, kind, &mut Vec::new())?;
    let value = |index| match column.is_null(index) {
        true => Ok(Value::Null),
        false => T::check_value(&column, index).map(|()| wrap(T::read(&column, index))),
    };
    (0..array.len()).map(value).collect()
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let join = |values: &[Self]| values.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Boolean(value) => f.write_str(if *value { "TRUE" } else { "FALSE" }),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Decimal(value) => write!(f, "{value}"),
            Self::String(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Self::Bytes(bytes) => {
                write!(f, "x'{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
            }
            Self::Date(date) => write!(f, "DATE '{date}'"),
            Self::Time(time) => write!(f, "TIME '{time}'"),
            Self::Timestamp(time) => write!(f, "TIMESTAMP '{time}'"),
            Self::TimestampLtz(time) => write!(f, "TIMESTAMP '{time}'"),
            Self::Array(elements) => write!(f, "[{}]", join(elements)),
            Self::Map(entries) => {
                let entries: Vec<String> = entries.iter().map(|(key, value)| format!("{key}: {value}")).collect();
                write!(f, "{{{}}}", entries.join(", "))
            }
            Self::Row(fields) => write!(f, "({})", join(fields)),
        }
    }
}
