//! End-to-end tests, one module for each area of the product.

mod architecture;
mod builtin;
mod cli;
#[cfg(feature = "cluster")]
mod cluster;
mod conformance;
mod connectors;
mod differential;
mod docs;
mod examples;
mod expressions;
mod lateral;
mod memory;
mod mysql;
mod nested_loop;
mod plugins;
mod statements;
mod streams;
mod table_api;
