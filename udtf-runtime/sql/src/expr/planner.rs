//! Resolves calls while `SqlToRel` runs.
//!
//! Of DataFusion's planning hooks, only the one for binary operators is given a schema, and so can learn types. So
//! [`rewrite`] makes every call a custom operator, `carrier(arguments) NAME place`. `SqlToRel` plans the arguments,
//! and [`Planner`] replaces the whole by what the function's definition makes of them.

use arrow::datatypes::Field;
use chrono_tz::Tz;
use datafusion::common::{Column, DFSchema, Diagnostic, Span, TableReference};
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::sql::sqlparser::ast::BinaryOperator;
use udtf_datafusion::expr::operand::Operand;

use crate::analyzer::limit_call_depth;
use crate::functions;
use crate::functions::Aggregation;

/// Cuts its one argument into templates. Typing a chain of calls formats the name of each, which takes quadratic time,
/// and `SqlToRel` does so before the analyzer runs.
pub(super) const CUT_CHAIN: &str = "$CUT_CHAIN";

#[derive(Debug)]
pub struct Planner {
    pub zone: Tz,
}

impl ExprPlanner for Planner {
    fn plan_binary_op(&self, call: RawBinaryExpr, schema: &DFSchema) -> DataFusionResult<PlannerResult<RawBinaryExpr>> {
        let BinaryOperator::Custom(name) = &call.op else { return Ok(PlannerResult::Original(call)) };
        if name == CUT_CHAIN
            && let Expr::ScalarFunction(carrier) = &call.left
            && let [chain] = &carrier.args[..]
        {
            // DataFusion's own operators are cheap to type, and a template would lose their `NOT NULL`.
            let is_call = matches!(chain, Expr::ScalarFunction(_));
            let chain = if is_call { limit_call_depth(chain.clone(), schema)?.data } else { chain.clone() };
            return Ok(PlannerResult::Planned(chain));
        }
        let place = span(&call.right);
        let function = functions::find(name).ok_or_else(|| at(place, functions::refusal(name).into()))?;
        let (arguments, aggregation) = match call.left {
            Expr::ScalarFunction(carrier) => (carrier.args, None),
            carrier => Aggregation::split(carrier).map_err(|error| at(place, error.into()))?,
        };
        let unknown = arguments.iter().find(|argument| argument.try_as_col().is_some_and(|c| !schema.has_column(c)));
        let unknown = unknown.and_then(span).or(place);
        let arguments = Operand::all(arguments, schema).map_err(|error| at(unknown, error))?;
        let planned = function.plan(arguments, aggregation.as_ref(), self.zone);
        Ok(PlannerResult::Planned(planned.map_err(|error| at(place, error.into()))?.expr))
    }

    fn plan_compound_identifier(
        &self,
        field: &Field,
        qualifier: Option<&TableReference>,
        names: &[String],
    ) -> DataFusionResult<PlannerResult<Vec<Expr>>> {
        let column = Expr::Column(Column::new(qualifier.cloned(), field.name()));
        let row = Operand::canonical(column, field.data_type().clone());
        // `SqlToRel` drops any error from here, so a wrong field is made to fail as an unknown column.
        let unknown = |_| Expr::Column(Column::new_unqualified(format!("{}.{}", field.name(), names.join("."))));
        let selected = names.iter().try_fold(row, |row, name| functions::select_field(row, name));
        Ok(PlannerResult::Planned(selected.map_or_else(unknown, |field| field.expr)))
    }
}

fn span(column: &Expr) -> Option<Span> {
    column.spans()?.first()
}

fn at(place: Option<Span>, error: DataFusionError) -> DataFusionError {
    let diagnostic = Diagnostic::new_error(error.message(), place);
    error.with_diagnostic(diagnostic)
}
