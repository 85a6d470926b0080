use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, length INT>")]
fn split<T: ToString>(value: T, out: &mut Collector) {
    out.collect((value.to_string(), 1));
}

fn main() {}
