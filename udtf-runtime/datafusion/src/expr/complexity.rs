//! Measures of an expression that bound the cost of copying it and of planning it.

use datafusion::common::Column;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr;

/// DataFusion's time to type and to simplify a `CASE` doubles or triples with each `CASE` around it.
pub const MAX_CASE_DEPTH: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Complexity {
    pub node_count: usize,
    /// The length of the longest chain of nested `CASE` expressions.
    pub case_depth: usize,
}

impl Complexity {
    pub fn measure(expr: &Expr) -> Self {
        Self::measure_inlined(expr, &|_| None)
    }

    /// Measures `expr` as if each column that `resolve` knows were replaced by its definition.
    pub fn measure_inlined(expr: &Expr, resolve: &impl Fn(&Column) -> Option<Self>) -> Self {
        if let Some(definition) = expr.try_as_col().and_then(resolve) {
            return definition;
        }
        let (mut node_count, mut case_depth) = (1, 0);
        _ = expr.apply_children(|child| {
            let child = Self::measure_inlined(child, resolve);
            (node_count, case_depth) = (node_count + child.node_count, case_depth.max(child.case_depth));
            Ok(TreeNodeRecursion::Continue)
        });
        Self { node_count, case_depth: case_depth + usize::from(matches!(expr, Expr::Case(_))) }
    }
}
