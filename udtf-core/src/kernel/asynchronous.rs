//! Runs async evals concurrently on the kernel's thread, and emits their rows in input order.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use arrow_array::Array;
use futures_util::{StreamExt, stream};
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};

use super::chunk_buffer::CallOutcome;
use super::{Batch, ChunkSink, KernelContext};
use crate::function::{CallError, Chunk};
use crate::write::MAX_CHUNK_BYTES;
use crate::{Collector, Error, Result, SqlValue, panics};

/// The maximum total size of the output that is buffered while an earlier call is still running.
const MAX_PENDING_BYTES: usize = 256 << 20;
/// The interval at which a kernel that awaits its calls checks for a stop signal.
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Returns the tokio runtime that drives the timers and I/O of async evals.
pub(super) fn get_runtime_handle() -> Result<Handle> {
    static FALLBACK_RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).thread_name("udtf-async").enable_all().build());
    // A current-thread runtime cannot make progress while the kernel blocks its thread.
    match Handle::try_current() {
        Ok(current) if current.runtime_flavor() == RuntimeFlavor::MultiThread => Ok(current),
        _ => FALLBACK_RUNTIME.as_ref().map(|runtime| runtime.handle().clone()).map_err(Error::msg),
    }
}

/// Runs `future` to completion on this thread. Unlike tokio's `block_on`, this allows the consumer to block.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let signal = Arc::new(WakeSignal::default());
    let waker = Waker::from(Arc::clone(&signal));
    // tokio's cooperative budget is renewed only by its own scheduler.
    let mut future = pin!(tokio::task::unconstrained(future));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let woken = signal.woken.lock().unwrap_or_else(PoisonError::into_inner);
        let wait_result = signal.condvar.wait_timeout_while(woken, STOP_POLL_INTERVAL, |woken| !*woken);
        *wait_result.unwrap_or_else(PoisonError::into_inner).0 = false;
    }
}

#[derive(Default)]
struct WakeSignal {
    woken: Mutex<bool>,
    condvar: Condvar,
}

impl Wake for WakeSignal {
    fn wake(self: Arc<Self>) {
        *self.woken.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.condvar.notify_one();
    }
}

impl Batch<'_> {
    /// Runs `call` for each row, with at most `concurrency` calls in flight and `timeout` for each.
    pub fn run_async<S: SqlValue>(
        self,
        concurrency: usize,
        timeout: Duration,
        call: impl AsyncFn(usize, &mut Collector<S>) -> Result<()>,
    ) -> Result<ControlFlow<()>, CallError> {
        let queue = Rc::new(OutputQueue::new(self.context));
        let start = async |row| {
            let call_output = Rc::new(CallOutput { row, queue: Rc::clone(&queue), pending: RefCell::default() });
            let mut out = Collector::<S>::new(self.context, self.on_error, Rc::default(), call_output.clone());
            out.buffer.input_row = row;
            let error = queue.await_with_timeout(pin!(call(row, &mut out)), timeout).await.err();
            let (buffer, columns) = out.split_borrow();
            if error.is_none() && !buffer.is_closed() {
                buffer.emit_chunk(columns);
            }
            let outcome = (error.is_some() || buffer.is_closed()).then(|| buffer.classify_call_error(error, columns));
            (call_output, outcome)
        };
        let mut calls = pin!(stream::iter(0..self.row_count).map(&start).buffered(concurrency));
        let result = block_on(poll_fn(|context| {
            while !self.context.control.is_stopped() {
                let Poll::Ready(next) = calls.poll_next_unpin(context) else {
                    queue.flush();
                    return Poll::Pending;
                };
                let Some((call_output, outcome)) = next else { break };
                match outcome {
                    None => call_output.move_to_queue(),
                    Some(CallOutcome::Stopped) => break,
                    Some(CallOutcome::Skip(error)) => {
                        self.context.record_skipped_call(|| self.build_call_error(call_output.row, &error))
                    }
                    Some(CallOutcome::Fail(error)) => {
                        return Poll::Ready(Err(self.build_call_error(call_output.row, &error)));
                    }
                }
                queue.head_row.set(call_output.row + 1);
            }
            Poll::Ready(Ok(()))
        }));
        queue.flush();
        result.map(|()| self.context.get_control_flow())
    }
}

/// Coalesces the small chunks of calls whose predecessors have all completed.
struct OutputQueue {
    context: Rc<KernelContext>,
    /// The input row index of the earliest incomplete call.
    head_row: Cell<usize>,
    ready: RefCell<ChunkList>,
    pending_bytes: Cell<usize>,
    /// The total time for which the consumer has blocked this thread, and therefore every call.
    blocked_time: Cell<Duration>,
}

#[derive(Default)]
struct ChunkList {
    chunks: Vec<Chunk>,
    row_count: usize,
    bytes: usize,
}

impl ChunkList {
    fn from_chunk(chunk: Chunk, bytes: usize) -> Self {
        Self { row_count: chunk.left_rows.len(), bytes, chunks: vec![chunk] }
    }

    fn append(&mut self, mut other: Self) {
        self.chunks.append(&mut other.chunks);
        self.row_count += other.row_count;
        self.bytes += other.bytes;
    }
}

impl OutputQueue {
    fn new(context: &Rc<KernelContext>) -> Self {
        let (head_row, ready, pending_bytes, blocked_time) = Default::default();
        Self { context: Rc::clone(context), head_row, ready, pending_bytes, blocked_time }
    }

    /// Awaits `call`, and converts a panic or a timeout to an error. Time blocked in the consumer does not count
    /// towards `timeout`.
    async fn await_with_timeout(
        &self,
        mut call: Pin<&mut impl Future<Output = Result<()>>>,
        timeout: Duration,
    ) -> Result<()> {
        let mut panic_safe_call = poll_fn(|context| {
            panics::catch_panic(|| call.as_mut().poll(context)).unwrap_or_else(|panic| Poll::Ready(Err(panic.into())))
        });
        let mut remaining_time = timeout;
        while !remaining_time.is_zero() {
            let (blocked_time, deadline) = (self.blocked_time.get(), tokio::time::sleep(remaining_time));
            let expiry = deadline.deadline();
            if let futures_util::future::Either::Left((result, _)) =
                futures_util::future::select(&mut panic_safe_call, pin!(deadline)).await
            {
                return result;
            }
            remaining_time = (self.blocked_time.get() - blocked_time).saturating_sub(expiry.elapsed());
        }
        Err(format!("the call exceeded the timeout of {timeout:?}").into())
    }

    fn flush(&self) {
        let chunks = self.ready.take().chunks;
        let Some(first) = chunks.first() else { return };
        let column = |index: usize| {
            let parts: Vec<&dyn Array> = chunks.iter().map(|chunk| chunk.columns[index].as_ref()).collect();
            arrow_select::concat::concat(&parts).expect("the chunks have the same type and a bounded total size")
        };
        let columns = (0..first.columns.len()).map(column).collect();
        let left_rows = chunks.iter().flat_map(|chunk| chunk.left_rows.iter().copied()).collect();
        let start = Instant::now();
        self.context.send_to_consumer(Chunk { columns, left_rows });
        self.blocked_time.update(|blocked_time| blocked_time + start.elapsed());
    }
}

/// Buffers the chunks of one call until all earlier calls have completed.
struct CallOutput {
    row: usize,
    queue: Rc<OutputQueue>,
    pending: RefCell<ChunkList>,
}

impl CallOutput {
    fn move_to_queue(&self) {
        let chunks = self.pending.take();
        self.queue.pending_bytes.update(|bytes| bytes - chunks.bytes);
        let mut ready = self.queue.ready.borrow_mut();
        ready.append(chunks);
        if ready.row_count >= self.queue.context.chunk_rows || ready.bytes >= MAX_CHUNK_BYTES {
            drop(ready);
            self.queue.flush();
        }
    }
}

impl ChunkSink for CallOutput {
    fn send_chunk(&self, chunk: Chunk, bytes: usize) -> Result<()> {
        self.pending.borrow_mut().append(ChunkList::from_chunk(chunk, bytes));
        self.queue.pending_bytes.update(|pending| pending + bytes);
        if self.row == self.queue.head_row.get() {
            self.move_to_queue();
        } else if self.queue.pending_bytes.get() > MAX_PENDING_BYTES {
            let limit_mib = MAX_PENDING_BYTES >> 20;
            return Err(format!(
                "more than {limit_mib} MiB of output is buffered behind earlier calls; lower `concurrency`"
            )
            .into());
        }
        Ok(())
    }
}

impl Drop for CallOutput {
    fn drop(&mut self) {
        self.queue.pending_bytes.update(|bytes| bytes - self.pending.get_mut().bytes);
    }
}
