//! The `datagen` source: random values and sequences, at a set rate.

mod field;

use std::num::{NonZeroU64, NonZeroUsize};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use field::Field;
use futures::stream::{self, BoxStream, StreamExt};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};
use udtf_formats::MAX_LINE_BYTES;

use crate::contract::{Connector, Source, SourceBatch, StreamSource, TableSpec};
use crate::scan::{Batches, Scan, ScanRequest, Work};

/// From here on the machine sets the pace, not the option.
const UNREACHABLE_RATE: u64 = 1_000_000_000;
const BATCH_ROWS: u64 = 8192;
const BATCH_BYTES: u64 = 1 << 20;
/// A table with fewer batches than this for each core uses fewer cores, so that a short one stays in order.
const PARTITION_BATCHES: u64 = 16;

pub struct Datagen;

impl Connector for Datagen {
    fn source(&self, table: &TableSpec) -> Result<Source> {
        table.refuse_metadata()?;
        let fields: Vec<Field> = table.columns.iter().map(|column| Field::new(table, column)).collect::<Result<_>>()?;
        let row_bytes = fields.iter().map(Field::bytes).fold(1, u64::saturating_add);
        if row_bytes > MAX_LINE_BYTES as u64 {
            let (name, limit) = (&table.name, MAX_LINE_BYTES >> 20);
            return Err(Error::config(format_args!("a row of `{name}` would be larger than the limit of {limit} MiB"))
                .help("lower the 'fields.….length' options"));
        }
        let generator = Generator {
            rows: fields.iter().filter_map(Field::sequence_length).chain(table.options.get("number-of-rows")?).min(),
            rate: table.options.get("rows-per-second")?.map_or(10_000, NonZeroU64::get),
            parallelism: table.options.get("scan.parallelism")?,
            schema: table.schema(),
            seed: rand::random(),
            fields: fields.into(),
            row_bytes,
        };
        match generator.rows {
            // A second's rows may come all at once.
            Some(rows) if rows <= generator.rate || generator.rate >= UNREACHABLE_RATE => {
                Ok(Source::Table(Arc::new(generator)))
            }
            _ => Ok(Source::Stream(Arc::new(generator))),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Generator {
    schema: SchemaRef,
    fields: Arc<[Field]>,
    rows: Option<u64>,
    rate: u64,
    parallelism: Option<NonZeroUsize>,
    row_bytes: u64,
    /// Makes two scans of the table, or two attempts at one, give the same values.
    seed: u64,
}

impl Generator {
    fn batch_rows(&self) -> u64 {
        (BATCH_BYTES / self.row_bytes).clamp(1, BATCH_ROWS)
    }

    fn batch(&self, seed: u64, rows: Range<u64>, projection: &[usize]) -> Result<RecordBatch> {
        let count = (rows.end - rows.start) as usize;
        let column = |&index: &usize| {
            let mut random = SmallRng::seed_from_u64(seed ^ rows.start ^ (index as u64).reverse_bits());
            self.fields[index].generate(rows.start, count, &mut random)
        };
        let columns = projection.iter().map(column).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(count));
        Ok(RecordBatch::try_new_with_options(Arc::new(self.schema.project(projection)?), columns, &options)?)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Split {
    seed: u64,
    rows: Range<u64>,
}

#[async_trait]
impl Scan for Generator {
    type Split = Split;

    const NAME: &'static str = "DatagenExec";

    async fn plan(&self, request: ScanRequest<'_>) -> Result<Work<Split>> {
        let rows = self.rows.unwrap_or_default();
        let cores = self.parallelism.map_or(request.target_partitions, NonZeroUsize::get) as u64;
        let batches = rows.div_ceil(self.batch_rows());
        let count = (batches / PARTITION_BATCHES).clamp(1, cores);
        let start = |index: u64| (index * batches.div_ceil(count)).saturating_mul(self.batch_rows()).min(rows);
        let partitions = (0..count).map(|index| vec![Split { seed: self.seed, rows: start(index)..start(index + 1) }]);
        Ok(Work { partitions: partitions.collect(), rows, bytes: rows.saturating_mul(self.row_bytes) })
    }

    fn read(self: Arc<Self>, Split { seed, rows }: Split, projection: Arc<[usize]>, _batch_size: usize) -> Batches {
        let step = self.batch_rows();
        let starts = stream::iter(rows.clone().step_by(step as usize));
        starts.map(move |start| self.batch(seed, start..start + step.min(rows.end - start), &projection)).boxed()
    }
}

#[async_trait]
impl StreamSource for Generator {
    fn is_bounded(&self) -> bool {
        self.rows.is_some()
    }

    fn is_changelog(&self) -> bool {
        false
    }

    async fn open(&self) -> Result<BoxStream<'static, Result<SourceBatch>>> {
        let next = |(generator, done, due): (Self, u64, Instant)| async move {
            // A hundred batches a second, or each row alone if there are fewer.
            let left = generator.rows.unwrap_or(u64::MAX) - done;
            let count = (generator.rate / 100).clamp(1, generator.batch_rows()).min(left);
            if count == 0 {
                return Ok(None);
            }
            let now = Instant::now();
            if due > now {
                tokio::time::sleep_until(due).await
            } else {
                tokio::task::coop::consume_budget().await
            }
            let all: Vec<usize> = (0..generator.fields.len()).collect();
            let rows = generator.batch(generator.seed, done..done + count, &all)?;
            // Time that a slow consumer has cost is not made up for with a burst.
            let due = if now > due + Duration::from_secs(1) { now } else { due };
            let due = due + Duration::from_secs_f64(count as f64 / generator.rate as f64);
            Ok(Some((Changes::inserts(rows).into(), (generator, done + count, due))))
        };
        Ok(stream::try_unfold((self.clone(), 0, Instant::now()), next).boxed())
    }
}
