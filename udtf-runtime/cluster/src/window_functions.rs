//! Window functions that encode their null treatment in their names.
//!
//! The protobuf form of a physical plan omits three properties of a window: `IGNORE NULLS`, `FILTER`, and whether the
//! optimizer has reversed it to reuse another window's sort order.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::expr::NullTreatment;
use datafusion::logical_expr::function::{ExpressionArgs, PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    Expr, LogicalPlan, PartitionEvaluator, Signature, WindowFunctionDefinition, WindowUDF, WindowUDFImpl,
};
use datafusion::physical_plan::PhysicalExpr;
use udtf_common::Error;
use udtf_datafusion::expr::names::rewrite_keeping_names;

/// Replaces each window function in `plan` by one of the variants from [`create_variants`].
pub fn replace_window_functions(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up(|node| rewrite_keeping_names(node, |expr| expr.transform_down(replace_window_function))).data()
}

fn replace_window_function(expr: Expr) -> Result<Transformed<Expr>> {
    let Expr::WindowFunction(mut call) = expr else { return Ok(Transformed::no(expr)) };
    if call.params.filter.is_some() {
        let error = Error::unsupported("a cluster cannot run FILTER together with OVER");
        return Err(error.help("put the condition into the argument: CASE WHEN … THEN … END").into());
    }
    if let WindowFunctionDefinition::WindowUDF(function) = &mut call.fun {
        *function = create_variant(function, call.params.null_treatment == Some(NullTreatment::IgnoreNulls));
    }
    Ok(Transformed::yes(Expr::WindowFunction(call)))
}

pub fn create_variants(function: &Arc<WindowUDF>) -> [Arc<WindowUDF>; 2] {
    [false, true].map(|ignores_nulls| create_variant(function, ignores_nulls))
}

fn create_variant(function: &Arc<WindowUDF>, ignores_nulls: bool) -> Arc<WindowUDF> {
    let name = format!("{}_{}_nulls", function.name(), if ignores_nulls { "ignoring" } else { "respecting" });
    Arc::new(WindowVariant { name, function: Arc::clone(function), ignores_nulls }.into())
}

/// A window function with a fixed null treatment. It has no reversed form, so the optimizer cannot reverse it.
#[derive(Debug, PartialEq, Eq, Hash)]
struct WindowVariant {
    name: String,
    function: Arc<WindowUDF>,
    ignores_nulls: bool,
}

impl WindowUDFImpl for WindowVariant {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        self.function.signature()
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        self.function.coerce_types(arguments)
    }

    fn field(&self, arguments: WindowUDFFieldArgs) -> Result<FieldRef> {
        self.function.field(arguments)
    }

    fn expressions(&self, arguments: ExpressionArgs) -> Vec<Arc<dyn PhysicalExpr>> {
        self.function.expressions(arguments)
    }

    fn partition_evaluator(&self, call: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        let call = PartitionEvaluatorArgs::new(call.input_exprs(), call.input_fields(), false, self.ignores_nulls);
        self.function.partition_evaluator_factory(call)
    }
}
