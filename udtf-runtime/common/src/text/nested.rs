//! Any column as the print connector shows it: `[a, b]`, `{k=v}`, `+I[1, a]`.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};

use super::{Cell, Style, canonical, scalar, write_integer};
use crate::error::Result;

/// The writer of a column of any type.
pub fn display(array: &ArrayRef, style: Style) -> Result<Cell> {
    let array = &canonical(array)?;
    Ok(match array.data_type() {
        DataType::BinaryView => {
            let values = array.as_binary_view().clone();
            Cell::new(array, move |row, out| {
                write_all("[", values.value(row), ']', out, |byte, out| write_integer(byte.cast_signed(), out));
            })
        }
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            let (offsets, elements) = (list.offsets().clone(), display(list.values(), style)?);
            Cell::new(array, move |row, out| {
                let range = offsets[row] as usize..offsets[row + 1] as usize;
                write_all("[", range, ']', out, |index, out| elements.write(index, "null", out));
            })
        }
        DataType::Map(..) => {
            let map = array.as_map();
            let (offsets, hashes) = (map.offsets().clone(), java_hashes(map.keys())?);
            let (keys, values) = (display(map.keys(), style)?, display(map.values(), style)?);
            Cell::new(array, move |row, out| {
                let mut entries: Vec<usize> = (offsets[row] as usize..offsets[row + 1] as usize).collect();
                if let Some(hashes) = &hashes {
                    let buckets = (entries.len() * 4).div_ceil(3).next_power_of_two().max(16);
                    entries.sort_by_key(|&entry| (hashes[entry] ^ (hashes[entry] >> 16)) as usize % buckets);
                }
                write_all("{", entries, '}', out, |entry, out| {
                    keys.write(entry, "null", out);
                    out.push('=');
                    values.write(entry, "null", out);
                });
            })
        }
        DataType::Struct(_) => {
            let fields: Vec<Cell> =
                array.as_struct().columns().iter().map(|field| display(field, style)).collect::<Result<_>>()?;
            Cell::new(array, move |row, out| {
                write_all("+I[", &fields, ']', out, |field, out| field.write(row, "null", out));
            })
        }
        _ => scalar(array, style)?,
    })
}

fn write_all<T>(
    open: &str,
    items: impl IntoIterator<Item = T>,
    close: char,
    out: &mut String,
    write: impl Fn(T, &mut String),
) {
    out.push_str(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write(item, out);
    }
    out.push(close);
}

/// Java's `hashCode` of string and integer keys: Flink prints a map in the order of a `HashMap`.
fn java_hashes(keys: &ArrayRef) -> Result<Option<Vec<u32>>> {
    let keys = canonical(keys)?;
    Ok(match keys.data_type() {
        DataType::Utf8View => {
            let hash =
                |key: &str| key.encode_utf16().fold(0u32, |h, unit| h.wrapping_mul(31).wrapping_add(unit.into()));
            Some(keys.as_string_view().iter().map(|key| key.map_or(0, hash)).collect())
        }
        integer if integer.is_integer() => {
            let is_long = *integer == DataType::Int64;
            let hash = |&key: &i64| (if is_long { key ^ (key >> 32) } else { key }) as u32;
            Some(cast(&keys, &DataType::Int64)?.as_primitive::<Int64Type>().values().iter().map(hash).collect())
        }
        _ => None,
    })
}
