//! Refuses common table expressions that expand to too large a plan, before `SqlToRel` copies each for every use.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{ObjectName, Query, Select, Visit, Visitor};
use udtf_common::Result;

use crate::limits::check_operator_count;

pub fn check_expansion(query: &Query) -> Result<()> {
    let mut counter = OperatorCounter { open_counts: vec![0], ..OperatorCounter::default() };
    let _ = query.visit(&mut counter);
    check_operator_count(counter.max_count)
}

/// Counts a lower bound of the operators of each query.
#[derive(Default)]
struct OperatorCounter {
    /// The names of the common table expressions, by the addresses of their queries.
    cte_names: HashMap<*const Query, String>,
    cte_counts: HashMap<String, usize>,
    /// A count for each query that is being visited, outermost first.
    open_counts: Vec<usize>,
    max_count: usize,
}

impl OperatorCounter {
    fn add_operators(&mut self, added_count: usize) -> ControlFlow<()> {
        if let Some(count) = self.open_counts.last_mut() {
            *count = count.saturating_add(added_count);
            self.max_count = self.max_count.max(*count);
        }
        ControlFlow::Continue(())
    }
}

impl Visitor for OperatorCounter {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            self.cte_names.insert(std::ptr::from_ref(cte.query.as_ref()), cte.alias.name.value.clone());
        }
        self.open_counts.push(0);
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let count = self.open_counts.pop().unwrap_or(0);
        let Some(name) = self.cte_names.remove(&std::ptr::from_ref(query)) else { return self.add_operators(count) };
        self.cte_counts.insert(name, count);
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, _: &Select) -> ControlFlow<()> {
        self.add_operators(1)
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        let unqualified = name.0.first().filter(|_| name.0.len() == 1).and_then(|part| part.as_ident());
        let cte_count = unqualified.and_then(|name| self.cte_counts.get(&name.value)).copied();
        self.add_operators(cte_count.unwrap_or(0).saturating_add(1))
    }
}
