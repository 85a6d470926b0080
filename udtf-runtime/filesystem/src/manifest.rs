//! A commit's manifest lists the files that are in the table's directory but not in the table.
//!
//! It first lists the new files, while they are moved in. It is then replaced, in one atomic step, by a list of the
//! old files, while those are removed. So a reader sees the table before or after a commit, even one that was killed.

use std::collections::HashMap;
use std::{fs, io};

use object_store::ObjectStoreExt;
use serde::{Deserialize, Serialize};
use udtf_common::{Error, Result};

use crate::storage::{Backend, FileInfo, Storage};

/// A manifest is in the table's directory, and its name is this and the job's ID.
pub const MANIFEST_PREFIX: &str = ".udtf-commit-";

/// A manifest is a JSON array of these.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ManifestEntry {
    /// A file, or a symbolic link to a directory.
    pub name: String,
    /// Set for an old file, so that a killed job's manifest does not exclude a later file of the same name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modified_millis: Option<i64>,
}

/// The manifests of a table, by name.
#[derive(PartialEq)]
pub struct Manifests(HashMap<String, Vec<ManifestEntry>>);

impl Manifests {
    /// Returns `None` if a manifest is deleted while they are read.
    pub async fn read(storage: &Storage) -> Result<Option<Self>> {
        let mut manifests = HashMap::new();
        for name in list_manifests(storage).await? {
            let Some(json) = read_manifest(storage, &name).await? else { return Ok(None) };
            let entries = serde_json::from_slice(&json).map_err(|cause| {
                Error::data(format_args!("the manifest {name} is damaged: {cause}"))
                    .help("check the table for files of an unfinished commit, and then delete the manifest")
            })?;
            manifests.insert(name, entries);
        }
        Ok(Some(Self(manifests)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn remove_excluded_files(&self, files: &mut Vec<FileInfo>) {
        for entries in self.0.values() {
            let excluded: HashMap<&str, Option<i64>> =
                entries.iter().map(|entry| (entry.name.as_str(), entry.modified_millis)).collect();
            files.retain(|file| {
                let ancestors = file.name.match_indices('/').map(|(index, _)| &file.name[..index]);
                let mut times = ancestors.chain([file.name.as_str()]).filter_map(|name| excluded.get(name));
                !times.any(|time| time.is_none_or(|millis| millis == file.modified_millis))
            });
        }
    }
}

async fn list_manifests(storage: &Storage) -> Result<Vec<String>> {
    match &storage.backend {
        Backend::Local(root) => {
            let mut names = Vec::new();
            for entry in fs::read_dir(root)? {
                names.extend(entry?.file_name().into_string().ok().filter(|name| name.starts_with(MANIFEST_PREFIX)));
            }
            Ok(names)
        }
        Backend::S3(bucket) => {
            Ok(bucket.list_files(MANIFEST_PREFIX).await?.into_iter().map(|file| file.name).collect())
        }
    }
}

async fn read_manifest(storage: &Storage, name: &str) -> Result<Option<Vec<u8>>> {
    match &storage.backend {
        Backend::Local(root) => match fs::read(root.join(name)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            json => Ok(Some(json?)),
        },
        Backend::S3(bucket) => match bucket.store.get(&bucket.key(name)?).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            response => Ok(Some(response?.bytes().await?.into())),
        },
    }
}
