//! Tests of the supported function signatures.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use udtf_core::host::{function_of, function_with};
use udtf_core::test::Harness;
use udtf_core::{Collector, Error, List, NotNull, Null, Result, Row, table_function};

use crate::assert_fails;
use crate::host::find_linked;

type ParseResult<T> = Result<T, std::num::ParseIntError>;

#[derive(Default)]
struct Shapes;

/// The argument types select the return type under test.
#[table_function(output = "ROW<n BIGINT>")]
impl Shapes {
    #[eval]
    fn result_of_vec(text: &str) -> ParseResult<Vec<i64>> {
        text.split(',').map(str::parse).collect()
    }

    #[eval]
    fn iterator_of_results(text: &str, _: bool) -> impl Iterator<Item = ParseResult<i64>> {
        text.split(',').map(str::parse)
    }

    #[eval]
    fn option(text: &str, _: bool, _: bool) -> Option<(i64,)> {
        Some((text.parse().ok()?,))
    }

    #[eval]
    fn result_of_option(text: &str, _: i32) -> Result<Option<i64>, Box<dyn std::error::Error>> {
        Ok(if text.is_empty() { None } else { Some(text.parse()?) })
    }

    #[eval]
    fn boxed<'a>(text: &'a str, _: i32, _: i32) -> Result<Box<dyn Iterator<Item = Result<i64>> + 'a>, String> {
        Ok(Box::new(text.split(',').map(|piece| Ok(piece.parse()?))))
    }

    #[eval]
    fn literals(out: &mut Collector) {
        out.collect(1);
        out.collect(Null);
        out.collect((Some(2),));
    }

    #[cfg(any())]
    #[eval]
    fn disabled_by_cfg(_: Unknown) -> i64 {}
}

#[test]
fn each_return_type_produces_its_rows_or_error() -> Result<()> {
    let mut shapes = Harness::new("shapes");
    assert_eq!(shapes.call("1,2")?, [1, 2]);
    assert_eq!(shapes.call(("1,2", true))?, [1, 2]);
    assert_eq!(shapes.call(("1", true, true))?, [1]);
    assert_eq!(shapes.call(("1", 0))?, [1]);
    assert_eq!(shapes.call(("1,2", 0, 0))?, [1, 2]);
    assert_eq!(shapes.call(())?, [Some(1), None, Some(2)]);
    assert!(shapes.call(("x", true, true))?.is_empty() && shapes.call(("", 0))?.is_empty());
    assert!(shapes.call(None::<&str>)?.is_empty());
    for result in [shapes.call("1,x"), shapes.call(("1,x", true)), shapes.call(("x", 0)), shapes.call(("x", 0, 0))] {
        assert_fails(result, &["invalid digit"]);
    }
    Ok(())
}

#[derive(Row)]
struct Word<'a> {
    #[row(name = "the word")]
    text: Cow<'a, str>,
    r#type: Option<i32>,
}

#[derive(Row)]
struct Swapped<'a> {
    r#type: &'a str,
    #[row(name = "the word")]
    text: i32,
}

#[table_function]
fn inferred(text: &str) -> Result<impl Iterator<Item = Word<'_>>> {
    Ok(text.split(' ').map(|word| Word { text: word.into(), r#type: None }))
}

#[table_function(output = "ROW<`the word` STRING, type INT>")]
fn declared(text: &str, swap: bool, out: &mut Collector) {
    let local = text.to_uppercase();
    out.collect(Word { text: Cow::Borrowed(&local), r#type: Some(1) });
    collect_from_helper(&local, out);
    if swap {
        let row = Swapped { r#type: text, text: 3 };
        out.collect(row);
    }
}

fn collect_from_helper(text: &str, out: &mut Collector<(String, i32)>) {
    out.collect((text, 2));
}

#[test]
fn row_struct_defines_or_must_match_the_columns() -> Result<()> {
    assert_eq!(find_linked("inferred").overloads()[0].to_string(), "(text STRING) -> ROW<`the word` STRING, type INT>");
    assert_eq!(Harness::new("inferred").call("a b")?, [("a", Null), ("b", Null)]);
    assert_eq!(Harness::new("declared").call(("a", false))?, [("A", 1), ("A", 2)]);
    assert_fails(Harness::new("declared").call(("a", true)), &["different order", "the word, type"]);
    Ok(())
}

#[table_function(output = "ROW<a INT NOT NULL, b INT>")]
fn not_null_shape(
    #[arg(type = "INT NOT NULL", name = "value")] a: i32,
    out: &mut Collector<(NotNull<i32>, Option<i32>)>,
) {
    out.collect((a, Null));
}

#[table_function(output = "ROW<a INT NOT NULL>")]
fn nullable_shape(a: Option<i32>, out: &mut Collector<(i32,)>) {
    out.collect(a);
}

#[test]
fn not_null_is_enforced_at_run_time() {
    assert_eq!(Harness::new("not_null_shape").call(1).unwrap(), [(1, Null)]);
    assert_fails(Harness::new("not_null_shape").call(Null), &["the argument `value` is NULL"]);
    assert_fails(
        Harness::new("nullable_shape").call(Null),
        &["NULL does not fit INT NOT NULL in the output column `a`"],
    );
}

/// Has no `Default`.
struct CloseCounter(Arc<AtomicUsize>);

#[table_function(output = "INT", register = false)]
impl CloseCounter {
    fn eval(&self, fails: bool) -> Result<impl Iterator<Item = i32> + use<>> {
        if fails { Err(Error::msg("requested failure")) } else { Ok(0..) }
    }

    fn close(&mut self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

#[test]
fn close_runs_once_after_an_error_a_stop_or_the_end() {
    let closed = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&closed);
    let function = function_with(move || CloseCounter(Arc::clone(&counter)));
    assert_fails(Harness::of(function.clone()).call(true), &["requested failure"]);
    let mut infinite = Harness::of(function).limit(2);
    assert_eq!(infinite.call(false).unwrap(), [0, 1]);
    infinite.finish().unwrap();
    drop(infinite);
    assert_eq!(closed.load(Ordering::Relaxed), 2);
    assert_fails(Harness::new("CloseCounter").call(true), &["there is no function CloseCounter"]);
}

#[test]
fn the_harness_keeps_an_instance_between_calls() -> Result<()> {
    let mut totals = Harness::new("Totals").job_parameter("fail", "nothing");
    assert!(totals.call(2)?.is_empty() && totals.call(3_i64)?.is_empty());
    assert_eq!(totals.counters()["calls"], 2);
    assert_eq!(totals.finish()?, [("0 of 1", 5)]);
    assert_eq!(Harness::new("exclusive").call(1)?, [1, 2]);
    assert_fails(Harness::new("Total").call(1), &["did you mean Totals?"]);
    Ok(())
}

/// First line.
///
///  Indented.
#[table_function(output = "STRING")]
fn documented(items: List<'_, &str>, out: &mut Collector) {
    find_longest(items).into_iter().for_each(|item| out.collect(item));
}

fn find_longest<'a>(items: List<'a, &'a str>) -> Option<&'a str> {
    items.iter().max_by_key(|item| item.len())
}

#[test]
fn function_exposes_its_metadata() {
    let function = function_of(documented).unwrap();
    assert_eq!((function.path(), function.docs()), ("core::functions::documented", "First line.\n\n Indented."));
    assert_eq!(function.overloads()[0].columns()[0].name, "EXPR$0");
    assert!(function_of(collect_from_helper).is_none());
    let properties = ["words", "list_arguments", "Totals"]
        .map(find_linked)
        .map(|f| (f.is_repeatable(0), f.is_volatile(), f.has_finish()));
    assert_eq!(properties, [(true, false, false), (false, true, false), (false, false, true)]);
}

#[table_function(name = "OVERRIDDEN", output = "STRING", __builtin = true)]
fn builtin_with_override() -> &'static str {
    "built-in"
}

#[table_function(name = "overridden", output = "STRING")]
fn user_override() -> &'static str {
    "user"
}

#[table_function(output = "STRING", __builtin = true)]
fn builtin_without_override() -> &'static str {
    "built-in"
}

#[test]
fn user_function_overrides_builtin_with_the_same_name() -> Result<()> {
    assert_eq!(Harness::new("OVERRIDDEN").call(())?, ["user"]);
    assert_eq!(Harness::new("builtin_without_override").call(())?, ["built-in"]);
    Ok(())
}

#[test]
fn error_display_includes_sources() {
    #[derive(Debug)]
    struct Outer(std::fmt::Error);

    impl std::fmt::Display for Outer {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("outer")
        }
    }

    impl std::error::Error for Outer {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&self.0)
        }
    }

    assert_eq!(Error::from(Outer(std::fmt::Error)).to_string(), format!("outer: {}", std::fmt::Error));
}
