//! Decides whether a data change that was logged as a statement can have reached a captured table indirectly, through
//! a view, a trigger or a stored function.

use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use serde::{Deserialize, Serialize};

use super::attributes::wait_for_ddl;
use crate::catalog::{TableName, same_name};
use crate::client::Attempt;
use crate::source::binlog::position::Offset;
use crate::source::server;
use crate::source::statement::{Clause, Statement, Write};

/// Records that the catalog showed a base table when the binlog ended at `checked_at`. The statement that prompted the
/// check is older, so the result holds for it only if no DDL before `checked_at` changed the table or its triggers.
#[derive(Clone, Serialize, Deserialize)]
pub struct CatalogCheck {
    pub table: TableName,
    /// True if the table was also found to have no triggers.
    includes_triggers: bool,
    pub checked_at: Offset,
}

impl CatalogCheck {
    /// Returns true if `statement` removes or replaces the object. `CREATE TABLE` is not such a statement: it is logged
    /// even if `IF NOT EXISTS` makes it a no-op, and otherwise follows a removal.
    pub fn is_invalidated_by(&self, statement: &Statement) -> bool {
        let is_table = |name: &TableName| {
            same_name(&name.table, &self.table.table) && same_name(&name.database, &self.table.database)
        };
        match statement {
            Statement::ChangeTrigger(database) => self.includes_triggers && same_name(database, &self.table.database),
            Statement::DropDatabase(database) => same_name(database, &self.table.database),
            Statement::Write(Write { created: Some(name), .. }) => is_table(name),
            Statement::DropTables(names) | Statement::DropViews(names) | Statement::RenameTables(names) => {
                names.iter().any(is_table)
            }
            Statement::AlterTable(alter) => alter.clauses.iter().any(|clause| match clause {
                Clause::RenameTable(name) => is_table(name) || is_table(&alter.table),
                Clause::TransferRows(name) => is_table(name),
                _ => false,
            }),
            _ => false,
        }
    }
}

/// Why a statement may have changed a captured table.
pub enum IndirectWrite {
    Possible(String),
    /// The account lacks `privileges` on `table`, without which the catalog hides its type or its triggers.
    Unverifiable {
        table: TableName,
        privileges: &'static str,
    },
}

/// Returns `None` if `write` changed only the tables that it names. Adds the catalog's answers to `checks`.
pub async fn find_indirect_write(
    conn: &mut Conn,
    write: &Write,
    checks: &mut Vec<CatalogCheck>,
) -> Attempt<Option<IndirectWrite>> {
    if write.is_opaque {
        return Ok(Some(IndirectWrite::Possible("may call a stored routine".to_owned())));
    }
    let tables = write.targets.iter().map(|name| (name, true)).chain(write.sources.iter().map(|name| (name, false)));
    // The server allows no triggers in `mysql`, where managed services write their heartbeats as statements.
    for (name, is_target) in tables.filter(|(name, _)| name.database != "mysql") {
        if checks.iter().any(|check| check.table == *name && (check.includes_triggers || !is_target)) {
            continue;
        }
        let query = "SELECT TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?";
        let table_type: Option<String> = conn.exec_first(query, (&name.database, &name.table)).await?;
        if table_type.as_deref() == Some("VIEW") {
            return Ok(Some(IndirectWrite::Possible(format!("uses the view {name}"))));
        }
        if table_type.is_none() || is_target && !has_trigger_privilege(conn, name).await? {
            let privileges = if is_target { "SELECT and TRIGGER" } else { "SELECT" };
            return Ok(Some(IndirectWrite::Unverifiable { table: name.clone(), privileges }));
        }
        let query = "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS \
                     WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ?";
        if is_target
            && let Some(trigger) = conn.exec_first::<String, _, _>(query, (&name.database, &name.table)).await?
        {
            return Ok(Some(IndirectWrite::Possible(format!("may fire the trigger `{trigger}`"))));
        }
        wait_for_ddl(conn, name).await?;
        checks.push(CatalogCheck {
            table: name.clone(),
            includes_triggers: is_target,
            checked_at: server::head(conn).await?,
        });
    }
    Ok(None)
}

async fn has_trigger_privilege(conn: &mut Conn, name: &TableName) -> Attempt<bool> {
    let query = "SELECT 1 FROM (\
                 SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES UNION ALL \
                 SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES \
                 WHERE CAST(? AS BINARY) LIKE CAST(TABLE_SCHEMA AS BINARY) ESCAPE '\\\\' UNION ALL \
                 SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.TABLE_PRIVILEGES \
                 WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?) grants WHERE PRIVILEGE_TYPE = 'TRIGGER' \
                 AND CAST(REPLACE(GRANTEE, '''', '') AS BINARY) = CAST(CURRENT_USER() AS BINARY)";
    let grant: Option<u8> = conn.exec_first(query, (&name.database, &name.database, &name.table)).await?;
    Ok(grant.is_some())
}
