//! Reads a range of a file that has a record on each line.

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::Buffer;
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};
use udtf_core::types::RowField;
use udtf_formats::csv::BoundarySearch;
use udtf_formats::{Decoder, Framing, LineFormat, MAX_LINE_BYTES, line_too_long};

use crate::input;
use crate::input::Input;
use crate::storage::{FileInfo, Storage};

/// Whether a reader can start in the middle of the file at `path`.
pub fn is_divisible(format: &LineFormat, path: &str) -> bool {
    // After an escape character, a line end may be neither quoted nor the end of a record.
    !input::is_packed(path) && !matches!(format, LineFormat::Csv(csv) if csv.dialect.escape.is_some())
}

pub struct TextFile {
    pub storage: Storage,
    pub info: FileInfo,
    pub format: Arc<LineFormat>,
}

impl TextFile {
    fn input(&self, range: Range<u64>) -> Result<Input> {
        Input::new(self.storage.open(&self.info)?, &self.storage.shown(&self.info.name), range)
    }

    fn unreadable(&self, error: Error) -> Error {
        error.context(format_args!("cannot read {}", self.storage.shown(&self.info.name)))
    }

    /// The start of a record at or after `offset`. The readers on both sides of a cut find the same one.
    async fn boundary(&self, offset: u64) -> Result<u64> {
        if offset == 0 || offset >= self.info.size {
            return Ok(offset.min(self.info.size));
        }
        let dialect = if let LineFormat::Csv(csv) = &*self.format { Some(csv.dialect) } else { None };
        let other_end = if dialect.is_some() { b'\r' } else { b'\n' };
        let (mut input, mut bytes) = (self.input(offset..self.info.size)?, Vec::new());
        let mut step = 16 << 10;
        let line_length = loop {
            let searched = bytes.len();
            input.fill(&mut bytes, step).await?;
            match memchr::memchr2(b'\n', other_end, &bytes[searched..]) {
                Some(at) => break searched + at + 1,
                None if input.is_done() => return Ok(self.info.size),
                None if bytes.len() > MAX_LINE_BYTES => return Err(line_too_long()),
                None => step = input.block_size(),
            }
        };
        let line_start = offset + line_length as u64;
        let Some(mut search) = dialect.and_then(|dialect| BoundarySearch::new(dialect, line_start)) else {
            return Ok(line_start);
        };
        bytes.drain(..line_length);
        loop {
            let whole = memchr::memrchr2(b'\n', b'\r', &bytes).map_or(0, |at| at + 1);
            let whole = if input.is_done() { bytes.len() } else { whole };
            if let Some(boundary) = search.feed(&bytes[..whole], input.is_done()) {
                return Ok(boundary);
            }
            bytes.drain(..whole);
            if bytes.len() > MAX_LINE_BYTES {
                return Err(line_too_long());
            }
            input.fill(&mut bytes, input.block_size()).await?;
        }
    }

    /// The number of the line that holds `offset`. Counting is left until an error needs it.
    async fn line_at(&self, offset: u64) -> Result<usize> {
        let (mut input, mut bytes) = (self.input(0..self.info.size)?, Vec::new());
        let (mut left, mut feeds, mut returns) = (offset as usize, 0, 0);
        while left > 0 && !input.is_done() {
            bytes.clear();
            input.fill(&mut bytes, input.block_size()).await?;
            bytes.truncate(left);
            left -= bytes.len();
            feeds += memchr::memchr_iter(b'\n', &bytes).count();
            returns += memchr::memchr_iter(b'\r', &bytes).count();
        }
        Ok(1 + if feeds > 0 { feeds } else { returns })
    }

    /// A reader of the records that start in about `range`.
    pub async fn open(self, range: Range<u64>, fields: Arc<[RowField]>, wanted: Vec<bool>) -> Result<TextReader> {
        let open = async {
            let (start, end) = (self.boundary(range.start).await?, self.boundary(range.end).await?);
            Ok((start, self.input(start..end.max(start))?))
        };
        let (offset, input) = open.await.map_err(|error| self.unreadable(error))?;
        let decoder = Decoder::new(Arc::clone(&self.format), fields, wanted, Framing::File, offset == 0);
        Ok(TextReader { file: self, input, decoder, offset, unfinished: Buffer::default(), failure: None })
    }
}

pub struct TextReader {
    file: TextFile,
    input: Input,
    decoder: Decoder,
    /// Where `unfinished` starts in the file.
    offset: u64,
    unfinished: Buffer,
    /// Reported after the rows that came before it.
    failure: Option<Error>,
}

impl TextReader {
    /// The rows of the next block, of which there may be none.
    pub async fn next(&mut self) -> Result<Option<Changes>> {
        if let Some(failure) = self.failure.take() {
            let line = self.file.line_at(self.offset).await.map_err(|error| self.file.unreadable(error))?;
            return Err(failure.context(format_args!("{}, line {line}", self.file.storage.shown(&self.file.info.name))));
        }
        if self.input.is_done() {
            return Ok(None);
        }
        // Doubling keeps the time for a long record linear.
        let wanted = self.input.block_size().max(self.unfinished.len());
        let mut bytes = self.unfinished.to_vec();
        self.input.fill(&mut bytes, wanted).await.map_err(|error| self.file.unreadable(error))?;
        if self.input.is_done() {
            self.input.complete_line(&mut bytes).map_err(|error| self.file.unreadable(error))?;
        }
        let block = Buffer::from_vec(bytes);
        let decoded = self.decoder.decode(&block, self.input.is_done())?;
        self.offset += decoded.consumed as u64;
        self.unfinished = block.slice(decoded.consumed);
        self.failure = decoded.failure;
        Ok(Some(decoded.changes))
    }
}
