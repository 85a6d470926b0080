//! A stream source as a table of the logical plan.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::{TableType, source_as_provider};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{TryFutureExt, TryStreamExt};
use udtf_connector::{SourceId, StreamSource};

#[derive(Clone, Debug)]
pub struct StreamTable {
    pub id: SourceId,
    pub name: String,
    pub schema: SchemaRef,
    pub primary_key: Vec<usize>,
    pub source: Arc<dyn StreamSource>,
}

impl StreamTable {
    /// The stream that `plan` scans, if it is such a scan.
    pub fn scanned_by(plan: &LogicalPlan) -> Option<Self> {
        let LogicalPlan::TableScan(scan) = plan else { return None };
        source_as_provider(&scan.source).ok()?.downcast_ref::<Self>().cloned()
    }
}

/// DataFusion scans only the streams that end and are insert-only, for a query that a stream could not answer.
#[async_trait]
impl TableProvider for StreamTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = Arc::clone(&self.schema);
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![Arc::new(self.clone())], projection, [], false, limit)?))
    }
}

impl PartitionStream for StreamTable {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let source = Arc::clone(&self.source);
        let batches = async move { source.open().await }.try_flatten_stream().map_ok(|batch| batch.changes.rows);
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches.err_into()))
    }
}
