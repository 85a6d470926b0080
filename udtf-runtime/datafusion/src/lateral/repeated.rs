//! Keeps a lateral join from copying a left array, map or row for each output row when the query reads only part of it.
//!
//! A call that reads nothing else and cannot fail, such as `st.name` or `CARDINALITY(xs)`, moves below the join. For
//! any other, such as `xs[i]`, the argument passes the join dictionary-encoded, and the join repeats only the keys.
//!
//! An operator that concatenates batches would copy the dictionary of each. So a call that cannot fail moves below all
//! such operators. One that can fail stays where it is, so that it sees only the rows that reach it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Volatility};
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::{Optimizer, OptimizerConfig};

use super::LateralJoin;
use super::added_column::{AddedColumn, is_movable, project, reads_only, replace_input, translate_to_input};
use super::rules::{PruneOutput, reaches_outside};
use crate::expr::kernel::{accepts_dictionary, encode_dictionary};
use crate::expr::names::rewrite_keeping_names;
use crate::expr::template::can_fail;

/// Run it once, on an optimized plan: no later rule may move a dictionary-encoded column.
pub fn avoid_repeated_copies(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    let column_count = Cell::new(0);
    let rewritten = plan.transform_up_with_subqueries(|node| rewrite_node(node, &column_count))?;
    if !rewritten.transformed {
        return Ok(rewritten.data);
    }
    let pruning = Optimizer::with_rules(vec![Arc::new(OptimizeProjections::new()), Arc::new(PruneOutput)]);
    pruning.optimize(rewritten.data, config, |_, _| {})
}

/// `column_count` numbers the columns that are added to the whole plan.
fn rewrite_node(mut node: LogicalPlan, column_count: &Cell<usize>) -> Result<Transformed<LogicalPlan>> {
    use LogicalPlan::{Aggregate, Filter, Join, Projection, Sort, Window};
    let is_supported = matches!(node, Projection(_) | Aggregate(_) | Filter(_) | Sort(_) | Window(_) | Join(_));
    if !is_supported && LateralJoin::of(&node).is_none() {
        return Ok(Transformed::no(node));
    }
    let (output_schema, mut is_changed) = (Arc::clone(node.schema()), false);
    for input_index in 0..node.inputs().len() {
        let rewritten = rewrite_for_input(node, input_index, column_count)?;
        (node, is_changed) = (rewritten.data, is_changed || rewritten.transformed);
    }
    if !is_changed {
        return Ok(Transformed::no(node));
    }
    let output_columns = output_schema.columns();
    Ok(Transformed::yes(match LateralJoin::of(&node) {
        Some(join) => join.keeping(output_columns.into_iter().collect())?.into(),
        None if node.schema().fields().len() == output_columns.len() => node,
        None => project(node, output_columns.into_iter().map(Expr::Column))?,
    }))
}

/// Rewrites the calls in `node` that read its input at `input_index`. Its output may gain columns.
fn rewrite_for_input(
    node: LogicalPlan,
    input_index: usize,
    column_count: &Cell<usize>,
) -> Result<Transformed<LogicalPlan>> {
    let input = node.inputs()[input_index];
    if !input.schema().fields().iter().any(|field| field.data_type().is_nested()) {
        return Ok(Transformed::no(node));
    }
    let rewriter = Rewriter { input: RefCell::new(input.clone()), column_count, batching: get_batching(&node) };
    let rewritten = match LateralJoin::of(&node) {
        // `ON` is evaluated for each output row of this join, and the arguments for each of its input rows.
        Some(join) => {
            let argument_count = join.arguments.len();
            let mut indices = 0..;
            node.map_expressions(|expr| {
                let is_on = indices.next() >= Some(argument_count);
                rewriter.rewrite_expression(expr, is_on)
            })?
        }
        None => rewrite_keeping_names(node, |expr| rewriter.rewrite_expression(expr, false))?,
    };
    if !rewritten.transformed {
        return Ok(rewritten);
    }
    replace_input(rewritten.data, input_index, rewriter.input.into_inner()).map(Transformed::yes)
}

/// What an operator does with the batches of its input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Batching {
    /// Handles each on its own.
    Separate,
    /// Concatenates small ones, and keeps the order of their rows.
    Coalesced,
    /// May concatenate all of them and reorder their rows, so it never gets a dictionary.
    Buffered,
}

fn get_batching(plan: &LogicalPlan) -> Batching {
    match plan {
        LogicalPlan::Filter(_) => Batching::Coalesced,
        LogicalPlan::Sort(_) | LogicalPlan::Window(_) | LogicalPlan::Join(_) => Batching::Buffered,
        _ => Batching::Separate,
    }
}

struct Rewriter<'a> {
    /// The input of the node, with the columns that have been added so far.
    input: RefCell<LogicalPlan>,
    column_count: &'a Cell<usize>,
    batching: Batching,
}

impl Rewriter<'_> {
    /// `is_repeated` says that the node itself repeats the rows of its input before it evaluates `expr`.
    fn rewrite_expression(&self, expr: Expr, is_repeated: bool) -> Result<Transformed<Expr>> {
        if matches!(expr, Expr::GroupingSet(_)) || reaches_outside(&expr)? {
            return Ok(Transformed::no(expr));
        }
        expr.transform_down(|part| {
            if !is_repeated && let Some(column) = self.move_below_concatenation(&part)? {
                return Ok(Transformed::new(column, true, TreeNodeRecursion::Jump));
            }
            self.rewrite_call(part, is_repeated)
        })
    }

    /// Moves `part` below the join, or else encodes its arguments.
    fn rewrite_call(&self, part: Expr, is_repeated: bool) -> Result<Transformed<Expr>> {
        let schema = Arc::clone(self.input.borrow().schema());
        if !matches!(part, Expr::Column(_)) && find_source_column(&part, &schema).is_some() {
            let moved = self.move_below_join(part.clone(), is_repeated, false)?;
            let is_moved = moved.is_some();
            return Ok(Transformed::new(moved.unwrap_or(part), is_moved, TreeNodeRecursion::Jump));
        }
        let mut call = match part {
            Expr::ScalarFunction(call) if self.batching != Batching::Buffered && accepts_dictionary(&call) => call,
            other => return Ok(Transformed::no(other)),
        };
        let mut is_changed = false;
        for argument in call.args.iter_mut().filter(|argument| is_encodable(argument, &schema)) {
            let encoded = encode_dictionary(argument.clone(), argument.get_type(&schema)?)?;
            if let Some(column) = self.move_below_join(encoded, is_repeated, true)? {
                (*argument, is_changed) = (column, true);
            }
        }
        Ok(Transformed::new_transformed(Expr::ScalarFunction(call), is_changed))
    }

    /// The column that holds `value`, or `None` if no join repeats what `value` reads.
    fn move_below_join(&self, value: Expr, is_repeated: bool, is_encoded: bool) -> Result<Option<Expr>> {
        self.add_column(|added, input| match add_below_join(added, input, &value, is_encoded)? {
            None if is_repeated => added.add_above(input, value).map(Some),
            extended => Ok(extended),
        })
    }

    /// The column that holds `part`, if that is a call which needs a dictionary, and can be computed before any
    /// operator concatenates the batches of the join.
    fn move_below_concatenation(&self, part: &Expr) -> Result<Option<Expr>> {
        let schema = Arc::clone(self.input.borrow().schema());
        let needs_dictionary = |call: &ScalarFunction| {
            accepts_dictionary(call) && call.args.iter().any(|argument| is_encodable(argument, &schema))
        };
        if !matches!(part, Expr::ScalarFunction(call) if needs_dictionary(call))
            || find_source_column(part, &schema).is_some()
            || !is_movable(part)?
            || !reads_only(part, &self.input.borrow())
        {
            return Ok(None);
        }
        self.add_column(|added, input| self.add_below_concatenation(added, input, part.clone(), self.batching))
    }

    /// `plan` with `added`, computed as `call` below the lowest operator that concatenates the batches of the join.
    /// `parent_batching` describes the operator that reads `plan`.
    fn add_below_concatenation(
        &self,
        added: &AddedColumn,
        plan: &LogicalPlan,
        call: Expr,
        parent_batching: Batching,
    ) -> Result<Option<LogicalPlan>> {
        if let Some((index, call)) = translate_to_input(plan, &call)?
            && let Some(input) = self.add_below_concatenation(added, plan.inputs()[index], call, get_batching(plan))?
        {
            return added.pass_through(plan, index, input).map(Some);
        }
        if parent_batching == Batching::Separate {
            return Ok(None);
        }
        let rewriter = Rewriter { input: RefCell::new(plan.clone()), batching: Batching::Separate, ..*self };
        let call = call.transform_down(|part| rewriter.rewrite_call(part, false))?;
        if !call.transformed {
            return Ok(None);
        }
        let columns = plan.schema().columns().into_iter().map(Expr::Column);
        project(rewriter.input.into_inner(), columns.chain([call.data.alias(&added.name)])).map(Some)
    }

    /// Replaces the input by what `extend` makes of it, if anything, and returns the column that it has added.
    fn add_column(
        &self,
        extend: impl FnOnce(&AddedColumn, &LogicalPlan) -> Result<Option<LogicalPlan>>,
    ) -> Result<Option<Expr>> {
        let index = self.column_count.replace(self.column_count.get() + 1);
        let added = AddedColumn { name: format!("$left{index}") };
        let Some(extended) = extend(&added, &self.input.borrow())? else {
            self.column_count.set(index);
            return Ok(None);
        };
        let column = added.find_in(&extended)?;
        self.input.replace(extended);
        Ok(Some(Expr::Column(column)))
    }
}

/// `plan` with `added`, computed as `value` below the lowest join that repeats the one column `value` reads.
fn add_below_join(
    added: &AddedColumn,
    plan: &LogicalPlan,
    value: &Expr,
    is_encoded: bool,
) -> Result<Option<LogicalPlan>> {
    if is_encoded && get_batching(plan) == Batching::Buffered {
        return Ok(None);
    }
    let Some((index, value)) = translate_to_input(plan, value)? else { return Ok(None) };
    let input = plan.inputs()[index];
    if find_source_column(&value, input.schema()).is_none() {
        return Ok(None);
    }
    let input = match add_below_join(added, input, &value, is_encoded)? {
        Some(extended) => extended,
        None if LateralJoin::of(plan).is_some() => added.add_above(input, value)?,
        None => return Ok(None),
    };
    added.pass_through(plan, index, input).map(Some)
}

/// Whether `argument` is a nested value that can be computed, and encoded, below a join.
fn is_encodable(argument: &Expr, schema: &DFSchema) -> bool {
    find_source_column(argument, schema).is_some()
        && argument.get_type(schema).is_ok_and(|data_type| is_copied(&data_type))
}

/// The one nested column that `expr` is computed from, if that takes only constants and calls that cannot fail.
fn find_source_column<'a>(expr: &'a Expr, schema: &DFSchema) -> Option<&'a Column> {
    let source = match expr {
        Expr::Column(column) => {
            return is_copied(schema.qualified_field_from_column(column).ok()?.1.data_type()).then_some(column);
        }
        Expr::IsNull(value) | Expr::IsNotNull(value) => value,
        Expr::ScalarFunction(call) if call.func.signature().volatility != Volatility::Volatile => {
            let mut variables = call.args.iter().filter(|argument| !matches!(argument, Expr::Literal(..)));
            variables.next().filter(|_| variables.next().is_none())?
        }
        _ => return None,
    };
    let column = find_source_column(source, schema)?;
    (is_copied(&source.get_type(schema).ok()?) && !can_fail(expr)).then_some(column)
}

/// Whether repeating a value of `data_type` copies its contents.
fn is_copied(data_type: &DataType) -> bool {
    data_type.is_nested() && !matches!(data_type, DataType::Dictionary(..))
}
