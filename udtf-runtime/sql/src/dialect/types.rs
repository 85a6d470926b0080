//! Finds where a type ends among the tokens of a statement. Its grammar is in `udtf_core::types`.

use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Location, Token};
use udtf_core::types::{ParseTypeError, SqlType};

/// The words that carry a type on after its name. `NULL` is among them only after `NOT`, or where no `ON` follows.
const CONTINUATIONS: &[&[Keyword]] = &[
    &[Keyword::PRECISION],
    &[Keyword::VARYING],
    &[Keyword::WITHOUT, Keyword::TIME, Keyword::ZONE],
    &[Keyword::WITH, Keyword::LOCAL, Keyword::TIME, Keyword::ZONE],
    &[Keyword::WITH, Keyword::TIME, Keyword::ZONE],
    &[Keyword::NOT, Keyword::NULL],
    &[Keyword::ARRAY],
    &[Keyword::MULTISET],
];

/// Parses a type, with the `NULL` or `NOT NULL` that may follow it.
pub fn parse_type(parser: &mut Parser) -> Result<SqlType, ParserError> {
    if !matches!(parser.peek_token_ref().token, Token::Word(_)) {
        return parser.expected("a type", parser.peek_token());
    }
    let mut text = String::new();
    let mut starts: Vec<(usize, Location)> = Vec::new();
    let (mut pending, mut depth) = (1, 0);
    while pending > 0 && !matches!(parser.peek_token_ref().token, Token::EOF | Token::SemiColon) {
        let next = parser.next_token();
        starts.push((text.len(), next.span.start));
        depth += nesting(&next.token);
        text += &spelling(&next.token);
        text.push(' ');
        pending -= 1;
        if pending == 0 {
            pending = if depth > 0 { 1 } else { continuation(parser) };
        }
    }
    text.parse().map_err(|error: ParseTypeError| {
        let start = starts.iter().rfind(|(offset, _)| *offset <= error.range.start);
        ParserError::ParserError(format!("{error}{}", start.map_or(Location::empty(), |(_, location)| *location)))
    })
}

fn nesting(token: &Token) -> i32 {
    match token {
        Token::LParen | Token::Lt => 1,
        Token::RParen | Token::Gt => -1,
        Token::ShiftRight => -2,
        _ => 0,
    }
}

fn spelling(token: &Token) -> String {
    match token {
        Token::SingleQuotedString(text) => format!("'{}'", text.replace('\'', "''")),
        Token::Word(word) if word.quote_style.is_some() => format!("`{}`", word.value.replace('`', "``")),
        _ => token.to_string(),
    }
}

/// How many of the next tokens still belong to the type.
fn continuation(parser: &Parser) -> usize {
    let follow = |words: &[Keyword]| {
        let is_at =
            |n, keyword| matches!(&parser.peek_nth_token_ref(n).token, Token::Word(word) if word.keyword == keyword);
        words.iter().enumerate().all(|(n, keyword)| is_at(n, *keyword))
    };
    match parser.peek_token_ref().token {
        Token::LParen | Token::Lt | Token::Neq => 1,
        _ if follow(&[Keyword::NULL]) && !follow(&[Keyword::NULL, Keyword::ON]) => 1,
        _ => CONTINUATIONS.iter().find(|words| follow(words)).map_or(0, |words| words.len()),
    }
}
