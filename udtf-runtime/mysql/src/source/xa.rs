//! XA transactions, whose rows are logged when they are prepared and count from when they commit.

use std::sync::Arc;

use mysql_async::Conn;
use udtf_common::Error;

use super::binlog::position::Offset;
use super::binlog::{Binlog, EventKind, Purpose};
use super::config::Config;
use super::{binlog, server};
use crate::client::Attempt;

/// A statement about an XA transaction, with its id as the binlog spells it.
#[derive(PartialEq)]
pub enum Xa<'a> {
    /// Its rows have been logged, and a prepare event follows.
    End(&'a str),
    Commit(&'a str),
    Rollback(&'a str),
}

impl<'a> Xa<'a> {
    pub fn of(statement: &'a str) -> Option<Self> {
        match statement.strip_prefix("XA ")?.split_once(' ')? {
            ("END", id) => Some(Self::End(id)),
            ("COMMIT", id) => Some(Self::Commit(id)),
            ("ROLLBACK", id) => Some(Self::Rollback(id)),
            _ => None,
        }
    }
}

/// Where the last transaction called `id` before `commit` begins.
pub async fn beginning(conn: &mut Conn, config: &Arc<Config>, id: &str, commit: &Offset) -> Attempt<Offset> {
    let mut end = commit.clone();
    let files = server::files(conn).await?.into_iter().map(Offset::start_of).filter(|start| start <= commit);
    for start in files.rev() {
        let mut binlog = Binlog::open(config, &start.clone().into(), Purpose::LookAside).await?;
        let (mut begun, mut found) = (start.clone(), None);
        while *binlog.offset() < end {
            let before = binlog.offset().clone();
            match binlog.next().await? {
                (EventKind::Begin, _) => begun = before,
                (EventKind::Statement, event) if Xa::of(&binlog::statement_text(&event)?) == Some(Xa::End(id)) => {
                    found = Some(begun.clone());
                }
                _ => {}
            }
        }
        if let Some(found) = found {
            return Ok(found);
        }
        end = start;
    }
    Err(Error::checkpoint(format_args!(
        "the XA transaction {id} has committed, but its rows are no longer in the binlog"
    ))
    .help("empty the sink and start over with --fresh")
    .into())
}
