//! From the logical node to the physical operator.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::{Column, DFSchema, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{Expr, LogicalPlan, UserDefinedLogicalNode};
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{Optimizer, OptimizerRule};
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};

use super::exec::{Condition, JoinSpec, Origin};
use super::{LateralExec, LateralJoin, rules};

/// Plans lateral joins. A host with a query planner of its own adds this to that planner's extension planners.
#[derive(Debug, Default)]
pub struct LateralPlanner;

#[async_trait]
impl ExtensionPlanner for LateralPlanner {
    async fn plan_extension(
        &self,
        planner: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _logical_inputs: &[&LogicalPlan],
        physical_inputs: &[Arc<dyn ExecutionPlan>],
        session: &dyn Session,
        planning: &PhysicalPlanningContext,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let (Some(join), [input]) = (node.as_any().downcast_ref::<LateralJoin>(), physical_inputs) else {
            return Ok(None);
        };
        let spec = plan_join(join, |expr, schema| planner.create_physical_expr(expr, schema, session, planning))?;
        Ok(Some(Arc::new(LateralExec::new(Arc::clone(input), spec))))
    }
}

#[async_trait]
impl QueryPlanner for LateralPlanner {
    async fn create_physical_plan(&self, plan: &LogicalPlan, session: &dyn Session) -> Result<Arc<dyn ExecutionPlan>> {
        DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(Self)]).create_physical_plan(plan, session).await
    }
}

/// Teaches a session to optimize and run lateral joins. A query planner that it already has is left in place.
pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    let rules = &mut builder.optimizer().get_or_insert_with(Optimizer::new).rules;
    for rule in rules.iter_mut().filter(|rule| rule.name() == PushDownFilter::new().name()) {
        *rule = Arc::new(rules::PushDownFilter(Arc::clone(rule)));
    }
    rules.push(Arc::new(rules::PruneOutput));
    builder.query_planner().get_or_insert_with(|| Arc::new(LateralPlanner));
    builder
}

/// What the operator of `join` computes, with expressions made by `physical`.
pub fn plan_join(
    join: &LateralJoin,
    physical: impl Fn(&Expr, &DFSchema) -> Result<Arc<dyn PhysicalExpr>>,
) -> Result<JoinSpec> {
    let joined = join.joined_schema()?;
    let left_width = join.input.schema().fields().len();
    let origin = |column: &Column| -> Result<Origin> {
        let index = joined.index_of_column(column)?;
        Ok(match index.checked_sub(left_width) {
            None => Origin::Left(index),
            Some(_) if join.call.with_ordinality && index + 1 == joined.fields().len() => Origin::Ordinality,
            Some(index) => Origin::Call(index),
        })
    };
    let on = join.condition()?.map(|predicate| -> Result<Condition> {
        // The predicate sees only the columns that it reads, so no others are built for the rows that fail it.
        let mut read: Vec<&Column> = predicate.column_refs().into_iter().collect();
        read.sort();
        let fields = read.iter().map(|column| {
            joined.qualified_field_from_column(column).map(|(table, field)| (table.cloned(), Arc::clone(field)))
        });
        let schema = DFSchema::new_with_metadata(fields.collect::<Result<_>>()?, joined.metadata().clone())?;
        Ok(Condition {
            predicate: physical(&predicate, &schema)?,
            columns: read.into_iter().map(origin).collect::<Result<_>>()?,
        })
    });
    Ok(JoinSpec {
        call: Arc::clone(&join.call),
        arguments: join
            .arguments
            .iter()
            .map(|argument| physical(argument, join.input.schema()))
            .collect::<Result<_>>()?,
        outer: join.outer,
        on: on.transpose()?,
        output: UserDefinedLogicalNode::schema(join).columns().iter().map(origin).collect::<Result<_>>()?,
        lock_step: false,
    })
}
