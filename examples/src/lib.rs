//! Example table functions, one module per topic. The conformance suite compares their results with Flink's.

pub mod basics;
pub mod lifecycle;
pub mod nested;
pub mod overloads;
pub mod parameters;
pub mod types;
