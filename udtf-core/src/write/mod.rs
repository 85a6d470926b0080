//! Builds output columns.
//!
//! Writing a value returns no result. An error, or a chunk that exceeds its byte limit, sets the row limit in the
//! [`WriteContext`] to zero, so that one comparison at the end of each row detects every exceptional case.

mod nested;
mod scalars;
mod views;

use std::fmt::Display;
use std::rc::Rc;

use arrow_array::ArrayRef;
use arrow_buffer::{ArrowNativeType, BooleanBufferBuilder, Buffer, NullBuffer, ScalarBuffer};
pub use nested::{FieldSinks, ListWriter, MapWriter};
pub use scalars::{BooleanWriter, DecimalWriter, NumberWriter, TemporalWriter};
use udtf_types::{SqlType, TypeKind};
pub use views::ViewWriter;

use crate::Error;

/// A chunk is flushed once its copied strings and nested elements reach this many bytes.
pub(crate) const MAX_CHUNK_BYTES: usize = 4 << 20;

/// The state that the writers of one collector share.
pub struct WriteContext {
    /// The row count at which the collector must flush the chunk or handle an error.
    pub(crate) row_limit: usize,
    pub(crate) bytes: usize,
    pub(crate) failure: Option<Error>,
    /// The string data buffers of the input, sorted by address.
    pub(crate) input_buffers: Rc<[Buffer]>,
}

impl WriteContext {
    #[inline]
    fn add_bytes(&mut self, bytes: usize) {
        self.bytes += bytes;
        if self.bytes >= MAX_CHUNK_BYTES {
            self.row_limit = 0;
        }
    }

    /// Records `error` as the call's failure. The columns may then differ in length until the call is rolled back.
    #[cold]
    pub(crate) fn fail(&mut self, error: impl Into<Error>) {
        self.failure.get_or_insert_with(|| error.into());
        self.row_limit = 0;
    }
}

/// Builds the values of one SQL type.
pub trait Writer: 'static {
    /// Creates an empty writer for `kind`. `column` is the output column's name, for error messages.
    fn new(kind: &TypeKind, column: &str) -> Self;
    /// The number of values.
    fn count(&self) -> usize;
    /// Reserves capacity for `additional` values.
    fn reserve(&mut self, additional: usize);
    /// Appends a placeholder value for a NULL slot.
    fn push_placeholder(&mut self);
    /// Keeps the first `length` values.
    fn truncate(&mut self, length: usize);
    /// Builds an array from the values and `nulls`, and resets the writer.
    fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef;
}

/// A writer together with its NULL positions.
pub struct Sink<W> {
    /// The writer for the values.
    pub values: W,
    /// False if the query does not read this column.
    is_projected: bool,
    /// The indices of NULL values. Unlike a bitmap, this adds no cost to non-NULL values.
    nulls: Vec<usize>,
    ty: SqlType,
    column: String,
}

impl<W: Writer> Sink<W> {
    fn new(ty: &SqlType, column: &str, is_projected: bool) -> Self {
        Self {
            values: W::new(&ty.kind, column),
            is_projected,
            nulls: Vec::new(),
            ty: ty.clone(),
            column: column.to_owned(),
        }
    }

    #[inline(always)]
    pub(crate) fn is_projected(&self) -> bool {
        self.is_projected
    }

    #[inline]
    pub(crate) fn push_null(&mut self, context: &mut WriteContext) {
        if self.ty.nullable { self.push_placeholder() } else { self.report_invalid_value(&"NULL", context) }
    }

    #[inline(always)]
    pub(crate) fn try_push(
        &mut self,
        value: &(impl Display + Copy),
        context: &mut WriteContext,
        push: impl FnOnce(&mut W) -> Option<()>,
    ) {
        if push(&mut self.values).is_none() {
            // Pass a copy, so that the row's address does not escape and the row can stay in registers.
            self.report_invalid_value(&{ *value }, context);
        }
    }

    #[cold]
    fn report_invalid_value(&self, value: &dyn Display, context: &mut WriteContext) {
        context.fail(format!("{value} does not fit {} in the output column `{}`", self.ty, self.column));
    }

    #[inline]
    fn push_placeholder(&mut self) {
        self.nulls.push(self.values.count());
        self.values.push_placeholder();
    }

    fn truncate(&mut self, length: usize) {
        self.nulls.truncate(self.nulls.partition_point(|position| *position < length));
        self.values.truncate(length);
    }

    fn finish(&mut self) -> ArrayRef {
        let nulls = build_null_buffer(&self.nulls, self.values.count());
        self.nulls.clear();
        self.values.finish(nulls)
    }
}

fn build_null_buffer(nulls: &[usize], length: usize) -> Option<NullBuffer> {
    (!nulls.is_empty()).then(|| {
        let mut valid = BooleanBufferBuilder::new(length);
        valid.append_n(length, true);
        nulls.iter().for_each(|position| valid.set_bit(*position, false));
        valid.finish().into()
    })
}

/// Moves `values` into a buffer. A retained chunk also retains its spare capacity, so a mostly empty vector is shrunk.
pub(crate) fn take_buffer<T: ArrowNativeType>(values: &mut Vec<T>) -> ScalarBuffer<T> {
    if values.len() < values.capacity() / 4 {
        values.shrink_to_fit();
    }
    std::mem::take(values).into()
}
