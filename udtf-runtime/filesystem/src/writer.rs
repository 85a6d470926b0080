//! Distributes rows over part files, in memory that does not depend on the number of partitions.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use async_trait::async_trait;
use tokio::time::Instant;
use udtf_common::Result;
use udtf_common::changes::Changes;
use udtf_connector::{SinkContext, SinkWriter, Staged};
use uuid::Uuid;

use crate::layout::Layout;
use crate::part::{Encoding, Part};
use crate::part_name::{create_writer_id, format_part_name};
use crate::sink::{SinkOptions, Target};
use crate::spill::SpillBuffer;
use crate::storage::Backend;

/// What a writer of `INSERT OVERWRITE` stages beside its files. No file has this name.
pub const OVERWRITE: &str = "/overwrite";

/// The limit for the rows that a writer's open files buffer, unless one row group is larger.
const WRITER_MEMORY: usize = 32 << 20;
/// The limit for the rows of other partitions that are not yet in the temporary file.
const SPILL_MEMORY: usize = 16 << 20;

/// Each column of an open Parquet file has an encoder and a codec of 100 to 200 KB, which `Part::memory` omits.
const MAX_OPEN_PARQUET_COLUMNS: usize = 192;
const MAX_OPEN_LOCAL_FILES: usize = 1024;
/// Each upload buffers one part, and has up to two more in flight.
const MAX_OPEN_UPLOADS: usize = 4;
/// An idle file of this size is closed to open another one. Closing smaller ones would fragment the table.
const MIN_EVICTED_FILE_BYTES: u64 = 1 << 20;

pub struct Writer {
    target: Arc<Target>,
    context: SinkContext,
    /// Its own, so that a second attempt at the same task shares no file with the first.
    id: Uuid,
    /// By their folders.
    parts: HashMap<String, Part>,
    max_open_parts: usize,
    /// The rows of the other partitions, once `max_open_parts` files are open.
    spill: Option<SpillBuffer>,
    created: usize,
    staged: Vec<Staged>,
    last_check: Instant,
}

/// The memory limits are those of each of up to 4 writers. More writers share that total, down to a quarter each.
fn get_memory_divisor(context: &SinkContext) -> usize {
    context.writer_count.div_ceil(4).clamp(1, 4)
}

fn get_max_open_parts(target: &Target, memory_divisor: usize) -> usize {
    let storage_limit = match target.staging.storage.backend {
        Backend::Local(_) => MAX_OPEN_LOCAL_FILES,
        Backend::S3(_) => MAX_OPEN_UPLOADS,
    };
    match target.encoding {
        Encoding::Lines(_) => storage_limit,
        Encoding::Parquet(_) => {
            let leaves = target.schema.flattened_fields().into_iter().filter(|field| !field.data_type().is_nested());
            (MAX_OPEN_PARQUET_COLUMNS / memory_divisor / leaves.count().max(1)).clamp(1, storage_limit)
        }
    }
}

impl Writer {
    pub fn new(target: Arc<Target>, context: SinkContext) -> Self {
        Self {
            id: create_writer_id(target.job),
            parts: HashMap::new(),
            max_open_parts: get_max_open_parts(&target, get_memory_divisor(&context)),
            spill: None,
            created: 0,
            staged: context.overwrite.then(|| Staged(OVERWRITE.to_owned())).into_iter().collect(),
            last_check: Instant::now(),
            target,
            context,
        }
    }

    async fn write_all(&mut self, rows: &RecordBatch) -> Result<()> {
        let stored = rows.project(&self.target.stored)?;
        if self.target.files.layout.partition_keys.is_empty() {
            return self.write_to(String::new(), &stored).await;
        }
        let mut spilled_partitions = Vec::new();
        let partitions = rows_by_folder(&self.target.files.layout, rows)?;
        let new_count = partitions.keys().filter(|directory| !self.parts.contains_key(*directory)).count();
        if self.spill.is_none() && self.parts.len() + new_count > self.max_open_parts {
            // Input that is sorted by partition never returns to these files, and need not be spilled.
            self.close_where(|directory, part| {
                !partitions.contains_key(directory) && part.size() >= MIN_EVICTED_FILE_BYTES
            })
            .await?;
        }
        for (directory, indices) in partitions {
            // While rows are spilled no file is opened, so that no row overtakes an earlier one of its partition.
            if self.parts.contains_key(&directory) || self.spill.is_none() && self.parts.len() < self.max_open_parts {
                self.write_to(directory, &take_record_batch(&stored, &UInt32Array::from(indices))?).await?;
            } else {
                spilled_partitions.push((directory, indices));
            }
        }
        let memory_divisor = get_memory_divisor(&self.context);
        if !spilled_partitions.is_empty() {
            let spill = match &mut self.spill {
                Some(spill) => spill,
                none => {
                    let directory = self.target.staging.get_temporary_directory();
                    none.insert(SpillBuffer::new(stored.schema(), directory, SPILL_MEMORY / memory_divisor)?)
                }
            };
            spill.append_rows(&stored, spilled_partitions)?;
        }
        let mut memory: usize = self.parts.values().map(Part::memory).sum();
        let max_memory = WRITER_MEMORY / memory_divisor;
        if memory > max_memory && self.parts.len() > 1 {
            let mut parts: Vec<&mut Part> = self.parts.values_mut().collect();
            parts.sort_by_cached_key(|part| part.memory());
            while let Some(largest) = parts.pop().filter(|_| memory > max_memory / 2) {
                memory -= largest.memory();
                largest.flush().await?;
            }
        }
        Ok(())
    }

    async fn write_to(&mut self, folder: String, rows: &RecordBatch) -> Result<()> {
        let Target { staging, encoding, extension, schema, options, .. } = &*self.target;
        let mut part = match self.parts.remove(&folder) {
            Some(part) => part,
            None => {
                let name = folder.clone() + &format_part_name(self.context.partition, self.id, self.created, extension);
                self.created += 1;
                Part::new(name.clone(), staging.create(&name)?, encoding, Arc::clone(schema), rows)?
            }
        };
        part.write(rows).await?;
        if part.size() >= options.file_size {
            return self.close(part).await;
        }
        self.parts.insert(folder, part);
        Ok(())
    }

    async fn close(&mut self, part: Part) -> Result<()> {
        // Where the rows replace others or cannot be read again, they must outlast a power cut.
        let name = part.finish(self.context.unbounded || self.context.overwrite).await?;
        if self.context.unbounded {
            return self.target.staging.publish(&name).await;
        }
        self.staged.push(Staged(name));
        Ok(())
    }

    async fn close_where(&mut self, is_due: impl Fn(&str, &Part) -> bool) -> Result<()> {
        let due: Vec<Part> =
            self.parts.extract_if(|directory, part| is_due(directory, part)).map(|(_, part)| part).collect();
        for part in due {
            self.close(part).await?;
        }
        Ok(())
    }

    /// Closes the open files, and then writes the spilled partitions one at a time.
    async fn close_all(&mut self) -> Result<()> {
        self.close_where(|_, _| true).await?;
        let Some(spill) = self.spill.take() else { return Ok(()) };
        let mut reader = spill.into_reader()?;
        while let Some((directory, rows)) = reader.read_batch()? {
            if !self.parts.contains_key(&directory) {
                self.close_where(|_, _| true).await?;
            }
            self.write_to(directory, &rows).await?;
            // Local writes never wait, and a cancelled job must be able to stop this loop.
            tokio::task::coop::consume_budget().await;
        }
        self.close_where(|_, _| true).await
    }
}

fn rows_by_folder(layout: &Layout, rows: &RecordBatch) -> Result<HashMap<String, Vec<u32>>> {
    let keys = rows.project(&layout.partition_keys)?;
    let mut write_folder = layout.folder_writer(keys.columns())?;
    let (mut folders, mut folder) = (HashMap::<String, Vec<u32>>::new(), String::new());
    for row in 0..rows.num_rows() {
        folder.clear();
        write_folder(row, &mut folder);
        match folders.get_mut(&folder) {
            Some(indices) => indices.push(row as u32),
            None => _ = folders.insert(folder.clone(), vec![row as u32]),
        }
    }
    Ok(folders)
}

#[async_trait]
impl SinkWriter for Writer {
    async fn write(&mut self, changes: Changes) -> Result<()> {
        self.write_all(&changes.rows).await.map_err(|error| self.target.staging.unwritable(error))
    }

    async fn boundary(&mut self) -> Result<()> {
        let SinkOptions { file_size, rollover, inactivity, check_interval, .. } = self.target.options;
        if !self.context.unbounded || self.last_check.elapsed() < check_interval {
            return Ok(());
        }
        self.last_check = Instant::now();
        // Spilled partitions are published together, no later than the first of them could be due.
        let is_spill_due = self.spill.as_ref().is_some_and(|spill| {
            spill.created.elapsed() >= rollover.min(inactivity) || spill.get_max_partition_bytes() >= file_size
        });
        let closed = if is_spill_due {
            self.close_all().await
        } else {
            self.close_where(|_, part| part.opened.elapsed() >= rollover || part.last_written.elapsed() >= inactivity)
                .await
        };
        closed.map_err(|error| self.target.staging.unwritable(error))
    }

    async fn flush(&mut self) -> Result<()> {
        self.close_all().await.map_err(|error| self.target.staging.unwritable(error))
    }

    fn holds_rows(&self) -> bool {
        !self.parts.is_empty() || self.spill.is_some()
    }

    async fn finish(mut self: Box<Self>) -> Result<Vec<Staged>> {
        self.flush().await?;
        Ok(self.staged)
    }
}
