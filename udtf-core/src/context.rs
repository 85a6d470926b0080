use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The job parameters, subtask information and counters that are available to `open`.
#[derive(Debug)]
pub struct FunctionContext {
    job_parameters: BTreeMap<String, String>,
    subtask_index: usize,
    parallelism: usize,
    counters: Mutex<BTreeMap<String, Counter>>,
}

impl FunctionContext {
    /// Creates the context of instance `subtask_index` out of `parallelism` instances.
    pub fn new(job_parameters: BTreeMap<String, String>, subtask_index: usize, parallelism: usize) -> Self {
        Self { job_parameters, subtask_index, parallelism, counters: Mutex::default() }
    }

    /// Returns the value of `key` in `SET 'pipeline.global-job-parameters' = 'key:value,…'`.
    pub fn job_parameter(&self, key: &str) -> Option<&str> {
        self.job_parameters.get(key).map(String::as_str)
    }

    /// All job parameters, ordered by key.
    pub fn job_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        self.job_parameters.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The zero-based index of this instance among the parallel instances of the call site.
    pub fn subtask_index(&self) -> usize {
        self.subtask_index
    }

    /// The number of parallel instances of the call site.
    pub fn parallelism(&self) -> usize {
        self.parallelism
    }

    /// Returns the counter that `EXPLAIN ANALYZE` reports as `name`, and creates it if necessary.
    pub fn counter(&self, name: &str) -> Counter {
        self.lock_counters().entry(name.to_owned()).or_default().clone()
    }

    pub(crate) fn get_counter_values(&self) -> Vec<(String, u64)> {
        self.lock_counters().iter().map(|(name, counter)| (name.clone(), counter.get())).collect()
    }

    fn lock_counters(&self) -> MutexGuard<'_, BTreeMap<String, Counter>> {
        self.counters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for FunctionContext {
    fn default() -> Self {
        Self::new(BTreeMap::new(), 0, 1)
    }
}

/// A counter metric of a function. A default counter is not reported; replace it in `open` with
/// [`FunctionContext::counter`].
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    /// Increments the counter by 1.
    pub fn inc(&self) {
        self.add(1);
    }

    /// Increments the counter by `amount`.
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    /// Returns the current value.
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}
