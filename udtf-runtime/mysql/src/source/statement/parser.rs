//! A cursor over tokens, with the productions that all statements share. No method recurses.

use super::lexer::Token;
use crate::catalog::TableName;

#[derive(Clone, Copy)]
pub struct Parser<'a> {
    pub tokens: &'a [Token<'a>],
    /// The database of unqualified table names.
    pub database: &'a str,
}

/// Returns true if `token` is one of `keywords`, which are separated by `|`.
pub fn is_keyword(token: &Token<'_>, keywords: &str) -> bool {
    matches!(token, Token::Word(word) if keywords.split('|').any(|keyword| keyword.eq_ignore_ascii_case(word)))
}

impl<'a> Parser<'a> {
    pub fn is_at_end(self) -> bool {
        self.tokens.is_empty()
    }

    pub fn next_token(&mut self) -> Option<&'a Token<'a>> {
        self.tokens.split_off_first()
    }

    /// Consumes a sequence of keywords if all of them are next. Each element of `pattern` can be a choice: `A|B C`.
    pub fn accept(&mut self, pattern: &str) -> bool {
        let mut lookahead = *self;
        let is_match =
            pattern.split(' ').all(|keywords| lookahead.next_token().is_some_and(|next| is_keyword(next, keywords)));
        if is_match {
            *self = lookahead;
        }
        is_match
    }

    pub fn accept_any(&mut self, patterns: &[&str]) -> bool {
        patterns.iter().any(|pattern| self.accept(pattern))
    }

    pub fn expect(&mut self, pattern: &str) -> Option<()> {
        self.accept(pattern).then_some(())
    }

    pub fn peek(mut self, pattern: &str) -> bool {
        self.accept(pattern)
    }

    pub fn peek_symbol(self, symbol: char) -> bool {
        self.tokens.first() == Some(&Token::Symbol(symbol))
    }

    pub fn accept_symbol(&mut self, symbol: char) -> bool {
        self.peek_symbol(symbol) && self.next_token().is_some()
    }

    /// Returns true if `pattern` matches at any of the remaining tokens.
    pub fn contains(mut self, pattern: &str) -> bool {
        self.skip_to(pattern).is_some()
    }

    /// Advances to the first match of `pattern`, and does not consume it.
    pub fn skip_to(&mut self, pattern: &str) -> Option<()> {
        while !self.peek(pattern) {
            self.next_token()?;
        }
        Some(())
    }

    /// Consumes balanced parentheses, and returns a parser of their contents.
    pub fn parse_group(&mut self) -> Option<Self> {
        let inner = self.tokens.strip_prefix(&[Token::Symbol('(')])?;
        let mut depth = 1_usize;
        let end = inner.iter().position(|token| {
            depth = depth + usize::from(*token == Token::Symbol('(')) - usize::from(*token == Token::Symbol(')'));
            depth == 0
        })?;
        self.tokens = &inner[end + 1..];
        Some(Self { tokens: &inner[..end], ..*self })
    }

    /// Splits the remaining tokens at the commas outside parentheses.
    pub fn split_list(self) -> impl Iterator<Item = Self> {
        let mut depth = 0_isize;
        let items = self.tokens.split(move |token| {
            depth += isize::from(*token == Token::Symbol('(')) - isize::from(*token == Token::Symbol(')'));
            depth == 0 && *token == Token::Symbol(',')
        });
        items.map(move |tokens| Self { tokens, ..self })
    }

    /// Parses the remaining tokens as a list, each of whose items `parse_item` must consume completely.
    pub fn parse_list<T>(self, mut parse_item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.split_list().map(|mut item| parse_item(&mut item).filter(|_| item.is_at_end())).collect()
    }

    pub fn parse_identifier(&mut self) -> Option<String> {
        let name = match self.tokens.first()? {
            Token::Word(name) => (*name).to_owned(),
            Token::Identifier(name) => name.to_string(),
            _ => return None,
        };
        self.next_token();
        Some(name)
    }

    /// Parses a column name. MySQL 5.7 and MariaDB allow a table and a database before it.
    pub fn parse_column_name(&mut self) -> Option<String> {
        self.accept_symbol('.');
        let mut name = self.parse_identifier()?;
        while self.accept_symbol('.') {
            name = self.parse_identifier()?;
        }
        Some(name)
    }

    pub fn parse_table_name(&mut self) -> Option<TableName> {
        self.accept_symbol('.');
        let first = self.parse_identifier()?;
        Some(if self.accept_symbol('.') {
            TableName { database: first, table: self.parse_identifier()? }
        } else {
            TableName { database: self.database.to_owned(), table: first }
        })
    }

    /// Parses `[=] value` and returns the value in lower case.
    pub fn parse_option_value(&mut self) -> Option<String> {
        self.accept_symbol('=');
        match self.next_token()? {
            Token::Word(value) | Token::Number(value) => Some(value.to_lowercase()),
            Token::Identifier(value) | Token::String(value) => Some(value.to_lowercase()),
            Token::Symbol(_) => None,
        }
    }

    /// Consumes MariaDB's `WAIT n` or `NOWAIT`, if present.
    pub fn skip_lock_timeout(&mut self) {
        if !self.accept("NOWAIT") && self.accept("WAIT") {
            self.next_token();
        }
    }
}
