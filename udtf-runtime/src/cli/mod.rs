//! The `udtf` command.

mod check;
#[cfg(feature = "cluster")]
mod cluster;
mod functions;
mod log;
mod new;
#[cfg(not(feature = "cluster"))]
mod no_cluster;
mod runner;
mod shell;
mod status_line;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use annotate_snippets::Renderer;
use clap::{Args, Parser, Subcommand};
#[cfg(feature = "cluster")]
use cluster::{ClusterArgs, NodeCommand};
#[cfg(not(feature = "cluster"))]
use no_cluster::{ClusterArgs, NodeCommand};
use runner::Runner;
use udtf_common::script::Script;
use udtf_common::{Error, ErrorKind, Result};
use udtf_engine::job::JobOptions;
use udtf_engine::memory::parse_limit;
use udtf_engine::session::Session;
use udtf_sql::catalog::Functions;

use crate::results::ResultFormat;

/// Sufficient for the most deeply nested statement that the parser accepts, even in a debug build. Unused stack pages
/// are not committed.
const STACK_SIZE_BYTES: usize = 256 << 20;

/// Runs Flink SQL with table functions written in Rust
#[derive(Parser)]
#[command(name = "udtf", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a script
    Run {
        #[command(flatten)]
        input: InputArgs,
        #[command(flatten)]
        args: RunArgs,
    },
    /// Plan a script without running it
    Check {
        #[command(flatten)]
        input: InputArgs,
        #[command(flatten)]
        plugins: PluginArgs,
    },
    /// List the table functions, or show one with its documentation
    Functions {
        /// The function to show
        name: Option<String>,
        #[command(flatten)]
        plugins: PluginArgs,
    },
    /// Run statements interactively
    Shell(RunArgs),
    /// Create a crate with one table function, its test and a script
    New {
        /// The directory to create, which also names the crate
        name: PathBuf,
    },
    /// Start a node of a cluster for bounded jobs
    Cluster(NodeCommand),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct InputArgs {
    /// The script, or - for standard input
    file: Option<PathBuf>,
    /// Statements to use instead of a file
    #[arg(short = 'e', long = "execute", value_name = "SQL", allow_hyphen_values = true)]
    sql: Option<String>,
}

#[derive(Args)]
pub(crate) struct PluginArgs {
    /// A plug-in library whose functions to add; may be repeated
    #[arg(long, value_name = "LIB")]
    load: Vec<PathBuf>,
}

#[derive(Args)]
struct RunArgs {
    /// The output format of query results
    #[arg(long, value_enum, default_value_t)]
    format: ResultFormat,
    #[command(flatten)]
    plugins: PluginArgs,
    /// The directory for checkpoints
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Start from the beginning, ignoring any checkpoint
    #[arg(long)]
    fresh: bool,
    /// The memory limit for aggregates, sorts, windows and joins, such as 4GB [default: a fraction of available memory]
    #[arg(long, value_name = "SIZE", value_parser = parse_limit, conflicts_with = "cluster")]
    memory_limit: Option<u64>,
    #[command(flatten)]
    cluster_args: ClusterArgs,
}

/// Runs the `udtf` command, with every table function that is linked into the program.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    std::panic::set_hook(Box::new(|panic| print_error(&Error::internal(panic).context("internal error"))));
    udtf_core::host::quiet_panics();
    log::install_subscriber();
    let main_thread =
        std::thread::Builder::new().name("udtf".to_owned()).stack_size(STACK_SIZE_BYTES).spawn(|| command.run());
    match main_thread.map(std::thread::JoinHandle::join) {
        Ok(Ok(Ok(()))) => return ExitCode::SUCCESS,
        Ok(Ok(Err(error))) if error.is_output_closed() => return ExitCode::SUCCESS,
        Ok(Ok(Err(error))) => print_error(&error),
        Ok(Err(_reported_by_panic_hook)) => {}
        Err(cause) => print_error(&Error::from_source(ErrorKind::Io, cause).context("cannot start the main thread")),
    }
    ExitCode::FAILURE
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Run { input, args } => {
                let script = input.read_script()?;
                args.create_runner()?.run_script(&script)
            }
            Self::Check { input, plugins } => {
                check::check_script(Session::new(plugins.load_functions()?), &input.read_script()?)
            }
            Self::Functions { name, plugins } => {
                write_stdout(&functions::describe_functions(&plugins.load_functions()?, name.as_deref())?)
            }
            Self::New { name } => write_stdout(&new::create(&name)?),
            Self::Shell(args) => shell::run_shell(args.create_runner()?),
            Self::Cluster(node) => node.run(),
        }
    }
}

impl InputArgs {
    fn read_script(self) -> Result<Arc<Script>> {
        let Some(path) = self.file else { return Ok(Script::new("-e", &self.sql.unwrap_or_default())) };
        let (name, bytes) = if path == Path::new("-") {
            let mut bytes = Vec::new();
            ("stdin".to_owned(), std::io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), std::fs::read(&path))
        };
        let bytes = bytes
            .map_err(|cause| Error::from_source(ErrorKind::Io, cause).context(format_args!("cannot read {name}")))?;
        // A byte-order mark overrides the encoding, which covers the UTF-16 that PowerShell writes.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            let line_number = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
            return Err(Error::syntax(format_args!("{name}, line {line_number}: the text is not UTF-8"))
                .help("save the script as UTF-8"));
        }
        Ok(Script::new(name, &text))
    }
}

impl PluginArgs {
    pub(crate) fn load_functions(&self) -> Result<Functions> {
        let mut functions = Functions::linked()?;
        self.load.iter().try_for_each(|library| functions.load(library).map(drop))?;
        Ok(functions)
    }
}

impl RunArgs {
    fn create_runner(self) -> Result<Runner> {
        let options =
            JobOptions { state_dir: self.state_dir, fresh: self.fresh, ..self.cluster_args.into_job_options()? };
        let mut session = Session::new(self.plugins.load_functions()?);
        if let Some(limit_bytes) = self.memory_limit {
            session.set_memory_limit(limit_bytes);
        }
        Runner::new(session, self.format, options)
    }
}

fn write_stdout(text: &str) -> Result<()> {
    std::io::stdout().write_all(text.as_bytes()).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::BrokenPipe => Error::output_closed(),
        _ => Error::from_source(ErrorKind::Io, cause).context("cannot write to standard output"),
    })
}

fn print_error(error: &Error) {
    // If stderr is closed, the error cannot be reported anywhere else.
    let _ = writeln!(anstream::stderr(), "{}", error.render(&Renderer::styled()));
}
