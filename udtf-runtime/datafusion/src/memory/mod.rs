//! Accounts for the memory that DataFusion's operators hold in shared buffers.

mod array_agg;
mod buffers;
mod columns;
mod operators;
mod window;

pub use array_agg::sized_array_agg_udaf;
pub use buffers::track_buffers;
