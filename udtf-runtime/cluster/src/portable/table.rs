//! The serializable form of a table definition.

use serde::{Deserialize, Serialize};
use udtf_common::options::{OptionValue, Property};
use udtf_common::secrets::is_secret;
use udtf_common::settings::{NotNullEnforcer, Settings};
use udtf_common::{Error, ErrorKind, Result};
use udtf_connector::{Column, TableSpec};
use udtf_filesystem::absolute;

/// A table definition without its credentials, which each node reads from its own environment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PortableTable {
    pub name: String,
    /// The name, the SQL type and the metadata key of each column.
    columns: Vec<(String, String, Option<String>)>,
    primary_key: Vec<usize>,
    partition_keys: Vec<usize>,
    options: Vec<(String, String)>,
    time_zone: String,
    drops_nulls: bool,
}

impl PortableTable {
    /// Must be called after the connector has read every option of `table` that it supports.
    pub fn new(table: &TableSpec) -> Result<Self> {
        // Reading an option below marks it as known, so unknown options must be rejected first.
        table.options.reject_unknown(&table.options.require::<String>("connector")?)?;
        let mut options = Vec::new();
        for key in table.options.keys() {
            let value: String = table.options.require(key)?;
            if key == "path" {
                options.push((key.to_owned(), absolute(&value)));
            } else if !(is_secret(key, &value) && key.starts_with("s3.")) && key != "s3.access-key" {
                options.push((key.to_owned(), value));
            }
        }
        let encode_column = |column: &Column| (column.name.clone(), column.ty.to_string(), column.metadata.clone());
        Ok(Self {
            name: table.name.clone(),
            columns: table.columns.iter().map(encode_column).collect(),
            primary_key: table.primary_key.clone(),
            partition_keys: table.partition_keys.clone(),
            options,
            time_zone: table.settings.time_zone.name().to_owned(),
            drops_nulls: table.settings.not_null_enforcer == NotNullEnforcer::Drop,
        })
    }

    /// Rebuilds the table definition from which a connector creates a source or a sink.
    pub fn to_spec(&self) -> Result<TableSpec> {
        let decode_column = |(name, ty, metadata): &(String, String, Option<String>)| {
            Ok(Column {
                name: name.clone(),
                ty: ty.parse().map_err(|cause| Error::from_source(ErrorKind::Internal, cause))?,
                metadata: metadata.clone(),
            })
        };
        let time_zone = OptionValue::parse(&self.time_zone).map_err(Error::config)?;
        let not_null_enforcer = if self.drops_nulls { NotNullEnforcer::Drop } else { NotNullEnforcer::Error };
        Ok(TableSpec {
            name: self.name.clone(),
            columns: self.columns.iter().map(decode_column).collect::<Result<_>>()?,
            primary_key: self.primary_key.clone(),
            partition_keys: self.partition_keys.clone(),
            options: self.options.iter().map(|(key, value)| Property::new(key, value)).collect(),
            settings: Settings { time_zone, not_null_enforcer, ..Settings::default() },
        })
    }
}
