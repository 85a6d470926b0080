//! The expressions that have keywords or brackets of their own. Most become plain calls.

use std::iter::repeat;

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{CaseWhen, CastKind, DataType, Expr, Ident, UnaryOperator, Value};
use datafusion::sql::sqlparser::dialect::{Dialect, Precedence};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

use super::{FlinkDialect, Parsed, eat, eat_any, expect, function, json, parse_type, text};

/// Parses the start of an expression, unless sqlparser does so as Flink would.
pub fn prefix(parser: &mut Parser) -> Parsed<Option<Expr>> {
    let (first, second) = (parser.peek_token(), parser.peek_nth_token(1));
    let word = match (&first.token, &second.token) {
        // The sign is part of the literal, so that the least INT is an INT.
        (Token::Minus, Token::Number(digits, _)) => {
            skip(parser, 2);
            let number = Value::Number(format!("-{digits}"), false);
            return Ok(Some(Expr::Value(number.with_span(first.span.union(&second.span)))));
        }
        (Token::EscapedStringLiteral(_), _) => return Ok(Some(Expr::Value(parser.parse_value()?))),
        (Token::DoubleQuotedString(_), _) => {
            return parser.expected("'single quotes' around a string or `backticks` around a name", first);
        }
        (Token::Word(word), _) if word.quote_style.is_none() => word.value.to_ascii_uppercase(),
        _ => return Ok(None),
    };
    let name = |name: &str| Ident::with_span(first.span, name);
    Ok(Some(match (word.as_str(), &second.token) {
        ("CASE", _) => case(parser)?,
        ("MAP", Token::LBracket) => {
            skip(parser, 2);
            let entries = parser.parse_comma_separated(Parser::parse_expr)?;
            parser.expect_token(&Token::RBracket)?;
            function(name("MAP"), entries)
        }
        ("INTERVAL", Token::Minus) if matches!(parser.peek_nth_token_ref(2).token, Token::SingleQuotedString(_)) => {
            skip(parser, 2);
            Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(parser.parse_interval()?) }
        }
        ("CAST" | "TRY_CAST", Token::LParen) => {
            let kind = if word == "CAST" { CastKind::Cast } else { CastKind::TryCast };
            in_parentheses(parser, |parser| cast(parser, kind))?
        }
        ("TRIM", Token::LParen) => {
            let (side, arguments) = in_parentheses(parser, trim)?;
            function(name(side), arguments)
        }
        (_, Token::LParen) => {
            let Some(arguments) = special_arguments(&word) else { return Ok(None) };
            function(name(&word), in_parentheses(parser, arguments)?)
        }
        ("PI" | "UNKNOWN", next) if *next != Token::Period => {
            skip(parser, 1);
            function(name(if word == "PI" { "PI" } else { "$UNKNOWN" }), Vec::new())
        }
        _ => return Ok(None),
    }))
}

/// Parses the rest of an expression that starts with `left`, unless sqlparser does so as Flink would.
pub fn infix(parser: &mut Parser, left: &Expr, precedence: u8) -> Parsed<Option<Expr>> {
    const FORMS: &[&str] = &[
        "IS DISTINCT FROM",
        "IS NOT DISTINCT FROM",
        "IS JSON",
        "IS NOT JSON",
        "BETWEEN SYMMETRIC",
        "NOT BETWEEN SYMMETRIC",
        "BETWEEN ASYMMETRIC",
        "NOT BETWEEN ASYMMETRIC",
    ];
    let place = parser.peek_token_ref().span;
    let Some(form) = eat_any(parser, FORMS) else { return Ok(None) };
    let (name, mut arguments) = (form.replace("NOT ", ""), vec![left.clone()]);
    match name.as_str() {
        "IS JSON" => arguments.push(text(eat_any(parser, &["VALUE", "OBJECT", "ARRAY", "SCALAR"]).unwrap_or("VALUE"))),
        "IS DISTINCT FROM" => arguments.push(parser.parse_subexpr(precedence)?),
        _ => {
            arguments.push(parser.parse_subexpr(precedence)?);
            expect(parser, "AND")?;
            arguments.push(parser.parse_subexpr(precedence)?);
        }
    }
    let call = function(Ident::with_span(place, name.trim_end_matches(" ASYMMETRIC")), arguments);
    Ok(Some(if name == form { call } else { Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(call) } }))
}

fn skip(parser: &mut Parser, tokens: usize) {
    (0..tokens).for_each(|_| parser.advance_token());
}

/// Parses `NAME ( inside )`.
fn in_parentheses<T>(parser: &mut Parser, inside: impl FnOnce(&mut Parser) -> Parsed<T>) -> Parsed<T> {
    skip(parser, 2);
    let parsed = inside(parser)?;
    parser.expect_token(&Token::RParen)?;
    Ok(parsed)
}

type Arguments = fn(&mut Parser) -> Parsed<Vec<Expr>>;

fn special_arguments(name: &str) -> Option<Arguments> {
    Some(match name {
        "SUBSTRING" | "SUBSTR" => |parser| separated(parser, &["FROM", "FOR"]),
        "OVERLAY" => |parser| separated(parser, &["PLACING", "FROM", "FOR"]),
        "POSITION" => |parser| {
            let needle = parser.parse_subexpr(FlinkDialect.prec_value(Precedence::Between))?;
            expect(parser, "IN")?;
            Ok([vec![needle], separated(parser, &["FROM"])?].concat())
        },
        "FLOOR" | "CEIL" | "CEILING" => |parser| {
            let value = parser.parse_expr()?;
            Ok(if eat(parser, "TO") { vec![value, unit(parser)?] } else { vec![value] })
        },
        "EXTRACT" => |parser| {
            let unit = unit(parser)?;
            expect(parser, "FROM")?;
            Ok(vec![unit, parser.parse_expr()?])
        },
        "TIMESTAMPADD" | "TIMESTAMPDIFF" => |parser| {
            let unit = unit(parser)?;
            parser.expect_token(&Token::Comma)?;
            Ok([vec![unit], separated(parser, &[])?].concat())
        },
        "JSON_EXISTS" => json::exists,
        "JSON_VALUE" => json::value,
        "JSON_QUERY" => json::query,
        "JSON_OBJECT" | "JSON_OBJECTAGG" => json::object,
        "JSON_ARRAY" | "JSON_ARRAYAGG" => json::array,
        _ => return None,
    })
}

/// Expressions between commas, or between `keywords` in their order.
fn separated(parser: &mut Parser, keywords: &[&str]) -> Parsed<Vec<Expr>> {
    let mut arguments = vec![parser.parse_expr()?];
    while parser.consume_token(&Token::Comma) || keywords.get(arguments.len() - 1).is_some_and(|word| eat(parser, word))
    {
        arguments.push(parser.parse_expr()?);
    }
    Ok(arguments)
}

fn unit(parser: &mut Parser) -> Parsed {
    match parser.next_token() {
        next if matches!(next.token, Token::Word(_)) => Ok(text(&next.token.to_string())),
        next => parser.expected("a unit of time such as DAY", next),
    }
}

fn cast(parser: &mut Parser, kind: CastKind) -> Parsed {
    let expr = Box::new(parser.parse_expr()?);
    expect(parser, "AS")?;
    let data_type = DataType::Custom(Ident::new(parse_type(parser)?.to_string()).into(), Vec::new());
    Ok(Expr::Cast { kind, expr, data_type, array: false, format: None })
}

/// The function that trims the given side, and its arguments.
fn trim(parser: &mut Parser) -> Parsed<(&'static str, Vec<Expr>)> {
    let name = match eat_any(parser, &["LEADING", "TRAILING", "BOTH"]) {
        Some("LEADING") => "LTRIM",
        Some("TRAILING") => "RTRIM",
        _ => "TRIM",
    };
    eat(parser, "FROM");
    let first = parser.parse_expr()?;
    Ok((name, if eat(parser, "FROM") { vec![parser.parse_expr()?, first] } else { vec![first] }))
}

/// Unlike sqlparser's, it takes `WHEN 1, 2 THEN`.
fn case(parser: &mut Parser) -> Parsed {
    let case_token = AttachedToken(parser.next_token());
    let mut operand = None;
    if !eat(parser, "WHEN") {
        operand = Some(Box::new(parser.parse_expr()?));
        expect(parser, "WHEN")?;
    }
    let mut branches = Vec::new();
    while branches.is_empty() || eat(parser, "WHEN") {
        let values = parser.parse_comma_separated(Parser::parse_expr)?;
        expect(parser, "THEN")?;
        branches.push((values, parser.parse_expr()?));
    }
    let when = |(condition, result)| CaseWhen { condition, result };
    let conditions = if branches.iter().all(|(values, _)| values.len() == 1) {
        branches.into_iter().map(|(mut values, result)| when((values.remove(0), result))).collect()
    } else {
        // An inner CASE finds the number of the branch. Copies would multiply the plan at each level of nesting.
        let number = |branch: usize| Expr::value(Value::Number(branch.to_string(), false));
        let (values, results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
        let numbered =
            values.into_iter().enumerate().flat_map(|(branch, values)| values.into_iter().zip(repeat(number(branch))));
        let (conditions, end_token) = (numbered.map(when).collect(), AttachedToken::empty());
        operand = Some(Box::new(Expr::Case {
            case_token: case_token.clone(),
            end_token,
            operand,
            conditions,
            else_result: None,
        }));
        (0..).map(number).zip(results).map(when).collect()
    };
    let else_result = if eat(parser, "ELSE") { Some(Box::new(parser.parse_expr()?)) } else { None };
    let end_token = AttachedToken(parser.peek_token());
    expect(parser, "END")?;
    Ok(Expr::Case { case_token, end_token, operand, conditions, else_result })
}
