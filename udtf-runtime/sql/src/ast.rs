//! The statements of a script, parsed.

use std::fmt;
use std::sync::Arc;

use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::tokenizer::Location;
use udtf_common::changes::OnConflict;
use udtf_common::options::Property;
use udtf_common::script::SourceSpan;
use udtf_common::{Error, Result};
use udtf_core::types::SqlType;

pub struct Statement {
    pub kind: Kind,
    pub place: Option<SourceSpan>,
}

pub enum Kind {
    Run(Runnable),
    Explain {
        analyze: bool,
        target: Runnable,
    },
    CreateTable(Box<CreateTable>),
    CreateView(CreateView),
    CreateFunction(CreateFunction),
    CreateDatabase {
        name: Name,
        if_not_exists: bool,
    },
    Drop {
        object: ObjectKind,
        lifetime: Lifetime,
        name: Name,
        if_exists: bool,
    },
    AlterTable {
        name: Name,
        change: TableChange,
    },
    Use(Name),
    Set(Property),
    /// Of one key, or of all.
    Reset(Option<String>),
    AddJar(String),
    Show(Show),
}

pub enum Runnable {
    Query(Query),
    /// One `INSERT`, or those of a statement set.
    Inserts(Vec<Insert>),
}

/// The name of something in the catalog.
#[derive(Clone, Debug)]
pub struct Name {
    pub database: Option<String>,
    pub name: String,
    pub place: Option<SourceSpan>,
}

impl Name {
    /// An unqualified name that is in no script.
    pub fn new(name: impl Into<String>) -> Self {
        Self { database: None, name: name.into(), place: None }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.database.iter().try_for_each(|database| write!(f, "{database}."))?;
        f.write_str(&self.name)
    }
}

#[derive(Clone)]
pub struct Query {
    pub ast: Arc<ast::Query>,
    pub place: Option<SourceSpan>,
    /// The options of each `/*+ OPTIONS(…) */`, by where the table name before it ends.
    pub hints: Vec<(Location, Vec<Property>)>,
}

impl From<ast::Query> for Query {
    fn from(ast: ast::Query) -> Self {
        Self { ast: Arc::new(ast), place: None, hints: Vec::new() }
    }
}

/// `Q` is the query, as parsed or bound to relations.
pub struct Insert<Q = Query> {
    pub table: Name,
    pub hints: Vec<Property>,
    pub overwrite: bool,
    /// The constants of `PARTITION (…)`.
    pub partition: Vec<(Name, ast::Expr)>,
    /// Empty for all the table's columns.
    pub columns: Vec<Name>,
    pub query: Q,
    pub on_conflict: Option<OnConflict>,
}

impl<Q> Insert<Q> {
    /// Returns the same insert with its query converted by `convert`.
    pub fn map_query<R>(self, convert: impl FnOnce(Q) -> R) -> Insert<R> {
        let Self { table, hints, overwrite, partition, columns, query, on_conflict } = self;
        Insert { table, hints, overwrite, partition, columns, query: convert(query), on_conflict }
    }

    pub fn new(table: Name, query: Q) -> Self {
        Self {
            table,
            hints: Vec::new(),
            overwrite: false,
            partition: Vec::new(),
            columns: Vec::new(),
            query,
            on_conflict: None,
        }
    }
}

/// Nothing outlives the process, but as in Flink a shorter-lived object hides a longer-lived one of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lifetime {
    TemporarySystem,
    Temporary,
    Permanent,
}

impl Lifetime {
    /// The words between `CREATE` or `DROP` and the kind of object.
    pub fn keywords(self) -> &'static str {
        match self {
            Self::TemporarySystem => "TEMPORARY SYSTEM ",
            Self::Temporary => "TEMPORARY ",
            Self::Permanent => "",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Table,
    View,
    Function,
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Table => "table",
            Self::View => "view",
            Self::Function => "function",
        })
    }
}

/// What to do if the name is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Keep,
    Replace,
}

/// What every `CREATE` begins with.
pub struct Creation {
    pub name: Name,
    pub lifetime: Lifetime,
    pub if_exists: IfExists,
}

pub struct CreateTable {
    pub creation: Creation,
    pub body: TableBody,
    pub like: Option<Like>,
    pub as_query: Option<Query>,
}

#[derive(Clone, Default)]
pub struct TableBody {
    pub columns: Vec<ColumnDefinition>,
    pub primary_key: Vec<Name>,
    pub watermark: Option<(Name, Expression)>,
    pub partition_keys: Vec<Name>,
    pub comment: Option<String>,
    pub options: Vec<Property>,
}

#[derive(Clone)]
pub struct ColumnDefinition {
    pub name: Name,
    pub kind: ColumnKind,
    pub comment: Option<String>,
}

#[derive(Clone)]
pub enum ColumnKind {
    Physical(SqlType),
    /// A virtual one is read but not written.
    Metadata {
        ty: SqlType,
        key: Option<String>,
        is_virtual: bool,
    },
    Computed(Expression),
}

#[derive(Clone)]
pub struct Expression {
    pub ast: Box<ast::Expr>,
    pub place: Option<SourceSpan>,
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => f.write_str(place.text()),
            None => self.ast.fmt(f),
        }
    }
}

pub struct Like {
    pub table: Name,
    pub excluded: Vec<Feature>,
}

/// A part of a table that `LIKE` can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Constraints,
    Generated,
    Metadata,
    Options,
    Partitions,
    Watermarks,
}

pub struct CreateView {
    pub creation: Creation,
    pub columns: Vec<Name>,
    pub query: Query,
}

pub struct CreateFunction {
    pub creation: Creation,
    /// A Rust path or a declared class.
    pub class: String,
    pub class_place: Option<SourceSpan>,
    pub jars: Vec<String>,
}

pub enum TableChange {
    Rename(Name),
    Set(Vec<Property>),
    Reset(Vec<String>),
}

pub enum Show {
    Names { of: Listing, database: Option<Name>, like: Option<NameFilter> },
    Columns(Name),
    Create(Name),
    Settings,
}

#[derive(Clone, Copy)]
pub enum Listing {
    Catalogs,
    CurrentDatabase,
    Databases,
    Functions,
    Jars,
    Tables,
    UserFunctions,
    Views,
}

pub struct NameFilter {
    pub pattern: String,
    pub negated: bool,
    pub ignore_case: bool,
}

pub const CATALOG: &str = "default_catalog";
pub const DEFAULT_DATABASE: &str = "default_database";

pub fn check_catalog(name: &str) -> Result<()> {
    if name == CATALOG {
        return Ok(());
    }
    Err(Error::plan(format_args!("unknown catalog `{name}`")).help(format_args!("the only one is {CATALOG}")))
}
