//! The serializable form of a sink.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use udtf_common::Result;
use udtf_connector::blackhole::Blackhole;
use udtf_connector::{Connector, Sink, TableSpec};
use udtf_filesystem::FileSink;
use uuid::Uuid;

use super::PortableTable;

/// A sink that many processes write and one process commits. Retrying a partition does not duplicate its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PortableSink {
    pub table: PortableTable,
    /// The job id in the name of a file sink's staging directory. `None` for a blackhole sink.
    staging_id: Option<u128>,
}

impl PortableSink {
    /// Returns `None` if executors cannot write to the connector of `table`.
    pub fn new(table: &TableSpec) -> Result<Option<Self>> {
        let staging_id = match table.options.require::<String>("connector")?.trim().to_lowercase().as_str() {
            "filesystem" => Some(Uuid::new_v4().as_u128()),
            "blackhole" => None,
            _ => return Ok(None),
        };
        Ok(Some(Self { table: PortableTable::new(table)?, staging_id }))
    }

    /// Creates the sink from `spec`, this process's definition of the table, which may include credentials.
    pub fn create_sink(&self, spec: &TableSpec) -> Result<Arc<dyn Sink>> {
        match self.staging_id {
            Some(staging_id) => Ok(Arc::new(FileSink::new(spec, Uuid::from_u128(staging_id))?)),
            None => Blackhole.sink(spec),
        }
    }
}
