//! Bounds the depth of the expressions that DataFusion's optimizer sees, whose time grows with the cube of that depth.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::utils::split_binary_owned;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, binary_expr};
use udtf_datafusion::expr::complexity::{Complexity, MAX_CASE_DEPTH};
use udtf_datafusion::expr::template::{Arguments, OnFailure, Template, wrap_in_template};

use crate::functions::{JSON_STRING, flatten_concat};

const MAX_CALL_DEPTH: usize = 24;

/// The optimizer may merge the projections of nested subqueries, and so nest their `CASE` expressions without bound.
pub fn limit_merged_case_depth(expr: Expr, input: &LogicalPlan) -> Result<Transformed<Expr>> {
    let own_depth = Complexity::measure(&expr).case_depth;
    if own_depth == 0 {
        return Ok(Transformed::no(expr));
    }
    // Nothing is merged across an alias.
    let below = std::iter::successors(Some(input), |node| node.inputs().first().copied())
        .take_while(|node| !matches!(node, LogicalPlan::SubqueryAlias(_)));
    let depths = below.filter_map(|node| match node {
        LogicalPlan::Projection(below) => below.expr.iter().map(|expr| Complexity::measure(expr).case_depth).max(),
        _ => None,
    });
    if own_depth + depths.sum::<usize>() <= MAX_CASE_DEPTH {
        return Ok(Transformed::no(expr));
    }
    expr.transform_up(|part| match part {
        Expr::Case(_) => {
            let return_type = part.get_type(input.schema())?;
            wrap_in_template(part, return_type).map(Transformed::yes)
        }
        _ => Ok(Transformed::no(part)),
    })
}

/// Cuts a long chain of operations, such as `a / b / c / …`, into templates.
pub fn limit_call_depth(expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    if Complexity::measure(&expr).node_count <= MAX_CALL_DEPTH {
        return Ok(Transformed::no(expr));
    }
    cut_chains(expr, input).map(|(expr, _)| Transformed::yes(expr))
}

/// Also returns the depth of the strict operations at the top of the result.
fn cut_chains(expr: Expr, input: &DFSchema) -> Result<(Expr, usize)> {
    let mut child_depth = 0;
    if let Expr::BinaryExpr(BinaryExpr { op: operator @ (Operator::And | Operator::Or), .. }) = expr {
        let conditions = split_binary_owned(expr, operator).into_iter().map(|part| Ok(cut_chains(part, input)?.0));
        return Ok((join_balanced(conditions.collect::<Result<_>>()?, operator), 0));
    }
    let cut_child = |child| {
        let (child, depth) = cut_chains(child, input)?;
        child_depth = child_depth.max(depth);
        Ok(Transformed::yes(child))
    };
    let expr = expr.map_children(cut_child).data()?;
    if let Some(flattened) = flatten_concat(&expr) {
        return Ok((flattened, child_depth));
    }
    let depth = if is_strict(&expr) { child_depth + 1 } else { 0 };
    // A condition stays visible, since it may hold the keys of a join.
    match (depth >= MAX_CALL_DEPTH).then(|| expr.get_type(input)) {
        Some(Ok(return_type))
            if return_type != DataType::Boolean
                || matches!(expr, Expr::ScalarFunction(ref call) if Template::from_udf(&call.func).is_some()) =>
        {
            let mut arguments = Arguments::default();
            let body = bind_operands(expr, &mut arguments)?;
            Ok((arguments.into_call(body, return_type, OnFailure::Fail), 0))
        }
        _ => Ok((expr, depth)),
    }
}

/// Joins `conditions` in their order. DataFusion types the whole left operand at each link of a chain.
fn join_balanced(mut conditions: Vec<Expr>, operator: Operator) -> Expr {
    if conditions.len() <= MAX_CALL_DEPTH {
        return conditions.into_iter().reduce(|left, right| binary_expr(left, operator, right)).unwrap_or_default();
    }
    let later_conditions = conditions.split_off(conditions.len() / 2);
    binary_expr(join_balanced(conditions, operator), operator, join_balanced(later_conditions, operator))
}

/// Returns true for an operation that computes all its operands for every row, as a template does at this stage.
fn is_strict(expr: &Expr) -> bool {
    match expr {
        Expr::BinaryExpr(operation) => !operation.op.is_logic_operator(),
        // `embed_json` must find this call, and may run after the chain around it is cut.
        Expr::ScalarFunction(call) => call.name() != JSON_STRING.name,
        _ => matches!(expr, Expr::Cast(_) | Expr::TryCast(_) | Expr::Negative(_)),
    }
}

fn bind_operands(expr: Expr, arguments: &mut Arguments) -> Result<Expr> {
    if !is_strict(&expr) {
        return Ok(arguments.bind(expr));
    }
    expr.map_children(|child| bind_operands(child, arguments).map(Transformed::yes)).data()
}
