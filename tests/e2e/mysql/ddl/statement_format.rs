//! Writes that are logged as statements, without their rows.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use udtf_tests::servers::mysql::MySql;

use super::{TABLE, assert_continues, assert_stops_in, create_stopped_job, start_job};
use crate::mysql::fixture::{COLUMNS, Database};

/// Locks the server for statement-format writes, which can stop every job that reads the same binlog.
fn lock_statement_server() -> MutexGuard<'static, MySql> {
    static SERVER: LazyLock<Mutex<MySql>> = LazyLock::new(|| Mutex::new(MySql::new(MySql::SMALL)));
    SERVER.lock().unwrap_or_else(PoisonError::into_inner)
}

#[test]
fn a_direct_or_indirect_write_in_statement_format_stops_a_job() {
    let server = lock_statement_server();
    let trigger = "CREATE TRIGGER tr AFTER INSERT ON other FOR EACH ROW DELETE FROM t;";
    let function = "CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END;";
    let calling_view = format!("{function} CREATE VIEW v AS SELECT f() AS id;");
    for (setup, statement) in [
        ("CREATE VIEW v AS SELECT * FROM t;", "UPDATE v SET s = 'b'"),
        (trigger, "INSERT INTO other (id) VALUES (1)"),
        (function, "DO f()"),
        (function, "INSERT INTO other (id) VALUES (f())"),
        ("", "UPDATE t SET s = 'x'"),
        (&calling_view, "INSERT INTO other (id) SELECT id FROM v"),
        ("", "DELETE a FROM other, t a"),
    ] {
        let statement = format!("SET binlog_format = STATEMENT; {statement}");
        assert_stops_in(
            Database::on(&server, &format!("{TABLE} {setup} DO 1")),
            COLUMNS,
            &statement,
            &["logged without its rows", "binlog_format=ROW"],
        );
    }
}

#[test]
fn a_statement_format_write_from_another_database_is_traced_to_the_captured_table() {
    let server = lock_statement_server();
    for statement in ["INSERT INTO log VALUES (1)", "DO f()", "DELETE FROM v"] {
        let mut db = Database::on(&server, TABLE);
        let name = db.name.clone();
        db.run(&format!(
            "CREATE DATABASE {name}_b; USE {name}_b; GRANT SELECT, TRIGGER ON {name}_b.* TO {name}; CREATE TABLE log (id INT);
             CREATE TRIGGER tr AFTER INSERT ON log FOR EACH ROW DELETE FROM {name}.t; CREATE VIEW v AS SELECT * FROM {name}.t;
             CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN DELETE FROM {name}.t; RETURN 1; END"
        ));
        let job = start_job(&db, COLUMNS, 1);
        db.run(&format!("SET binlog_format = STATEMENT; {statement}; TRUNCATE {name}.t"));
        job.wait().assert_fails_with(&["logged without its rows"]);
    }
}

#[test]
fn a_statement_format_write_to_another_table_does_not_stop_a_job() {
    let server = lock_statement_server();
    let mut db = Database::on(&server, TABLE);
    let name = db.name.clone();
    db.run(&format!("GRANT TRIGGER ON other TO {name}; CREATE DATABASE {name}_b; CREATE TABLE {name}_b.log (id INT)"));
    if !db.is_mysql() {
        db.run(&format!("GRANT SELECT, TRIGGER ON {name}_b.* TO {name}"));
    }
    let mut job = start_job(&db, COLUMNS, 1);
    let statements = [
        "SET binlog_format = STATEMENT; INSERT INTO other (id, s) VALUES (1, CONCAT('t', 't')), (2, 'b')",
        "REPLACE INTO other (id, s) SELECT COUNT(*), BIT_XOR(CRC32(s)) FROM t",
        "UPDATE other SET u = 1 WHERE id IN (SELECT id FROM t); DELETE FROM other WHERE id = 2",
        &format!("INSERT INTO {name}_b.log VALUES (1)"),
    ];
    assert_continues(&mut db, &mut job, &statements);
}

#[test]
fn a_trigger_that_is_dropped_before_the_job_reaches_its_write_stops_the_job() {
    let server = lock_statement_server();
    let mut db = Database::on(&server, TABLE);
    let script = create_stopped_job(&mut db);
    db.run(
        "CREATE TABLE log (id INT); CREATE TRIGGER tr AFTER INSERT ON log FOR EACH ROW DELETE FROM t;
         SET binlog_format = STATEMENT; INSERT INTO log VALUES (1); DROP TRIGGER tr; TRUNCATE t",
    );
    db.finish(&script).assert_fails_with(&["grant SELECT and TRIGGER"]);
    let grant = format!("GRANT TRIGGER ON log TO {}", db.name);
    db.run(&grant);
    db.finish(&script).assert_fails_with(&["DROP TRIGGER", "binlog_format=ROW"]);
}

#[test]
fn an_alteration_of_a_temporary_table_is_not_applied_to_the_captured_table() {
    let statement = "SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t (id INT); ALTER TABLE t ADD x INT FIRST";
    let server = lock_statement_server();
    assert_stops_in(Database::on(&server, TABLE), COLUMNS, statement, &["temporary table"]);
}

#[test]
fn errors_do_not_quote_the_literals_of_a_statement() {
    let server = lock_statement_server();
    for statement in [
        "UPDATE other SET s = 'hunter2'",
        "/* hunter2 */ INSERT INTO other (s, id) VALUES (\"hunter2\", 1)",
        "INSERT INTO other (id) VALUES (987654321)",
        "UPDATE t SET s = 0x39987654321a",
        "ALTER TABLE t COMMENT 'hunter2', DROP s",
    ] {
        let mut db = Database::on(&server, &format!("{TABLE} INSERT INTO other (id) VALUES (5)"));
        let job = start_job(&db, COLUMNS, 1);
        db.run(&format!("SET binlog_format = STATEMENT, sql_mode = ''; {statement}"));
        let outcome = job.wait();
        outcome.assert_fails_with(&["the statement \"", "…\""]);
        assert!(!outcome.stderr.contains("hunter2") && !outcome.stderr.contains("987654321"), "{}", outcome.stderr);
    }
}

#[test]
fn a_written_object_is_verified_unless_it_has_since_been_replaced() {
    let server = lock_statement_server();
    let view = "CREATE VIEW log AS SELECT id FROM t";
    let table = "CREATE TABLE log (id INT); CREATE TRIGGER tr AFTER INSERT ON log FOR EACH ROW DELETE FROM t";
    for (setup, removal, expected) in [
        ("CREATE TABLE log (id INT)", "DO 1", "TRUNCATE t"),
        (view, "DROP VIEW log", "DROP VIEW log"),
        (table, "DROP TABLE log", "DROP TABLE `log`"),
        (table, "ALTER TABLE log RENAME old_log", "RENAME old_log"),
    ] {
        let mut db = Database::on(&server, TABLE);
        let script = create_stopped_job(&mut db);
        let name = db.name.clone();
        db.run(&format!(
            "GRANT TRIGGER ON {name}.* TO {name}; {setup}; SET binlog_format = STATEMENT; INSERT INTO log VALUES (1);
             {removal}; CREATE TABLE IF NOT EXISTS log (id INT); TRUNCATE t"
        ));
        db.finish(&script).assert_fails_with(&[expected]);
    }
}
