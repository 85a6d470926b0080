use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(line: &str, out: &mut Collector) {
    out.collect((line,));
}

fn main() {}
