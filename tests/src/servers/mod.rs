//! Real servers for tests: installed on demand, started on loopback, and gone when the tests are.

pub mod install;
pub mod mysql;

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::TEST_TIMEOUT;

/// Runs a server until its stdin names a signal or closes. It closes however the test process ends, and then the
/// folder goes too, so a server in a `static` needs no destructor.
const WATCHDOG: &str = r#"
folder=$1; shift
("$@" </dev/null & echo $! >"$folder/pid"; wait; rm -f "$folder/pid"; : >"$folder/ended") &
trap '' INT TERM HUP
read -r signal
while [ ! -s "$folder/pid" ] && [ ! -e "$folder/ended" ]; do sleep 0.1; done
[ -e "$folder/ended" ] || kill -s "${signal:-KILL}" "$(cat "$folder/pid")"
wait
if [ -n "$signal" ]; then rm "$folder/ended"; else rm -rf "$folder"; fi
"#;

/// A loopback port that nothing listens on.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()).expect("a free port").port()
}

/// A temporary folder and the server process that keeps its files there.
pub struct Server {
    folder: PathBuf,
    watchdog: Option<Child>,
}

impl Default for Server {
    /// The folder, with no process yet.
    fn default() -> Self {
        let folder = tempfile::Builder::new().prefix("udtf-server-").tempdir().expect("a temporary folder");
        Self { folder: folder.keep(), watchdog: None }
    }
}

impl Server {
    /// Where the server's files belong.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Starts the program, arguments and environment of `command`, and waits until `is_ready`.
    pub fn start(&mut self, command: &Command, mut is_ready: impl FnMut() -> bool) {
        use std::os::unix::process::CommandExt;

        assert!(self.watchdog.is_none(), "the server is already running");
        let log_path = self.folder.join("server.log");
        let log = File::create(&log_path).expect("the server's log");
        let watchdog = Command::new("sh")
            .args(["-c", WATCHDOG, "watchdog"])
            .arg(&self.folder)
            .arg(command.get_program())
            .args(command.get_args())
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .current_dir(&self.folder)
            // A signal to the tests' whole group must leave the watchdog to clean up.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(log.try_clone().expect("the server's log"))
            .stderr(log)
            .spawn();
        self.watchdog = Some(watchdog.expect("sh starts"));
        let began = Instant::now();
        while !is_ready() {
            let failed = self.folder.join("ended").exists() || began.elapsed() > TEST_TIMEOUT;
            assert!(!failed, "{command:?} did not start:\n{}", fs::read_to_string(&log_path).unwrap_or_default());
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Asks the server to shut down, and waits. Its files stay for the next [`Self::start`].
    pub fn stop(&mut self) {
        self.end_with("TERM");
    }

    /// Like [`Self::stop`], with `kill -9`.
    pub fn kill(&mut self) {
        self.end_with("KILL");
    }

    fn end_with(&mut self, signal: &str) {
        if let Some(mut watchdog) = self.watchdog.take() {
            writeln!(watchdog.stdin.take().expect("stdin is piped"), "{signal}").expect("the watchdog listens");
            watchdog.wait().expect("the watchdog ends");
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        // Whatever is left is in the system's temporary folder.
        let _ = fs::remove_dir_all(&self.folder);
    }
}
