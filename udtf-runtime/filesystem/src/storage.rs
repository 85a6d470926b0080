//! Where a table's files are. Files are named from the table's `'path'`, with `/` between folders.
//!
//! Local files are read on the thread that decodes them, which keeps each block in that core's cache.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use object_store::ObjectStore;
use serde::{Deserialize, Serialize};
use udtf_common::options::Options;
use udtf_common::{Error, Result};

use crate::s3;
use crate::s3_requests::{RequestClient, RequestError};
use crate::version::{RemoteObject, Version, check_local_version};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileInfo {
    /// Empty where the table's path is the file itself.
    pub name: String,
    pub size: u64,
    pub modified_millis: i64,
    pub version: Version,
}

#[derive(Clone)]
pub struct Storage {
    /// As the user wrote it.
    path: String,
    pub backend: Backend,
}

#[derive(Clone)]
pub enum Backend {
    Local(PathBuf),
    S3(Bucket),
}

#[derive(Clone)]
pub struct Bucket {
    pub store: Arc<dyn ObjectStore>,
    pub requests: Arc<RequestClient>,
    prefix: String,
}

impl Bucket {
    pub fn key(&self, name: &str) -> Result<object_store::path::Path> {
        s3::key(&join(&self.prefix, name))
    }

    /// What the keys of the table's files start with: nothing, or a path that ends in `/`.
    fn get_key_prefix(&self) -> Result<String> {
        let root = self.key("")?;
        Ok(if root.as_ref().is_empty() { String::new() } else { format!("{root}/") })
    }

    /// Lists the objects whose names start with `name_prefix`, including hidden ones and directory markers.
    pub async fn list_files(&self, name_prefix: &str) -> Result<Vec<FileInfo>, RequestError> {
        let key_prefix = self.get_key_prefix()?;
        let listing = self.requests.list_objects(&format!("{key_prefix}{name_prefix}"), true).await?;
        let files = listing.contents.into_iter().filter_map(|object| {
            Some(FileInfo {
                name: object.key.strip_prefix(&key_prefix)?.to_owned(),
                size: object.size,
                modified_millis: object.last_modified.timestamp_millis(),
                version: Version::from_e_tag(object.e_tag.as_deref()),
            })
        });
        Ok(files.collect())
    }
}

// Written by hand because a store may show its credentials.
impl std::fmt::Debug for Storage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.path)
    }
}

pub fn join(folder: &str, name: &str) -> String {
    if name.is_empty() { folder.to_owned() } else { format!("{}/{name}", folder.trim_end_matches('/')) }
}

fn local_path(path: &str) -> Option<&str> {
    path.strip_prefix("file://").or(path.strip_prefix("file:")).or((!path.contains("://")).then_some(path))
}

/// `path` in a form that does not depend on the working directory.
pub fn absolute(path: &str) -> String {
    let local = local_path(path).and_then(|local| std::path::absolute(local).ok());
    local.map_or_else(|| path.to_owned(), |local| local.to_string_lossy().into_owned())
}

/// Hidden files, and those that a writer has not published, are no part of a table.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_'])
}

impl Storage {
    pub fn new(options: &Options) -> Result<Self> {
        let path: String = options.require("path")?;
        let backend = match (local_path(&path), path.split_once("://")) {
            (Some(""), _) => return Err(options.invalid("path", "must not be empty")),
            (Some(local), _) => Backend::Local(local.into()),
            (_, Some(("s3" | "s3a" | "s3p", rest)))
                if !rest.split('/').next().is_some_and(|bucket| bucket.contains('@')) =>
            {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                let (store, requests) = s3::connect(bucket, options)?;
                Backend::S3(Bucket { store, requests: Arc::new(requests), prefix: prefix.to_owned() })
            }
            _ => return Err(options.invalid("path", "must be a local path, file:///… or s3://bucket/…")),
        };
        Ok(Self { path, backend })
    }

    /// The file `name` as messages show it.
    pub fn shown(&self, name: &str) -> String {
        join(&self.path, name)
    }

    /// The whole path of a file, without a scheme or a bucket.
    pub fn full_path(&self, name: &str) -> String {
        match &self.backend {
            Backend::Local(_) => absolute(&self.shown(name)),
            Backend::S3(bucket) => format!("/{}", join(&bucket.prefix, name).trim_start_matches('/')),
        }
    }

    /// The visible folders in `folder`. All these names are empty or end in `/`.
    pub async fn subfolders(&self, folder: &str) -> Result<Vec<String>> {
        let names: Vec<String> = match &self.backend {
            Backend::Local(root) => {
                let entries = fs::read_dir(root.join(folder))?.collect::<io::Result<Vec<_>>>()?;
                let folders = entries.iter().filter(|entry| entry.path().is_dir());
                folders.filter_map(|entry| entry.file_name().into_string().ok()).collect()
            }
            Backend::S3(bucket) => {
                let key_prefix = bucket.get_key_prefix()? + folder;
                let prefixes = bucket.requests.list_objects(&key_prefix, false).await?.common_prefixes;
                let names =
                    prefixes.iter().filter_map(|listed| listed.prefix.strip_prefix(&key_prefix)?.strip_suffix('/'));
                names.map(str::to_owned).collect()
            }
        };
        Ok(names.iter().filter(|name| !is_hidden(name)).map(|name| format!("{folder}{name}/")).collect())
    }

    /// Opens the version that `listed` describes, or fails. A local file may still be modified while it is open.
    pub fn open(&self, listed: &FileInfo) -> Result<OpenFile> {
        Ok(match &self.backend {
            Backend::Local(root) => {
                let file = fs::File::open(if listed.name.is_empty() { root.clone() } else { root.join(&listed.name) })?;
                check_local_version(&file, listed)?;
                OpenFile::Local(file)
            }
            Backend::S3(bucket) => OpenFile::Remote(RemoteObject {
                store: Arc::clone(&bucket.store),
                key: bucket.key(&listed.name)?,
                listed: Arc::new(listed.clone()),
            }),
        })
    }
}

pub fn get_modified_millis(metadata: &fs::Metadata) -> i64 {
    metadata.modified().map_or(0, |time| DateTime::<Utc>::from(time).timestamp_millis())
}

pub enum OpenFile {
    Local(fs::File),
    Remote(RemoteObject),
}

impl OpenFile {
    pub fn try_clone(&self) -> Result<Self> {
        Ok(match self {
            Self::Local(file) => Self::Local(file.try_clone()?),
            Self::Remote(object) => Self::Remote(object.clone()),
        })
    }

    /// How much to read at once: what fits a core's cache, or what is worth a request.
    pub fn block_size(&self) -> usize {
        match self {
            Self::Local(_) => 512 << 10,
            Self::Remote(..) => 4 << 20,
        }
    }

    /// Appends the bytes of `range` to `buffer`.
    pub async fn read(&mut self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        let (length, before) = (range.end - range.start, buffer.len());
        buffer.reserve(length as usize);
        match self {
            _ if length == 0 => {}
            Self::Local(file) => {
                let read = file.seek(SeekFrom::Start(range.start)).and_then(|_| file.take(length).read_to_end(buffer));
                read?;
            }
            Self::Remote(object) => buffer.extend_from_slice(&object.read_range(range).await?),
        }
        if (buffer.len() - before) as u64 != length {
            return Err(Error::io("the file has shrunk since the job began"));
        }
        Ok(())
    }
}
