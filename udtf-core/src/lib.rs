//! Write SQL table functions as ordinary Rust functions.
//!
//! ```
//! use udtf_core::{Collector, table_function};
//!
//! /// Splits a comma-separated line into words.
//! #[table_function(name = "Words", output = "ROW<word STRING, length INT>")]
//! fn words(line: &str, out: &mut Collector) {
//!     for word in line.split(',') {
//!         out.collect((word, word.chars().count() as i32));
//!     }
//! }
//! ```
//!
//! A query then calls it as `LATERAL TABLE(Words(line))`. Link the crate into a program that runs `udtf-runtime`, or
//! make it a plug-in with [`export_plugin!`]. [`table_function`] lists the options, [`SqlValue`] the types, and
//! [`test::Harness`] calls a function in a unit test.
//!
//! The default feature `async` enables async functions, and depends on tokio. The feature `load` enables `host::load`.

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod context;
mod decimal;
mod error;
mod function;
pub mod host;
mod kernel;
mod panics;
mod plugin;
mod read;
pub mod schema;
pub mod test;
pub mod text;
mod value;
mod write;

pub use chrono;
pub use context::{Counter, FunctionContext};
pub use decimal::{Decimal, ParseDecimalError};
pub use error::{Error, Result};
pub use function::registry::TableFunction;
pub use kernel::Collector;
pub use udtf_macros::{Row, table_function};
pub use udtf_types as types;
pub use value::{IntoRow, IntoValue, List, ListIter, Map, MapIter, NotNull, Null, Row, SqlValue, sql};

#[cfg(doctest)]
#[doc = include_str!("../../docs/functions.md")]
struct Guide;
