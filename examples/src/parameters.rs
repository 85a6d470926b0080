//! Optional, named and variadic parameters.

use udtf_core::{Collector, List, Row, table_function};

/// The fields of a row struct define the function's output columns.
#[derive(Row)]
pub struct Token<'a> {
    pos: i32,
    token: &'a str,
}

/// Splits txt at sep, and returns the first max_tokens non-empty tokens. By default, it splits at spaces and returns
/// all.
#[table_function(name = "Tokenize")]
pub fn tokenize(
    txt: &str,
    #[arg(default = None)] sep: Option<&str>,
    #[arg(default = None)] max_tokens: Option<i32>,
    out: &mut Collector<Token>,
) {
    let separator = sep.filter(|sep| !sep.is_empty()).unwrap_or(" ");
    let tokens = txt.split(separator).filter(|token| !token.is_empty());
    for (pos, token) in (1..=max_tokens.unwrap_or(i32::MAX)).zip(tokens) {
        out.collect(Token { pos, token });
    }
}

/// Returns each variadic argument with a position, counting up from first.
#[table_function(name = "Enumerate", output = "ROW<pos INT, item STRING>")]
pub fn enumerate(first: i32, #[arg(variadic)] items: List<'_, Option<&str>>, out: &mut Collector) {
    for (index, item) in (0..).zip(items) {
        out.collect((first.wrapping_add(index), item));
    }
}
