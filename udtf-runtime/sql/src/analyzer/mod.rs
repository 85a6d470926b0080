//! Plan rewrites that keep DataFusion's optimizer from changing Flink's results.

mod depth;
mod guards;
mod keys;
mod lists;
mod origin;
mod settle;
mod subqueries;
mod unions;

pub use depth::limit_call_depth;
pub use guards::guard_conditions;
pub use origin::is_result_of;
pub use settle::settle;
