use udtf_core::{Collector, table_function};

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(line: &str, #[arg(default = true)] limit: i32, out: &mut Collector) {
    out.collect((line, limit));
}

fn main() {}
