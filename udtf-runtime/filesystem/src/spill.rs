//! Holds the rows of the partitions for which a writer has no open file, and returns them grouped by partition.
//!
//! It is an external merge sort on the partition's directory. Rows are stored in Arrow's row format, which has no
//! overhead for each partition or column, and they keep their order within a partition.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use arrow::row::{RowConverter, SortField};
use tokio::time::Instant;
use udtf_common::{Error, Result};

/// An estimate of the memory for one entry of the buffer, besides its directory name and rows.
const ENTRY_OVERHEAD_BYTES: usize = 128;
const MAX_BATCH_ROWS: usize = 8192;
/// The size of a length prefix.
const LENGTH_BYTES: usize = size_of::<usize>();

pub struct SpillBuffer {
    pub created: Instant,
    converter: RowConverter,
    schema: SchemaRef,
    /// The length-prefixed rows of each partition directory.
    partitions: BTreeMap<String, Vec<u8>>,
    buffered_bytes: usize,
    /// The buffer is written to the temporary file, as one sorted run, when it exceeds this size.
    max_buffer_bytes: usize,
    /// The size of the largest partition in the buffer, and the sum of that size over the runs.
    max_buffered_partition_bytes: usize,
    max_spilled_partition_bytes: u64,
    temporary_directory: PathBuf,
    /// Has no name, so the operating system deletes it however the process ends.
    file: Option<File>,
    /// A run is a sequence of segments, each the directory's length, the rows' length, the directory and the rows.
    runs: Vec<Range<u64>>,
}

impl SpillBuffer {
    pub fn new(schema: SchemaRef, temporary_directory: PathBuf, max_buffer_bytes: usize) -> Result<Self> {
        let fields = schema.fields().iter().map(|field| SortField::new(field.data_type().clone()));
        Ok(Self {
            created: Instant::now(),
            converter: RowConverter::new(fields.collect())?,
            schema,
            partitions: BTreeMap::new(),
            buffered_bytes: 0,
            max_buffer_bytes,
            max_buffered_partition_bytes: 0,
            max_spilled_partition_bytes: 0,
            temporary_directory,
            file: None,
            runs: Vec::new(),
        })
    }

    /// An upper bound for the size of any one partition.
    pub fn get_max_partition_bytes(&self) -> u64 {
        self.max_spilled_partition_bytes + self.max_buffered_partition_bytes as u64
    }

    /// Adds the rows of `batch` at the indices that `partitions` gives for each directory.
    pub fn append_rows(&mut self, batch: &RecordBatch, partitions: Vec<(String, Vec<u32>)>) -> Result<()> {
        let indices = UInt32Array::from_iter_values(partitions.iter().flat_map(|(_, indices)| indices).copied());
        let encoded = self.converter.convert_columns(take_record_batch(batch, &indices)?.columns())?;
        let mut encoded = encoded.iter();
        for (directory, indices) in partitions {
            let rows = self.partitions.entry(directory).or_insert_with_key(|directory| {
                self.buffered_bytes += directory.len() + ENTRY_OVERHEAD_BYTES;
                Vec::new()
            });
            let old_capacity = rows.capacity();
            for row in encoded.by_ref().take(indices.len()) {
                rows.extend(row.data().len().to_ne_bytes());
                rows.extend(row.data());
            }
            self.buffered_bytes += rows.capacity() - old_capacity;
            self.max_buffered_partition_bytes = self.max_buffered_partition_bytes.max(rows.len());
        }
        if self.buffered_bytes > self.max_buffer_bytes { self.write_run() } else { Ok(()) }
    }

    fn write_run(&mut self) -> Result<()> {
        let mut write = || {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile_in(&self.temporary_directory)?),
            };
            let mut writer = BufWriter::with_capacity(256 << 10, file);
            let start = writer.stream_position()?;
            for (directory, rows) in std::mem::take(&mut self.partitions) {
                for bytes in [&directory.len().to_ne_bytes(), &rows.len().to_ne_bytes(), directory.as_bytes(), &rows] {
                    writer.write_all(bytes)?;
                }
            }
            writer.flush()?;
            std::io::Result::Ok(start..writer.stream_position()?)
        };
        let run = write().map_err(|cause| {
            Error::io(format_args!("cannot write a temporary file in {}: {cause}", self.temporary_directory.display()))
        })?;
        self.runs.push(run);
        self.max_spilled_partition_bytes = self.get_max_partition_bytes();
        (self.buffered_bytes, self.max_buffered_partition_bytes) = (0, 0);
        Ok(())
    }

    pub fn into_reader(mut self) -> Result<SpillReader> {
        if self.file.is_some() {
            self.write_run()?;
        }
        let mut reader = SpillReader {
            buffer: self,
            segments: BinaryHeap::new(),
            directory: String::new(),
            rows: Vec::new(),
            offset: 0,
        };
        for run in std::mem::take(&mut reader.buffer.runs) {
            reader.enqueue_first_segment(run)?;
        }
        Ok(reader)
    }
}

/// The rows of one partition in one run. Segments sort by directory, and then in the order of their runs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Segment {
    directory: String,
    start: u64,
    length: usize,
    run_end: u64,
}

pub struct SpillReader {
    buffer: SpillBuffer,
    /// The next segment of each run.
    segments: BinaryHeap<Reverse<Segment>>,
    /// The loaded rows of `directory`, of which those before `offset` have been returned.
    directory: String,
    rows: Vec<u8>,
    offset: usize,
}

impl SpillReader {
    /// Returns a partition directory and some of its rows. The batches of one directory are consecutive.
    pub fn read_batch(&mut self) -> Result<Option<(String, RecordBatch)>> {
        if self.offset == self.rows.len() && !self.load_rows()? {
            return Ok(None);
        }
        let (parser, mut unread) = (self.buffer.converter.parser(), &self.rows[self.offset..]);
        let rows = std::iter::from_fn(|| {
            let (length, rest) = unread.split_first_chunk()?;
            let row;
            (row, unread) = rest.split_at(usize::from_ne_bytes(*length));
            Some(parser.parse(row))
        });
        let columns = self.buffer.converter.convert_rows(rows.take(MAX_BATCH_ROWS))?;
        self.offset = self.rows.len() - unread.len();
        Ok(Some((self.directory.clone(), RecordBatch::try_new(self.buffer.schema.clone(), columns)?)))
    }

    /// Returns false if there are no more rows.
    fn load_rows(&mut self) -> Result<bool> {
        self.offset = 0;
        if let Some(partition) = self.buffer.partitions.pop_first() {
            (self.directory, self.rows) = partition;
            return Ok(true);
        }
        self.rows.clear();
        while let Some(Reverse(segment)) = self.segments.pop() {
            let is_full = self.rows.len() + segment.length > self.buffer.max_buffer_bytes / 4;
            if !self.rows.is_empty() && (is_full || segment.directory != self.directory) {
                self.segments.push(Reverse(segment));
                break;
            }
            let rows = self.read_bytes(segment.start, segment.length)?;
            self.rows.extend(rows);
            self.enqueue_first_segment(segment.start + segment.length as u64..segment.run_end)?;
            self.directory = segment.directory;
        }
        Ok(!self.rows.is_empty())
    }

    fn enqueue_first_segment(&mut self, run: Range<u64>) -> Result<()> {
        if run.is_empty() {
            return Ok(());
        }
        let header = self.read_bytes(run.start, 2 * LENGTH_BYTES)?;
        let lengths = header.as_chunks::<LENGTH_BYTES>().0;
        let [directory_length, length] = [lengths[0], lengths[1]].map(usize::from_ne_bytes);
        let directory_start = run.start + header.len() as u64;
        let directory = String::from_utf8(self.read_bytes(directory_start, directory_length)?).map_err(Error::io)?;
        let start = directory_start + directory_length as u64;
        self.segments.push(Reverse(Segment { directory, start, length, run_end: run.end }));
        Ok(())
    }

    fn read_bytes(&self, start: u64, length: usize) -> Result<Vec<u8>> {
        let mut file = self.buffer.file.as_ref().ok_or_else(|| Error::internal("internal error: a run has no file"))?;
        let mut bytes = vec![0; length];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
