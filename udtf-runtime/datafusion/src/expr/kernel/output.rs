//! The Rust types that a row function may return.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    ArrayBuilder, ArrayRef, BinaryViewBuilder, BooleanBuilder, Decimal128Builder, Float32Builder, Float64Builder,
    Int32Builder, Int64Builder, ListArray, MapArray, NullBufferBuilder, StringViewBuilder, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use chrono::{NaiveDateTime, Timelike};
use udtf_common::{Error, Result, text};

use super::Args;
use crate::expr::decimal::Decimal;
use crate::expr::{cast as casts, types};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// A value that is appended to a result.
pub trait Output: Sized {
    type Builder;

    const CAN_FAIL: bool = false;

    /// `Null` if it makes many types. Then the function's own planning must name the result's.
    fn data_type() -> DataType {
        DataType::Null
    }

    fn builder(args: &Args) -> Self::Builder;
    fn append(self, builder: &mut Self::Builder) -> Result<()>;
    fn append_null(builder: &mut Self::Builder);
    fn finish(builder: Self::Builder, result: &DataType) -> Result<ArrayRef>;
}

macro_rules! plain_output {
    ($($value:ty: $builder:ty = $data_type:ident),*) => {$(
        impl Output for $value {
            type Builder = $builder;

            fn data_type() -> DataType {
                DataType::$data_type
            }

            fn builder(args: &Args) -> Self::Builder {
                <$builder>::with_capacity(args.rows)
            }

            #[inline]
            fn append(self, builder: &mut Self::Builder) -> Result<()> {
                builder.append_value(self);
                Ok(())
            }

            #[inline]
            fn append_null(builder: &mut Self::Builder) {
                builder.append_null();
            }

            /// A number is narrowed to the type of the result, as by Java's cast.
            fn finish(mut builder: Self::Builder, result: &DataType) -> Result<ArrayRef> {
                casts::narrow(ArrayBuilder::finish(&mut builder), result)
            }
        }
    )*};
}
plain_output!(bool: BooleanBuilder = Boolean, i32: Int32Builder = Int32, i64: Int64Builder = Int64);
plain_output!(f32: Float32Builder = Float32, f64: Float64Builder = Float64, Vec<u8>: BinaryViewBuilder = BinaryView);
plain_output!(&str: StringViewBuilder = Utf8View, String: StringViewBuilder = Utf8View);
plain_output!(Cow<'_, str>: StringViewBuilder = Utf8View);

macro_rules! wrapped_output {
    ($wrapper:ident, $can_fail:literal, |$value:ident, $builder:ident| $append:expr) => {
        impl<T: Output> Output for $wrapper<T> {
            type Builder = T::Builder;

            const CAN_FAIL: bool = $can_fail || T::CAN_FAIL;

            fn data_type() -> DataType {
                T::data_type()
            }

            fn builder(args: &Args) -> Self::Builder {
                T::builder(args)
            }

            #[inline]
            fn append(self, $builder: &mut Self::Builder) -> Result<()> {
                let $value = self;
                $append
            }

            #[inline]
            fn append_null(builder: &mut Self::Builder) {
                T::append_null(builder);
            }

            fn finish(builder: Self::Builder, result: &DataType) -> Result<ArrayRef> {
                T::finish(builder, result)
            }
        }
    };
}
wrapped_output!(Result, true, |value, builder| value?.append(builder));
wrapped_output!(Option, false, |value, builder| match value {
    Some(value) => value.append(builder),
    None => {
        T::append_null(builder);
        Ok(())
    }
});

/// Rounded half up to the scale of the result. One that does not fit is NULL.
impl Output for Decimal {
    type Builder = (Decimal128Builder, u8, i8);

    fn builder(args: &Args) -> Self::Builder {
        let (precision, scale) = types::digits(&args.result).unwrap_or_default();
        (Decimal128Builder::with_capacity(args.rows), precision as u8, scale as i8)
    }

    fn append(self, (builder, precision, scale): &mut Self::Builder) -> Result<()> {
        builder.append_option(self.fit(*precision, *scale));
        Ok(())
    }

    fn append_null(builder: &mut Self::Builder) {
        builder.0.append_null();
    }

    fn finish(mut builder: Self::Builder, result: &DataType) -> Result<ArrayRef> {
        Ok(Arc::new(builder.0.finish().with_data_type(result.clone())))
    }
}

/// How long one step of a date, time or timestamp type is.
pub fn nanos_per_tick(ty: &DataType) -> i64 {
    match ty {
        DataType::Timestamp(unit, _) | DataType::Time32(unit) | DataType::Time64(unit) => text::nanos_per(*unit),
        _ => 86_400 * NANOS_PER_SECOND,
    }
}

/// Cut to what the result holds: the date, the time of day, or fewer digits of a second.
impl Output for NaiveDateTime {
    type Builder = (Int64Builder, DataType, i64);

    fn builder(args: &Args) -> Self::Builder {
        (Int64Builder::with_capacity(args.rows), args.result.clone(), nanos_per_tick(&args.result))
    }

    fn append(self, (builder, ty, nanos): &mut Self::Builder) -> Result<()> {
        let seconds = match ty {
            DataType::Date32 => {
                builder.append_value(self.date().to_epoch_days().into());
                return Ok(());
            }
            DataType::Timestamp(..) => self.and_utc().timestamp(),
            _ => self.num_seconds_from_midnight().into(),
        };
        let ticks = i128::from(seconds) * i128::from(NANOS_PER_SECOND / *nanos);
        let ticks = i64::try_from(ticks + i128::from(i64::from(self.nanosecond()) / *nanos)).map_err(|_| {
            let error = Error::data(format_args!("{self} is outside the years 1678 to 2261 of a {}", types::name(ty)));
            error.help("a precision of 6 or less holds every year")
        })?;
        builder.append_value(ticks);
        Ok(())
    }

    fn append_null(builder: &mut Self::Builder) {
        builder.0.append_null();
    }

    fn finish(mut builder: Self::Builder, result: &DataType) -> Result<ArrayRef> {
        let ticks = ArrayBuilder::finish(&mut builder.0);
        let ticks = if result.primitive_width() == Some(4) { casts::narrow(ticks, &DataType::Int32)? } else { ticks };
        Ok(cast(&ticks, result)?)
    }
}

/// The rows of an array or a map, apart from their contents.
pub struct Shape {
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

impl Shape {
    fn new(args: &Args) -> Self {
        Self { offsets: vec![0], nulls: NullBufferBuilder::new(args.rows) }
    }

    fn push(&mut self, length: usize) -> Result<()> {
        let end = i32::try_from(length).ok().and_then(|length| self.end().checked_add(length));
        self.offsets.push(
            end.ok_or_else(|| Error::resources_exhausted("one batch of collections has more than 2^31 elements"))?,
        );
        self.nulls.append_non_null();
        Ok(())
    }

    fn push_null(&mut self) {
        self.offsets.push(self.end());
        self.nulls.append_null();
    }

    fn end(&self) -> i32 {
        self.offsets[self.offsets.len() - 1]
    }
}

/// A value that may be an element of a `Vec` that is returned. It keeps `Vec<u8>` for `BYTES`.
pub trait Element: Output {}
impl Element for &str {}
impl Element for String {}
impl Element for i64 {}
impl<T: Element> Element for Option<T> {}

/// An `ARRAY`.
impl<T: Element> Output for Vec<T> {
    type Builder = (Shape, T::Builder);

    fn data_type() -> DataType {
        types::array(T::data_type())
    }

    fn builder(args: &Args) -> Self::Builder {
        (Shape::new(args), T::builder(args))
    }

    fn append(self, (shape, elements): &mut Self::Builder) -> Result<()> {
        shape.push(self.len())?;
        self.into_iter().try_for_each(|element| element.append(elements))
    }

    fn append_null(builder: &mut Self::Builder) {
        builder.0.push_null();
    }

    fn finish((mut shape, elements): Self::Builder, result: &DataType) -> Result<ArrayRef> {
        let ty = types::element(result).unwrap_or(&DataType::Null);
        let (field, offsets) = (Field::new_list_field(ty.clone(), true), OffsetBuffer::new(shape.offsets.into()));
        Ok(Arc::new(ListArray::try_new(field.into(), offsets, T::finish(elements, ty)?, shape.nulls.finish())?))
    }
}

/// A `MAP`, whose keys must differ.
impl<K: Element, V: Element> Output for Vec<(K, V)> {
    type Builder = (Shape, K::Builder, V::Builder);

    fn data_type() -> DataType {
        types::map(K::data_type(), V::data_type())
    }

    fn builder(args: &Args) -> Self::Builder {
        (Shape::new(args), K::builder(args), V::builder(args))
    }

    fn append(self, (shape, keys, values): &mut Self::Builder) -> Result<()> {
        shape.push(self.len())?;
        self.into_iter().try_for_each(|(key, value)| key.append(keys).and_then(|()| value.append(values)))
    }

    fn append_null(builder: &mut Self::Builder) {
        builder.0.push_null();
    }

    fn finish((mut shape, keys, values): Self::Builder, result: &DataType) -> Result<ArrayRef> {
        let (key, value) = types::entry(result).unwrap_or((&DataType::Null, &DataType::Null));
        let (keys, values) = (K::finish(keys, key)?, V::finish(values, value)?);
        if keys.logical_null_count() > 0 {
            return Err(Error::data("the key of a MAP cannot be NULL"));
        }
        let DataType::Map(field, _) = result else {
            return Err(Error::internal(format_args!("{result} is not a map")));
        };
        let fields = vec![Field::new("key", key.clone(), false), Field::new("value", value.clone(), true)];
        let entries = StructArray::try_new(fields.into(), vec![keys, values], None)?;
        let offsets = OffsetBuffer::new(shape.offsets.into());
        Ok(Arc::new(MapArray::try_new(Arc::clone(field), offsets, entries, shape.nulls.finish(), false)?))
    }
}
