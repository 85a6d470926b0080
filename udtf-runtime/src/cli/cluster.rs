//! The `udtf cluster` command and the `--cluster` option.

use std::fmt;
use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Subcommand};
use udtf_cluster::{ClusterClient, ExecutorOptions, SchedulerAddress, serve_executor, serve_scheduler};
use udtf_common::Result;
use udtf_engine::job::JobOptions;
use udtf_engine::memory::parse_limit;

use super::PluginArgs;
use super::runner::{create_runtime, wait_for_interrupt};

#[derive(Args)]
pub struct NodeCommand {
    #[command(subcommand)]
    role: Role,
}

#[derive(Subcommand)]
enum Role {
    /// Plan jobs and assign their tasks to executors
    Scheduler(SchedulerArgs),
    /// Run tasks
    Executor(ExecutorArgs),
}

#[derive(Args)]
struct SchedulerArgs {
    /// The address to listen on; port 0 selects a free port. Anyone who can reach it can run jobs, without
    /// authentication
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:50050")]
    bind: SchedulerAddress,
    #[command(flatten)]
    plugins: PluginArgs,
}

#[derive(Args)]
struct ExecutorArgs {
    /// The scheduler to register with
    #[arg(long, value_name = "HOST:PORT")]
    scheduler: SchedulerAddress,
    /// The address on which to serve results, on a free port; a non-loopback one exposes them without authentication
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// The maximum number of concurrent tasks [default: the number of cores]
    #[arg(long, value_name = "N")]
    cores: Option<NonZeroU16>,
    /// Where to create the directory for shuffle and spill files [default: the system's temporary directory]
    #[arg(long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// The memory limit for the aggregates, sorts, windows and joins of all tasks, such as 4GB [default: a fraction of
    /// available memory]
    #[arg(long, value_name = "SIZE", value_parser = parse_limit)]
    memory_limit: Option<u64>,
    #[command(flatten)]
    plugins: PluginArgs,
}

impl NodeCommand {
    pub fn run(self) -> Result<()> {
        let runtime = create_runtime()?;
        match self.role {
            Role::Scheduler(args) => runtime.block_on(run_scheduler(args)),
            Role::Executor(args) => runtime.block_on(run_executor(args)),
        }
    }
}

async fn run_scheduler(args: SchedulerArgs) -> Result<()> {
    let on_ready = |address: SocketAddr| print_ready_line(format_args!("scheduler {address} is ready"));
    serve_scheduler(&args.bind, args.plugins.load_functions()?, on_ready, wait_for_interrupt()).await
}

async fn run_executor(args: ExecutorArgs) -> Result<()> {
    let options = ExecutorOptions {
        scheduler: args.scheduler,
        bind: args.bind,
        core_count: args.cores,
        work_directory: args.work_dir,
        memory_limit_bytes: args.memory_limit,
    };
    let scheduler = &options.scheduler;
    let on_ready = |address: SocketAddr, core_count: usize| {
        print_ready_line(format_args!("executor {address} is ready: cores={core_count}, scheduler={scheduler}"));
    };
    serve_executor(&options, args.plugins.load_functions()?, on_ready, wait_for_interrupt()).await
}

fn print_ready_line(line: fmt::Arguments<'_>) {
    // A node whose stdout is closed can still serve.
    let _ = writeln!(std::io::stdout(), "{line}");
}

#[derive(Args)]
pub struct ClusterArgs {
    /// Run on the cluster whose scheduler has this address
    #[arg(long, value_name = "HOST:PORT")]
    cluster: Option<SchedulerAddress>,
}

impl ClusterArgs {
    pub fn into_job_options(self) -> Result<JobOptions> {
        Ok(JobOptions {
            executor: self.cluster.map(|address| Arc::new(ClusterClient::new(address)) as _),
            ..JobOptions::default()
        })
    }
}
