//! On the scheduler: converts a client's logical plan into a physical plan that Ballista can divide into stages.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{RecordBatch, RecordBatchOptions};
use async_trait::async_trait;
use ballista_scheduler::cluster::ClusterState;
use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, Result as DataFusionResult};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::joins::NestedLoopJoinExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, displayable, replace_children_if_necessary};
use tokio::time::{Instant, sleep};
use udtf_common::{Error, Result};
use udtf_datafusion::lateral::LateralExec;
use udtf_engine::scan::ScanExec;

use crate::node;
use crate::node::Node;
use crate::operator::{OperatorKind, PartitionSpec, PortableExec, PortableJoin};
use crate::output::Output;
use crate::portable::PortableScan;
use crate::submission::Submission;
use crate::window_functions::replace_window_functions;

/// How long a job waits for the first executor to register.
const EXECUTOR_REGISTRATION_TIMEOUT: Duration = Duration::from_secs(5);

type Plan = Arc<dyn ExecutionPlan>;

pub struct ClusterPlanner {
    pub cluster_state: Arc<dyn ClusterState>,
}

#[async_trait]
impl QueryPlanner for ClusterPlanner {
    async fn create_physical_plan(&self, plan: &LogicalPlan, session: &dyn Session) -> DataFusionResult<Plan> {
        let node = Node::from_config(session.config())?;
        self.plan_submission(plan, session).await.map_err(|error| node.encode_error(error))
    }
}

impl ClusterPlanner {
    async fn plan_submission(&self, plan: &LogicalPlan, session: &dyn Session) -> Result<Plan> {
        let submission = match plan {
            LogicalPlan::Extension(extension) => extension.node.as_any().downcast_ref(),
            _ => None,
        };
        let Submission { query, output } =
            submission.ok_or_else(|| Error::unsupported("the plan was not submitted by a udtf client"))?;
        self.wait_for_executor().await?;
        let state = node::create_session_builder(session.config().clone()).build();
        // The protobuf form loses some of the client's optimizations: limits on scans, and unions of more than two
        // inputs.
        let query = replace_window_functions(state.optimizer().optimize(query.clone(), &state, |_, _| {})?)?;
        let local_plan = state.query_planner().create_physical_plan(&query, &state).await?;
        let mut plan = local_plan.transform_up(|plan| Ok(Transformed::yes(distribute_operator(plan)?)))?.data;
        if let Some(output) = output {
            plan = plan_write(plan, output)?;
        }
        // Ballista lists a partition of the final stage twice after retrying it, and does not retry it if its executor
        // is lost after the last task. A final stage with one task avoids both.
        Ok(merge_partitions(plan))
    }

    async fn wait_for_executor(&self) -> Result<()> {
        let deadline = Instant::now() + EXECUTOR_REGISTRATION_TIMEOUT;
        while self.cluster_state.registered_executor_metadata().await.is_empty() {
            if Instant::now() > deadline {
                return Err(Error::config("the cluster has no executors")
                    .help("start one with `udtf cluster executor --scheduler HOST:PORT`"));
            }
            sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }
}

/// Rewrites the root operator of `plan` so that its partitions can run in separate processes.
fn distribute_operator(plan: Plan) -> Result<Plan> {
    let describe_plan = || displayable(plan.as_ref()).one_line().to_string().trim_end().to_owned();
    let fields = plan.schema().fields.clone();
    if let Some(scan) = plan.downcast_ref::<ScanExec>() {
        let partition_specs = create_partition_specs(&plan)
            .zip(PortableScan::new(scan)?.into_partition_scans())
            .map(|(partition_spec, scan)| PartitionSpec { scan: Some(scan), ..partition_spec });
        return PortableExec::create_plan(describe_plan(), fields, OperatorKind::Scan, partition_specs, None);
    }
    if let Some(lateral) = plan.downcast_ref::<LateralExec>() {
        let (kind, input) =
            (OperatorKind::Join(Box::new(PortableJoin::new(&lateral.spec)?)), plan.children().pop().cloned());
        return PortableExec::create_plan(describe_plan(), fields, kind, create_partition_specs(&plan), input);
    }
    if needs_single_right_partition(&plan)
        && let [left, right] = plan.children()[..]
    {
        // Ballista optimizes each stage again, and keeps a merge only below an operator that requires one partition.
        let merged_right = Arc::new(GlobalLimitExec::new(merge_partitions(Arc::clone(right)), 0, None));
        return Ok(replace_children_if_necessary(Arc::clone(&plan), vec![Arc::clone(left), merged_right])?);
    }
    // Below a union, Ballista replaces these leaves in some tasks, and then cannot aggregate the tasks' metrics.
    if fields.is_empty() && plan.is::<PlaceholderRowExec>() || plan.is::<EmptyExec>() {
        let one_row_options = RecordBatchOptions::new().with_row_count(Some(1));
        let row = plan
            .is::<PlaceholderRowExec>()
            .then(|| RecordBatch::try_new_with_options(plan.schema(), vec![], &one_row_options));
        return Ok(MemorySourceConfig::try_new_exec(&[Vec::from_iter(row.transpose()?)], plan.schema(), None)?);
    }
    Ok(plan)
}

/// Returns true if `plan` is a nested loop join whose partitions track matched left rows in shared memory. Ballista
/// repartitions hash joins of these types by their keys.
fn needs_single_right_partition(plan: &Plan) -> bool {
    use JoinType::{Full, Left, LeftAnti, LeftMark, LeftSemi};
    let nested_loop_join_type = plan.downcast_ref::<NestedLoopJoinExec>().map(NestedLoopJoinExec::join_type);
    matches!(nested_loop_join_type, Some(Left | Full | LeftSemi | LeftAnti | LeftMark))
}

fn plan_write(mut input: Plan, output: &Output) -> Result<Plan> {
    let mut description = "DiscardExec".to_owned();
    if let Output::Table { sink, .. } = output {
        description = format!("WriteExec: table={}", sink.table.name);
        if !sink.create_sink(&sink.table.to_spec()?)?.is_parallel() {
            input = merge_partitions(input);
        }
    }
    PortableExec::create_plan(
        description,
        Output::create_schema().fields.clone(),
        OperatorKind::Write(output.clone()),
        create_partition_specs(&input),
        Some(input),
    )
}

fn create_partition_specs(plan: &Plan) -> impl Iterator<Item = PartitionSpec> + use<> {
    let partition_count = plan.output_partitioning().partition_count();
    (0..partition_count).map(move |index| PartitionSpec { index, partition_count, scan: None })
}

fn merge_partitions(plan: Plan) -> Plan {
    if plan.output_partitioning().partition_count() == 1 { plan } else { Arc::new(CoalescePartitionsExec::new(plan)) }
}

impl fmt::Debug for ClusterPlanner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ClusterPlanner")
    }
}
