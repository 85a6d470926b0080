//! Runs two of DataFusion's operators in less memory: a window over whole partitions, and a sort with a large limit.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::windows::WindowAggExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, replace_children_if_necessary,
};

use super::window::execute_window;

type Plan = Arc<dyn ExecutionPlan>;

/// A sort that returns up to this many rows always keeps them in memory.
pub const MAX_UNCHECKED_FETCH: usize = 256;
/// What each row of a top-N is assumed to need. The width of the rows is not known before the sort starts.
const TOP_N_ROW_BYTES: usize = 4096;

/// Returns the part of the memory limit that falls to each partition.
pub fn get_partition_limit(context: &TaskContext) -> usize {
    match context.memory_pool().memory_limit() {
        MemoryLimit::Finite(limit) => limit / context.session_config().target_partitions().max(1),
        MemoryLimit::Infinite | MemoryLimit::Unknown => usize::MAX,
    }
}

/// Takes the place of `operator` in a plan, and differs from it only in how it executes.
#[derive(Debug)]
pub struct AdaptedExec {
    operator: Plan,
    window_metrics: ExecutionPlanMetricsSet,
}

impl AdaptedExec {
    pub fn wrap(operator: Plan) -> Plan {
        Arc::new(Self { operator, window_metrics: ExecutionPlanMetricsSet::new() })
    }
}

impl DisplayAs for AdaptedExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.operator.fmt_as(format, f)
    }
}

impl ExecutionPlan for AdaptedExec {
    fn name(&self) -> &str {
        self.operator.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.operator.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.operator.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.operator.apply_expressions(visit)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        replace_children_if_necessary(Arc::clone(&self.operator), children).map(Self::wrap)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        if self.operator.is::<WindowAggExec>() {
            Some(self.window_metrics.clone_inner())
        } else {
            self.operator.metrics()
        }
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        if let Some(window) = self.operator.downcast_ref::<WindowAggExec>() {
            return execute_window(window, partition, context, BaselineMetrics::new(&self.window_metrics, partition));
        }
        // DataFusion's top-N is faster than its full sort, but cannot spill.
        if let Some(sort) = self.operator.downcast_ref::<SortExec>()
            && let Some(fetch) = sort.fetch().filter(|fetch| *fetch > get_partition_limit(&context) / TOP_N_ROW_BYTES)
        {
            return LocalLimitExec::new(Arc::new(sort.with_fetch(None)), fetch).execute(partition, context);
        }
        self.operator.execute(partition, context)
    }
}
