//! Computes a window for each `PARTITION BY` group as soon as the group is complete. DataFusion's `WindowAggExec` first
//! buffers its whole input, although that is sorted by the groups.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::compute::{concat, concat_batches};
use arrow::datatypes::SchemaRef;
use datafusion::common::utils::evaluate_partition_ranges;
use datafusion::common::{Result, ScalarValue};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_plan::metrics::{BaselineMetrics, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::WindowAggExec;
use datafusion::physical_plan::{ExecutionPlan, WindowExpr};
use futures::TryStreamExt;
use futures::stream::try_unfold;

use super::columns::{compact_batch, count_batch_bytes};

/// A window concatenates its input, and holds each result as a `ScalarValue` before it builds the column.
pub fn estimate_window_bytes(batch: &RecordBatch, function_count: usize) -> Result<usize> {
    Ok(2 * count_batch_bytes(batch)? + batch.num_rows() * function_count * size_of::<ScalarValue>())
}

pub fn execute_window(
    window: &WindowAggExec,
    partition: usize,
    context: Arc<TaskContext>,
    metrics: BaselineMetrics,
) -> Result<SendableRecordBatchStream> {
    let evaluator = WindowEvaluator {
        reservation: MemoryConsumer::new(format!("Window[{partition}]")).register(context.memory_pool()),
        input: Some(window.input().execute(partition, context)?),
        functions: window.window_expr().to_vec(),
        keys: window.partition_by_sort_keys()?,
        schema: window.schema(),
        buffered: Vec::new(),
        metrics,
    };
    let batches = try_unfold(evaluator, |mut evaluator| async move {
        evaluator.compute_next_batch().await.map(|batch| batch.map(|batch| (batch, evaluator)))
    });
    Ok(Box::pin(RecordBatchStreamAdapter::new(window.schema(), batches)))
}

struct WindowEvaluator {
    /// `None` once it has ended, so that a sort below releases its memory.
    input: Option<SendableRecordBatchStream>,
    functions: Vec<Arc<dyn WindowExpr>>,
    keys: Vec<PhysicalSortExpr>,
    schema: SchemaRef,
    /// The rows that have been read and not emitted. No batch is empty.
    buffered: Vec<RecordBatch>,
    reservation: MemoryReservation,
    metrics: BaselineMetrics,
}

impl WindowEvaluator {
    async fn compute_next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while let Some(input) = &mut self.input {
            let Some(batch) = input.try_next().await? else { break };
            if batch.num_rows() == 0 {
                continue;
            }
            let batch = compact_batch(batch)?;
            let Some(start) = self.find_last_group_start(&batch)? else {
                self.buffer_rows(batch)?;
                continue;
            };
            self.buffer_rows(batch.slice(0, start))?;
            let output = self.evaluate_buffered()?;
            self.buffer_rows(batch.slice(start, batch.num_rows() - start))?;
            return Ok(output);
        }
        self.input = None;
        self.evaluate_buffered()
    }

    fn buffer_rows(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() > 0 {
            self.reservation.try_grow(estimate_window_bytes(&batch, self.functions.len())?)?;
            self.buffered.push(batch);
        }
        Ok(())
    }

    fn find_groups(&self, batch: &RecordBatch) -> Result<Vec<Range<usize>>> {
        let keys = self.keys.iter().map(|key| key.evaluate_to_sort_column(batch)).collect::<Result<Vec<_>>>()?;
        evaluate_partition_ranges(batch.num_rows(), &keys)
    }

    /// Returns the index of the last row of `batch` at which one group follows another.
    fn find_last_group_start(&self, batch: &RecordBatch) -> Result<Option<usize>> {
        if let [_, .., last] = &self.find_groups(batch)?[..] {
            return Ok(Some(last.start));
        }
        let Some(previous) = self.buffered.last() else { return Ok(None) };
        let adjacent_rows = [previous.slice(previous.num_rows() - 1, 1), batch.slice(0, 1)];
        Ok((self.find_groups(&concat_batches(batch.schema_ref(), &adjacent_rows)?)?.len() > 1).then_some(0))
    }

    /// Takes the buffered rows, which must be complete groups, and appends the column of each function.
    fn evaluate_buffered(&mut self) -> Result<Option<RecordBatch>> {
        let _timer = self.metrics.elapsed_compute().timer();
        let Some(input_schema) = self.buffered.first().map(RecordBatch::schema) else { return Ok(None) };
        let rows = concat_batches(&input_schema, &std::mem::take(&mut self.buffered))?;
        let (groups, mut columns) = (self.find_groups(&rows)?, rows.columns().to_vec());
        for function in &self.functions {
            let results = groups.iter().map(|group| function.evaluate(&rows.slice(group.start, group.len())));
            let results = results.collect::<Result<Vec<_>>>()?;
            columns.push(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>())?);
        }
        self.reservation.free();
        Ok(Some(RecordBatch::try_new(Arc::clone(&self.schema), columns)?.record_output(&self.metrics)))
    }
}
