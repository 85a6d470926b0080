//! A scheduler and its executors, each a process of its own on loopback.

mod answers;
mod conformance;
mod failures;
mod files;
mod functions;
mod memory;
mod nodes;
mod s3;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use udtf_tests::{Job, Outcome, TEST_TIMEOUT, script, udtf};

/// Runs in a folder of its own, so that it finds nothing by a client's relative path.
struct Node {
    process: Job,
    address: String,
    folder: TempDir,
}

impl Node {
    fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut process = Job::start(command.current_dir(&folder).env("TMPDIR", folder.path()).env("TZ", "Asia/Tokyo"));
        let ready = process.next_line();
        let [_role, address, "is", ..] = ready.split(' ').collect::<Vec<_>>()[..] else { panic!("{ready}") };
        Self { address: address.to_owned(), process, folder }
    }

    fn scheduler(configure: impl Fn(&mut Command) -> &mut Command) -> Self {
        Self::start(configure(udtf().args(["cluster", "scheduler", "--bind", "127.0.0.1:0"])))
    }

    /// Each task that has begun has one file in its executor's work folder.
    fn await_tasks(&self, count: usize) {
        wait_until(|| files_under(self.folder.path()).len() >= count);
    }
}

struct Cluster {
    scheduler: Node,
    executors: Vec<Node>,
    /// Where the client runs.
    folder: TempDir,
}

impl Cluster {
    /// Two executors with one core each, so that a stage of two tasks needs both.
    fn start() -> Self {
        Self::with(2, 1, |command| command)
    }

    fn with(executors: usize, cores: usize, configure: impl Fn(&mut Command) -> &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut cluster = Self { scheduler: Node::scheduler(&configure), executors: Vec::new(), folder };
        (0..executors).for_each(|_| cluster.add_executor(cores, &configure));
        cluster
    }

    fn add_executor(&mut self, cores: usize, configure: impl Fn(&mut Command) -> &mut Command) {
        let arguments = ["cluster", "executor", "--scheduler", &self.scheduler.address, "--cores", &cores.to_string()];
        self.executors.push(Node::start(configure(udtf().args(arguments))));
    }

    fn client(&self, sql: &str) -> Command {
        let mut command = script(sql);
        command.args(["--cluster", &self.scheduler.address]).current_dir(&self.folder);
        command
    }

    fn submit(&self, sql: &str) -> Job {
        Job::start(&mut self.client(sql))
    }

    fn run(&self, sql: &str) -> Outcome {
        self.submit(sql).wait()
    }

    fn run_locally(&self, sql: &str) -> Outcome {
        Job::start(script(sql).current_dir(&self.folder)).wait()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// `options` is what follows the format, such as `, 'sink.parallelism' = '1'`.
fn file_table(name: &str, columns: &str, format: &str, options: &str) -> String {
    format!(
        "CREATE TABLE {name} ({columns}) WITH ('connector' = 'filesystem', 'path' = '{name}', 'format' = '{format}'{options});"
    )
}

/// The table `numbers`, whose column `n` counts from 1. Every 131,072 rows are worth a partition.
fn numbers(count: u64) -> String {
    format!(
        "CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000',
            'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{count}');"
    )
}

/// Hidden ones too. Files may come and go meanwhile.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[track_caller]
fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < TEST_TIMEOUT, "it never came to pass");
        std::thread::sleep(Duration::from_millis(10));
    }
}
