//! [`Table`]: a query that is built incrementally and validated at each step.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::sql::sqlparser::ast::{
    self, FunctionArguments, GroupByExpr, Join, JoinConstraint, JoinOperator, LimitClause, Select, TableFactor, Value,
};
use udtf_common::{Error, Result};
use udtf_core::host::Function;
use udtf_engine::job::Explanation;
use udtf_engine::session::Rows;
use udtf_sql::catalog::{BoundQuery, Relation, View};
use udtf_sql::syntax;

use super::{Expr, TableEnvironment, TableResult};

/// The relation name by which each step refers to the previous step.
const INPUT_RELATION_NAME: &str = "input";

/// A lazily evaluated query.
#[derive(Clone)]
pub struct Table {
    environment: TableEnvironment,
    pub(super) query: BoundQuery,
    schema: SchemaRef,
}

impl Table {
    pub(super) fn new(environment: &TableEnvironment, query: BoundQuery) -> Result<Self> {
        let planner = environment.snapshot_planner()?;
        let query = BoundQuery { catalog: Some(Arc::clone(&planner.catalog)), ..query };
        let schema = Rows::of(&planner, &query)?.schema();
        Ok(Self { environment: environment.clone(), query, schema })
    }

    /// Returns the names and Arrow types of the columns.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// `SELECT columns`. `col("*")` selects all columns.
    pub fn select(&self, columns: impl IntoIterator<Item = Expr>) -> Result<Self> {
        self.aggregate([], columns)
    }

    /// `SELECT columns … GROUP BY keys`, for bounded input.
    pub fn aggregate(
        &self,
        keys: impl IntoIterator<Item = Expr>,
        columns: impl IntoIterator<Item = Expr>,
    ) -> Result<Self> {
        let projection = columns.into_iter().map(Expr::into_select_item).collect::<Result<Vec<_>>>()?;
        if projection.is_empty() {
            return Err(Error::plan("a table needs at least one column"));
        }
        let group_by =
            GroupByExpr::Expressions(keys.into_iter().map(Expr::into_value).collect::<Result<_>>()?, Vec::new());
        self.append_step(syntax::query_of(Select { projection, group_by, ..build_select_all() }), None)
    }

    /// `WHERE predicate`
    pub fn filter(&self, predicate: Expr) -> Result<Self> {
        self.append_step(
            syntax::query_of(Select { selection: Some(predicate.into_value()?), ..build_select_all() }),
            None,
        )
    }

    /// `LIMIT row_count`
    pub fn limit(&self, row_count: u64) -> Result<Self> {
        let limit = Some(ast::Expr::value(Value::Number(row_count.to_string(), false)));
        let limit_clause = Some(LimitClause::LimitOffset { limit, offset: None, limit_by: Vec::new() });
        self.append_step(ast::Query { limit_clause, ..syntax::query_of(build_select_all()) }, None)
    }

    /// Renames the leading columns to `names`. The remaining columns keep their names.
    pub fn alias(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let mut columns: Vec<String> = names.into_iter().map(Into::into).collect();
        columns.extend(self.schema.fields().iter().skip(columns.len()).map(|field| field.name().clone()));
        let renamed = Relation::View(Arc::new(View { query: self.query.clone(), columns, database: None }));
        Self::new(&self.environment, renamed.select_all(INPUT_RELATION_NAME))
    }

    /// Joins each row to the rows that `call` returns for it. A row for which it returns none is dropped.
    pub fn join_lateral(&self, call: Expr) -> Result<Self> {
        self.append_join(call, JoinOperator::Inner(JoinConstraint::None))
    }

    /// Like [`Self::join_lateral`], but keeps a row without a match and pads it with NULLs.
    pub fn left_outer_join_lateral(&self, call: Expr) -> Result<Self> {
        self.append_join(call, JoinOperator::LeftOuter(JoinConstraint::None))
    }

    /// Like [`Self::left_outer_join_lateral`], but only rows that satisfy `on` match.
    pub fn left_outer_join_lateral_on(&self, call: Expr, on: Expr) -> Result<Self> {
        self.append_join(call, JoinOperator::LeftOuter(JoinConstraint::On(on.into_value()?)))
    }

    fn append_join(&self, call: Expr, join_operator: JoinOperator) -> Result<Self> {
        let ast::Expr::Function(ast::Function { name, args: FunctionArguments::List(list), .. }) = call.ast? else {
            return Err(
                Error::plan("a lateral join takes a call").help("create one with `call`, `call_of` or `call_with`")
            );
        };
        let alias = (!call.aliases.is_empty()).then(|| syntax::alias("call", call.aliases));
        let relation = TableFactor::Function { lateral: true, name, args: list.args, with_ordinality: false, alias };
        let mut select = build_select_all();
        select.from[0].joins.push(Join { relation, global: false, join_operator });
        self.append_step(syntax::query_of(select), call.function)
    }

    fn append_step(&self, step: ast::Query, function: Option<Arc<Function>>) -> Result<Self> {
        let relations = vec![(INPUT_RELATION_NAME.to_owned(), self.query.clone().into())];
        let functions = function.into_iter().map(|function| (function.name().to_owned(), function)).collect();
        Self::new(&self.environment, BoundQuery { relations, functions, ..BoundQuery::new(step) })
    }

    /// Returns the rows as a stream. The query runs while the stream is polled, and stops when it is dropped.
    pub fn execute(&self) -> Result<TableResult> {
        TableResult::new(self.plan_rows()?, self.environment.create_job_options())
    }

    /// Runs the query to completion, and prints its rows to stdout as a table.
    pub async fn print(&self) -> Result<()> {
        self.execute()?.print().await
    }

    /// Runs the query to completion, and writes its rows to the table called `sink`.
    pub async fn execute_insert(&self, sink: &str) -> Result<()> {
        self.environment.create_statement_set().add_insert(sink, self)?.execute().await
    }

    /// Returns the plan in the format of `EXPLAIN`.
    pub async fn explain(&self) -> Result<String> {
        let explanation = Explanation { pipelines: vec![self.plan_rows()?.discarded()?], analyze: false };
        Ok(explanation.lines(&self.environment.create_job_options()).await?.join("\n"))
    }

    fn plan_rows(&self) -> Result<Rows> {
        Rows::of(&self.environment.snapshot_planner()?, &self.query)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("schema", &self.schema).finish_non_exhaustive()
    }
}

fn build_select_all() -> Select {
    syntax::select(vec![syntax::star()], syntax::table(INPUT_RELATION_NAME, None))
}
