use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal32Type, Decimal64Type, Decimal128Type, Float16Type, Float32Type, Float64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, downcast_integer_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, ScalarBuffer};
use arrow_schema::DataType;
use udtf_types::TypeKind;

use super::{Reader, ScalarReader, build_unsupported_type_error};
use crate::{Decimal, Result};

/// Reads `BOOLEAN`.
pub struct BooleanReader(BooleanBuffer);

impl Reader for BooleanReader {
    fn new(array: &ArrayRef, _: &TypeKind, _: &mut Vec<Buffer>) -> Result<Self> {
        Ok(Self(array.as_boolean_opt().ok_or_else(|| build_unsupported_type_error(array))?.values().clone()))
    }
}

impl ScalarReader for BooleanReader {
    type Item<'a> = bool;

    #[inline(always)]
    fn get(&self, index: usize) -> bool {
        self.0.value(index)
    }
}

/// Reads integers or floats, widened from any type that overload resolution admits.
pub struct NumberReader<T: ArrowPrimitiveType>(ScalarBuffer<T::Native>);

impl<T: ArrowPrimitiveType<Native: Widen>> Reader for NumberReader<T> {
    fn new(array: &ArrayRef, _: &TypeKind, _: &mut Vec<Buffer>) -> Result<Self> {
        match array.as_primitive_opt::<T>() {
            Some(primitive) => Ok(Self(primitive.values().clone())),
            None => Ok(Self(T::Native::widen(array).ok_or_else(|| build_unsupported_type_error(array))?.into())),
        }
    }
}

impl<T: ArrowPrimitiveType> ScalarReader for NumberReader<T> {
    type Item<'a> = T::Native;

    #[inline(always)]
    fn get(&self, index: usize) -> T::Native {
        self.0[index]
    }
}

/// A numeric type to which narrower types are widened.
pub trait Widen: ArrowNativeType {
    /// Widens the elements of `array`. Returns `None` if the array's type is not convertible.
    fn widen(array: &ArrayRef) -> Option<Vec<Self>>;
}

macro_rules! impl_widen {
    (integer_types $($integer:ty),*; float_types $($float:ty),*) => {
        $(impl Widen for $integer {
            fn widen(array: &ArrayRef) -> Option<Vec<Self>> {
                convert_integers(array, |value| value as Self)
            }
        })*
        $(impl Widen for $float {
            fn widen(array: &ArrayRef) -> Option<Vec<Self>> {
                convert_integers(array, |value| value as Self)
                    .or_else(|| convert_floats(array, |value| value as Self))
                    .or_else(|| convert_decimals(array, |value| value.map_or(f64::NAN, Decimal::to_f64) as Self))
            }
        })*
    };
}
impl_widen!(integer_types i8, i16, i32, i64; float_types f32, f64);

pub(super) fn map_values<A: ArrowPrimitiveType, T>(array: &ArrayRef, convert: impl Fn(A::Native) -> T) -> Vec<T> {
    array.as_primitive::<A>().values().iter().copied().map(convert).collect()
}

pub(super) fn convert_integers<T>(array: &ArrayRef, convert: impl Fn(i128) -> T) -> Option<Vec<T>> {
    let array = array.as_ref();
    downcast_integer_array! {
        array => Some(array.values().iter().map(|value| convert(i128::from(*value))).collect()),
        _ => None
    }
}

pub(super) fn convert_floats<T>(array: &ArrayRef, convert: impl Fn(f64) -> T) -> Option<Vec<T>> {
    Some(match array.data_type() {
        DataType::Float16 => map_values::<Float16Type, T>(array, |value| convert(value.into())),
        DataType::Float32 => map_values::<Float32Type, T>(array, |value| convert(value.into())),
        DataType::Float64 => map_values::<Float64Type, T>(array, convert),
        _ => return None,
    })
}

/// Arrow does not validate values against the precision, so `convert` receives `None` for more than 38 digits.
pub(super) fn convert_decimals<T>(array: &ArrayRef, convert: impl Fn(Option<Decimal>) -> T) -> Option<Vec<T>> {
    let convert = |unscaled, scale: i8| convert(Decimal::try_new(unscaled, scale.cast_unsigned()));
    Some(match *array.data_type() {
        DataType::Decimal32(_, scale) => map_values::<Decimal32Type, T>(array, |value| convert(value.into(), scale)),
        DataType::Decimal64(_, scale) => map_values::<Decimal64Type, T>(array, |value| convert(value.into(), scale)),
        DataType::Decimal128(_, scale) => map_values::<Decimal128Type, T>(array, |value| convert(value, scale)),
        _ => return None,
    })
}
