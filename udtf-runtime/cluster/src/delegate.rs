//! On the client: divides a statement into the part that runs on the cluster and the part that runs locally.

use std::sync::Arc;

use arrow::array::AsArray;
use async_trait::async_trait;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::{MemTable, provider_as_source, source_as_provider};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use udtf_common::changes::Changes;
use udtf_common::settings::Settings;
use udtf_common::{Error, Result};
use udtf_connector::{Sink, SinkContext, SinkWriter, Staged};
use udtf_engine::job::{BatchExecutor, Destination, Rows};
use udtf_stream::StreamTable;

use crate::client::ClusterClient;
use crate::cluster_exec::ClusterExec;
use crate::output::Output;
use crate::portable::PortableSink;
use crate::submission::Submission;

#[async_trait]
impl BatchExecutor for ClusterClient {
    fn delegate(
        self: Arc<Self>,
        plan: &mut LogicalPlan,
        destination: &mut Destination,
        settings: &Settings,
        row_handling: Rows,
    ) -> Result<()> {
        delegate_query(&self, plan, destination, settings, row_handling)
    }

    async fn wait_for_cancellations(&self) {
        self.wait_for_cleanup().await;
    }
}

/// Replaces `plan` by a scan of the cluster job's result, and `destination` by the sink for that result.
fn delegate_query(
    client: &Arc<ClusterClient>,
    plan: &mut LogicalPlan,
    destination: &mut Destination,
    settings: &Settings,
    row_handling: Rows,
) -> Result<()> {
    if !check_tables(plan)? {
        return Ok(());
    }
    let mut output = (row_handling == Rows::Discarded).then_some(Output::Discard);
    // The client writes to all other destinations: its stdout, or a database in which a retry would duplicate rows.
    if let (Rows::Written, Some(table)) = (row_handling, &destination.table)
        && let Some(sink) = PortableSink::new(&table.spec)?
    {
        destination.sink = sink.create_sink(&table.spec)?;
        output = Some(Output::Table { sink: Box::new(sink), overwrite: table.overwrite });
    }
    if output.is_some() {
        let sink = Arc::new(CommitSink(Arc::clone(&destination.sink)));
        *destination = Destination { sink, schema: Output::create_schema(), table: None };
    }
    let result_table =
        ClusterExec::new(Arc::clone(client), Submission { query: plan.clone(), output }, settings.parallelism);
    *plan = LogicalPlanBuilder::scan("cluster", provider_as_source(Arc::new(result_table)), None)?.build()?;
    Ok(())
}

/// Rejects the tables that a cluster cannot read. Returns false if `plan` reads rows in the memory of the client, as
/// `SHOW` does.
fn check_tables(plan: &LogicalPlan) -> Result<bool> {
    let mut runs_on_cluster = true;
    plan.apply_with_subqueries(|node| {
        if let Some(stream) = StreamTable::scanned_by(node) {
            return Err(create_stream_error(&stream).into());
        }
        if let LogicalPlan::TableScan(scan) = node {
            runs_on_cluster &= !source_as_provider(&scan.source)?.is::<MemTable>();
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(runs_on_cluster)
}

fn create_stream_error(StreamTable { name, source, .. }: &StreamTable) -> Error {
    let run_locally_help = "run the script without --cluster";
    let (stream_kind, reason, help) = match (source.is_changelog(), source.is_bounded()) {
        (true, _) => ("a changelog", "its changes must stay in order, and tasks run in any order", run_locally_help),
        (false, false) => {
            ("an unbounded stream", "a stage starts only when the previous stage has ended", run_locally_help)
        }
        (false, true) => (
            "a paced stream",
            "tasks read their rows without a rate limit",
            "run the script without --cluster, or raise 'rows-per-second' to the table's number of rows",
        ),
    };
    Error::unsupported(format_args!("`{name}` is {stream_kind}, which a cluster cannot run: {reason}")).help(help)
}

/// Collects the names of the files that the executors staged, and delegates the commit to the table's sink.
#[derive(Debug)]
struct CommitSink(Arc<dyn Sink>);

#[async_trait]
impl Sink for CommitSink {
    fn accepts_changelog(&self) -> bool {
        false
    }

    async fn open(&self, _: &SinkContext) -> Result<Box<dyn SinkWriter>> {
        Ok(Box::new(StagedNameCollector(Vec::new())))
    }

    async fn prepare_commit(&self, staged: Vec<Staged>) -> Result<()> {
        self.0.prepare_commit(staged).await
    }

    async fn publish_staged(&self) -> Result<()> {
        self.0.publish_staged().await
    }

    async fn commit(&self) -> Result<()> {
        self.0.commit().await
    }

    async fn finish_commit(&self) {
        self.0.finish_commit().await;
    }

    async fn abort(&self) {
        self.0.abort().await;
    }
}

struct StagedNameCollector(Vec<Staged>);

#[async_trait]
impl SinkWriter for StagedNameCollector {
    async fn write(&mut self, changes: Changes) -> Result<()> {
        let names = changes.rows.column(0).as_string::<i32>();
        self.0.extend(names.iter().flatten().map(|name| Staged(name.to_owned())));
        Ok(())
    }

    async fn finish(self: Box<Self>) -> Result<Vec<Staged>> {
        Ok(self.0)
    }
}
