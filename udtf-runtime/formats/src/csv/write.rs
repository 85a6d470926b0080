//! Rows as CSV.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use udtf_common::changes::Changes;
use udtf_common::text::{Cell, Style};
use udtf_common::{Error, Result, text};

use super::Dialect;
use crate::{Encoder, Line, excerpt, json};

#[derive(Clone, Debug)]
pub struct CsvEncoder {
    pub dialect: Dialect,
    pub header: String,
    pub style: Style,
    /// Joins the parts of an array or a row, as in Flink. Without it they are written as JSON.
    pub element_delimiter: Option<String>,
    pub null: String,
}

impl CsvEncoder {
    /// RFC 4180, for programs other than Flink.
    pub fn plain() -> Self {
        Self {
            dialect: Dialect::default(),
            header: String::new(),
            style: Style::PLAIN,
            element_delimiter: None,
            null: String::new(),
        }
    }

    fn cell(&self, array: &ArrayRef) -> Result<Cell> {
        let array = &text::canonical(array)?;
        let null = self.null.clone();
        Ok(match (array.data_type(), self.element_delimiter.clone()) {
            (DataType::List(_), Some(delimiter)) => {
                let list = array.as_list::<i32>();
                let (offsets, elements) = (list.offsets().clone(), self.cell(list.values())?);
                let rows = (0..list.len()).filter(|&row| list.is_valid(row));
                let indices = rows.flat_map(|row| offsets[row] as usize..offsets[row + 1] as usize);
                self.check_elements(list.values(), &elements, indices, &delimiter)?;
                Cell::new(array, move |row, out| {
                    for index in offsets[row]..offsets[row + 1] {
                        out.push_str(if index > offsets[row] { &delimiter } else { "" });
                        elements.write(index as usize, &null, out);
                    }
                })
            }
            (DataType::Struct(_), Some(delimiter)) => {
                let fields = self.cells(array.as_struct().columns())?;
                for (values, field) in array.as_struct().columns().iter().zip(&fields) {
                    let rows = (0..array.len()).filter(|&row| array.is_valid(row));
                    self.check_elements(values, field, rows, &delimiter)?;
                }
                Cell::new(array, move |row, out| {
                    for (index, field) in fields.iter().enumerate() {
                        out.push_str(if index > 0 { &delimiter } else { "" });
                        field.write(row, &null, out);
                    }
                })
            }
            (nested, _) if nested.is_nested() => json::JsonEncoder::new(self.style).cell(array)?,
            _ => text::scalar(array, self.style)?,
        })
    }

    /// Fails if a reader would find `delimiter` in an element of `values` at `indices`. CSV cannot escape it.
    fn check_elements(
        &self,
        values: &ArrayRef,
        cell: &Cell,
        indices: impl Iterator<Item = usize>,
        delimiter: &str,
    ) -> Result<()> {
        let is_text = !values.data_type().is_primitive() && *values.data_type() != DataType::Boolean;
        if !is_text && !delimiter.bytes().any(can_occur_in_number) && !self.null.contains(delimiter) {
            return Ok(());
        }
        // The end of an element can form a delimiter with the start of the next one, as `a|` does before `||`.
        let halves = (1..delimiter.len()).filter_map(|index| delimiter.split_at_checked(index));
        let suffixes: Vec<&str> =
            halves.filter(|(_, tail)| delimiter.starts_with(tail)).map(|(head, _)| head).collect();
        let (strings, mut buffer) = (values.as_string_view_opt(), String::new());
        for index in indices {
            let text = match strings {
                Some(strings) if strings.is_valid(index) => strings.value(index),
                _ => {
                    buffer.clear();
                    cell.write(index, &self.null, &mut buffer);
                    &buffer
                }
            };
            if text.contains(delimiter) || suffixes.iter().any(|suffix| text.ends_with(suffix)) {
                let (text, delimiter) = (excerpt(text), excerpt(delimiter));
                return Err(Error::data(format_args!(
                    "'{text}' in an ARRAY or a ROW would be split by the element delimiter '{delimiter}'"
                ))
                .help("set 'csv.array-element-delimiter' to text that no element contains, or use json or parquet"));
            }
        }
        Ok(())
    }

    fn cells(&self, arrays: &[ArrayRef]) -> Result<Vec<Cell>> {
        arrays.iter().map(|array| self.cell(array)).collect()
    }
}

/// Whether the text of a number, a date or a time can contain `byte`.
fn can_occur_in_number(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b".+-: ".contains(&byte)
}

impl Encoder for CsvEncoder {
    fn header(&self) -> &str {
        &self.header
    }

    fn bind(&self, changes: &Changes) -> Result<Line> {
        let (dialect, mut null) = (self.dialect, self.null.clone());
        if null.as_bytes().contains(&dialect.delimiter) || dialect.comments && null.starts_with('#') {
            dialect.protect(0, &mut null);
        }
        let splits_numbers = can_occur_in_number(dialect.delimiter);
        let columns = changes.rows.columns();
        let may_need_quotes = columns.iter().map(|column| splits_numbers || !column.data_type().is_primitive());
        let cells: Vec<(Cell, bool)> = self.cells(columns)?.into_iter().zip(may_need_quotes).collect();
        let line: Line = Box::new(move |row, out| {
            let line_start = out.len();
            for (index, (cell, may_need_quotes)) in cells.iter().enumerate() {
                if index > 0 {
                    out.push(char::from(dialect.delimiter));
                }
                let start = out.len();
                cell.write(row, &null, out);
                if *may_need_quotes && !cell.is_null(row) {
                    dialect.protect(start, out);
                }
            }
            // Readers skip a blank line.
            if out.len() == line_start {
                dialect.protect(line_start, out);
            }
            out.push('\n');
        });
        if dialect.quote.is_some() { Ok(line) } else { dialect.check_unquoted_lines(&line, &changes.rows) }
    }
}

impl Dialect {
    pub fn line<'f>(&self, fields: impl Iterator<Item = &'f str>) -> String {
        let mut line = String::new();
        for (index, field) in fields.enumerate() {
            line.extend((index > 0).then_some(char::from(self.delimiter)));
            let start = line.len();
            line.push_str(field);
            self.protect(start, &mut line);
        }
        line + "\n"
    }

    /// Fails if a line of `rows` would not be read back without quotes. Returns a writer that copies the checked lines.
    fn check_unquoted_lines(&self, write_line: &Line, rows: &RecordBatch) -> Result<Line> {
        let (mut text, mut offsets) = (String::new(), vec![0]);
        for row in 0..rows.num_rows() {
            write_line(row, &mut text);
            let line = &text[offsets[row]..text.len() - 1];
            if let Some((problem, remedy)) = self.find_unquoted_problem(line, rows.num_columns()) {
                return Err(Error::data(format_args!("the row '{}' {problem}", excerpt(line)))
                    .help(format_args!("remove 'csv.disable-quote-character', or {remedy}")));
            }
            offsets.push(text.len());
        }
        Ok(Box::new(move |row, out| out.push_str(&text[offsets[row]..offsets[row + 1]])))
    }

    /// Returns why a reader would mistake `line`, and the remedy.
    fn find_unquoted_problem(&self, line: &str, column_count: usize) -> Option<(&'static str, &'static str)> {
        const ESCAPE: &str = "set 'csv.escape-character'; to write whole lines, use the raw format";
        if line.is_empty() {
            Some(("is a blank line, which readers skip", "use the raw format; for NULL, set 'csv.null-literal'"))
        } else if self.escape.is_some() {
            None
        } else if memchr::memchr2(b'\n', b'\r', line.as_bytes()).is_some() {
            Some(("has a value with a line break", ESCAPE))
        } else if memchr::memchr_iter(self.delimiter, line.as_bytes()).count() >= column_count {
            Some(("has a value with the field delimiter", ESCAPE))
        } else {
            let is_comment = self.comments && line.starts_with('#') || self.starts_with_skipped_space(line);
            is_comment.then_some(("would be read as a comment, or lose its leading spaces", ESCAPE))
        }
    }

    /// A reader that allows comments skips the spaces at the start of a line.
    fn starts_with_skipped_space(&self, text: &str) -> bool {
        self.comments && text.bytes().next().is_some_and(|byte| matches!(byte, b' ' | b'\t') && byte != self.delimiter)
    }

    /// Escapes the field that `out` holds from `start` on, if there is an escape character.
    fn escape_field(&self, mut start: usize, out: &mut String) {
        let Some(escape) = self.escape else { return };
        if self.starts_with_skipped_space(&out[start..]) {
            out.insert(start, char::from(escape));
            start += 2;
        }
        let is_special =
            |byte: u8| [self.delimiter, escape, b'\n', b'\r'].contains(&byte) || self.comments && byte == b'#';
        if !out[start..].bytes().any(is_special) {
            return;
        }
        for character in out.split_off(start).chars() {
            out.extend(u8::try_from(character).is_ok_and(is_special).then_some(char::from(escape)));
            out.push(match character {
                '\n' => 'n',
                '\r' => 'r',
                other => other,
            });
        }
    }

    /// Quotes or escapes the field that `out` holds from `start` on, if a reader could mistake it.
    fn protect(&self, start: usize, out: &mut String) {
        let Some(quote) = self.quote else { return self.escape_field(start, out) };
        let field = &out.as_bytes()[start..];
        let escape = self.escape.unwrap_or(quote);
        // No early exit, so that the loop is vectorised.
        let (separates, doubles) = field.iter().fold((false, false), |(separates, doubles), &byte| {
            let ends_field = (byte == self.delimiter) | (byte == b'\n') | (byte == b'\r');
            (separates | ends_field, doubles | (byte == quote) | (byte == escape))
        });
        let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
        let odd_edge =
            field.first().is_none_or(|first| *first == b'#' || is_blank(first)) || field.last().is_some_and(is_blank);
        let (quote, escape) = (char::from(quote), char::from(escape));
        if doubles {
            for piece in out.split_off(start).split_inclusive([quote, escape]) {
                out.push_str(piece);
                out.extend(piece.chars().next_back().filter(|&last| last == quote || last == escape));
            }
        }
        if separates || doubles || odd_edge {
            out.insert(start, quote);
            out.push(quote);
        }
    }
}
