use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(line: &str, out: &mut Collector) -> Vec<i32> {
    out.collect((line, 1));
    vec![1]
}

fn main() {}
