use std::fmt::{self, Display, Formatter};
use std::ops::ControlFlow;

use arrow_array::ArrayRef;
use arrow_buffer::ScalarBuffer;

use super::{Binding, Control};
use crate::FunctionContext;

/// The configuration of one call site of a function in one partition of a query.
#[derive(Debug)]
pub struct Call {
    /// The overload and argument mapping from [`Function::resolve`](super::Function::resolve).
    pub binding: Binding,
    /// The indices of the projected output columns, in ascending order.
    pub columns: Vec<usize>,
    /// The maximum number of rows in a chunk.
    pub chunk_rows: usize,
    /// The error policy for failed calls.
    pub on_error: OnError,
    /// The context that is passed to the function's `open`.
    pub context: FunctionContext,
    /// The handle through which other threads signal the kernel.
    pub control: Control,
}

/// The policy for a call that returns `Err`, panics, or has a value that is invalid for its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OnError {
    /// The kernel returns the error.
    #[default]
    Fail,
    /// The call's rows are discarded. If some were already flushed, the kernel returns the error instead.
    Skip,
}

/// The values of one argument for a batch, in any Arrow encoding of a type that the parameter accepts.
#[derive(Clone, Debug)]
pub enum Argument {
    /// One element for each row.
    Column(ArrayRef),
    /// A single element that applies to every row.
    Constant(ArrayRef),
}

impl Argument {
    /// The Arrow array that holds the values.
    pub fn array(&self) -> &ArrayRef {
        let (Self::Column(array) | Self::Constant(array)) = self;
        array
    }
}

/// An open instance of a function. Dropping it runs the function's `close`, unless that has already run.
pub trait Kernel {
    /// Calls the function for `row_count` rows and flushes all output. Returns `Break` if the kernel was stopped.
    ///
    /// The arguments are in the order of [`Binding::arguments`].
    fn process(&mut self, arguments: &[Argument], row_count: usize) -> Result<ControlFlow<()>, CallError>;

    /// Runs the function's `finish`. All `left_rows` of its chunks are 0.
    fn finish(&mut self) -> Result<ControlFlow<()>, CallError>;

    /// Runs the function's `close`.
    fn close(self: Box<Self>) -> Result<(), CallError>;

    /// Returns the metrics accumulated since the kernel was opened.
    fn report(&self) -> Report;
}

/// Receives a kernel's output chunks, possibly while a call is still running.
pub trait Consumer {
    /// Consumes `chunk`, and may block. Returning `Break` stops the kernel permanently.
    fn accept(&mut self, chunk: Chunk) -> ControlFlow<()>;
}

impl<F: FnMut(Chunk) -> ControlFlow<()>> Consumer for F {
    fn accept(&mut self, chunk: Chunk) -> ControlFlow<()> {
        self(chunk)
    }
}

/// A batch of output rows.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// The columns listed in [`Call::columns`], with the types from [`arrow_type`](crate::schema::arrow_type).
    pub columns: Vec<ArrayRef>,
    /// The input row index of each output row. The buffer is sorted in ascending order and is never empty.
    pub left_rows: ScalarBuffer<u32>,
}

/// The metrics of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The function's own counters, by name.
    pub counters: Vec<(String, u64)>,
    /// The number of calls that [`OnError::Skip`] discarded.
    pub skipped_calls: u64,
    /// The error messages of the first few skipped calls.
    pub first_causes: Vec<String>,
}

/// The error of a failed call. Its message has the function name, the arguments and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallError(pub(crate) String);

impl Display for CallError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for CallError {}
