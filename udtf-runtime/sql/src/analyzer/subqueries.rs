//! Conditions on subqueries, in the forms that DataFusion gets right.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, ExprSchema, Result, ScalarValue};
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::expr::{InSubquery, SetComparison, SetQuantifier};
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Subquery, binary_expr, exists, ident, lit, not_exists,
    scalar_subquery,
};

use crate::limits::{check_plan_size, count_operators};

const MAX_COPIED_OPERATOR_COUNT: usize = 200;
/// The name of a subquery's column, which no column of the query around it can have.
const VALUE: &str = "$value";

/// For `condition`, NULL is as good as false.
pub fn in_condition(condition: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    match &condition {
        // DataFusion may cast the subquery's column under the column's own name, which clashes with a correlated key.
        Expr::InSubquery(test) if !test.negated && !is_total(&test.subquery) => {
            let mut test = test.clone();
            test.subquery.subquery = Arc::new(renamed(test.subquery.subquery)?);
            Ok(Transformed::yes(Expr::InSubquery(test)))
        }
        // The copies that `membership` makes would triple the plan at each level of nesting.
        Expr::InSubquery(InSubquery { expr: value, subquery, .. })
            if !is_total(subquery) && count_operators(&subquery.subquery)? > MAX_COPIED_OPERATOR_COUNT =>
        {
            let value = three_valued(*value.clone(), input)?.data;
            let may_be_equal = ident(VALUE).eq(from_outside(value, input)?).is_not_false();
            let rows = LogicalPlanBuilder::from(renamed(Arc::clone(&subquery.subquery))?).filter(may_be_equal)?;
            Ok(Transformed::yes(not_exists(Arc::new(rows.build()?))))
        }
        _ => three_valued(condition, input),
    }
}

/// `expr` is a value, where DataFusion takes no subquery but a scalar one.
pub fn in_value(expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    let counted = |part| {
        let Expr::Exists(test) = part else { return Ok(Transformed::no(part)) };
        let rows = LogicalPlanBuilder::from(test.subquery.subquery).aggregate(Vec::<Expr>::new(), [count(lit(1))])?;
        let rows = scalar_subquery(Arc::new(rows.build()?));
        Ok(Transformed::yes(if test.negated { rows.eq(lit(0_i64)) } else { rows.gt(lit(0_i64)) }))
    };
    three_valued(expr, input)?.transform_data(|expr| expr.transform_up(counted))
}

fn three_valued(expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    expr.transform_up(|part| match part {
        Expr::Exists(test) if is_total(&test.subquery) => {
            Ok(Transformed::yes(negate_if(test.negated, has_its_row(&test.subquery)?)))
        }
        // One row decides, so a subquery without an end need not reach it.
        Expr::Exists(mut test) if test.subquery.outer_ref_columns.is_empty() => {
            let first_row = LogicalPlanBuilder::from(test.subquery.subquery).limit(0, Some(1))?;
            test.subquery.subquery = Arc::new(first_row.build()?);
            Ok(Transformed::yes(Expr::Exists(test)))
        }
        Expr::InSubquery(InSubquery { expr, subquery, negated }) if is_total(&subquery) => {
            let is_in = has_its_row(&subquery)?.and((*expr).eq(Expr::ScalarSubquery(subquery)));
            Ok(Transformed::yes(negate_if(negated, is_in)))
        }
        Expr::SetComparison(SetComparison { expr, subquery, op, quantifier }) if is_total(&subquery) => {
            let (has_row, holds) = (has_its_row(&subquery)?, binary_expr(*expr, op, Expr::ScalarSubquery(subquery)));
            Ok(Transformed::yes(if quantifier == SetQuantifier::All { holds.or(!has_row) } else { has_row.and(holds) }))
        }
        Expr::InSubquery(test) => membership(test, input).map(Transformed::yes),
        // DataFusion would bind the outer column to an inner one of the same name.
        Expr::SetComparison(mut test) => {
            test.subquery.subquery = Arc::new(renamed(test.subquery.subquery)?);
            Ok(Transformed::yes(Expr::SetComparison(test)))
        }
        other => Ok(Transformed::no(other)),
    })
}

/// `IN` made of `EXISTS`. DataFusion's own is false where it should be NULL.
fn membership(InSubquery { expr: value, subquery, negated }: InSubquery, input: &DFSchema) -> Result<Expr> {
    check_plan_size(&subquery.subquery)?;
    let values = renamed(subquery.subquery)?;
    let any_row = |condition: Expr| {
        let rows = LogicalPlanBuilder::from(values.clone()).filter(condition)?;
        // Without a key to join on, each further row would be paired with every outer one.
        let rows = if rows.plan().all_out_ref_exprs().is_empty() { rows.limit(0, Some(1))? } else { rows };
        Result::<_>::Ok(exists(Arc::new(rows.build()?)))
    };
    let is_found = any_row(ident(VALUE).eq(from_outside(*value.clone(), input)?))?;
    let has_null = values.schema().field(0).is_nullable().then(|| any_row(ident(VALUE).is_null())).transpose()?;
    let is_null = value.nullable(input)?.then(|| any_row(lit(true))).transpose()?.map(|any| value.is_null().and(any));
    let is_in = match has_null.into_iter().chain(is_null).reduce(Expr::or) {
        Some(is_unknown) => is_found.or(is_unknown.and(lit(ScalarValue::Boolean(None)))),
        None => is_found,
    };
    Ok(negate_if(negated, is_in))
}

fn negate_if(negated: bool, condition: Expr) -> Expr {
    if negated { !condition } else { condition }
}

/// Whether it aggregates, without `GROUP BY`, the rows that match the outer one. It then has a row even if none match,
/// which DataFusion keeps only in a scalar subquery.
fn is_total(subquery: &Subquery) -> bool {
    let mut plan = subquery.subquery.as_ref();
    while let LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) = plan {
        plan = plan.inputs()[0];
    }
    matches!(plan, LogicalPlan::Aggregate(total) if total.group_expr.is_empty()) && !plan.all_out_ref_exprs().is_empty()
}

/// Only `HAVING` can take the one row of such a total away.
fn has_its_row(total: &Subquery) -> Result<Expr> {
    let mut plan = total.subquery.as_ref();
    while let LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) = plan {
        plan = plan.inputs()[0];
    }
    let LogicalPlan::Filter(having) = plan else { return Ok(lit(true)) };
    let passes =
        LogicalPlanBuilder::from(Arc::clone(&having.input)).project([having.predicate.clone().alias(VALUE)])?;
    Ok(scalar_subquery(Arc::new(passes.build()?)).is_true())
}

fn renamed(values: Arc<LogicalPlan>) -> Result<LogicalPlan> {
    let column = Expr::from(values.schema().qualified_field(0));
    LogicalPlanBuilder::from(values).project([column.alias(VALUE)])?.build()
}

fn from_outside(expr: Expr, outside: &DFSchema) -> Result<Expr> {
    let refer = |part| {
        let Expr::Column(column) = part else { return Ok(Transformed::no(part)) };
        Ok(Transformed::yes(Expr::OuterReferenceColumn(Arc::clone(outside.field_from_column(&column)?), column)))
    };
    expr.transform_up(refer).data()
}
