//! Where a query's rows go, and the last checks on their way there.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt8Array};
use arrow::buffer::NullBuffer;
use arrow::compute::{CastOptions, FilterBuilder, cast_with_options};
use arrow::datatypes::{Field, Schema, SchemaRef, UInt8Type};
use udtf_common::changes::{Changes, OnConflict};
use udtf_common::settings::NotNullEnforcer;
use udtf_common::{Error, Result};
use udtf_connector::{Sink, TableSpec};
use udtf_core::schema::{arrow_type, sql_type};

#[derive(Clone, Debug)]
pub struct Destination {
    pub sink: Arc<dyn Sink>,
    pub schema: SchemaRef,
    /// `None` for the result of a `SELECT`.
    pub table: Option<SinkTable>,
}

/// The target of an `INSERT`.
#[derive(Clone, Debug)]
pub struct SinkTable {
    pub spec: Arc<TableSpec>,
    pub overwrite: bool,
    pub on_conflict: Option<OnConflict>,
}

impl Destination {
    /// The schema in which a query's rows are shown: each column in the one encoding of its SQL type.
    pub fn result_schema(planned: &Schema) -> SchemaRef {
        let fields = planned.fields().iter().map(|field| {
            let encoding =
                sql_type(field.data_type()).map_or_else(|| field.data_type().clone(), |kind| arrow_type(&kind));
            Field::new(field.name(), encoding, true)
        });
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// The columns of `rows` in the encodings of `schema`. A value that does not fit is an error.
    pub fn encoded(rows: &RecordBatch, schema: &Schema) -> Result<Vec<ArrayRef>> {
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        let columns = rows.columns().iter().zip(schema.fields());
        columns.map(|(column, field)| Ok(cast_with_options(column, field.data_type(), &strict)?)).collect()
    }

    /// Gives `changes` the sink's exact schema, enforcing its `NOT NULL` columns.
    pub fn conform(&self, changes: Changes) -> Result<Changes> {
        let mut columns = Self::encoded(&changes.rows, &self.schema)?;
        let mut kinds = changes.kinds;
        if let Some(complete) = self.rows_to_keep(&columns)? {
            let keep = FilterBuilder::new(&BooleanArray::new(complete.into_inner(), None)).optimize().build();
            columns = columns.iter().map(|column| keep.filter(column)).collect::<Result<_, _>>()?;
            let kept_kinds = kinds.map(|kinds| keep.filter(&UInt8Array::new(kinds, None))).transpose()?;
            kinds = kept_kinds.map(|kinds| kinds.as_primitive::<UInt8Type>().values().clone());
        }
        Ok(Changes { rows: RecordBatch::try_new(Arc::clone(&self.schema), columns)?, kinds })
    }

    /// `None` if no `NOT NULL` column holds a NULL.
    fn rows_to_keep(&self, columns: &[ArrayRef]) -> Result<Option<NullBuffer>> {
        let Some(SinkTable { spec, .. }) = &self.table else { return Ok(None) };
        let mut complete = None;
        for (column, declared) in columns.iter().zip(&spec.columns) {
            if declared.ty.nullable || column.null_count() == 0 {
                continue;
            }
            if spec.settings.not_null_enforcer == NotNullEnforcer::Error {
                let (column, table) = (&declared.name, &spec.name);
                return Err(Error::data(format_args!(
                    "the query gave NULL for `{column}`, which is NOT NULL in `{table}`"
                ))
                .help("filter such rows out, or SET 'table.exec.sink.not-null-enforcer' = 'DROP'"));
            }
            complete = NullBuffer::union(complete.as_ref(), column.nulls());
        }
        Ok(complete)
    }
}
