//! The built-in table functions.

use udtf_tests::run;

/// Each call, and the rows that it gives.
const CALLS: &[(&str, &[&str])] = &[
    ("STRING_SPLIT('a,,数')", &["a", "", "数"]),
    ("string_split('a，b', '，')", &["a", "b"]),
    ("STRING_SPLIT(separator => '.*', text => 'a.*b.c')", &["a", "b.c"]),
    ("STRING_SPLIT('é😀', '')", &["é", "😀"]),
    ("STRING_SPLIT('')", &[""]),
    ("STRING_SPLIT(NULL)", &[]),
    (r"REGEXP_SPLIT(' a  b ', '\s+')", &["", "a", "b", ""]),
    ("REGEXP_SPLIT('ab, c', ',? *')", &["a", "b", "c"]),
    (r"REGEXP_MATCHES('a1 b22', '\d+')", &["1", "22"]),
    (r"REGEXP_MATCHES('a1 b', '([a-z])(\d)?', 2)", &["1", "null"]),
    ("GENERATE_SERIES(2147483646, 2147483647)", &["2147483646", "2147483647"]),
    ("GENERATE_SERIES(2147483647, 2147483648)", &["2147483647", "2147483648"]),
    ("GENERATE_SERIES(5, 0, -2)", &["5", "3", "1"]),
    ("GENERATE_SERIES(9223372036854775806, 9223372036854775807, 5)", &["9223372036854775806"]),
    ("GENERATE_SERIES(1, 0)", &[]),
    ("GENERATE_SERIES(DATE '2024-02-28', DATE '2024-03-01')", &["2024-02-28", "2024-02-29", "2024-03-01"]),
    (
        r#"JSON_ARRAY_ELEMENTS(' [1.50 , "a\"\u00e9", null, {"k": [true]}] ')"#,
        &["1.50", "a\"é", "null", r#"{"k": [true]}"#],
    ),
    ("JSON_ARRAY_ELEMENTS('null')", &[]),
    (r#"JSON_EACH('{"a\tb": "\u0078", "n": -1e3, "n": []}')"#, &["a\tb, x", "n, -1e3", "n, []"]),
    ("JSON_EACH('{}')", &[]),
    ("URL_PARAMETERS('/p?q=a+b%26%E6%95%B0&flag&q=2#x=1')", &["q, a b&数", "flag, ", "q, 2"]),
    ("URL_PARAMETERS('/p#x?y=1')", &[]),
];

#[test]
fn each_call_gives_its_rows() {
    for (call, rows) in CALLS {
        let expected: Vec<String> = rows.iter().map(|row| format!("+I[{row}]")).collect();
        assert_eq!(run(&format!("SELECT * FROM TABLE({call})")).rows(), expected, "{call}");
    }
}

#[test]
fn a_pattern_may_change_from_row_to_row() {
    let sql = "SELECT `value` FROM (VALUES ('a'), ('b'), ('a')) AS t(p), LATERAL TABLE(REGEXP_MATCHES('abb', p))";
    assert_eq!(run(sql).sorted_rows(), ["+I[a]", "+I[a]", "+I[b]", "+I[b]"]);
}

#[test]
fn json_null_is_sql_null() {
    let sql = r#"SELECT `key` FROM TABLE(JSON_EACH('{"a": "null", "b": null}')) WHERE `value` IS NULL"#;
    assert_eq!(run(sql).rows(), ["+I[b]"]);
}

#[test]
fn bad_input_names_its_cause() {
    for (call, cause) in [
        ("GENERATE_SERIES(1, 2, 0)", "must not be zero"),
        ("REGEXP_SPLIT('a', '(')", "not a valid regular expression"),
        ("REGEXP_MATCHES('a', '(a)', 2)", "no group 2"),
        ("JSON_ARRAY_ELEMENTS('{}')", "not a JSON array"),
        ("JSON_ARRAY_ELEMENTS('[1,]')", "line 1 column 4"),
        ("JSON_EACH('{} x')", "trailing characters"),
    ] {
        run(&format!("SELECT * FROM TABLE({call})")).assert_fails_with(&[cause]);
    }
}
