use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericListViewArray, OffsetSizeTrait, UInt64Array};
use arrow_buffer::{Buffer, ScalarBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;
use udtf_types::{RowField, TypeKind};

use super::{Column, Reader, build_unsupported_type_error};
use crate::Result;

/// The start and end offsets of each list or map in its child array.
pub struct Offsets(ScalarBuffer<i32>);

impl Offsets {
    /// Splits a list or map `array` into zero-based offsets and the child elements that they cover.
    pub(crate) fn split(array: &ArrayRef) -> Result<(Self, ArrayRef)> {
        match array.data_type() {
            DataType::List(_) => {
                Self::rebase_offsets(array.as_list::<i32>().offsets(), array.as_list::<i32>().values())
            }
            DataType::LargeList(_) => {
                let list = array.as_list::<i64>();
                Self::from_boundaries(list.offsets().iter().map(|offset| *offset as usize), list.values())
            }
            DataType::FixedSizeList(_, size) => {
                let boundaries = (0..=array.len()).map(|index| index * *size as usize);
                Self::from_boundaries(boundaries, array.as_fixed_size_list().values())
            }
            DataType::ListView(_) => Self::from_list_view(array.as_list_view::<i32>()),
            DataType::LargeListView(_) => Self::from_list_view(array.as_list_view::<i64>()),
            DataType::Map(..) => {
                Self::rebase_offsets(array.as_map().offsets(), &(Arc::new(array.as_map().entries().clone()) as _))
            }
            _ => Err(build_unsupported_type_error(array)),
        }
    }

    fn rebase_offsets(offsets: &arrow_buffer::OffsetBuffer<i32>, elements: &ArrayRef) -> Result<(Self, ArrayRef)> {
        match **offsets {
            [0, .., end] => Ok((Self(offsets.inner().clone()), elements.slice(0, end as usize))),
            _ => Self::from_boundaries(offsets.iter().map(|offset| *offset as usize), elements),
        }
    }

    fn from_boundaries(
        boundaries: impl DoubleEndedIterator<Item = usize> + Clone,
        elements: &ArrayRef,
    ) -> Result<(Self, ArrayRef)> {
        let (start, end) = (boundaries.clone().next().unwrap_or(0), boundaries.clone().next_back().unwrap_or(0));
        i32::try_from(end - start).map_err(|_| "a batch of arrays holds more than 2^31 elements")?;
        Ok((Self(boundaries.map(|end| (end - start) as i32).collect()), elements.slice(start, end - start)))
    }

    fn from_list_view<O: OffsetSizeTrait>(list: &GenericListViewArray<O>) -> Result<(Self, ArrayRef)> {
        let (mut indices, mut boundaries) = (Vec::new(), vec![0]);
        for (offset, size) in list.offsets().iter().zip(list.sizes()) {
            indices.extend((offset.as_usize() as u64..).take(size.as_usize()));
            boundaries.push(indices.len());
        }
        Self::from_boundaries(boundaries.into_iter(), &take(list.values(), &UInt64Array::from(indices), None)?)
    }

    #[inline(always)]
    pub(crate) fn range(&self, index: usize) -> Range<usize> {
        let end = self.0[index + 1];
        self.0[index] as usize..end as usize
    }
}

/// Reads `ARRAY`.
pub struct ListReader<E> {
    pub(crate) offsets: Offsets,
    pub(crate) elements: Column<E>,
}

impl<E: Reader> Reader for ListReader<E> {
    fn new(array: &ArrayRef, kind: &TypeKind, input_buffers: &mut Vec<Buffer>) -> Result<Self> {
        let TypeKind::Array(element) = kind else { return Err(build_unsupported_type_error(array)) };
        let (offsets, elements) = Offsets::split(array)?;
        Ok(Self { offsets, elements: Column::new(&elements, &element.kind, input_buffers)? })
    }
}

/// Reads `MAP`.
pub struct MapReader<K, V> {
    pub(crate) offsets: Offsets,
    pub(crate) keys: Column<K>,
    pub(crate) values: Column<V>,
}

impl<K: Reader, V: Reader> Reader for MapReader<K, V> {
    fn new(array: &ArrayRef, kind: &TypeKind, input_buffers: &mut Vec<Buffer>) -> Result<Self> {
        let (TypeKind::Map(key, value), DataType::Map(..)) = (kind, array.data_type()) else {
            return Err(build_unsupported_type_error(array));
        };
        let (offsets, entries) = Offsets::split(array)?;
        let keys = Column::new(entries.as_struct().column(0), &key.kind, input_buffers)?;
        Ok(Self { offsets, keys, values: Column::new(entries.as_struct().column(1), &value.kind, input_buffers)? })
    }
}

/// Reads `ROW`. Fields match by position, as in Flink.
pub struct StructReader<F> {
    /// The reader of each field.
    pub fields: F,
}

impl<F: FieldColumns> Reader for StructReader<F> {
    fn new(array: &ArrayRef, kind: &TypeKind, input_buffers: &mut Vec<Buffer>) -> Result<Self> {
        match (array.as_struct_opt(), kind) {
            (Some(rows), TypeKind::Row(fields)) if rows.num_columns() == fields.len() => {
                Ok(Self { fields: F::new(rows.columns(), fields, input_buffers)? })
            }
            _ => Err(build_unsupported_type_error(array)),
        }
    }
}

/// The columns of a row, as the type-level list `(first, (second, ()))`.
pub trait FieldColumns: Sized + 'static {
    /// Prepares one array for each field.
    fn new(arrays: &[ArrayRef], fields: &[RowField], input_buffers: &mut Vec<Buffer>) -> Result<Self>;
}

impl FieldColumns for () {
    fn new(_: &[ArrayRef], _: &[RowField], _: &mut Vec<Buffer>) -> Result<Self> {
        Ok(())
    }
}

impl<R: Reader, Rest: FieldColumns> FieldColumns for (Column<R>, Rest) {
    fn new(arrays: &[ArrayRef], fields: &[RowField], input_buffers: &mut Vec<Buffer>) -> Result<Self> {
        Ok((
            Column::new(&arrays[0], &fields[0].ty.kind, input_buffers)?,
            Rest::new(&arrays[1..], &fields[1..], input_buffers)?,
        ))
    }
}
