//! Extracts the statistics of a column, as far as the format defines their meaning.

use arrow::array::{ArrayRef, BooleanArray, UInt64Array, new_null_array};
use arrow::compute::kernels::cmp::gt;
use arrow::compute::{nullif, or_kleene};
use arrow::datatypes::DataType;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, SortOrder, Type};
use parquet::file::metadata::ColumnChunkMetaData;

use super::conform;

/// Each array has one element for each row group, which is NULL where the statistic is unknown.
pub struct ColumnStatistics {
    pub min: ArrayRef,
    pub max: ArrayRef,
    pub null_counts: UInt64Array,
}

/// Returns the statistics of the top-level column at index `root`, with bounds of type `declared`.
pub fn get_statistics(metadata: &ArrowReaderMetadata, root: usize, declared: &DataType) -> Option<ColumnStatistics> {
    let (field, groups) = (metadata.schema().field(root), metadata.metadata().row_groups());
    let converter = StatisticsConverter::try_new(field.name(), metadata.schema(), metadata.parquet_schema()).ok()?;
    let converter = converter.with_missing_null_counts_as_zero(false);
    let leaf = converter.parquet_column_index()?;
    let null_counts = converter.row_group_null_counts(groups).ok()?;

    let physical_type = metadata.parquet_schema().column(leaf).physical_type();
    // Writers leave NaN out of the bounds of floats. For decimals in byte arrays, releases of parquet-cpp, parquet-rs,
    // parquet-go and ClickHouse declare the type's order but compare in another.
    let is_byte_array = matches!(physical_type, Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
    if declared.is_floating() || (is_byte_array && field.data_type().is_numeric()) {
        let unknown = new_null_array(declared, groups.len());
        return Some(ColumnStatistics { min: unknown.clone(), max: unknown, null_counts });
    }

    let min = conform(&converter.row_group_mins(groups).ok()?, declared).ok()?;
    let max = conform(&converter.row_group_maxes(groups).ok()?, declared).ok()?;
    let order = metadata.metadata().file_metadata().column_order(leaf);
    let is_undefined = groups.iter().map(|group| !has_defined_bounds(group.column(leaf), order));
    let is_invalid = or_kleene(&BooleanArray::from(is_undefined.collect::<Vec<_>>()), &gt(&min, &max).ok()?).ok()?;
    Some(ColumnStatistics { min: nullif(&min, &is_invalid).ok()?, max: nullif(&max, &is_invalid).ok()?, null_counts })
}

/// Returns true if the bounds of `chunk` were computed in the order in which its values compare.
fn has_defined_bounds(chunk: &ColumnChunkMetaData, order: ColumnOrder) -> bool {
    let column = chunk.column_descr();
    match chunk.statistics() {
        None => false,
        // The deprecated `min` and `max` come from a signed comparison of the physical values, even of single bytes.
        Some(statistics) if statistics.is_min_max_deprecated() => match column.physical_type() {
            Type::BOOLEAN => true,
            Type::INT32 | Type::INT64 => column.sort_order() == SortOrder::SIGNED,
            _ => false,
        },
        // `min_value` and `max_value` are undefined without a column order, and for types such as INT96.
        Some(_) => matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED | SortOrder::UNSIGNED)),
    }
}
