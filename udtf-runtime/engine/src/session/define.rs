//! `CREATE`, `ALTER` and `DROP`.

use std::path::Path;
use std::sync::Arc;

use datafusion::datasource::empty::EmptyTable;
use datafusion::sql::sqlparser::ast::SelectItem;
use udtf_common::error::UnknownName;
use udtf_common::{Error, Result};
use udtf_core::schema::sql_type;
use udtf_sql::ast::{
    ColumnDefinition, ColumnKind, CreateFunction, CreateTable, CreateView, Creation, IfExists, Insert, Lifetime, Name,
    ObjectKind, Query, TableChange,
};
use udtf_sql::catalog::{BoundQuery, Relation, Table, View};
use udtf_sql::{Planner, syntax};

use super::{Effect, Session, insert};

impl Session {
    pub(super) fn create_table(&mut self, create: CreateTable) -> Result<Effect> {
        let CreateTable { creation, mut body, like, as_query } = create;
        let as_query = as_query.map(BoundQuery::new);
        if let Some(like) = like {
            body = self.planner.catalog.table(&like.table, "copy")?.extended_by(body, &like.excluded);
        }
        if let Some(query) = &as_query {
            if !body.columns.is_empty() {
                return Err(Error::plan("CREATE TABLE … AS takes its columns from the query"));
            }
            body.columns = self.columns_of(query)?;
        }
        let table = Table::new(&creation.name, body)?;
        self.check_expressions(&table)?;
        let before = as_query.map(|query| (query, Arc::clone(&self.planner.catalog)));
        let (true, Some((query, catalog))) =
            (self.create_relation(&creation, Relation::Table(Arc::new(table)))?, before)
        else {
            return Ok(Effect::None);
        };
        let filled = insert::plan(&self.planner, &Insert::new(creation.name, query));
        filled
            .map(|pipeline| Effect::Inserts(vec![pipeline]))
            .inspect_err(|_| *self.catalog_mut() = Arc::unwrap_or_clone(catalog))
    }

    fn columns_of(&self, query: &BoundQuery) -> Result<Vec<ColumnDefinition>> {
        let plan = self.planner.query(query)?;
        let columns = plan.schema().fields().iter().map(|field| {
            let kind = sql_type(field.data_type()).ok_or_else(|| {
                Error::plan(format_args!("no table can hold `{}`, of type {}", field.name(), field.data_type()))
            })?;
            Ok(ColumnDefinition {
                name: Name::new(field.name()),
                kind: ColumnKind::Physical(kind.into()),
                comment: None,
            })
        });
        columns.collect()
    }

    /// Finds a slip in a computed column or a watermark where it is written, not where the table is used.
    fn check_expressions(&self, table: &Table) -> Result<()> {
        let shape = table.shape();
        if let Relation::View(computed) = &shape {
            self.planner.query(&computed.query)?;
        }
        if let Some((_, watermark)) = &table.body.watermark {
            let select =
                syntax::select(vec![SelectItem::UnnamedExpr(*watermark.ast.clone())], syntax::table(&table.name, None));
            let syntax = Query { place: watermark.place.clone(), ..syntax::query_of(select).into() };
            self.planner.query(&BoundQuery { syntax, ..shape.select_all(&table.name) })?;
        }
        Ok(())
    }

    pub(super) fn create_view(&mut self, create: CreateView) -> Result<()> {
        let CreateView { creation, columns, query } = create;
        let columns = columns.into_iter().map(|column| column.name).collect();
        let database = Some(self.planner.catalog.current_database.clone());
        let view = Relation::View(Arc::new(View { query: BoundQuery::new(query), columns, database }));
        let catalog = Arc::clone(self.definition_catalog.get_or_insert_with(|| Arc::clone(&self.planner.catalog)));
        let plan = Planner { catalog, ..self.planner.clone() }.relation(&creation.name.name, &view)?;
        let columns_only = Relation::Rows(Arc::new(EmptyTable::new(Arc::clone(plan.schema().inner()))));
        self.insert_relation(&creation, view, columns_only).map(drop)
    }

    /// Whether it was created, rather than an earlier one kept.
    pub fn create_relation(&mut self, creation: &Creation, relation: Relation) -> Result<bool> {
        self.insert_relation(creation, relation.clone(), relation)
    }

    /// `substitute` stands for `relation` in the definition catalog.
    fn insert_relation(&mut self, creation: &Creation, relation: Relation, substitute: Relation) -> Result<bool> {
        let (database, name) = (self.planner.catalog.database_of(&creation.name)?.to_owned(), &creation.name.name);
        let relations = &self.planner.catalog.relations;
        if !relations.admits(&database, name, creation, relation.kind())? {
            return Ok(false);
        }
        // No view that has been checked reads a new name.
        let is_new_name = relations.get(&database, name).is_none();
        let mut definition_catalog = self.definition_catalog.take().filter(|_| is_new_name);
        if let Some(catalog) = &mut definition_catalog {
            Arc::make_mut(catalog).relations.insert(&database, name, creation.lifetime, substitute);
        }
        self.catalog_mut().relations.insert(&database, name, creation.lifetime, relation);
        self.definition_catalog = definition_catalog;
        Ok(true)
    }

    pub(super) fn create_function(&mut self, create: &CreateFunction) -> Result<()> {
        let database = self.planner.catalog.database_of(&create.creation.name)?.to_owned();
        let functions = &mut self.catalog_mut().functions;
        let mut from_jars = Vec::new();
        for jar in &create.jars {
            from_jars.extend(functions.load(Path::new(jar))?);
        }
        let function =
            functions.by_class(&create.class, &from_jars).map_err(|error| error.at(create.class_place.clone()))?;
        functions.declare(&database, &create.creation, function)
    }

    pub(super) fn create_database(&mut self, name: Name, if_not_exists: bool) -> Result<()> {
        if self.catalog_mut().databases.insert(name.name.clone()) || if_not_exists {
            return Ok(());
        }
        Err(Error::plan(format_args!("the database `{name}` already exists")).at(name.place))
    }

    pub(super) fn alter_table(&mut self, name: &Name, change: TableChange) -> Result<()> {
        let catalog = Arc::clone(&self.planner.catalog);
        let (database, mut body) = (catalog.database_of(name)?, catalog.table(name, "alter")?.body.clone());
        let lifetime =
            catalog.relations.get(database, &name.name).map_or(Lifetime::Permanent, |(lifetime, _)| lifetime);
        let mut creation = Creation { name: name.clone(), lifetime, if_exists: IfExists::Replace };
        match change {
            TableChange::Rename(new) => {
                let name = Name { database: new.database.clone().or(name.database.clone()), ..new };
                creation = Creation { name, lifetime, if_exists: IfExists::Fail };
            }
            TableChange::Set(options) => {
                body.options.retain(|old| options.iter().all(|new| new.key != old.key));
                body.options.extend(options);
            }
            TableChange::Reset(keys) => body.options.retain(|option| !keys.contains(&option.key)),
        }
        self.create_relation(&creation, Relation::Table(Arc::new(Table::new(&creation.name, body)?)))?;
        if creation.if_exists == IfExists::Fail {
            self.catalog_mut().relations.remove(database, &name.name, lifetime);
        }
        Ok(())
    }

    pub(super) fn drop_object(
        &mut self,
        kind: ObjectKind,
        lifetime: Lifetime,
        name: &Name,
        if_exists: bool,
    ) -> Result<()> {
        let database = self.planner.catalog.database_of(name)?.to_owned();
        let catalog = self.catalog_mut();
        let dropped = match kind {
            ObjectKind::Function => catalog.functions.undeclare(&database, &name.name, lifetime),
            ObjectKind::Table | ObjectKind::View => {
                catalog.relations.get_exactly(&database, &name.name, lifetime).is_some_and(|found| found.kind() == kind)
                    && catalog.relations.remove(&database, &name.name, lifetime).is_some()
            }
        };
        if dropped || if_exists {
            return Ok(());
        }
        let missing =
            Error::plan(format_args!("there is no {}{kind} `{name}` to drop", lifetime.keywords().to_lowercase()));
        let error = match catalog.relations.get(&database, &name.name) {
            Some((lifetime, found)) if kind != ObjectKind::Function => missing.help(format_args!(
                "write DROP {}{}",
                lifetime.keywords(),
                found.kind().to_string().to_uppercase()
            )),
            _ => missing,
        };
        Err(error.with_unknown_name(UnknownName::Other(name.name.clone())).at(name.place.clone()))
    }
}
