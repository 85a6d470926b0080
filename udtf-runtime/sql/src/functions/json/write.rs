//! JSON text as Flink writes it: compact, with the keys of each object in order.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::value::RawValue;
use udtf_common::text::{Decimals, write_decimal};
use udtf_datafusion::expr::decimal::Decimal;

pub fn string(text: &str, out: &mut String) {
    _ = write!(out, "{}", serde_json::Value::from(text));
}

/// Writes `items` between `brackets`, with commas.
pub fn list<T>(
    brackets: [char; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut String,
    write: impl Fn(T, &mut String),
) {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(item, out);
    }
    out.push(brackets[1]);
}

pub fn object<K: AsRef<str>, V>(members: BTreeMap<K, V>, out: &mut String, write: impl Fn(V, &mut String)) {
    list(['{', '}'], members, out, |(key, value), out| {
        string(key.as_ref(), out);
        out.push(':');
        write(value, out);
    });
}

/// Writes the valid JSON `value` again.
pub fn tidy(value: &str, out: &mut String) {
    let child = |child: &RawValue, out: &mut String| tidy(child.get(), out);
    match value.as_bytes().first() {
        Some(b'{') if let Ok(members) = serde_json::from_str::<BTreeMap<String, _>>(value) => {
            object(members, out, child)
        }
        Some(b'[') if let Ok(elements) = serde_json::from_str::<Vec<_>>(value) => {
            list(['[', ']'], elements, out, child)
        }
        Some(b'"') if value.contains('\\') => string(&scalar(value), out),
        Some(b'-' | b'0'..=b'9') => out.push_str(&big_decimal(value)),
        _ => out.push_str(value),
    }
}

/// A number as `BigDecimal` prints it.
fn big_decimal(number: &str) -> Cow<'_, str> {
    let may_change = number.contains(['e', 'E']) || number.contains("0.000000") || number.starts_with("-0");
    let parts = |value: Decimal| value.unscaled.to_i128().zip(i8::try_from(value.scale).ok());
    let Some((unscaled, scale)) = may_change.then(|| Decimal::parse(number)).flatten().and_then(parts) else {
        return number.into();
    };
    let mut text = String::new();
    if scale < 0 {
        let digits = unscaled.unsigned_abs().to_string();
        let (sign, point) = (if unscaled < 0 { "-" } else { "" }, if digits.len() > 1 { "." } else { "" });
        let exponent = digits.len() - 1 + usize::from(scale.unsigned_abs());
        _ = write!(text, "{sign}{}{point}{}E+{exponent}", &digits[..1], &digits[1..]);
    } else {
        write_decimal(unscaled, scale, Decimals::Java, &mut text);
    }
    text.into()
}

/// The valid JSON string, number or boolean `value` as plain text.
pub fn scalar(value: &str) -> Cow<'_, str> {
    match value.as_bytes().first() {
        Some(b'"') if !value.contains('\\') => value[1..value.len() - 1].into(),
        Some(b'"') => serde_json::from_str::<String>(value).map_or(value.into(), Cow::Owned),
        Some(b'-' | b'0'..=b'9') => big_decimal(value),
        _ => value.into(),
    }
}
