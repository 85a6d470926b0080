//! `+`, `-`, `*`, `/` and `%`. Integers wrap around, and a decimal that does not fit its type is NULL.

use arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, Operator};
use udtf_common::{Error, Result};
use udtf_datafusion::expr::cast::widen;
use udtf_datafusion::expr::decimal::Decimal;
use udtf_datafusion::expr::kernel::Kernel;
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;
use udtf_datafusion::expr::types::MAX_PRECISION;

use super::definition::{Call, planned};
use super::{Module, interval};

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("+", plus),
        planned("-", minus),
        planned("*", times),
        planned("/", over),
        planned("%", modulo),
        planned("MOD", modulo),
    ],
    kernels: &[&ADD, &SUBTRACT, &MULTIPLY, &DIVIDE, &REMAINDER, &DIVIDE_INTEGERS, &REMAINDER_OF_INTEGERS],
};

/// The least scale that a product or a quotient keeps when it has too many digits.
const LEAST_SCALE: i32 = 6;

static ADD: Kernel = Kernel::new("ADD", |args| args.map(Decimal::plus)).total();
static SUBTRACT: Kernel =
    Kernel::new("SUBTRACT", |args| args.map(|left: Decimal, right: Decimal| left.plus(right.negated()))).total();
static MULTIPLY: Kernel = Kernel::new("MULTIPLY", |args| args.map(Decimal::times)).total();
static DIVIDE: Kernel = Kernel::new("DIVIDE", |args| {
    let (_, scale) = types::digits(&args.result).unwrap_or_default();
    args.map(|left: Decimal, right: Decimal| unless_zero(right.is_zero()).map(|()| left.over(right, scale)))
});
static REMAINDER: Kernel = Kernel::new("REMAINDER", |args| {
    args.map(|left: Decimal, right: Decimal| unless_zero(right.is_zero()).map(|()| left.remainder(right)))
});
static DIVIDE_INTEGERS: Kernel = Kernel::new("DIVIDE_INTEGERS", |args| {
    args.map(|left: i64, right: i64| unless_zero(right == 0).map(|()| left.wrapping_div(right)))
});
static REMAINDER_OF_INTEGERS: Kernel = Kernel::new("REMAINDER_OF_INTEGERS", |args| {
    args.map(|left: i64, right: i64| unless_zero(right == 0).map(|()| left.wrapping_rem(right)))
});

fn unless_zero(is_zero: bool) -> Result<()> {
    if is_zero { Err(Error::data("division by zero").help("x / NULLIF(y, 0) gives NULL instead")) } else { Ok(()) }
}

pub fn plus(call: Call) -> Result<Operand> {
    arithmetic(call, Operator::Plus)
}

pub fn minus(call: Call) -> Result<Operand> {
    arithmetic(call, Operator::Minus)
}

pub fn times(call: Call) -> Result<Operand> {
    arithmetic(call, Operator::Multiply)
}

pub fn over(call: Call) -> Result<Operand> {
    arithmetic(call, Operator::Divide)
}

fn modulo(call: Call) -> Result<Operand> {
    arithmetic(call, Operator::Modulo)
}

fn arithmetic(mut call: Call, operator: Operator) -> Result<Operand> {
    if call.args.len() == 1 {
        let [value] = call.take()?;
        call.require(value.ty.is_numeric() || types::is_interval(&value.ty))?;
        return match operator {
            Operator::Plus => Ok(value),
            Operator::Minus if types::is_interval(&value.ty) => call.apply(times, [value, Operand::literal(-1)]),
            // Arrow's negation fails on the least integer, where its subtraction wraps around.
            Operator::Minus if value.ty.is_integer() => {
                call.apply(minus, [call.cast(Operand::literal(0_i8), &value.ty)?, value])
            }
            Operator::Minus => Ok(Operand::new(Expr::Negative(Box::new(value.clone().enclosed(u8::MAX)?)), value.ty)),
            _ => Err(call.mismatch()),
        };
    }
    let [left, right] = call.take()?;
    if left.ty.is_temporal() || right.ty.is_temporal() {
        return interval::arithmetic(&call, left, operator, right);
    }
    let common = match (&left.ty, &right.ty) {
        // Flink's planner takes the two to be equally wide, and so keeps the first.
        (DataType::Float32, DataType::Float64) => Some(DataType::Float32),
        (left, right) => types::common(left, right),
    };
    let ty = common.filter(DataType::is_numeric).ok_or_else(|| call.mismatch())?;
    if left.ty.is_null() || right.ty.is_null() {
        return Operand::null(&ty);
    }
    if let (DataType::Decimal128(..), Some(first), Some(second)) =
        (&ty, types::digits(&left.ty), types::digits(&right.ty))
    {
        return decimals(
            widen(left, &types::decimal(first.0, first.1)),
            operator,
            widen(right, &types::decimal(second.0, second.1)),
        );
    }
    let result = if operator == Operator::Modulo && ty.is_integer() { right.ty.clone() } else { ty.clone() };
    // Arrow's kernels serve where they cannot fail: they would on the least integer over -1.
    let is_division = matches!(operator, Operator::Divide | Operator::Modulo);
    if is_division && ty.is_integer() && right.as_integer().is_none_or(|divisor| divisor <= 0) {
        let kernel = if operator == Operator::Divide { &DIVIDE_INTEGERS } else { &REMAINDER_OF_INTEGERS };
        return kernel.call([left, right].map(|side| widen(side, &DataType::Int64)), &result);
    }
    call.cast(call.cast(left, &ty)?.binary(operator, call.cast(right, &ty)?, ty)?, &result)
}

fn decimals(left: Operand, operator: Operator, right: Operand) -> Result<Operand> {
    let [(p1, s1), (p2, s2)] = [&left, &right].map(|side| types::digits(&side.ty).unwrap_or_default());
    let (kernel, whole, scale) = match operator {
        Operator::Plus => (&ADD, (p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Operator::Minus => (&SUBTRACT, (p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Operator::Multiply => (&MULTIPLY, p1 - s1 + p2 - s2 + 1, s1 + s2),
        Operator::Divide => (&DIVIDE, p1 - s1 + s2, LEAST_SCALE.max(s1 + p2 + 1)),
        _ => (&REMAINDER, (p1 - s1).min(p2 - s2), s1.max(s2)),
    };
    if whole + scale <= MAX_PRECISION && matches!(operator, Operator::Plus | Operator::Minus | Operator::Multiply) {
        return left.binary(operator, right, types::decimal(whole + scale, scale));
    }
    let kept = scale.min((MAX_PRECISION - whole).max(LEAST_SCALE));
    kernel.call([left, right], &types::decimal(whole + scale, kept))
}
