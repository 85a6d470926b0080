//! DataFusion intersects two `IN` lists of one value, and takes an empty result for true or false where the value is
//! NULL. It also makes lists out of `a = 1 OR a = 2`. So each is hidden from it, wherever NULL and false differ.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, Operator};
use udtf_datafusion::expr::marks::OPAQUE;
use udtf_datafusion::expr::operand::Operand;

/// For `condition`, NULL is as good as false.
pub fn in_condition(condition: Expr) -> Result<Transformed<Expr>> {
    match &condition {
        Expr::InList(list) if !list.negated => condition.map_children(in_value),
        _ => in_value(condition),
    }
}

pub fn in_value(expr: Expr) -> Result<Transformed<Expr>> {
    let is_list = is_or(&expr) || matches!(expr, Expr::InList(_));
    let expr = within(expr)?;
    if is_list { Ok(Transformed::yes(Operand::boolean(expr.data).marked(&OPAQUE)?.expr)) } else { Ok(expr) }
}

/// A chain of `OR` is hidden as a whole.
fn within(expr: Expr) -> Result<Transformed<Expr>> {
    let is_chain = is_or(&expr);
    expr.map_children(|part| if is_chain && is_or(&part) { within(part) } else { in_value(part) })
}

fn is_or(expr: &Expr) -> bool {
    matches!(expr, Expr::BinaryExpr(any) if any.op == Operator::Or)
}
