//! Rows as bytes: the form in which they are buffered, compared, kept as state and bound to statements.
//!
//! A row is its values, key first. A value is a tag, a 32-bit length unless it is NULL, and that many bytes.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, Float64Array, Int64Array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType;
use arrow::util::display::FormatOptions;
use bytes::{Buf, BufMut};
use mysql_async::Value;
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};

use super::target::{Slot, Target};
use crate::catalog::Kind;
use crate::client::joined;

const NULL: u8 = 0;
const INTEGER: u8 = 1;
const DOUBLE: u8 = 2;
const BYTES: u8 = 3;

#[derive(Default)]
pub struct Rows {
    bytes: Vec<u8>,
    /// Where each row ends, and whether it is a retraction.
    ends: Vec<(usize, bool)>,
    has_retractions: bool,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn has_retractions(&self) -> bool {
        self.has_retractions
    }

    /// The range of the rows' first values, if all are integers and none is retracted.
    pub fn leading_integers(&self) -> Option<RangeInclusive<i64>> {
        self.iter().try_fold(None::<RangeInclusive<i64>>, |range, (row, is_retraction)| {
            let Value::Int(number) = value(parts(row).next().filter(|_| !is_retraction)?) else { return None };
            Some(Some(range.map_or(number..=number, |range| number.min(*range.start())..=number.max(*range.end()))))
        })?
    }

    pub fn truncate(&mut self, rows: usize) {
        self.ends.truncate(rows);
        self.bytes.truncate(self.ends.last().map_or(0, |&(end, _)| end));
    }

    /// Each row, and whether it is a retraction.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&[u8], bool)> {
        self.ends.iter().enumerate().map(|(index, &(end, is_retraction))| {
            (&self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before].0)..end], is_retraction)
        })
    }

    pub fn extend(&mut self, changes: &Changes, target: &Target) -> Result<()> {
        let columns = target.slots.iter().map(|slot| Values::new(changes.rows.column(slot.declared), slot));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        for row in 0..changes.rows.num_rows() {
            for (values, slot) in columns.iter().zip(&target.slots) {
                values.write(row, slot, &mut self.bytes)?;
            }
            let is_retraction = changes.kind(row).is_retraction();
            self.has_retractions |= is_retraction;
            self.ends.push((self.bytes.len(), is_retraction));
        }
        Ok(())
    }
}

enum Values {
    Integer(Int64Array),
    Double(Float64Array),
    /// Also decimals and times, as text.
    Bytes(BinaryViewArray),
}

impl Values {
    fn new(array: &ArrayRef, slot: &Slot) -> Result<Self> {
        let format_options = FormatOptions::new().with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.f"));
        let cast = |array: &ArrayRef, to| {
            cast_with_options(array, &to, &CastOptions { safe: false, format_options: format_options.clone() })
        };
        let array =
            if array.data_type() == &DataType::Boolean { cast(array, DataType::Int8)? } else { Arc::clone(array) };
        // A number in a WHERE clause would match `'05'` and `'5x'` too, and would pick an ENUM's label by its place.
        let takes_text = matches!(slot.column.kind, Kind::Text { .. } | Kind::Binary { .. } | Kind::Json);
        let is_label = matches!(slot.column.kind, Kind::Enum { .. } | Kind::Set { .. }) && slot.is_key;
        Ok(match array.data_type() {
            ty if ty.is_integer() && !takes_text && !is_label => {
                Self::Integer(cast(&array, DataType::Int64)?.as_primitive().clone())
            }
            ty if ty.is_floating() && matches!(slot.column.kind, Kind::Float | Kind::Double) => {
                Self::Double(cast(&array, DataType::Float64)?.as_primitive().clone())
            }
            DataType::BinaryView => Self::Bytes(array.as_binary_view().clone()),
            _ => Self::Bytes(cast(&array, DataType::Utf8View)?.as_string_view().clone().to_binary_view()),
        })
    }

    fn write(&self, row: usize, slot: &Slot, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Integer(values) if values.is_valid(row) => put(out, INTEGER, &values.value(row).to_le_bytes()),
            Self::Double(values) if values.is_valid(row) => {
                let number = values.value(row);
                if !number.is_finite() {
                    return Err(misfit(slot, number));
                }
                // Adding zero makes -0.0 the same key as 0.0.
                put(out, DOUBLE, &(number + 0.0).to_le_bytes());
            }
            Self::Bytes(values) if values.is_valid(row) => put_bytes(values.value(row), slot, out)?,
            _ => out.push(NULL),
        }
        Ok(())
    }
}

fn put_bytes(mut bytes: &[u8], slot: &Slot, out: &mut Vec<u8>) -> Result<()> {
    match slot.column.kind {
        // The server rounds these without a word.
        Kind::Integer { .. } | Kind::Year if has_more_fraction(bytes, 0) => {
            return Err(misfit(slot, String::from_utf8_lossy(bytes)));
        }
        Kind::Time { precision } | Kind::DateTime { precision } | Kind::Timestamp { precision }
            if has_more_fraction(bytes, precision.into()) =>
        {
            return Err(misfit(slot, String::from_utf8_lossy(bytes)));
        }
        // A key is written as it will be stored, so that it can be found again.
        Kind::Text { fixed: true, .. } if slot.is_key => bytes = without_trailing(bytes, b" "),
        Kind::Binary { length, fixed: true } if slot.is_key && (bytes.len() as u64) < length => {
            put(out, BYTES, &[bytes, &vec![0; length as usize - bytes.len()]].concat());
            return Ok(());
        }
        _ => {}
    }
    put(out, BYTES, bytes);
    Ok(())
}

/// Whether a number or a time has more than `digits` digits after its point, other than zeros.
fn has_more_fraction(text: &[u8], digits: usize) -> bool {
    let mut parts = text.splitn(2, |byte| byte.eq_ignore_ascii_case(&b'e'));
    let (mantissa, exponent) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let exponent: isize = str::from_utf8(exponent).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
    let point = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len());
    let significant = mantissa.iter().rposition(|byte| (b'1'..=b'9').contains(byte));
    significant.is_some_and(|last| {
        let place = last.cast_signed() - point.cast_signed() + isize::from(last < point);
        place.saturating_sub(exponent) > digits.cast_signed()
    })
}

pub fn without_trailing<'a>(mut bytes: &'a [u8], padding: &[u8]) -> &'a [u8] {
    while let Some(shorter) = bytes.strip_suffix(padding).filter(|_| !padding.is_empty()) {
        bytes = shorter;
    }
    bytes
}

fn misfit(slot: &Slot, value: impl std::fmt::Display) -> Error {
    Error::data(format_args!("column `{}` is {}, which cannot hold {value}", slot.column.name, slot.column.type_name))
        .help("widen the column, or cast the value in the query")
}

fn put(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    out.push(tag);
    out.put_u32_le(bytes.len() as u32);
    out.extend_from_slice(bytes);
}

/// The values of a row, each still encoded.
pub fn parts(mut row: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (&tag, mut rest) = row.split_first()?;
        let length = if tag == NULL { 1 } else { 5 + rest.try_get_u32_le().ok()? as usize };
        row.split_off(..length)
    })
}

/// The first `count` values of a row.
pub fn leading(row: &[u8], count: usize) -> &[u8] {
    &row[..parts(row).take(count).map(<[u8]>::len).sum()]
}

pub fn value(part: &[u8]) -> Value {
    let mut bytes = part.get(5..).unwrap_or_default();
    match part[0] {
        INTEGER => bytes.try_get_i64_le().ok().into(),
        DOUBLE => bytes.try_get_f64_le().ok().into(),
        BYTES => bytes.into(),
        _ => Value::NULL,
    }
}

/// Values for a message.
pub fn shown(row: &[u8]) -> String {
    format!("({})", joined(parts(row).map(|part| value(part).as_sql(false)), ", "))
}

#[cfg(test)]
mod tests {
    use super::has_more_fraction;

    #[test]
    fn fractions_that_would_be_rounded() {
        for (text, digits, expected) in [
            ("120", 0, false),
            ("12.000", 0, false),
            ("-0.01", 0, true),
            ("1.5e1", 0, false),
            ("1e-7", 0, true),
            ("100e-2", 0, false),
            ("2024-03-01 09:00:01", 0, false),
            ("2024-03-01 09:00:01.120", 2, false),
            ("09:00:01.123", 2, true),
        ] {
            assert_eq!(has_more_fraction(text.as_bytes(), digits), expected, "{text}");
        }
    }
}
