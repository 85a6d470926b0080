//! Makes a chain of unions one node. DataFusion does so too, but types every input again at each link.

use std::sync::Arc;

use datafusion::logical_expr::{Distinct, LogicalPlan, Union};

/// Run it bottom-up.
pub fn flatten_union(node: LogicalPlan) -> LogicalPlan {
    match node {
        LogicalPlan::Union(union) => splice_inputs(union, |input| input),
        LogicalPlan::Distinct(Distinct::All(ref input)) if let LogicalPlan::Union(union) = input.as_ref() => {
            LogicalPlan::Distinct(Distinct::All(Arc::new(splice_inputs(union.clone(), strip_distinct))))
        }
        _ => node,
    }
}

fn strip_distinct(plan: &LogicalPlan) -> &LogicalPlan {
    if let LogicalPlan::Distinct(Distinct::All(input)) = plan { input } else { plan }
}

/// Replaces each input that `unwrap_input` finds to be a union by the inputs of that union.
fn splice_inputs(union: Union, unwrap_input: fn(&LogicalPlan) -> &LogicalPlan) -> LogicalPlan {
    let mut inputs = Vec::new();
    for input in union.inputs {
        match unwrap_input(&input) {
            LogicalPlan::Union(nested) => inputs.extend_from_slice(&nested.inputs),
            _ => inputs.push(input),
        }
    }
    LogicalPlan::Union(Union { inputs, schema: union.schema })
}
