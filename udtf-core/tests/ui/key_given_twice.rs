use udtf_core::{Collector, table_function};

#[table_function(name = "a", name = "b", output = "ROW<word STRING, length INT>")]
fn split(line: &str, out: &mut Collector) {
    out.collect((line, 1));
}

fn main() {}
