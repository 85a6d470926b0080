use std::fmt::Write;

use super::{Folder, read, table};

const TWO: &str = "id INT, name STRING";
const TEXTS: &str = "a STRING, b STRING";

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    for content in [
        "1,a\n2,b\n",
        "1,a\n2,b",
        "\u{feff}1,a\r\n2,b\r\n",
        "1,a\r2,b\r",
        "\n1,a\n\n  \r\n2,b\n\n",
        "\"1\",\"a\"\n 2 ,b,\n",
        "\u{feff}ID,\"Name\"\r\n1,a\r\n2,b",
    ] {
        assert_eq!(read(TWO, "format=csv", content).rows(), ["+I[1, a]", "+I[2, b]"], "{content:?}");
    }
}

/// The rows are those of Flink 2.3.
#[test]
fn options_work_as_in_flink() {
    let ragged = " a , b \n,\"\"\n\" c \",d\ne\nf,g,h\n";
    let cases: [(&str, &str, &[&str]); 7] = [
        ("", "a\"b,c\"d\n \"x\",y\n\"x\" ,y\n", &["a\"b, c\"d", " \"x\", y", "x, y"]),
        ("csv.escape-character=\\", "a\\,b,\"c\\\"d\"\n\"a\"\"b\",\\\\\\t\n", &["a,b, c\"d", "a\"b, \\\t"]),
        ("csv.disable-quote-character=true", "\"a,b\"\n", &["\"a, b\""]),
        ("csv.allow-comments=true", "#c\"\n  # d\na,#b\n\"#q\",z\n", &["a, #b", "#q, z"]),
        ("csv.ignore-parse-errors=true csv.trim-spaces=true", ragged, &["a, b", ", ", " c , d", "e, null"]),
        ("csv.ignore-parse-errors=true csv.fail-on-missing-columns=true", ragged, &[" a ,  b ", ", ", " c , d"]),
        (
            "csv.ignore-parse-errors=true csv.empty-string-as-null=true csv.ignore-trailing-unmappable=true",
            ragged,
            &[" a ,  b ", "null, null", " c , d", "e, null", "f, g"],
        ),
    ];
    for (options, content, rows) in cases {
        let rows: Vec<String> = rows.iter().map(|row| format!("+I[{row}]")).collect();
        assert_eq!(read(TEXTS, &format!("format=csv {options}"), content).rows(), rows, "{options}");
    }
}

#[test]
fn values_are_read_by_their_types() {
    let columns = "d DECIMAL(5, 2), x DOUBLE, a ARRAY<STRING>, r ROW<n INT, s STRING>, b BYTES, t TIMESTAMP_LTZ(3)";
    let content = "0.005,1e2,a;N;;b,1;N,QUI=,2024-01-02 03:04:05Z\n-1e2,,,,,2024-01-02T03:04:05.6789+08:00\n";
    assert_eq!(
        read(columns, "format=csv csv.null-literal=N", content).rows(),
        [
            "+I[0.01, 100.0, [a, null, , b], +I[1, null], [65, 66], 2024-01-02T03:04:05Z]",
            "+I[-100.00, null, [], null, [], 2024-01-01T19:04:05.678Z]"
        ]
    );
}

#[test]
fn a_first_line_that_could_be_either_needs_the_option() {
    read(TEXTS, "format=csv", "A,b\nx,y\n").assert_fails_with(&["data, line 1", "csv.ignore-first-line"]);
    assert_eq!(read(TEXTS, "format=csv csv.ignore-first-line=true", "A,b\nx,y\n").rows(), ["+I[x, y]"]);
    assert_eq!(read(TEXTS, "format=csv csv.ignore-first-line=false", "A,b\n").rows(), ["+I[A, b]"]);
}

#[test]
fn a_bad_file_is_explained() {
    let cases: [(&str, &[u8], &[&str]); 13] = [
        (TWO, b"1;a\n", &["line 1", "'csv.field-delimiter' = ';'"]),
        (TWO, b"\"1\"\t\"a\"\n", &["line 1", r"'csv.field-delimiter' = '\t'"]),
        (TWO, b"1,\"a\nb\"\r\n\nx,c\n", &["data, line 4", "column `id`", "'x' is not a valid INT"]),
        (TWO, b"1,a\n3000000000,b\n", &["line 2", "'3000000000' is not a valid INT"]),
        (TWO, b"1,a\nNULL,b\n", &["line 2", "csv.null-literal"]),
        (TWO, b"1,a\n2,caf\xe9\n", &["line 2", "not UTF-8", "0xE9"]),
        (TWO, b"\xff\xfe1\0,\0a\0\n\0", &["line 1", "UTF-16"]),
        (TWO, b"1,a\n2,\"b\n3,c\n", &["line 2", "never closed"]),
        (TWO, b"1,a\n,\n", &["line 2", "only delimiters"]),
        (TWO, b"key,title\n1,a\n", &["line 1", "csv.ignore-first-line"]),
        (TEXTS, b"b,a\nx,y\n", &["line 1", "by position"]),
        ("id INT NOT NULL, name STRING", b",a\n", &["line 1", "`id` is NOT NULL"]),
        ("ok BOOLEAN, d DATE", b"true,2024-02-29\ntrue,2024-02-30\n", &["line 2", "not a valid DATE"]),
    ];
    for (columns, content, words) in cases {
        read(columns, "format=csv", content).assert_fails_with(words);
    }
}

#[test]
fn a_line_has_a_limit() {
    let line = |length| format!("1,{}\n", "x".repeat(length));
    let count = table("t", TWO, "path=data format=csv") + "SELECT COUNT(name) FROM t";
    assert_eq!(Folder::new().write("data", line(31 << 20)).run(&count).rows(), ["+I[1]"]);
    Folder::new().write("data", line(1) + &line(33 << 20)).run(&count).assert_fails_with(&["line 2", "32 MiB"]);
}

#[test]
fn a_file_split_over_cores_keeps_quoted_lines_and_line_numbers() {
    // Most line ends are quoted, and what follows them looks like a record.
    let (rows, name) = (20_000u64, "\n7,filler filler filler filler filler filler filler filler".repeat(15));
    let mut content = String::new();
    (1..=rows).for_each(|id| writeln!(content, "{id},\"{name}\"").unwrap());
    let ddl = format!("SET 'parallelism.default' = '4'; {}", table("t", TWO, "path=data format=csv"));
    let folder = Folder::new();
    folder.write("data", &content);
    assert!(folder.run(&format!("{ddl} EXPLAIN SELECT * FROM t")).rows().concat().contains("partitions=4"));
    let query = format!("{ddl} SELECT COUNT(*), SUM(CAST(id AS BIGINT)), COUNT(DISTINCT name) FROM t");
    assert_eq!(folder.run(&query).rows(), [format!("+I[{rows}, {}, 1]", rows * (rows + 1) / 2)]);
    folder.write("data", content + "x,y\n").run(&query).assert_fails_with(&[&format!("line {}:", rows * 16 + 1)]);
}

#[test]
fn the_fields_stored_for_one_line_are_limited() {
    read(TWO, "format=csv", ",".repeat(2 << 20)).assert_fails_with(&["line 1", "at least 1048576 fields"]);
}
