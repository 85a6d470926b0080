//! Files are written in a hidden folder of their job, and renamed into the table once they are whole.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use object_store::buffered::BufWriter;
use tokio::io::AsyncWriteExt;
use udtf_common::{Error, Result};
use uuid::Uuid;

use crate::listing::head_object;
use crate::manifest::{MANIFEST_PREFIX, ManifestEntry};
use crate::storage::{Backend, FileInfo, Storage};

pub const CONCURRENT_REQUESTS: usize = 16;

/// The size of the parts of a multipart upload. S3 accepts none smaller than 5 MiB.
const UPLOAD_PART_BYTES: usize = 5 << 20;

#[derive(Debug)]
pub struct Staging {
    pub storage: Storage,
    folder: String,
    manifest_name: String,
    local_state: Mutex<LocalState>,
}

#[derive(Debug, Default)]
struct LocalState {
    /// Parents come before their children.
    created_directories: Vec<PathBuf>,
    /// A cancelled writer runs on until its next `await`, and must create nothing after the job has cleaned up.
    is_discarded: bool,
}

/// A staged file that is being written.
pub enum Upload {
    /// It is opened for each write, so that many partitions need few descriptors.
    Local(PathBuf),
    Remote(Box<BufWriter>),
}

impl Upload {
    pub async fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match self {
            Self::Local(path) => fs::File::options().append(true).open(path).and_then(|mut file| file.write_all(bytes)),
            Self::Remote(writer) => writer.write_all(bytes).await,
        };
        written.map_err(Error::from)
    }

    /// A `durable` file is on the disk when this returns.
    pub async fn finish(self, durable: bool) -> Result<()> {
        match self {
            Self::Local(path) if durable => Ok(fs::File::options().append(true).open(path)?.sync_all()?),
            Self::Local(_) => Ok(()),
            Self::Remote(mut writer) => Ok(writer.shutdown().await?),
        }
    }
}

impl Staging {
    pub fn new(storage: Storage, job: Uuid) -> Self {
        Self {
            storage,
            folder: format!(".staging-{job}"),
            manifest_name: format!("{MANIFEST_PREFIX}{job}"),
            local_state: Mutex::default(),
        }
    }

    fn lock_local_state(&self) -> MutexGuard<'_, LocalState> {
        self.local_state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails if the staging directory has been discarded, and delays that for as long as the guard lives.
    fn lock_for_writing(&self) -> Result<MutexGuard<'_, LocalState>> {
        Some(self.lock_local_state())
            .filter(|state| !state.is_discarded)
            .ok_or_else(|| Error::internal("the job has ended"))
    }

    pub fn unwritable(&self, error: Error) -> Error {
        error.context(format_args!("cannot write to {}", self.storage.shown("")))
    }

    pub fn prepare(&self) -> Result<()> {
        match &self.storage.backend {
            Backend::Local(root) if root.is_file() => {
                Err(Error::config("it is a file")
                    .help("the 'path' of a sink is a folder, in which part files are made"))
            }
            _ => self.create_parent_directories(&self.staged("file")),
        }
    }

    /// Creates the directories that `name` is in, and records them for [`Self::remove_created_directories`].
    pub fn create_parent_directories(&self, name: &str) -> Result<()> {
        let Backend::Local(root) = &self.storage.backend else { return Ok(()) };
        let (path, mut state) = (root.join(name), self.lock_for_writing()?);
        let missing: Vec<&Path> = path.ancestors().skip(1).take_while(|directory| !directory.exists()).collect();
        state.created_directories.extend(missing.iter().rev().map(|directory| directory.to_path_buf()));
        Ok(missing.first().map_or(Ok(()), fs::create_dir_all)?)
    }

    pub fn remove_created_directories(&self) {
        for directory in self.lock_local_state().created_directories.drain(..).rev() {
            // This fails for a directory that holds files, such as another job's.
            let _ = fs::remove_dir(directory);
        }
    }

    /// Where writers spill rows. For a local table that is its own disk: the system's temporary directory may be RAM.
    pub fn get_temporary_directory(&self) -> PathBuf {
        match &self.storage.backend {
            Backend::Local(root) => root.join(&self.folder),
            Backend::S3(_) => std::env::temp_dir(),
        }
    }

    /// Where the file that will be published as `name` waits.
    fn staged(&self, name: &str) -> String {
        format!("{}/{}", self.folder, name.rsplit('/').next().unwrap_or_default())
    }

    pub fn create(&self, name: &str) -> Result<Upload> {
        Ok(match &self.storage.backend {
            Backend::Local(root) => {
                let path = root.join(self.staged(name));
                let _state = self.lock_for_writing()?;
                fs::File::create_new(&path)?;
                Upload::Local(path)
            }
            Backend::S3(bucket) => {
                let writer = BufWriter::with_capacity(
                    Arc::clone(&bucket.store),
                    bucket.key(&self.staged(name))?,
                    UPLOAD_PART_BYTES,
                );
                Upload::Remote(Box::new(writer.with_max_concurrency(2)))
            }
        })
    }

    pub async fn publish(&self, name: &str) -> Result<()> {
        self.move_file(&self.staged(name), name).await
    }

    fn get_backup_name(&self, name: &str) -> String {
        format!("{}/replaced/{name}", self.folder)
    }

    /// Moves the table's file `name` into the staging directory, unless another sink of the job has removed it.
    /// An object that cannot be copied, such as an archived one, is left in the table's directory.
    pub async fn back_up_file(&self, name: &str) -> Result<()> {
        let backup_name = self.get_backup_name(name);
        if let Backend::S3(bucket) = &self.storage.backend {
            let is_copied = bucket.store.copy(&bucket.key(name)?, &bucket.key(&backup_name)?).await.is_ok();
            return if is_copied { self.delete_file(name).await } else { Ok(()) };
        }
        match self.move_file(name, &backup_name).await {
            Err(_) if !self.has_file(name).await? => Ok(()),
            outcome => outcome,
        }
    }

    /// Undoes [`Self::back_up_file`], however far that got.
    pub async fn restore_file(&self, name: &str) -> Result<()> {
        let backup_name = self.get_backup_name(name);
        if self.has_file(name).await? || !self.has_file(&backup_name).await? {
            return Ok(());
        }
        self.move_file(&backup_name, name).await
    }

    async fn has_file(&self, name: &str) -> Result<bool> {
        match &self.storage.backend {
            Backend::Local(root) => match root.join(name).symlink_metadata() {
                Err(cause) if is_missing(&cause) => Ok(false),
                metadata => Ok(metadata.map(|_| true)?),
            },
            Backend::S3(bucket) => Ok(head_object(bucket, name).await?.is_some()),
        }
    }

    async fn move_file(&self, source: &str, target: &str) -> Result<()> {
        match &self.storage.backend {
            Backend::Local(root) => {
                let target = root.join(target);
                target.parent().map(fs::create_dir_all).transpose()?;
                Ok(fs::rename(root.join(source), target)?)
            }
            Backend::S3(bucket) => {
                let source = bucket.key(source)?;
                bucket.store.copy(&source, &bucket.key(target)?).await?;
                bucket.requests.delete_object(&source).await
            }
        }
    }

    /// Succeeds if the file does not exist.
    pub async fn delete_file(&self, name: &str) -> Result<()> {
        match &self.storage.backend {
            // A read-only file system refuses even to delete a file that it does not have.
            Backend::Local(root) if root.join(name).symlink_metadata().is_err_and(|cause| is_missing(&cause)) => Ok(()),
            Backend::Local(root) => Ok(fs::remove_file(root.join(name))?),
            Backend::S3(bucket) => match bucket.requests.delete_object(&bucket.key(name)?).await {
                // A store that refuses a key, for its length or by a policy, has also refused to create it.
                Err(_) if name != self.manifest_name && matches!(self.has_file(name).await, Ok(false)) => Ok(()),
                outcome => outcome,
            },
        }
    }

    /// Creates or replaces the job's manifest atomically.
    pub async fn write_manifest(&self, entries: &[ManifestEntry]) -> Result<()> {
        match &self.storage.backend {
            Backend::Local(root) => {
                let staged_path = root.join(self.staged("manifest"));
                let mut writer = io::BufWriter::new(fs::File::create(&staged_path)?);
                serde_json::to_writer(&mut writer, entries).map_err(Error::io)?;
                writer.flush()?;
                // A manifest that a power failure left without its content would make the table unreadable.
                writer.get_ref().sync_all()?;
                Ok(fs::rename(staged_path, root.join(&self.manifest_name))?)
            }
            Backend::S3(bucket) => {
                let json = serde_json::to_vec(entries).map_err(Error::internal)?;
                Ok(bucket.store.put(&bucket.key(&self.manifest_name)?, json.into()).await.map(drop)?)
            }
        }
    }

    pub async fn delete_manifest(&self) -> Result<()> {
        self.delete_file(&self.manifest_name).await
    }

    /// Deletes the staging directory, with the files that were not published and those that were replaced.
    pub async fn discard(&self) -> Result<()> {
        self.lock_local_state().is_discarded = true;
        match &self.storage.backend {
            Backend::Local(root) if !root.join(&self.folder).exists() => Ok(()),
            Backend::Local(root) => Ok(fs::remove_dir_all(root.join(&self.folder))?),
            Backend::S3(bucket) => {
                let mut files = bucket.list_files(&format!("{}/", self.folder)).await?;
                files.retain(|file| !file.name.ends_with('/'));
                let delete = |file: FileInfo| async move { self.delete_file(&file.name).await };
                stream::iter(files).map(delete).buffer_unordered(CONCURRENT_REQUESTS).try_collect().await
            }
        }
    }

    /// The staging directory as messages show it.
    pub fn get_display_path(&self) -> String {
        self.storage.shown(&self.folder)
    }
}

/// Whether `cause` proves that a path names no file.
fn is_missing(cause: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    matches!(cause.kind(), NotFound | NotADirectory | InvalidFilename)
}
