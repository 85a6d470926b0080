use std::ops::Range;

use crate::ParseTypeError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    /// A keyword, a bare name or a number.
    Word(&'a str),
    Backticked(String),
    Text(String),
    Symbol(char),
    End,
}

pub(crate) type Spanned<'a> = (Token<'a>, Range<usize>);

pub(crate) fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The tokens of `text`, of which the last is [`Token::End`].
pub(crate) fn tokenize(text: &str) -> Result<Vec<Spanned<'_>>, ParseTypeError> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let (token, length) = if first == '`' || first == '\'' {
            let (content, length) = quoted(rest, first)
                .ok_or_else(|| ParseTypeError::new(format!("the closing {first} is missing"), start..text.len()))?;
            (if first == '`' { Token::Backticked(content) } else { Token::Text(content) }, length)
        } else if is_word_character(first) {
            let length = rest.find(|c| !is_word_character(c)).unwrap_or(rest.len());
            (Token::Word(&rest[..length]), length)
        } else {
            (Token::Symbol(first), first.len_utf8())
        };
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    tokens.push((Token::End, text.len()..text.len()));
    Ok(tokens)
}

/// The content and the whole length of the quoted text that `text` starts with. A doubled quote stands for one.
fn quoted(text: &str, quote: char) -> Option<(String, usize)> {
    let mut content = String::new();
    let mut rest = &text[1..];
    loop {
        let (piece, after) = rest.split_once(quote)?;
        content.push_str(piece);
        let Some(after) = after.strip_prefix(quote) else { return Some((content, text.len() - after.len())) };
        content.push(quote);
        rest = after;
    }
}
