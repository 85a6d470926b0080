//! Optimizer rules that move work out of a lateral join's way.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Expr, Filter, LogicalPlan};
use datafusion::optimizer::optimizer::ApplyOrder;
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};

use super::LateralJoin;

/// DataFusion's filter pushdown, except directly above a lateral join. There it would move `RAND() < 0.5` below the
/// call, and would tell the two sides apart by bare column names.
#[derive(Debug)]
pub struct PushDownFilter(pub Arc<dyn OptimizerRule + Send + Sync>);

impl OptimizerRule for PushDownFilter {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let mut filters = Vec::new();
        let mut below = &plan;
        while let LogicalPlan::Filter(filter) = below {
            filters.push(&filter.predicate);
            below = &filter.input;
        }
        match LateralJoin::of(below) {
            Some(join) if !filters.is_empty() => {
                push_into(join, filters.into_iter().rev().cloned().flat_map(split_conjunction_owned))
            }
            _ => self.0.rewrite(plan, config),
        }
    }
}

fn push_into(join: &LateralJoin, predicates: impl Iterator<Item = Expr>) -> Result<Transformed<LogicalPlan>> {
    let (mut below, mut inside, mut above) = (Vec::new(), Vec::new(), Vec::new());
    for predicate in predicates {
        if predicate.is_volatile() || reaches_outside(&predicate)? {
            above.push(predicate);
        } else if !predicate.column_refs().into_iter().any(|column| join.produces(column)) {
            below.push(predicate);
        } else if join.outer {
            above.push(predicate);
        } else {
            // Inside the join, the left columns are repeated only for the rows that pass.
            inside.push(predicate);
        }
    }
    let moved = !below.is_empty() || !inside.is_empty();
    let join = join.with_input(filtered(join.input.as_ref().clone(), below)?)?;
    let join = inside.into_iter().try_fold(join, LateralJoin::and_on)?;
    Ok(Transformed::new_transformed(filtered(join.into(), above)?, moved))
}

/// Whether `expr` holds a subquery or refers to an enclosing query.
pub fn reaches_outside(expr: &Expr) -> Result<bool> {
    expr.exists(|expr| Ok(is_subquery(expr) || matches!(expr, Expr::OuterReferenceColumn(..))))
}

pub fn is_subquery(expr: &Expr) -> bool {
    matches!(expr, Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_) | Expr::ScalarSubquery(_))
}

fn filtered(input: LogicalPlan, predicates: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(predicates) {
        Some(predicate) => Filter::try_new(predicate, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}

/// Drops from a lateral join's output the columns that its parent does not read, so that they are never built.
/// DataFusion's own pruning only narrows a node's input.
#[derive(Debug)]
pub struct PruneOutput;

impl OptimizerRule for PruneOutput {
    fn name(&self) -> &str {
        "prune_lateral_output"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        // Above any other parent that reads less than everything, DataFusion puts a projection.
        let (input, mut read) = match (&plan, LateralJoin::of(&plan)) {
            (LogicalPlan::Projection(projection), _) => (&projection.input, HashSet::new()),
            (_, Some(parent)) => (&parent.input, plan.schema().columns().into_iter().collect()),
            _ => return Ok(Transformed::no(plan)),
        };
        let Some(join) = LateralJoin::of(input) else { return Ok(Transformed::no(plan)) };
        let mut has_subquery = false;
        plan.apply_expressions(|expr| {
            has_subquery |= reaches_outside(expr)?;
            let columns =
                expr.column_refs().into_iter().filter_map(|column| input.schema().maybe_index_of_column(column));
            read.extend(columns.map(|index| Column::from(input.schema().qualified_field(index))));
            Ok(TreeNodeRecursion::Continue)
        })?;
        let pruned = LogicalPlan::from(join.keeping(read)?);
        if has_subquery || pruned.schema().fields().len() == input.schema().fields().len() {
            return Ok(Transformed::no(plan));
        }
        plan.map_children(|_| Ok(Transformed::yes(pruned.clone())))
    }
}
