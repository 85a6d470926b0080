//! What a streaming job keeps on disk: where its sources are, and the rows that share a key in its sinks.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

mod identity;
mod materializer;
mod store;

pub use identity::{JobIdentity, format_source_column};
pub use materializer::{Change, Materializer, Outcome};
pub use store::{SinkState, SourcePosition, Store};
