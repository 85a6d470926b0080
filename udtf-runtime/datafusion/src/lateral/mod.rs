//! The lateral join: from `LATERAL TABLE(f(x))` to a function running on a thread of its own.
//!
//! `syntax` and `call` make a `node`, `rules` optimize it, and `planner` turns it into an `exec`. Each partition of
//! that is a `worker`, whose `joiner` builds the rows and sends them through a `handoff` to a `stream`.

mod added_column;
mod call;
mod decorrelate;
mod exec;
mod fused;
mod gather;
mod handoff;
mod joiner;
mod node;
mod placement;
mod planner;
mod repeated;
mod report;
mod rules;
mod stream;
pub mod syntax;
mod unnest;
mod worker;

pub use call::{Call, CallSite, Callee};
pub use decorrelate::decorrelate_calls;
pub use exec::{Condition, JoinSpec, LateralExec, Origin};
pub use fused::TuneConsumers;
pub use node::LateralJoin;
pub use planner::{LateralPlanner, install, plan_join};
pub use repeated::avoid_repeated_copies;
pub use rules::{is_subquery, reaches_outside};
pub use worker::Workers;
