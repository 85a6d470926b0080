//! The `filesystem` connector: files and folders, on disk or in S3.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

mod commit;
mod input;
mod layout;
mod listing;
mod manifest;
mod order;
mod parquet;
mod part;
mod part_name;
mod s3;
mod s3_requests;
mod sink;
mod source;
mod spill;
mod staging;
mod storage;
mod text;
mod version;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use layout::Layout;
pub use sink::FileSink;
use sink::SinkOptions;
use source::FileStream;
pub use source::Files;
use storage::Storage;
pub use storage::absolute;
use udtf_common::Result;
use udtf_connector::{Connector, Sink, Source, TableSpec};
use udtf_formats::Format;
use uuid::Uuid;

pub struct Filesystem;

impl Connector for Filesystem {
    fn source(&self, table: &TableSpec) -> Result<Source> {
        let Definition { files, monitor_interval, .. } = Definition::new(table)?;
        if monitor_interval.is_none() && !files.format.is_changelog() {
            return Ok(Source::Table(Arc::new(files)));
        }
        Ok(Source::Stream(Arc::new(FileStream { files: Arc::new(files), monitor_interval })))
    }

    fn sink(&self, table: &TableSpec) -> Result<Arc<dyn Sink>> {
        Ok(Arc::new(FileSink::new(table, Uuid::new_v4())?))
    }
}

/// The options of both directions, since one table may be both read and written.
struct Definition {
    files: Files,
    monitor_interval: Option<Duration>,
    sink: SinkOptions,
}

impl Definition {
    fn new(table: &TableSpec) -> Result<Self> {
        let options = &table.options;
        let layout = Layout::new(table)?;
        let files = Files {
            storage: Storage::new(options)?,
            format: Format::new(options, &layout.stored)?,
            pattern: options.get("source.path.regex-pattern")?,
            layout,
        };
        let monitor_interval = options.get("source.monitor-interval")?;
        if monitor_interval == Some(Duration::ZERO) {
            return Err(options.invalid("source.monitor-interval", "must be above 0"));
        }
        Ok(Self { files, monitor_interval, sink: SinkOptions::new(table)? })
    }
}
