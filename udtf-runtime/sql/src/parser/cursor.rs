//! A position in a script's tokens, and the small pieces of syntax that statements share.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{Ident, Spanned, visit_relations};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};
use udtf_common::options::Property;
use udtf_common::script::{Script, SourceSpan};
use udtf_common::{Error, Result};
use udtf_core::types::SqlType;

use super::limits::MAX_NESTED_PARENTHESES;
use super::{limits, tokens};
use crate::ast::{Expression, Name, Query, check_catalog};
use crate::dialect::{FlinkDialect, parse_type};

pub struct Cursor {
    parser: Parser<'static>,
    script: Arc<Script>,
    hints: tokens::Hints,
    token_errors: VecDeque<Error>,
}

impl Cursor {
    pub fn new(script: &Arc<Script>) -> Result<Self> {
        let tokens::Tokenized { tokens, hints, errors } = tokens::read(script)?;
        // One level of parentheses costs the parser a few levels of its own.
        let parser = Parser::new(&FlinkDialect).with_recursion_limit(4 * MAX_NESTED_PARENTHESES);
        Ok(Self {
            parser: parser.with_tokens_with_locations(tokens),
            script: Arc::clone(script),
            hints,
            token_errors: errors.into(),
        })
    }

    /// Where the next token begins.
    pub fn start(&self) -> Location {
        self.parser.peek_token_ref().span.start
    }

    /// From `start` to the end of the last token taken.
    pub fn place_from(&self, start: Location) -> Option<SourceSpan> {
        self.script.place(Span::new(start, self.end()))
    }

    fn end(&self) -> Location {
        let taken = (0..self.parser.index()).rev().map(|index| self.parser.token_at(index));
        let mut taken = taken.filter(|token| !matches!(token.token, Token::Whitespace(_) | Token::EOF));
        taken.next().map_or(Location::empty(), |token| token.span.end)
    }

    pub fn is_at(&self, token: &Token) -> bool {
        self.parser.peek_token_ref().token == *token
    }

    pub fn is_at_end(&self) -> bool {
        self.is_at(&Token::SemiColon) || self.is_at(&Token::EOF)
    }

    pub fn is_at_string(&self) -> bool {
        matches!(self.parser.peek_token_ref().token, Token::SingleQuotedString(_))
    }

    pub fn is_at_query(&self, ahead: usize) -> bool {
        let token = &self.parser.peek_nth_token_ref(ahead).token;
        *token == Token::LParen || ["SELECT", "WITH", "VALUES"].iter().any(|word| tokens::is_word(token, word))
    }

    /// Whether the next tokens are these words, of which sqlparser knows only some as keywords.
    pub fn is_at_words(&self, words: &str) -> bool {
        let mut words = words.split_whitespace().enumerate();
        words.all(|(ahead, word)| tokens::is_word(&self.parser.peek_nth_token_ref(ahead).token, word))
    }

    /// Takes all of `words` or none.
    pub fn eat(&mut self, words: &str) -> bool {
        let found = self.is_at_words(words);
        if found {
            words.split_whitespace().for_each(|_| self.parser.advance_token());
        }
        found
    }

    pub fn eat_token(&mut self, token: &Token) -> bool {
        self.parser.consume_token(token)
    }

    pub fn expect(&mut self, words: &str) -> Result<()> {
        self.choose(&[(words, ())])
    }

    pub fn expect_token(&mut self, token: &Token) -> Result<()> {
        if self.eat_token(token) { Ok(()) } else { Err(self.expected_one_of(&describe(token), &[])) }
    }

    /// Takes the first of `choices` that is next.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        choices.iter().find(|(words, _)| self.eat(words)).map(|(_, value)| *value).ok_or_else(|| {
            let words: Vec<&str> = choices.iter().map(|(words, _)| *words).collect();
            self.expected_one_of(&words.join(" or "), &words)
        })
    }

    /// The error for a next token that is not `what`, with a "did you mean" from `words`.
    pub fn expected_one_of(&self, what: &str, words: &[&str]) -> Error {
        let found = self.parser.peek_token_ref();
        let message = format!("expected {what}, found: {}", describe(&found.token));
        let span = if found.token == Token::EOF { Span::new(self.end(), self.end()) } else { found.span };
        let text = found.token.to_string();
        let other_words = words.iter().filter(|word| !word.eq_ignore_ascii_case(&text));
        tokens::syntax_error(&message, self.script.place(span)).suggest(&text, other_words)
    }

    /// Passes over everything before `token` or the end of the statement.
    pub fn skip_until(&mut self, token: &Token) -> Option<SourceSpan> {
        let start = self.start();
        while !self.is_at(token) && !self.is_at_end() {
            self.parser.advance_token();
        }
        self.place_from(start).filter(|place| !place.bytes.is_empty())
    }

    pub fn eat_empty_list(&mut self) -> bool {
        self.parser.consume_tokens(&[Token::LParen, Token::RParen])
    }

    /// `(item, …)`
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect_token(&Token::LParen)?;
        let mut items = vec![item(self)?];
        while !self.eat_token(&Token::RParen) {
            if !self.eat_token(&Token::Comma) {
                return Err(self.expected_one_of("`,` or `)`", &[]));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn string(&mut self) -> Result<String> {
        let Token::SingleQuotedString(text) = self.parser.peek_token().token else {
            return Err(self.expected_one_of("text in single quotes", &[]));
        };
        self.parser.advance_token();
        Ok(text)
    }

    pub fn property(&mut self) -> Result<Property> {
        let start = self.start();
        let (key, key_place) = (self.string()?, self.place_from(start));
        self.expect_token(&Token::Eq)?;
        let start = self.start();
        Ok(Property { key, key_place, value: self.string()?, value_place: self.place_from(start) })
    }

    pub fn simple_name(&mut self) -> Result<Name> {
        let start = self.start();
        Ok(Name { database: None, name: self.identifier()?.value, place: self.place_from(start) })
    }

    /// `[[catalog.]database.]name`
    pub fn name(&mut self) -> Result<Name> {
        let start = self.start();
        let mut name = self.simple_name()?;
        while self.eat_token(&Token::Period) {
            let qualifier = std::mem::replace(&mut name.name, self.identifier()?.value);
            if let Some(catalog) = name.database.replace(qualifier) {
                check_catalog(&catalog).map_err(|error| error.at(self.place_from(start)))?;
            }
        }
        Ok(Name { place: self.place_from(start), ..name })
    }

    /// `[catalog.]database`
    pub fn database_name(&mut self) -> Result<Name> {
        let mut name = self.name()?;
        name.database
            .take()
            .map_or(Ok(()), |catalog| check_catalog(&catalog))
            .map_err(|error| error.at(name.place.clone()))?;
        Ok(name)
    }

    fn identifier(&mut self) -> Result<Ident> {
        match self.parser.peek_token_ref().token {
            Token::Word(_) => self.delegate(Parser::parse_identifier),
            _ => Err(self.expected_one_of("a name", &[])),
        }
    }

    pub fn sql_type(&mut self) -> Result<SqlType> {
        self.delegate(parse_type)
    }

    pub fn expression(&mut self) -> Result<Expression> {
        let start = self.start();
        let ast = Box::new(self.delegate(Parser::parse_expr)?);
        let place = self.place_from(start);
        Ok(Expression { ast: limits::check_depth(ast).map_err(|error| error.at(place.clone()))?, place })
    }

    pub fn query(&mut self) -> Result<Query> {
        let start = self.start();
        let ast = self.delegate(Parser::parse_query)?;
        let place = self.place_from(start);
        let ast = limits::check_depth(ast).map_err(|error| error.at(place.clone()))?;
        let mut hints = Vec::new();
        let _ = visit_relations(&ast, |table| {
            hints.extend(self.hints.extract_if(.., |(after, _)| *after == table.span().end));
            ControlFlow::<()>::Continue(())
        });
        Ok(Query { place, hints, ..Query::from(*ast) })
    }

    /// The options of a hint that follows the last token taken.
    pub fn hint_here(&mut self) -> Vec<Property> {
        let end = self.end();
        self.hints.extract_if(.., |(after, _)| *after == end).flat_map(|(_, options)| options).collect()
    }

    /// Moves to the first `;` at or after `error`, in the statement that begins at `start`.
    pub fn skip_invalid_statement(&mut self, start: Location, error: &Error) {
        // sqlparser may have consumed the `;` that it failed on.
        let is_in_statement = |token: &TokenWithSpan| token.span.start >= start || token.token == Token::EOF;
        while self.parser.index() > 0 && is_in_statement(self.parser.get_current_token()) {
            self.parser.prev_token();
        }
        loop {
            self.skip_until(&Token::SemiColon);
            if self.is_at(&Token::EOF) || self.get_next_offset() >= error.get_offset().unwrap_or(0) {
                return;
            }
            self.parser.advance_token();
        }
    }

    /// `parsed`, unless the statement that ends here has a bad token, or a hint whose options no table has taken.
    pub fn finish_statement<T>(&mut self, parsed: Result<T>) -> Result<T> {
        let end_offset = self.get_next_offset();
        let error_count = self.token_errors.partition_point(|error| error.get_offset() < Some(end_offset));
        let token_error = self.token_errors.drain(..error_count).next();
        let end = self.end();
        let hint_count = self.hints.partition_point(|(after, _)| *after <= end || self.is_at(&Token::EOF));
        let unused_option = self.hints.drain(..hint_count).flat_map(|(_, options)| options).next();
        let statement = token_error.map_or(parsed, Err)?;
        unused_option.map_or(Ok(statement), |option| {
            Err(Error::syntax("an OPTIONS hint goes right after its table's name").at(option.key_place))
        })
    }

    /// The first error that tokenizing found and that no statement has reported.
    pub fn take_token_error(&mut self) -> Option<Error> {
        self.token_errors.pop_front()
    }

    /// The byte offset of the next token, which at the end of the script is past every other.
    fn get_next_offset(&self) -> usize {
        self.script.place(self.parser.peek_token_ref().span).map_or(usize::MAX, |place| place.bytes.start)
    }

    fn delegate<T>(&mut self, parse: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>) -> Result<T> {
        parse(&mut self.parser).map_err(|error| {
            let message = match error {
                ParserError::TokenizerError(message) | ParserError::ParserError(message) => message,
                ParserError::RecursionLimitExceeded => "the statement is nested too deeply".to_owned(),
            };
            // sqlparser gives the place only as part of its message.
            let located = message.rsplit_once(" at Line: ").and_then(|(message, place)| {
                let (line, column) = place.split_once(", Column: ")?;
                Some((message, Location::new(line.parse().ok()?, column.parse().ok()?)))
            });
            let (message, start) = located.unwrap_or((&message, self.end()));
            let mut tokens =
                (0..).map(|index| self.parser.token_at(index)).take_while(|token| token.token != Token::EOF);
            let span =
                tokens.find(|token| token.span.start == start).map_or(Span::new(start, start), |token| token.span);
            tokens::syntax_error(&message.replacen("Expected: ", "expected ", 1), self.script.place(span))
        })
    }
}

fn describe(token: &Token) -> String {
    if *token == Token::EOF { "the end of the script".to_owned() } else { format!("`{token}`") }
}
