//! `String.format`, for strings, integers and floating-point numbers.

use udtf_common::text::{write_double, write_float, write_integer};
use udtf_common::{Error, Result};
use udtf_datafusion::expr::decimal::{Decimal, Rounding};

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Text(&'a str),
    Integer { value: i64, bits: u32 },
    Float(f32),
    Double(f64),
}

/// The formatted text, or `None` where Java throws.
pub fn format(mut pattern: &str, values: &[Value]) -> Result<Option<String>> {
    let (mut out, mut next) = (String::new(), 0..);
    while let Some((before, after)) = pattern.split_once('%') {
        out.push_str(before);
        let Some((spec, rest)) = Spec::parse(after) else { return Ok(None) };
        pattern = rest;
        let text = match spec.conversion.to_ascii_lowercase() {
            '%' => Some("%".to_owned()),
            'n' => Some("\n".to_owned()),
            's' | 'd' | 'x' | 'o' | 'f' => {
                spec.index.or_else(|| next.next()).and_then(|index| spec.convert(*values.get(index)?))
            }
            'a' | 'b' | 'c' | 'e' | 'g' | 'h' | 't' => {
                return Err(Error::unsupported(format_args!("PRINTF does not support %{}", spec.conversion)));
            }
            _ => None,
        };
        let Some(text) = text else { return Ok(None) };
        spec.pad(&if spec.conversion.is_uppercase() { text.to_uppercase() } else { text }, &mut out);
    }
    Ok(Some(out + pattern))
}

/// `%[index$][flags][width][.precision]conversion`
struct Spec<'a> {
    index: Option<usize>,
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

impl<'a> Spec<'a> {
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let (options, rest) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic() || c == '%')?);
        let number = |digits: &str| digits.parse::<u16>().ok().map(usize::from);
        let (index, options) = match options.split_once('$') {
            Some((index, options)) => (Some(number(index)?.checked_sub(1)?), options),
            None => (None, options),
        };
        let (flags, sizes) =
            options.split_at(options.len() - options.trim_start_matches(['-', '+', ' ', '0', ',']).len());
        let (width, precision) = match sizes.split_once('.') {
            Some((width, precision)) => (width, Some(number(precision)?)),
            None => (sizes, None),
        };
        let width = if width.is_empty() { 0 } else { number(width)? };
        Some((Self { index, flags, width, precision, conversion: rest.chars().next()? }, &rest[1..]))
    }

    fn convert(&self, value: Value) -> Option<String> {
        let mut text = String::new();
        let unsigned = |value: i64, bits: u32| value.cast_unsigned() & (u64::MAX >> (64 - bits));
        match (self.conversion.to_ascii_lowercase(), value) {
            (_, Value::Null) => text.push_str("null"),
            ('s', Value::Text(value)) => text.push_str(value),
            ('s', Value::Float(value)) => write_float(value, &mut text),
            (_, Value::Float(value)) => return self.convert(Value::Double(value.into())),
            ('s', Value::Integer { value, .. }) => write_integer(value, &mut text),
            ('x', Value::Integer { value, bits }) => return Some(format!("{:x}", unsigned(value, bits))),
            ('o', Value::Integer { value, bits }) => return Some(format!("{:o}", unsigned(value, bits))),
            ('d', Value::Integer { value, .. }) => {
                return Some(self.number(value < 0, &value.unsigned_abs().to_string(), ""));
            }
            ('f', Value::Double(value)) if let Some(exact) = Decimal::from_double(value.abs()) => {
                let scale = self.precision.unwrap_or(6);
                let rounded = exact.round(scale as i32, Rounding::HalfUp);
                let digits = format!("{}{}", rounded.unscaled, "0".repeat((scale as i32 - rounded.scale) as usize));
                let digits = format!("{digits:0>width$}", width = scale + 1);
                let (whole, fraction) = digits.split_at(digits.len() - scale);
                return Some(self.number(value.is_sign_negative(), whole, fraction));
            }
            ('s' | 'f', Value::Double(value)) => write_double(value, &mut text),
            _ => return None,
        }
        Some(text.chars().take(self.precision.unwrap_or(usize::MAX)).collect())
    }

    fn number(&self, is_negative: bool, whole: &str, fraction: &str) -> String {
        let sign = if is_negative { Some('-') } else { self.flags.chars().find(|flag| matches!(flag, '+' | ' ')) };
        let mut text = String::from_iter(sign);
        for (position, digit) in whole.chars().enumerate() {
            if position > 0 && (whole.len() - position).is_multiple_of(3) && self.flags.contains(',') {
                text.push(',');
            }
            text.push(digit);
        }
        if fraction.is_empty() { text } else { format!("{text}.{fraction}") }
    }

    fn pad(&self, text: &str, out: &mut String) {
        let missing = self.width.saturating_sub(text.chars().count());
        let (position, filler) = match self.flags {
            flags if flags.contains('-') => (text.len(), " "),
            flags if flags.contains('0') && text.ends_with(|c: char| c.is_ascii_hexdigit()) => {
                (usize::from(text.starts_with(['-', '+', ' '])), "0")
            }
            _ => (0, " "),
        };
        out.extend([&text[..position], &filler.repeat(missing), &text[position..]]);
    }
}
