//! Every type reads the same from the snapshot and from the binlog.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::fixture::{Database, expect_lines};

/// Each case is a MySQL type, a declared type, a literal and what is printed for it.
#[track_caller]
fn check(cases: &[[&str; 4]]) {
    let list = |part: usize, named: bool| {
        let item = |(index, case): (usize, &[&str; 4])| match named {
            true => format!("c{index} {}", case[part]),
            false => case[part].to_owned(),
        };
        cases.iter().enumerate().map(item).collect::<Vec<_>>().join(", ")
    };
    let insert = format!("INSERT INTO t VALUES (1, {});", list(2, false));
    let mut db =
        Database::new(&format!("SET sql_mode = ''; CREATE TABLE t (id INT PRIMARY KEY, {}); {insert}", list(0, true)));
    let mut job = db.watch(&list(1, true), "");
    let row = list(3, false);
    assert_eq!(job.next_line(), format!("+I[{row}]"), "from the snapshot");
    db.run(&format!("DELETE FROM t; {insert}"));
    expect_lines(&mut job, &[&format!("-D[{row}]"), &format!("+I[{row}]")]);
}

#[test]
fn numbers() {
    check(&[
        ["TINYINT", "TINYINT", "-128", "-128"],
        ["TINYINT UNSIGNED", "SMALLINT", "255", "255"],
        ["SMALLINT UNSIGNED", "INT", "65535", "65535"],
        ["MEDIUMINT", "INT", "-1", "-1"],
        ["MEDIUMINT UNSIGNED", "BIGINT", "16777215", "16777215"],
        ["INT UNSIGNED ZEROFILL", "BIGINT", "4294967295", "4294967295"],
        ["BIGINT", "BIGINT", "-9223372036854775808", "-9223372036854775808"],
        ["BIGINT UNSIGNED", "DECIMAL(20, 0)", "18446744073709551615", "18446744073709551615"],
        ["INT", "STRING", "7", "7"],
        ["INT", "INT", "NULL", "null"],
        ["YEAR", "INT", "2155", "2155"],
        ["YEAR", "INT", "0", "0"],
        ["BOOLEAN", "BOOLEAN", "TRUE", "true"],
        ["BIT(1)", "BOOLEAN", "0", "false"],
        ["BIT(10)", "BINARY(2)", "b'1000000001'", "[2, 1]"],
        ["BIT(64)", "DECIMAL(20, 0)", "18446744073709551615", "18446744073709551615"],
        ["FLOAT", "FLOAT", "1.2345678", "1.2345678"],
        ["FLOAT(7, 2)", "FLOAT", "1.239", "1.24"],
        ["DOUBLE", "DOUBLE", "0.30000000000000004", "0.30000000000000004"],
        ["DOUBLE", "DECIMAL(5, 2)", "-2.675", "-2.68"],
        ["DECIMAL(10, 2) ZEROFILL", "DECIMAL(10, 2)", "0.05", "0.05"],
        ["DECIMAL(3, 3)", "DECIMAL(6, 4)", "-0.001", "-0.0010"],
        ["DECIMAL(5, 3)", "DOUBLE", "-1.5", "-1.5"],
        [
            "DECIMAL(38, 9)",
            "DECIMAL(38, 9)",
            "-99999999999999999999999999999.999999999",
            "-99999999999999999999999999999.999999999",
        ],
        [
            "DECIMAL(65, 30)",
            "STRING",
            "-12345678901234567890123456789012345.000000000100000000020000000003",
            "-12345678901234567890123456789012345.000000000100000000020000000003",
        ],
    ]);
}

#[test]
fn times() {
    check(&[
        ["DATE", "DATE", "'1000-01-01'", "1000-01-01"],
        ["TIME", "TIME", "'23:59:59'", "23:59:59"],
        ["TIME(3)", "TIME(3)", "'01:02:03.456'", "01:02:03.456"],
        ["TIME(1)", "STRING", "'-00:00:00.5'", "-00:00:00.5"],
        ["TIME(2)", "STRING", "'-01:02:03.04'", "-01:02:03.04"],
        ["TIME(4)", "STRING", "'-838:59:58.9999'", "-838:59:58.9999"],
        ["TIME(6)", "STRING", "'-100:00:00.000001'", "-100:00:00.000001"],
        ["DATETIME(6)", "TIMESTAMP(6)", "'9999-12-31 23:59:59.999999'", "9999-12-31T23:59:59.999999"],
        ["DATETIME(6)", "TIMESTAMP(2)", "'1969-12-31 23:59:59.987654'", "1969-12-31T23:59:59.980"],
        ["DATETIME(1)", "STRING", "'2024-03-01 09:00:00.5'", "2024-03-01 09:00:00.5"],
        ["TIMESTAMP(3) NULL", "TIMESTAMP(3)", "'2038-01-19 03:14:07.999'", "2038-01-19T03:14:07.999"],
        ["TIMESTAMP NULL", "TIMESTAMP_LTZ(0)", "'2024-03-01 09:00:00'", "2024-03-01T09:00:00Z"],
    ]);
}

#[test]
fn zero_dates_are_null_or_else_the_epoch() {
    check(&[
        ["DATETIME", "TIMESTAMP(0)", "'0000-00-00 00:00:00'", "null"],
        ["DATETIME NOT NULL", "TIMESTAMP(0)", "'0000-00-00 00:00:00'", "1970-01-01T00:00"],
        ["TIMESTAMP NULL", "TIMESTAMP(0)", "'0000-00-00 00:00:00'", "null"],
        ["TIMESTAMP NOT NULL DEFAULT 0", "TIMESTAMP(0)", "'0000-00-00 00:00:00'", "1970-01-01T00:00"],
        ["DATE", "DATE", "'2024-00-00'", "null"],
        ["DATE NOT NULL", "DATE", "'0000-00-00'", "1970-01-01"],
    ]);
}

#[test]
fn text_bytes_and_labels() {
    check(&[
        ["VARCHAR(9) CHARSET gbk", "STRING", "'数据a'", "数据a"],
        ["VARCHAR(9) CHARSET latin1", "STRING", "'é€'", "é€"],
        ["CHAR(9) CHARSET ucs2", "STRING", "'数 a '", "数 a"],
        ["VARCHAR(9) CHARSET utf8mb3", "VARCHAR(9)", "'é '", "é "],
        ["CHAR(255)", "STRING", "'😀 '", "😀"],
        ["TINYTEXT", "STRING", "''", ""],
        ["MEDIUMTEXT", "STRING", "'m'", "m"],
        ["BINARY(4)", "BINARY(4)", "x'4100'", "[65, 0, 0, 0]"],
        ["VARBINARY(300)", "BYTES", "x'ff00'", "[-1, 0]"],
        ["LONGBLOB", "BYTES", "x'01'", "[1]"],
        ["ENUM('a', 'it''s', 'b\\\\c,d') CHARSET latin1", "STRING", "'it''s'", "it's"],
        ["ENUM('a', 'b\\\\c,d', '数')", "STRING", "2", "b\\c,d"],
        ["ENUM('a')", "STRING", "'wrong'", ""],
        ["SET('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i')", "ARRAY<STRING>", "'i,a'", "[a, i]"],
        ["SET('a', 'b')", "STRING", "'a,b'", "a,b"],
        ["JSON", "STRING", r#"'{"k": [1, 2]}'"#, r#"{"k": [1, 2]}"#],
        ["POINT", "STRING", "POINT(1, 2.5)", r#"{"coordinates":[1,2.5],"type":"Point","srid":0}"#],
        [
            "GEOMETRY",
            "STRING",
            "ST_GeomFromText('GEOMETRYCOLLECTION(MULTIPOINT(1 1, 2 2), POLYGON((0 0, 1 0, 1 1, 0 0)))')",
            concat!(
                r#"{"geometries":[{"coordinates":[[1,1],[2,2]],"type":"MultiPoint"},"#,
                r#"{"coordinates":[[[0,0],[1,0],[1,1],[0,0]]],"type":"Polygon"}],"type":"GeometryCollection","srid":0}"#
            ),
        ],
    ]);
}

/// Every row of `t` must print as the server's own text for it, when it is copied and when it is deleted.
#[track_caller]
fn check_against_server(db: &mut Database, columns: &[String]) {
    let rows = db.rows(&format!("SELECT {} FROM t", columns.join(", ")));
    let declared: Vec<String> = columns.iter().map(|name| format!("{name} STRING")).collect();
    let mut job = db.watch(&declared.join(", "), "");
    for kind in ["+I", "-D"] {
        let read_row = |_| {
            let mut line = job.next_line();
            // MySQL 5.7 has line breaks in the Base64 of a JSON document.
            while !line.ends_with(']') {
                line = format!("{line}\n{}", job.next_line());
            }
            line
        };
        let mut lines: Vec<String> = (0..rows.len()).map(read_row).collect();
        lines.sort_by(|one, other| one[3..one.len() - 1].cmp(&other[3..other.len() - 1]));
        lines.iter().zip(&rows).for_each(|(line, row)| assert_eq!(*line, format!("{kind}[{row}]")));
        db.run("DELETE FROM t");
    }
}

#[test]
fn every_character_set_reads_as_the_server_converts_it() {
    let mut db = Database::new("SET sql_mode = ''");
    let sets = db
        .rows("SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME <> 'binary'");
    let names: Vec<String> = sets.iter().map(|set| format!("in_{set}")).collect();
    let columns: Vec<String> =
        names.iter().zip(&sets).map(|(name, set)| format!("{name} TEXT CHARSET {set}")).collect();
    let ranges = [0x20..0x7f, 0xa0..0x180, 0x391..0x460, 0x531..0x5f0, 0xe01..0xe30, 0x2010..0x2030, 0x3000..0x3100];
    let more = [0x4e00..0x4f00, 0xac00..0xac20, 0xff01..0xff9f, 0x1f600..0x1f602];
    let text: String = ranges.into_iter().chain(more).flatten().filter_map(char::from_u32).collect();
    let text = format!(", '{}'", text.replace('\\', "\\\\").replace('\'', "''")).repeat(sets.len());
    db.run(&format!("CREATE TABLE t (id INT PRIMARY KEY, {}); INSERT INTO t VALUES (1{text})", columns.join(", ")));
    check_against_server(&mut db, &names);
}

#[test]
fn json_has_the_servers_text() {
    let mut db = Database::new("CREATE TABLE t (id SERIAL PRIMARY KEY, j JSON)");
    let mut random = StdRng::seed_from_u64(3);
    let mut documents: Vec<String> = [
        r#"'{"bb": {"z": null, "aa": [], "é": {}}, "a": [true, false, -1, 70000, 18446744073709551615, -0.0, 1.0]}'"#,
        r#"JSON_ARRAY(CONCAT('"/\\', CHAR(1, 8, 9, 10, 12, 13, 31, 127 USING utf8mb4), '😀'))"#,
        "JSON_ARRAY(1.50, -0.001, 100.0, 0.0, 12345678901234567890.12, DATE '2024-03-01', TIME '-01:02:03.5')",
        "JSON_OBJECT('at', TIMESTAMP '2024-03-01 09:00:00')",
        "JSON_ARRAY(x'4142', CAST(REPEAT('z', 57) AS BINARY), CAST(REPEAT('z', 120) AS BINARY))",
        "JSON_OBJECT(CHAR(31 USING utf8mb4), UNHEX('41'), 'zero', 0e0)",
        "JSON_OBJECT('large', REPEAT('x', 70000), 'n', 70000)",
        "'null'",
        "'\"text\"'",
    ]
    .map(str::to_owned)
    .into();
    for exponent in (-25..25).chain([-300, 300]) {
        let (short, long): (u8, f64) = (random.random_range(1..100), random.random_range(1.0..10.0));
        documents.push(format!("'[1e{exponent}, {short}e{exponent}, {long}e{exponent}, -{long}e{exponent}]'"));
    }
    db.run(&format!("INSERT INTO t (j) VALUES ({})", documents.join("), (")));
    check_against_server(&mut db, &["j".to_owned()]);
}

#[test]
fn random_decimals_and_times_have_the_servers_text() {
    let mut random = StdRng::seed_from_u64(5);
    let shapes: Vec<(usize, usize)> = (0..30).map(|scale| (random.random_range(1..=35), scale)).collect();
    let decimals = shapes.iter().map(|(whole, scale)| format!("DECIMAL({}, {scale})", whole + scale));
    let times = (0..=6).flat_map(|digits| {
        ["TIME(_)", "DATETIME(_)", "TIMESTAMP(_) NULL"].map(|ty| ty.replace('_', &digits.to_string()))
    });
    let columns: Vec<String> = decimals.chain(times).enumerate().map(|(at, ty)| format!("c{at} {ty}")).collect();
    let mut db = Database::new(&format!("CREATE TABLE t (id INT PRIMARY KEY, {})", columns.join(", ")));
    for id in 0..40 {
        let sign = ["", "-"][id % 2];
        let mut digits = |most: usize| -> String {
            (0..random.random_range(0..=most)).map(|_| random.random_range('0'..='9')).collect()
        };
        let mut values: Vec<String> =
            shapes.iter().map(|&(whole, scale)| format!("'{sign}0{}.{}0'", digits(whole), digits(scale))).collect();
        for precision in 0..=6 {
            let moment = format!("FROM_UNIXTIME(1{}.{}0)", digits(9), digits(precision));
            values.extend([
                format!("SEC_TO_TIME({sign}1{}.{}0)", digits(6), digits(precision)),
                moment.clone(),
                moment,
            ]);
        }
        db.run(&format!("INSERT INTO t VALUES ({id}, {})", values.join(", ")));
    }
    check_against_server(&mut db, &(0..columns.len()).map(|at| format!("c{at}")).collect::<Vec<_>>());
}

#[test]
fn what_does_not_fit_is_named() {
    let db = Database::new(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT UNSIGNED, span TIME, face ENUM('😀'), nothing INT);
         INSERT INTO t VALUES (7, 4294967295, '25:00:00', NULL, NULL)",
    );
    for (column, words) in [
        ("n INT", &["`n`", "4294967295", "key (7)", "INT"][..]),
        ("span TIME", &["`span`", "25:00:00"]),
        ("n DATE", &["`n`", "cannot be read as DATE"]),
        ("face STRING", &["`face`", "emoji"]),
        ("nothing INT NOT NULL", &["`nothing`", "NULL"]),
    ] {
        db.watch(column, "").wait().assert_fails_with(words);
    }
    let outcome = db.watch("ID INT, absent STRING", "'scan.startup.mode' = 'snapshot'").wait();
    assert!(outcome.stderr.contains("no column `absent`"), "{outcome:?}");
    assert_eq!(outcome.rows(), ["+I[7, null]"]);
}
