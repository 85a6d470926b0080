//! Reads row groups of a Parquet file.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::task::{Poll, ready};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array, new_null_array};
use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use futures::future::{self, BoxFuture};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};
use object_store::{OBJECT_STORE_COALESCE_DEFAULT, coalesce_ranges};
use parquet::arrow::arrow_reader::{
    ArrowReaderBuilder, ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use udtf_common::{Error, Result};
use udtf_connector::scan::{Batches, Bounds, Pruner};
use udtf_core::host::catch_panic;
use udtf_core::schema::{arrow_field, arrow_type};
use udtf_core::types::RowField;
use udtf_formats::parquet::{
    Chunk, ColumnStatistics, StringReader, check, conform, damaged, get_statistics, has_nanos, names, position,
    validate_chunk_range, validate_footer, with_views,
};

use crate::storage::{FileInfo, OpenFile, Storage};
use crate::version::RemoteObject;

/// Very wide rows come in batches of about this size.
const BATCH_BYTES: u64 = 8 << 20;

pub struct ParquetFile {
    file: OpenFile,
    shown: String,
    metadata: ArrowReaderMetadata,
    /// The columns to read, each with its place in the file. One that the file lacks is NULL.
    columns: Vec<(RowField, Option<usize>)>,
}

impl ParquetFile {
    /// Reads the footer, and checks the types of `columns` against it.
    pub async fn open(storage: &Storage, info: &FileInfo, columns: &[RowField]) -> Result<Self> {
        let shown = storage.shown(&info.name);
        let open = async {
            let (file, footer) = (storage.open(info)?, ParquetMetaDataReader::new());
            let metadata = match &file {
                OpenFile::Local(file) => footer.parse_and_finish(file)?,
                OpenFile::Remote(object) => {
                    let mut reader = object.clone();
                    footer.with_prefetch_hint(Some(64 << 10)).load_and_finish(&mut reader, info.size).await?
                }
            };
            let metadata = with_views(Arc::new(validate_footer(metadata)?), columns)?;
            let stored = metadata.schema().fields();
            let locate = |column: &RowField| {
                let index = position(names(stored), &column.name);
                index.iter().try_for_each(|&index| check(stored[index].data_type(), column))?;
                Ok((column.clone(), index))
            };
            let columns = columns.iter().map(locate).collect::<Result<_>>()?;
            let file = Self { file, shown: shown.clone(), metadata, columns };
            for group in file.row_groups() {
                file.get_projected_chunks(group).try_for_each(|chunk| validate_chunk_range(chunk, info.size))?;
            }
            Ok(file)
        };
        open.await.map_err(|error: Error| error.context(format_args!("cannot read {shown}")))
    }

    pub fn schema(&self) -> &SchemaRef {
        self.metadata.schema()
    }

    pub fn row_groups(&self) -> &[RowGroupMetaData] {
        self.metadata.metadata().row_groups()
    }

    fn get_projected_chunks<'g>(&self, group: &'g RowGroupMetaData) -> impl Iterator<Item = &'g ColumnChunkMetaData> {
        let schema = self.metadata.parquet_schema();
        let is_projected =
            |leaf: usize| self.columns.iter().any(|(_, root)| *root == Some(schema.get_column_root_idx(leaf)));
        group.columns().iter().enumerate().filter(move |(leaf, _)| is_projected(*leaf)).map(|(_, chunk)| chunk)
    }

    /// The size of the wanted columns in a row group, once unpacked.
    pub fn bytes(&self, group: &RowGroupMetaData) -> u64 {
        let sizes = self.get_projected_chunks(group).map(|chunk| chunk.uncompressed_size().unsigned_abs());
        sizes.fold(0, u64::saturating_add)
    }

    /// For each row group, whether it may hold a row that passes the filters.
    pub fn keep(&self, pruner: &dyn Pruner) -> Vec<bool> {
        let groups = self.row_groups();
        let bounds = |name: &str| {
            let (column, index) = self.columns.iter().find(|(column, _)| column.name == name)?;
            let ColumnStatistics { min, max, null_counts } =
                get_statistics(&self.metadata, (*index)?, &arrow_type(&column.ty.kind))?;
            Some(Bounds { min, max, null_counts: Arc::new(null_counts) })
        };
        pruner
            .keep(Arc::new(UInt64Array::from_iter_values(groups.iter().map(|group| group.num_rows() as u64))), &bounds)
    }

    /// A reader for the column at `root`, if it is one that is read faster without Arrow's.
    fn string_reader(&self, root: usize, row_groups: &[usize]) -> Result<Option<StringReader>> {
        let (field, schema) = (self.schema().field(root), self.metadata.parquet_schema());
        let leaf = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == root);
        let (OpenFile::Local(file), Some(leaf)) = (&self.file, leaf) else { return Ok(None) };
        let groups = row_groups.iter().map(|&index| &self.row_groups()[index]);
        if groups.len() == 0 || !groups.clone().all(|group| StringReader::can_read(field, group.column(leaf))) {
            return Ok(None);
        }
        let file = Arc::new(file.try_clone()?);
        let chunk = |group: &RowGroupMetaData| {
            let (row_count, value_count) = (group.num_rows() as usize, group.column(leaf).num_values() as usize);
            let pages = SerializedPageReader::new(Arc::clone(&file), group.column(leaf), row_count, None)?;
            Ok(Chunk { pages: Box::new(pages.map(|page| Ok(page?))), row_count, value_count })
        };
        Ok(StringReader::new(field, groups.map(chunk).collect::<Result<_>>()?))
    }

    /// Gives no rows, and fails if an INT96 that is read in nanoseconds does not fit them. Arrow's reader would wrap it.
    fn check_nanoseconds(&self, selection: &Selection) -> Result<Batches> {
        if !self.columns.iter().any(|(column, _)| has_nanos(&column.ty.kind)) {
            return Ok(stream::empty().boxed());
        }
        let (fine, coarse) = (Arc::clone(self.schema()), with_views(Arc::clone(self.metadata.metadata()), &[])?);
        let mut selection = selection.clone();
        selection.roots.retain(|&root| fine.field(root) != coarse.schema().field(root));
        if selection.roots.is_empty() {
            return Ok(stream::empty().boxed());
        }
        let roots = selection.roots.clone();
        let check = move |batch: RecordBatch| {
            let fits = batch.columns().iter().zip(&roots).try_for_each(|(values, &root)| {
                conform(values, fine.field(root).data_type()).map(drop).map_err(|_| {
                    Error::data(format_args!(
                        "column `{}` has a time outside the years 1678 to 2261",
                        fine.field(root).name()
                    ))
                    .help("declare it with a precision of 6 or less")
                })
            });
            future::ready(fits.map(|()| None))
        };
        Ok(selection.read(self.file.try_clone()?, coarse)?.try_filter_map(check).boxed())
    }

    pub fn read(self, row_groups: Vec<usize>, batch_size: usize) -> Batches {
        let shown = self.shown.clone();
        let batches = stream::iter([self.decode_row_groups(row_groups, batch_size)]).try_flatten();
        batches.map_err(move |error| error.context(format_args!("cannot read {shown}"))).boxed()
    }

    fn decode_row_groups(self, row_groups: Vec<usize>, batch_size: usize) -> Result<Batches> {
        let row_bytes = |group: &RowGroupMetaData| self.bytes(group) / group.num_rows().unsigned_abs().max(1);
        let widest = self.row_groups().iter().map(row_bytes).fold(1, u64::max);
        let batch_size = batch_size.min((BATCH_BYTES / widest).max(1) as usize);
        let (mut origins, mut roots) = (Vec::new(), BTreeSet::new());
        for &(_, root) in &self.columns {
            origins.push(match root {
                None => Origin::Absent,
                Some(root) if let Some(strings) = self.string_reader(root, &row_groups)? => {
                    Origin::Strings(Box::new(strings))
                }
                Some(root) => {
                    roots.insert(root);
                    Origin::Arrow(root)
                }
            });
        }
        let row_count = row_groups.iter().map(|&index| self.row_groups()[index].num_rows() as usize).sum();
        let selection = Selection { roots: roots.clone(), row_groups, batch_size };
        let range_check = self.check_nanoseconds(&selection)?;
        let Self { file, metadata, columns, .. } = self;
        let batches = range_check.chain(selection.read(file, metadata)?);
        let fields: Vec<_> = columns.iter().map(|(column, _)| arrow_field(&column.name, &column.ty)).collect();
        let schema = Arc::new(Schema::new(fields));
        let convert = move |batch: Result<RecordBatch>| {
            let batch = batch?;
            let column = |(origin, field): (&mut Origin, &FieldRef)| {
                let values = match origin {
                    Origin::Absent => new_null_array(field.data_type(), batch.num_rows()),
                    Origin::Arrow(root) => Arc::clone(batch.column(roots.range(..*root).count())),
                    Origin::Strings(strings) => strings.read(batch.num_rows())?,
                };
                declared(&values, field).map_err(|error| error.context(format_args!("column `{}`", field.name())))
            };
            let columns = origins.iter_mut().zip(schema.fields()).map(column).collect::<Result<_>>()?;
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            Ok(RecordBatch::try_new_with_options(Arc::clone(&schema), columns, &options)?)
        };
        Ok(guard_decoder(batches.map(convert).boxed(), row_count))
    }
}

/// Ends `batches` with an error if the decoder panics, as Arrow's does on some damaged pages, or if the pages do not
/// hold `expected_rows` rows, which it does not check.
fn guard_decoder(batches: Batches, expected_rows: usize) -> Batches {
    let (mut batches, mut row_count) = (Some(batches), 0);
    let guarded = stream::poll_fn(move |context| {
        let Some(decoder) = &mut batches else { return Poll::Ready(None) };
        let polled = catch_panic(|| decoder.poll_next_unpin(context));
        let next = ready!(polled.unwrap_or_else(|_| Poll::Ready(Some(Err(damaged("a page cannot be decoded"))))));
        row_count += next.iter().flatten().map(RecordBatch::num_rows).sum::<usize>();
        let error = match next {
            Some(Ok(batch)) if row_count <= expected_rows => return Poll::Ready(Some(Ok(batch))),
            Some(Err(error)) => Some(error),
            None if row_count == expected_rows => None,
            _ => {
                Some(damaged(format_args!("its pages do not hold the {expected_rows} rows that the row groups count")))
            }
        };
        batches = None;
        Poll::Ready(error.map(Err))
    });
    guarded.boxed()
}

/// What reads a column.
enum Origin {
    Absent,
    Arrow(usize),
    Strings(Box<StringReader>),
}

#[derive(Clone)]
struct Selection {
    roots: BTreeSet<usize>,
    row_groups: Vec<usize>,
    batch_size: usize,
}

impl Selection {
    fn read(self, file: OpenFile, metadata: ArrowReaderMetadata) -> Result<Batches> {
        Ok(match file {
            // This reader holds a page at a time, and the other a row group.
            OpenFile::Local(file) => {
                let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
                stream::iter(self.apply(builder).build()?).err_into().boxed()
            }
            OpenFile::Remote(object) => {
                let builder = ParquetRecordBatchStreamBuilder::new_with_metadata(object, metadata);
                self.apply(builder).build()?.err_into().boxed()
            }
        })
    }

    fn apply<T>(self, builder: ArrowReaderBuilder<T>) -> ArrowReaderBuilder<T> {
        let mask = ProjectionMask::roots(builder.parquet_schema(), self.roots.iter().copied());
        builder.with_projection(mask).with_row_groups(self.row_groups).with_batch_size(self.batch_size)
    }
}

fn declared(values: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let values = conform(values, field.data_type())?;
    if !field.is_nullable() && values.null_count() > 0 {
        return Err(Error::data("it is NOT NULL, but a row has no value"));
    }
    Ok(values)
}

fn external(error: Error) -> ParquetError {
    ParquetError::External(Box::new(error))
}

impl AsyncFileReader for RemoteObject {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, ParquetResult<Bytes>> {
        self.read_range(range).map_err(external).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, ParquetResult<Vec<Bytes>>> {
        let object = &*self;
        let read = move |range| object.read_range(range);
        async move { coalesce_ranges(&ranges, read, OBJECT_STORE_COALESCE_DEFAULT).await.map_err(external) }.boxed()
    }

    fn get_metadata(&mut self, _: Option<&ArrowReaderOptions>) -> BoxFuture<'_, ParquetResult<Arc<ParquetMetaData>>> {
        future::err(ParquetError::General("the footer is read when the file is opened".into())).boxed()
    }
}
