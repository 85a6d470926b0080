//! What the source asks of the server besides rows: settings, tables and places in the binlog.

use std::collections::HashMap;

use arrow::array::timezone::Tz;
use chrono::{FixedOffset, Offset as _, Utc};
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row};
use udtf_common::{Error, Result};
use udtf_core::types::TypeKind;

use super::binlog::position::Offset;
use super::config::Config;
use super::{coverage, system_zone};
use crate::catalog;
use crate::catalog::{Kind, TableName, same_name};
use crate::client::{Attempt, Failure, code, server_code};

/// Values come as they are stored: text in its own character set, CHAR unpadded, TIMESTAMP in UTC. A slow sink
/// must not make the server give up on a result. The catalog must list a generated primary key, as row images have it.
const SESSION: &str = "character_set_results = binary, sql_mode = '', time_zone = '+00:00', autocommit = 1, \
                       sql_select_limit = 18446744073709551615, net_write_timeout = 86400 \
                       /*!80030 , show_gipk_in_create_table_and_information_schema = ON */";

pub async fn connect(config: &Config) -> Attempt<Conn> {
    let mut conn = config.endpoint.connect(SESSION).await?;
    conn.query_drop("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ").await?;
    Ok(conn)
}

/// The tables that the options name.
pub async fn tables(conn: &mut Conn, config: &Config) -> Attempt<Vec<TableName>> {
    let query = "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES \
                 WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY 1, 2";
    let all = conn.query_map(query, |(database, table)| TableName { database, table }).await?;
    let (captured, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|name| config.captures(name));
    if captured.is_empty() {
        let (databases, tables) = (&config.databases, &config.tables.text);
        let neighbours = others.into_iter().filter(|name| databases.matches(&name.database)).map(|name| name.table);
        return Err(Error::config(format_args!(
            "no table matches '{}'.'{tables}' on {}",
            databases.text, config.endpoint
        ))
        .help("check 'database-name' and 'table-name', and that the account has the SELECT privilege on the table")
        .suggest(tables, neighbours)
        .into());
    }
    Ok(captured)
}

/// Fails unless every change to `tables` will be in the binlog.
pub async fn check_logging(conn: &mut Conn, config: &Config, tables: &[TableName]) -> Attempt<()> {
    let required =
        [("log_bin", "ON"), ("binlog_format", "ROW"), ("binlog_row_image", "FULL"), ("binlog_row_value_options", "")];
    let query = "SHOW GLOBAL VARIABLES WHERE Variable_name LIKE 'binlog%' OR Variable_name = 'log_bin'";
    let settings: HashMap<String, String> = conn.query(query).await?.into_iter().collect();
    for (name, needed) in required {
        if let Some(value) = settings.get(name).filter(|value| !value.eq_ignore_ascii_case(needed)) {
            let problem = Error::config(format_args!("{} has {name}={value}", config.endpoint));
            return Err(problem.help(format_args!("mysql-cdc needs {name}='{needed}'")).into());
        }
    }

    for name in tables {
        coverage::check_storage(conn, config, name).await?;
    }

    for name in tables.iter().filter(|_| !config.ignore_cascades) {
        let definition: Option<(Vec<u8>, Vec<u8>)> = conn.query_first(format!("SHOW CREATE TABLE {name}")).await?;
        let definition = String::from_utf8_lossy(&definition.unwrap_or_default().1).into_owned();
        let acts = |line: &&str| line.starts_with("CONSTRAINT") && super::statement::has_foreign_key_action(line);
        if let Some(constraint) = definition.lines().map(str::trim).find(acts) {
            return Err(unlogged_action(format_args!("{name} has {}", constraint.trim_end_matches(','))).into());
        }
    }
    Ok(())
}

pub fn unlogged_action(what: impl std::fmt::Display) -> Error {
    Error::config(format_args!("{what}, and the rows that a foreign key changes are not in the binlog")).help(
        "if that action never fires, or its changes may be missed, set 'scan.ignore-foreign-key-actions' = 'true'",
    )
}

/// The zone in which TIMESTAMP values are shown, by the name that Arrow gives it.
pub async fn time_zone(conn: &mut Conn, config: &Config) -> Attempt<String> {
    let query =
        "SELECT @@global.time_zone, TIMESTAMPDIFF(SECOND, NOW(), CONVERT_TZ(NOW(), '+00:00', @@global.time_zone))";
    let (name, seconds): (String, i32) = conn.query_first(query).await?.unwrap_or_default();
    let offset = FixedOffset::east_opt(seconds).unwrap_or(Utc.fix());
    let agrees =
        |name: &String| zone_named(name).is_ok_and(|zone| Utc::now().with_timezone(&zone).offset().fix() == offset);
    match &config.server_zone {
        Some(zone) if agrees(zone) => Ok(zone.clone()),
        Some(zone) => {
            Err(Error::config(format_args!("'server-time-zone' is {zone}, but the server is at UTC{offset}"))
                .help("name the server's zone, or leave the option out")
                .into())
        }
        None if agrees(&name) => Ok(name),
        None => {
            let preferred_names = [config.local_zone.name().to_owned(), offset.to_string()];
            match system_zone::find_matching_zone(conn, preferred_names).await? {
                Some(zone) => Ok(zone),
                None if depends_on_time_zone(conn, config).await? => Err(Error::config(format_args!(
                    "{} has time_zone={name}, and no known zone has the same UTC offsets",
                    config.endpoint
                ))
                .help("name the server's zone in 'server-time-zone'")
                .into()),
                None => Ok(offset.to_string()),
            }
        }
    }
}

/// Returns true if a declared column is converted between an instant and a local time.
async fn depends_on_time_zone(conn: &mut Conn, config: &Config) -> Attempt<bool> {
    for name in tables(conn, config).await? {
        for column in catalog::columns(conn, &name).await? {
            let is_instant = matches!(column.kind, Kind::Timestamp { .. });
            let mut declarations = config.columns.iter().filter(|declared| same_name(&declared.name, &column.name));
            if declarations.any(|declared| matches!(declared.ty.kind, TypeKind::TimestampLtz(_)) != is_instant) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

pub fn zone_named(name: &str) -> Result<Tz> {
    Ok(name.parse()?)
}

/// The end of the binlog, which is never inside a transaction.
pub async fn head(conn: &mut Conn) -> Attempt<Offset> {
    let status = status(conn).await?;
    Ok(Offset { file: status.get(0).unwrap_or_default(), byte: status.get(1).unwrap_or_default() })
}

pub async fn status(conn: &mut Conn) -> Attempt<Row> {
    // MySQL 8.4 knows only the first form, and older servers only the second.
    let status = match conn.query_first("SHOW BINARY LOG STATUS").await {
        Err(error) if server_code(&error) == Some(code::PARSE_ERROR) => conn.query_first("SHOW MASTER STATUS").await,
        answer => answer,
    };
    let status = status.map_err(|error| match server_code(&error) {
        Some(code::NEEDS_PRIVILEGE) => {
            Failure::from(error).map(|error| error.help("the account needs the REPLICATION CLIENT privilege"))
        }
        _ => error.into(),
    })?;
    Ok(status.ok_or_else(|| Error::config("the server writes no binlog").help("mysql-cdc needs log_bin='ON'"))?)
}

/// The binlog's files, from the oldest.
pub async fn files(conn: &mut Conn) -> Attempt<Vec<String>> {
    Ok(conn.query_map("SHOW BINARY LOGS", |row: Row| row.get(0).unwrap_or_default()).await?)
}

/// What a query that begins now is sure to see. A transaction is logged before it becomes visible, and may stay so
/// for long while the server waits for its disk or a replica.
pub enum Visible {
    UpTo(Offset),
    /// Everything before `head`, but for at most this many transactions, which are the last if commits are ordered.
    AllBut {
        pending: u64,
        ordered: bool,
        head: Offset,
    },
}

pub async fn visible(conn: &mut Conn) -> Attempt<Visible> {
    let head = head(conn).await?;
    let query = "SHOW STATUS WHERE Variable_name IN \
                 ('Binlog_snapshot_file', 'Binlog_snapshot_position', 'Ongoing_anonymous_transaction_count')";
    let status: HashMap<String, String> = conn.query(query).await?.into_iter().collect();
    let number = |name: &str| status.get(name).and_then(|value| value.parse::<u64>().ok());
    if let Some(anonymous) = number("Ongoing_anonymous_transaction_count") {
        // MySQL: from the log to its commit, a transaction owns a GTID or counts as anonymous.
        let query = "SELECT @@global.gtid_owned, @@global.binlog_order_commits";
        let (owned, ordered): (String, bool) = conn.query_first(query).await?.unwrap_or_default();
        return Ok(Visible::AllBut { pending: anonymous + owned.matches('#').count() as u64, ordered, head });
    }
    match (status.get("Binlog_snapshot_file"), number("Binlog_snapshot_position")) {
        (Some(file), Some(byte)) => Ok(Visible::UpTo(Offset { file: file.clone(), byte })),
        _ => Err(Error::config("this server cannot tell which logged transactions a snapshot sees")
            .help("a snapshot needs MySQL 5.7 or MariaDB 10, or later")
            .into()),
    }
}
