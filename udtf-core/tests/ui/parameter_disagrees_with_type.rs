use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(#[arg(type = "DECIMAL(10, 2)")] price: i32, out: &mut Collector) {
    out.collect(("a", price));
}

fn main() {}
