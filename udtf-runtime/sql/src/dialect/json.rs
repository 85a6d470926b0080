//! The clauses of the JSON functions, each of which becomes an argument in a fixed position.

use datafusion::sql::sqlparser::ast::{Expr, Value};
use datafusion::sql::sqlparser::dialect::{Dialect, Precedence};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

use super::{FlinkDialect, Parsed, eat, eat_any, expect, parse_type, text};

fn boolean(value: bool) -> Expr {
    Expr::value(Value::Boolean(value))
}

fn document_and_path(parser: &mut Parser) -> Parsed<Vec<Expr>> {
    let document = parser.parse_expr()?;
    parser.expect_token(&Token::Comma)?;
    Ok(vec![document, parser.parse_expr()?])
}

fn returning(parser: &mut Parser) -> Parsed {
    Ok(text(&if eat(parser, "RETURNING") { parse_type(parser)?.to_string() } else { "STRING".to_owned() }))
}

/// What to do on empty and on error, each as two arguments: whether to fail, and what to give otherwise.
fn fallbacks(parser: &mut Parser, default: &Expr) -> Parsed<Vec<Expr>> {
    const CHOICES: &[&str] = &["ERROR", "NULL", "UNKNOWN", "TRUE", "FALSE", "EMPTY ARRAY", "EMPTY OBJECT", "DEFAULT"];
    let mut fallbacks = [(); 2].map(|()| [boolean(false), default.clone()]);
    while let Some(choice) = eat_any(parser, CHOICES) {
        let value = match choice {
            "TRUE" | "FALSE" => boolean(choice == "TRUE"),
            "EMPTY ARRAY" => text("[]"),
            "EMPTY OBJECT" => text("{}"),
            "DEFAULT" => parser.parse_expr()?,
            _ => Expr::value(Value::Null),
        };
        let is_on_error = eat(parser, "ON ERROR");
        if !is_on_error {
            expect(parser, "ON EMPTY")?;
        }
        fallbacks[usize::from(is_on_error)] = [boolean(choice == "ERROR"), value];
    }
    Ok(fallbacks.concat())
}

/// The document, the path and the [`fallbacks`].
pub fn exists(parser: &mut Parser) -> Parsed<Vec<Expr>> {
    Ok([document_and_path(parser)?, fallbacks(parser, &boolean(false))?].concat())
}

/// The document, the path, the [`fallbacks`] and the type of the result.
pub fn value(parser: &mut Parser) -> Parsed<Vec<Expr>> {
    let (target, ty) = (document_and_path(parser)?, returning(parser)?);
    Ok([target, fallbacks(parser, &Expr::value(Value::Null))?, vec![ty]].concat())
}

/// The document, the path, the [`fallbacks`], whether to wrap an array and anything else, and the type of the result.
pub fn query(parser: &mut Parser) -> Parsed<Vec<Expr>> {
    let (target, ty) = (document_and_path(parser)?, returning(parser)?);
    let wrapper = eat_any(parser, &["WITHOUT", "WITH CONDITIONAL", "WITH UNCONDITIONAL", "WITH"]);
    if wrapper.is_some() {
        eat(parser, "ARRAY");
        expect(parser, "WRAPPER")?;
    }
    let wraps_others = !matches!(wrapper, None | Some("WITHOUT"));
    let wraps_arrays = wraps_others && wrapper != Some("WITH CONDITIONAL");
    let fallbacks = fallbacks(parser, &Expr::value(Value::Null))?;
    Ok([target, fallbacks, vec![boolean(wraps_arrays), boolean(wraps_others), ty]].concat())
}

/// Whether to keep NULLs, then keys and values in turn.
pub fn object(parser: &mut Parser) -> Parsed<Vec<Expr>> {
    members(parser, true, |parser| {
        eat(parser, "KEY");
        let key = parser.parse_subexpr(FlinkDialect.prec_value(Precedence::Colon))?;
        if !parser.consume_token(&Token::Colon) {
            expect(parser, "VALUE")?;
        }
        Ok(vec![key, parser.parse_expr()?])
    })
}

/// Whether to keep NULLs, then the elements.
pub fn array(parser: &mut Parser) -> Parsed<Vec<Expr>> {
    members(parser, false, |parser| Ok(vec![parser.parse_expr()?]))
}

fn members(parser: &mut Parser, keep_nulls: bool, member: fn(&mut Parser) -> Parsed<Vec<Expr>>) -> Parsed<Vec<Expr>> {
    let on_null = |parser: &mut Parser| eat_any(parser, &["NULL ON NULL", "ABSENT ON NULL"]);
    let mut choice = on_null(parser);
    let mut members = Vec::new();
    if choice.is_none() && parser.peek_token_ref().token != Token::RParen {
        members = parser.parse_comma_separated(member)?;
        choice = on_null(parser);
    }
    let keep_nulls = boolean(choice.map_or(keep_nulls, |choice| choice == "NULL ON NULL"));
    Ok([keep_nulls].into_iter().chain(members.into_iter().flatten()).collect())
}
