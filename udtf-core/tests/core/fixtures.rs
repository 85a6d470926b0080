//! Functions that are tested both linked and loaded.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use udtf_core::{Collector, Counter, FunctionContext, List, Result, table_function};

/// Emits each word as a slice of the input, as a copy and inside an array. The word `!` fails, and `?` panics.
#[table_function(class = "com.example.Words", output = "ROW<word STRING, copy STRING, odd INT, both ARRAY<STRING>>")]
fn words(line: &str, out: &mut Collector) -> Result<()> {
    for word in line.split(',') {
        match word {
            "!" => return Err("injected error".into()),
            "?" => panic!("injected panic"),
            _ => {}
        }
        let odd = (word.len() % 2 == 1).then_some(word.len() as i32);
        out.collect((word, word.to_uppercase(), odd, [Some(word), None, Some(line)]));
    }
    Ok(())
}

#[table_function(output = "ROW<n INT>")]
fn inclusive(start: i32, stop: i32) -> RangeInclusive<i32> {
    start..=stop
}

#[table_function(output = "BIGINT NOT NULL")]
fn exclusive(#[arg(default = 0)] start: i64, #[arg(default = 3)] stop: i64) -> Range<i64> {
    start..stop
}

#[table_function(output = "ROW<item STRING>", deterministic = false)]
fn list_arguments<'a>(#[arg(variadic)] items: List<'a, Option<&'a str>>) -> impl Iterator<Item = Option<&'a str>> {
    items.into_iter()
}

/// Emits rows indefinitely, and sleeps for `delay_ms` milliseconds after each.
#[table_function(output = "ROW<n BIGINT>")]
fn endless(delay_ms: i64, out: &mut Collector) {
    for n in 0.. {
        out.collect(n);
        std::thread::sleep(Duration::from_millis(delay_ms.unsigned_abs()));
    }
}

/// Emits `count` rows after `wait` milliseconds, and then fails if `count` is 13.
#[table_function(output = "ROW<wait BIGINT, n BIGINT>", concurrency = 8, timeout = "30s")]
async fn delayed(wait: i64, count: i64, out: &mut Collector) -> Result<()> {
    tokio::time::sleep(Duration::from_millis(wait.unsigned_abs())).await;
    (0..count).for_each(|n| out.collect((wait, n)));
    if count == 13 { Err("count is 13".into()) } else { Ok(()) }
}

/// The job parameter `fail` names the method that fails.
#[derive(Default)]
struct Totals {
    failing_method: String,
    label: String,
    total: i64,
    calls: Counter,
}

#[table_function(output = "ROW<label STRING, total BIGINT>")]
impl Totals {
    fn open(&mut self, context: &FunctionContext) -> Result<()> {
        self.failing_method = context.job_parameter("fail").unwrap_or_default().to_owned();
        self.label = format!("{} of {}", context.subtask_index(), context.parallelism());
        self.calls = context.counter("calls");
        self.fail_if_requested("open")
    }

    #[eval]
    fn add(&mut self, amount: i64, _out: &mut Collector) {
        self.calls.inc();
        self.total += amount;
    }

    fn finish(&mut self, out: &mut Collector) -> Result<()> {
        out.collect((&self.label, self.total));
        self.fail_if_requested("finish")
    }

    fn close(&mut self) -> Result<()> {
        self.fail_if_requested("close")
    }

    fn fail_if_requested(&self, method: &str) -> Result<()> {
        if self.failing_method == method { Err("requested failure".into()) } else { Ok(()) }
    }
}
