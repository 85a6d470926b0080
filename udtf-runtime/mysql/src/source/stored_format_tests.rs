//! Pins the field and variant names in a stored cursor. After a rename in Rust, `#[serde(rename)]` must keep them.

use serde_json::{Value, json};
use udtf_state::SourcePosition;

use super::cursor::Cursor;

/// A cursor of format 1 that has every field and every variant.
fn build_stored_cursor() -> Value {
    let collation = json!({"charset": "latin1", "name": "latin1_swedish_ci"});
    let kinds = [
        json!({"Integer": {"bytes": 4, "unsigned": true}}),
        json!("Year"),
        json!("Float"),
        json!("Double"),
        json!({"Decimal": {"precision": 5, "scale": 2}}),
        json!({"Bit": {"bits": 3}}),
        json!("Date"),
        json!({"Time": {"precision": 3}}),
        json!({"DateTime": {"precision": 6}}),
        json!({"Timestamp": {"precision": 3}}),
        json!({"Text": {"collation": collation, "length": 9, "fixed": false}}),
        json!({"Binary": {"length": 2, "fixed": true}}),
        json!({"Enum": {"collation": collation, "labels": ["x", "y"]}}),
        json!({"Set": {"collation": collation, "labels": ["p", "q"]}}),
        json!("Json"),
        json!("Geometry"),
    ];
    let order: Vec<String> = (1..=kinds.len()).map(|ordinal| format!("c{ordinal}")).collect();
    let fields = kinds.iter().zip(&order).zip(1..).map(|((kind, name), ordinal)| {
        json!({"column": {"name": name, "ordinal": ordinal, "type_name": "int", "kind": kind, "nullable": true}})
    });
    let fields: Vec<Value> = fields.collect();
    let tables = [json!("All"), json!({"UpTo": ["7"]}), json!("Nothing")].map(|copied| {
        json!({
            "name": {"database": "shop", "table": "t"},
            "order": order,
            "fields": fields,
            "outputs": [
                {"Field": 0}, "Missing", {"Metadata": "DatabaseName"}, {"Metadata": "TableName"},
                {"Metadata": "OperationTime"}, {"Metadata": "RowKind"}
            ],
            "key": [0],
            "described_at": {"file": "binlog.000001", "byte": 4522},
            "copied": copied,
            "has_rows": true
        })
    });
    json!({
        "at": {
            "offset": {"file": "binlog.000002", "byte": 5497},
            "events": 3,
            "file_identity": {"server_id": 1, "created": 1709283600}
        },
        "tables": tables,
        "time_zone": "+08:00",
        "after_crash": true,
        "skip_rows": 2,
        "transaction_matters": true,
        "prepared": ["X'61',X'',1"],
        "prepared_elsewhere": ["X'62',X'',1"]
    })
}

/// `actual` may have additional fields.
fn assert_contains(actual: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, value)| assert_contains(&actual[name], value, &format!("{path}.{name}")));
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| assert_contains(&actual[index], item, path));
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

/// Serde ignores unknown fields and fills in optional ones, so loading alone would not reveal a rename.
fn assert_round_trip(stored: &Value) {
    let SourcePosition(text) = Cursor::load(&SourcePosition(stored.to_string())).unwrap().store().unwrap();
    assert_contains(&serde_json::from_str(&text).unwrap(), stored, "cursor");
}

#[test]
fn every_field_of_release_0_1_1_is_loaded_and_stored() {
    assert_round_trip(&build_stored_cursor());
}

#[test]
fn the_json_style_is_loaded_and_stored() {
    let mut stored = build_stored_cursor();
    stored["json_style"] = json!({
        "omits_zero_fraction": true,
        "has_raw_unit_separator": false,
        "encodes_var_string": true,
        "has_raw_base64_newline": false
    });
    assert_round_trip(&stored);
}
