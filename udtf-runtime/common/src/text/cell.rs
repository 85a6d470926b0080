//! Writers for whole columns, so that a type is looked at once for each batch.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::*;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use udtf_core::schema::{arrow_type, sql_type};

use super::time::write_interval;
use super::*;
use crate::error::{Error, Result};

/// Writes the value that one column has in a given row.
pub struct Cell {
    nulls: Option<NullBuffer>,
    write: Box<WriteRow>,
}

type WriteRow = dyn Fn(usize, &mut String) + Send + Sync;

impl Cell {
    /// `write` is called only for the rows of `array` that are not NULL.
    pub fn new(array: &dyn Array, write: impl Fn(usize, &mut String) + Send + Sync + 'static) -> Self {
        Self { nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0), write: Box::new(write) }
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Writes the value, or `null` in place of a NULL.
    #[inline]
    pub fn write(&self, row: usize, null: &str, out: &mut String) {
        if self.is_null(row) { out.push_str(null) } else { (self.write)(row, out) }
    }
}

/// Which form to give the types that have several.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub decimals: Decimals,
    pub times: Times,
}

impl Style {
    /// That of the print connector.
    pub const PRINT: Self = Self { decimals: Decimals::Java, times: Times::Java };
    /// The one that other programs and people read most easily.
    pub const PLAIN: Self = Self { decimals: Decimals::Plain, times: Times::Sql };
}

/// `array` in the Arrow encoding that the writers know. What lies inside a collection is left as it is.
pub fn canonical(array: &ArrayRef) -> Result<ArrayRef> {
    let wanted = match array.data_type() {
        DataType::List(_) | DataType::Map(..) | DataType::Struct(_) | DataType::Timestamp(..) => None,
        DataType::Duration(_) | DataType::Interval(_) => Some(DataType::Interval(IntervalUnit::MonthDayNano)),
        other => sql_type(other).map(|kind| arrow_type(&kind)),
    };
    Ok(match wanted {
        Some(wanted) => cast(array, &wanted)?,
        None => Arc::clone(array),
    })
}

/// The writer of a [`canonical`] column that is no collection or row. Bytes are written in Base64.
pub fn scalar(array: &ArrayRef, style: Style) -> Result<Cell> {
    let Style { decimals, times } = style;
    Ok(match *array.data_type() {
        DataType::Null => Cell::new(array, |_, _| ()),
        DataType::Boolean => {
            let values = array.as_boolean().values().clone();
            Cell::new(array, move |row, out| out.push_str(if values.value(row) { "true" } else { "false" }))
        }
        DataType::Int8 => primitive::<Int8Type>(array, write_integer),
        DataType::Int16 => primitive::<Int16Type>(array, write_integer),
        DataType::Int32 => primitive::<Int32Type>(array, write_integer),
        DataType::Int64 => primitive::<Int64Type>(array, write_integer),
        DataType::Float32 => primitive::<Float32Type>(array, write_float),
        DataType::Float64 => primitive::<Float64Type>(array, write_double),
        DataType::Decimal128(_, scale) => {
            primitive::<Decimal128Type>(array, move |value, out| write_decimal(value, scale, decimals, out))
        }
        DataType::Decimal256(precision, scale) => primitive::<Decimal256Type>(array, move |value, out| {
            out.push_str(&Decimal256Type::format_decimal(value, precision, scale));
        }),
        DataType::Utf8View => {
            let values = array.as_string_view().clone();
            Cell::new(array, move |row, out| out.push_str(values.value(row)))
        }
        DataType::BinaryView => {
            let values = array.as_binary_view().clone();
            Cell::new(array, move |row, out| BASE64_STANDARD.encode_string(values.value(row), out))
        }
        DataType::Date32 => primitive::<Date32Type>(array, |days, out| write_date(days.into(), out)),
        DataType::Time32(unit) => primitive::<Int32Type>(&cast(array, &DataType::Int32)?, move |value, out| {
            write_time(value.into(), unit, times, out);
        }),
        DataType::Time64(unit) => primitive::<Int64Type>(&cast(array, &DataType::Int64)?, move |value, out| {
            write_time(value, unit, times, out);
        }),
        DataType::Timestamp(unit, ref zone) => {
            let instant = zone.is_some();
            primitive::<Int64Type>(&cast(array, &DataType::Int64)?, move |value, out| {
                write_timestamp(value, unit, instant, times, out);
            })
        }
        DataType::Interval(IntervalUnit::MonthDayNano) => primitive::<IntervalMonthDayNanoType>(array, |value, out| {
            let nanos = i128::from(value.days) * 86_400_000_000_000 + i128::from(value.nanoseconds);
            write_interval(value.months, nanos, out);
        }),
        ref other => return Err(Error::unsupported(format_args!("a value of type {other} cannot be written as text"))),
    })
}

fn primitive<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    write: impl Fn(T::Native, &mut String) + Send + Sync + 'static,
) -> Cell {
    let values = array.as_primitive::<T>().values().clone();
    Cell::new(array, move |row, out| write(values[row], out))
}
