//! Tables whose batches come from the Rust program.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::datasource::MemTable;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};
use udtf_connector::{SourceBatch, SourceId, StreamSource};
use udtf_engine::job::Destination;
use udtf_sql::catalog::Relation;
use udtf_stream::StreamTable;

/// The minimum row count of a partition. Smaller tables have one partition, which also preserves their order.
const MIN_PARTITION_ROWS: usize = 1 << 17;

pub fn create_batch_relation(batches: Vec<RecordBatch>, parallelism: Option<NonZeroUsize>) -> Result<Relation> {
    let first_batch =
        batches.first().ok_or_else(|| Error::plan("a table needs at least one batch, which may be empty"))?;
    let schema = Destination::result_schema(&first_batch.schema());
    let batches = batches.iter().map(|batch| normalize_batch(batch, &schema)).collect::<Result<Vec<_>>>()?;
    let row_count: usize = batches.iter().map(RecordBatch::num_rows).sum();
    let core_count = parallelism.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let partitions = batches.chunks(batches.len().div_ceil((row_count / MIN_PARTITION_ROWS).clamp(1, core_count)));
    Ok(Relation::Rows(Arc::new(MemTable::try_new(schema, partitions.map(<[_]>::to_vec).collect())?)))
}

pub fn create_stream_relation(
    schema: &Schema,
    batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
) -> Relation {
    let schema = Destination::result_schema(schema);
    let batch_schema = Arc::clone(&schema);
    let batches = batches.map(move |batch| Ok(Changes::inserts(normalize_batch(&batch?, &batch_schema)?).into()));
    let source = Arc::new(RustStream(Mutex::new(Some(batches.boxed()))));
    let name = "a Rust stream".to_owned();
    Relation::Rows(Arc::new(StreamTable { id: SourceId::new(), name, schema, primary_key: Vec::new(), source }))
}

/// Casts `batch` to the Arrow encodings that connectors produce and expressions expect.
fn normalize_batch(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    if Destination::result_schema(&batch.schema()) != *schema {
        return Err(Error::data(format_args!(
            "a batch has the columns ({}), but its table has ({schema})",
            batch.schema()
        )));
    }
    Ok(RecordBatch::try_new(Arc::clone(schema), Destination::encoded(batch, schema)?)?)
}

struct RustStream(Mutex<Option<BoxStream<'static, Result<SourceBatch>>>>);

#[async_trait]
impl StreamSource for RustStream {
    fn is_bounded(&self) -> bool {
        false
    }

    fn is_changelog(&self) -> bool {
        false
    }

    async fn open(&self) -> Result<BoxStream<'static, Result<SourceBatch>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take().ok_or_else(|| {
            Error::plan("an earlier job has read this Rust stream").help("run all its queries in one statement set")
        })
    }
}

impl fmt::Debug for RustStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RustStream")
    }
}
