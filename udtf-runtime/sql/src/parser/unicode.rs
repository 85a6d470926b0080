//! `U&'…' [UESCAPE '…']`. sqlparser's own form has neither `UESCAPE` nor surrogate pairs.

use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};
use udtf_common::{Error, Result};

use super::tokens::is_word;

/// If `tokens` begin with a Unicode literal: how many tokens it has, and its text as one plain literal.
pub fn read_literal(tokens: &[TokenWithSpan]) -> Option<(usize, Result<TokenWithSpan>)> {
    let [prefix, ampersand, literal, rest @ ..] = tokens else { return None };
    let (Token::Ampersand, Token::SingleQuotedString(text)) = (&ampersand.token, &literal.token) else { return None };
    if !is_word(&prefix.token, "U") || prefix.span.end != ampersand.span.start {
        return None;
    }
    let (token_count, escape) = match rest {
        [keyword, TokenWithSpan { token: Token::SingleQuotedString(escape), .. }, ..]
            if is_word(&keyword.token, "UESCAPE") =>
        {
            (5, escape.as_str())
        }
        _ => (3, "\\"),
    };
    let span = prefix.span.union(&tokens[token_count - 1].span);
    let decoded = decode_escapes(text, escape).map_err(|error| error.at_span(span));
    Some((token_count, decoded.map(|text| TokenWithSpan::new(Token::SingleQuotedString(text), span))))
}

fn decode_escapes(mut text: &str, escape: &str) -> Result<String> {
    let is_valid = |c: &char| !c.is_ascii_hexdigit() && !c.is_whitespace() && !matches!(c, '+' | '"' | '\'');
    let escape = escape.parse::<char>().ok().filter(is_valid).ok_or_else(|| {
        Error::syntax("UESCAPE takes one character that is not a hexadecimal digit, a space, a quote or `+`")
    })?;
    let mut code_units = Vec::new();
    while let Some((plain, escaped)) = text.split_once(escape) {
        code_units.extend(plain.encode_utf16());
        if let Some(rest) = escaped.strip_prefix(escape) {
            code_units.extend_from_slice(escape.encode_utf16(&mut [0; 2]));
            text = rest;
            continue;
        }
        let malformed =
            || Error::syntax(format_args!("a Unicode escape must be {escape}XXXX or {escape}+XXXXXX, in hexadecimal"));
        let split = escaped.strip_prefix('+').map_or(escaped.split_at_checked(4), |long| long.split_at_checked(6));
        let (digits, rest) =
            split.filter(|(digits, _)| digits.bytes().all(|digit| digit.is_ascii_hexdigit())).ok_or_else(malformed)?;
        let code = u32::from_str_radix(digits, 16).map_err(|_| malformed())?;
        match u16::try_from(code) {
            Ok(code_unit) => code_units.push(code_unit),
            Err(_) => {
                code_units.extend_from_slice(char::from_u32(code).ok_or_else(malformed)?.encode_utf16(&mut [0; 2]))
            }
        }
        text = rest;
    }
    code_units.extend(text.encode_utf16());
    String::from_utf16(&code_units).map_err(|_| Error::syntax("the Unicode literal has half of a surrogate pair"))
}
