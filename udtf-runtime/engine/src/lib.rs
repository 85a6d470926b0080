//! The session, the connector registry and the job runner of udtf.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

pub mod connectors;
pub mod job;
pub mod memory;
pub mod scan;
pub mod session;
