//! JSON paths, followed through the text of a document without building a tree.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use udtf_common::{Error, Result};
use udtf_datafusion::expr::kernel::Compile;

/// Flink's parser takes a document that is nested deeper for invalid.
const MAX_DEPTH: usize = 1000;

pub struct Path {
    /// Whether a missing value or a broken document counts as empty, and not as an error.
    pub is_lax: bool,
    steps: Vec<Step>,
}

struct Step {
    selector: Selector,
    /// `..`: it applies at every depth.
    is_deep: bool,
}

enum Selector {
    Key(String),
    /// Negative ones count from the end.
    Indices(Vec<i64>),
    Slice(Option<i64>, Option<i64>),
    All,
}

/// The text of what a path leads to.
pub enum Found<'a> {
    One(&'a str),
    /// From a path that could match several values.
    Many(Vec<&'a str>),
}

impl Compile for Path {
    fn compile(text: &str) -> Result<Self> {
        let (mode, path) = text.trim().split_once(' ').unwrap_or_default();
        let is_lax = mode.eq_ignore_ascii_case("lax");
        let path = if is_lax || mode.eq_ignore_ascii_case("strict") { path.trim() } else { text.trim() };
        let path = path.strip_prefix('$').map_or_else(|| format!(".{path}"), str::to_owned);
        let steps = steps(&path).ok_or_else(|| {
            Error::unsupported(format_args!("the JSON path '{text}' is not supported"))
                .help("a path has .key, ['key'], [0], [0,1], [0:2], * and ..; it has no filters or functions")
        })?;
        Ok(Self { is_lax, steps })
    }
}

fn steps(mut path: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !path.is_empty() {
        let is_deep = path.starts_with("..");
        let after_dots = path.trim_start_matches('.');
        let (selector, rest) = match after_dots.strip_prefix('[') {
            Some(inside) => bracket(inside.trim_start())?,
            None => match after_dots.split_at(after_dots.find(['.', '[']).unwrap_or(after_dots.len())) {
                ("*", rest) => (Selector::All, rest),
                (key, _) if key.is_empty() || key.contains(['(', ' ']) || after_dots.len() == path.len() => {
                    return None;
                }
                (key, rest) => (Selector::Key(key.to_owned()), rest),
            },
        };
        steps.push(Step { selector, is_deep });
        path = rest;
    }
    Some(steps)
}

fn bracket(text: &str) -> Option<(Selector, &str)> {
    if let Some(quote) = text.chars().next().filter(|c| matches!(c, '\'' | '"')) {
        let (key, rest) = text[1..].split_once(quote)?;
        return Some((Selector::Key(key.to_owned()), rest.trim_start().strip_prefix(']')?));
    }
    let (inside, rest) = text.split_once(']')?;
    let bound = |text: &str| if text.trim().is_empty() { Some(None) } else { text.trim().parse().ok().map(Some) };
    let selector = match inside.split_once(':') {
        _ if inside.trim() == "*" => Selector::All,
        Some((start, end)) => Selector::Slice(bound(start)?, bound(end)?),
        None => Selector::Indices(inside.split(',').map(|index| bound(index)?).collect::<Option<_>>()?),
    };
    Some((selector, rest))
}

impl Path {
    /// `None` if the document is no JSON, or has nothing there.
    pub fn find<'a>(&self, document: &'a str) -> Option<Found<'a>> {
        let is_checked = self.steps.first().is_some_and(|step| !step.is_deep) && document.starts_with(['{', '[']);
        let mut found = Found::One(if is_checked { document } else { first_value(document)? });
        for step in &self.steps {
            found = match (found, &step.selector) {
                (Found::One(value), Selector::Key(key)) if !step.is_deep => {
                    let mut last = None;
                    children(value, |name| name == Some(key), |member| last = Some(member)).ok()?;
                    Found::One(last?)
                }
                (Found::One(value), selector) => {
                    let mut values = Vec::new();
                    step.select(value, &mut values).ok()?;
                    match selector {
                        _ if step.is_deep => Found::Many(values),
                        Selector::Indices(indices) if indices.len() == 1 => Found::One(values.pop()?),
                        Selector::All if value.starts_with('{') => Found::Many(values),
                        _ => value.starts_with('[').then_some(Found::Many(values))?,
                    }
                }
                (Found::Many(parents), _) => {
                    let mut values = Vec::new();
                    parents.into_iter().try_for_each(|parent| step.select(parent, &mut values)).ok()?;
                    Found::Many(values)
                }
            };
        }
        Some(found)
    }
}

impl Step {
    fn select<'a>(&self, value: &'a str, out: &mut Vec<&'a str>) -> Result<(), JiterError> {
        let mut candidates = Vec::new();
        let is_candidate = |name: Option<&str>| match &self.selector {
            Selector::Key(key) => name == Some(key),
            Selector::All => true,
            _ => name.is_none(),
        };
        children(value, is_candidate, |child| candidates.push(child))?;
        let length = candidates.len() as i64;
        let position = |index: i64| if index < 0 { index + length } else { index };
        let at = |index: i64| candidates.get(usize::try_from(index).ok()?).copied();
        match &self.selector {
            Selector::Key(_) => out.extend(candidates.last()),
            Selector::All => out.extend(&candidates),
            Selector::Indices(indices) => out.extend(indices.iter().filter_map(|index| at(position(*index)))),
            Selector::Slice(start, end) => {
                out.extend((start.map_or(0, position).max(0)..end.map_or(length, position).min(length)).filter_map(at));
            }
        }
        if self.is_deep {
            let mut all = Vec::new();
            children(value, |_| true, |child| all.push(child))?;
            all.into_iter().try_for_each(|child| self.select(child, out))?;
        }
        Ok(())
    }
}

/// The text of the first value in `text`. Jackson ignores whatever follows it.
pub fn first_value(text: &str) -> Option<&str> {
    let mut reader = Jiter::new(text.as_bytes());
    let peek = reader.peek().ok()?;
    skip(&mut reader, peek, text, MAX_DEPTH).ok()
}

fn skip<'a>(reader: &mut Jiter, peek: Peek, text: &'a str, max_depth: usize) -> Result<&'a str, JiterError> {
    let start = reader.current_index();
    let rewound = matches!(peek, Peek::Array | Peek::Object).then(|| reader.clone());
    match (reader.known_skip(peek), rewound) {
        (Err(error), Some(rewound))
            if error.error_type == JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) =>
        {
            *reader = rewound;
            skip_iteratively(reader, peek, max_depth)?.then_some(()).ok_or(error)?;
        }
        (result, _) => result?,
    }
    Ok(&text[start..reader.current_index()])
}

/// Skips a value that is deeper than the 200 levels of `known_skip`. Returns false if it is deeper than `max_depth`.
#[cold]
fn skip_iteratively(reader: &mut Jiter, first: Peek, max_depth: usize) -> Result<bool, JiterError> {
    let (mut containers, mut next) = (Vec::new(), Some(first));
    loop {
        let is_opened = matches!(next, Some(Peek::Array | Peek::Object));
        match next {
            Some(_) if is_opened && containers.len() == max_depth => return Ok(false),
            Some(container) if is_opened => containers.push(container),
            Some(scalar) => reader.known_skip(scalar)?,
            None => _ = containers.pop(),
        }
        next = match containers.last().copied() {
            None => return Ok(true),
            Some(Peek::Array) if is_opened => reader.known_array()?,
            Some(Peek::Array) => reader.array_step()?,
            Some(_) => {
                let has_member = if is_opened { reader.known_object()? } else { reader.next_key()? }.is_some();
                has_member.then(|| reader.peek()).transpose()?
            }
        };
    }
}

/// Checks all of an object or an array, and visits the values that are wanted. Elements have no key.
fn children<'a>(
    text: &'a str,
    is_wanted: impl Fn(Option<&str>) -> bool,
    mut visit: impl FnMut(&'a str),
) -> Result<(), JiterError> {
    let mut reader = Jiter::new(text.as_bytes());
    match reader.peek()? {
        Peek::Object => {
            let mut next = reader.known_object()?.map(|key| is_wanted(Some(key)));
            while let Some(wanted) = next {
                let peek = reader.peek()?;
                let value = skip(&mut reader, peek, text, MAX_DEPTH - 1)?;
                if wanted {
                    visit(value);
                }
                next = reader.next_key()?.map(|key| is_wanted(Some(key)));
            }
        }
        Peek::Array => {
            let mut next = reader.known_array()?;
            while let Some(peek) = next {
                let value = skip(&mut reader, peek, text, MAX_DEPTH - 1)?;
                if is_wanted(None) {
                    visit(value);
                }
                next = reader.array_step()?;
            }
        }
        _ => {}
    }
    Ok(())
}
