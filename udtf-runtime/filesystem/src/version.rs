//! Ties every read of a file to the version that was listed, so that no result mixes two versions.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore};
use serde::{Deserialize, Serialize};
use udtf_common::{Error, Result};

use crate::storage::{FileInfo, get_modified_millis};

/// A checksum covers this many bytes at each end of a file.
const SAMPLE_BYTES: u64 = 16 << 10;

/// Distinguishes versions of a file that have the same size.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Version {
    Local(LocalVersion),
    /// The ETag without its quotes, if the store provides one.
    Remote(Option<String>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LocalVersion {
    modified: Option<SystemTime>,
    /// The inode's change time in seconds and nanoseconds. Unlike `modified`, `cp -p` cannot preserve it.
    changed: Option<(i64, i64)>,
    /// Distinguishes a new file that reuses the inode number of a deleted one.
    created: Option<SystemTime>,
    /// Not sent to executors, since machines that mount the same directory may number its inodes differently.
    #[serde(skip)]
    inode: Option<u64>,
    /// Distinguishes a rewrite from an append or a change of metadata, which also update the file's times.
    checksum: Option<u32>,
    /// Whether the listed bytes remain a valid file when more are appended.
    is_appendable: bool,
}

impl LocalVersion {
    pub fn new(metadata: &fs::Metadata) -> Self {
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            (Some((metadata.ctime(), metadata.ctime_nsec())), Some(metadata.ino()))
        };
        #[cfg(not(unix))]
        let (changed, inode) = (None, None);
        let (modified, created) = (metadata.modified().ok(), metadata.created().ok());
        Self { modified, changed, created, inode, checksum: None, is_appendable: false }
    }

    fn is_same_file(&self, other: &Self) -> bool {
        self.inode.zip(other.inode).is_none_or(|(left, right)| left == right)
            && self.created.zip(other.created).is_none_or(|(left, right)| left == right)
    }
}

/// Returns the CRC-32 of both ends of the first `size` bytes of `file`.
fn compute_checksum(mut file: &fs::File, size: u64) -> io::Result<u32> {
    let head_end = size.min(SAMPLE_BYTES);
    let mut sample = Vec::with_capacity(size.min(2 * SAMPLE_BYTES) as usize);
    for range in [0..head_end, head_end.max(size - head_end)..size].into_iter().filter(|range| !range.is_empty()) {
        file.seek(SeekFrom::Start(range.start))?;
        file.take(range.end - range.start).read_to_end(&mut sample)?;
    }
    let mut crc = flate2::Crc::new();
    crc.update(&sample);
    Ok(crc.sum())
}

/// Describes the current version of the open `file`, with its checksum.
pub fn capture_local_version(file: &fs::File, name: &str, is_appendable: bool) -> io::Result<FileInfo> {
    let metadata = file.metadata()?;
    let (size, modified_millis) = (metadata.len(), get_modified_millis(&metadata));
    let checksum = Some(compute_checksum(file, size)?);
    let version = Version::Local(LocalVersion { checksum, is_appendable, ..LocalVersion::new(&metadata) });
    Ok(FileInfo { name: name.to_owned(), size, modified_millis, version })
}

impl Version {
    /// Stores differ in whether they quote an ETag, even between a listing and a GET.
    pub fn from_e_tag(e_tag: Option<&str>) -> Self {
        let unquoted = e_tag.map(|e_tag| e_tag.trim_start_matches("W/").trim_matches('"'));
        Self::Remote(unquoted.filter(|e_tag| !e_tag.is_empty()).map(str::to_owned))
    }
}

fn create_changed_error() -> Error {
    Error::io("the file has changed since it was listed")
        .help("run the job again when no other program is writing the file, or read a copy")
}

/// Fails unless the open `file` still holds the version that `listed` describes. Returns true if it has grown.
pub fn check_local_version(file: &fs::File, listed: &FileInfo) -> Result<bool> {
    let metadata = file.metadata()?;
    let (Version::Local(expected), actual) = (&listed.version, LocalVersion::new(&metadata)) else {
        return Err(create_changed_error());
    };
    let is_unwritten = metadata.len() == listed.size && actual.modified == expected.modified;
    let has_grown = metadata.len() > listed.size && expected.is_appendable;
    let is_valid = expected.is_same_file(&actual)
        && (is_unwritten && actual.changed == expected.changed
            || (is_unwritten || has_grown) && expected.checksum == Some(compute_checksum(file, listed.size)?));
    if is_valid { Ok(has_grown) } else { Err(create_changed_error()) }
}

/// One version of an object. Each request fails if the key holds another version.
#[derive(Clone)]
pub struct RemoteObject {
    pub store: Arc<dyn ObjectStore>,
    pub key: Path,
    pub listed: Arc<FileInfo>,
}

impl RemoteObject {
    pub async fn read_range(&self, range: Range<u64>) -> Result<Bytes> {
        let if_match = match &self.listed.version {
            Version::Remote(Some(e_tag)) => Some(format!("\"{e_tag}\"")),
            _ => None,
        };
        let options = GetOptions { if_match, range: Some(range.into()), ..GetOptions::default() };
        match self.store.get_opts(&self.key, options).await {
            // Some stores ignore `If-Match`.
            Ok(response) if self.is_listed_version(&response.meta) => Ok(response.bytes().await?),
            Ok(_) | Err(object_store::Error::Precondition { .. }) => Err(create_changed_error()),
            Err(error) => Err(error.into()),
        }
    }

    fn is_listed_version(&self, object: &ObjectMeta) -> bool {
        let is_same = match (&self.listed.version, Version::from_e_tag(object.e_tag.as_deref())) {
            (Version::Remote(Some(listed)), Version::Remote(Some(actual))) => *listed == actual,
            // `Last-Modified` has whole seconds, and is reported as 0 where the response lacks it.
            _ => [0, self.listed.modified_millis.div_euclid(1000)].contains(&object.last_modified.timestamp()),
        };
        is_same && object.size == self.listed.size
    }
}
