//! Builds the operators of a plan that [`StreamProperties`](super::StreamProperties) has accepted.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::{DFSchema, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{Expr, FetchType, Limit, LogicalPlan, SkipType, Union};
use datafusion::physical_expr::create_physical_expr;
use datafusion::physical_expr::expressions::{Column, lit};
use datafusion::physical_plan::filter::FilterExecBuilder;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use udtf_common::Error;
use udtf_common::changes::RowKind;
use udtf_datafusion::lateral::{LateralExec, LateralJoin, Origin, plan_join};

use crate::feed::KIND_COLUMN;
use crate::flow::streams;
use crate::merge::MergeExec;
use crate::{Feed, StreamTable};

type Exec = Arc<dyn ExecutionPlan>;

/// The operators of an optimized `plan`, and the feeds of its scans.
pub async fn plan(plan: &LogicalPlan, state: &SessionState) -> Result<(Exec, Vec<Feed>)> {
    let mut builder = Builder { state, feeds: Vec::new() };
    Ok((builder.build(plan).await?, builder.feeds))
}

struct Builder<'a> {
    state: &'a SessionState,
    feeds: Vec<Feed>,
}

impl Builder<'_> {
    async fn build(&mut self, plan: &LogicalPlan) -> Result<Exec> {
        if streams(plan)?.is_empty() {
            return self.state.query_planner().create_physical_plan(plan, self.state).await;
        }
        if let (LogicalPlan::TableScan(scan), Some(table)) = (plan, StreamTable::scanned_by(plan)) {
            let projection = scan.projection.clone().unwrap_or_else(|| (0..table.schema.fields().len()).collect());
            return self.scan(table, projection);
        }
        let mut inputs = Vec::new();
        for input in plan.inputs() {
            inputs.push(Box::pin(self.build(input)).await?);
        }
        let (input, input_schema) = (Arc::clone(&inputs[0]), plan.inputs()[0].schema());
        let kind = kind_column(&input, input_schema);
        Ok(match plan {
            LogicalPlan::SubqueryAlias(_) => input,
            LogicalPlan::Union(union) => merge(union, inputs)?,
            LogicalPlan::Limit(limit) => limited(limit, input)?,
            LogicalPlan::Projection(projection) => {
                let mut columns = Vec::new();
                for (expr, field) in projection.expr.iter().zip(projection.schema.fields()) {
                    columns.push((self.expression(expr, input_schema)?, field.name().clone()));
                }
                columns.extend(kind.map(|index| passed_on(KIND_COLUMN, index)));
                Arc::new(ProjectionExec::try_new(columns, input)?)
            }
            LogicalPlan::Filter(filter) => {
                // With any larger size the filter would sit on rows until it had that many.
                let builder = FilterExecBuilder::new(self.expression(&filter.predicate, input_schema)?, input);
                Arc::new(builder.with_batch_size(1).build()?)
            }
            _ => {
                let join =
                    LateralJoin::of(plan).ok_or_else(|| internal_datafusion_err!("{} on a stream", plan.display()))?;
                let mut spec = plan_join(join, |expr, schema| self.expression(expr, schema))?;
                spec.output.extend(kind.map(Origin::Left));
                spec.lock_step = true;
                Arc::new(LateralExec::new(input, spec))
            }
        })
    }

    fn scan(&mut self, table: StreamTable, projection: Vec<usize>) -> Result<Exec> {
        let endless = !table.source.is_bounded();
        let (feed, intake) = Feed::new(table, projection);
        self.feeds.push(feed);
        let schema = Arc::clone(intake.schema());
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![Arc::new(intake)], None, [], endless, None)?))
    }

    fn expression(&self, expr: &Expr, input: &DFSchema) -> Result<Arc<dyn PhysicalExpr>> {
        create_physical_expr(expr, input, self.state.execution_props(), &PhysicalPlanningContext::default())
    }
}

/// Where the kinds are in the output of `exec`, if it has one column more than its logical plan.
fn kind_column(exec: &Exec, logical: &DFSchema) -> Option<usize> {
    let width = logical.fields().len();
    (exec.schema().fields().len() > width).then_some(width)
}

fn passed_on(name: &str, index: usize) -> (Arc<dyn PhysicalExpr>, String) {
    (Arc::new(Column::new(name, index)), name.to_owned())
}

fn merge(union: &Union, mut inputs: Vec<Exec>) -> Result<Exec> {
    let has_kinds = |input: &Exec| kind_column(input, &union.schema).is_some();
    let mut fields: Vec<_> =
        union.schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
    if let Some(changelog) = inputs.iter().find(|input| has_kinds(input)) {
        fields.push(changelog.schema().field(fields.len()).clone());
        for input in inputs.iter_mut().filter(|input| !has_kinds(input)) {
            let schema = input.schema();
            let own = schema.fields().iter().enumerate().map(|(index, field)| passed_on(field.name(), index));
            let columns = own.chain([(lit(RowKind::Insert as u8), KIND_COLUMN.to_owned())]);
            *input = Arc::new(ProjectionExec::try_new(columns, Arc::clone(input))?);
        }
    }
    Ok(Arc::new(MergeExec::new(inputs, Arc::new(Schema::new(fields)))))
}

fn limited(limit: &Limit, input: Exec) -> Result<Exec> {
    match (limit.get_skip_type()?, limit.get_fetch_type()?) {
        (SkipType::Literal(skip), FetchType::Literal(fetch)) => Ok(Arc::new(GlobalLimitExec::new(input, skip, fetch))),
        _ => Err(Error::unsupported("LIMIT and OFFSET must be constants").into()),
    }
}
