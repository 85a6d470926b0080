//! Functions that misbehave, or that show what the runtime does to them.

use std::time::Duration;

use udtf_core::{Collector, Counter, FunctionContext, Result, table_function};

/// Counts up from `start` for ever.
#[table_function(name = "Endless", output = "ROW<n BIGINT>")]
fn endless(start: i64, out: &mut Collector) {
    for n in start.. {
        out.collect(n);
    }
}

/// The pieces between commas that are not empty, in columns that say NOT NULL.
#[table_function(name = "StrictSplit", output = "ROW<w STRING NOT NULL, n INT NOT NULL>")]
fn strict_split(text: &str, out: &mut Collector) {
    for word in text.split(',').filter(|word| !word.is_empty()) {
        out.collect((word, word.len() as i32));
    }
}

/// Emits 1 to `rows`, then fails if `fails`.
#[table_function(name = "FailAfter", output = "ROW<n INT>")]
fn fail_after(rows: i32, fails: bool, out: &mut Collector) -> Result<()> {
    (1..=rows).for_each(|n| out.collect(n));
    if fails { Err(format!("gave up after {rows}").into()) } else { Ok(()) }
}

/// Emits one row, then panics.
#[table_function(name = "Panics", output = "ROW<text STRING>")]
fn panics(text: &str, out: &mut Collector) {
    out.collect(text);
    panic!("the fixture panicked");
}

/// Emits a row every few milliseconds for ever, and never flushes.
#[table_function(name = "Trickle", output = "ROW<n INT>")]
fn trickle(out: &mut Collector) {
    for n in 1.. {
        out.collect(n);
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Emits and flushes one row, then never returns.
#[table_function(name = "Stuck", output = "ROW<n INT>")]
fn stuck(out: &mut Collector) {
    out.collect(1);
    out.flush();
    loop {
        std::thread::park();
    }
}

/// A new number for every call.
#[table_function(name = "RandomToken", output = "ROW<token BIGINT>", deterministic = false)]
fn random_token(_id: i32) -> Option<i64> {
    Some(rand::random())
}

/// Answers after a delay that is shorter for later ids, so that calls complete out of order.
#[table_function(name = "Backwards", output = "ROW<twice INT>", concurrency = 100)]
async fn backwards(id: i32, out: &mut Collector) {
    tokio::time::sleep(Duration::from_millis(u64::from(10 - id.unsigned_abs() % 10))).await;
    out.collect(2 * id);
}

/// Tells stderr of its life, and counts its calls.
#[derive(Default)]
struct Traced {
    subtask: i32,
    calls: Counter,
}

#[table_function(output = "ROW<n INT, subtask INT>")]
impl Traced {
    fn open(&mut self, context: &FunctionContext) -> Result<()> {
        (self.subtask, self.calls) = (context.subtask_index().try_into()?, context.counter("traced_calls"));
        eprintln!("Traced opened");
        Ok(())
    }

    /// Emits 1 to `rows`, and fails on a negative number.
    #[eval]
    fn count(&mut self, rows: i32, out: &mut Collector) -> Result<()> {
        self.calls.add(1);
        u32::try_from(rows)?;
        (1..=rows).for_each(|n| out.collect((n, self.subtask)));
        Ok(())
    }

    fn close(&mut self) {
        eprintln!("Traced closed");
    }
}
