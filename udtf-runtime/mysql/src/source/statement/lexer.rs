//! Tokenizes a statement as the server did. `sqlparser` cannot: the rules depend on the writer's `sql_mode`, and on the
//! server's version for executable comments.

use std::borrow::Cow;

/// The `sql_mode` bit mask of a query event. MySQL and MariaDB agree on the bits that are named here.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SqlMode(pub u64);

impl SqlMode {
    pub const REAL_AS_FLOAT: u64 = 1;
    pub const ANSI_QUOTES: u64 = 1 << 2;
    /// `ORACLE` and `MAXDB`, in which type names such as `DATE` and `TIMESTAMP` denote other types.
    pub const FOREIGN_TYPE_NAMES: u64 = 1 << 9 | 1 << 12;
    pub const NO_AUTO_VALUE_ON_ZERO: u64 = 1 << 19;
    pub const NO_BACKSLASH_ESCAPES: u64 = 1 << 20;
    /// `STRICT_TRANS_TABLES` and `STRICT_ALL_TABLES`.
    pub const STRICT: u64 = 1 << 21 | 1 << 22;
    pub const PAD_CHAR_TO_FULL_LENGTH: u64 = 1 << 31;

    pub fn has_any(self, flags: u64) -> bool {
        self.0 & flags != 0
    }
}

/// The settings that determine how a statement is tokenized.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    pub sql_mode: SqlMode,
    pub is_mariadb: bool,
    /// As in executable comments: 80402 for 8.4.2.
    pub server_version: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    /// A keyword or an unquoted identifier.
    Word(&'a str),
    /// An identifier that cannot be a keyword, because it is quoted or follows a qualifier.
    Identifier(Cow<'a, str>),
    String(Cow<'a, str>),
    Number(&'a str),
    Symbol(char),
}

/// Returns `None` if a quote or comment is unterminated, or if undecodable bytes make the end of a quote ambiguous.
pub fn tokenize(text: &str, dialect: Dialect) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut rest = text;
    let mut in_executable_comment = false;
    while let Some(first) = rest.chars().next() {
        let tail = &rest[first.len_utf8()..];
        rest = match first {
            ' ' | '\t'..='\r' => tail,
            '#' => skip_line(tail),
            '-' if tail.strip_prefix('-').is_some_and(|after| after.chars().next().is_none_or(|next| next <= ' ')) => {
                skip_line(tail)
            }
            '/' if tail.starts_with('*') => match strip_executable_prefix(&tail[1..], dialect) {
                Some(body) => {
                    in_executable_comment = true;
                    body
                }
                None => tail[1..].split_once("*/")?.1,
            },
            '*' if in_executable_comment && tail.starts_with('/') => {
                in_executable_comment = false;
                &tail[1..]
            }
            '`' | '"' | '\'' => {
                let is_identifier = first == '`' || first == '"' && dialect.sql_mode.has_any(SqlMode::ANSI_QUOTES);
                let has_escapes = !is_identifier && !dialect.sql_mode.has_any(SqlMode::NO_BACKSLASH_ESCAPES);
                let (value, after) = split_quoted(tail, first, has_escapes)?;
                tokens.push(if is_identifier { Token::Identifier(value) } else { Token::String(value) });
                after
            }
            '.' if tail.starts_with(is_word_character) && ends_with_identifier(&text[..text.len() - rest.len()]) => {
                let (name, after) = split_while(tail, is_word_character);
                tokens.extend([Token::Symbol('.'), Token::Identifier(name.into())]);
                after
            }
            _ => {
                let (token, after) = match split_number(rest) {
                    Some((number, after)) => (Token::Number(number), after),
                    None if is_word_character(first) => {
                        let (word, after) = split_while(rest, is_word_character);
                        (Token::Word(word), after)
                    }
                    None => (Token::Symbol(first), tail),
                };
                tokens.push(token);
                after
            }
        };
    }
    (!in_executable_comment).then_some(tokens)
}

/// Returns true if `name` occurs in `text`, in any letter case, other than as a part of a longer word.
pub fn contains_identifier(text: &str, name: &str) -> bool {
    let unquote = |text: &str| text.to_lowercase().replace(['`', '"'], " ").replace("  ", " ");
    let (text, name) = (unquote(text), unquote(name));
    text.match_indices(&name).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphabetic) && !text[start + name.len()..].starts_with(is_word_character)
    })
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$') || !character.is_ascii()
}

fn ends_with_identifier(text: &str) -> bool {
    text.ends_with(|last| is_word_character(last) || matches!(last, '`' | '"'))
}

fn split_while(text: &str, predicate: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !predicate(character)).unwrap_or(text.len()))
}

fn skip_digits(text: &str) -> &str {
    text.trim_start_matches(|character: char| character.is_ascii_digit())
}

fn skip_line(text: &str) -> &str {
    text.split_once('\n').map_or("", |(_, rest)| rest)
}

/// Returns the text after `!50100` or `M!100100` if the server executed the comment that `comment` is the body of.
fn strip_executable_prefix(comment: &str, dialect: Dialect) -> Option<&str> {
    let mariadb_body = comment.strip_prefix("M!").filter(|_| dialect.is_mariadb);
    let body = mariadb_body.or_else(|| comment.strip_prefix('!'))?;
    let digit_count = match body.len() - skip_digits(body).len() {
        0..=4 => return Some(body),
        6.. if dialect.is_mariadb || body[6..].starts_with(char::is_whitespace) => 6,
        _ => 5,
    };
    let version: u32 = body[..digit_count].parse().ok()?;
    let is_mysql_only = dialect.is_mariadb && mariadb_body.is_none() && (50_700..100_000).contains(&version);
    (version <= dialect.server_version && !is_mysql_only).then_some(&body[digit_count..])
}

/// Returns `None` for an identifier that starts with digits, such as `2024_orders`.
fn split_number(text: &str) -> Option<(&str, &str)> {
    if !text.strip_prefix('.').unwrap_or(text).starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    let after_integer = skip_digits(text);
    let after_fraction = after_integer.strip_prefix('.').map_or(after_integer, skip_digits);
    let exponent = after_fraction.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    let rest = exponent.filter(|digits| skip_digits(digits).len() < digits.len()).map_or(after_fraction, skip_digits);
    let is_identifier = rest.len() == after_integer.len() && rest.starts_with(is_word_character);
    (!is_identifier).then(|| text.split_at(text.len() - rest.len()))
}

/// Splits `text`, which follows an opening `quote`, into the unescaped value and the text after the closing quote.
fn split_quoted(text: &str, quote: char, has_escapes: bool) -> Option<(Cow<'_, str>, &str)> {
    let mut value = Cow::Borrowed("");
    let mut rest = text;
    loop {
        let (literal, special) = rest.split_at(rest.find(|next| next == quote || has_escapes && next == '\\')?);
        // In GBK, Big5 and Shift JIS, these two bytes can be the second half of the character that was not decoded.
        if literal.ends_with(char::REPLACEMENT_CHARACTER) && special.starts_with(['\\', '`']) {
            return None;
        }
        value += literal;
        let mut characters = special.chars();
        let is_escape = characters.next()? == '\\';
        let unescaped = match characters.next() {
            Some(escaped) if is_escape => match escaped {
                '0' => '\0',
                'b' => '\x08',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'Z' => '\x1a',
                '%' | '_' => {
                    value.to_mut().push('\\');
                    escaped
                }
                _ => escaped,
            },
            Some(next) if next == quote => quote,
            _ => return (!is_escape).then(|| (value, &special[1..])),
        };
        value.to_mut().push(unescaped);
        rest = characters.as_str();
    }
}
