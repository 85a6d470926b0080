//! The row counts of a running job.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use datafusion::physical_plan::ExecutionPlan;
use udtf_datafusion::lateral::LateralExec;

#[derive(Debug, Default)]
pub struct Progress {
    /// The scans of bounded plans and the lateral joins, which count their own rows.
    counting: Mutex<Vec<Weak<dyn ExecutionPlan>>>,
    streamed: AtomicU64,
    written: AtomicU64,
    has_printed: AtomicBool,
    /// Called before the job prints its first row.
    on_first_print: Option<fn()>,
}

impl Progress {
    /// Returns counters that call `on_first_print` before the job prints its first row.
    pub fn new(on_first_print: fn()) -> Self {
        Self { on_first_print: Some(on_first_print), ..Self::default() }
    }

    /// Returns true if the job has printed a row.
    pub fn has_printed(&self) -> bool {
        self.has_printed.load(Ordering::Relaxed)
    }

    pub(super) fn watch(&self, plan: &Arc<dyn ExecutionPlan>) {
        if plan.children().is_empty() || plan.is::<LateralExec>() {
            lock(&self.counting).push(Arc::downgrade(plan));
        }
        plan.children().into_iter().for_each(|child| self.watch(child));
    }

    pub(super) fn add_read(&self, rows: usize) {
        self.streamed.fetch_add(rows as u64, Ordering::Relaxed);
    }

    /// Call it before the rows are written.
    pub(super) fn add_written(&self, rows: usize, to_stdout: bool) {
        self.written.fetch_add(rows as u64, Ordering::Relaxed);
        if to_stdout && !self.has_printed() {
            self.has_printed.store(true, Ordering::Relaxed);
            self.on_first_print.inspect(|callback| callback());
        }
    }

    /// The rows read, joined and written.
    pub fn totals(&self) -> [u64; 3] {
        let mut totals = [self.streamed.load(Ordering::Relaxed), 0, self.written.load(Ordering::Relaxed)];
        for plan in lock(&self.counting).iter().filter_map(Weak::upgrade) {
            let rows = plan.metrics().and_then(|metrics| metrics.output_rows()).unwrap_or(0);
            totals[usize::from(plan.is::<LateralExec>())] += rows as u64;
        }
        totals
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
