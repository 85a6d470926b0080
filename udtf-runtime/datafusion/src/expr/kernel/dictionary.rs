//! Dictionary-encoded arguments: how an array, map or row that a lateral join repeats reaches a kernel without copies.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, UInt32Array};
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, UInt32Type};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::ScalarFunction;
use udtf_common::Result;

use super::{Args, Argument, Kernel, Udf};
use crate::expr::arrays::variable_bytes;
use crate::expr::operand::Operand;

/// A run of equal keys whose decoded values would exceed this size is passed to the kernel as a constant.
const MAX_DECODED_RUN_BYTES: usize = 4096;

pub static DICTIONARY: Kernel = Kernel::new("DICTIONARY", |args| {
    let keys = UInt32Array::from_iter_values(0..args.rows as u32);
    Ok(Arc::new(DictionaryArray::try_new(keys, args.array(0)?)?))
})
.total();

/// `value`, which has the type `data_type`, as a dictionary with one key for each row.
pub fn encode_dictionary(value: Expr, data_type: DataType) -> Result<Expr> {
    let encoded_type = DataType::Dictionary(DataType::UInt32.into(), data_type.clone().into());
    Ok(DICTIONARY.call([Operand::new(value, data_type)], &encoded_type)?.expr)
}

/// Whether `call` is of a kernel whose result does not hold a copy of a nested argument.
pub fn accepts_dictionary(call: &ScalarFunction) -> bool {
    call.func.inner().downcast_ref::<Udf>().is_some_and(|Udf(kernel)| {
        let last_type = || call.args.last().and_then(Expr::as_literal).map(|null| null.data_type());
        let result_type = kernel.fixed_result.map(|result| result()).or_else(last_type);
        kernel.selects_element || result_type.is_some_and(|result_type| !result_type.is_nested())
    })
}

impl Kernel {
    /// Runs the kernel on arguments of which any may come from [`DICTIONARY`].
    pub(super) fn run_decoded(&self, args: &Args) -> Result<ArrayRef> {
        let mut arguments = args.arguments.iter().enumerate();
        let encoded = arguments.find_map(|(index, argument)| {
            Some((index, argument.array.as_dictionary_opt::<UInt32Type>()?, argument.mask == 0))
        });
        let Some((index, dictionary, is_constant)) = encoded else { return (self.run)(args) };
        let (keys, values) = (dictionary.keys(), dictionary.values());
        let decode = |rows: Range<usize>| take(values, &keys.slice(rows.start, rows.len()), None);
        if is_constant {
            return self.run_range(args, 0..args.rows, index, Argument::constant(decode(0..1)?));
        }
        let run_decoded =
            |rows: Range<usize>| self.run_range(args, rows.clone(), index, Argument::column(decode(rows)?));
        let (mut results, mut done_count, mut run_start) = (Vec::new(), 0, 0);
        for run in keys.values().chunk_by(u32::eq) {
            let (rows, key) = (run_start..run_start + run.len(), run[0] as usize);
            run_start = rows.end;
            if run.len() > 1 && run.len() * variable_bytes(values, key..key + 1) > MAX_DECODED_RUN_BYTES {
                if done_count < rows.start {
                    results.push(run_decoded(done_count..rows.start)?);
                }
                done_count = rows.end;
                results.push(self.run_range(args, rows, index, Argument::constant(values.slice(key, 1)))?);
            }
        }
        if done_count < args.rows || results.is_empty() {
            results.push(run_decoded(done_count..args.rows)?);
        }
        Ok(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>())?)
    }

    /// Runs the kernel on `rows` of `args`, with `decoded` in place of the argument at `index`.
    fn run_range(&self, args: &Args, rows: Range<usize>, index: usize, decoded: Argument) -> Result<ArrayRef> {
        let slice = |argument: &Argument| match argument.mask {
            0 => Argument::constant(Arc::clone(&argument.array)),
            _ => Argument::column(argument.array.slice(rows.start, rows.len())),
        };
        let mut arguments: Vec<Argument> = args.arguments.iter().map(slice).collect();
        arguments[index] = decoded;
        let is_constant = !self.is_volatile && arguments.iter().all(|argument| argument.mask == 0);
        let row_count = if is_constant { 1 } else { rows.len() };
        let result = self.run_decoded(&Args { arguments, rows: row_count, result: args.result.clone() })?;
        Argument::column(result).repeated(rows.len())
    }
}
