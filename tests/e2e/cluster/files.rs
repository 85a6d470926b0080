//! Executors read and write the files.

use super::{Cluster, file_table, files_under, numbers};

#[test]
fn a_join_and_a_group_by_over_parquet_files_run_on_both_executors() {
    let cluster = Cluster::start();
    let events = "CREATE TABLE events (size INT, bucket INT) PARTITIONED BY (bucket)
        WITH ('connector' = 'filesystem', 'path' = 'events', 'format' = 'parquet');";
    cluster.run(&format!("{} {events} INSERT INTO events SELECT n % 3, n % 8 FROM numbers", numbers(1_200_000))).rows();
    assert_eq!(files_under(&cluster.path("events")).len(), 16, "each executor writes each bucket");

    let query = "SELECT n, COUNT(*) FROM events, LATERAL TABLE(Series(size)) GROUP BY n";
    assert_eq!(cluster.run(&format!("{events} {query}")).sorted_rows(), ["+I[1, 800000]", "+I[2, 400000]"]);
    let plan = cluster.run(&format!("{events} EXPLAIN ANALYZE {query}")).rows().join("\n");
    let stage = plan.split("Stage ").find(|stage| stage.contains("LateralExec")).unwrap_or_else(|| panic!("{plan}"));
    for executor in &cluster.executors {
        assert!(stage.contains(&format!("1 on executor {}", executor.address)), "{plan}");
    }
    let join = stage.lines().find(|line| line.contains("LateralExec")).unwrap();
    assert!(join.contains("output_rows=1.20 M") && stage.contains("AggregateExec"), "{plan}");
}

#[test]
fn every_format_travels_with_its_options() {
    let cluster = Cluster::start();
    for (format, options) in [("csv", ", 'csv.field-delimiter' = ';'"), ("json", ""), ("parquet", "")] {
        let table = file_table(&format!("{format}s"), "n INT, words ARRAY<STRING>, at_ TIMESTAMP(3)", format, options);
        let write = format!(
            "INSERT INTO {format}s SELECT n, ARRAY['a,b', CAST(n AS STRING)], TIMESTAMP '2024-02-29 01:02:03.456'
            FROM TABLE(Series(2));"
        );
        let read = format!("{table} SELECT * FROM {format}s");
        cluster.run(&format!("{table} {write}")).rows();
        let expected = [1, 2].map(|n| format!("+I[{n}, [a,b, {n}], 2024-02-29T01:02:03.456]"));
        assert_eq!(cluster.run(&read).rows(), expected, "{format}");
        assert_eq!(cluster.run_locally(&read).rows(), expected, "{format}");
    }
}

#[test]
fn only_a_job_that_succeeds_changes_its_table() {
    let cluster = Cluster::start();
    let table = file_table("t", "n INT NOT NULL", "csv", "");
    let after = |statements: &str| cluster.run(&format!("{table} {statements}; SELECT * FROM t")).sorted_rows();
    assert_eq!(after("INSERT INTO t SELECT 1 UNION ALL SELECT 2"), ["+I[1]", "+I[2]"]);

    let failing = "INSERT OVERWRITE t SELECT 3 UNION ALL SELECT n FROM TABLE(FailAfter(20000, TRUE))";
    cluster.run(&format!("{table} {failing}")).assert_fails_with(&["gave up after 20000"]);
    let with_null = "INSERT OVERWRITE t SELECT n FROM TABLE(Series(4, 4)) UNION ALL SELECT CAST(NULL AS INT)";
    cluster.run(&format!("{table} {with_null}")).assert_fails_with(&["NOT NULL", "not-null-enforcer"]);
    cluster.run(&format!("{table} EXPLAIN ANALYZE INSERT INTO t SELECT 5")).rows();
    assert_eq!(files_under(&cluster.path("t")).len(), 2);

    assert_eq!(after(&format!("SET 'table.exec.sink.not-null-enforcer' = 'DROP'; {with_null}")), ["+I[4]"]);
    assert_eq!(after("INSERT OVERWRITE t SELECT 1 WHERE FALSE"), [""; 0]);
}

#[test]
fn a_sorted_insert_writes_one_sorted_file() {
    let cluster = Cluster::start();
    let insert = "INSERT INTO t SELECT n FROM numbers WHERE n % 100000 = 0 ORDER BY n DESC";
    cluster.run(&format!("{} {} {insert}", numbers(300_000), file_table("t", "n INT", "csv", ""))).rows();
    let [file] = &files_under(&cluster.path("t"))[..] else { panic!("not one file") };
    assert_eq!(std::fs::read_to_string(file).unwrap(), "300000\n200000\n100000\n");
}

#[test]
fn bad_files_are_named() {
    let cluster = Cluster::start();
    let select = format!("{} SELECT * FROM t", file_table("t", "n INT", "csv", ""));
    let path = cluster.path("t").display().to_string();
    cluster.run(&select).assert_fails_with(&["scheduler 127.0.0.1:", &path, "does not exist"]);
    std::fs::write(&path, "1\ntwo\n").unwrap();
    cluster.run(&select).assert_fails_with(&["executor 127.0.0.1:", &path, "line 2", "two"]);
}

#[test]
fn a_statement_set_that_cannot_be_published_keeps_the_overwritten_rows() {
    let cluster = Cluster::start();
    let ddl = file_table("a", "n INT", "csv", "")
        + "CREATE TABLE b (n INT, p STRING) PARTITIONED BY (p)
            WITH ('connector' = 'filesystem', 'path' = 'b', 'format' = 'csv');";
    let inserts = "INSERT INTO a VALUES (1); EXECUTE STATEMENT SET BEGIN
        INSERT OVERWRITE a VALUES (2); INSERT INTO b VALUES (3, REPEAT('x', 300)); END;";
    cluster.run(&format!("{ddl} {inserts}")).assert_fails_with(&["p=xxx"]);
    let [file] = &files_under(&cluster.path(""))[..] else { panic!("{:?}", files_under(&cluster.path(""))) };
    assert_eq!(std::fs::read_to_string(file).unwrap(), "1\n");
}
