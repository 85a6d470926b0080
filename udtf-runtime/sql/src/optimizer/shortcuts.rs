//! Cheaper forms of the aggregates that most often follow a lateral join, where they see every output row,
//! and the form of `array_agg` that reports its whole size.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use datafusion::common::tree_node::Transformed;
use datafusion::common::{Result, ScalarValue};
use datafusion::execution::SessionStateBuilder;
use datafusion::functions_aggregate::array_agg::array_agg_udaf;
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, Aggregate, AggregateUDF, AggregateUDFImpl, Expr, ExprSchemable, LogicalPlan, Signature, Volatility,
    lit,
};
use datafusion::optimizer::optimizer::ApplyOrder;
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};
use udtf_datafusion::expr::names::rewrite_keeping_names;
use udtf_datafusion::memory::sized_array_agg_udaf;

pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    // A cluster's nodes find them by name.
    builder.aggregate_functions().get_or_insert_default().extend([End::Least, End::Greatest].map(TextExtreme::udaf));
    builder.aggregate_functions().get_or_insert_default().push(sized_array_agg_udaf());
    builder.with_optimizer_rule(Arc::new(Shortcuts))
}

#[derive(Debug)]
struct Shortcuts;

impl OptimizerRule for Shortcuts {
    fn name(&self) -> &str {
        "aggregate_shortcuts"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Aggregate(aggregate) = &plan else { return Ok(Transformed::no(plan)) };
        let aggregate = aggregate.clone();
        rewrite_keeping_names(plan, |expr| {
            let cheaper = shortcut(&expr, &aggregate).map(Expr::AggregateFunction);
            Ok(cheaper.map_or(Transformed::no(expr), Transformed::yes))
        })
    }
}

fn shortcut(expr: &Expr, aggregate: &Aggregate) -> Option<AggregateFunction> {
    let mut call = match expr {
        Expr::Alias(alias) => return shortcut(&alias.expr, aggregate),
        Expr::AggregateFunction(call) if !call.params.distinct => call.clone(),
        _ => return None,
    };
    let is_ungrouped_text = |value: &Expr| {
        aggregate.group_expr.is_empty()
            && value.get_type(aggregate.input.schema()).is_ok_and(|ty| ty == DataType::Utf8View)
    };
    match call.params.args.as_mut_slice() {
        // The constant of COUNT(*) is spread over each batch: as a bit for each row, rather than eight bytes.
        [one @ Expr::Literal(ScalarValue::Int64(Some(_)), _)] if call.func == count_udaf() => *one = lit(true),
        [value] if call.func == min_udaf() && is_ungrouped_text(value) => call.func = TextExtreme::udaf(End::Least),
        [value] if call.func == max_udaf() && is_ungrouped_text(value) => call.func = TextExtreme::udaf(End::Greatest),
        [_] if call.func == array_agg_udaf() && call.params.order_by.is_empty() => call.func = sized_array_agg_udaf(),
        _ => return None,
    }
    Some(call)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum End {
    Least,
    Greatest,
}

/// `MIN` or `MAX` of strings. A view holds its string's first four bytes, and those rule out nearly every row.
#[derive(Debug, PartialEq, Eq, Hash)]
struct TextExtreme {
    end: End,
    signature: Signature,
}

impl TextExtreme {
    fn udaf(end: End) -> Arc<AggregateUDF> {
        Arc::new(Self { end, signature: Signature::exact(vec![DataType::Utf8View], Volatility::Immutable) }.into())
    }
}

impl AggregateUDFImpl for TextExtreme {
    fn name(&self) -> &str {
        match self.end {
            End::Least => "$min_text",
            End::Greatest => "$max_text",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8View)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Best { end: self.end, text: None, rank: 0 }))
    }
}

#[derive(Debug)]
struct Best {
    end: End,
    text: Option<String>,
    /// Its first four bytes, as a number that is greater for a better string.
    rank: u32,
}

impl Accumulator for Best {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let texts = values[0].as_string_view();
        let (is_least, mut rank) = (self.end == End::Least, self.rank);
        let rank_of = |view: &u128| ((view >> 32) as u32).swap_bytes() ^ if is_least { u32::MAX } else { 0 };
        let (mut best, mut views) = (self.text.as_deref(), texts.views().iter());
        while let Some(view) = views.find(|view| rank_of(view) >= rank) {
            let row = texts.len() - views.len() - 1;
            if texts.is_valid(row) && best.is_none_or(|best| (texts.value(row) < best) == is_least) {
                (best, rank) = (Some(texts.value(row)), rank_of(view));
            }
        }
        (self.text, self.rank) = (best.map(str::to_owned), rank);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::Utf8View(self.text.clone()))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.text.as_ref().map_or(0, String::capacity)
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::StringViewArray;
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn extremes_are_those_of_std(batches in vec(vec(option::of("[\0aé]{0,6}|aaaa[ab]{8,10}"), 0..8), 0..4)) {
            let all = || batches.iter().flatten().flatten().cloned();
            for (end, expected) in [(End::Least, all().min()), (End::Greatest, all().max())] {
                let mut best = Best { end, text: None, rank: 0 };
                for batch in &batches {
                    best.update_batch(&[Arc::new(StringViewArray::from(batch.clone()))])?;
                }
                prop_assert_eq!(best.text, expected);
            }
        }
    }
}
