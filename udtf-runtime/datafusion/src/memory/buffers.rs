//! Makes the reservations of the operators that buffer their input match what they need.
//!
//! DataFusion's windows reserve nothing. Its sorts and joins reserve all of each buffer that a string view or a slice
//! points into, however little of it their rows use.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PhysicalExpr, PlanProperties,
    replace_children_if_necessary,
};
use futures::StreamExt;

use super::columns::{compact_batch, count_batch_bytes};
use super::operators::{AdaptedExec, MAX_UNCHECKED_FETCH, get_partition_limit};
use super::window::estimate_window_bytes;

type Plan = Arc<dyn ExecutionPlan>;

/// Run it after the physical optimizer. The operators that it adds cannot be sent to a cluster.
pub fn track_buffers(plan: Plan) -> Result<Plan> {
    plan.transform_up(|plan| {
        let is_join = plan.is::<HashJoinExec>() || plan.is::<NestedLoopJoinExec>() || plan.is::<CrossJoinExec>();
        let tracked = if plan.is::<WindowAggExec>() {
            AdaptedExec::wrap(plan)
        } else if plan.is::<BoundedWindowAggExec>() {
            track_window(plan)?
        } else if plan.is::<SortExec>() && plan.fetch().is_none() {
            insert_below(plan, Action::PrepareSort)?
        } else if plan.is::<SortExec>() && plan.fetch() > Some(MAX_UNCHECKED_FETCH) {
            AdaptedExec::wrap(insert_below(plan, Action::PrepareSort)?)
        } else if is_join {
            insert_below(plan, Action::Compact)?
        } else {
            return Ok(Transformed::no(plan));
        };
        Ok(Transformed::yes(tracked))
    })
    .data()
}

fn track_window(window: Plan) -> Result<Plan> {
    let partition_count = window.output_partitioning().partition_count();
    let buffers: Arc<[_]> = (0..partition_count).map(|_| Mutex::default()).collect();
    let function_count = window.schema().fields().len() - window.children()[0].schema().fields().len();
    let input = insert_below(window, Action::Reserve { buffers: Arc::clone(&buffers), function_count })?;
    Ok(Arc::new(MemoryExec { input, action: Action::Release { buffers } }))
}

/// Puts `action` on the first input of `plan`, which for a join is the side that it buffers.
fn insert_below(plan: Plan, action: Action) -> Result<Plan> {
    let mut children: Vec<Plan> = plan.children().into_iter().cloned().collect();
    children[0] = Arc::new(MemoryExec { input: Arc::clone(&children[0]), action });
    replace_children_if_necessary(plan, children)
}

/// The batches that one partition of a window has read and not yet emitted.
#[derive(Debug, Default)]
struct WindowBuffer {
    /// The row count and the reserved bytes of each batch, oldest first.
    batches: VecDeque<(usize, usize)>,
    /// The number of rows of the oldest batch that have been emitted.
    emitted_row_count: usize,
    reservation: Option<MemoryReservation>,
}

impl WindowBuffer {
    fn release_rows(&mut self, row_count: usize) {
        self.emitted_row_count += row_count;
        while let Some((released, bytes)) = self.batches.pop_front_if(|(count, _)| *count <= self.emitted_row_count) {
            self.emitted_row_count -= released;
            self.reservation.iter().for_each(|reservation| reservation.shrink(bytes));
        }
    }
}

/// A merge of spill files reserves four batches for each file, for as many files as the pool admits, which would leave
/// nothing for the operator that reads the sort. This keeps the merges of rows like those of `batch` to half the limit.
fn limit_merge_fan_in(batch: &RecordBatch, context: &TaskContext) -> Result<()> {
    let row_bytes = count_batch_bytes(batch)? / batch.num_rows().max(1);
    let file_bytes = 4 * row_bytes.max(1) * context.session_config().batch_size();
    let fan_in = (get_partition_limit(context) / 2 / file_bytes).max(2);
    let runtime = context.runtime_env();
    if fan_in < runtime.disk_manager.max_spill_merge_fan_in() {
        runtime.disk_manager.set_max_spill_merge_fan_in(fan_in);
    }
    Ok(())
}

#[derive(Clone, Debug)]
enum Action {
    Compact,
    PrepareSort,
    Reserve { buffers: Arc<[Mutex<WindowBuffer>]>, function_count: usize },
    Release { buffers: Arc<[Mutex<WindowBuffer>]> },
}

impl Action {
    fn apply(&self, mut batch: RecordBatch, partition: usize, context: &TaskContext) -> Result<RecordBatch> {
        match self {
            Self::Compact => batch = compact_batch(batch)?,
            Self::PrepareSort => {
                batch = compact_batch(batch)?;
                limit_merge_fan_in(&batch, context)?;
            }
            Self::Reserve { buffers, function_count } => {
                batch = compact_batch(batch)?;
                let bytes = estimate_window_bytes(&batch, *function_count)?;
                let register = || MemoryConsumer::new(format!("Window[{partition}]")).register(context.memory_pool());
                let mut buffer = buffers[partition].lock().unwrap_or_else(PoisonError::into_inner);
                buffer.reservation.get_or_insert_with(register).try_grow(bytes)?;
                buffer.batches.push_back((batch.num_rows(), bytes));
            }
            Self::Release { buffers } => {
                buffers[partition].lock().unwrap_or_else(PoisonError::into_inner).release_rows(batch.num_rows());
            }
        }
        Ok(batch)
    }
}

/// Passes its input on, and applies an [`Action`] to each batch.
#[derive(Debug)]
struct MemoryExec {
    input: Plan,
    action: Action,
}

impl DisplayAs for MemoryExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.action {
            Action::Compact | Action::PrepareSort => "MemoryExec: compact",
            Action::Reserve { .. } => "MemoryExec: reserve",
            Action::Release { .. } => "MemoryExec: release",
        })
    }
}

impl ExecutionPlan for MemoryExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        let input = children.pop().ok_or_else(|| internal_datafusion_err!("MemoryExec has one input"))?;
        Ok(Arc::new(Self { input, action: self.action.clone() }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (action, input) = (self.action.clone(), self.input.execute(partition, Arc::clone(&context))?);
        let batches = input.map(move |batch| action.apply(batch?, partition, &context));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
