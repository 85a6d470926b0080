//! Marker types for SQL types. They are spelled as in SQL because compile errors show them. User code does not name
//! them.
#![expect(non_camel_case_types)]

use std::marker::PhantomData;

use arrow_array::types::StringViewType;
use arrow_array::types::{BinaryViewType, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

use super::{FieldsOf, StructWriter};
use crate::Decimal;
use crate::read::{self, Column, FieldColumns, Reader};
use crate::write::{self, FieldSinks, Sink, Writer};

/// A SQL type with its nullability.
pub trait Sql: 'static {
    /// The SQL type without its nullability.
    type Base: Base;
    /// [`Nullable`] or [`NeverNull`].
    type Nulls;
}

/// A SQL type, and how its columns are read and written.
pub trait Base: 'static {
    /// Reads an argument.
    type Reader: Reader;
    /// Builds output.
    type Writer: Writer;
    /// The columns of a function with this output.
    type Columns: Fields;
}

/// Marks a nullable type.
pub struct Nullable;
/// Marks a `NOT NULL` type.
pub struct NeverNull;

/// Implemented only for [`Nullable`].
#[diagnostic::on_unimplemented(
    message = "an `Option` or `Null` cannot be written to a NOT NULL output",
    label = "this may be NULL",
    note = "collect the value itself, or remove NOT NULL from `output`; the keys of a MAP are never NULL"
)]
pub trait AllowsNull {}

#[diagnostic::do_not_recommend]
impl AllowsNull for Nullable {}

/// `T NOT NULL`
pub struct NOT_NULL<T>(PhantomData<T>);

impl<T: Sql> Sql for NOT_NULL<T> {
    type Base = T::Base;
    type Nulls = NeverNull;
}

macro_rules! define_sql_types {
    ($($name:ident $(<$($inner:ident: $bound:ident),*>)?: $reader:ty, $writer:ty, $columns:ty;)*) => {$(
        #[doc = concat!("`", stringify!($name), "`")]
        pub struct $name$(<$($inner),*>(PhantomData<($($inner,)*)>))?;

        impl$(<$($inner: $bound),*>)? Sql for $name$(<$($inner),*>)? {
            type Base = Self;
            type Nulls = Nullable;
        }

        impl$(<$($inner: $bound),*>)? Base for $name$(<$($inner),*>)? {
            type Reader = $reader;
            type Writer = $writer;
            type Columns = $columns;
        }
    )*};
}

type ReaderOf<T> = <<T as Sql>::Base as Base>::Reader;
type WriterOf<T> = <<T as Sql>::Base as Base>::Writer;

define_sql_types! {
    BOOLEAN: read::BooleanReader, write::BooleanWriter, (Self, ());
    TINYINT: read::NumberReader<Int8Type>, write::NumberWriter<Int8Type>, (Self, ());
    SMALLINT: read::NumberReader<Int16Type>, write::NumberWriter<Int16Type>, (Self, ());
    INT: read::NumberReader<Int32Type>, write::NumberWriter<Int32Type>, (Self, ());
    BIGINT: read::NumberReader<Int64Type>, write::NumberWriter<Int64Type>, (Self, ());
    FLOAT: read::NumberReader<Float32Type>, write::NumberWriter<Float32Type>, (Self, ());
    DOUBLE: read::NumberReader<Float64Type>, write::NumberWriter<Float64Type>, (Self, ());
    DECIMAL: read::ConvertingReader<Decimal>, write::DecimalWriter, (Self, ());
    STRING: read::BytesReader<true>, write::ViewWriter<StringViewType>, (Self, ());
    BYTES: read::BytesReader<false>, write::ViewWriter<BinaryViewType>, (Self, ());
    DATE: read::ConvertingReader<NaiveDate>, write::NumberWriter<arrow_array::types::Date32Type>, (Self, ());
    TIME: read::ConvertingReader<NaiveTime>, write::TemporalWriter, (Self, ());
    TIMESTAMP: read::ConvertingReader<NaiveDateTime>, write::TemporalWriter, (Self, ());
    TIMESTAMP_LTZ: read::ConvertingReader<NaiveDateTime>, write::TemporalWriter, (Self, ());
    ARRAY<E: Sql>: read::ListReader<ReaderOf<E>>, write::ListWriter<WriterOf<E>>, (Self, ());
    MAP<K: Sql, V: Sql>: read::MapReader<ReaderOf<K>, ReaderOf<V>>, write::MapWriter<WriterOf<K>, WriterOf<V>>, (Self, ());
    ROW<F: Fields>: read::StructReader<F::Columns>, StructWriter<F>, F;
}

/// The field types of a row, as the type-level list `(first, (second, ()))`, which has no length limit.
pub trait Fields: 'static {
    /// The field readers, as a type-level list.
    type Columns: FieldColumns;
    /// The field writers, as a type-level list.
    type Sinks: FieldSinks;
}

impl Fields for () {
    type Columns = ();
    type Sinks = ();
}

impl<T: Sql, Rest: Fields> Fields for (T, Rest) {
    type Columns = (Column<ReaderOf<T>>, Rest::Columns);
    type Sinks = (Sink<WriterOf<T>>, Rest::Sinks);
}

/// The fields of a row that may be written as a bare value.
pub trait OneColumn: Fields {
    /// The column's type.
    type Only: Sql;

    /// The column's writer.
    fn get_only_sink(sinks: &mut Self::Sinks) -> &mut Sink<WriterOf<Self::Only>>;
}

impl<T: Sql> OneColumn for (T, ()) {
    type Only = T;

    #[inline(always)]
    fn get_only_sink(sinks: &mut Self::Sinks) -> &mut Sink<WriterOf<T>> {
        &mut sinks.0
    }
}

/// The type of the one column of the shape `S`.
pub type OnlyBase<S> = <<FieldsOf<S> as OneColumn>::Only as Sql>::Base;
/// The nullability of the single column of the shape `S`.
pub type OnlyNulls<S> = <<FieldsOf<S> as OneColumn>::Only as Sql>::Nulls;
