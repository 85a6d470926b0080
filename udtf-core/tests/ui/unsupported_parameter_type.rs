use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(line: &str, limit: usize, out: &mut Collector) {
    out.collect((line, limit as i32));
}

fn main() {}
