//! The results that depend on the order in which rows arrive, which Flink keeps and DataFusion does not promise.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNodeRecursion};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::expr::{Sort, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, Window, WindowFrameBound, WindowFrameUnits, ident,
};
use udtf_datafusion::expr::marks::EVENT_TIME;
use udtf_datafusion::lateral::LateralJoin;

use crate::analyzer::is_result_of;

const ARRIVAL: &str = "$arrival";

/// How freely a bounded plan's rows may be divided among cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OrderNeed {
    /// Batches may be dealt out in turn.
    None,
    /// Somebody sees the order, but relies on it only within a part of a large file.
    Visible,
    /// The result is right only in one partition.
    Whole,
}

pub fn order_need(plan: &LogicalPlan, parallelism_is_set: bool) -> Result<OrderNeed> {
    let (mut need, mut is_forgotten) = (OrderNeed::None, false);
    plan.apply_with_subqueries(|node| {
        is_forgotten |= matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Sort(_));
        let call = LateralJoin::of(node).map(|join| &join.call);
        if call.is_some_and(|call| call.has_finish()) || node.expressions().iter().any(follows_arrival) {
            need = OrderNeed::Whole;
        } else if call.is_some_and(|call| !call.is_repeatable()) && !parallelism_is_set {
            need = need.max(OrderNeed::Visible);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(if is_forgotten { need } else { need.max(OrderNeed::Visible) })
}

fn follows_arrival(expr: &Expr) -> bool {
    const FUNCTIONS: [&str; 8] =
        ["first_value", "last_value", "string_agg", "array_agg", "distinct_values", "row_number", "lag", "lead"];
    let (name, order_by) = match expr {
        Expr::Alias(alias) => return follows_arrival(&alias.expr),
        Expr::AggregateFunction(call) => (call.func.name(), &call.params.order_by),
        Expr::WindowFunction(call) => (call.fun.name(), &call.params.order_by),
        _ => return false,
    };
    order_by.is_empty() && FUNCTIONS.contains(&name.trim_start_matches("recomputed_").trim_start_matches("sized_"))
}

/// Makes arrival the order of each window that in Flink follows it, as deduplication relies on. Sorting is not stable,
/// so the rows are numbered first.
pub fn by_arrival(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_down_with_subqueries(|node| Ok(numbered(&node)?.map_or(Transformed::no(node), Transformed::yes)))
        .data()
}

/// The windows of one query lie on top of each other, and each may sort the rows anew.
fn numbered(top: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    fn as_window(node: &LogicalPlan) -> Option<&Window> {
        if let LogicalPlan::Window(window) = node { Some(window) } else { None }
    }
    let mut windows: Vec<&Window> = std::iter::successors(as_window(top), |above| as_window(&above.input)).collect();
    windows.reverse();
    let Some(input) = windows.first().map(|lowest| &lowest.input) else { return Ok(None) };
    let (mut layers, mut is_changed) = (Vec::new(), false);
    for (level, window) in windows.iter().enumerate() {
        let by_arrival = |function: &Expr| {
            let mut changed = function.clone().unalias();
            let is_unordered = follows_arrival(&changed);
            if let Expr::WindowFunction(call) = &mut changed {
                if !is_unordered {
                    is_changed |= break_ties(call, input);
                } else if level > 0 || !call.params.partition_by.is_empty() {
                    (call.params.order_by, is_changed) = (vec![ident(ARRIVAL).sort(true, false)], true);
                }
            }
            (changed, function.schema_name().to_string())
        };
        // The functions of one node must have one order.
        let functions: Vec<(Expr, String)> = window.window_expr.iter().map(by_arrival).collect();
        for alike in functions.chunk_by(|(one, _), (other, _)| order_of(one) == order_of(other)) {
            layers.push(Vec::from_iter(alike.iter().map(|(function, name)| function.clone().alias(name))));
        }
    }
    if !is_changed {
        return Ok(None);
    }
    let numbered = LogicalPlanBuilder::from(Arc::clone(input)).window([row_number().alias(ARRIVAL)])?;
    let windows = layers.into_iter().try_fold(numbered, LogicalPlanBuilder::window)?;
    windows.project(top.schema().columns().into_iter().map(Expr::Column))?.build().map(Some)
}

fn order_of(function: &Expr) -> &[Sort] {
    if let Expr::WindowFunction(call) = function { &call.params.order_by } else { &[] }
}

/// Orders rows of equal time by their arrival, and says whether the window is ordered by a time at all.
fn break_ties(call: &mut WindowFunction, input: &LogicalPlan) -> bool {
    let WindowFunctionParams { order_by, window_frame: frame, .. } = &mut call.params;
    let is_offset = |bound: &WindowFrameBound| !bound.is_unbounded() && *bound != WindowFrameBound::CurrentRow;
    if frame.units == WindowFrameUnits::Range && [&frame.start_bound, &frame.end_bound].into_iter().any(is_offset) {
        return false;
    }
    let is_from = |function, key: &Sort| is_result_of(&[function], &key.expr, input, |_| true);
    // A whole batch has one reading of the clock, so processing time says nothing that arrival does not.
    let clocks = order_by.iter_mut().filter(|key| is_from("NOW", key)).map(|key| key.expr = ident(ARRIVAL)).count();
    let counts_rows = frame.units == WindowFrameUnits::Rows || ["row_number", "lag", "lead"].contains(&call.fun.name());
    match &order_by[..] {
        [time] if counts_rows && is_from(EVENT_TIME.name, time) => order_by.push(time.with_expr(ident(ARRIVAL))),
        _ => return clocks > 0,
    }
    true
}
