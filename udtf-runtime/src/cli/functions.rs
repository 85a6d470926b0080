//! `udtf functions`

use udtf_common::Result;
use udtf_core::host::Function;
use udtf_sql::catalog::Functions;

/// Returns the full description of the function `name`, or the signatures and summary of every function.
pub fn describe_functions(functions: &Functions, name: Option<&str>) -> Result<String> {
    if let Some(name) = name {
        return Ok(format_details(functions.require(None, name)?.as_ref()));
    }
    let all_functions = functions.names(None).into_iter().filter_map(|name| functions.find(None, name));
    Ok(all_functions.map(|function| format_summary(function)).collect::<Vec<_>>().join("\n"))
}

fn format_summary(function: &Function) -> String {
    let signatures = function.overloads().iter().map(|overload| format!("{}{overload}\n", function.name()));
    let summary = function.docs().split("\n\n").next().unwrap_or_default();
    signatures.chain([indent_lines(summary)]).collect()
}

fn format_details(function: &Function) -> String {
    let mut text = String::new();
    for overload in function.overloads() {
        let overload_docs = if overload.docs() == function.docs() { "" } else { overload.docs() };
        text += &format!("{}{overload}\n{}", function.name(), indent_lines(overload_docs));
    }
    if !function.docs().is_empty() {
        text += &format!("\n{}\n", function.docs().trim_end());
    }
    text += &format!("\npath:  {}\n", function.path());
    text.extend(function.class().map(|class| format!("class: {class}\n")));
    text
}

fn indent_lines(text: &str) -> String {
    text.lines().flat_map(|line| ["    ", line, "\n"]).collect()
}
