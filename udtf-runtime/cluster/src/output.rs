//! Writes or discards a query's rows on the executors.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use udtf_common::Result;
use udtf_common::changes::Changes;
use udtf_connector::SinkContext;
use udtf_engine::job::{Destination, SinkTable};

use crate::portable::PortableSink;

/// The destination of rows that are not returned to the client.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Output {
    Discard,
    Table { sink: Box<PortableSink>, overwrite: bool },
}

impl Output {
    /// Returns the schema of a write's result: one row for each staged file. The client therefore receives only the
    /// names from task attempts that Ballista accepted.
    pub fn create_schema() -> SchemaRef {
        Arc::new(Schema::new(vec![Field::new("staged", DataType::Utf8, false)]))
    }

    pub async fn write_partition(self, partition: usize, mut input: SendableRecordBatchStream) -> Result<RecordBatch> {
        let Self::Table { sink, overwrite } = self else {
            while input.try_next().await?.is_some() {}
            return Ok(RecordBatch::new_empty(Self::create_schema()));
        };
        let spec = sink.table.to_spec()?;
        let (sink, schema) = (sink.create_sink(&spec)?, spec.schema());
        let mut writer = sink.open(&SinkContext { partition, overwrite, ..SinkContext::default() }).await?;
        let table = Some(SinkTable { spec: Arc::new(spec), overwrite, on_conflict: None });
        let destination = Destination { sink, schema, table };
        while let Some(batch) = input.try_next().await? {
            let changes = destination.conform(Changes::inserts(batch))?;
            if changes.rows.num_rows() > 0 {
                writer.write(changes).await?;
            }
        }
        let staged_names = StringArray::from_iter_values(writer.finish().await?.iter().map(|staged| &staged.0));
        Ok(RecordBatch::try_new(Self::create_schema(), vec![Arc::new(staged_names) as ArrayRef])?)
    }
}
