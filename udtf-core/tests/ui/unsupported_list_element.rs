use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(items: Vec<u32>, out: &mut Collector) {
    out.collect(("a", items.len() as i32));
}

fn main() {}
