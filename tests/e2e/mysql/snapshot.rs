//! The snapshot, and the step from it to the binlog.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use udtf_tests::Job;

use super::fixture::{COLUMNS, Database, TABLE, expect_lines, numbered_rows};
use super::rule::{random_change, random_table};

/// A changelog folded into its rows. No row may come twice, or go without having come.
#[derive(Default)]
pub struct Folded(pub BTreeSet<String>);

impl Folded {
    #[track_caller]
    pub fn take_line(&mut self, job: &mut Job) {
        let line = job.next_line();
        let row = line[3..line.len() - 1].to_owned();
        let is_sound = if line.starts_with('+') { self.0.insert(row) } else { self.0.remove(&row) };
        assert!(is_sound, "{line} is lost or doubled");
    }

    /// Reads until the rows are those of the table, which must be quiet. No earlier state may be the same.
    #[track_caller]
    pub fn catch_up(&mut self, job: &mut Job, table: Vec<String>) {
        let table: BTreeSet<String> = table.into_iter().collect();
        while self.0.len() != table.len() || self.0 != table {
            self.take_line(job);
        }
    }
}

#[test]
fn changes_during_the_snapshot_are_applied_once() {
    let mut random = StdRng::seed_from_u64(7);
    let mut db = Database::new(&random_table(&mut random));
    let mut job = db.watch(COLUMNS, "'scan.incremental.snapshot.chunk.size' = '50'");
    let (mut folded, is_copying) = (Folded::default(), AtomicBool::new(true));
    let mut writer = db.another_session();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for count in 0..100_000 {
                writer.run(&random_change(&mut random));
                if count >= 3000 && !is_copying.load(Ordering::Relaxed) {
                    break;
                }
            }
        });
        for _ in 0..3 {
            (0..400).for_each(|_| folded.take_line(&mut job));
            db.kill_connections();
        }
        is_copying.store(false, Ordering::Relaxed);
    });
    db.run("INSERT INTO t VALUES (1000000, 'last')");
    folded.catch_up(&mut job, db.rows("SELECT * FROM t"));
}

/// In each list, the server's order is not that of the values' bytes or text.
#[test]
fn only_the_server_orders_keys() {
    for (column, declared, shown, keys) in [
        ("VARCHAR(9)", "STRING", "k", "'a1' 'B1' 'c1' 'Z1' 'é2' '''' '\\\\' ''"),
        ("VARCHAR(9) CHARSET latin1 COLLATE latin1_swedish_ci", "STRING", "k", "'a' 'B' 'z' 'ö' 'å' 'Ü' '€'"),
        ("CHAR(4) CHARSET ucs2", "STRING", "k", "'a' 'B' '数' 'c'"),
        ("ENUM('z', 'm', 'a', '10', '9')", "STRING", "k", "'z' 'm' 'a' '10' '9'"),
        ("VARBINARY(4)", "STRING", "k", "'a' 'B' 'a\\0' 'Z'"),
        ("BIGINT UNSIGNED", "DECIMAL(20, 0)", "k", "9 10 18446744073709551614 18446744073709551615"),
        ("DECIMAL(30, 1)", "DECIMAL(30, 1)", "k", "-10.5 -9 12345678901234567890123.1 12345678901234567890123.2"),
        ("FLOAT", "FLOAT", "k", "-1.1 0.1 0.3 10.7 9.5"),
        ("TIME(1)", "STRING", "k", "'-10:00:00' '-00:00:00.5' '99:00:00' '100:00:00'"),
        ("DATETIME(3)", "STRING", "k", "'1000-01-01' '20240101000000.001' '20240101000000.002' '9999-12-31'"),
    ] {
        let keys: Vec<&str> = keys.split(' ').collect();
        let rows: Vec<String> = (0..12).flat_map(|n| keys.iter().map(move |key| format!("({key}, {n}, 0)"))).collect();
        let mut db = Database::new(&format!(
            "CREATE TABLE t (k {column}, n INT, v INT, PRIMARY KEY (k, n)); INSERT INTO t VALUES {}",
            rows.join(",")
        ));
        let mut job = db.watch(&format!("k {declared}, n INT, v INT"), "'scan.incremental.snapshot.chunk.size' = '1'");
        let (mut folded, mut random) = (Folded::default(), StdRng::seed_from_u64(1));
        while folded.0.len() + 1 < rows.len() {
            folded.take_line(&mut job);
            let (key, n) = (keys.choose(&mut random).unwrap(), random.random_range(0..12));
            if random.random_bool(0.3) {
                db.run(&format!("INSERT INTO t VALUES ({key}, {n}, 0) ON DUPLICATE KEY UPDATE v = v + 1"));
            }
        }
        db.run("UPDATE t SET v = v + 1");
        folded.catch_up(&mut job, db.rows(&format!("SELECT {shown}, n, v FROM t")));
    }
}

#[test]
fn writers_and_the_snapshot_do_not_wait_for_each_other() {
    let mut db = Database::new(&format!("{TABLE} {}", numbered_rows(2)));
    db.run("BEGIN; UPDATE t SET s = 'held' WHERE id = 1");
    let mut job = db.watch(COLUMNS, "");
    expect_lines(&mut job, &["+I[1, w1]", "+I[2, w2]"]);
    db.run("COMMIT");
    expect_lines(&mut job, &["-U[1, w1]", "+U[1, held]"]);
}

#[test]
fn a_table_without_a_key_keeps_its_duplicates() {
    let mut db = Database::new("CREATE TABLE t (s TEXT); INSERT INTO t VALUES ('a'), ('a')");
    let mut job = db.watch("s STRING", "");
    expect_lines(&mut job, &["+I[a]", "+I[a]"]);
    db.run("UPDATE t SET s = 'b' LIMIT 1");
    expect_lines(&mut job, &["-U[a]", "+U[b]"]);
}

#[test]
fn large_rows_make_smaller_chunks() {
    let mut db = Database::new(&format!("CREATE TABLE t (id INT PRIMARY KEY, s LONGTEXT); {}", numbered_rows(7)));
    db.run("UPDATE t SET s = REPEAT('x', 3000000)");
    let mut job = db.start(&format!("{} SELECT id, CHAR_LENGTH(s) FROM src", db.source(COLUMNS, "")));
    (1..=7).for_each(|id| assert_eq!(job.next_line(), format!("+I[{id}, 3000000]")));
    // The two images make an event that needs more than one packet.
    db.run("UPDATE t SET s = REPEAT('y', 15000000) WHERE id = 1");
    expect_lines(&mut job, &["-U[1, 3000000]", "+U[1, 15000000]"]);
}

#[test]
fn the_snapshot_mode_ends_and_needs_only_select() {
    let mut db = Database::new(&format!("{TABLE} {}", numbered_rows(20_000)));
    let name = db.name.clone();
    db.run(&format!("REVOKE REPLICATION SLAVE, REPLICATION CLIENT ON *.* FROM {name}"));
    let source = db.source(COLUMNS, "'scan.startup.mode' = 'snapshot'");
    assert_eq!(db.finish(&format!("{source} SELECT COUNT(*), MAX(id) FROM src")).rows(), ["+I[20000, 20000]"]);
}

#[test]
fn a_pattern_reads_every_table_that_matches_now_or_later() {
    let mut db = Database::new(
        "CREATE TABLE t1 (id INT PRIMARY KEY, s TEXT); CREATE TABLE t2 (s TEXT, id BIGINT PRIMARY KEY);
         CREATE TABLE t2x LIKE t1; INSERT INTO t1 VALUES (1, 'a'); INSERT INTO t2 VALUES ('b', 1)",
    );
    let columns = "id INT, s STRING, name STRING METADATA FROM 'table_name' VIRTUAL,
                   kind STRING METADATA FROM 'row_kind' VIRTUAL, op_ts TIMESTAMP_LTZ(3) METADATA VIRTUAL";
    let source = db.source(columns, "'table-name' = 't[0-9]'");
    let mut job = db.start(&format!("{source} SELECT id, s, name, kind, op_ts FROM src"));
    expect_lines(&mut job, &["+I[1, a, t1, +I, 1970-01-01T00:00:00Z]", "+I[1, b, t2, +I, 1970-01-01T00:00:00Z]"]);
    db.run(
        "SET timestamp = 1709283600; INSERT INTO t2x VALUES (2, 'no'); CREATE TABLE t3 LIKE t1;
         INSERT INTO t3 VALUES (3, 'c'); DELETE FROM t2",
    );
    expect_lines(&mut job, &["+I[3, c, t3, +I, 2024-03-01T09:00:00Z]", "-D[1, b, t2, -D, 2024-03-01T09:00:00Z]"]);
}
