//! Runs the aggregate above a lateral join on the function's own thread.
//!
//! Each chunk is then summed up while it is still in that core's cache, and nothing crosses to another thread but the
//! totals. The operators in between stay DataFusion's: the thread puts a chunk where they read, and polls them.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

use arrow::array::RecordBatch;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties};
use futures::{Stream, StreamExt};
use tokio::runtime::Handle;

use super::LateralExec;
use super::handoff::{Event, Handoff};
use super::stream::LateralStream;

/// Puts a `FusedExec` above each aggregate that reads a lateral join's partitions as they are, and keeps a filter
/// above a join from sitting on a slow function's rows until it has a full batch.
#[derive(Debug)]
pub struct TuneConsumers;

impl PhysicalOptimizerRule for TuneConsumers {
    fn name(&self) -> &str {
        "tune_lateral_consumers"
    }

    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let fuse = |plan: Arc<dyn ExecutionPlan>| match join_below(plan.as_ref()) {
            Some(_) => Ok(Transformed::yes(Arc::new(FusedExec(plan)) as _)),
            None if let Some(filter) = plan.downcast_ref::<FilterExec>()
                && filter.input().is::<LateralExec>() =>
            {
                Ok(Transformed::yes(Arc::new(filter.with_batch_size(1)?) as _))
            }
            None => Ok(Transformed::no(plan)),
        };
        plan.transform_up(fuse).data()
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn join_below(plan: &dyn ExecutionPlan) -> Option<&LateralExec> {
    let aggregate = plan.downcast_ref::<AggregateExec>()?;
    let mut below =
        matches!(aggregate.mode(), AggregateMode::Partial | AggregateMode::Single).then(|| aggregate.input())?;
    while below.is::<ProjectionExec>() || below.is::<FilterExec>() {
        below = below.children().first()?;
    }
    below.downcast_ref()
}

#[derive(Debug)]
struct FusedExec(Arc<dyn ExecutionPlan>);

impl DisplayAs for FusedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("FusedExec: on the function's thread")
    }
}

impl ExecutionPlan for FusedExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.0]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self(children.pop().ok_or_else(|| internal_datafusion_err!("FusedExec has one input"))?)))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let Some(join) = join_below(self.0.as_ref()) else { return self.0.execute(partition, context) };
        let slot = join.divert(partition);
        let operators = self.0.execute(partition, Arc::clone(&context))?;
        let worker = join.worker(partition, context, Some(Fused { slot, operators }))?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), LateralStream::new(worker))))
    }
}

/// Where the fused operators read the join's rows.
#[derive(Clone, Debug, Default)]
pub struct Slot(Arc<Mutex<Content>>);

#[derive(Debug, Default)]
enum Content {
    Rows(RecordBatch),
    #[default]
    Taken,
    /// The operators have asked for more.
    Wanted,
    End,
}

impl Slot {
    /// It needs no waker, because whoever fills the slot polls the operators next.
    pub fn reader(self) -> impl Stream<Item = Result<RecordBatch>> {
        futures::stream::poll_fn(move |_| {
            let mut content = self.content();
            let (next, polled) = match std::mem::take(&mut *content) {
                Content::Rows(batch) => (Content::Taken, Poll::Ready(Some(Ok(batch)))),
                Content::Taken | Content::Wanted => (Content::Wanted, Poll::Pending),
                Content::End => (Content::End, Poll::Ready(None)),
            };
            *content = next;
            polled
        })
    }

    fn content(&self) -> MutexGuard<'_, Content> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Fused {
    slot: Slot,
    operators: SendableRecordBatchStream,
}

impl Fused {
    /// Runs a batch, or the end of the input, through the operators, and sends on what comes out.
    pub fn push(&mut self, batch: Option<RecordBatch>, handoff: &Handoff) -> Result<ControlFlow<()>> {
        *self.slot.content() = batch.map_or(Content::End, Content::Rows);
        loop {
            let step = std::future::poll_fn(|context| match self.operators.poll_next_unpin(context) {
                Poll::Ready(output) => Poll::Ready(output.ok_or(ControlFlow::Break(()))),
                Poll::Pending if matches!(*self.slot.content(), Content::Wanted) => {
                    Poll::Ready(Err(ControlFlow::Continue(())))
                }
                Poll::Pending => Poll::Pending,
            });
            let output = match Handle::current().block_on(step) {
                Ok(output) => output?,
                Err(flow) => return Ok(flow),
            };
            if handoff.send(Event::Rows(output)).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
    }
}
