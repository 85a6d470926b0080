//! What the end-to-end tests share: running the `udtf` command as a user would.

mod fixtures;
pub mod servers;

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use udtf_examples as _;

/// How long a test waits for anything before it reports a hang. It is no measure of speed.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(120);

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// A `udtf` command with the example and fixture functions in it. `UDTF_BINARY` names another build to test.
pub fn udtf() -> Command {
    let binary = std::env::var_os("UDTF_BINARY").map_or_else(|| built("udtf-fixtures"), PathBuf::from);
    let mut command = Command::new(binary);
    command.env("TZ", "UTC").env_remove("RUST_BACKTRACE").stdin(Stdio::null());
    command
}

/// A file that `cargo test --workspace` builds beside the tests, such as `examples/NAME`.
pub fn built(file: &str) -> PathBuf {
    let path = std::env::current_exe().expect("the test's own path").with_file_name("..").join(file);
    assert!(path.exists(), "{} is missing; `cargo test --workspace` builds it", path.display());
    path
}

/// `udtf run --format changelog -e SQL`, ready for more arguments or a working directory.
pub fn script(sql: &str) -> Command {
    let mut command = udtf();
    command.args(["run", "--format", "changelog", "-e", sql]);
    command
}

/// Runs `sql` to its end.
pub fn run(sql: &str) -> Outcome {
    Job::start(&mut script(sql)).wait()
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    /// The exit status, or `None` after a fatal signal.
    pub status: Option<i32>,
    /// The lines of stdout that [`Job::next_line`] has not taken.
    pub stdout: Vec<String>,
    /// All of stderr.
    pub stderr: String,
}

impl Outcome {
    /// The lines of stdout of a command that must have succeeded.
    #[track_caller]
    pub fn rows(self) -> Vec<String> {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Like [`Self::rows`], for output in no defined order.
    #[track_caller]
    pub fn sorted_rows(self) -> Vec<String> {
        let mut rows = self.rows();
        rows.sort();
        rows
    }

    /// Asserts exit status 1 and each of `words` on stderr.
    #[track_caller]
    pub fn assert_fails_with(&self, words: &[&str]) {
        assert_eq!(self.status, Some(1), "{self:?}");
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in:\n{}", self.stderr);
        }
    }
}

/// A running command, which is killed when this is dropped.
pub struct Job {
    child: Child,
    lines: mpsc::Receiver<String>,
    stderr: Option<JoinHandle<String>>,
}

impl Job {
    /// Starts `command` with its output captured.
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("the command starts");
        let stdout = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let mut stderr = child.stderr.take().expect("stderr is piped");
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = stdout.split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        let stderr = std::thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).expect("stderr is UTF-8");
            text
        });
        Self { child, lines, stderr: Some(stderr) }
    }

    /// The next line of stdout.
    #[track_caller]
    pub fn next_line(&mut self) -> String {
        match self.lines.recv_timeout(TEST_TIMEOUT) {
            Ok(line) => line,
            Err(cause) => panic!("no line came ({cause}); stderr:\n{}", self.kill_for_stderr()),
        }
    }

    /// Whether the command has not ended yet.
    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().expect("the command's status").is_none()
    }

    /// Presses Ctrl-C and waits for the end.
    pub fn interrupt(self) -> Outcome {
        self.end_with(Signal::SIGINT)
    }

    /// Sends `kill -9` and waits for the end.
    pub fn kill(self) -> Outcome {
        self.end_with(Signal::SIGKILL)
    }

    /// Waits for the command to end by itself.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let mut stdout = Vec::new();
        loop {
            match self.lines.recv_timeout(TEST_TIMEOUT) {
                Ok(line) => stdout.push(line),
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    panic!("the command hangs; stderr:\n{}", self.kill_for_stderr())
                }
            }
        }
        let status = self.child.wait().expect("the command's status").code();
        Outcome { status, stdout, stderr: self.kill_for_stderr() }
    }

    fn end_with(mut self, signal: Signal) -> Outcome {
        if self.is_running() {
            kill(Pid::from_raw(self.child.id().cast_signed()), signal).expect("the signal is sent");
        }
        self.wait()
    }

    fn kill_for_stderr(&mut self) -> String {
        // Both fail only if the command has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
        self.stderr.take().and_then(|reader| reader.join().ok()).unwrap_or_default()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.kill_for_stderr();
    }
}

/// The Rust in these pages is compiled and run as doctests.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/plugins.md")]
#[doc = include_str!("../../docs/table-api.md")]
#[doc = include_str!("../../docs/tutorial.md")]
pub struct Pages;
