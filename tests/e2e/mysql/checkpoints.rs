//! Going on after a stop or a crash.

use std::path::PathBuf;

use udtf_tests::Job;

use super::fixture::{COLUMNS, Database, JOB_PASSWORD, TABLE, numbered_rows};
use super::rule::SinkKey;

fn database(key: SinkKey, rows: usize) -> (Database, String) {
    let db = Database::new(&format!("{TABLE} {} {}", numbered_rows(rows), key.table()));
    let script = key.script(&db, &db, "", "");
    (db, script)
}

fn checkpoint(db: &Database) -> PathBuf {
    db.folder.path().join(".udtf").read_dir().unwrap().next().unwrap().unwrap().path()
}

#[test]
fn a_restart_says_where_it_resumes_and_copies_nothing_again() {
    let (mut db, script) = database(SinkKey::Id, 3);
    let mut job = db.start(&script);
    SinkKey::Id.await_rule(&db, &db, &mut job);
    assert_eq!(job.interrupt().status, Some(0));
    db.run("DELETE FROM t WHERE id = 1; UPDATE o SET word = 'edited' WHERE id = 2");

    let mut job = db.start(&script);
    db.expect(&mut job, "SELECT * FROM o", &["-1, foreign", "2, edited", "3, w3"]);
    let stderr = job.kill().stderr;
    assert!(stderr.contains("`src` resumes at binlog."), "{stderr}");
    let stored = std::fs::read(checkpoint(&db)).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(JOB_PASSWORD));

    let mut job = Job::start(db.command(&script).arg("--fresh"));
    SinkKey::Id.await_rule(&db, &db, &mut job);
}

#[test]
fn a_job_that_is_behind_follows_an_alteration_of_a_table_that_is_gone_by_now() {
    let (mut db, script) = database(SinkKey::Id, 1);
    let mut job = db.start(&script);
    SinkKey::Id.await_rule(&db, &db, &mut job);
    assert_eq!(job.interrupt().status, Some(0));
    db.run("ALTER TABLE t ADD a INT; INSERT INTO t VALUES (2, 'w2', 0); DROP TABLE t");
    db.finish(&script).assert_fails_with(&["DROP TABLE", "--fresh"]);
    assert_eq!(db.rows("SELECT * FROM o"), ["-1, foreign", "1, w1", "2, w2"]);
}

#[test]
fn a_conversion_that_is_undone_while_the_job_is_down_stops_it() {
    let down_during = |statements: &str| {
        let mut db = Database::new(
            "CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9), d DECIMAL(5, 2), f DOUBLE, e ENUM('a', 'b'), w DATETIME(3))
             CHARSET utf8mb4; CREATE TABLE o (id INT PRIMARY KEY); INSERT INTO t (id) VALUES (1)",
        );
        let columns =
            "id INT, s STRING, d DECIMAL(9, 2), f DOUBLE, e STRING, w TIMESTAMP(3), PRIMARY KEY (id) NOT ENFORCED";
        let sink = db.sink("o", "id INT, PRIMARY KEY (id) NOT ENFORCED", "");
        let script = format!("{} {sink} INSERT INTO o SELECT id FROM src", db.source(columns, ""));
        let mut job = db.start(&script);
        db.expect(&mut job, "SELECT id FROM o", &["1"]);
        job.interrupt();
        db.run(&format!("{statements}; TRUNCATE t"));
        db.finish(&script)
    };
    for (column, there, back) in [
        ("id", "MODIFY id INT(10) UNSIGNED", "MODIFY id INT"),
        ("s", "MODIFY s VARCHAR(9) COLLATE latin1_bin", "MODIFY s VARCHAR(9)"),
        ("s", "CONVERT TO CHARACTER SET latin1", "CONVERT TO CHARACTER SET utf8mb4"),
        ("d", "CHANGE d d DECIMAL(5)", "MODIFY d DECIMAL(5, 2)"),
        ("f", "MODIFY f FLOAT", "MODIFY f DOUBLE"),
        ("e", "MODIFY e ENUM('b', 'a')", "MODIFY e ENUM('a', 'b')"),
        ("w", "MODIFY w DATETIME", "MODIFY w DATETIME(3)"),
    ] {
        let excerpt = there.split('\'').next().unwrap();
        down_during(&format!("SET sql_mode = ''; ALTER TABLE t {there}; ALTER TABLE t {back}"))
            .assert_fails_with(&[&format!("changed the type of column `{column}`"), excerpt]);
    }
    let widenings = "ALTER TABLE t MODIFY id INTEGER COMMENT 'unsigned', MODIFY s VARCHAR(20) CHARSET 'utf8mb4',
          MODIFY d NUMERIC(6, 2), MODIFY f DOUBLE PRECISION, MODIFY e ENUM('a', 'b ', 'c'), MODIFY w DATETIME(3) FIRST;
        ALTER TABLE t MODIFY id BIGINT, MODIFY s TEXT, MODIFY d DECIMAL(9, 2), MODIFY e ENUM('a', 'b', 'c', 'd');
        ALTER TABLE t MODIFY e ENUM('a', 'b', 'c', 'd', 'e')";
    down_during(widenings).assert_fails_with(&["TRUNCATE"]);
}

#[test]
fn a_snapshot_that_is_cut_short_leaves_no_stale_row() {
    for (key, interval) in
        [(SinkKey::Id, "1 h"), (SinkKey::IdAndWord, "1 ms"), (SinkKey::Word, "1 h"), (SinkKey::Word, "1 ms")]
    {
        let (mut db, _) = database(key, 300);
        let script =
            key.script(&db, &db, "'scan.incremental.snapshot.chunk.size' = '20'", "'sink.buffer-flush.max-rows' = '1'");
        let script = format!("SET 'execution.checkpointing.interval' = '{interval}'; {script}");
        // The job stalls on this row, with the sink ahead of any checkpoint.
        let mut blocker = db.another_session();
        blocker.run("BEGIN; INSERT INTO o VALUES (150, 'w150')");
        let mut job = db.start(&script);
        db.expect(&mut job, "SELECT MAX(id) FROM o", &["140"]);
        job.kill();
        blocker.run("ROLLBACK");
        db.run("DELETE FROM t WHERE id % 3 = 0; UPDATE t SET s = 'other' WHERE id % 3 = 1; UPDATE t SET id = 999 WHERE id = 2");
        let mut job = db.start(&script);
        key.await_rule(&db, &db, &mut job);
        let stderr = job.kill().stderr;
        assert!(stderr.contains("in the snapshot of"), "{stderr}");
    }
}

#[test]
fn the_rows_behind_a_key_outlive_the_process() {
    let (mut db, script) = database(SinkKey::Word, 2);
    db.run("UPDATE t SET s = 'x'");
    let mut job = db.start(&script);
    db.expect(&mut job, "SELECT * FROM o", &["-1, foreign", "2, x"]);
    job.interrupt();
    db.run("DELETE FROM t WHERE id = 2");
    let mut job = db.start(&script);
    db.expect(&mut job, "SELECT * FROM o", &["-1, foreign", "1, x"]);
}

#[test]
fn no_rows_are_kept_where_the_sinks_key_contains_the_sources() {
    for (key, keeps_rows) in [(SinkKey::Id, false), (SinkKey::IdAndWord, false), (SinkKey::Word, true)] {
        let (mut db, script) = database(key, 1);
        db.run("UPDATE t SET s = 'remembered'");
        let mut job = db.start(&script);
        key.await_rule(&db, &db, &mut job);
        job.interrupt();
        let stored = std::fs::read(checkpoint(&db)).unwrap();
        assert_eq!(String::from_utf8_lossy(&stored).contains("remembered"), keeps_rows, "{key:?}");
    }
}

#[test]
fn a_checkpoint_belongs_to_one_job_and_one_process() {
    let (mut db, script) = database(SinkKey::Word, 2);
    let mut job = db.start(&script);
    SinkKey::Word.await_rule(&db, &db, &mut job);
    db.finish(&script).assert_fails_with(&["another process"]);
    Job::start(db.command(&script).arg("--fresh")).wait().assert_fails_with(&["another process"]);
    job.interrupt();

    for (old, new) in [
        ("SELECT id,", "SELECT id + 1,"),
        ("SplitFunction", "PlainSplit"),
        ("'table-name' = 't'", "'table-name' = 't.*'"),
    ] {
        db.finish(&script.replace(old, new)).assert_fails_with(&["has changed", "--fresh"]);
    }
    db.run("DELETE FROM t WHERE id = 1");
    let retuned = script.replace("'20 ms'", "'30 ms'").replace("INSERT INTO", "-- a remark\ninsert   into");
    let mut job = db.start(&retuned);
    SinkKey::Word.await_rule(&db, &db, &mut job);
    job.interrupt();

    db.run("ALTER TABLE o MODIFY word VARCHAR(20) COLLATE utf8mb4_bin");
    db.finish(&script).assert_fails_with(&["key has changed", "--fresh"]);
}

#[test]
fn a_damaged_checkpoint_is_refused_until_it_is_discarded() {
    let (db, script) = database(SinkKey::Id, 2);
    let mut job = db.start(&script);
    SinkKey::Id.await_rule(&db, &db, &mut job);
    job.interrupt();
    let sound = std::fs::read(checkpoint(&db)).unwrap();
    for damaged in [&b"not a checkpoint"[..], &sound[..sound.len() / 2]] {
        std::fs::write(checkpoint(&db), damaged).unwrap();
        let outcome = db.finish(&script);
        outcome.assert_fails_with(&["--fresh"]);
        assert!(!outcome.stderr.contains("panicked"), "{}", outcome.stderr);
    }
    db.another_session().run("DELETE FROM o WHERE id > 0");
    SinkKey::Id.await_rule(&db, &db, &mut Job::start(db.command(&script).arg("--fresh")));
}

#[test]
fn a_failing_function_leaves_the_position_before_the_bad_row() {
    let mut db = Database::new(&format!("{TABLE} CREATE TABLE o LIKE t; INSERT INTO t VALUES (1, 'p-1')"));
    let script = format!(
        "SET 'execution.checkpointing.interval' = '1 ms'; {} {}
         INSERT INTO o SELECT id, num FROM src, LATERAL TABLE(SplitRowUdtf(s))",
        db.source(COLUMNS, ""),
        db.sink("o", COLUMNS, "")
    );
    let mut job = db.start(&script);
    db.expect(&mut job, "SELECT * FROM o", &["1, 1"]);
    db.run("INSERT INTO t VALUES (2, 'p-2'), (3, 'dashless'), (4, 'p-4')");
    job.wait().assert_fails_with(&["dashless"]);
    db.finish(&script).assert_fails_with(&["dashless"]);
    let mut job = db.start(&format!("SET 'table.exec.function.on-error' = 'skip'; {script}"));
    db.expect(&mut job, "SELECT * FROM o", &["1, 1", "2, 2", "4, 4"]);
}

#[test]
fn a_snapshot_that_failed_on_a_row_goes_on_once_the_row_is_mended() {
    let mut db = Database::new(&format!(
        "{TABLE} CREATE TABLE o LIKE t; INSERT INTO t VALUES (1, 'p-1'), (2, 'p-2'), (3, 'p-3'), (4, 'dashless')"
    ));
    let script = format!(
        "{} {} INSERT INTO o SELECT id, num FROM src, LATERAL TABLE(SplitRowUdtf(s))",
        db.source(COLUMNS, "'scan.incremental.snapshot.chunk.size' = '2'"),
        db.sink("o", COLUMNS, "'sink.buffer-flush.interval' = '2 s'")
    );
    db.finish(&script).assert_fails_with(&["dashless"]);
    assert_eq!(db.rows("SELECT * FROM o"), ["1, 1", "2, 2"]);
    db.run("UPDATE t SET s = 'p-4' WHERE id = 4; DELETE FROM t WHERE id IN (1, 3)");
    let mut job = db.start(&script);
    db.expect(&mut job, "SELECT * FROM o", &["2, 2", "4, 4"]);
}

#[test]
fn a_flush_that_fails_moves_no_checkpoint() {
    let (mut db, script) = database(SinkKey::Word, 1);
    let script = format!("SET 'execution.checkpointing.interval' = '1 ms'; {script}");
    let mut job = db.start(&script);
    SinkKey::Word.await_rule(&db, &db, &mut job);
    db.run("INSERT INTO t VALUES (2, 'b'), (3, REPEAT('x', 21))");
    job.wait().assert_fails_with(&["too long", "word", "with key ('xxx"]);
    db.run("ALTER TABLE o MODIFY word VARCHAR(30)");
    SinkKey::Word.await_rule(&db, &db, &mut db.start(&script));
}

#[test]
fn alterations_while_the_job_is_down_are_replayed_in_order() {
    let (mut db, script) = database(SinkKey::Id, 1);
    let mut job = db.start(&script);
    SinkKey::Id.await_rule(&db, &db, &mut job);
    job.interrupt();
    db.run(
        "INSERT INTO t VALUES (2, 'b'); ALTER TABLE t ADD a VARCHAR(2000) AFTER id; INSERT INTO t VALUES (3, 'no', 'c');
         ALTER TABLE t MODIFY a VARCHAR(2000) AFTER s; INSERT INTO t VALUES (4, 'd', 'no')",
    );
    let mut job = db.start(&script);
    SinkKey::Id.await_rule(&db, &db, &mut job);
    db.run("TRUNCATE t");
    job.wait().assert_fails_with(&["TRUNCATE"]);
    db.finish(&script).assert_fails_with(&["TRUNCATE"]);
}
