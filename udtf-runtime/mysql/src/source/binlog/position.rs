//! Places in the binlog.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offset {
    pub file: String,
    pub byte: u64,
}

impl Offset {
    pub fn start_of(file: String) -> Self {
        Self { file, byte: 4 }
    }
}

impl PartialOrd for Offset {
    /// By the file's number, which outgrows its six digits.
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let rank = |offset: &Self| Some((offset.file.rsplit('.').next()?.parse::<u64>().ok()?, offset.byte));
        Some(rank(self)?.cmp(&rank(other)?))
    }
}

/// Tells a file from one of the same name on another server, or after a reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileIdentity {
    pub server_id: u32,
    pub created: u32,
}

/// A place between any two events. Reading can begin only between statements, since rows need their table maps, so
/// a place inside a large or compressed statement is a count of events from there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub offset: Offset,
    pub events: u64,
    pub file_identity: Option<FileIdentity>,
}

impl From<Offset> for Position {
    fn from(offset: Offset) -> Self {
        Self { offset, events: 0, file_identity: None }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.offset.file, self.offset.byte)
    }
}
