//! Checks that a table's current description also fits its older row events.

use std::sync::Arc;

use mysql_async::Conn;

use super::{StatementDecoder, build_statement_error, mapped_table};
use crate::catalog::{TableName, same_name};
use crate::client::Attempt;
use crate::source::binlog::position::Position;
use crate::source::binlog::{Binlog, EventKind, Purpose};
use crate::source::config::Config;
use crate::source::statement::{Clause, Statement};
use crate::source::table::Table;

/// Fails unless the descriptions of `tables` fit their row events from `from` up to their `described_at`.
pub async fn check_history(conn: &mut Conn, config: &Arc<Config>, tables: &[Table], from: &Position) -> Attempt<()> {
    let Some(until) = tables.first().map(|table| &table.described_at).filter(|until| **until > from.offset) else {
        return Ok(());
    };
    let mut binlog = Binlog::open(config, from, Purpose::LookAside).await?;
    let mut decoder = StatementDecoder::default();
    let mut has_rows = vec![false; tables.len()];
    while binlog.offset() < until {
        match binlog.next().await? {
            (EventKind::TableMap, event) => {
                let (name, _) = mapped_table(&event)?;
                tables.iter().zip(&mut has_rows).for_each(|(table, has_rows)| *has_rows |= table.name == name);
            }
            (EventKind::Statement, event) => {
                let decoded = decoder.decode(conn, &event).await?;
                let is_affected = |table: &&Table| {
                    let mut readings = std::iter::once(&decoded.statement).chain(&decoded.utf8_statement);
                    readings.any(|statement| replaces_description(&decoder, table, statement))
                };
                let mut written_tables =
                    tables.iter().zip(&has_rows).filter_map(|(table, has_rows)| has_rows.then_some(table));
                if let Some(table) = written_tables.find(is_affected) {
                    let problem = format!("altered or replaced {}, whose older rows can no longer be read", table.name);
                    return Err(build_statement_error(&decoded, &problem)
                        .help(format_args!("start from a snapshot, or from {} or later", binlog.position()))
                        .into());
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns true if `table` may have had another definition before `statement`.
fn replaces_description(decoder: &StatementDecoder, table: &Table, statement: &Statement) -> bool {
    let is_table = |name: &TableName| decoder.is_same_table(name, &table.name);
    match statement {
        Statement::AlterTable(alter) if is_table(&alter.table) => {
            alter.clauses.iter().any(|clause| invalidates_description(table, clause))
        }
        Statement::DropTables(names) | Statement::RenameTables(names) => names.iter().any(is_table),
        Statement::DropDatabase(database) => decoder.is_same_name(database, &table.name.database),
        _ => false,
    }
}

/// Returns true if the columns that are read may have had other positions or values before `clause`.
fn invalidates_description(table: &Table, clause: &Clause) -> bool {
    let inputs = table.attributes.iter().flat_map(|attributes| &attributes.generation_inputs);
    let is_read =
        |name: &str| table.field_named(name).is_some() || inputs.clone().any(|input| same_name(&input.name, name));
    match clause {
        Clause::AddColumn { column, .. } => column.position.is_some() || is_read(&column.name),
        Clause::ModifyColumn { name, column, .. } => {
            column.position.is_some() || is_read(name) || is_read(&column.name)
        }
        Clause::RenameColumn { name, new_name, .. } => is_read(name) || is_read(new_name),
        Clause::RequireNotNull(names) => names.iter().any(|name| is_read(name)),
        Clause::DropColumn { .. }
        | Clause::DropPrimaryKey
        | Clause::ConvertCharset(_)
        | Clause::RenameTable(_)
        | Clause::Unknown => true,
        // The reader stops at those of these that matter, when it reaches them.
        Clause::AddForeignKeyAction
        | Clause::SetDefaultCharset(_)
        | Clause::SetEngine(_)
        | Clause::TransferRows(_)
        | Clause::ChangeRows(_) => false,
    }
}
