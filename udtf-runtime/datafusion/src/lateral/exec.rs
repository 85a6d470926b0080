//! The lateral join in a physical plan.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    Partitioning, PhysicalExpr, PlanProperties,
};
use futures::StreamExt;

use super::Call;
use super::fused::{Fused, Slot};
use super::report::{Reporter, SkipTally};
use super::stream::LateralStream;
use super::worker::Worker;

/// Where a column comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Left(usize),
    Call(usize),
    Ordinality,
}

/// A predicate over a batch that holds `columns` and no others.
#[derive(Clone, Debug)]
pub struct Condition {
    pub predicate: Arc<dyn PhysicalExpr>,
    pub columns: Vec<Origin>,
}

/// What a lateral join computes.
#[derive(Clone, Debug)]
pub struct JoinSpec {
    pub call: Arc<Call>,
    pub arguments: Vec<Arc<dyn PhysicalExpr>>,
    pub outer: bool,
    pub on: Option<Condition>,
    pub output: Vec<Origin>,
    /// Whether to ask for an input batch only once all rows of the one before are handed on, as a stream needs.
    pub lock_step: bool,
}

impl JoinSpec {
    /// The output columns and those that the predicate reads.
    pub fn columns_read(&self) -> impl Iterator<Item = Origin> {
        self.output.iter().chain(self.on.iter().flat_map(|on| &on.columns)).copied()
    }

    /// The schema of a batch of `columns`.
    pub fn schema_of(&self, columns: &[Origin], left: &Schema) -> SchemaRef {
        let fields = columns.iter().map(|origin| match origin {
            Origin::Left(index) => Arc::clone(&left.fields()[*index]),
            Origin::Call(index) => Arc::clone(&self.call.columns[*index]),
            Origin::Ordinality => Arc::clone(&self.call.columns[self.call.columns.len() - 1]),
        });
        Arc::new(Schema::new_with_metadata(fields.collect::<Vec<_>>(), left.metadata().clone()))
    }
}

/// Runs one instance of a function for each partition of its input.
#[derive(Debug)]
pub struct LateralExec {
    input: Arc<dyn ExecutionPlan>,
    pub spec: Arc<JoinSpec>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
    skipped: Arc<SkipTally>,
    diverted: Mutex<HashMap<usize, Slot>>,
}

impl LateralExec {
    pub fn new(input: Arc<dyn ExecutionPlan>, spec: impl Into<Arc<JoinSpec>>) -> Self {
        let spec = spec.into();
        let properties = PlanProperties::new(
            EquivalenceProperties::new(spec.schema_of(&spec.output, &input.schema())),
            Partitioning::UnknownPartitioning(input.output_partitioning().partition_count()),
            input.pipeline_behavior(),
            input.boundedness(),
        );
        let skipped = Arc::new(SkipTally::new(spec.call.name()));
        let (metrics, diverted) = Default::default();
        Self { input, spec, properties: Arc::new(properties), metrics, skipped, diverted }
    }

    /// Makes the next execution of `partition` read from a slot instead of starting a worker.
    pub(super) fn divert(&self, partition: usize) -> Slot {
        self.diverted.lock().unwrap_or_else(PoisonError::into_inner).entry(partition).or_default().clone()
    }

    pub(super) fn worker(&self, partition: usize, context: Arc<TaskContext>, fused: Option<Fused>) -> Result<Worker> {
        Ok(Worker {
            spec: Arc::clone(&self.spec),
            partitions: self.properties.partitioning.partition_count(),
            chunk_rows: context.session_config().batch_size(),
            reporter: Reporter::new(self.metrics.clone(), partition, Arc::clone(&self.skipped)),
            workers: context.session_config().get_extension(),
            input: self.input.execute(partition, context)?,
            partition,
            fused,
        })
    }
}

impl DisplayAs for LateralExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        if format != DisplayFormatType::TreeRender {
            f.write_str("LateralExec: ")?;
        }
        let JoinSpec { call, arguments, outer, on, .. } = self.spec.as_ref();
        write!(f, "{} {}", if *outer { "Left" } else { "Inner" }, call.display(arguments))?;
        on.iter().try_for_each(|on| write!(f, " ON {}", on.predicate))?;
        let names: Vec<&str> =
            self.properties.eq_properties.schema().fields().iter().map(|field| field.name().as_str()).collect();
        write!(f, ", output=[{}]", names.join(", "))
    }
}

impl ExecutionPlan for LateralExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let whole = self.spec.call.has_finish();
        let required = if whole { Distribution::SinglePartition } else { Distribution::UnspecifiedDistribution };
        InputDistributionRequirements::new(vec![required])
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        for expr in self.spec.arguments.iter().chain(self.spec.on.iter().map(|on| &on.predicate)) {
            if visit(expr)? == TreeNodeRecursion::Stop {
                return Ok(TreeNodeRecursion::Stop);
            }
        }
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let input = children.pop().ok_or_else(|| internal_datafusion_err!("a lateral join has one input"))?;
        Ok(Arc::new(Self::new(input, Arc::clone(&self.spec))))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let diverted = self.diverted.lock().unwrap_or_else(PoisonError::into_inner).remove(&partition);
        let batches = match diverted {
            Some(slot) => slot.reader().boxed(),
            None => LateralStream::new(self.worker(partition, context, None)?).boxed(),
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
