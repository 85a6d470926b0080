//! Runs queries into sinks.

mod bounded;
mod checkpoints;
mod destination;
mod executor;
mod explain;
mod pipeline;
mod progress;
mod stream;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use destination::{Destination, SinkTable};
pub use executor::BatchExecutor;
pub use explain::Explanation;
use futures::TryFutureExt;
use futures::future::{try_join, try_join_all};
pub use pipeline::Pipeline;
use pipeline::Running;
pub use progress::Progress;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use udtf_common::{Error, Result};
use udtf_connector::Staged;
use udtf_connector::blackhole::Blackhole;
use udtf_datafusion::lateral::Workers;

/// How a job is run, apart from what its SQL says.
#[derive(Clone, Debug, Default)]
pub struct JobOptions {
    /// Where checkpoints are kept, if not in the default place.
    pub state_dir: Option<PathBuf>,
    /// Whether to ignore an earlier checkpoint.
    pub fresh: bool,
    /// Ends a stream cleanly, and cuts a bounded job short.
    pub stop: CancellationToken,
    pub progress: Arc<Progress>,
    /// Where bounded queries run, if not here.
    pub executor: Option<Arc<dyn BatchExecutor>>,
}

/// Whether a job's rows are for their destinations, or only counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    Written,
    Discarded,
}

/// Pipelines that run together, share their streams and fail as one.
struct Job {
    pipelines: Vec<Running>,
    workers: Arc<Workers>,
    options: JobOptions,
}

impl Job {
    async fn new(mut pipelines: Vec<Pipeline>, rows: Rows, options: &JobOptions) -> Result<Self> {
        for pipeline in &mut pipelines {
            if rows == Rows::Discarded {
                pipeline.destination.sink = Arc::new(Blackhole);
            }
            if let Some(executor) = &options.executor {
                let Pipeline { plan, destination, planner, place, .. } = pipeline;
                let delegated = Arc::clone(executor).delegate(plan, destination, &planner.settings, rows);
                delegated.map_err(|error| error.at(place.clone()))?;
            }
        }
        let workers = Arc::<Workers>::default();
        let pipelines = try_join_all(pipelines.into_iter().map(|pipeline| pipeline.start(&workers, options))).await?;
        Ok(Self { pipelines, workers, options: options.clone() })
    }

    async fn run(self) -> Result<()> {
        let Self { pipelines, workers, options } = self;
        let sinks: Vec<_> = pipelines.iter().map(|pipeline| Arc::clone(&pipeline.query.destination.sink)).collect();
        let (streams, bounded): (Vec<_>, Vec<_>) =
            pipelines.into_iter().partition(|pipeline| pipeline.query.flow.is_some());
        let is_endless = streams.iter().any(|pipeline| pipeline.query.is_endless());
        let (streams, bounded) = (stream::run(streams, &options), bounded::run(bounded, &options));
        let is_complete = if is_endless {
            // A stop is how such a job ends, and what is complete by then must not wait for the rest or go with it.
            let lock = Mutex::new(());
            try_join(run_and_commit(streams, &lock), run_and_commit(bounded, &lock))
                .await
                .map(|(streams, bounded)| streams && bounded)
        } else {
            let all_or_none = |(streams, bounded): (Vec<Written>, Vec<Written>)| async {
                let all: Vec<_> = streams.into_iter().chain(bounded).collect();
                Ok(all.iter().all(|written| written.staged.is_some()) && commit(all).await?)
            };
            try_join(streams, bounded).and_then(all_or_none).await
        };
        let outcome = is_complete.and_then(|is_complete| is_complete.then_some(()).ok_or_else(Error::interrupted));
        workers.closed().await;
        if let Some(executor) = &options.executor {
            executor.wait_for_cancellations().await;
        }
        let outlives_stdout = sinks.iter().any(|sink| sink.outlives_stdout());
        if outcome.is_err() {
            for sink in sinks {
                sink.abort().await;
            }
        }
        match outcome {
            Err(error) if error.is_output_closed() && outlives_stdout => {
                Err(Error::io("standard output was closed before the job's other sinks had all their rows")
                    .help("read the output to its end, or redirect it to a file"))
            }
            outcome => outcome,
        }
    }
}

/// What the writers of one pipeline have left for its sink.
struct Written {
    pipeline: Arc<Running>,
    /// `None` if a stop cut a bounded result short.
    staged: Option<Vec<Staged>>,
}

/// Runs one half of a job. A failure waits for `lock`, since it would cancel a commit of the other half between steps.
async fn run_and_commit(run: impl Future<Output = Result<Vec<Written>>>, lock: &Mutex<()>) -> Result<bool> {
    let written = run.await;
    let _guard = lock.lock().await;
    commit(written?).await
}

/// Commits the results that are complete, and returns whether all were. After an error, the caller aborts every sink.
async fn commit(all: Vec<Written>) -> Result<bool> {
    let is_complete = all.iter().all(|written| written.staged.is_some());
    let mut pipelines = Vec::new();
    for Written { pipeline, staged } in all {
        if let Some(staged) = staged {
            pipeline.query.destination.sink.prepare_commit(staged).await.map_err(|error| pipeline.locate(error))?;
            pipelines.push(pipeline);
        }
    }
    for pipeline in &pipelines {
        pipeline.query.destination.sink.publish_staged().await.map_err(|error| pipeline.locate(error))?;
    }
    for pipeline in &pipelines {
        pipeline.query.destination.sink.commit().await.map_err(|error| pipeline.locate(error))?;
    }
    for pipeline in &pipelines {
        pipeline.query.destination.sink.finish_commit().await;
    }
    Ok(is_complete)
}

/// Returns a while after a stop. An endless function or a blocked stdout would never let the rows under way end.
async fn out_of_grace(stop: &CancellationToken) {
    stop.cancelled().await;
    tokio::time::sleep(Duration::from_secs(2)).await;
}

/// Runs `pipelines` as one job.
pub async fn run(pipelines: Vec<Pipeline>, options: &JobOptions) -> Result<()> {
    Job::new(pipelines, Rows::Written, options).await?.run().await
}
