//! DataFusion's pushing down of projections, less the moves that would compute a value for rows that are filtered out.
//! `SELECT a / b FROM t WHERE b <> 0` must not fail.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::execution::SessionStateBuilder;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{CaseExpr, Column};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_optimizer::projection_pushdown::ProjectionPushdown;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::{ProjectionExec, remove_unnecessary_projections, try_embed_projection};
use udtf_datafusion::expr::complexity::MAX_CASE_DEPTH;

const MAX_MERGED_DEPTH: usize = 64;

type Plan = Arc<dyn ExecutionPlan>;

pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    let rules = &mut builder.physical_optimizers().get_or_insert_with(PhysicalOptimizer::new).rules;
    for rule in rules.iter_mut().filter(|rule| rule.name() == ProjectionPushdown::new().name()) {
        *rule = Arc::new(PushDownProjections);
    }
    builder
}

#[derive(Debug)]
struct PushDownProjections;

impl PhysicalOptimizerRule for PushDownProjections {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        plan.transform_down(push_down).data()
    }

    fn name(&self) -> &str {
        "push_down_projections"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn push_down(plan: Plan) -> Result<Transformed<Plan>> {
    // DataFusion merges a chain of projections, and moves the result on in the same step.
    let first = plan.downcast_ref::<ProjectionExec>();
    let chain: Vec<&ProjectionExec> = std::iter::successors(first, |above| above.input().downcast_ref()).collect();
    if is_too_deep_to_merge(&chain) {
        return Ok(Transformed::no(plan));
    }
    let computes = chain.iter().flat_map(|projection| projection.expr()).any(|item| !item.expr.is::<Column>());
    let filter = chain.last().and_then(|lowest| lowest.input().downcast_ref::<FilterExec>()).filter(|_| computes);
    let narrowed = match (&chain[..], filter) {
        (_, None) => return remove_unnecessary_projections(plan),
        ([projection], Some(filter)) => try_embed_projection(projection, filter)?,
        _ => None,
    };
    Ok(narrowed.map_or(Transformed::no(plan), Transformed::yes))
}

/// A merge nests the expressions of one projection in those of the next.
fn is_too_deep_to_merge(chain: &[&ProjectionExec]) -> bool {
    type IsCounted = fn(&dyn PhysicalExpr) -> bool;
    fn measure_depth(expr: &dyn PhysicalExpr, is_counted: IsCounted) -> usize {
        let depths = expr.children().into_iter().map(|child| measure_depth(child.as_ref(), is_counted));
        depths.max().map_or(0, |depth| depth + usize::from(is_counted(expr)))
    }
    let exceeds = |max_depth: usize, is_counted: IsCounted| {
        let depths = chain.iter().filter_map(|projection| {
            projection.expr().iter().map(|item| measure_depth(item.expr.as_ref(), is_counted)).max()
        });
        let (mut total_depth, mut computing) = (0, depths.filter(|depth| *depth > 0).enumerate());
        computing.any(|(index, depth)| {
            total_depth += depth;
            index > 0 && total_depth > max_depth
        })
    };
    exceeds(MAX_MERGED_DEPTH, |_| true) || exceeds(MAX_CASE_DEPTH, |expr| expr.is::<CaseExpr>())
}
