//! `LIKE`, `SIMILAR TO` and the functions that take regular expressions.

use std::borrow::Cow;

use udtf_common::{Error, Result};
use udtf_datafusion::expr::kernel::{Compile, Compiled, Kernel, Optional, Parameter};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types::STRING;

use super::Module;
use super::definition::{Call, planned, row};
use crate::java::regex::{Regex, Variants};

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("LIKE", like),
        planned("SIMILAR TO", similar_to),
        row!("REGEXP", regexp),
        row!("REGEXP_REPLACE", replace),
        row!("REGEXP_EXTRACT", extract),
        row!("REGEXP_SUBSTR", substr),
        row!("REGEXP_EXTRACT_ALL", extract_all),
        row!("REGEXP_COUNT", count),
        row!("REGEXP_INSTR", position),
        row!("STR_TO_MAP", str_to_map),
    ],
    kernels: &[&LIKE_PATTERN, &SIMILAR_PATTERN],
};

static LIKE_PATTERN: Kernel = Kernel::new("LIKE_PATTERN", |args| args.map(like_pattern));
static SIMILAR_PATTERN: Kernel = Kernel::new("SIMILAR_PATTERN", |args| args.map(similar_pattern));

/// The text, and its pattern as translated by `kernel`.
fn text_and_pattern(call: &mut Call, kernel: &'static Kernel) -> Result<[Operand; 2]> {
    let mut arguments =
        call.bind(&[Parameter::Required(STRING), Parameter::Required(STRING), Parameter::Optional(STRING)])?;
    Ok([arguments.remove(0), kernel.call(arguments, &STRING)?])
}

fn like(mut call: Call) -> Result<Operand> {
    let [text, pattern] = text_and_pattern(&mut call, &LIKE_PATTERN)?;
    Ok(Operand::boolean(text.expr.like(pattern.expr)))
}

fn similar_to(mut call: Call) -> Result<Operand> {
    let arguments = text_and_pattern(&mut call, &SIMILAR_PATTERN)?;
    call.function("REGEXP", arguments)
}

/// Each character of `pattern`, and whether it was escaped.
fn unescaped(pattern: &str, Optional(escape): Optional<&str>) -> Result<Vec<(char, bool)>> {
    let escape = escape.map(str::parse::<char>).transpose().map_err(|_| Error::data("ESCAPE takes one character"))?;
    let dangling = || Error::data(format_args!("the pattern '{pattern}' ends with its escape character"));
    let mut chars = pattern.chars();
    let next = || match chars.next()? {
        c if Some(c) == escape => Some(chars.next().map(|c| (c, true)).ok_or_else(dangling)),
        c => Some(Ok((c, false))),
    };
    std::iter::from_fn(next).collect()
}

/// Arrow's patterns always escape with a backslash, where Flink's have no escape by default.
fn like_pattern(pattern: &str, escape: Optional<&str>) -> Result<String> {
    let quote =
        |(c, is_escaped)| (c == '\\' || is_escaped && matches!(c, '%' | '_')).then_some('\\').into_iter().chain([c]);
    Ok(unescaped(pattern, escape)?.into_iter().flat_map(quote).collect())
}

fn similar_pattern(pattern: &str, escape: Optional<&str>) -> Result<String> {
    const CLASSES: [(&str, &str); 7] = [
        ("[:ALPHA:]", r"\p{Alpha}"),
        ("[:UPPER:]", r"\p{Upper}"),
        ("[:LOWER:]", r"\p{Lower}"),
        ("[:DIGIT:]", r"\d"),
        ("[:SPACE:]", " "),
        ("[:WHITESPACE:]", r"\s"),
        ("[:ALNUM:]", r"\p{Alnum}"),
    ];
    let (mut regex, mut depth) = (String::new(), 0);
    for (c, is_escaped) in unescaped(pattern, escape)? {
        depth += i32::from(c == '[' && !is_escaped) - i32::from(c == ']' && !is_escaped);
        match c {
            _ if is_escaped && !c.is_alphanumeric() || matches!(c, '\\' | '$') => regex.extend(['\\', c]),
            '%' if depth == 0 => regex.push_str(".*"),
            '_' if depth == 0 => regex.push('.'),
            _ => regex.push(c),
        }
    }
    let regex = CLASSES
        .iter()
        .fold(regex, |regex, (name, class)| regex.replace(name, class).replace(&name.to_lowercase(), class));
    Ok(format!(r"\A(?s:{regex})\z"))
}

/// Applies `function`, unless the pattern is one for which Flink gives NULL.
fn with<T>(regex: &Compiled<Regex>, function: impl FnOnce(&Variants) -> Result<Option<T>>) -> Result<Option<T>> {
    regex.get()?.valid().map_or(Ok(None), function)
}

fn regexp(text: &str, regex: Compiled<Regex>) -> Result<bool> {
    Ok(with(&regex, |regex| regex.is_match(text).map(Some))?.unwrap_or(false))
}

/// The replacement is plain text: Flink has no `$1`.
fn replace<'a>(text: &'a str, regex: Compiled<Regex>, replacement: &str) -> Result<Option<Cow<'a, str>>> {
    with(&regex, |regex| {
        let (mut out, mut copied) = (None, 0);
        for found in regex.matches(text, 0) {
            let range = found?.range;
            out.get_or_insert_with(|| String::with_capacity(text.len()))
                .extend([&text[copied..range.start], replacement]);
            copied = range.end;
        }
        Ok(Some(out.map_or(text.into(), |out| (out + &text[copied..]).into())))
    })
}

fn extract(text: &str, regex: Compiled<Regex>, group: Optional<i32>) -> Result<Option<&str>> {
    with(&regex, |regex| {
        Ok(regex.matches(text, group.or(0) as usize).next().transpose()?.and_then(|found| found.group))
    })
}

fn substr(text: &str, regex: Compiled<Regex>) -> Result<Option<&str>> {
    extract(text, regex, Optional(None))
}

fn extract_all(text: &str, regex: Compiled<Regex>, group: Optional<i32>) -> Result<Option<Vec<Option<&str>>>> {
    let group = group.or(1) as usize;
    with(&regex, |regex| {
        regex.has_group(group).then(|| regex.matches(text, group).map(|found| Ok(found?.group)).collect()).transpose()
    })
}

fn count(text: &str, regex: Compiled<Regex>) -> Result<Option<i32>> {
    with(&regex, |regex| regex.matches(text, 0).try_fold(0, |count, found| found.map(|_| count + 1)).map(Some))
}

fn position(text: &str, regex: Compiled<Regex>) -> Result<Option<i32>> {
    with(&regex, |regex| {
        let first = regex.matches(text, 0).next().transpose()?;
        Ok(Some(first.map_or(0, |found| text[..found.range.start].encode_utf16().count() as i32 + 1)))
    })
}

type Separator = Optional<Compiled<Regex>>;

fn split<'a>(text: &'a str, regex: &Separator, default: &str, limit: usize) -> Result<Vec<&'a str>> {
    let regex = match &regex.0 {
        Some(regex) => regex.get()?.clone(),
        None => Regex::compile(default)?,
    };
    let invalid = || Error::data("a separator of STR_TO_MAP is no valid regular expression");
    regex.valid().ok_or_else(invalid)?.split(text, limit)
}

fn str_to_map(text: &str, between_pairs: Separator, within_pair: Separator) -> Result<Vec<(&str, Option<&str>)>> {
    let mut entries = Vec::new();
    for pair in split(text, &between_pairs, ",", 0)? {
        let parts = split(pair, &within_pair, "=", 2)?;
        entries.push((parts[0], parts.get(1).copied()));
    }
    Ok(super::collection::last_wins(entries, |key| key.as_bytes()))
}
