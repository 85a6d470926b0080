//! CSV records into columns.

use std::borrow::Cow;
use std::ops::Range;

use arrow::buffer::Buffer;
use udtf_common::{Error, Result};
use udtf_core::types::{RowField, TypeKind};

use super::fields::{Ending, Field, MAX_FIELDS, line_length};
use super::{Csv, Dialect};
use crate::column::{Builder, Values};
use crate::decode::{Block, Rows};
use crate::{Framing, excerpt, parse_value};

/// What a decoder keeps between records.
pub struct State {
    fields: Vec<Field>,
    /// Whether the next record may be a header.
    is_first: bool,
    framing: Framing,
}

impl State {
    pub fn new(is_first: bool, framing: Framing) -> Self {
        Self { fields: Vec::new(), is_first, framing }
    }
}

impl Csv {
    /// Reads the first record of `range`, unless it goes on past it, and says where the next one starts.
    #[inline]
    pub(crate) fn read(
        &self,
        block: &Block,
        range: Range<usize>,
        is_last: bool,
        state: &mut State,
        rows: &mut Rows,
    ) -> Option<(usize, Result<()>)> {
        let (start, bytes) = (range.start, &block.bytes[range]);
        let (length, ending) = self.dialect.split(bytes, &mut state.fields);
        let (length, outcome) = match ending {
            Ending::Line => {
                (length, block.text(start..start + length).and_then(|record| self.record(record, state, rows)))
            }
            Ending::Unclosed if !is_last => return None,
            Ending::Unclosed => (line_length(bytes), Err(unclosed())),
            Ending::Malformed => (length, Err(self.malformed(&bytes[..length], rows.columns.fields.len()))),
        };
        // A header need not be a sound record.
        let is_header = outcome.is_err() && std::mem::take(&mut state.is_first) && self.ignore_first_line == Some(true);
        Some((start + length, if is_header { Ok(()) } else { outcome }))
    }

    #[inline]
    fn record(&self, record: &str, state: &mut State, rows: &mut Rows) -> Result<()> {
        let (fields, columns) = (&state.fields[..], rows.columns.fields);
        if state.is_first || fields.len() != columns.len() {
            if fields.is_empty() || (fields.len() < columns.len() && matches!(fields, [only] if only.is_blank(record)))
            {
                return Ok(());
            }
            let is_first = std::mem::take(&mut state.is_first);
            if is_first && self.is_header(record, fields, columns, state.framing)? {
                return Ok(());
            }
            self.check_count(record, fields, columns.len(), is_first)?;
        }
        if record.as_bytes().first() == Some(&self.dialect.delimiter) {
            self.check_not_empty(record, columns)?;
        }
        for (index, slot) in rows.columns.slots.iter_mut().enumerate() {
            match (slot, fields.get(index)) {
                (None, _) => {}
                (Some(builder), None) => builder.push_null(),
                (Some(builder), Some(field)) => self
                    .push(&self.dialect.content(record, field), builder)
                    .map_err(|error| error.context(format_args!("column `{}`", columns[index].name)))?,
            }
        }
        rows.insert()
    }

    #[inline(always)]
    fn push(&self, text: &str, builder: &mut Builder) -> Result<()> {
        if self.null_literal.as_deref() == Some(text) || (text.is_empty() && self.is_null_if_empty(builder)) {
            builder.push_null();
            Ok(())
        } else if matches!(builder.values, Values::Array { .. } | Values::Row(_)) {
            self.push_parts(text, builder)
        } else {
            let pushed = builder.push_text(text);
            builder.settle(pushed, self.lenient).map_err(|error| suggest_null_literal(error, text))
        }
    }

    fn is_null_if_empty(&self, builder: &Builder) -> bool {
        self.empty_is_null || !matches!(builder.values, Values::Text(_) | Values::Bytes(_) | Values::Array { .. })
    }

    #[inline(never)]
    fn push_parts(&self, text: &str, builder: &mut Builder) -> Result<()> {
        let mut parts = text.split(self.element_delimiter.as_str());
        match &mut builder.values {
            Values::Array { elements, .. } if !text.is_empty() => {
                parts.try_for_each(|part| self.push(part, elements))?
            }
            Values::Row(row) => {
                if !self.lenient && parts.clone().count() != row.fields.len() {
                    return Err(builder.mismatch(text));
                }
                for field in row.builders() {
                    match parts.next() {
                        Some(part) => self.push(part, field)?,
                        None => field.push_null(),
                    }
                }
            }
            _ => {}
        }
        builder.close_value();
        Ok(())
    }

    /// A first record that names the columns is a header where it cannot be data.
    #[cold]
    fn is_header(&self, record: &str, fields: &[Field], columns: &[RowField], framing: Framing) -> Result<bool> {
        // Where errors are ignored any line can be data, as it is in Flink.
        if let Some(decided) = self.ignore_first_line.or(self.lenient.then_some(false)) {
            return Ok(decided);
        }
        let values: Vec<Cow<str>> = fields.iter().map(|field| self.dialect.content(record, field)).collect();
        let names: Vec<String> = values.iter().map(|value| value.trim().to_lowercase()).collect();
        let declared: Vec<String> = columns.iter().map(|column| column.name.to_lowercase()).collect();
        let names = names.strip_suffix(&[String::new()]).unwrap_or(&names);
        let is_data = |value: &str, column: &RowField| {
            self.push(value, &mut Builder::new(&column.ty.kind, &Buffer::default(), 1)).is_ok()
        };
        if names == declared {
            if values.iter().zip(columns).all(|(value, column)| is_data(value, column)) {
                let ambiguous = Error::config("the line could be a header or a row")
                    .help("set 'csv.ignore-first-line' to 'true' if it is a header, and to 'false' if it is a row");
                return if framing == Framing::File { Err(ambiguous) } else { Ok(false) };
            }
            if values.iter().any(|value| value.starts_with(' ')) {
                tracing::warn!(
                    "a CSV header has spaces after its delimiters; strings keep theirs unless 'csv.trim-spaces' is true"
                );
            }
            return Ok(true);
        }
        if framing == Framing::File && declared.len() > 1 && declared.iter().all(|name| names.contains(name)) {
            let header = excerpt(record.trim_end());
            return Err(Error::data(format_args!("the header '{header}' does not list the columns as the table does"))
                .help(
                    "CSV is read by position: declare the columns in the file's order, or set 'csv.ignore-first-line'",
                ));
        }
        let cannot_be_data =
            |(value, column): (&Cow<str>, &RowField)| value.starts_with(char::is_alphabetic) && !is_data(value, column);
        match values.iter().zip(columns).find(|&pair| values.len() == columns.len() && cannot_be_data(pair)) {
            Some((value, column)) => parse_value(Some(value), &column.ty.kind).map(|_| false).map_err(|error| {
                let error = error.help("if the line is a header, set 'csv.ignore-first-line' = 'true'");
                suggest_null_literal(error, value).context(format_args!("column `{}`", column.name))
            }),
            None => Ok(false),
        }
    }

    /// Spreadsheets save an empty row as delimiters alone, which is also how a row of NULLs is written.
    fn check_not_empty(&self, record: &str, columns: &[RowField]) -> Result<()> {
        let is_settled = self.lenient || self.empty_is_null || self.null_literal.as_deref() == Some("");
        let is_text = |column: &RowField| matches!(column.ty.kind, TypeKind::Char(_) | TypeKind::VarChar(_));
        let is_empty = record.bytes().all(|byte| byte == self.dialect.delimiter || matches!(byte, b'\r' | b'\n'));
        if is_settled || !is_empty || columns.iter().all(is_text) {
            return Ok(());
        }
        Err(Error::data("the line has only delimiters")
            .help("remove it if it is no row, or set 'csv.null-literal' = '' if it is a row of NULLs"))
    }

    fn check_count(&self, record: &str, fields: &[Field], columns: usize, is_first: bool) -> Result<()> {
        let tolerated = match fields.get(columns..) {
            Some([]) => return Ok(()),
            Some([last]) if self.allow_trailing_delimiter && last.is_blank(record) => return Ok(()),
            Some(_) => self.ignore_extra_fields,
            None => self.lenient && !self.require_all_fields,
        };
        if self.lenient
            && is_first
            && let Some(remedy) = self.other_delimiter(record.as_bytes(), columns)
        {
            tracing::warn!("the first line of a CSV file does not fit its table; {remedy}");
        }
        if tolerated {
            return Ok(());
        }
        let (found, line) = (fields.len(), excerpt(record.trim_end()));
        let plural = if found == 1 { "" } else { "s" };
        let at_least = if found == MAX_FIELDS { "at least " } else { "" };
        Err(Error::data(format_args!("'{line}' has {at_least}{found} field{plural}, and the table has {columns}"))
            .help(self.other_delimiter(record.as_bytes(), columns).unwrap_or_else(|| {
                let delimiter = self.dialect.delimiter.escape_ascii();
                format!("'csv.field-delimiter' is '{delimiter}'; a value that holds it must be quoted")
            })))
    }

    #[cold]
    fn malformed(&self, record: &[u8], columns: usize) -> Error {
        let line = excerpt(String::from_utf8_lossy(record).trim_end());
        Error::data(format_args!("text follows a closing quote in '{line}'")).help(
            self.other_delimiter(record, columns).unwrap_or_else(|| {
                "double a quote within a quoted value, or check 'csv.field-delimiter' and 'csv.escape-character'".into()
            }),
        )
    }

    /// Advice to set a usual delimiter, if one gives `record` the right number of fields.
    fn other_delimiter(&self, record: &[u8], columns: usize) -> Option<String> {
        let mut fields = Vec::new();
        let fits = |&delimiter: &u8| {
            Dialect { delimiter, ..self.dialect }.split(record, &mut fields).1 == Ending::Line
                && fields.len() == columns
        };
        let delimiter = b",;\t|".iter().copied().filter(|_| columns > 1).find(fits)?;
        Some(format!("set 'csv.field-delimiter' = '{}'", delimiter.escape_ascii()))
    }
}

fn unclosed() -> Error {
    Error::data("a quote is never closed").help("if quotes are ordinary text here, set 'csv.disable-quote-character'")
}

#[cold]
fn suggest_null_literal(error: Error, text: &str) -> Error {
    if ["null", "na", "n/a", "none", r"\n", "-"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return error.help(format_args!("if it stands for NULL, set 'csv.null-literal' = '{text}'"));
    }
    error
}
