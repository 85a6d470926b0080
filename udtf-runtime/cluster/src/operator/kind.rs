//! The kinds of serializable operators, and how an executor runs one partition of each.

use std::sync::Arc;

use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{TryFutureExt, stream};
use serde::{Deserialize, Serialize};
use udtf_common::{Error, Result};

use super::PortableJoin;
use crate::output::Output;
use crate::portable::PortableScan;

#[derive(Serialize, Deserialize)]
pub enum OperatorKind {
    Scan,
    Join(Box<PortableJoin>),
    Write(Output),
}

/// The parameters of one partition of an operator.
#[derive(Serialize, Deserialize)]
pub struct PartitionSpec {
    pub index: usize,
    pub partition_count: usize,
    pub scan: Option<PortableScan>,
}

impl OperatorKind {
    /// Returns the output stream of `partition`, and the rebuilt operator that records its metrics.
    pub fn execute_partition(
        &self,
        partition: PartitionSpec,
        input: Option<SendableRecordBatchStream>,
        context: Arc<TaskContext>,
    ) -> Result<(SendableRecordBatchStream, Option<Arc<dyn ExecutionPlan>>)> {
        let PartitionSpec { index, partition_count, scan } = partition;
        let (plan, plan_partition) = match (self, scan, input) {
            (Self::Scan, Some(scan), None) => (scan.into_plan()?, 0),
            (Self::Join(join), None, Some(input)) => (join.create_exec(input, partition_count, &context)?, index),
            (Self::Write(output), None, Some(input)) => {
                let staged_names = stream::once(output.clone().write_partition(index, input).err_into());
                return Ok((Box::pin(RecordBatchStreamAdapter::new(Output::create_schema(), staged_names)), None));
            }
            _ => return Err(Error::internal("internal error: an operator's inputs do not match its kind")),
        };
        Ok((plan.execute(plan_partition, context)?, Some(plan)))
    }
}
