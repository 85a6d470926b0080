//! Casts of arrays, maps and rows, part by part.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray, MapArray, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::nullif;
use arrow::datatypes::DataType;
use udtf_common::Result;
use udtf_core::schema::arrow_type;
use udtf_core::types::TypeKind;

use super::{Conversion, impossible};
use crate::expr::arrays::field_of;

impl Conversion {
    pub(super) fn convert_nested(self, array: &ArrayRef, to: &TypeKind) -> Result<ArrayRef> {
        let mut failed = vec![false; array.len()];
        let nulls = array.nulls().cloned();
        let mut part = |values: &ArrayRef, offsets: &[i32], to: &TypeKind| -> Result<ArrayRef> {
            let first = offsets[0] as usize;
            let values = values.slice(first, offsets[offsets.len() - 1] as usize - first);
            let converted = self.convert(&values, to)?;
            if self.is_try && converted.logical_null_count() > values.logical_null_count() {
                for (failed, ends) in failed.iter_mut().zip(offsets.windows(2)) {
                    let mut indices = ends[0] as usize - first..ends[1] as usize - first;
                    *failed |= indices.any(|index| converted.is_null(index) && values.is_valid(index));
                }
            }
            Ok(converted)
        };
        let converted: ArrayRef = match (array.data_type(), to, arrow_type(to)) {
            (DataType::List(_), TypeKind::Array(element), DataType::List(field)) => {
                let lists = array.as_list::<i32>();
                let elements = part(lists.values(), lists.offsets(), &element.kind)?;
                Arc::new(ListArray::try_new(field, from_zero(lists.offsets()), elements, nulls)?)
            }
            (DataType::Map(..), TypeKind::Map(key, value), DataType::Map(field, _)) => {
                let maps = array.as_map();
                let keys = part(maps.keys(), maps.offsets(), &key.kind)?;
                let values = part(maps.values(), maps.offsets(), &value.kind)?;
                let DataType::Struct(entry) = field.data_type() else { return Err(impossible(array.data_type(), to)) };
                let entries =
                    StructArray::try_new(entry.clone(), vec![without_nulls(keys, self.is_try)?, values], None)?;
                Arc::new(MapArray::try_new(field, from_zero(maps.offsets()), entries, nulls, false)?)
            }
            (DataType::Struct(from), TypeKind::Row(row), DataType::Struct(fields)) if from.len() == row.len() => {
                let each_row: Vec<i32> = (0..=array.len() as i32).collect();
                let columns = row
                    .iter()
                    .enumerate()
                    .map(|(position, field)| part(&field_of(array.as_struct(), position)?, &each_row, &field.ty.kind));
                Arc::new(StructArray::try_new_with_length(fields, columns.collect::<Result<_>>()?, nulls, array.len())?)
            }
            (from, ..) => return Err(impossible(from, to)),
        };
        Ok(if failed.contains(&true) { nullif(&converted, &BooleanArray::from(failed))? } else { converted })
    }
}

fn from_zero(offsets: &OffsetBuffer<i32>) -> OffsetBuffer<i32> {
    OffsetBuffer::from_lengths(offsets.lengths())
}

/// Arrow admits no NULL key, not even in a map that `TRY_CAST` goes on to make NULL.
fn without_nulls(keys: ArrayRef, is_try: bool) -> Result<ArrayRef> {
    if !is_try || keys.null_count() == 0 {
        return Ok(keys);
    }
    Ok(arrow::array::make_array(keys.to_data().into_builder().nulls(None::<NullBuffer>).build()?))
}
