//! The parts of a FROM clause that DataFusion does not plan: calls, lateral joins, `USING`, and tables with hints.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{JoinType, Result, internal_err};
use datafusion::logical_expr::expr_rewriter::normalize_col;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::sql::sqlparser::ast::{self, Join, JoinConstraint, JoinOperator, Spanned, TableFactor, TableWithJoins};
use udtf_common::Error;
use udtf_datafusion::lateral::syntax::is_keyword;
use udtf_datafusion::lateral::{CallSite, LateralJoin, is_subquery, reaches_outside};

use super::Scope;
use super::using::{SharedColumns, has_star};

impl RelationPlanner for Scope {
    fn plan_relation(&self, factor: TableFactor, context: &mut dyn RelationPlannerContext) -> Result<RelationPlanning> {
        let (plan, alias) = match factor {
            call @ TableFactor::Function { .. } => {
                (self.join_call(build_one_row()?, call, false, context)?.into(), None)
            }
            TableFactor::NestedJoin { table_with_joins, alias }
                if table_with_joins.joins.iter().any(is_planned_here) =>
            {
                (self.plan_joins(*table_with_joins, context)?, alias)
            }
            TableFactor::Table { name, alias, .. } if self.hints_after(name.span().end).next().is_some() => {
                let hints: Vec<_> = self.hints_after(name.span().end).cloned().collect();
                let (span, name) = (name.span(), context.object_name_to_table_reference(name)?);
                let source = self.source(&name, &hints).map_err(|error| error.at_span(span))?;
                (LogicalPlanBuilder::scan(name, source, None)?.build()?, alias)
            }
            other => return Ok(RelationPlanning::Original(Box::new(other))),
        };
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias))))
    }
}

fn is_lateral_call(join: &Join) -> bool {
    matches!(
        (&join.relation, &join.join_operator),
        (TableFactor::Function { lateral: true, .. }, _)
            | (TableFactor::Function { .. }, JoinOperator::CrossApply | JoinOperator::OuterApply)
    )
}

fn shares_columns(join: &Join) -> bool {
    use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
    match &join.join_operator {
        Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on) => {
            matches!(on, JoinConstraint::Using(_) | JoinConstraint::Natural)
        }
        _ => false,
    }
}

fn is_planned_here(join: &Join) -> bool {
    is_lateral_call(join) || shares_columns(join)
}

fn build_one_row() -> Result<LogicalPlan> {
    LogicalPlanBuilder::empty(true).build()
}

fn nested(joined: TableWithJoins) -> TableFactor {
    TableFactor::NestedJoin { table_with_joins: Box::new(joined), alias: None }
}

impl Scope {
    /// Plans a chain of joins from its end, since each needs the columns of all before it.
    fn plan_joins(&self, mut chain: TableWithJoins, context: &mut dyn RelationPlannerContext) -> Result<LogicalPlan> {
        let ordinary_start = chain.joins.iter().rposition(is_planned_here).map_or(0, |position| position + 1);
        let ordinary = chain.joins.split_off(ordinary_start);
        let Some(last) = chain.joins.pop_if(|_| ordinary.is_empty()) else {
            return context.plan(nested(TableWithJoins { relation: nested(chain), joins: ordinary }));
        };
        if !is_lateral_call(&last) {
            return self.plan_using_join(chain, last, context);
        }
        let has_star = has_star(&last);
        let Join { relation: call, join_operator, .. } = last;
        let span = call.span();
        let refuse = |problem: &str| Err(Error::unsupported(problem).at_span(span).into());
        let (outer, constraint) = match join_operator {
            JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => (false, on),
            JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (true, on),
            JoinOperator::CrossApply => (false, JoinConstraint::None),
            JoinOperator::OuterApply => (true, JoinConstraint::None),
            _ => return refuse("a lateral call can only be on the right of an inner, cross or left join"),
        };
        let join = self.join_call(context.plan(nested(chain))?, call, outer, context)?;
        let on = match constraint {
            JoinConstraint::None => return Ok(join.into()),
            JoinConstraint::On(on) => context.sql_to_expr(on, &join.joined_schema()?)?,
            JoinConstraint::Using(_) | JoinConstraint::Natural => {
                let right = LateralJoin::try_new(build_one_row()?.into(), Arc::clone(&join.call), Vec::new(), false)?;
                let shared = SharedColumns::resolve(&constraint, &join.input, &right.into(), &self.planner.settings)?;
                // An inner or left join takes the value of a shared column from its left side.
                return shared.merge(join.and_on(shared.build_condition())?.into(), JoinType::Left, has_star);
            }
        };
        if on == lit(true) {
            return Ok(join.into());
        }
        let plan = LogicalPlan::from(join.clone());
        let on = normalize_col(on, &plan)?;
        // As a filter the predicate is checked to be BOOLEAN, and an inner join's can be moved about.
        let filtered = LogicalPlanBuilder::from(plan).filter(on.clone())?.build()?;
        match outer {
            false => Ok(filtered),
            true if reaches_outside(&on)? => refuse("the ON of a left lateral join cannot hold a subquery"),
            true => Ok(join.and_on(on)?.into()),
        }
    }

    /// Has DataFusion plan `join` without its `USING` or `NATURAL`, and then adds that.
    fn plan_using_join(
        &self,
        left: TableWithJoins,
        mut join: Join,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<LogicalPlan> {
        use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
        let has_star = has_star(&join);
        let (Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on)) =
            &mut join.join_operator
        else {
            return internal_err!("expected a join with a constraint");
        };
        let constraint = std::mem::replace(on, JoinConstraint::On(ast::Expr::value(ast::Value::Boolean(true))));
        let LogicalPlan::Join(mut join) =
            context.plan(nested(TableWithJoins { relation: nested(left), joins: vec![join] }))?
        else {
            return internal_err!("expected the plan of a join");
        };
        let shared = SharedColumns::resolve(&constraint, &join.left, &join.right, &self.planner.settings)?;
        join.filter = Some(shared.build_condition());
        let join_type = join.join_type;
        shared.merge(LogicalPlan::Join(join), join_type, has_star)
    }

    fn join_call(
        &self,
        left: LogicalPlan,
        call: TableFactor,
        outer: bool,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<LateralJoin> {
        let TableFactor::Function { name, args, with_ordinality, alias, .. } = call else {
            return Err(Error::plan("expected a call of a table function").at_span(call.span()).into());
        };
        let span = name.span();
        if is_keyword(&name, "TABLE") {
            return Err(Error::plan("TABLE(…) takes one call of a table function").at_span(span).into());
        }
        let function = if is_keyword(&name, "UNNEST") {
            None
        } else {
            Some(self.function(&context.object_name_to_table_reference(name)?).map_err(|error| error.at_span(span))?)
        };
        let site = CallSite::new(function, span, args, left.schema(), context)?.named(alias, with_ordinality, context);
        // A column that an earlier join's USING shares between two tables is not ambiguous.
        let site = site.map_arguments(|argument| normalize_col(argument, &left))?;
        let (call, arguments) = site.bind(left.schema(), &self.planner.settings)?;
        if arguments.iter().any(|argument| argument.exists(|part| Ok(is_subquery(part))).unwrap_or(true)) {
            let problem =
                format!("an argument of {} can only read the tables before it in its FROM clause", call.name());
            return Err(Error::unsupported(problem).at_span(span).help("join the subquery first").into());
        }
        LateralJoin::try_new(Arc::new(left), call, arguments.into_iter().map(Expr::unalias).collect(), outer)
    }
}
