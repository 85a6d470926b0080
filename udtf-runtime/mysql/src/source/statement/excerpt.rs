//! Formats the start of a statement for an error message.

use super::lexer::{Dialect, Token, tokenize};
use crate::client::quoted;

const MAX_EXCERPT_CHARACTERS: usize = 120;

/// Returns `text` without comments, up to its first literal. Literals can be credentials, or the values of tables that
/// the account may not read. `includes_numbers` exempts decimal numbers, which in DDL are sizes and not data.
pub fn format_excerpt(text: &str, dialect: Dialect, includes_numbers: bool) -> String {
    // Without `ANSI_QUOTES`, all that can be a string in any `sql_mode` is one.
    let dialect = Dialect { sql_mode: Default::default(), ..dialect };
    let (tokens, mut is_truncated) = match tokenize(text, dialect) {
        Some(tokens) => (tokens, false),
        None => (tokenize(text.split(['\'', '"', '`']).next().unwrap_or_default(), dialect).unwrap_or_default(), true),
    };
    let mut excerpt = String::new();
    for token in &tokens {
        let token_text = match token {
            Token::Word(word) if !word.starts_with("0x") && !word.starts_with("0b") => Some((*word).to_owned()),
            Token::Number(number) if includes_numbers => Some((*number).to_owned()),
            Token::Identifier(name) => Some(quoted(name)),
            Token::Symbol(symbol) => Some(symbol.to_string()),
            Token::Word(_) | Token::Number(_) | Token::String(_) => None,
        };
        let Some(token_text) = token_text.filter(|_| excerpt.chars().count() < MAX_EXCERPT_CHARACTERS) else {
            is_truncated = true;
            break;
        };
        if !excerpt.ends_with(['(', '.']) && !matches!(token, Token::Symbol('(' | ')' | ',' | '.')) {
            excerpt.push(' ');
        }
        excerpt += &token_text;
    }
    excerpt += if is_truncated { " …" } else { "" };
    excerpt.trim_start().to_owned()
}
