//! Processes go away in the middle of a job.

use udtf_tests::Job;

use super::{Cluster, Node, file_table, files_under, wait_until};

/// Six partitions, each of which takes a second to count from 1 to 20, however fast the machine.
fn slow_rows() -> String {
    let parts = ["SELECT * FROM (SELECT n FROM TABLE(Trickle()) LIMIT 20)"; 6].join(" UNION ALL ");
    format!("CREATE VIEW slow AS {parts};")
}

fn six_of_each() -> Vec<String> {
    (1..=20).map(|n| format!("+I[{n}, 6]")).collect()
}

/// Ends the first executor when it has finished one task and is in another.
fn lose_executor(cluster: &mut Cluster, client: &mut Job, end: fn(Job) -> udtf_tests::Outcome) {
    let victim = cluster.executors.remove(0);
    victim.await_tasks(2);
    end(victim.process);
    assert!(client.is_running());
}

#[test]
fn a_killed_executor_changes_no_answer() {
    let mut cluster = Cluster::start();
    let query = "SELECT m, COUNT(*) FROM slow, LATERAL TABLE(Series(n, n)) AS s(m) GROUP BY m ORDER BY m";
    let mut client = cluster.submit(&format!("{} {query}", slow_rows()));
    lose_executor(&mut cluster, &mut client, Job::kill);
    assert_eq!(client.wait().rows(), six_of_each());
}

#[test]
fn a_task_that_is_run_again_doubles_no_rows() {
    for end in [Job::kill, Job::interrupt] {
        let mut cluster = Cluster::start();
        let table = file_table("t", "n INT", "csv", "");
        let mut client = cluster.submit(&format!("{} {table} INSERT INTO t SELECT * FROM slow", slow_rows()));
        lose_executor(&mut cluster, &mut client, end);
        client.wait().rows();
        let counts = cluster.run_locally(&format!("{table} SELECT n, COUNT(*) FROM t GROUP BY n ORDER BY n"));
        assert_eq!(counts.rows(), six_of_each());
        assert_eq!(files_under(&cluster.path("t")).len(), 6);
    }
}

#[test]
fn a_job_fails_when_its_last_executor_or_its_scheduler_goes() {
    let endless = "SELECT COUNT(*) FROM TABLE(Trickle())";
    let mut cluster = Cluster::with(1, 1, |command| command);
    let client = cluster.submit(endless);
    cluster.executors[0].await_tasks(1);
    cluster.executors.clear();
    client.wait().assert_fails_with(&[&cluster.scheduler.address, "lost all its executors"]);

    cluster.add_executor(1, |command| command);
    let client = cluster.submit(endless);
    cluster.executors[0].await_tasks(1);
    cluster.scheduler.process.kill();
    client.wait().assert_fails_with(&["cannot reach a scheduler", &cluster.scheduler.address]);
}

#[test]
fn ctrl_c_on_the_client_cancels_the_job() {
    let mut cluster = Cluster::with(1, 1, |command| command);
    let table = file_table("t", "n INT", "csv", "");
    let insert = "INSERT INTO t SELECT m FROM TABLE(Trickle()) AS s(m), LATERAL TABLE(Traced(1))";
    let client = cluster.submit(&format!("{table} {insert}"));
    wait_until(|| !files_under(&cluster.path("t")).is_empty());
    client.interrupt().assert_fails_with(&["interrupted"]);
    assert_eq!(files_under(&cluster.path("t")), [""; 0].map(std::path::PathBuf::from));

    // The cluster's one core is free again, and nothing stays on its disk.
    assert_eq!(cluster.run("SELECT * FROM TABLE(Series(1))").rows(), ["+I[1]"]);
    let Node { process, folder, .. } = cluster.executors.remove(0);
    wait_until(|| files_under(folder.path()).is_empty());
    assert!(process.interrupt().stderr.contains("Traced closed"));
}

#[test]
fn a_function_that_panics_fails_the_job_and_not_the_executor() {
    let cluster = Cluster::with(1, 1, |command| command);
    cluster.run("SELECT * FROM TABLE(Panics('x'))").assert_fails_with(&["Panics", "the fixture panicked"]);
    assert_eq!(cluster.run("SELECT * FROM TABLE(Series(1))").rows(), ["+I[1]"]);
}
