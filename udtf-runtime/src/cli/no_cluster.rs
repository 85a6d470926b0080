//! Stubs of `udtf cluster` and `--cluster` for a build without the `cluster` feature.

use clap::Args;
use udtf_common::{Error, Result};
use udtf_engine::job::JobOptions;

#[derive(Args)]
pub struct NodeCommand {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    _arguments: Vec<String>,
}

impl NodeCommand {
    pub fn run(self) -> Result<()> {
        Err(create_missing_feature_error("udtf cluster"))
    }
}

#[derive(Args)]
pub struct ClusterArgs {
    /// Run on a cluster (needs the cargo feature `cluster`)
    #[arg(long, value_name = "HOST:PORT")]
    cluster: Option<String>,
}

impl ClusterArgs {
    pub fn into_job_options(self) -> Result<JobOptions> {
        self.cluster.map_or_else(|| Ok(JobOptions::default()), |_| Err(create_missing_feature_error("--cluster")))
    }
}

fn create_missing_feature_error(argument: &str) -> Error {
    Error::unsupported(format_args!(
        "`{argument}` needs the cargo feature `cluster`, and this program was built without it"
    ))
    .help("build it with `--features cluster`")
}
