use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<length INT>")]
fn split(line: &str, out: &mut Collector) {
    out.collect(line.len());
}

fn main() {}
