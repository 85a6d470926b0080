//! What every format that writes a line for each row has in common.

use std::fmt::Debug;

use udtf_common::Result;
use udtf_common::changes::Changes;

/// Appends the row at an index, with its line ending.
pub type Line = Box<dyn Fn(usize, &mut String) + Send + Sync>;

pub trait Encoder: Debug + Send + Sync {
    /// Prepares a batch. Its rows are written one by one, since all of them at once may not fit in memory.
    fn bind(&self, changes: &Changes) -> Result<Line>;

    /// What each file starts with.
    fn header(&self) -> &str {
        ""
    }
}
