//! Handles the statements in the binlog. The job continues past one that may concern a captured table only if it is
//! known to change no row, no key and no value of a column that is read.

pub(super) mod alter;
mod attributes;
pub(super) mod conversion;
mod decoder;
mod history;
mod indirect;
#[cfg(test)]
mod tests;

use alter::{Alteration, find_row_change};
pub use attributes::{TableAttributes, load_missing_attributes};
use decoder::DecodedStatement;
pub use decoder::StatementDecoder;
pub use history::check_history;
pub use indirect::CatalogCheck;
use indirect::{IndirectWrite, find_indirect_write};
use mysql_async::Conn;
use mysql_async::binlog::events::{Event, TableMapEvent};
use udtf_common::{Error, Result};
use udtf_core::types::TypeKind;

use super::binlog::damaged;
use super::binlog::position::Offset;
use super::config::Config;
use super::cursor::Cursor;
use super::server::unlogged_action;
use super::statement::{AlterTable, Clause, SqlMode, Statement, Write, contains_identifier, format_excerpt};
use super::table::{Output, Table};
use crate::catalog::TableName;
use crate::client::Attempt;

const START_OVER: &str = "empty the sink and start over with --fresh";
const USE_ROW_FORMAT: &str = "every writer needs binlog_format=ROW; then empty the sink and start over with --fresh";

pub fn mapped_table(event: &Event) -> Result<(TableName, TableMapEvent<'_>)> {
    let map: TableMapEvent<'_> = event.read_event().map_err(damaged)?;
    Ok((TableName { database: map.database_name().into(), table: map.table_name().into() }, map))
}

/// Applies the statement in `event`, which ends at `end`. On error, `cursor.tables` is unchanged.
pub async fn apply_statement(
    conn: &mut Conn,
    config: &Config,
    decoder: &mut StatementDecoder,
    cursor: &mut Cursor,
    event: &Event,
    end: &Offset,
) -> Attempt<()> {
    let decoded = decoder.decode(conn, event).await?;
    if decoded.status.is_uncommitted_alter {
        return Ok(());
    }
    let handler = StatementHandler { config, decoder, decoded: &decoded, end };
    handler.check_statement(&decoded.statement, &cursor.tables)?;
    if let Some(statement @ (Statement::TruncateTable(_) | Statement::DropTables(_) | Statement::DropDatabase(_))) =
        &decoded.utf8_statement
    {
        handler.check_statement(statement, &cursor.tables)?;
    }
    cursor.catalog_checks.retain(|check| check.checked_at >= *end);
    let is_invalidated = |check: &&CatalogCheck| {
        std::iter::once(&decoded.statement).chain(&decoded.utf8_statement).any(|other| check.is_invalidated_by(other))
    };
    if let Some(check) = cursor.catalog_checks.iter().find(is_invalidated) {
        let problem = format!(
            "changed {} or its triggers, so an earlier write that was logged as a statement may have changed a \
             captured table",
            check.table
        );
        return Err(handler.build_error(&problem, USE_ROW_FORMAT).into());
    }
    match &decoded.statement {
        Statement::Write(write) => handler.check_indirect_write(conn, write, &mut cursor.catalog_checks).await?,
        Statement::AlterTable(alter) => {
            let is_altered = |table: &&mut Table| decoder.is_same_table(&table.name, &alter.table);
            for table in cursor.tables.iter_mut().filter(is_altered).filter(|table| *end > table.described_at) {
                *table = handler.alter_table(table, alter)?;
            }
        }
        _ => {}
    }
    Ok(())
}

struct StatementHandler<'a> {
    config: &'a Config,
    decoder: &'a StatementDecoder,
    decoded: &'a DecodedStatement,
    end: &'a Offset,
}

impl StatementHandler<'_> {
    fn build_error(&self, problem: &str, help: &str) -> Error {
        build_statement_error(self.decoded, problem).help(help)
    }

    /// Returns false if the statement precedes both the description of `table` and its first row.
    fn is_relevant_to(&self, table: &Table) -> bool {
        table.has_rows || *self.end > table.described_at
    }

    /// Fails if `statement` adds, removes or changes rows of a captured table without row events.
    fn check_statement(&self, statement: &Statement, tables: &[Table]) -> Result<()> {
        // These also apply to captured tables that have had no row event, and so are not in `tables`.
        let check_name = |name: &TableName, problem: &str| {
            let table = tables.iter().find(|table| self.decoder.is_same_table(&table.name, name));
            if self.config.captures(name) && table.is_none_or(|table| self.is_relevant_to(table)) {
                return Err(self.build_error(&format!("{problem} {name}, which logs no rows"), START_OVER));
            }
            Ok(())
        };
        match statement {
            Statement::RenameTables(names) => {
                names.iter().try_for_each(|name| check_name(name, "renamed a table from or to"))?;
            }
            Statement::AlterTable(alter) => {
                for clause in &alter.clauses {
                    let (other_table, problem) = match clause {
                        Clause::RenameTable(name) => (name, "renamed a table from or to"),
                        Clause::TransferRows(name) => (name, "moved a partition from or to"),
                        Clause::ChangeRows("IMPORT TABLESPACE" | "IMPORT PARTITION") => {
                            (&alter.table, "imported a tablespace into")
                        }
                        _ => continue,
                    };
                    check_name(&alter.table, problem)?;
                    check_name(other_table, problem)?;
                }
            }
            Statement::Write(Write { created, targets, .. }) => {
                if let Some(name) = created.iter().chain(targets).find(|name| self.config.captures(name)) {
                    let problem = format!("changed {name}, and was logged without its rows");
                    return Err(self.build_error(&problem, USE_ROW_FORMAT));
                }
            }
            _ => {}
        }
        tables
            .iter()
            .filter(|table| self.is_relevant_to(table))
            .try_for_each(|table| self.check_table(statement, table))
    }

    fn check_table(&self, statement: &Statement, table: &Table) -> Result<()> {
        let name = &table.name;
        let is_table = |other: &TableName| self.decoder.is_same_table(other, name);
        let removal = || format!("removed the rows of {name} without logging them");
        let problem = match statement {
            Statement::DropTables(names) if names.iter().any(is_table) => removal(),
            Statement::TruncateTable(other) if is_table(other) => {
                return Err(self.build_error(&removal(), &format!("{START_OVER}; in future, use DELETE")));
            }
            Statement::DropDatabase(database) if self.decoder.is_same_name(database, &name.database) => removal(),
            Statement::RepairTables(names) if names.iter().any(is_table) => {
                // InnoDB does not implement REPAIR.
                let attributes = table.attributes.as_ref().filter(|attributes| attributes.are_exact_before(self.end));
                if attributes.is_some_and(|attributes| attributes.engine == "innodb") {
                    return Ok(());
                }
                format!("may have removed rows of {name} without logging them")
            }
            Statement::Unknown if contains_identifier(&self.decoded.text, &name.table) => {
                format!("is not recognized, and may have changed {name}")
            }
            Statement::AlterTable(alter) if is_table(&alter.table) => {
                if alter.clauses.contains(&Clause::AddForeignKeyAction) && !self.config.ignore_cascades {
                    return Err(unlogged_action(format_args!("{name} has gained a foreign key with an action")));
                }
                match alter.clauses.iter().find_map(|clause| find_row_change(table, clause)) {
                    Some(problem) => format!("{problem} of {name}"),
                    None if self.decoded.status.has_failed => format!("failed after it may have changed {name}"),
                    None if self.decoded.status.uses_temporary_table => {
                        format!("may have altered a temporary table with the name {name}")
                    }
                    None => return Ok(()),
                }
            }
            _ => return Ok(()),
        };
        Err(self.build_error(&problem, START_OVER))
    }

    async fn check_indirect_write(
        &self,
        conn: &mut Conn,
        write: &Write,
        checks: &mut Vec<CatalogCheck>,
    ) -> Attempt<()> {
        let is_uncaptured = |database: &String| !database.is_empty() && !self.config.databases.matches(database);
        if self.decoded.status.accessed_databases.as_ref().is_some_and(|names| names.iter().all(is_uncaptured)) {
            return Ok(());
        }
        let (cause, help) = match find_indirect_write(conn, write, checks).await? {
            None => return Ok(()),
            Some(IndirectWrite::Possible(cause)) => (cause, USE_ROW_FORMAT.to_owned()),
            Some(IndirectWrite::Unverifiable { table, privileges }) => (
                format!("uses {table}, whose definition the account cannot see"),
                format!("if the table still exists, grant {privileges} on it and restart; otherwise {USE_ROW_FORMAT}"),
            ),
        };
        let problem = format!("was logged without its rows and {cause}, so it may have changed a captured table");
        Err(self.build_error(&problem, &help).into())
    }

    fn alter_table(&self, table: &Table, alter: &AlterTable) -> Result<Table> {
        let declared_columns = || self.config.columns.iter().zip(&table.outputs);
        let mut session = self.decoder.get_session_settings(&self.decoded.status);
        if alter.overrides_sql_mode {
            // The mode in which the statement was parsed is not logged, and it determines what REAL means.
            let has_real = contains_identifier(&self.decoded.text, "real");
            session.sql_mode.0 |= if has_real { SqlMode::FOREIGN_TYPE_NAMES } else { 0 };
        }
        let alteration = Alteration {
            clauses: &alter.clauses,
            session,
            missing_columns: declared_columns()
                .filter(|(_, output)| **output == Output::Missing)
                .map(|(column, _)| column.name.as_str())
                .collect(),
            text_columns: declared_columns()
                .filter(|(column, _)| matches!(column.ty.kind, TypeKind::Char(_) | TypeKind::VarChar(_)))
                .map(|(column, _)| column.name.as_str())
                .collect(),
            has_exact_attributes: table
                .attributes
                .as_ref()
                .is_some_and(|attributes| attributes.are_exact_before(self.end)),
        };
        let build_error =
            |problem| self.build_error(&format!("{problem} of {}, which the job reads", table.name), START_OVER);
        alteration.apply(table).map_err(build_error)
    }
}

fn build_statement_error(decoded: &DecodedStatement, problem: &str) -> Error {
    let is_alteration = matches!(decoded.statement, Statement::AlterTable(_));
    let excerpt = format_excerpt(&decoded.text, decoded.status.dialect, is_alteration);
    Error::checkpoint(format_args!("the statement \"{excerpt}\" {problem}"))
}
