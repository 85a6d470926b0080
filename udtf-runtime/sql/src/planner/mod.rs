//! Plans queries with DataFusion's SQL planner, over this catalog's tables and Flink's expressions.

mod diagnose;
mod from;
mod normalize;
mod using;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::TableReference;
use datafusion::common::config::ConfigOptions;
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner, RelationPlanner, TypePlanner};
use datafusion::logical_expr::{
    AggregateUDF, Expr, HigherOrderUDF, LogicalPlan, LogicalPlanBuilder, ScalarUDF, TableSource, WindowUDF,
};
use datafusion::sql::planner::SqlToRel;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::tokenizer::Location;
use diagnose::{check_scalar_calls, diagnose, is_clash_of};
use normalize::{normalize, rename_beside_star};
use udtf_common::options::Property;
use udtf_common::settings::Settings;
use udtf_common::{Error, Result};
use udtf_core::host::Function;
use udtf_datafusion::expr::names::UniqueNames;
use udtf_datafusion::lateral::decorrelate_calls;
use using::remove_markers;

use crate::ast::check_catalog;
use crate::catalog::{BoundQuery, Catalog, ProviderFactory, Relation, View};
use crate::expr::rewrite;
use crate::functions::function_names;
use crate::limits::check_plan_size;

/// Views are looked up when they are used, so they can come to form a cycle.
const MAX_NESTED_VIEWS: usize = 200;

/// The catalog and the settings as they were when a statement began.
#[derive(Clone)]
pub struct Planner {
    pub catalog: Arc<Catalog>,
    pub settings: Arc<Settings>,
    pub state: Arc<SessionState>,
    /// The state's type planner, which it does not give out.
    pub types: Option<Arc<dyn TypePlanner>>,
    /// Builds the provider of each table that a query reads.
    pub create_provider: ProviderFactory,
}

impl Planner {
    /// The plan of `query`, whose columns have distinct, unqualified names.
    pub fn query(&self, query: &BoundQuery) -> Result<LogicalPlan> {
        self.scope(query.clone()).plan(&[])
    }

    /// The plan of all the rows of `relation`.
    pub fn relation(&self, name: &str, relation: &Relation) -> Result<LogicalPlan> {
        self.query(&relation.select_all(name))
    }

    fn scope(&self, query: BoundQuery) -> Scope {
        let catalog = Arc::clone(query.catalog.as_ref().unwrap_or(&self.catalog));
        Scope { database: catalog.current_database.clone(), planner: Self { catalog, ..self.clone() }, query, depth: 0 }
    }
}

/// The names that one query can use.
#[derive(Clone)]
pub(crate) struct Scope {
    pub planner: Planner,
    database: String,
    query: BoundQuery,
    depth: usize,
}

impl Scope {
    /// Plans the query, with `names` for its columns if there are any.
    fn plan(self, names: &[String]) -> Result<LogicalPlan> {
        let planned = || {
            let mut ast = self.query.syntax.ast.as_ref().clone();
            normalize(&mut ast)?;
            check_scalar_calls(&ast, &self)?;
            rewrite(&mut ast, &self.planner.settings)?;
            let mut relation_planners = self.planner.state.relation_planners().to_vec();
            relation_planners.push(Arc::new(self.clone()));
            let context = Context { relation_planners, scope: &self };
            loop {
                let statement = ast::Statement::Query(Box::new(ast.clone()));
                match SqlToRel::new(&context).sql_statement_to_plan(statement) {
                    Ok(plan) => {
                        check_plan_size(&plan)?;
                        return rename(decorrelate_calls(remove_markers(plan)?)?, names);
                    }
                    // Which names a `*` stands for shows only now.
                    Err(error) if rename_beside_star(&mut ast, |name| is_clash_of(&error, name)) => {}
                    Err(error) => return Err(diagnose(error, &self.query.syntax)),
                }
            }
        };
        planned().map_err(|error| match &self.query.syntax.place {
            Some(place) => error.within(&place.script).at(place.clone()),
            None => error,
        })
    }

    pub fn hints_after(&self, name_end: Location) -> impl Iterator<Item = &Property> {
        self.query.syntax.hints.iter().filter(move |(after, _)| *after == name_end).flat_map(|(_, options)| options)
    }

    pub fn function(&self, name: &TableReference) -> Result<Arc<Function>> {
        match self.query.functions.iter().find(|(local, _)| local == name.table()) {
            Some((_, function)) => Ok(Arc::clone(function)),
            None => self.planner.catalog.functions.require(Some(self.database_of(name)?), name.table()),
        }
    }

    pub fn has_function(&self, name: &TableReference) -> bool {
        self.planner.catalog.functions.find(Some(&self.database), name.table()).is_some()
    }

    pub fn source(&self, name: &TableReference, hints: &[Property]) -> Result<Arc<dyn TableSource>> {
        let relation = match self.query.relations.iter().find(|(local, _)| local == name.table()) {
            Some((_, relation)) => relation,
            None => self.planner.catalog.relation(self.database_of(name)?, name.table())?,
        };
        self.source_of(relation, name, hints)
    }

    fn source_of(
        &self,
        relation: &Relation,
        name: &TableReference,
        hints: &[Property],
    ) -> Result<Arc<dyn TableSource>> {
        match relation {
            Relation::Table(table) => {
                self.source_of(&table.read(hints, &self.planner.settings, self.planner.create_provider)?, name, &[])
            }
            _ if !hints.is_empty() => Err(Error::plan(format_args!("`{name}` is not a table, so it takes no OPTIONS"))),
            Relation::Rows(rows) => Ok(provider_as_source(Arc::clone(rows))),
            Relation::View(_) if self.depth >= MAX_NESTED_VIEWS => Err(Error::resources_exhausted(format_args!(
                "the view `{name}` refers to itself, or lies under more than {MAX_NESTED_VIEWS} others"
            ))),
            Relation::View(view) => {
                let View { query, columns, database } = view.as_ref();
                let mut scope = Self { depth: self.depth + 1, ..self.planner.scope(query.clone()) };
                if let Some(database) = database {
                    scope.database.clone_from(database);
                }
                Ok(Arc::new(Inlined(scope.plan(columns)?)))
            }
        }
    }

    fn database_of<'a>(&'a self, name: &'a TableReference) -> Result<&'a str> {
        name.catalog().map_or(Ok(()), check_catalog)?;
        let database = name.schema().unwrap_or(&self.database);
        self.planner.catalog.check_database(database).map(|()| database)
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scope")
    }
}

fn rename(plan: LogicalPlan, names: &[String]) -> Result<LogicalPlan> {
    let columns = plan.schema().columns();
    if !names.is_empty() && names.len() != columns.len() {
        return Err(Error::plan(format_args!("{} names are given for {} columns", names.len(), columns.len())));
    }
    let mut taken = UniqueNames::default();
    let renamed = columns
        .iter()
        .enumerate()
        .map(|(index, column)| Expr::Column(column.clone()).alias(taken.add(names.get(index).unwrap_or(&column.name))));
    Ok(LogicalPlanBuilder::from(plan).project(renamed.collect::<Vec<_>>())?.build()?)
}

/// A view's plan, which DataFusion puts in the place of its scan.
struct Inlined(LogicalPlan);

impl TableSource for Inlined {
    fn schema(&self) -> SchemaRef {
        Arc::clone(self.0.schema().inner())
    }

    fn get_logical_plan(&self) -> Option<Cow<'_, LogicalPlan>> {
        Some(Cow::Borrowed(&self.0))
    }
}

struct Context<'a> {
    scope: &'a Scope,
    relation_planners: Vec<Arc<dyn RelationPlanner>>,
}

impl Context<'_> {
    fn state(&self) -> &SessionState {
        &self.scope.planner.state
    }
}

impl ContextProvider for Context<'_> {
    fn get_table_source(&self, name: TableReference) -> datafusion::error::Result<Arc<dyn TableSource>> {
        Ok(self.scope.source(&name, &[])?)
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        self.state().expr_planners()
    }

    fn get_relation_planners(&self) -> &[Arc<dyn RelationPlanner>] {
        &self.relation_planners
    }

    fn get_type_planner(&self) -> Option<Arc<dyn TypePlanner>> {
        self.scope.planner.types.clone()
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        self.state().scalar_functions().get(&name.to_lowercase()).cloned()
    }

    fn get_higher_order_meta(&self, name: &str) -> Option<Arc<HigherOrderUDF>> {
        self.state().higher_order_functions().get(&name.to_lowercase()).cloned()
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.state().aggregate_functions().get(&name.to_lowercase()).cloned()
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.state().window_functions().get(&name.to_lowercase()).cloned()
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        self.state().config_options()
    }

    fn udf_names(&self) -> Vec<String> {
        function_names().map(str::to_owned).collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        self.state().higher_order_functions().keys().cloned().collect()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.state().aggregate_functions().keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.state().window_functions().keys().cloned().collect()
    }
}
