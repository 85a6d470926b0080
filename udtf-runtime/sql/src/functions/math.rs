//! Functions of numbers.

use std::f64::consts;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType::{self, Float64, Int32, Int64};
use datafusion::functions::math;
use udtf_common::{Error, Result};
use udtf_datafusion::expr::cast::widen;
use udtf_datafusion::expr::decimal::{Decimal, Rounding};
use udtf_datafusion::expr::kernel::{Args, Kernel, Optional};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;

use super::Module;
use super::definition::{Call, native, planned, row};

const ONE: &[DataType] = &[Float64];

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("ABS", |call| keeping_type(call, &ABS)),
        planned("SIGN", |call| keeping_type(call, &SIGN)),
        planned("FLOOR", |call| to_whole(call, &FLOOR, false)),
        planned("CEIL", |call| to_whole(call, &CEIL, true)),
        planned("CEILING", |call| to_whole(call, &CEIL, true)),
        planned("ROUND", |call| to_digits(call, &ROUND)),
        planned("TRUNCATE", |call| to_digits(call, &TRUNCATE)),
        // DataFusion's fail, or simplify, where Java gives NaN or an infinity.
        row!("POWER", f64::powf),
        row!("SQRT", f64::sqrt),
        row!("LN", f64::ln),
        row!("LOG10", f64::log10),
        row!("LOG2", |x: f64| x.ln() / consts::LN_2),
        row!("LOG", |first: f64, x: Optional<f64>| x.0.map_or(first.ln(), |x| x.ln() / first.ln())),
        row!("COT", |x: f64| x.tan().recip()),
        row!("ASIN", f64::asin),
        row!("ACOS", f64::acos),
        native("EXP", math::exp, ONE),
        native("SIN", math::sin, ONE),
        native("COS", math::cos, ONE),
        native("TAN", math::tan, ONE),
        native("ATAN", math::atan, ONE),
        native("ATAN2", math::atan2, &[Float64, Float64]),
        native("SINH", math::sinh, ONE),
        native("COSH", math::cosh, ONE),
        native("TANH", math::tanh, ONE),
        native("DEGREES", math::degrees, ONE),
        native("RADIANS", math::radians, ONE),
        planned("PI", |mut call| call.take().map(|[]| Operand::literal(consts::PI))),
        planned("E", |mut call| call.take().map(|[]| Operand::literal(consts::E))),
        planned("RAND", rand),
        planned("RAND_INTEGER", rand_integer),
        row!("BIN", |value: i64| format!("{value:b}")),
    ],
    kernels: &[&ABS, &SIGN, &FLOOR, &CEIL, &ROUND, &TRUNCATE, &RAND, &RAND_INTEGER],
};

static ABS: Kernel = Kernel::new("ABS", |args| {
    by_type(args, i64::wrapping_abs, f64::abs, |x| if x.unscaled.is_negative() { x.negated() } else { x })
})
.total();
static SIGN: Kernel = Kernel::new("SIGN", |args| {
    let of_double = |x: f64| if x == 0.0 { x } else { x.signum() };
    by_type(args, i64::signum, of_double, |x| Decimal { unscaled: x.unscaled.signum(), scale: 0 })
});
static FLOOR: Kernel = Kernel::new("FLOOR", |args| by_type(args, |x| x, f64::floor, |x| x.round(0, Rounding::Floor)));
static CEIL: Kernel = Kernel::new("CEIL", |args| by_type(args, |x| x, f64::ceil, |x| x.round(0, Rounding::Ceiling)));
static ROUND: Kernel = Kernel::new("ROUND", |args| round(args, Rounding::HalfUp));
static TRUNCATE: Kernel = Kernel::new("TRUNCATE", |args| round(args, Rounding::Down));
static RAND: Kernel =
    Kernel::new("RAND", |args| args.map(|_: Optional<bool>| rand::random::<f64>())).volatile().total();
static RAND_INTEGER: Kernel = Kernel::new("RAND_INTEGER", |args| {
    let empty = || Error::data("the bound of RAND_INTEGER must be positive");
    args.map(|bound: i32| if bound > 0 { Ok(rand::random_range(0..bound)) } else { Err(empty()) })
})
.volatile();

fn by_type(
    args: &Args,
    integer: impl Fn(i64) -> i64,
    double: impl Fn(f64) -> f64,
    decimal: impl Fn(Decimal) -> Decimal,
) -> Result<ArrayRef> {
    match &args.result {
        ty if ty.is_integer() => args.map(integer),
        ty if ty.is_floating() => args.map(double),
        _ => args.map(decimal),
    }
}

/// Rounds the decimal digits that a floating-point number prints with, as Java's `BigDecimal` does.
fn round(args: &Args, rounding: Rounding) -> Result<ArrayRef> {
    let round = |x: Decimal, digits| x.round(digits, rounding);
    match &args.result {
        ty if ty.is_integer() => args.map(|x, digits| round(x, digits).to_long()),
        ty if ty.is_floating() => {
            args.map(|x: f64, digits| Decimal::from_double(x).map_or(x, |x| round(x, digits).to_double()))
        }
        _ => args.map(round),
    }
}

/// A number in the widest type of its kind.
fn widest(call: &Call, value: Operand) -> Result<Operand> {
    match &value.ty {
        ty if ty.is_integer() => Ok(widen(value, &Int64)),
        ty if ty.is_floating() => Ok(widen(value, &Float64)),
        ty => call.require(ty.is_numeric()).map(|()| value),
    }
}

fn keeping_type(mut call: Call, kernel: &'static Kernel) -> Result<Operand> {
    let [value] = call.take()?;
    kernel.call([widest(&call, value)?], &call.types[0])
}

fn to_whole(mut call: Call, kernel: &'static Kernel, is_up: bool) -> Result<Operand> {
    if call.args.len() == 2 {
        return super::time::round(call, is_up);
    }
    if let [DataType::Decimal128(precision, _)] = *call.types {
        return kernel.call(call.take::<1>()?, &DataType::Decimal128(precision, 0));
    }
    keeping_type(call, kernel)
}

fn to_digits(mut call: Call, kernel: &'static Kernel) -> Result<Operand> {
    let [value, digits] = call.take_or(Operand::literal(0))?;
    let digits = call.convert(digits, &Int32)?;
    let ty = match (&value.ty, digits.as_integer()) {
        (&DataType::Decimal128(precision, scale), Some(kept)) if kept < scale.into() => {
            let kept = kept.max(0) as i32;
            types::decimal(i32::from(precision) - i32::from(scale) + 1 + kept, kept)
        }
        (ty, _) => ty.clone(),
    };
    kernel.call([widest(&call, value)?, digits], &ty)
}

fn seeded(call: &Call) -> Error {
    Error::unsupported(format_args!("{} with a seed is not supported", call.name))
}

fn rand(call: Call) -> Result<Operand> {
    if call.args.is_empty() { RAND.call([], &Float64) } else { Err(seeded(&call)) }
}

fn rand_integer(mut call: Call) -> Result<Operand> {
    if call.args.len() == 2 {
        return Err(seeded(&call));
    }
    let [bound] = call.take()?;
    RAND_INTEGER.call([call.convert(bound, &Int32)?], &Int32)
}
