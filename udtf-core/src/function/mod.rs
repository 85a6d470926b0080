//! Function descriptors, overload resolution, the registry and the kernel interface, which `host` re-exports.

mod call;
pub(crate) mod coercion;
mod control;
mod descriptor;
pub(crate) mod registry;
mod resolve;

pub use call::{Argument, Call, CallError, Chunk, Consumer, Kernel, OnError, Report};
pub use control::Control;
pub use descriptor::{Function, Overload, Parameter};
pub use resolve::{Binding, BoundArgument, CallArgument, ResolveError};
