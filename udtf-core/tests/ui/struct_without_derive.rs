use udtf_core::{Collector, table_function};

struct Word {
    length: i32,
}

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(line: &str, out: &mut Collector) {
    out.collect(Word { length: line.len() as i32 });
}

fn main() {}
