//! `UNNEST`, as a kernel. The chunks of one array or map are slices of its own values.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Builder};
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::take;
use arrow::datatypes::{DataType, Int32Type};
use udtf_common::{Error, Result};
use udtf_core::host::{Argument, CallError, Chunk, Consumer, Kernel, Report};

use crate::expr::arrays::field_of;
use crate::expr::types;

/// The names and types of the columns that unnesting `collections` gives. The names are Flink's.
pub fn get_columns(collections: &[DataType]) -> Result<Vec<(String, DataType)>> {
    let mut columns = Vec::new();
    for (index, collection) in collections.iter().enumerate() {
        match (types::element(collection).or(types::get_multiset_element(collection)), types::entry(collection)) {
            (Some(DataType::Struct(fields)), _) => {
                columns.extend(fields.iter().map(|field| (field.name().clone(), field.data_type().clone())));
            }
            (Some(element), _) => columns.push((format!("EXPR${index}"), element.clone())),
            (None, Some((key, value))) => {
                columns.extend([("KEY".to_owned(), key.clone()), ("VALUE".to_owned(), value.clone())]);
            }
            (None, None) => {
                let actual = types::name(collection);
                return Err(Error::plan(format_args!("UNNEST takes a multiset, an array or a map, not {actual}")));
            }
        }
    }
    Ok(columns)
}

/// One argument of `UNNEST`, for one batch.
struct Collection {
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
    elements: ArrayRef,
    /// How often each element of a multiset occurs.
    counts: Option<ScalarBuffer<i32>>,
}

impl Collection {
    fn new(array: &ArrayRef) -> Self {
        let (offsets, elements, counts) = match array.as_map_opt() {
            Some(multisets) if types::get_multiset_element(array.data_type()).is_some() => {
                let counts = multisets.values().as_primitive::<Int32Type>().values().clone();
                (multisets.offsets(), Arc::clone(multisets.keys()), Some(counts))
            }
            Some(maps) => (maps.offsets(), Arc::new(maps.entries().clone()) as ArrayRef, None),
            None => (array.as_list::<i32>().offsets(), Arc::clone(array.as_list::<i32>().values()), None),
        };
        Self { offsets: offsets.clone(), nulls: array.nulls().cloned(), elements, counts }
    }

    /// The index of this collection's first element and of the one after its last, over all rows.
    fn get_element_range(&self) -> Range<usize> {
        self.offsets[0] as usize..self.offsets[self.offsets.len() - 1] as usize
    }

    /// Whether the output is all elements in their order. Arrow lets a NULL collection span elements too.
    fn is_contiguous(&self) -> bool {
        let has_hidden_elements = |nulls: &NullBuffer| {
            self.offsets.lengths().zip(nulls).any(|(element_count, is_valid)| !is_valid && element_count > 0)
        };
        self.counts.is_none() && !self.nulls.as_ref().is_some_and(has_hidden_elements)
    }

    /// The index in `elements` of each output row for the input row `row`.
    fn iter_element_indices(&self, row: usize) -> impl Iterator<Item = u32> {
        let is_valid = self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        let indices = if is_valid { self.offsets[row]..self.offsets[row + 1] } else { 0..0 };
        indices.flat_map(|index| {
            let count = self.counts.as_ref().map_or(1, |counts| counts[index as usize]);
            std::iter::repeat_n(index as u32, count as usize)
        })
    }
}

pub struct Unnest {
    /// The indices of the output columns to build.
    pub columns: Vec<usize>,
    pub chunk_rows: usize,
    pub consumer: Box<dyn Consumer>,
}

impl Unnest {
    fn emit_slices(&mut self, collection: &Collection) -> ControlFlow<()> {
        let range = collection.get_element_range();
        for start in range.clone().step_by(self.chunk_rows) {
            let length = self.chunk_rows.min(range.end - start);
            let all_columns = split_fields(collection.elements.slice(start, length));
            let columns = self.columns.iter().map(|index| Arc::clone(&all_columns[*index])).collect();
            self.consumer.accept(Chunk { columns, left_rows: owners(&collection.offsets, start, length).into() })?;
        }
        ControlFlow::Continue(())
    }

    /// Zips the collections of each row, and pads the shorter ones with NULL.
    fn emit_zipped(&mut self, collections: &[Collection], row_count: usize) -> ControlFlow<()> {
        let mut indices: Vec<UInt32Builder> = collections.iter().map(|_| UInt32Builder::new()).collect();
        let (mut left_rows, mut cursors) = (Vec::new(), Vec::new());
        for row in 0..row_count {
            cursors.clear();
            cursors.extend(collections.iter().map(|collection| collection.iter_element_indices(row).peekable()));
            while cursors.iter_mut().any(|cursor| cursor.peek().is_some()) {
                indices.iter_mut().zip(&mut cursors).for_each(|(indices, cursor)| indices.append_option(cursor.next()));
                left_rows.push(row as u32);
                if left_rows.len() == self.chunk_rows {
                    self.emit_indexed(collections, &mut indices, std::mem::take(&mut left_rows))?;
                }
            }
        }
        if left_rows.is_empty() {
            return ControlFlow::Continue(());
        }
        self.emit_indexed(collections, &mut indices, left_rows)
    }

    fn emit_indexed(
        &mut self,
        collections: &[Collection],
        indices: &mut [UInt32Builder],
        left_rows: Vec<u32>,
    ) -> ControlFlow<()> {
        let mut all_columns = Vec::new();
        for (collection, indices) in collections.iter().zip(indices) {
            let elements = match &collection.elements {
                // Every index is NULL then, and `take` would still read the first element of some types.
                elements if elements.is_empty() => {
                    arrow::array::new_null_array(elements.data_type(), indices.finish().len())
                }
                elements => take(elements, &indices.finish(), None).expect("the indices are in range"),
            };
            all_columns.extend(split_fields(elements));
        }
        let columns = self.columns.iter().map(|index| Arc::clone(&all_columns[*index])).collect();
        self.consumer.accept(Chunk { columns, left_rows: left_rows.into() })
    }
}

/// One column for each field of a `ROW`, all NULL where the row is. Other elements are one column.
fn split_fields(elements: ArrayRef) -> Vec<ArrayRef> {
    let Some(rows) = elements.as_struct_opt() else { return vec![elements] };
    (0..rows.num_columns()).map(|index| field_of(rows, index).expect("a field has its row's length")).collect()
}

/// The row that owns each of `length` values from `start` on.
fn owners(offsets: &[i32], start: usize, length: usize) -> Vec<u32> {
    let first = offsets.partition_point(|offset| *offset as usize <= start) - 1;
    // Marking where rows begin and summing the marks needs no branch on a row's length.
    let mut owners = vec![0_u32; length];
    for begin in offsets[first + 1..].iter().map(|offset| *offset as usize - start).take_while(|begin| *begin < length)
    {
        owners[begin] += 1;
    }
    let mut row = first as u32;
    for owner in &mut owners {
        row += *owner;
        *owner = row;
    }
    owners
}

impl Kernel for Unnest {
    fn process(&mut self, arguments: &[Argument], row_count: usize) -> Result<ControlFlow<()>, CallError> {
        let collections: Vec<Collection> = arguments.iter().map(|argument| Collection::new(argument.array())).collect();
        Ok(match collections.as_slice() {
            [collection] if collection.is_contiguous() => self.emit_slices(collection),
            _ => self.emit_zipped(&collections, row_count),
        })
    }

    fn finish(&mut self) -> Result<ControlFlow<()>, CallError> {
        Ok(ControlFlow::Continue(()))
    }

    fn close(self: Box<Self>) -> Result<(), CallError> {
        Ok(())
    }

    fn report(&self) -> Report {
        Report::default()
    }
}
