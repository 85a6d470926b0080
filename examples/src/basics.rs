//! Functions that emit their rows through a `Collector`, or return them.

use udtf_core::{Collector, List, Result, table_function, text};

/// Splits a comma-separated line into words, each with its length in characters.
#[table_function(name = "SplitFunction", output = "ROW<word STRING, length INT>")]
pub fn split(line: &str, out: &mut Collector) {
    for (word, length) in text::split_counted(line, ',') {
        out.collect((word, length as i32));
    }
}

/// The same as SplitFunction, written with the standard library alone.
#[table_function(name = "PlainSplit", output = "ROW<word STRING, length INT>")]
pub fn plain_split(line: &str, out: &mut Collector) {
    for word in line.split(',') {
        out.collect((word, word.chars().count() as i32));
    }
}

/// Keeps the elements that are one letter from a to z.
#[table_function(
    name = "MyColumnToRowFunc",
    class = "com.imooc.scala.sqljoin.MyColumnToRowFunc",
    output = "ROW<f0 STRING>"
)]
pub fn letters<'a>(items: List<'a, Option<&'a str>>) -> impl Iterator<Item = &'a str> {
    items.into_iter().flatten().filter(|item| matches!(item.as_bytes(), [b'a'..=b'z']))
}

/// Returns the first two dash-separated parts of name. Fails if name has no dash.
#[table_function(name = "SplitRowUdtf", class = "demos.UDTF.SplitRowUdtf", output = "ROW<product STRING, num STRING>")]
pub fn product_and_number(name: &str, out: &mut Collector) -> Result<()> {
    let mut parts = text::split(name, '-');
    let pair = parts.next().zip(parts.next());
    out.collect(pair.ok_or_else(|| format!("SplitRowUdtf: no '-' in '{name}'"))?);
    Ok(())
}

/// Lists the cup sizes.
#[table_function(name = "Sizes", output = "ROW<label STRING, ml INT>")]
pub fn sizes() -> [(&'static str, i32); 3] {
    [("S", 250), ("M", 350), ("L", 500)]
}

/// Returns each character. An output type that is not a ROW is one column, named EXPR$0.
#[table_function(name = "Chars", output = "STRING")]
pub fn chars(text: &str) -> impl Iterator<Item = char> {
    text.chars()
}
