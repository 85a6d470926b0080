//! The shape-independent part of a collector, which decides when rows are flushed or rolled back.

use std::ops::ControlFlow;
use std::rc::Rc;

use arrow_buffer::Buffer;

use super::{ChunkSink, KernelContext};
use crate::Error;
use crate::function::{Chunk, Control, OnError};
use crate::write::{FieldSinks, MAX_CHUNK_BYTES, WriteContext, take_buffer};

/// Runs of equal or consecutive numbers are written in blocks of this length and then truncated. Most runs then need no
/// loop, which avoids a mispredicted branch at the loop's exit.
pub(super) const FILL_BLOCK_LENGTH: usize = 64;

pub(crate) struct ChunkBuffer {
    /// The number of buffered rows.
    pub(crate) row_count: usize,
    pub(crate) write_context: WriteContext,
    /// The input row index of the running call.
    pub(super) input_row: usize,
    /// The input row index of each buffered row, excluding the rows of the running call.
    left_rows: Vec<u32>,
    /// The input row index of the last call that flushed some of its rows before it returned.
    partially_flushed_call: Option<usize>,
    emitted_row_count: usize,
    control: Control,
    on_error: OnError,
    context: Rc<KernelContext>,
    chunk_sink: Rc<dyn ChunkSink>,
}

/// The action to take after a call that failed or was stopped.
pub(super) enum CallOutcome {
    Stopped,
    Skip(Error),
    Fail(Error),
}

impl ChunkBuffer {
    pub(crate) fn new(
        context: &Rc<KernelContext>,
        on_error: OnError,
        input_buffers: Rc<[Buffer]>,
        chunk_sink: Rc<dyn ChunkSink>,
    ) -> Self {
        Self {
            row_count: 0,
            write_context: WriteContext { row_limit: context.chunk_rows, bytes: 0, failure: None, input_buffers },
            input_row: 0,
            left_rows: Vec::new(),
            partially_flushed_call: None,
            emitted_row_count: 0,
            control: context.control.clone(),
            on_error,
            context: Rc::clone(context),
            chunk_sink,
        }
    }

    /// Returns true if the chunk has reached its row or byte limit, the call has failed, or a signal is pending.
    #[inline(always)]
    pub(crate) fn needs_flush_check(&self) -> bool {
        self.row_count | self.control.load_signals() >= self.write_context.row_limit
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.write_context.failure.is_some() || self.control.is_stopped()
    }

    #[cold]
    pub(crate) fn flush_during_call(&mut self, columns: &mut dyn FieldSinks) -> ControlFlow<()> {
        // A call cannot be skipped after it has flushed rows, so the flush is deferred until its own rows fill a chunk.
        let is_below_limits = self.row_count - self.left_rows.len() < self.context.chunk_rows
            && self.write_context.bytes < 2 * MAX_CHUNK_BYTES;
        if self.on_error == OnError::Skip
            && is_below_limits
            && self.partially_flushed_call != Some(self.input_row)
            && !self.is_closed()
        {
            return ControlFlow::Continue(());
        }
        self.flush(columns)
    }

    pub(crate) fn flush(&mut self, columns: &mut dyn FieldSinks) -> ControlFlow<()> {
        if !self.is_closed() {
            if self.row_count > self.left_rows.len() {
                self.partially_flushed_call = Some(self.input_row);
            }
            self.flush_and_reserve(columns);
        }
        if self.is_closed() {
            self.roll_back_call(columns);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    /// Completes the running call. Returns `Break` if the buffer is closed.
    #[inline(always)]
    pub(super) fn end_call(&mut self, columns: &mut dyn FieldSinks) -> ControlFlow<()> {
        if self.needs_flush_check() {
            return self.flush_after_call(columns);
        }
        self.assign_input_row();
        ControlFlow::Continue(())
    }

    #[cold]
    fn flush_after_call(&mut self, columns: &mut dyn FieldSinks) -> ControlFlow<()> {
        if !self.is_closed() && (self.row_count > 0 || self.write_context.bytes > 0) {
            self.flush_and_reserve(columns);
        }
        if self.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Records `input_row` in `left_rows` for each row that has no entry yet.
    #[inline(always)]
    fn assign_input_row(&mut self) {
        let input_row = self.input_row as u32;
        self.left_rows.extend_from_slice(&[input_row; FILL_BLOCK_LENGTH / 4]);
        while self.left_rows.len() < self.row_count {
            self.left_rows.extend_from_slice(&[input_row; FILL_BLOCK_LENGTH]);
        }
        self.left_rows.truncate(self.row_count);
    }

    /// Discards the rows of the running call, including a partially written row.
    fn roll_back_call(&mut self, columns: &mut dyn FieldSinks) {
        self.row_count = self.left_rows.len();
        columns.truncate(self.row_count);
    }

    /// Rolls back a call that failed with `error` or ended with the buffer closed, and applies the error policy.
    pub(super) fn classify_call_error(&mut self, error: Option<Error>, columns: &mut dyn FieldSinks) -> CallOutcome {
        self.roll_back_call(columns);
        let error = self.write_context.failure.take().or(error).filter(|_| !self.control.is_stopped());
        self.write_context.row_limit = self.context.chunk_rows;
        match (error, self.on_error) {
            (None, _) => CallOutcome::Stopped,
            (Some(error), OnError::Fail) => CallOutcome::Fail(error),
            (Some(error), OnError::Skip) if self.partially_flushed_call == Some(self.input_row) => CallOutcome::Fail(
                format!("{error} (the call cannot be skipped: some of its rows were already flushed)").into(),
            ),
            (Some(error), OnError::Skip) => {
                // A rollback does not free the strings that the call copied, so flush to bound their total size.
                if self.write_context.bytes >= MAX_CHUNK_BYTES {
                    self.flush_and_reserve(columns);
                }
                CallOutcome::Skip(error)
            }
        }
    }

    pub(super) fn reserve(&mut self, row_count: usize, columns: &mut dyn FieldSinks) {
        columns.reserve(row_count + FILL_BLOCK_LENGTH);
        self.left_rows.reserve(row_count + FILL_BLOCK_LENGTH);
    }

    fn flush_and_reserve(&mut self, columns: &mut dyn FieldSinks) {
        let row_count = self.row_count;
        self.emit_chunk(columns);
        self.reserve(row_count.min(self.context.chunk_rows), columns);
    }

    /// Sends the buffered rows as one chunk, and returns the total number of rows sent by this buffer.
    pub(super) fn emit_chunk(&mut self, sinks: &mut dyn FieldSinks) -> usize {
        self.assign_input_row();
        let mut columns = Vec::with_capacity(self.context.columns.len());
        sinks.finish(&mut columns);
        let row_count = std::mem::take(&mut self.row_count);
        let bytes = std::mem::take(&mut self.write_context.bytes) + row_count * (1 + columns.len()) * size_of::<u128>();
        self.write_context.row_limit = self.context.chunk_rows;
        if row_count > 0 {
            self.control.clear_flush_request();
            self.emitted_row_count += row_count;
            if let Err(error) =
                self.chunk_sink.send_chunk(Chunk { columns, left_rows: take_buffer(&mut self.left_rows) }, bytes)
            {
                self.write_context.fail(error);
            }
        }
        self.emitted_row_count
    }
}
