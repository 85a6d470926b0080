//! Arrays, maps and rows, as arguments and as output.

use udtf_core::{Collector, List, Map, Row, table_function, text};

/// Returns each element of an array with its 1-based position.
#[table_function(name = "PosExplode", output = "ROW<pos INT, item INT>")]
pub fn pos_explode(items: List<'_, Option<i32>>) -> impl Iterator<Item = (i32, Option<i32>)> {
    (1..).zip(items)
}

/// Returns each entry of a map.
#[table_function(name = "ExplodeMap", output = "ROW<k STRING, v STRING>")]
pub fn explode_map(entries: Map<'_, &str, Option<&str>>, out: &mut Collector) {
    for entry in entries {
        out.collect(entry);
    }
}

/// A ROW argument.
#[derive(Row)]
pub struct OrderLine<'a> {
    name: Option<&'a str>,
    qty: Option<i32>,
}

/// Returns the name of an order line qty times.
#[table_function(name = "RepeatItem", output = "ROW<item STRING, nth INT>")]
pub fn repeat_item(line: OrderLine<'_>, out: &mut Collector) {
    for nth in 1..=line.qty.unwrap_or(0) {
        out.collect((line.name, nth));
    }
}

/// Returns one row with a line's first word, all its words, the word count and the remaining words.
#[table_function(
    name = "Nest",
    output = "ROW<
        head ROW<word STRING, length INT>,
        words ARRAY<STRING>,
        tally MAP<STRING, INT>,
        tail ARRAY<ROW<word STRING, length INT>>
    >"
)]
pub fn nest(line: &str, out: &mut Collector) {
    let rows: Vec<_> = text::split_counted(line, ',').map(|(word, length)| (word, length as i32)).collect();
    let words: Vec<_> = rows.iter().map(|(word, _)| *word).collect();
    out.collect((rows[0], words, [("count", rows.len() as i32)], &rows[1..]));
}
