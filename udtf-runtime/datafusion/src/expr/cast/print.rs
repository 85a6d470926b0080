//! Casts to text.

use std::fmt::Write;
use std::ops::Range;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, DurationMillisecondType, IntervalYearMonthType};
use chrono_tz::Tz;
use udtf_common::text::{Cell, Decimals, Style, Times};
use udtf_common::{Result, text};
use udtf_core::schema::precision;
use udtf_core::types::TypeKind;

use super::Conversion;
use crate::expr::kernel::Args;
use crate::expr::types::{BYTES, MILLIS, MONTHS, STRING};

pub fn print(array: &ArrayRef, zone: Tz) -> Result<ArrayRef> {
    let cell = cell(array, zone)?;
    Args::of(array, &STRING).write(|row, out| Ok((!cell.is_null(row)).then(|| cell.write(row, "", out))))
}

fn cell(array: &ArrayRef, zone: Tz) -> Result<Cell> {
    let scalar = |array, times| text::scalar(array, Style { decimals: Decimals::Plain, times });
    Ok(match *array.data_type() {
        DataType::Boolean => {
            let values = array.as_boolean().clone();
            Cell::new(array, move |row, out| out.push_str(if values.value(row) { "TRUE" } else { "FALSE" }))
        }
        BYTES => {
            let values = array.as_binary_view().clone();
            Cell::new(array, move |row, out| out.push_str(&String::from_utf8_lossy(values.value(row))))
        }
        DataType::Timestamp(unit, Some(_)) => {
            cell(&Conversion::strict(zone).convert(array, &TypeKind::Timestamp(precision(unit)))?, zone)?
        }
        DataType::Timestamp(unit, None) => scalar(array, Times::Fixed(precision(unit)))?,
        MONTHS => {
            let values = array.as_primitive::<IntervalYearMonthType>().clone();
            Cell::new(array, move |row, out| {
                let (sign, months) = sign_and_size(values.value(row).into());
                _ = write!(out, "{sign}{}-{:02}", months / 12, months % 12);
            })
        }
        MILLIS => {
            let values = array.as_primitive::<DurationMillisecondType>().clone();
            Cell::new(array, move |row, out| {
                let (sign, millis) = sign_and_size(values.value(row));
                _ = write!(out, "{sign}{} ", millis / 86_400_000);
                let of_day = (millis % 86_400_000).cast_signed();
                text::write_time(of_day, arrow::datatypes::TimeUnit::Millisecond, Times::Fixed(3), out);
            })
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            let (offsets, elements) = (lists.offsets().clone(), cell(lists.values(), zone)?);
            Cell::new(array, move |row, out| {
                join(['[', ']'], span(&offsets, row), out, |index, out| elements.write(index, "NULL", out));
            })
        }
        DataType::Map(..) => {
            let maps = array.as_map();
            let (offsets, keys, values) =
                (maps.offsets().clone(), cell(maps.keys(), zone)?, cell(maps.values(), zone)?);
            Cell::new(array, move |row, out| {
                join(['{', '}'], span(&offsets, row), out, |index, out| {
                    keys.write(index, "NULL", out);
                    out.push('=');
                    values.write(index, "NULL", out);
                });
            })
        }
        DataType::Struct(_) => {
            let fields = array.as_struct().columns().iter().map(|field| cell(field, zone));
            let fields: Vec<Cell> = fields.collect::<Result<_>>()?;
            Cell::new(array, move |row, out| {
                join(['(', ')'], 0..fields.len(), out, |index, out| fields[index].write(row, "NULL", out));
            })
        }
        _ => scalar(array, Times::Sql)?,
    })
}

fn sign_and_size(value: i64) -> (char, u64) {
    (if value < 0 { '-' } else { '+' }, value.unsigned_abs())
}

fn span(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

fn join([open, close]: [char; 2], indices: Range<usize>, out: &mut String, write: impl Fn(usize, &mut String)) {
    out.push(open);
    for index in indices.clone() {
        if index > indices.start {
            out.push_str(", ");
        }
        write(index, out);
    }
    out.push(close);
}
