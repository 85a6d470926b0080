use udtf_core::{Collector, Row, table_function};

#[derive(Row)]
struct Word<'a> {
    word: &'a str,
    length: i64,
}

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(word: &str, out: &mut Collector<Word>) {
    out.collect(Word { word, length: 1 });
}

fn main() {}
