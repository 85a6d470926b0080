//! On the client: rewrites an optimized plan into a form that protobuf and Ballista support, and runs it.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result as DataFusionResult, ScalarValue};
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Projection, Subquery, Values, lit,
};
use datafusion_proto::logical_plan::AsLogicalPlan;
use datafusion_proto::protobuf::LogicalPlanNode;
use prost::Message;
use udtf_common::{Error, Result};
use udtf_datafusion::expr::names::rewrite_keeping_names;
use udtf_sql::optimizer::{OrderNeed, order_need};

use crate::client::{ClusterClient, JobRequest, JobResult};
use crate::logical_codec::LogicalCodec;
use crate::output::Output;
use crate::submission::Submission;
use crate::wire::MAX_MESSAGE_BYTES;

pub async fn run_submission(
    client: &ClusterClient,
    mut submission: Submission,
    parallelism: Option<NonZeroUsize>,
) -> Result<JobResult> {
    // DataFusion passes the value of an uncorrelated scalar subquery through shared memory, so each runs as a separate
    // job.
    while let Some(subquery) = find_scalar_subquery(&submission.query)? {
        let query = LogicalPlanBuilder::from(Arc::clone(&subquery.subquery)).limit(0, Some(2))?.build()?;
        let result = Box::pin(run_submission(client, Submission { query, output: None }, parallelism)).await?;
        let value = extract_scalar_value(&subquery, &result.rows.collect::<Result<Vec<_>, _>>()?)?;
        submission.query = replace_subquery(submission.query, &subquery, &value)?;
    }
    let needs_total_order = order_need(&submission.query, parallelism.is_some())? == OrderNeed::Whole;
    let request = JobRequest {
        writes_table: matches!(submission.output, Some(Output::Table { .. })),
        parallelism: if needs_total_order { Some(NonZeroUsize::MIN) } else { parallelism },
        plan: encode_submission(submission)?,
    };
    let result = client.run_job(&request).await?;
    match result.metrics.count_skipped_calls() {
        0 => {}
        1 => tracing::warn!("skipped 1 failed call; the executors' logs give the cause"),
        call_count => tracing::warn!("skipped {call_count} failed calls; the executors' logs give the first causes"),
    }
    Ok(result)
}

fn encode_submission(Submission { query, output }: Submission) -> Result<Vec<u8>> {
    let query = query.transform_up(preserve_leaf_schema)?.data;
    let plan = LogicalPlan::Extension(Submission { query, output }.into());
    let bytes = LogicalPlanNode::try_from_logical_plan(&plan, &LogicalCodec::default())?.encode_to_vec();
    // Half of the limit is reserved for the overhead of a task's plan, which contains the same rows.
    if bytes.len() > MAX_MESSAGE_BYTES / 2 {
        return Err(Error::resources_exhausted(format_args!(
            "the plan is larger than a cluster's limit of {} MiB",
            (MAX_MESSAGE_BYTES / 2) >> 20
        ))
        .help("put the rows of VALUES into a file"));
    }
    Ok(bytes)
}

/// Adds a projection that restores the schema of `VALUES` or of an empty relation, which the protobuf form omits.
fn preserve_leaf_schema(plan: LogicalPlan) -> DataFusionResult<Transformed<LogicalPlan>> {
    let schema = Arc::clone(plan.schema());
    let (leaf, values): (_, Vec<Expr>) = match plan {
        LogicalPlan::Values(Values { values, .. }) => {
            let leaf = LogicalPlanBuilder::values(values)?;
            let columns = leaf.schema().columns().into_iter().map(Expr::Column).collect();
            (leaf, columns)
        }
        LogicalPlan::EmptyRelation(empty) if !schema.fields().is_empty() => {
            let nulls = schema.fields().iter().map(|field| ScalarValue::try_new_null(field.data_type()).map(lit));
            (LogicalPlanBuilder::empty(empty.produce_one_row), nulls.collect::<DataFusionResult<_>>()?)
        }
        other => return Ok(Transformed::no(other)),
    };
    let mut columns = Vec::new();
    for (value, (table, field)) in values.into_iter().zip(schema.iter()) {
        columns.push(value.cast_to(field.data_type(), leaf.schema())?.alias_qualified(table.cloned(), field.name()));
    }
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(leaf.build()?))?)))
}

fn find_scalar_subquery(plan: &LogicalPlan) -> DataFusionResult<Option<Subquery>> {
    let mut found = None;
    let mut visit_expr = |expr: &Expr| match expr {
        Expr::ScalarSubquery(subquery) if subquery.outer_ref_columns.is_empty() => {
            found = Some(subquery.clone());
            Ok(TreeNodeRecursion::Stop)
        }
        _ => Ok(TreeNodeRecursion::Continue),
    };
    plan.apply(|node| node.apply_expressions(|expr| expr.apply(&mut visit_expr)))?;
    Ok(found)
}

fn extract_scalar_value(subquery: &Subquery, batches: &[RecordBatch]) -> Result<ScalarValue> {
    let mut rows = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
    Ok(match (rows.next(), rows.next()) {
        (None, _) => ScalarValue::try_new_null(subquery.subquery.schema().field(0).data_type())?,
        (Some((batch, row)), None) => ScalarValue::try_from_array(batch.column(0), row)?,
        _ => return Err(Error::data("a scalar subquery returned more than one row")),
    })
}

fn replace_subquery(plan: LogicalPlan, subquery: &Subquery, value: &ScalarValue) -> DataFusionResult<LogicalPlan> {
    let replace_expr = |expr| match &expr {
        Expr::ScalarSubquery(other) if other == subquery => Ok(Transformed::yes(lit(value.clone()))),
        _ => Ok(Transformed::no(expr)),
    };
    plan.transform_up(|node| rewrite_keeping_names(node, |expr| expr.transform_down(replace_expr))).data()
}
