//! When to flush. One buffer fills while the server works on the one before.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use datafusion_common_runtime::SpawnedTask;
use futures::FutureExt;
use tokio::sync::Mutex;
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};
use udtf_connector::{SinkContext, SinkWriter, Staged};

use super::flush::{Flusher, Order, State, after_failure};
use super::row::Rows;
use super::target::Target;

/// A buffer of this size is flushed whatever the options say.
const FULL_BYTES: usize = 4 << 20;

/// Buffers of this many rows may be written two at a time, since a server gives each connection one core.
const BULK_ROWS: usize = 1024;

pub struct Writer {
    target: Arc<Target>,
    state: Option<Arc<Mutex<State>>>,
    is_changelog: bool,
    buffer: Rows,
    /// When the first row in the buffer came.
    oldest: Option<Instant>,
    /// How many of its rows came before the last boundary; `None` if later ones have been flushed.
    complete: Option<usize>,
    /// A flusher whose flush fails is in neither.
    idle: Vec<Flusher>,
    busy: VecDeque<Flush>,
    has_failed: bool,
}

struct Flush {
    keys: Option<RangeInclusive<i64>>,
    task: SpawnedTask<Result<Flusher>>,
}

impl Writer {
    pub fn new(flusher: Flusher, state: Option<State>, context: &SinkContext) -> Self {
        Self {
            target: Arc::clone(&flusher.target),
            is_changelog: context.changelog,
            buffer: Rows::default(),
            oldest: None,
            complete: Some(0),
            idle: flusher.sibling(state.is_some()).into_iter().chain([flusher]).collect(),
            state: state.map(|state| Arc::new(Mutex::new(state))),
            busy: VecDeque::new(),
            has_failed: false,
        }
    }

    /// Waits for the oldest flushes until `is_enough`. Cancel-safe.
    async fn settle(&mut self, is_enough: impl Fn(&Self) -> bool) -> Result<()> {
        while !is_enough(self)
            && let Some(oldest) = self.busy.front_mut()
        {
            let flushed = (&mut oldest.task).await.map_err(Error::internal).flatten();
            self.busy.pop_front();
            self.has_failed |= flushed.is_err();
            self.idle.push(flushed.map_err(|error| self.target.config.locate(error))?);
        }
        if self.has_failed { Err(after_failure()) } else { Ok(()) }
    }

    async fn start_flush(&mut self) -> Result<()> {
        // Order matters only between flushes that may share a key.
        let keys =
            (self.state.is_none() && self.buffer.len() >= BULK_ROWS).then(|| self.buffer.leading_integers()).flatten();
        let is_apart = |other: &Flush| {
            let both = keys.as_ref().zip(other.keys.as_ref());
            both.is_some_and(|(ours, theirs)| ours.start() > theirs.end() || ours.end() < theirs.start())
        };
        self.settle(|this| !this.idle.is_empty() && (this.state.is_some() || this.busy.iter().all(is_apart))).await?;
        let order = match &self.state {
            Some(state) => Order::Queued(Arc::clone(state).lock_owned().await),
            None if keys.is_some() => Order::Bulk,
            None => Order::Alone,
        };
        let mut flusher = self.idle.pop().ok_or_else(after_failure)?;
        let rows = std::mem::take(&mut self.buffer);
        (self.oldest, self.complete) = (None, None);
        let task = SpawnedTask::spawn(async move { flusher.flush(rows, order).await.map(|()| flusher) });
        self.busy.push_back(Flush { keys, task });
        Ok(())
    }

    fn is_due(&self) -> bool {
        let (rows, interval) = (self.target.config.flush_rows, self.target.config.flush_interval);
        (1..=self.buffer.len()).contains(&rows)
            || self.buffer.bytes() >= FULL_BYTES
            || !interval.is_zero() && self.oldest.is_some_and(|oldest| oldest.elapsed() >= interval)
    }
}

#[async_trait]
impl SinkWriter for Writer {
    async fn write(&mut self, changes: Changes) -> Result<()> {
        self.buffer.extend(&changes, &self.target).map_err(|error| self.target.config.locate(error))?;
        self.oldest.get_or_insert_with(Instant::now);
        // After a retraction, the rest of its update may be still to come.
        let is_due = if self.is_changelog { self.buffer.bytes() >= FULL_BYTES } else { self.is_due() };
        if is_due && !self.buffer.has_retractions() { self.start_flush().await } else { Ok(()) }
    }

    async fn boundary(&mut self) -> Result<()> {
        if self.is_due() {
            self.start_flush().await?
        } else {
            self.settle(|_| false).now_or_never().unwrap_or(Ok(()))?
        }
        self.complete = Some(self.buffer.len());
        Ok(())
    }

    fn rewind(&mut self) -> bool {
        self.complete.map(|rows| self.buffer.truncate(rows)).is_some()
    }

    fn holds_rows(&self) -> bool {
        self.oldest.is_some()
    }

    async fn flush(&mut self) -> Result<()> {
        if self.holds_rows() {
            self.start_flush().await?;
        }
        self.complete = Some(0);
        self.settle(|_| false).await
    }

    async fn finish(mut self: Box<Self>) -> Result<Vec<Staged>> {
        self.flush().await?;
        for flusher in self.idle {
            flusher.close().await;
        }
        Ok(Vec::new())
    }
}
