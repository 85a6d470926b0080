//! Publishes the files of a bounded job, in steps that can all be rolled back. `manifest` explains what readers see.

use std::fs;
use std::path::Path;

use futures::future::join_all;
use udtf_common::{Error, Result};

use crate::manifest::ManifestEntry;
use crate::staging::{CONCURRENT_REQUESTS, Staging};
use crate::storage::{Backend, get_modified_millis, is_hidden};

/// A backup in S3 is a copy, so only the smallest old objects get one, up to these totals.
const MAX_BACKUP_BYTES: u64 = 256 << 20;
const MAX_BACKUP_OBJECTS: usize = 1000;

/// The files that a job adds to a table, and those that it replaces.
#[derive(Debug, Default)]
pub struct Commit {
    new_files: Vec<ManifestEntry>,
    /// The first `movable_count` are moved to the staging directory, from where a rollback restores them. The others
    /// are deleted once a rollback is no longer possible.
    old_files: Vec<ManifestEntry>,
    movable_count: usize,
    phase: Phase,
}

/// The last step that has been started.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Phase {
    #[default]
    Prepared,
    Publishing,
    Replacing,
}

impl Commit {
    /// Lists the old files: the visible ones in `replaced_directories` that pass `is_replaced`. Changes nothing.
    pub async fn prepare(
        staging: &Staging,
        new_names: Vec<String>,
        replaced_directories: &[String],
        is_replaced: impl Fn(&str) -> Result<bool>,
    ) -> Result<Self> {
        let mut candidates = Vec::new();
        for directory in replaced_directories {
            match &staging.storage.backend {
                Backend::Local(root) => list_local_entries(root, directory, &mut candidates)?,
                Backend::S3(bucket) => {
                    for file in bucket.list_files(directory).await? {
                        if !file.name.ends_with('/') && !file.name.split('/').any(is_hidden) {
                            let entry = ManifestEntry { name: file.name, modified_millis: Some(file.modified_millis) };
                            candidates.push((entry, file.size));
                        }
                    }
                }
            }
        }
        candidates.sort_by_key(|(_, size)| *size);
        let is_local = matches!(staging.storage.backend, Backend::Local(_));
        let (mut old_files, mut total_bytes, mut movable_count) = (Vec::new(), 0, 0);
        for (entry, size) in candidates {
            if is_replaced(&entry.name)? {
                old_files.push(entry);
                total_bytes += size;
                if is_local || total_bytes <= MAX_BACKUP_BYTES && old_files.len() <= MAX_BACKUP_OBJECTS {
                    movable_count = old_files.len();
                }
            }
        }
        let new_files = new_names.into_iter().map(|name| ManifestEntry { name, modified_millis: None }).collect();
        Ok(Self { new_files, old_files, movable_count, phase: Phase::Prepared })
    }

    /// Moves the new files into the table's directory, where the manifest hides them from readers.
    pub async fn publish_new_files(&mut self, staging: &Staging) -> Result<()> {
        if self.new_files.is_empty() && self.old_files.is_empty() {
            return Ok(());
        }
        // The manifest does not exist yet. A store that refuses to delete it would also refuse a rollback.
        staging.delete_manifest().await?;
        self.phase = Phase::Publishing;
        staging.write_manifest(&self.new_files).await?;
        for file in &self.new_files {
            staging.create_parent_directories(&file.name).map_err(|error| error.context(&file.name))?;
        }
        process_files(&self.new_files, |name| staging.publish(name)).await
    }

    /// Switches readers to the new files, and moves the old ones out of the table's directory.
    pub async fn replace_old_files(&mut self, staging: &Staging) -> Result<()> {
        if self.new_files.is_empty() && self.old_files.is_empty() {
            return Ok(());
        }
        self.phase = Phase::Replacing;
        if self.old_files.is_empty() {
            return staging.delete_manifest().await;
        }
        staging.write_manifest(&self.old_files).await?;
        process_files(&self.old_files[..self.movable_count], |name| staging.back_up_file(name)).await
    }

    /// Call it once every sink of the job has replaced its old files. After it, there is no rollback.
    pub async fn finish(self, staging: &Staging) -> Result<()> {
        if self.old_files.is_empty() {
            return Ok(());
        }
        if let Backend::Local(root) = &staging.storage.backend {
            for file in &self.old_files {
                let parents = Path::new(&file.name).ancestors().skip(1).filter(|parent| *parent != Path::new(""));
                // This stops at the first directory that is not empty.
                let _ = parents.map(|parent| root.join(parent)).try_for_each(fs::remove_dir);
            }
        } else {
            // A movable object also remains if it could not be copied.
            process_files(&self.old_files, |name| staging.delete_file(name)).await?;
        }
        staging.delete_manifest().await
    }

    /// Undoes the steps that have been started. If this fails, the staging directory may hold the only copy of old files.
    pub async fn roll_back(self, staging: &Staging) -> Result<()> {
        if self.phase == Phase::Prepared {
            return Ok(());
        }
        if self.phase == Phase::Replacing {
            process_files(&self.old_files[..self.movable_count], |name| staging.restore_file(name)).await?;
            // The failure may have been this very write, and the new files can be deleted without it.
            let _ = staging.write_manifest(&self.new_files).await;
        }
        process_files(&self.new_files, |name| staging.delete_file(name)).await?;
        staging.delete_manifest().await
    }
}

/// Stops at the first failure, but only when no operation is in flight: one that ended late would defeat a rollback.
async fn process_files<'a, F>(files: &'a [ManifestEntry], operation: impl Fn(&'a str) -> F) -> Result<()>
where
    F: Future<Output = Result<()>>,
{
    for chunk in files.chunks(CONCURRENT_REQUESTS) {
        let operations: Vec<F> = chunk.iter().map(|file| operation(&file.name)).collect();
        for (outcome, file) in join_all(operations).await.into_iter().zip(chunk) {
            outcome.map_err(|error| error.context(&file.name))?;
        }
    }
    Ok(())
}

/// Appends the visible entries under `directory`, which is empty or ends in `/`, with their sizes. Symbolic links are
/// not followed.
fn list_local_entries(root: &Path, directory: &str, entries: &mut Vec<(ManifestEntry, u64)>) -> Result<()> {
    for entry in fs::read_dir(root.join(directory))? {
        let entry = entry?;
        if is_hidden(&entry.file_name().to_string_lossy()) {
            continue;
        }
        let name = entry.file_name().into_string().map_err(|name| {
            Error::data(format_args!("the name of {directory}{} is not UTF-8", name.to_string_lossy()))
        })?;
        let metadata = entry.metadata()?;
        if metadata.is_dir() {
            list_local_entries(root, &format!("{directory}{name}/"), entries)?;
        } else {
            let modified_millis = metadata.is_file().then(|| get_modified_millis(&metadata));
            entries.push((ManifestEntry { name: format!("{directory}{name}"), modified_millis }, metadata.len()));
        }
    }
    Ok(())
}
