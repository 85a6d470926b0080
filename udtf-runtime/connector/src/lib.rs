//! The connector traits of udtf, and the connectors that need no client library.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

pub mod blackhole;
pub mod console;
mod contract;
pub mod datagen;
pub mod print;
pub mod scan;
pub mod socket;

pub use contract::*;
