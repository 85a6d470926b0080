//! Reshapes a query's clauses so that DataFusion's planner gives them Flink's meaning and Flink's column names.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    AccessExpr, Expr, FunctionArg, FunctionArgExpr, Ident, Join, JoinConstraint, JoinOperator, LimitClause, ObjectName,
    Query, Select, SelectItem, SetExpr, TableFactor, TableWithJoins, Value, VisitMut, VisitorMut,
    visit_expressions_mut,
};
use udtf_common::{Error, Result};
use udtf_datafusion::expr::names::UniqueNames;
use udtf_datafusion::lateral::syntax::{is_keyword, unwrap_table_keyword};

use super::using::set_has_star;
use crate::syntax;

pub fn normalize(query: &mut Query) -> Result<()> {
    query.visit(&mut Normalizer { anonymous_tables: 0 }).break_value().map_or(Ok(()), Err)
}

/// Numbers the outermost select items whose name `clashes` with a column of a `*` beside them.
/// Says whether there was any.
pub fn rename_beside_star(query: &mut Query, clashes: impl Fn(&str) -> bool) -> bool {
    let SetExpr::Select(select) = query.body.as_mut() else { return false };
    let has_star = select.projection.iter().any(is_star);
    let mut renamed = false;
    for item in select.projection.iter_mut().filter(|_| has_star) {
        if let SelectItem::ExprWithAlias { alias, .. } = item
            && clashes(&alias.value)
        {
            alias.value.push('0');
            renamed = true;
        }
    }
    renamed
}

fn is_star(item: &SelectItem) -> bool {
    matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..))
}

struct Normalizer {
    anonymous_tables: usize,
}

impl VisitorMut for Normalizer {
    type Break = Error;

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        fetch_to_limit(query);
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        name_items(&mut select.projection);
        // In Flink a comma binds like any other join, so a later ON or call sees every table before it.
        let mut tables = std::mem::take(&mut select.from).into_iter();
        if let Some(mut joined) = tables.next() {
            for TableWithJoins { relation, joins } in tables {
                joined.joins.push(Join {
                    relation,
                    global: false,
                    join_operator: JoinOperator::CrossJoin(JoinConstraint::None),
                });
                joined.joins.extend(joins);
            }
            set_has_star(&mut joined, select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_))));
            let mut table_names = HashSet::new();
            check_table_names(&joined, &mut table_names)?;
            let table_names: HashSet<String> = table_names.into_iter().map(str::to_owned).collect();
            for join in &mut joined.joins {
                if let TableFactor::Derived { lateral: true, subquery, .. } = &mut join.relation {
                    split_field_paths(subquery, &table_names);
                }
            }
            // A relation planner is shown nested joins whole, which is how `from` gets to see both sides.
            if !joined.joins.is_empty() {
                let relation = TableFactor::NestedJoin { table_with_joins: Box::new(joined), alias: None };
                joined = TableWithJoins { relation, joins: Vec::new() };
            }
            select.from = vec![joined];
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        match factor {
            // DataFusion takes an unqualified column for ambiguous as soon as another table has its name.
            TableFactor::Derived { alias: alias @ None, .. } => {
                *alias = Some(syntax::alias(format!("EXPR${}", self.anonymous_tables), []));
                self.anonymous_tables += 1;
            }
            TableFactor::Table { name, args: Some(arguments), with_ordinality, alias, .. } => {
                let (name, args) = (name.clone(), std::mem::take(&mut arguments.args));
                let lateral = is_keyword(&name, "UNNEST");
                *factor = TableFactor::Function {
                    lateral,
                    name,
                    args,
                    with_ordinality: *with_ordinality,
                    alias: alias.take(),
                };
            }
            TableFactor::UNNEST { alias, array_exprs, with_ordinality, with_offset: false, .. } => {
                *factor = TableFactor::Function {
                    lateral: true,
                    name: ObjectName::from(vec![Ident::new("UNNEST")]),
                    args: array_exprs
                        .drain(..)
                        .map(|array| FunctionArg::Unnamed(FunctionArgExpr::Expr(array)))
                        .collect(),
                    with_ordinality: *with_ordinality,
                    alias: alias.take(),
                };
            }
            _ => {}
        }
        unwrap_table_keyword(factor);
        ControlFlow::Continue(())
    }
}

/// Makes `t.row.field` into `(t.row).field` for each `t` in `table_names`. DataFusion resolves only the second form
/// against an enclosing query.
fn split_field_paths(subquery: &mut Query, table_names: &HashSet<String>) {
    let _ = visit_expressions_mut(subquery, |expr| {
        if let Expr::CompoundIdentifier(path) = expr
            && path.len() > 2
            && table_names.contains(&path[0].value)
        {
            let access_chain = path.drain(2..).map(|field| AccessExpr::Dot(Expr::Identifier(field))).collect();
            *expr = Expr::CompoundFieldAccess { root: Box::new(Expr::Nested(Box::new(expr.clone()))), access_chain };
        }
        ControlFlow::<()>::Continue(())
    });
}

/// DataFusion would take `t.id` for a column of `db.t` too.
fn check_table_names<'a>(joined: &'a TableWithJoins, seen: &mut HashSet<&'a str>) -> ControlFlow<Error> {
    for table in [&joined.relation].into_iter().chain(joined.joins.iter().map(|join| &join.relation)) {
        let name = match table {
            TableFactor::Table { alias: Some(alias), .. }
            | TableFactor::Derived { alias: Some(alias), .. }
            | TableFactor::Function { alias: Some(alias), .. }
            | TableFactor::NestedJoin { alias: Some(alias), .. } => Some(&alias.name),
            TableFactor::Table { name, .. } => name.0.last().and_then(|part| part.as_ident()),
            TableFactor::NestedJoin { table_with_joins, .. } => {
                check_table_names(table_with_joins, seen)?;
                None
            }
            _ => None,
        };
        if let Some(name) = name.filter(|name| !seen.insert(&name.value)) {
            let twice = Error::plan(format_args!("two tables here are called `{}`", name.value));
            return ControlFlow::Break(twice.at_span(name.span).help("give each its own alias"));
        }
    }
    ControlFlow::Continue(())
}

/// Names an expression `EXPR$n` by its position, and a second `id` `id0`.
fn name_items(items: &mut [SelectItem]) {
    let mut taken = UniqueNames::default();
    let has_star = items.iter().any(is_star);
    for (position, item) in items.iter_mut().enumerate() {
        let (expr, name, is_implied) = match &*item {
            SelectItem::ExprWithAlias { expr, alias } => (expr, alias.value.clone(), true),
            SelectItem::UnnamedExpr(expr) => match own_name(expr) {
                // A dotted name may be a ROW's field, to which DataFusion would give another name.
                Some(name) => (expr, name.value.clone(), matches!(expr, Expr::Identifier(_)) && !has_star),
                None => (expr, format!("EXPR${position}"), false),
            },
            _ => continue,
        };
        let unique = taken.add(&name);
        if !is_implied || unique != name {
            *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: syntax::name(unique) };
        }
    }
}

fn own_name(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(path) => path.last(),
        Expr::Nested(inner) => own_name(inner),
        _ => None,
    }
}

/// DataFusion refuses the forms that are left: PERCENT, WITH TIES, and FETCH beside LIMIT.
fn fetch_to_limit(query: &mut Query) {
    let none = || LimitClause::LimitOffset { limit: None, offset: None, limit_by: Vec::new() };
    if query.fetch.as_ref().is_some_and(|fetch| !fetch.percent && !fetch.with_ties)
        && let LimitClause::LimitOffset { limit: limit @ None, .. } = query.limit_clause.get_or_insert_with(none)
    {
        let rows = query.fetch.take().and_then(|fetch| fetch.quantity);
        *limit = Some(rows.unwrap_or_else(|| Expr::value(Value::Number("1".to_owned(), false))));
    }
}
