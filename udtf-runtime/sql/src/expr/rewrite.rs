//! Makes every call, operator and literal of a query a call by name.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, CastKind, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr,
    Ident, Interval, LimitClause, NamedWindowExpr, ObjectName, OrderByKind, Query, Select, Spanned, Subscript,
    UnaryOperator, Value, VisitMut, VisitorMut, WindowFrameBound, WindowSpec, WindowType,
};
use datafusion::sql::sqlparser::tokenizer::Span;
use udtf_common::settings::Settings;
use udtf_common::{Error, Result};

use super::planner::CUT_CHAIN;
use super::sets;
use crate::dialect::{function, text};
use crate::functions;
use crate::functions::CARRIER;
use crate::functions::definition::Body;

/// The number of operators of a chain between two calls of [`CUT_CHAIN`].
const CUT_INTERVAL: usize = 32;

/// Prepares `query` for `SqlToRel`. Run it once, last.
pub fn rewrite(query: &mut Query, _: &Settings) -> Result<()> {
    super::ctes::check_expansion(query)?;
    query.visit(&mut Rewriter::default()).break_value().map_or(Ok(()), Err)
}

#[derive(Default)]
struct Rewriter {
    /// The expressions that `SqlToRel` reads as syntax. None moves before the visit that takes it out of here.
    kept: HashSet<*const Expr>,
    /// The number of arithmetic and `||` operators around the expression that is being visited.
    operator_depth: usize,
    /// A cut could hide a grouping key in the expressions that use it.
    has_grouping_keys: bool,
}

impl Rewriter {
    fn keep(&mut self, expr: &Expr) {
        self.kept.insert(expr);
    }

    fn keep_numbers<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        let is_number = |expr: &&Expr| matches!(expr, Expr::Value(value) if matches!(value.value, Value::Number(..)));
        exprs.into_iter().filter(is_number).for_each(|expr| self.keep(expr));
    }

    fn keep_frame(&mut self, window: &WindowSpec) {
        for bound in
            window.window_frame.iter().flat_map(|frame| [&frame.start_bound].into_iter().chain(&frame.end_bound))
        {
            if let WindowFrameBound::Preceding(Some(size)) | WindowFrameBound::Following(Some(size)) = bound {
                self.keep(size);
                if let Expr::Interval(interval) = &**size {
                    self.keep(&interval.value);
                }
            }
        }
    }
}

impl VisitorMut for Rewriter {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        if let Some(OrderByKind::Expressions(keys)) = query.order_by.as_ref().map(|order| &order.kind) {
            self.keep_numbers(keys.iter().map(|key| &key.expr));
        }
        if let Some(LimitClause::LimitOffset { limit, offset, .. }) = &query.limit_clause {
            self.keep_numbers(limit.iter().chain(offset.iter().map(|offset| &offset.value)));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        sets::mark(query);
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        if let GroupByExpr::Expressions(keys, _) = &mut select.group_by {
            // Parentheses around keys only group them.
            let ungroup = |key| if let Expr::Tuple(keys) = key { keys } else { vec![key] };
            *keys = std::mem::take(keys).into_iter().flat_map(ungroup).collect();
            self.keep_numbers(&*keys);
            self.has_grouping_keys |= !keys.is_empty();
        }
        self.has_grouping_keys |= select.distinct.is_some();
        for window in &select.named_window {
            if let NamedWindowExpr::WindowSpec(window) = &window.1 {
                self.keep_frame(window);
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        self.operator_depth += usize::from(is_chain_link(expr));
        let Expr::Function(call) = expr else { return ControlFlow::Continue(()) };
        if let Some(WindowType::WindowSpec(window)) = &call.over {
            self.keep_frame(window);
        }
        plain_arguments(call).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        let is_link = is_chain_link(expr);
        let is_cut = is_link && self.operator_depth.is_multiple_of(CUT_INTERVAL) && !self.has_grouping_keys;
        self.operator_depth -= usize::from(is_link);
        if !self.kept.remove(&std::ptr::from_ref(expr)) {
            let rewritten = to_call(std::mem::replace(expr, Expr::value(Value::Null)));
            *expr = if is_cut { call(CUT_CHAIN, [rewritten]) } else { rewritten };
        }
        ControlFlow::Continue(())
    }
}

fn is_chain_link(expr: &Expr) -> bool {
    use BinaryOperator::{Divide, Minus, Modulo, Multiply, Plus, StringConcat};
    matches!(expr, Expr::BinaryOp { op: Plus | Minus | Multiply | Divide | Modulo | StringConcat, .. })
}

fn marked(carrier: Expr, name: &str, place: Span) -> Expr {
    let right = Box::new(Expr::Identifier(Ident::with_span(place, "$place")));
    Expr::BinaryOp { left: Box::new(carrier), op: BinaryOperator::Custom(name.to_owned()), right }
}

fn call_at(name: &str, place: Span, arguments: Vec<Expr>) -> Expr {
    marked(function(Ident::new(CARRIER.name), arguments), name, place)
}

/// A call whose place is that of its operands.
fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let arguments: Vec<Expr> = arguments.into_iter().collect();
    call_at(name, Span::union_iter(arguments.iter().map(place)), arguments)
}

/// Where a rewritten expression was. Unlike `span`, it does not walk through the calls in it.
fn place(expr: &Expr) -> Span {
    match expr {
        Expr::BinaryOp { op: BinaryOperator::Custom(_), right, .. } => right.span(),
        Expr::Nested(inner) => place(inner),
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Value(_) => expr.span(),
        _ => Span::empty(),
    }
}

fn negate_if(negated: bool, condition: Expr) -> Expr {
    if negated { call("NOT", [condition]) } else { condition }
}

fn to_call(expr: Expr) -> Expr {
    match expr {
        Expr::Value(value) => match &value.value {
            Value::Null | Value::Boolean(_) | Value::Placeholder(_) => Expr::Value(value),
            Value::Number(digits, _) => call_at("$NUMBER", value.span, vec![text(digits)]),
            Value::HexStringLiteral(_) => call("$LITERAL", [Expr::Value(value)]),
            other => call_at("$LITERAL", value.span, vec![text(&other.clone().into_string().unwrap_or_default())]),
        },
        Expr::Prefixed { value, .. } => *value,
        Expr::TypedString(literal) => {
            let arguments = vec![text(&literal.data_type.to_string()), Expr::Value(literal.value.clone())];
            call_at("$DATETIME", literal.value.span, arguments)
        }
        Expr::Interval(Interval { value, leading_field, last_field, .. }) => {
            let units = leading_field.iter().chain(&last_field).map(|unit| text(&unit.to_string()));
            call("$INTERVAL", [*value].into_iter().chain(units))
        }
        Expr::Cast { kind, expr, data_type, .. } => {
            call(if kind == CastKind::TryCast { "TRY_CAST" } else { "CAST" }, [*expr, text(&data_type.to_string())])
        }
        Expr::BinaryOp { left, op, right } => call(&op.to_string(), [*left, *right]),
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => call("NOT", [*expr]),
        Expr::UnaryOp { op, expr } => call(&op.to_string(), [*expr]),
        Expr::IsDistinctFrom(left, right) => call("IS DISTINCT FROM", [*left, *right]),
        Expr::IsNotDistinctFrom(left, right) => call("IS NOT DISTINCT FROM", [*left, *right]),
        Expr::Between { expr, negated, low, high } => negate_if(negated, call("BETWEEN", [*expr, *low, *high])),
        Expr::InList { expr, list, negated } => negate_if(negated, call("IN", [*expr].into_iter().chain(list))),
        Expr::Like { negated, expr, pattern, escape_char, any: false } => {
            negate_if(negated, call("LIKE", [*expr, *pattern].into_iter().chain(escape_char.map(Expr::Value))))
        }
        Expr::SimilarTo { negated, expr, pattern, escape_char } => {
            negate_if(negated, call("SIMILAR TO", [*expr, *pattern].into_iter().chain(escape_char.map(Expr::Value))))
        }
        Expr::ILike { expr, pattern, .. } => call("ILIKE", [*expr, *pattern]),
        Expr::RLike { expr, pattern, .. } => call("RLIKE", [*expr, *pattern]),
        Expr::AtTimeZone { timestamp, time_zone } => call("AT TIME ZONE", [*timestamp, *time_zone]),
        Expr::Case { operand, conditions, else_result, case_token, .. } => {
            let name = if operand.is_some() { "$CASE_OF" } else { "$CASE" };
            let branches = conditions.into_iter().flat_map(|when| [when.condition, when.result]);
            let otherwise = else_result.map_or(Expr::value(Value::Null), |result| *result);
            let arguments = operand.map(|operand| *operand).into_iter().chain(branches).chain([otherwise]);
            call_at(name, case_token.0.span, arguments.collect())
        }
        Expr::Array(array) => call("ARRAY", array.elem),
        Expr::Tuple(fields) => call("ROW", fields),
        Expr::CompoundFieldAccess { root, access_chain } => access_chain.into_iter().fold(*root, access),
        Expr::Function(function) => function_to_call(function),
        other => other,
    }
}

fn access(value: Expr, step: AccessExpr) -> Expr {
    match (value, step) {
        (Expr::Identifier(first), AccessExpr::Dot(Expr::Identifier(name))) => {
            Expr::CompoundIdentifier(vec![first, name])
        }
        (Expr::CompoundIdentifier(path), AccessExpr::Dot(Expr::Identifier(name))) => {
            Expr::CompoundIdentifier([path, vec![name]].concat())
        }
        (row, AccessExpr::Dot(Expr::Identifier(name))) => call_at("$FIELD", name.span, vec![row, text(&name.value)]),
        (collection, AccessExpr::Subscript(Subscript::Index { index })) => call("[]", [collection, index]),
        (value, AccessExpr::Subscript(_)) => call("[:]", [value]),
        (value, AccessExpr::Dot(_)) => call(".", [value]),
    }
}

/// Makes `COUNT(*)` a call without arguments, and refuses any other star or named argument.
fn plain_arguments(call: &mut Function) -> Result<()> {
    let FunctionArguments::List(list) = &mut call.args else { return Ok(()) };
    let is_plain = |argument: &FunctionArg| matches!(argument, FunctionArg::Unnamed(FunctionArgExpr::Expr(_)));
    match list.args.as_slice() {
        arguments if arguments.iter().all(is_plain) => {}
        [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)] if call.name.to_string().eq_ignore_ascii_case("COUNT") => {
            list.args.clear()
        }
        _ => {
            let error = Error::plan(format_args!("{} takes neither `*` nor named arguments", call.name));
            return Err(error.at_span(call.name.span()));
        }
    }
    Ok(())
}

/// Keeps the call as it is but for its name, so that `SqlToRel` plans its `DISTINCT`, `FILTER` and `OVER` too.
fn function_to_call(mut call: Function) -> Expr {
    let name = match call.name.0.last().and_then(|name| name.as_ident()) {
        Some(name) if call.name.0.len() == 1 => name.clone(),
        _ => Ident::with_span(call.name.span(), call.name.to_string()),
    };
    let mut is_aggregate = call.filter.is_some() || call.over.is_some() || !call.within_group.is_empty();
    is_aggregate |= functions::find(&name.value).is_some_and(|function| matches!(function.body, Body::Aggregate(_)));
    is_aggregate |= matches!(&call.args, FunctionArguments::List(list) if list.duplicate_treatment.is_some());
    // Any aggregate would do that admits IGNORE NULLS.
    call.name = ObjectName::from(Ident::new(if is_aggregate { "array_agg" } else { CARRIER.name }));
    marked(Expr::Function(call), &name.value, name.span)
}
