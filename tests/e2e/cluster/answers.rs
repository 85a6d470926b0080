//! A cluster gives the answer of a local run.

use super::{Cluster, numbers};

const TABLES: &str = "
    CREATE VIEW a AS
        SELECT * FROM (VALUES (1, 1, 'x,yy'), (2, 2, 'x'), (1, 3, 'a word too long to be inline')) AS t(k, v, s)
        UNION ALL SELECT * FROM (VALUES (2, 4, 'zzz,x'), (3, 5, 'q'), (CAST(NULL AS INT), 6, 'yy')) AS t(k, v, s)
        UNION ALL SELECT * FROM (VALUES (1, 7, 'x'), (4, 8, CAST(NULL AS STRING)), (4, 9, 'é')) AS t(k, v, s);
    CREATE VIEW b AS
        SELECT * FROM (VALUES (1, 2), (5, 3)) AS t(k, v)
        UNION ALL SELECT * FROM (VALUES (2, 4), (CAST(NULL AS INT), 8)) AS t(k, v)
        UNION ALL SELECT * FROM (VALUES (1, 20)) AS t(k, v);
    CREATE VIEW small AS SELECT * FROM (VALUES (1), (2), (5), (6)) AS t(k);
    CREATE VIEW nothing AS SELECT k FROM small WHERE 1 = 0;";

fn compare_queries(parallelism: usize) {
    let cluster = Cluster::with(2, 2, |command| command);
    let mut faults = Vec::new();
    for query in include_str!("queries.sql").lines().filter(|line| !line.starts_with("--")) {
        let sql = format!("SET 'parallelism.default' = '{parallelism}'; {TABLES}\n{query}");
        let is_ordered = query.rsplit(')').next().is_some_and(|end| end.contains("ORDER BY"));
        let [local, remote] = [cluster.run_locally(&sql), cluster.run(&sql)].map(|mut outcome| {
            if !is_ordered {
                outcome.stdout.sort();
            }
            outcome
        });
        if (local.status, remote.status) != (Some(0), Some(0)) || local.stdout != remote.stdout {
            faults.push(format!("{query}\n  local {local:?}\n  cluster {remote:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn joins_subqueries_and_sorts_are_right_across_partitions() {
    compare_queries(3);
}

#[test]
fn they_are_right_with_a_parallelism_of_one() {
    compare_queries(1);
}

#[test]
fn a_large_result_keeps_its_order() {
    let sql = format!("{} SELECT n FROM numbers WHERE MOD(n, 5) = 0 ORDER BY n DESC", numbers(300_000));
    let expected: Vec<String> = (1..=60_000).rev().map(|n| format!("+I[{}]", 5 * n)).collect();
    assert!(Cluster::start().run(&sql).rows() == expected);
}

#[test]
fn the_settings_of_the_session_travel() {
    let cluster = Cluster::start();
    // The nodes are in Tokyo.
    let rows = cluster.run(
        "SET 'pipeline.global-job-parameters' = 'prefix:far'; SELECT * FROM TABLE(Prefixed('away'));
        SET 'table.local-time-zone' = 'America/New_York';
        SELECT CAST(TO_TIMESTAMP_LTZ(n, 0) AS STRING) FROM TABLE(Series(1));",
    );
    assert_eq!(rows.rows(), ["+I[far:away]", "+I[1969-12-31 19:00:01.000]"]);

    let instances = "SELECT DISTINCT subtask FROM numbers, LATERAL TABLE(Traced(1))";
    let sql = format!("{} {instances}; SET 'parallelism.default' = '3'; {instances}", numbers(400_000));
    assert_eq!(cluster.run(&sql).sorted_rows(), ["+I[0]", "+I[0]", "+I[1]", "+I[1]", "+I[2]"]);

    let failing = "SELECT n FROM (VALUES (-1), (1), (-2)) AS t(x), LATERAL TABLE(Traced(x))";
    cluster.run(failing).assert_fails_with(&["executor 127.0.0.1:", "Traced", "out of range"]);
    let skipping = cluster.run(&format!("SET 'table.exec.function.on-error' = 'skip'; {failing}"));
    assert!(skipping.stderr.contains("skipped 2 failed calls"), "{}", skipping.stderr);
    assert_eq!(skipping.rows(), ["+I[1]"]);
}

#[test]
fn a_function_with_finish_has_one_instance() {
    // Each partition has an odd number of rows, so an instance for each would leave two without a partner.
    let sql =
        "SELECT COUNT(*), COUNT(b) FROM (SELECT * FROM (VALUES ('p')) UNION ALL SELECT * FROM (VALUES ('q'))) AS t(s),
        LATERAL TABLE(Pairs(s))";
    assert_eq!(Cluster::start().run(sql).rows(), ["+I[1, 1]"]);
}

#[test]
fn show_and_explain_work() {
    let cluster = Cluster::start();
    assert_eq!(cluster.run("CREATE VIEW v AS SELECT 1; SHOW VIEWS").rows(), ["+I[v]"]);
    let plan = cluster.run("EXPLAIN SELECT * FROM TABLE(Series(3))").rows().join("\n");
    let operator = format!("ClusterExec: scheduler={}", cluster.scheduler.address);
    assert!(plan.contains("LateralJoin") && plan.contains(&operator), "{plan}");
}

#[test]
fn what_a_cluster_cannot_compute_is_refused() {
    let cluster = Cluster::start();
    let table = |options: &str| format!("CREATE TABLE t (n INT) WITH ({options}); SELECT * FROM t");
    let chain = |length: usize| {
        let calls: String = (0..length).map(|index| format!(", LATERAL TABLE(Series(1)) AS s{index}")).collect();
        format!("SELECT COUNT(*) FROM (VALUES (1)){calls}")
    };
    assert_eq!(cluster.run(&chain(40)).rows(), ["+I[1]"]);
    for (sql, words) in [
        (table("'connector' = 'datagen'"), &["`t` is an unbounded stream", "without --cluster"][..]),
        (table("'connector' = 'datagen', 'number-of-rows' = '99999'"), &["`t` is a paced stream", "rows-per-second"]),
        (table("'connector' = 'filesystem', 'path' = 't', 'format' = 'debezium-json'"), &["`t` is a changelog"]),
        ("SELECT (SELECT n FROM TABLE(Series(2)))".to_owned(), &["more than one row"]),
        (chain(60), &["nested too deeply"]),
    ] {
        cluster.run(&sql).assert_fails_with(words);
    }
}
