//! One partition of a lateral join, as DataFusion polls it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use arrow::array::RecordBatch;
use datafusion::error::Result;
use futures::Stream;
use tokio::time::{Instant, Sleep};
use udtf_core::host::Control;

use super::handoff::{Event, Handoff};
use super::worker::Worker;

/// How long the rows of a slow function wait for their chunk to fill.
const PARTIAL_BATCH_TIMEOUT: Duration = Duration::from_millis(20);

pub struct LateralStream {
    /// Until the first poll, so that a partition that nobody reads costs no thread.
    idle: Option<Worker>,
    handoff: Arc<Handoff>,
    control: Control,
    /// Runs from when this stream last began to wait.
    flush_timer: Option<Pin<Box<Sleep>>>,
    is_waiting: bool,
    ended: bool,
}

impl LateralStream {
    pub fn new(worker: Worker) -> Self {
        let (handoff, control) = Default::default();
        Self { idle: Some(worker), handoff, control, flush_timer: None, is_waiting: false, ended: false }
    }

    /// Asks a function that keeps this stream waiting for the rows that it has so far.
    fn hurry_if_late(&mut self, context: &mut Context<'_>) {
        let timer = self.flush_timer.get_or_insert_with(|| Box::pin(tokio::time::sleep(PARTIAL_BATCH_TIMEOUT)));
        if !std::mem::replace(&mut self.is_waiting, true) {
            timer.as_mut().reset(Instant::now() + PARTIAL_BATCH_TIMEOUT);
        }
        if timer.as_mut().poll(context).is_ready() {
            self.control.hurry();
            self.is_waiting = false;
            context.waker().wake_by_ref();
        }
    }
}

impl Stream for LateralStream {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(worker) = self.idle.take() {
            let started = worker.start(Arc::clone(&self.handoff), self.control.clone());
            self.ended = started.is_err();
            started?;
        }
        if self.ended {
            return Poll::Ready(None);
        }
        // A function may always have rows ready, and other tasks must still get their turn.
        let budget = ready!(tokio::task::coop::poll_proceed(context));
        let Poll::Ready(event) = self.handoff.poll(context) else {
            self.hurry_if_late(context);
            return Poll::Pending;
        };
        self.is_waiting = false;
        budget.made_progress();
        Poll::Ready(match event {
            Event::Rows(batch) => Some(Ok(batch)),
            Event::End(outcome) => {
                self.ended = true;
                outcome.err().map(|error| Err(error.into()))
            }
        })
    }
}

impl Drop for LateralStream {
    fn drop(&mut self) {
        self.control.stop();
        self.handoff.close();
    }
}
