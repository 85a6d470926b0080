use std::sync::Arc;

use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray, Decimal128Array, Int32Array, Int64Array};
use arrow_array::{PrimitiveArray, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use udtf_types::TypeKind;

use super::{Writer, take_buffer};
use crate::{Decimal, schema};

/// Implements the [`Writer`] methods that only use the vector `values`.
macro_rules! impl_vector_methods {
    () => {
        #[inline]
        fn count(&self) -> usize {
            self.values.len()
        }

        fn reserve(&mut self, additional: usize) {
            self.values.reserve(additional);
        }

        #[inline]
        fn push_placeholder(&mut self) {
            self.values.push(Default::default());
        }

        fn truncate(&mut self, length: usize) {
            self.values.truncate(length);
        }
    };
}
pub(super) use impl_vector_methods;

/// Builds `BOOLEAN`.
pub struct BooleanWriter {
    values: Vec<bool>,
}

impl BooleanWriter {
    #[inline(always)]
    pub(crate) fn push(&mut self, value: bool) {
        self.values.push(value);
    }
}

impl Writer for BooleanWriter {
    impl_vector_methods!();

    fn new(_: &TypeKind, _: &str) -> Self {
        Self { values: Vec::new() }
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        let bits = BooleanBuffer::collect_bool(self.values.len(), |index| self.values[index]);
        self.values.clear();
        Arc::new(BooleanArray::new(bits, nulls))
    }
}

/// Builds integers, floats and `DATE`.
pub struct NumberWriter<T: ArrowPrimitiveType> {
    pub(crate) values: Vec<T::Native>,
}

impl<T: ArrowPrimitiveType> NumberWriter<T> {
    #[inline(always)]
    pub(crate) fn push(&mut self, value: T::Native) {
        self.values.push(value);
    }
}

impl<T: ArrowPrimitiveType> Writer for NumberWriter<T> {
    impl_vector_methods!();

    fn new(_: &TypeKind, _: &str) -> Self {
        Self { values: Vec::new() }
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        Arc::new(PrimitiveArray::<T>::new(take_buffer(&mut self.values), nulls))
    }
}

/// Builds `DECIMAL`.
pub struct DecimalWriter {
    values: Vec<i128>,
    precision: u8,
    scale: u8,
    /// `10^precision`, the exclusive upper bound of an unscaled value's magnitude.
    limit: u128,
}

impl DecimalWriter {
    #[inline]
    pub(crate) fn push(&mut self, value: Decimal) -> Option<()> {
        let is_in_range = value.scale() == self.scale && value.unscaled().unsigned_abs() < self.limit;
        self.values.push(if is_in_range { value.unscaled() } else { self.rescale_value(value)? });
        Some(())
    }

    #[inline(never)]
    fn rescale_value(&self, value: Decimal) -> Option<i128> {
        value.cast_to(self.precision, self.scale).map(Decimal::unscaled)
    }
}

impl Writer for DecimalWriter {
    impl_vector_methods!();

    fn new(kind: &TypeKind, _: &str) -> Self {
        let TypeKind::Decimal { precision, scale } = *kind else { unreachable!("{kind} is not a DECIMAL") };
        Self { values: Vec::new(), precision, scale, limit: 10_u128.pow(precision.into()) }
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        let data_type = DataType::Decimal128(self.precision, self.scale.cast_signed());
        Arc::new(Decimal128Array::new(take_buffer(&mut self.values), nulls).with_data_type(data_type))
    }
}

/// Builds `TIME`, `TIMESTAMP` and `TIMESTAMP_LTZ`. Digits beyond the precision are truncated, as in Flink.
pub struct TemporalWriter {
    values: Vec<i64>,
    ticks_per_second: i64,
    /// The value of the precision's last digit, in nanoseconds and in ticks.
    step: (u32, u32),
    data_type: DataType,
}

impl TemporalWriter {
    #[inline]
    pub(crate) fn push(&mut self, seconds: i64, nanos: u32) -> Option<()> {
        // chrono marks a leap second with more than a second of nanoseconds.
        let nanos = nanos.min(999_999_999);
        // Division by a constant compiles to a multiplication, so the common precisions have separate match arms.
        let fraction = match self.step {
            (1_000_000, _) => nanos / 1_000_000,
            (1_000, _) => nanos / 1_000,
            (step, ticks) => nanos / step * ticks,
        };
        let ticks = i128::from(seconds) * i128::from(self.ticks_per_second) + i128::from(fraction);
        self.values.push(ticks.try_into().ok()?);
        Some(())
    }
}

impl Writer for TemporalWriter {
    impl_vector_methods!();

    fn new(kind: &TypeKind, _: &str) -> Self {
        let (TypeKind::Time(precision) | TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision)) = *kind
        else {
            unreachable!("{kind} is not a time")
        };
        let storage_precision = schema::precision(schema::time_unit(precision));
        let power = |digits: u8| 10_u32.pow(digits.into());
        let step = (power(9 - precision), power(storage_precision - precision));
        Self {
            values: Vec::new(),
            ticks_per_second: power(storage_precision).into(),
            step,
            data_type: schema::arrow_type(kind),
        }
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        let ticks = match self.data_type {
            DataType::Time32(_) => {
                Int32Array::new(self.values.drain(..).map(|ticks| ticks as i32).collect(), nulls).into_data()
            }
            _ => Int64Array::new(take_buffer(&mut self.values), nulls).into_data(),
        };
        make_array(
            ticks
                .into_builder()
                .data_type(self.data_type.clone())
                .build()
                .expect("the integer width matches the data type"),
        )
    }
}
