//! Comparisons and logic.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, Operator, lit};
use udtf_common::Result;
use udtf_datafusion::expr::cast::widen;
use udtf_datafusion::expr::kernel::{Args, Entries, Kernel};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;
use udtf_datafusion::expr::types::{MAX_PRECISION, STRING};

use super::Module;
use super::collection::written_fields;
use super::definition::{Call, planned};

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("=", equal),
        planned("<>", |call| equality(call, Operator::NotEq)),
        planned("IS DISTINCT FROM", |call| equality(call, Operator::IsDistinctFrom)),
        planned("IS NOT DISTINCT FROM", |call| equality(call, Operator::IsNotDistinctFrom)),
        planned("<", |call| ordering(call, Operator::Lt)),
        planned("<=", at_most),
        planned(">", |call| ordering(call, Operator::Gt)),
        planned(">=", at_least),
        planned("AND", |call| logic(call, Operator::And)),
        planned("OR", |call| logic(call, Operator::Or)),
        planned("NOT", not),
        planned("BETWEEN", |call| call.plan_repeating(1, between)),
        planned("BETWEEN SYMMETRIC", |call| call.plan_repeating(3, between_symmetric)),
        planned("IN", |call| {
            let is_constant_list = call.args.iter().skip(1).all(is_non_null_literal);
            call.plan_repeating(usize::from(!is_constant_list), in_list)
        }),
        planned("OVERLAPS", |call| call.plan_repeating(2, overlaps)),
    ],
    kernels: &[&LESS, &AT_MOST, &BY_KEY],
};

// Arrow sorts NaN above every number, where in Java it is neither above nor below any.
static LESS: Kernel = Kernel::new("LESS", |args| compare_doubles(args, |left, right| left < right)).total();
static AT_MOST: Kernel = Kernel::new("AT_MOST", |args| compare_doubles(args, |left, right| left <= right)).total();

/// Maps are equal whatever the order of their entries.
static BY_KEY: Kernel = Kernel::new("BY_KEY", |args| {
    args.map(|Entries { keys, values }| {
        let mut entries = Vec::from_iter(keys.zip(values));
        entries.sort_unstable_by_key(|(key, _)| key.key());
        entries
    })
});

fn compare_doubles(args: &Args, holds: impl Fn(f64, f64) -> bool) -> Result<ArrayRef> {
    let [left, right] = [0, 1].map(|position| args.arguments[position].array.as_primitive::<Float64Type>());
    let constant = |side: &Float64Array| side.iter().next().flatten().filter(|_| side.len() < args.rows);
    match (constant(left), constant(right)) {
        (None, Some(right)) if left.len() == args.rows => {
            Ok(Arc::new(BooleanArray::from_unary(left, |x| holds(x, right))))
        }
        (Some(left), None) if right.len() == args.rows => {
            Ok(Arc::new(BooleanArray::from_unary(right, |x| holds(left, x))))
        }
        _ => args.map(holds),
    }
}

/// Casts `values` to the type in which they are compared. Text among other values is read as one of those.
pub fn comparable(call: &Call, values: Vec<Operand>) -> Result<Vec<Operand>> {
    let others = || values.iter().map(|value| &value.ty).filter(|ty| **ty != STRING && !ty.is_null());
    let common = types::common_of(others()).ok_or_else(|| call.mismatch())?;
    let has_text = values.iter().any(|value| value.ty == STRING);
    let scale = others().filter_map(|ty| Some(types::digits(ty)?.1)).max();
    let ty = match (common, scale) {
        (DataType::Null | DataType::Boolean, _) if has_text => STRING,
        (DataType::Decimal128(..), _) if has_text => DataType::Float64,
        // The common type would drop digits.
        (DataType::Decimal128(_, kept), Some(scale)) if i32::from(kept) < scale => {
            let wide = DataType::Decimal256(2 * MAX_PRECISION as u8, scale as i8);
            return Ok(values.into_iter().map(|value| widen(value, &wide)).collect());
        }
        (common, _) => common,
    };
    let in_order = |value: Operand| if matches!(ty, DataType::Map(..)) { value.marked(&BY_KEY) } else { Ok(value) };
    values.into_iter().map(|value| in_order(call.cast(value, &ty)?)).collect()
}

fn sides(call: &mut Call) -> Result<[Operand; 2]> {
    let values = std::mem::take(&mut call.args);
    call.args = comparable(call, values)?;
    call.take()
}

pub fn equal(call: Call) -> Result<Operand> {
    equality(call, Operator::Eq)
}

fn equality(mut call: Call, operator: Operator) -> Result<Operand> {
    let has = |test: fn(&DataType) -> bool| call.args.iter().any(|side| test(&side.ty));
    if has(DataType::is_numeric) && has(|ty| *ty == STRING) {
        return Err(call.mismatch().help("CAST one side to the type of the other"));
    }
    if let [left, right] = call.args.as_slice()
        && let (Some(left), Some(right), Operator::Eq | Operator::NotEq) =
            (written_fields(left), written_fields(right), operator)
        && left.len() == right.len()
    {
        let pairs = left.into_iter().zip(right).map(|pair| Ok(call.apply(equal, <[_; 2]>::from(pair))?.expr));
        let all = conjunction(pairs.collect::<Result<Vec<_>>>()?).ok_or_else(|| call.mismatch())?;
        return Ok(Operand::boolean(if operator == Operator::Eq { all } else { !all }));
    }
    let [left, right] = sides(&mut call)?;
    left.binary(operator, right, DataType::Boolean)
}

fn at_most(call: Call) -> Result<Operand> {
    ordering(call, Operator::LtEq)
}

fn at_least(call: Call) -> Result<Operand> {
    ordering(call, Operator::GtEq)
}

fn ordering(mut call: Call, operator: Operator) -> Result<Operand> {
    let [left, right] = sides(&mut call)?;
    if !left.ty.is_floating() {
        return left.binary(operator, right, DataType::Boolean);
    }
    let ascending = if matches!(operator, Operator::Lt | Operator::LtEq) { [left, right] } else { [right, left] };
    let kernel = if matches!(operator, Operator::Lt | Operator::Gt) { &LESS } else { &AT_MOST };
    kernel.call(ascending.map(|side| widen(side, &DataType::Float64)), &DataType::Boolean)
}

fn logic(mut call: Call, operator: Operator) -> Result<Operand> {
    let [left, right] = call.take()?.map(|side| call.convert(side, &DataType::Boolean));
    left?.binary(operator, right?, DataType::Boolean)
}

fn not(mut call: Call) -> Result<Operand> {
    let [condition] = call.take()?;
    Ok(Operand::boolean(!call.convert(condition, &DataType::Boolean)?.enclosed(u8::MAX)?))
}

fn between(mut call: Call) -> Result<Operand> {
    let [value, low, high] = call.take()?;
    let (above, below) = (call.apply(at_least, [value.clone(), low])?, call.apply(at_most, [value, high])?);
    Ok(Operand::boolean(above.expr.and(below.expr)))
}

fn between_symmetric(mut call: Call) -> Result<Operand> {
    let [value, low, high] = call.take()?;
    let ascending = call.apply(between, [value.clone(), low.clone(), high.clone()])?;
    Ok(Operand::boolean(ascending.expr.or(call.apply(between, [value, high, low])?.expr)))
}

/// Each period is a start, and an end or an interval. Periods that touch overlap.
fn overlaps(mut call: Call) -> Result<Operand> {
    let ends = |period: Operand| {
        let fields = written_fields(&period).and_then(|fields| <[_; 2]>::try_from(fields).ok());
        let [start, end] = fields.filter(|[start, _]| types::is_datetime(&start.ty)).ok_or_else(|| call.mismatch())?;
        let end = if types::is_interval(&end.ty) { call.function("+", [start.clone(), end])? } else { end };
        Ok::<_, udtf_common::Error>([
            call.function("LEAST", [start.clone(), end.clone()])?,
            call.function("GREATEST", [start, end])?,
        ])
    };
    let [first, second] = <[Operand; 2]>::try_from(call.args.clone()).map_err(|_| call.mismatch())?.map(ends);
    let ([start, end], [other_start, other_end]) = (first?, second?);
    call.args = vec![call.apply(at_least, [end, other_start])?, call.apply(at_least, [other_end, start])?];
    logic(call, Operator::And)
}

fn in_list(mut call: Call) -> Result<Operand> {
    if let Some((needle, rows)) = call.args.split_first().filter(|(needle, _)| written_fields(needle).is_some()) {
        let tests = rows.iter().map(|row| Ok(call.apply(equal, [needle.clone(), row.clone()])?.expr));
        return Ok(Operand::boolean(any_of(tests.collect::<Result<_>>()?)));
    }
    let values = std::mem::take(&mut call.args);
    let mut values = comparable(&call, values)?.into_iter();
    let needle = values.next().ok_or_else(|| call.mismatch())?;
    // DataFusion combines lists by how their items are written, which is sound only for constants that are not NULL.
    let (plain, others): (Vec<_>, Vec<_>) = values.partition(is_non_null_literal);
    let plain: Vec<Expr> = plain.into_iter().map(|item| item.normalize_zero().expr).collect();
    let mut tests =
        Vec::from_iter((!plain.is_empty()).then(|| needle.clone().normalize_zero().expr.in_list(plain, false)));
    for item in others {
        tests.push(needle.clone().binary(Operator::Eq, item, DataType::Boolean)?.expr);
    }
    Ok(Operand::boolean(any_of(tests)))
}

fn is_non_null_literal(item: &Operand) -> bool {
    item.as_literal().is_some_and(|item| !item.is_null())
}

/// A balanced tree, since a list may have thousands of items.
fn any_of(mut tests: Vec<Expr>) -> Expr {
    if tests.len() < 2 {
        return tests.pop().unwrap_or(lit(false));
    }
    let later = tests.split_off(tests.len() / 2);
    any_of(tests).or(any_of(later))
}
