//! The logical plan node that pairs a query with its output.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::common::{DFSchemaRef, Result as DataFusionResult};
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

use crate::output::Output;

/// The root node of every plan that a client submits.
#[derive(Clone, Debug)]
pub struct Submission {
    pub query: LogicalPlan,
    /// `None` if the rows are returned to the client.
    pub output: Option<Output>,
}

impl From<Submission> for Extension {
    fn from(submission: Submission) -> Self {
        Self { node: Arc::new(submission) }
    }
}

impl UserDefinedLogicalNodeCore for Submission {
    fn name(&self) -> &str {
        "Submission"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.query]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.query.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Submission")
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> DataFusionResult<Self> {
        Ok(Self { query: inputs.pop().unwrap_or_else(|| self.query.clone()), output: self.output.clone() })
    }
}

// A plan has exactly one submission, so comparing `query` is sufficient.
impl PartialEq for Submission {
    fn eq(&self, other: &Self) -> bool {
        self.query == other.query
    }
}

impl Eq for Submission {}

impl PartialOrd for Submission {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.query.partial_cmp(&other.query)
    }
}

impl Hash for Submission {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.query.hash(state);
    }
}
