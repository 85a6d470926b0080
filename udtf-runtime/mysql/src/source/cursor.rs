//! All that a reader needs in order to go on, and how a new job finds its first.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use serde::{Deserialize, Serialize};
use udtf_common::{Error, Result};
use udtf_state::SourcePosition;

use super::binlog::position::{Offset, Position};
use super::binlog::{Binlog, EventKind, Purpose};
use super::config::{Config, Startup};
use super::table::{Copied, Table};
use super::values::json::JsonStyle;
use super::{schema, server};
use crate::client::{Attempt, is_mariadb};

/// The rows yielded so far add up to the copied part of each table as it was at `at`.
///
/// Checkpoints hold this as JSON, so a change to it, or to a type in it, needs a default or a new format version.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cursor {
    pub at: Position,
    pub tables: Vec<Table>,
    pub time_zone: String,
    /// Whether some run may have written rows that its checkpoint did not cover.
    pub after_crash: bool,
    /// Rows that the user asked to skip and that have not come yet.
    pub skip_rows: u64,
    /// Whether the transaction being read has changed a captured table.
    pub transaction_matters: bool,
    /// The XA transactions whose rows were yielded when they were prepared, and which have not ended.
    pub prepared: BTreeSet<String>,
    /// The XA transactions that were seen to change only other tables, and have not ended.
    #[serde(default)]
    pub prepared_elsewhere: BTreeSet<String>,
    /// The style of the JSON text yielded so far. `None` in a checkpoint of release 0.1.1 or earlier.
    #[serde(default)]
    pub json_style: Option<JsonStyle>,
    /// True if some of the rows yielded so far may have the default style instead of `json_style`.
    #[serde(default)]
    pub has_mixed_json_styles: bool,
    /// The catalog lookups that cleared statement-format writes, and that later DDL can still invalidate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub catalog_checks: Vec<schema::CatalogCheck>,
}

impl Cursor {
    pub async fn first(conn: &mut Conn, config: &Arc<Config>) -> Attempt<Self> {
        let names = server::tables(conn, config).await?;
        if config.startup != Startup::Snapshot {
            server::check_logging(conn, config, &names).await?;
        }
        let time_zone = server::time_zone(conn, config).await?;
        let (mut tables, head) = Table::describe(conn, config, &names).await?;
        let at = match &config.startup {
            Startup::Initial | Startup::Snapshot | Startup::Latest => head.into(),
            Startup::At(position) => position.clone(),
            Startup::Earliest => server::files(conn).await?.into_iter().next().map_or(head, Offset::start_of).into(),
            Startup::AfterGtids(gtids) => after_gtids(conn, config, gtids, head).await?.into(),
            Startup::Since { millis } => since(conn, config, *millis, head).await?.into(),
        };
        schema::check_history(conn, config, &tables, &at).await?;
        for table in &mut tables {
            table.copied = if config.startup == Startup::Initial { Copied::Nothing } else { Copied::All };
            table.has_rows = config.startup != Startup::Earliest;
        }
        Ok(Self {
            at,
            tables,
            time_zone,
            after_crash: false,
            skip_rows: config.skip_rows,
            transaction_matters: false,
            prepared: BTreeSet::new(),
            prepared_elsewhere: BTreeSet::new(),
            json_style: Some(JsonStyle::detect(conn).await?),
            has_mixed_json_styles: false,
            catalog_checks: Vec::new(),
        })
    }

    pub fn load(stored: &SourcePosition) -> Result<Self> {
        serde_json::from_str(&stored.0).map_err(|cause| {
            Error::checkpoint(format_args!("the checkpoint is damaged: {cause}")).help("start over with --fresh")
        })
    }

    /// Sets `json_style` if the checkpoint has none. Release 0.1.1 yielded the server's style from the snapshot, and
    /// the default style from the binlog.
    pub async fn restore_json_style(&mut self, conn: &mut Conn, config: &Config) -> Attempt<()> {
        if self.json_style.is_some() {
            return Ok(());
        }
        let style =
            if config.startup == Startup::Initial { JsonStyle::detect(conn).await? } else { Default::default() };
        let has_json_rows = |table: &Table| table.copied != Copied::Nothing && table.reads_json();
        self.json_style = Some(style);
        self.has_mixed_json_styles =
            style != JsonStyle::default() && config.is_changelog() && self.tables.iter().any(has_json_rows);
        Ok(())
    }

    pub fn store(&self) -> Result<SourcePosition> {
        serde_json::to_string(self).map(SourcePosition).map_err(Error::internal)
    }

    /// Notes that the transaction being read is the XA transaction `id`.
    pub fn prepare(&mut self, id: &str) {
        if self.transaction_matters { &mut self.prepared } else { &mut self.prepared_elsewhere }.insert(id.to_owned());
    }

    /// Forgets an XA transaction that has ended. False if it was prepared before the job began to read.
    pub fn settle(&mut self, id: &str) -> bool {
        self.prepared.remove(id) || self.prepared_elsewhere.remove(id)
    }

    /// The table that the snapshot reads next.
    pub fn uncopied(&self) -> Option<usize> {
        self.tables.iter().position(|table| table.copied != Copied::All)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.at)?;
        self.uncopied().map_or(Ok(()), |at| write!(f, ", in the snapshot of {}", self.tables[at].name))
    }
}

/// Where the first transaction that began at `millis` or later is. The binlog has whole seconds.
async fn since(conn: &mut Conn, config: &Arc<Config>, millis: u64, head: Offset) -> Attempt<Offset> {
    let is_late = |seconds: u32| u64::from(seconds) * 1000 >= millis;
    let mut older = server::files(conn).await?;
    while let Some(file) = older.pop() {
        let mut binlog = Binlog::open(config, &Offset::start_of(file).into(), Purpose::LookAside).await?;
        if !older.is_empty() && binlog.position().file_identity.is_some_and(|file| is_late(file.created)) {
            continue;
        }
        while *binlog.offset() < head {
            let before = binlog.offset().clone();
            if let (EventKind::Begin, event) = binlog.next().await?
                && is_late(event.header().timestamp())
            {
                return Ok(before);
            }
        }
        break;
    }
    Ok(head)
}

/// Where the first transaction outside `gtids` is.
async fn after_gtids(conn: &mut Conn, config: &Arc<Config>, gtids: &str, head: Offset) -> Attempt<Offset> {
    let version: String = conn.query_first("SELECT VERSION()").await?.unwrap_or_default();
    let files = server::files(conn).await?;
    let mut binlog = Binlog::open_after_gtids(config, gtids, is_mariadb(&version), &files).await?;
    let mut first = None;
    loop {
        let before = binlog.offset().clone();
        let Some((kind, event)) = binlog.next_until_end().await? else { return Ok(first.unwrap_or(head)) };
        if kind == EventKind::Begin {
            let header = event.header();
            let start = u64::from(header.log_pos().wrapping_sub(header.event_size()));
            if first.is_some() && start != before.byte {
                return Err(Error::checkpoint(format_args!("the GTID set '{gtids}' is not a beginning of the binlog"))
                    .help("start from a file and a position instead")
                    .into());
            }
            first.get_or_insert(Offset { byte: start, ..before });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_of_the_first_release_opens() {
        let stored = r#"{"at":{"offset":{"file":"binlog.000007","byte":158},"events":0,"file_identity":null},"tables":[],
            "time_zone":"UTC","after_crash":false,"skip_rows":0,"transaction_matters":false,"prepared":["X'61',X'',1"]}"#;
        let mut cursor = Cursor::load(&SourcePosition(stored.to_owned())).unwrap();
        assert_eq!(cursor.to_string(), "binlog.000007:158");
        assert!(cursor.settle("X'61',X'',1"));
    }
}
