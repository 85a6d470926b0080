//! Java's order of floating-point numbers, in which every NaN is the greatest. Arrow puts those with a sign bit first,
//! and on x86 arithmetic gives such ones.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{Float64Type, Int64Type};
use udtf_datafusion::expr::arrays::with_one_nan;
use udtf_datafusion::expr::kernel::Kernel;

use super::Module;

pub(super) static MODULE: Module = Module { functions: &[], kernels: &[&ONE_NAN, &RANK_OF_DOUBLE, &DOUBLE_OF_RANK] };

pub static ONE_NAN: Kernel = Kernel::new("ONE_NAN", |args| Ok(with_one_nan(&args.array(0)?))).total();

/// A `BIGINT` that sorts as the `DOUBLE` does.
pub static RANK_OF_DOUBLE: Kernel = Kernel::new("RANK_OF_DOUBLE", |args| {
    let rank = |value: f64| flip_negative(value.to_bits().cast_signed());
    Ok(Arc::new(with_one_nan(&args.array(0)?).as_primitive::<Float64Type>().unary::<_, Int64Type>(rank)))
});
pub static DOUBLE_OF_RANK: Kernel =
    Kernel::new("DOUBLE_OF_RANK", |args| args.map(|rank: i64| f64::from_bits(flip_negative(rank).cast_unsigned())));

fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
