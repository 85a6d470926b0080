//! On an executor: wraps Ballista's execution engine.
//!
//! The wrapper cancels a task when its job ends, encodes its error for the client, and adds the executor's name to its
//! metrics.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::DataType;
use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::error::BallistaError;
use ballista_core::execution_plans::ShuffleWriterExec;
use ballista_core::serde::protobuf::ShuffleWritePartition;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine, QueryStageExecutor};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::error::DataFusionError;
use datafusion::execution::config::SessionConfig;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::{Count, Metric, MetricValue, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, replace_children_if_necessary,
};
use futures::{StreamExt, stream};
use tokio_util::sync::CancellationToken;
use udtf_datafusion::memory::track_buffers;

use crate::address::SchedulerConnection;
use crate::node::Node;

/// The interval at which a task polls the status of its job.
pub const JOB_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The name prefix of the metric that counts the tasks of one executor.
pub const TASK_COUNT_METRIC_PREFIX: &str = "tasks on ";

pub struct TaskEngine {
    node: Arc<Node>,
    scheduler: SchedulerConnection,
    shutdown: CancellationToken,
    /// Keyed by job, stage and task id. A restarted stage reuses its task ids, and therefore their file names.
    attempts: Mutex<HashMap<(JobId, usize, usize), Weak<TaskAttempt>>>,
}

#[derive(Debug)]
struct TaskAttempt {
    cancellation: CancellationToken,
    completion: CancellationToken,
}

impl TaskEngine {
    pub fn new(node: Arc<Node>, scheduler: SchedulerConnection, shutdown: CancellationToken) -> Self {
        Self { node, scheduler, shutdown, attempts: Mutex::default() }
    }
}

impl ExecutionEngine for TaskEngine {
    fn create_query_stage_exec(
        &self,
        job_id: JobId,
        stage: usize,
        task_id: usize,
        output_partitions: Vec<usize>,
        writer: Arc<dyn ExecutionPlan>,
        work_dir: &str,
        config: &SessionConfig,
    ) -> Result<Arc<dyn QueryStageExecutor>> {
        let attempt =
            Arc::new(TaskAttempt { cancellation: self.shutdown.child_token(), completion: CancellationToken::new() });
        let mut attempts = self.attempts.lock().unwrap_or_else(PoisonError::into_inner);
        attempts.retain(|_, attempt| attempt.strong_count() > 0);
        let previous_attempt = attempts.insert((job_id.clone(), stage, task_id), Arc::downgrade(&attempt));
        drop(attempts);

        // The shuffle writer for a repartitioning compacts string views itself.
        let (cancellation, compacts_views) = (attempt.cancellation.clone(), writer.is::<ShuffleWriterExec>());
        let wrap_input = |input: &Arc<_>| {
            Arc::new(CancellableExec { input: Arc::clone(input), cancellation: cancellation.clone(), compacts_views })
                as _
        };
        let writer = track_buffers(writer)?;
        let children = writer.children().into_iter().map(wrap_input).collect();
        let writer = replace_children_if_necessary(writer, children)?;
        let engine = DefaultExecutionEngine::new();
        Ok(Arc::new(Task {
            stage: engine.create_query_stage_exec(
                job_id.clone(),
                stage,
                task_id,
                output_partitions,
                writer,
                work_dir,
                config,
            )?,
            job_id,
            node: Arc::clone(&self.node),
            scheduler: self.scheduler.clone(),
            attempt,
            previous_attempt: previous_attempt.and_then(|previous_attempt| previous_attempt.upgrade()),
        }))
    }
}

#[derive(Debug)]
struct Task {
    stage: Arc<dyn QueryStageExecutor>,
    job_id: JobId,
    node: Arc<Node>,
    scheduler: SchedulerConnection,
    attempt: Arc<TaskAttempt>,
    previous_attempt: Option<Arc<TaskAttempt>>,
}

impl Task {
    /// Cancels the attempt when its job ends. With pull scheduling, the scheduler does not notify executors of that.
    async fn cancel_when_job_ends(&self) -> ! {
        loop {
            tokio::time::sleep(JOB_POLL_INTERVAL).await;
            // The scheduler keeps its jobs in memory, so the job has also ended if the request fails.
            let status = self.scheduler.get_job_status(self.job_id.as_str()).await;
            if !matches!(status, Ok(Some(Status::Running(_) | Status::Queued(_)))) {
                self.attempt.cancellation.cancel();
            }
        }
    }
}

#[async_trait]
impl QueryStageExecutor for Task {
    async fn execute_query_stage(
        &self,
        task_id: usize,
        context: Arc<TaskContext>,
    ) -> Result<Vec<ShuffleWritePartition>> {
        let _completion_guard = self.attempt.completion.drop_guard_ref();
        if let Some(previous_attempt) = &self.previous_attempt {
            previous_attempt.cancellation.cancel();
            previous_attempt.completion.cancelled().await;
        }
        let result = tokio::select! {
            result = self.stage.execute_query_stage(task_id, context) => result,
            never = self.cancel_when_job_ends() => never,
        };
        result.map_err(|error| {
            if self.attempt.cancellation.is_cancelled() {
                // The scheduler reassigns a cancelled task to another executor, if its job is still running.
                return BallistaError::Cancelled.into_datafusion();
            }
            self.encode_error(error)
        })
    }

    fn collect_plan_metrics(&self) -> Vec<MetricsSet> {
        let mut metrics = self.stage.collect_plan_metrics();
        let count = Count::new();
        count.add(1);
        let value = MetricValue::Count { name: format!("{TASK_COUNT_METRIC_PREFIX}{}", self.node.name).into(), count };
        if let Some(writer) = metrics.first_mut() {
            writer.push(Arc::new(Metric::new(value, Some(0))));
        }
        metrics
    }
}

impl Task {
    fn encode_error(&self, error: DataFusionError) -> DataFusionError {
        // The root may be the source of a udtf error, so encoding it would lose that error's context and help.
        let mut unwrapped = &error;
        while let DataFusionError::External(cause) = unwrapped.find_root() {
            match cause.downcast_ref() {
                Some(BallistaError::DataFusionError(inner)) => unwrapped = inner,
                // This error makes the scheduler recompute the task's input.
                Some(BallistaError::FetchFailed(..)) => return error,
                _ => break,
            }
        }
        self.node.encode_error(unwrapped)
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.stage, f)
    }
}

/// Propagates cancellation to the tokio tasks that a stage's shuffle writer spawns, by ending their input.
///
/// It reports no metrics, so that a task's metrics still match the operators of the scheduler's plan.
#[derive(Clone, Debug)]
struct CancellableExec {
    input: Arc<dyn ExecutionPlan>,
    cancellation: CancellationToken,
    compacts_views: bool,
}

impl DisplayAs for CancellableExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for CancellableExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let input = children.pop().ok_or_else(|| internal_datafusion_err!("CancellableExec requires one input"))?;
        Ok(Arc::new(Self { input, ..Self::clone(&self) }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (cancellation, compacts_views) = (self.cancellation.clone(), self.compacts_views);
        let batches = self.input.execute(partition, context)?.take_until(cancellation.clone().cancelled_owned());
        let batches = batches.map(move |batch| if compacts_views { compact_views(batch?) } else { batch });
        // A cancelled task must fail, because its output is incomplete.
        let cancellation_error = stream::once(async move { cancellation.is_cancelled() })
            .filter_map(async |is_cancelled| is_cancelled.then(|| Err(BallistaError::Cancelled.into_datafusion())));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.chain(cancellation_error))))
    }
}

/// Compacts string and binary views, because Arrow's IPC format writes every referenced buffer in full.
fn compact_views(batch: RecordBatch) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(|column| match column.data_type() {
        DataType::Utf8View => Arc::new(column.as_string_view().gc()) as ArrayRef,
        DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
        _ => Arc::clone(column),
    });
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(batch.schema(), columns.collect(), &options)?)
}
