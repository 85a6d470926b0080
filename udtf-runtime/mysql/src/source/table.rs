//! A captured table as it is at the reader's position. It is stored with that position, because the server only
//! knows how the table is today.

use std::collections::HashMap;

use mysql_async::Conn;
use serde::{Deserialize, Serialize};
use udtf_common::{Error, Result};
use udtf_connector::Column as Declared;

use super::binlog::position::Offset;
use super::config::{Config, Metadata, Startup};
use super::keys::Key;
use super::schema::TableAttributes;
use super::server;
use super::values::can_read;
use super::values::charset::Charset;
use crate::catalog;
use crate::catalog::{Column, Kind, TableName, same_name};
use crate::client::{Attempt, joined, quoted};

#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub name: TableName,
    /// The names of all its columns, in the order of a row image.
    pub order: Vec<String>,
    /// The columns that are read: those declared, and the primary key. A row is one cell for each.
    pub fields: Vec<Field>,
    /// Where each declared column comes from.
    pub outputs: Vec<Output>,
    /// The primary key, as indices into `fields`.
    pub key: Vec<usize>,
    /// Statements before here are already reflected.
    pub described_at: Offset,
    pub copied: Copied,
    /// Whether the rest of the job may hold rows of it.
    pub has_rows: bool,
    /// `None` in `snapshot` mode, and in a checkpoint of release 0.1.1 or earlier.
    #[serde(default)]
    pub attributes: Option<TableAttributes>,
}

/// How far the snapshot has come.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Copied {
    Nothing,
    UpTo(Key),
    All,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Field {
    pub column: Column,
    #[serde(skip)]
    pub charset: Charset,
}

impl From<Column> for Field {
    fn from(column: Column) -> Self {
        Self { column, charset: Charset::Utf8 }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Output {
    Field(usize),
    Metadata(Metadata),
    Missing,
}

impl Table {
    /// Describes tables as they are at one place in the binlog, and returns that place.
    pub async fn describe(conn: &mut Conn, config: &Config, names: &[TableName]) -> Attempt<(Vec<Self>, Offset)> {
        let mut earlier = None;
        loop {
            let head = match config.startup {
                Startup::Snapshot => Offset::start_of(String::new()),
                _ => server::head(conn).await?,
            };
            let mut definitions = Vec::new();
            for name in names {
                catalog::await_alteration(conn, name).await?;
                let indexes = catalog::unique_indexes(conn, name).await?;
                let key = indexes.into_iter().find(|index| index.name == "PRIMARY").map(|index| index.columns);
                let columns = catalog::columns(conn, name).await?;
                let attributes = match config.startup {
                    Startup::Snapshot => None,
                    _ => Some(TableAttributes::load(conn, config, name, &columns).await?),
                };
                definitions.push((columns, key.unwrap_or_default(), attributes));
            }
            // What is the same before and after `head` was so at `head`.
            if earlier.as_ref() == Some(&definitions) {
                let tables = names.iter().zip(definitions).map(|(name, (columns, key, attributes))| {
                    let table = Self::new(config, name, &columns, &key, &head).map_err(|error| error.context(name))?;
                    Ok(Self { attributes, ..table })
                });
                return Ok((tables.collect::<Result<_>>()?, head));
            }
            earlier = Some(definitions);
        }
    }

    fn new(config: &Config, name: &TableName, columns: &[Column], key: &[String], at: &Offset) -> Result<Self> {
        if columns.iter().zip(1..).any(|(column, ordinal)| column.ordinal != ordinal) {
            return Err(Error::config("the account may see only some columns").help("grant SELECT on the whole table"));
        }
        let mut table = Self {
            name: name.clone(),
            order: columns.iter().map(|column| column.name.clone()).collect(),
            fields: Vec::new(),
            outputs: Vec::new(),
            key: Vec::new(),
            described_at: at.clone(),
            copied: Copied::All,
            has_rows: false,
            attributes: None,
        };
        for declared in &config.columns {
            let output = table.output(declared, columns)?;
            table.outputs.push(output);
        }
        for column in key.iter().filter_map(|part| columns.iter().find(|column| same_name(&column.name, part))) {
            let field = table.read(column)?;
            table.key.push(field);
        }
        Ok(table)
    }

    fn output(&mut self, declared: &Declared, columns: &[Column]) -> Result<Output> {
        if let Some(metadata) = Metadata::of(declared)? {
            return Ok(Output::Metadata(metadata));
        }
        let Some(column) = columns.iter().find(|column| same_name(&column.name, &declared.name)) else {
            if !declared.ty.nullable {
                let missing = Error::config(format_args!("there is no column `{}`", declared.name));
                return Err(missing.suggest(&declared.name, &self.order));
            }
            tracing::warn!("{} has no column `{}`, so it is NULL", self.name, declared.name);
            return Ok(Output::Missing);
        };
        let field = self.read(column)?;
        if !can_read(&column.kind, &declared.ty.kind) {
            let Column { name, type_name, .. } = column;
            return Err(Error::config(format_args!(
                "`{name}` is {type_name}, which cannot be read as {}",
                declared.ty
            )));
        }
        Ok(Output::Field(field))
    }

    fn read(&mut self, column: &Column) -> Result<usize> {
        check_readable(column)?;
        Ok(self.field_named(&column.name).unwrap_or_else(|| {
            self.fields.push(column.clone().into());
            self.fields.len() - 1
        }))
    }

    pub fn field_named(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| same_name(&field.column.name, name))
    }

    pub fn reads_json(&self) -> bool {
        self.fields.iter().any(|field| field.column.kind == Kind::Json)
    }

    pub fn find_column_index(&self, name: &str) -> Option<usize> {
        self.order.iter().position(|other| same_name(other, name))
    }

    /// A query whose rows give the same cells as row images.
    pub fn select(&self) -> String {
        let expressions = self.fields.iter().map(|field| match field.column.kind {
            Kind::Enum { .. } | Kind::Set { .. } | Kind::Bit { .. } => {
                format!("CAST({} AS UNSIGNED)", quoted(&field.column.name))
            }
            _ => quoted(&field.column.name),
        });
        let list = if self.fields.is_empty() { "1".to_owned() } else { joined(expressions, ", ") };
        format!("SELECT {list} FROM {}", self.name)
    }
}

fn check_readable(column: &Column) -> Result<()> {
    let Column { name, type_name, kind, .. } = column;
    match kind {
        Kind::Other => Err(Error::config(format_args!("`{name}` has the type {type_name}, which is not supported"))),
        // The catalog is in utf8mb3, and shows any character outside it as a question mark.
        Kind::Enum { collation, labels } | Kind::Set { collation, labels }
            if ["utf8mb4", "utf16", "utf16le", "utf32", "gb18030", "binary"].contains(&collation.charset.as_str())
                && labels.iter().any(|label| label.contains('?')) =>
        {
            Err(Error::config(format_args!("`{name}` is {type_name}, where the server may have put `?` for an emoji"))
                .help("make the column a VARCHAR, or give it the character set utf8mb3"))
        }
        _ => Ok(()),
    }
}

pub async fn load_charsets(conn: &mut Conn, tables: &mut [Table]) -> Attempt<()> {
    let mut loaded: HashMap<String, Charset> = HashMap::new();
    for table in tables {
        for field in &mut table.fields {
            if let Kind::Text { collation, .. } | Kind::Enum { collation, .. } | Kind::Set { collation, .. } =
                &field.column.kind
                && collation.charset != "binary"
            {
                if !loaded.contains_key(&collation.charset) {
                    loaded.insert(collation.charset.clone(), Charset::load(conn, &collation.charset).await?);
                }
                field.charset = loaded[&collation.charset].clone();
            }
        }
    }
    Ok(())
}
