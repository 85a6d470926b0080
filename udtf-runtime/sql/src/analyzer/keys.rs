//! The value before `IN (SELECT …)`, `ANY` or `ALL` becomes a join key, which is computed for every row. So one that
//! can fail takes its guards along, and is NULL for the rows that would not have reached it.

use std::mem::take;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::{InSubquery, SetComparison};
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{Case, Expr, ExprSchemable, Operator, lit};
use udtf_datafusion::expr::marks::{FIRST_ARGUMENT, NON_CONSTANT, PARENTHESES};
use udtf_datafusion::expr::template::{Arguments, OnFailure, Template};

use udtf_datafusion::expr::template::can_fail;

/// The optimizer moves the other conditions of a filter below the join, so they need not go along.
pub fn in_filter(filter: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    match &filter {
        Expr::BinaryExpr(chain) if chain.op == Operator::And => filter.map_children(|part| in_filter(part, input)),
        Expr::ScalarFunction(call) if call.name() == PARENTHESES.name => {
            filter.map_children(|part| in_filter(part, input))
        }
        _ => in_value(filter, input),
    }
}

pub fn in_value(expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    guard_keys(expr, &[], input)
}

/// A row does not reach `expr` if one of `skips` is true for it.
fn guard_keys(mut expr: Expr, skips: &[Expr], input: &DFSchema) -> Result<Transformed<Expr>> {
    if !expr.exists(|part| Ok(has_fallible_key(part)))? {
        return Ok(Transformed::no(expr));
    }
    let guard = |part: &mut Expr, skips: &[Expr]| guard_keys(take(part), skips, input).map(|new| *part = new.data);
    match &mut expr {
        Expr::InSubquery(InSubquery { expr: key, .. }) | Expr::SetComparison(SetComparison { expr: key, .. }) => {
            guard(key, skips)?;
            if skips.iter().all(is_portable) || !can_fail(key) || key.is_volatile() {
                **key = null_if_skipped(take(key), skips, input)?;
            } else {
                // The key is NULL wherever it fails, and a copy in its original position fails for the rows that reach it.
                let (key_type, checked_key) = (key.get_type(input)?, take(key.as_mut()));
                let mut arguments = Arguments::default();
                let body = arguments.inline(checked_key.clone())?;
                **key = null_if_skipped(arguments.into_call(body, key_type, OnFailure::Null), skips, input)?;
                expr = FIRST_ARGUMENT.udf().call(vec![expr, checked_key, lit(ScalarValue::Boolean(None))]);
            }
        }
        // A template may not need an argument for every row, by a condition that is not known here.
        Expr::ScalarFunction(call) if Template::from_udf(&call.func).is_some() => {
            let skips = [skips, &[NON_CONSTANT.udf().call(Vec::new())]].concat();
            call.args.iter_mut().try_for_each(|argument| guard(argument, &skips))?;
        }
        Expr::BinaryExpr(chain) if chain.op.is_logic_operator() => {
            let settles = |part: &Expr| if chain.op == Operator::Or { part.clone() } else { !part.clone() };
            let earlier = split_binary(&chain.left, chain.op).into_iter().map(settles);
            let right_skips: Vec<_> = skips.iter().cloned().chain(earlier).collect();
            guard(&mut chain.left, skips)?;
            guard(&mut chain.right, &right_skips)?;
        }
        Expr::Case(Case { expr: subject, when_then_expr: branches, else_expr: otherwise }) => {
            let mut passed = skips.to_vec();
            for (test, result) in branches {
                let branch = vec![(test.clone(), Box::new(lit(true)))];
                let is_taken = Expr::Case(Case::new(subject.clone(), branch, Some(Box::new(lit(false)))));
                guard(test, &passed)?;
                passed.push(!is_taken.clone());
                guard(result, &passed)?;
                passed.pop();
                passed.push(is_taken);
            }
            subject.iter_mut().try_for_each(|subject| guard(subject, skips))?;
            otherwise.iter_mut().try_for_each(|otherwise| guard(otherwise, &passed))?;
        }
        _ => return expr.map_children(|part| guard_keys(part, skips, input)),
    }
    Ok(Transformed::yes(expr))
}

fn has_fallible_key(expr: &Expr) -> bool {
    match expr {
        Expr::InSubquery(InSubquery { expr: key, .. }) | Expr::SetComparison(SetComparison { expr: key, .. }) => {
            can_fail(key)
        }
        _ => false,
    }
}

fn null_if_skipped(key: Expr, skips: &[Expr], input: &DFSchema) -> Result<Expr> {
    // A guard that can fail may count on an earlier one, which must then have come along too.
    let safe = skips.iter().filter(|skip| is_portable(skip) && !can_fail(skip));
    let risky = skips.iter().take_while(|skip| is_portable(skip)).filter(|skip| can_fail(skip));
    let null = lit(ScalarValue::try_from(key.get_type(input)?)?);
    let branches: Vec<_> = safe.chain(risky).map(|skip| (Box::new(skip.clone()), Box::new(null.clone()))).collect();
    if branches.is_empty() {
        return Ok(key);
    }
    Ok(Expr::Case(Case::new(Some(Box::new(lit(true))), branches, Some(Box::new(key)))))
}

/// Whether it can stand in a join key, and means the same there.
fn is_portable(guard: &Expr) -> bool {
    let reads_other_rows = |part: &Expr| {
        Ok(matches!(part, Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_)))
    };
    !guard.is_volatile() && !guard.contains_outer() && !guard.exists(reads_other_rows).unwrap_or(true)
}
