//! Writes a buffer in one transaction, and again on a new connection if that fails.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Value};
use tokio::sync::{OwnedMutexGuard, RwLock};
use udtf_common::changes::OnConflict;
use udtf_common::settings::UpsertMaterialize;
use udtf_common::{Error, Result};
use udtf_connector::SinkContext;
use udtf_state::{Change, Materializer, Outcome, SinkState};

use super::keys::KeyComparer;
use super::row::Rows;
use super::target::{Slot, Target};
use super::{Config, row};
use crate::catalog::Kind;
use crate::client::{Attempt, Failure, ReconnectBackoff, code, joined, quoted, server_code, within};

const MAX_ROWS: usize = 1024;
const MAX_PARAMETERS: usize = u16::MAX as usize;

/// The warnings that say a value was changed to fit: out of range, truncated, incorrect or too long.
const ALTERED_VALUE: &[u16] = &[1264, 1265, 1292, 1366, 1406];

pub struct Flusher {
    pub target: Arc<Target>,
    conn: Option<Conn>,
    /// Shared by bulk flushes, and held alone by any other: two statements of one job that delete and insert the same
    /// rows would deadlock.
    turn: Arc<RwLock<()>>,
}

/// The live rows of a sink whose keys several source rows may share.
pub struct State {
    comparer: KeyComparer,
    materializer: Materializer,
    /// How many flushes have had this state, and how many of them have committed.
    begun: usize,
    committed: Arc<AtomicUsize>,
}

/// A flush's place among those that may run beside it.
pub enum Order {
    /// After every earlier flush has ended.
    Alone,
    /// It deletes nothing, and shares no key with a flush that is running.
    Bulk,
    /// It settles its keys while the flush before it writes, and then writes after that one.
    Queued(OwnedMutexGuard<State>),
}

/// What one transaction does. Deletes come first: one may match a key that an upsert spells differently.
#[derive(Default)]
struct Writes<'a> {
    deletes: Vec<&'a [u8]>,
    upserts: Vec<&'a [u8]>,
}

impl Flusher {
    pub async fn open(config: &Arc<Config>, context: &SinkContext) -> Attempt<(Self, Option<State>)> {
        static TURNS: Mutex<BTreeMap<String, Arc<RwLock<()>>>> = Mutex::new(BTreeMap::new());
        let mut conn = connect(config).await?;
        let target = Arc::new(Target::describe(&mut conn, config).await?);
        // Preparing checks the privileges, before any row depends on them.
        for statement in [target.upsert(1)].into_iter().chain(context.changelog.then(|| target.delete(1))) {
            conn.prep(statement).await.map_err(|error| explain(error, &target, &[]))?;
        }
        let state = open_state(&mut conn, &target, context).await?;
        let turn =
            Arc::clone(TURNS.lock().unwrap_or_else(PoisonError::into_inner).entry(config.address()).or_default());
        Ok((Self { target, conn: Some(conn), turn }, state))
    }

    /// A second flusher, if two flushes can overlap. It connects when it is first used.
    pub fn sibling(&self, has_state: bool) -> Option<Self> {
        let Self { target, turn, .. } = self;
        let leads_with_integer =
            target.key().first().is_some_and(|slot| matches!(slot.column.kind, Kind::Integer { .. }));
        (has_state || leads_with_integer && target.secondary_unique_indexes.is_empty() && !target.has_foreign_keys)
            .then(|| Self { target: Arc::clone(target), conn: None, turn: Arc::clone(turn) })
    }

    pub async fn flush(&mut self, rows: Rows, mut order: Order) -> Result<()> {
        let Self { target, conn, turn } = self;
        let key_of = |row| row::leading(row, target.key().len());
        let outcomes;
        let mut writes = Writes::default();
        let mut place = None;
        if let Order::Queued(state) = &mut order {
            let State { comparer, materializer, begun, committed } = &mut **state;
            place = Some((*begun, Arc::clone(committed)));
            *begun += 1;
            let mut retries = Retries::new(&target.config);
            let keys = loop {
                let attempt = comparer.identities(retries.connection(conn).await?, target, &rows);
                if let Some(keys) = retries.judge(attempt).await? {
                    break keys;
                }
            };
            let changes = rows.iter().zip(keys);
            let changes = changes.map(|((row, is_retraction), key)| Change { key, row: row.to_vec(), is_retraction });
            outcomes = materializer.apply(changes.collect()).await?;
            for outcome in &outcomes {
                match outcome {
                    Outcome::Upsert(row) => writes.upserts.push(row),
                    Outcome::Delete(row) => writes.deletes.push(key_of(row)),
                    Outcome::Conflict(row) => {
                        return Err(Error::data(format_args!("several rows have the key {}", row::shown(key_of(row))))
                            .help("ON CONFLICT DO DEDUPLICATE keeps the last of them, and DO NOTHING the first"));
                    }
                }
            }
        } else if rows.has_retractions() {
            let mut seen = HashSet::with_capacity(rows.len());
            for (row, is_retraction) in rows.iter().rev().filter(|(row, _)| seen.insert(key_of(row))) {
                if is_retraction { writes.deletes.push(key_of(row)) } else { writes.upserts.push(row) }
            }
            writes.deletes.reverse();
            writes.upserts.reverse();
        } else {
            writes.upserts.extend(rows.iter().map(|(row, _)| row));
        }
        let is_bulk = matches!(order, Order::Bulk);
        let _turn = if is_bulk { (Some(turn.read().await), None) } else { (None, Some(turn.write().await)) };
        // Only now may the next flush have the state, so that it cannot get its turn first.
        drop(order);
        if place.as_ref().is_some_and(|(earlier, committed)| committed.load(Ordering::Relaxed) < *earlier) {
            return Err(after_failure());
        }
        let may_be_stored = AtomicBool::new(false);
        let appended_rows_may_be_stored = target.key().is_empty().then_some(&may_be_stored);
        let mut retries = Retries { appended_rows_may_be_stored, ..Retries::new(&target.config) };
        loop {
            let attempt = transact(retries.connection(conn).await?, target, &writes, &may_be_stored);
            if retries.judge(attempt).await?.is_some() {
                if let Some((_, committed)) = place {
                    committed.fetch_add(1, Ordering::Relaxed);
                }
                return Ok(());
            }
        }
    }

    pub async fn close(self) {
        if let Some(conn) = self.conn {
            // Everything is committed; this only spares the server's log an aborted connection.
            let _ = conn.disconnect().await;
        }
    }
}

pub fn after_failure() -> Error {
    Error::io("an earlier flush has failed")
}

/// State is kept only where a retraction or a conflict could involve more than one source row.
async fn open_state(conn: &mut Conn, target: &Target, context: &SinkContext) -> Attempt<Option<State>> {
    let upsert = &context.upsert;
    let mut comparer = KeyComparer::new(conn, target).await?;
    let policy = upsert.on_conflict.unwrap_or(OnConflict::Deduplicate);
    let is_needed = match target.config.materialize {
        _ if target.key().is_empty() => false,
        _ if policy != OnConflict::Deduplicate => true,
        _ if !context.changelog => false,
        UpsertMaterialize::None => false,
        UpsertMaterialize::Force => true,
        UpsertMaterialize::Auto => !upsert.origin_key.as_ref().is_some_and(|origin| comparer.separates(target, origin)),
    };
    if let Some(state) = &upsert.state {
        comparer.adopt_layout(&state.read_layout().await?.unwrap_or_default());
        state.require_layout(&if is_needed { comparer.layout() } else { "no state".to_owned() }).await?;
    }
    if !is_needed {
        return Ok(None);
    }
    if let Some(unrepeatable) = &upsert.unrepeatable {
        return Err(unrepeatable.clone().into());
    }
    let state = match &upsert.state {
        Some(state) => state.clone(),
        None => SinkState::temporary().await?,
    };
    Ok(Some(State { comparer, materializer: Materializer::new(state, policy), begun: 0, committed: Arc::default() }))
}

async fn connect(config: &Config) -> Attempt<Conn> {
    // With a key, a zero is that key, and no request for a generated one.
    let zero = if config.primary_key.is_empty() { "" } else { ",NO_AUTO_VALUE_ON_ZERO" };
    let setup = format!("sql_mode = 'STRICT_ALL_TABLES{zero}', sql_notes = 1, autocommit = 1");
    let mut conn = config.url.endpoint.connect(&setup).await?;
    if let Some(zone) = &config.url.session.time_zone {
        conn.exec_drop("SET time_zone = ?", (zone,)).await?;
    }
    Ok(conn)
}

/// The attempts at one piece of work.
struct Retries<'a> {
    config: &'a Config,
    failures: u64,
    /// Present for a sink without a key, where a retry would duplicate whatever the failed attempt has stored.
    appended_rows_may_be_stored: Option<&'a AtomicBool>,
}

impl<'a> Retries<'a> {
    fn new(config: &'a Config) -> Self {
        Self { config, failures: 0, appended_rows_may_be_stored: None }
    }

    /// A live connection, and a new one after a failure. One that was closed while idle costs no retry.
    async fn connection<'c>(&self, held: &'c mut Option<Conn>) -> Result<&'c mut Conn> {
        if let Some(mut conn) = held.take().filter(|_| self.failures == 0)
            && within(self.config.url.endpoint.connect_timeout, async { Ok(conn.ping().await?) }).await.is_ok()
        {
            return Ok(held.insert(conn));
        }
        let mut outage = ReconnectBackoff::lasting_at_most(self.config.longest_outage);
        loop {
            match connect(self.config).await {
                Ok(conn) => return Ok(held.insert(conn)),
                Err(failure) => outage.wait(failure).await?,
            }
        }
    }

    /// `None` if it is time to try again.
    async fn judge<T>(&mut self, attempt: impl Future<Output = Attempt<T>>) -> Result<Option<T>> {
        match within(self.config.url.session.socket_timeout.unwrap_or(Duration::MAX), attempt).await {
            Ok(done) => Ok(Some(done)),
            Err(Failure::Transient(error))
                if self.appended_rows_may_be_stored.is_some_and(|flag| flag.load(Ordering::Relaxed)) =>
            {
                Err(error
                    .context("the server may have stored the last rows, so a retry could duplicate them")
                    .help("declare a PRIMARY KEY, which makes a retry safe"))
            }
            Err(Failure::Transient(error)) if self.failures < self.config.retries => {
                tracing::warn!("table `{}`: {}; trying again", self.config.name, error.message());
                tokio::time::sleep(Duration::from_secs(self.failures)).await;
                self.failures += 1;
                Ok(None)
            }
            Err(failure) => Err(failure.into()),
        }
    }
}

/// After a failure the connection is dropped, which rolls back. `may_be_stored` is set once a rollback is not certain.
async fn transact(conn: &mut Conn, target: &Target, writes: &Writes<'_>, may_be_stored: &AtomicBool) -> Attempt<()> {
    conn.query_drop("START TRANSACTION").await?;
    may_be_stored.store(!target.is_transactional, Ordering::Relaxed);
    for keys in in_groups(&writes.deletes, MAX_ROWS / target.key().len().max(1).pow(2), target.max_packet) {
        let values = parameters(keys).into_iter().zip(target.key().iter().cycle());
        let values: Vec<Value> = values.map(|(value, slot)| slot.round_key_value(value)).collect();
        conn.exec_drop(target.delete(keys.len()), values).await?;
    }
    for rows in in_groups(&writes.upserts, MAX_ROWS.min(MAX_PARAMETERS / target.slots.len()), target.max_packet) {
        conn.exec_drop(target.upsert(rows.len()), parameters(rows))
            .await
            .map_err(|error| explain(error, target, rows))?;
        // Even in strict mode, the server rounds decimals and cuts trailing spaces with only a note.
        if conn.get_warnings() > 0 {
            let warnings: Vec<(String, u16, String)> = conn.query("SHOW WARNINGS").await?;
            if let Some((_, _, message)) = warnings.into_iter().find(|(_, code, _)| ALTERED_VALUE.contains(code)) {
                return Err(with_row(Error::data(message), target, rows).into());
            }
        }
    }
    may_be_stored.store(true, Ordering::Relaxed);
    conn.query_drop("COMMIT").await.map_err(|error| {
        if server_code(&error).is_some_and(|number| code::NOT_COMMITTED.contains(&number)) {
            may_be_stored.store(!target.is_transactional, Ordering::Relaxed);
        }
        error.into()
    })
}

fn parameters(rows: &[&[u8]]) -> Vec<Value> {
    rows.iter().flat_map(|row| row::parts(row)).map(row::value).collect()
}

/// Splits rows into groups that fit a packet. Their sizes are powers of two, so few statements need preparing.
pub fn in_groups<'a, 'b>(mut rows: &'a [&'b [u8]], most: usize, packet: usize) -> impl Iterator<Item = &'a [&'b [u8]]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fitting = rows.iter().take(most).take_while(|row| {
            bytes += row.len();
            bytes <= packet / 2
        });
        let count = 1 << fitting.count().max(1).ilog2();
        rows.split_off(..count)
    })
}

fn explain(error: mysql_async::Error, target: &Target, rows: &[&[u8]]) -> Failure {
    if matches!(server_code(&error), Some(code::TABLE_ACCESS_DENIED | code::COLUMN_ACCESS_DENIED)) {
        let help = format!("the account needs {} on {}", target.config.required_privileges(), target.config.table);
        return Failure::from(error).map(|error| error.help(help));
    }
    if server_code(&error) == Some(code::SUBQUERY_ROWS) && !target.secondary_unique_indexes.is_empty() {
        let indexes = target.secondary_unique_indexes.join(" or ");
        return Error::data(format_args!("rows with different keys collide in the unique index {indexes}"))
            .help("drop that index, or make it a plain one")
            .into();
    }
    if server_code(&error) == Some(code::UNCONVERTIBLE_TEXT) {
        // The server names only the collation.
        let into = |slot: &&Slot| matches!(&slot.column.kind, Kind::Text { collation, .. } if error.to_string().contains(&collation.name));
        let columns = joined(target.slots.iter().filter(into).map(|slot| quoted(&slot.column.name)), " or ");
        return Failure::from(error).map(|error| error.help(format_args!("give {columns} the character set utf8mb4")));
    }
    Failure::from(error).map(|error| with_row(error, target, rows))
}

/// The server counts rows within a statement, which users never see.
fn with_row(error: Error, target: &Target, rows: &[&[u8]]) -> Error {
    let located = error.message().rsplit_once(" at row ").and_then(|(problem, rest)| {
        let row = rows.get(rest.split(' ').next()?.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some(match target.key().len() {
            0 => format!("{problem} in the row {:.200}", row::shown(row)),
            parts => format!("{problem} in the row with key {}", row::shown(row::leading(row, parts))),
        })
    });
    located.map_or(error, |message| Error::data(message).help("widen the column, or cast the value in the query"))
}
