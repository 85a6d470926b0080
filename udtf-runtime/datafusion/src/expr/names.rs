//! The names of a plan's columns: unique, and stable under rewrites.

use std::collections::HashSet;

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan};

/// Applies `rewrite` to each expression of `node`, whose columns keep their names.
pub fn rewrite_keeping_names(
    node: LogicalPlan,
    rewrite: impl Fn(Expr) -> Result<Transformed<Expr>>,
) -> Result<Transformed<LogicalPlan>> {
    let names = NamePreserver::new(&node);
    node.map_expressions(|expr| {
        let name = names.save(&expr);
        Ok(rewrite(expr)?.update_data(|expr| name.restore(expr)))
    })
}

/// Column names, with Flink's numbering for those that repeat.
#[derive(Default)]
pub struct UniqueNames(HashSet<String>);

impl UniqueNames {
    pub fn add(&mut self, name: &str) -> String {
        let mut unique = name.to_owned();
        let mut repeats = 0;
        while !self.0.insert(unique.clone()) {
            unique = format!("{name}{repeats}");
            repeats += 1;
        }
        unique
    }
}
