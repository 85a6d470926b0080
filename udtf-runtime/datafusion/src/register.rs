//! Lateral joins in someone else's DataFusion session, whose SQL this crate does not get to parse.
//!
//! A relation planner sees one table at a time, so it plans a call over a single empty row, with the left columns as
//! outer references. An analyzer rule then folds that and the join above it into one node.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, JoinType, Result, ScalarValue, plan_err};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, Join, LogicalPlan, LogicalPlanBuilder};
use datafusion::optimizer::{Analyzer, AnalyzerRule};
use datafusion::sql::sqlparser::ast::{Spanned, TableFactor};
use udtf_common::Error;
use udtf_common::settings::Settings;
use udtf_core::host::{self, Function};

use crate::lateral::syntax::unwrap_table_keyword;
use crate::lateral::{CallSite, LateralJoin, TuneConsumers, install};

/// Gives a DataFusion session the linked table functions and `LATERAL TABLE(f(x))`, and changes nothing else.
///
/// If the builder already has a query planner, add [`LateralPlanner`](crate::lateral::LateralPlanner) to that planner's
/// extension planners. The session must run on a tokio runtime that has its timer enabled.
pub fn register(builder: SessionStateBuilder) -> SessionStateBuilder {
    let mut builder = install(builder);
    builder.relation_planners().get_or_insert_default().insert(0, Arc::new(CallPlanner));
    builder.analyzer().get_or_insert_with(Analyzer::new).rules.insert(0, Arc::new(FoldJoins));
    builder.with_physical_optimizer_rule(Arc::new(TuneConsumers))
}

#[derive(Debug)]
struct CallPlanner;

impl RelationPlanner for CallPlanner {
    fn plan_relation(
        &self,
        mut factor: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        let is_call = unwrap_table_keyword(&mut factor);
        let (name, args, with_ordinality, alias) = match factor {
            TableFactor::Function { name, args, with_ordinality, alias, .. } if is_call => {
                (name, args, with_ordinality, alias)
            }
            other => return Ok(RelationPlanning::Original(Box::new(other))),
        };
        let span = name.span();
        let function = find_linked_function(context.object_name_to_table_reference(name)?.table())?;
        let left = DFSchema::empty();
        let site = CallSite::new(Some(function), span, args, &left, context)?.named(alias, with_ordinality, context);
        let (call, arguments) = site.map_arguments(narrow_literals)?.bind(&left, &Settings::default())?;
        let one_row = Arc::new(LogicalPlanBuilder::empty(true).build()?);
        let join = LateralJoin::try_new(one_row, call, arguments, false)?;
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(join.into(), None))))
    }
}

fn find_linked_function(name: &str) -> Result<Arc<Function>, Error> {
    let functions = host::linked().map_err(Error::function)?;
    let found = functions.iter().find(|function| function.name().to_lowercase() == name.to_lowercase());
    found.cloned().ok_or_else(|| Error::unknown_function(name, functions.iter().map(|function| function.name())))
}

/// DataFusion's integer literals are BIGINT, which would fit no INT parameter.
fn narrow_literals(argument: Expr) -> Result<Expr> {
    let narrow = |expr| match expr {
        Expr::Literal(ScalarValue::Int64(Some(wide)), ref metadata) if let Ok(narrow) = i32::try_from(wide) => {
            Ok(Transformed::yes(Expr::Literal(narrow.into(), metadata.clone())))
        }
        _ => Ok(Transformed::no(expr)),
    };
    argument.transform(narrow).data()
}

#[derive(Debug)]
struct FoldJoins;

impl AnalyzerRule for FoldJoins {
    fn name(&self) -> &str {
        "fold_lateral_joins"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(|plan| match &plan {
            // DataFusion wraps a call in a subquery when it refers to the left side.
            LogicalPlan::Join(join)
                if let LogicalPlan::Subquery(right) = join.right.as_ref()
                    && let Some(call) = LateralJoin::of(&right.subquery) =>
            {
                fold(join, call).map(|folded| Transformed::yes(folded.into()))
            }
            _ => Ok(Transformed::no(plan)),
        })
        .data()
    }
}

fn fold(join: &Join, call: &LateralJoin) -> Result<LateralJoin> {
    if !matches!(join.join_type, JoinType::Inner | JoinType::Left) || !join.on.is_empty() {
        return plan_err!(
            "{} can only be joined with a comma, CROSS JOIN, JOIN … ON or LEFT JOIN … ON",
            call.call.name()
        );
    }
    let localize = |expr| match expr {
        Expr::OuterReferenceColumn(_, column) if join.left.schema().has_column(&column) => {
            Ok(Transformed::yes(Expr::Column(column)))
        }
        Expr::OuterReferenceColumn(_, column) => {
            plan_err!("{} cannot read {column}: write CROSS JOIN for the comma before it", call.call.name())
        }
        _ => Ok(Transformed::no(expr)),
    };
    let arguments = call.arguments.iter().map(|argument| argument.clone().transform(localize).data());
    let outer = join.join_type == JoinType::Left;
    let folded =
        LateralJoin::try_new(Arc::clone(&join.left), Arc::clone(&call.call), arguments.collect::<Result<_>>()?, outer)?;
    join.filter.clone().into_iter().try_fold(folded, LateralJoin::and_on)
}
