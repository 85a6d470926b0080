use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, length BIGINT>")]
fn split(line: &str, out: &mut Collector) {
    out.collect((line, 1_i32));
}

fn main() {}
