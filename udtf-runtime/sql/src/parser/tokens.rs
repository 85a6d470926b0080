//! Tokenizes a script, and adapts the few forms of Flink's that sqlparser's grammar has no hook for.

use std::sync::Arc;

use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer, Whitespace};
use udtf_common::options::Property;
use udtf_common::script::{Script, SourceSpan};
use udtf_common::{Error, Result};

use super::cursor::Cursor;
use super::{limits, unicode};
use crate::dialect::FlinkDialect;

/// Syntax of Flink's that is refused by name, where a parser would only stumble over it.
const UNSUPPORTED: &[(&[&str], &str)] = &[
    (&["FOR", "SYSTEM_TIME"], "temporal and lookup joins (FOR SYSTEM_TIME AS OF) are"),
    (&["MATCH_RECOGNIZE", "("], "MATCH_RECOGNIZE is"),
    (&["DESCRIPTOR", "("], "window table functions (TUMBLE, HOP, CUMULATE, SESSION) are"),
    (&["WITH", "RECURSIVE"], "WITH RECURSIVE is"),
    (&["TABLESAMPLE"], "TABLESAMPLE is"),
    (&["CREATE", "CATALOG"], "external catalogs are"),
    (&["LOAD", "MODULE"], "modules are"),
];

pub type Hints = Vec<(Location, Vec<Property>)>;

pub struct Tokenized {
    /// Without white space or comments.
    pub tokens: Vec<TokenWithSpan>,
    pub hints: Hints,
    /// Errors that concern only the statement that they are in, in the order of the script.
    pub errors: Vec<Error>,
}

pub fn read(script: &Arc<Script>) -> Result<Tokenized> {
    limits::check_text(script)?;
    let tokens = Tokenizer::new(&FlinkDialect, &script.text).tokenize_with_location();
    let mut tokens = tokens
        .map_err(|error| syntax_error(&error.message, script.place(Span::new(error.location, error.location))))?;
    let (mut hints, mut errors, mut previous_end) = (Hints::new(), Vec::new(), None);
    tokens.retain(|token| {
        match (&token.token, previous_end) {
            (Token::Whitespace(Whitespace::MultiLineComment(text)), Some(after)) if text.starts_with('+') => {
                match hint(&text[1..], script.place(token.span)) {
                    Ok(options) => hints.extend(options.map(|options| (after, options))),
                    Err(error) => errors.push(error),
                }
            }
            (Token::Whitespace(_), _) => {}
            _ => previous_end = Some(token.span.end),
        }
        !matches!(token.token, Token::Whitespace(_))
    });
    let (mut adapted, mut rest) = (Vec::with_capacity(tokens.len()), tokens.as_slice());
    while let Some(token) = rest.first() {
        if let Some((words, what)) = UNSUPPORTED.iter().find(|(words, _)| starts_with(rest, words)) {
            let span = token.span.union(&rest[words.len() - 1].span);
            errors.push(Error::unsupported(format_args!("{what} not supported")).at(script.place(span)));
        }
        let (token_count, literal) = unicode::read_literal(rest).unzip();
        match literal {
            Some(Ok(literal)) => adapted.push(literal),
            Some(Err(error)) => {
                errors.push(error.within(script));
                adapted.push(token.clone());
            }
            None => adapt(token, rest.get(1), &mut adapted),
        }
        rest = &rest[token_count.unwrap_or(1)..];
    }
    drop(tokens);
    errors.sort_by_key(Error::get_offset);
    Ok(Tokenized { tokens: parenthesize_values(adapted), hints, errors })
}

fn adapt(token: &TokenWithSpan, next: Option<&TokenWithSpan>, adapted: &mut Vec<TokenWithSpan>) {
    let follows =
        |words: &[&str]| adapted.last().is_some_and(|before| words.iter().any(|word| is_word(&before.token, word)));
    let replacement = match (&token.token, next.map(|next| &next.token)) {
        // As a plain name, `TABLE(f(x))` can be followed by WITH ORDINALITY.
        (Token::Word(word), Some(Token::LParen)) if word.keyword == Keyword::TABLE => {
            let mut plain = word.clone();
            plain.keyword = Keyword::NoKeyword;
            vec![Token::Word(plain)]
        }
        (Token::Word(word), Some(Token::Word(_)))
            if word.keyword == Keyword::TABLE
                && !follows(&["CREATE", "REPLACE", "TEMPORARY", "SYSTEM", "ALTER", "DROP", "INTO"]) =>
        {
            vec![Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")]
        }
        _ => vec![token.token.clone()],
    };
    adapted.extend(replacement.into_iter().map(|piece| TokenWithSpan::new(piece, token.span)));
}

/// Turns `VALUES 1, 2` into `VALUES (1), (2)`.
fn parenthesize_values(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    const BEFORE_A_LIST: &[&str] = &["(", ";", "AS", "ALL", "UNION"];
    const AFTER_A_LIST: &[&str] = &[";", "UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT", "ON"];
    let is_any = |token: &TokenWithSpan, words: &[&str]| words.iter().any(|word| is_word_or_sign(&token.token, word));
    let mut adapted: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    // How many brackets are open inside the bare row under way.
    let mut open: Option<usize> = None;
    let mut is_insert = false;
    for (index, token) in tokens.iter().enumerate() {
        let sign = |sign| TokenWithSpan::new(sign, token.span);
        match (&token.token, &mut open) {
            (Token::LParen | Token::LBracket, Some(depth)) => *depth += 1,
            (Token::RParen | Token::RBracket, Some(depth @ 1..)) => *depth -= 1,
            (Token::Comma, Some(0)) => {
                adapted.extend([Token::RParen, Token::Comma, Token::LParen].map(sign));
                continue;
            }
            (other, Some(0)) if *other == Token::RParen || is_any(token, AFTER_A_LIST) => {
                adapted.push(sign(Token::RParen));
                open = None;
            }
            _ => {}
        }
        is_insert = is_any(token, &["INSERT"]) || is_insert && !is_any(token, &[";", "SELECT"]);
        let begins_list = is_any(token, &["VALUES"])
            && (is_insert || adapted.last().is_none_or(|before| is_any(before, BEFORE_A_LIST)));
        adapted.push(token.clone());
        if begins_list && tokens.get(index + 1).is_some_and(|next| !is_any(next, &["(", "ROW"])) {
            adapted.push(sign(Token::LParen));
            open = Some(0);
        }
    }
    adapted.extend(open.map(|_| TokenWithSpan::wrap(Token::RParen)));
    adapted
}

/// The options of an `OPTIONS` hint. Other hints only choose among plans with the same result.
fn hint(text: &str, place: Option<SourceSpan>) -> Result<Option<Vec<Property>>> {
    let parse = || {
        let mut cursor = Cursor::new(&Script::new("hint", text))?;
        let mut options = None;
        while !cursor.is_at(&Token::EOF) {
            let name = cursor.simple_name()?.name;
            if name.eq_ignore_ascii_case("OPTIONS") {
                options.get_or_insert_with(Vec::new).extend(cursor.list(Cursor::property)?);
            } else {
                tracing::warn!("the hint {name} has no effect here");
                if cursor.eat_token(&Token::LParen) {
                    cursor.skip_until(&Token::RParen);
                    cursor.expect_token(&Token::RParen)?;
                }
            }
            cursor.eat_token(&Token::Comma);
        }
        cursor.take_token_error().map_or(Ok(options), Err)
    };
    let options =
        parse().map_err(|error: Error| Error::syntax(error.message()).context("bad hint").at(place.clone()))?;
    let relocate = |option| Property { key_place: place.clone(), value_place: place.clone(), ..option };
    Ok(options.map(|options| options.into_iter().map(relocate).collect()))
}

pub fn is_word(token: &Token, expected: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(expected))
}

fn is_word_or_sign(token: &Token, expected: &str) -> bool {
    match token {
        Token::LParen => expected == "(",
        Token::SemiColon => expected == ";",
        _ => is_word(token, expected),
    }
}

fn starts_with(tokens: &[TokenWithSpan], words: &[&str]) -> bool {
    tokens.len() >= words.len() && tokens.iter().zip(words).all(|(token, word)| is_word_or_sign(&token.token, word))
}

/// An error whose message may end in `, found: …`. That part goes if what was found is a credential.
pub fn syntax_error(message: &str, place: Option<SourceSpan>) -> Error {
    let is_secret = |place: &SourceSpan| {
        let end = place.bytes.end.max(place.bytes.start + 1);
        place.script.secrets().iter().any(|secret| secret.start < end && place.bytes.start < secret.end)
    };
    let message = match message.split_once(", found: ") {
        Some((expected, _)) if place.as_ref().is_some_and(is_secret) => expected.to_owned(),
        Some((expected, "EOF")) => format!("{expected}, found the end of the script"),
        Some((expected, found)) => format!("{expected}, found {found}"),
        None => message.to_owned(),
    };
    let error = Error::syntax(message).context("syntax error").at(place.clone());
    match place.and_then(|place| place.script.text[place.bytes.start..].chars().next()) {
        Some('‘' | '’' | '“' | '”') => {
            error.help("this is a typographic quote; SQL text goes in plain ' quotes")
        }
        Some('，' | '；' | '（' | '）') => {
            error.help("this is full-width punctuation; SQL needs the ASCII , ; ( )")
        }
        Some('"') => error.help("text goes in 'single quotes' and names in `backticks`"),
        _ => error,
    }
}
