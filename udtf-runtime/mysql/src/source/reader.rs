//! One connection's worth of reading: turns binlog events into batches, each with the cursor after it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use mysql_async::Conn;
use mysql_async::binlog::events::Event;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};
use udtf_connector::SourceBatch;
use udtf_state::SourcePosition;

use super::binlog::image::Layout;
use super::binlog::{Binlog, EventKind, Purpose, RowsKind};
use super::config::Config;
use super::cursor::Cursor;
use super::snapshot::PendingChanges;
use super::table::{Copied, Table, load_charsets};
use super::values::Cell;
use super::values::batch::BatchBuilder;
use super::values::json::JsonStyle;
use super::xa::Xa;
use super::{binlog, coverage, schema, server, xa};
use crate::client::{Attempt, Failure};

/// How often the position is reported while only other tables change.
const IDLE_REPORTS: Duration = Duration::from_millis(200);

/// The minimum time between two calls of [`coverage::check_server`] on one connection.
const COVERAGE_CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// Where batches go. It outlives connections.
pub struct Outlet {
    pub batches: mpsc::Sender<SourceBatch>,
    /// Where a new connection must go on. `None` while rows have gone out that no position accounts for.
    pub resume_at: Option<SourcePosition>,
}

impl Outlet {
    pub async fn send(&mut self, changes: Changes, position: Option<SourcePosition>) -> Result<()> {
        self.resume_at.clone_from(&position);
        self.batches.send(SourceBatch { changes, position }).await.map_err(|_| Error::internal("the job has ended"))
    }
}

/// What a table id stands for.
struct Mapping {
    /// The table map, to tell that the next one with this id says nothing new.
    bytes: Vec<u8>,
    /// An index into the cursor's tables.
    captured: Option<(usize, Layout)>,
    /// Decodes JSON in the default style. Set only if the cursor has mixed styles.
    default_style_layout: Option<Layout>,
}

pub struct Reader {
    pub config: Arc<Config>,
    pub conn: Conn,
    pub binlog: Binlog,
    pub cursor: Cursor,
    pub batch: BatchBuilder,
    pub undecided: PendingChanges,
    mappings: HashMap<u64, Mapping>,
    json_style: JsonStyle,
    statement_decoder: schema::StatementDecoder,
    /// Whether the last event left unfinished a transaction that has changed a captured table.
    in_transaction: bool,
    /// The XA transaction that the next prepare event is about.
    ended_xa: String,
    next_coverage_check: Instant,
}

impl Reader {
    pub async fn new(config: &Arc<Config>, mut conn: Conn, mut cursor: Cursor) -> Attempt<Self> {
        coverage::check_server(&mut conn, config, &cursor.tables).await?;
        load_charsets(&mut conn, &mut cursor.tables).await?;
        let json_style = choose_json_style(&mut conn, &mut cursor).await?;
        let binlog = Binlog::open(config, &cursor.at, Purpose::Follow).await?;
        cursor.at = binlog.position();
        schema::load_missing_attributes(&mut conn, config, &mut cursor.tables).await?;
        Ok(Self {
            config: Arc::clone(config),
            batch: BatchBuilder::new(config, server::zone_named(&cursor.time_zone)?),
            conn,
            binlog,
            cursor,
            undecided: PendingChanges::default(),
            mappings: HashMap::new(),
            json_style,
            statement_decoder: schema::StatementDecoder::default(),
            in_transaction: false,
            ended_xa: String::new(),
            next_coverage_check: Instant::now() + COVERAGE_CHECK_INTERVAL,
        })
    }

    /// Reads for ever. A batch ends when it is full, or when a transaction is complete and no more has arrived.
    pub async fn follow(&mut self, outlet: &mut Outlet) -> Attempt<std::convert::Infallible> {
        let mut reported = (self.binlog.offset().clone(), Instant::now());
        loop {
            let is_idle = self.batch.len() == 0 && reported.0 == *self.binlog.offset();
            let next = if self.in_transaction || is_idle && !self.config.heartbeat.is_zero() {
                Some(self.binlog.next().await)
            } else if is_idle {
                timeout_at(self.next_coverage_check, self.binlog.next()).await.ok()
            } else if self.batch.len() > 0 {
                self.binlog.next().now_or_never()
            } else if reported.1.elapsed() < IDLE_REPORTS {
                timeout_at(reported.1 + IDLE_REPORTS, self.binlog.next()).await.ok()
            } else {
                None
            };
            if let Some(next) = next {
                let (kind, event) = next?;
                self.apply(kind, &event, outlet).await?;
                if !self.batch.is_full() {
                    continue;
                }
            }
            self.emit(outlet).await?;
            // A server sends no heartbeat while it has writes of its own.
            self.check_coverage_if_due().await?;
            reported = (self.binlog.offset().clone(), Instant::now());
        }
    }

    async fn check_coverage_if_due(&mut self) -> Attempt<()> {
        if Instant::now() >= self.next_coverage_check {
            coverage::check_server(&mut self.conn, &self.config, &self.cursor.tables).await?;
            self.next_coverage_check = Instant::now() + COVERAGE_CHECK_INTERVAL;
        }
        Ok(())
    }

    pub async fn emit(&mut self, outlet: &mut Outlet) -> Result<()> {
        outlet.send(self.batch.finish()?, Some(self.cursor.store()?)).await
    }

    /// Takes one event. If that stops the job, what came before it is still delivered.
    pub async fn apply(&mut self, kind: EventKind, event: &Event, outlet: &mut Outlet) -> Attempt<()> {
        let rows_before = self.batch.len();
        let applied = self.interpret(kind, event).await;
        if let Err(Failure::Final(error)) = applied {
            if self.batch.len() == rows_before && self.undecided.is_empty() {
                self.emit(outlet).await?;
            }
            return Err(error.context(format_args!("after {}", self.cursor.at)).into());
        }
        self.cursor.at = self.binlog.position();
        applied
    }

    async fn interpret(&mut self, kind: EventKind, event: &Event) -> Attempt<()> {
        match kind {
            EventKind::Begin => self.cursor.transaction_matters = false,
            EventKind::TableMap => self.map_table(event).await?,
            EventKind::Rows(rows) => self.read_rows(rows, event)?,
            EventKind::PartialRows if mapping(&self.mappings, event)?.captured.is_some() => {
                return Err(Error::config("an update of a JSON column was logged as a difference")
                    .help("every writer needs binlog_row_value_options=''; then start over with --fresh")
                    .into());
            }
            EventKind::Statement => return self.read_statement(event).await,
            EventKind::XaPrepare if event.data().first() == Some(&1) => {
                // It was committed in one phase.
                self.cursor.settle(&self.ended_xa);
            }
            EventKind::Incident => {
                return Err(Error::checkpoint("the server reports that changes are missing from its binlog")
                    .help("empty the sink and start over with --fresh")
                    .into());
            }
            EventKind::Rotate => self.mappings.clear(),
            EventKind::Heartbeat => self.check_coverage_if_due().await?,
            _ => {}
        }
        let goes_on = matches!(kind, EventKind::TableMap | EventKind::Rows(_) | EventKind::PartialRows);
        self.in_transaction =
            self.cursor.transaction_matters && (goes_on || self.in_transaction && kind == EventKind::Other);
        Ok(())
    }

    async fn map_table(&mut self, event: &Event) -> Attempt<()> {
        if self.mappings.get(&binlog::table_id(event)).is_some_and(|known| known.bytes == event.data()) {
            return Ok(());
        }
        binlog::verify(event)?;
        let (name, map) = schema::mapped_table(event)?;
        let (mut captured, mut default_style_layout) = (None, None);
        if self.config.captures(&name) {
            if self.cursor.tables.iter().all(|table| table.name != name) {
                // It was created, and so empty, after the job began.
                let names = [name.clone()];
                let (mut new, _) = Table::describe(&mut self.conn, &self.config, &names).await?;
                server::check_logging(&mut self.conn, &self.config, &names).await?;
                schema::check_history(&mut self.conn, &self.config, &new, &self.cursor.at).await?;
                load_charsets(&mut self.conn, &mut new).await?;
                self.cursor.tables.append(&mut new);
            }
            if let Some(at) = self.cursor.tables.iter().position(|table| table.name == name) {
                let table = &self.cursor.tables[at];
                captured = Some((at, Layout::new(&map, table, self.json_style)?));
                if self.cursor.has_mixed_json_styles && table.reads_json() {
                    default_style_layout = Some(Layout::new(&map, table, JsonStyle::default())?);
                }
            }
        }
        self.mappings
            .insert(binlog::table_id(event), Mapping { bytes: event.data().to_vec(), captured, default_style_layout });
        Ok(())
    }

    fn read_rows(&mut self, kind: RowsKind, event: &Event) -> Result<()> {
        let Mapping { captured: Some((index, layout)), default_style_layout, .. } = mapping(&self.mappings, event)?
        else {
            return Ok(());
        };
        binlog::verify(event)?;
        let Cursor { tables, skip_rows, transaction_matters, .. } = &mut self.cursor;
        (tables[*index].has_rows, *transaction_matters) = (true, true);
        let (table, time) = (&tables[*index], event.header().timestamp());
        let mut push_change = |before: Option<&[Cell<'_>]>, after: Option<&[Cell<'_>]>| {
            if table.copied == Copied::All {
                return self.batch.push_change(table, before, after, time);
            }
            self.undecided.push(*index, before, after, time);
            Ok(())
        };
        let mut default_style_rows: Vec<Vec<Cell<'static>>> = Vec::new();
        if let Some(layout) = default_style_layout {
            layout.read(kind, event.data(), table, |before, _| {
                default_style_rows.extend(before.map(|row| row.iter().map(Cell::to_static).collect()));
                Ok(())
            })?;
        }
        let mut default_style_rows = default_style_rows.iter();
        layout.read(kind, event.data(), table, |before, after| {
            let default_style_row = default_style_rows.next().map(Vec::as_slice);
            if *skip_rows > 0 {
                *skip_rows -= 1;
                return Ok(());
            }
            // The row may have been yielded in either style. Inserting and retracting the other one changes no
            // result, and makes the sink delete every key that was derived from it.
            if default_style_row.is_some() && default_style_row != before {
                push_change(None, default_style_row)?;
                push_change(default_style_row, None)?;
            }
            push_change(before, after)
        })
    }

    async fn read_statement(&mut self, event: &Event) -> Attempt<()> {
        let text = binlog::statement_text(event)?;
        let xa = Xa::of(&text);
        let undoes_rows = match xa {
            Some(Xa::Rollback(id)) => self.cursor.prepared.contains(id),
            _ => text.starts_with("ROLLBACK") && self.cursor.transaction_matters,
        };
        if undoes_rows {
            return Err(Error::checkpoint(format_args!("\"{text}\" undid changes that the job has already passed on"))
                .help("empty the sink and start over with --fresh")
                .into());
        }
        match xa {
            Some(Xa::End(id)) => {
                id.clone_into(&mut self.ended_xa);
                self.cursor.prepare(id);
            }
            Some(Xa::Commit(id)) => {
                if !self.cursor.settle(id) {
                    Box::pin(self.read_prepared(id)).await?;
                }
            }
            Some(Xa::Rollback(id)) => drop(self.cursor.settle(id)),
            None if text == "BEGIN" || text == "COMMIT" => {}
            None => {
                let Self { conn, config, statement_decoder, cursor, binlog, .. } = self;
                schema::apply_statement(conn, config, statement_decoder, cursor, event, binlog.offset()).await?;
                // No statement is open, so each that follows brings its own maps.
                self.mappings.clear();
            }
        }
        self.in_transaction &= text.starts_with("SAVEPOINT");
        Ok(())
    }

    /// Goes back for the rows of an XA transaction that was prepared before the job's first position and commits
    /// now. It has held their locks ever since, so no change to them lies between.
    async fn read_prepared(&mut self, id: &str) -> Attempt<()> {
        let start = xa::beginning(&mut self.conn, &self.config, id, &self.cursor.at.offset).await?;
        let mut binlog = Binlog::open(&self.config, &start.into(), Purpose::LookAside).await?;
        while let (kind, event) = binlog.next().await?
            && kind != EventKind::XaPrepare
        {
            self.interpret(kind, &event).await?;
        }
        self.cursor.settle(id);
        Ok(())
    }
}

/// A job keeps the style that it started with when the server is upgraded, so that a retraction equals its insert.
async fn choose_json_style(conn: &mut Conn, cursor: &mut Cursor) -> Attempt<JsonStyle> {
    let server_style = JsonStyle::detect(conn).await?;
    let job_style = *cursor.json_style.get_or_insert(server_style);
    let will_select_json = |table: &&Table| table.copied != Copied::All && table.reads_json();
    match cursor.tables.iter().find(will_select_json) {
        Some(Table { name, .. }) if job_style != server_style => Err(Error::checkpoint(format_args!(
            "the server's version changed during the snapshot of {name}, and it now prints JSON differently"
        ))
        .help("empty the sink and start over with --fresh")
        .into()),
        _ => Ok(job_style),
    }
}

fn mapping<'a>(mappings: &'a HashMap<u64, Mapping>, rows: &Event) -> Result<&'a Mapping> {
    let unmapped =
        || Error::checkpoint("rows came without their table map").help("start at the beginning of a transaction");
    mappings.get(&binlog::table_id(rows)).ok_or_else(unmapped)
}
