//! Input: option flags, the format index, the schema index, and the file.

#![no_main]

use std::sync::{Arc, LazyLock};

use serde::de::IgnoredAny;
use serde_json::Value;
use udtf_core::types::RowField;
use udtf_formats::fuzzing::parse_json;
use udtf_fuzz::{LineReader, parse_schemas};

const FORMATS: &[&str] = &["json", "debezium-json", "canal-json"];

const OPTIONS: &[(&str, &str)] =
    &[("ignore-parse-errors", "true"), ("fail-on-missing-field", "true"), ("schema-include", "true")];

static SCHEMAS: LazyLock<Vec<Arc<[RowField]>>> = LazyLock::new(|| {
    parse_schemas(&[
        "ROW<a STRING, b BIGINT>",
        "ROW<a INT NOT NULL, b DOUBLE, c DECIMAL(10, 2), d BOOLEAN, e BYTES>",
        "ROW<a DATE, b TIME(3), c TIMESTAMP(9), d TIMESTAMP_LTZ(3)>",
        "ROW<a ARRAY<ROW<x INT NOT NULL, y STRING>>, b MAP<STRING, ARRAY<INT NOT NULL>>>",
    ])
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [flags, format_index, schema_index, ref file @ ..] = *input else { return };
    if let Ok(text) = str::from_utf8(file) {
        compare_with_serde_json(text);
    }
    let format = FORMATS[usize::from(format_index) % FORMATS.len()];
    let fields = &SCHEMAS[usize::from(schema_index) % SCHEMAS.len()];
    if let Some(reader) = LineReader::new(format, OPTIONS, flags.into(), fields) {
        reader.check_chunking(file, 2);
    }
});

fn compare_with_serde_json(text: &str) {
    let actual = parse_json(text).ok();
    match serde_json::from_str::<Value>(text) {
        // `Value` gives an object with this key a special meaning.
        _ if text.contains("$serde_json") => {}
        Ok(expected) => assert_eq!(actual, Some(expected)),
        // The cursor allows control characters in strings. `IgnoredAny` allows any depth and any exponent.
        Err(error) if actual.is_some() => {
            let text = text.replace(|character| character < ' ', " ");
            assert!(serde_json::from_str::<IgnoredAny>(&text).is_ok(), "accepted invalid JSON: {error}");
        }
        Err(_) => {}
    }
}
