use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRNG, length INT>")]
fn split(line: &str, out: &mut Collector) {
    out.collect((line, 1));
}

fn main() {}
