//! The distinct values of a group, in the order in which each first came. DataFusion's are in the order of a hash table.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};
use udtf_datafusion::expr::types;

pub fn distinct_values_udaf() -> Arc<AggregateUDF> {
    Arc::new(DistinctValues(Signature::any(1, Volatility::Immutable)).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct DistinctValues(Signature);

impl AggregateUDFImpl for DistinctValues {
    fn name(&self) -> &str {
        "distinct_values"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(types::array(arguments[0].clone()))
    }

    fn supports_null_handling_clause(&self) -> bool {
        true
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let ty = call.expr_fields[0].data_type().clone();
        Ok(Box::new(Seen {
            ty,
            ignore_nulls: call.ignore_nulls,
            set: HashSet::new(),
            in_order: Vec::new(),
            heap_bytes: 0,
        }))
    }
}

#[derive(Debug)]
struct Seen {
    ty: DataType,
    ignore_nulls: bool,
    set: HashSet<ScalarValue>,
    in_order: Vec<ScalarValue>,
    /// What the values in `set` and `in_order` hold outside those collections.
    heap_bytes: usize,
}

impl Accumulator for Seen {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for row in 0..values[0].len() {
            let value = ScalarValue::try_from_array(&values[0], row)?;
            if !(self.set.contains(&value) || self.ignore_nulls && value.is_null()) {
                let value = value.compacted();
                self.heap_bytes += 2 * (value.size() - size_of_val(&value));
                self.set.insert(value.clone());
                self.in_order.push(value);
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, lists: &[ArrayRef]) -> Result<()> {
        lists[0].as_list::<i32>().iter().flatten().try_for_each(|values| self.update_batch(&[values]))
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        if self.in_order.is_empty() {
            return ScalarValue::try_new_null(&types::array(self.ty.clone()));
        }
        Ok(ScalarValue::List(ScalarValue::new_list_nullable(&self.in_order, &self.ty)))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        size_of_val(self)
            + (self.set.capacity() + self.in_order.capacity()) * size_of::<ScalarValue>()
            + self.heap_bytes
    }
}
