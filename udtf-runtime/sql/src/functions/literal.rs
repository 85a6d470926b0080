//! Literals, casts and `TYPEOF`.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use udtf_common::{Error, Result};
use udtf_core::types::{SqlType, TypeKind};
use udtf_datafusion::expr::cast::{Conversion, parse_date};
use udtf_datafusion::expr::decimal::Decimal;
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;
use udtf_datafusion::expr::types::MAX_PRECISION;

use super::Module;
use super::definition::{Call, planned};

pub(super) static MODULE: Module = Module {
    functions: &[
        // A string or bytes, which became ours on the way here.
        planned("$LITERAL", |mut call| call.take().map(|[value]| value)),
        planned("$NUMBER", number),
        planned("$DATETIME", datetime),
        planned("$UNKNOWN", |_| Operand::null(&DataType::Boolean)),
        planned("CAST", |call| cast(call, false)),
        planned("TRY_CAST", |call| cast(call, true)),
        planned("TYPEOF", |mut call| call.take().map(|[value]| Operand::text(&types::name(&value.ty)))),
    ],
    kernels: &[],
};

fn number(mut call: Call) -> Result<Operand> {
    let [text] = call.take()?;
    let text = text.as_text().ok_or_else(|| call.mismatch())?.trim_end_matches('.');
    let out_of_range = || Error::plan(format_args!("the number {text} is out of range"));
    if text.contains(['e', 'E']) {
        return text
            .parse()
            .ok()
            .filter(|value: &f64| value.is_finite())
            .map(Operand::literal)
            .ok_or_else(out_of_range);
    }
    if let Ok(value) = text.parse::<i64>() {
        return Ok(i32::try_from(value).map_or_else(|_| Operand::literal(value), Operand::literal));
    }
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let value = Decimal::parse(text).filter(|value| value.scale <= MAX_PRECISION).ok_or_else(out_of_range)?;
    let (precision, scale) = (digits.min(MAX_PRECISION as usize) as u8, value.scale as i8);
    let unscaled = value.fit(precision, scale).ok_or_else(out_of_range)?;
    Ok(Operand::literal(ScalarValue::Decimal128(Some(unscaled), precision, scale)))
}

/// `DATE '…'`, `TIME '…'` or `TIMESTAMP '…'`, which has as many digits of a second as are written.
fn datetime(mut call: Call) -> Result<Operand> {
    let [ty, value] = call.take()?;
    let (name, text) = ty.as_text().zip(value.as_text()).ok_or_else(|| call.mismatch())?;
    let digits = text.split_once('.').map_or(0, |(_, fraction)| fraction.len().min(9) as u8);
    let (kind, form) = match name {
        "DATE" => (TypeKind::Date, "yyyy-MM-dd"),
        "TIME" => (TypeKind::Time(digits), "HH:mm:ss"),
        "TIMESTAMP" => (TypeKind::Timestamp(digits), "yyyy-MM-dd HH:mm:ss"),
        _ => return Err(Error::plan(format_args!("{name} has no literal")).help("use CAST('…' AS type)")),
    };
    // A cast would forgive the 30th of February.
    let has_real_date = name == "TIME" || parse_date(text).is_some();
    let invalid = Error::plan(format_args!("'{text}' is no {name} of the form '{form}'"));
    let literal = Conversion::strict(call.zone).plan(value, &kind)?;
    if has_real_date && literal.as_literal().is_some() { Ok(literal) } else { Err(invalid) }
}

/// The type that the parser left as text.
pub fn written_type(call: &Call, text: &Operand) -> Result<TypeKind> {
    Ok(text.as_text().ok_or_else(|| call.mismatch())?.parse::<SqlType>().map_err(Error::plan)?.kind)
}

fn cast(mut call: Call, is_try: bool) -> Result<Operand> {
    let [value, ty] = call.take()?;
    Conversion { zone: call.zone, is_try }.plan(value, &written_type(&call, &ty)?)
}
