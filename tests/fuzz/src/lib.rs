//! What the targets for line formats share.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::compute::concat_batches;
use udtf_common::options::{Options, Property};
use udtf_core::types::{RowField, SqlType, TypeKind};
use udtf_formats::{Decoder, Format, Framing, LineFormat};

/// Parses the fields of each `ROW` type.
pub fn parse_schemas(row_types: &[&str]) -> Vec<Arc<[RowField]>> {
    let parse = |text: &&str| match text.parse::<SqlType>().unwrap().kind {
        TypeKind::Row(fields) => fields.into(),
        other => panic!("expected a ROW, got {other}"),
    };
    row_types.iter().map(parse).collect()
}

/// A line format with the fields of its records.
pub struct LineReader {
    pub format: Arc<LineFormat>,
    fields: Arc<[RowField]>,
}

/// The rows before the first invalid record.
#[derive(Debug, PartialEq)]
pub struct ReadResult {
    pub rows: RecordBatch,
    pub has_failed: bool,
}

impl LineReader {
    /// Sets the option `candidates[i]` if bit `i` of `option_mask` is set. Returns `None` if the options conflict.
    pub fn new(name: &str, candidates: &[(&str, &str)], option_mask: u16, fields: &Arc<[RowField]>) -> Option<Self> {
        let selected = candidates.iter().enumerate().filter(|(bit, _)| option_mask >> bit & 1 == 1);
        let properties = selected.map(|(_, (key, value))| Property::new(format!("{name}.{key}"), *value));
        let options: Options = properties.chain([Property::new("format", name)]).collect();
        let Format::Lines(format) = Format::new(&options, fields).ok()? else { panic!("{name} is not a line format") };
        Some(Self { format, fields: Arc::clone(fields) })
    }

    /// Decodes `input` in blocks of `block_size` bytes as a file reader does, and validates every array.
    pub fn read(&self, input: &[u8], block_size: usize, is_file_start: bool) -> ReadResult {
        let (format, fields) = (Arc::clone(&self.format), Arc::clone(&self.fields));
        let mut decoder = Decoder::new(format, fields, vec![true; self.fields.len()], Framing::File, is_file_start);
        let (mut batches, mut start, mut end) = (Vec::new(), 0, 0);
        loop {
            end = input.len().min(end + block_size);
            let decoded = decoder.decode(&Buffer::from(&input[start..end]), end == input.len()).unwrap();
            decoded.changes.rows.columns().iter().for_each(|array| array.to_data().validate_full().unwrap());
            batches.push(decoded.changes.rows);
            start += decoded.consumed;
            if decoded.failure.is_some() || end == input.len() {
                assert!(decoded.failure.is_some() || start == end, "consumed {start} of {end} bytes");
                return ReadResult { rows: concat_rows(&batches), has_failed: decoded.failure.is_some() };
            }
        }
    }

    /// Decodes `input` as one block and as `block_count` blocks, and asserts that the results are equal.
    pub fn check_chunking(&self, input: &[u8], block_count: usize) -> ReadResult {
        let expected = self.read(input, input.len(), true);
        assert_eq!(self.read(input, input.len().div_ceil(block_count), true), expected);
        expected
    }
}

/// Concatenates one or more batches.
pub fn concat_rows(batches: &[RecordBatch]) -> RecordBatch {
    match batches {
        [only] => only.clone(),
        _ => concat_batches(batches[0].schema_ref(), batches).unwrap(),
    }
}
