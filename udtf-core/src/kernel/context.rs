//! The state that all batches of one open kernel share.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use crate::function::{
    Argument, Binding, Call, CallError, Chunk, Consumer, Control, Function, OnError, Overload, Report,
};
use crate::value::dynamic::Value;
use crate::{Error, FunctionContext, Result};

const MAX_REPORTED_ERRORS: usize = 5;
const MAX_ARGUMENT_CHARS: usize = 80;
const MAX_CAUSE_CHARS: usize = 1000;

/// The destination of a collector's chunks.
pub(crate) trait ChunkSink {
    /// Receives `chunk`, whose estimated size is `bytes`. An error fails the call.
    fn send_chunk(&self, chunk: Chunk, bytes: usize) -> Result<()>;
}

pub(crate) struct KernelContext {
    pub(crate) name: String,
    pub(crate) overload: Overload,
    pub(crate) binding: Binding,
    pub(crate) columns: Vec<usize>,
    pub(crate) chunk_rows: usize,
    pub(crate) on_error: OnError,
    pub(crate) function_context: FunctionContext,
    pub(crate) control: Control,
    /// The output row count of the previous batch, capped at `chunk_rows`. It is the next batch's initial capacity.
    pub(crate) estimated_row_count: Cell<usize>,
    consumer: RefCell<Box<dyn Consumer>>,
    skip_report: RefCell<Report>,
}

impl KernelContext {
    pub(super) fn new(function: &Function, call: Call, consumer: Box<dyn Consumer>) -> Self {
        Self {
            name: function.name.clone(),
            overload: function.overloads[call.binding.overload].clone(),
            binding: call.binding,
            columns: call.columns,
            chunk_rows: call.chunk_rows.clamp(1, 1 << 28),
            on_error: call.on_error,
            function_context: call.context,
            control: call.control,
            estimated_row_count: Cell::new(0),
            consumer: RefCell::new(consumer),
            skip_report: RefCell::default(),
        }
    }

    pub(super) fn get_control_flow(&self) -> ControlFlow<()> {
        if self.control.is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Sends `chunk` to the consumer, in slices of at most `chunk_rows` rows.
    pub(super) fn send_to_consumer(&self, chunk: Chunk) {
        let accept = |chunk| {
            if !self.control.is_stopped() && self.consumer.borrow_mut().accept(chunk).is_break() {
                self.control.stop();
            }
        };
        let row_count = chunk.left_rows.len();
        if row_count <= self.chunk_rows {
            return accept(chunk);
        }
        for start in (0..row_count).step_by(self.chunk_rows) {
            let length = self.chunk_rows.min(row_count - start);
            let columns = chunk.columns.iter().map(|column| column.slice(start, length)).collect();
            accept(Chunk { columns, left_rows: chunk.left_rows.slice(start, length) });
        }
    }

    pub(super) fn record_skipped_call(&self, cause: impl FnOnce() -> CallError) {
        let mut skip_report = self.skip_report.borrow_mut();
        skip_report.skipped_calls += 1;
        if skip_report.first_causes.len() < MAX_REPORTED_ERRORS {
            skip_report.first_causes.push(cause().0);
        }
    }

    pub(super) fn build_report(&self) -> Report {
        Report { counters: self.function_context.get_counter_values(), ..self.skip_report.borrow().clone() }
    }

    pub(super) fn build_lifecycle_error(&self, method: &str, cause: &Error) -> CallError {
        CallError(format!("function {} failed in `{method}`: {}", self.name, abbreviate(cause, MAX_CAUSE_CHARS)))
    }

    pub(super) fn build_row_error(&self, arguments: &[Argument], row: usize, cause: &Error) -> CallError {
        let format_argument = |argument: &Argument| {
            let index = if matches!(argument, Argument::Constant(_)) { 0 } else { row };
            let value = Value::from_array(&argument.array().slice(index, 1)).ok().and_then(|mut values| values.pop());
            value.map_or_else(|| "?".to_owned(), |value| abbreviate(&value, MAX_ARGUMENT_CHARS))
        };
        let arguments = arguments.iter().map(format_argument).collect::<Vec<_>>().join(", ");
        CallError(format!("function {}({arguments}) failed: {}", self.name, abbreviate(cause, MAX_CAUSE_CHARS)))
    }
}

impl ChunkSink for KernelContext {
    fn send_chunk(&self, chunk: Chunk, _: usize) -> Result<()> {
        self.send_to_consumer(chunk);
        Ok(())
    }
}

/// Elides the middle of a `text` that is longer than `max_chars`, and escapes its control characters.
fn abbreviate(text: &dyn std::fmt::Display, max_chars: usize) -> String {
    let text = text.to_string();
    let escape = |part: &str| -> String {
        part.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
    };
    let tail_chars = max_chars / 8;
    match (text.char_indices().nth(max_chars - tail_chars), text.char_indices().nth_back(tail_chars - 1)) {
        (Some((head_end, _)), Some((tail_start, _))) if head_end < tail_start => {
            format!("{}…{}", escape(&text[..head_end]), escape(&text[tail_start..]))
        }
        _ => escape(&text),
    }
}
