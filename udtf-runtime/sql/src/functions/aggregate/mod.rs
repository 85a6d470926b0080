//! Aggregate functions, made of DataFusion's with casts and arithmetic around them.

mod clauses;
mod distinct;
mod sliding;
mod sum;
pub mod window;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::DataType::{self, Float64, Int32, Int64};
pub use clauses::Aggregation;
use datafusion::functions_aggregate::array_agg::array_agg_udaf;
use datafusion::functions_aggregate::average::avg_udaf;
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::first_last::{first_value_udaf, last_value_udaf};
use datafusion::functions_aggregate::grouping::grouping_udaf;
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::functions_aggregate::string_agg::string_agg_udaf;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::functions_aggregate::variance::{var_pop_udaf, var_samp_udaf};
use datafusion::logical_expr::{AggregateUDF, try_cast};
use distinct::distinct_values_udaf;
use sliding::recomputed;
use sum::{sum_int_as_long_udaf, sum_int_udaf};
use udtf_common::{Error, Result};
use udtf_datafusion::expr::cast::{WIDEN_INT, widen};
use udtf_datafusion::expr::kernel::{Item, Kernel, KeyedList, List};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;
use udtf_datafusion::expr::types::{MAX_PRECISION, STRING};

use super::arithmetic::over;
use super::definition::{Body, Call, Function};
use super::floats::{DOUBLE_OF_RANK, RANK_OF_DOUBLE};
use super::{Module, json};

pub(super) static MODULE: Module = Module {
    functions: &[
        aggregate("COUNT", count),
        aggregate("SUM", sum),
        aggregate("AVG", average),
        aggregate("MIN", |call, how| extreme(call, how, min_udaf())),
        aggregate("MAX", |call, how| extreme(call, how, max_udaf())),
        aggregate("APPROX_COUNT_DISTINCT", |call, how| count(call, &how.clone().distinct(true))),
        aggregate("VAR_POP", |call, how| spread(call, how, var_pop_udaf(), false)),
        aggregate("VAR_SAMP", |call, how| spread(call, how, var_samp_udaf(), false)),
        aggregate("VARIANCE", |call, how| spread(call, how, var_samp_udaf(), false)),
        aggregate("STDDEV_POP", |call, how| spread(call, how, var_pop_udaf(), true)),
        aggregate("STDDEV_SAMP", |call, how| spread(call, how, var_samp_udaf(), true)),
        aggregate("STDDEV", |call, how| spread(call, how, var_samp_udaf(), true)),
        aggregate("PERCENTILE", percentile),
        aggregate("LISTAGG", list),
        aggregate("ARRAY_AGG", |mut call, how| call.take().and_then(|[value]| gather(how, value))),
        aggregate("COLLECT", collect),
        aggregate("JSON_ARRAYAGG", json_array),
        aggregate("JSON_OBJECTAGG", json_object),
        aggregate("GROUPING", grouping),
        aggregate("GROUPING_ID", grouping),
    ],
    kernels: &[&TALLY, &PERCENTILE],
};

static TALLY: Kernel = Kernel::new("TALLY", |args| args.map(tally));
static PERCENTILE: Kernel = Kernel::new("PERCENTILE", |args| args.map(interpolate));

pub fn aggregate_udfs() -> impl Iterator<Item = Arc<AggregateUDF>> {
    let udafs = [
        array_agg_udaf,
        avg_udaf,
        count_udaf,
        distinct_values_udaf,
        first_value_udaf,
        grouping_udaf,
        last_value_udaf,
        max_udaf,
        min_udaf,
        string_agg_udaf,
        sum_int_as_long_udaf,
        sum_int_udaf,
        sum_udaf,
        var_pop_udaf,
        var_samp_udaf,
    ];
    udafs.into_iter().flat_map(|udaf| [udaf(), recomputed(udaf())])
}

const fn aggregate(name: &'static str, plan: fn(Call, &Aggregation) -> Result<Operand>) -> Function {
    Function { name, body: Body::Aggregate(plan) }
}

fn count(mut call: Call, how: &Aggregation) -> Result<Operand> {
    if call.args.is_empty() {
        call.args.push(Operand::literal(1_i64));
    }
    let values =
        call.args.into_iter().map(|value| if how.is_distinct_by_arrival() { value.normalize_zero() } else { value });
    how.call(count_udaf(), values.collect::<Vec<_>>())
}

/// The only argument, in the type that sums of it are computed in.
fn number(call: &mut Call) -> Result<Operand> {
    let [value] = call.take()?;
    match value.ty {
        DataType::Decimal128(..) => Ok(value),
        _ if value.ty.is_integer() => call.convert(value, &Int64),
        _ => call.convert(value, &Float64),
    }
}

fn total(how: &Aggregation, value: Operand) -> Result<Operand> {
    if let (Some([int]), true) = (value.arguments_of(&WIDEN_INT), how.is_plain()) {
        return how.call(sum_int_as_long_udaf(), [Operand::new(int.clone(), Int32)]);
    }
    match value.ty {
        Float64 => how.call(how.without_retraction(sum_udaf()), [value]),
        // Ten digits of headroom take any number of rows. With fewer, a sum that does not fit is NULL.
        DataType::Decimal128(precision, scale) if i32::from(precision) + 10 > MAX_PRECISION => {
            let wide = widen(value, &DataType::Decimal256(MAX_PRECISION as u8 + 10, scale));
            let ty = types::decimal(MAX_PRECISION, scale.into());
            Ok(Operand::new(try_cast(how.expr(sum_udaf(), vec![wide.expr]), ty.clone()), ty))
        }
        DataType::Decimal128(_, scale) => {
            Ok(widen(how.call(sum_udaf(), [value])?, &types::decimal(MAX_PRECISION, scale.into())))
        }
        _ => how.call(sum_udaf(), [value]),
    }
}

/// DataFusion's grouped `MIN` and `MAX` of floating-point numbers miss an infinity. Here any number beats NaN.
fn extreme(mut call: Call, how: &Aggregation, udaf: Arc<AggregateUDF>) -> Result<Operand> {
    let [value] = call.take()?;
    if !value.ty.is_floating() {
        return how.call(udaf, [value]);
    }
    let mirrored = |value| if udaf == max_udaf() { call.function("-", [value]) } else { Ok(value) };
    let least = how.call(min_udaf(), [RANK_OF_DOUBLE.call([mirrored(widen(value, &Float64))?], &Int64)?])?;
    mirrored(DOUBLE_OF_RANK.call([least], &call.types[0])?)
}

/// Casts `result` to the type of the argument, unless that is a decimal.
fn like_argument(call: &Call, result: Operand) -> Result<Operand> {
    let ty = &call.types[0];
    if ty.is_integer() || ty.is_floating() { call.cast(result, ty) } else { Ok(result) }
}

fn sum(mut call: Call, how: &Aggregation) -> Result<Operand> {
    if call.types == [Int32] && how.is_plain() {
        return how.call(sum_int_udaf(), call.args);
    }
    let value = number(&mut call)?;
    like_argument(&call, total(how, value)?)
}

fn average(mut call: Call, how: &Aggregation) -> Result<Operand> {
    let value = number(&mut call)?;
    let average = match value.ty {
        Float64 => how.call(how.without_retraction(avg_udaf()), [value])?,
        _ => call.apply(over, [total(how, value.clone())?, how.call(count_udaf(), [value])?])?,
    };
    like_argument(&call, average)
}

/// The variance or its root, computed as a `DOUBLE`.
fn spread(mut call: Call, how: &Aggregation, variance: Arc<AggregateUDF>, is_root: bool) -> Result<Operand> {
    let [value] = call.take()?;
    let variance = how.call(how.without_retraction(variance), [call.convert(value, &Float64)?])?;
    let result = if is_root { call.function("SQRT", [variance])? } else { variance };
    match call.types[0] {
        DataType::Decimal128(_, scale) => call.cast(result, &types::decimal(MAX_PRECISION, scale.max(6).into())),
        _ => like_argument(&call, result),
    }
}

fn percentile(mut call: Call, how: &Aggregation) -> Result<Operand> {
    let [value, fraction] = call.take()?.map(|argument| call.convert(argument, &Float64));
    let (values, fraction) = (how.call(array_agg_udaf(), [value?])?, fraction?);
    if !fraction.expr.column_refs().is_empty() {
        return Err(Error::plan("the fraction of PERCENTILE must be a constant"));
    }
    PERCENTILE.call([values, fraction], &Float64)
}

/// In Flink's arithmetic. DataFusion's rounds the weights to six digits.
fn interpolate(values: List, fraction: f64) -> Result<Option<f64>> {
    if !(0.0..=1.0).contains(&fraction) {
        return Err(Error::data(format_args!("the fraction of PERCENTILE must be from 0 to 1, not {fraction}")));
    }
    let mut values: Vec<f64> = values.filter_map(|value| value.as_double()).collect();
    let Some(last) = values.len().checked_sub(1) else { return Ok(None) };
    let position = fraction * last as f64 + 1.0;
    let (below, above) = (position.floor(), position.ceil());
    let [low, high] = [below, above].map(|nth| *values.select_nth_unstable_by(nth as usize - 1, f64::total_cmp).1);
    Ok(Some(if low == high { low } else { (above - position) * low + (position - below) * high }))
}

/// An array of the values, in their order of arrival.
fn gather(how: &Aggregation, value: Operand) -> Result<Operand> {
    if !how.is_distinct_by_arrival() {
        return how.call(array_agg_udaf(), [value]);
    }
    how.clone().distinct(false).call(how.without_retraction(distinct_values_udaf()), [value])
}

fn list(mut call: Call, how: &Aggregation) -> Result<Operand> {
    let [text, separator] = call.take_or(Operand::text(","))?.map(|argument| call.convert(argument, &STRING));
    if how.is_distinct_by_arrival() {
        return call.function("ARRAY_JOIN", [gather(&how.clone().ignoring_nulls(), text?)?, separator?]);
    }
    how.call(how.without_retraction(string_agg_udaf()), [text?, separator?])
}

fn collect(mut call: Call, how: &Aggregation) -> Result<Operand> {
    TALLY.call([how.call(array_agg_udaf(), call.take::<1>()?)?], &types::make_multiset(call.types[0].clone()))
}

fn tally(items: Option<KeyedList>) -> Vec<(Item, i64)> {
    let (mut positions, mut counts) = (HashMap::new(), Vec::new());
    for item in items.into_iter().flat_map(|items| items.0).filter(|item| !item.is_null()) {
        let position = *positions.entry(item.key()).or_insert(counts.len());
        if position == counts.len() {
            counts.push((item, 0));
        }
        counts[position].1 += 1;
    }
    counts
}

fn json_array(mut call: Call, how: &Aggregation) -> Result<Operand> {
    let [keeps_nulls, value] = call.take()?;
    json::JSON_ARRAYAGG.call([keeps_nulls, how.call(array_agg_udaf(), [json::member(value)?])?], &STRING)
}

fn json_object(mut call: Call, how: &Aggregation) -> Result<Operand> {
    let [keeps_nulls, key, value] = call.take()?;
    let [keys, values] =
        [call.convert(key, &STRING)?, json::member(value)?].map(|part| how.call(array_agg_udaf(), [part]));
    json::JSON_OBJECTAGG.call([keeps_nulls, keys?, values?], &STRING)
}

fn grouping(call: Call, how: &Aggregation) -> Result<Operand> {
    call.require(!call.args.is_empty())?;
    Ok(widen(how.call(grouping_udaf(), call.args)?, &Int64))
}
