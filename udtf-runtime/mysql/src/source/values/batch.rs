//! Collects row changes into a batch.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{RecordBatch, RecordBatchOptions};
use chrono::DateTime;
use udtf_common::changes::{Changes, RowKind};
use udtf_common::{Error, Result};

use super::Cell;
use super::builder::{ColumnBuilder, text};
use crate::source::config::{Config, Metadata};
use crate::source::table::{Field, Output, Table};

const FULL_ROWS: usize = 8192;
pub const FULL_BYTES: usize = 8 << 20;

/// Roughly the memory that a row takes.
pub fn size_of_row(row: &[Cell<'_>]) -> usize {
    row.iter().map(|cell| if let Cell::Bytes(bytes) = cell { 16 + bytes.len() } else { 8 }).sum()
}

pub struct BatchBuilder {
    config: Arc<Config>,
    zone: Tz,
    columns: Vec<ColumnBuilder>,
    kinds: Vec<RowKind>,
    bytes: usize,
}

impl BatchBuilder {
    pub fn new(config: &Arc<Config>, zone: Tz) -> Self {
        let columns = config.columns.iter().map(|column| ColumnBuilder::new(&column.ty)).collect();
        Self { config: Arc::clone(config), zone, columns, kinds: Vec::new(), bytes: 0 }
    }

    /// Counts a row as soon as it is begun, so it also tells whether a failed push has left half of one.
    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= FULL_ROWS || self.bytes >= FULL_BYTES
    }

    /// `time` is that of the binlog event in seconds, or 0 in the snapshot.
    pub fn push_change(
        &mut self,
        table: &Table,
        before: Option<&[Cell<'_>]>,
        after: Option<&[Cell<'_>]>,
        time: u32,
    ) -> Result<()> {
        let keeps_key = before.zip(after).is_some_and(|(old, new)| table.key.iter().all(|&at| old[at] == new[at]));
        let (retraction, addition) =
            if keeps_key { (RowKind::UpdateBefore, RowKind::UpdateAfter) } else { (RowKind::Delete, RowKind::Insert) };
        before.map_or(Ok(()), |row| self.push(table, retraction, row, time))?;
        after.map_or(Ok(()), |row| self.push(table, addition, row, time))
    }

    pub fn push(&mut self, table: &Table, kind: RowKind, row: &[Cell<'_>], time: u32) -> Result<()> {
        self.kinds.push(kind);
        self.bytes += size_of_row(row);
        for (index, (builder, output)) in self.columns.iter_mut().zip(&table.outputs).enumerate() {
            let pushed = match *output {
                Output::Field(at) => builder.push(&row[at], &table.fields[at], self.zone),
                Output::Missing => builder.push_null(),
                Output::Metadata(metadata) => {
                    builder.push(&metadata_cell(metadata, table, kind, time), metadata.field(), self.zone)
                }
            };
            if pushed.is_none() {
                return Err(self.misfit(table, row, index));
            }
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Changes> {
        let columns = self.columns.iter_mut().map(ColumnBuilder::finish).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.len()));
        let rows = RecordBatch::try_new_with_options(Arc::clone(&self.config.schema), columns, &options)?;
        self.bytes = 0;
        let kinds = self.kinds.drain(..);
        Ok(if self.config.is_changelog() { Changes::new(rows, kinds) } else { Changes::inserts(rows) })
    }

    #[cold]
    fn misfit(&self, table: &Table, row: &[Cell<'_>], index: usize) -> Error {
        let shown = |at: usize| {
            let field: &Field = &table.fields[at];
            text(&row[at], field, self.zone).unwrap_or(Cow::Borrowed("a value that is not valid text")).into_owned()
        };
        let declared = &self.config.columns[index];
        let value = if let Output::Field(at) = table.outputs[index] { shown(at) } else { "NULL".to_owned() };
        let key: Vec<String> = table.key.iter().map(|&at| shown(at)).collect();
        let place = if key.is_empty() { String::new() } else { format!(" in the row with key ({})", key.join(", ")) };
        Error::data(format_args!(
            "column `{}` of {} holds {value}{place}, which does not fit {}",
            declared.name, table.name, declared.ty
        ))
        .help("declare the column with a type that holds it")
    }
}

fn metadata_cell(metadata: Metadata, table: &Table, kind: RowKind, time: u32) -> Cell<'_> {
    Cell::Bytes(Cow::Borrowed(match metadata {
        Metadata::DatabaseName => table.name.database.as_bytes(),
        Metadata::TableName => table.name.table.as_bytes(),
        Metadata::RowKind => kind.symbol().as_bytes(),
        Metadata::OperationTime => {
            return Cell::Civil(DateTime::from_timestamp_secs(time.into()).unwrap_or_default().naive_utc().into());
        }
    }))
}
