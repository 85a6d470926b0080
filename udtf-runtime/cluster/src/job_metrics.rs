//! The operator metrics of a finished job, and the task count of each executor.

use std::fmt;

use ballista_core::serde::protobuf::{GetJobMetricsResult, OperatorMetricsSet, OperatorWithMetrics};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::{Metric, MetricsSet};
use udtf_common::Result;

use crate::operator::PortableExec;
use crate::task::TASK_COUNT_METRIC_PREFIX;

#[derive(Debug)]
pub struct JobMetrics(Result<GetJobMetricsResult>);

impl JobMetrics {
    pub fn new(metrics: Result<GetJobMetricsResult>) -> Self {
        Self(metrics)
    }

    /// Returns the number of calls that failed under `'table.exec.function.on-error' = 'skip'`.
    pub fn count_skipped_calls(&self) -> usize {
        let operators = self.0.iter().flat_map(|job| &job.stages).flat_map(|stage| &stage.operators);
        operators
            .filter_map(|operator| aggregate_metrics(operator).sum_by_name("skipped_calls"))
            .map(|sum| sum.as_usize())
            .sum()
    }
}

fn aggregate_metrics(operator: &OperatorWithMetrics) -> MetricsSet {
    let metrics: MetricsSet = OperatorMetricsSet { metrics: operator.metrics.clone() }.try_into().unwrap_or_default();
    metrics.aggregate_by_name().sorted_for_display().timestamps_removed()
}

fn get_executor_name(metric: &Metric) -> Option<&str> {
    metric.value().name().strip_prefix(TASK_COUNT_METRIC_PREFIX)
}

/// Formats the stages in planning order. Every line ends with a newline.
impl fmt::Display for JobMetrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let job = match &self.0 {
            Ok(job) => job,
            Err(error) => return writeln!(f, "The scheduler has no metrics: {error}"),
        };
        for stage in &job.stages {
            let writer_metrics = stage.operators.first().map(aggregate_metrics).unwrap_or_default();
            let format_task_count =
                |metric: &Metric| Some(format!("{} on {}", metric.value().as_usize(), get_executor_name(metric)?));
            let task_counts: Vec<String> =
                writer_metrics.iter().filter_map(|metric| format_task_count(metric)).collect();
            writeln!(f, "Stage {}, tasks: {}", stage.stage_id, task_counts.join(", "))?;
            let mut operators = stage.operators.iter();
            while let Some(operator) = operators.next() {
                let metrics = aggregate_metrics(operator);
                let metrics: Vec<String> = metrics
                    .iter()
                    .filter(|metric| get_executor_name(metric).is_none())
                    .map(ToString::to_string)
                    .collect();
                let indent = 2 * (operator.depth as usize + 1);
                writeln!(f, "{:indent$}{}, metrics=[{}]", "", operator.operator_desc.trim_end(), metrics.join(", "))?;
                if operator.operator_type == PortableExec::static_name() {
                    // Skips the in-memory table of partition specs.
                    operators.next();
                }
            }
        }
        Ok(())
    }
}
