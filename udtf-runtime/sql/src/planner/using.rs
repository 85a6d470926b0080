//! `USING` and `NATURAL`. A shared column comes first in `*`, and holds the value of whichever side has a row.
//!
//! DataFusion would leave it where it is and take either side's value, which in an outer join may be the padding.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{Column, JoinType, NullEquality, Result, TableReference};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Expr, ExprSchemable, Join, JoinConstraint, LogicalPlan, LogicalPlanBuilder, Projection, lit, when,
};
use datafusion::sql::sqlparser::ast::{self, Spanned};
use udtf_common::Error;
use udtf_common::settings::Settings;
use udtf_datafusion::expr::cast::cast_implicitly;
use udtf_datafusion::expr::names::UniqueNames;
use udtf_datafusion::expr::types;

/// Begins the qualifier of a merged column. Of equal columns, DataFusion's `*` keeps the one that sorts first.
pub const MERGED_PREFIX: char = '#';

/// The columns that both sides of a join share.
pub struct SharedColumns {
    columns: Vec<SharedColumn>,
    left_column_count: usize,
}

#[derive(Clone)]
struct SharedColumn {
    merged: Column,
    /// Each side's value, cast to their common type.
    left: Expr,
    right: Expr,
}

impl SharedColumns {
    /// The columns that `constraint`, which is `USING` or `NATURAL`, names.
    pub fn resolve(
        constraint: &ast::JoinConstraint,
        left: &LogicalPlan,
        right: &LogicalPlan,
        settings: &Settings,
    ) -> Result<Self> {
        let mut names: Vec<String> = match constraint {
            ast::JoinConstraint::Using(names) => names.iter().map(get_column_name).collect::<Result<_>>()?,
            _ => {
                let names = left.schema().fields().iter().map(|field| field.name().clone());
                names.filter(|name| right.schema().has_column_with_unqualified_name(name)).collect()
            }
        };
        let mut seen = UniqueNames::default();
        names.retain(|name| seen.add(name) == *name);
        let resolve_column = |name: String| {
            let [left_column, right_column] = [left, right].map(|side| {
                Column::from_name(&name)
                    .normalize_with_schemas_and_ambiguity_check(&[&[side.schema()]], &side.using_columns()?)
            });
            let (left_column, right_column) = (left_column?, right_column?);
            let table = left_column.relation.as_ref().map_or("", TableReference::table);
            let qualifier = TableReference::bare(format!("{MERGED_PREFIX}{}", table.trim_start_matches(MERGED_PREFIX)));
            let (left_value, right_value) = (Expr::Column(left_column), Expr::Column(right_column));
            let left_type = types::canonical(&left_value.get_type(left.schema())?);
            let right_type = types::canonical(&right_value.get_type(right.schema())?);
            let common_type = types::common(&left_type, &right_type).ok_or_else(|| {
                let (left_type, right_type) = (types::name(&left_type), types::name(&right_type));
                Error::plan(format_args!(
                    "the shared column `{name}` is {left_type} on the left and {right_type} on the right"
                ))
            })?;
            Ok(SharedColumn {
                merged: Column::new(Some(qualifier), name),
                left: cast_implicitly(left_value, left.schema(), &common_type, settings)?,
                right: cast_implicitly(right_value, right.schema(), &common_type, settings)?,
            })
        };
        let columns = names.into_iter().map(resolve_column).collect::<Result<_>>()?;
        Ok(Self { columns, left_column_count: left.schema().fields().len() })
    }

    pub fn build_condition(&self) -> Expr {
        conjunction(self.columns.iter().map(|column| column.left.clone().eq(column.right.clone()))).unwrap_or(lit(true))
    }

    /// Makes each shared name stand for the merged value. The columns of `joined` stay accessible under their tables'
    /// names. `has_star` says that the query selects `*`, and so sees the order of the columns.
    ///
    /// Where it can, the name stands for one side's own column, so that `id` and `a.id` are the same group key or sort
    /// key. Otherwise a merged column is added before all others.
    ///
    /// DataFusion learns which columns are one only from a join node, so the result is a join with a single empty
    /// row. [`remove_markers`] must remove it once the query is planned.
    pub fn merge(&self, joined: LogicalPlan, join_type: JoinType, has_star: bool) -> Result<LogicalPlan> {
        let (mut values, mut aliases) = (Vec::new(), Vec::new());
        let mut columns = joined.schema().columns();
        // Of equal columns, a name without a qualifier resolves to the first.
        if join_type == JoinType::Right && !has_star {
            columns.rotate_left(self.left_column_count);
        }
        let is_star_unchanged =
            matches!(join_type, JoinType::Inner | JoinType::Left) && self.is_first_in_star(&columns);
        for SharedColumn { mut merged, left, right } in self.columns.iter().cloned() {
            let value = match join_type {
                JoinType::Right => right,
                JoinType::Full => when(left.clone().is_not_null(), left).otherwise(right)?,
                _ => left,
            };
            match value {
                Expr::Column(column) if !has_star || is_star_unchanged => merged = column,
                value => {
                    let is_merged =
                        |column: &Column| column.relation.iter().any(|table| table.table().starts_with(MERGED_PREFIX));
                    columns.retain(|column| column.name != merged.name || !is_merged(column));
                    values.push(value.alias_qualified(merged.relation.clone(), &merged.name));
                }
            }
            let originals = columns.iter().filter(|column| column.name == merged.name);
            aliases.extend(originals.map(|column| (Expr::Column(merged.clone()), Expr::Column(column.clone()))));
        }
        values.extend(columns.into_iter().map(Expr::Column));
        let projection = LogicalPlan::Projection(Projection::try_new(values, Arc::new(joined))?);
        Ok(LogicalPlan::Join(Join {
            schema: Arc::clone(projection.schema()),
            left: Arc::new(projection),
            right: Arc::new(LogicalPlanBuilder::empty(true).build()?),
            on: aliases,
            filter: None,
            join_type: JoinType::Inner,
            join_constraint: JoinConstraint::Using,
            null_equality: NullEquality::NullEqualsNothing,
            null_aware: false,
        }))
    }

    /// Whether DataFusion's `*` over `columns` already begins with the left side's shared columns.
    fn is_first_in_star(&self, columns: &[Column]) -> bool {
        self.columns.iter().zip(columns).all(|(shared, column)| {
            shared.left.try_as_col() == Some(column)
                && columns.iter().all(|other| other.name != column.name || column <= other)
        })
    }
}

/// Records in each join of `from` whether its query selects `*`, since a relation planner is shown only the joins.
/// The flag is ClickHouse's `GLOBAL`, which DataFusion does not read.
pub fn set_has_star(from: &mut ast::TableWithJoins, has_star: bool) {
    from.joins.iter_mut().for_each(|join| join.global = has_star);
    for table in [&mut from.relation].into_iter().chain(from.joins.iter_mut().map(|join| &mut join.relation)) {
        if let ast::TableFactor::NestedJoin { table_with_joins, .. } = table {
            set_has_star(table_with_joins, has_star);
        }
    }
}

/// What [`set_has_star`] has recorded.
pub fn has_star(join: &ast::Join) -> bool {
    join.global
}

/// `message` without the qualifier of a merged column that it quotes, which is no name in the query.
pub fn remove_merged_qualifier(message: &str) -> String {
    let parts = message.split_once(&format!("'{MERGED_PREFIX}"));
    let parts = parts.and_then(|(before, rest)| Some((before, rest.split_once('.')?.1)));
    parts.map_or_else(|| message.to_owned(), |(before, rest)| format!("{before}'{rest}"))
}

fn get_column_name(name: &ast::ObjectName) -> Result<String> {
    match name.0.as_slice() {
        [part] if let Some(part) = part.as_ident() => Ok(part.value.clone()),
        _ => Err(Error::plan("USING takes column names without a table's name").at_span(name.span()).into()),
    }
}

/// Removes the joins that [`SharedColumns::merge`] has added.
pub fn remove_markers(plan: LogicalPlan) -> Result<LogicalPlan> {
    let remove = |node| match node {
        LogicalPlan::Join(Join { join_constraint: JoinConstraint::Using, left, right, .. })
            if matches!(*right, LogicalPlan::EmptyRelation(_)) =>
        {
            Ok(Transformed::yes(Arc::unwrap_or_clone(left)))
        }
        other => Ok(Transformed::no(other)),
    };
    plan.transform_up_with_subqueries(remove).data()
}
