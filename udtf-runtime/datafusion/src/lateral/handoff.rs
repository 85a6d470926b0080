//! The bounded queue from a function's thread to the task that reads its rows.
//!
//! A general channel wakes the other side for every item, which on busy cores costs as much as building a chunk.
//! This one wakes it for several at once, or when the writer has nothing more to do.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use arrow::array::RecordBatch;
use tokio_util::sync::CancellationToken;
use udtf_common::Result;

const CAPACITY: usize = 8;
const WAKE_AT: usize = 4;

pub enum Event {
    Rows(RecordBatch),
    /// The function has been closed.
    End(Result<()>),
}

#[derive(Default)]
pub struct Handoff {
    state: Mutex<State>,
    reader_moved: Condvar,
    closed: CancellationToken,
}

#[derive(Default)]
struct State {
    events: VecDeque<Event>,
    reader: Option<Waker>,
    /// Whether the reader has asked for more since the last event was sent.
    drained: bool,
    awaited: Option<Awaited>,
}

/// What the writer is blocked on.
#[derive(Clone, Copy)]
enum Awaited {
    Room,
    Drained,
    Closed,
}

impl State {
    fn has(&self, awaited: Awaited) -> bool {
        match awaited {
            Awaited::Room => self.events.len() <= CAPACITY - WAKE_AT,
            Awaited::Drained => self.drained,
            Awaited::Closed => false,
        }
    }
}

impl Handoff {
    /// Blocks while the queue is full. Breaks if the reader has gone.
    pub fn send(&self, event: Event) -> ControlFlow<()> {
        let mut state = self.lock();
        state.events.push_back(event);
        state.drained = false;
        let waiting = state.events.len();
        drop(state);
        match waiting {
            ..WAKE_AT => {}
            WAKE_AT..CAPACITY => self.wake(),
            CAPACITY.. => self.wait(Awaited::Room),
        }
        if self.closed.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Has the reader take what there is, because no more is coming for now.
    pub fn wake(&self) {
        let mut state = self.lock();
        let reader = if state.events.is_empty() { None } else { state.reader.take() };
        drop(state);
        if let Some(reader) = reader {
            reader.wake();
        }
    }

    /// Blocks until the reader is done with every event so far, or has gone.
    pub fn wait_until_drained(&self) {
        self.wait(Awaited::Drained);
    }

    /// Blocks until the reader has gone.
    pub fn wait_until_closed(&self) {
        self.wait(Awaited::Closed);
    }

    /// Returns when the reader has gone.
    pub async fn closed(&self) {
        self.closed.cancelled().await;
    }

    fn wait(&self, awaited: Awaited) {
        self.wake();
        let mut state = self.lock();
        while !state.has(awaited) && !self.closed.is_cancelled() {
            state.awaited = Some(awaited);
            state = self.reader_moved.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    pub fn poll(&self, context: &Context<'_>) -> Poll<Event> {
        let mut state = self.lock();
        let event = state.events.pop_front();
        if event.is_none() {
            (state.reader, state.drained) = (Some(context.waker().clone()), true);
        }
        if state.awaited.is_some_and(|awaited| state.has(awaited)) {
            state.awaited = None;
            drop(state);
            self.reader_moved.notify_one();
        }
        event.map_or(Poll::Pending, Poll::Ready)
    }

    pub fn close(&self) {
        // Under the lock, so that the writer cannot miss it between its check and its wait.
        let _state = self.lock();
        self.closed.cancel();
        self.reader_moved.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
