//! The Rust types that a row function may take.

use std::cell::{OnceCell, RefCell};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray, Decimal128Array, Float32Array, Float64Array, Int32Array,
    Int64Array, StringViewArray, UInt32Array,
};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Decimal128Type};
use arrow::row::Rows;
use chrono::{DateTime, NaiveDateTime};
use chrono_tz::Tz;
use udtf_common::{Error, Result};

use super::nanos_per_tick;
use crate::expr::decimal::Decimal;
use crate::expr::types;

/// The values of one argument: a column, or a constant as an array of one row.
pub struct Argument {
    pub array: ArrayRef,
    /// Turns a row into an index of `array`, without a branch.
    pub mask: usize,
    pub(super) keys: OnceCell<Rows>,
}

impl Argument {
    pub fn column(array: ArrayRef) -> Self {
        Self { array, mask: usize::MAX, keys: OnceCell::new() }
    }

    pub fn constant(array: ArrayRef) -> Self {
        Self { mask: 0, ..Self::column(array) }
    }

    pub(super) fn repeated(&self, rows: usize) -> Result<ArrayRef> {
        if self.array.len() == rows {
            return Ok(Arc::clone(&self.array));
        }
        Ok(take(&self.array, &UInt32Array::from_value(0, rows), None)?)
    }

    pub(super) fn downcast<T: Array + 'static>(&self) -> Result<&T> {
        self.array.as_any().downcast_ref().ok_or_else(|| {
            Error::internal(format_args!("a function was given the unexpected Arrow type {}", self.array.data_type()))
        })
    }
}

/// What a parameter takes.
#[derive(Clone, Debug)]
pub enum Parameter {
    Required(DataType),
    Optional(DataType),
    /// One argument or more.
    Rest(DataType),
    /// No argument: the planner passes `table.local-time-zone`.
    Zone,
}

impl Parameter {
    pub fn describe(&self) -> Option<String> {
        match self {
            Self::Required(ty) => Some(types::name(ty)),
            Self::Optional(ty) => Some(format!("[{}]", types::name(ty))),
            Self::Rest(ty) => Some(format!("{}…", types::name(ty))),
            Self::Zone => None,
        }
    }
}

/// A value that is read from an argument.
pub trait Input<'a>: Sized {
    type Column;

    /// `Null` if it reads many types. Then the function's own planning must check the argument.
    fn data_type() -> DataType {
        DataType::Null
    }

    fn parameter() -> Parameter {
        Parameter::Required(Self::data_type())
    }

    /// Prepares to read the first of `arguments`.
    fn bind(arguments: &'a [Argument]) -> Result<Self::Column>;

    /// The value, or `None` if the function's result is NULL.
    fn read(column: &Self::Column, row: usize) -> Option<Self>;
}

macro_rules! plain_input {
    ($($value:ty: $array:ty = $data_type:ident),*) => {$(
        impl<'a> Input<'a> for $value {
            type Column = (&'a $array, usize);

            fn data_type() -> DataType {
                DataType::$data_type
            }

            fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
                Ok((arguments[0].downcast()?, arguments[0].mask))
            }

            #[inline]
            fn read(&(array, mask): &Self::Column, row: usize) -> Option<Self> {
                array.is_valid(row & mask).then(|| array.value(row & mask))
            }
        }
    )*};
}
plain_input!(bool: BooleanArray = Boolean, i32: Int32Array = Int32, i64: Int64Array = Int64);
plain_input!(f32: Float32Array = Float32, f64: Float64Array = Float64);
plain_input!(&'a str: StringViewArray = Utf8View, &'a [u8]: BinaryViewArray = BinaryView);

/// Reads any `DECIMAL` or integer.
impl Input<'_> for Decimal {
    type Column = (Decimal128Array, usize);

    fn bind(arguments: &[Argument]) -> Result<Self::Column> {
        let Argument { array, mask, .. } = &arguments[0];
        let (precision, scale) = types::digits(array.data_type()).unwrap_or_default();
        Ok((cast(array, &types::decimal(precision, scale))?.as_primitive::<Decimal128Type>().clone(), *mask))
    }

    #[inline]
    fn read((array, mask): &Self::Column, row: usize) -> Option<Self> {
        array.is_valid(row & mask).then(|| Self::new(array.value(row & mask), array.scale().into()))
    }
}

/// Reads a date as its midnight, a time as on 1970-01-01, and a `TIMESTAMP_LTZ` as in UTC.
impl Input<'_> for NaiveDateTime {
    type Column = (Int64Array, usize, i64);

    fn bind(arguments: &[Argument]) -> Result<Self::Column> {
        let Argument { array, mask, .. } = &arguments[0];
        let ticks = match array.data_type() {
            DataType::Date32 | DataType::Time32(_) => cast(&cast(array, &DataType::Int32)?, &DataType::Int64)?,
            _ => cast(array, &DataType::Int64)?,
        };
        Ok((ticks.as_primitive().clone(), *mask, nanos_per_tick(array.data_type())))
    }

    #[inline]
    fn read((array, mask, nanos): &Self::Column, row: usize) -> Option<Self> {
        let ticks = array.is_valid(row & mask).then(|| array.value(row & mask))?;
        let instant = match *nanos {
            1 => Some(DateTime::from_timestamp_nanos(ticks)),
            1_000 => DateTime::from_timestamp_micros(ticks),
            nanos => DateTime::from_timestamp_millis(ticks.checked_mul(nanos / 1_000_000)?),
        };
        instant.map(|instant| instant.naive_utc())
    }
}

/// Receives NULL.
impl<'a, T: Input<'a>> Input<'a> for Option<T> {
    type Column = T::Column;

    fn data_type() -> DataType {
        T::data_type()
    }

    fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
        T::bind(arguments)
    }

    #[inline]
    fn read(column: &Self::Column, row: usize) -> Option<Self> {
        Some(T::read(column, row))
    }
}

/// An argument that may be left out.
pub struct Optional<T>(pub Option<T>);

impl<T> Optional<T> {
    pub fn or(self, default: T) -> T {
        self.0.unwrap_or(default)
    }
}

impl<'a, T: Input<'a>> Input<'a> for Optional<T> {
    type Column = Option<T::Column>;

    fn parameter() -> Parameter {
        Parameter::Optional(T::data_type())
    }

    fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
        (!arguments.is_empty()).then(|| T::bind(arguments)).transpose()
    }

    #[inline]
    fn read(column: &Self::Column, row: usize) -> Option<Self> {
        Some(Self(match column {
            Some(column) => Some(T::read(column, row)?),
            None => None,
        }))
    }
}

/// All the remaining arguments.
pub struct Rest<T>(pub Vec<T>);

impl<'a, T: Input<'a>> Input<'a> for Rest<T> {
    type Column = Vec<T::Column>;

    fn parameter() -> Parameter {
        Parameter::Rest(T::data_type())
    }

    fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
        (0..arguments.len()).map(|position| T::bind(&arguments[position..])).collect()
    }

    fn read(columns: &Self::Column, row: usize) -> Option<Self> {
        columns.iter().map(|column| T::read(column, row)).collect::<Option<_>>().map(Self)
    }
}

/// The session's time zone.
#[derive(Clone, Copy)]
pub struct Zone(pub Tz);

impl Input<'_> for Zone {
    type Column = Self;

    fn parameter() -> Parameter {
        Parameter::Zone
    }

    fn bind(arguments: &[Argument]) -> Result<Self> {
        arguments[0].downcast::<StringViewArray>()?.value(0).parse().map(Self).map_err(Error::internal)
    }

    fn read(zone: &Self, _: usize) -> Option<Self> {
        Some(*zone)
    }
}

/// Something that is made from the text of an argument, such as a pattern.
pub trait Compile: Sized {
    fn compile(text: &str) -> Result<Self>;
}

/// A string argument that is compiled only when it differs from the one in the row before.
pub struct Compiled<T>(Rc<Result<T>>);

impl<T> Compiled<T> {
    pub fn get(&self) -> Result<&T> {
        self.0.deref().as_ref().map_err(Error::clone)
    }
}

impl<'a, T: Compile> Input<'a> for Compiled<T> {
    type Column = (<&'a str as Input<'a>>::Column, RefCell<Option<(&'a str, Rc<Result<T>>)>>);

    fn data_type() -> DataType {
        types::STRING
    }

    fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
        Ok((<&str>::bind(arguments)?, RefCell::default()))
    }

    fn read((texts, last): &Self::Column, row: usize) -> Option<Self> {
        let text = <&str>::read(texts, row)?;
        let mut last = last.borrow_mut();
        last.take_if(|(previous, _)| !std::ptr::eq(*previous, text) && *previous != text);
        Some(Self(Rc::clone(&last.get_or_insert_with(|| (text, Rc::new(T::compile(text)))).1)))
    }
}
