use udtf_core::{Collector, List, table_function};

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(#[arg(variadic)] items: List<'_, i32>, line: &str, out: &mut Collector) {
    out.collect((line, items.len() as i32));
}

fn main() {}
