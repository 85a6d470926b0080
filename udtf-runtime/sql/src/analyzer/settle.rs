//! What an expression means where it stands, which shows only in the whole plan.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr::Sort;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{self, Aggregate, Expr, ExprSchemable, Filter, LogicalPlan, Projection, Window};
use udtf_datafusion::expr::marks::PARENTHESES;
use udtf_datafusion::expr::names::rewrite_keeping_names;
use udtf_datafusion::expr::operand::Operand;

use super::depth::{limit_call_depth, limit_merged_case_depth};
use super::origin::is_result_of;
use super::unions::flatten_union;
use super::{keys, lists, subqueries};
use crate::functions::{JSON_MAKERS, JSON_STRING, ONE_NAN};

/// Run it once, before the optimizer.
pub fn settle(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(|node| Ok(Transformed::yes(settle_node(node)?))).data()
}

fn settle_node(node: LogicalPlan) -> Result<LogicalPlan> {
    let mut node = embed_json(flatten_union(node))?;
    if matches!(node, LogicalPlan::Union(_)) {
        return Ok(node);
    }
    let input = merge_schema(&node.inputs());
    let settled = match &mut node {
        LogicalPlan::Filter(_) | LogicalPlan::Join(_) => each_expression(node, |filter| {
            keys::in_filter(filter, &input)?.transform_data(|filter| in_filter(filter, &input))
        }),
        LogicalPlan::Projection(Projection { input: rows, .. })
        | LogicalPlan::Aggregate(Aggregate { input: rows, .. }) => {
            let rows = Arc::clone(rows);
            each_expression(node, |value| {
                let value = keys::in_value(value, &input)?.transform_data(lists::in_value)?;
                let value = value.transform_data(|value| subqueries::in_value(value, &input))?;
                value.transform_data(|value| limit_merged_case_depth(value, &rows))
            })
        }
        LogicalPlan::Window(_) => each_expression(node, |call| {
            lists::in_value(call)?.transform_data(|call| call.transform_down(|part| order_window(part, &input)))
        }),
        LogicalPlan::Sort(sort) => {
            order_floats(&mut sort.expr, &input)?;
            each_expression(node, lists::in_value)
        }
        LogicalPlan::Extension(_) => each_expression(node, lists::in_value),
        _ => return Ok(node),
    };
    each_expression(settled?, |expr| limit_call_depth(expr, &input))
}

fn each_expression(node: LogicalPlan, settle: impl Fn(Expr) -> Result<Transformed<Expr>>) -> Result<LogicalPlan> {
    // The keys of a grouping set cannot keep their names through an alias.
    let settle = |expr| if matches!(expr, Expr::GroupingSet(_)) { Ok(Transformed::no(expr)) } else { settle(expr) };
    rewrite_keeping_names(node, settle).data()
}

/// `filter` decides which rows pass, so under its `AND` and `OR` a NULL is as good as false.
fn in_filter(filter: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    let is_joint = match &filter {
        Expr::BinaryExpr(chain) => chain.op.is_logic_operator(),
        Expr::ScalarFunction(call) => call.name() == PARENTHESES.name,
        _ => false,
    };
    if is_joint {
        return filter.map_children(|part| in_filter(part, input));
    }
    lists::in_condition(filter)?.transform_data(|condition| subqueries::in_condition(condition, input))
}

fn order_window(mut expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    let Expr::WindowFunction(call) = &mut expr else { return Ok(Transformed::no(expr)) };
    order_floats(&mut call.params.order_by, input)?;
    for key in &mut call.params.partition_by {
        if let Some(ty) = key.get_type(input).ok().filter(|ty| ty.is_floating()) {
            *key = Operand::new(std::mem::take(key), ty).normalize_zero().expr;
        }
    }
    Ok(Transformed::yes(expr))
}

fn order_floats(keys: &mut [Sort], input: &DFSchema) -> Result<()> {
    for Sort { expr, .. } in keys {
        if let Some(ty) = expr.get_type(input).ok().filter(|ty| ty.is_floating()) {
            *expr = Operand::new(std::mem::take(expr), ty).marked(&ONE_NAN)?.expr;
        }
    }
    Ok(())
}

/// JSON that a call has built is not quoted as a string within other JSON. That holds for the column of a subquery or a
/// view too, where Flink merges such a query into the next.
fn embed_json(node: LogicalPlan) -> Result<LogicalPlan> {
    let is_merged = |node: &LogicalPlan| {
        matches!(node, LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Filter(_))
    };
    let input = match &node {
        LogicalPlan::Projection(Projection { input, .. })
        | LogicalPlan::Aggregate(Aggregate { input, .. })
        | LogicalPlan::Filter(Filter { input, .. })
        | LogicalPlan::Window(Window { input, .. })
        | LogicalPlan::Sort(logical_expr::Sort { input, .. }) => Arc::clone(input),
        // An empty relation, in which no column is found.
        LogicalPlan::Join(_) | LogicalPlan::Extension(_) | LogicalPlan::Values(_) => Arc::default(),
        _ => return Ok(node),
    };
    let embed = |part| {
        Ok(match part {
            Expr::ScalarFunction(mut call)
                if call.name() == JSON_STRING.name && is_result_of(&JSON_MAKERS, &call.args[0], &input, is_merged) =>
            {
                Transformed::yes(call.args.swap_remove(0))
            }
            other => Transformed::no(other),
        })
    };
    // Saving the name of an expression is costly, and most nodes have no JSON.
    let is_json_string =
        |part: &Expr| Ok(matches!(part, Expr::ScalarFunction(call) if call.name() == JSON_STRING.name));
    let mut has_json = false;
    node.apply_expressions(|expr| {
        has_json |= expr.exists(is_json_string)?;
        Ok(TreeNodeRecursion::Continue)
    })?;
    if has_json { each_expression(node, |expr| expr.transform_down(embed)) } else { Ok(node) }
}
