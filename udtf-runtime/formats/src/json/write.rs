//! Rows as JSON objects, one on each line.

use std::fmt::Write;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Fields};
use udtf_common::changes::Changes;
use udtf_common::text::{Cell, Style};
use udtf_common::{Result, text};

use crate::{Encoder, Line};

#[derive(Clone, Copy, Debug)]
pub struct JsonEncoder {
    pub style: Style,
    pub omit_nulls: bool,
}

impl JsonEncoder {
    pub fn new(style: Style) -> Self {
        Self { style, omit_nulls: false }
    }

    /// The writer of a column as JSON values.
    pub fn cell(&self, array: &ArrayRef) -> Result<Cell> {
        let array = &text::canonical(array)?;
        Ok(match array.data_type() {
            DataType::Utf8View => {
                let values = array.as_string_view().clone();
                Cell::new(array, move |row, out| write_string(values.value(row), out))
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                let (offsets, elements) = (list.offsets().clone(), self.cell(list.values())?);
                Cell::new(array, move |row, out| {
                    out.push('[');
                    for index in offsets[row]..offsets[row + 1] {
                        elements.write(index as usize, "null", out);
                        out.push(',');
                    }
                    close(']', out);
                })
            }
            DataType::Map(..) => {
                let map = array.as_map();
                let (offsets, keys, values) = (map.offsets().clone(), self.cell(map.keys())?, self.cell(map.values())?);
                Cell::new(array, move |row, out| {
                    out.push('{');
                    for index in offsets[row]..offsets[row + 1] {
                        let start = out.len();
                        keys.write(index as usize, "null", out);
                        if !out[start..].starts_with('"') {
                            write_string(&out.split_off(start), out);
                        }
                        out.push(':');
                        values.write(index as usize, "null", out);
                        out.push(',');
                    }
                    close('}', out);
                })
            }
            DataType::Struct(fields) => Cell::new(array, self.object(fields, array.as_struct().columns())?),
            DataType::Float32 | DataType::Float64 => {
                let value = text::scalar(array, self.style)?;
                Cell::new(array, move |row, out| {
                    let start = out.len();
                    value.write(row, "", out);
                    // JSON has no number for NaN or Infinity.
                    if out.ends_with(['N', 'y']) {
                        out.insert(start, '"');
                        out.push('"');
                    }
                })
            }
            bare if bare.is_numeric() || *bare == DataType::Boolean => text::scalar(array, self.style)?,
            _ => {
                let value = text::scalar(array, self.style)?;
                Cell::new(array, move |row, out| {
                    out.push('"');
                    value.write(row, "", out);
                    out.push('"');
                })
            }
        })
    }

    fn object(&self, fields: &Fields, columns: &[ArrayRef]) -> Result<impl Fn(usize, &mut String) + use<>> {
        let mut members = Vec::new();
        for (field, column) in fields.iter().zip(columns) {
            let mut key = String::new();
            write_string(field.name(), &mut key);
            members.push((key + ":", self.cell(column)?));
        }
        let omit_nulls = self.omit_nulls;
        Ok(move |row, out: &mut String| {
            out.push('{');
            for (key, value) in &members {
                if !(omit_nulls && value.is_null(row)) {
                    out.push_str(key);
                    value.write(row, "null", out);
                    out.push(',');
                }
            }
            close('}', out);
        })
    }
}

impl Encoder for JsonEncoder {
    fn bind(&self, changes: &Changes) -> Result<Line> {
        let object = self.object(changes.rows.schema_ref().fields(), changes.rows.columns())?;
        Ok(Box::new(move |row, out| {
            object(row, out);
            out.push('\n');
        }))
    }
}

/// Ends an array or an object, in place of the comma after its last member.
#[inline]
pub(super) fn close(bracket: char, out: &mut String) {
    if out.ends_with(',') {
        out.pop();
    }
    out.push(bracket);
}

pub(super) fn write_string(mut text: &str, out: &mut String) {
    let needs_escape = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
    out.push('"');
    // The first pass has no early exit, so that it is vectorised.
    if text.bytes().fold(false, |found, byte| found | needs_escape(byte)) {
        while let Some(at) = text.bytes().position(needs_escape) {
            out.push_str(&text[..at]);
            out.push('\\');
            match text.as_bytes()[at] {
                b'\n' => out.push('n'),
                b'\r' => out.push('r'),
                b'\t' => out.push('t'),
                byte @ (b'"' | b'\\') => out.push(char::from(byte)),
                byte => _ = write!(out, "u{byte:04X}"),
            }
            text = &text[at + 1..];
        }
    }
    out.push_str(text);
    out.push('"');
}
