//! Input: the event type, and then binary JSON if that is 0 or 1. Otherwise the column count follows, then four bytes
//! for each column (the index of its MySQL type, the index of its declared type, and an XOR mask for its metadata), and
//! then the body of a rows event.

#![no_main]

use std::sync::LazyLock;

use mysql_common::binlog::consts::{BinlogVersion, EventType};
use mysql_common::binlog::events::{Event, FormatDescriptionEvent};
use mysql_common::constants::ColumnType::{self, *};
use serde::de::IgnoredAny;
use serde_json::json;
use udtf_core::schema::arrow_type;
use udtf_mysql::fuzzing::{
    Column, JsonStyle, can_read, decode_rows, describe_column, describe_table, format_binary_json,
};
use udtf_types::SqlType;

/// Each type with its code and metadata in a table map.
const MYSQL_TYPES: &[(&str, ColumnType, &[u8])] = &[
    ("TINYINT", MYSQL_TYPE_TINY, &[]),
    ("SMALLINT UNSIGNED", MYSQL_TYPE_SHORT, &[]),
    ("MEDIUMINT", MYSQL_TYPE_INT24, &[]),
    ("INT", MYSQL_TYPE_LONG, &[]),
    ("BIGINT UNSIGNED", MYSQL_TYPE_LONGLONG, &[]),
    ("YEAR", MYSQL_TYPE_YEAR, &[]),
    ("FLOAT", MYSQL_TYPE_FLOAT, &[4]),
    ("DOUBLE", MYSQL_TYPE_DOUBLE, &[8]),
    ("DECIMAL(10, 0)", MYSQL_TYPE_NEWDECIMAL, &[10, 0]),
    ("DECIMAL(65, 30)", MYSQL_TYPE_NEWDECIMAL, &[65, 30]),
    ("BIT(12)", MYSQL_TYPE_BIT, &[4, 1]),
    ("ENUM('a', 'b')", MYSQL_TYPE_STRING, &[247, 1]),
    ("SET('a', 'b')", MYSQL_TYPE_STRING, &[248, 1]),
    ("DATE NOT NULL", MYSQL_TYPE_DATE, &[]),
    ("TIME(3)", MYSQL_TYPE_TIME2, &[3]),
    ("DATETIME(6)", MYSQL_TYPE_DATETIME2, &[6]),
    ("TIMESTAMP(2)", MYSQL_TYPE_TIMESTAMP2, &[2]),
    ("VARCHAR(20)", MYSQL_TYPE_VARCHAR, &[80, 0]),
    ("BINARY(4)", MYSQL_TYPE_STRING, &[254, 4]),
    ("BLOB", MYSQL_TYPE_BLOB, &[2]),
    ("GEOMETRY", MYSQL_TYPE_GEOMETRY, &[4]),
    ("JSON", MYSQL_TYPE_JSON, &[4]),
];

const DECLARED_TYPES: &str = "STRING|BOOLEAN|TINYINT|SMALLINT|INT NOT NULL|BIGINT|FLOAT|DOUBLE|DECIMAL(5, 2)|\
    DECIMAL(38, 38)|DATE|TIME(0)|TIME(9)|TIMESTAMP(0)|TIMESTAMP(9)|TIMESTAMP_LTZ(3)|BYTES|ARRAY<STRING>";

/// The description of each of [`MYSQL_TYPES`], with the types that it can be declared as.
static COLUMNS: LazyLock<Vec<(Column, Vec<SqlType>)>> = LazyLock::new(|| {
    let describe = |column: Column| {
        let all_types = DECLARED_TYPES.split('|').map(|text| text.parse::<SqlType>().unwrap());
        let declared_types = all_types.filter(|ty| can_read(&column.kind, &ty.kind)).collect();
        (column, declared_types)
    };
    MYSQL_TYPES.iter().map(|(type_name, ..)| describe(describe_column(type_name))).collect()
});

static MYSQL_57_STYLE: LazyLock<JsonStyle> = LazyLock::new(|| {
    let style = json!({
        "omits_zero_fraction": true,
        "has_raw_unit_separator": true,
        "encodes_var_string": true,
        "has_raw_base64_newline": true,
    });
    serde_json::from_value(style).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match *input {
        [0, ref binary @ ..] => {
            if let Some(text) = format_binary_json(binary, JsonStyle::default()) {
                serde_json::from_str::<IgnoredAny>(str::from_utf8(&text).unwrap()).unwrap();
            }
        }
        // MySQL 5.7 prints control characters that make its JSON invalid.
        [1, ref binary @ ..] => drop(format_binary_json(binary, *MYSQL_57_STYLE)),
        [event_type, column_count @ 1..=8, ref rest @ ..] => {
            if let Some((columns, body)) = rest.split_at_checked(4 * usize::from(column_count)) {
                check_rows(event_type, columns.as_chunks().0, body);
            }
        }
        _ => {}
    }
});

fn check_rows(event_type: u8, columns: &[[u8; 4]], body: &[u8]) {
    if !matches!(event_type, 23..=25 | 30..=32 | 166..=171) {
        return;
    }
    let (mut descriptions, mut declared_types) = (Vec::new(), Vec::new());
    let (mut type_codes, mut metadata) = (Vec::new(), Vec::new());
    for [type_index, declared_index, metadata_mask @ ..] in columns {
        let type_index = usize::from(*type_index) % MYSQL_TYPES.len();
        let ((_, type_code, type_metadata), (column, candidates)) = (MYSQL_TYPES[type_index], &COLUMNS[type_index]);
        descriptions.push(column.clone());
        declared_types.push(&candidates[usize::from(*declared_index) % candidates.len()]);
        type_codes.push(type_code as u8);
        metadata.extend(type_metadata.iter().zip(metadata_mask).map(|(byte, mask)| byte ^ mask));
    }
    let (table_id_and_flags, names, null_bitmap) = ([0; 8], b"\x02db\0\x01t\0", [0xff]);
    let (column_count, metadata_length) = ([columns.len() as u8], [metadata.len() as u8]);
    let table_map =
        [&table_id_and_flags[..], names, &column_count, &type_codes, &metadata_length, &metadata, &null_bitmap];
    let table_map = build_event(EventType::TABLE_MAP_EVENT as u8, &table_map.concat());
    let rows = build_event(event_type, &[&table_id_and_flags, body].concat());
    let Ok(arrays) = decode_rows(&describe_table(descriptions), &declared_types, &table_map, &rows) else { return };
    for (array, declared_type) in arrays.iter().zip(declared_types) {
        array.to_data().validate_full().unwrap();
        assert_eq!(*array.data_type(), arrow_type(&declared_type.kind));
        assert_eq!(array.len(), arrays[0].len());
        assert!(declared_type.nullable || array.null_count() == 0, "NULL in a column of type {declared_type}");
    }
}

fn build_event(event_type: u8, body: &[u8]) -> Event {
    let mut header = [0; 19];
    let event_size = (header.len() + body.len()) as u32;
    header[4] = event_type;
    header[9..13].copy_from_slice(&event_size.to_le_bytes());
    Event::read(&FormatDescriptionEvent::new(BinlogVersion::Version4), &[&header, body].concat()[..]).unwrap()
}
