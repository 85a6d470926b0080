use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};
use std::str::FromStr;

use crate::lexer::{Spanned, Token, tokenize};
use crate::{MAX_LENGTH, ParseTypeError, RowField, SqlType, TypeKind, closest};

/// How many arrays, maps and rows may lie inside one another.
pub const MAX_DEPTH: usize = 64;

const TYPE_NAMES: &str = "STRING INT BIGINT DOUBLE BOOLEAN FLOAT DECIMAL TIMESTAMP TIMESTAMP_LTZ DATE TIME BYTES ARRAY \
    MAP ROW TINYINT SMALLINT INTEGER NUMERIC VARCHAR CHAR VARBINARY BINARY";

type Result<T> = std::result::Result<T, ParseTypeError>;

impl FromStr for SqlType {
    type Err = ParseTypeError;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { text, tokens: tokenize(text)?, position: 0 };
        let ty = parser.sql_type(0)?;
        match parser.peek() {
            Token::End => Ok(ty),
            _ => Err(parser.expected("the end of the type")),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Spanned<'a>>,
    position: usize,
}

impl<'a> Parser<'a> {
    fn sql_type(&mut self, depth: usize) -> Result<SqlType> {
        self.check_depth(depth)?;
        let kind = self.kind(depth)?;
        let mut ty = self.nullability(kind)?;
        loop {
            if self.at_keyword("MULTISET") {
                return Err(unsupported("MULTISET", self.range()));
            }
            if !self.at_keyword("ARRAY") {
                return Ok(ty);
            }
            self.check_depth(depth + height(&ty.kind) + 1)?;
            self.position += 1;
            ty = self.nullability(TypeKind::Array(Box::new(ty)))?;
        }
    }

    fn check_depth(&self, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(ParseTypeError::new(format!("a type may be nested at most {MAX_DEPTH} deep"), self.range()));
        }
        Ok(())
    }

    fn nullability(&mut self, kind: TypeKind) -> Result<SqlType> {
        let start = self.range().start;
        if !self.eat_keyword("NOT") {
            self.eat_keyword("NULL");
            return Ok(kind.into());
        }
        let end = self.range().end;
        self.keywords(&["NULL"])?;
        if kind == TypeKind::Null {
            return Err(ParseTypeError::new("the type NULL cannot be NOT NULL", start..end));
        }
        Ok(SqlType { kind, nullable: false })
    }

    fn kind(&mut self, depth: usize) -> Result<TypeKind> {
        let (Token::Word(word), range) = self.tokens[self.position].clone() else {
            return Err(self.expected("a type"));
        };
        self.position += 1;
        let name = word.to_ascii_uppercase();
        Ok(match name.as_str() {
            "NULL" => TypeKind::Null,
            "BOOLEAN" => TypeKind::Boolean,
            "TINYINT" => TypeKind::TinyInt,
            "SMALLINT" => TypeKind::SmallInt,
            "INT" | "INTEGER" => TypeKind::Int,
            "BIGINT" => TypeKind::BigInt,
            "FLOAT" | "REAL" => TypeKind::Float,
            "DOUBLE" => {
                self.eat_keyword("PRECISION");
                TypeKind::Double
            }
            "DECIMAL" | "DEC" | "NUMERIC" => self.decimal()?,
            "STRING" => TypeKind::STRING,
            "CHAR" | "CHARACTER" if !self.eat_keyword("VARYING") => TypeKind::Char(self.length(1)?),
            "VARCHAR" | "CHAR" | "CHARACTER" => TypeKind::VarChar(self.length(MAX_LENGTH)?),
            "BYTES" => TypeKind::BYTES,
            "BINARY" if !self.eat_keyword("VARYING") => TypeKind::Binary(self.length(1)?),
            "VARBINARY" | "BINARY" => TypeKind::VarBinary(self.length(MAX_LENGTH)?),
            "DATE" => TypeKind::Date,
            "TIME" => {
                let precision = self.fraction_digits(0)?;
                self.without_time_zone()?;
                TypeKind::Time(precision)
            }
            "TIMESTAMP" => self.timestamp(range.start)?,
            "TIMESTAMP_LTZ" => TypeKind::TimestampLtz(self.fraction_digits(6)?),
            "ARRAY" => {
                self.symbol('<')?;
                let element = self.sql_type(depth + 1)?;
                self.symbol('>')?;
                TypeKind::Array(Box::new(element))
            }
            "MAP" => {
                self.symbol('<')?;
                let key = self.sql_type(depth + 1)?;
                self.symbol(',')?;
                let value = self.sql_type(depth + 1)?;
                self.symbol('>')?;
                TypeKind::Map(Box::new(key), Box::new(value))
            }
            "ROW" => self.row(depth)?,
            "MULTISET" | "INTERVAL" | "RAW" | "STRUCTURED" | "VARIANT" | "BITMAP" => {
                return Err(unsupported(&name, range));
            }
            _ => {
                let suggestion = foreign_name(&name).or_else(|| closest(word, TYPE_NAMES.split(' ')));
                return Err(ParseTypeError { message: format!("unknown type `{word}`"), range, suggestion });
            }
        })
    }

    fn decimal(&mut self) -> Result<TypeKind> {
        if !self.eat_symbol('(') {
            return Ok(TypeKind::Decimal { precision: 10, scale: 0 });
        }
        let precision = self.number("the precision of a DECIMAL", 1..=38)?;
        let scale = if self.eat_symbol(',') { self.number("the scale of this DECIMAL", 0..=precision)? } else { 0 };
        self.symbol(')')?;
        Ok(TypeKind::Decimal { precision, scale })
    }

    fn timestamp(&mut self, start: usize) -> Result<TypeKind> {
        let precision = self.fraction_digits(6)?;
        if !self.eat_keyword("WITH") {
            self.without_time_zone()?;
            return Ok(TypeKind::Timestamp(precision));
        }
        let local = self.eat_keyword("LOCAL");
        self.keywords(&["TIME", "ZONE"])?;
        if !local {
            let error = unsupported("TIMESTAMP WITH TIME ZONE", start..self.tokens[self.position - 1].1.end);
            return Err(ParseTypeError { suggestion: Some("TIMESTAMP_LTZ"), ..error });
        }
        Ok(TypeKind::TimestampLtz(precision))
    }

    fn without_time_zone(&mut self) -> Result<()> {
        if self.eat_keyword("WITHOUT") { self.keywords(&["TIME", "ZONE"]) } else { Ok(()) }
    }

    fn row(&mut self, depth: usize) -> Result<TypeKind> {
        let close = if self.eat_symbol('(') { ')' } else { self.symbol('<').map(|()| '>')? };
        let mut fields = Vec::new();
        let mut names = HashSet::new();
        while !self.eat_symbol(close) {
            if !fields.is_empty() && !self.eat_symbol(',') {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            let range = self.range();
            let field = self.field(depth)?;
            if !names.insert(field.name.clone()) {
                return Err(ParseTypeError::new(format!("the name `{}` is used twice in one ROW", field.name), range));
            }
            fields.push(field);
        }
        Ok(TypeKind::Row(fields))
    }

    fn field(&mut self, depth: usize) -> Result<RowField> {
        let range = self.range();
        let name = match self.peek() {
            Token::Word(name) => (*name).to_owned(),
            Token::Backticked(name) if !name.trim().is_empty() => name.clone(),
            _ => return Err(self.expected("a field name")),
        };
        self.position += 1;
        if matches!(self.peek(), Token::Symbol(',' | '>' | ')' | '<' | '(')) {
            let message = format!("`{name}` is not a field: write a name and a type, as in ROW<word STRING>");
            return Err(ParseTypeError::new(message, range));
        }
        let ty = self.sql_type(depth + 1)?;
        let description = match self.peek() {
            Token::Text(text) => Some(text.clone()),
            _ => None,
        };
        self.position += usize::from(description.is_some());
        Ok(RowField { name, ty, description })
    }

    fn length(&mut self, default: u32) -> Result<u32> {
        self.parenthesized("a length", 1..=MAX_LENGTH, default)
    }

    fn fraction_digits(&mut self, default: u8) -> Result<u8> {
        self.parenthesized("the precision of a time", 0..=9, default)
    }

    fn parenthesized<N: Number>(&mut self, what: &str, allowed: RangeInclusive<N>, default: N) -> Result<N> {
        if !self.eat_symbol('(') {
            return Ok(default);
        }
        let number = self.number(what, allowed)?;
        self.symbol(')')?;
        Ok(number)
    }

    fn number<N: Number>(&mut self, what: &str, allowed: RangeInclusive<N>) -> Result<N> {
        let number = self.text[self.range()].parse().ok().filter(|number| allowed.contains(number));
        let number = number.ok_or_else(|| {
            let message = format!("{what} must be a number from {} to {}", allowed.start(), allowed.end());
            ParseTypeError::new(message, self.range())
        })?;
        self.position += 1;
        Ok(number)
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.position].0
    }

    fn range(&self) -> Range<usize> {
        self.tokens[self.position].1.clone()
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        matches!(self.peek(), Token::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let found = self.at_keyword(keyword);
        self.position += usize::from(found);
        found
    }

    fn keywords(&mut self, keywords: &[&str]) -> Result<()> {
        keywords.iter().try_for_each(|word| if self.eat_keyword(word) { Ok(()) } else { Err(self.expected(word)) })
    }

    fn eat_symbol(&mut self, symbol: char) -> bool {
        let found = *self.peek() == Token::Symbol(symbol);
        self.position += usize::from(found);
        found
    }

    fn symbol(&mut self, symbol: char) -> Result<()> {
        if self.eat_symbol(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&self, what: &str) -> ParseTypeError {
        let message = match self.peek() {
            Token::End => format!("expected {what}, but the text ends"),
            _ => format!("expected {what}, found `{}`", &self.text[self.range()]),
        };
        ParseTypeError::new(message, self.range())
    }
}

trait Number: FromStr + PartialOrd + std::fmt::Display {}
impl Number for u8 {}
impl Number for u32 {}

fn height(kind: &TypeKind) -> usize {
    match kind {
        TypeKind::Array(element) => 1 + height(&element.kind),
        TypeKind::Map(key, value) => 1 + height(&key.kind).max(height(&value.kind)),
        TypeKind::Row(fields) => 1 + fields.iter().map(|field| height(&field.ty.kind)).max().unwrap_or(0),
        _ => 0,
    }
}

fn unsupported(name: &str, range: Range<usize>) -> ParseTypeError {
    ParseTypeError::new(format!("the type {name} is not supported"), range)
}

/// Flink's word for a type of Rust, Java or another database.
fn foreign_name(name: &str) -> Option<&'static str> {
    Some(match name {
        "STR" | "TEXT" | "UTF8" | "LONGTEXT" | "JSON" => "STRING",
        "BOOL" => "BOOLEAN",
        "I8" | "BYTE" => "TINYINT",
        "I16" | "SHORT" | "INT16" => "SMALLINT",
        "I32" | "INT32" | "INT4" | "MEDIUMINT" => "INT",
        "I64" | "LONG" | "INT64" | "INT8" | "U32" | "U64" | "USIZE" => "BIGINT",
        "F32" | "FLOAT32" => "FLOAT",
        "F64" | "FLOAT64" => "DOUBLE",
        "NUMBER" => "DECIMAL",
        "BLOB" | "BYTEA" => "BYTES",
        "DATETIME" => "TIMESTAMP",
        "TIMESTAMPTZ" => "TIMESTAMP_LTZ",
        "LIST" | "VEC" => "ARRAY",
        "STRUCT" | "TUPLE" => "ROW",
        _ => return None,
    })
}
