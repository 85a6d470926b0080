//! One file that a sink is writing.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use tokio::time::Instant;
use udtf_common::Result;
use udtf_common::changes::Changes;
use udtf_core::schema::arrow_field;
use udtf_core::types::RowField;
use udtf_formats::parquet::{Parquet, conform, storable};
use udtf_formats::{Encoder, Format};

use crate::staging::Upload;

/// How much text is gathered for one write.
const CHUNK_BYTES: usize = 256 << 10;

/// How a table's rows become bytes.
#[derive(Debug)]
pub enum Encoding {
    Lines(Arc<dyn Encoder>),
    Parquet(Parquet),
}

impl Encoding {
    /// The encoding of `format`, and the schema in which it takes `fields`.
    pub fn new(format: &Format, fields: &[RowField]) -> Result<(Self, SchemaRef)> {
        let fields = fields.iter().map(|field| Arc::new(arrow_field(&field.name, &field.ty)));
        let (encoding, fields): (_, Fields) = match format {
            Format::Lines(format) => (Self::Lines(format.encoder()?), fields.collect()),
            Format::Parquet(parquet) => {
                (Self::Parquet(parquet.clone()), fields.map(|field| storable(&field)).collect())
            }
        };
        Ok((encoding, Arc::new(Schema::new(fields))))
    }
}

enum Pending {
    Lines(Arc<dyn Encoder>, String),
    Parquet { writer: Box<ArrowWriter<Vec<u8>>>, row_group_bytes: usize },
}

pub struct Part {
    /// What it will be published as.
    pub name: String,
    pub opened: Instant,
    pub last_written: Instant,
    schema: SchemaRef,
    pending: Pending,
    upload: Upload,
    uploaded: u64,
}

impl Part {
    pub fn new(
        name: String,
        upload: Upload,
        encoding: &Encoding,
        schema: SchemaRef,
        sample: &RecordBatch,
    ) -> Result<Self> {
        let pending = match encoding {
            Encoding::Lines(encoder) => Pending::Lines(Arc::clone(encoder), encoder.header().to_owned()),
            Encoding::Parquet(parquet) => {
                // With Arrow's own schema in the file, older readers would stumble on the view types.
                let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
                let options = options.with_properties(parquet.writer_properties(sample));
                let writer = Box::new(ArrowWriter::try_new_with_options(Vec::new(), Arc::clone(&schema), options)?);
                Pending::Parquet { writer, row_group_bytes: parquet.row_group_bytes }
            }
        };
        Ok(Self { name, opened: Instant::now(), last_written: Instant::now(), schema, pending, upload, uploaded: 0 })
    }

    /// About how large the file would be if it were finished now.
    pub fn size(&self) -> u64 {
        let pending = match &self.pending {
            Pending::Lines(_, text) => text.len(),
            Pending::Parquet { writer, .. } => writer.in_progress_size(),
        };
        self.uploaded + pending as u64
    }

    /// The memory that [`Self::flush`] would free.
    pub fn memory(&self) -> usize {
        match &self.pending {
            Pending::Lines(_, text) => text.capacity(),
            Pending::Parquet { writer, .. } => writer.memory_size(),
        }
    }

    /// `rows` has the stored columns only.
    pub async fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        self.last_written = Instant::now();
        let columns = rows.columns().iter().zip(self.schema.fields());
        let columns = columns.map(|(column, field)| conform(column, field.data_type())).collect::<Result<_>>()?;
        let rows = RecordBatch::try_new(Arc::clone(&self.schema), columns)?;
        match &mut self.pending {
            Pending::Lines(encoder, text) => {
                let (count, line) = (rows.num_rows(), encoder.bind(&Changes::inserts(rows))?);
                for row in 0..count {
                    line(row, text);
                    if text.len() >= CHUNK_BYTES {
                        self.upload.append(text.as_bytes()).await?;
                        self.uploaded += text.len() as u64;
                        text.clear();
                    }
                }
                Ok(())
            }
            Pending::Parquet { writer, row_group_bytes } => {
                writer.write(&rows)?;
                if writer.in_progress_size() >= *row_group_bytes {
                    writer.flush()?;
                }
                let finished = std::mem::take(writer.inner_mut());
                self.send(&finished).await
            }
        }
    }

    async fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.uploaded += bytes.len() as u64;
        if bytes.is_empty() { Ok(()) } else { self.upload.append(bytes).await }
    }

    pub async fn flush(&mut self) -> Result<()> {
        let bytes = match &mut self.pending {
            Pending::Lines(_, text) => std::mem::take(text).into_bytes(),
            Pending::Parquet { writer, .. } => {
                writer.flush()?;
                std::mem::take(writer.inner_mut())
            }
        };
        self.send(&bytes).await
    }

    /// Completes the staged file, and gives its name.
    pub async fn finish(mut self, durable: bool) -> Result<String> {
        let tail = match self.pending {
            Pending::Lines(_, text) => text.into_bytes(),
            Pending::Parquet { writer, .. } => writer.into_inner()?,
        };
        self.upload.append(&tail).await?;
        self.upload.finish(durable).await?;
        Ok(self.name)
    }
}
