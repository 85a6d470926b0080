use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, parts ARRAY<STRING>>")]
fn split(line: &str, out: &mut Collector) {
    out.collect((line, vec![1.5]));
}

fn main() {}
