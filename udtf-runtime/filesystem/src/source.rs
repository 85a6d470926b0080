//! A table's files as a parallel scan, or as a stream where order or time matters.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Array, RecordBatch, UInt64Array};
use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryFutureExt, TryStreamExt, future};
use serde::{Deserialize, Serialize};
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};
use udtf_connector::scan::{Batches, Bounds, Pruner, Scan, ScanRequest, Work};
use udtf_connector::{SourceBatch, StreamSource};
use udtf_core::types::RowField;
use udtf_formats::parquet::StoredNames;
use udtf_formats::{Format, WholeMatch};

use crate::layout::Layout;
use crate::parquet::ParquetFile;
use crate::storage::{Backend, FileInfo, OpenFile, Storage};
use crate::text;
use crate::text::{TextFile, TextReader};
use crate::version::check_local_version;

/// The least that is worth a core of its own. A smaller table is read in order.
const PARTITION_BYTES: u64 = 4 << 20;
/// A guess, for the planner's estimate of the rows in a text file.
const LINE_BYTES: u64 = 64;
const CONCURRENT_FOOTERS: usize = 16;

#[derive(Debug)]
pub struct Files {
    pub(crate) storage: Storage,
    pub(crate) format: Format,
    pub(crate) layout: Layout,
    pub(crate) pattern: Option<WholeMatch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Split {
    file: FileInfo,
    part: Part,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Part {
    Whole,
    Bytes(Range<u64>),
    RowGroups(Vec<usize>),
}

impl Files {
    /// Whether the file `name` passes `source.path.regex-pattern`.
    pub(crate) fn is_selected(&self, name: &str) -> bool {
        self.pattern.iter().all(|WholeMatch(pattern)| pattern.is_match(&self.storage.full_path(name)))
    }

    async fn list(&self) -> Result<Vec<FileInfo>> {
        let Some(files) = self.storage.list(|name| self.is_selected(name)).await? else {
            let path = self.storage.shown("");
            let missing = Error::io(format_args!("the path {path} does not exist"));
            return Err(match super::absolute(&path) {
                _ if path.contains('*') => {
                    missing.help("give the folder, and choose files with 'source.path.regex-pattern'")
                }
                absolute if !path.ends_with(&absolute) => missing.help(format_args!("from here, that is {absolute}")),
                _ => missing,
            });
        };
        Ok(files)
    }

    /// Describes the current version of the file `name`.
    async fn stat_file(&self, name: &str) -> Result<FileInfo> {
        self.storage.stat_file(name, matches!(self.format, Format::Lines(_))).await
    }

    /// Adds to each local file the checksum with which a read tolerates an append or a change of metadata.
    async fn add_checksums(&self, files: &mut [FileInfo]) -> Result<()> {
        if let Backend::Local(_) = self.storage.backend {
            for file in files {
                *file = self.stat_file(&file.name).await?;
            }
        }
        Ok(())
    }

    fn wanted_fields(&self, projection: &[usize]) -> Vec<RowField> {
        let fields = self.layout.stored.iter().zip(self.layout.wanted(projection));
        fields.filter(|(_, wanted)| *wanted).map(|(field, _)| field.clone()).collect()
    }

    /// Whether the values that follow from the path of `file` can pass the filters.
    fn may_match(&self, file: &FileInfo, pruner: &dyn Pruner) -> bool {
        let count = |count: usize| Arc::new(UInt64Array::from(vec![count as u64]));
        let bounds = |name: &str| {
            let value = self.layout.constant(self.layout.schema.index_of(name).ok()?, &self.storage, file).ok()??;
            Some(Bounds { null_counts: count(value.null_count()), min: Arc::clone(&value), max: value })
        };
        pruner.keep(count(1), &bounds) == [true]
    }

    /// One split for each row group, with its rows and bytes.
    async fn row_groups(
        &self,
        files: Vec<FileInfo>,
        pruned_files: Vec<FileInfo>,
        fields: &[RowField],
        pruner: Option<&dyn Pruner>,
    ) -> Result<Vec<(Split, u64, u64)>> {
        let open = |info: FileInfo| async move {
            ParquetFile::open(&self.storage, &info, fields).await.map(|file| (info, file))
        };
        let mut files = stream::iter(files).map(open).buffered(CONCURRENT_FOOTERS);
        let (mut splits, mut names) = (Vec::new(), StoredNames::default());
        while let Some((info, file)) = files.try_next().await? {
            names.add_fields(file.schema().fields());
            let keep = pruner.map(|pruner| file.keep(pruner));
            for (index, group) in file.row_groups().iter().enumerate() {
                if keep.as_ref().is_none_or(|keep| keep[index]) {
                    let (split, rows) =
                        (Split { file: info.clone(), part: Part::RowGroups(vec![index]) }, group.num_rows() as u64);
                    splits.push((split, rows, file.bytes(group).max(rows.saturating_mul(8))));
                }
            }
        }
        // A name may exist only in partitions that the query does not read.
        let open_pruned = |info: FileInfo| async move { ParquetFile::open(&self.storage, &info, &[]).await };
        let mut pruned_files = stream::iter(pruned_files).map(open_pruned).buffer_unordered(CONCURRENT_FOOTERS);
        while let Err(error) = names.check_columns(fields, &self.storage.shown("")) {
            // The query does not depend on a pruned file, so an unreadable one is skipped.
            if let Ok(file) = pruned_files.next().await.ok_or(error)? {
                names.add_fields(file.schema().fields());
            }
        }
        Ok(splits)
    }

    /// Reads the listed version of the split's file, or fails.
    async fn open(
        self: Arc<Self>,
        split: Split,
        projection: Arc<[usize]>,
        batch_size: usize,
    ) -> Result<BoxStream<'static, Result<Changes>>> {
        let (listed, path) = (split.file.clone(), self.storage.shown(&split.file.name));
        let add_context = |error: Error, path: &str| error.context(format_args!("cannot read {path}"));
        let OpenFile::Local(file) = self.storage.open(&listed).map_err(|error| add_context(error, &path))? else {
            // Each request for an object checks its version.
            return self.decode_split(split, projection, batch_size).await;
        };
        let is_last_split = !matches!(&split.part, Part::Bytes(range) if range.end < listed.size);
        // A write updates the file's times before its content, so a check after each batch lets no modified byte
        // through. It also takes precedence over the decoding error that such a byte may have caused.
        let blocks = self.decode_split(split, projection, batch_size).try_flatten_stream();
        let blocks = blocks.map_ok(Some).chain(stream::iter([Ok(None)]));
        let check_version = move |block: Result<Option<Changes>>| {
            let has_grown = check_local_version(&file, &listed).map_err(|error| add_context(error, &path))?;
            if has_grown && is_last_split && matches!(block, Ok(None)) {
                tracing::warn!("{path} has grown; lines that start after its first {} bytes are not read", listed.size);
            }
            block
        };
        Ok(blocks.map(check_version).try_filter_map(future::ok).boxed())
    }

    async fn decode_split(
        self: Arc<Self>,
        split: Split,
        projection: Arc<[usize]>,
        batch_size: usize,
    ) -> Result<BoxStream<'static, Result<Changes>>> {
        let Split { file: info, part } = split;
        let assembler = self.layout.assembler(&projection, &self.storage, &info)?;
        let stored = match &self.format {
            Format::Lines(format) => {
                let range = if let Part::Bytes(range) = part { range } else { 0..info.size };
                let file = TextFile { storage: self.storage.clone(), info, format: Arc::clone(format) };
                let reader = file.open(range, Arc::clone(&self.layout.stored), self.layout.wanted(&projection)).await?;
                let next = |mut reader: TextReader| async { Ok(reader.next().await?.map(|changes| (changes, reader))) };
                stream::try_unfold(reader, next).boxed()
            }
            Format::Parquet(_) => {
                let file = ParquetFile::open(&self.storage, &info, &self.wanted_fields(&projection)).await?;
                let groups =
                    if let Part::RowGroups(groups) = part { groups } else { (0..file.row_groups().len()).collect() };
                file.read(groups, batch_size).map_ok(Changes::inserts).boxed()
            }
        };
        let assemble = move |mut changes: Changes| {
            changes.rows = assembler.assemble(&changes.rows)?;
            Ok(changes)
        };
        Ok(stored.map(move |changes| changes.and_then(&assemble)).boxed())
    }
}

#[async_trait]
impl Scan for Files {
    type Split = Split;

    const NAME: &'static str = "FileScanExec";

    fn prunes(&self) -> bool {
        matches!(self.format, Format::Parquet(_)) || self.layout.stored.len() < self.layout.origins.len()
    }

    async fn plan(&self, request: ScanRequest<'_>) -> Result<Work<Split>> {
        let ScanRequest { projection, pruner, .. } = request;
        let files = self.list().await?;
        if files.is_empty() && self.pattern.is_some() {
            let folder = self.storage.full_path("");
            tracing::warn!("no file in {folder} matches 'source.path.regex-pattern', which must match its whole path");
        }
        let (mut files, pruned_files): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| pruner.iter().all(|pruner| self.may_match(file, *pruner)));
        self.add_checksums(&mut files).await?;
        let splits = match &self.format {
            Format::Parquet(_) => self.row_groups(files, pruned_files, &self.wanted_fields(projection), pruner).await?,
            Format::Lines(format) => Vec::from_iter(files.into_iter().map(|file| {
                let (size, is_divisible) = (file.size, text::is_divisible(format, &self.storage.shown(&file.name)));
                let part = if is_divisible { Part::Bytes(0..size) } else { Part::Whole };
                (Split { file, part }, size.div_ceil(LINE_BYTES), size)
            })),
        };
        Ok(deal(splits, request.target_partitions))
    }

    fn read(self: Arc<Self>, split: Split, projection: Arc<[usize]>, batch_size: usize) -> Batches {
        let blocks = self.open(split, projection, batch_size).try_flatten_stream();
        blocks.map_ok(move |changes| stream::iter(even_slices(changes.rows, batch_size).map(Ok))).try_flatten().boxed()
    }
}

fn even_slices(batch: RecordBatch, batch_size: usize) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    let step = rows.div_ceil(rows.div_ceil(batch_size).max(1)).max(1);
    (0..rows).step_by(step).map(move |start| batch.slice(start, step.min(rows - start)))
}

/// Gives each partition a run of about the same number of bytes, cutting text files where it has to.
fn deal(splits: Vec<(Split, u64, u64)>, cores: usize) -> Work<Split> {
    let rows = splits.iter().map(|(_, rows, _)| *rows).fold(0, u64::saturating_add);
    let bytes = splits.iter().map(|(.., bytes)| *bytes).fold(0, u64::saturating_add);
    let count = (bytes / PARTITION_BYTES).clamp(1, cores as u64);
    let share = bytes.div_ceil(count).max(1);
    let mut partitions: Vec<Vec<Split>> = vec![Vec::new(); count as usize];
    let mut dealt = 0u64;
    for (split, _, size) in splits {
        if let Part::Bytes(_) = split.part {
            let mut start = 0;
            while start < size {
                let index = (dealt + start) / share;
                let end = size.min((index + 1) * share - dealt);
                partitions[index as usize].push(Split { file: split.file.clone(), part: Part::Bytes(start..end) });
                start = end;
            }
        } else {
            let partition = &mut partitions[(dealt.saturating_add(size / 2) / share).min(count - 1) as usize];
            match (partition.last_mut(), &split.part) {
                (Some(Split { file, part: Part::RowGroups(groups) }), Part::RowGroups(more))
                    if file.name == split.file.name =>
                {
                    groups.extend(more);
                }
                _ => partition.push(split),
            }
        }
        dealt = dealt.saturating_add(size);
    }
    partitions.retain(|splits| !splits.is_empty());
    partitions.resize(partitions.len().max(1), Vec::new());
    Work { partitions, rows, bytes }
}

/// Reads one file after another, in the order of their names.
#[derive(Clone, Debug)]
pub struct FileStream {
    pub files: Arc<Files>,
    /// How often to look for new files. Without it the stream ends.
    pub monitor_interval: Option<Duration>,
}

struct Queue {
    source: FileStream,
    waiting: VecDeque<FileInfo>,
    seen: HashSet<String>,
}

impl Queue {
    async fn discover(&mut self) -> Result<()> {
        let mut files = self.source.files.list().await?;
        if self.source.monitor_interval.is_none() {
            self.source.files.add_checksums(&mut files).await?;
        }
        // A monitored file may be found between its creation and its first write.
        let files = files.into_iter().filter(|file| file.size > 0 || self.source.monitor_interval.is_none());
        self.waiting.extend(files.filter(|file| self.seen.insert(file.name.clone())));
        Ok(())
    }

    async fn next(mut self) -> Result<Option<(FileInfo, Self)>> {
        while let (true, Some(interval)) = (self.waiting.is_empty(), self.source.monitor_interval) {
            tokio::time::sleep(interval).await;
            self.discover().await?;
        }
        let Some(mut file) = self.waiting.pop_front() else { return Ok(None) };
        if self.source.monitor_interval.is_some() {
            // A file that has changed while it was queued need not end the stream.
            file = self.source.files.stat_file(&file.name).await?;
        }
        Ok(Some((file, self)))
    }
}

#[async_trait]
impl StreamSource for FileStream {
    fn is_bounded(&self) -> bool {
        self.monitor_interval.is_none()
    }

    fn is_changelog(&self) -> bool {
        self.files.format.is_changelog()
    }

    async fn open(&self) -> Result<BoxStream<'static, Result<SourceBatch>>> {
        let mut queue = Queue { source: self.clone(), waiting: VecDeque::new(), seen: HashSet::new() };
        queue.discover().await?;
        let files = Arc::clone(&self.files);
        let all: Arc<[usize]> = (0..files.layout.origins.len()).collect();
        let read = move |file| Arc::clone(&files).open(Split { file, part: Part::Whole }, Arc::clone(&all), 8192);
        // Reading a local file never waits, so other tasks get their turn here.
        let pass = |changes: Changes| async {
            tokio::task::yield_now().await;
            Ok((changes.rows.num_rows() > 0).then(|| changes.into()))
        };
        Ok(stream::try_unfold(queue, Queue::next).and_then(read).try_flatten().try_filter_map(pass).boxed())
    }
}
