use udtf_core::{Collector, Row, table_function};

#[derive(Row)]
struct Word<'a> {
    word: &'a str,
    size: i32,
}

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(line: &str, out: &mut Collector) {
    out.collect(Word { word: line, size: 1 });
}

fn main() {}
