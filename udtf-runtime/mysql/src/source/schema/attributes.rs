//! The properties of a table, besides its columns, that determine the effect of an `ALTER TABLE`.

use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use serde::{Deserialize, Serialize};

use super::conversion::parse_collation;
use crate::catalog;
use crate::catalog::{Collation, Column, TableName, same_name};
use crate::client::{Attempt, code, server_code};
use crate::source::binlog::position::Offset;
use crate::source::config::Config;
use crate::source::server;
use crate::source::statement::contains_identifier;
use crate::source::table::Table;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableAttributes {
    /// In lower case.
    pub engine: String,
    /// The collation of a column whose definition names none. `None` if it is unknown.
    pub default_collation: Option<Collation>,
    pub auto_increment_column: Option<String>,
    /// The columns from which the generated columns that are read are computed, directly or indirectly.
    pub generation_inputs: Vec<Column>,
    /// Set if the attributes were missing from a checkpoint, and were loaded when the binlog ended at this offset.
    pub loaded_at: Option<Offset>,
    /// Applies only to the statements before `loaded_at`.
    #[serde(default)]
    pub default_collation_state: DefaultCollationState,
}

/// A default collation that was loaded late holds for the earlier statements only if none of them changes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum DefaultCollationState {
    /// It is from the catalog, and no statement has depended on it.
    #[default]
    Loaded,
    /// It is from the catalog, and the definition of a column that is read was resolved with it.
    Assumed,
    /// A statement has set it.
    Stated,
}

impl TableAttributes {
    pub async fn load(conn: &mut Conn, config: &Config, name: &TableName, columns: &[Column]) -> Attempt<Self> {
        let parameters = (&name.database, &name.table);
        let query = "SELECT LOWER(IFNULL(ENGINE, '')), IFNULL(TABLE_COLLATION, '') \
                     FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?";
        let (engine, collation): (String, String) = conn.exec_first(query, parameters).await?.unwrap_or_default();
        let query = "SELECT COLUMN_NAME, EXTRA LIKE '%auto_increment%', COLUMN_KEY = 'PRI', \
                     IFNULL(GENERATION_EXPRESSION, '') FROM information_schema.COLUMNS \
                     WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION";
        let rows: Vec<(String, bool, bool, Vec<u8>)> = conn.exec(query, parameters).await?;

        let is_declared = |name: &str| config.columns.iter().any(|declared| same_name(&declared.name, name));
        let mut pending_columns: Vec<&str> =
            rows.iter().filter(|(name, _, is_key, _)| *is_key || is_declared(name)).map(|row| row.0.as_str()).collect();
        let mut generation_inputs = Vec::new();
        while let Some(name) = pending_columns.pop() {
            let Some((.., expression)) = rows.iter().find(|row| row.0 == name && !row.3.is_empty()) else { continue };
            let mut expression = String::from_utf8_lossy(expression).into_owned();
            if columns.iter().all(|column| !column.name.contains('\'')) {
                expression = remove_string_literals(&expression).unwrap_or(expression);
            }
            for column in columns {
                // MySQL's catalog can encode the expression twice, which garbles names outside ASCII.
                let is_input =
                    contains_identifier(&expression, &column.name) || !expression.is_ascii() && !column.name.is_ascii();
                if is_input && !generation_inputs.contains(column) {
                    generation_inputs.push(column.clone());
                    pending_columns.push(&column.name);
                }
            }
        }
        Ok(Self {
            engine,
            default_collation: parse_collation(&collation),
            auto_increment_column: rows.iter().find(|row| row.1).map(|row| row.0.clone()),
            generation_inputs,
            loaded_at: None,
            default_collation_state: DefaultCollationState::Loaded,
        })
    }

    /// Returns false if the attributes may already reflect the statement that ends at `end`, or later ones.
    pub fn are_exact_before(&self, end: &Offset) -> bool {
        self.loaded_at.as_ref().is_none_or(|loaded_at| end > loaded_at)
    }
}

/// Removes literals, such as the JSON path `'$.status'`, whose words are not column names. Returns `None` if escape
/// sequences make their ends ambiguous.
fn remove_string_literals(expression: &str) -> Option<String> {
    // MySQL 8's catalog escapes every quote, including those that delimit a literal.
    let is_escaped = expression.matches('\'').count() == expression.matches("\\'").count();
    let parts: Vec<&str> = expression.split(if is_escaped { "\\'" } else { "'" }).collect();
    let has_escapes = parts.iter().any(|part| part.contains('\\'));
    (!has_escapes).then(|| parts.into_iter().step_by(2).collect::<Vec<_>>().join(" "))
}

/// Loads the attributes of tables from a checkpoint that has none.
pub async fn load_missing_attributes(conn: &mut Conn, config: &Config, tables: &mut [Table]) -> Attempt<()> {
    for table in tables.iter_mut().filter(|table| table.attributes.is_none()) {
        let columns = catalog::columns(conn, &table.name).await?;
        let attributes = TableAttributes::load(conn, config, &table.name, &columns).await?;
        wait_for_ddl(conn, &table.name).await?;
        table.attributes = Some(TableAttributes { loaded_at: Some(server::head(conn).await?), ..attributes });
    }
    Ok(())
}

/// Waits until any DDL statement that is running on `name` has been logged. The table need not exist.
pub async fn wait_for_ddl(conn: &mut Conn, name: &TableName) -> Attempt<()> {
    match catalog::await_alteration(conn, name).await {
        Err(error) if !matches!(server_code(&error), Some(code::NO_DATABASE | code::NO_TABLE)) => Err(error.into()),
        _ => Ok(()),
    }
}
