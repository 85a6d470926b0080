//! What the binlog can hold: changes that are followed, and those that stop the job.

use udtf_tests::Job;

use super::fixture::{COLUMNS, Database, TABLE, expect_lines, numbered_rows, own_server, wait_until};

/// A job that has copied the row (1, 'w1') and follows the binlog.
fn following() -> (Database, Job) {
    let db = Database::new(&format!("{TABLE} {}", numbered_rows(1)));
    let mut job = db.watch(COLUMNS, "");
    expect_lines(&mut job, &["+I[1, w1]"]);
    (db, job)
}

#[test]
fn a_key_change_is_a_delete_and_an_insert() {
    let (mut db, mut job) = following();
    db.run("INSERT INTO t VALUES (4, 'a'); UPDATE t SET s = 'b' WHERE id = 4; UPDATE t SET id = 40 WHERE id = 4");
    expect_lines(&mut job, &["+I[4, a]", "-U[4, a]", "+U[4, b]", "-D[4, b]", "+I[40, b]"]);
    assert_eq!(job.interrupt().rows(), [""; 0]);
    assert_eq!(db.folder.path().read_dir().unwrap().count(), 0, "a SELECT keeps no checkpoint");
}

#[test]
fn the_changelog_can_be_read_as_inserts() {
    let mut db = Database::new(&format!("{TABLE} {}", numbered_rows(1)));
    let columns = "s STRING, row_kind STRING METADATA VIRTUAL";
    let mut job = db.watch(columns, "'scan.read-changelog-as-append-only.enabled' = 'true'");
    expect_lines(&mut job, &["+I[w1, +I]"]);
    db.run("UPDATE t SET s = 'b'; DELETE FROM t");
    expect_lines(&mut job, &["+I[w1, -U]", "+I[b, +U]", "+I[b, -D]"]);
}

#[test]
fn a_large_transaction_survives_dropped_connections() {
    for compressed in [false, true] {
        let (mut db, mut job) = following();
        if compressed && db.is_mysql_8() {
            db.run("SET binlog_transaction_compression = ON");
        }
        db.run(&format!("BEGIN; DELETE FROM t; {} UPDATE t SET s = REPEAT('x', 300); COMMIT", numbered_rows(40_000)));
        expect_lines(&mut job, &["-D[1, w1]"]);
        let inserts = (1..=40_000).map(|id| format!("+I[{id}, w{id}]"));
        let updates =
            (1..=40_000).flat_map(|id| [format!("-U[{id}, w{id}]"), format!("+U[{id}, {}]", "x".repeat(300))]);
        for (count, line) in inserts.chain(updates).enumerate() {
            assert_eq!(job.next_line(), line);
            if count % 30_000 == 0 {
                db.kill_connections();
            }
        }
    }
}

#[test]
fn alterations_that_keep_the_rows_are_followed() {
    let (mut db, mut job) = following();
    db.run(
        "ALTER TABLE t ADD a VARCHAR(5) FIRST, ADD INDEX (a); INSERT INTO t VALUES ('no', 2, 'b');
         ALTER TABLE t ADD b VARCHAR(5) AFTER id, CHANGE a c VARCHAR(5); INSERT INTO t VALUES ('no', 3, 'no', 'c');
         ALTER TABLE t MODIFY s VARCHAR(3000) FIRST, MODIFY id BIGINT; INSERT INTO t VALUES ('d', 'no', 4, 'no');
         ALTER TABLE t DROP c, ADD g INT AS (id + 1) VIRTUAL AFTER s; OPTIMIZE TABLE t; DELETE FROM t WHERE id = 1",
    );
    expect_lines(&mut job, &["+I[2, b]", "+I[3, c]", "+I[4, d]", "-D[1, w1]"]);
}

#[test]
fn what_cannot_be_followed_stops_the_job_after_what_came_before() {
    for (statement, words) in [
        ("TRUNCATE t", &["TRUNCATE", "--fresh", "DELETE"][..]),
        ("DROP TABLE t", &["DROP TABLE", "--fresh"]),
        ("RENAME TABLE t TO u", &["renamed"]),
        ("ALTER TABLE t DROP s", &["dropped column `s`"]),
        ("ALTER TABLE t CHANGE s r VARCHAR(2000)", &["renamed", "`s`"]),
        ("ALTER TABLE t MODIFY s VARCHAR(2000) CHARSET latin1", &["changed the type of column `s`"]),
        ("SET sql_mode = ''; ALTER TABLE t MODIFY id INT UNSIGNED", &["changed the type of column `id`"]),
        ("SET binlog_row_image = MINIMAL; UPDATE t SET s = 'x'", &["binlog_row_image=FULL"]),
    ] {
        let (mut db, job) = following();
        db.run(&format!("INSERT INTO t VALUES (2, 'b'); {statement}"));
        let outcome = job.wait();
        outcome.assert_fails_with(words);
        assert_eq!(outcome.stdout, ["+I[2, b]"], "{statement}");
    }
}

#[test]
fn a_partial_json_update_is_never_lost() {
    let mut db = Database::new(
        "CREATE TABLE t (id INT PRIMARY KEY, j JSON); INSERT INTO t VALUES (1, JSON_ARRAY(1, REPEAT('x', 99)))",
    );
    let mut job = db.start(&format!("{} SELECT SUBSTR(j, 1, 2) FROM src", db.source("j STRING", "")));
    expect_lines(&mut job, &["+I[[1]"]);
    let update = "UPDATE t SET j = JSON_SET(j, '$[0]', 2)";
    if db.is_mysql_8() {
        db.run(&format!("SET binlog_row_value_options = PARTIAL_JSON; {update}"));
        job.wait().assert_fails_with(&["binlog_row_value_options"]);
    } else {
        db.run(update);
        expect_lines(&mut job, &["-U[[1]", "+U[[2]"]);
    }
}

#[test]
fn xa_transactions_are_followed_until_one_is_rolled_back() {
    let (mut db, mut job) = following();
    let xa = |id: u32, end: &str| {
        let name = format!("'{}-{id}'", db.name);
        format!("XA START {name}; INSERT INTO t VALUES ({id}, 'x'); XA END {name}; {};", end.replace('_', &name))
    };
    let committed = xa(2, "XA PREPARE _; XA COMMIT _") + &xa(3, "XA COMMIT _ ONE PHASE");
    let undone = xa(4, "XA PREPARE _; XA ROLLBACK _");
    db.run(&committed);
    expect_lines(&mut job, &["+I[2, x]", "+I[3, x]"]);
    db.run(&undone);
    job.wait().assert_fails_with(&["XA ROLLBACK", "--fresh"]);
}

#[test]
fn an_xa_transaction_prepared_before_the_job_counts_from_its_commit() {
    // A purge would disturb other tests, and a prepared transaction must not outlive a failure on the shared server.
    let server = own_server();
    let mut db = Database::on(&server, &format!("{TABLE} {} CREATE TABLE other (id INT)", numbered_rows(2)));
    let prepared = |id: &str, changes: &str| {
        let mut session = db.another_session();
        session.run(&format!("XA START '{id}'; {changes}; XA END '{id}'; XA PREPARE '{id}'"));
        session
    };
    let mut purged = prepared("purged", "INSERT INTO t VALUES (9, 'purged')");
    let mut rotation = db.another_session();
    rotation.run("FLUSH BINARY LOGS");
    prepared("kept", "INSERT INTO t VALUES (3, 'same id')").run("XA COMMIT 'kept'");
    let mut kept = prepared("kept", "UPDATE t SET s = 'xa' WHERE id = 1; DELETE FROM t WHERE id = 2");
    let mut undone = prepared("undone", "INSERT INTO t VALUES (8, 'undone')");
    let mut elsewhere = prepared("elsewhere", "INSERT INTO other VALUES (1)");
    let (second_file, _) = db.head();
    db.run("FLUSH BINARY LOGS");

    let mut job = db.watch(COLUMNS, "");
    expect_lines(&mut job, &["+I[1, w1]", "+I[2, w2]", "+I[3, same id]"]);
    undone.run("XA ROLLBACK 'undone'");
    elsewhere.run("XA COMMIT 'elsewhere'");
    kept.run("XA COMMIT 'kept'; INSERT INTO t VALUES (4, 'after')");
    expect_lines(&mut job, &["-U[1, w1]", "+U[1, xa]", "-D[2, w2]", "+I[4, after]"]);

    wait_until(&mut job, || {
        db.run(&format!("PURGE BINARY LOGS TO '{second_file}'"));
        let oldest = db.value("SHOW BINARY LOGS");
        if oldest.starts_with(&second_file) { Ok(()) } else { Err(oldest) }
    });
    purged.run("XA COMMIT 'purged'");
    job.wait().assert_fails_with(&["XA transaction", "no longer in the binlog", "--fresh"]);
}

#[test]
fn a_foreign_key_action_is_refused_unless_waived() {
    let db = Database::new(
        "CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (1);
         CREATE TABLE t (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES p (id) ON DELETE CASCADE); INSERT INTO t VALUES (1)",
    );
    db.watch("id INT", "").wait().assert_fails_with(&["ON DELETE CASCADE", "scan.ignore-foreign-key-actions"]);
    expect_lines(&mut db.watch("id INT", "'scan.ignore-foreign-key-actions' = 'true'"), &["+I[1]"]);
}

#[test]
fn a_specific_offset_and_its_skips() {
    let mut db = Database::new(&format!("{TABLE} {}", numbered_rows(1)));
    let here = db.starting_here();
    db.run("INSERT INTO t VALUES (2, 'b'), (3, 'c'); ALTER TABLE t ADD z INT; DELETE FROM t WHERE id = 1");
    expect_lines(&mut db.watch(COLUMNS, &here), &["+I[2, b]", "+I[3, c]", "-D[1, w1]"]);
    let skipping = format!("{here}, 'scan.startup.specific-offset.skip-rows' = '1'");
    expect_lines(&mut db.watch(COLUMNS, &skipping), &["+I[3, c]"]);
}

#[test]
fn old_events_are_never_read_with_todays_columns() {
    let mut db = Database::new(TABLE);
    let here = db.starting_here();
    db.run("INSERT INTO t VALUES (1, 'a'); ALTER TABLE t ADD z INT FIRST; INSERT INTO t VALUES (0, 2, 'b')");
    db.watch(COLUMNS, &here).wait().assert_fails_with(&["ADD z INT FIRST", "older rows"]);
}

#[test]
fn the_latest_offset_leaves_out_what_was_there() {
    let mut db = Database::new(&format!("{TABLE} {}", numbered_rows(1)));
    let mut job = db.watch(COLUMNS, "'scan.startup.mode' = 'latest-offset'");
    let dumps = format!(
        "SELECT COUNT(*) FROM information_schema.processlist WHERE user = '{}' AND command = 'Binlog Dump'",
        db.name
    );
    db.expect(&mut job, &dumps, &["1"]);
    db.run("INSERT INTO t VALUES (2, 'b')");
    expect_lines(&mut job, &["+I[2, b]"]);
}

#[test]
fn a_missing_privilege_is_named() {
    for (privilege, scope) in [("REPLICATION SLAVE", "*"), ("REPLICATION CLIENT", "*"), ("SELECT", "")] {
        let mut db = Database::new(TABLE);
        let name = db.name.clone();
        db.run(&format!("REVOKE {privilege} ON {}.* FROM {name}", if scope.is_empty() { &name } else { scope }));
        db.watch(COLUMNS, "").wait().assert_fails_with(&[privilege]);
    }
}

#[test]
fn mistakes_in_options_are_named_and_show_no_password() {
    let db = Database::new("CREATE TABLE orders (id INT PRIMARY KEY)");
    let closed = format!("'port' = '{}'", udtf_tests::servers::free_port());
    for (options, words) in [
        ("'table-name' = 'ordrs'", &["no table matches", "`orders`"][..]),
        ("'password' = 'wrong-s3cret'", &["Access denied"]),
        (&closed, &["cannot connect to 127.0.0.1"]),
        ("'scan.startup.mode' = 'timestamp'", &["scan.startup.timestamp-millis"]),
        ("'scan.startup.mod' = 'initial'", &["did you mean `scan.startup.mode`"]),
        ("'server-id' = '9-5'", &["server-id", "range"]),
    ] {
        let outcome = db.watch("id INT", options).wait();
        outcome.assert_fails_with(words);
        assert!(!outcome.stderr.contains("s3cret"), "{}", outcome.stderr);
    }
}
