//! JSON values straight into columns, with Flink's conversions.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use jiter::Peek;
use serde_json::value::RawValue;
use udtf_common::text::write_double;
use udtf_common::{Error, Result};
use udtf_core::types::TypeKind;

use super::Cursor;
use super::write::{close, write_string};
use crate::column::{Builder, Columns, Values};

/// Writes a value as Flink does when a `STRING` column holds an object or an array.
fn compact(json: &mut Cursor, peek: Peek, out: &mut String) -> Result<()> {
    match peek {
        Peek::String => write_string(&json.string()?, out),
        Peek::Array => {
            out.push('[');
            json.elements(|json, peek| compact(json, peek, out).map(|()| out.push(',')))?;
            close(']', out);
        }
        Peek::Object => {
            out.push('{');
            json.members(peek, |json, key, peek| {
                write_string(key, out);
                out.push(':');
                compact(json, peek, out).map(|()| out.push(','))
            })?;
            close('}', out);
        }
        _ => {
            let literal = json.skip(peek)?;
            match fractional(literal) {
                Some(number) => write_double(number, out),
                None => out.push_str(literal),
            }
        }
    }
    Ok(())
}

/// Keys are too short to be worth a call of `memcmp`.
#[inline]
fn is_same(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).all(|(a, b)| a == b)
}

/// The value of a number that is written with a point or an exponent.
fn fractional(literal: &str) -> Option<f64> {
    literal.contains(['.', 'e', 'E']).then(|| literal.parse().ok()).flatten()
}

/// Returns the integer part of a JSON number. An `f64` would round the digits of a large `BIGINT`.
#[cold]
fn truncate_fraction(literal: &str) -> Option<i64> {
    let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or((1, mantissa), |mantissa| (-1, mantissa));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    // A mantissa other than 0 overflows within 20 more digits.
    let digit_count =
        (integer.len() as i64).saturating_add(exponent.parse().ok()?).clamp(0, mantissa.len() as i64 + 20);
    let mut digits = integer.chars().chain(fraction.chars()).chain(std::iter::repeat('0')).take(digit_count as usize);
    let value =
        digits.try_fold(0i64, |value, digit| value.checked_mul(10)?.checked_add(sign * i64::from(digit.to_digit(10)?)));
    value.filter(|_| integer.starts_with(|digit: char| digit.is_ascii_digit()))
}

/// The representations of values that a format built on JSON adds to those of `json`.
pub trait ValueEncoding: Copy {
    /// Returns the encoding of the field `name` of an object.
    fn get_field(self, _name: &str) -> Self {
        self
    }

    /// Returns the encoding of the elements of an array, or of the values of a map.
    fn get_element(self) -> Self {
        self
    }

    /// Appends the JSON value `source` to `builder`. Returns `None` if the rules of `json` apply to it.
    fn push_value(self, source: &str, builder: &mut Builder) -> Option<Result<()>>;

    /// Returns false if [`Self::push_value`] leaves all values of `kind` to the rules of `json`.
    fn applies_to(self, kind: &TypeKind) -> bool;
}

#[derive(Clone, Copy)]
pub struct PlainJson;

impl ValueEncoding for PlainJson {
    fn push_value(self, _: &str, _: &mut Builder) -> Option<Result<()>> {
        None
    }

    #[inline(always)]
    fn applies_to(self, _: &TypeKind) -> bool {
        false
    }
}

#[derive(Debug)]
pub struct Reader {
    /// A value that does not fit its column becomes NULL.
    pub lenient: bool,
    pub require_all_fields: bool,
}

impl Reader {
    /// Sets `row` of `columns` from an object, over any values that it already has. Absent fields are NULL.
    pub fn object(
        &self,
        json: &mut Cursor,
        peek: Peek,
        encoding: impl ValueEncoding,
        columns: &mut Columns,
        row: usize,
    ) -> Result<()> {
        let (fields, mut expected) = (columns.fields, 0);
        json.members(peek, |json, key, peek| {
            // Keys mostly come in the same order as the columns.
            let mut candidates = (expected..fields.len()).chain(0..expected);
            let Some(index) = candidates.find(|&index| is_same(&fields[index].name, key)) else {
                return json.skip(peek).map(drop);
            };
            expected = index + 1;
            let Some(builder) = &mut columns.slots[index] else { return json.skip(peek).map(drop) };
            if builder.len() > row {
                builder.truncate(row);
            }
            self.value(json, peek, encoding.get_field(key), builder)
                .map_err(|error| error.context(format_args!("field `{}`", fields[index].name)))
        })?;
        for (field, slot) in fields.iter().zip(&mut columns.slots) {
            if let Some(builder) = slot.as_mut().filter(|builder| builder.len() == row) {
                if self.require_all_fields {
                    return Err(Error::data(format_args!("the field `{}` is missing", field.name)));
                }
                builder.push_null();
            }
        }
        Ok(())
    }

    fn value(&self, json: &mut Cursor, peek: Peek, encoding: impl ValueEncoding, builder: &mut Builder) -> Result<()> {
        let row = builder.len();
        match (peek, &mut builder.values) {
            (Peek::Array, Values::Array { elements, .. }) => {
                json.elements(|json, peek| self.value(json, peek, encoding.get_element(), elements))?
            }
            (Peek::Object, Values::Row(columns)) => self.object(json, peek, encoding, columns, row)?,
            (Peek::Object, Values::Map { keys, values, .. }) => {
                self.entries(json, encoding.get_element(), keys, values)?
            }
            _ if peek != Peek::Null && encoding.applies_to(builder.kind) => {
                let source = json.skip(peek)?;
                return match encoding.push_value(source, builder) {
                    Some(pushed) => builder.settle(pushed, self.lenient),
                    None => self.scalar(&mut Cursor::new(source), peek, builder),
                };
            }
            _ => return self.scalar(json, peek, builder),
        }
        builder.close_value();
        Ok(())
    }

    #[inline(always)]
    fn scalar(&self, json: &mut Cursor, peek: Peek, builder: &mut Builder) -> Result<()> {
        let pushed = match peek {
            Peek::String => builder.push_text(&json.string()?),
            Peek::Null => return json.skip(peek).map(|_| builder.push_null()),
            Peek::Array | Peek::Object if matches!(builder.values, Values::Text(_)) => {
                // Skipping it first limits the depth.
                let mut text = String::new();
                compact(&mut Cursor::new(json.skip(peek)?), peek, &mut text)?;
                builder.push_text(&text)
            }
            _ => {
                let literal = json.skip(peek)?;
                match builder.push_text(literal) {
                    Err(error) if matches!(builder.kind, TypeKind::Int | TypeKind::BigInt) => {
                        match truncate_fraction(literal) {
                            Some(integer) => builder.push_text(&integer.to_string()).map_err(|_| error),
                            None => Err(error),
                        }
                    }
                    pushed => pushed,
                }
            }
        };
        builder.settle(pushed, self.lenient)
    }

    fn entries(
        &self,
        json: &mut Cursor,
        encoding: impl ValueEncoding,
        keys: &mut Builder,
        values: &mut Builder,
    ) -> Result<()> {
        let (source, first, mut hashes) = (json.rest(), keys.len(), Vec::new());
        json.members(Peek::Object, |json, key, peek| {
            hashes.push(BuildHasherDefault::<DefaultHasher>::new().hash_one(key));
            keys.push_text(key)?;
            self.value(json, peek, encoding, values)
        })?;
        hashes.sort_unstable();
        if hashes.windows(2).all(|pair| pair[0] != pair[1]) {
            return Ok(());
        }
        // A key may be repeated, and then its last value counts.
        keys.truncate(first);
        values.truncate(first);
        let source = &source[..source.len() - json.rest().len()];
        for (key, value) in serde_json::from_str::<BTreeMap<String, &RawValue>>(source).map_err(Error::data)? {
            keys.push_text(&key)?;
            let mut json = Cursor::new(value.get());
            let peek = json.peek()?;
            self.value(&mut json, peek, encoding, values)?;
        }
        Ok(())
    }
}
