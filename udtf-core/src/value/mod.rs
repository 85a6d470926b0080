//! Maps Rust types to SQL types, for arguments and for output.

mod collections;
pub(crate) mod dynamic;
pub mod layout;
mod list;
mod row_writer;
mod scalars;
pub mod sql;
mod tuples;

use std::marker::PhantomData;

pub use list::{List, ListIter, Map, MapIter};
pub use row_writer::{RowSinks, StructWriter};
pub use tuples::Row;

use self::layout::Layout;
use self::sql::{AllowsNull, Base, Fields, NOT_NULL, Sql};
use crate::Result;
use crate::read::Column;
use crate::write::{Sink, WriteContext, Writer};

/// The input column from which values of the Rust type `T` are read.
pub type ColumnOf<T> = Column<<<<T as SqlValue>::Sql as Sql>::Base as Base>::Reader>;
/// The output columns of the shape `S`.
pub type FieldsOf<S> = <<<S as SqlValue>::Sql as Sql>::Base as Base>::Columns;

/// A Rust type that has a SQL type: a parameter, a field of a [`Row`], or the shape of a [`Collector`](crate::Collector).
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no SQL type",
    label = "not a type that a table function can take or emit",
    note = "SQL integers are signed: i8 is TINYINT, i16 SMALLINT, i32 INT and i64 BIGINT",
    note = "the other types are bool, f32, f64, Decimal, &str, String, &[u8], Vec<u8>, chrono's NaiveDate, NaiveTime, \
            NaiveDateTime and DateTime<Utc>, List, Vec, Map, HashMap, BTreeMap, tuples, structs with \
            `#[derive(Row)]`, and an Option of any of them"
)]
pub trait SqlValue: Sized {
    /// This type, borrowing from input that lives for `'a`.
    type At<'a>;
    #[doc(hidden)]
    type Sql: Sql;
    #[doc(hidden)]
    const LAYOUT: Layout;

    /// Returns true if [`Self::check_value`] passes for every non-NULL element of `column`.
    #[doc(hidden)]
    fn is_all_valid(column: &ColumnOf<Self>) -> bool;

    /// Returns an error if this type cannot represent the non-NULL element at `index`.
    #[doc(hidden)]
    fn check_value(column: &ColumnOf<Self>, index: usize) -> Result<()>;

    /// Reads the element at `index`. It must have passed [`Self::check_value`], and may be NULL only for an `Option`.
    #[doc(hidden)]
    fn read<'a>(column: &'a ColumnOf<Self>, index: usize) -> Self::At<'a>;

    /// Like [`Self::is_all_valid`], for a child of an array, map or row, where a NULL does not skip the call.
    #[doc(hidden)]
    fn is_all_valid_nested(column: &ColumnOf<Self>) -> bool {
        (Self::LAYOUT.is_optional() || !column.has_nulls()) && Self::is_all_valid(column)
    }

    /// Like [`Self::check_value`], for a child of an array, map or row. `description` names the child in errors.
    #[doc(hidden)]
    fn check_nested_value(column: &ColumnOf<Self>, index: usize, description: &str) -> Result<()> {
        if !column.is_null(index) {
            return Self::check_value(column, index);
        }
        if Self::LAYOUT.is_optional() {
            return Ok(());
        }
        let rust_type = strip_module_paths(std::any::type_name::<Self>());
        Err(format!("{description} is NULL, which `{rust_type}` cannot hold; declare it as `Option<{rust_type}>`")
            .into())
    }
}

fn strip_module_paths(name: &str) -> String {
    let segments = name.split_inclusive(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
    segments.filter_map(|segment| segment.rsplit("::").next()).collect()
}

/// A Rust value that can be written to a column with the SQL type `T` and the nullability `N`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value of the SQL type `{T}`",
    label = "the output has `{T}` here",
    note = "there are no implicit conversions: TINYINT is i8, SMALLINT i16, INT i32, BIGINT i64, FLOAT f32, \
            DOUBLE f64 and STRING &str or String",
    note = "convert the value, as in `i32::try_from(n)?`, or change the type in `output`"
)]
pub trait IntoValue<T: Base, N> {
    #[doc(hidden)]
    fn write(&self, sink: &mut Sink<T::Writer>, context: &mut WriteContext);
}

impl<W: Writer> Sink<W> {
    /// Writes `value` if this column is projected.
    #[inline(always)]
    pub fn write_value<T: Base<Writer = W>, N, V: IntoValue<T, N> + ?Sized>(
        &mut self,
        value: &V,
        context: &mut WriteContext,
    ) {
        if self.is_projected() {
            value.write(self, context);
        }
    }
}

/// A value that [`Collector::collect`](crate::Collector::collect) takes for the shape `S`.
///
/// That is a tuple with a value for each column, a struct with `#[derive(Row)]`, or a bare value for one column.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a row of this function's output",
    label = "the columns are `{S}`",
    note = "a row is a tuple with one value for each column, a struct with `#[derive(Row)]`, or for one column its value",
    note = "there are no implicit conversions: INT takes an i32 and BIGINT an i64, as in `i32::try_from(n)?`"
)]
pub trait IntoRow<S: SqlValue> {
    #[doc(hidden)]
    fn write_row(&self, row: &mut RowSinks<FieldsOf<S>>, context: &mut WriteContext);
}

/// A tuple or struct that has a value for each of the fields `F`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not have one field for each column of the ROW",
    label = "the number of fields differs from `output`",
    note = "give it the same fields as the ROW in `output`, in the same order"
)]
pub trait IntoFields<F: Fields> {
    /// Writes one value to each field.
    fn write_fields(&self, row: &mut RowSinks<F>, context: &mut WriteContext);
}

/// A literal NULL, for any nullable column. A bare `None` has no type that Rust could infer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Null;

/// A `NOT NULL` column in a shape: `ROW<id INT NOT NULL, s STRING>` is `Collector<(NotNull<i32>, String)>`.
pub struct NotNull<T>(PhantomData<T>);

impl<T: SqlValue> SqlValue for NotNull<T> {
    type At<'a> = T::At<'a>;
    type Sql = NOT_NULL<T::Sql>;
    const LAYOUT: Layout = Layout::NotNull(&T::LAYOUT);

    fn is_all_valid(column: &ColumnOf<Self>) -> bool {
        T::is_all_valid(column)
    }

    fn check_value(column: &ColumnOf<Self>, index: usize) -> Result<()> {
        T::check_value(column, index)
    }

    fn read<'a>(column: &'a ColumnOf<Self>, index: usize) -> Self::At<'a> {
        T::read(column, index)
    }
}

#[diagnostic::do_not_recommend]
impl<T: SqlValue> SqlValue for Option<T> {
    type At<'a> = Option<T::At<'a>>;
    type Sql = T::Sql;
    const LAYOUT: Layout = Layout::Optional(&T::LAYOUT);

    fn is_all_valid(column: &ColumnOf<Self>) -> bool {
        T::is_all_valid(column)
    }

    fn check_value(column: &ColumnOf<Self>, index: usize) -> Result<()> {
        T::check_value(column, index)
    }

    #[inline(always)]
    fn read<'a>(column: &'a ColumnOf<Self>, index: usize) -> Self::At<'a> {
        if column.is_null(index) { None } else { Some(T::read(column, index)) }
    }
}

impl<T: Base, N: AllowsNull, V: IntoValue<T, N>> IntoValue<T, N> for Option<V> {
    #[inline(always)]
    fn write(&self, sink: &mut Sink<T::Writer>, context: &mut WriteContext) {
        match self {
            Some(value) => value.write(sink, context),
            None => sink.push_null(context),
        }
    }
}

impl<T: Base, N: AllowsNull> IntoValue<T, N> for Null {
    #[inline(always)]
    fn write(&self, sink: &mut Sink<T::Writer>, context: &mut WriteContext) {
        sink.push_null(context);
    }
}

macro_rules! impl_for_pointers {
    ($($pointer:ty $(where $bound:path)?),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Base, N, V: IntoValue<T, N> + ?Sized $(+ $bound)?> IntoValue<T, N> for $pointer {
            #[inline(always)]
            fn write(&self, sink: &mut Sink<T::Writer>, context: &mut WriteContext) {
                (**self).write(sink, context);
            }
        }

        #[diagnostic::do_not_recommend]
        impl<S: SqlValue, V: IntoRow<S> + ?Sized $(+ $bound)?> IntoRow<S> for $pointer {
            #[inline(always)]
            fn write_row(&self, row: &mut RowSinks<FieldsOf<S>>, context: &mut WriteContext) {
                (**self).write_row(row, context);
            }
        }
    )*};
}
impl_for_pointers!(&V, Box<V>, std::rc::Rc<V>, std::sync::Arc<V>, std::borrow::Cow<'_, V> where ToOwned);

/// Implements `IntoRow` for a bare value as a one-column row. A blanket impl would overlap with the tuple impls.
macro_rules! impl_single_column_row {
    ($([$($generics:tt)*] $value:ty),* $(,)?) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)* S: $crate::SqlValue> $crate::IntoRow<S> for $value
        where
            $crate::value::FieldsOf<S>: $crate::value::sql::OneColumn,
            Self: $crate::IntoValue<$crate::value::sql::OnlyBase<S>, $crate::value::sql::OnlyNulls<S>>,
        {
            #[inline(always)]
            fn write_row(
                &self,
                row: &mut $crate::value::RowSinks<$crate::value::FieldsOf<S>>,
                context: &mut $crate::write::WriteContext,
            ) {
                <$crate::value::FieldsOf<S> as $crate::value::sql::OneColumn>::get_only_sink(&mut row.fields).write_value(self, context);
            }
        }
    )*};
}
use impl_single_column_row;

impl_single_column_row!([V,] Option<V>, [] Null);
