//! The state and session configuration that the scheduler and the executors have in common.

use std::fmt;
use std::sync::Arc;

use ballista_core::config::{self as key, BallistaConfig};
use ballista_core::extension::{ballista_aggregate_functions, ballista_scalar_functions, ballista_window_functions};
use datafusion::error::DataFusionError;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::config::SessionConfig;
use udtf_common::settings::Settings;
use udtf_common::{Error, Result};
use udtf_engine::session::state_builder;
use udtf_sql::catalog::Functions;

use crate::error_codec;
use crate::window_functions::create_variants;

pub struct Node {
    /// The role and address, such as `executor 127.0.0.1:40123`.
    pub name: String,
    /// The function registry. It is fixed at startup, so a plan cannot make the node load a library.
    pub functions: Functions,
}

impl Node {
    /// Returns the node that [`Self::create_config`] stored in `config`.
    pub fn from_config(config: &SessionConfig) -> Result<Arc<Self>> {
        config.get_extension().ok_or_else(|| Error::internal("the session does not belong to a cluster node"))
    }

    /// Prefixes `error` with the node's name, and encodes it for the client.
    pub fn encode_error(&self, error: impl Into<Error>) -> DataFusionError {
        error_codec::encode_error(error.into().context(&self.name))
    }

    /// Returns the configuration of a local session, without the optimizations that need all partitions in one process.
    pub fn create_config(self: &Arc<Self>) -> SessionConfig {
        let local_config = state_builder(&Settings::default()).config().take().unwrap_or_default();
        local_config
            .with_extension(Arc::clone(self))
            .with_option_extension(BallistaConfig::default())
            .with_round_robin_repartition(false)
            .with_repartition_file_scans(false)
            .set_bool("datafusion.optimizer.enable_dynamic_filter_pushdown", false)
            // Ballista may repartition a join that was planned to collect its left side, without updating the partition
            // count of the operators above it.
            .set_usize("datafusion.optimizer.hash_join_single_partition_threshold", 0)
            .set_usize("datafusion.optimizer.hash_join_single_partition_threshold_rows", 0)
            // The adaptive planner would replace `ClusterPlanner`.
            .set_bool(key::BALLISTA_ADAPTIVE_PLANNER_ENABLED, false)
            .set_usize(key::BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK, 1)
            .set_usize(key::BALLISTA_CLIENT_IO_RETRY_WAIT_TIME_MS, 300)
    }
}

/// Returns a session builder that resolves every function in a plan by name.
pub fn create_session_builder(config: SessionConfig) -> SessionStateBuilder {
    let mut builder = state_builder(&Settings::default()).with_config(config);
    // The optimizer inserts DataFusion's built-in functions into plans.
    builder.scalar_functions().get_or_insert_default().splice(..0, ballista_scalar_functions());
    builder.aggregate_functions().get_or_insert_default().splice(..0, ballista_aggregate_functions());
    let window_functions = builder.window_functions().get_or_insert_default();
    window_functions.splice(..0, ballista_window_functions());
    window_functions.extend(Vec::from_iter(window_functions.iter().flat_map(create_variants)));
    builder
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
