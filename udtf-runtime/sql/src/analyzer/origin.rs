//! Follows a column back to the call that computed it.

use datafusion::logical_expr::{Expr, LogicalPlan};
use udtf_datafusion::expr::template::Template;

/// Whether `expr`, over the rows of `input`, is the result of one of `functions`, or a copy of it that has passed only
/// nodes which `keep` it.
pub fn is_result_of(functions: &[&str], expr: &Expr, input: &LogicalPlan, keep: fn(&LogicalPlan) -> bool) -> bool {
    let index = match expr {
        Expr::Alias(alias) => return is_result_of(functions, &alias.expr, input, keep),
        Expr::ScalarFunction(call) if let Some(template) = Template::from_udf(&call.func) => {
            // The columns of a body are its parameters, not those of `input`.
            return matches!(template.body, Expr::ScalarFunction(_))
                && is_result_of(functions, &template.body, input, keep);
        }
        Expr::ScalarFunction(call) => return functions.contains(&call.name()),
        Expr::Column(column) if keep(input) => input.schema().maybe_index_of_column(column),
        _ => None,
    };
    let is_result = |expr: &Expr, input: &LogicalPlan| is_result_of(functions, expr, input, keep);
    index.is_some_and(|index| match input {
        LogicalPlan::Projection(projection) => is_result(&projection.expr[index], &projection.input),
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Union(_) => {
            input.inputs().iter().all(|below| is_result(&Expr::from(below.schema().qualified_field(index)), below))
        }
        _ => input.inputs().iter().any(|below| is_result(expr, below)),
    })
}
