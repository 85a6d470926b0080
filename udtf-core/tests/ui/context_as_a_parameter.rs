use udtf_core::{Collector, FunctionContext, table_function};

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(line: &str, context: &FunctionContext, out: &mut Collector) {
    out.collect((line, context.parallelism() as i32));
}

fn main() {}
