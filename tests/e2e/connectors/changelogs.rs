//! The value encodings and the statements of `debezium-json` and `canal-json`.

use udtf_tests::Outcome;

use super::read;

/// Reads `value` into a column of `sql_type`, from a Debezium message without a schema.
fn read_schemaless(sql_type: &str, value: &str) -> Outcome {
    read(&format!("v {sql_type}"), "format=debezium-json", format!(r#"{{"op":"c","after":{{"v":{value}}}}}"#))
}

/// Returns a Debezium message that inserts `value`. `schema` holds the members of the schema of that value.
fn build_envelope(schema: &str, value: &str) -> String {
    let row = format!(r#"{{"type":"struct","field":"after","fields":[{{"field":"v",{schema}}}]}}"#);
    format!(r#"{{"payload":{{"op":"c","after":{{"v":{value}}}}},"schema":{{"type":"struct","fields":[{row}]}}}}"#)
        + "\n"
}

fn read_envelopes(sql_type: &str, values: &[(&str, &str)]) -> Outcome {
    let content: String = values.iter().map(|(schema, value)| build_envelope(schema, value)).collect();
    read(&format!("v {sql_type}"), "format=debezium-json debezium-json.schema-include=true", content)
}

#[test]
fn debezium_values_without_a_schema_follow_the_declared_type() {
    let columns = "d DATE, t TIME, t6 TIME(6), s0 TIMESTAMP(0), s3 TIMESTAMP(3), s6 TIMESTAMP(6), s9 TIMESTAMP(9), \
        b BOOLEAN, n DECIMAL(5, 2), a ARRAY<DATE>";
    let content = r#"{"op":"c","after":{"d":19783,"t":34200000000,"t6":34200000001,"s0":1709285400000,"s3":1709285400123,"s6":1709285400123456,"s9":1709285400123456789,"b":1,"n":{"scale":1,"value":"ew=="},"a":[0,null]}}
        {"op":"d","before":{"d":-1,"t":0,"t6":null,"s0":-1,"s3":-1,"s6":-1,"s9":0,"b":0,"n":1.5}}
        {"op":"c","after":{"d":"2024-03-01","t":"09:30:00","s3":"2024-03-01 09:30:00","b":true,"n":"1.50"}}"#;
    assert_eq!(
        read(columns, "format=debezium-json", content).rows(),
        [
            "+I[2024-03-01, 09:30, 09:30:00.000001, 2024-03-01T09:30, 2024-03-01T09:30:00.123, \
                2024-03-01T09:30:00.123456, 2024-03-01T09:30:00.123456789, true, 12.30, [1970-01-01, null]]",
            "-D[1969-12-31, 00:00, null, 1969-12-31T23:59:59, 1969-12-31T23:59:59.999, \
                1969-12-31T23:59:59.999999, 1970-01-01T00:00, false, 1.50, null]",
            "+I[2024-03-01, 09:30, null, null, 2024-03-01T09:30, null, null, true, 1.50, null]",
        ]
    );
}

#[test]
fn debezium_values_without_a_schema_are_rejected_if_their_unit_or_scale_is_unknown() {
    for (sql_type, value, expected) in [
        ("DECIMAL(5, 2)", r#""B8Y=""#, "decimal.handling.mode"),
        ("TIMESTAMP(3)", "1709285400000000", "out of range"),
        ("TIMESTAMP", "1709285400000", "ambiguous"),
        ("TIMESTAMP(9)", "1709285400000000", "ambiguous"),
        ("TIME(3)", "34200000", "ambiguous"),
        ("TIME", "36000000", "ambiguous"),
        ("TIME", "86400000000", "out of range"),
        ("TIME", "-1", "out of range"),
        ("DATE", "1709285400000", "out of range"),
        ("DATE", "1.5", "not a valid DATE"),
    ] {
        read_schemaless(sql_type, value).assert_fails_with(&["data, line 1", "field `v`", expected]);
    }
    read("d DATE", "format=json", r#"{"d":19783}"#).assert_fails_with(&["not a valid DATE"]);
}

#[test]
fn debezium_times_without_a_schema_follow_the_connector() {
    let read_time = |connector: &str, sql_type: &str, value: &str| {
        let message = format!(r#"{{"op":"c","after":{{"v":{value}}},"source":{{"connector":"{connector}"}}}}"#);
        read(&format!("v {sql_type}"), "format=debezium-json", message)
    };
    for (connector, sql_type, value, expected) in [
        ("postgresql", "TIME(0)", "36000000", "+I[10:00]"),
        ("sqlserver", "TIME(3)", "36000500", "+I[10:00:00.500]"),
        ("sqlserver", "TIME(7)", "36000000000000", "+I[10:00]"),
        ("postgresql", "TIME(6)", "36000000", "+I[00:00:36]"),
        ("mysql", "TIME(0)", "36000000", "+I[00:00:36]"),
        ("mariadb", "TIME(3)", "1500000", "+I[00:00:01.500]"),
        ("mysql", "TIME(9)", "36000000000", "+I[10:00]"),
    ] {
        assert_eq!(read_time(connector, sql_type, value).rows(), [expected], "{connector}, {sql_type}");
    }
    read_time("postgresql", "TIME(0)", "36000000000").assert_fails_with(&["out of range", "declared precision"]);
}

#[test]
fn debezium_times_follow_the_schema_of_each_message() {
    let timestamps = [
        (r#""name":"io.debezium.time.Timestamp""#, "1709285400123"),
        (r#""name":"io.debezium.time.MicroTimestamp""#, "1709285400123456"),
        (r#""name":"io.debezium.time.NanoTimestamp""#, "1709285400123456789"),
        (r#""name":"org.apache.kafka.connect.data.Timestamp""#, "1709285400123"),
    ];
    assert_eq!(read_envelopes("TIMESTAMP(3)", &timestamps).rows(), ["+I[2024-03-01T09:30:00.123]"; 4]);
    assert_eq!(read_envelopes("TIMESTAMP(6)", &timestamps[..1]).rows(), ["+I[2024-03-01T09:30:00.123]"]);
    assert_eq!(read_envelopes("BIGINT", &timestamps[..1]).rows(), ["+I[1709285400123]"]);
    let times = [
        (r#""name":"io.debezium.time.Time""#, "34200000"),
        (r#""name":"io.debezium.time.MicroTime""#, "34200000000"),
        (r#""name":"io.debezium.time.NanoTime""#, "34200000000000"),
    ];
    assert_eq!(read_envelopes("TIME", &times).rows(), ["+I[09:30]"; 3]);
    let array = [(r#""type":"array","items":{"name":"io.debezium.time.Time"}"#, "[34200000]")];
    assert_eq!(read_envelopes("ARRAY<TIME>", &array).rows(), ["+I[[09:30]]"]);
    let date = [(r#""name":"io.debezium.time.Date""#, "19783")];
    assert_eq!(read_envelopes("DATE", &date).rows(), ["+I[2024-03-01]"]);
    read_envelopes("TIMESTAMP(3)", &date).assert_fails_with(&["19783 is a DATE"]);
    read_envelopes("TIMESTAMP(3)", &[(r#""type":"int64""#, "1709285400")]).assert_fails_with(&["is a number"]);
}

#[test]
fn debezium_decimals_take_their_scale_from_the_schema() {
    let schema = r#""type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}"#;
    // 0x07C6, 0xF83A, and 0xD76DF8, whose Base64 looks like a number.
    let values = [(schema, r#""B8Y=""#), (schema, r#""+Do=""#), (schema, r#""1234""#), (schema, "19.9")];
    assert_eq!(
        read_envelopes("DECIMAL(9, 3)", &values).rows(),
        ["+I[19.900]", "+I[-19.900]", "+I[-26588.240]", "+I[19.900]"]
    );
    assert_eq!(read_envelopes("DOUBLE", &values[..1]).rows(), ["+I[19.9]"]);
    assert_eq!(read_envelopes("STRING", &values[..1]).rows(), ["+I[B8Y=]"]);
    read_envelopes("DECIMAL(3, 2)", &values[..1]).assert_fails_with(&["not a valid DECIMAL(3, 2)"]);
    read_envelopes("DECIMAL(3, 2)", &[(schema, r#""""#)]).assert_fails_with(&["not a Base64 decimal"]);
}

#[test]
fn canal_reads_integers_as_booleans() {
    let content = r#"{"type":"INSERT","data":[{"b":"1"},{"b":"0"},{"b":"2"},{"b":1},{"b":"false"},{"b":null}]}"#;
    let rows = read("b BOOLEAN", "format=canal-json", content).rows();
    assert_eq!(rows, ["+I[true]", "+I[false]", "+I[true]", "+I[true]", "+I[false]", "+I[null]"]);
}

#[test]
fn canal_reads_binary_columns_as_latin1() {
    let content = r#"{"type":"UPDATE","sqlType":{"b":2004},"data":[{"b":"abcd"}],"old":[{"b":"\u0000ÿ "}]}
        {"type":"INSERT","sqlType":{"b":12},"data":[{"b":"AQI="}]}
        {"type":"INSERT","data":[{"b":"AQI="}]}"#;
    let rows = read("b BYTES", "format=canal-json", content).rows();
    assert_eq!(rows, ["-U[[0, -1, 32]]", "+U[[97, 98, 99, 100]]", "+I[[1, 2]]", "+I[[1, 2]]"]);
    let content = r#"{"type":"INSERT","sqlType":{"b":2004},"data":[{"b":"中"}]}"#;
    read("b BYTES", "format=canal-json", content).assert_fails_with(&["field `b`", "ISO-8859-1"]);
}

/// Reads the table `shop.t` from a DDL message about `table` and one insert.
fn read_after_ddl(message_type: &str, table: &str, sql: &str) -> Outcome {
    let content = format!(
        r#"{{"type":"{message_type}","isDdl":true,"database":"shop","table":"{table}","sql":"{sql}","data":null}}
        {{"type":"INSERT","database":"shop","table":"t","sql":"","data":[{{"id":"1"}}]}}"#
    );
    read("id INT", "format=canal-json canal-json.database.include=shop canal-json.table.include=t", content)
}

#[test]
fn canal_statements_that_remove_rows_are_bad_records() {
    for (message_type, table, sql) in [
        ("ERASE", "t", ""),
        ("ERASE", "u", "DROP TABLE IF EXISTS `u`,`shop`.`t` /* generated by server */"),
        ("RENAME", "t_old", "RENAME TABLE t TO t_old"),
        ("RENAME", "u", "alter table t rename to u"),
        ("QUERY", "", "DROP DATABASE `shop`"),
        ("ALTER", "t", "/* nightly */ ALTER TABLE t DROP PARTITION p0"),
        ("ALTER", "t", "ALTER TABLE t /*!50100 TRUNCATE PARTITION p0 */"),
        ("ALTER", "u", "ALTER TABLE u EXCHANGE PARTITION p0 WITH TABLE t"),
        ("ALTER", "t", "ALTER TABLE t REORGANIZE PARTITION p INTO (PARTITION p VALUES IN (1))"),
        ("CINDEX", "t", "ALTER IGNORE TABLE t ADD UNIQUE (id)"),
        ("CREATE", "t", "CREATE OR REPLACE TABLE t (id INT)"),
    ] {
        read_after_ddl(message_type, table, sql).assert_fails_with(&["line 1", message_type, "without listing them"]);
    }
    let erase = r#"{"type":"ERASE","isDdl":true}"#;
    read("id INT", "format=canal-json", erase).assert_fails_with(&["ERASE"]);
    assert!(read("id INT", "format=canal-json canal-json.ignore-parse-errors=true", erase).rows().is_empty());
}

#[test]
fn other_canal_statements_are_skipped() {
    for (message_type, table, sql) in [
        ("ERASE", "u", "DROP TABLE u, other.t"),
        ("QUERY", "", "DROP DATABASE other"),
        ("ALTER", "t", "ALTER TABLE t ADD `rename` INT COMMENT 'drop partition', RENAME INDEX a TO b"),
        ("ALTER", "t", "ALTER TABLE t ADD PARTITION (PARTITION p9 VALUES LESS THAN (9))"),
        ("ALTER", "t", "ALTER TABLE t ADD PARTITION (PARTITION p9 VALUES IN (9))"),
        ("ALTER", "t", "ALTER TABLE t REORGANIZE PARTITION p, q INTO (PARTITION p VALUES LESS THAN (9))"),
        ("DINDEX", "t", "DROP INDEX i ON t"),
    ] {
        assert_eq!(read_after_ddl(message_type, table, sql).rows(), ["+I[1]"], "{sql}");
    }
}
