//! The memory that a column uses, as opposed to the buffers that it keeps alive.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, make_array};
use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::common::scalar::copy_array_data;

/// Returns the number of bytes that the rows of `column` use of the buffers that it keeps alive.
pub fn count_used_bytes(column: &dyn Array) -> Result<usize> {
    if let Some(lists) = column.as_list_opt::<i32>() {
        let (start, end) = (lists.offsets()[0] as usize, lists.offsets()[lists.len()] as usize);
        return Ok(size_of_val(lists.value_offsets()) + count_used_bytes(&lists.values().slice(start, end - start))?);
    }
    if let Some(rows) = column.as_struct_opt() {
        return rows.columns().iter().map(|field| count_used_bytes(field)).sum();
    }
    let string_bytes = column.as_string_view_opt().map(|views| views.total_buffer_bytes_used());
    let binary_bytes = column.as_binary_view_opt().map(|views| views.total_buffer_bytes_used());
    Ok(column.to_data().get_slice_memory_size()? + string_bytes.or(binary_bytes).unwrap_or(0))
}

/// Copies `column` if it uses less than half of the buffers that it keeps alive.
pub fn compact_column(column: &ArrayRef) -> Result<ArrayRef> {
    if column.get_buffer_memory_size() <= 2 * count_used_bytes(column)? {
        return Ok(Arc::clone(column));
    }
    let copy = make_array(copy_array_data(&column.to_data()));
    Ok(match copy.data_type() {
        DataType::Utf8View => Arc::new(copy.as_string_view().gc()),
        DataType::BinaryView => Arc::new(copy.as_binary_view().gc()),
        _ => copy,
    })
}

pub fn compact_batch(batch: RecordBatch) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(compact_column).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(batch.schema(), columns, &options)?)
}

pub fn count_batch_bytes(batch: &RecordBatch) -> Result<usize> {
    batch.columns().iter().map(|column| count_used_bytes(column)).sum()
}
