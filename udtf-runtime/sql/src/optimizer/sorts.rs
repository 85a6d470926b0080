//! Restores an order that DataFusion's optimizer relied on and can no longer prove.
//!
//! It omits a sort on a column that it knows to be constant. A later rule may lose that knowledge, and its last check
//! then rejects the plan.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::execution::SessionStateBuilder;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_optimizer::sanity_checker::SanityCheckPlan;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, replace_children_if_necessary};

type Plan = Arc<dyn ExecutionPlan>;

pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    let rules = &mut builder.physical_optimizers().get_or_insert_with(PhysicalOptimizer::new).rules;
    let check_index = rules.iter().position(|rule| rule.name() == SanityCheckPlan::new().name());
    rules.insert(check_index.unwrap_or(rules.len()), Arc::new(RestoreSorts));
    builder
}

#[derive(Debug)]
struct RestoreSorts;

impl PhysicalOptimizerRule for RestoreSorts {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        plan.transform_up(sort_inputs).data()
    }

    fn name(&self) -> &str {
        "restore_sorts"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn sort_inputs(plan: Plan) -> Result<Transformed<Plan>> {
    let (mut children, mut is_changed) = (Vec::from_iter(plan.children().into_iter().cloned()), false);
    for (child, requirement) in children.iter_mut().zip(plan.required_input_ordering()) {
        let Some(requirement) = requirement.map(|alternatives| alternatives.into_single()) else { continue };
        let properties = child.equivalence_properties();
        if properties.ordering_satisfy_requirement(requirement.clone())? {
            continue;
        }
        // The sort is not stable, and an operator above may rely on an order that the input already has.
        let existing_keys = properties.oeq_class().iter().flat_map(|ordering| ordering.iter().cloned());
        let keys: Vec<PhysicalSortExpr> = requirement.into_iter().map(Into::into).chain(existing_keys).collect();
        if let Some(ordering) = LexOrdering::new(keys) {
            *child = Arc::new(SortExec::new(ordering, Arc::clone(child)).with_preserve_partitioning(true));
            is_changed = true;
        }
    }
    if is_changed {
        replace_children_if_necessary(plan, children).map(Transformed::yes)
    } else {
        Ok(Transformed::no(plan))
    }
}
