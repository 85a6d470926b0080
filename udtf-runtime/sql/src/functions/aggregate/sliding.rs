//! Aggregates over a sliding frame that are computed anew for each row. Taking a floating-point number back out of a
//! sum leaves its rounding error behind, and an infinity leaves NaN.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, new_empty_array};
use arrow::compute::concat;
use arrow::datatypes::{DataType, FieldRef, Schema};
use datafusion::common::{ScalarValue, internal_err};
use datafusion::error::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};
use datafusion::physical_plan::PhysicalExpr;

pub fn recomputed(function: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    Arc::new(Recomputed { name: format!("recomputed_{}", function.name()), function }.into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Recomputed {
    name: String,
    function: Arc<AggregateUDF>,
}

impl AggregateUDFImpl for Recomputed {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        self.function.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.function.return_type(arguments)
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Frame {
            function: Arc::clone(&self.function),
            result: call.return_field,
            schema: call.schema.clone(),
            is_distinct: call.is_distinct,
            ignore_nulls: call.ignore_nulls,
            arguments: call.exprs.to_vec(),
            fields: call.expr_fields.to_vec(),
            rows: call.expr_fields.iter().map(|field| new_empty_array(field.data_type())).collect(),
        }))
    }
}

/// The rows in the frame, and all that it takes to start the function on them.
#[derive(Debug)]
struct Frame {
    function: Arc<AggregateUDF>,
    result: FieldRef,
    schema: Schema,
    is_distinct: bool,
    ignore_nulls: bool,
    arguments: Vec<Arc<dyn PhysicalExpr>>,
    fields: Vec<FieldRef>,
    rows: Vec<ArrayRef>,
}

impl Accumulator for Frame {
    fn update_batch(&mut self, entering: &[ArrayRef]) -> Result<()> {
        for (rows, entering) in self.rows.iter_mut().zip(entering) {
            *rows = concat(&[rows, entering])?;
            // Views would otherwise gather a buffer for every row that was ever in the frame.
            if let Some(texts) = rows.as_string_view_opt() {
                *rows = Arc::new(texts.gc());
            }
        }
        Ok(())
    }

    fn retract_batch(&mut self, leaving: &[ArrayRef]) -> Result<()> {
        for (rows, leaving) in self.rows.iter_mut().zip(leaving) {
            *rows = rows.slice(leaving.len(), rows.len() - leaving.len());
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut accumulator = self.function.accumulator(AccumulatorArgs {
            return_field: Arc::clone(&self.result),
            schema: &self.schema,
            ignore_nulls: self.ignore_nulls,
            order_bys: &[],
            is_reversed: false,
            name: self.function.name(),
            is_distinct: self.is_distinct,
            exprs: &self.arguments,
            expr_fields: &self.fields,
        })?;
        accumulator.update_batch(&self.rows)?;
        accumulator.evaluate()
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.rows.iter().map(|rows| rows.get_array_memory_size()).sum::<usize>()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a frame is never divided")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a frame is never divided")
    }
}
