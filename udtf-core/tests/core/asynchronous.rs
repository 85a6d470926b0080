//! Async evals.

use std::cell::Cell;
use std::time::Duration;

use arrow_array::{Int32Array, Int64Array};
use udtf_core::host::{Argument, OnError};
use udtf_core::test::{Harness, ToValue};
use udtf_core::{Collector, FunctionContext, Result, table_function};

use crate::assert_fails;
use crate::host::{KernelConfig, Row, find_linked, find_linked_and_loaded, to_column_argument};

const CALLS: [(i64, i64); 7] = [(30, 2), (0, 9), (10, 0), (0, 13), (20, 1), (0, 40), (1, 1)];

fn build_arguments() -> [Argument; 2] {
    [
        to_column_argument(Int64Array::from_iter_values(CALLS.map(|call| call.0))),
        to_column_argument(Int64Array::from_iter_values(CALLS.map(|call| call.1))),
    ]
}

fn build_expected_rows(calls: impl Iterator<Item = u32>) -> Vec<Row> {
    let rows = |input_row: u32| {
        let (wait, count) = CALLS[input_row as usize];
        (0..count).map(move |n| (input_row, vec![wait.to_value(), n.to_value()]))
    };
    calls.flat_map(rows).collect()
}

#[test]
fn rows_keep_the_input_order_around_a_failing_call() {
    for function in find_linked_and_loaded("delayed") {
        let skip_config = KernelConfig { chunk_rows: 16, on_error: OnError::Skip, ..KernelConfig::default() };
        assert_eq!(
            skip_config.run(&function, &build_arguments()).unwrap(),
            build_expected_rows([0, 1, 2, 4, 5, 6].into_iter())
        );

        let mut instance =
            KernelConfig { chunk_rows: 16, ..KernelConfig::default() }.open(&function, &build_arguments()).unwrap();
        assert_fails(instance.process(&build_arguments()), &["function delayed(0, 13) failed: count is 13"]);
        assert_eq!(instance.take_rows(), build_expected_rows(0..3));
    }
}

#[derive(Default)]
struct ConcurrencyGauge {
    opened: bool,
    running: Cell<i32>,
    max_running: Cell<i32>,
}

#[table_function(output = "ROW<max_running INT>", concurrency = 5)]
impl ConcurrencyGauge {
    async fn open(&mut self, _context: &FunctionContext) {
        self.opened = tokio::spawn(async { true }).await.unwrap();
    }

    #[eval]
    async fn measure(&self, _row: i32) -> Option<i32> {
        self.running.update(|running| running + 1);
        self.max_running.update(|max_running| max_running.max(self.running.get()));
        tokio::time::sleep(Duration::from_millis(50)).await;
        self.running.update(|running| running - 1);
        self.opened.then(|| self.max_running.get())
    }

    #[eval(timeout = "20ms")]
    async fn panic_or_hang(&self, panics: bool, _out: &mut Collector) -> Result<()> {
        assert!(!panics, "requested failure");
        std::future::pending().await
    }
}

#[test]
fn concurrency_limits_in_flight_calls() {
    let rows = KernelConfig::default()
        .run(&find_linked("ConcurrencyGauge"), &[to_column_argument(Int32Array::from_iter_values(0..12))])
        .unwrap();
    assert_eq!(rows.last(), Some(&(11, vec![5.to_value()])));
}

#[test]
fn a_timeout_or_a_panic_fails_the_call() {
    assert_fails(Harness::new("ConcurrencyGauge").call(false), &["ConcurrencyGauge(FALSE)", "timeout of 20ms"]);
    assert_fails(Harness::new("ConcurrencyGauge").call(true), &["panicked", "requested failure"]);
}

#[test]
fn the_harness_works_inside_a_single_threaded_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(runtime.block_on(async { Harness::new("delayed").call((1, 1)) }).unwrap(), [(1, 0)]);
}

#[test]
fn pending_output_is_limited_in_size() {
    let inputs =
        [to_column_argument(Int64Array::from(vec![1_000, 0])), to_column_argument(Int64Array::from(vec![0, i64::MAX]))];
    let result = KernelConfig { columns: Some(Vec::new()), ..KernelConfig::default() }
        .run(&find_linked("unbounded_range"), &inputs);
    assert_fails(result, &["buffered behind earlier calls", "`concurrency`"]);
}

/// The first call stays pending, because the second call never yields.
#[table_function(output = "ROW<n BIGINT>")]
async fn unbounded_range(wait: i64, count: i64) -> std::ops::Range<i64> {
    if wait > 0 {
        tokio::task::yield_now().await;
    }
    0..count
}
