//! How a source's batches enter a plan, and how their kinds travel through it: as one more column, always the last.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{AsArray, RecordBatch, RecordBatchOptions, UInt8Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt8Type};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::StreamExt;
use tokio::sync::{mpsc, oneshot};
use udtf_common::Result;
use udtf_common::changes::{Changes, RowKind};

use crate::StreamTable;

pub const KIND_COLUMN: &str = "$kind";

/// Dropped once the plan is done with the batch that came with it.
type Receipt = oneshot::Sender<()>;

/// The job's end of one scan of a stream. Dropping it ends the scan.
pub struct Feed {
    pub table: StreamTable,
    projection: Vec<usize>,
    schema: SchemaRef,
    batches: mpsc::UnboundedSender<(RecordBatch, Receipt)>,
}

/// The plan's end.
pub struct Intake {
    schema: SchemaRef,
    batches: Mutex<Option<mpsc::UnboundedReceiver<(RecordBatch, Receipt)>>>,
}

impl Feed {
    pub(crate) fn new(table: StreamTable, projection: Vec<usize>) -> (Self, Intake) {
        let columns = projection.iter().map(|index| table.schema.field(*index).clone());
        let kind = table.source.is_changelog().then(|| Field::new(KIND_COLUMN, DataType::UInt8, false));
        let schema = Arc::new(Schema::new(columns.chain(kind).collect::<Vec<_>>()));
        let (sender, receiver) = mpsc::unbounded_channel();
        let intake = Intake { schema: Arc::clone(&schema), batches: Mutex::new(Some(receiver)) };
        (Self { table, projection, schema, batches: sender }, intake)
    }

    /// Returns once the plan asks for more, which is when all that came of `changes` has left it, or once it has ended.
    pub async fn push(&self, changes: &Changes) -> Result<()> {
        let rows = changes.rows.num_rows();
        let mut columns: Vec<_> = self.projection.iter().map(|index| Arc::clone(changes.rows.column(*index))).collect();
        if self.table.source.is_changelog() {
            let kinds = changes.kinds.clone().unwrap_or_else(|| vec![RowKind::Insert as u8; rows].into());
            columns.push(Arc::new(UInt8Array::new(kinds, None)));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(Arc::clone(&self.schema), columns, &options)?;
        let (receipt, dropped) = oneshot::channel();
        if self.batches.send((batch, receipt)).is_ok() {
            let _ = dropped.await;
        }
        Ok(())
    }

    /// Whether the plan wants no more rows.
    pub fn is_closed(&self) -> bool {
        self.batches.is_closed()
    }
}

impl PartitionStream for Intake {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = self.batches.lock().unwrap_or_else(PoisonError::into_inner).take();
        let batches = futures::stream::unfold((batches, None::<Receipt>), |(batches, receipt)| async move {
            drop(receipt);
            let mut batches = batches?;
            let (batch, receipt) = batches.recv().await?;
            Some((Ok(batch), (Some(batches), Some(receipt))))
        });
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches.fuse()))
    }
}

impl fmt::Debug for Intake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Intake")
    }
}

/// Takes the kind column off a batch that has left a changelog's plan.
pub fn split_kinds(mut rows: RecordBatch) -> Changes {
    let kinds = rows.remove_column(rows.num_columns() - 1);
    Changes { rows, kinds: Some(kinds.as_primitive::<UInt8Type>().values().clone()) }
}
