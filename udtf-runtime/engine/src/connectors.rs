//! The connectors, by the name in a table's `'connector'` option.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use udtf_common::Result;
use udtf_common::options::{OptionValue, one_of};
use udtf_connector::blackhole::Blackhole;
use udtf_connector::datagen::Datagen;
use udtf_connector::print::Print;
use udtf_connector::socket::Socket;
use udtf_connector::{Connector, Sink, Source, SourceId, TableSpec};
use udtf_filesystem::Filesystem;
use udtf_mysql::{Jdbc, MySqlCdc};
use udtf_stream::StreamTable;

use crate::scan::ScanTable;

const CONNECTORS: &[(&str, &dyn Connector)] = &[
    ("blackhole", &Blackhole),
    ("datagen", &Datagen),
    ("filesystem", &Filesystem),
    ("jdbc", &Jdbc),
    ("mysql-cdc", &MySqlCdc),
    ("print", &Print),
    ("socket", &Socket),
];

struct RegisteredConnector(&'static dyn Connector);

impl OptionValue for RegisteredConnector {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, CONNECTORS).map(Self)
    }
}

/// Builds the source that `table` describes.
pub fn create_source(table: &TableSpec) -> Result<Source> {
    build_with_connector(table, |connector| connector.source(table))
}

/// Builds the sink that `table` describes.
pub fn create_sink(table: &TableSpec) -> Result<Arc<dyn Sink>> {
    build_with_connector(table, |connector| connector.sink(table))
}

/// Builds the provider that scans `table`. A job reads the streams that have the same `id` from one connection.
pub fn create_provider(table: TableSpec, id: SourceId) -> Result<Arc<dyn TableProvider>> {
    Ok(match create_source(&table)? {
        Source::Table(scan) => Arc::new(ScanTable::new(table, scan)),
        Source::Stream(source) => Arc::new(StreamTable {
            id,
            schema: table.schema(),
            name: table.name,
            primary_key: table.primary_key,
            source,
        }),
    })
}

fn build_with_connector<T>(table: &TableSpec, build: impl FnOnce(&dyn Connector) -> Result<T>) -> Result<T> {
    let RegisteredConnector(connector) = table.options.require("connector")?;
    let built = build(connector)?;
    table.options.reject_unknown(&table.options.require::<String>("connector")?)?;
    Ok(built)
}
