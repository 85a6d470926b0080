//! Binary JSON from the binlog, as the very text that a `SELECT` gives.

use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mysql_async::Conn;
use mysql_async::binlog::jsonb::{Array, ComplexValue, Object, OpaqueValue, StorageFormat, Value};
use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use mysql_common::binlog::time::MysqlTime;
use mysql_common::io::ParseBuf;
use serde::{Deserialize, Serialize};

use crate::client::Attempt;
use crate::source::binlog::image::decimal;

/// The server allows 100 levels of arrays and objects.
const MAX_DEPTH: usize = 128;

/// No value's text is more than this many times as long as its binary form. A corrupt document exceeds the limit if its
/// offsets point to one value repeatedly, which can make the text exponentially long.
const MAX_EXPANSION: usize = 16;

/// The ways in which MySQL 5.7's JSON text departs from that of MySQL 8, which is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JsonStyle {
    /// The double `10.0` is printed as `10`.
    omits_zero_fraction: bool,
    /// U+001F is not escaped, unlike the other control characters.
    has_raw_unit_separator: bool,
    /// The binary result of a string function is printed in Base64, not as text.
    encodes_var_string: bool,
    /// The line breaks in Base64 are not escaped.
    has_raw_base64_newline: bool,
}

impl JsonStyle {
    pub async fn detect(conn: &mut Conn) -> Attempt<Self> {
        // The JSON type began with 5.7.8.
        if !((5, 7, 8)..(8, 0, 11)).contains(&conn.server_version()) {
            return Ok(Self::default());
        }
        let query = format!("SELECT JSON_ARRAY(10e0, CHAR(31 USING utf8mb4), UNHEX('41'), x'{}')", "00".repeat(60));
        let sample: String = conn.query_first(query).await?.unwrap_or_default();
        Ok(Self {
            omits_zero_fraction: !sample.contains("10.0"),
            has_raw_unit_separator: sample.contains('\x1f'),
            encodes_var_string: sample.contains("base64:type253:QQ=="),
            has_raw_base64_newline: sample.contains('\n'),
        })
    }
}

pub fn text(binary: &[u8], style: JsonStyle) -> Option<Vec<u8>> {
    // An empty value is what a NOT NULL column without a default gets.
    let value = if binary.is_empty() { Value::Null } else { ParseBuf(binary).parse(()).ok()? };
    let mut text = Vec::with_capacity(binary.len());
    let context = WriteContext { style, depth: 0, max_length: MAX_EXPANSION * binary.len() };
    write(&value, context, &mut text).ok().map(|()| text)
}

#[derive(Clone, Copy)]
struct WriteContext {
    style: JsonStyle,
    depth: usize,
    max_length: usize,
}

fn write(value: &Value<'_>, parent: WriteContext, out: &mut Vec<u8>) -> io::Result<()> {
    if parent.depth > MAX_DEPTH || out.len() > parent.max_length {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let (style, context) = (parent.style, WriteContext { depth: parent.depth + 1, ..parent });
    match value {
        Value::Null => write!(out, "null"),
        Value::Bool(truth) => write!(out, "{truth}"),
        Value::I16(number) => write!(out, "{number}"),
        Value::U16(number) => write!(out, "{number}"),
        Value::I32(number) => write!(out, "{number}"),
        Value::U32(number) => write!(out, "{number}"),
        Value::I64(number) => write!(out, "{number}"),
        Value::U64(number) => write!(out, "{number}"),
        Value::F64(number) if number.is_finite() => write_double(*number, style, out),
        Value::F64(_) => Err(io::ErrorKind::InvalidData.into()),
        Value::String(text) => write_string(&text.str(), style, out),
        Value::SmallArray(array) => write_array(array, context, out),
        Value::LargeArray(array) => write_array(array, context, out),
        Value::SmallObject(object) => write_object(object, context, out),
        Value::LargeObject(object) => write_object(object, context, out),
        Value::Opaque(opaque) => match opaque.value_type() {
            ColumnType::MYSQL_TYPE_DATE => write_time(opaque, MysqlTime::from_int64_date_packed, out),
            ColumnType::MYSQL_TYPE_TIME => write_time(opaque, MysqlTime::from_int64_time_packed, out),
            ColumnType::MYSQL_TYPE_DATETIME | ColumnType::MYSQL_TYPE_TIMESTAMP => {
                write_time(opaque, MysqlTime::from_int64_datetime_packed, out)
            }
            ColumnType::MYSQL_TYPE_NEWDECIMAL => {
                let text = opaque.data_raw().split_first_chunk().and_then(|(&[precision, scale], mut digits)| {
                    let number = decimal(&mut digits, precision, scale).filter(|_| scale <= precision)?;
                    Some(super::decimal_text(number, scale))
                });
                out.write_all(text.ok_or(io::ErrorKind::InvalidData)?.as_bytes())
            }
            ColumnType::MYSQL_TYPE_VAR_STRING if !style.encodes_var_string => write_string(&opaque.data(), style, out),
            other => {
                // 57 bytes make a line of 76 characters.
                let lines: Vec<_> = opaque.data_raw().chunks(57).map(|line| BASE64_STANDARD.encode(line)).collect();
                let newline = if style.has_raw_base64_newline { "\n" } else { "\\n" };
                write!(out, "\"base64:type{}:{}\"", other as u8, lines.join(newline))
            }
        },
    }
}

fn write_time(opaque: &OpaqueValue<'_>, unpack: fn(i64) -> MysqlTime, out: &mut Vec<u8>) -> io::Result<()> {
    // `unpack` negates a negative value, which overflows for `i64::MIN`.
    let packed = opaque.data_raw().first_chunk().map(|&bytes| i64::from_le_bytes(bytes));
    let packed = packed.filter(|&packed| packed != i64::MIN).ok_or(io::ErrorKind::InvalidData)?;
    write!(out, "\"{:.6}\"", unpack(packed))
}

fn write_string(text: &str, style: JsonStyle, out: &mut Vec<u8>) -> io::Result<()> {
    if !(style.has_raw_unit_separator && text.contains('\x1f')) {
        return Ok(serde_json::to_writer(out, text)?);
    }
    let quoted_parts: Vec<String> = text.split('\x1f').map(serde_json::to_string).collect::<Result<_, _>>()?;
    let escaped_parts: Vec<&str> = quoted_parts.iter().map(|quoted| &quoted[1..quoted.len() - 1]).collect();
    write!(out, "\"{}\"", escaped_parts.join("\x1f"))
}

fn write_array<T: StorageFormat>(
    array: &ComplexValue<'_, T, Array>,
    context: WriteContext,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    out.push(b'[');
    for (index, element) in array.iter().enumerate() {
        out.extend_from_slice(if index > 0 { b", " } else { b"" });
        write(&element?, context, out)?;
    }
    out.write_all(b"]")
}

fn write_object<T: StorageFormat>(
    object: &ComplexValue<'_, T, Object>,
    context: WriteContext,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    out.push(b'{');
    for (index, member) in object.iter().enumerate() {
        let (key, value) = member?;
        out.extend_from_slice(if index > 0 { b", " } else { b"" });
        write_string(&key.value(), context.style, out)?;
        out.extend_from_slice(b": ");
        write(&value, context, out)?;
    }
    out.write_all(b"}")
}

/// The shortest digits, with an exponent only where more than 15 places would be padded with zeros.
fn write_double(number: f64, style: JsonStyle, out: &mut Vec<u8>) -> io::Result<()> {
    // Between two shortest forms Ryū takes the even one, as the server does and the standard library does not.
    let mut buffer = ryu::Buffer::new();
    let shortest = buffer.format(number.abs());
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let exponent: isize = exponent.parse().map_err(io::Error::other)?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all_digits = [whole, fraction].concat();
    let significant = all_digits.trim_start_matches('0');
    // How many digits come before the point.
    let point = exponent + significant.len().cast_signed() - fraction.len().cast_signed();
    let (digits, width) = (significant.trim_end_matches('0'), point.unsigned_abs());
    out.extend(number.is_sign_negative().then_some(b'-'));
    let zero_fraction = if style.omits_zero_fraction { "" } else { ".0" };
    match point {
        _ if digits.is_empty() => write!(out, "0{zero_fraction}"),
        -14..=0 => write!(out, "0.{:0>width$}{digits}", ""),
        1.. if width < digits.len() => write!(out, "{}.{}", &digits[..width], &digits[width..]),
        1..=15 => write!(out, "{digits:0<width$}{zero_fraction}"),
        _ if digits.len() == 1 => write!(out, "{digits}e{}", point - 1),
        _ => write!(out, "{}.{}e{}", &digits[..1], &digits[1..], point - 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_json(binary: &[u8]) -> Option<String> {
        text(binary, JsonStyle::default()).map(|text| String::from_utf8(text).unwrap())
    }

    /// Builds `depth` nested arrays around an empty one. All `width` elements of each have the same offset.
    fn build_nested_arrays(depth: usize, width: u16) -> Vec<u8> {
        const SMALL_ARRAY: u8 = 2;
        let header_size = 4 + 3 * width;
        let entry = [&[SMALL_ARRAY][..], &header_size.to_le_bytes()].concat();
        let body = (0..depth).fold(vec![0, 0, 4, 0], |inner, _| {
            let size = header_size + inner.len() as u16;
            [&width.to_le_bytes()[..], &size.to_le_bytes(), &entry.repeat(width.into()), &inner].concat()
        });
        [vec![SMALL_ARRAY], body].concat()
    }

    #[test]
    fn non_finite_doubles_are_rejected() {
        let format_double = |number: f64| format_json(&[&[0x0b][..], &number.to_le_bytes()].concat());
        assert_eq!(format_double(-1.5).as_deref(), Some("-1.5"));
        for number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            assert_eq!(format_double(number), None, "{number}");
        }
    }

    #[test]
    fn a_decimal_whose_scale_exceeds_its_precision_is_rejected() {
        assert_eq!(format_json(b"\x0f\xf6\x04\x04\x02\x8c\x22").as_deref(), Some("12.34"));
        assert_eq!(format_json(b"\x0f\xf6\x04\x02\x04\x8c\x22"), None);
    }

    #[test]
    fn packed_times_are_printed_or_rejected() {
        let format_time =
            |type_code: u8, packed: i64| format_json(&[&[0x0f, type_code, 8][..], &packed.to_le_bytes()].concat());
        let (date, time) = ((2024 * 13 + 3) << 46 | 10 << 41, (1 << 12 | 2 << 6 | 3) << 24 | 4);
        assert_eq!(format_time(10, date).as_deref(), Some("\"2024-03-10\""));
        assert_eq!(format_time(11, -time).as_deref(), Some("\"-01:02:03.000004\""));
        for type_code in [7, 12] {
            assert_eq!(format_time(type_code, date | time).as_deref(), Some("\"2024-03-10 01:02:03.000004\""));
            assert_eq!(format_time(type_code, i64::MIN), None);
        }
    }

    #[test]
    fn nesting_and_expansion_are_limited() {
        assert_eq!(format_json(&build_nested_arrays(99, 1)), Some("[".repeat(100) + &"]".repeat(100)));
        assert_eq!(format_json(&build_nested_arrays(9000, 1)), None);
        assert_eq!(format_json(&build_nested_arrays(60, 2)), None);
        assert_eq!(format_json(b"").as_deref(), Some("null"));
    }
}
