//! JSON, raw and the changelog formats. Where Flink 2.3 gives rows, they are these.

use super::{Folder, read, table};

#[test]
fn json_converts_between_kinds_of_value() {
    let content = "\u{feff}{\"i\":\" 1 \",\"s\":1.50,\"d\":\"19.9\"}\r\n\n\
        {\"s\":{\"a\" : 1.50, \"b\":[\"\\u00e9\"]},\"i\":1.7,\"d\":1e2}\n\
        [{\"i\":3,\"i\":4,\"I\":5},{\"s\":\"a\tb\"}]";
    assert_eq!(
        read("i INT, s STRING, d DECIMAL(5, 2)", "format=json", content).rows(),
        ["+I[1, 1.50, 19.90]", r#"+I[1, {"a":1.5,"b":["é"]}, 100.00]"#, "+I[4, null, null]", "+I[null, a\tb, null]"]
    );
}

#[test]
fn json_can_ignore_bad_values_at_any_depth() {
    let content = r#"{"id":1,"a":[1,"x",3],"m":{"k":1,"k":2,"j":"x"},"r":{"x":"q"}}
        {"id":2,"a":5,"m":5,"r":5}
        {"id":3,"a":[1,2],"m":{"k":1},"r":{"x":
        5
        {"id":4,"a":[7],"m":{"z":8},"r":{"x":9}}"#;
    let columns = "id INT, a ARRAY<INT>, m MAP<STRING, INT>, r ROW<x INT>";
    assert_eq!(
        read(columns, "format=json json.ignore-parse-errors=true", content).rows(),
        ["+I[1, [1, null, 3], {j=null, k=2}, +I[null]]", "+I[2, null, null, null]", "+I[4, [7], {z=8}, +I[9]]"]
    );
}

#[test]
fn every_json_format_takes_control_characters_and_half_a_surrogate_pair() {
    let row = "{\"s\":\"a\t\\\" \\ud83d\\ude00 \\\\ud83d \\ud83d\"}";
    for (format, line) in [
        ("json", row.to_owned()),
        ("debezium-json", format!(r#"{{"op":"c","after":{row}}}"#)),
        ("canal-json", format!(r#"{{"type":"INSERT","data":[{row}]}}"#)),
    ] {
        assert_eq!(read("s STRING", &format!("format={format}"), line).rows(), ["+I[a\t\" 😀 \\ud83d ?]"]);
    }
}

#[test]
fn ignoring_errors_skips_only_bad_records_and_the_same_for_every_query() {
    let lenient = "format=csv csv.ignore-parse-errors=true";
    for header in [&b"id,Gr\xf6\xdfe"[..], br#""id" (key),s"#] {
        let (options, content) = (format!("{lenient} csv.ignore-first-line=true"), [header, b"\n1,a\n2,b\n"].concat());
        assert_eq!(read("n INT, s STRING", &options, content).rows(), ["+I[1, a]", "+I[2, b]"]);
    }
    let count = table("t", "n INT NOT NULL, s STRING", &format!("path=in {lenient}")) + "SELECT s FROM t";
    assert_eq!(Folder::new().write("in", "1,a\n,b\n").run(&count).rows(), ["+I[a]"]);
    let rows = read("n INT", "format=json json.ignore-parse-errors=true", "{\"n\":1}{\"n\":2}\n{\"n\":3},").rows();
    assert_eq!(rows, ["+I[1]", "+I[3]"]);
}

#[test]
fn a_tombstone_in_an_envelope_is_skipped() {
    let content = r#"{"schema":{},"payload":{"op":"d","before":{"id":1}}}
        {"schema":null,"payload":null}"#;
    assert_eq!(read("id INT", "format=debezium-json debezium-json.schema-include=true", content).rows(), ["-D[1]"]);
}

#[test]
fn bad_records_are_explained() {
    let deep = format!("{{\"s\":{}", "[".repeat(100_000));
    let cases: [(&str, &str, &[&str]); 9] = [
        ("json", "{\"id\":1}\n{\"id\":\"x\"}", &["data, line 2", "field `id`", "'x' is not a valid INT"]),
        ("json", "{\n\"id\":1\n}", &["line 1", "one whole object"]),
        ("json", "5", &["not a JSON object"]),
        ("json", &deep, &["line 1", "recursion limit"]),
        ("json json.fail-on-missing-field=true", "{\"id\":1,\"s\":null}\n{\"id\":2}", &["line 2", "`s` is missing"]),
        ("debezium-json", r#"{"before":null,"after":{"id":2},"op":"u"}"#, &["\"before\"", "REPLICA IDENTITY"]),
        ("debezium-json", r#"{"schema":{},"payload":{"op":"c"}}"#, &["debezium-json.schema-include"]),
        ("canal-json", r#"{"type":"TRUNCATE","isDdl":true}"#, &["TRUNCATE"]),
        ("changelog-csv", "UPSERT|1|a", &["line 1", "'UPSERT'"]),
    ];
    for (format, content, words) in cases {
        read("id INT, s STRING", &format!("format={format}"), content).assert_fails_with(words);
    }
}

#[test]
fn a_bad_update_leaves_no_half_behind() {
    let content = r#"{"op":"c","after":{"id":1}}
        null
        {"op":"u","before":{"id":1},"after":null}
        {"op":"d","before":{"id":1}}"#;
    let rows = read("id INT", "format=debezium-json debezium-json.ignore-parse-errors=true", content).rows();
    assert_eq!(rows, ["+I[1]", "-D[1]"]);
}

#[test]
fn canal_fills_the_old_row_from_the_new_and_filters_tables() {
    let content = r#"{"data":[{"id":"1","s":"a"},{"id":"2","s":"b"}],"old":[{"s":null},{"id":"3"}],"type":"UPDATE","table":"t"}
        {"data":[{"id":"9"}],"type":"INSERT","table":"tt"}"#;
    let rows = read("id INT, s STRING", "format=canal-json canal-json.table.include=t", content).rows();
    assert_eq!(rows, ["-U[1, null]", "+U[1, a]", "-U[3, b]", "+U[2, b]"]);
}

#[test]
fn raw_gives_each_line_as_it_stands() {
    assert_eq!(read("s STRING", "format=raw", "\u{feff}a\n\n b \r\nc").rows(), ["+I[a]", "+I[]", "+I[ b ]", "+I[c]"]);
    assert_eq!(read("s BYTES", "format=raw", b"a\xff\n").rows(), ["+I[[97, -1]]"]);
    assert_eq!(read("s STRING", "format=raw raw.charset=ISO-8859-1", b"a\xe9\n").rows(), ["+I[aé]"]);
    assert_eq!(read("n INT", "format=raw", "abcd\n").rows(), ["+I[1633837924]"]);
    read("s STRING", "format=raw", b"a\n\xe9\n").assert_fails_with(&["line 2", "not UTF-8"]);
    read("a STRING, b STRING", "format=raw", "").assert_fails_with(&["one column"]);
}

#[test]
fn raw_replaces_invalid_bytes_only_if_errors_are_ignored() {
    let content = b"ok\na\xffb\xe4\xb8 c\n";
    for charset in ["UTF-8", "GBK"] {
        let outcome = read("s STRING", &format!("format=raw raw.charset={charset}"), content);
        outcome.assert_fails_with(&["data, line 2", charset, "raw.charset", "raw.ignore-parse-errors"]);
    }
    let lenient = "format=raw raw.ignore-parse-errors=true";
    assert_eq!(read("s STRING", lenient, content).rows(), ["+I[ok]", "+I[a\u{fffd}b\u{fffd} c]"]);
    assert_eq!(read("s STRING", &format!("{lenient} raw.charset=GBK"), b"\xd6\xd0\xff\n").rows(), ["+I[中\u{fffd}]"]);
    assert_eq!(read("n INT", lenient, "abc\nabcd\n").rows(), ["+I[null]", "+I[1633837924]"]);
}

fn write_and_read(columns: &str, options: &str, values: &str) -> udtf_tests::Outcome {
    let ddl = table("t", columns, &format!("path=out {options}"));
    Folder::new().run(&format!("{ddl} INSERT INTO t SELECT {values}; SELECT * FROM t"))
}

#[test]
fn sinks_reject_values_that_would_not_read_back() {
    let two_lines = "'a' || CHR(10) || 'b'";
    write_and_read("s STRING", "format=raw", "CAST(NULL AS STRING)").assert_fails_with(&["cannot write NULL"]);
    write_and_read("s STRING", "format=raw", two_lines).assert_fails_with(&["line feed", "raw.allow-line-feeds"]);
    let rows = write_and_read("s STRING", "format=raw raw.allow-line-feeds=true", two_lines).rows();
    assert_eq!(rows, ["+I[a]", "+I[b]"]);
    for (column, value) in [("a ARRAY<STRING>", "ARRAY['x', 'a;b']"), ("r ROW<n INT, s STRING>", "ROW(1, 'a;b')")] {
        write_and_read(column, "format=csv", value).assert_fails_with(&["'a;b'", "csv.array-element-delimiter"]);
    }
    let rows =
        write_and_read("a ARRAY<STRING>", "format=csv csv.array-element-delimiter=|", "ARRAY['x', 'a;b']").rows();
    assert_eq!(rows, ["+I[[x, a;b]]"]);
}

#[test]
fn csv_rejects_an_element_of_any_type_that_the_delimiter_would_split() {
    for (column, options, value) in [
        ("a ARRAY<INT>", "csv.array-element-delimiter=-", "ARRAY[1, -2]"),
        ("a ARRAY<INT>", "csv.null-literal=a;b", "ARRAY[1, CAST(NULL AS INT)]"),
        ("a ARRAY<BYTES>", "csv.array-element-delimiter=/", "ARRAY[x'ffff']"),
        ("a ARRAY<STRING>", "csv.array-element-delimiter=||", "ARRAY['a|', 'bc']"),
    ] {
        write_and_read(column, &format!("format=csv {options}"), value).assert_fails_with(&["element delimiter"]);
    }
}

#[test]
fn csv_without_quotes_escapes_or_rejects_what_would_not_read_back() {
    let unquoted = "format=csv csv.disable-quote-character=true csv.allow-comments=true";
    let escaped = format!(r"{unquoted} csv.escape-character=\");
    for (value, problem, expected) in [
        ("'a,b'", "field delimiter", "+I[a,b, 1]"),
        ("'a' || CHR(10) || 'b'", "line break", "+I[a\nb, 1]"),
        ("'a' || CHR(13) || 'b'", "line break", "+I[a\rb, 1]"),
        ("'#a'", "comment", "+I[#a, 1]"),
        ("' #a'", "comment", "+I[ #a, 1]"),
        ("'  a'", "leading spaces", "+I[  a, 1]"),
    ] {
        let values = format!("{value}, 1");
        write_and_read("s STRING, n INT", unquoted, &values).assert_fails_with(&[problem, "csv.escape-character"]);
        assert_eq!(write_and_read("s STRING, n INT", &escaped, &values).rows().join("\n"), expected);
    }
    for options in [unquoted, &escaped] {
        assert_eq!(write_and_read("s STRING, t STRING", options, r#"'"a\n', '#'"#).rows(), [r#"+I["a\n, #]"#]);
        write_and_read("s STRING", options, "''").assert_fails_with(&["blank line"]);
    }
}

#[test]
fn json_truncates_a_fraction_without_rounding_the_integer() {
    let content = r#"[{"n":9007199254740993.0},{"n":-0.99999999999999999999},{"n":-1.25e2},{"n":12E-1},{"n":0e99}]"#;
    let rows = read("n BIGINT", "format=json", content).rows();
    assert_eq!(rows, ["+I[9007199254740993]", "+I[0]", "+I[-125]", "+I[1]", "+I[0]"]);
    for value in ["9223372036854775808.0", "1e999999999999", "true"] {
        read("n BIGINT", "format=json", format!(r#"{{"n":{value}}}"#)).assert_fails_with(&["not a valid BIGINT"]);
    }
}

/// The lines `1` and `2`, in one uncompressed block.
const GZIP: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x01\x04\0\xfb\xff1\n2\n\x61\x78\xe1\x69\x04\x00\x00\x00";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd\x20\x04\x21\0\x001\n2\n";

#[test]
fn a_truncated_compressed_file_is_an_error_even_if_errors_are_ignored() {
    for (name, member) in [("n.gz", GZIP), ("n.zst", ZSTD)] {
        let sql =
            table("t", "n INT", &format!("path={name} format=csv csv.ignore-parse-errors=true")) + "SELECT * FROM t";
        let (content, size) = (member.repeat(2), member.len());
        assert_eq!(Folder::new().write(name, &content).run(&sql).rows(), ["+I[1]", "+I[2]", "+I[1]", "+I[2]"]);
        for length in [0, 1, 10, size - 1, size + 1, size + 10, 2 * size - 1] {
            Folder::new().write(name, &content[..length]).run(&sql).assert_fails_with(&[name, "cannot"]);
        }
    }
}

#[test]
fn binary_data_in_a_text_table_is_an_error_even_if_errors_are_ignored() {
    for format in ["csv", "json", "raw", "debezium-json"] {
        let options = format!("format={format} {format}.ignore-parse-errors=true");
        read("s STRING", &options, GZIP).assert_fails_with(&["data", "gzip", ".gz"]);
    }
    let options = "format=json json.ignore-parse-errors=true";
    read("s STRING", options, ZSTD).assert_fails_with(&["Zstandard", ".zst"]);
    read("s STRING", options, b"PAR1\x15\0\n").assert_fails_with(&["Parquet"]);
    assert_eq!(read("s BYTES", "format=raw", &GZIP[..3]).rows(), ["+I[[31, -117, 8]]"]);
}
