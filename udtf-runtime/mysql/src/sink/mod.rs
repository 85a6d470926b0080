//! The `jdbc` sink.

mod flush;
mod keys;
mod row;
mod target;
mod writer;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use flush::Flusher;
use udtf_common::settings::UpsertMaterialize;
use udtf_common::{Error, Result};
use udtf_connector::{Column, Connector, Sink, SinkContext, SinkWriter, Source, TableSpec};
use udtf_core::types::TypeKind;
use writer::Writer;

use crate::catalog::TableName;
use crate::url::JdbcUrl;

pub struct Jdbc;

impl Connector for Jdbc {
    fn source(&self, table: &TableSpec) -> Result<Source> {
        Err(Error::config(format_args!("table `{}` cannot be read: its connector only writes", table.name))
            .help("'connector' = 'mysql-cdc' with 'scan.startup.mode' = 'snapshot' reads a table once"))
    }

    fn sink(&self, table: &TableSpec) -> Result<Arc<dyn Sink>> {
        Ok(Arc::new(JdbcSink(Arc::new(Config::new(table)?))))
    }
}

struct Config {
    name: String,
    columns: Vec<Column>,
    primary_key: Vec<usize>,
    url: JdbcUrl,
    table: TableName,
    /// Zero turns it off, as it does `flush_interval`.
    flush_rows: usize,
    flush_interval: Duration,
    retries: u64,
    longest_outage: Duration,
    materialize: UpsertMaterialize,
    sets_parallelism: bool,
}

impl Config {
    fn new(table: &TableSpec) -> Result<Self> {
        let options = &table.options;
        for Column { name, ty, metadata } in &table.columns {
            if metadata.is_some() {
                return Err(Error::config(format_args!("jdbc has no metadata for column `{name}`")));
            }
            if let TypeKind::TimestampLtz(_) | TypeKind::Array(_) | TypeKind::Map(..) | TypeKind::Row(_) = ty.kind {
                return Err(Error::config(format_args!("jdbc cannot write column `{name}`, of type {ty}"))
                    .help("cast it to a TIMESTAMP or a STRING"));
            }
        }
        let url = JdbcUrl::parse(&options.require::<String>("url")?);
        let mut url = url.map_err(|problem| options.invalid("url", problem))?;
        if options.get::<String>("username")?.or(options.get("password")?).is_some() {
            url.endpoint.user = Some(options.require("username")?);
            url.endpoint.password = Some(options.require("password")?);
        }
        let is_mysql = |driver: &String| driver.contains("mysql") || driver.contains("mariadb");
        if !options.get("driver")?.as_ref().is_none_or(is_mysql) {
            return Err(options.invalid("driver", "must be a driver for MySQL or MariaDB"));
        }
        let name: String = options.require("table-name")?;
        let (database, name) = match (url.database.as_deref(), name.split_once('.')) {
            (Some(database), Some((qualifier, name))) if database == qualifier => (database, name),
            (Some(database), _) => (database, name.as_str()),
            (None, Some(qualified)) => qualified,
            (None, None) => return Err(options.invalid("url", "names no database, as in jdbc:mysql://host/database")),
        };
        Ok(Self {
            name: table.name.clone(),
            columns: table.columns.clone(),
            primary_key: table.primary_key.clone(),
            table: TableName { database: database.to_owned(), table: name.to_owned() },
            url,
            flush_rows: options.get("sink.buffer-flush.max-rows")?.unwrap_or(100),
            flush_interval: options.get("sink.buffer-flush.interval")?.unwrap_or(Duration::from_secs(1)),
            retries: options.get("sink.max-retries")?.unwrap_or(3),
            longest_outage: options.get("connection.max-retry-timeout")?.unwrap_or(Duration::from_secs(60)),
            materialize: table.settings.upsert_materialize,
            sets_parallelism: options.get::<usize>("sink.parallelism")?.is_some_and(|writers| writers > 1),
        })
    }

    /// The same for every sink that writes this table.
    fn address(&self) -> String {
        format!("{} on {}", self.table, self.url.endpoint)
    }

    /// An upsert and a delete read the key's columns, which requires `SELECT`.
    fn required_privileges(&self) -> &'static str {
        if self.primary_key.is_empty() { "INSERT" } else { "SELECT, INSERT, UPDATE and DELETE" }
    }

    fn locate(&self, error: impl Into<Error>) -> Error {
        error.into().context(format_args!("table `{}`", self.name))
    }
}

struct JdbcSink(Arc<Config>);

impl fmt::Debug for JdbcSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.address())
    }
}

#[async_trait]
impl Sink for JdbcSink {
    fn accepts_changelog(&self) -> bool {
        !self.0.primary_key.is_empty()
    }

    fn database_address(&self) -> Option<String> {
        Some(self.0.address())
    }

    async fn open(&self, context: &SinkContext) -> Result<Box<dyn SinkWriter>> {
        let config = &self.0;
        config.url.session.mention_unknown_properties();
        if config.sets_parallelism {
            tracing::warn!("'sink.parallelism' of table `{}` has no effect here", config.name);
        }
        let (flusher, state) = Flusher::open(config, context).await.map_err(|failure| config.locate(failure))?;
        Ok(Box::new(Writer::new(flusher, state, context)))
    }
}
