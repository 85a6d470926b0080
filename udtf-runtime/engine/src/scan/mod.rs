//! Scans bounded sources in DataFusion plans.

mod exec;
mod prune;

pub use exec::{ScanExec, ScanTable};
