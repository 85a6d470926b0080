//! `with-mysql [--port PORT] COMMAND…` runs a command next to a new MySQL server with default durability, and then
//! removes the server.
//!
//! The command finds `DB_PORT` and `DB_PASSWORD` in its environment, and on its `PATH` a `mysql`, a `mysqldump` and a
//! `mysqlbinlog` that log in by themselves.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, ExitCode};

use udtf_tests::servers::free_port;
use udtf_tests::servers::mysql::{MySql, PASSWORD};

fn main() -> std::io::Result<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (port, command) = match arguments.as_slice() {
        [flag, port, command @ ..] if flag == "--port" => (port.to_str().and_then(|port| port.parse().ok()), command),
        command => (Some(free_port()), command),
    };
    let (Some(port), [program, arguments @ ..]) = (port, command) else {
        eprintln!("usage: with-mysql [--port PORT] COMMAND…");
        return Ok(ExitCode::from(2));
    };
    let mut mysql = MySql::initialize(port, &["--innodb-buffer-pool-size=1G"]);
    mysql.start();
    let clients = mysql.server.folder().join("bin");
    fs::create_dir(&clients)?;
    for name in ["mysql", "mysqldump", "mysqlbinlog"] {
        fs::write(clients.join(name), launcher(&mysql.client(name)))?;
        fs::set_permissions(clients.join(name), fs::Permissions::from_mode(0o755))?;
    }
    let path = format!("{}:{}", clients.display(), std::env::var("PATH").unwrap_or_default());
    let variables = [("PATH", path), ("DB_PORT", mysql.port.to_string()), ("DB_PASSWORD", PASSWORD.to_owned())];
    let status = Command::new(program).args(arguments).envs(variables).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn launcher(command: &Command) -> String {
    let quoted = |word: &OsStr| format!("'{}' ", word.to_string_lossy().replace('\'', r"'\''"));
    let variables =
        command.get_envs().filter_map(|(name, value)| Some(format!("{}={}", name.display(), quoted(value?))));
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(quoted);
    format!("#!/bin/sh\n{}exec {}\"$@\"\n", variables.collect::<String>(), words.collect::<String>())
}
