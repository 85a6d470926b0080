//! Plans for streams and changelogs.
//!
//! DataFusion's physical optimizer reorders, buffers and knows no row kinds, so these plans are built here from a
//! short list of operators. Each has one partition, and asks for input only once all its earlier output is handed on.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

mod feed;
mod flow;
mod merge;
mod plan;
mod table;

pub use feed::{Feed, split_kinds};
pub use flow::{OriginKey, StreamProperties, streams};
pub use plan::plan;
pub use table::StreamTable;
