//! The return types that a function may have.
//!
//! These types would overlap as impls of one trait, and `Result` implements `IntoIterator`, which would turn `Err` into
//! zero rows. The macro therefore uses autoref specialization: it calls a method on a [`Probe`] behind several
//! references, and method resolution selects the first applicable impl.

use std::marker::PhantomData;
use std::ops::{ControlFlow, Range, RangeInclusive};

use arrow_array::types::{Int32Type, Int64Type};

use super::chunk_buffer::FILL_BLOCK_LENGTH;
use crate::value::FieldsOf;
use crate::value::sql::{Base, OneColumn, OnlyBase};
use crate::write::NumberWriter;
use crate::{Collector, Error, IntoRow, Result, SqlValue};

/// An error type that a function may return. The marker `M` only prevents the impls from overlapping.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the error of a table function",
    note = "return an error that implements `std::error::Error + Send + Sync`, a boxed error or a string"
)]
pub trait IntoError<M> {
    /// Converts `self` to an [`Error`].
    fn into_error(self) -> Error;
}

#[diagnostic::do_not_recommend]
impl<E: Into<Error>> IntoError<Error> for E {
    fn into_error(self) -> Error {
        self.into()
    }
}

#[diagnostic::do_not_recommend]
impl IntoError<()> for Box<dyn std::error::Error> {
    fn into_error(self) -> Error {
        Error::msg(self)
    }
}

/// The return type of `open`, `close` and an eval that takes a collector.
#[diagnostic::on_unimplemented(
    message = "this function cannot return `{Self}`",
    label = "expected nothing or `Result<()>`",
    note = "an eval either collects its rows or returns them: to return rows, remove its `Collector` parameter"
)]
pub trait IntoUnitResult<M> {
    /// Converts `self` to a `Result`.
    fn into_result(self) -> Result<()>;
}

#[diagnostic::do_not_recommend]
impl IntoUnitResult<()> for () {
    #[inline(always)]
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<M, E: IntoError<M>> IntoUnitResult<(M,)> for Result<(), E> {
    #[inline(always)]
    fn into_result(self) -> Result<()> {
        self.map_err(E::into_error)
    }
}

/// A zero-sized marker for the return type `R` and the row shape `S`.
pub struct Probe<R, S>(PhantomData<(R, S)>);

impl<R, S: SqlValue> Probe<R, S> {
    /// Creates the probe for the types of the arguments.
    #[inline(always)]
    pub fn new(_value: &R, _out: &Collector<S>) -> Self {
        Self(PhantomData)
    }
}

macro_rules! define_dispatch {
    ($($kind:ident::$method:ident for [$($generics:tt)*] $probe:ty => $handler:ident;)*) => {$(
        #[doc = concat!("Selects [`", stringify!($handler), "`].")]
        pub trait $kind {
            /// Returns the handler.
            #[inline(always)]
            fn $method(&self) -> $handler {
                $handler
            }
        }

        impl<$($generics)*> $kind for $probe {}

        /// Handles one kind of returned value.
        pub struct $handler;
    )*};
}

define_dispatch! {
    IsFallible::select_error_handler for [T, E, S] &Probe<Result<T, E>, S> => Fallible;
    IsInfallible::select_error_handler for [R, S] Probe<R, S> => Infallible;

    IsRange::select_emitter for [R: IntegerRange<S>, S: SqlValue] &&&Probe<R, S> => RangeEmitter;
    IsResultIterator::select_emitter for [R: IntoIterator<Item = Result<T, E>>, T, E, S] &&Probe<R, S> => ResultIteratorEmitter;
    IsIterator::select_emitter for [R: IntoIterator, S] &Probe<R, S> => IteratorEmitter;
    IsRow::select_emitter for [R, S] Probe<R, S> => RowEmitter;
}

impl Fallible {
    /// Converts the error of `value` to an [`Error`].
    #[inline(always)]
    pub fn into_result<T, M, E: IntoError<M>>(self, value: Result<T, E>) -> Result<T> {
        value.map_err(E::into_error)
    }
}

impl Infallible {
    /// Wraps `value` in `Ok`.
    #[inline(always)]
    pub fn into_result<T>(self, value: T) -> Result<T> {
        Ok(value)
    }
}

// Each `emit` returns early if the chunk buffer is closed. The kernel detects that after the call.

impl RangeEmitter {
    /// Emits each integer in `range`.
    #[inline(always)]
    pub fn emit<S: SqlValue>(self, out: &mut Collector<S>, range: impl IntegerRange<S>) -> Result<()> {
        let _ = range.emit(out);
        Ok(())
    }
}

impl ResultIteratorEmitter {
    /// Emits `rows` up to the first `Err`, and returns that error.
    #[inline(always)]
    pub fn emit<S: SqlValue, R: IntoRow<S>, M, E: IntoError<M>>(
        self,
        out: &mut Collector<S>,
        rows: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<()> {
        let end = rows.into_iter().try_for_each(|row| match row {
            Ok(row) => out.push(&row).map_break(Ok),
            Err(error) => ControlFlow::Break(Err(error.into_error())),
        });
        end.break_value().unwrap_or(Ok(()))
    }
}

impl IteratorEmitter {
    /// Emits all of `rows`.
    #[inline(always)]
    pub fn emit<S: SqlValue, R: IntoRow<S>>(
        self,
        out: &mut Collector<S>,
        rows: impl IntoIterator<Item = R>,
    ) -> Result<()> {
        let _ = rows.into_iter().try_for_each(
            #[inline(always)]
            |row| out.push(&row),
        );
        Ok(())
    }
}

impl RowEmitter {
    /// Emits `row`.
    #[inline(always)]
    pub fn emit<S: SqlValue>(self, out: &mut Collector<S>, row: impl IntoRow<S>) -> Result<()> {
        let _ = out.push(&row);
        Ok(())
    }
}

/// An integer range for a single output column, which is written in vectorized blocks.
pub trait IntegerRange<S: SqlValue> {
    /// Emits each integer in the range.
    fn emit(self, out: &mut Collector<S>) -> ControlFlow<()>;
}

macro_rules! impl_integer_range {
    ($($integer:ty: $arrow:ty),*) => {$(
        impl<S: SqlValue> IntegerRange<S> for RangeInclusive<$integer>
        where
            FieldsOf<S>: OneColumn,
            OnlyBase<S>: Base<Writer = NumberWriter<$arrow>>,
        {
            #[inline(always)]
            fn emit(self, out: &mut Collector<S>) -> ControlFlow<()> {
                if self.is_empty() {
                    return ControlFlow::Continue(());
                }
                let (mut first, last) = self.into_inner();
                loop {
                    let capacity = out.buffer.write_context.row_limit.saturating_sub(out.buffer.row_count).max(1);
                    let remaining_steps = u64::from(last.abs_diff(first));
                    let count = remaining_steps.min(capacity as u64 - 1) as usize + 1;
                    let sink = FieldsOf::<S>::get_only_sink(&mut out.row.fields);
                    if sink.is_projected() {
                        let values = &mut sink.values.values;
                        let (length, mut next) = (values.len() + count, first);
                        while values.len() < length {
                            values.extend((0..FILL_BLOCK_LENGTH as $integer).map(|step| next.wrapping_add(step)));
                            next = next.wrapping_add(FILL_BLOCK_LENGTH as $integer);
                        }
                        values.truncate(length);
                    }
                    out.advance(count)?;
                    if count as u64 > remaining_steps {
                        return ControlFlow::Continue(());
                    }
                    first += count as $integer;
                }
            }
        }

        impl<S: SqlValue> IntegerRange<S> for Range<$integer>
        where
            RangeInclusive<$integer>: IntegerRange<S>,
        {
            #[inline(always)]
            fn emit(self, out: &mut Collector<S>) -> ControlFlow<()> {
                if self.is_empty() { ControlFlow::Continue(()) } else { (self.start..=self.end - 1).emit(out) }
            }
        }
    )*};
}
impl_integer_range!(i32: Int32Type, i64: Int64Type);
