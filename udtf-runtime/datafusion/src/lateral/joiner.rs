//! Turns a function's chunks into the join's rows: ordinality, then the predicate, then padding, then the left side.

use std::any::Any;
use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use arrow::array::{
    Array, ArrayRef, AsArray, Int32Array, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array,
};
use arrow::buffer::ScalarBuffer;
use arrow::compute::{FilterBuilder, cast, take};
use arrow::datatypes::{DataType, Schema, SchemaRef, UInt32Type};
use datafusion::physical_plan::metrics::BaselineMetrics;
use udtf_common::{Error, Result};
use udtf_core::host::Chunk;

use super::exec::{JoinSpec, Origin};
use super::fused::Fused;
use super::gather::{LeftRows, pad};
use super::handoff::{Event, Handoff};

pub struct Joiner {
    spec: Arc<JoinSpec>,
    schema: SchemaRef,
    on_schema: SchemaRef,
    /// Which of the call's columns a chunk holds.
    built: Vec<usize>,
    handoff: Arc<Handoff>,
    fused: Option<Fused>,
    metrics: BaselineMetrics,
    working_since: Instant,
    left: RecordBatch,
    /// The left rows before this one are done with: they had a match, or have been padded.
    next_unmatched: u32,
    /// The left row behind the latest output row, and that row's ordinality.
    position: Option<(u32, i32)>,
    failure: Option<Error>,
}

/// Output rows before they have their left columns.
struct Rows {
    left: ScalarBuffer<u32>,
    /// The call's built columns, then the ordinality if something reads it.
    columns: Vec<ArrayRef>,
}

impl Joiner {
    pub fn new(
        spec: Arc<JoinSpec>,
        left: &SchemaRef,
        built: Vec<usize>,
        handoff: Arc<Handoff>,
        fused: Option<Fused>,
        metrics: BaselineMetrics,
    ) -> Self {
        Self {
            schema: spec.schema_of(&spec.output, left),
            on_schema: spec.on.as_ref().map_or_else(|| Schema::empty().into(), |on| spec.schema_of(&on.columns, left)),
            spec,
            built,
            handoff,
            fused,
            metrics,
            working_since: Instant::now(),
            left: RecordBatch::new_empty(Arc::clone(left)),
            next_unmatched: 0,
            position: None,
            failure: None,
        }
    }

    pub fn begin(&mut self, left: RecordBatch) {
        (self.left, self.next_unmatched, self.position, self.working_since) = (left, 0, None, Instant::now());
    }

    /// The rows of `finish` join the last input row, as in Flink, and that row is not padded again.
    pub fn begin_finish(&mut self) {
        let Some(last) = self.left.num_rows().checked_sub(1) else { return };
        let position = self.position.filter(|(row, _)| *row as usize == last).map(|(_, ordinality)| (0, ordinality));
        self.begin(self.left.slice(last, 1));
        (self.next_unmatched, self.position) = (1, position);
    }

    pub fn accept(&mut self, chunk: Chunk) -> ControlFlow<()> {
        if self.left.num_rows() == 0 {
            return ControlFlow::Continue(());
        }
        // This runs inside the function's `collect`. A panic that unwound from here would count as the function's own.
        let rows = Rows { left: chunk.left_rows, columns: chunk.columns };
        let joined = catch_unwind(AssertUnwindSafe(|| self.join(rows)));
        joined.unwrap_or_else(|payload| Err(convert_panic(&self.spec, &*payload))).unwrap_or_else(|error| {
            self.failure = Some(error);
            ControlFlow::Break(())
        })
    }

    /// Why [`Self::accept`] stopped the function, if that was a failure.
    pub fn take_failure(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Pads the left rows after the last match.
    pub fn end(&mut self) -> Result<ControlFlow<()>> {
        let unmatched = self.next_unmatched..self.left.num_rows() as u32;
        self.count_time();
        if !self.spec.outer || unmatched.is_empty() {
            return Ok(ControlFlow::Continue(()));
        }
        let columns = self.spec.output.iter().zip(self.schema.fields()).map(|(origin, field)| match origin {
            Origin::Left(index) => self.left.column(*index).slice(unmatched.start as usize, unmatched.len()),
            Origin::Call(_) | Origin::Ordinality => new_null_array(field.data_type(), unmatched.len()),
        });
        self.send(batch(&self.schema, columns.collect(), unmatched.len())?)
    }

    /// Tells any fused operators that no more rows are coming.
    pub fn end_input(&mut self) -> Result<()> {
        self.fused.as_mut().map_or(Ok(()), |fused| Ok(fused.push(None, &self.handoff).map(drop)?))
    }

    fn join(&mut self, mut rows: Rows) -> Result<ControlFlow<()>> {
        if self.spec.columns_read().any(|origin| origin == Origin::Ordinality) {
            rows.columns.push(self.number(&rows.left)?);
        }
        let mut pieces = Vec::from_iter(std::iter::once(0..rows.left.len()));
        while let Some(piece) = pieces.pop() {
            let piece_rows = rows.slice(&piece);
            if piece.len() > 1 && self.repeats_too_much(&piece_rows.left) {
                let middle = piece.start.midpoint(piece.end);
                pieces.extend([middle..piece.end, piece.start..middle]);
            } else if self.join_piece(piece_rows)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn repeats_too_much(&self, rows: &ScalarBuffer<u32>) -> bool {
        let columns = self.spec.columns_read().filter_map(|origin| match origin {
            Origin::Left(index) => Some(self.left.column(index)),
            Origin::Call(_) | Origin::Ordinality => None,
        });
        LeftRows::copies_too_much(rows, columns)
    }

    fn join_piece(&mut self, mut rows: Rows) -> Result<ControlFlow<()>> {
        if let Some(on) = &self.spec.on {
            let candidates = self.assemble(&rows, &on.columns, &self.on_schema)?;
            rows = rows.filter(&on.predicate.evaluate(&candidates)?.into_array(candidates.num_rows())?)?;
        }
        let Some(&last) = rows.left.last() else { return Ok(ControlFlow::Continue(())) };
        if self.spec.outer {
            if let Some((left, matches)) = pad(&rows.left, self.next_unmatched) {
                let columns = rows.columns.iter().map(|column| take(column, &matches, None));
                rows = Rows { left, columns: columns.collect::<Result<_, _>>()? };
            }
            self.next_unmatched = last + 1;
        }
        self.send(self.assemble(&rows, &self.spec.output, &self.schema)?)
    }

    /// Numbers each left row's output from 1, across chunks.
    fn number(&mut self, left: &[u32]) -> Result<ArrayRef> {
        let mut numbers = Vec::with_capacity(left.len());
        for &row in left {
            let before = self.position.filter(|(previous, _)| *previous == row).map_or(0, |(_, ordinality)| ordinality);
            let ordinality = before.checked_add(1).ok_or_else(|| {
                Error::data(format_args!(
                    "one call of {} gave more rows than ORDINALITY, an INT, can count",
                    self.spec.call.name()
                ))
            })?;
            self.position = Some((row, ordinality));
            numbers.push(ordinality);
        }
        Ok(Arc::new(Int32Array::from(numbers)))
    }

    fn assemble(&self, rows: &Rows, origins: &[Origin], schema: &SchemaRef) -> Result<RecordBatch> {
        let left_rows = LeftRows::new(&rows.left);
        let columns = origins.iter().map(|origin| match origin {
            Origin::Left(index) => left_rows.gather(self.left.column(*index)),
            Origin::Call(index) => Ok(Arc::clone(&rows.columns[self.built.partition_point(|built| built < index)])),
            Origin::Ordinality => Ok(Arc::clone(&rows.columns[self.built.len()])),
        });
        batch(schema, columns.collect::<Result<_>>()?, rows.left.len())
    }

    fn send(&mut self, batch: RecordBatch) -> Result<ControlFlow<()>> {
        self.count_time();
        self.metrics.record_output(batch.num_rows());
        let flow = match &mut self.fused {
            Some(fused) => fused.push(Some(batch), &self.handoff)?,
            None => self.handoff.send(Event::Rows(batch)),
        };
        self.working_since = Instant::now();
        Ok(flow)
    }

    fn count_time(&mut self) {
        self.metrics.elapsed_compute().add_elapsed(std::mem::replace(&mut self.working_since, Instant::now()));
    }
}

impl Rows {
    fn slice(&self, range: &Range<usize>) -> Self {
        let columns = self.columns.iter().map(|column| column.slice(range.start, range.len())).collect();
        Self { left: self.left.slice(range.start, range.len()), columns }
    }

    fn filter(self, verdicts: &dyn Array) -> Result<Self> {
        // The cast gives `ON NULL` a type.
        let passing = FilterBuilder::new(cast(verdicts, &DataType::Boolean)?.as_boolean()).optimize().build();
        let left = passing.filter(&UInt32Array::new(self.left, None))?.as_primitive::<UInt32Type>().values().clone();
        Ok(Self { left, columns: self.columns.iter().map(|column| passing.filter(column)).collect::<Result<_, _>>()? })
    }
}

/// The error for a panic of the join itself, or of an operator that runs on its thread.
pub fn convert_panic(spec: &JoinSpec, payload: &(dyn Any + Send)) -> Error {
    let message = payload.downcast_ref::<&str>().copied().or_else(|| Some(payload.downcast_ref::<String>()?.as_str()));
    let (name, message) = (spec.call.name(), message.unwrap_or("no message"));
    Error::internal(format_args!("internal error: the join with {name} panicked: {message}"))
}

fn batch(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)?)
}
