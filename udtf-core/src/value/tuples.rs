//! The Rust types for `ROW`.

use super::layout::Layout;
use super::sql::{Base, Fields, ROW, Sql};
use super::{ColumnOf, FieldsOf, IntoFields, IntoRow, IntoValue, RowSinks, SqlValue};
use crate::Result;
use crate::write::{Sink, WriteContext};

/// A struct that is a `ROW`. Derive it; see [the derive macro](macro@crate::Row).
pub trait Row: SqlValue {
    /// The names of its columns.
    const COLUMNS: &'static [&'static str];
}

macro_rules! type_list {
    () => { () };
    ($first:ty $(, $rest:ty)*) => { ($first, type_list!($($rest),*)) };
}

macro_rules! impl_tuple {
    ($($V:ident $S:ident $index:tt)*) => {
        impl<$($V: SqlValue),*> SqlValue for ($($V,)*) {
            type At<'a> = ($($V::At<'a>,)*);
            type Sql = ROW<type_list!($($V::Sql),*)>;
            const LAYOUT: Layout = Layout::Tuple(&[$($V::LAYOUT),*]);

            fn is_all_valid(column: &ColumnOf<Self>) -> bool {
                let rest = &column.values.fields;
                $(let (field, rest) = rest; if !$V::is_all_valid_nested(field) { return false; })*
                let () = rest;
                true
            }

            fn check_value(column: &ColumnOf<Self>, index: usize) -> Result<()> {
                let rest = &column.values.fields;
                $(let (field, rest) = rest; $V::check_nested_value(field, index, concat!("the field .", $index))?;)*
                let () = rest;
                Ok(())
            }

            #[inline(always)]
            #[expect(non_snake_case)]
            fn read<'a>(column: &'a ColumnOf<Self>, index: usize) -> Self::At<'a> {
                let rest = &column.values.fields;
                $(let ($S, rest) = rest;)*
                let () = rest;
                ($($V::read($S, index),)*)
            }
        }

        impl<$($V: IntoValue<$S::Base, $S::Nulls>, $S: Sql),*> IntoFields<type_list!($($S),*)> for ($($V,)*) {
            #[inline(always)]
            fn write_fields(&self, row: &mut RowSinks<type_list!($($S),*)>, context: &mut WriteContext) {
                let rest = &mut row.fields;
                $(let (field, rest) = rest; field.write_value(&self.$index, context);)*
                let () = rest;
            }
        }

        impl<F: Fields, N, $($V),*> IntoValue<ROW<F>, N> for ($($V,)*)
        where
            Self: IntoFields<F>,
        {
            #[inline(always)]
            fn write(&self, sink: &mut Sink<<ROW<F> as Base>::Writer>, context: &mut WriteContext) {
                self.write_fields(sink.values.next_row(), context);
            }
        }

        impl<$($V: IntoValue<<$S::Sql as Sql>::Base, <$S::Sql as Sql>::Nulls>, $S: SqlValue),*> IntoRow<($($S,)*)>
            for ($($V,)*)
        {
            #[inline(always)]
            fn write_row(&self, row: &mut RowSinks<FieldsOf<($($S,)*)>>, context: &mut WriteContext) {
                self.write_fields(row, context);
            }
        }
    };
}

macro_rules! impl_tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $V:ident $S:ident $index:tt $($rest:tt)*) => {
        impl_tuple!($($done)* $V $S $index);
        impl_tuples!([$($done)* $V $S $index] $($rest)*);
    };
}

impl_tuples!([]
    V0 S0 0 V1 S1 1 V2 S2 2 V3 S3 3 V4 S4 4 V5 S5 5 V6 S6 6 V7 S7 7 V8 S8 8 V9 S9 9 V10 S10 10 V11 S11 11
    V12 S12 12 V13 S13 13 V14 S14 14 V15 S15 15 V16 S16 16 V17 S17 17 V18 S18 18 V19 S19 19 V20 S20 20 V21 S21 21
    V22 S22 22 V23 S23 23 V24 S24 24
);
