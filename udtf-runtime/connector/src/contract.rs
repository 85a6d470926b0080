//! What a connector is. It knows its table and nothing of queries or functions.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::datatypes::{Schema, SchemaRef};
use async_trait::async_trait;
use futures::stream::BoxStream;
use udtf_common::changes::{Changes, OnConflict};
use udtf_common::options::Options;
use udtf_common::settings::Settings;
use udtf_common::{Error, Result};
use udtf_core::schema::arrow_field;
use udtf_core::types::{RowField, SqlType};
use udtf_state::{SinkState, SourcePosition};

use crate::scan::DynScan;

/// Makes sources and sinks from table definitions, without I/O, so that `udtf check` needs no server.
///
/// The caller rejects every option that the connector has not asked for.
pub trait Connector: Sync {
    fn source(&self, table: &TableSpec) -> Result<Source> {
        Err(Error::config(format_args!("table `{}` cannot be read: its connector only writes", table.name)))
    }

    fn sink(&self, table: &TableSpec) -> Result<Arc<dyn Sink>> {
        Err(Error::config(format_args!("table `{}` cannot be written: its connector only reads", table.name)))
    }
}

/// A table as its connector sees it: without computed columns.
#[derive(Debug)]
pub struct TableSpec {
    pub name: String,
    pub columns: Vec<Column>,
    /// Indices into `columns`; empty without a key.
    pub primary_key: Vec<usize>,
    /// Indices into `columns`, from `PARTITIONED BY`.
    pub partition_keys: Vec<usize>,
    pub options: Options,
    pub settings: Settings,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    pub ty: SqlType,
    /// The key of a `METADATA` column. A connector refuses the keys that it cannot fill.
    pub metadata: Option<String>,
}

impl TableSpec {
    /// The schema of every batch that is read from or written to the table.
    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(
            self.columns.iter().map(|column| arrow_field(&column.name, &column.ty)).collect::<Vec<_>>(),
        ))
    }
}

pub enum Source {
    /// Bounded inserts that can be read in any order, on many cores.
    Table(Arc<dyn DynScan>),
    /// Rows whose order or timing matters.
    Stream(Arc<dyn StreamSource>),
}

/// A source that is opened once for a job, however many of its queries read it.
#[async_trait]
pub trait StreamSource: Debug + Send + Sync {
    /// Whether the stream ends by itself.
    fn is_bounded(&self) -> bool;

    /// Whether it yields kinds other than `+I`.
    fn is_changelog(&self) -> bool;

    /// Starts reading. Dropping the stream stops it.
    async fn open(&self) -> Result<BoxStream<'static, Result<SourceBatch>>>;

    /// The text that identifies the source in checkpoints, or `None` if it reports no positions. It must be the same in
    /// every release, and omit whatever may change between runs, such as addresses and passwords.
    fn checkpoint_identity(&self) -> Option<String> {
        None
    }

    /// Whether it reports positions.
    fn is_resumable(&self) -> bool {
        self.checkpoint_identity().is_some()
    }

    /// Like [`Self::open`], but goes on from where an earlier run was if that is given.
    async fn open_at(&self, _from: Option<Resumption<'_>>) -> Result<Opened> {
        Ok(Opened { batches: self.open().await?, position: None, identity: None })
    }
}

#[derive(Clone, Copy)]
pub struct Resumption<'a> {
    pub position: &'a SourcePosition,
    /// Whether the sinks may hold rows from beyond the position, as they may unless that run ended in order.
    pub sinks_are_ahead: bool,
}

pub struct Opened {
    pub batches: BoxStream<'static, Result<SourceBatch>>,
    /// Before the first batch.
    pub position: Option<SourcePosition>,
    /// `None` where the declaration must be taken on trust.
    pub identity: Option<RowIdentity>,
}

/// What tells a source's rows apart.
pub struct RowIdentity {
    /// How each part of the declared key is compared; `None` if two live rows could share that key.
    pub key: Option<Vec<KeyEquality>>,
    /// The columns in which a retraction can differ from its insert, each with the error for a sink that compares rows.
    pub varying_columns: Vec<(usize, Error)>,
}

#[derive(Clone, Debug)]
pub enum KeyEquality {
    Exact,
    Collation(String),
}

/// What a stream yields, as soon as its input pauses. Both halves of an update are in the same one.
pub struct SourceBatch {
    pub changes: Changes,
    /// After this batch, if the source could go on from there.
    pub position: Option<SourcePosition>,
}

impl From<Changes> for SourceBatch {
    fn from(changes: Changes) -> Self {
        Self { changes, position: None }
    }
}

#[async_trait]
pub trait Sink: Debug + Send + Sync {
    /// Whether it takes kinds other than `+I`.
    fn accepts_changelog(&self) -> bool;

    /// Whether a bounded job may open one writer for each partition, instead of one in all.
    fn is_parallel(&self) -> bool {
        false
    }

    /// Whether it honours [`SinkContext::overwrite`].
    fn can_overwrite(&self) -> bool {
        false
    }

    /// Whether its rows go to the terminal, where a status line must make way for them.
    fn prints(&self) -> bool {
        false
    }

    /// Whether it must get its rows even if stdout is closed. Only a sink that prints there need not.
    fn outlives_stdout(&self) -> bool {
        true
    }

    /// The database table that it writes, with no password. Such a table outlives the job, which so needs checkpoints.
    fn database_address(&self) -> Option<String> {
        None
    }

    async fn open(&self, context: &SinkContext) -> Result<Box<dyn SinkWriter>>;

    /// Receives what the writers staged, once all of them have finished, and changes nothing yet.
    ///
    /// This is the first of four steps. Every sink of a job completes one step before any starts the next.
    async fn prepare_commit(&self, _staged: Vec<Staged>) -> Result<()> {
        Ok(())
    }

    /// Moves the staged data to its final location, and removes no existing data.
    async fn publish_staged(&self) -> Result<()> {
        Ok(())
    }

    /// Makes the new data visible in place of what it overwrites. [`Self::abort`] can still undo this.
    async fn commit(&self) -> Result<()> {
        Ok(())
    }

    /// Deletes what [`Self::abort`] would have needed. The job has succeeded, so a failure is only reported.
    async fn finish_commit(&self) {}

    /// Rolls back the steps before [`Self::finish_commit`], and removes what the writers left behind.
    async fn abort(&self) {}
}

/// What a writer is told of its job.
#[derive(Clone, Debug, Default)]
pub struct SinkContext {
    /// Which of the sink's writers this is, from 0.
    pub partition: usize,
    /// How many writers of the sink run in this process at once, or 0 if that is unknown.
    pub writer_count: usize,
    /// Whether kinds other than `+I` may arrive.
    pub changelog: bool,
    /// Whether the job may never end, so that the writer must publish as it goes.
    pub unbounded: bool,
    /// Whether the statement is `INSERT OVERWRITE`.
    pub overwrite: bool,
    pub upsert: UpsertContext,
}

/// What a sink with a key needs in order to settle which of several rows holds it.
#[derive(Clone, Debug, Default)]
pub struct UpsertContext {
    pub on_conflict: Option<OnConflict>,
    /// The columns that are copies of a key that no two live source rows share.
    pub origin_key: Option<Vec<(usize, KeyEquality)>>,
    /// Why a retraction cannot be found by comparing whole rows, if it cannot.
    pub unrepeatable: Option<Error>,
    /// Where to keep what must commit with the job's checkpoints, if it takes any.
    pub state: Option<SinkState>,
}

/// The name of something that a writer has written and that only [`Sink::commit`] makes visible.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Staged(pub String);

/// Takes the rows of one partition. It is dropped unfinished if the job fails.
#[async_trait]
pub trait SinkWriter: Send {
    async fn write(&mut self, changes: Changes) -> Result<()>;

    /// On a stream: all that came of the source batches so far has been written, so no update is half done.
    /// Also called every 50 ms or so while the stream is quiet.
    async fn boundary(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether [`Self::flush`] would write rows before their time.
    fn holds_rows(&self) -> bool {
        false
    }

    /// At a boundary, before a checkpoint: makes everything written so far last, since it will not come again.
    async fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// A query has failed: forgets the rows since the last boundary. Returns false if some are in a database already.
    fn rewind(&mut self) -> bool {
        true
    }

    /// The input has ended, or the user has stopped a stream.
    async fn finish(self: Box<Self>) -> Result<Vec<Staged>>;
}

/// Equal for the scans that a job serves from one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceId(u64);

impl SourceId {
    /// Returns an id that no other source has.
    #[expect(clippy::new_without_default, reason = "each call gives a different value")]
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl TableSpec {
    /// For the connectors that have no metadata.
    pub fn refuse_metadata(&self) -> Result<()> {
        match self.columns.iter().find(|column| column.metadata.is_some()) {
            Some(column) => Err(Error::config(format_args!(
                "column `{}` of table `{}` is METADATA, and this connector has none",
                column.name, self.name
            ))),
            None => Ok(()),
        }
    }
}

impl Column {
    pub fn field(&self) -> RowField {
        RowField::new(&self.name, self.ty.clone())
    }
}
