//! Hides what is known about the columns that an outer join pads with NULL.
//!
//! DataFusion takes a column that is constant below an outer join for constant above it too, and then omits a sort on
//! that column.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{JoinType, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, replace_children_if_necessary};
use udtf_datafusion::expr::marks::{FIRST_ARGUMENT, NON_CONSTANT};

type Plan = Arc<dyn ExecutionPlan>;

pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    builder.physical_optimizers().get_or_insert_with(PhysicalOptimizer::new).rules.insert(0, Arc::new(HidePadded));
    builder
}

#[derive(Debug)]
struct HidePadded;

impl PhysicalOptimizerRule for HidePadded {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        plan.transform_up(|plan| {
            let join_type = plan.downcast_ref().map(HashJoinExec::join_type);
            let padded_sides = match join_type.or_else(|| plan.downcast_ref().map(NestedLoopJoinExec::join_type)) {
                Some(JoinType::Left) => 1..2,
                Some(JoinType::Right) => 0..1,
                Some(JoinType::Full) => 0..2,
                _ => return Ok(Transformed::no(plan)),
            };
            let mut children: Vec<Plan> = plan.children().into_iter().cloned().collect();
            for child in &mut children[padded_sides] {
                *child = hide_constants(Arc::clone(child), config)?;
            }
            replace_children_if_necessary(plan, children).map(Transformed::yes)
        })
        .data()
    }

    fn name(&self) -> &str {
        "hide_padded_constants"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Columns that equal each other still do when they are padded. Those that equal a constant or a call may not.
fn hide_constants(input: Plan, config: &ConfigOptions) -> Result<Plan> {
    let properties = input.equivalence_properties();
    let classes = properties.eq_group().iter().filter(|class| class.iter().any(|expr| !expr.is::<Column>()));
    let constants = properties.constants().into_iter().map(|constant| constant.expr);
    let hidden: HashSet<_> = classes.flat_map(|class| class.iter().cloned()).chain(constants).collect();
    if !hidden.iter().any(|expr| expr.is::<Column>()) {
        return Ok(input);
    }
    let (schema, config) = (input.schema(), Arc::new(config.clone()));
    let create_call = |udf, arguments| -> Result<Arc<dyn PhysicalExpr>> {
        Ok(Arc::new(ScalarFunctionExpr::try_new(udf, arguments, &schema, Arc::clone(&config))?))
    };
    let mut columns = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        let mut column: Arc<dyn PhysicalExpr> = Arc::new(Column::new(field.name(), index));
        if hidden.contains(&column) {
            // The last argument gives the result's type.
            let arguments = vec![Arc::clone(&column), create_call(NON_CONSTANT.udf(), Vec::new())?, column];
            column = create_call(FIRST_ARGUMENT.udf(), arguments)?;
        }
        columns.push((column, field.name().clone()));
    }
    Ok(Arc::new(ProjectionExec::try_new(columns, input)?))
}
