//! DataFusion's `array_agg`, with a size that includes the strings. Its own counts only the 16 bytes of each view.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions_aggregate::array_agg::{ArrayAgg, array_agg_udaf};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature};

use super::columns::{compact_column, count_used_bytes};

/// Returns the function for calls without `DISTINCT`, `ORDER BY` or `OVER`.
pub fn sized_array_agg_udaf() -> Arc<AggregateUDF> {
    Arc::new(SizedArrayAgg(ArrayAgg::default()).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct SizedArrayAgg(ArrayAgg);

impl AggregateUDFImpl for SizedArrayAgg {
    fn name(&self) -> &str {
        "sized_array_agg"
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        array_agg_udaf().return_type(arguments)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        self.0.state_fields(call)
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn supports_null_handling_clause(&self) -> bool {
        true
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(WithStrings { inner: self.0.accumulator(call)?, string_bytes: 0 }))
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs) -> bool {
        self.0.groups_accumulator_supported(call)
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(WithStrings { inner: self.0.create_groups_accumulator(call)?, string_bytes: 0 }))
    }
}

#[derive(Debug)]
struct WithStrings<A> {
    inner: A,
    /// What the values hold beyond the size that `inner` reports.
    string_bytes: usize,
}

fn count_string_bytes(values: &dyn Array) -> Result<usize> {
    Ok(count_used_bytes(values)?.saturating_sub(values.to_data().get_slice_memory_size()?))
}

impl<A> WithStrings<A> {
    fn retain_values(&mut self, values: &[ArrayRef]) -> Result<[ArrayRef; 1]> {
        let values = compact_column(&values[0])?;
        self.string_bytes += count_string_bytes(&values)?;
        Ok([values])
    }
}

impl Accumulator for WithStrings<Box<dyn Accumulator>> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let values = self.retain_values(values)?;
        self.inner.update_batch(&values)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let states = self.retain_values(states)?;
        self.inner.merge_batch(&states)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.inner.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.inner.state()
    }

    fn size(&self) -> usize {
        self.inner.size() + self.string_bytes
    }
}

impl GroupsAccumulator for WithStrings<Box<dyn GroupsAccumulator>> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        let values = self.retain_values(values)?;
        self.inner.update_batch(&values, groups, filter, group_count)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        let states = self.retain_values(states)?;
        self.inner.merge_batch(&states, groups, group_count)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let size_before = self.inner.size().max(1);
        let lists = self.inner.evaluate(emit_to)?;
        // The groups that remain are taken to hold strings of the average length.
        let remaining_fraction =
            if emit_to == EmitTo::All { 0.0 } else { self.inner.size() as f64 / size_before as f64 };
        self.string_bytes = (self.string_bytes as f64 * remaining_fraction.min(1.0)) as usize;
        Ok(lists)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit_to)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        self.inner.convert_to_state(values, filter)
    }

    fn size(&self) -> usize {
        self.inner.size() + self.string_bytes
    }
}
