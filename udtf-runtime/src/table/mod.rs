//! The Table API. It builds the same syntax trees as the SQL parser, and therefore the same plans.

mod environment;
mod expr;
mod function;
mod query;
mod result;
mod source;

pub use environment::{StatementSet, TableEnvironment};
pub use expr::{Expr, Literal, col, lit, sql_expr};
pub use function::{call, call_of, call_with};
pub use query::Table;
pub use result::TableResult;
