//! Index arithmetic on the left rows behind a chunk. They always ascend, and there is at least one.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::compute::{max, min, take};
use arrow::datatypes::UInt32Type;
use udtf_common::Result;

use crate::expr::arrays::variable_bytes;

/// The most that repeating left values may copy for one batch.
const MAX_COPIED_BYTES: usize = 4 << 20;

pub struct LeftRows {
    rows: UInt32Array,
    is_one_to_one: OnceCell<bool>,
}

impl LeftRows {
    pub fn new(rows: &ScalarBuffer<u32>) -> Self {
        Self { rows: UInt32Array::new(rows.clone(), None), is_one_to_one: OnceCell::new() }
    }

    /// The value of `column` behind each output row.
    pub fn gather(&self, column: &ArrayRef) -> Result<ArrayRef> {
        let rows = self.rows.values();
        let is_one_to_one = *self.is_one_to_one.get_or_init(|| span(rows).len() == rows.len() && repeats(rows) == 0);
        let gathered =
            if is_one_to_one { column.slice(rows[0] as usize, rows.len()) } else { take(column, &self.rows, None)? };
        match gathered.as_dictionary_opt() {
            Some(dictionary) => trim_dictionary(dictionary),
            None => Ok(gathered),
        }
    }

    /// Whether gathering `columns` might take much memory. String views and numbers never do, but lists may.
    pub fn copies_too_much<'a>(rows: &[u32], columns: impl Iterator<Item = &'a ArrayRef>) -> bool {
        let once: usize = columns.map(|column| variable_bytes(column, span(rows))).sum();
        let most_repeats = || rows.chunk_by(u32::eq).map(<[u32]>::len).max().unwrap_or(0);
        once > 0 && once.saturating_mul(most_repeats() - 1) > MAX_COPIED_BYTES
    }
}

/// Keeps only the range of values that the keys use, since concatenating batches copies all values of each.
fn trim_dictionary(dictionary: &DictionaryArray<UInt32Type>) -> Result<ArrayRef> {
    let keys = dictionary.keys();
    let Some((first, last)) = min(keys).zip(max(keys)) else { return Ok(Arc::new(dictionary.clone())) };
    let values = dictionary.values().slice(first as usize, (last - first) as usize + 1);
    Ok(Arc::new(DictionaryArray::<UInt32Type>::try_new(keys.unary(|key| key.wrapping_sub(first)), values)?))
}

fn span(rows: &[u32]) -> Range<usize> {
    rows[0] as usize..rows[rows.len() - 1] as usize + 1
}

/// How many rows have the same left row as the one before.
fn repeats(rows: &[u32]) -> usize {
    rows.iter().zip(&rows[1..]).map(|(row, next)| u32::from(row == next)).sum::<u32>() as usize
}

/// Makes room for each left row from `first_unmatched` on that `rows` passes over, or gives `None` if there is none.
///
/// Returns the left row behind each output row, and its index in `rows`, which is NULL for padding.
pub fn pad(rows: &[u32], first_unmatched: u32) -> Option<(ScalarBuffer<u32>, UInt32Array)> {
    let first = first_unmatched.min(rows[0]);
    let total = span(rows).end - first as usize + repeats(rows);
    if total == rows.len() {
        return None;
    }
    // Which rows have a match is as good as random, so these loops do without branches.
    let (mut steps, mut matches) = (vec![1_u32; total], vec![u32::MAX; total]);
    let (mut previous, mut repeated) = (u32::MAX, 0);
    for (index, &row) in rows.iter().enumerate() {
        repeated += usize::from(row == previous);
        let position = (row - first) as usize + repeated;
        (steps[position], matches[position]) = (u32::from(row != previous), index as u32);
        previous = row;
    }
    let mut row = first.wrapping_sub(1);
    for step in &mut steps {
        row = row.wrapping_add(*step);
        *step = row;
    }
    let matched = NullBuffer::new(BooleanBuffer::collect_bool(total, |position| matches[position] != u32::MAX));
    // Arrow's `take` is fastest when even the indices under a NULL are in range.
    matches.iter_mut().for_each(|index| *index = (*index).min(rows.len() as u32 - 1));
    Some((steps.into(), UInt32Array::new(matches.into(), Some(matched))))
}
