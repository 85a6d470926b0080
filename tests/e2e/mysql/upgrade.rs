//! Checkpoints of earlier releases resume. `checkpoints-0.1.1/README.md` describes the fixtures.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use udtf_tests::servers::install::succeed;
use udtf_tests::servers::mysql::{Flavor, MySql};
use udtf_tests::{Job, repository, script};

use super::fixture::Database;

/// The sink's port is part of the identity in each checkpoint.
const RECORDED_PORT: u16 = 23306;

/// A server with the recorded binlog and tables, and a directory with the recorded checkpoints.
struct Recording {
    db: Database,
    job_directory: TempDir,
    // Fields drop in this order.
    _server: MySql,
    _port_lock: File,
}

fn get_fixture_path(name: &str) -> PathBuf {
    repository().join("tests/e2e/mysql/checkpoints-0.1.1").join(name)
}

impl Recording {
    fn restore() -> Self {
        let job_directory = TempDir::new().unwrap();
        let archive = get_fixture_path(&format!("{}.tar.gz", Flavor::from_env().name()));
        succeed(Command::new("tar").arg("-xzf").arg(archive).current_dir(&job_directory));

        let mut server = MySql::initialize(RECORDED_PORT, MySql::SMALL);
        let data_directory = server.server.folder().join("data");
        fs::copy(job_directory.path().join("binlog.000001"), data_directory.join("binlog.000001")).unwrap();
        fs::write(data_directory.join("binlog.index"), "./binlog.000001\n").unwrap();
        let port_lock = File::create(std::env::temp_dir().join(format!("udtf-port-{RECORDED_PORT}.lock"))).unwrap();
        port_lock.lock().unwrap();
        server.start();
        let dump = File::open(job_directory.path().join("dump.sql")).unwrap();
        succeed(server.client("mysql").arg("--init-command=SET sql_log_bin = 0").stdin(dump));
        Self { db: Database::on(&server, ""), job_directory, _server: server, _port_lock: port_lock }
    }

    fn start_job(&self, sql: &str) -> Job {
        Job::start(script(sql).current_dir(&self.job_directory))
    }
}

fn read_job(name: &str) -> String {
    fs::read_to_string(get_fixture_path(&format!("{name}-job.sql"))).unwrap()
}

/// Stops the job, and returns its stderr.
#[track_caller]
fn assert_resumed(job: Job) -> String {
    let outcome = job.interrupt();
    assert!(outcome.status == Some(0) && outcome.stderr.contains("resumes at binlog.000001:"), "{outcome:?}");
    outcome.stderr
}

// A job that started anew would overwrite the rows marked 'edited', and would keep those that `changes.sql` deleted.

#[test]
fn a_checkpoint_in_the_middle_of_a_snapshot_resumes() {
    let mut recording = Recording::restore();
    recording.db.run("USE in_snapshot; UPDATE o SET s = 'edited' WHERE k = 'a' AND n = 1");
    assert_eq!(recording.db.value("SELECT COUNT(*), MAX(k) FROM o"), "12, D");
    let mut job = recording.start_job(&read_job("snapshot"));
    let expected = ["a", "B", "c", "D", "e", "F"]
        .map(|key| [format!("{key}, 1, {}", if key == "a" { "edited" } else { "old" }), format!("{key}, 2, new")]);
    recording.db.expect(&mut job, "SELECT * FROM o", expected.as_flattened());
    assert!(assert_resumed(job).contains("in the snapshot of"));
}

#[test]
fn a_checkpoint_in_the_binlog_resumes() {
    let mut recording = Recording::restore();
    let changed_job = read_job("binlog").replace("limit:3", "limit:4");
    recording.start_job(&changed_job).wait().assert_fails_with(&["has changed", "--fresh"]);

    recording.db.run("USE in_binlog; UPDATE o SET s = 'edited' WHERE id = 1; UPDATE t SET s = 'later' WHERE id = 3");
    let mut job = recording.start_job(&read_job("binlog"));
    recording.db.expect(&mut job, "SELECT id, s FROM o", &["1, edited", "3, later", "4000000000, é", "5, new"]);
    let select = "SELECT id, y, f, d, n, b + 0, dt, tm, ts, instant, HEX(bin), e, st, j FROM";
    assert_eq!(recording.db.rows(&format!("{select} o")), recording.db.rows(&format!("{select} t")));
    assert!(!assert_resumed(job).contains("in the snapshot of"));
}

#[test]
fn a_checkpoint_with_upsert_state_resumes() {
    let mut recording = Recording::restore();
    recording.db.run("USE with_state; DELETE FROM t WHERE id IN (1, 3)");
    assert_eq!(recording.db.rows("SELECT id FROM last_row"), ["3", "4"]);
    // Row 2 is in no sink with the key `word`, and in no later event. Only the state can supply it.
    let mut job = recording.start_job(&read_job("state"));
    for table in ["last_row", "first_row"] {
        let expected = ["2, AB, null, 2.50, 2024-03-02 09:00:00.000"];
        recording.db.expect(&mut job, &format!("SELECT * FROM {table}"), &expected);
    }
    recording.db.expect(&mut job, "SELECT * FROM only_row", &["2"]);
    assert_resumed(job);

    if recording.db.flavor != Flavor::MySql57 {
        let mut job = recording.start_job(&read_job("float-key"));
        recording.db.expect(&mut job, "SELECT * FROM by_weight", &["0.1, 2"]);
        assert_resumed(job);
    }
}

#[test]
fn alterations_between_the_checkpoint_and_the_upgrade_are_applied() {
    let mut recording = Recording::restore();
    recording.db.run(
        "USE with_state; ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
         ALTER TABLE t MODIFY word VARCHAR(20); ALTER TABLE t DEFAULT CHARSET = latin1; INSERT INTO t (id, word) VALUES (9, 'é')",
    );
    let mut job = recording.start_job(&read_job("state"));
    recording.db.expect(&mut job, "SELECT word FROM last_row WHERE id = 9", &["é"]);
    assert_resumed(job);

    // The checkpoint has neither the default character set, which decides what the MODIFY does, nor AUTO_INCREMENT.
    recording.db.run(
        "USE in_snapshot; ALTER TABLE t MODIFY s VARCHAR(20); ALTER TABLE t DEFAULT CHARSET = utf8mb4;
         USE in_binlog; ALTER TABLE t MODIFY id BIGINT AUTO_INCREMENT",
    );
    for (name, expected) in [("snapshot", "default character set"), ("binlog", "AUTO_INCREMENT, which")] {
        recording.start_job(&read_job(name)).wait().assert_fails_with(&[expected, "checkpoint does not record"]);
    }
}

/// On MySQL 5.7, release 0.1.1 yielded `[10]` from the snapshot and `[20.0]` from the binlog.
#[test]
fn json_rows_of_both_phases_are_retracted_or_the_checkpoint_is_refused() {
    let mut recording = Recording::restore();
    // The dump of MySQL 5.7 has turned the doubles into integers.
    recording.db.run(
        "USE with_json; SET sql_log_bin = 0; DELETE FROM t; INSERT INTO t VALUES (1, '[10.0]'), (2, '[20.0]');
         SET sql_log_bin = 1; DELETE FROM t WHERE id = 1",
    );
    let mut job = recording.start_job(&read_job("json-key"));
    recording.db.expect(&mut job, "SELECT * FROM by_id_and_text", &["2, [20.0]"]);
    assert_resumed(job);
    recording.db.run("UPDATE t SET j = '[3]'");
    let mut job = recording.start_job(&read_job("json-key"));
    recording.db.expect(&mut job, "SELECT * FROM by_id_and_text", &["2, [3]"]);

    let mut job = recording.start_job(&read_job("json-state"));
    if recording.db.flavor == Flavor::MySql57 {
        job.wait().assert_fails_with(&["JSON column `j`", "MySQL 5.7", "--fresh"]);
    } else {
        recording.db.expect(&mut job, "SELECT * FROM by_text", &["2, [3]"]);
        assert_resumed(job);
    }
}
