//! [`TableEnvironment`]: the entry point of the Table API.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::{Stream, StreamExt};
use tokio_util::sync::CancellationToken;
use udtf_common::options::Property;
use udtf_common::script::Script;
use udtf_common::{Error, Result};
use udtf_core::TableFunction;
use udtf_core::host::{self, Function};
use udtf_engine::job;
use udtf_engine::job::{JobOptions, Pipeline};
use udtf_engine::session::{Effect, Rows, Session};
use udtf_sql::Planner;
use udtf_sql::ast::{Creation, IfExists, Insert, Kind, Lifetime, Name, Runnable};
use udtf_sql::catalog::{BoundQuery, Functions};

use super::function::find_function;
use super::{Table, TableResult, source};

/// A catalog of tables, views and functions, with settings. Clones share them.
///
/// Jobs run on the tokio runtime that awaits them, which needs its I/O and time drivers.
#[derive(Clone)]
pub struct TableEnvironment(Arc<Mutex<EnvironmentState>>);

struct EnvironmentState {
    /// An error if two linked functions have the same name. Every method that needs the session then returns it.
    session: Result<Session>,
    options: JobOptions,
}

impl Default for TableEnvironment {
    fn default() -> Self {
        Self::new()
    }
}

impl TableEnvironment {
    /// Returns an environment with every linked table function and no tables.
    pub fn new() -> Self {
        let session = Functions::linked().map(Session::new);
        Self(Arc::new(Mutex::new(EnvironmentState { session, options: JobOptions::default() })))
    }

    /// Stores the checkpoints of later jobs in `directory`.
    pub fn set_state_dir(&self, directory: impl Into<PathBuf>) {
        self.lock_state().options.state_dir = Some(directory.into());
    }

    /// `--memory-limit`: bounds the memory of the aggregates, sorts, windows and joins of later jobs. Environments
    /// without a limit of their own share the default one.
    pub fn set_memory_limit(&self, limit_bytes: u64) -> Result<()> {
        self.with_session(|session| {
            session.set_memory_limit(limit_bytes);
            Ok(())
        })
    }

    /// `SET key = value`
    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        self.with_session(|session| session.set(Property::new(key, value)))
    }

    /// `ADD JAR library`: adds the functions of a plug-in.
    pub fn load(&self, library: impl AsRef<Path>) -> Result<()> {
        self.with_session(|session| session.catalog_mut().functions.load(library.as_ref()).map(drop))
    }

    /// Stops this environment's running jobs as Ctrl-C does: streams stop reading and their sinks are flushed.
    pub fn stop(&self) {
        std::mem::replace(&mut self.lock_state().options.stop, CancellationToken::new()).cancel();
    }

    /// Runs each statement in `sql` to completion. Only the last statement may return rows, which become the result.
    pub async fn execute_sql(&self, sql: &str) -> Result<TableResult> {
        let mut statements = udtf_sql::parser::parse(&Script::new("SQL", sql))?.into_iter().peekable();
        while let Some(statement) = statements.next() {
            let place = statement.place.clone();
            let rows = match self.with_session(|session| session.apply(statement))? {
                Effect::None => continue,
                Effect::Inserts(pipelines) => {
                    job::run(pipelines, &self.create_job_options()).await?;
                    continue;
                }
                _ if statements.peek().is_some() => {
                    return Err(Error::unsupported("only the last statement may return rows").at(place));
                }
                Effect::Rows(rows) => *rows,
                Effect::Explain(explanation) => Rows::lines(
                    &self.snapshot_planner()?,
                    "plan",
                    explanation.lines(&self.create_job_options()).await?,
                )?,
            };
            return TableResult::new(rows, self.create_job_options());
        }
        Ok(TableResult::empty())
    }

    /// Returns the table for `sql`, which must be exactly one query.
    pub async fn sql_query(&self, sql: &str) -> Result<Table> {
        let mut statements = udtf_sql::parser::parse(&Script::new("SQL", sql))?.into_iter();
        match (statements.next().map(|statement| statement.kind), statements.next()) {
            (Some(Kind::Run(Runnable::Query(query))), None) => Table::new(self, BoundQuery::new(query)),
            _ => Err(Error::plan("`sql_query` takes one query").help("pass other statements to `execute_sql`")),
        }
    }

    /// Returns the table or view called `name`.
    pub async fn from(&self, name: &str) -> Result<Table> {
        let planner = self.snapshot_planner()?;
        let name = parse_relation_name(name, &planner);
        Table::new(self, planner.catalog.named(&name)?.select_all(&name.name))
    }

    /// Returns a bounded table of `batches`, which must all have the same schema.
    pub fn from_batches(&self, batches: impl IntoIterator<Item = RecordBatch>) -> Result<Table> {
        let relation = source::create_batch_relation(
            batches.into_iter().collect(),
            self.snapshot_planner()?.settings.parallelism,
        )?;
        Table::new(self, relation.select_all("batches"))
    }

    /// Returns an unbounded table that reads the stream `batches`. Only one job can read it, with any number of
    /// queries.
    pub fn from_stream<E: std::fmt::Display>(
        &self,
        schema: SchemaRef,
        batches: impl Stream<Item = Result<RecordBatch, E>> + Send + 'static,
    ) -> Result<Table> {
        let relation = source::create_stream_relation(&schema, batches.map(|batch| batch.map_err(Error::io)));
        Table::new(self, relation.select_all("stream"))
    }

    /// Registers `table` as the view `name`, for SQL and [`Self::from`].
    pub fn create_temporary_view(&self, name: &str, table: &Table) -> Result<()> {
        let creation = Creation {
            name: parse_relation_name(name, &self.snapshot_planner()?),
            lifetime: Lifetime::Temporary,
            if_exists: IfExists::Fail,
        };
        self.with_session(|session| session.create_relation(&creation, table.query.clone().into()).map(drop))
    }

    /// Registers a `#[table_function]` fn item as `name`, for SQL and [`call`](crate::call).
    pub fn create_temporary_system_function<F: 'static>(&self, name: &str, function: F) -> Result<()> {
        self.register_function(name, find_function(function)?)
    }

    /// Registers a `#[table_function]` impl as `name`. `factory` creates its instances.
    pub fn create_temporary_system_function_with<T: TableFunction>(
        &self,
        name: &str,
        factory: impl Fn() -> T + Send + Sync + 'static,
    ) -> Result<()> {
        self.register_function(name, host::function_with(factory))
    }

    /// Returns an empty set of inserts that will run as one job.
    pub fn create_statement_set(&self) -> StatementSet {
        StatementSet { environment: self.clone(), pipelines: Vec::new() }
    }

    fn register_function(&self, name: &str, function: Arc<Function>) -> Result<()> {
        let creation =
            Creation { name: Name::new(name), lifetime: Lifetime::TemporarySystem, if_exists: IfExists::Fail };
        self.with_session(|session| session.catalog_mut().functions.declare("", &creation, function))
    }

    pub(super) fn snapshot_planner(&self) -> Result<Planner> {
        self.with_session(|session| Ok(session.planner.clone()))
    }

    pub(super) fn create_job_options(&self) -> JobOptions {
        JobOptions { progress: Arc::default(), ..self.lock_state().options.clone() }
    }

    fn with_session<T>(&self, action: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        action(self.lock_state().session.as_mut().map_err(|error| error.clone())?)
    }

    fn lock_state(&self) -> MutexGuard<'_, EnvironmentState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Parses `name` as `database.table` if that database exists, and otherwise as an unqualified name that may contain
/// dots.
fn parse_relation_name(name: &str, planner: &Planner) -> Name {
    match name.split_once('.') {
        Some((database, table)) if planner.catalog.databases.contains(database) => {
            Name { database: Some(database.to_owned()), ..Name::new(table) }
        }
        _ => Name::new(name),
    }
}

/// Inserts that run as one job, in which each stream is read once.
#[must_use]
pub struct StatementSet {
    environment: TableEnvironment,
    pipelines: Vec<Pipeline>,
}

impl StatementSet {
    /// Adds an insert of `table` into the table called `sink`.
    pub fn add_insert(mut self, sink: &str, table: &Table) -> Result<Self> {
        let insert = Insert::new(parse_relation_name(sink, &self.environment.snapshot_planner()?), table.query.clone());
        self.pipelines.push(self.environment.with_session(|session| session.plan_insert(&insert))?);
        Ok(self)
    }

    /// Adds an `INSERT` statement.
    pub fn add_insert_sql(self, sql: &str) -> Result<Self> {
        udtf_sql::parser::parse(&Script::new("SQL", sql))?.into_iter().try_fold(self, |set, statement| match statement
            .kind
        {
            Kind::Run(inserts @ Runnable::Inserts(_)) => set.add_inserts(inserts),
            _ => Err(Error::plan("a statement set accepts only INSERT statements").at(statement.place)),
        })
    }

    fn add_inserts(mut self, inserts: Runnable) -> Result<Self> {
        self.pipelines.extend(self.environment.with_session(|session| session.pipelines(inserts))?);
        Ok(self)
    }

    /// Runs the job, and returns when its input ends.
    pub async fn execute(self) -> Result<()> {
        job::run(self.pipelines, &self.environment.create_job_options()).await
    }
}
