//! Writes a table as part files, each of which appears whole or not at all.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use tokio::sync::Mutex;
use udtf_common::options::MemorySize;
use udtf_common::{Error, Result};
use udtf_connector::{Sink, SinkContext, SinkWriter, Staged, TableSpec};
use uuid::Uuid;

use crate::commit::Commit;
use crate::layout::Origin;
use crate::part::Encoding;
use crate::part_name::parse_job_id;
use crate::staging::Staging;
use crate::writer::{OVERWRITE, Writer};
use crate::{Definition, Files};

#[derive(Clone, Copy, Debug)]
pub struct SinkOptions {
    pub file_size: u64,
    pub rollover: Duration,
    pub inactivity: Duration,
    pub check_interval: Duration,
    parallelism: Option<NonZeroUsize>,
}

impl SinkOptions {
    pub fn new(table: &TableSpec) -> Result<Self> {
        let interval = |name: &str| table.options.get::<Duration>(&format!("sink.rolling-policy.{name}"));
        let half_hour = Duration::from_secs(30 * 60);
        let rollover = interval("rollover-interval")?.unwrap_or(half_hour);
        Ok(Self {
            file_size: table.options.get("sink.rolling-policy.file-size")?.map_or(128 << 20, |MemorySize(size)| size),
            rollover: table.settings.checkpoint_interval.map_or(rollover, |checkpoint| checkpoint.min(rollover)),
            inactivity: interval("inactivity-interval")?.unwrap_or(half_hour),
            check_interval: interval("check-interval")?.unwrap_or_default(),
            parallelism: table.options.get("sink.parallelism")?,
        })
    }
}

#[derive(Debug)]
pub struct FileSink {
    target: Arc<Target>,
    commit: Mutex<Commit>,
}

#[derive(Debug)]
pub struct Target {
    pub job: Uuid,
    pub staging: Staging,
    pub files: Files,
    pub encoding: Encoding,
    pub extension: &'static str,
    /// The stored columns: where they are in the table, and their types in the file.
    pub stored: Vec<usize>,
    pub schema: SchemaRef,
    pub options: SinkOptions,
}

impl FileSink {
    /// Sinks of the same table and `job` share what is staged, so one process can commit what others wrote.
    pub fn new(table: &TableSpec, job: Uuid) -> Result<Self> {
        if let Some(column) = table.columns.iter().find(|column| column.metadata.is_some()) {
            let message =
                format!("column `{}` of table `{}` is METADATA, which cannot be written", column.name, table.name);
            return Err(Error::config(message).help("declare it VIRTUAL"));
        }
        let Definition { files, sink: options, .. } = Definition::new(table)?;
        let (encoding, schema) = Encoding::new(&files.format, &files.layout.stored)?;
        let origins = files.layout.origins.iter().enumerate();
        let stored =
            origins.filter(|(_, origin)| matches!(origin, Origin::Stored(_))).map(|(index, _)| index).collect();
        let (staging, extension) = (Staging::new(files.storage.clone(), job), files.format.extension());
        let target = Arc::new(Target { job, staging, files, encoding, extension, stored, schema, options });
        Ok(Self { target, commit: Mutex::default() })
    }

    async fn plan_commit(&self, staged: Vec<Staged>) -> Result<Commit> {
        let is_overwrite = staged.iter().any(|Staged(name)| name == OVERWRITE);
        let names: Vec<String> = staged.into_iter().map(|Staged(name)| name).filter(|name| name != OVERWRITE).collect();
        let directories = if is_overwrite { self.list_replaced_directories(&names).await? } else { Vec::new() };
        let Target { staging, files, extension, .. } = &*self.target;
        let replaced_directories: HashSet<&str> = directories.iter().map(String::as_str).collect();
        // The pattern may exclude the sink's own files, which would then accumulate with each overwrite.
        let is_own_file = |name: &str| {
            parse_job_id(name).is_some()
                && name.ends_with(extension)
                && replaced_directories.contains(get_directory(name))
        };
        let is_selected = |name: &str| files.is_selected(name);
        let is_replaced = |name: &str| {
            Ok(is_selected(name) || is_own_file(name) || files.storage.links_to_selected_file(name, is_selected)?)
        };
        Commit::prepare(staging, names, &directories, is_replaced).await
    }

    /// Lists the existing directories of the partitions that `new_names` belong to, however they are spelt.
    async fn list_replaced_directories(&self, new_names: &[String]) -> Result<Vec<String>> {
        let Files { storage, layout, .. } = &self.target.files;
        let mut directories = vec![String::new()];
        if layout.partition_keys.is_empty() {
            return Ok(directories);
        }
        for _ in &layout.partition_keys {
            for directory in std::mem::take(&mut directories) {
                directories.extend(storage.subfolders(&directory).await?);
            }
        }
        let written: HashSet<&str> = new_names.iter().map(|name| get_directory(name)).collect();
        directories.retain(|directory| {
            written.contains(directory.as_str())
                || layout.respelt(directory).is_some_and(|spelling| written.contains(spelling.as_str()))
        });
        Ok(directories)
    }

    async fn discard_staging(&self) {
        let staging = &self.target.staging;
        if let Err(error) = staging.discard().await {
            tracing::warn!("cannot delete {}: {}", staging.get_display_path(), error.message());
        }
    }
}

/// Returns the directory of the file `name`, which is empty or ends in `/`.
fn get_directory(name: &str) -> &str {
    &name[..name.rfind('/').map_or(0, |slash| slash + 1)]
}

#[async_trait]
impl Sink for FileSink {
    fn accepts_changelog(&self) -> bool {
        false
    }

    fn can_overwrite(&self) -> bool {
        true
    }

    fn is_parallel(&self) -> bool {
        self.target.options.parallelism != Some(NonZeroUsize::MIN)
    }

    async fn open(&self, context: &SinkContext) -> Result<Box<dyn SinkWriter>> {
        let staging = &self.target.staging;
        if context.overwrite && context.unbounded {
            return Err(Error::unsupported("INSERT OVERWRITE needs a query that ends"));
        }
        staging.prepare().map_err(|error| staging.unwritable(error))?;
        Ok(Box::new(Writer::new(Arc::clone(&self.target), context.clone())))
    }

    async fn prepare_commit(&self, staged: Vec<Staged>) -> Result<()> {
        let commit = self.plan_commit(staged).await.map_err(|error| self.target.staging.unwritable(error))?;
        *self.commit.lock().await = commit;
        Ok(())
    }

    async fn publish_staged(&self) -> Result<()> {
        let staging = &self.target.staging;
        self.commit.lock().await.publish_new_files(staging).await.map_err(|error| staging.unwritable(error))
    }

    async fn commit(&self) -> Result<()> {
        let staging = &self.target.staging;
        self.commit.lock().await.replace_old_files(staging).await.map_err(|error| staging.unwritable(error))
    }

    async fn finish_commit(&self) {
        let (staging, commit) = (&self.target.staging, std::mem::take(&mut *self.commit.lock().await));
        if let Err(error) = commit.finish(staging).await {
            let path = staging.storage.shown("");
            tracing::warn!(
                "the rows are committed, but {path} may still hold replaced files, which only udtf skips: {}",
                error.message()
            );
        }
        self.discard_staging().await;
    }

    async fn abort(&self) {
        let (staging, commit) = (&self.target.staging, std::mem::take(&mut *self.commit.lock().await));
        if let Err(error) = commit.roll_back(staging).await {
            return tracing::warn!(
                "the rollback of {} failed: {}; any files that the job removed are in {}/replaced",
                staging.storage.shown(""),
                error.message(),
                staging.get_display_path()
            );
        }
        self.discard_staging().await;
        staging.remove_created_directories();
    }
}
