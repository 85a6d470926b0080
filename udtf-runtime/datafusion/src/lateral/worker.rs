//! The thread on which one instance of a function lives, from `open` to `close`.
//!
//! A call may emit without end, so its rows must leave while it runs, and that takes a stack of its own. It also keeps
//! a function that blocks off tokio's workers. The thread polls its own input, so that a batch is scanned on the core
//! that is about to read it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::ColumnarValue;
use futures::StreamExt;
use tokio::runtime::Handle;
use tokio::sync::watch;
use udtf_common::{Error, Result};
use udtf_core::FunctionContext;
use udtf_core::host::{self, Argument, Consumer, Control, Kernel};

use super::exec::{JoinSpec, Origin};
use super::fused::Fused;
use super::handoff::{Event, Handoff};
use super::joiner::{Joiner, convert_panic};
use super::report::Reporter;
use super::unnest::Unnest;
use super::{Callee, placement};

/// For the function, and for polling the plan below it. Only what is used is mapped.
const STACK_BYTES: usize = 32 << 20;

/// The function threads of one job. It lives in the session's configuration.
#[derive(Debug, Default)]
pub struct Workers(watch::Sender<()>);

impl Workers {
    /// Gives functions that were stopped the time to `close`, but does not hang on one that is stuck.
    pub async fn closed(&self) {
        if tokio::time::timeout(Duration::from_secs(2), self.0.closed()).await.is_err() {
            tracing::warn!("a table function is still running, and the job ends without waiting for its `close`");
        }
    }
}

pub struct Worker {
    pub spec: Arc<JoinSpec>,
    pub input: SendableRecordBatchStream,
    pub fused: Option<Fused>,
    pub partition: usize,
    pub partitions: usize,
    pub chunk_rows: usize,
    pub reporter: Reporter,
    pub workers: Option<Arc<Workers>>,
}

impl Worker {
    pub fn start(mut self, handoff: Arc<Handoff>, control: Control) -> Result<()> {
        // Not tokio's blocking pool: file reads would starve there, and a stuck function would hang shutdown.
        let thread = std::thread::Builder::new().name(self.spec.call.name().to_owned()).stack_size(STACK_BYTES);
        let runtime = Handle::current();
        let alive = self.workers.as_ref().map(|workers| workers.0.subscribe());
        let spawned = thread.spawn(move || {
            if self.partitions > 1 {
                placement::spread();
            }
            let _input_and_async_evals_run_here = runtime.enter();
            let outcome = catch_unwind(AssertUnwindSafe(|| self.run(&handoff, control)));
            let outcome = outcome.unwrap_or_else(|payload| Err(convert_panic(&self.spec, &*payload)));
            let failed = outcome.is_err();
            let _ = handoff.send(Event::End(outcome));
            handoff.wake();
            // To a stream's source, letting go of the input means that its batch is through. The failure must come first.
            if failed {
                handoff.wait_until_closed();
            }
            drop((self, alive));
        });
        spawned
            .map(drop)
            .map_err(|cause| Error::resources_exhausted(cause).context("cannot start a thread for a table function"))
    }

    fn run(&mut self, handoff: &Arc<Handoff>, control: Control) -> Result<()> {
        let read = self.spec.columns_read();
        let built = read.filter_map(|origin| if let Origin::Call(index) = origin { Some(index) } else { None });
        let built = Vec::from_iter(built.collect::<BTreeSet<_>>());
        let (spec, left, metrics) = (Arc::clone(&self.spec), self.input.schema(), self.reporter.baseline());
        let joiner = Joiner::new(spec, &left, built.clone(), Arc::clone(handoff), self.fused.take(), metrics);
        let joiner = Rc::new(RefCell::new(joiner));
        let consumer = Rc::clone(&joiner);
        let mut kernel =
            self.open(built, Box::new(move |chunk| consumer.borrow_mut().accept(chunk)), control.clone())?;

        let outcome = loop {
            let step = self.step(kernel.as_mut(), &joiner, handoff);
            self.reporter.publish(kernel.report());
            if !matches!(step, Ok(ControlFlow::Continue(()))) {
                break step;
            }
        };
        let closed = kernel.close().map_err(Error::function);
        if let (Err(error), true) = (&closed, control.is_stopped()) {
            tracing::warn!("{}", error);
        }
        outcome.and(closed)?;
        if control.is_stopped() { Ok(()) } else { joiner.borrow_mut().end_input() }
    }

    fn open(&self, columns: Vec<usize>, consumer: Box<dyn Consumer>, control: Control) -> Result<Box<dyn Kernel>> {
        let call = &self.spec.call;
        match &call.callee {
            Callee::Unnest(_) => Ok(Box::new(Unnest { columns, chunk_rows: self.chunk_rows, consumer })),
            Callee::Function { function, binding } => {
                let context = FunctionContext::new(call.job_parameters.clone(), self.partition, self.partitions);
                let (binding, chunk_rows, on_error) = (binding.clone(), self.chunk_rows, call.on_error);
                let call = host::Call { binding, columns, chunk_rows, on_error, context, control };
                function.open(call, consumer).map_err(Error::function)
            }
        }
    }

    /// Joins one input batch, or at the input's end runs `finish`. Breaks when there is nothing more to do.
    fn step(
        &mut self,
        kernel: &mut dyn Kernel,
        joiner: &RefCell<Joiner>,
        handoff: &Handoff,
    ) -> Result<ControlFlow<()>> {
        let ControlFlow::Continue(batch) = self.next_batch(handoff)? else { return Ok(ControlFlow::Break(())) };
        let is_last = batch.is_none();
        let called = match batch {
            Some(batch) if batch.num_rows() == 0 => return Ok(ControlFlow::Continue(())),
            Some(batch) => {
                let (arguments, rows) = (self.arguments(&batch)?, batch.num_rows());
                joiner.borrow_mut().begin(batch);
                kernel.process(&arguments, rows)
            }
            None => {
                joiner.borrow_mut().begin_finish();
                kernel.finish()
            }
        };
        let mut joiner = joiner.borrow_mut();
        joiner.take_failure()?;
        let stopped = called.map_err(Error::function)?.is_break() || joiner.end()?.is_break();
        Ok(if stopped || is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    /// Breaks if the reader goes away first.
    fn next_batch(&mut self, handoff: &Handoff) -> Result<ControlFlow<(), Option<RecordBatch>>> {
        if self.spec.lock_step {
            handoff.wait_until_drained();
        }
        let next = std::future::poll_fn(|context| {
            let polled = self.input.poll_next_unpin(context);
            if polled.is_pending() {
                handoff.wake();
            }
            polled
        });
        Handle::current().block_on(async {
            tokio::select! {
                biased;
                () = handoff.closed() => Ok(ControlFlow::Break(())),
                batch = next => Ok(ControlFlow::Continue(batch.transpose()?)),
            }
        })
    }

    fn arguments(&self, batch: &RecordBatch) -> Result<Vec<Argument>> {
        let values = self.spec.arguments.iter().enumerate().map(|(index, argument)| {
            Ok(match (argument.evaluate(batch)?, &self.spec.call.callee) {
                (value, Callee::Unnest(types)) => {
                    Argument::Column(value.cast_to(&types[index], None)?.into_array(batch.num_rows())?)
                }
                (ColumnarValue::Array(column), _) => Argument::Column(column),
                (ColumnarValue::Scalar(constant), _) => Argument::Constant(constant.to_array()?),
            })
        });
        values.collect()
    }
}
