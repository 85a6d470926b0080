//! Turns an ordinary join into lateral joins where its right side calls a table function on columns of its left side:
//! `t, LATERAL (SELECT … FROM UNNEST(t.xs) WHERE …)`.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, JoinType, Result};
use datafusion::logical_expr::{Expr, Filter, Join, LogicalPlan, Projection, when};
use udtf_common::Error;

use super::rules::is_subquery;
use super::{LateralJoin, reaches_outside};

/// Fails if a call still reads an enclosing query afterwards.
pub fn decorrelate_calls(plan: LogicalPlan) -> Result<LogicalPlan> {
    if find_correlated_call(&plan)?.is_none() {
        return Ok(plan);
    }
    let rewrite = |node: LogicalPlan| match &node {
        LogicalPlan::Join(join) if find_correlated_call(&join.right)?.is_some() => {
            Ok(decorrelate_join(join)?.map_or(Transformed::no(node), Transformed::yes))
        }
        _ => Ok(Transformed::no(node)),
    };
    let plan = plan.transform_up_with_subqueries(rewrite).data()?;
    let Some(name) = find_correlated_call(&plan)? else { return Ok(plan) };
    let error =
        Error::plan(format_args!("an argument of {name} can only read the tables before it in its FROM clause"));
    Err(error
        .help("join the outer table first; a LATERAL subquery may only filter and project the rows of its calls")
        .into())
}

/// The name of a function whose arguments read an enclosing query.
fn find_correlated_call(plan: &LogicalPlan) -> Result<Option<String>> {
    let mut name = None;
    plan.apply_with_subqueries(|node| {
        if let Some(join) = LateralJoin::of(node).filter(|join| join.arguments.iter().any(Expr::contains_outer)) {
            name = Some(join.call.name().to_owned());
            return Ok(TreeNodeRecursion::Stop);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(name)
}

/// `None` if the right side of `join` does more than filter and project the rows of calls.
fn decorrelate_join(join: &Join) -> Result<Option<LogicalPlan>> {
    let is_outer = match join.join_type {
        JoinType::Inner => false,
        JoinType::Left => true,
        _ => return Ok(None),
    };
    let mut builder =
        ChainBuilder { left: join.left.schema(), plan: join.left.as_ref().clone(), is_outer, call_count: 0 };
    let Some(values) = builder.append(&join.right, true)? else { return Ok(None) };
    if let Some(condition) = join.filter.clone() {
        let condition = substitute_columns(condition, join.right.schema(), &values)?;
        if !builder.add_condition(condition)? {
            return Ok(None);
        }
    }
    // The ordinality is the last column, and is NULL exactly in the rows that are padded.
    let is_matched = builder.plan.schema().columns().pop().map(|ordinality| Expr::from(ordinality).is_not_null());
    let mut output: Vec<Expr> = join.left.schema().columns().into_iter().map(Expr::Column).collect();
    for (value, Column { relation, name, .. }) in values.into_iter().zip(join.right.schema().columns()) {
        let value = match &is_matched {
            Some(is_matched) if is_outer => when(is_matched.clone(), value).end()?,
            _ => value,
        };
        output.push(value.alias_qualified(relation, name));
    }
    Ok(Some(LogicalPlan::Projection(Projection::try_new(output, Arc::new(builder.plan))?)))
}

/// Rebuilds the right side of a join on top of its left side.
struct ChainBuilder<'a> {
    left: &'a DFSchema,
    plan: LogicalPlan,
    is_outer: bool,
    call_count: usize,
}

impl ChainBuilder<'_> {
    /// Appends the calls and filters of `right`, and returns its columns as expressions over `self.plan`.
    ///
    /// Only one projection may compute, since each further one could double the size of those expressions.
    fn append(&mut self, right: &LogicalPlan, may_compute: bool) -> Result<Option<Vec<Expr>>> {
        let (input, computes) = match right {
            LogicalPlan::EmptyRelation(empty) => return Ok(empty.produce_one_row.then(Vec::new)),
            LogicalPlan::Subquery(subquery) => return self.append(&subquery.subquery, may_compute),
            LogicalPlan::SubqueryAlias(alias) => return self.append(&alias.input, may_compute),
            LogicalPlan::Projection(Projection { expr, input, .. }) => {
                (input, expr.iter().any(|value| !matches!(value.clone().unalias_nested().data, Expr::Column(_))))
            }
            LogicalPlan::Filter(filter) => (&filter.input, false),
            _ if let Some(join) = LateralJoin::of(right) => (&join.input, false),
            _ => return Ok(None),
        };
        // A projected value is substituted for each of its uses, so a volatile one would differ between them.
        let is_unsupported =
            |expr: &Expr| computes && expr.is_volatile() || expr.exists(|part| Ok(is_subquery(part))).unwrap_or(true);
        if computes && !may_compute || right.expressions().iter().any(is_unsupported) {
            return Ok(None);
        }
        let Some(mut values) = self.append(input, may_compute && !computes)? else { return Ok(None) };
        if let Some(join) = LateralJoin::of(right) {
            // A left join pads once for all that its right side does, which only one call's ON can express.
            if self.is_outer && (self.call_count > 0 || join.outer) {
                return Ok(None);
            }
            self.call_count += 1;
            let arguments = join.arguments.iter().map(|argument| self.rebase(argument, input.schema(), &values));
            let arguments = arguments.collect::<Result<_>>()?;
            let call = join.call.copy_for_subquery(self.plan.schema(), self.is_outer);
            let columns = call.columns.iter().take(join.call.columns.len());
            values.extend(columns.map(|field| Expr::Column(Column::new(Some(call.qualifier.clone()), field.name()))));
            let on = join.condition()?.map(|on| self.rebase(&on, &join.joined_schema()?, &values)).transpose()?;
            let rebuilt =
                LateralJoin::try_new(self.plan.clone().into(), call.into(), arguments, join.outer || self.is_outer)?;
            self.plan = on.into_iter().try_fold(rebuilt, LateralJoin::and_on)?.into();
            return Ok(Some(values));
        }
        let expressions = right.expressions().into_iter().map(|expr| self.rebase(&expr, input.schema(), &values));
        let mut expressions: Vec<Expr> = expressions.collect::<Result<_>>()?;
        match expressions.pop_if(|_| matches!(right, LogicalPlan::Filter(_))) {
            Some(condition) => Ok(self.add_condition(condition)?.then_some(values)),
            None => Ok(Some(expressions)),
        }
    }

    /// Returns false if `condition` would have to be in the `ON` of a left join, and cannot be.
    fn add_condition(&mut self, condition: Expr) -> Result<bool> {
        self.plan = match LateralJoin::of(&self.plan) {
            _ if !self.is_outer => LogicalPlan::Filter(Filter::try_new(condition, self.plan.clone().into())?),
            Some(join) if self.call_count == 1 && !reaches_outside(&condition)? => {
                join.clone().and_on(condition)?.into()
            }
            _ => return Ok(false),
        };
        Ok(true)
    }

    /// `expr`, whose columns are those of `schema` with the given `values`, as an expression over `self.plan`.
    fn rebase(&self, expr: &Expr, schema: &DFSchema, values: &[Expr]) -> Result<Expr> {
        let localize = |part| match part {
            Expr::OuterReferenceColumn(_, column) if self.left.has_column(&column) => {
                Ok(Transformed::yes(Expr::Column(column)))
            }
            other => Ok(Transformed::no(other)),
        };
        substitute_columns(expr.clone().unalias_nested().data, schema, values)?.transform_up(localize).data()
    }
}

/// Replaces each column of `schema` by the expression at its index in `values`.
fn substitute_columns(expr: Expr, schema: &DFSchema, values: &[Expr]) -> Result<Expr> {
    let substitute = |part| match &part {
        Expr::Column(column) if let Some(index) = schema.maybe_index_of_column(column) => {
            Ok(Transformed::yes(values[index].clone()))
        }
        _ => Ok(Transformed::no(part)),
    };
    expr.transform_up(substitute).data()
}
