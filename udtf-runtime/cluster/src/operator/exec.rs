//! The execution plan node of a serializable operator.
//!
//! Ballista restricts a task's stage to one partition, which the task sees as partition 0, and it can restrict only
//! DataFusion's built-in leaf operators. The first child of this node is therefore an in-memory table with one row in
//! each partition: the [`PartitionSpec`], which holds the task's partition index and splits.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow::array::{ArrayRef, AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::{Fields, Schema};
use datafusion::common::Result as DataFusionResult;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{Metric, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    Partitioning, PhysicalExpr, PlanProperties,
};
use futures::{TryFutureExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use udtf_common::{Error, Result};

use super::{OperatorKind, PartitionSpec};
use crate::wire;
use crate::wire::EncodedProto;

/// The parameters that all partitions of an operator have in common.
#[derive(Serialize, Deserialize)]
pub struct OperatorSpec {
    /// The operator's line in `EXPLAIN` output.
    description: String,
    fields: EncodedProto,
    kind: OperatorKind,
}

#[derive(Clone)]
pub struct PortableExec {
    operator: Arc<OperatorSpec>,
    partition_specs: Arc<dyn ExecutionPlan>,
    input: Option<Arc<dyn ExecutionPlan>>,
    properties: Arc<PlanProperties>,
    /// The rebuilt operator of each executed partition, which records its metrics.
    rebuilt_plans: Arc<Mutex<HashMap<usize, Arc<dyn ExecutionPlan>>>>,
}

impl PortableExec {
    pub fn create_plan(
        description: String,
        fields: Fields,
        kind: OperatorKind,
        partition_specs: impl Iterator<Item = PartitionSpec>,
        input: Option<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let create_row = |bytes: &[u8]| {
            RecordBatch::try_from_iter([("partition_spec", Arc::new(BinaryArray::from(vec![bytes])) as ArrayRef)])
        };
        let mut partitions = Vec::new();
        for partition_spec in partition_specs {
            let mut bytes = Vec::new();
            wire::encode(&partition_spec, &mut bytes)?;
            partitions.push(vec![create_row(&bytes)?]);
        }
        let partition_specs: Arc<dyn ExecutionPlan> =
            MemorySourceConfig::try_new_exec(&partitions, create_row(&[])?.schema(), None)?;
        let operator = OperatorSpec { description, fields: EncodedProto::from_fields(fields)?, kind };
        Ok(Arc::new(Self::new(Arc::new(operator), [partition_specs].into_iter().chain(input).collect())?))
    }

    pub fn new(operator: Arc<OperatorSpec>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Self> {
        let mut children = children.into_iter();
        let (partition_specs, input) = (children.next().ok_or_else(create_missing_spec_error)?, children.next());
        let partition_count = input.as_ref().unwrap_or(&partition_specs).output_partitioning().partition_count();
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(Schema::new(operator.fields.decode_fields()?))),
            Partitioning::UnknownPartitioning(partition_count),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Self { operator, partition_specs, input, properties: Arc::new(properties), rebuilt_plans: Arc::default() })
    }

    pub fn operator(&self) -> &OperatorSpec {
        &self.operator
    }

    async fn read_partition_spec(&self, partition: usize, context: &Arc<TaskContext>) -> Result<PartitionSpec> {
        if partition >= self.partition_specs.output_partitioning().partition_count() {
            return Err(create_missing_spec_error());
        }
        let row = self
            .partition_specs
            .execute(partition, Arc::clone(context))?
            .try_next()
            .await?
            .ok_or_else(create_missing_spec_error)?;
        let bytes = row.columns().first().and_then(|column| column.as_binary_opt::<i32>()?.iter().next()?);
        wire::decode(bytes.ok_or_else(create_missing_spec_error)?)
    }

    async fn open_partition(
        self,
        partition: usize,
        input: Option<SendableRecordBatchStream>,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let partition_spec = self.read_partition_spec(partition, &context).await?;
        let (stream, rebuilt_plan) = self.operator.kind.execute_partition(partition_spec, input, context)?;
        self.rebuilt_plans
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(rebuilt_plan.map(|plan| (partition, plan)));
        Ok(stream)
    }
}

fn create_missing_spec_error() -> Error {
    Error::internal("internal error: a partition spec is missing")
}

impl ExecutionPlan for PortableExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        [&self.partition_specs].into_iter().chain(&self.input).collect()
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        // Ballista optimizes each stage again, and removes a partition merge that no operator requires.
        let is_single_partition = self.partition_specs.output_partitioning().partition_count() == 1;
        let get_distribution =
            || if is_single_partition { Distribution::SinglePartition } else { Distribution::UnspecifiedDistribution };
        InputDistributionRequirements::new(self.children().iter().map(|_| get_distribution()).collect())
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.children().len()]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::new(Arc::clone(&self.operator), children)?))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        // The rebuilt operator converts its input's error, but Ballista needs the original type to decide on a retry.
        let input_error = Arc::new(OnceLock::<Arc<DataFusionError>>::new());
        let mut input = None;
        if let Some(plan) = &self.input {
            let first_error = Arc::clone(&input_error);
            let stream = plan.execute(partition, Arc::clone(&context))?;
            let stream =
                stream.map_err(move |error| DataFusionError::from(first_error.get_or_init(|| Arc::new(error))));
            input = Some(Box::pin(RecordBatchStreamAdapter::new(plan.schema(), stream)) as SendableRecordBatchStream);
        }
        let stream = self.clone().open_partition(partition, input, context).err_into().try_flatten_stream();
        let stream = stream.map_err(move |error| input_error.get().map_or(error, DataFusionError::from));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        let mut metrics = MetricsSet::new();
        for (partition, plan) in self.rebuilt_plans.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            for metric in plan.metrics().unwrap_or_default().iter() {
                metrics.push(Arc::new(Metric::new(metric.value().clone(), Some(*partition))));
            }
        }
        Some(metrics)
    }
}

impl DisplayAs for PortableExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Debug for PortableExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.operator.description)
    }
}
