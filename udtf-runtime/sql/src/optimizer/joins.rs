//! DataFusion's elimination of cross joins, skipped for a large plan that has none. Its time is cubic in the number of
//! joins, and other rules find the keys of a join with `ON`.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{JoinType, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::eliminate_cross_join::EliminateCrossJoin;
use datafusion::optimizer::{Optimizer, OptimizerConfig, OptimizerRule};

const MAX_REBUILT_JOIN_COUNT: usize = 16;

pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    let rules = &mut builder.optimizer().get_or_insert_with(Optimizer::new).rules;
    for rule in rules.iter_mut().filter(|rule| rule.name() == EliminateCrossJoin::new().name()) {
        *rule = Arc::new(BoundedCrossJoinElimination(EliminateCrossJoin::new()));
    }
    builder
}

#[derive(Debug)]
struct BoundedCrossJoinElimination(EliminateCrossJoin);

impl OptimizerRule for BoundedCrossJoinElimination {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let (mut join_count, mut has_keyless_join) = (0, false);
        plan.apply_with_subqueries(|node| {
            if let LogicalPlan::Join(join) = node
                && join.join_type == JoinType::Inner
            {
                join_count += 1;
                has_keyless_join |= join.on.is_empty();
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        if join_count > MAX_REBUILT_JOIN_COUNT && !has_keyless_join {
            return Ok(Transformed::no(plan));
        }
        self.0.rewrite(plan, config)
    }
}
