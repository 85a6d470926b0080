//! Copies tables without locks, one chunk of keys at a time, while following the binlog.
//!
//! A chunk is selected at some unknown moment between two known positions. The changes between them are laid over
//! it, which gives the chunk as of the later one, whichever of them the query saw.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row};
use udtf_common::changes::RowKind;
use udtf_common::{Error, Result};

use super::binlog::EventKind;
use super::binlog::position::Offset;
use super::keys::Key;
use super::reader::{Outlet, Reader};
use super::server::Visible;
use super::table::{Copied, Table};
use super::values::Cell;
use super::values::batch::{BatchBuilder, FULL_BYTES, size_of_row};
use super::{keys, server};
use crate::client::Attempt;

type OwnedRow = Vec<Cell<'static>>;

/// Changes to tables that are not wholly copied, which wait for the server to say where their keys lie.
#[derive(Default)]
pub struct PendingChanges {
    changes: Vec<Change>,
    bytes: usize,
}

struct Change {
    table: usize,
    before: Option<OwnedRow>,
    after: Option<OwnedRow>,
    time: u32,
}

impl PendingChanges {
    pub fn push(&mut self, table: usize, before: Option<&[Cell<'_>]>, after: Option<&[Cell<'_>]>, time: u32) {
        self.bytes += before.into_iter().chain(after).map(size_of_row).sum::<usize>();
        let [before, after] = [before, after].map(|row| Some(row?.iter().map(Cell::to_static).collect()));
        self.changes.push(Change { table, before, after, time });
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    fn is_full(&self) -> bool {
        self.changes.len() >= 4096 || self.bytes >= FULL_BYTES
    }
}

struct Chunk {
    table: usize,
    rows: Vec<OwnedRow>,
    /// Its last key; `None` if it reaches the end of the table.
    end: Option<Key>,
    /// The last image of each of its keys that has changed, or `None` after a delete.
    overlay: HashMap<Key, Option<OwnedRow>>,
    overlay_bytes: usize,
    /// Whether it must be selected again.
    spoiled: bool,
}

impl Chunk {
    fn new(table: usize) -> Self {
        Self { table, rows: Vec::new(), end: None, overlay: HashMap::new(), overlay_bytes: 0, spoiled: false }
    }

    fn lay_over(&mut self, key: Key, row: Option<OwnedRow>) {
        self.overlay_bytes += 256 + row.as_deref().map_or(0, size_of_row);
        // A bulk load into this range is better read from the table than held in memory.
        self.spoiled |= self.overlay_bytes > 4 * FULL_BYTES;
        if !self.spoiled {
            self.overlay.insert(key, row);
        }
    }
}

pub struct Snapshot<'a> {
    pub reader: &'a mut Reader,
    pub outlet: &'a mut Outlet,
}

impl Snapshot<'_> {
    pub async fn run(&mut self) -> Attempt<()> {
        const BRIEF: Duration = Duration::from_millis(5);
        const LONG: Duration = Duration::from_secs(2);
        if self.reader.cursor.uncopied().is_some() {
            let head = server::head(&mut self.reader.conn).await?;
            self.read_up_to(&head, None, None).await?;
        }
        let (mut rows, mut flush_timer) = (self.reader.config.chunk_rows, BRIEF);
        while let Some(table) = self.reader.cursor.uncopied() {
            if self.copy_chunk(table, &mut rows, flush_timer).await? {
                flush_timer = (flush_timer / 2).max(BRIEF);
                continue;
            }
            if flush_timer < LONG && 2 * flush_timer >= LONG {
                let name = &self.reader.cursor.tables[table].name;
                tracing::warn!("the snapshot of {name} waits for commits, or for a pause if it has no primary key");
            }
            flush_timer = (2 * flush_timer).min(LONG);
            self.reader.emit(self.outlet).await?;
        }
        Ok(())
    }

    /// Returns false if the chunk must be selected again.
    async fn copy_chunk(&mut self, index: usize, rows: &mut usize, flush_timer: Duration) -> Attempt<bool> {
        let start = self.reader.binlog.offset().clone();
        let had_prepared = !self.reader.cursor.prepared.is_empty();
        let visible = wait_until_visible(&mut self.reader.conn, &start, flush_timer).await?;

        let Reader { conn, cursor, config, .. } = self.reader;
        let is_keyless = cursor.tables[index].key.is_empty();
        let mut chunk = Chunk::new(index);
        if is_keyless {
            conn.query_drop("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY").await?;
        } else {
            select(conn, &cursor.tables[index], *rows, &mut chunk).await?;
            *rows = (chunk.rows.len() + chunk.rows.len() / 8 + 1).min(config.chunk_rows);
            *rows = if chunk.end.is_some() { *rows } else { config.chunk_rows };
        }
        let end = server::head(conn).await?;

        let counted_before = if let Visible::AllBut { head, .. } = &visible { Some(head) } else { None };
        let transactions = self.read_up_to(&end, Some(&mut chunk), counted_before).await?;
        let saw_start = match visible {
            Visible::UpTo(offset) => offset >= start,
            Visible::AllBut { pending, ordered, .. } => pending == 0 || ordered && pending <= transactions,
        };
        let is_sound = saw_start && !had_prepared && !chunk.spoiled;

        let Reader { conn, cursor, batch, .. } = self.reader;
        let table = &mut cursor.tables[index];
        if is_keyless {
            if is_sound {
                copy_whole(conn, table, batch, self.outlet).await?;
            }
            conn.query_drop("COMMIT").await?;
        }
        if !is_sound {
            if is_keyless || had_prepared {
                tokio::time::sleep(flush_timer).await;
            }
            return Ok(false);
        }
        let Chunk { rows, overlay, end, .. } = chunk;
        let unchanged = rows.iter().filter(|row| overlay.is_empty() || !overlay.contains_key(&Key::of(table, row)));
        unchanged.chain(overlay.values().flatten()).try_for_each(|row| batch.push(table, RowKind::Insert, row, 0))?;
        table.copied = end.map_or(Copied::All, Copied::UpTo);
        self.reader.emit(self.outlet).await?;
        Ok(true)
    }

    /// Follows the binlog to `end`, and counts the transactions that begin before `counted_before`.
    async fn read_up_to(
        &mut self,
        end: &Offset,
        mut chunk: Option<&mut Chunk>,
        counted_before: Option<&Offset>,
    ) -> Attempt<u64> {
        let mut transactions = 0;
        while self.reader.binlog.offset() < end {
            let (kind, event) = self.reader.binlog.next().await?;
            let counts = || counted_before.is_some_and(|limit| self.reader.binlog.offset() <= limit);
            transactions += u64::from(kind == EventKind::Begin && counts());
            self.reader.apply(kind, &event, self.outlet).await?;
            if self.reader.undecided.is_full() || self.reader.batch.is_full() {
                self.decide(chunk.as_deref_mut()).await?;
                self.reader.emit(self.outlet).await?;
            }
        }
        self.decide(chunk).await?;
        Ok(transactions)
    }

    /// Passes on the changes to rows that are copied, and lays those in `chunk` over it. Later chunks will show the
    /// rest.
    async fn decide(&mut self, mut chunk: Option<&mut Chunk>) -> Attempt<()> {
        let Reader { conn, cursor, batch, undecided, config, .. } = self.reader;
        let mut changes = std::mem::take(undecided).changes;
        changes.sort_by_key(|change| change.table);
        for changes in changes.chunk_by_mut(|one, other| one.table == other.table) {
            let table = &cursor.tables[changes[0].table];
            let mut chunk = chunk.as_deref_mut().filter(|chunk| chunk.table == changes[0].table);
            let images = changes.iter().flat_map(|change| change.before.iter().chain(&change.after));
            let keys: Vec<Key> = images.map(|row| Key::of(table, row)).collect();
            let copied = match &table.copied {
                Copied::UpTo(last) => keys::are_up_to(conn, &keys, last).await?,
                Copied::Nothing | Copied::All => vec![false; keys.len()],
            };
            let in_chunk = match chunk.as_deref() {
                Some(Chunk { end: Some(end), .. }) => keys::are_up_to(conn, &keys, end).await?,
                other => vec![other.is_some(); keys.len()],
            };
            let mut places = keys.into_iter().zip(copied).zip(in_chunk);
            for change in changes {
                for (image, remains) in [(&mut change.before, false), (&mut change.after, true)] {
                    let Some(((key, false), in_chunk)) = image.as_ref().and_then(|_| places.next()) else { continue };
                    let row = image.take();
                    // The earlier run may have written this version, which no chunk will ever show. Adding and
                    // retracting it changes no result, and makes the sink rewrite every key that came of it.
                    if let Some(row) = row.as_ref().filter(|_| !remains && cursor.after_crash && config.is_changelog())
                    {
                        batch.push(table, RowKind::Insert, row, change.time)?;
                        batch.push(table, RowKind::Delete, row, change.time)?;
                    }
                    if let Some(chunk) = chunk.as_deref_mut().filter(|_| in_chunk) {
                        chunk.spoiled |= table.key.is_empty();
                        chunk.lay_over(key, row.filter(|_| remains));
                    }
                }
                batch.push_change(table, change.before.as_deref(), change.after.as_deref(), change.time)?;
            }
        }
        Ok(())
    }
}

/// Waits a little for everything before `start` to be visible. The caller judges the answer.
async fn wait_until_visible(conn: &mut Conn, start: &Offset, flush_timer: Duration) -> Attempt<Visible> {
    let began = Instant::now();
    loop {
        let visible = server::visible(conn).await?;
        let is_sure = match &visible {
            Visible::UpTo(offset) => offset >= start,
            Visible::AllBut { pending, .. } => *pending == 0,
        };
        if is_sure || began.elapsed() >= flush_timer {
            return Ok(visible);
        }
        tokio::time::sleep(flush_timer / 5).await;
    }
}

/// Selects up to `limit` rows after those that are copied, and fewer if they are large.
async fn select(conn: &mut Conn, table: &Table, limit: usize, chunk: &mut Chunk) -> Attempt<()> {
    let last = if let Copied::UpTo(last) = &table.copied { Some(last) } else { None };
    // Only a prepared statement gives floats with all their bits.
    let statement = conn.prep(keys::select_after(table, last, limit)).await?;
    let mut result = conn.exec_iter(&statement, ()).await?;
    let mut bytes = 0;
    while let Some(row) = result.next().await? {
        let row = cells(table, row)?;
        bytes += size_of_row(&row);
        let is_last = chunk.rows.len() + 1 == limit || bytes >= FULL_BYTES;
        chunk.end = is_last.then(|| Key::of(table, &row));
        chunk.rows.push(row);
        if is_last {
            break;
        }
    }
    result.drop_result().await?;
    Ok(conn.close(statement).await?)
}

/// Streams a table as the connection's transaction sees it. No position accounts for a part of it.
pub async fn copy_whole(conn: &mut Conn, table: &Table, batch: &mut BatchBuilder, outlet: &mut Outlet) -> Attempt<()> {
    let mut result = conn.exec_iter(table.select(), ()).await?;
    while let Some(row) = result.next().await? {
        batch.push(table, RowKind::Insert, &cells(table, row)?, 0)?;
        if batch.is_full() {
            outlet.send(batch.finish()?, None).await?;
        }
    }
    Ok(())
}

fn cells(table: &Table, row: Row) -> Result<OwnedRow> {
    let cells = row.unwrap().into_iter().zip(&table.fields).map(|(value, field)| {
        Cell::from_result(value, &field.column.kind).ok_or_else(|| {
            Error::checkpoint(format_args!("column `{}` of {} is no longer a decimal", field.column.name, table.name))
        })
    });
    cells.collect()
}
