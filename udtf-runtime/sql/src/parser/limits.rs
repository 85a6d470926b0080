//! How large and how deep a script may be. Planning recurses, so past these it could exhaust time or the stack.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use datafusion::sql::sqlparser::ast::{Expr, Query, Select, SetExpr, Visit, Visitor};
use regex::Regex;
use udtf_common::script::Script;
use udtf_common::{Error, Result};

const MAX_BYTES: usize = 16 << 20;
pub const MAX_NESTED_PARENTHESES: usize = 100;
/// Counts chains too: each of `a + b + c`, `… UNION …` and `… JOIN …` is one level above the one before.
const MAX_LEVELS: usize = 1000;
const MAX_SELECTS: usize = 10_000;
/// Operators of different precedence need not nest, so their count is only a bound that keeps the parser's tree small.
/// [`check_depth`] applies the exact limit to that tree.
const MAX_OPERATORS: usize = 20 * MAX_LEVELS;

/// What has been counted inside one pair of parentheses.
#[derive(Default)]
struct Chain {
    set_operators: usize,
    /// Since the last comma or `WHEN`.
    operators: usize,
}

/// Refuses an oversized script from its text alone, since its tokens and trees take hundreds of times its memory.
pub fn check_text(script: &Arc<Script>) -> Result<()> {
    static LEXEME: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#"(?s)[eE]'(?:[^'\\]|\\.)*'|'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|[\w$]+|\|\||[-+*/%()\[\],;]"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    if script.text.len() > MAX_BYTES {
        return Err(Error::resources_exhausted(format_args!(
            "{} is larger than the limit of {} MiB",
            script.name,
            MAX_BYTES >> 20
        ))
        .help("put the data in a file, and read it with the filesystem connector"));
    }
    let (mut chain, mut enclosing, mut select_count) = (Chain::default(), Vec::new(), 0);
    for lexeme in LEXEME.find_iter(&script.text) {
        let is_any = |words: &[&str]| words.iter().any(|word| lexeme.as_str().eq_ignore_ascii_case(word));
        match lexeme.as_str() {
            "(" | "[" => enclosing.push(std::mem::take(&mut chain)),
            ")" | "]" => chain = enclosing.pop().unwrap_or_default(),
            ";" => (chain, enclosing, select_count) = Default::default(),
            _ if is_any(&[",", "WHEN"]) => chain.operators = 0,
            _ if is_any(&["SELECT"]) => (select_count, chain.operators) = (select_count + 1, 0),
            _ if is_any(&["UNION", "INTERSECT", "EXCEPT"]) => chain.set_operators += 1,
            _ if is_any(&["+", "-", "*", "/", "%", "||", "AND", "OR", "JOIN"]) => chain.operators += 1,
            _ => continue,
        }
        let error = if enclosing.len() > MAX_NESTED_PARENTHESES {
            Error::resources_exhausted(format_args!(
                "parentheses are nested deeper than the limit of {MAX_NESTED_PARENTHESES}"
            ))
        } else if chain.set_operators > MAX_LEVELS || chain.operators > MAX_OPERATORS {
            make_depth_error()
        } else if select_count > MAX_SELECTS {
            Error::resources_exhausted(format_args!("the statement has more than the limit of {MAX_SELECTS} SELECTs"))
                .help("write a long chain of UNION ALL as VALUES")
        } else {
            continue;
        };
        return Err(error.at(script.place_at(lexeme.range())));
    }
    Ok(())
}

fn make_depth_error() -> Error {
    Error::resources_exhausted(format_args!(
        "the statement nests or chains more than the limit of {MAX_LEVELS} operations"
    ))
    .help("write a long chain of OR as IN (…), and one of UNION ALL as VALUES")
}

pub fn check_depth<T: Visit>(tree: T) -> Result<T> {
    if tree.visit(&mut Depth::default()).is_continue() {
        return Ok(tree);
    }
    // Even dropping the tree would recurse to its full depth.
    std::mem::forget(tree);
    Err(make_depth_error())
}

#[derive(Default)]
struct Depth {
    /// What each node that is being visited has added.
    steps: Vec<usize>,
    levels: usize,
}

impl Depth {
    fn enter(&mut self, levels: usize) -> ControlFlow<()> {
        self.steps.push(levels);
        self.levels += levels;
        if self.levels > MAX_LEVELS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn leave(&mut self) -> ControlFlow<()> {
        self.levels -= self.steps.pop().unwrap_or(0);
        ControlFlow::Continue(())
    }
}

impl Visitor for Depth {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let chain = std::iter::successors(Some(query.body.as_ref()), |body| match body {
            SetExpr::SetOperation { left, .. } => Some(left),
            _ => None,
        });
        self.enter(chain.count() + query.with.as_ref().map_or(0, |with| with.cte_tables.len()))
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.leave()
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        self.enter(select.from.iter().map(|from| 1 + from.joins.len()).sum())
    }

    fn post_visit_select(&mut self, _: &Select) -> ControlFlow<()> {
        self.leave()
    }

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.enter(1)
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.leave()
    }
}
