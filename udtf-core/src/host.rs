//! The API for engines that run table functions. Function authors do not need this module.
//!
//! A host finds a [`Function`], [resolves](Function::resolve) a call to one overload while it plans, and then
//! [opens](Function::open) a [`Kernel`] for each partition, on a thread that the function may block.

pub use crate::function::registry::{DuplicateFunction, function_of, function_with, linked};
pub use crate::function::{
    Argument, Binding, BoundArgument, Call, CallArgument, CallError, Chunk, Consumer, Control, Function, Kernel,
    OnError, Overload, Parameter, Report, ResolveError,
};
pub use crate::panics::{catch_panic, quiet_panics};
#[cfg(feature = "load")]
pub use crate::plugin::load::{LoadError, load};
pub use crate::{FunctionContext, TableFunction};
