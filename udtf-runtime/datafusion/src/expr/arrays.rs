//! Array operations that casts, kernels and the lateral join share.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, OffsetSizeTrait, StructArray};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use udtf_common::Result;

/// A field of `rows`, which is NULL where the row is. Arrow leaves that open.
pub fn field_of(rows: &StructArray, position: usize) -> Result<ArrayRef> {
    let field = rows.column(position);
    Ok(if rows.null_count() == 0 || field.data_type().is_null() {
        Arc::clone(field)
    } else {
        nullif(field, &is_null(rows)?)?
    })
}

/// Any array that holds no floating-point numbers stays as it is.
pub fn with_one_nan(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Float32 => Arc::new(
            array.as_primitive::<Float32Type>().unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x }),
        ),
        DataType::Float64 => Arc::new(
            array.as_primitive::<Float64Type>().unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x }),
        ),
        _ => Arc::clone(array),
    }
}

/// About how many bytes the values in `rows` have beyond a fixed width.
pub fn variable_bytes(column: &dyn Array, rows: Range<usize>) -> usize {
    fn between<O: OffsetSizeTrait>(offsets: &[O], rows: Range<usize>) -> Range<usize> {
        offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
    }
    let elements = |values: &dyn Array, range: Range<usize>| 16 * range.len() + variable_bytes(values, range);
    match column.data_type() {
        DataType::Utf8 => between(column.as_string::<i32>().offsets(), rows).len(),
        DataType::LargeUtf8 => between(column.as_string::<i64>().offsets(), rows).len(),
        DataType::Binary => between(column.as_binary::<i32>().offsets(), rows).len(),
        DataType::LargeBinary => between(column.as_binary::<i64>().offsets(), rows).len(),
        DataType::List(_) => {
            elements(column.as_list::<i32>().values(), between(column.as_list::<i32>().offsets(), rows))
        }
        DataType::LargeList(_) => {
            elements(column.as_list::<i64>().values(), between(column.as_list::<i64>().offsets(), rows))
        }
        DataType::Map(..) => elements(column.as_map().entries(), between(column.as_map().offsets(), rows)),
        DataType::Struct(_) => {
            column.as_struct().columns().iter().map(|field| variable_bytes(field, rows.clone())).sum()
        }
        _ => 0,
    }
}
