//! DataFusion's optimizer, with Flink's order of arrival and of evaluation, and some cheaper aggregates.

mod filters;
mod joins;
mod order;
mod outer_joins;
mod projections;
mod shortcuts;
mod sorts;

use datafusion::error::Result;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
pub use order::{OrderNeed, order_need};
use udtf_datafusion::lateral;

use crate::analyzer::{guard_conditions, settle};
use crate::functions::find_unlisted_kernel;
use crate::limits;

pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    // The logical and the physical planner each prove that a different set of `CASE` expressions is never NULL.
    builder.config().get_or_insert_default().options_mut().execution.skip_physical_aggregate_schema_check = true;
    let installers = [
        shortcuts::install,
        projections::install,
        filters::install,
        joins::install,
        outer_joins::install,
        sorts::install,
    ];
    installers.into_iter().fold(builder, |builder, install| install(builder))
}

pub fn optimize(plan: &LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    debug_assert_eq!(find_unlisted_kernel(plan), None);
    let plan = order::by_arrival(settle(plan.clone())?)?;
    // A correlated subquery that is left in the plan can make a later rule fail with an unrelated message.
    let optimized = state.optimize(&plan).or_else(|error| limits::check_correlation(&plan).and(Err(error)))?;
    limits::check_correlation(&optimized)?;
    lateral::avoid_repeated_copies(guard_conditions(optimized, state)?, state)
}
