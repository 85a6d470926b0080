//! Starting, finding and stopping nodes.

use std::fs;
use std::net::TcpListener;

use udtf_tests::servers::free_port;
use udtf_tests::{Job, script, udtf};

use super::{Cluster, Node};

#[test]
fn ctrl_c_ends_a_busy_node_and_removes_its_work_folder() {
    let mut cluster = Cluster::with(1, 1, |command| command);
    let _client = cluster.submit("SELECT COUNT(*) FROM TABLE(Stuck())");
    cluster.executors[0].await_tasks(1);
    for Node { process, address, folder } in [cluster.executors.remove(0), cluster.scheduler] {
        assert!(address.starts_with("127.0.0.1:") && !address.ends_with(":0"), "{address}");
        process.interrupt().rows();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[test]
fn a_scheduler_that_does_not_answer_is_named() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let addresses = [silent.local_addr().unwrap().to_string(), format!("127.0.0.1:{}", free_port())];
    let mut attempts = Vec::new();
    for address in &addresses {
        attempts.push((address, Job::start(script("SELECT 1").args(["--cluster", address]))));
        attempts.push((address, Job::start(udtf().args(["cluster", "executor", "--scheduler", address]))));
    }
    for (address, attempt) in attempts {
        attempt.wait().assert_fails_with(&["cannot reach a scheduler", address]);
    }
    let taken = Job::start(udtf().args(["cluster", "scheduler", "--bind", &addresses[0]])).wait();
    taken.assert_fails_with(&["cannot listen", &addresses[0]]);
    assert_eq!(Job::start(script("SELECT 1").args(["--cluster", "127.0.0.1"])).wait().status, Some(2));
}

#[test]
fn a_cluster_without_executors_is_named() {
    let cluster = Cluster::with(0, 1, |command| command);
    cluster.run("SELECT 1").assert_fails_with(&["no executors", &cluster.scheduler.address]);
}

#[test]
fn an_executor_joins_a_scheduler_that_has_been_restarted() {
    let mut cluster = Cluster::with(1, 1, |command| command);
    cluster.scheduler.process.kill();
    cluster.scheduler = Node::start(udtf().args(["cluster", "scheduler", "--bind", &cluster.scheduler.address]));
    assert_eq!(cluster.run("SELECT * FROM TABLE(Series(1))").rows(), ["+I[1]"]);
}

#[test]
fn job_parameters_show_in_no_plan_message_or_log() {
    let cluster = Cluster::start();
    let set = "SET 'pipeline.global-job-parameters' = 'password:hunter2';";
    let explained = cluster.run(&format!("{set} EXPLAIN ANALYZE SELECT * FROM TABLE(Series(1))"));
    let failed = cluster.run(&format!("{set} SELECT * FROM TABLE(FailAfter(1, TRUE))"));
    assert_eq!((explained.status, failed.status), (Some(0), Some(1)));
    let logs = cluster.executors.into_iter().chain([cluster.scheduler]).map(|node| node.process.interrupt());
    for outcome in logs.chain([explained, failed]) {
        assert!(!format!("{outcome:?}").contains("hunter2"), "{outcome:?}");
    }
}
