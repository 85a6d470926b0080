//! Runs a function over batches. The macro generates only the call for one row; all loops are in this module.

mod arguments;
#[cfg(feature = "async")]
mod asynchronous;
mod batch;
mod chunk_buffer;
mod collector;
mod context;
mod definition;
pub mod returns;

pub use arguments::{TypeProbe, Variadic};
#[cfg(feature = "async")]
pub use asynchronous::block_on;
pub use batch::Batch;
use chunk_buffer::ChunkBuffer;
pub use collector::Collector;
use context::{ChunkSink, KernelContext};
pub use definition::{Definition, Eval, Output, ParameterDefinition};
