//! `VALUES` and set operations, with each column cast to its common type.
//!
//! DataFusion would settle those types only after the query around them is planned. So [`mark`] moves them into a
//! derived table with a reserved alias, which is a place where a planner of ours is asked.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{Column, DFSchema};
use datafusion::error::Result as DataFusionResult;
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, ExprFunctionExt, LogicalPlan, LogicalPlanBuilder, Values};
use datafusion::sql::sqlparser::ast::{self, Query, SetExpr, SetOperator, SetQuantifier, TableAlias, TableFactor};
use udtf_common::Error;
use udtf_datafusion::expr::cast::Conversion;
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;

use super::planner::Planner;
use crate::syntax;

const MARK: &str = "$set";

pub fn mark(query: &mut Query) {
    if matches!(*query.body, SetExpr::SetOperation { .. } | SetExpr::Values(_)) {
        let placeholder = SetExpr::Values(ast::Values { explicit_row: false, value_keyword: false, rows: Vec::new() });
        let table = derived(std::mem::replace(&mut query.body, placeholder), Some(syntax::alias(MARK, [])));
        *query.body = SetExpr::Select(Box::new(syntax::select(vec![syntax::star()], table)));
    }
}

fn derived(body: SetExpr, alias: Option<TableAlias>) -> TableFactor {
    TableFactor::Derived { lateral: false, subquery: Box::new(syntax::query(body)), alias, sample: None }
}

impl RelationPlanner for Planner {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> DataFusionResult<RelationPlanning> {
        Ok(match relation {
            TableFactor::Derived { subquery, alias: Some(alias), .. } if alias.name.value == MARK => {
                RelationPlanning::Planned(Box::new(PlannedRelation::new(self.plan_set(subquery.body, context)?, None)))
            }
            other => RelationPlanning::Original(Box::new(other)),
        })
    }
}

impl Planner {
    fn plan_set(
        &self,
        mut set: Box<SetExpr>,
        context: &mut dyn RelationPlannerContext,
    ) -> DataFusionResult<LogicalPlan> {
        // A long chain of unions leans left, and is walked without recursion.
        let mut steps = Vec::new();
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = *set {
            steps.push((op, set_quantifier, right));
            set = left;
        }
        let mut plan = match *set {
            SetExpr::Values(values) => self.plan_values(values, context)?,
            other => context.plan(derived(other, None))?,
        };
        for (operator, quantifier, right) in steps.into_iter().rev() {
            plan = self.combine(plan, operator, quantifier, self.plan_set(right, context)?)?;
        }
        Ok(plan)
    }

    fn plan_values(
        &self,
        values: ast::Values,
        context: &mut dyn RelationPlannerContext,
    ) -> DataFusionResult<LogicalPlan> {
        let empty = DFSchema::empty();
        let mut rows = Vec::new();
        for row in values.rows {
            let exprs = row.content.into_iter().map(|value| context.sql_to_expr(value, &empty));
            rows.push(Operand::all(exprs.collect::<DataFusionResult<_>>()?, &empty)?);
        }
        let fields = common_types("VALUES", &rows)?.into_iter().enumerate();
        let fields: Vec<Field> =
            fields.map(|(position, ty)| Field::new(format!("EXPR${position}"), ty, true)).collect();
        let values = rows.into_iter().map(|row| self.cast_row(row, &fields)).collect::<udtf_common::Result<_>>()?;
        Ok(LogicalPlan::Values(Values { schema: Arc::new(Schema::new(fields).try_into()?), values }))
    }

    fn combine(
        &self,
        left: LogicalPlan,
        operator: SetOperator,
        quantifier: SetQuantifier,
        right: LogicalPlan,
    ) -> DataFusionResult<LogicalPlan> {
        let columns = |plan: &LogicalPlan| {
            Operand::all(plan.schema().columns().into_iter().map(Expr::Column).collect(), plan.schema())
        };
        let sides = [columns(&left)?, columns(&right)?];
        let types = common_types(&operator.to_string(), &sides)?;
        let names = left.schema().columns().into_iter().map(|Column { name, .. }| name);
        let fields: Vec<Field> = names.zip(types).map(|(name, ty)| Field::new(name, ty, true)).collect();
        let conform = |plan: LogicalPlan, row| {
            if plan.schema().fields().iter().map(|field| field.data_type()).eq(fields.iter().map(Field::data_type)) {
                return Ok(plan);
            }
            let named = self.cast_row(row, &fields)?.into_iter().zip(&fields).map(|(expr, to)| expr.alias(to.name()));
            LogicalPlanBuilder::from(plan).project(named)?.build()
        };
        let [left_row, right_row] = sides;
        let (left, right) = (conform(left, left_row)?, conform(right, right_row)?);
        let combine = match operator {
            SetOperator::Union => |left, right, _| LogicalPlanBuilder::from(left).union_distinct(right)?.build(),
            SetOperator::Intersect => LogicalPlanBuilder::intersect,
            SetOperator::Except | SetOperator::Minus => LogicalPlanBuilder::except,
        };
        match quantifier {
            SetQuantifier::Distinct | SetQuantifier::None => combine(left, right, false),
            SetQuantifier::All if operator == SetOperator::Union => {
                LogicalPlanBuilder::from(left).union(right)?.build()
            }
            // DataFusion's INTERSECT ALL and EXCEPT ALL do not count duplicates, so each is told apart by a number.
            SetQuantifier::All => {
                let combined = combine(number_duplicates(left)?, number_duplicates(right)?, true)?;
                LogicalPlanBuilder::from(combined).select(0..fields.len())?.build()
            }
            _ => Err(Error::unsupported(format_args!("{operator} {quantifier} is not supported")).into()),
        }
    }

    fn cast_row(&self, row: Vec<Operand>, fields: &[Field]) -> udtf_common::Result<Vec<Expr>> {
        let cast = |(value, to): (Operand, &Field)| Conversion::strict(self.zone).plan_implicit(value, to.data_type());
        row.into_iter().zip(fields).map(|pair| Ok(cast(pair)?.expr)).collect()
    }
}

fn number_duplicates(plan: LogicalPlan) -> DataFusionResult<LogicalPlan> {
    let columns = plan.schema().columns().into_iter().map(Expr::Column).collect();
    LogicalPlanBuilder::from(plan).window([row_number().partition_by(columns).build()?.alias("$occurrence")])?.build()
}

fn common_types(construct: &str, rows: &[Vec<Operand>]) -> udtf_common::Result<Vec<DataType>> {
    let mut common = vec![DataType::Null; rows.first().map_or(0, Vec::len)];
    for row in rows {
        if row.len() != common.len() {
            return Err(Error::plan(format_args!(
                "{construct} mixes rows of {} and {} columns",
                common.len(),
                row.len()
            )));
        }
        for (position, (so_far, value)) in common.iter_mut().zip(row).enumerate() {
            *so_far = types::common(so_far, &value.ty).ok_or_else(|| {
                let (first, second) = (types::name(so_far), types::name(&value.ty));
                Error::plan(format_args!("column {} of {construct} mixes {first} and {second}", position + 1))
            })?;
        }
    }
    Ok(common)
}
