//! Sources, sinks and formats, through the command.

mod changelogs;
mod csv;
mod datagen;
mod files;
mod formats;
mod parquet;
mod parquet_metadata;
mod partitions;
mod printing;
pub(crate) mod s3;
mod s3_failures;
pub(crate) mod s3_mock;
mod sink;
mod socket;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use udtf_tests::{Job, Outcome, script};

/// A working directory for scripts.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn start(&self, sql: &str) -> Job {
        Job::start(script(sql).current_dir(&self.0))
    }

    fn run(&self, sql: &str) -> Outcome {
        self.start(sql).wait()
    }

    /// Runs `sql`, and calls `action` after its first line of output. If it has more to print than a pipe holds, the
    /// job cannot end before `action` returns. Unless `closes_stdout`, the other lines are then read.
    fn run_paused(&self, sql: &str, closes_stdout: bool, action: impl FnOnce()) -> Outcome {
        let mut child = script(sql).current_dir(&self.0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut stdout = Vec::from_iter(lines.next());
        action();
        stdout.extend(lines.take(if closes_stdout { 0 } else { usize::MAX }));
        let output = child.wait_with_output().unwrap();
        Outcome { status: output.status.code(), stdout, stderr: String::from_utf8(output.stderr).unwrap() }
    }

    /// Every file under `name`, hidden or not.
    fn files(&self, name: &str) -> Vec<PathBuf> {
        fn walk(path: &Path) -> Vec<PathBuf> {
            match fs::read_dir(path) {
                Ok(entries) => entries.flat_map(|entry| walk(&entry.unwrap().path())).collect(),
                Err(_) => path.is_file().then(|| path.to_owned()).into_iter().collect(),
            }
        }
        walk(&self.path(name))
    }
}

/// `key=value` pairs, separated by spaces, as the end of a `WITH` list.
fn options(pairs: &str) -> String {
    let option = |pair: &str| pair.split_once('=').map(|(key, value)| format!(", '{key}' = '{value}'")).unwrap();
    pairs.split(' ').filter(|pair| !pair.is_empty()).map(option).collect()
}

/// The DDL of a filesystem table.
fn table(name: &str, columns: &str, pairs: &str) -> String {
    let (columns, partitions) = columns.split_once(" | ").unwrap_or((columns, ""));
    let partitions = if partitions.is_empty() { String::new() } else { format!("PARTITIONED BY ({partitions})") };
    format!("CREATE TABLE {name} ({columns}) {partitions} WITH ('connector' = 'filesystem'{});", options(pairs))
}

/// Selects all from a file named `data`.
fn read(columns: &str, pairs: &str, content: impl AsRef<[u8]>) -> Outcome {
    Folder::new().write("data", content).run(&(table("t", columns, &format!("path=data {pairs}")) + "SELECT * FROM t"))
}
