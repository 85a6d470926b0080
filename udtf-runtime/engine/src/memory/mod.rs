//! The memory limit of aggregates, sorts, windows and joins.

mod limit;
mod pool;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use datafusion::error::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
pub use limit::parse_limit;
use pool::LimitedPool;

/// A merge of spill files holds batches of each. A sort of wide rows lowers this further.
const MAX_MERGE_FAN_IN: usize = 16;

/// A memory limit. Clones share it.
#[derive(Clone, Debug)]
pub struct MemoryBudget(Arc<LimitedPool>);

impl Default for MemoryBudget {
    /// The one budget of all the sessions in this process that have no limit of their own.
    fn default() -> Self {
        static DEFAULT: LazyLock<MemoryBudget> = LazyLock::new(|| MemoryBudget::new(limit::compute_default_limit()));
        DEFAULT.clone()
    }
}

impl MemoryBudget {
    pub fn new(limit_bytes: u64) -> Self {
        Self(Arc::new(LimitedPool::new(limit_bytes.try_into().unwrap_or(usize::MAX))))
    }

    /// Creates a runtime that spills into `spill_directory`, by default the system's temporary directory.
    pub fn create_runtime(&self, spill_directory: Option<&Path>) -> Result<Arc<RuntimeEnv>> {
        let builder = RuntimeEnvBuilder::new().with_memory_pool(Arc::clone(&self.0) as _);
        let builder = spill_directory.into_iter().fold(builder, RuntimeEnvBuilder::with_temp_file_path);
        builder.with_max_temp_directory_size(u64::MAX).with_max_spill_merge_fan_in(MAX_MERGE_FAN_IN).build_arc()
    }

    /// Makes the operators of a session reserve their memory from this budget.
    pub fn install(&self, mut builder: SessionStateBuilder) -> SessionStateBuilder {
        let execution = &mut builder.config().get_or_insert_default().options_mut().execution;
        // Each partition of a sort reserves this much before its first row.
        let partition_share = self.0.limit / 8 / execution.target_partitions.max(1);
        execution.sort_spill_reservation_bytes = execution.sort_spill_reservation_bytes.min(partition_share);
        builder.with_runtime_env(self.create_runtime(None).expect("a runtime without a spill directory does no I/O"))
    }
}
