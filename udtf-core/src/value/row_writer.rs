//! Builds `ROW` values and output rows, whose sinks are determined by the field types `F`.

use std::sync::Arc;

use arrow_array::{ArrayRef, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use udtf_types::{RowField, TypeKind};

use super::layout::check_field_names;
use super::sql::Fields;
use crate::schema;
use crate::write::{FieldSinks, WriteContext, Writer};

/// Builds `ROW`.
pub struct StructWriter<F: Fields> {
    row: RowSinks<F>,
    count: usize,
    fields: arrow_schema::Fields,
}

impl<F: Fields> StructWriter<F> {
    /// Starts a row, and returns the sinks to which the caller must write its fields.
    #[inline(always)]
    pub fn next_row(&mut self) -> &mut RowSinks<F> {
        self.count += 1;
        &mut self.row
    }
}

impl<F: Fields> Writer for StructWriter<F> {
    fn new(kind: &TypeKind, column: &str) -> Self {
        let (TypeKind::Row(fields), DataType::Struct(arrow_fields)) = (kind, schema::arrow_type(kind)) else {
            unreachable!("{kind} is not a ROW")
        };
        Self { row: RowSinks::new(fields, Some(column), &|_| true), count: 0, fields: arrow_fields }
    }

    #[inline]
    fn count(&self) -> usize {
        self.count
    }

    fn reserve(&mut self, additional: usize) {
        self.row.fields.reserve(additional);
    }

    fn push_placeholder(&mut self) {
        self.next_row().fields.push_placeholder();
    }

    fn truncate(&mut self, length: usize) {
        self.count = self.count.min(length);
        self.row.fields.truncate(length);
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        let mut columns = Vec::new();
        self.row.fields.finish(&mut columns);
        self.count = 0;
        Arc::new(StructArray::new(self.fields.clone(), columns, nulls))
    }
}

/// The columns of a function's output, or the fields of a nested row.
pub struct RowSinks<F: Fields> {
    /// The sink of each field, as the type-level list `(first, (second, ()))`.
    pub fields: F::Sinks,
    names: Vec<String>,
    /// The field names of the last struct that passed the name check.
    verified_names: &'static [&'static str],
}

impl<F: Fields> RowSinks<F> {
    pub(crate) fn new(fields: &[RowField], parent: Option<&str>, is_projected: &dyn Fn(usize) -> bool) -> Self {
        let names = fields.iter().map(|field| field.name.clone()).collect();
        Self { fields: F::Sinks::build(fields, 0, parent, is_projected), names, verified_names: &[] }
    }

    /// Fails the call unless `names` equal this row's field names. A tuple shape has no names to check at compile time.
    #[inline(always)]
    pub fn check_names(&mut self, names: &'static [&'static str], context: &mut WriteContext) {
        if !std::ptr::eq(self.verified_names, names) {
            self.verify_names(names, context);
        }
    }

    #[cold]
    fn verify_names(&mut self, names: &'static [&'static str], context: &mut WriteContext) {
        match check_field_names(names, &self.names.iter().map(String::as_str).collect::<Vec<_>>(), "output") {
            Some(message) => context.fail(message.as_str()),
            None => self.verified_names = names,
        }
    }
}
