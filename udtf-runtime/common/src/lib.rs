//! The error type, source spans, options, settings, changelog batches and value formatting that every runtime crate shares.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

pub mod changes;
pub mod error;
pub mod options;
pub mod script;
pub mod secrets;
pub mod settings;
pub mod text;

pub use error::{Error, ErrorKind, Result};
