//! Lists the files of a table.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use http::StatusCode;
use object_store::ObjectStoreExt;
use udtf_common::{Error, Result};

use crate::input::is_packed;
use crate::manifest::Manifests;
use crate::order::sort_files;
use crate::part_name::parse_job_id;
use crate::storage::{Backend, Bucket, FileInfo, Storage, get_modified_millis, is_hidden, join};
use crate::version::{LocalVersion, Version, capture_local_version};

/// How often a listing is repeated because a commit overlapped it.
const MAX_ATTEMPTS: usize = 100;
/// How often it is repeated because a file was deleted meanwhile. Other programs' temporary files may never stop.
const MAX_ATTEMPTS_AFTER_DELETION: usize = 4;
/// From this attempt on, the files of jobs that keep committing are left out instead of causing another attempt.
const FIRST_ATTEMPT_WITHOUT_NEW_JOBS: usize = 3;
const RETRY_DELAY: Duration = Duration::from_millis(10);
/// The coarsest resolution of a modification time, which is FAT's.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Listing {
    files: Vec<FileInfo>,
    /// Whether the table's path is a directory, and not one file.
    is_directory: bool,
    has_deleted_entry: bool,
    /// As they were after `files` was listed. `None` if one was deleted while they were read.
    manifests: Option<Manifests>,
}

impl Listing {
    /// Returns the committed files if the `previous` listing proves that this one holds no part of a commit.
    ///
    /// A listing is not atomic, and a short commit can begin and end within it. But a job that has a file in `previous`
    /// has published all its files before this listing began, unless its manifest still existed then.
    fn validate_files(&mut self, previous: &Self, attempt: usize) -> Option<Vec<FileInfo>> {
        let names: HashSet<&str> = self.files.iter().map(|file| file.name.as_str()).collect();
        self.has_deleted_entry |= previous.files.iter().any(|file| !names.contains(file.name.as_str()));
        let manifests = self.manifests.as_ref().filter(|_| self.manifests == previous.manifests)?;
        let known_jobs: HashSet<u64> = previous.files.iter().filter_map(|file| parse_job_id(&file.name)).collect();
        let is_new = |file: &FileInfo| parse_job_id(&file.name).is_some_and(|job| !known_jobs.contains(&job));
        let is_consistent = if self.files.iter().any(is_new) {
            // Without their files the table is as it was before the new jobs, provided that they replaced nothing.
            attempt >= FIRST_ATTEMPT_WITHOUT_NEW_JOBS
                && manifests.is_empty()
                && !(self.has_deleted_entry || previous.has_deleted_entry)
        } else {
            !self.has_deleted_entry || attempt >= MAX_ATTEMPTS_AFTER_DELETION
        };
        is_consistent.then(|| {
            self.files.retain(|file| !is_new(file));
            self.take_committed_files()
        })
    }

    fn take_committed_files(&mut self) -> Vec<FileInfo> {
        let mut files = std::mem::take(&mut self.files);
        if let Some(manifests) = &self.manifests {
            manifests.remove_excluded_files(&mut files);
        }
        sort_files(&mut files);
        files
    }
}

impl Storage {
    /// Returns the committed files whose names pass `is_selected`, sorted, or `None` if the table's path does not exist.
    pub async fn list(&self, is_selected: impl Fn(&str) -> bool + Sync) -> Result<Option<Vec<FileInfo>>> {
        let add_context = |error: Error| error.context(format_args!("cannot list {}", self.shown("")));
        let mut previous = None;
        for attempt in 1..=MAX_ATTEMPTS {
            let (mut listing, idle_since) = (Listing::default(), self.get_idle_since());
            match &self.backend {
                Backend::Local(root) if root.try_exists().is_ok_and(|exists| !exists) => return Ok(None),
                Backend::Local(root) => self.walk(root, "", &is_selected, &mut listing)?,
                Backend::S3(bucket) => {
                    if !list_bucket(bucket, &mut listing).await.map_err(add_context)? {
                        return Ok(None);
                    }
                    listing.files.retain(|file| is_selected(&file.name));
                }
            }
            if !listing.is_directory {
                return Ok(Some(listing.files));
            }
            listing.manifests = Manifests::read(self).await.map_err(add_context)?;
            // Each step of a commit changes its manifest, and so the modification time of the table's directory.
            if idle_since.is_some() && idle_since == self.get_idle_since() {
                return Ok(Some(listing.take_committed_files()));
            }
            if let Some(previous) = &previous {
                if let Some(files) = listing.validate_files(previous, attempt) {
                    return Ok(Some(files));
                }
                tokio::time::sleep(RETRY_DELAY).await;
            }
            previous = Some(listing);
        }
        Err(add_context(Error::io(format_args!("other jobs committed to it during each of {MAX_ATTEMPTS} listings"))))
    }

    /// Returns the modification time of a local table's directory, if it is so old that any change gives another one.
    fn get_idle_since(&self) -> Option<SystemTime> {
        let Backend::Local(root) = &self.backend else { return None };
        let modified = root.metadata().and_then(|metadata| metadata.modified()).ok()?;
        modified.elapsed().is_ok_and(|age| age > TIME_RESOLUTION).then_some(modified)
    }

    /// Describes the current version of the file `name`. If `is_appendable`, a local file may grow while it is read.
    pub async fn stat_file(&self, name: &str, is_appendable: bool) -> Result<FileInfo> {
        let described = match &self.backend {
            Backend::Local(root) => {
                let file = fs::File::open(if name.is_empty() { root.clone() } else { root.join(name) });
                file.and_then(|file| capture_local_version(&file, name, is_appendable)).map_err(Error::from)
            }
            Backend::S3(bucket) => {
                head_object(bucket, name).await.and_then(|file| file.ok_or_else(|| Error::io("it has been deleted")))
            }
        };
        described.map_err(|error| error.context(format_args!("cannot read {}", self.shown(name))))
    }

    /// Whether `name` is a symbolic link to a directory with a file that passes `is_selected`.
    pub fn links_to_selected_file(&self, name: &str, is_selected: impl Fn(&str) -> bool) -> Result<bool> {
        let mut listing = Listing::default();
        if let Backend::Local(root) = &self.backend
            && root.join(name).is_dir()
        {
            self.walk(&root.join(name), name, &is_selected, &mut listing)?;
        }
        Ok(!listing.files.is_empty())
    }

    fn walk(&self, path: &Path, name: &str, is_selected: &impl Fn(&str) -> bool, listing: &mut Listing) -> Result<()> {
        let children = match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => {
                listing.is_directory = true;
                fs::read_dir(path).and_then(Iterator::collect)
            }
            _ if !is_selected(name) => Ok(Vec::new()),
            metadata => metadata.and_then(|metadata| describe(path, name, &metadata)).map(|file| {
                listing.files.push(file);
                Vec::new()
            }),
        };
        // A dangling symbolic link is an error, unlike an entry that was deleted after its directory was read.
        let is_deleted = || path.symlink_metadata().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound);
        let children: Vec<fs::DirEntry> = match children {
            Err(_) if !name.is_empty() && is_deleted() => {
                listing.has_deleted_entry = true;
                Vec::new()
            }
            children => {
                children.map_err(|cause| Error::io(format_args!("cannot read {}: {cause}", self.shown(name))))?
            }
        };
        for entry in children {
            let child = entry.file_name().to_string_lossy().into_owned();
            if !is_hidden(&child) {
                let child = if name.is_empty() { child } else { join(name, &child) };
                self.walk(&entry.path(), &child, is_selected, listing)?;
            }
        }
        Ok(())
    }
}

fn describe(path: &Path, name: &str, metadata: &fs::Metadata) -> io::Result<FileInfo> {
    if !metadata.is_file() {
        return Err(io::Error::other("it is neither a regular file nor a folder"));
    }
    path.to_str().ok_or_else(|| io::Error::other("its name is not UTF-8"))?;
    let (modified_millis, version) = (get_modified_millis(metadata), Version::Local(LocalVersion::new(metadata)));
    Ok(FileInfo { name: name.to_owned(), size: metadata.len(), modified_millis, version })
}

/// Returns false if the table's path is neither a prefix of keys nor a key.
async fn list_bucket(bucket: &Bucket, listing: &mut Listing) -> Result<bool> {
    let is_bucket_root = bucket.key("")?.as_ref().is_empty();
    let objects = match bucket.list_files("").await {
        // Reading one object needs no permission to list.
        Err(failure) if failure.status == Some(StatusCode::FORBIDDEN) && !is_bucket_root => {
            listing.files.push(head_object(bucket, "").await.ok().flatten().ok_or(failure)?);
            return Ok(true);
        }
        objects => objects?,
    };
    if objects.is_empty() && !is_bucket_root {
        listing.files.extend(head_object(bucket, "").await?);
        return Ok(!listing.files.is_empty());
    }
    listing.is_directory = true;
    // An empty object may be a directory marker. One with the extension of a compressed file is damaged.
    let is_data = |file: &FileInfo| file.size > 0 || is_packed(&file.name);
    listing.files = objects.into_iter().filter(|file| is_data(file) && !file.name.split('/').any(is_hidden)).collect();
    Ok(true)
}

pub async fn head_object(bucket: &Bucket, name: &str) -> Result<Option<FileInfo>> {
    match bucket.store.head(&bucket.key(name)?).await {
        Ok(object) => Ok(Some(FileInfo {
            name: name.to_owned(),
            size: object.size,
            modified_millis: object.last_modified.timestamp_millis(),
            version: Version::from_e_tag(object.e_tag.as_deref()),
        })),
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        Err(other) => Err(other.into()),
    }
}
