//! Validates the row counts and byte ranges of a footer before a reader relies on them.

use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, ParquetMetaData, RowGroupMetaData};
use udtf_common::{Error, Result};

use super::damaged;

/// Returns `metadata` with the total row count of its row groups.
///
/// Some writers store 0 as the file's row count, and Arrow's reader limits its batch size to that count.
pub fn validate_footer(metadata: ParquetMetaData) -> Result<ParquetMetaData> {
    let mut row_count = 0i64;
    for (index, group) in metadata.row_groups().iter().enumerate() {
        let total = row_count.checked_add(group.num_rows()).filter(|_| is_row_count_consistent(group));
        row_count = total.ok_or_else(|| {
            damaged(format_args!("row group {index} counts {} rows, but its columns do not", group.num_rows()))
        })?;
    }
    let file = metadata.file_metadata();
    if file.num_rows() == row_count {
        return Ok(metadata);
    }
    let file = FileMetaData::new(
        file.version(),
        row_count,
        file.created_by().map(str::to_owned),
        file.key_value_metadata().cloned(),
        file.schema_descr_ptr(),
        file.column_orders().cloned(),
    );
    Ok(ParquetMetaData::new(file, metadata.into_builder().take_row_groups()))
}

/// `COUNT(*)` reads no page, so the value counts of the column chunks are its only check.
fn is_row_count_consistent(group: &RowGroupMetaData) -> bool {
    let is_consistent = |chunk: &ColumnChunkMetaData| match chunk.column_descr().max_rep_level() {
        0 => chunk.num_values() == group.num_rows(),
        _ => chunk.num_values() >= group.num_rows() && (group.num_rows() > 0 || chunk.num_values() == 0),
    };
    group.num_rows() >= 0 && group.columns().iter().all(is_consistent)
}

/// Fails unless the pages of `chunk` are in this file, which has `file_size` bytes.
pub fn validate_chunk_range(chunk: &ColumnChunkMetaData, file_size: u64) -> Result<()> {
    let column = chunk.column_path();
    if let Some(path) = chunk.file_path().filter(|path| !path.is_empty()) {
        return Err(Error::unsupported(format_args!("column {column} is stored in another file, {path:?}")));
    }
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
    match (u64::try_from(start), u64::try_from(chunk.compressed_size())) {
        (Ok(start), Ok(length)) if start + length <= file_size => Ok(()),
        _ => Err(damaged(format_args!("the byte range of column {column} is outside the file"))),
    }
}
