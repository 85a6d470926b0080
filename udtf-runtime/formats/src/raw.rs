//! The `raw` format: each line is the value of the table's one column.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::AsArray;
use encoding_rs::{Encoding, UTF_8};
use udtf_common::changes::Changes;
use udtf_common::options::{OptionValue, Options, one_of};
use udtf_common::{Error, Result, text};
use udtf_core::types::{RowField, TypeKind};

use crate::column::Values;
use crate::decode::{Block, Rows};
use crate::{Encoder, Line, excerpt};

#[derive(Clone, Copy, Debug)]
pub struct Raw {
    content: Content,
    /// Invalid bytes in text become U+FFFD, and a number of the wrong width becomes NULL.
    pub(crate) lenient: bool,
    allow_line_feeds: bool,
}

#[derive(Clone, Copy, Debug)]
enum Content {
    Text(Charset),
    Bytes,
    Number { width: usize, order: ByteOrder },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Charset {
    /// The Encoding Standard has no true ISO-8859-1: it reads that name as windows-1252.
    Latin1,
    Standard(&'static Encoding),
}

impl OptionValue for Charset {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("ISO-8859-1", Self::Latin1), ("latin1", Self::Latin1)]).or_else(|_| {
            let encoding = Encoding::for_label(text.as_bytes()).filter(|encoding| encoding.is_ascii_compatible());
            encoding
                .map(Self::Standard)
                .ok_or_else(|| "a superset of ASCII such as 'UTF-8', 'GBK' or 'ISO-8859-1'".into())
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ByteOrder {
    Big,
    Little,
}

impl OptionValue for ByteOrder {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("big-endian", Self::Big), ("little-endian", Self::Little)])
    }
}

impl Raw {
    pub fn new(options: &Options, fields: &[RowField]) -> Result<Self> {
        let charset = options.get("raw.charset")?.unwrap_or(Charset::Standard(UTF_8));
        let order = options.get("raw.endianness")?.unwrap_or(ByteOrder::Big);
        if options.get::<String>("raw.line-delimiter")?.is_some_and(|text| !matches!(&*text, "\n" | r"\n")) {
            return Err(options.invalid("raw.line-delimiter", "is not supported: a record is a line"));
        }
        let [field] = fields else {
            return Err(options.invalid("format", format_args!("is raw, which has one column, not {}", fields.len())));
        };
        let content = match &field.ty.kind {
            TypeKind::Char(_) | TypeKind::VarChar(_) => Content::Text(charset),
            TypeKind::Binary(_) | TypeKind::VarBinary(_) => Content::Bytes,
            TypeKind::Boolean | TypeKind::TinyInt => Content::Number { width: 1, order },
            TypeKind::SmallInt => Content::Number { width: 2, order },
            TypeKind::Int | TypeKind::Float => Content::Number { width: 4, order },
            TypeKind::BigInt | TypeKind::Double => Content::Number { width: 8, order },
            other => return Err(options.invalid("format", format_args!("is raw, which cannot hold a {other}"))),
        };
        Ok(Self {
            content,
            lenient: options.get("raw.ignore-parse-errors")?.unwrap_or(false),
            allow_line_feeds: options.get("raw.allow-line-feeds")?.unwrap_or(false),
        })
    }

    pub fn is_utf8(&self) -> bool {
        matches!(self.content, Content::Text(Charset::Standard(encoding)) if encoding == UTF_8)
    }

    pub fn is_binary(&self) -> bool {
        !matches!(self.content, Content::Text(_))
    }

    #[inline]
    pub(crate) fn read(&self, block: &Block, line: Range<usize>, rows: &mut Rows) -> Result<()> {
        let Some(column) = rows.columns.builders().next() else { return rows.insert() };
        let bytes = &block.bytes[line.clone()];
        match (self.content, &mut column.values) {
            (_, Values::Text(views)) if self.is_utf8() => match block.text(line) {
                Ok(text) => views.push(text),
                Err(_) if self.lenient => views.push(&String::from_utf8_lossy(bytes)),
                Err(error) => return Err(error.help(INVALID_TEXT_HELP)),
            },
            (Content::Text(Charset::Latin1), Values::Text(views)) => {
                views.push(&encoding_rs::mem::decode_latin1(bytes));
            }
            (Content::Text(Charset::Standard(encoding)), Values::Text(views)) => {
                let (text, has_errors) = encoding.decode_without_bom_handling(bytes);
                if has_errors && !self.lenient {
                    return Err(
                        Error::data(format_args!("the text is not {}", encoding.name())).help(INVALID_TEXT_HELP)
                    );
                }
                views.push(&text);
            }
            (_, Values::Bytes(views)) => views.push(bytes),
            (Content::Number { width, .. }, _) if self.lenient && bytes.len() != width => {
                column.push_null();
                return rows.insert();
            }
            (Content::Number { width, order }, Values::Whole(values)) => values.push(number(bytes, width, order)?),
            (Content::Number { width, order }, Values::Float(values)) => {
                let bits = number(bytes, width, order)?;
                values.push(if width == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) });
            }
            _ => unreachable!("the format was made for this column"),
        }
        column.close_value();
        rows.insert()
    }

    pub fn encoder(&self) -> Result<Arc<dyn Encoder>> {
        if !self.is_utf8() {
            return Err(Error::unsupported("the raw format writes only a STRING column, in UTF-8"));
        }
        Ok(Arc::new(RawEncoder { allow_line_feeds: self.allow_line_feeds }))
    }
}

const INVALID_TEXT_HELP: &str = "set 'raw.charset' to the encoding of the text, \
    or 'raw.ignore-parse-errors' = 'true' to replace invalid bytes with U+FFFD";

/// The bytes as one number, without sign extension.
fn number(bytes: &[u8], width: usize, order: ByteOrder) -> Result<i64> {
    if bytes.len() != width {
        return Err(Error::data(format_args!("the line has {} bytes, and the column takes {width}", bytes.len()))
            .help("the raw format reads a number in binary; for digits, use the csv format"));
    }
    let append = |value: i64, byte: &u8| value << 8 | i64::from(*byte);
    Ok(match order {
        ByteOrder::Big => bytes.iter().fold(0, append),
        ByteOrder::Little => bytes.iter().rfold(0, append),
    })
}

#[derive(Debug)]
struct RawEncoder {
    allow_line_feeds: bool,
}

impl Encoder for RawEncoder {
    fn bind(&self, changes: &Changes) -> Result<Line> {
        let values = text::canonical(changes.rows.column(0))?.as_string_view().clone();
        for value in &values {
            let value = value.ok_or_else(|| {
                Error::data("the raw format cannot write NULL").help("filter such rows out, or use COALESCE(value, '')")
            })?;
            if !self.allow_line_feeds && memchr::memchr(b'\n', value.as_bytes()).is_some() {
                return Err(Error::data(format_args!("'{}' has a line feed, which ends a raw record", excerpt(value)))
                    .help("set 'raw.allow-line-feeds' = 'true' to write it as several lines, or use csv or json"));
            }
        }
        Ok(Box::new(move |row, out| {
            out.push_str(values.value(row));
            out.push('\n');
        }))
    }
}
