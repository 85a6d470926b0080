//! The `mysql-cdc` source.

mod binlog;
mod config;
mod coverage;
mod cursor;
#[cfg(fuzzing)]
pub mod fuzzing;
mod keys;
mod reader;
mod schema;
mod server;
mod snapshot;
mod statement;
#[cfg(test)]
mod stored_format_tests;
mod system_zone;
mod table;
mod values;
mod xa;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use config::{Config, Metadata, Startup};
use cursor::Cursor;
use datafusion_common_runtime::SpawnedTask;
use futures::StreamExt;
use futures::stream::BoxStream;
use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use reader::{Outlet, Reader};
use snapshot::Snapshot;
use table::{Output, Table};
use tokio::sync::mpsc;
use udtf_common::{Error, Result};
use udtf_connector::{
    Connector, KeyEquality, Opened, Resumption, RowIdentity, Source, SourceBatch, StreamSource, TableSpec,
};
use udtf_state::format_source_column;
use values::batch::BatchBuilder;

use crate::catalog::Kind;
use crate::client::{Attempt, ReconnectBackoff};

pub struct MySqlCdc;

impl Connector for MySqlCdc {
    fn source(&self, table: &TableSpec) -> Result<Source> {
        Ok(Source::Stream(Arc::new(CdcSource(Arc::new(Config::new(table)?)))))
    }
}

struct CdcSource(Arc<Config>);

impl fmt::Debug for CdcSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mysql-cdc '{}'.'{}'", self.0.databases.text, self.0.tables.text)
    }
}

#[async_trait]
impl StreamSource for CdcSource {
    fn is_bounded(&self) -> bool {
        self.0.startup == Startup::Snapshot
    }

    fn is_changelog(&self) -> bool {
        self.0.is_changelog()
    }

    fn checkpoint_identity(&self) -> Option<String> {
        let Config { databases, tables, columns, append_only, .. } = &*self.0;
        let columns: String = columns
            .iter()
            .map(|column| format!(", {}", format_source_column(&column.name, &column.ty, column.metadata.as_deref())))
            .collect();
        let identity = format!("mysql-cdc '{}'.'{}', append-only {append_only}{columns}", databases.text, tables.text);
        (!self.is_bounded()).then_some(identity)
    }

    async fn open(&self) -> Result<BoxStream<'static, Result<SourceBatch>>> {
        Ok(self.open_at(None).await?.batches)
    }

    async fn open_at(&self, from: Option<Resumption<'_>>) -> Result<Opened> {
        let config = &self.0;
        config.mention_inert_options();
        let context = format!("table `{}`", config.name);
        let opened = start(config, from).await.map_err(|failure| Error::from(failure).context(&context))?;
        let batches = opened.batches.map(move |batch| batch.map_err(|error| error.context(&context))).boxed();
        Ok(Opened { batches, ..opened })
    }
}

async fn start(config: &Arc<Config>, from: Option<Resumption<'_>>) -> Attempt<Opened> {
    let mut conn = server::connect(config).await?;
    let cursor = match from {
        Some(Resumption { position, sinks_are_ahead }) => {
            let mut cursor = Cursor::load(position)?;
            cursor.after_crash |= sinks_are_ahead;
            cursor.restore_json_style(&mut conn, config).await?;
            tracing::info!("table `{}` resumes at {cursor}", config.name);
            cursor
        }
        None => Cursor::first(&mut conn, config).await?,
    };
    let identity = row_identity(config, &cursor);
    let (sender, receiver) = mpsc::channel(1);
    let start = cursor.store()?;
    let outlet = Outlet { batches: sender, resume_at: Some(start.clone()) };
    let task = if config.startup == Startup::Snapshot {
        let config = Arc::clone(config);
        SpawnedTask::spawn(async move { Ok(copy_once(&config, conn, cursor, outlet).await?) })
    } else {
        SpawnedTask::spawn(read_for_ever(Reader::new(config, conn, cursor).await?, outlet))
    };
    let batches = futures::stream::unfold(receiver, async |mut receiver| Some((Ok(receiver.recv().await?), receiver)));
    let end = futures::stream::once(task.join()).filter_map(async |ended| match ended {
        Ok(outcome) => outcome.err().map(Err),
        Err(panic) => Some(Err(Error::internal(panic))),
    });
    Ok(Opened { batches: batches.chain(end).boxed(), position: Some(start), identity: Some(identity) })
}

/// The `snapshot` mode: every table as of one moment, with no need of a binlog.
async fn copy_once(config: &Arc<Config>, mut conn: Conn, mut cursor: Cursor, mut outlet: Outlet) -> Attempt<()> {
    table::load_charsets(&mut conn, &mut cursor.tables).await?;
    let mut batch = BatchBuilder::new(config, server::zone_named(&cursor.time_zone)?);
    conn.query_drop("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY").await?;
    for table in &cursor.tables {
        snapshot::copy_whole(&mut conn, table, &mut batch, &mut outlet).await?;
    }
    Ok(outlet.send(batch.finish()?, None).await?)
}

async fn read_for_ever(mut reader: Reader, mut outlet: Outlet) -> Result<()> {
    let config = Arc::clone(&reader.config);
    let mut outage = ReconnectBackoff::lasting_at_most(config.longest_outage);
    loop {
        let began = (outlet.resume_at.clone(), tokio::time::Instant::now());
        let reading = async {
            Snapshot { reader: &mut reader, outlet: &mut outlet }.run().await?;
            reader.follow(&mut outlet).await
        };
        let Err(mut failure) = reading.await;
        drop(reader);
        if began.0 != outlet.resume_at || began.1.elapsed().as_secs() > 0 {
            outage.end();
        }
        // Only a table without a primary key is copied with no position to go on from.
        let Some(position) = &outlet.resume_at else { return Err(failure.into()) };
        reader = loop {
            outage.wait(failure).await?;
            let reopened =
                async { Reader::new(&config, server::connect(&config).await?, Cursor::load(position)?).await };
            failure = match reopened.await {
                Ok(reader) => break reader,
                Err(failure) => failure,
            };
        };
    }
}

/// Whether the server vouches for the declared key, which Flink takes on trust.
fn row_identity(config: &Config, cursor: &Cursor) -> RowIdentity {
    let outputs = |table: &Table| config.primary_key.iter().map(|&at| table.outputs[at]).collect::<Vec<_>>();
    let is_declared_whole = |table: &Table, field: usize| {
        let mut copies = config.primary_key.iter().filter(|&&at| table.outputs[at] == Output::Field(field));
        copies.any(|&at| values::keeps_apart(&table.fields[field].column.kind, &config.columns[at].ty.kind))
    };
    let key = match cursor.tables.as_slice() {
        [table]
            if config.databases.spells(&table.name.database)
                && config.tables.spells(&table.name.table)
                && !table.key.is_empty()
                && table.key.iter().all(|&at| is_declared_whole(table, at)) =>
        {
            let equality = |output| match output {
                Output::Field(at) => match &table.fields[at].column.kind {
                    Kind::Text { collation, .. } => KeyEquality::Collation(collation.name.clone()),
                    _ => KeyEquality::Exact,
                },
                Output::Metadata(_) | Output::Missing => KeyEquality::Exact,
            };
            Some(outputs(table).into_iter().map(equality).collect())
        }
        _ => None,
    };
    let varying_columns = (0..config.columns.len())
        .filter_map(|index| Some((index, check_column_repeatable(config, cursor, index).err()?)))
        .collect();
    RowIdentity { key, varying_columns }
}

/// Fails if the declared column at `index` can differ between a row and its retraction.
fn check_column_repeatable(config: &Config, cursor: &Cursor, index: usize) -> Result<()> {
    let column = &config.columns[index];
    let name = format!("`{}` of `{}`", column.name, config.name);
    if config.is_changelog() && Metadata::of(column)?.is_some_and(|metadata| !metadata.is_repeatable()) {
        return Err(Error::unsupported(format_args!("{name} differs between a row and its retraction"))
            .help("it can only go to a sink whose key contains the source's key"));
    }
    let is_json = |table: &Table| match table.outputs[index] {
        Output::Field(field) => table.fields[field].column.kind == Kind::Json,
        Output::Metadata(_) | Output::Missing => false,
    };
    if cursor.has_mixed_json_styles && cursor.tables.iter().any(is_json) {
        return Err(Error::checkpoint(format_args!(
            "the upsert state of release 0.1.1 has the JSON column {name} in two formats from MySQL 5.7, such as 10 \
             and 10.0, so a retraction could miss its row"
        ))
        .help("empty the sink and start over with --fresh"));
    }
    Ok(())
}
