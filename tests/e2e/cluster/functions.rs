//! Each node has its own functions.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;
use std::process::Command;

use udtf_tests::Job;

use super::Cluster;

/// udtf-core's test plug-in. It adds `words`, and hides the fixture `Endless` by one with another parameter.
fn plugin() -> PathBuf {
    let examples = std::env::current_exe().unwrap().with_file_name("../examples");
    let library = examples.join(format!("{DLL_PREFIX}test_plugin{DLL_SUFFIX}"));
    assert!(library.exists(), "`cargo test --workspace` builds {}", library.display());
    library
}

fn load(command: &mut Command) -> &mut Command {
    command.arg("--load").arg(plugin())
}

const WORDS: &str = "SELECT COUNT(*) FROM TABLE(words('one'))";
const ENDLESS: &str = "SELECT * FROM TABLE(endless(1)) LIMIT 1";

#[track_caller]
fn assert_refused_by(cluster: &Cluster, node: &str) {
    let run = |sql: &str| Job::start(load(&mut cluster.client(sql))).wait();
    run(WORDS).assert_fails_with(&[node, "words is neither linked nor loaded", "--load"]);
    run(ENDLESS).assert_fails_with(&[node, "another signature", "(delay_ms BIGINT)", "(start BIGINT)"]);
    // The node could open this very file, but not on a client's word.
    let jar = format!("ADD JAR '{}'; {WORDS}", plugin().display());
    cluster.run(&jar).assert_fails_with(&[node, "words is neither linked nor loaded"]);
}

#[test]
fn a_plugin_runs_where_every_node_has_loaded_it() {
    let cluster = Cluster::with(2, 1, load);
    assert_eq!(Job::start(load(&mut cluster.client(WORDS))).wait().rows(), ["+I[1]"]);
    // The linked function is hidden on the nodes, and still the one that this client means.
    assert_eq!(cluster.run("SELECT * FROM TABLE(Endless(7)) LIMIT 1").rows(), ["+I[7]"]);
}

#[test]
fn a_scheduler_without_the_function_says_so() {
    let cluster = Cluster::start();
    assert_refused_by(&cluster, &format!("scheduler {}", cluster.scheduler.address));
}

#[test]
fn an_executor_without_the_function_says_so() {
    let mut cluster = Cluster::with(0, 1, load);
    cluster.add_executor(1, |command| command);
    assert_refused_by(&cluster, &format!("executor {}", cluster.executors[0].address));
}
