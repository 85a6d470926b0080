//! DataFusion's filter pushdown, less the moves that would make a condition too large or lose its guards.
//!
//! A condition that moves below a computed column gets a copy of its definition for each use. Through a chain of views
//! that would multiply the condition at each one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Filter, LogicalPlan};
use datafusion::optimizer::optimizer::ApplyOrder;
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{Optimizer, OptimizerConfig, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use udtf_datafusion::expr::complexity::{Complexity, MAX_CASE_DEPTH};
use udtf_datafusion::expr::template::can_fail;

const MAX_INLINED_NODE_COUNT: usize = 64;

pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    let rules = &mut builder.optimizer().get_or_insert_with(Optimizer::new).rules;
    for rule in rules.iter_mut().filter(|rule| rule.name() == PushDownFilter::new().name()) {
        *rule = Arc::new(BoundedPushDown(Arc::clone(rule)));
    }
    // The physical rules copy definitions in the same way, and none of our sources takes a physical filter.
    let removed_rules = [FilterPushdown::new(), FilterPushdown::new_post_optimization()];
    let physical_rules = &mut builder.physical_optimizers().get_or_insert_with(PhysicalOptimizer::new).rules;
    physical_rules.retain(|rule| removed_rules.iter().all(|removed| removed.name() != rule.name()));
    builder
}

#[derive(Debug)]
struct BoundedPushDown(Arc<dyn OptimizerRule + Send + Sync>);

impl BoundedPushDown {
    /// At a join DataFusion derives conditions for the inputs: from `a.k = b.k AND 10 / a.k > 0` it infers
    /// `10 / b.k > 0`, and from an `OR` it extracts the parts that read one input. The guards do not follow, so a
    /// derived condition that can fail is removed again. The condition that it came from is still in the plan.
    fn push_down(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Join(join) = skip_filters(&plan) else { return self.0.rewrite(plan, config) };
        let filters = iterate_filters(&plan).chain(as_filter(&join.left)).chain(as_filter(&join.right));
        let conditions = filters.map(|filter| &filter.predicate).chain(&join.filter).flat_map(split_conjunction);
        let written: HashSet<Expr> = conditions.filter(|condition| can_fail(condition)).cloned().collect();
        let pushed = self.0.rewrite(plan, config)?;
        if written.is_empty() {
            return Ok(pushed);
        }
        pushed.map_data(|plan| remove_derived_conditions(plan, &written))
    }
}

/// Removes each condition that can fail and is not in `written` from the inputs of the join below the filters of `plan`.
fn remove_derived_conditions(plan: LogicalPlan, written: &HashSet<Expr>) -> Result<LogicalPlan> {
    let is_join = matches!(plan, LogicalPlan::Join(_));
    let rewrite_input = |input| match input {
        LogicalPlan::Filter(mut filter) if is_join => {
            let conditions = split_conjunction(&filter.predicate).into_iter();
            let kept = conditions.filter(|condition| !can_fail(condition) || written.contains(*condition));
            let Some(predicate) = conjunction(kept.cloned()) else { return Ok(Arc::unwrap_or_clone(filter.input)) };
            filter.predicate = predicate;
            Ok(LogicalPlan::Filter(filter))
        }
        _ if is_join => Ok(input),
        _ => remove_derived_conditions(input, written),
    };
    plan.map_children(|input| rewrite_input(input).map(Transformed::yes)).data()
}

fn as_filter(plan: &LogicalPlan) -> Option<&Filter> {
    if let LogicalPlan::Filter(filter) = plan { Some(filter) } else { None }
}

/// Iterates over the filters at the top of `plan`, from the highest.
fn iterate_filters(plan: &LogicalPlan) -> impl Iterator<Item = &Filter> {
    std::iter::successors(as_filter(plan), |above| as_filter(&above.input))
}

fn skip_filters(plan: &LogicalPlan) -> &LogicalPlan {
    iterate_filters(plan).last().map_or(plan, |lowest| &lowest.input)
}

impl OptimizerRule for BoundedPushDown {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let Some((pushed, kept, input)) = split_conditions(&plan) else { return self.push_down(plan, config) };
        let is_changed = !pushed.is_empty();
        let mut plan = input;
        // The optimizer visits the lower filter next, and pushes it down.
        for predicate in [pushed, kept].into_iter().filter_map(conjunction) {
            plan = Arc::new(LogicalPlan::Filter(Filter::try_new(predicate, plan)?));
        }
        Ok(Transformed::new_transformed(Arc::unwrap_or_clone(plan), is_changed))
    }
}

/// Splits the conditions of the filters at the top of `plan` into those that may move below their input and those that
/// may not, and returns that input too. Returns `None` if all may move.
fn split_conditions(plan: &LogicalPlan) -> Option<(Vec<Expr>, Vec<Expr>, Arc<LogicalPlan>)> {
    let filters: Vec<&Filter> = iterate_filters(plan).collect();
    let input = &filters.last()?.input;
    let definitions = match input.as_ref() {
        LogicalPlan::Projection(projection) => &projection.expr,
        LogicalPlan::Aggregate(aggregate) => &aggregate.group_expr,
        _ => return None,
    };
    let computed_columns: HashMap<Column, Complexity> = (input.schema().columns().into_iter().zip(definitions))
        .map(|(column, definition)| (column, Complexity::measure(strip_aliases(definition))))
        .filter(|(_, definition)| definition.node_count > 1)
        .collect();
    let is_too_complex = |condition: &Expr| {
        condition.column_refs().iter().any(|column| computed_columns.contains_key(column)) && {
            let inlined = Complexity::measure_inlined(condition, &|column| computed_columns.get(column).copied());
            inlined.node_count > MAX_INLINED_NODE_COUNT || inlined.case_depth > MAX_CASE_DEPTH
        }
    };
    let (mut pushed, mut kept) = (Vec::new(), Vec::new());
    for condition in filters.iter().rev().flat_map(|filter| split_conjunction(&filter.predicate)) {
        // A condition that can fail stays behind those that may be its guards.
        let is_kept = is_too_complex(condition) || !kept.is_empty() && can_fail(condition);
        if is_kept { &mut kept } else { &mut pushed }.push(condition);
    }
    let to_owned = |conditions: Vec<&Expr>| conditions.into_iter().cloned().collect();
    (!kept.is_empty()).then(|| (to_owned(pushed), to_owned(kept), Arc::clone(input)))
}

fn strip_aliases(expr: &Expr) -> &Expr {
    if let Expr::Alias(alias) = expr { strip_aliases(&alias.expr) } else { expr }
}
