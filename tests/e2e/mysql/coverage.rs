//! Servers and tables whose changes would not reach the binlog are refused.

use std::time::{Duration, Instant};

use udtf_tests::TEST_TIMEOUT;
use udtf_tests::servers::mysql::{Flavor, MySql, PASSWORD};

use super::fixture::{COLUMNS, Database, TABLE, expect_lines, numbered_rows, own_server};
use super::rule::SinkKey;

/// Replicates `source` from the present end of its binlog.
fn start_replication(replica: &mut Database, source: &mut Database) {
    let ((file, position), port) = (source.head(), source.port);
    let statements = format!(
        "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {port}, MASTER_USER = 'root',
         MASTER_PASSWORD = '{PASSWORD}', MASTER_LOG_FILE = '{file}', MASTER_LOG_POS = {position} {}; START SLAVE",
        if replica.is_mysql_8() { ", MASTER_SSL = 1" } else { "" }
    );
    let statements = match replica.flavor {
        Flavor::MySql84 => statements
            .replace("CHANGE MASTER", "CHANGE REPLICATION SOURCE")
            .replace("MASTER_", "SOURCE_")
            .replace("SLAVE", "REPLICA"),
        _ => statements,
    };
    replica.run(&statements);
}

#[test]
fn a_replica_must_log_replicated_changes() {
    let source_server = MySql::new(MySql::SMALL);
    let mut replica_server = MySql::initialize(udtf_tests::servers::free_port(), MySql::SMALL);
    let get_options = |logs_updates| ["--server-id=2".to_owned(), format!("--log-slave-updates={logs_updates}")];
    replica_server.start_with(&get_options("OFF"));
    let mut replica = Database::on(&replica_server, &format!("{TABLE} {}", numbered_rows(1)));
    let name = replica.name.clone();
    let mut source = Database::on(&source_server, &format!("CREATE DATABASE {name}; USE {name}; {TABLE}"));

    // The variable does no harm until the server becomes a replica.
    let mut jobs =
        ["100 ms", "0"].map(|interval| replica.watch(COLUMNS, &format!("'heartbeat.interval' = '{interval}'")));
    // Writes of the replica's own suppress the heartbeats of this job.
    let mut busy_job = replica.watch(COLUMNS, "'heartbeat.interval' = '1 h'");
    jobs.iter_mut().chain([&mut busy_job]).for_each(|job| expect_lines(job, &["+I[1, w1]"]));
    start_replication(&mut replica, &mut source);
    for job in jobs {
        job.wait().assert_fails_with(&["is a replica", "log_slave_updates=OFF"]);
    }
    let deadline = Instant::now() + TEST_TIMEOUT;
    while busy_job.is_running() && Instant::now() < deadline {
        replica.run("CREATE TABLE other (id INT); DROP TABLE other");
        std::thread::sleep(Duration::from_millis(100));
    }
    busy_job.wait().assert_fails_with(&["is a replica"]);
    let outcome = replica.watch(COLUMNS, "").wait();
    outcome.assert_fails_with(&["is a replica", "log_slave_updates=OFF"]);
    assert_eq!(outcome.stdout, [""; 0]);
    assert_eq!(replica.watch(COLUMNS, "'scan.startup.mode' = 'snapshot'").wait().rows(), ["+I[1, w1]"]);

    let keyword = if replica.is_mysql_8() { "REPLICA" } else { "SLAVE" };
    if !replica.is_mysql() {
        replica.run(&format!("GRANT SLAVE MONITOR ON *.* TO {name}"));
    }
    replica.run(&format!("STOP {keyword}"));
    replica.watch(COLUMNS, "").wait().assert_fails_with(&["is a replica", "promoted", "RESET REPLICA ALL"]);
    replica.run(&format!("RESET {keyword} ALL"));
    expect_lines(&mut replica.watch(COLUMNS, ""), &["+I[1, w1]"]);

    replica_server.server.stop();
    replica_server.start_with(&get_options("ON"));
    replica.reconnect();
    start_replication(&mut replica, &mut source);
    let mut job = replica.watch(COLUMNS, "");
    expect_lines(&mut job, &["+I[1, w1]"]);
    source.run("INSERT INTO t VALUES (2, 'replicated')");
    expect_lines(&mut job, &["+I[2, replicated]"]);
}

#[test]
fn a_binlog_filter_that_omits_the_table_stops_new_running_and_resumed_jobs() {
    let (mut server, key) = (own_server(), SinkKey::Id);
    let mut db = Database::on(&server, &format!("{TABLE} {} {}", numbered_rows(1), key.table()));
    let script = key.script(&db, &db, "", "");
    for filter in [format!("binlog-ignore-db={}", db.name), "binlog-do-db=other".to_owned()] {
        let mut job = db.start(&script);
        db.run("UPDATE t SET s = CONCAT(s, 'x')");
        key.await_rule(&db, &db, &mut job);
        server.server.stop();
        server.start_with(&[format!("--{filter}")]);
        let outcomes = [job.wait(), db.finish(&script), db.watch(COLUMNS, "").wait()];
        server.server.stop();
        server.start();
        db.reconnect();
        outcomes.iter().for_each(|outcome| outcome.assert_fails_with(&[&filter, "omits"]));
    }
}

#[test]
fn tables_without_an_exact_snapshot_or_changelog_are_refused() {
    let mut db = Database::new(
        "CREATE TABLE keyless (id INT) ENGINE = MyISAM; CREATE TABLE t (id INT PRIMARY KEY) ENGINE = MyISAM;
         CREATE TABLE merged (id INT PRIMARY KEY) ENGINE = MERGE UNION = (t); INSERT INTO t VALUES (1)",
    );
    expect_lines(&mut db.watch("id INT", ""), &["+I[1]"]);
    db.watch("id INT", "'table-name' = 'keyless'").wait().assert_fails_with(&["no primary key", "MyISAM"]);
    db.watch("id INT", "'table-name' = 'merged'").wait().assert_fails_with(&["`merged`", "engine MRG_"]);
    if db.flavor == Flavor::MariaDb {
        db.run("CREATE TABLE versioned (id INT PRIMARY KEY) WITH SYSTEM VERSIONING; INSERT INTO versioned VALUES (2)");
        let pattern = "'table-name' = 't|versioned'";
        db.watch("id INT", pattern).wait().assert_fails_with(&["`versioned`", "system-versioned"]);
        let snapshot = db.watch("id INT", &format!("{pattern}, 'scan.startup.mode' = 'snapshot'"));
        assert_eq!(snapshot.wait().rows(), ["+I[1]", "+I[2]"]);
    }
}
