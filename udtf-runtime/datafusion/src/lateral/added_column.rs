//! Adds a column to a plan by computing it lower down, and passing it up through each operator between.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, JoinType, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};

use super::LateralJoin;
use super::rules::reaches_outside;
use crate::expr::template::can_fail;

/// Whether `expr` may be computed for other rows than the query asks, and more than once.
pub fn is_movable(expr: &Expr) -> Result<bool> {
    Ok(!can_fail(expr) && !expr.is_volatile() && !reaches_outside(expr)?)
}

/// Whether `value` reads at least one column, and only columns of `plan`.
pub fn reads_only(value: &Expr, plan: &LogicalPlan) -> bool {
    let columns = value.column_refs();
    !columns.is_empty() && columns.into_iter().all(|column| plan.schema().has_column(column))
}

/// The index of the input of `plan` over which `value` can be computed, and `value` in terms of that input's columns.
pub fn translate_to_input(plan: &LogicalPlan, value: &Expr) -> Result<Option<(usize, Expr)>> {
    if !reads_only(value, plan) {
        return Ok(None);
    }
    let substitute = |get_source: &dyn Fn(usize) -> Expr| {
        let replace = |part| match &part {
            Expr::Column(column) => Ok(Transformed::yes(get_source(plan.schema().index_of_column(column)?))),
            _ => Ok(Transformed::no(part)),
        };
        value.clone().transform_up(replace).data()
    };
    let (input_indices, translated): (&[usize], _) = match plan {
        LogicalPlan::Projection(Projection { expr, .. }) => {
            for column in value.column_refs() {
                let source = &expr[plan.schema().index_of_column(column)?];
                // A source with two column references could double `value` at each projection.
                if !is_movable(source)? || source.column_refs_counts().values().sum::<usize>() > 1 {
                    return Ok(None);
                }
            }
            (&[0], substitute(&|index| expr[index].clone().unalias())?)
        }
        LogicalPlan::SubqueryAlias(alias) => {
            (&[0], substitute(&|index| alias.input.schema().qualified_field(index).into())?)
        }
        LogicalPlan::Filter(_) | LogicalPlan::Limit(_) | LogicalPlan::Sort(_) | LogicalPlan::Window(_) => {
            (&[0], value.clone())
        }
        // On a side that the join pads, `value` would be NULL for the padding and not computed from it.
        LogicalPlan::Join(join) => match join.join_type {
            JoinType::Inner => (&[0, 1], value.clone()),
            JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => (&[0], value.clone()),
            JoinType::Right => (&[1], value.clone()),
            _ => return Ok(None),
        },
        _ if LateralJoin::of(plan).is_some() => (&[0], value.clone()),
        _ => return Ok(None),
    };
    let input_index = input_indices.iter().find(|index| reads_only(&translated, plan.inputs()[**index]));
    Ok(input_index.map(|index| (*index, translated)))
}

/// A column that is being added to a plan.
pub struct AddedColumn {
    pub name: String,
}

impl AddedColumn {
    /// `plan` with this column, computed as `value` over its output.
    pub fn add_above(&self, plan: &LogicalPlan, value: Expr) -> Result<LogicalPlan> {
        project(plan.clone(), plan.schema().columns().into_iter().map(Expr::Column).chain([value.alias(&self.name)]))
    }

    /// `plan` with this column, which it takes from `input`, the replacement of its input at `input_index`.
    pub fn pass_through(&self, plan: &LogicalPlan, input_index: usize, input: LogicalPlan) -> Result<LogicalPlan> {
        let added = self.find_in(&input)?;
        if let Some(join) = LateralJoin::of(plan) {
            let kept: HashSet<Column> = plan.schema().columns().into_iter().chain([added]).collect();
            return Ok(join.with_input(input)?.keeping(kept)?.into());
        }
        match plan {
            LogicalPlan::Projection(Projection { expr, .. }) => {
                project(input, expr.iter().cloned().chain([Expr::Column(added)]))
            }
            _ => replace_input(plan.clone(), input_index, input),
        }
    }

    pub fn find_in(&self, plan: &LogicalPlan) -> Result<Column> {
        plan.schema().qualified_field_with_unqualified_name(&self.name).map(Column::from)
    }
}

pub fn project(input: LogicalPlan, expressions: impl Iterator<Item = Expr>) -> Result<LogicalPlan> {
    Projection::try_new(expressions.collect(), Arc::new(input)).map(LogicalPlan::Projection)
}

pub fn replace_input(plan: LogicalPlan, input_index: usize, input: LogicalPlan) -> Result<LogicalPlan> {
    let mut indices = 0..;
    let replace = |old| Ok(Transformed::yes(if indices.next() == Some(input_index) { input.clone() } else { old }));
    plan.map_children(replace)?.data.recompute_schema()
}
