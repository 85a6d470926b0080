//! The macros of `udtf-core`, which re-exports them.
//!
//! Each macro parses, validates and then expands; expansion cannot fail. The generated code is minimal: the loops are
//! in `udtf-core`, whose traits map Rust types to SQL types.

mod ast;
mod attr;
mod checks;
mod errors;
mod expand;
mod row;
mod syntax;
mod types;
mod validate;

use proc_macro::TokenStream;
use quote::quote;

use crate::errors::Errors;

/// Defines a SQL table function from a `fn`, or from an `impl` block with `#[eval]` methods.
///
/// | Key | Meaning |
/// |---|---|
/// | `output = "ROW<word STRING, length INT>"` | The columns. A struct with `#[derive(Row)]` can give them instead |
/// | `name = "Split"` | The SQL name; by default the item's own |
/// | `class = "com.example.Split"` | A Java class that `CREATE FUNCTION_KEYS … AS` may name it by |
/// | `deterministic = false` | Equal arguments may produce different rows |
/// | `concurrency = 10`, `timeout = "3m"` | For async evals: the maximum number of concurrent calls, and the timeout of each |
/// | `register = false` | For an `impl` block without `Default`, which only `call_with` can then use |
///
/// `#[eval]` takes `output`, `concurrency` and `timeout`, and inherits them from the block. A parameter takes
/// `#[arg(type = "DECIMAL(10, 2)", name = "…", default = …, variadic)]`. An `impl` block may also have the methods
/// `open`, `finish` and `close`.
#[proc_macro_attribute]
pub fn table_function(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let mut item = match syn::parse::<syn::Item>(item.clone()) {
        Ok(item) => item,
        // The compiler reports a syntax error more clearly than `syn` does.
        Err(_) => return item,
    };
    let mut errors = Errors::default();
    let function = ast::Function::parse(attribute.into(), &mut item, &mut errors);
    if let Some(function) = function.as_ref().filter(|_| errors.is_empty()) {
        validate::validate_function(function, &mut errors);
    }
    match (function, errors.into_tokens()) {
        (Some(function), None) => {
            let generated = expand::expand_function(&function);
            quote!(#item #generated)
        }
        (_, errors) => {
            expand::stub_bodies(&mut item);
            quote!(#item #errors)
        }
    }
    .into()
}

/// Makes a struct with named fields a SQL `ROW`: a function's output row, a nested value, or a parameter.
///
/// A field takes `#[row(name = "…", type = "DECIMAL(10, 2)")]`. The struct may borrow, with one lifetime.
#[proc_macro_derive(Row, attributes(row))]
pub fn derive_row(item: TokenStream) -> TokenStream {
    row::derive(&syn::parse_macro_input!(item)).into()
}
