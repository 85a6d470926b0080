//! Input: two bytes of option flags, the schema index, the split offset, and the file.

#![no_main]

use std::sync::{Arc, LazyLock};

use udtf_core::types::RowField;
use udtf_formats::LineFormat;
use udtf_formats::csv::{BoundarySearch, Dialect};
use udtf_fuzz::{LineReader, concat_rows, parse_schemas};

const OPTIONS: &[(&str, &str)] = &[
    ("ignore-parse-errors", "true"),
    ("ignore-first-line", "false"),
    ("ignore-first-line", "true"),
    ("escape-character", "\\"),
    ("disable-quote-character", "true"),
    ("allow-comments", "true"),
    ("trim-spaces", "true"),
    ("field-delimiter", "\t"),
    ("quote-character", "'"),
    ("null-literal", "N"),
    ("empty-string-as-null", "true"),
    ("ignore-trailing-unmappable", "true"),
    ("allow-trailing-comma", "false"),
    ("fail-on-missing-columns", "true"),
    ("array-element-delimiter", "é"),
];

static SCHEMAS: LazyLock<Vec<Arc<[RowField]>>> = LazyLock::new(|| {
    parse_schemas(&[
        "ROW<a STRING>",
        "ROW<a STRING, b STRING>",
        "ROW<a INT NOT NULL, b DOUBLE, c DECIMAL(10, 2), d BOOLEAN>",
        "ROW<a DATE, b TIME(3), c TIMESTAMP(9), d TIMESTAMP_LTZ(3)>",
        "ROW<a ARRAY<STRING>, b ROW<x BIGINT, y BYTES>>",
        "ROW<a ARRAY<TINYINT NOT NULL>, b ROW<x FLOAT NOT NULL, y DECIMAL(38, 38)>>",
    ])
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [low_flags, high_flags, schema_index, split_offset, ref file @ ..] = *input else { return };
    let fields = &SCHEMAS[usize::from(schema_index) % SCHEMAS.len()];
    let option_mask = u16::from_le_bytes([low_flags, high_flags]);
    let Some(reader) = LineReader::new("csv", OPTIONS, option_mask, fields) else { return };
    let expected = reader.check_chunking(file, 2 + usize::from(split_offset % 4));

    let LineFormat::Csv(csv) = &*reader.format else { unreachable!() };
    // The filesystem source does not split a file that has an escape character.
    if csv.dialect.escape.is_some() {
        return;
    }
    let boundary = find_boundary(csv.dialect, file, split_offset.into());
    assert!(boundary <= find_boundary(csv.dialect, file, usize::from(split_offset) + 8));
    // Only a valid file has well-defined records, and only the first split can contain a header.
    let is_strict_without_header = option_mask & 0b111 == 0b010;
    if is_strict_without_header && !expected.has_failed {
        let splits = [(&file[..boundary], true), (&file[boundary..], false)].map(|(split, is_file_start)| {
            let result = reader.read(split, split.len(), is_file_start);
            assert!(!result.has_failed, "boundary {boundary} is inside a record");
            result.rows
        });
        assert_eq!(concat_rows(&splits), expected.rows, "boundary {boundary}");
    }
});

/// Returns the start of a record after `offset`, as the filesystem source finds it.
fn find_boundary(dialect: Dialect, file: &[u8], offset: usize) -> usize {
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let Some(line_length) = file.iter().skip(offset).position(is_line_end) else { return file.len() };
    let line_start = offset + line_length + 1;
    let Some(mut search) = BoundarySearch::new(dialect, line_start as u64) else { return line_start };
    let mut lines = file[line_start..].split_inclusive(is_line_end).peekable();
    loop {
        let (line, is_last) = (lines.next().unwrap_or_default(), lines.peek().is_none());
        match search.feed(line, is_last) {
            Some(boundary) => return boundary as usize,
            None => assert!(!is_last, "no boundary at the end of the file"),
        }
    }
}
