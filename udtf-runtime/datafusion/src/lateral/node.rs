//! The lateral join in a logical plan.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, DFSchema, DFSchemaRef, Result, internal_datafusion_err};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

use super::Call;

/// Each row of `input`, joined to the rows that `call` gives for it.
#[derive(Clone, Debug)]
pub struct LateralJoin {
    pub input: Arc<LogicalPlan>,
    pub call: Arc<Call>,
    pub arguments: Vec<Expr>,
    /// Whether a left row without a match is padded rather than dropped.
    pub outer: bool,
    /// DataFusion's rules take every column in a node's expressions for one of its input. So here the call's columns
    /// are typed variables, and [`Self::condition`] turns them back.
    on: Option<Expr>,
    /// The columns that something above reads, once that is known.
    kept: Option<HashSet<Column>>,
    schema: DFSchemaRef,
}

impl LateralJoin {
    pub fn try_new(input: Arc<LogicalPlan>, call: Arc<Call>, arguments: Vec<Expr>, outer: bool) -> Result<Self> {
        let schema = Arc::clone(input.schema());
        Self { input, call, arguments, outer, on: None, kept: None, schema }.with_schema()
    }

    pub fn of(plan: &LogicalPlan) -> Option<&Self> {
        match plan {
            LogicalPlan::Extension(extension) => extension.node.as_any().downcast_ref(),
            _ => None,
        }
    }

    /// Every column of both sides, read or not.
    pub fn joined_schema(&self) -> Result<DFSchema> {
        let produced = self.call.columns.iter().map(|field| (Some(self.call.qualifier.clone()), Arc::clone(field)));
        let left = self.input.schema().iter().map(|(qualifier, field)| (qualifier.cloned(), Arc::clone(field)));
        let schema =
            DFSchema::new_with_metadata(left.chain(produced).collect(), self.input.schema().metadata().clone())?;
        schema.check_names()?;
        Ok(schema)
    }

    /// Whether `column` comes from the call.
    pub fn produces(&self, column: &Column) -> bool {
        column.relation.as_ref() == Some(&self.call.qualifier) && self.call.columns.find(&column.name).is_some()
    }

    /// Adds a predicate that an output row must meet before any padding.
    pub fn and_on(self, predicate: Expr) -> Result<Self> {
        let hidden = predicate.transform(|expr| match &expr {
            Expr::Column(column) if self.produces(column) => {
                let field = self.call.columns.find(&column.name).map(|(_, field)| Arc::clone(field));
                Ok(Transformed::yes(
                    field.map_or(expr.clone(), |field| Expr::ScalarVariable(field, vec![column.name.clone()])),
                ))
            }
            _ => Ok(Transformed::no(expr)),
        })?;
        Ok(Self { on: conjunction(self.on.into_iter().chain([hidden.data])), ..self })
    }

    /// The predicate, over [`Self::joined_schema`].
    pub fn condition(&self) -> Result<Option<Expr>> {
        let reveal = |expr| match expr {
            Expr::ScalarVariable(field, _) if self.call.columns.find(field.name()).is_some() => {
                Ok(Transformed::yes(Expr::Column(Column::new(Some(self.call.qualifier.clone()), field.name()))))
            }
            _ => Ok(Transformed::no(expr)),
        };
        self.on.clone().map(|on| on.transform(reveal).data()).transpose()
    }

    pub fn with_input(&self, input: LogicalPlan) -> Result<Self> {
        Self { input: Arc::new(input), ..self.clone() }.with_schema()
    }

    /// The same join with only `columns` in its output.
    pub fn keeping(&self, columns: HashSet<Column>) -> Result<Self> {
        Self { kept: Some(columns), ..self.clone() }.with_schema()
    }

    fn with_schema(self) -> Result<Self> {
        let joined = self.joined_schema()?;
        let is_kept = |column: Column| self.kept.as_ref().is_none_or(|kept| kept.contains(&column));
        let fields = joined.iter().filter(|column| is_kept(Column::from(*column)));
        let fields = fields.map(|(qualifier, field)| (qualifier.cloned(), Arc::clone(field))).collect();
        Ok(Self { schema: Arc::new(DFSchema::new_with_metadata(fields, joined.metadata().clone())?), ..self })
    }

    /// A call site is itself and no other, because each has its own function instances.
    fn identity(&self) -> impl Eq + Hash + PartialOrd + '_ {
        (Arc::as_ptr(&self.call), &self.input, &self.arguments, self.outer, &self.on, self.schema.columns())
    }
}

impl From<LateralJoin> for LogicalPlan {
    fn from(join: LateralJoin) -> Self {
        Self::Extension(Extension { node: Arc::new(join) })
    }
}

impl UserDefinedLogicalNodeCore for LateralJoin {
    fn name(&self) -> &str {
        "LateralJoin"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.arguments.iter().chain(&self.on).cloned().collect()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "LateralJoin: {} {}", if self.outer { "Left" } else { "Inner" }, self.call.display(&self.arguments))?;
        self.on.iter().try_for_each(|on| write!(f, " ON {on}"))?;
        write!(f, " output=[{}]", self.schema.field_names().join(", "))
    }

    fn with_exprs_and_inputs(&self, expressions: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        let input = inputs.pop().ok_or_else(|| internal_datafusion_err!("a lateral join has one input"))?;
        // Rules alias what they rewrite in order to keep its name, but these expressions name no column.
        let mut arguments: Vec<Expr> = expressions.into_iter().map(Expr::unalias).collect();
        let on = self.on.as_ref().and_then(|_| arguments.pop());
        Self { arguments, on, ..self.clone() }.with_input(input)
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        let columns = output_columns.iter().map(|index| Column::from(self.schema.qualified_field(*index)));
        Some(vec![columns.filter_map(|column| self.input.schema().maybe_index_of_column(&column)).collect()])
    }
}

impl PartialEq for LateralJoin {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for LateralJoin {}

impl PartialOrd for LateralJoin {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.identity().partial_cmp(&other.identity())
    }
}

impl Hash for LateralJoin {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
