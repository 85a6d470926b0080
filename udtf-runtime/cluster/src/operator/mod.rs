//! Serializable operators that replace scans, lateral joins and sinks in a distributed plan.

mod exec;
mod expr_codec;
mod kind;
mod lateral_join;

pub use exec::PortableExec;
pub use kind::{OperatorKind, PartitionSpec};
pub use lateral_join::PortableJoin;
