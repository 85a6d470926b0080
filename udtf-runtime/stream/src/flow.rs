//! Decides whether a query over a stream can be computed row by row, and refuses it by name if not.

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, LogicalPlan, Volatility};
use udtf_common::{Error, Result};
use udtf_connector::SourceId;
use udtf_datafusion::lateral::{LateralJoin, reaches_outside};

use crate::StreamTable;

/// How the rows of a plan arrive.
#[derive(Clone, Debug)]
pub struct StreamProperties {
    /// A source that keeps it from ending.
    pub endless_source: Option<String>,
    /// A source that makes it hold updates and deletes.
    pub changelog_source: Option<String>,
    columns: Vec<Lineage>,
}

#[derive(Clone, Debug, PartialEq)]
enum Lineage {
    /// A copy of column `part` of the `parts` in a source's primary key.
    Key {
        source: SourceId,
        part: usize,
        parts: usize,
    },
    /// Computed by this function, which need not give a retraction the value that it gave the insert.
    Unrepeatable(String),
    Other,
}

/// The output columns that are copies of a source's whole primary key, in that key's order.
#[derive(Clone, Debug, PartialEq)]
pub struct OriginKey {
    pub source: SourceId,
    pub columns: Vec<usize>,
}

impl StreamProperties {
    /// `None` if `plan` is DataFusion's to run.
    pub fn of(plan: &LogicalPlan) -> Result<Option<Self>> {
        let streams = streams(plan)?;
        match analyze(plan) {
            _ if streams.is_empty() => Ok(None),
            Err(_) if streams.iter().all(|table| table.source.is_bounded() && !table.source.is_changelog()) => Ok(None),
            flow => flow.map(Some),
        }
    }

    /// Among copies of one key column, those in `preferred` are taken.
    pub fn origin_key(&self, preferred: &[usize]) -> Option<OriginKey> {
        let (source, parts) = self.columns.iter().find_map(|column| match column {
            Lineage::Key { source, parts, .. } => Some((*source, *parts)),
            _ => None,
        })?;
        let copy_of = |part| {
            let mut candidates = preferred.iter().copied().chain(0..self.columns.len());
            candidates.find(|index| self.columns[*index] == Lineage::Key { source, part, parts })
        };
        Some(OriginKey { source, columns: (0..parts).map(copy_of).collect::<Option<_>>()? })
    }

    /// Refuses a changelog in which any of the `compared` columns may differ between a row and its retraction.
    pub fn check_repeatable(&self, compared: impl IntoIterator<Item = usize>) -> Result<()> {
        compared.into_iter().try_for_each(|index| self.require_repeatable(&self.columns[index]))
    }

    fn require_repeatable(&self, lineage: &Lineage) -> Result<()> {
        match (lineage, &self.changelog_source) {
            (Lineage::Unrepeatable(function), Some(source)) => Err(Error::unsupported(format_args!(
                "{function} is not deterministic, so on the changelog of `{source}` a retraction would not match its insert"
            ))
            .help("such a value can only go into a non-key column of a sink whose key contains the source's key")),
            _ => Ok(()),
        }
    }

    fn lineage(&self, expr: &Expr, input: &DFSchema) -> Result<Lineage> {
        let of_column = |column: &_| input.maybe_index_of_column(column).map(|index| self.columns[index].clone());
        match expr {
            Expr::Column(column) => return Ok(of_column(column).unwrap_or(Lineage::Other)),
            Expr::Alias(alias) => return self.lineage(&alias.expr, input),
            Expr::Cast(cast) if is_widening(cast, input) => return self.lineage(&cast.expr, input),
            _ => {}
        }
        let mut lineage = Lineage::Other;
        expr.apply(|part| {
            match part {
                Expr::ScalarFunction(call) if call.func.signature().volatility == Volatility::Volatile => {
                    lineage = Lineage::Unrepeatable(call.name().to_uppercase());
                }
                Expr::Column(column) if let Some(inherited @ Lineage::Unrepeatable(_)) = of_column(column) => {
                    lineage = inherited;
                }
                _ => {}
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(lineage)
    }

    /// Checks the expressions that decide which rows there are.
    fn check_deciding(&self, expressions: &[Expr], input: &DFSchema) -> Result<()> {
        expressions.iter().try_for_each(|expr| self.require_repeatable(&self.lineage(expr, input)?))
    }
}

/// Whether the cast keeps distinct values distinct.
fn is_widening(cast: &Cast, input: &DFSchema) -> bool {
    let to = cast.field.data_type();
    let from = cast.expr.get_type(input);
    from.is_ok_and(|from| {
        from.is_signed_integer() && to.is_signed_integer() && from.primitive_width() <= to.primitive_width()
    })
}

/// The streams that `plan` reads, in subqueries too.
pub fn streams(plan: &LogicalPlan) -> datafusion::error::Result<Vec<StreamTable>> {
    let mut found = Vec::new();
    plan.apply_with_subqueries(|node| {
        found.extend(StreamTable::scanned_by(node));
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(found)
}

fn analyze(plan: &LogicalPlan) -> Result<StreamProperties> {
    let width = plan.schema().fields().len();
    let read = streams(plan)?;
    if read.is_empty() {
        return Ok(StreamProperties {
            endless_source: None,
            changelog_source: None,
            columns: vec![Lineage::Other; width],
        });
    }
    for expr in plan.expressions() {
        if reaches_outside(&expr)? {
            return Err(refusal("a subquery", &read));
        }
    }
    match plan {
        LogicalPlan::TableScan(scan) => Ok(of_source(&read[0], scan.projection.as_deref())),
        LogicalPlan::SubqueryAlias(alias) => analyze(&alias.input),
        LogicalPlan::Projection(projection) => {
            let input = analyze(&projection.input)?;
            let columns = projection.expr.iter().map(|expr| input.lineage(expr, projection.input.schema()));
            Ok(StreamProperties { columns: columns.collect::<Result<_>>()?, ..input })
        }
        LogicalPlan::Filter(filter) => {
            let input = analyze(&filter.input)?;
            input.check_deciding(&plan.expressions(), filter.input.schema())?;
            Ok(input)
        }
        LogicalPlan::Limit(limit) => match analyze(&limit.input)? {
            StreamProperties { changelog_source: Some(_), .. } => Err(refusal("LIMIT", &read)),
            input => {
                Ok(StreamProperties { endless_source: input.endless_source.filter(|_| limit.fetch.is_none()), ..input })
            }
        },
        LogicalPlan::Union(union) => {
            let inputs = union.inputs.iter().map(|input| analyze(input)).collect::<Result<Vec<_>>>()?;
            // The branches may repeat each other's keys, and only one that retracts needs to be repeatable.
            let lineage = |index: usize| {
                let mut columns =
                    inputs.iter().filter(|input| input.changelog_source.is_some()).map(|input| &input.columns[index]);
                columns.find(|column| matches!(column, Lineage::Unrepeatable(_))).cloned().unwrap_or(Lineage::Other)
            };
            Ok(StreamProperties {
                endless_source: inputs.iter().find_map(|input| input.endless_source.clone()),
                changelog_source: inputs.iter().find_map(|input| input.changelog_source.clone()),
                columns: (0..width).map(lineage).collect(),
            })
        }
        _ if let Some(join) = LateralJoin::of(plan) => of_lateral_join(join, plan),
        LogicalPlan::Aggregate(_) | LogicalPlan::Distinct(_) => {
            Err(refusal("aggregation (GROUP BY, DISTINCT, UNION or an aggregate function)", &read))
        }
        LogicalPlan::Join(_) => Err(refusal("a join other than a lateral one, or an IN or EXISTS subquery,", &read)),
        LogicalPlan::Sort(_) => Err(refusal("ORDER BY", &read)),
        LogicalPlan::Window(_) => Err(refusal("an OVER window", &read)),
        other => Err(refusal(&other.display().to_string(), &read)),
    }
}

fn of_source(table: &StreamTable, projection: Option<&[usize]>) -> StreamProperties {
    let lineage = |column: usize| match table.primary_key.iter().position(|key| *key == column) {
        Some(part) => Lineage::Key { source: table.id, part, parts: table.primary_key.len() },
        None => Lineage::Other,
    };
    StreamProperties {
        endless_source: (!table.source.is_bounded()).then(|| table.name.clone()),
        changelog_source: table.source.is_changelog().then(|| table.name.clone()),
        columns: match projection {
            Some(columns) => columns.iter().copied().map(lineage).collect(),
            None => (0..table.schema.fields().len()).map(lineage).collect(),
        },
    }
}

fn of_lateral_join(join: &LateralJoin, plan: &LogicalPlan) -> Result<StreamProperties> {
    let input = analyze(&join.input)?;
    input.check_deciding(&plan.expressions(), join.input.schema())?;
    if let (Some(source), false) = (&input.changelog_source, join.call.is_repeatable()) {
        return Err(Error::unsupported(format_args!(
            "{} is not known to be deterministic, so on the changelog of `{source}` a retraction might not match its insert",
            join.call.name()
        ))
        .help("if its rows depend only on its arguments, say `deterministic = true` in its #[table_function]"));
    }
    let columns =
        plan.schema().columns().into_iter().map(|column| input.lineage(&Expr::Column(column), join.input.schema()));
    Ok(StreamProperties { columns: columns.collect::<Result<_>>()?, ..input })
}

fn refusal(what: &str, read: &[StreamTable]) -> Error {
    let changelog = read.iter().find(|table| table.source.is_changelog());
    let culprit = changelog.or_else(|| read.iter().find(|table| !table.source.is_bounded())).unwrap_or(&read[0]);
    let nature =
        if changelog.is_some() { "is a changelog, with updates and deletes" } else { "is an unbounded stream" };
    Error::unsupported(format_args!("{what} is not supported over `{}`, which {nature}", culprit.name)).help(
        "a stream takes filters, projections, lateral joins and UNION ALL; the rest needs bounded, insert-only input",
    )
}
