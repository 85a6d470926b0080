//! Runs a script's statements sequentially, with signal handling and a status line.

use std::io::IsTerminal;
use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;
use udtf_common::script::Script;
use udtf_common::{Error, ErrorKind, Result};
use udtf_engine::job;
use udtf_engine::job::{JobOptions, Pipeline};
use udtf_engine::session::{Effect, Rows, Session};
use udtf_sql::ast::Statement;

use super::STACK_SIZE_BYTES;
use super::status_line::{clear_status_line, create_progress, show_progress};
use crate::results::{ResultFormat, plan_printing};

pub struct Runner {
    pub session: Session,
    format: ResultFormat,
    options: JobOptions,
    runtime: &'static Runtime,
    /// If true, jobs that write only to stdout are skipped.
    is_stdout_closed: bool,
}

impl Runner {
    pub fn new(session: Session, format: ResultFormat, options: JobOptions) -> Result<Self> {
        Ok(Self { session, format, options, runtime: create_runtime()?, is_stdout_closed: false })
    }

    /// Runs `script` until it ends, a statement fails or a signal interrupts it.
    pub fn run_script(&mut self, script: &Arc<Script>) -> Result<()> {
        let statements = udtf_sql::parser::parse(script)?;
        let stop = CancellationToken::new();
        self.options.stop = stop.clone();
        let result = self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = wait_for_second_interrupt(&stop) => {
                    Err(Error::with_kind(ErrorKind::Interrupted, "interrupted twice, so the sinks were not flushed"))
                }
                result = self.run_statements(statements) => result,
            }
        });
        clear_status_line();
        result.and_then(|()| if self.is_stdout_closed { Err(Error::output_closed()) } else { Ok(()) })
    }

    /// Flink submits an unbounded job asynchronously and continues with the next statement. Here unbounded pipelines
    /// are deferred to the end of the script and run as one job, so that they share their sources.
    async fn run_statements(&mut self, statements: Vec<Statement>) -> Result<()> {
        let mut unbounded_pipelines = Vec::new();
        for statement in statements {
            let pipelines = match self.session.apply(statement)? {
                Effect::None => continue,
                _ if self.options.stop.is_cancelled() => return Err(create_interrupted_error()),
                Effect::Inserts(pipelines) => pipelines,
                Effect::Rows(rows) => vec![plan_printing(*rows, self.format)?],
                Effect::Explain(explanation) => {
                    let plan = Rows::lines(&self.session.planner, "plan", explanation.lines(&self.options).await?)?;
                    // An unbounded EXPLAIN ANALYZE ends with Ctrl-C, so printing its plan must ignore the stop token.
                    let result = job::run(vec![plan_printing(plan, self.format)?], &JobOptions::default()).await;
                    self.record_closed_stdout(result)?;
                    Vec::new()
                }
            };
            if pipelines.iter().any(Pipeline::is_endless) && !self.session.planner.settings.dml_sync {
                unbounded_pipelines.extend(pipelines);
            } else {
                self.run_job(pipelines).await?;
            }
        }
        self.run_job(unbounded_pipelines).await
    }

    async fn run_job(&mut self, pipelines: Vec<Pipeline>) -> Result<()> {
        if pipelines.is_empty() || self.is_stdout_closed && !pipelines.iter().any(Pipeline::outlives_stdout) {
            return Ok(());
        }
        if self.options.stop.is_cancelled() {
            return Err(create_interrupted_error());
        }
        let options = JobOptions { progress: Arc::new(create_progress()), ..self.options.clone() };
        let result = tokio::select! {
            result = job::run(pipelines, &options) => result,
            never = show_progress(&options.progress), if std::io::stderr().is_terminal() => match never {},
        };
        clear_status_line();
        self.record_closed_stdout(result)
    }

    fn record_closed_stdout(&mut self, result: Result<()>) -> Result<()> {
        match result {
            Err(error) if error.is_output_closed() => self.is_stdout_closed = true,
            result => result?,
        }
        Ok(())
    }
}

fn create_interrupted_error() -> Error {
    Error::with_kind(ErrorKind::Interrupted, "interrupted before all statements of the script had run")
}

/// Returns a runtime that is never shut down, so that a blocked task, such as a write to stdout, cannot delay the exit.
pub fn create_runtime() -> Result<&'static Runtime> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_SIZE_BYTES / 8).enable_all().build();
    Ok(Box::leak(Box::new(
        runtime.map_err(|cause| Error::from_source(ErrorKind::Io, cause).context("cannot start the async runtime"))?,
    )))
}

/// Cancels `stop` at the first Ctrl-C or SIGTERM, and returns at the second.
async fn wait_for_second_interrupt(stop: &CancellationToken) {
    wait_for_interrupt().await;
    stop.cancel();
    wait_for_interrupt().await;
}

/// Completes at the next Ctrl-C or SIGTERM.
pub async fn wait_for_interrupt() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = terminate.recv() => return,
            Ok(()) = tokio::signal::ctrl_c() => return,
        }
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
