use std::ops::ControlFlow;
use std::rc::Rc;

use arrow_buffer::Buffer;

use super::{ChunkBuffer, ChunkSink, KernelContext};
use crate::function::OnError;
use crate::value::{FieldsOf, RowSinks};
use crate::write::FieldSinks;
use crate::{IntoRow, SqlValue};

/// Receives the rows that a table function emits.
///
/// `S` is the *shape*: the Rust type that describes the output columns. In an eval, write `&mut Collector` and the
/// macro derives `S` from `output`, or name a struct with `#[derive(Row)]`. A helper function declares `S` with owned
/// types, as in `&mut Collector<(String, i32)>`, and may still collect a `&str`.
pub struct Collector<S: SqlValue> {
    pub(crate) row: RowSinks<FieldsOf<S>>,
    pub(crate) buffer: ChunkBuffer,
}

impl<S: SqlValue> Collector<S> {
    pub(crate) fn new(
        context: &Rc<KernelContext>,
        on_error: OnError,
        input_buffers: Rc<[Buffer]>,
        chunk_sink: Rc<dyn ChunkSink>,
    ) -> Self {
        let row =
            RowSinks::new(context.overload.columns(), None, &|column| context.columns.binary_search(&column).is_ok());
        Self { row, buffer: ChunkBuffer::new(context, on_error, input_buffers, chunk_sink) }
    }

    /// Emits a row: a tuple, a struct with `#[derive(Row)]`, or a bare value if there is one column.
    ///
    /// Each full chunk is flushed to the consumer, so a function can emit any number of rows in bounded memory. If the
    /// query needs no more rows, or `row` is invalid for its column types, this method unwinds out of the function
    /// without running the panic hook. Under `panic = "abort"` it discards `row` instead; see [`Self::is_closed`].
    #[inline(always)]
    pub fn collect(&mut self, row: impl IntoRow<S>) {
        if self.push(&row).is_break() {
            unwind_call();
        }
    }

    /// Flushes the buffered rows. Call it before a long wait, since rows otherwise stay buffered until a later
    /// `collect`.
    pub fn flush(&mut self) {
        if self.buffer.flush(&mut self.row.fields).is_break() {
            unwind_call();
        }
    }

    /// Returns true if further rows would be discarded. A loop that rarely calls `collect` can poll this to exit early.
    pub fn is_closed(&self) -> bool {
        self.buffer.is_closed()
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, row: &impl IntoRow<S>) -> ControlFlow<()> {
        row.write_row(&mut self.row, &mut self.buffer.write_context);
        self.advance(1)
    }

    /// Records that `row_count` rows have been written to every column, and flushes if necessary.
    #[inline(always)]
    pub(crate) fn advance(&mut self, row_count: usize) -> ControlFlow<()> {
        self.buffer.row_count += row_count;
        if self.buffer.needs_flush_check() {
            return self.buffer.flush_during_call(&mut self.row.fields);
        }
        ControlFlow::Continue(())
    }

    pub(crate) fn split_borrow(&mut self) -> (&mut ChunkBuffer, &mut dyn FieldSinks) {
        (&mut self.buffer, &mut self.row.fields)
    }
}

/// Unwinds out of the user's function. The kernel catches the unwind and reads the cause from the [`ChunkBuffer`].
#[cold]
fn unwind_call() {
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        std::panic::resume_unwind(Box::new("the collector is closed"));
    }
}
