//! State, `open` and `finish`. Each call site in a query has one instance per partition.

use udtf_core::{Collector, FunctionContext, Null, table_function};

/// State that `open` initializes.
#[derive(Default)]
pub struct Prefixed {
    prefix: String,
}

/// Prepends the job parameter `prefix` and a colon to the text.
#[table_function(output = "ROW<prefixed STRING>")]
impl Prefixed {
    fn open(&mut self, context: &FunctionContext) {
        self.prefix = context.job_parameter("prefix").unwrap_or("default").to_owned();
    }

    #[eval]
    fn eval(&self, text: &str) -> String {
        format!("{}:{text}", self.prefix)
    }
}

/// State that every call updates.
#[derive(Default)]
pub struct CallCount {
    call_count: i64,
}

/// Returns the number of calls to this instance.
#[table_function(output = "ROW<calls BIGINT>")]
impl CallCount {
    #[eval]
    fn eval(&mut self, _text: Option<&str>) -> i64 {
        self.call_count += 1;
        self.call_count
    }
}

/// Buffers one value, which `finish` emits at the end of the input.
#[derive(Default)]
pub struct Pairs {
    pending: Option<String>,
}

/// Pairs each value with the next one. A final unpaired value is paired with NULL.
#[table_function(output = "ROW<a STRING, b STRING>")]
impl Pairs {
    #[eval]
    fn eval(&mut self, text: &str, out: &mut Collector) {
        match self.pending.take() {
            Some(pending) => out.collect((pending, text)),
            None => self.pending = Some(text.to_owned()),
        }
    }

    fn finish(&mut self, out: &mut Collector) {
        if let Some(pending) = self.pending.take() {
            out.collect((pending, Null));
        }
    }
}
