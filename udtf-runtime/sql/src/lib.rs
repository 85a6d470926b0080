//! Flink SQL: from a script's text to statements, and from a query to a logical plan.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

mod analyzer;
pub mod ast;
pub mod catalog;
mod dialect;
pub mod expr;
pub mod functions;
pub mod java;
mod limits;
pub mod optimizer;
pub mod parser;
mod planner;
pub mod syntax;

pub use planner::Planner;
