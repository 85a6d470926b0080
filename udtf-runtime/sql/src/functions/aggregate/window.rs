//! The functions that are about a row's place in its window.

use std::sync::Arc;

use arrow::datatypes::DataType::{self, Float64, Int64};
use datafusion::functions_aggregate::first_last::{first_value_udaf, last_value_udaf};
use datafusion::functions_window::cume_dist::cume_dist_udwf;
use datafusion::functions_window::lead_lag::{lag_udwf, lead_udwf};
use datafusion::functions_window::nth_value::{first_value_udwf, last_value_udwf};
use datafusion::functions_window::ntile::ntile_udwf;
use datafusion::functions_window::rank::{dense_rank_udwf, percent_rank_udwf, rank_udwf};
use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::{AggregateUDF, WindowUDF};
use udtf_common::{Error, Result};
use udtf_datafusion::expr::cast::widen;
use udtf_datafusion::expr::operand::Operand;

use super::{Aggregation, Module, aggregate};
use crate::functions::definition::Call;

pub(in crate::functions) static MODULE: Module = Module {
    functions: &[
        aggregate("FIRST_VALUE", |call, how| end(call, how, first_value_udaf(), first_value_udwf())),
        aggregate("LAST_VALUE", |call, how| end(call, how, last_value_udaf(), last_value_udwf())),
        aggregate("ROW_NUMBER", |mut call, how| ranking(call.take::<0>()?, &call, how, row_number_udwf())),
        aggregate("RANK", |mut call, how| ranking(call.take::<0>()?, &call, how, rank_udwf())),
        aggregate("DENSE_RANK", |mut call, how| ranking(call.take::<0>()?, &call, how, dense_rank_udwf())),
        aggregate("NTILE", |mut call, how| ranking(call.take::<1>()?, &call, how, ntile_udwf())),
        aggregate("PERCENT_RANK", |mut call, how| how.window(call.take::<0>()?, &call, percent_rank_udwf(), Float64)),
        aggregate("CUME_DIST", |mut call, how| how.window(call.take::<0>()?, &call, cume_dist_udwf(), Float64)),
        aggregate("LAG", |call, how| shift(call, how, lag_udwf())),
        aggregate("LEAD", |call, how| shift(call, how, lead_udwf())),
    ],
    kernels: &[],
};

pub fn window_udfs() -> impl Iterator<Item = Arc<WindowUDF>> {
    let udwfs = [
        cume_dist_udwf,
        dense_rank_udwf,
        first_value_udwf,
        lag_udwf,
        last_value_udwf,
        lead_udwf,
        ntile_udwf,
        percent_rank_udwf,
        rank_udwf,
        row_number_udwf,
    ];
    udwfs.into_iter().map(|udwf| udwf())
}

/// The first or the last value that is not NULL.
fn end(mut call: Call, how: &Aggregation, udaf: Arc<AggregateUDF>, udwf: Arc<WindowUDF>) -> Result<Operand> {
    match how.clone().ignoring_nulls() {
        how @ Aggregation::Grouped(_) => how.call(udaf, call.take::<1>()?),
        how => how.window(call.take::<1>()?, &call, udwf, call.types[0].clone()),
    }
}

fn ranking(args: impl Into<Vec<Operand>>, call: &Call, how: &Aggregation, udwf: Arc<WindowUDF>) -> Result<Operand> {
    Ok(widen(how.window(args, call, udwf, DataType::UInt64)?, &Int64))
}

fn shift(mut call: Call, how: &Aggregation, udwf: Arc<WindowUDF>) -> Result<Operand> {
    if call.args.len() == 1 {
        call.args.push(Operand::literal(1));
    }
    let [value, offset, default] = call.take_or(Operand::null(&DataType::Null)?)?;
    let (ty, default) = (value.ty.clone(), call.cast(default, &value.ty)?);
    let offset = call.convert(offset, &Int64)?;
    if offset.as_literal().is_none() {
        return Err(Error::plan(format_args!("the offset of {} must be a literal", call.name)));
    }
    if default.as_literal().is_some() {
        return how.window([value, offset, default], &call, udwf, ty);
    }
    // DataFusion takes only a constant default. A shifted constant tells whether there is a row at all.
    let is_inside =
        how.window([Operand::literal(true), offset.clone()], &call, Arc::clone(&udwf), DataType::Boolean)?;
    call.function("IF", [is_inside, how.window([value, offset], &call, udwf, ty)?, default])
}
