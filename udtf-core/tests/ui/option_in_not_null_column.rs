use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, length INT NOT NULL>")]
fn split(line: &str, out: &mut Collector) {
    out.collect((line, line.parse::<i32>().ok()));
}

fn main() {}
