//! The tables, views and functions that a session has defined.

mod functions;
mod namespace;
mod table;

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
pub use functions::Functions;
use namespace::Namespace;
pub use table::{ProviderFactory, Table};
use udtf_common::error::UnknownName;
use udtf_common::{Error, Result};
use udtf_core::host::Function;

use crate::ast::{DEFAULT_DATABASE, Name, ObjectKind, Query};
use crate::syntax;

#[derive(Clone)]
pub struct Catalog {
    pub databases: BTreeSet<String>,
    pub current_database: String,
    pub relations: Namespace<Relation>,
    pub functions: Functions,
}

/// Something that a query can read.
#[derive(Clone)]
pub enum Relation {
    Table(Arc<Table>),
    View(Arc<View>),
    /// A connector's source, or rows that a Rust program supplied.
    Rows(Arc<dyn TableProvider>),
}

/// A query with the objects that it refers to by value instead of through the session's catalog.
#[derive(Clone)]
pub struct BoundQuery {
    /// The query as parsed or generated.
    pub syntax: Query,
    /// Relations, under the names that `syntax` uses for them.
    pub relations: Vec<(String, Relation)>,
    /// Table functions, under the names that `syntax` uses for them.
    pub functions: Vec<(String, Arc<Function>)>,
    /// The catalog as it was when the Table API built the query, since a `Table` does not change.
    pub catalog: Option<Arc<Catalog>>,
}

impl BoundQuery {
    /// Returns a query whose names all resolve in the session's catalog.
    pub fn new(syntax: impl Into<Query>) -> Self {
        Self { syntax: syntax.into(), relations: Vec::new(), functions: Vec::new(), catalog: None }
    }
}

/// A query that is planned anew wherever it is used, as in Flink.
pub struct View {
    pub query: BoundQuery,
    /// Empty for the query's own names.
    pub columns: Vec<String>,
    /// Where its unqualified names are looked up, if not in the current database.
    pub database: Option<String>,
}

impl Catalog {
    pub fn new(functions: Functions) -> Self {
        let current_database = DEFAULT_DATABASE.to_owned();
        Self {
            databases: [current_database.clone()].into(),
            current_database,
            relations: Namespace::default(),
            functions,
        }
    }

    /// The database that `name` is in, which must exist.
    pub fn database_of<'a>(&'a self, name: &'a Name) -> Result<&'a str> {
        let database = name.database.as_ref().unwrap_or(&self.current_database);
        self.check_database(database).map_err(|error| error.at(name.place.clone()))?;
        Ok(database)
    }

    pub fn check_database(&self, database: &str) -> Result<()> {
        if self.databases.contains(database) {
            return Ok(());
        }
        Err(Error::plan(format_args!("unknown database `{database}`"))
            .with_unknown_name(UnknownName::Other(database.to_owned()))
            .candidates(database, "databases", &self.databases))
    }

    pub fn relation(&self, database: &str, name: &str) -> Result<&Relation> {
        self.check_database(database)?;
        self.relations.get(database, name).map(|(_, relation)| relation).ok_or_else(|| {
            let names = self.relations.visible(database).map(|(name, _)| name);
            Error::plan(format_args!("unknown table `{name}`"))
                .with_unknown_name(UnknownName::Other(name.to_owned()))
                .candidates(name, "tables and views", names)
        })
    }

    pub fn named(&self, name: &Name) -> Result<&Relation> {
        self.relation(self.database_of(name)?, &name.name).map_err(|error| error.at(name.place.clone()))
    }

    /// The table called `name`, which is needed in order to `purpose`.
    pub fn table(&self, name: &Name, purpose: &str) -> Result<&Arc<Table>> {
        match self.named(name)? {
            Relation::Table(table) => Ok(table),
            _ => Err(Error::plan(format_args!("cannot {purpose} `{name}`, which is a view")).at(name.place.clone())),
        }
    }
}

impl Relation {
    pub fn kind(&self) -> ObjectKind {
        if matches!(self, Self::Table(_)) { ObjectKind::Table } else { ObjectKind::View }
    }

    /// `SELECT * FROM name`, where `name` stands for this relation whatever the catalog holds.
    pub fn select_all(&self, name: &str) -> BoundQuery {
        let all = syntax::query_of(syntax::select(vec![syntax::star()], syntax::table(name, None)));
        BoundQuery { relations: vec![(name.to_owned(), self.clone())], ..BoundQuery::new(all) }
    }
}

impl From<BoundQuery> for Relation {
    fn from(query: BoundQuery) -> Self {
        Self::View(Arc::new(View { query, columns: Vec::new(), database: None }))
    }
}
