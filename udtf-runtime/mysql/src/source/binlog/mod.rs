//! The binlog as a stream of events, with a position from which it can be opened again.

pub mod image;
pub mod position;
pub mod query;

use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use mysql_async::binlog::BinlogChecksumAlg;
use mysql_async::binlog::events::{Event, RotateEvent};
use mysql_async::prelude::Queryable;
use mysql_async::{BinlogStream, BinlogStreamRequest, Sid};
use position::{FileIdentity, Offset, Position};
use query::Query;
use udtf_common::{Error, Result};

use super::config::Config;
use crate::client::{Attempt, Failure, code, server_code, within};

/// The shape of a rows event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RowsKind {
    pub has_before: bool,
    pub has_after: bool,
    has_extra_data: bool,
    compressed: bool,
}

/// The types of event that matter here. `mysql_common` does not know MariaDB's, from 160 on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    /// The GTID, real or anonymous, that every transaction begins with.
    Begin,
    Commit,
    XaPrepare,
    Statement,
    TableMap,
    Rows(RowsKind),
    PartialRows,
    CompressedTransaction,
    Incident,
    Rotate,
    Format,
    Heartbeat,
    Other,
}

const COMPRESSED_QUERY: u8 = 165;

impl EventKind {
    pub fn of(event: &Event) -> Self {
        // Each family is a write, an update and a delete.
        let rows = |nth: u8, has_extra_data, compressed| {
            Self::Rows(RowsKind { has_before: nth > 0, has_after: nth < 2, has_extra_data, compressed })
        };
        match event.header().event_type_raw() {
            2 | 18 | COMPRESSED_QUERY => Self::Statement,
            4 => Self::Rotate,
            15 => Self::Format,
            16 => Self::Commit,
            19 => Self::TableMap,
            raw @ 23..=25 => rows(raw - 23, false, false),
            26 => Self::Incident,
            27 | 41 => Self::Heartbeat,
            raw @ 30..=32 => rows(raw - 30, true, false),
            33 | 34 | 42 | 162 => Self::Begin,
            38 => Self::XaPrepare,
            39 => Self::PartialRows,
            40 => Self::CompressedTransaction,
            raw @ 166..=168 => rows(raw - 166, false, true),
            raw @ 169..=171 => rows(raw - 169, true, true),
            _ => Self::Other,
        }
    }
}

/// The number that ties a rows event to its table map.
pub fn table_id(event: &Event) -> u64 {
    event.data().iter().take(6).rev().fold(0, |id, &byte| id << 8 | u64::from(byte))
}

/// Returns the text of an [`EventKind::Statement`] as UTF-8, which suffices to recognize transaction control.
pub fn statement_text(event: &Event) -> Result<String> {
    Ok(String::from_utf8_lossy(&Query::read(event)?.text).into_owned())
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::data(format_args!("the binlog is damaged: {cause}"))
}

/// Why a binlog is opened. A server keeps one connection for each server id, so a look ahead or back takes another.
#[derive(Clone, Copy)]
pub enum Purpose {
    Follow,
    LookAside,
}

pub struct Binlog {
    config: Arc<Config>,
    events: BinlogStream,
    at: Position,
    /// Events that were read before this connection and must be passed again.
    repeats: u64,
    /// Between a table map and the last rows event that needs it.
    in_statement: bool,
    /// The end of the compressed transaction whose events are being read.
    in_compressed: Option<u32>,
}

impl Binlog {
    pub async fn open(config: &Arc<Config>, from: &Position, purpose: Purpose) -> Attempt<Self> {
        if from.offset.byte > u32::MAX.into() {
            return Err(Error::config(format_args!(
                "a server cannot send its binlog from {from}, which is past 4 GiB"
            ))
            .help("start over with --fresh")
            .into());
        }
        let request = BinlogStreamRequest::new(match purpose {
            Purpose::Follow => config.server_id,
            Purpose::LookAside => Config::random_server_id(),
        });
        let request = request.with_filename(from.offset.file.as_bytes()).with_pos(from.offset.byte);
        let mut this = Self::request(config, request, None, Position { events: 0, ..from.clone() }).await?;
        // The server first names the file, as it was asked for, and then describes it.
        this.receive().await?;
        this.next().await?;
        this.repeats = from.events;
        if from.file_identity.is_some_and(|identity| Some(identity) != this.at.file_identity) {
            return Err(Error::checkpoint(format_args!(
                "{} is not the file that the checkpoint was taken in",
                from.offset.file
            ))
            .help("this is another server, or its binlog was reset; start over with --fresh")
            .into());
        }
        Ok(this)
    }

    /// Opens the binlog in the first file that holds a transaction outside `gtids`. The server leaves out the others,
    /// and stops at the end.
    pub async fn open_after_gtids(config: &Arc<Config>, gtids: &str, mariadb: bool, files: &[String]) -> Attempt<Self> {
        let mut request = BinlogStreamRequest::new(Config::random_server_id()).with_non_blocking();
        if !mariadb {
            let parsed: Result<Vec<Sid<'_>>, _> = gtids.split(',').map(|part| part.trim().parse()).collect();
            let sids = parsed.map_err(|cause| Error::config(format_args!("'{gtids}' is no GTID set: {cause}")))?;
            request = request.with_gtid().with_gtid_set(sids);
        }
        let unknown = Offset::start_of(format!("the transactions after {gtids}")).into();
        let mut this = Self::request(config, request, mariadb.then_some(gtids), unknown).await?;
        // Until the file is described, the client cannot tell a checksum from the end of this name.
        let rotation = this.receive().await?.ok_or_else(closed)?;
        let named = rotation.data().get(8..).unwrap_or_default();
        let file = files.iter().rfind(|file| named.starts_with(file.as_bytes()));
        this.at = Offset::start_of(file.ok_or_else(|| damaged("it begins with no file name"))?.clone()).into();
        Ok(this)
    }

    async fn request(
        config: &Arc<Config>,
        request: BinlogStreamRequest<'_>,
        mariadb_gtids: Option<&str>,
        at: Position,
    ) -> Attempt<Self> {
        let period = config.heartbeat.as_nanos();
        let setup = format!(
            "@master_heartbeat_period = {period}, @source_heartbeat_period = {period}, @mariadb_slave_capability = 4"
        );
        let mut conn = config.endpoint.connect(&setup).await?;
        if let Some(gtids) = mariadb_gtids {
            conn.exec_drop("SET @slave_connect_state = ?", (gtids,)).await?;
        }
        let events = conn.get_binlog_stream(request).await.map_err(|error| explain(error, &at))?;
        Ok(Self { config: Arc::clone(config), events, at, repeats: 0, in_statement: false, in_compressed: None })
    }

    /// Just after the last event that [`Self::next`] returned.
    pub fn position(&self) -> Position {
        Position { events: self.at.events + self.repeats, ..self.at.clone() }
    }

    /// The last boundary between statements.
    pub fn offset(&self) -> &Offset {
        &self.at.offset
    }

    /// The next event. Of those before the position it was opened at, only table maps are returned. Cancel-safe.
    pub async fn next(&mut self) -> Attempt<(EventKind, Event)> {
        self.next_until_end().await?.ok_or_else(closed)
    }

    pub async fn next_until_end(&mut self) -> Attempt<Option<(EventKind, Event)>> {
        while let Some(event) = self.receive().await? {
            let kind = EventKind::of(&event);
            let counts = !matches!(kind, EventKind::Heartbeat | EventKind::Rotate | EventKind::Format);
            let is_repeat = counts && self.repeats > 0;
            self.repeats -= u64::from(is_repeat);
            self.at.events += u64::from(counts);
            self.advance(kind, &event)?;
            if !is_repeat || kind == EventKind::TableMap {
                return Ok(Some((kind, event)));
            }
        }
        Ok(None)
    }

    async fn receive(&mut self) -> Attempt<Option<Event>> {
        // A timer for each event would cost more than reading it.
        if let Some(ready) = self.events.next().now_or_never() {
            return ready.transpose().map_err(|error| explain(error, &self.at));
        }
        let heartbeat = self.config.heartbeat;
        let flush_timer = if heartbeat.is_zero() { Duration::MAX } else { 2 * heartbeat + Duration::from_secs(5) };
        within(flush_timer, async { self.events.next().await.transpose().map_err(|error| explain(error, &self.at)) })
            .await
    }

    fn advance(&mut self, kind: EventKind, event: &Event) -> Result<()> {
        let header = event.header();
        let mut end = header.log_pos();
        match kind {
            // The client library hides a failure to expand a transaction.
            EventKind::Begin | EventKind::Rotate | EventKind::Heartbeat if self.in_compressed.is_some() => {
                return Err(damaged(format_args!("the compressed transaction at {} cannot be expanded", self.at)));
            }
            EventKind::Heartbeat => return Ok(()),
            EventKind::Rotate => {
                let rotation: RotateEvent<'_> = event.read_event().map_err(damaged)?;
                self.at = Offset::start_of(rotation.name().into()).into();
                return Ok(());
            }
            EventKind::Format => {
                self.at.file_identity =
                    Some(FileIdentity { server_id: header.server_id(), created: header.timestamp() });
            }
            EventKind::TableMap => self.in_statement = true,
            EventKind::Rows(_) | EventKind::PartialRows => {
                let is_last = event.data().get(6).is_some_and(|flags| flags & 1 == 1);
                self.in_statement = !is_last;
            }
            EventKind::CompressedTransaction => self.in_compressed = Some(end),
            EventKind::Commit | EventKind::XaPrepare => {
                self.in_statement = false;
                end = self.in_compressed.take().unwrap_or(end);
            }
            EventKind::Statement => {
                self.in_statement = false;
                if self.in_compressed.is_some() && statement_text(event)? == "COMMIT" {
                    end = self.in_compressed.take().unwrap_or(end);
                }
            }
            EventKind::Begin | EventKind::Incident | EventKind::Other => {}
        }
        if end != 0 && !self.in_statement && self.in_compressed.is_none() {
            // Events carry only the low 32 bits of their end.
            self.at.offset.byte += u64::from(end.wrapping_sub(self.at.offset.byte as u32));
            self.at.events = 0;
        }
        Ok(())
    }
}

/// Fails if the event has a checksum and does not match it.
pub fn verify(event: &Event) -> Result<()> {
    let stored = event.checksum().filter(|_| event.footer().get_checksum_enabled()).map(u32::from_le_bytes);
    match stored {
        Some(stored) if stored != event.calc_checksum(BinlogChecksumAlg::BINLOG_CHECKSUM_ALG_CRC32) => {
            Err(damaged("an event does not match its checksum"))
        }
        _ => Ok(()),
    }
}

fn closed() -> Failure {
    Failure::Transient(Error::io("the server has closed the binlog"))
}

fn explain(error: mysql_async::Error, at: &Position) -> Failure {
    let help = match server_code(&error) {
        Some(code::ACCESS_DENIED | code::NEEDS_PRIVILEGE) => Some("the account needs the REPLICATION SLAVE privilege"),
        Some(code::BINLOG_UNREADABLE) if error.to_string().contains("same server_") => {
            Some("give each job its own 'server-id', or leave the option out")
        }
        Some(code::BINLOG_UNREADABLE) => Some(
            "if the file was purged, changes are lost: empty the sink, start over with --fresh, and keep the binlog \
             longer (binlog_expire_logs_seconds)",
        ),
        _ => None,
    };
    Failure::from(error).map(|error| {
        let error = error.context(format_args!("cannot read the binlog at {at}"));
        help.into_iter().fold(error, Error::help)
    })
}
