//! Sums of `INT`, which wrap around. DataFusion's would first copy its input to 64 bits.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowNativeTypeOp, AsArray, BooleanArray, Int32Array, PrimitiveArray};
use arrow::compute::{cast, is_null, not, nullif, or_kleene};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Int32Type, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use datafusion::physical_expr::NullState;

pub fn sum_int_udaf() -> Arc<AggregateUDF> {
    SumInt::udaf(false)
}

pub fn sum_int_as_long_udaf() -> Arc<AggregateUDF> {
    SumInt::udaf(true)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct SumInt {
    signature: Signature,
    is_long: bool,
}

impl SumInt {
    fn udaf(is_long: bool) -> Arc<AggregateUDF> {
        Arc::new(Self { signature: Signature::exact(vec![DataType::Int32], Volatility::Immutable), is_long }.into())
    }
}

impl AggregateUDFImpl for SumInt {
    fn name(&self) -> &str {
        if self.is_long { "sum_int_as_long" } else { "sum_int" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(if self.is_long { DataType::Int64 } else { DataType::Int32 })
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(if self.is_long { Box::new(Total::<Int64Type>(None)) } else { Box::new(Total::<Int32Type>(None)) })
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(if self.is_long { Box::new(Totals::<Int64Type>::new()) } else { Box::new(Totals::<Int32Type>::new()) })
    }
}

/// The type of a sum.
trait Sum: ArrowPrimitiveType<Native: From<i32>> + Debug + Send {}
impl Sum for Int32Type {}
impl Sum for Int64Type {}

#[derive(Debug)]
struct Total<T: Sum>(Option<T::Native>);

impl<T: Sum> Total<T> {
    fn add(&mut self, values: impl Iterator<Item = T::Native>) {
        self.0 = self.0.into_iter().chain(values).reduce(ArrowNativeTypeOp::add_wrapping);
    }
}

impl<T: Sum> Accumulator for Total<T> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let values: &Int32Array = values[0].as_primitive();
        match values.nulls().filter(|_| values.null_count() > 0) {
            Some(nulls) => self.add(nulls.valid_indices().map(|row| values.value(row).into())),
            None => self.add(values.values().iter().map(|value| (*value).into())),
        }
        Ok(())
    }

    fn merge_batch(&mut self, totals: &[ArrayRef]) -> Result<()> {
        self.add(totals[0].as_primitive::<T>().iter().flatten());
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::new_primitive::<T>(self.0, &T::DATA_TYPE)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        size_of_val(self)
    }
}

struct Totals<T: Sum> {
    sums: Vec<T::Native>,
    nulls: NullState,
}

impl<T: Sum> Totals<T> {
    fn new() -> Self {
        Self { sums: Vec::new(), nulls: NullState::new() }
    }

    fn add<V>(&mut self, values: &ArrayRef, groups: &[usize], filter: Option<&BooleanArray>, count: usize)
    where
        V: ArrowPrimitiveType<Native: Into<T::Native>> + Send,
    {
        self.sums.resize(count, T::Native::ZERO);
        let sums = self.sums.as_mut_slice();
        self.nulls.accumulate(groups, values.as_primitive::<V>(), filter, count, |group, value| {
            sums[group] = sums[group].add_wrapping(value.into());
        });
    }
}

impl<T: Sum> GroupsAccumulator for Totals<T> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.add::<Int32Type>(&values[0], groups, filter, count);
        Ok(())
    }

    fn merge_batch(&mut self, totals: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.add::<T>(&totals[0], groups, None, count);
        Ok(())
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        Ok(Arc::new(PrimitiveArray::<T>::new(emit_to.take_needed(&mut self.sums).into(), self.nulls.build(emit_to))))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit_to)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let totals = cast(&values[0], &T::DATA_TYPE)?;
        Ok(vec![match filter {
            Some(filter) => nullif(&totals, &or_kleene(&not(filter)?, &is_null(filter)?)?)?,
            None => totals,
        }])
    }

    fn size(&self) -> usize {
        self.sums.capacity() * size_of::<T::Native>() + self.nulls.size()
    }
}
