//! Rows with their kinds, as they leave a source and enter a sink.

use arrow::array::RecordBatch;
use arrow::buffer::ScalarBuffer;

/// What a row of a changelog means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum RowKind {
    /// `+I`
    Insert,
    /// `-U`: the row as it was before an update.
    UpdateBefore,
    /// `+U`: the row as it is after an update.
    UpdateAfter,
    /// `-D`
    Delete,
}

impl RowKind {
    /// Flink's two-character form.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Insert => "+I",
            Self::UpdateBefore => "-U",
            Self::UpdateAfter => "+U",
            Self::Delete => "-D",
        }
    }

    /// Whether the row is taken back rather than added.
    pub fn is_retraction(self) -> bool {
        matches!(self, Self::UpdateBefore | Self::Delete)
    }

    fn from_code(code: u8) -> Self {
        [Self::Insert, Self::UpdateBefore, Self::UpdateAfter, Self::Delete][usize::from(code & 3)]
    }
}

/// A batch of rows, each with its kind.
#[derive(Clone, Debug)]
pub struct Changes {
    /// The rows, without their kinds.
    pub rows: RecordBatch,
    /// One [`RowKind`] code for each row. Absent where all are inserts.
    pub kinds: Option<ScalarBuffer<u8>>,
}

impl Changes {
    /// Rows that are all `+I`.
    pub fn inserts(rows: RecordBatch) -> Self {
        Self { rows, kinds: None }
    }

    pub fn new(rows: RecordBatch, kinds: impl IntoIterator<Item = RowKind>) -> Self {
        let kinds: ScalarBuffer<u8> = kinds.into_iter().map(|kind| kind as u8).collect();
        debug_assert_eq!(kinds.len(), rows.num_rows());
        Self { rows, kinds: Some(kinds) }
    }

    /// The kind of the row at `index`.
    pub fn kind(&self, index: usize) -> RowKind {
        self.kinds.as_ref().map_or(RowKind::Insert, |kinds| RowKind::from_code(kinds[index]))
    }
}

/// What a keyed sink does when several live rows share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    Error,
    /// The first wins.
    Nothing,
    /// The last wins.
    Deduplicate,
}
