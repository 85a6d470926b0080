//! The plans that are refused: those that are too large, and subqueries that DataFusion cannot make into joins.

use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::decorrelate::PullUpCorrelatedExpr;
use udtf_common::Error;

const MAX_OPERATOR_COUNT: usize = 50_000;
/// DataFusion's check of a plan takes twice as long for each subquery that is nested in the expression of another.
const MAX_SUBQUERY_DEPTH: usize = 12;

/// Stops counting past the limit, since a plan that shares subtrees may have exponentially many operators.
pub fn count_operators(plan: &LogicalPlan) -> Result<usize> {
    let mut operator_count = 0;
    plan.apply_with_subqueries(|_| {
        operator_count += 1;
        Ok(if operator_count > MAX_OPERATOR_COUNT { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    Ok(operator_count)
}

/// A view or a common table expression is planned for each use, so each that reads the one before it twice doubles the
/// plan.
pub fn check_operator_count(operator_count: usize) -> udtf_common::Result<()> {
    if operator_count > MAX_OPERATOR_COUNT {
        let message = format_args!(
            "the query has more than the limit of {MAX_OPERATOR_COUNT} operators once its views and subqueries are expanded"
        );
        return Err(Error::resources_exhausted(message).help("write a part that is used many times to a table first"));
    }
    Ok(())
}

pub fn check_plan_size(plan: &LogicalPlan) -> Result<()> {
    check_operator_count(count_operators(plan)?)?;
    check_subquery_depth(plan, 0)
}

fn check_subquery_depth(plan: &LogicalPlan, depth: usize) -> Result<()> {
    if depth > MAX_SUBQUERY_DEPTH {
        let message =
            format_args!("subqueries in expressions are nested deeper than the limit of {MAX_SUBQUERY_DEPTH}");
        return Err(Error::resources_exhausted(message).help("write some of them as joins").into());
    }
    let check_nested =
        |subquery: &LogicalPlan| check_subquery_depth(subquery, depth + 1).map(|()| TreeNodeRecursion::Continue);
    plan.apply(|node| node.apply_subqueries(check_nested)).map(drop)
}

/// Refuses a scalar subquery whose references to the outer row cannot become the keys of a join. Before the optimizer
/// has simplified `plan`, it also refuses some that can.
pub fn check_correlation(plan: &LogicalPlan) -> Result<()> {
    let check_expr = |expr: &Expr| {
        if let Expr::ScalarSubquery(subquery) = expr {
            let mut pull_up = PullUpCorrelatedExpr::new();
            if subquery.subquery.as_ref().clone().rewrite(&mut pull_up).is_ok() && !pull_up.can_pull_up {
                return Err(Error::unsupported(
                    "this form of subquery is not supported: a scalar subquery, or a subquery in a select list, can \
                     read the outer row only in WHERE, in equalities with its own columns",
                )
                .help("write it as a join")
                .into());
            }
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply_with_subqueries(|node| node.apply_expressions(|expr| expr.apply(check_expr))).map(drop)
}
