//! Applies statements to a catalog and to settings, and plans those that read or write rows.

mod define;
mod insert;
mod show;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::config::SessionConfig;
use datafusion::logical_expr::LogicalPlan;
use udtf_common::Result;
use udtf_common::options::Property;
use udtf_common::script::SourceSpan;
use udtf_common::secrets::mask_key;
use udtf_common::settings::Settings;
use udtf_connector::Sink;
use udtf_connector::blackhole::Blackhole;
use udtf_datafusion::lateral;
use udtf_sql::ast::{Insert, Kind, Runnable, Statement};
use udtf_sql::catalog::{BoundQuery, Catalog, Functions};
use udtf_sql::expr::install_expressions;
use udtf_sql::{Planner, optimizer};

use crate::connectors::create_provider;
use crate::job::{Destination, Explanation, Pipeline};
use crate::memory::MemoryBudget;

pub struct Session {
    pub planner: Planner,
    /// What `SET` has said, in order.
    properties: Vec<Property>,
    /// The keys without an effect that the user has been told of.
    noted: BTreeSet<String>,
    memory: MemoryBudget,
    /// The catalog with empty tables in the place of the views that have been checked, so that `CREATE VIEW` does not
    /// plan every view below it again. `None` after a change that could alter the columns of a view.
    definition_catalog: Option<Arc<Catalog>>,
}

/// What is left to do once a statement has been applied.
pub enum Effect {
    None,
    Rows(Box<Rows>),
    Inserts(Vec<Pipeline>),
    Explain(Explanation),
}

/// A planned query whose rows have nowhere to go yet.
pub struct Rows {
    planner: Planner,
    plan: LogicalPlan,
    place: Option<SourceSpan>,
}

impl Rows {
    pub fn of(planner: &Planner, query: &BoundQuery) -> Result<Self> {
        Ok(Self { plan: planner.query(query)?, planner: planner.clone(), place: query.syntax.place.clone() })
    }

    pub fn schema(&self) -> SchemaRef {
        Destination::result_schema(self.plan.schema().as_arrow())
    }

    pub fn into_sink(self, sink: Arc<dyn Sink>) -> Result<Pipeline> {
        let destination = Destination { sink, schema: self.schema(), table: None };
        Pipeline::new(&self.planner, &self.plan, destination, self.place)
    }

    pub fn discarded(self) -> Result<Pipeline> {
        self.into_sink(Arc::new(Blackhole))
    }
}

impl Session {
    pub fn new(functions: Functions) -> Self {
        let memory = MemoryBudget::default();
        let planner = planner(Arc::new(Catalog::new(functions)), Settings::default(), &memory);
        Self { planner, properties: Vec::new(), noted: BTreeSet::new(), memory, definition_catalog: None }
    }

    /// Sets the memory limit of the statements that are planned from now on.
    pub fn set_memory_limit(&mut self, limit_bytes: u64) {
        self.memory = MemoryBudget::new(limit_bytes);
        self.reconfigure(self.planner.settings.as_ref().clone());
    }

    pub fn apply(&mut self, statement: Statement) -> Result<Effect> {
        let Statement { kind, place } = statement;
        self.effect_of(kind).map_err(|error| error.at(place))
    }

    pub fn catalog_mut(&mut self) -> &mut Catalog {
        self.definition_catalog = None;
        Arc::make_mut(&mut self.planner.catalog)
    }

    fn effect_of(&mut self, kind: Kind) -> Result<Effect> {
        match kind {
            Kind::Run(Runnable::Query(query)) => {
                return Ok(Effect::Rows(Rows::of(&self.planner, &BoundQuery::new(query))?.into()));
            }
            Kind::Run(inserts) => return Ok(Effect::Inserts(self.pipelines(inserts)?)),
            Kind::Explain { analyze, target } => {
                return Ok(Effect::Explain(Explanation { analyze, pipelines: self.pipelines(target)? }));
            }
            Kind::Show(show) => return Ok(Effect::Rows(self.show(show)?.into())),
            Kind::CreateTable(create) => return self.create_table(*create),
            Kind::CreateView(create) => self.create_view(create)?,
            Kind::CreateFunction(create) => self.create_function(&create)?,
            Kind::CreateDatabase { name, if_not_exists } => self.create_database(name, if_not_exists)?,
            Kind::Drop { object, lifetime, name, if_exists } => self.drop_object(object, lifetime, &name, if_exists)?,
            Kind::AlterTable { name, change } => self.alter_table(&name, change)?,
            Kind::Use(database) => {
                self.planner.catalog.check_database(&database.name).map_err(|error| error.at(database.place))?;
                self.catalog_mut().current_database = database.name;
            }
            Kind::AddJar(library) => drop(self.catalog_mut().functions.load(Path::new(&library))?),
            Kind::Set(property) => self.set(property)?,
            Kind::Reset(key) => {
                self.properties.retain(|property| key.as_ref().is_some_and(|key| *key != property.key));
                self.reconfigure(Settings::with(&self.properties)?);
            }
        }
        Ok(Effect::None)
    }

    pub fn pipelines(&self, runnable: Runnable) -> Result<Vec<Pipeline>> {
        match runnable {
            Runnable::Query(query) => Ok(vec![Rows::of(&self.planner, &BoundQuery::new(query))?.discarded()?]),
            Runnable::Inserts(inserts) => {
                inserts.into_iter().map(|insert| self.plan_insert(&insert.map_query(BoundQuery::new))).collect()
            }
        }
    }

    /// Plans one `INSERT`.
    pub fn plan_insert(&self, insert: &Insert<BoundQuery>) -> Result<Pipeline> {
        insert::plan(&self.planner, insert)
    }

    pub fn set(&mut self, property: Property) -> Result<()> {
        let key = &property.key;
        if Settings::keys().any(|known| known == key) {
            self.reconfigure(Settings::with(self.properties.iter().chain([&property]))?);
        } else if self.noted.insert(key.clone()) {
            // Flink's keys share long prefixes, so only a near miss is taken for a slip.
            let meant = Settings::keys().find(|known| strsim::damerau_levenshtein(key, known) <= 2);
            let hint = meant.map(|known| format!("; did you mean '{known}'?")).unwrap_or_default();
            tracing::warn!("the setting '{}' has no effect here{hint}", mask_key(key));
        }
        self.properties.retain(|earlier| earlier.key != property.key);
        self.properties.push(property);
        Ok(())
    }

    fn reconfigure(&mut self, settings: Settings) {
        self.definition_catalog = None;
        self.planner = planner(Arc::clone(&self.planner.catalog), settings, &self.memory);
    }
}

/// The DataFusion session that plans and runs Flink SQL under `settings`.
pub fn state_builder(settings: &Settings) -> SessionStateBuilder {
    let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
    if let Some(parallelism) = settings.parallelism {
        config = config.with_target_partitions(parallelism.get());
    }
    optimizer::install(lateral::install(install_expressions(SessionStateBuilder::new().with_config(config), settings)))
}

fn planner(catalog: Arc<Catalog>, settings: Settings, memory: &MemoryBudget) -> Planner {
    let mut builder = memory.install(state_builder(&settings));
    let types = builder.type_planner().clone();
    Planner { catalog, settings: Arc::new(settings), state: Arc::new(builder.build()), types, create_provider }
}
