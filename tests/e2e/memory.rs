//! `--memory-limit` and its default: an operator spills or fails with an error, and the process never aborts.

use std::process::Command;

use udtf_tests::{Job, Outcome, script, udtf};

const OUT_OF_MEMORY: &[&str] = &["out of memory", "--memory-limit"];

/// A view of `row_count` rows: `n` from 1, and a distinct string `s` of 200 bytes.
fn define_rows(row_count: u32) -> String {
    format!(
        "CREATE VIEW t AS SELECT n, CAST(n + 1000000000 AS STRING) || REPEAT('x', 190) AS s FROM TABLE(Series({row_count}));"
    )
}

fn run_with_limit(limit: &str, parallelism: u32, sql: &str) -> Outcome {
    let spill_directory = tempfile::tempdir().unwrap();
    let mut command = script(&format!("SET 'parallelism.default' = '{parallelism}'; {sql}"));
    let outcome = Job::start(command.args(["--memory-limit", limit]).env("TMPDIR", spill_directory.path())).wait();
    if outcome.status == Some(0) {
        assert_eq!(spill_directory.path().read_dir().unwrap().count(), 0, "spill files are left");
    }
    outcome
}

#[test]
fn aggregates_and_sorts_spill() {
    let rows = define_rows(300_000);
    for parallelism in [1, 2] {
        for (query, expected) in [
            ("SELECT COUNT(*), SUM(c) FROM (SELECT s, COUNT(*) AS c FROM t GROUP BY s)", "+I[300000, 300000]"),
            ("SELECT SUM(CARDINALITY(a)) FROM (SELECT ARRAY_AGG(s) AS a FROM t GROUP BY n / 2)", "+I[300000]"),
            (
                "SELECT COUNT(*) FROM (SELECT n, ROW_NUMBER() OVER (ORDER BY s DESC) AS r FROM t) WHERE n + r = 300001",
                "+I[300000]",
            ),
        ] {
            assert_eq!(run_with_limit("48MB", parallelism, &format!("{rows} {query}")).rows(), [expected]);
        }
    }
}

#[test]
fn a_sort_with_a_large_limit_spills() {
    let query = "SELECT COUNT(*), MIN(n) FROM (SELECT n FROM t ORDER BY s DESC LIMIT 200000 OFFSET 5)";
    for parallelism in [1, 2] {
        let outcome = run_with_limit("48MB", parallelism, &format!("{} {query}", define_rows(250_000)));
        assert_eq!(outcome.rows(), ["+I[200000, 49996]"]);
    }
}

/// The groups are smaller than a batch, as large as one, and larger.
#[test]
fn a_window_buffers_one_group_at_a_time() {
    for (group_size, parallelism) in [(10, 2), (8192, 1), (20_480, 2)] {
        let sql = format!(
            "SELECT COUNT(*), MIN(c), MAX(c), MAX(last_n - n) FROM (
                SELECT n, COUNT(*) OVER w AS c, MAX(n) OVER w AS last_n FROM TABLE(Series(204800))
                WINDOW w AS (PARTITION BY (n - 1) / {group_size}))"
        );
        let expected = format!("+I[204800, {group_size}, {group_size}, {}]", group_size - 1);
        assert_eq!(run_with_limit("16MB", parallelism, &sql).rows(), [expected]);
    }
}

#[test]
fn explain_analyze_reports_spills() {
    let sql = format!("{} EXPLAIN ANALYZE SELECT s FROM t ORDER BY s DESC", define_rows(200_000));
    let plan = run_with_limit("32MB", 1, &sql).rows();
    let sort = plan.iter().find(|line| line.contains("SortExec")).unwrap();
    assert!(sort.contains("spill_count=") && !sort.contains("spill_count=0"), "{sort}");
}

#[test]
fn state_that_cannot_spill_is_an_error() {
    for query in [
        "SELECT COUNT(*) FROM t JOIN t AS u ON t.s = u.s",
        "SELECT MAX(c) FROM (SELECT MIN(s) OVER () AS c FROM t)",
        "SELECT CARDINALITY(ARRAY_AGG(s)) FROM t",
        "SELECT CARDINALITY(ARRAY_AGG(DISTINCT s)) FROM t",
        "SELECT CHAR_LENGTH(LISTAGG(s)) FROM t",
    ] {
        run_with_limit("16MB", 1, &format!("{} {query}", define_rows(100_000))).assert_fails_with(OUT_OF_MEMORY);
    }
}

#[test]
fn a_substring_does_not_reserve_its_whole_string() {
    let sql = format!(
        "{} CREATE VIEW u AS SELECT SUBSTRING(s, 1, 14) AS prefix FROM t;
        SELECT COUNT(*) FROM u JOIN u AS v ON u.prefix = v.prefix",
        define_rows(100_000)
    );
    assert_eq!(run_with_limit("16MB", 1, &sql).rows(), ["+I[100000]"]);
}

#[test]
fn an_invalid_limit_is_a_usage_error() {
    for limit in ["much", "0", "512"] {
        let outcome = run_with_limit(limit, 1, "SELECT 1");
        assert!(outcome.status == Some(2) && outcome.stderr.contains("512MB"), "{outcome:?}");
    }
}

/// Each query needs over 2 GB for its state. The limit leaves room for what the allocator and the threads map.
#[test]
#[cfg(target_os = "linux")]
fn the_default_limit_follows_ulimit() {
    let limit_kilobytes = (1900 + 64 * std::thread::available_parallelism().unwrap().get()) << 10;
    let rows = "SET 'parallelism.default' = '2';
        CREATE VIEW t AS SELECT CAST(n AS STRING) || REPEAT('x', 1000) AS s FROM TABLE(Series(2000000));";
    for (flag, query) in [
        ("-v", "SELECT COUNT(*) FROM t JOIN t AS u ON t.s = u.s"),
        ("-d", "SELECT MAX(c) FROM (SELECT MIN(s) OVER () AS c FROM t)"),
    ] {
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("ulimit {flag} {limit_kilobytes} && exec \"$@\""), "sh"])
            .arg(udtf().get_program());
        Job::start(command.args(["run", "-e", &format!("{rows} {query}")])).wait().assert_fails_with(OUT_OF_MEMORY);
    }
}
