//! The extension point through which bounded queries run outside this process.

use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::logical_expr::LogicalPlan;
use udtf_common::Result;
use udtf_common::settings::Settings;

use super::{Destination, Rows};

/// Runs bounded queries on behalf of a local job.
#[async_trait]
pub trait BatchExecutor: Debug + Send + Sync {
    /// Replaces `plan` by a scan of the remote result, and `destination` by the sink that consumes that result.
    fn delegate(
        self: Arc<Self>,
        plan: &mut LogicalPlan,
        destination: &mut Destination,
        settings: &Settings,
        rows: Rows,
    ) -> Result<()>;

    /// Waits until the remote jobs that the local job abandoned have been cancelled.
    async fn wait_for_cancellations(&self);
}
