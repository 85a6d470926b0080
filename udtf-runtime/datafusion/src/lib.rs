//! Lateral joins with udtf table functions in an Apache DataFusion session.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

pub mod expr;
pub mod lateral;
pub mod memory;
mod register;

pub use arrow;
pub use datafusion;
pub use lateral::LateralPlanner;
pub use register::register;
