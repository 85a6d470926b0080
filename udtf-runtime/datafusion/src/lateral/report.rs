//! What a function has to tell besides its rows: its counters, and the calls that were skipped.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use datafusion::physical_plan::metrics::{BaselineMetrics, Count, ExecutionPlanMetricsSet, MetricBuilder};
use udtf_core::host::Report;

/// Carries the reports of one instance into the plan's metrics.
pub struct Reporter {
    metrics: ExecutionPlanMetricsSet,
    partition: usize,
    skipped: Arc<SkipTally>,
    counters: HashMap<String, Count>,
    calls_told: u64,
    causes_told: usize,
}

impl Reporter {
    pub fn new(metrics: ExecutionPlanMetricsSet, partition: usize, skipped: Arc<SkipTally>) -> Self {
        Self { metrics, partition, skipped, counters: HashMap::new(), calls_told: 0, causes_told: 0 }
    }

    pub fn baseline(&self) -> BaselineMetrics {
        BaselineMetrics::new(&self.metrics, self.partition)
    }

    /// Brings the metrics up to the totals in `report`.
    pub fn publish(&mut self, report: Report) {
        let skipped = (report.skipped_calls > 0).then(|| ("skipped_calls".to_owned(), report.skipped_calls));
        for (name, total) in report.counters.into_iter().chain(skipped) {
            let register = |name: &String| MetricBuilder::new(&self.metrics).counter(name.clone(), self.partition);
            let count = self.counters.entry(name).or_insert_with_key(register);
            count.add((total as usize).saturating_sub(count.value()));
        }
        self.skipped.add(report.skipped_calls - self.calls_told, &report.first_causes[self.causes_told..]);
        (self.calls_told, self.causes_told) = (report.skipped_calls, report.first_causes.len());
    }
}

/// The skipped calls of one call site, over all its partitions.
///
/// The first causes are told at once, since a stream may never end, and the count when the plan is dropped.
#[derive(Debug)]
pub struct SkipTally {
    function: String,
    calls: AtomicU64,
    causes_told: AtomicUsize,
}

impl SkipTally {
    const CAUSES_TO_TELL: usize = 5;

    pub fn new(function: &str) -> Self {
        Self { function: function.to_owned(), calls: AtomicU64::new(0), causes_told: AtomicUsize::new(0) }
    }

    fn add(&self, calls: u64, causes: &[String]) {
        self.calls.fetch_add(calls, Ordering::Relaxed);
        for cause in causes {
            if self.causes_told.fetch_add(1, Ordering::Relaxed) < Self::CAUSES_TO_TELL {
                tracing::warn!("skipping a call: {cause}");
            }
        }
    }
}

impl Drop for SkipTally {
    fn drop(&mut self) {
        match *self.calls.get_mut() {
            0 => {}
            1 => tracing::warn!("skipped 1 failed call of {}", self.function),
            calls => tracing::warn!("skipped {calls} failed calls of {}", self.function),
        }
    }
}
