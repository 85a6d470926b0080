//! Turns blocks of lines into batches, for files and sockets alike.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::buffer::Buffer;
use arrow::datatypes::{Schema, SchemaRef};
use udtf_common::changes::{Changes, RowKind};
use udtf_common::{Error, Result};
use udtf_core::schema::arrow_field;
use udtf_core::types::RowField;

use crate::column::Columns;
use crate::debezium::SchemaCache;
use crate::json::with_repair;
use crate::signature::check_signature;
use crate::{LineFormat, csv};

/// The longest record. The limit keeps an unclosed quote, or input without line ends, from filling the memory.
pub const MAX_LINE_BYTES: usize = 32 << 20;

pub fn line_too_long() -> Error {
    Error::resources_exhausted(format_args!("the line is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20))
        .help("look for a quote that is never closed, or for records that are not on lines of their own")
}

/// What ends a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// A line end, unless the format quotes it.
    File,
    /// This byte, wherever it stands.
    Delimited(u8),
}

pub struct Decoder {
    format: Arc<LineFormat>,
    fields: Arc<[RowField]>,
    wanted: Vec<bool>,
    schema: SchemaRef,
    framing: Framing,
    /// Whether a byte-order mark may come next.
    at_start: bool,
    csv: csv::State,
    debezium_schema: SchemaCache,
    last_rows: usize,
}

/// What came of a block.
pub struct Decoded {
    /// The wanted fields, in the order of the record.
    pub changes: Changes,
    /// The bytes after these belong to an unfinished record, or to the one that failed.
    pub consumed: usize,
    pub failure: Option<Error>,
}

impl Decoder {
    /// `at_start` says that the first block is the beginning of its file or connection.
    pub fn new(
        format: Arc<LineFormat>,
        fields: Arc<[RowField]>,
        wanted: Vec<bool>,
        framing: Framing,
        at_start: bool,
    ) -> Self {
        let kept = fields.iter().zip(&wanted).filter(|(_, wanted)| **wanted);
        let schema = Schema::new(kept.map(|(field, _)| arrow_field(&field.name, &field.ty)).collect::<Vec<_>>());
        let csv = csv::State::new(at_start, framing);
        Self {
            format,
            fields,
            wanted,
            schema: Arc::new(schema),
            framing,
            at_start,
            csv,
            debezium_schema: SchemaCache::default(),
            last_rows: 0,
        }
    }

    /// Decodes the records that are complete in `buffer`. Where it `is_last`, its end also ends a record.
    pub fn decode(&mut self, buffer: &Buffer, is_last: bool) -> Result<Decoded> {
        let delimiter = if let Framing::Delimited(delimiter) = self.framing { delimiter } else { b'\n' };
        let last_line_end = match (&*self.format, self.framing) {
            (LineFormat::Csv(_), Framing::File) => memchr::memrchr2(b'\n', b'\r', buffer),
            _ => memchr::memrchr(delimiter, buffer),
        };
        let bytes = if is_last { buffer } else { &buffer[..last_line_end.map_or(0, |at| at + 1)] };
        let is_text = !matches!(&*self.format, LineFormat::Raw(raw) if !raw.is_utf8());
        let block = Block::new(bytes, is_text);
        let fields = Arc::clone(&self.fields);
        let capacity = (self.last_rows + self.last_rows / 16).min(bytes.len());
        // Which records are skipped must not depend on the columns that a query reads.
        let decides = |index: usize| self.format.ignores_errors() && !fields[index].ty.nullable;
        let mut rows = Rows::new(Columns::new(&fields, |index| self.wanted[index] || decides(index), buffer, capacity));

        let (mut at, mut failure) = (0, None);
        let is_binary = matches!(&*self.format, LineFormat::Raw(raw) if raw.is_binary());
        if !bytes.is_empty() && std::mem::take(&mut self.at_start) && !is_binary {
            // These errors concern the whole input, so `ignore-parse-errors` does not apply to them.
            match encoding_rs::Encoding::for_bom(bytes) {
                Some((encoding, length)) if encoding == encoding_rs::UTF_8 && is_text => at = length,
                Some((other, _)) if is_text => failure = Some(not_utf8(format_args!("it is {}", other.name()))),
                _ => failure = check_signature(buffer).err(),
            }
        }
        while at < bytes.len() && failure.is_none() {
            let before = rows.len;
            let Some((next, outcome)) = self.record(&block, at, is_last, &mut rows) else { break };
            let outcome = if next - at > MAX_LINE_BYTES { Err(line_too_long()) } else { outcome };
            if let Err(error) = outcome {
                rows.truncate(before);
                if !self.format.ignores_errors() || next - at > MAX_LINE_BYTES {
                    failure = Some(error);
                    break;
                }
            }
            at = next.min(bytes.len());
        }
        if failure.is_none() && buffer.len() - at > MAX_LINE_BYTES {
            failure = Some(line_too_long());
        }

        self.last_rows = rows.len;
        for (slot, wanted) in rows.columns.slots.iter_mut().zip(&self.wanted) {
            slot.take_if(|_| !wanted);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len));
        let batch = RecordBatch::try_new_with_options(Arc::clone(&self.schema), rows.columns.finish()?, &options)?;
        let changes =
            if self.format.is_changelog() { Changes::new(batch, rows.kinds) } else { Changes::inserts(batch) };
        Ok(Decoded { changes, consumed: at, failure })
    }

    /// Reads the record at `at`, unless it is unfinished, and says where the next one starts.
    #[inline]
    fn record(&mut self, block: &Block, at: usize, is_last: bool, rows: &mut Rows) -> Option<(usize, Result<()>)> {
        let bytes = block.bytes;
        let delimiter = match (&*self.format, self.framing) {
            (LineFormat::Csv(csv), Framing::File) => {
                return csv.read(block, at..bytes.len(), is_last, &mut self.csv, rows);
            }
            (_, Framing::File) => b'\n',
            (_, Framing::Delimited(delimiter)) => delimiter,
        };
        let end = memchr::memchr(delimiter, &bytes[at..]).map_or(bytes.len(), |length| at + length);
        let line = at..end - usize::from(delimiter == b'\n' && bytes[at..end].ends_with(b"\r"));
        let outcome = match &*self.format {
            LineFormat::Raw(raw) => raw.read(block, line, rows),
            LineFormat::Csv(csv) => {
                let (next, outcome) = csv.read(block, line.clone(), true, &mut self.csv, rows)?;
                return Some((if next < line.end { next } else { end + 1 }, outcome));
            }
            _ if bytes[at..end].trim_ascii_start().is_empty() => Ok(()),
            LineFormat::Json(json) => {
                block.text(line).and_then(|line| with_repair(line, rows, |line, rows| json.read(line, rows)))
            }
            LineFormat::Debezium(debezium) => block.text(line).and_then(|line| {
                with_repair(line, rows, |line, rows| debezium.read(line, &mut self.debezium_schema, rows))
            }),
            LineFormat::Canal(canal) => {
                block.text(line).and_then(|line| with_repair(line, rows, |line, rows| canal.read(line, rows)))
            }
            LineFormat::ChangelogCsv(changelog) => block.text(line).and_then(|line| changelog.read(line, rows)),
        };
        Some((end + 1, outcome))
    }
}

/// Bytes that are checked for UTF-8 all at once.
pub(crate) struct Block<'b> {
    pub bytes: &'b [u8],
    /// All of them, or nothing if some line is not valid.
    valid: &'b str,
}

impl<'b> Block<'b> {
    fn new(bytes: &'b [u8], is_text: bool) -> Self {
        Self { bytes, valid: if is_text { simdutf8::basic::from_utf8(bytes).unwrap_or_default() } else { "" } }
    }

    #[inline]
    pub fn text(&self, range: Range<usize>) -> Result<&'b str> {
        self.valid.get(range.clone()).map_or_else(|| validate(&self.bytes[range]), Ok)
    }
}

#[cold]
fn validate(line: &[u8]) -> Result<&str> {
    str::from_utf8(line).map_err(|error| {
        let at = error.valid_up_to();
        not_utf8(format_args!("byte {} of the line is 0x{:02X}", at + 1, line[at]))
    })
}

fn not_utf8(reason: std::fmt::Arguments) -> Error {
    Error::data(format_args!("the text is not UTF-8: {reason}")).help("save it as UTF-8, or convert it with iconv")
}

/// The rows of a block so far.
pub(crate) struct Rows<'t> {
    pub columns: Columns<'t>,
    pub len: usize,
    kinds: Vec<RowKind>,
    /// The columns that are NOT NULL.
    required: Vec<usize>,
}

impl<'t> Rows<'t> {
    fn new(columns: Columns<'t>) -> Self {
        let required = (0..columns.fields.len()).filter(|&index| !columns.fields[index].ty.nullable).collect();
        Self { columns, len: 0, kinds: Vec::new(), required }
    }

    /// Completes a row for which every column has been given a value.
    #[inline(always)]
    pub fn insert(&mut self) -> Result<()> {
        self.required.iter().try_for_each(|&index| self.columns.require(index, self.len))?;
        self.len += 1;
        Ok(())
    }

    /// The same for a row of a changelog.
    pub fn change(&mut self, kind: RowKind) -> Result<()> {
        self.kinds.push(kind);
        self.insert()
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = len;
        self.kinds.truncate(len);
        self.columns.truncate(len);
    }
}
