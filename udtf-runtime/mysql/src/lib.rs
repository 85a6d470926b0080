//! MySQL and MariaDB: the `mysql-cdc` source and the `jdbc` sink. `docs/mysql.md` argues why nothing is lost.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

mod catalog;
mod client;
mod sink;
mod source;
mod url;

pub use sink::Jdbc;
pub use source::MySqlCdc;
#[cfg(fuzzing)]
pub use source::fuzzing;
