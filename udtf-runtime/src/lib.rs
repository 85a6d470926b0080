//! Runs Flink SQL with Rust table functions, on Arrow, DataFusion and tokio.

mod builtin;
mod cli;
mod results;
mod table;

pub use arrow;
pub use cli::main;
pub use datafusion;
pub use table::{
    Expr, Literal, StatementSet, Table, TableEnvironment, TableResult, call, call_of, call_with, col, lit, sql_expr,
};
pub use udtf_common::changes::{Changes, RowKind};
pub use udtf_common::{Error, ErrorKind, Result};
pub use udtf_datafusion::{LateralPlanner, register};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
