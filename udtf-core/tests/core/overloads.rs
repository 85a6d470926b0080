//! Overload resolution.

use udtf_core::chrono::NaiveDateTime;
use udtf_core::host::{CallArgument, ResolveError};
use udtf_core::types::SqlType;
use udtf_core::{Decimal, List, table_function};

use crate::assert_fails;
use crate::host::find_linked;

/// The overloads are declared from wide to narrow, so that declaration order cannot explain the results.
#[derive(Default)]
struct Overloaded;

#[table_function(output = "BOOLEAN")]
impl Overloaded {
    #[eval]
    fn double(_x: f64) -> bool {
        true
    }

    #[eval]
    fn wide_decimal(#[arg(type = "DECIMAL(38, 10)")] _x: Decimal) -> bool {
        true
    }

    #[eval]
    fn decimal(#[arg(type = "DECIMAL(10, 2)")] _x: Decimal) -> bool {
        true
    }

    #[eval]
    fn bigint(_x: i64) -> bool {
        true
    }

    #[eval]
    fn smallint(_x: i16) -> bool {
        true
    }

    #[eval]
    fn nanos(_x: NaiveDateTime) -> bool {
        true
    }

    #[eval]
    fn millis(#[arg(type = "TIMESTAMP(3)")] _x: NaiveDateTime) -> bool {
        true
    }

    #[eval]
    fn texts(#[arg(variadic)] _texts: List<'_, &str>) -> bool {
        true
    }

    #[eval]
    fn padded(_text: &str, #[arg(default = 8)] _width: i32, #[arg(default = "*")] _fill: &str) -> bool {
        true
    }

    #[eval]
    fn text(_text: &str) -> bool {
        true
    }

    #[eval]
    fn left(_a: i32, _b: i64) -> bool {
        true
    }

    #[eval]
    fn right(_a: i64, _b: i32) -> bool {
        true
    }

    #[eval]
    fn doubles(_x: Vec<f64>) -> bool {
        true
    }

    #[eval]
    fn bigints(_x: Vec<i64>) -> bool {
        true
    }
}

/// Returns the parameter list of the overload that `call` resolves to. `call` lists argument types, separated by `;`.
fn resolve_call(function: &str, call: &str) -> Result<String, ResolveError> {
    let argument = |text: &str| {
        let (name, ty) = text.split_once(" => ").map_or((None, text), |(name, ty)| (Some(name.to_owned()), ty));
        CallArgument { name, ty: (ty != "DEFAULT").then(|| ty.parse::<SqlType>().unwrap().kind) }
    };
    let function = find_linked(function);
    let binding = function.resolve(&call.split_terminator("; ").map(argument).collect::<Vec<_>>())?;
    Ok(function.overloads()[binding.overload].to_string().split(" -> ").next().unwrap().to_owned())
}

#[test]
fn resolution_prefers_exact_match_then_narrowest_cast() {
    let padded = "(text STRING, width INT DEFAULT 8, fill STRING DEFAULT '*')";
    for (call, expected) in [
        ("TINYINT", "(x SMALLINT)"),
        ("INT", "(x BIGINT)"),
        ("FLOAT", "(x DOUBLE)"),
        ("DECIMAL(3, 1)", "(x DECIMAL(10, 2))"),
        ("DECIMAL(5, 3)", "(x DECIMAL(38, 10))"),
        ("TIMESTAMP(0)", "(x TIMESTAMP(3))"),
        ("TIMESTAMP(4)", "(x TIMESTAMP(9))"),
        ("CHAR(2)", "(text STRING)"),
        ("", "(texts STRING...)"),
        ("STRING; STRING", "(texts STRING...)"),
        ("STRING; DEFAULT; STRING", padded),
        ("fill => STRING; text => STRING", padded),
        ("INT; BIGINT", "(a INT, b BIGINT)"),
        ("b => INT; a => BIGINT", "(a BIGINT, b INT)"),
        ("ARRAY<INT>", "(x ARRAY<BIGINT>)"),
        ("ARRAY<NULL>", "(x ARRAY<DOUBLE>)"),
        ("NULL", "(x DOUBLE)"),
        ("NULL; BIGINT", "(a INT, b BIGINT)"),
    ] {
        assert_eq!(resolve_call("Overloaded", call).as_deref(), Ok(expected), "{call}");
    }
}

#[test]
fn ambiguous_call_lists_only_the_tied_candidates() {
    let error = resolve_call("Overloaded", "INT; INT").unwrap_err();
    assert_eq!(
        error.candidates(),
        ["Overloaded(a INT, b BIGINT) -> BOOLEAN", "Overloaded(a BIGINT, b INT) -> BOOLEAN"]
    );
    assert!(error.to_string().contains("Overloaded(INT, INT) is ambiguous"), "{error}");
}

#[test]
fn resolution_error_states_the_cause() {
    for (function, call, cause) in [
        ("Overloaded", "BOOLEAN", "no overload matches the call Overloaded(BOOLEAN)"),
        ("Overloaded", "txet => STRING", "no parameter `txet`; did you mean `text`?"),
        ("inclusive", "BIGINT; INT", "`start` takes INT, and BIGINT is not cast"),
        ("inclusive", "INT", "`stop` is missing"),
        ("inclusive", "INT; INT; INT", "at most 2 arguments"),
        ("inclusive", "INT; DEFAULT", "`stop` has no default"),
        ("inclusive", "INT; start => INT", "`start` is given twice"),
        ("inclusive", "start => INT; INT", "follows a named one"),
    ] {
        assert_fails(resolve_call(function, call), &[cause]);
    }
}
