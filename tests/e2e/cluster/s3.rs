//! Against SeaweedFS and a mock store, on loopback.

use std::fs;
use std::process::Command;

use udtf_tests::Job;

use super::{Cluster, file_table, numbers};
use crate::connectors::s3::{SECRET, start};
use crate::connectors::s3_mock::MockStore;

fn without_credentials(command: &mut Command) -> &mut Command {
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
        command.env_remove(name);
    }
    command.env("NO_PROXY", "127.0.0.1")
}

fn with_credentials(command: &mut Command) -> &mut Command {
    without_credentials(command).env("AWS_ACCESS_KEY_ID", "tester").env("AWS_SECRET_ACCESS_KEY", SECRET)
}

#[test]
fn nodes_read_and_write_a_bucket_with_their_own_credentials() {
    let (_server, port) = start();
    let table = format!(
        "CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = 's3://lake/t', 'format' = 'parquet',
            's3.endpoint' = 'http://127.0.0.1:{port}', 's3.access-key' = 'tester', 's3.secret-key' = '{SECRET}');"
    );
    let run = |cluster: &Cluster, sql: &str| {
        let outcome = Job::start(without_credentials(&mut cluster.client(&format!("{table} {sql}")))).wait();
        assert!(!format!("{outcome:?}").contains(SECRET), "{outcome:?}");
        outcome
    };
    let cluster = Cluster::with(2, 1, with_credentials);
    let total = "SELECT COUNT(*), SUM(CAST(n AS BIGINT)) FROM t";
    for insert in ["INTO", "OVERWRITE"] {
        let sql = format!("{} INSERT {insert} t SELECT n FROM numbers; {total}", numbers(300_000));
        assert_eq!(run(&cluster, &sql).rows(), ["+I[300000, 45000150000]"]);
    }
    assert!(run(&cluster, &format!("EXPLAIN ANALYZE {total}")).rows().concat().contains("FileScanExec"));

    // The keys in the table's options stay on the client.
    let strangers = Cluster::with(1, 1, without_credentials);
    run(&strangers, total).assert_fails_with(&["scheduler 127.0.0.1:", "s3://lake/t", "AWS_ACCESS_KEY_ID"]);
}

#[test]
fn executors_fail_on_a_file_that_was_replaced_after_the_scheduler_listed_it() {
    let (cluster, store) = (Cluster::with(1, 1, without_credentials), MockStore::start(&[("t/b.csv", "1\n")]));
    let sql = format!(
        "{} CREATE TABLE remote_table (n INT) WITH ('connector' = 'filesystem', 'path' = 's3://lake/t',
            'format' = 'csv', 's3.endpoint' = '{}');
        SELECT * FROM local_table UNION ALL SELECT * FROM remote_table",
        file_table("local_table", "n INT", "csv", ""),
        store.get_endpoint()
    );
    let run_query = || Job::start(without_credentials(&mut cluster.client(&sql))).wait();
    let (path, replacement_path) = (cluster.path("local_table"), cluster.path("replacement"));
    fs::write(&path, "2\n").unwrap();
    assert_eq!(run_query().sorted_rows(), ["+I[1]", "+I[2]"]);

    store.set_hook(|request, objects| {
        objects.entry(request.key.clone()).and_modify(|content| *content = b"3\n".into());
        None
    });
    run_query().assert_fails_with(&["executor 127.0.0.1:", "t/b.csv", "changed since it was listed"]);

    // The scheduler lists the local table before it can send its second request to the store.
    let mut request_indices = 0..;
    store.set_hook(move |_, _| {
        if request_indices.next() == Some(1) {
            fs::write(&replacement_path, "4\n").and_then(|()| fs::rename(&replacement_path, &path)).unwrap();
        }
        None
    });
    run_query().assert_fails_with(&["executor 127.0.0.1:", "local_table", "changed since it was listed"]);
}
