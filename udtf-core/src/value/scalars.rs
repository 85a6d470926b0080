//! The Rust types for non-nested SQL types.

use std::borrow::Cow;

use arrow_array::types::Date32Type;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};

use super::layout::Layout;
use super::sql::*;
use super::{ColumnOf, IntoValue, SqlValue, impl_single_column_row};
use crate::read::ScalarReader;
use crate::write::{Sink, WriteContext};
use crate::{Decimal, Result};

macro_rules! impl_scalar_parameters {
    ($($rust:ty, $at:ty: $sql:ident = |$value:ident| $convert:expr;)*) => {$(
        impl SqlValue for $rust {
            type At<'a> = $at;
            type Sql = $sql;
            const LAYOUT: Layout = Layout::Scalar { family: stringify!($sql), declared: None };

            fn is_all_valid(column: &ColumnOf<Self>) -> bool {
                column.values.is_all_valid()
            }

            fn check_value(column: &ColumnOf<Self>, index: usize) -> Result<()> {
                column.values.check_value(index)
            }

            #[inline(always)]
            fn read<'a>(column: &'a ColumnOf<Self>, index: usize) -> Self::At<'a> {
                let $value = column.values.get(index);
                $convert
            }
        }
    )*};
}

impl_scalar_parameters! {
    bool, bool: BOOLEAN = |value| value;
    i8, i8: TINYINT = |value| value;
    i16, i16: SMALLINT = |value| value;
    i32, i32: INT = |value| value;
    i64, i64: BIGINT = |value| value;
    f32, f32: FLOAT = |value| value;
    f64, f64: DOUBLE = |value| value;
    Decimal, Decimal: DECIMAL = |value| value;
    &str, &'a str: STRING = |text| text;
    String, String: STRING = |text| text.to_owned();
    Cow<'_, str>, Cow<'a, str>: STRING = |text| Cow::Borrowed(text);
    &[u8], &'a [u8]: BYTES = |bytes| bytes;
    Vec<u8>, Vec<u8>: BYTES = |bytes| bytes.to_vec();
    Cow<'_, [u8]>, Cow<'a, [u8]>: BYTES = |bytes| Cow::Borrowed(bytes);
    NaiveDate, NaiveDate: DATE = |date| date;
    NaiveTime, NaiveTime: TIME = |time| time;
    NaiveDateTime, NaiveDateTime: TIMESTAMP = |time| time;
    DateTime<Utc>, DateTime<Utc>: TIMESTAMP_LTZ = |time| time.and_utc();
}

macro_rules! impl_scalar_outputs {
    ($($rust:ty: $sql:ident = |$value:ident, $sink:ident, $context:pat_param| $write:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<N> IntoValue<$sql, N> for $rust {
            #[inline(always)]
            fn write(&self, $sink: &mut Sink<<$sql as Base>::Writer>, $context: &mut WriteContext) {
                let $value = self;
                $write
            }
        }

        impl_single_column_row!([] $rust);
    )*};
}

impl_scalar_outputs! {
    bool: BOOLEAN = |value, sink, _| sink.values.push(*value);
    i8: TINYINT = |value, sink, _| sink.values.push(*value);
    i16: SMALLINT = |value, sink, _| sink.values.push(*value);
    i32: INT = |value, sink, _| sink.values.push(*value);
    i64: BIGINT = |value, sink, _| sink.values.push(*value);
    f32: FLOAT = |value, sink, _| sink.values.push(*value);
    f64: DOUBLE = |value, sink, _| sink.values.push(*value);
    Decimal: DECIMAL = |value, sink, context| sink.try_push(value, context, |writer| writer.push(*value));
    str: STRING = |text, sink, context| sink.values.push(text, context);
    String: STRING = |text, sink, context| sink.values.push(text, context);
    char: STRING = |character, sink, context| sink.values.push(character.encode_utf8(&mut [0; 4]), context);
    NaiveDate: DATE = |date, sink, _| sink.values.push(Date32Type::from_naive_date(*date));
    NaiveTime: TIME = |time, sink, context| {
        sink.try_push(time, context, |writer| writer.push(time.num_seconds_from_midnight().into(), time.nanosecond()))
    };
    NaiveDateTime: TIMESTAMP = |time, sink, context| {
        sink.try_push(time, context, |writer| writer.push(time.and_utc().timestamp(), time.nanosecond()))
    };
    DateTime<Utc>: TIMESTAMP_LTZ = |time, sink, context| {
        sink.try_push(time, context, |writer| writer.push(time.timestamp(), time.nanosecond()))
    };
}

// `IntoRow` for these types comes from the sequence impls in `collections`.
macro_rules! impl_bytes_outputs {
    ($([$($generics:tt)*] $rust:ty),*) => {$(
        impl<N, $($generics)*> IntoValue<BYTES, N> for $rust {
            #[inline(always)]
            fn write(&self, sink: &mut Sink<<BYTES as Base>::Writer>, context: &mut WriteContext) {
                sink.values.push(self, context);
            }
        }
    )*};
}
impl_bytes_outputs!([] [u8], [] Vec<u8>, [const LENGTH: usize] [u8; LENGTH]);
