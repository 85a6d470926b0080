//! Every built-in function and operator. A name that is not listed here is refused, whatever DataFusion has.

mod aggregate;
mod arithmetic;
mod collection;
mod comparison;
mod conditional;
pub(crate) mod definition;
mod encoding;
mod floats;
mod interval;
mod json;
mod literal;
mod math;
mod pattern;
mod string;
mod time;
mod time_text;
mod url;

use std::sync::Arc;

pub use aggregate::window::window_udfs;
pub use aggregate::{Aggregation, aggregate_udfs};
pub use collection::{select_field, written_fields};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, ScalarUDF};
use definition::{Body, Function};
pub use floats::ONE_NAN;
pub use json::{JSON_MAKERS, JSON_STRING};
pub use string::flatten_concat;
use udtf_common::Error;
use udtf_datafusion::expr::kernel::Kernel;
use udtf_datafusion::expr::{cast, marks};

/// The functions of one area, and the kernels that their planning calls.
struct Module {
    functions: &'static [Function],
    kernels: &'static [&'static Kernel],
}

static MODULES: &[&Module] = &[
    &literal::MODULE,
    &comparison::MODULE,
    &arithmetic::MODULE,
    &conditional::MODULE,
    &aggregate::MODULE,
    &aggregate::window::MODULE,
    &string::MODULE,
    &pattern::MODULE,
    &collection::MODULE,
    &math::MODULE,
    &floats::MODULE,
    &interval::MODULE,
    &time::MODULE,
    &time_text::MODULE,
    &json::MODULE,
    &encoding::MODULE,
    &url::MODULE,
];

/// Flink's functions that are not implemented, or the start of their names.
const LACKING: &[&str] = &[
    "BITMAP_",
    "CURRENT_DATABASE",
    "CURRENT_WATERMARK",
    "HOP",
    "OBJECT_OF",
    "OBJECT_UPDATE",
    "PARSE_JSON",
    "SESSION",
    "SOURCE_WATERMARK",
    "TRY_PARSE_JSON",
    "TUMBLE",
];

/// Other systems' names, and what Flink has in their place.
const FOREIGN: &[(&str, &str)] = &[
    ("LENGTH", "CHAR_LENGTH"),
    ("LEN", "CHAR_LENGTH"),
    ("NVL", "IFNULL"),
    ("POW", "POWER"),
    ("SIZE", "CARDINALITY"),
    ("ARRAY_LENGTH", "CARDINALITY"),
    ("SPLIT_PART", "SPLIT_INDEX"),
    ("STRING_AGG", "LISTAGG"),
    ("GROUP_CONCAT", "LISTAGG"),
    ("GET_JSON_OBJECT", "JSON_VALUE"),
    ("RLIKE", "REGEXP"),
    ("DAY", "DAYOFMONTH"),
];

fn all() -> impl Iterator<Item = &'static Function> {
    MODULES.iter().flat_map(|module| module.functions)
}

/// The names of the built-in scalar, aggregate and window functions.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    const KEYWORDS: [&str; 6] = ["AND", "OR", "NOT", "IN", "LIKE", "BETWEEN"];
    let is_callable =
        |name: &&str| name.starts_with(char::is_alphabetic) && !name.contains(' ') && !KEYWORDS.contains(name);
    all().map(|function| function.name).filter(is_callable)
}

pub fn find(name: &str) -> Option<&'static Function> {
    all().find(|function| function.name.eq_ignore_ascii_case(name))
}

/// The error for a name that [`find`] does not know.
pub fn refusal(name: &str) -> Error {
    let upper = name.to_ascii_uppercase();
    if LACKING.iter().any(|start| upper.starts_with(start)) {
        return Error::unsupported(format_args!("Flink's function {upper} is not supported"));
    }
    if !name.starts_with(char::is_alphabetic) {
        return Error::plan(format_args!("unknown operator `{name}`"));
    }
    let error = Error::plan(format_args!("unknown scalar function `{name}`"));
    match FOREIGN.iter().find(|(foreign, _)| *foreign == upper) {
        Some((_, ours)) => error.help(format_args!("did you mean `{ours}`?")),
        None => error.suggest(name, function_names()),
    }
}

pub fn kernels() -> impl Iterator<Item = &'static Kernel> {
    let of_rows = all().filter_map(|function| match &function.body {
        Body::Row(kernel, _) => Some(kernel),
        _ => None,
    });
    let listed = MODULES.iter().flat_map(|module| module.kernels).chain(cast::KERNELS).chain(marks::KERNELS).copied();
    of_rows.chain(listed).chain([&CARRIER])
}

/// All that a planned expression may call.
pub fn scalar_udfs() -> impl Iterator<Item = Arc<ScalarUDF>> {
    let natives = all().filter_map(|function| match function.body {
        Body::Native(udf, _) => Some(udf()),
        _ => None,
    });
    kernels().map(Kernel::udf).chain(natives)
}

/// Carries the arguments of a scalar call. Its name is in lower case, which is how `SqlToRel` looks names up.
pub static CARRIER: Kernel = Kernel::new("$arguments", |_| Err(Error::internal("a call was not resolved")));

/// Returns the name of a kernel that `plan` calls and no module lists. A cluster node could not decode such a plan.
pub(crate) fn find_unlisted_kernel(plan: &LogicalPlan) -> Option<String> {
    let mut unlisted = None;
    let mut visit = |expr: &Expr| {
        if let Expr::ScalarFunction(call) = expr
            && Kernel::is_kernel(&call.func)
            && kernels().all(|kernel| kernel.name != call.name())
        {
            unlisted = Some(call.name().to_owned());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    _ = plan.apply_with_subqueries(|node| node.apply_expressions(|expr| expr.apply(&mut visit)));
    unlisted
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_name_is_used_twice() {
        let (mut functions, mut kernel_names) = (HashSet::new(), HashSet::new());
        all().for_each(|function| assert!(functions.insert(function.name), "{}", function.name));
        kernels().for_each(|kernel| assert!(kernel_names.insert(kernel.name), "{}", kernel.name));
    }
}
