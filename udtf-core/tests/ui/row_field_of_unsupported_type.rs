use udtf_core::Row;

#[derive(Row)]
struct Word<'a> {
    word: &'a str,
    length: usize,
}


fn main() {}
