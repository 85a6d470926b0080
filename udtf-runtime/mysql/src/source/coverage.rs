//! Detects the server configurations and tables whose changes never reach the binlog.

use std::collections::HashMap;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row};
use udtf_common::Error;

use super::config::{Config, Startup};
use super::server;
use super::table::Table;
use crate::catalog;
use crate::catalog::{TableName, same_name};
use crate::client::{Attempt, code, is_mariadb, server_code};

/// Storage engines whose rows are stored in other tables or on other servers, and can be changed there.
const PROXY_ENGINES: &[&str] = &["CONNECT", "FEDERATED", "MRG_MYISAM", "SPIDER"];

/// Fails if the server omits changes to `tables` from its binlog. No event reveals that, and a restart or a failover
/// can cause it at any time, so the reader checks on each connection and then periodically.
pub async fn check_server(conn: &mut Conn, config: &Config, tables: &[Table]) -> Attempt<()> {
    let query = "SHOW GLOBAL VARIABLES WHERE Variable_name IN \
                 ('log_slave_updates', 'log_replica_updates', 'lower_case_table_names', 'version', 'wsrep_on')";
    let variables: HashMap<String, String> = conn.query(query).await?.into_iter().collect();
    let get_variable = |name: &str| variables.get(name).map_or("", String::as_str);
    let is_mariadb = is_mariadb(get_variable("version"));

    let disabled: Vec<&str> =
        ["log_slave_updates", "log_replica_updates"].into_iter().filter(|name| get_variable(name) == "OFF").collect();
    if let Some(variable) = disabled.first()
        && let Some(state) = get_replication_state(conn, is_mariadb, get_variable("wsrep_on") == "ON").await?
    {
        let (endpoint, names) = (&config.endpoint, disabled.join("=OFF, "));
        let promotion_help = match state {
            ReplicationState::Running => "",
            ReplicationState::Stopped => {
                "if it was promoted, run RESET REPLICA ALL (RESET SLAVE ALL before MySQL 8.0.22) on it and restart the \
                 job; otherwise "
            }
        };
        return Err(Error::config(format_args!(
            "{endpoint} is a replica with {names}=OFF, so its binlog omits replicated changes"
        ))
        .help(format_args!(
            "{promotion_help}read from its source, or restart it with {variable}=ON; a job that has already read from \
             a replica needs an empty sink and --fresh"
        ))
        .into());
    }

    let status = server::status(conn).await?;
    let [included, ignored] = [2, 3].map(|index| status.get::<String, _>(index).unwrap_or_default());
    // MariaDB compares the names in its filters exactly, whatever `lower_case_table_names` is.
    let ignores_case = !is_mariadb && get_variable("lower_case_table_names") != "0";
    let is_listed = |list: &str, name: &TableName| {
        list.split(',').any(|database| database == name.database || ignores_case && same_name(database, &name.database))
    };
    for Table { name, .. } in tables {
        let filter = match included.as_str() {
            "" if is_listed(&ignored, name) => format!("binlog-ignore-db={ignored}"),
            list if !list.is_empty() && !is_listed(list, name) => format!("binlog-do-db={list}"),
            _ => continue,
        };
        return Err(Error::config(format_args!("{} has {filter}, so its binlog omits {name}", config.endpoint))
            .help("restart it without that filter; a job that has already run needs an empty sink and --fresh")
            .into());
    }
    Ok(())
}

enum ReplicationState {
    Running,
    /// A promoted primary can remain in this state. It is not safe, since replication can run between two checks.
    Stopped,
}

/// Returns `None` if the server has no replication source.
async fn get_replication_state(
    conn: &mut Conn,
    is_mariadb: bool,
    is_galera: bool,
) -> Attempt<Option<ReplicationState>> {
    if is_galera {
        return Ok(Some(ReplicationState::Running));
    }
    let query = match conn.server_version() {
        _ if is_mariadb => "SHOW ALL SLAVES STATUS",
        version if version >= (8, 0, 22) => "SHOW REPLICA STATUS",
        _ => "SHOW SLAVE STATUS",
    };
    match conn.query::<Row, _>(query).await {
        // Since MariaDB 10.5, `REPLICATION CLIENT` does not grant that statement. This counter needs no privilege.
        Err(error) if is_mariadb && server_code(&error) == Some(code::NEEDS_PRIVILEGE) => {
            let counter: Option<(String, u32)> = conn.query_first("SHOW GLOBAL STATUS LIKE 'Slaves_running'").await?;
            Ok(counter.filter(|(_, running_count)| *running_count > 0).map(|_| ReplicationState::Running))
        }
        channels => {
            let is_running = |channel: &Row| {
                let mut values =
                    ["Replica_SQL_Running", "Slave_SQL_Running"].into_iter().map(|name| channel.get::<String, _>(name));
                values.any(|value| value.as_deref() == Some("Yes"))
            };
            let has_running_channel = channels?.iter().map(is_running).max();
            Ok(has_running_channel
                .map(|is_running| if is_running { ReplicationState::Running } else { ReplicationState::Stopped }))
        }
    }
}

/// Fails if the table's storage prevents an exact snapshot or changelog.
pub async fn check_storage(conn: &mut Conn, config: &Config, name: &TableName) -> Attempt<()> {
    let Some(storage) = catalog::describe_storage(conn, name).await? else { return Ok(()) };
    let engine = &storage.engine;
    let error = if storage.is_system_versioned {
        Error::config(format_args!("{name} is system-versioned, so its binlog rows include historical versions"))
            .help("'scan.startup.mode' = 'snapshot' reads its current rows once")
    } else if PROXY_ENGINES.contains(&engine.to_uppercase().as_str()) {
        Error::config(format_args!("{name} has the engine {engine}, so its rows can change without a binlog event"))
            .help("read the underlying tables")
    } else if !storage.is_transactional
        && config.startup == Startup::Initial
        && catalog::unique_indexes(conn, name).await?.iter().all(|index| index.name != "PRIMARY")
    {
        Error::config(format_args!("{name} has no primary key, and its engine {engine} has no consistent snapshots"))
            .help("add a primary key, or convert the table with ALTER TABLE … ENGINE = InnoDB")
    } else {
        return Ok(());
    };
    Err(error.into())
}
