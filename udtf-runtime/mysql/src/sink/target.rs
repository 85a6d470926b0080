//! The real table behind a sink, and the statements that write it.

use std::iter::repeat_n;
use std::sync::Arc;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Value};
use udtf_common::{Error, Result};

use super::Config;
use crate::catalog;
use crate::catalog::{Column, Kind, UniqueIndex, same_name};
use crate::client::{Attempt, is_mariadb, joined, quoted};

/// A declared column and the real one.
pub struct Slot {
    pub declared: usize,
    pub column: Column,
    pub is_key: bool,
}

impl Slot {
    /// A parameter as the column would hold it. Left as text, a number would be compared as a DOUBLE.
    pub fn typed_parameter(&self) -> String {
        match self.column.kind {
            Kind::Decimal { scale, .. } => format!("CAST(? AS DECIMAL(65, {scale}))"),
            _ => "?".to_owned(),
        }
    }

    /// Rounds a key value as a `FLOAT` column does when it stores it. MySQL before 8.0.17 has no `CAST(… AS FLOAT)`.
    pub fn round_key_value(&self, value: Value) -> Value {
        let number = match (&self.column.kind, &value) {
            (Kind::Float, Value::Double(number)) => Some(*number),
            (Kind::Float, Value::Int(number)) => Some(*number as f64),
            (Kind::Float, Value::Bytes(text)) => str::from_utf8(text).ok().and_then(|text| text.trim().parse().ok()),
            _ => None,
        };
        // Adding zero turns -0.0 into 0.0.
        number.map_or(value, |number| Value::Double(f64::from(number as f32) + 0.0))
    }
}

pub struct Target {
    pub config: Arc<Config>,
    /// The key's columns come first.
    pub slots: Vec<Slot>,
    /// The unique indexes that could lead an upsert to a row with another key.
    pub secondary_unique_indexes: Vec<String>,
    /// Whether a foreign key could make one row depend on an earlier one.
    pub has_foreign_keys: bool,
    /// False if a failed flush cannot be rolled back.
    pub is_transactional: bool,
    pub max_packet: usize,
    /// Whether the server has `VALUES (…) AS alias`, and so warns of the `VALUES()` function.
    has_row_alias: bool,
}

impl Target {
    pub async fn describe(conn: &mut Conn, config: &Arc<Config>) -> Attempt<Self> {
        let table = &config.table;
        let columns = catalog::columns(conn, table).await?;
        if columns.is_empty() {
            return Err(Error::config(format_args!("there is no table {}", config.address()))
                .help(format_args!("create it, and grant the account {} on it", config.required_privileges()))
                .into());
        }
        let others = (0..config.columns.len()).filter(|index| !config.primary_key.contains(index));
        let slots = config.primary_key.iter().copied().chain(others).map(|declared| {
            let name = &config.columns[declared].name;
            let column = columns.iter().find(|column| same_name(&column.name, name)).ok_or_else(|| {
                let missing = Error::config(format_args!("{table} has no column `{name}`"));
                missing.suggest(name, columns.iter().map(|column| &column.name))
            })?;
            Ok(Slot { declared, column: column.clone(), is_key: config.primary_key.contains(&declared) })
        });
        let slots = slots.collect::<Result<Vec<_>>>()?;
        let secondary_unique_indexes = match config.primary_key.len() {
            0 => Vec::new(),
            _ => check_key(config, &slots, &catalog::unique_indexes(conn, table).await?)?,
        };
        let (version, max_packet): (String, _) =
            conn.query_first("SELECT VERSION(), @@max_allowed_packet").await?.unwrap_or_default();
        let query = "SELECT 1 FROM information_schema.KEY_COLUMN_USAGE \
                     WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND REFERENCED_TABLE_NAME IS NOT NULL";
        let foreign_key: Option<u8> = conn.exec_first(query, (&table.database, &table.table)).await?;
        let has_row_alias = !is_mariadb(&version) && conn.server_version() >= (8, 0, 19);
        Ok(Self {
            config: Arc::clone(config),
            slots,
            secondary_unique_indexes,
            has_foreign_keys: foreign_key.is_some(),
            is_transactional: catalog::describe_storage(conn, table)
                .await?
                .is_none_or(|storage| storage.is_transactional),
            max_packet,
            has_row_alias,
        })
    }

    pub fn key(&self) -> &[Slot] {
        &self.slots[..self.config.primary_key.len()]
    }

    /// Inserts `rows` rows or, with a key, upserts them.
    pub fn upsert(&self, rows: usize) -> String {
        let table = &self.config.table;
        let names = || self.slots.iter().map(|slot| quoted(&slot.column.name));
        let row = format!("({})", joined(repeat_n('?', self.slots.len()), ","));
        let insert =
            format!("INSERT INTO {table} ({}) VALUES {}", joined(names(), ", "), joined(repeat_n(row, rows), ","));
        if self.key().is_empty() {
            return insert;
        }
        let alias = quoted(if same_name(&table.table, "new") { "newer" } else { "new" });
        let new = |name: &str| if self.has_row_alias { format!("{alias}.{name}") } else { format!("VALUES({name})") };
        // Keys are assigned too, as one that is equal may be spelt differently.
        let assignments = names().enumerate().map(|(index, name)| match new(&name) {
            value if index == 0 && !self.secondary_unique_indexes.is_empty() => {
                let same_key = names().take(self.key().len()).map(|name| format!("{table}.{name} = {}", new(&name)));
                // A subquery with two rows is the one way to raise an error from an expression. In MySQL 5.7 it
                // cannot refer to the table.
                let check = format!("IF({}, 1, (SELECT 1 UNION ALL SELECT 2))", joined(same_key, " AND "));
                format!("{name} = IF({check}, {value}, NULL)")
            }
            value => format!("{name} = {value}"),
        });
        let alias = if self.has_row_alias { format!(" AS {alias}") } else { String::new() };
        format!("{insert}{alias} ON DUPLICATE KEY UPDATE {}", joined(assignments, ", "))
    }

    /// Deletes `rows` rows by their keys.
    pub fn delete(&self, rows: usize) -> String {
        let name = |slot: &Slot| quoted(&slot.column.name);
        let condition = match self.key() {
            [slot] => format!("{} IN ({})", name(slot), joined(repeat_n(slot.typed_parameter(), rows), ",")),
            // Not every server uses an index for `(a, b) IN (…)`.
            slots => {
                let parts = slots.iter().map(|slot| format!("{} = {}", name(slot), slot.typed_parameter()));
                joined(repeat_n(joined(parts, " AND "), rows), " OR ")
            }
        };
        format!("DELETE FROM {} WHERE {condition}", self.config.table)
    }
}

/// Fails unless the declared key is a real one, and returns its rivals.
fn check_key(config: &Config, slots: &[Slot], indexes: &[UniqueIndex]) -> Result<Vec<String>> {
    let key = &slots[..config.primary_key.len()];
    let holds = |index: &UniqueIndex, slot: &Slot| index.columns.iter().any(|name| same_name(name, &slot.column.name));
    let covers_key = |index: &&UniqueIndex| !index.has_prefix && key.iter().all(|slot| holds(index, slot));
    if !indexes.iter().filter(covers_key).any(|index| index.columns.len() == key.len()) {
        let names = joined(key.iter().map(|slot| &slot.column.name), ", ");
        let real = indexes.iter().map(|index| format!("({})", index.columns.join(", ")));
        let real = if indexes.is_empty() { "none".to_owned() } else { joined(real, " and ") };
        return Err(Error::config(format_args!(
            "{} has no primary or unique key on the whole of ({names})",
            config.table
        ))
        .help(format_args!("the declared PRIMARY KEY must be one of the table's, and it has {real}")));
    }
    let rivals: Vec<&UniqueIndex> = indexes.iter().filter(|index| !covers_key(index)).collect();
    for index in rivals.iter().filter(|index| slots.iter().any(|slot| holds(index, slot))) {
        let (table, name) = (&config.table, &index.name);
        tracing::warn!("{table} has a second unique index, `{name}`; the job stops if two rows ever collide in it");
    }
    Ok(rivals.into_iter().map(|index| quoted(&index.name)).collect())
}
