//! The `jdbc` sink.

use std::time::Duration;

use udtf_tests::Job;

use super::fixture::{COLUMNS, Database, TABLE, numbered_rows};

const ROWS: &str = "SELECT * FROM o";

/// Splits `t` into the table `o (id, word)` with this key.
fn split_into(key: &str, rows: &str, ending: &str) -> (Database, Job) {
    let db = Database::new(&format!(
        "{TABLE} INSERT INTO t VALUES {rows};
         CREATE TABLE o (id INT, word VARCHAR(20) COLLATE utf8mb4_general_ci, PRIMARY KEY ({key}))"
    ));
    let sink = db.sink("o", &format!("id INT, word STRING, PRIMARY KEY ({key}) NOT ENFORCED"), "");
    let insert = "INSERT INTO o SELECT id, word FROM src, LATERAL TABLE(SplitFunction(s))";
    let job = db.start(&format!("{} {sink} {insert} {ending}", db.source(COLUMNS, "")));
    (db, job)
}

/// Copies `t` to `o`.
fn copy(options: &str) -> (Database, Job) {
    let db = Database::new(&format!("{TABLE} CREATE TABLE o LIKE t; {}", numbered_rows(3)));
    let job = db.start(&format!(
        "{} {} INSERT INTO o SELECT * FROM src",
        db.source(COLUMNS, ""),
        db.sink("o", COLUMNS, options)
    ));
    (db, job)
}

#[test]
fn the_example_job_runs_with_either_join() {
    let example = udtf_tests::repository().join("examples/mysql");
    let read = |name| std::fs::read_to_string(example.join(name)).unwrap();
    let mut db = Database::new(&read("tables.sql"));
    let job = read("job.sql").replace("/shop", &format!("/{}", db.name)).replace("'shop'", &format!("'{}'", db.name));
    let left = "INSERT INTO parts SELECT id, code, family, size
                FROM products LEFT JOIN LATERAL TABLE(SplitCode(code)) AS T(family, size) ON TRUE;";
    let mut command = db.command(&(job + left));
    command.env("DB_PORT", db.port.to_string()).env("DB_PASSWORD", udtf_tests::servers::mysql::PASSWORD);
    let mut job = Job::start(&mut command);
    db.expect(
        &mut job,
        "SELECT * FROM parts",
        &["1, lamp-10, lamp, 10", "2, desk-20, desk, 20", "3, sofa-30, sofa, 30"],
    );
    db.run(&read("changes.sql"));
    db.expect(
        &mut job,
        "SELECT * FROM parts",
        &["1, lamp-11, lamp, 11", "4, rug-40, rug, 40", "30, sofa-30, sofa, 30"],
    );
    assert_eq!(job.interrupt().status, Some(0));
}

#[test]
fn a_key_that_is_spelt_anew_stays_one_row() {
    for key in ["id, word", "word"] {
        let (mut db, mut job) = split_into(key, "(1, 'ab')", "");
        db.expect(&mut job, ROWS, &["1, ab"]);
        db.run("UPDATE t SET s = 'AB'");
        db.expect(&mut job, ROWS, &["1, AB"]);
    }
}

#[test]
fn retracting_the_last_row_of_a_key_brings_back_the_one_before() {
    let (mut db, mut job) = split_into("word", "(1, 'é'), (2, 'é'), (3, 'E ')", "");
    db.expect(&mut job, ROWS, &["3, E "]);
    for (id, remains) in [(3, &["2, é"][..]), (2, &["1, é"]), (1, &[])] {
        db.run(&format!("DELETE FROM t WHERE id = {id}"));
        db.expect(&mut job, ROWS, remains);
    }
}

#[test]
fn shifting_every_key_keeps_every_row() {
    let (mut db, mut job) = split_into("word", "(1, '1'), (2, '2'), (3, '3')", "");
    db.expect(&mut job, ROWS, &["1, 1", "2, 2", "3, 3"]);
    db.run("UPDATE t SET s = s + 1");
    db.expect(&mut job, ROWS, &["1, 2", "2, 3", "3, 4"]);
}

#[test]
fn on_conflict_chooses_the_first_row_or_an_error() {
    let (mut db, mut job) = split_into("word", "(1, 'x'), (2, 'x')", "ON CONFLICT DO NOTHING");
    db.expect(&mut job, ROWS, &["1, x"]);
    db.run("DELETE FROM t WHERE id = 1");
    db.expect(&mut job, ROWS, &["2, x"]);
    let (_db, job) = split_into("word", "(1, 'x'), (2, 'x')", "ON CONFLICT DO ERROR");
    job.wait().assert_fails_with(&["several rows have the key ('x')"]);
}

#[test]
fn no_flush_commits_after_the_one_before_it_has_failed() {
    let (mut db, mut job) = split_into("word", "(1, 'first')", "");
    db.expect(&mut job, ROWS, &["1, first"]);
    db.run(
        "CREATE TRIGGER slowly_refuse BEFORE INSERT ON o FOR EACH ROW
         IF NEW.word = 'bad' THEN DO SLEEP(1); SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'refused'; END IF",
    );
    db.run("INSERT INTO t VALUES (2, 'bad'); DO SLEEP(0.3); INSERT INTO t VALUES (3, 'later')");
    job.wait().assert_fails_with(&["refused"]);
    assert_eq!(db.rows(ROWS), ["1, first"]);
}

#[test]
fn rows_that_stop_coming_go() {
    let (mut db, mut job) = split_into("id, word", "(1, 'a,bb,a')", "");
    db.expect(&mut job, ROWS, &["1, a", "1, bb"]);
    db.run("UPDATE t SET s = 'a'");
    db.expect(&mut job, ROWS, &["1, a"]);
    db.run("UPDATE t SET s = NULL");
    db.expect(&mut job, ROWS, &[""; 0]);
}

#[test]
fn keys_that_the_source_tells_apart_and_the_sink_does_not() {
    let mut db = Database::new(
        "CREATE TABLE t (k VARCHAR(5) COLLATE utf8mb4_bin PRIMARY KEY); INSERT INTO t VALUES ('A'), ('a');
         CREATE TABLE o (k VARCHAR(5) PRIMARY KEY)",
    );
    let columns = "k STRING, PRIMARY KEY (k) NOT ENFORCED";
    let mut job =
        db.start(&format!("{} {} INSERT INTO o SELECT * FROM src", db.source(columns, ""), db.sink("o", columns, "")));
    db.expect(&mut job, ROWS, &["a"]);
    db.run("DELETE FROM t WHERE k = 'a'");
    db.expect(&mut job, ROWS, &["A"]);
}

#[test]
fn a_reader_never_sees_an_updated_row_vanish() {
    let (mut db, mut job) = copy("'sink.buffer-flush.max-rows' = '1'");
    db.expect(&mut job, "SELECT COUNT(*) FROM o", &["3"]);
    let mut writer = db.another_session();
    std::thread::scope(|scope| {
        scope.spawn(|| (1..=500).for_each(|count| writer.run(&format!("UPDATE t SET s = '{count}' WHERE id = 2"))));
        while db.value("SELECT s FROM o WHERE id = 2") != "500" {
            assert!(job.is_running());
        }
    });
}

#[test]
fn a_key_need_not_lead_and_other_columns_keep_their_values() {
    let mut db = Database::new(
        "CREATE TABLE t (a INT, b INT, c DECIMAL(25, 1), PRIMARY KEY (a, c));
         INSERT INTO t VALUES (0, 1, 10000000000000000000000.1), (0, 1, 10000000000000000000000.2);
         CREATE TABLE o (n SERIAL, a INT, b INT, c DECIMAL(25, 1), note TEXT, UNIQUE (c, a))",
    );
    let columns = "a INT, b INT, c DECIMAL(25, 1), PRIMARY KEY (a, c) NOT ENFORCED";
    let mut job =
        db.start(&format!("{} {} INSERT INTO o SELECT * FROM src", db.source(columns, ""), db.sink("o", columns, "")));
    db.expect(&mut job, "SELECT COUNT(*) FROM o", &["2"]);
    db.run("UPDATE o SET note = 'mine'; DELETE FROM t ORDER BY c LIMIT 1; UPDATE t SET b = 2");
    db.expect(&mut job, "SELECT a, b, c, note FROM o", &["0, 2, 10000000000000000000000.2, mine"]);
}

#[test]
fn a_second_unique_index_never_redirects_an_upsert() {
    let mut db = Database::new("CREATE TABLE o (id INT PRIMARY KEY, s VARCHAR(9), UNIQUE name (s))");
    let sink = db.sink("o", COLUMNS, "");
    let first = db.finish(&format!("{sink} INSERT INTO o VALUES (1, 'm'), (1, 'n')"));
    assert!(first.status == Some(0) && first.stderr.contains("second unique index, `name`"), "{first:?}");
    db.finish(&format!("{sink} INSERT INTO o VALUES (2, 'n')")).assert_fails_with(&["collide", "`name`"]);
    assert_eq!(db.rows(ROWS), ["1, n"]);
}

#[test]
fn either_flush_option_flushes_and_with_neither_a_clean_stop_does() {
    let all = ["1, w1", "2, w2", "3, w3"];
    let options = |rows, interval| {
        format!("'sink.buffer-flush.max-rows' = '{rows}', 'sink.buffer-flush.interval' = '{interval}'")
    };
    for (rows, interval, flushes) in [(200, "200 ms", true), (3, "0", true), (0, "0", false)] {
        let mut db = Database::new(&format!("{TABLE} CREATE TABLE o LIKE t; {}", numbered_rows(3)));
        let mut job = db.start(&format!(
            "SET 'execution.checkpointing.interval' = '1 h'; {} {} CREATE TABLE p (id INT) WITH ('connector' = 'print');
             INSERT INTO o SELECT * FROM src; INSERT INTO p SELECT id FROM src",
            db.source(COLUMNS, ""),
            db.sink("o", COLUMNS, &options(rows, interval))
        ));
        job.next_line();
        if flushes {
            db.expect(&mut job, ROWS, &all);
        } else {
            std::thread::sleep(Duration::from_millis(1200));
            assert_eq!(db.rows(ROWS), [""; 0]);
        }
        assert_eq!(job.interrupt().status, Some(0));
        assert_eq!(db.rows(ROWS), all);
    }
}

#[test]
fn a_flush_that_loses_its_connection_is_done_again() {
    let (mut db, mut job) = copy("");
    db.expect(&mut job, "SELECT COUNT(*) FROM o", &["3"]);
    let mut blocker = db.another_session();
    blocker.run("BEGIN; UPDATE o SET s = 'held' WHERE id = 3");
    db.run("BEGIN; DELETE FROM t WHERE id = 1; UPDATE t SET s = 'new'; COMMIT");
    let waiting = format!(
        "SELECT COUNT(*) FROM information_schema.processlist WHERE user = '{}' AND info LIKE 'INSERT%'",
        db.name
    );
    db.expect(&mut job, &waiting, &["1"]);
    assert_eq!(db.rows(ROWS), ["1, w1", "2, w2", "3, w3"], "no part of a flush is visible");
    db.kill_connections();
    blocker.run("ROLLBACK");
    db.expect(&mut job, ROWS, &["2, new", "3, new"]);
}

#[test]
fn without_a_key_every_row_is_appended_and_a_changelog_is_refused() {
    let mut db = Database::new(&format!("{TABLE} CREATE TABLE o (n INT)"));
    let sink = db.sink("o", "n INT", "");
    let numbers =
        "CREATE TABLE g (n INT) WITH ('connector' = 'datagen', 'number-of-rows' = '5000', 'fields.n.min' = '1',
                   'fields.n.max' = '1', 'rows-per-second' = '1000000');";
    db.finish(&format!("{numbers} {sink} INSERT INTO o SELECT n FROM g")).rows();
    assert_eq!(db.value("SELECT SUM(n) FROM o"), "5000");
    let changelog = format!("{} {sink} INSERT INTO o SELECT id FROM src", db.source(COLUMNS, ""));
    db.finish(&changelog).assert_fails_with(&["only takes inserts", "PRIMARY KEY"]);
}

#[test]
fn large_flushes_overlap_only_where_their_keys_do_not() {
    let mut db = Database::new(&format!("{TABLE} CREATE TABLE o LIKE t; {}", numbered_rows(6000)));
    let source = db.source(COLUMNS, "'scan.incremental.snapshot.chunk.size' = '2000'");
    let mut job = db.start(&format!("{source} {} INSERT INTO o SELECT * FROM src", db.sink("o", COLUMNS, "")));
    db.expect(&mut job, "SELECT COUNT(*) FROM o", &["6000"]);
    let connections = format!("SELECT COUNT(*) FROM information_schema.processlist WHERE user = '{}'", db.name);
    assert!(db.value(&connections).parse::<u8>().unwrap() <= 4, "two for the source, and at most two for the sink");
    job.interrupt();

    // Here every flush has the same keys, so the last must win.
    db.run(&format!("DELETE FROM o; DELETE FROM t; {}", numbered_rows(40_000)));
    let source = db.source(COLUMNS, "'scan.startup.mode' = 'snapshot'");
    db.finish(&format!("{source} {} INSERT INTO o SELECT id % 2000, s FROM src", db.sink("o", COLUMNS, ""))).rows();
    assert_eq!(db.value("SELECT COUNT(*), MIN(s) FROM o"), "2000, w38001");
}

#[test]
fn every_type_is_written_exactly() {
    let real = "id BIGINT PRIMARY KEY, b BOOLEAN, u BIGINT UNSIGNED, f FLOAT, d DOUBLE, n DECIMAL(38, 9), day DATE, \
                t TIME(3), at DATETIME(6), ts TIMESTAMP(3) NULL, s TEXT, l VARCHAR(5) CHARSET latin1, raw BLOB, j JSON";
    let declared = "id BIGINT, b BOOLEAN, u DECIMAL(20, 0), f FLOAT, d DOUBLE, n DECIMAL(38, 9), `day` DATE, t TIME(3), \
                    `at` TIMESTAMP(6), ts TIMESTAMP(3), s STRING, l STRING, `raw` BYTES, j STRING, PRIMARY KEY (id) NOT ENFORCED";
    let mut db = Database::new(&format!(
        r#"CREATE TABLE t ({real}); CREATE TABLE o LIKE t; INSERT INTO t (id) VALUES (0);
           INSERT INTO t VALUES (-9223372036854775808, 1, 18446744073709551615, 1.1, 0.30000000000000004,
           -99999999999999999999999999999.999999999, '1000-01-01', '23:59:59.999', '9999-12-31 23:59:59.999999',
           '2024-03-01 09:00:00.120', '😀''\\\0', 'é€', x'00ff80', '{{"k": [1, 2]}}')"#
    ));
    let mut job = db.start(&format!(
        "{} {} INSERT INTO o SELECT * FROM src",
        db.source(declared, ""),
        db.sink("o", declared, "")
    ));
    let expected = db.rows("SELECT *, HEX(raw) FROM t");
    db.expect(&mut job, "SELECT *, HEX(raw) FROM o", &expected);
}

#[test]
fn a_value_that_the_column_cannot_hold_is_an_error() {
    for (real, declared, value) in [
        ("VARCHAR(3)", "STRING", "'abcd'"),
        ("VARCHAR(3)", "STRING", "'abc  '"),
        ("VARCHAR(3) CHARSET latin1", "STRING", "'数'"),
        ("TINYINT", "INT", "128"),
        ("INT", "DOUBLE", "1.5"),
        ("INT", "STRING", "'1x'"),
        ("DECIMAL(5, 2)", "DECIMAL(6, 3)", "1.234"),
        ("DATETIME", "TIMESTAMP(3)", "TIMESTAMP '2024-03-01 09:00:00.600'"),
        ("DATE", "TIMESTAMP(0)", "TIMESTAMP '2024-03-01 09:00:00'"),
        ("ENUM('a')", "STRING", "'b'"),
    ] {
        let mut db = Database::new(&format!("CREATE TABLE o (id INT PRIMARY KEY, narrow {real})"));
        let sink = db.sink("o", &format!("id INT, narrow {declared}, PRIMARY KEY (id) NOT ENFORCED"), "");
        db.finish(&format!("{sink} INSERT INTO o VALUES (7, {value})")).assert_fails_with(&["narrow"]);
        assert_eq!(db.rows(ROWS), [""; 0], "{value} in {real}");
    }
}

#[test]
fn names_and_values_stay_text() {
    let (table, key, column) = ("`o``; '\"`", "`k ``'?`", "`:v\"\\`");
    let value = "'); DROP TABLE t; -- `\\";
    let mut db = Database::new(&format!(
        "CREATE TABLE {table} ({key} VARCHAR(50) PRIMARY KEY, {column} TEXT); CREATE TABLE `t``'` LIKE {table};
         SET sql_mode = NO_BACKSLASH_ESCAPES; INSERT INTO `t``'` VALUES ('a', 'b'), ('{0}', '{0}')",
        value.replace('\'', "''")
    ));
    let columns = format!("{key} STRING, {column} STRING, PRIMARY KEY ({key}) NOT ENFORCED");
    let source = db.source(&columns, "'table-name' = 't`''', 'scan.incremental.snapshot.chunk.size' = '1'");
    let sink = db.sink("o", &columns, "'table-name' = 'o`; ''\"', 'sink.buffer-flush.max-rows' = '1'");
    let mut job = db.start(&format!("{source} {sink} INSERT INTO o SELECT * FROM src"));
    let rows = format!("SELECT * FROM {table}");
    db.expect(&mut job, &rows, &["a, b", &format!("{value}, {value}")]);
    db.run(&format!("DELETE FROM `t``'` WHERE {key} <> 'a'"));
    db.expect(&mut job, &rows, &["a, b"]);
}

#[test]
fn a_table_that_does_not_match_its_declaration_is_refused_at_the_start() {
    let mut db = Database::new(&format!(
        "{TABLE} CREATE TABLE o (id INT PRIMARY KEY, s TEXT); CREATE TABLE keyless (id INT, s TEXT)"
    ));
    let attempt = |db: &Database, table: &str, columns: &str| {
        db.finish(&format!(
            "{} {} INSERT INTO {table} SELECT * FROM src",
            db.source(COLUMNS, ""),
            db.sink(table, columns, "")
        ))
    };
    attempt(&db, "absent", COLUMNS).assert_fails_with(&["no table", "`absent`"]);
    attempt(&db, "keyless", COLUMNS).assert_fails_with(&["no primary or unique key", "(id)"]);
    attempt(&db, "o", "id INT, s STRING, PRIMARY KEY (id, s) NOT ENFORCED")
        .assert_fails_with(&["(id, s)", "it has (id)"]);
    attempt(&db, "o", "id INT, ss STRING, PRIMARY KEY (id) NOT ENFORCED").assert_fails_with(&["no column `ss`", "`s`"]);
    let name = db.name.clone();
    db.run(&format!("REVOKE DELETE ON {name}.* FROM {name}"));
    attempt(&db, "o", COLUMNS).assert_fails_with(&["DELETE"]);
}

#[test]
fn a_value_that_differs_in_its_retraction_needs_the_sources_key() {
    let mut db = Database::new(&format!(
        "{TABLE} {} CREATE TABLE o LIKE t; CREATE TABLE p (id INT, s VARCHAR(50) PRIMARY KEY)",
        numbered_rows(1)
    ));
    let source = db.source(&format!("op_ts TIMESTAMP_LTZ(3) METADATA VIRTUAL, {COLUMNS}"), "");
    let by_text = db.sink("p", "id INT, s STRING, PRIMARY KEY (s) NOT ENFORCED", "");
    for (value, culprit) in [("UUID()", "UUID"), ("CAST(op_ts AS STRING)", "op_ts")] {
        db.finish(&format!("{source} {by_text} INSERT INTO p SELECT id, {value} FROM src"))
            .assert_fails_with(&[culprit, "retraction"]);
    }
    let mut job = db.start(&format!("{source} {} INSERT INTO o SELECT id, UUID() FROM src", db.sink("o", COLUMNS, "")));
    db.expect(&mut job, "SELECT id FROM o", &["1"]);
    db.run("DELETE FROM t");
    db.expect(&mut job, ROWS, &[""; 0]);
}
