//! Choices between values. A branch is computed only for the rows that take it.

use arrow::datatypes::DataType;
use datafusion::logical_expr::{Case, Expr, lit};
use udtf_common::Result;
use udtf_datafusion::expr::complexity::{Complexity, MAX_CASE_DEPTH};
use udtf_datafusion::expr::kernel::{Item, Kernel, KeyedItem, Rest};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::template::{can_fail, wrap_in_template};

use super::Module;
use super::comparison::{comparable, equal};
use super::definition::{Call, planned};

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("$CASE", case),
        planned("$CASE_OF", case_of),
        planned("IF", |mut call| call.take::<3>().and_then(|args| call.apply(case, args))),
        planned("COALESCE", coalesce),
        planned("IFNULL", |mut call| call.take::<2>().and_then(|args| call.apply(coalesce, args))),
        planned("NULLIF", |call| call.plan_repeating(1, null_if)),
        planned("GREATEST", |call| extreme(call, &GREATEST)),
        planned("LEAST", |call| extreme(call, &LEAST)),
        planned("ELT", elt),
    ],
    kernels: &[&GREATEST, &LEAST],
};

static GREATEST: Kernel =
    Kernel::new("GREATEST", |args| args.map(|values| unless_null(values)?.max_by_key(Item::key))).total();
static LEAST: Kernel =
    Kernel::new("LEAST", |args| args.map(|values| unless_null(values)?.min_by_key(Item::key))).total();

fn unless_null(Rest(values): Rest<KeyedItem>) -> Option<impl Iterator<Item = Item>> {
    values.iter().all(|value| !value.0.is_null()).then(|| values.into_iter().map(|value| value.0))
}

fn extreme(mut call: Call, kernel: &'static Kernel) -> Result<Operand> {
    call.require(!call.args.is_empty())?;
    let values = std::mem::take(&mut call.args);
    let (values, ty) = call.unify(values)?;
    kernel.call(values, &ty)
}

/// `results` has one more than `tests`, for `ELSE`.
fn choose(call: &Call, subject: Option<Expr>, tests: Vec<Expr>, results: Vec<Operand>) -> Result<Operand> {
    let (results, ty) = call.unify(results)?;
    let mut results = results.into_iter().map(|result| Box::new(result.expr));
    let otherwise = results.next_back().ok_or_else(|| call.mismatch())?;
    let branches: Vec<_> = tests.into_iter().map(Box::new).zip(results).collect();
    if branches.is_empty() {
        return Ok(Operand::new(*otherwise, ty));
    }
    // Without a subject, the optimizer may make it into AND and OR, in another order.
    let later_parts = || branches.iter().flat_map(|(test, result)| [test, result]).skip(1).chain([&otherwise]);
    let subject = subject.or_else(|| later_parts().any(|part| can_fail(part)).then(|| lit(true)));
    let case = Expr::Case(Case::new(subject.map(Box::new), branches, Some(otherwise)));
    let is_too_deep = Complexity::measure(&case).case_depth > MAX_CASE_DEPTH;
    Ok(Operand::new(if is_too_deep { wrap_in_template(case, ty.clone())? } else { case }, ty))
}

/// Separates `test, result, …, otherwise` into the tests and the results.
fn branches(arguments: impl IntoIterator<Item = Operand>) -> (Vec<Operand>, Vec<Operand>) {
    let mut halves = [Vec::new(), Vec::new()];
    arguments.into_iter().enumerate().for_each(|(position, argument)| halves[position % 2].push(argument));
    let [mut tests, mut results] = halves;
    results.extend(tests.pop());
    (tests, results)
}

fn case(mut call: Call) -> Result<Operand> {
    let (tests, results) = branches(std::mem::take(&mut call.args));
    let tests = tests.into_iter().map(|test| Ok(call.convert(test, &DataType::Boolean)?.expr));
    choose(&call, None, tests.collect::<Result<_>>()?, results)
}

fn case_of(mut call: Call) -> Result<Operand> {
    let mut arguments = std::mem::take(&mut call.args).into_iter();
    let subject = arguments.next();
    let (values, results) = branches(arguments);
    let values = comparable(&call, subject.into_iter().chain(values).collect())?;
    let mut values = values.into_iter().map(|value| value.normalize_zero().expr);
    choose(&call, values.next(), values.collect(), results)
}

fn coalesce(mut call: Call) -> Result<Operand> {
    let values = std::mem::take(&mut call.args);
    let (mut values, _) = call.unify(values)?;
    // A template computes what it repeats for every row, so each value that needs one starts a nested COALESCE.
    while let Some(index) = values.iter().rev().skip(1).position(|value| !value.is_repeatable()) {
        let later_values = values.split_off(values.len() - 1 - index);
        let pair = values.pop().into_iter().chain([call.apply(choose_non_null, later_values)?]);
        values.push(call.apply(|call| call.plan_repeating(1, choose_non_null), Vec::from_iter(pair))?);
    }
    call.apply(choose_non_null, values)
}

fn choose_non_null(mut call: Call) -> Result<Operand> {
    let values = std::mem::take(&mut call.args);
    let tests = values.iter().take(values.len().saturating_sub(1)).map(|value| value.expr.clone().is_not_null());
    choose(&call, None, tests.collect(), values)
}

fn null_if(mut call: Call) -> Result<Operand> {
    let [value, unwanted] = call.take()?;
    let test = call.apply(equal, [value.clone(), unwanted])?;
    call.apply(case, [test, Operand::null(&value.ty)?, value])
}

fn elt(mut call: Call) -> Result<Operand> {
    call.require(call.args.len() > 1 && call.types[0].is_integer())?;
    let mut arguments = std::mem::take(&mut call.args);
    let position = call.cast(arguments.remove(0), &DataType::Int64)?;
    let positions = (1_i64..).take(arguments.len()).map(lit).collect();
    arguments.push(Operand::null(&DataType::Null)?);
    choose(&call, Some(position.expr), positions, arguments)
}
