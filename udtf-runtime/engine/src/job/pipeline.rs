//! One query on its way to one sink: first checked and optimized, which needs no I/O, then given its operators.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::execution::{SessionState, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use udtf_common::changes::Changes;
use udtf_common::script::SourceSpan;
use udtf_common::settings::{RuntimeMode, UpsertMaterialize};
use udtf_common::{Error, Result};
use udtf_connector::{SinkContext, SinkWriter, UpsertContext};
use udtf_datafusion::lateral::{TuneConsumers, Workers};
use udtf_datafusion::memory::track_buffers;
use udtf_sql::Planner;
use udtf_sql::optimizer::{OrderNeed, optimize, order_need};
use udtf_stream::{Feed, OriginKey, StreamProperties, split_kinds};

use super::{Destination, JobOptions, Progress};

pub struct Pipeline {
    pub(super) plan: LogicalPlan,
    /// `None` for a bounded plan that DataFusion runs.
    pub(super) flow: Option<StreamProperties>,
    pub(super) destination: Destination,
    pub(super) planner: Planner,
    pub(super) place: Option<SourceSpan>,
}

impl Pipeline {
    pub fn new(
        planner: &Planner,
        plan: &LogicalPlan,
        destination: Destination,
        place: Option<SourceSpan>,
    ) -> Result<Self> {
        let checked = || {
            let plan = optimize(plan, &planner.state)?;
            let (flow, planner, place) = (StreamProperties::of(&plan)?, planner.clone(), place.clone());
            let pipeline = Self { plan, flow, destination, planner, place };
            pipeline.check().map(|()| pipeline)
        };
        checked().map_err(|error| error.at(place))
    }

    /// Whether only Ctrl-C or a failure ends it.
    pub fn is_endless(&self) -> bool {
        self.flow.as_ref().is_some_and(|flow| flow.endless_source.is_some())
    }

    /// Whether its rows are needed even if stdout is closed.
    pub fn outlives_stdout(&self) -> bool {
        self.destination.sink.outlives_stdout()
    }

    pub fn is_changelog(&self) -> bool {
        self.flow.as_ref().is_some_and(|flow| flow.changelog_source.is_some())
    }

    fn check(&self) -> Result<()> {
        let Some(flow) = &self.flow else { return Ok(()) };
        if let (Some(source), RuntimeMode::Batch) = (&flow.endless_source, self.planner.settings.runtime_mode) {
            return Err(Error::config(format_args!("`{source}` is unbounded, which batch mode does not allow"))
                .help("SET 'execution.runtime-mode' = 'streaming'"));
        }
        let all_columns = 0..self.destination.schema.fields().len();
        let (Some(source), Some(table)) = (&flow.changelog_source, &self.destination.table) else {
            return flow.check_repeatable(all_columns);
        };
        let spec = &table.spec;
        if !self.destination.sink.accepts_changelog() {
            return Err(Error::unsupported(format_args!(
                "`{}` only takes inserts, but the query passes on the updates and deletes of `{source}`",
                spec.name
            ))
            .help("print takes them, and so does a jdbc table with a PRIMARY KEY"));
        }
        // A sink that is keyed like the source finds the row to retract by its key alone.
        let origin = flow.origin_key(&spec.primary_key);
        let by_key = origin.is_some_and(|origin| origin.columns.iter().all(|column| spec.primary_key.contains(column)));
        if by_key && spec.settings.upsert_materialize != UpsertMaterialize::Force {
            flow.check_repeatable(spec.primary_key.iter().copied())
        } else {
            flow.check_repeatable(all_columns)
        }
    }

    pub(super) async fn start(self, workers: &Arc<Workers>, options: &JobOptions) -> Result<Running> {
        let state = self.tuned_state(workers)?;
        let planned = match self.flow {
            Some(_) => udtf_stream::plan(&self.plan, &state).await,
            None => {
                let exec = state.query_planner().create_physical_plan(&self.plan, &state).await;
                // Not one of the session's rules, because a cluster shares those and cannot send the result.
                exec.and_then(track_buffers)
                    .and_then(|exec| TuneConsumers.optimize(exec, state.config_options()))
                    .map(|exec| (exec, Vec::new()))
            }
        };
        let (exec, feeds) = planned.map_err(|error| Error::from(error).at(self.place.clone()))?;
        options.progress.watch(&exec);
        Ok(Running { query: self, exec, feeds, context: state.task_ctx(), progress: Arc::clone(&options.progress) })
    }

    fn tuned_state(&self, workers: &Arc<Workers>) -> Result<SessionState> {
        let need = order_need(&self.plan, self.planner.settings.parallelism.is_some())?;
        let mut state = self.planner.state.as_ref().clone();
        state.config_mut().set_extension(Arc::clone(workers));
        let options = state.config_mut().options_mut();
        options.optimizer.enable_round_robin_repartition = need == OrderNeed::None;
        if need == OrderNeed::Whole {
            options.execution.target_partitions = 1;
        }
        Ok(state)
    }
}

/// A pipeline with its operators.
pub(super) struct Running {
    pub query: Pipeline,
    pub exec: Arc<dyn ExecutionPlan>,
    pub feeds: Vec<Feed>,
    pub context: Arc<TaskContext>,
    progress: Arc<Progress>,
}

impl Running {
    /// The sink's columns that are copies of a source's primary key.
    pub fn origin_key(&self) -> Option<OriginKey> {
        self.query.flow.as_ref()?.origin_key(&self.query.destination.table.as_ref()?.spec.primary_key)
    }

    pub fn sink_context(&self, partition: usize) -> SinkContext {
        SinkContext {
            partition,
            writer_count: 1,
            changelog: self.query.is_changelog(),
            unbounded: self.query.is_endless(),
            overwrite: self.query.destination.table.as_ref().is_some_and(|table| table.overwrite),
            upsert: UpsertContext {
                on_conflict: self.query.destination.table.as_ref().and_then(|table| table.on_conflict),
                ..UpsertContext::default()
            },
        }
    }

    /// Hands one batch of the plan's output to its sink.
    pub async fn write(&self, batch: RecordBatch, writer: &mut dyn SinkWriter) -> Result<()> {
        let changes = if self.query.is_changelog() { split_kinds(batch) } else { Changes::inserts(batch) };
        let changes = self.query.destination.conform(changes)?;
        if changes.rows.num_rows() == 0 {
            return Ok(());
        }
        self.progress.add_written(changes.rows.num_rows(), self.query.destination.sink.prints());
        writer.write(changes).await
    }

    /// Points `error` at this pipeline's statement.
    pub fn locate(&self, error: impl Into<Error>) -> Error {
        error.into().at(self.query.place.clone())
    }
}
