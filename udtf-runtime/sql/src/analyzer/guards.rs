//! Lets one condition guard another, as in `n <> 0 AND 10 / n > 1`.
//!
//! Flink stops at the first condition that settles a row. DataFusion computes each for the whole batch, so it would
//! fail on rows that were meant to be skipped.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_binary_owned;
use datafusion::logical_expr::{Aggregate, Case, Expr, LogicalPlan, Operator, Projection, binary_expr, ident, lit};
use datafusion::optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::{Optimizer, OptimizerConfig};
use udtf_datafusion::expr::complexity::Complexity;
use udtf_datafusion::expr::names::rewrite_keeping_names;
use udtf_datafusion::expr::template::{Arguments, OnFailure, Template, can_fail};

const MAX_COPIED_GUARD_NODE_COUNT: usize = 128;

/// Run it once, after the optimizer has moved the filters and found the join keys.
pub fn guard_conditions(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    let guarded = plan.transform_up_with_subqueries(|node| {
        if matches!(node, LogicalPlan::TableScan(_)) {
            return Ok(Transformed::no(node));
        }
        guard_node(node)
    })?;
    if !guarded.transformed {
        return Ok(guarded.data);
    }
    // Each guard stands twice now, and need not be computed twice.
    let tidy =
        Optimizer::with_rules(vec![Arc::new(CommonSubexprEliminate::new()), Arc::new(OptimizeProjections::new())]);
    tidy.optimize(guarded.data, config, |_, _| {})
}

fn guard_node(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match node {
        LogicalPlan::Aggregate(aggregate) if matches!(&aggregate.group_expr[..], [set @ Expr::GroupingSet(_)] if can_fail(set)) => {
            guard_node(project_grouping_keys(aggregate)?).map(|node| Transformed::yes(node.data))
        }
        node => {
            rewrite_keeping_names(node, |expr| if can_fail(&expr) { guard(expr) } else { Ok(Transformed::no(expr)) })
        }
    }
}

/// The keys of a grouping set cannot keep their names through an alias, so a projection below computes and guards them.
fn project_grouping_keys(Aggregate { input, group_expr, aggr_expr, .. }: Aggregate) -> Result<LogicalPlan> {
    let mut columns: Vec<Expr> = input.schema().columns().into_iter().map(Expr::Column).collect();
    let mut project_key = |key: Expr| {
        if !can_fail(&key) {
            return Ok(Transformed::no(key));
        }
        let name = key.schema_name().to_string();
        let column = key.alias(&name);
        if !columns.contains(&column) {
            columns.push(column);
        }
        Ok(Transformed::yes(ident(name)))
    };
    let sets = group_expr.into_iter().map(|set| set.map_children(&mut project_key).data()).collect::<Result<_>>()?;
    let input = guard_node(LogicalPlan::Projection(Projection::try_new(columns, input)?))?.data;
    Aggregate::try_new(Arc::new(input), sets, aggr_expr).map(LogicalPlan::Aggregate)
}

/// Makes `a AND b AND c` into `a AND CASE FALSE WHEN a THEN FALSE WHEN b THEN FALSE ELSE b AND c END`, where `b` and
/// `c` can fail, and `OR` likewise.
fn guard(expr: Expr) -> Result<Transformed<Expr>> {
    let operator = match &expr {
        Expr::BinaryExpr(chain) if chain.op.is_logic_operator() && can_fail(&expr) => chain.op,
        Expr::ScalarFunction(call)
            if let Some(template) = Template::from_udf(&call.func)
                && can_fail(&expr) =>
        {
            let (body, arguments) = template.inline_arguments(call.args.clone())?;
            let call = arguments.into_call(guard(body)?.data, template.return_type.clone(), template.on_failure);
            return call.map_children(guard).map(|call| Transformed::yes(call.data));
        }
        _ => return expr.map_children(guard),
    };
    let parts = split_binary_owned(expr, operator).into_iter().map(|part| Ok(guard(part)?.data));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let join = |parts: Vec<Expr>| parts.into_iter().reduce(|left, right| binary_expr(left, operator, right));
    let (risky, safe): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| can_fail(part) || part.is_volatile());
    // Nested, copies would double the plan at each level. Those of a volatile guard would have different values.
    let is_copyable =
        |guard: &Expr| !guard.is_volatile() && Complexity::measure(guard).node_count <= MAX_COPIED_GUARD_NODE_COUNT;
    let mut steps: Vec<Expr> = join(safe).into_iter().chain(risky).collect();
    if steps.len() > 1 && !steps.iter().all(is_copyable) {
        return chain_without_copies(steps, operator).map(Transformed::yes);
    }
    let settled = || Box::new(lit(operator == Operator::Or));
    let skips: Vec<_> = steps[..steps.len() - 1].iter().map(|step| (Box::new(step.clone()), settled())).collect();
    let first = steps.remove(0);
    let Some(rest) = join(steps) else { return Ok(Transformed::yes(first)) };
    let rest = Expr::Case(Case::new(Some(settled()), skips, Some(Box::new(rest))));
    Ok(Transformed::yes(binary_expr(first, operator, rest)))
}

/// Joins `steps` with `operator`, in templates that compute each step once, for the rows that those before it leave open.
fn chain_without_copies(mut steps: Vec<Expr>, operator: Operator) -> Result<Expr> {
    if steps.len() < 2 {
        return Ok(steps.pop().unwrap_or_default());
    }
    // A balanced tree, since a chain may have a thousand steps.
    let later_steps = steps.split_off(steps.len() / 2);
    let mut arguments = Arguments::default();
    let first = arguments.bind(chain_without_copies(steps, operator)?);
    let rest = arguments.inline(chain_without_copies(later_steps, operator)?)?;
    let decided = || Box::new(lit(operator == Operator::Or));
    let rest = Case::new(Some(decided()), vec![(Box::new(first.clone()), decided())], Some(Box::new(rest)));
    Ok(arguments.into_call(binary_expr(first, operator, Expr::Case(rest)), DataType::Boolean, OnFailure::Fail))
}
