//! A database of its own for each test, and the jobs that read and write it.

use std::fmt::Debug;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, OptsBuilder, Row, Value};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use udtf_tests::servers::mysql::{Flavor, MySql, PASSWORD};
use udtf_tests::{Job, Outcome, TEST_TIMEOUT, script};

pub const JOB_PASSWORD: &str = "j0b-s3cret";

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// A connection as root.
pub struct Session(Option<Conn>);

impl Session {
    fn new(port: u16) -> Self {
        let options = OptsBuilder::default().tcp_port(port).prefer_socket(false).user(Some("root"));
        let options = options.ip_or_hostname("127.0.0.1").pass(Some(PASSWORD)).init(vec!["SET NAMES utf8mb4"]);
        Self(Some(RUNTIME.block_on(Conn::new(options)).unwrap()))
    }

    /// Runs statements, separated by semicolons.
    pub fn attempt(&mut self, sql: &str) -> mysql_async::Result<()> {
        RUNTIME.block_on(self.0.as_mut().unwrap().query_drop(sql))
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        if let Err(error) = self.attempt(sql) {
            panic!("{error} in: {sql:.300}");
        }
    }

    /// The rows of a query, sorted, each as its values with `, ` between them.
    #[track_caller]
    pub fn rows(&mut self, query: &str) -> Vec<String> {
        let text = |value| match value {
            Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            _ => "null".to_owned(),
        };
        let line = |row: Row| row.unwrap().into_iter().map(text).collect::<Vec<_>>().join(", ");
        let mut rows = RUNTIME.block_on(self.0.as_mut().unwrap().query_map(query, line)).unwrap();
        rows.sort();
        rows
    }

    #[track_caller]
    pub fn value(&mut self, query: &str) -> String {
        self.rows(query).remove(0)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The server may be gone.
        let _ = RUNTIME.block_on(self.0.take().unwrap().disconnect());
    }
}

/// A database, an account of the same name with the documented privileges, and a folder to run jobs in.
pub struct Database {
    pub name: String,
    pub flavor: Flavor,
    pub port: u16,
    pub folder: TempDir,
    session: Session,
}

impl std::ops::Deref for Database {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl std::ops::DerefMut for Database {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.session
    }
}

/// A server that the caller may restart, purge or reconfigure. It has GTIDs on, which the shared one has not.
pub fn own_server() -> MutexGuard<'static, MySql> {
    static SERVER: LazyLock<Mutex<MySql>> = LazyLock::new(|| {
        let options = ["--default-time-zone=+08:00", "--loose-gtid-mode=ON", "--loose-enforce-gtid-consistency=ON"];
        Mutex::new(MySql::new(&[MySql::SMALL, &options].concat()))
    });
    SERVER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Database {
    /// On the server that tests share.
    pub fn new(setup: &str) -> Self {
        static SERVER: LazyLock<MySql> =
            LazyLock::new(|| MySql::new(&[MySql::SMALL, &["--default-time-zone=+00:00"]].concat()));
        Self::on(&SERVER, setup)
    }

    pub fn on(server: &MySql, setup: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let mut session = Session::new(server.port);
        session.run(&format!(
            "CREATE DATABASE {name}; USE {name}; CREATE USER {name} IDENTIFIED BY '{JOB_PASSWORD}';
             GRANT SELECT, INSERT, UPDATE, DELETE ON {name}.* TO {name};
             GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {name}; {setup}"
        ));
        Self { name, flavor: server.installation.flavor, port: server.port, folder: TempDir::new().unwrap(), session }
    }

    pub fn is_mysql(&self) -> bool {
        self.flavor != Flavor::MariaDb
    }

    /// Returns true on MySQL 8.0 and later.
    pub fn is_mysql_8(&self) -> bool {
        matches!(self.flavor, Flavor::MySql80 | Flavor::MySql84)
    }

    pub fn another_session(&self) -> Session {
        let mut session = Session::new(self.port);
        session.run(&format!("USE {}", self.name));
        session
    }

    /// After the server has restarted.
    pub fn reconnect(&mut self) {
        self.session = self.another_session();
    }

    /// The end of the binlog: its file and position.
    pub fn head(&mut self) -> (String, String) {
        let query = if self.flavor == Flavor::MySql84 { "SHOW BINARY LOG STATUS" } else { "SHOW MASTER STATUS" };
        let status = self.session.value(query);
        let mut parts = status.split(", ").map(str::to_owned);
        (parts.next().unwrap(), parts.next().unwrap())
    }

    /// The options that start a source at the present end of the binlog.
    pub fn starting_here(&mut self) -> String {
        let (file, position) = self.head();
        format!(
            "'scan.startup.mode' = 'specific-offset', 'scan.startup.specific-offset.file' = '{file}',
             'scan.startup.specific-offset.pos' = '{position}'"
        )
    }

    /// Cuts every connection that jobs have made.
    pub fn kill_connections(&mut self) {
        for id in
            self.session.rows(&format!("SELECT id FROM information_schema.processlist WHERE user = '{}'", self.name))
        {
            // It may have ended by itself.
            let _ = self.attempt(&format!("KILL {id}"));
        }
    }

    /// Declares `src` for the MySQL table `t`.
    pub fn source(&self, columns: &str, options: &str) -> String {
        let Self { name, port, .. } = self;
        let comma = if options.is_empty() { "" } else { "," };
        format!(
            "CREATE TABLE src ({columns}) WITH ('connector' = 'mysql-cdc', 'hostname' = '127.0.0.1', 'port' = '{port}',
             'username' = '{name}', 'password' = '{JOB_PASSWORD}', 'database-name' = '{name}', 'table-name' = 't'
             {comma} {options});"
        )
    }

    /// Declares a sink for the MySQL table of the same name.
    pub fn sink(&self, table: &str, columns: &str, options: &str) -> String {
        let Self { name, port, .. } = self;
        let options = if options.is_empty() { "'sink.buffer-flush.interval' = '20 ms'" } else { options };
        format!(
            "CREATE TABLE {table} ({columns}) WITH ('connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:{port}/{name}',
             'username' = '{name}', 'password' = '{JOB_PASSWORD}', 'table-name' = '{table}', {options});"
        )
    }

    pub fn command(&self, sql: &str) -> Command {
        let mut command = script(sql);
        command.current_dir(self.folder.path());
        command
    }

    pub fn start(&self, sql: &str) -> Job {
        Job::start(&mut self.command(sql))
    }

    #[track_caller]
    pub fn finish(&self, sql: &str) -> Outcome {
        self.start(sql).wait()
    }

    /// Prints the changelog of `t`.
    pub fn watch(&self, columns: &str, options: &str) -> Job {
        self.start(&format!("{} SELECT * FROM src", self.source(columns, options)))
    }

    /// Waits until `query` gives `expected`.
    #[track_caller]
    pub fn expect(&mut self, job: &mut Job, query: &str, expected: &[impl AsRef<str>]) {
        let mut expected: Vec<&str> = expected.iter().map(AsRef::as_ref).collect();
        expected.sort_unstable();
        wait_until(job, || {
            let rows = self.rows(query);
            let missing: Vec<_> =
                expected.iter().filter(|row| rows.binary_search_by(|r| r.as_str().cmp(row)).is_err()).collect();
            let extra: Vec<_> = rows.iter().filter(|row| expected.binary_search(&row.as_str()).is_err()).collect();
            if rows == expected { Ok(()) } else { Err(format!("{query}: missing {missing:?}, extra {extra:?}")) }
        });
    }
}

/// Sets a global variable until it is dropped.
pub struct Setting(Session, String);

impl Setting {
    pub fn new(db: &Database, name: &str, value: &str) -> Self {
        let mut session = db.another_session();
        session.run(&format!("SET @before = @@global.{name}; SET GLOBAL {name} = {value}"));
        Self(session, format!("SET GLOBAL {name} = @before"))
    }
}

impl Drop for Setting {
    fn drop(&mut self) {
        self.0.run(&self.1);
    }
}

/// Waits until `check` passes, for as long as the job runs.
#[track_caller]
pub fn wait_until<E: Debug>(job: &mut Job, mut check: impl FnMut() -> Result<(), E>) {
    let began = Instant::now();
    while let Err(problem) = check() {
        if !job.is_running() || began.elapsed() > TEST_TIMEOUT {
            let job = std::mem::replace(job, Job::start(&mut Command::new("true")));
            panic!("{:.2000}\n{}", format!("{problem:?}"), job.kill().stderr);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn expect_lines(job: &mut Job, lines: &[&str]) {
    for line in lines {
        assert_eq!(job.next_line(), *line);
    }
}

/// The table that most tests read, and its declaration.
pub const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(2000));";
pub const COLUMNS: &str = "id INT, s STRING, PRIMARY KEY (id) NOT ENFORCED";

/// Fills `t` with the rows (1, 'w1') to (`count`, …).
pub fn numbered_rows(count: usize) -> String {
    let rows: Vec<String> = (1..=count).map(|id| format!("({id}, 'w{id}')")).collect();
    format!("INSERT INTO t VALUES {};", rows.join(","))
}
