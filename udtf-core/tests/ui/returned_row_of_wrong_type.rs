use udtf_core::table_function;

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(line: &str) -> impl Iterator<Item = (&str, usize)> {
    line.split(',').map(|word| (word, word.len()))
}

fn main() {}
