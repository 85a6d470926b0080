//! `INSERT`: matches a query's columns to a sink's, and casts them as Flink does.

use std::sync::Arc;

use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::SelectItem;
use udtf_common::{Error, Result};
use udtf_connector::{Column, TableSpec};
use udtf_core::schema::{arrow_type, sql_type};
use udtf_core::types::SqlType;
use udtf_datafusion::expr::cast::cast_expr;
use udtf_datafusion::expr::types::is_assignable;
use udtf_sql::ast::{Insert, Name};
use udtf_sql::catalog::{BoundQuery, Relation};
use udtf_sql::{Planner, syntax};

use crate::connectors;
use crate::job::{Destination, Pipeline, SinkTable};

pub fn plan(planner: &Planner, insert: &Insert<BoundQuery>) -> Result<Pipeline> {
    let planned = || {
        let spec = planner.catalog.table(&insert.table, "insert into")?.sink_spec(&insert.hints, &planner.settings)?;
        let sink = connectors::create_sink(&spec)?;
        if insert.overwrite && !sink.can_overwrite() {
            return Err(Error::unsupported(format_args!(
                "the connector of `{}` does not support INSERT OVERWRITE",
                spec.name
            )));
        }
        let plan = fit(rows(planner, insert)?, &targets(insert, &spec)?, &spec)?;
        let schema = spec.schema();
        let table = SinkTable { spec: Arc::new(spec), overwrite: insert.overwrite, on_conflict: insert.on_conflict };
        Pipeline::new(planner, &plan, Destination { sink, schema, table: Some(table) }, insert.table.place.clone())
    };
    planned().map_err(|error| error.at(insert.table.place.clone()))
}

/// The query's columns, then the constants of `PARTITION (…)`.
fn rows(planner: &Planner, insert: &Insert<BoundQuery>) -> Result<LogicalPlan> {
    if insert.partition.is_empty() {
        return planner.query(&insert.query);
    }
    let constants = insert.partition.iter().map(|(column, value)| SelectItem::ExprWithAlias {
        expr: value.clone(),
        alias: syntax::name(format!("PARTITION${column}")),
    });
    let select = syntax::select([syntax::star()].into_iter().chain(constants).collect(), syntax::table("query", None));
    let all = Relation::from(insert.query.clone()).select_all("query");
    planner.query(&BoundQuery { syntax: syntax::query_of(select).into(), ..all })
}

/// The sink column behind each column of [`rows`].
fn targets(insert: &Insert<BoundQuery>, spec: &TableSpec) -> Result<Vec<usize>> {
    let position = |name: &Name| {
        spec.columns.iter().position(|column| column.name == name.name).ok_or_else(|| {
            Error::plan(format_args!("`{}` has no column `{name}` that can be written", spec.name))
                .at(name.place.clone())
                .candidates(&name.name, "columns", spec.columns.iter().map(|column| &column.name))
        })
    };
    let constant: Vec<usize> = insert.partition.iter().map(|(name, _)| position(name)).collect::<Result<_>>()?;
    let mut targets: Vec<usize> = match insert.columns.as_slice() {
        [] => (0..spec.columns.len()).filter(|index| !constant.contains(index)).collect(),
        listed => listed.iter().map(position).collect::<Result<_>>()?,
    };
    targets.extend(constant);
    match targets.iter().enumerate().find(|(position, target)| targets[..*position].contains(target)) {
        Some((_, twice)) => Err(Error::plan(format_args!("the column `{}` is given twice", spec.columns[*twice].name))),
        None => Ok(targets),
    }
}

fn fit(rows: LogicalPlan, targets: &[usize], spec: &TableSpec) -> Result<LogicalPlan> {
    let given = rows.schema().columns();
    if given.len() != targets.len() {
        let wanted: Vec<&str> = targets.iter().map(|index| spec.columns[*index].name.as_str()).collect();
        return Err(Error::plan(format_args!(
            "the query gives {} columns, but `{}` takes {}",
            given.len(),
            spec.name,
            wanted.len()
        ))
        .help(format_args!("they are, in order: {}", wanted.join(", "))));
    }
    let mut columns = Vec::new();
    for (index, column) in spec.columns.iter().enumerate() {
        let value = match targets.iter().position(|target| *target == index) {
            Some(position) => assign(Expr::Column(given[position].clone()), rows.schema(), column, spec)?,
            None if column.ty.nullable => Expr::Literal(ScalarValue::try_new_null(&arrow_type(&column.ty.kind))?, None),
            None => return Err(Error::plan(format_args!("`{}` is NOT NULL, so the INSERT must give it", column.name))),
        };
        columns.push(value.alias(&column.name));
    }
    Ok(LogicalPlanBuilder::from(rows).project(columns)?.build()?)
}

fn assign(value: Expr, schema: &DFSchema, column: &Column, spec: &TableSpec) -> Result<Expr> {
    let from = value.get_type(schema)?;
    let kind = sql_type(&from);
    if kind.as_ref().is_some_and(|kind| is_assignable(kind, &column.ty.kind)) {
        // NOT NULL is the destination's to enforce, with a message about the sink.
        return cast_expr(value, &from, &SqlType::from(column.ty.kind.clone()), &spec.settings);
    }
    let from = kind.map_or_else(|| from.to_string(), |kind| kind.to_string());
    let (name, to) = (&column.name, &column.ty.kind);
    Err(Error::plan(format_args!("the query gives {from} for `{name}`, which is {to} in `{}`", spec.name))
        .help(format_args!("columns are matched by position; if this is the right one, write CAST(… AS {to})")))
}
