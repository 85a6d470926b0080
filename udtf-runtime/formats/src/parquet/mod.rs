//! The `parquet` format: how a file's columns map to a table's.

mod footer;
mod runs;
mod statistics;
mod stored_names;
mod strings;

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::*;
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Int64Type, Schema, TimeUnit};
use arrow::row::{RowConverter, SortField};
pub use footer::{validate_chunk_range, validate_footer};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{Compression, Type};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::WriterProperties;
pub use statistics::{ColumnStatistics, get_statistics};
pub use stored_names::StoredNames;
pub use strings::{Chunk, StringReader};
use udtf_common::options::{MemorySize, OptionValue, Options, one_of};
use udtf_common::{Error, Result};
use udtf_core::schema::{precision, sql_type};
use udtf_core::types::{RowField, TypeKind};

#[cold]
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::data(format_args!("the file is damaged: {cause}"))
}

#[derive(Clone, Debug)]
pub struct Parquet {
    compression: Compression,
    pub row_group_bytes: usize,
}

struct Codec(Compression);

impl OptionValue for Codec {
    fn parse(text: &str) -> Result<Self, String> {
        let codecs = [
            ("SNAPPY", Compression::SNAPPY),
            ("ZSTD", Compression::ZSTD(Default::default())),
            ("GZIP", Compression::GZIP(Default::default())),
            ("LZ4_RAW", Compression::LZ4_RAW),
            ("UNCOMPRESSED", Compression::UNCOMPRESSED),
        ];
        one_of(text, &codecs).map(Self)
    }
}

impl Parquet {
    pub fn new(options: &Options) -> Result<Self> {
        if options.get("parquet.utc-timezone")? == Some(false) {
            return Err(options.invalid("parquet.utc-timezone", "cannot be false: timestamps are never shifted"));
        }
        let MemorySize(bytes) = options.get("parquet.block.size")?.unwrap_or(MemorySize(8 << 20));
        Ok(Self {
            compression: options.get("parquet.compression")?.map_or(Compression::SNAPPY, |Codec(codec)| codec),
            row_group_bytes: usize::try_from(bytes).unwrap_or(usize::MAX),
        })
    }

    /// The settings for a file that starts with `sample`.
    pub fn writer_properties(&self, sample: &RecordBatch) -> WriterProperties {
        let mut properties = WriterProperties::builder().set_compression(self.compression);
        for (field, column) in sample.schema_ref().fields().iter().zip(sample.columns()) {
            if is_unique(column) {
                properties = properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
            }
        }
        properties.build()
    }
}

/// Whether values repeat so rarely that a dictionary would be filled and then given up in each row group.
fn is_unique(column: &ArrayRef) -> bool {
    let count_distinct = || {
        let converter = RowConverter::new(vec![SortField::new(column.data_type().clone())]).ok()?;
        let rows = converter.convert_columns(&[Arc::clone(column)]).ok()?;
        Some(rows.iter().collect::<HashSet<_>>().len())
    };
    column.len() >= 4000 && count_distinct().is_some_and(|distinct_count| distinct_count * 100 > column.len() * 99)
}

/// Has the reader build string views, at every depth, so that nothing is converted afterwards.
pub fn with_views(metadata: Arc<ParquetMetaData>, declared: &[RowField]) -> Result<ArrowReaderMetadata> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let plain = ArrowReaderMetadata::try_new(Arc::clone(&metadata), options)?;
    let mut leaves = plain.parquet_schema().columns().iter();
    // Nanoseconds end in 2262, so INT96 is read in them only where they are declared.
    let with_nanos = declared.iter().filter(|column| has_nanos(&column.ty.kind));
    let with_nanos: Vec<_> =
        with_nanos.filter_map(|column| position(names(plain.schema().fields()), &column.name)).collect();
    let hint = |(root, field): (usize, &FieldRef)| {
        let nanos = with_nanos.contains(&root);
        map_leaves(field, &mut |leaf| match (leaf, leaves.next().map(|column| column.physical_type())) {
            (DataType::Utf8, _) => DataType::Utf8View,
            (DataType::Binary, _) => DataType::BinaryView,
            (_, Some(Type::INT96)) if !nanos => DataType::Timestamp(TimeUnit::Microsecond, None),
            (other, _) => other.clone(),
        })
    };
    let schema = Schema::new(plain.schema().fields().iter().enumerate().map(hint).collect::<Fields>());
    Ok(ArrowReaderMetadata::try_new(metadata, ArrowReaderOptions::new().with_schema(Arc::new(schema)))?)
}

/// `field` as it is written: Parquet has no unit of whole seconds.
pub fn storable(field: &FieldRef) -> FieldRef {
    map_leaves(field, &mut |leaf| match leaf {
        DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        other => other.clone(),
    })
}

fn map_leaves(field: &FieldRef, leaf: &mut dyn FnMut(&DataType) -> DataType) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(element) => DataType::List(map_leaves(element, leaf)),
        DataType::Map(entries, sorted) => DataType::Map(map_leaves(entries, leaf), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| map_leaves(field, leaf)).collect()),
        other => leaf(other),
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

pub fn has_nanos(kind: &TypeKind) -> bool {
    match kind {
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => *precision > 6,
        TypeKind::Array(element) => has_nanos(&element.kind),
        TypeKind::Map(key, value) => has_nanos(&key.kind) || has_nanos(&value.kind),
        TypeKind::Row(fields) => fields.iter().any(|field| has_nanos(&field.ty.kind)),
        _ => false,
    }
}

/// Where `wanted` is among `names`, in that letter case if possible.
pub fn position<'n>(mut names: impl Iterator<Item = &'n String> + Clone, wanted: &str) -> Option<usize> {
    let exact = names.clone().position(|name| name == wanted);
    exact.or_else(|| names.position(|name| name.to_lowercase() == wanted.to_lowercase()))
}

pub fn names(fields: &Fields) -> impl Iterator<Item = &String> + Clone {
    fields.iter().map(|field| field.name())
}

/// Fails unless a file's column of type `stored` can be read as `declared`.
pub fn check(stored: &DataType, declared: &RowField) -> Result<()> {
    let (name, kind) = (&declared.name, &declared.ty.kind);
    let mismatch = |stored: &dyn std::fmt::Display| {
        Error::data(format_args!("column `{name}` is declared {kind}, but the file holds {stored}"))
    };
    match sql_type(stored) {
        Some(stored) if is_readable(&stored, kind) => Ok(()),
        Some(stored) => Err(mismatch(&stored).help(format_args!("declare it {stored}, and CAST it in the query"))),
        None => Err(mismatch(stored)),
    }
}

fn is_readable(stored: &TypeKind, declared: &TypeKind) -> bool {
    use TypeKind::*;
    match (stored, declared) {
        (Array(stored), Array(declared)) => is_readable(&stored.kind, &declared.kind),
        (Map(stored_key, stored), Map(key, value)) => {
            is_readable(&stored_key.kind, &key.kind) && is_readable(&stored.kind, &value.kind)
        }
        (Row(stored), Row(declared)) => {
            let names = stored.iter().map(|field| &field.name);
            let pairs =
                declared.iter().filter_map(|field| Some((&stored[position(names.clone(), &field.name)?], field)));
            pairs.clone().count() > 0
                && pairs.into_iter().all(|(stored, field)| is_readable(&stored.ty.kind, &field.ty.kind))
        }
        (Decimal { scale: stored, .. }, Decimal { scale, .. }) => stored <= scale,
        // A value that is too large for the declared type is an error when it is read.
        (TinyInt | SmallInt | Int | BigInt | Decimal { scale: 0, .. }, TinyInt | SmallInt | Int | BigInt)
        | (TinyInt | SmallInt | Int | BigInt, Decimal { .. })
        | (TinyInt | SmallInt | Int | Float, Double)
        | (VarChar(_) | VarBinary(_), Char(_) | VarChar(_) | Binary(_) | VarBinary(_))
        | (Time(_), Time(_))
        | (Timestamp(_) | TimestampLtz(_), Timestamp(_) | TimestampLtz(_))
        | (Null, _) => true,
        _ => stored == declared,
    }
}

/// `array` as type `wanted`. Values are touched only where the types differ in more than names.
pub fn conform(array: &ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    Ok(match (array.data_type(), wanted) {
        (stored, _) if stored == wanted => Arc::clone(array),
        (DataType::List(_), DataType::List(element)) => {
            let list = array.as_list::<i32>();
            let elements = conform(list.values(), element.data_type())?;
            Arc::new(ListArray::try_new(Arc::clone(element), list.offsets().clone(), elements, nulls)?)
        }
        (DataType::Map(..), DataType::Map(entry, _)) if let DataType::Struct(pair) = entry.data_type() => {
            let map = array.as_map();
            let halves = vec![conform(map.keys(), pair[0].data_type())?, conform(map.values(), pair[1].data_type())?];
            let entries = StructArray::try_new(pair.clone(), halves, None)?;
            Arc::new(MapArray::try_new(Arc::clone(entry), map.offsets().clone(), entries, nulls, false)?)
        }
        (DataType::Struct(stored), DataType::Struct(fields)) => {
            let column = |field: &FieldRef| match position(names(stored), field.name()) {
                Some(index) => conform(array.as_struct().column(index), field.data_type()),
                None => Ok(new_null_array(field.data_type(), array.len())),
            };
            let columns = fields.iter().map(column).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls, array.len())?)
        }
        // Arrow rounds towards 1970, which for an earlier time is up.
        (DataType::Timestamp(stored, _), DataType::Timestamp(unit, _)) if unit < stored => {
            let step = 10_i64.pow((precision(*stored) - precision(*unit)).into());
            let ticks = cast(array, &DataType::Int64)?;
            cast(&ticks.as_primitive::<Int64Type>().unary::<_, Int64Type>(|ticks| ticks.div_euclid(step)), wanted)?
        }
        (DataType::FixedSizeBinary(_), _) => conform(&cast(array, &DataType::Binary)?, wanted)?,
        _ => cast_with_options(array, wanted, &CastOptions { safe: false, ..CastOptions::default() })?,
    })
}
