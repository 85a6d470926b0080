//! Leaves out files and row groups in which no row can pass the query's filters.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::physical_optimizer::pruning::{PruningPredicate, PruningPredicateBuilder};
use udtf_connector::scan::{Bounds, Pruner};

pub struct FilterPruner {
    predicate: Arc<PruningPredicate>,
    /// The columns that the filters name.
    columns: HashSet<String>,
}

impl FilterPruner {
    /// There is none for filters that bounds cannot decide.
    pub fn new(session: &dyn Session, schema: &SchemaRef, filters: &[Expr]) -> Option<Self> {
        let filter = unnormalize_col(filters.iter().cloned().reduce(Expr::and)?);
        let columns = filter.column_refs().into_iter().map(|column| column.name.clone()).collect();
        let filter = session.create_physical_expr(filter, &DFSchema::try_from(Arc::clone(schema)).ok()?).ok()?;
        Some(Self {
            predicate: PruningPredicateBuilder::new().with_file_schema(Arc::clone(schema)).build(filter)?,
            columns,
        })
    }
}

impl Pruner for FilterPruner {
    fn keep(&self, row_counts: ArrayRef, bounds: &dyn Fn(&str) -> Option<Bounds>) -> Vec<bool> {
        let columns = self.columns.iter().filter_map(|name| Some((name.as_str(), bounds(name)?))).collect();
        let known = Known { row_counts, columns };
        // The filter itself meets any error again, on real rows.
        self.predicate.prune(&known).unwrap_or_else(|_| vec![true; known.num_containers()])
    }
}

struct Known<'p> {
    row_counts: ArrayRef,
    columns: HashMap<&'p str, Bounds>,
}

impl PruningStatistics for Known<'_> {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        Some(Arc::clone(&self.columns.get(column.name())?.min))
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        Some(Arc::clone(&self.columns.get(column.name())?.max))
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        Some(Arc::clone(&self.columns.get(column.name())?.null_counts))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::clone(&self.row_counts))
    }

    fn num_containers(&self) -> usize {
        self.row_counts.len()
    }

    fn contained(&self, _column: &Column, _values: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
