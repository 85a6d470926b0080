//! Flink SQL's data types and their grammar, without Arrow, so that the macro can use them too.

mod display;
mod error;
mod lexer;
mod model;
mod parser;

pub use error::{ParseTypeError, closest};
pub use model::{MAX_LENGTH, RowField, SqlType, TypeKind};
pub use parser::MAX_DEPTH;
