//! The loop over the rows of a batch.

use std::ops::ControlFlow;
use std::rc::Rc;

use arrow_buffer::Buffer;

use super::KernelContext;
use super::chunk_buffer::CallOutcome;
use crate::function::{Argument, CallError, OnError};
use crate::{Collector, Error, Result, SqlValue, panics};

/// The input of an eval for one batch, or of the single call of `finish`.
pub struct Batch<'a> {
    pub(super) context: &'a Rc<KernelContext>,
    /// `None` for `finish`.
    arguments: Option<&'a [Argument]>,
    pub(super) row_count: usize,
    pub(super) on_error: OnError,
    /// The string data buffers of the arguments that have been prepared.
    pub(super) input_buffers: Vec<Buffer>,
}

impl<'a> Batch<'a> {
    pub(super) fn for_rows(
        context: &'a Rc<KernelContext>,
        arguments: &'a [Argument],
        row_count: usize,
    ) -> Result<Self, CallError> {
        let has_valid_length = |argument: &Argument| match argument {
            Argument::Column(array) => array.len() == row_count,
            Argument::Constant(array) => array.len() == 1,
        };
        let (name, expected_count, actual_count) = (&context.name, context.binding.arguments.len(), arguments.len());
        if actual_count != expected_count {
            return Err(CallError(format!("function {name}: expected {expected_count} arguments, got {actual_count}")));
        }
        if row_count > u32::MAX as usize {
            return Err(CallError(format!("function {name}: expected at most {} rows, got {row_count}", u32::MAX)));
        }
        if !arguments.iter().all(has_valid_length) {
            return Err(CallError(format!(
                "function {name}: expected columns of length {row_count} and constants of length 1"
            )));
        }
        Ok(Self {
            context,
            arguments: Some(arguments),
            row_count,
            on_error: context.on_error,
            input_buffers: Vec::new(),
        })
    }

    pub(super) fn for_finish(context: &'a Rc<KernelContext>) -> Self {
        Self { context, arguments: None, row_count: 1, on_error: OnError::Fail, input_buffers: Vec::new() }
    }

    /// Returns the arguments bound to `parameter`: at most one, or any number for a variadic parameter.
    pub(super) fn get_bound_arguments(&self, parameter: usize) -> impl Iterator<Item = &'a Argument> + use<'a> {
        let bound = self.context.binding.arguments.iter().zip(self.arguments.unwrap_or_default());
        bound.filter(move |(bound, _)| bound.parameter == parameter).map(|(_, argument)| argument)
    }

    pub(super) fn build_call_error(&self, row: usize, cause: &Error) -> CallError {
        match self.arguments {
            Some(arguments) => self.context.build_row_error(arguments, row, cause),
            None => self.context.build_lifecycle_error("finish", cause),
        }
    }

    /// Runs `call` for each row of the batch.
    #[inline]
    pub fn run<S: SqlValue>(
        mut self,
        mut call: impl FnMut(usize, &mut Collector<S>) -> Result<()>,
    ) -> Result<ControlFlow<()>, CallError> {
        self.input_buffers.sort_unstable_by_key(|buffer| (buffer.as_ptr(), buffer.len()));
        let input_buffers = std::mem::take(&mut self.input_buffers).into();
        let mut out = Collector::<S>::new(self.context, self.on_error, input_buffers, self.context.clone());
        out.buffer.reserve(self.context.estimated_row_count.get(), &mut out.row.fields);

        let mut next_row = 0;
        let result = loop {
            // Panics are caught once for each run of successful calls, not once for each row.
            let error = match panics::catch_panic(|| call_for_each_row(next_row..self.row_count, &mut call, &mut out)) {
                Ok(Ok(ControlFlow::Continue(()))) => break Ok(()),
                Ok(Ok(ControlFlow::Break(()))) => None,
                Ok(Err(error)) => Some(error),
                Err(panic) => Some(panic.into()),
            };
            let (buffer, columns) = out.split_borrow();
            let row = buffer.input_row;
            match buffer.classify_call_error(error, columns) {
                CallOutcome::Stopped => break Ok(()),
                CallOutcome::Fail(error) => break Err(self.build_call_error(row, &error)),
                CallOutcome::Skip(error) => self.context.record_skipped_call(|| self.build_call_error(row, &error)),
            }
            next_row = row + 1;
        };
        // The output of the calls before a failed call is valid, so it is flushed on error too.
        let emitted_row_count = out.buffer.emit_chunk(&mut out.row.fields);
        self.context.estimated_row_count.set(emitted_row_count.min(self.context.chunk_rows));
        result.map(|()| self.context.get_control_flow())
    }
}

/// The hot loop. It is a separate function so that the compiler knows that `out` has no aliases.
#[inline(never)]
fn call_for_each_row<S: SqlValue>(
    row_range: std::ops::Range<usize>,
    call: &mut impl FnMut(usize, &mut Collector<S>) -> Result<()>,
    out: &mut Collector<S>,
) -> Result<ControlFlow<()>> {
    for row in row_range {
        out.buffer.input_row = row;
        call(row, out)?;
        if out.buffer.end_call(&mut out.row.fields).is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}
