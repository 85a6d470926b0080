//! Decodes row images into cells that borrow from the event.
//!
//! `mysql_common` has a decoder too. It allocates every value, and misreads MEDIUMINT, negative TIME and YEAR 0.

use std::borrow::Cow;
use std::io::Read;

use arrow::datatypes::i256;
use bytes::Buf;
use chrono::DateTime;
use mysql_async::binlog::events::TableMapEvent;
use mysql_async::consts::ColumnType;
use udtf_common::{Error, Result};

use super::RowsKind;
use crate::catalog::Kind;
use crate::source::table::Table;
use crate::source::values::json::JsonStyle;
use crate::source::values::{Cell, Civil, Span, json};

/// How a column is written in a row image.
#[derive(Clone, Copy, Debug)]
enum Encoding {
    Integer(usize),
    Year,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Bit(usize),
    Label(usize),
    Date,
    /// With this many bytes for the fraction, as in the next two.
    Time(usize),
    DateTime(usize),
    Timestamp(usize),
    /// After a length of this many bytes.
    Bytes(usize),
    Json(usize, JsonStyle),
}

impl Encoding {
    fn of(ty: ColumnType, metadata: &[u8], json_style: JsonStyle) -> Option<Self> {
        use ColumnType::*;
        let [first, second] = [0, 1].map(|at| metadata.get(at).copied().unwrap_or(0));
        let fraction = usize::from(first.div_ceil(2)).min(3);
        Some(match ty {
            MYSQL_TYPE_TINY => Self::Integer(1),
            MYSQL_TYPE_SHORT => Self::Integer(2),
            MYSQL_TYPE_INT24 => Self::Integer(3),
            MYSQL_TYPE_LONG => Self::Integer(4),
            MYSQL_TYPE_LONGLONG => Self::Integer(8),
            MYSQL_TYPE_YEAR => Self::Year,
            MYSQL_TYPE_FLOAT => Self::Float,
            MYSQL_TYPE_DOUBLE => Self::Double,
            MYSQL_TYPE_NEWDECIMAL => Self::Decimal { precision: first, scale: second },
            MYSQL_TYPE_BIT => Self::Bit((usize::from(second) + usize::from(first > 0)).min(8)),
            MYSQL_TYPE_ENUM | MYSQL_TYPE_SET => Self::Label(second.min(8).into()),
            MYSQL_TYPE_NEWDATE => Self::Date,
            MYSQL_TYPE_TIME2 => Self::Time(fraction),
            MYSQL_TYPE_DATETIME2 => Self::DateTime(fraction),
            MYSQL_TYPE_TIMESTAMP2 => Self::Timestamp(fraction),
            MYSQL_TYPE_VARCHAR => Self::Bytes(if second == 0 { 1 } else { 2 }),
            // The high bits of a CHAR's length are hidden, inverted, in its type byte.
            MYSQL_TYPE_STRING => Self::Bytes(if first & 0x30 == 0x30 { 1 } else { 2 }),
            MYSQL_TYPE_BLOB | MYSQL_TYPE_GEOMETRY | MYSQL_TYPE_VECTOR => Self::Bytes(first.min(4).into()),
            MYSQL_TYPE_JSON => Self::Json(first.min(4).into(), json_style),
            _ => return None,
        })
    }

    fn suits(self, kind: &Kind) -> bool {
        match (self, kind) {
            (Self::Decimal { scale, .. }, Kind::Decimal { scale: expected, .. }) => scale == *expected,
            (Self::Integer(_), Kind::Integer { .. })
            | (Self::Year, Kind::Year)
            | (Self::Float, Kind::Float)
            | (Self::Double, Kind::Double)
            | (Self::Bit(_), Kind::Bit { .. })
            | (Self::Label(_), Kind::Enum { .. } | Kind::Set { .. })
            | (Self::Date, Kind::Date)
            | (Self::Time(_), Kind::Time { .. })
            | (Self::DateTime(_), Kind::DateTime { .. })
            | (Self::Timestamp(_), Kind::Timestamp { .. })
            | (Self::Bytes(_), Kind::Text { .. } | Kind::Binary { .. } | Kind::Geometry)
            | (Self::Json(..), Kind::Json) => true,
            _ => false,
        }
    }

    /// Takes the bytes of one value.
    fn split<'a>(self, input: &mut &'a [u8]) -> Option<&'a [u8]> {
        let length = match self {
            Self::Integer(bytes) | Self::Bit(bytes) | Self::Label(bytes) => bytes,
            Self::Year => 1,
            Self::Date => 3,
            Self::Float => 4,
            Self::Double => 8,
            Self::Decimal { precision, scale } => decimal_groups(precision, scale).map(group_size).sum(),
            Self::Time(fraction) => 3 + fraction,
            Self::Timestamp(fraction) => 4 + fraction,
            Self::DateTime(fraction) => 5 + fraction,
            Self::Bytes(prefix) | Self::Json(prefix, _) => input.try_get_uint_le(prefix).ok()? as usize,
        };
        input.split_off(..length)
    }

    /// `bytes` come from [`Self::split`], so they have the right length.
    fn decode<'a>(self, mut bytes: &'a [u8], kind: &Kind) -> Option<Cell<'a>> {
        let micros = |fraction: u64, size: usize| fraction.cast_signed() * 100_i64.pow(3 - size as u32);
        let clock = |packed: u64, micros| {
            let packed = packed.cast_signed();
            Span::new(packed >> 12, packed >> 6 & 63, packed & 63, micros)
        };
        Some(match self {
            Self::Integer(size) if matches!(kind, Kind::Integer { unsigned: false, .. }) => {
                Cell::Integer(bytes.get_int_le(size).into())
            }
            Self::Integer(size) | Self::Label(size) => Cell::Integer(bytes.get_uint_le(size).into()),
            Self::Bit(size) => Cell::Integer(bytes.get_uint(size).into()),
            Self::Year => Cell::Integer(if bytes[0] == 0 { 0 } else { 1900 + i128::from(bytes[0]) }),
            Self::Float => Cell::Float(bytes.get_f32_le()),
            Self::Double => Cell::Double(bytes.get_f64_le()),
            Self::Decimal { precision, scale } => Cell::Decimal(decimal(&mut bytes, precision, scale)?),
            Self::Date => {
                let packed = bytes.get_uint_le(3);
                let (year, month, day) = ((packed >> 9) as u16, (packed >> 5 & 15) as u8, (packed & 31) as u8);
                Cell::Civil(Civil { year, month, day, time: Span(0) })
            }
            Self::Time(fraction) => {
                let bits = 8 * fraction;
                let signed = bytes.get_uint(3 + fraction).cast_signed() - (0x80_0000 << bits);
                let size = signed.unsigned_abs();
                let Span(length) = clock(size >> bits, micros(size & ((1 << bits) - 1), fraction));
                Cell::Time(Span(length * signed.signum()))
            }
            Self::DateTime(fraction) => {
                let packed = bytes.get_uint(5) & !(1 << 39);
                let (months, day) = (packed >> 22, (packed >> 17 & 31) as u8);
                let time = clock(packed & 0x1_ffff, micros(bytes.get_uint(fraction), fraction));
                Cell::Civil(Civil { year: (months / 13) as u16, month: (months % 13) as u8, day, time })
            }
            Self::Timestamp(fraction) => {
                let seconds = bytes.get_u32();
                Cell::Civil(match Span::new(0, 0, seconds.into(), micros(bytes.get_uint(fraction), fraction)) {
                    Span(0) => Civil::default(),
                    Span(since_epoch) => DateTime::from_timestamp_micros(since_epoch)?.naive_utc().into(),
                })
            }
            Self::Bytes(_) => Cell::Bytes(match *kind {
                // The binlog leaves out the padding.
                Kind::Binary { length, fixed: true } if (bytes.len() as u64) < length => {
                    let mut padded = bytes.to_vec();
                    padded.resize(length as usize, 0);
                    Cow::Owned(padded)
                }
                _ => Cow::Borrowed(bytes),
            }),
            Self::Json(_, style) => Cell::Bytes(json::text(bytes, style)?.into()),
        })
    }
}

/// A DECIMAL is stored in groups of nine digits, with the odd ones at its two ends.
fn decimal_groups(precision: u8, scale: u8) -> impl Iterator<Item = u8> {
    let whole = precision.saturating_sub(scale);
    let full = std::iter::repeat_n(9, usize::from(whole / 9 + scale / 9));
    [whole % 9].into_iter().chain(full).chain([scale % 9]).filter(|&digits| digits > 0)
}

fn group_size(digits: u8) -> usize {
    usize::from(digits.div_ceil(2).min(4))
}

pub fn decimal(input: &mut &[u8], precision: u8, scale: u8) -> Option<i256> {
    // The first bit is inverted, and a negative number has all its bits inverted.
    let negative = input.first()? & 0x80 == 0;
    let mut number = i256::ZERO;
    for (index, digits) in decimal_groups(precision, scale).enumerate() {
        let size = group_size(digits);
        let mut group = input.try_get_uint(size).ok()?;
        group ^= if index == 0 { 1 << (8 * size - 1) } else { 0 };
        group ^= if negative { (1 << (8 * size)) - 1 } else { 0 };
        number = number.wrapping_mul(10_i64.pow(digits.into()).into()).wrapping_add(group.cast_signed().into());
    }
    Some(if negative { number.wrapping_neg() } else { number })
}

/// Which columns are in the images before and after, if there are such images.
type Bitmaps<'a> = [Option<&'a [u8]>; 2];

/// The columns of a table map: how each is written, and which of the table's fields it is.
pub struct Layout {
    columns: Vec<(Option<Encoding>, Option<usize>)>,
}

impl Layout {
    pub fn new(map: &TableMapEvent<'_>, table: &Table, json_style: JsonStyle) -> Result<Self> {
        let encoding = |at| Encoding::of(map.get_column_type(at).ok()??, map.get_column_metadata(at)?, json_style);
        let mut columns: Vec<_> = (0..map.columns_count() as usize).map(|at| (encoding(at), None)).collect();
        for (index, field) in table.fields.iter().enumerate() {
            let column = &field.column;
            match table.find_column_index(&column.name).and_then(|at| columns.get_mut(at)) {
                Some((Some(encoding), slot)) if encoding.suits(&column.kind) => *slot = Some(index),
                Some((None, _)) => return Err(unreadable(table)),
                _ => {
                    let problem = format!("has no {} column where `{}` should be", column.type_name, column.name);
                    return Err(Error::checkpoint(format_args!("a binlog event for {} {problem}", table.name))
                        .help("the table was altered; start over with --fresh, from a snapshot or a later position"));
                }
            }
        }
        Ok(Self { columns })
    }

    /// Calls `each` with the images before and after every change in a rows event.
    pub fn read(
        &self,
        kind: RowsKind,
        event: &[u8],
        table: &Table,
        mut each: impl FnMut(Option<&[Cell<'_>]>, Option<&[Cell<'_>]>) -> Result<()>,
    ) -> Result<()> {
        let damaged = || Error::data(format_args!("a binlog event for {} is damaged", table.name));
        let (present, rows) = self.split_header(kind, event).ok_or_else(damaged)?;
        let [before, after] = present.map(|bits| bits.map(|bits| self.columns_in(bits, table)).transpose());
        let (before, after) = (before?, after?);
        let inflated = kind.compressed.then(|| inflate(rows).ok_or_else(damaged)).transpose()?;
        let mut rows = inflated.as_deref().unwrap_or(rows);
        let (mut old, mut new) = (vec![Cell::Null; table.fields.len()], vec![Cell::Null; table.fields.len()]);
        while !rows.is_empty() {
            for (columns, cells) in [(&before, &mut old), (&after, &mut new)] {
                columns.as_ref().map_or(Some(()), |at| read_image(at, table, &mut rows, cells)).ok_or_else(damaged)?;
            }
            each(before.as_ref().map(|_| &*old), after.as_ref().map(|_| &*new))?;
        }
        Ok(())
    }

    fn split_header<'a>(&self, kind: RowsKind, event: &'a [u8]) -> Option<(Bitmaps<'a>, &'a [u8])> {
        let mut rest = event.get(8..)?;
        if kind.has_extra_data {
            let length = usize::from(rest.try_get_u16_le().ok()?);
            rest = rest.get(length.checked_sub(2)?..)?;
        }
        let count = match rest.try_get_u8().ok()? {
            252 => rest.try_get_u16_le().ok()?,
            small => small.into(),
        };
        (usize::from(count) == self.columns.len()).then_some(())?;
        let mut bitmap =
            |present| if present { rest.split_off(..self.columns.len().div_ceil(8)).map(Some) } else { Some(None) };
        let present = [bitmap(kind.has_before)?, bitmap(kind.has_after)?];
        Some((present, rest))
    }

    fn columns_in(&self, present: &[u8], table: &Table) -> Result<Vec<(Encoding, Option<usize>)>> {
        let mut columns = Vec::with_capacity(self.columns.len());
        for (at, &(encoding, field)) in self.columns.iter().enumerate() {
            if is_set(present, at) {
                columns.push((encoding.ok_or_else(|| unreadable(table))?, field));
            } else if let Some(field) = field {
                let name = &table.fields[field].column.name;
                return Err(Error::config(format_args!("a change to {} was logged without `{name}`", table.name))
                    .help("every writer needs binlog_row_image=FULL; then start over with --fresh"));
            }
        }
        Ok(columns)
    }
}

fn read_image<'a>(
    columns: &[(Encoding, Option<usize>)],
    table: &Table,
    input: &mut &'a [u8],
    cells: &mut [Cell<'a>],
) -> Option<()> {
    let nulls = input.split_off(..columns.len().div_ceil(8)).filter(|nulls| !nulls.is_empty())?;
    for (at, &(encoding, field)) in columns.iter().enumerate() {
        let bytes = if is_set(nulls, at) { None } else { Some(encoding.split(input)?) };
        if let Some(field) = field {
            let kind = &table.fields[field].column.kind;
            cells[field] = bytes.map_or(Some(Cell::Null), |bytes| encoding.decode(bytes, kind))?;
        }
    }
    Some(())
}

fn is_set(bitmap: &[u8], at: usize) -> bool {
    bitmap[at / 8] >> (at % 8) & 1 == 1
}

fn unreadable(table: &Table) -> Error {
    Error::unsupported(format_args!(
        "{} has a compressed column, or a time column in the format of MySQL 5.5",
        table.name
    ))
    .help("rebuild the table without it (ALTER TABLE … FORCE renews time columns), then start over with --fresh")
}

/// MariaDB's `log_bin_compress`: a byte with the size of a length, that length, and a zlib stream.
pub fn inflate(mut input: &[u8]) -> Option<Vec<u8>> {
    let size = usize::from(input.try_get_u8().ok()? & 7);
    let length = input.try_get_uint(size).ok()?;
    let mut inflated = Vec::new();
    flate2::read::ZlibDecoder::new(input).take(length).read_to_end(&mut inflated).ok()?;
    (inflated.len() as u64 == length).then_some(inflated)
}
