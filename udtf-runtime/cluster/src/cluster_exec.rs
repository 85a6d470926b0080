//! On the client: exposes the result of a cluster job as a table in a local plan.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::coop::cooperative;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PhysicalExpr, PlanProperties,
};
use futures::{TryFutureExt, TryStreamExt, stream};

use crate::client::ClusterClient;
use crate::job_metrics::JobMetrics;
use crate::output::Output;
use crate::prepare::run_submission;
use crate::submission::Submission;

#[derive(Clone, Debug)]
pub struct ClusterExec {
    client: Arc<ClusterClient>,
    submission: Submission,
    parallelism: Option<NonZeroUsize>,
    properties: Arc<PlanProperties>,
    job_metrics: Arc<OnceLock<JobMetrics>>,
}

impl ClusterExec {
    pub fn new(client: Arc<ClusterClient>, submission: Submission, parallelism: Option<NonZeroUsize>) -> Self {
        let schema = match submission.output {
            Some(_) => Output::create_schema(),
            None => Arc::clone(submission.query.schema().inner()),
        };
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(1),
            EmissionType::Final,
            Boundedness::Bounded,
        );
        let properties = Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative));
        Self { client, submission, parallelism, properties, job_metrics: Arc::default() }
    }
}

/// The local plan is not optimized, so `scan` never receives a projection, a filter or a limit.
#[async_trait]
impl TableProvider for ClusterExec {
    fn schema(&self) -> SchemaRef {
        ExecutionPlan::schema(self)
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(self.clone()))
    }
}

impl DisplayAs for ClusterExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.job_metrics.get().iter().try_for_each(|job_metrics| write!(f, "{job_metrics}"))?;
        write!(f, "ClusterExec: scheduler={}", self.client.address)
    }
}

impl ExecutionPlan for ClusterExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let Self { client, submission, parallelism, job_metrics, .. } = self.clone();
        let batches = async move {
            let result = run_submission(&client, submission, parallelism).await?;
            job_metrics.get_or_init(|| result.metrics);
            Ok::<_, DataFusionError>(stream::iter(result.rows).err_into())
        };
        Ok(Box::pin(cooperative(RecordBatchStreamAdapter::new(
            ExecutionPlan::schema(self),
            Box::pin(batches.try_flatten_stream()),
        ))))
    }
}
