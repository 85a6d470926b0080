//! When a streaming job takes a checkpoint, and which one is its own.

use std::path::Path;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use udtf_common::Result;
use udtf_core::types::TypeKind;
use udtf_sql::Planner;
use udtf_state::{JobIdentity, SourcePosition, Store};
use udtf_stream::StreamTable;

use super::stream::Writer;
use super::{JobOptions, Pipeline, Running};

const DEFAULT_DIR: &str = ".udtf";
const DEFAULT_INTERVAL: Duration = Duration::from_secs(10);
/// How often a checkpoint is taken while that forces no sink to flush early.
const FREE_INTERVAL: Duration = Duration::from_secs(1);

pub struct Checkpoints {
    pub store: Store,
    /// One for each resumable source; `None` while rows have come that no position accounts for.
    pub positions: Vec<Option<SourcePosition>>,
    /// Whether a batch from beyond `positions` is on its way to the sinks.
    pub in_batch: bool,
    committed: Vec<SourcePosition>,
    taken: Instant,
    interval: Duration,
}

impl Checkpoints {
    /// `None` unless the job can resume, and either writes to a database or was given a folder for its state.
    pub async fn open(sources: &[StreamTable], pipelines: &[Running], options: &JobOptions) -> Result<Option<Self>> {
        let writer = pipelines.iter().find(|pipeline| pipeline.query.destination.sink.database_address().is_some());
        let named_after = writer.or(pipelines.first().filter(|_| options.state_dir.is_some()));
        let Some(pipeline) = named_after.filter(|_| !sources.is_empty()) else { return Ok(None) };
        let path = options.state_dir.as_deref().unwrap_or(Path::new(DEFAULT_DIR)).join(file_name(pipeline));
        let store = Store::open(path.clone(), build_identity(sources, pipelines), options.fresh).await?;
        let mut positions = Vec::new();
        for index in 0..sources.len() {
            positions.push(store.position(index).await?);
        }
        let origin =
            if positions.iter().all(Option::is_none) { "starting anew, with checkpoints in" } else { "going on from" };
        tracing::info!("{origin} {}", path.display());
        let interval = pipeline.query.planner.settings.checkpoint_interval.unwrap_or(DEFAULT_INTERVAL);
        Ok(Some(Self { store, positions, in_batch: false, committed: Vec::new(), taken: Instant::now(), interval }))
    }

    /// Call between two source batches, as for [`Self::take`].
    pub async fn take_if_due(&mut self, writers: &[Writer]) -> Result<()> {
        let mut is_free = true;
        for writer in writers {
            is_free &= !writer.lock().await.holds_rows();
        }
        let interval = if is_free { self.interval.min(FREE_INTERVAL) } else { self.interval };
        if self.taken.elapsed() >= interval { self.take(writers).await } else { Ok(()) }
    }

    pub async fn take(&mut self, writers: &[Writer]) -> Result<()> {
        self.commit(writers, false).await
    }

    /// After this the job writes nothing.
    pub async fn take_final(&mut self, writers: &[Writer]) -> Result<()> {
        self.commit(writers, true).await
    }

    /// If a query has failed on a batch, stops in order just before that batch.
    pub async fn salvage(&mut self, writers: &[Writer]) -> Result<()> {
        for writer in writers {
            if !self.in_batch || !writer.lock().await.rewind() {
                return Ok(());
            }
        }
        self.take_final(writers).await
    }

    async fn commit(&mut self, writers: &[Writer], is_final: bool) -> Result<()> {
        for writer in writers {
            writer.lock().await.flush().await?;
        }
        let positions: Option<Vec<_>> = self.positions.iter().cloned().collect();
        if let Some(positions) = positions.filter(|positions| is_final || *positions != self.committed) {
            self.store.commit(&positions, is_final).await?;
            self.committed = positions;
        }
        self.taken = Instant::now();
        Ok(())
    }
}

/// After the job's name or else the table it writes, so that an edited job meets its old checkpoint and is refused.
fn file_name(pipeline: &Running) -> String {
    let table = || pipeline.query.destination.table.as_ref().map(|table| table.spec.name.clone());
    let name =
        pipeline.query.planner.settings.job_name.clone().or_else(|| pipeline.query.destination.sink.database_address());
    let name = name.or_else(table).unwrap_or_else(|| "query".to_owned());
    let words: Vec<&str> =
        name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    format!("{:.48}-{}.redb", words.join("-"), hex::encode(&Sha256::digest(&name)[..4]))
}

fn build_identity(sources: &[StreamTable], pipelines: &[Running]) -> JobIdentity {
    let mut identity = JobIdentity::default();
    let mut has_instants = false;
    for table in sources {
        identity.add_source(&table.source.checkpoint_identity().unwrap_or_default(), &table.primary_key);
        let types = table.schema.fields().iter().filter_map(|field| udtf_core::schema::sql_type(field.data_type()));
        has_instants |= types.into_iter().any(|kind| matches!(kind, TypeKind::TimestampLtz(_)));
    }
    for Pipeline { plan, destination, planner: Planner { settings, .. }, .. } in
        pipelines.iter().map(|pipeline| &pipeline.query)
    {
        identity.add_query(destination.sink.database_address().as_deref(), &settings.job_parameters);
        if let Some(table) = &destination.table {
            let columns = table.spec.columns.iter().map(|column| (column.name.as_str(), &column.ty));
            identity.add_sink_table(columns, &table.spec.primary_key, table.on_conflict);
        }
        identity.add_plan(plan.display_indent(), has_instants.then(|| settings.time_zone.name()));
    }
    identity
}
