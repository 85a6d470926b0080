//! Flink's types and casts on DataFusion, and the adapter that runs a Rust function of one row as a scalar function.

pub mod arrays;
pub mod cast;
pub mod complexity;
pub mod decimal;
pub mod java;
pub mod kernel;
pub mod marks;
pub mod names;
pub mod operand;
pub mod template;
pub mod types;
pub mod zone;
