use udtf_core::{Collector, Row, table_function};

#[derive(Row)]
struct Word<'a> {
    word: &'a str,
    size: i32,
}

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(word: &str, out: &mut Collector<Word>) {
    out.collect(Word { word, size: 1 });
}

fn main() {}
