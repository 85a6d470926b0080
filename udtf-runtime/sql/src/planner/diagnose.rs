//! Turns the planner's complaints into one message with a place and the candidates.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use datafusion::common::{Column, SchemaError, TableReference};
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::ast::{self, Expr, Spanned, visit_expressions};
use datafusion::sql::sqlparser::tokenizer::{Location, Span};
use udtf_common::{Error, Result};

use super::Scope;
use super::using::{MERGED_PREFIX, remove_merged_qualifier};
use crate::ast::Query;
use crate::functions::function_names;

/// Refuses a table function where a value is expected.
pub(super) fn check_scalar_calls(query: &ast::Query, scope: &Scope) -> Result<()> {
    let misplaced = visit_expressions(query, |expr| {
        if let Expr::Function(call) = expr
            && let Some(name) = call.name.0.last().and_then(|part| part.as_ident())
            && scope.has_function(&TableReference::bare(name.value.as_str()))
            && !function_names().any(|scalar| scalar.eq_ignore_ascii_case(&name.value))
        {
            let name = &name.value;
            return ControlFlow::Break(
                Error::plan(format_args!("{name} is a table function, so it gives rows and not a value"))
                    .at_span(call.name.span())
                    .help(format_args!("call it in the FROM clause: FROM t, LATERAL TABLE({name}(…))")),
            );
        }
        ControlFlow::Continue(())
    });
    misplaced.break_value().map_or(Ok(()), Err)
}

/// Whether `error` is about two columns called `name`.
pub(super) fn is_clash_of(error: &DataFusionError, name: &str) -> bool {
    match error.find_root() {
        DataFusionError::SchemaError(cause, _) => {
            matches!(cause.as_ref(), SchemaError::AmbiguousReference { field } if field.name == name)
        }
        DataFusionError::Plan(message) => message.contains(&format!("{name}\" at position")),
        _ => false,
    }
}

pub(super) fn diagnose(error: DataFusionError, query: &Query) -> Error {
    // Of several complaints the first is the one to mend, and the rest often follow from it.
    let error = error.iter().next().unwrap_or(&error);
    let span = error.diagnostic().and_then(|diagnostic| diagnostic.span).map(|span| {
        Span::new(Location::new(span.start.line, span.start.column), Location::new(span.end.line, span.end.column))
    });
    let diagnosed = match error.find_root() {
        DataFusionError::SchemaError(cause, _) => match cause.as_ref() {
            SchemaError::FieldNotFound { field, valid_fields } => {
                unknown_column(field, valid_fields).at_span(span.unwrap_or_else(|| first_use(field, query)))
            }
            SchemaError::AmbiguousReference { field } => {
                Error::plan(format_args!("the column `{}` is ambiguous", field.name))
                    .help("two columns here have that name; put a table's name or alias in front, or rename one")
                    .at_span(span.unwrap_or_else(|| first_use(field, query)))
            }
            SchemaError::DuplicateQualifiedField { qualifier, name } => {
                Error::plan(format_args!("two columns here are called `{qualifier}.{name}`"))
                    .help("give each table its own alias, and each column its own name")
            }
            SchemaError::DuplicateUnqualifiedField { .. } => Error::from(error),
        },
        // Where there is a diagnostic, it says the same in fewer words.
        DataFusionError::Plan(_) if let Some(diagnostic) = error.diagnostic() => {
            Error::plan(remove_merged_qualifier(&diagnostic.message))
        }
        _ => Error::from(error),
    };
    diagnosed.at_span(span.unwrap_or(Span::empty()))
}

fn unknown_column(wanted: &Column, available: &[Column]) -> Error {
    let error = Error::plan(format_args!("unknown column `{}`", wanted.flat_name()));
    let tables: BTreeSet<&str> = available
        .iter()
        .filter_map(|column| Some(column.relation.as_ref()?.table()))
        .filter(|table| !table.starts_with(MERGED_PREFIX))
        .collect();
    let wanted_table = wanted.relation.as_ref().map(TableReference::table);
    let is_of_wanted_table = |column: &&Column| {
        wanted_table.is_none_or(|table| column.relation.as_ref().is_some_and(|relation| relation.table() == table))
    };
    let names = available.iter().filter(is_of_wanted_table).map(|column| column.name.as_str());
    let names: BTreeSet<&str> =
        names.filter(|name| !name.starts_with("EXPR$") || wanted.name.starts_with("EXPR")).collect();
    match wanted_table {
        _ if available.is_empty() => {
            error.help("no table is in scope; a call that reads the tables before it needs LATERAL")
        }
        Some(table) if !tables.contains(table) => error.candidates(table, "tables here", tables),
        _ => error.candidates(&wanted.name, "columns", names),
    }
}

/// DataFusion gives the place of a name only in some clauses.
fn first_use(column: &Column, query: &Query) -> Span {
    let found = visit_expressions(query.ast.as_ref(), |expr| match (expr, &column.relation) {
        (Expr::Identifier(name), None) if name.value == column.name => ControlFlow::Break(expr.span()),
        (Expr::CompoundIdentifier(path), Some(_)) if path.iter().any(|part| part.value == column.name) => {
            ControlFlow::Break(expr.span())
        }
        _ => ControlFlow::Continue(()),
    });
    found.break_value().unwrap_or(Span::empty())
}
