use udtf_core::{Row, table_function};

#[derive(Row)]
struct Word<'a> {
    word: &'a str,
}

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(word: &str) -> Option<Word<'_>> {
    Some(Word { word })
}

fn main() {}
