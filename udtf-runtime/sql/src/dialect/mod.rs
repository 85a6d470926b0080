//! Flink's grammar of expressions, as a dialect of sqlparser.

mod forms;
mod json;
mod types;

use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgumentList, FunctionArguments, Ident, Value,
};
use datafusion::sql::sqlparser::dialect::Dialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;
pub use types::parse_type;

type Parsed<T = Expr> = Result<T, ParserError>;

/// Flink SQL, as far as names and expressions go.
#[derive(Debug, Default)]
pub struct FlinkDialect;

impl Dialect for FlinkDialect {
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Parsed> {
        forms::prefix(parser).transpose()
    }

    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Parsed> {
        forms::infix(parser, left, precedence).transpose()
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn identifier_quote_style(&self, _: &str) -> Option<char> {
        Some('`')
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || matches!(c, '_' | '$')
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || matches!(c, '_' | '$')
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }

    fn supports_string_literal_concatenation_with_newline(&self) -> bool {
        true
    }

    fn supports_window_function_null_treatment_arg(&self) -> bool {
        true
    }

    fn supports_window_clause_named_window_reference(&self) -> bool {
        true
    }

    fn supports_parens_around_table_factor(&self) -> bool {
        true
    }

    fn supports_match_recognize(&self) -> bool {
        true
    }

    fn allow_extract_custom(&self) -> bool {
        true
    }
}

/// A plain call.
pub fn function(name: Ident, arguments: Vec<Expr>) -> Expr {
    let args = arguments.into_iter().map(|argument| FunctionArg::Unnamed(argument.into())).collect();
    Expr::Function(Function {
        name: name.into(),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}

/// A string literal.
pub fn text(text: &str) -> Expr {
    Expr::value(Value::SingleQuotedString(text.to_owned()))
}

/// Takes `words`, which are between spaces, if they all come next. sqlparser lacks some of them as keywords.
fn eat(parser: &mut Parser, words: &str) -> bool {
    let found = words.split(' ').enumerate().all(|(n, expected)| match &parser.peek_nth_token_ref(n).token {
        Token::Word(word) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(expected),
        _ => false,
    });
    if found {
        words.split(' ').for_each(|_| parser.advance_token());
    }
    found
}

/// Takes the first of `choices` that comes next.
fn eat_any(parser: &mut Parser, choices: &[&'static str]) -> Option<&'static str> {
    choices.iter().copied().find(|words| eat(parser, words))
}

fn expect(parser: &mut Parser, words: &str) -> Parsed<()> {
    if eat(parser, words) { Ok(()) } else { parser.expected(words, parser.peek_token()) }
}

/// Marks `time` as the one that its table's watermark is for.
pub fn event_time(time: Expr) -> Expr {
    function(Ident::new("$EVENT_TIME"), vec![time])
}
