//! A bounded source as a DataFusion table, and its scan operator.

use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::coop::cooperative;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, StatisticsArgs,
};
use futures::{StreamExt, TryStreamExt, stream};
use udtf_common::Result;
use udtf_connector::TableSpec;
use udtf_connector::scan::{DynScan, EncodedSplit, Pruner, ScanRequest, Work};

use super::prune::FilterPruner;

/// A table whose source is bounded.
#[derive(Clone)]
pub struct ScanTable {
    scan: Arc<dyn DynScan>,
    schema: SchemaRef,
    /// The definition from which the connector built the source.
    pub spec: Arc<TableSpec>,
}

// `spec` is omitted because its job parameters may hold a password.
impl Debug for ScanTable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.scan.fmt(f)
    }
}

impl ScanTable {
    /// `scan` is the source that the connector built from `spec`.
    pub fn new(spec: TableSpec, scan: Arc<dyn DynScan>) -> Self {
        Self { scan, schema: spec.schema(), spec: Arc::new(spec) }
    }

    /// Builds the operator that reads the columns at `projection` from the splits of `work`, without I/O.
    pub fn create_execution_plan(
        &self,
        projection: Vec<usize>,
        work: Work<EncodedSplit>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(self.schema.project(&projection)?)),
            Partitioning::UnknownPartitioning(work.partitions.len()),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Arc::new(ScanExec {
            table: self.clone(),
            projection: projection.into(),
            work,
            properties: Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative)),
            metrics: ExecutionPlanMetricsSet::new(),
        }))
    }
}

#[async_trait]
impl TableProvider for ScanTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> DataFusionResult<Vec<TableProviderFilterPushDown>> {
        use TableProviderFilterPushDown::{Inexact, Unsupported};
        Ok(vec![if self.scan.supports_pruning() { Inexact } else { Unsupported }; filters.len()])
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let projection = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let pruner = FilterPruner::new(session, &self.schema, filters);
        let request = ScanRequest {
            projection: &projection,
            target_partitions: session.config().target_partitions(),
            pruner: pruner.as_ref().map(|pruner| pruner as &dyn Pruner),
        };
        let work = self.scan.plan_encoded(request).await?;
        Ok(self.create_execution_plan(projection, work)?)
    }
}

/// The operator that reads a [`ScanTable`].
#[derive(Debug)]
pub struct ScanExec {
    /// The table that it reads.
    pub table: ScanTable,
    /// The indices of the columns that it reads.
    pub projection: Arc<[usize]>,
    /// The splits of each partition.
    pub work: Work<EncodedSplit>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut Formatter) -> fmt::Result {
        let schema = self.schema();
        let columns: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let (table, partitions) = (&self.table.spec.name, self.work.partitions.len());
        write!(f, "{}: table={table}, columns=[{}], partitions={partitions}", self.name(), columns.join(", "))
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        self.table.scan.operator_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        let (scan, projection) = (Arc::clone(&self.table.scan), Arc::clone(&self.projection));
        let batch_size = context.session_config().batch_size();
        let mut batches = stream::iter(self.work.partitions[partition].clone())
            .flat_map(move |split| Arc::clone(&scan).read_encoded(&split, Arc::clone(&projection), batch_size))
            .err_into();
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let measured = stream::poll_fn(move |task| {
            let _timer = metrics.elapsed_compute().timer();
            metrics.record_poll(batches.poll_next_unpin(task))
        });
        Ok(Box::pin(cooperative(RecordBatchStreamAdapter::new(self.schema(), measured))))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> DataFusionResult<Arc<Statistics>> {
        let shares = args.partition().map_or(1, |_| self.work.partitions.len() as u64);
        let estimate = |total: u64| Precision::Inexact((total / shares) as usize);
        let unknown = Statistics::new_unknown(&self.schema());
        Ok(Arc::new(unknown.with_num_rows(estimate(self.work.rows)).with_total_byte_size(estimate(self.work.bytes))))
    }
}
