//! Runs bounded jobs on an Apache DataFusion Ballista cluster.
//!
//! 1. On the client, `delegate` replaces a query by one operator, which submits the optimized plan through
//!    `logical_codec`.
//! 2. On the scheduler, `planner` creates the physical plan, and wraps each scan, lateral join and sink in a
//!    serializable `operator`.
//! 3. Ballista divides the plan into stages and tasks, and sends them to the executors through `physical_codec`.
//! 4. On an executor, each `task` rebuilds the wrapped operators and runs one partition of them.

mod address;
mod client;
mod cluster_exec;
mod delegate;
mod error_codec;
mod executor;
mod job_metrics;
mod logical_codec;
mod node;
mod operator;
mod output;
mod physical_codec;
mod planner;
mod portable;
mod prepare;
mod scheduler;
mod submission;
mod task;
mod window_functions;
mod wire;

pub use address::SchedulerAddress;
pub use client::ClusterClient;
pub use executor::{ExecutorOptions, serve_executor};
pub use scheduler::serve_scheduler;
