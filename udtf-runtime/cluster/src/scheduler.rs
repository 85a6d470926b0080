//! The scheduler process.

use std::net::SocketAddr;
use std::sync::Arc;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_scheduler::cluster::memory::{InMemoryClusterState, InMemoryJobState};
use ballista_scheduler::cluster::{BallistaCluster, ClusterState};
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::{create_scheduler, start_grpc_service_with_listener};
use datafusion::execution::config::SessionConfig;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use futures::FutureExt;
use tokio::net::TcpListener;
use udtf_common::{Error, ErrorKind, Result};
use udtf_sql::catalog::Functions;

use crate::address::SchedulerAddress;
use crate::logical_codec::LogicalCodec;
use crate::node;
use crate::node::Node;
use crate::physical_codec::PhysicalCodec;
use crate::planner::ClusterPlanner;
use crate::wire::MAX_MESSAGE_BYTES;

/// A busy executor sends a heartbeat every 5 seconds, so it expires after two missed heartbeats.
const EXECUTOR_TIMEOUT_SECONDS: u64 = 10;

/// Runs a scheduler on `bind` until `stop` completes. It plans jobs with `functions`.
///
/// `on_ready` is called with the bound address once the scheduler accepts connections.
pub async fn serve_scheduler(
    bind: &SchedulerAddress,
    functions: Functions,
    on_ready: impl FnOnce(SocketAddr),
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let create_listen_error =
        |cause| Error::from_source(ErrorKind::Io, cause).context(format_args!("cannot listen on {bind}"));
    let listener = TcpListener::bind(bind.to_string()).await.map_err(create_listen_error)?;
    let address = listener.local_addr().map_err(create_listen_error)?;
    let node = Arc::new(Node { name: format!("scheduler {address}"), functions });
    let config = SchedulerConfig {
        // Executors poll for tasks and report their free cores. With push scheduling, the scheduler counts the cores
        // itself, and leaks those of the tasks that it resets after losing an executor.
        scheduling_policy: TaskSchedulingPolicy::PullStaged,
        executor_timeout_seconds: EXECUTOR_TIMEOUT_SECONDS,
        expire_dead_executor_interval_seconds: 1,
        no_executors_grace_period_seconds: 0,
        finished_job_state_clean_up_interval_seconds: 300,
        grpc_server_max_decoding_message_size: MAX_MESSAGE_BYTES as u32,
        grpc_server_max_encoding_message_size: MAX_MESSAGE_BYTES as u32,
        override_logical_codec: Some(Arc::new(LogicalCodec::default())),
        override_physical_codec: Some(Arc::new(PhysicalCodec::default())),
        ..SchedulerConfig::default()
    };
    let cluster = create_cluster(&config.scheduler_id, Arc::clone(&node));
    let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, Arc::new(config));
    let scheduler = scheduler.await.map_err(|cause| Error::from_source(ErrorKind::Io, cause))?;
    on_ready(address);
    tokio::select! {
        result = start_grpc_service_with_listener(listener, scheduler) => {
            result.map_err(|cause| Error::from_source(ErrorKind::Io, cause))
        }
        () = stop => Ok(()),
    }
}

fn create_cluster(scheduler_id: &str, node: Arc<Node>) -> BallistaCluster {
    let cluster_state: Arc<dyn ClusterState> = Arc::new(InMemoryClusterState::default());
    let planner = Arc::new(ClusterPlanner { cluster_state: Arc::clone(&cluster_state) });
    let create_session = move |config: SessionConfig| {
        // `ClusterPlanner` runs the optimizer on the query below the `Submission` node.
        let builder =
            node::create_session_builder(config).with_analyzer_rules(Vec::new()).with_optimizer_rules(Vec::new());
        Ok(builder.with_query_planner(planner.clone()).build())
    };
    let state_for_config = Arc::clone(&cluster_state);
    let create_config = move || match count_cores(state_for_config.as_ref()) {
        0 => node.create_config(),
        core_count => node.create_config().with_target_partitions(core_count),
    };
    BallistaCluster::new(
        cluster_state,
        Arc::new(InMemoryJobState::new(scheduler_id, Arc::new(create_session), Arc::new(create_config))),
    )
}

fn count_cores(cluster_state: &dyn ClusterState) -> usize {
    // The state is in memory, so the future is ready immediately.
    let executor_metadata = cluster_state.registered_executor_metadata().now_or_never().unwrap_or_default();
    executor_metadata.iter().map(|executor| executor.specification.vcores as usize).sum()
}
