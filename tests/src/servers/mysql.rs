//! MySQL 5.7, 8.0 or 8.4, or MariaDB, with the binlog on.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use super::{Server, free_port, install};

/// The password of `root`.
pub const PASSWORD: &str = "s3cret-pw";

/// The server's product and release series.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// MySQL 5.7, from conda-forge.
    MySql57,
    /// MySQL 8.0, from conda-forge.
    MySql80,
    /// MySQL 8.4, from conda-forge.
    MySql84,
    /// Debian's MariaDB.
    MariaDb,
}

impl Flavor {
    /// The flavor that `UDTF_MYSQL` names, by default MySQL 8.4.
    pub fn from_env() -> Self {
        let Ok(name) = std::env::var("UDTF_MYSQL") else { return Self::MySql84 };
        let mut flavors = [Self::MySql57, Self::MySql80, Self::MySql84, Self::MariaDb].into_iter();
        let flavor = flavors.find(|flavor| flavor.name() == name);
        flavor.unwrap_or_else(|| panic!("UDTF_MYSQL must be `5.7`, `8.0`, `8.4` or `mariadb`, not `{name}`"))
    }

    /// Its value in `UDTF_MYSQL`.
    pub fn name(self) -> &'static str {
        match self {
            Self::MySql57 => "5.7",
            Self::MySql80 => "8.0",
            Self::MySql84 => "8.4",
            Self::MariaDb => "mariadb",
        }
    }
}

/// The programs of one flavor.
#[derive(Clone, Debug)]
pub struct Installation {
    /// Which server they are.
    pub flavor: Flavor,
    prefix: PathBuf,
}

impl Installation {
    /// Installs `flavor` unless it is in the cache. Panics if that fails: no other flavor is substituted.
    pub fn install(flavor: Flavor) -> Self {
        let prefix = match flavor {
            Flavor::MySql57 => install::from_conda_forge("mysql-5.7", &["mysql=5.7"]),
            Flavor::MySql80 => install::from_conda_forge("mysql-8.0", &["mysql-server=8.0", "mysql-client=8.0"]),
            Flavor::MySql84 => install::from_conda_forge("mysql-8.4", &["mysql-server=8.4", "mysql-client=8.4"]),
            Flavor::MariaDb => {
                let packages = ["mariadb-server", "mariadb-server-core", "mariadb-client", "mariadb-client-core"];
                Some(install::from_debian("mariadb", &packages).join("usr"))
            }
        };
        let prefix = prefix.expect(
            "MySQL is installed from conda-forge with `micromamba`, which is not on the PATH; \
             install micromamba, or set UDTF_MYSQL=mariadb to use Debian's MariaDB",
        );
        Self { flavor, prefix }
    }

    /// One of the programs, by its name in MySQL, such as `mysqldump`. It reads no option file.
    pub fn program(&self, name: &str) -> Command {
        let mut command = match self.flavor {
            Flavor::MySql57 | Flavor::MySql80 | Flavor::MySql84 => Command::new(self.prefix.join("bin").join(name)),
            Flavor::MariaDb => {
                let mut command = Command::new(self.prefix.join(match name {
                    "mysqld" => "sbin/mariadbd".to_owned(),
                    "mysql" => "bin/mariadb".to_owned(),
                    _ => name.replace("mysql", "bin/mariadb-"),
                }));
                let libraries = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
                let folders = [self.prefix.join(&libraries), self.prefix.with_file_name(libraries)];
                command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).expect("paths without colons"));
                command
            }
        };
        command.arg("--no-defaults");
        command
    }
}

/// A running server on 127.0.0.1.
pub struct MySql {
    /// Its programs.
    pub installation: Installation,
    /// Its port, which stays the same across restarts.
    pub port: u16,
    /// Its process and folder.
    pub server: Server,
    /// The value of `TZ` at its next start.
    pub system_time_zone: Option<String>,
    options: Vec<String>,
}

impl MySql {
    /// Options that trade durability across a power cut, and caches, for quick tests in little memory.
    pub const SMALL: &[&str] = &[
        "--innodb-buffer-pool-size=64M",
        "--innodb-flush-log-at-trx-commit=2",
        "--innodb-doublewrite=0",
        "--sync-binlog=0",
        "--performance-schema=OFF",
    ];

    /// Starts a new, empty server of the flavor that `UDTF_MYSQL` names.
    pub fn new(options: &[&str]) -> Self {
        let mut this = Self::initialize(free_port(), options);
        this.start();
        this
    }

    /// Creates the data directory of a server that [`Self::start`] will run on `port`.
    pub fn initialize(port: u16, options: &[&str]) -> Self {
        let options = options.iter().map(|&option| option.to_owned()).collect();
        let this = Self {
            installation: Installation::install(Flavor::from_env()),
            port,
            system_time_zone: None,
            server: Server::default(),
            options,
        };
        let (program, initialize) = match this.installation.flavor {
            Flavor::MySql57 | Flavor::MySql80 | Flavor::MySql84 => ("mysqld", &["--initialize-insecure"][..]),
            Flavor::MariaDb => ("mysqlinstall-db", &["--auth-root-authentication-method=normal", "--skip-test-db"][..]),
        };
        install::succeed(this.in_folder(program).args(initialize));
        let accounts = format!(
            "SET sql_log_bin = 0;\nALTER USER root@localhost IDENTIFIED BY '{PASSWORD}';\n\
             DROP USER IF EXISTS root@'127.0.0.1';\nCREATE USER root@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n\
             GRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;\n"
        );
        std::fs::write(this.server.folder().join("accounts.sql"), accounts).expect("the server's folder is writable");
        this
    }

    /// Starts the server, after [`Self::initialize`], [`Server::stop`] or [`Server::kill`].
    pub fn start(&mut self) {
        self.start_with(&[]);
    }

    /// Like [`Self::start`], with more options for this run.
    pub fn start_with(&mut self, options: &[String]) {
        // Otherwise the readiness check below would log in to whatever listens there.
        drop(TcpListener::bind(("127.0.0.1", self.port)).unwrap_or_else(|cause| panic!("port {}: {cause}", self.port)));
        let folder = self.server.folder().display();
        let mut command = self.in_folder("mysqld");
        command.args([
            format!("--port={}", self.port),
            format!("--socket={folder}/socket"),
            format!("--init-file={folder}/accounts.sql"),
        ]);
        command.args(["--bind-address=127.0.0.1", "--skip-name-resolve", "--loose-mysqlx=OFF"]);
        // The default of MySQL 8; in 5.7 it is 4 MiB.
        command.arg("--max-allowed-packet=64M");
        command.args(["--server-id=1", "--log-bin=binlog", "--binlog-format=ROW", "--character-set-server=utf8mb4"]);
        command.args(options).envs(self.system_time_zone.iter().map(|zone| ("TZ", zone)));
        let mut ping = self.client("mysql");
        ping.args(["--execute", "DO 1"]);
        self.server.start(&command, || ping.output().is_ok_and(|output| output.status.success()));
    }

    /// A client program, such as `mysql`, that logs in as `root`.
    pub fn client(&self, name: &str) -> Command {
        let mut command = self.installation.program(name);
        command.args(["--host=127.0.0.1", "--user=root"]).arg(format!("--port={}", self.port));
        command.env("MYSQL_PWD", PASSWORD);
        command
    }

    fn in_folder(&self, program: &str) -> Command {
        use std::os::unix::fs::MetadataExt;

        let folder = self.server.folder();
        let mut command = self.installation.program(program);
        command.arg(format!("--basedir={}", self.installation.prefix.display()));
        command.args([format!("--datadir={}/data", folder.display()), format!("--tmpdir={}", folder.display())]);
        if self.installation.flavor == Flavor::MySql57 {
            // This build looks for its error messages in the wrong directory, and would say "Unknown error".
            command.arg(format!("--lc-messages-dir={}/share/mysql", self.installation.prefix.display()));
        }
        if folder.metadata().is_ok_and(|metadata| metadata.uid() == 0) {
            command.arg("--user=root");
        }
        command.args(&self.options);
        command
    }
}
