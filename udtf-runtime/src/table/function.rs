//! Function calls in the Table API.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments, Ident, ObjectName,
};
use udtf_common::{Error, Result};
use udtf_core::TableFunction;
use udtf_core::host::{self, Function};

use super::Expr;

/// Returns a call of the table function or built-in scalar function with the SQL name `name`.
pub fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let arguments =
        arguments.into_iter().map(|argument| Ok(FunctionArg::Unnamed(FunctionArgExpr::Expr(argument.into_value()?))));
    Expr::new(arguments.collect::<Result<_>>().map(|args| {
        ast::Expr::Function(ast::Function {
            name: ObjectName::from(vec![Ident::new(name)]),
            args: FunctionArguments::List(FunctionArgumentList {
                duplicate_treatment: None,
                args,
                clauses: Vec::new(),
            }),
            uses_odbc_syntax: false,
            parameters: FunctionArguments::None,
            filter: None,
            null_treatment: None,
            over: None,
            within_group: Vec::new(),
        })
    }))
}

/// Returns a call of a `#[table_function]` fn item, regardless of its SQL name.
pub fn call_of<F: 'static>(function: F, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    create_resolved_call(find_function(function), arguments)
}

/// Returns a call of a `#[table_function]` impl. `factory` creates one instance for each partition.
pub fn call_with<T: TableFunction>(
    factory: impl Fn() -> T + Send + Sync + 'static,
    arguments: impl IntoIterator<Item = Expr>,
) -> Expr {
    create_resolved_call(Ok(host::function_with(factory)), arguments)
}

pub(super) fn find_function<F: 'static>(function: F) -> Result<Arc<Function>> {
    host::function_of(function).ok_or_else(|| {
        Error::plan(format_args!("`{}` is not a table function", std::any::type_name::<F>()))
            .help("pass the fn item itself, and annotate it with #[table_function]")
    })
}

fn create_resolved_call(function: Result<Arc<Function>>, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    match function {
        Ok(function) => Expr { function: Some(Arc::clone(&function)), ..call(function.name(), arguments) },
        Err(error) => Expr::new(Err(error)),
    }
}
