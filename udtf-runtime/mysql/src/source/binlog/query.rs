//! Query events: the bytes of a statement, and the settings of the session that ran it.

use bytes::Buf;
use mysql_async::binlog::EventType;
use mysql_async::binlog::events::{Event, ExecuteLoadQueryEvent, QueryEvent};
use mysql_common::binlog::BinlogCtx;
use mysql_common::io::ParseBuf;
use udtf_common::Result;

use super::{COMPRESSED_QUERY, damaged, image};
use crate::client::is_mariadb;
use crate::source::statement::{Dialect, SqlMode};

pub struct Query {
    pub database: String,
    /// In the client's character set.
    pub text: Vec<u8>,
    status_variables: Vec<u8>,
    error_code: u16,
}

/// What a query event records about the session and the outcome of its statement.
#[derive(Default)]
pub struct QueryStatus {
    pub dialect: Dialect,
    /// The collation ids of `character_set_client` and `collation_connection`.
    pub collation_ids: Option<(u16, u16)>,
    /// The collation id of MySQL's `default_collation_for_utf8mb4`.
    pub utf8mb4_collation_id: Option<u16>,
    /// True if MariaDB's `character_set_collations` replaced the default collation of a character set.
    pub overrides_default_collations: bool,
    pub explicit_defaults_for_timestamp: bool,
    /// The databases that MySQL opened for the statement, through views, triggers and stored functions too.
    pub accessed_databases: Option<Vec<String>>,
    /// True for the start and the rollback of an `ALTER` under MariaDB's `binlog_alter_two_phase`.
    pub is_uncommitted_alter: bool,
    pub uses_temporary_table: bool,
    pub has_failed: bool,
}

impl Query {
    /// Reads an event of kind [`super::EventKind::Statement`].
    pub fn read(event: &Event) -> Result<Self> {
        let raw_type = event.header().event_type_raw();
        if raw_type == EventType::EXECUTE_LOAD_QUERY_EVENT as u8 {
            let load: ExecuteLoadQueryEvent<'_> = event.read_event().map_err(damaged)?;
            return Ok(Self {
                database: load.schema().into(),
                text: load.query_raw().to_vec(),
                status_variables: load.status_vars_raw().to_vec(),
                error_code: load.error_code(),
            });
        }
        let context = BinlogCtx::new(event.data().len() + 19, event.fde(), EventType::QUERY_EVENT as u8);
        let query: QueryEvent<'_> = ParseBuf(event.data()).parse(context).map_err(damaged)?;
        let text = match raw_type {
            COMPRESSED_QUERY => image::inflate(query.query_raw()).ok_or_else(|| damaged("bad zlib data"))?,
            _ => query.query_raw().to_vec(),
        };
        let status_variables = query.status_vars_raw().to_vec();
        Ok(Self { database: query.schema().into(), text, status_variables, error_code: query.error_code() })
    }

    pub fn parse_status(&self, event: &Event) -> QueryStatus {
        const THREAD_SPECIFIC_FLAG: u16 = 4;
        let (major, minor, patch) = event.fde().split_version();
        let mut status = QueryStatus {
            dialect: Dialect {
                sql_mode: SqlMode::default(),
                is_mariadb: is_mariadb(&event.fde().server_version()),
                server_version: u32::from(major) * 10_000 + u32::from(minor) * 100 + u32::from(patch),
            },
            uses_temporary_table: event.header().flags_raw() & THREAD_SPECIFIC_FLAG != 0,
            has_failed: self.error_code != 0,
            ..QueryStatus::default()
        };
        let mut input = self.status_variables.as_slice();
        while status.read_variable(&mut input).is_some() {}
        status
    }
}

impl QueryStatus {
    /// Returns `None` at the end of `input` or at an unknown code, which servers write after the older codes.
    /// `mysql_common` has a reader too, which stops before MariaDB's codes.
    fn read_variable(&mut self, input: &mut &[u8]) -> Option<()> {
        const MARIADB_EXPLICIT_DEFAULTS_FLAG: u32 = 1 << 24;
        const START_OR_ROLLBACK_ALTER_FLAGS: u8 = 2 | 8;
        const COMMIT_OR_ROLLBACK_ALTER_FLAGS: u8 = 4 | 8;
        const MAX_ACCESSED_DATABASES: u8 = 16;
        let skipped_length = match input.try_get_u8().ok()? {
            0 => {
                let flags = input.try_get_u32_le().ok()?;
                self.explicit_defaults_for_timestamp =
                    self.dialect.is_mariadb && flags & MARIADB_EXPLICIT_DEFAULTS_FLAG != 0;
                0
            }
            1 => {
                self.dialect.sql_mode = SqlMode(input.try_get_u64_le().ok()?);
                0
            }
            4 => {
                self.collation_ids = Some((input.try_get_u16_le().ok()?, input.try_get_u16_le().ok()?));
                2
            }
            12 => {
                let count = input.try_get_u8().ok()?;
                if (1..=MAX_ACCESSED_DATABASES).contains(&count) {
                    let names = (0..count).map(|_| {
                        let name = input.split_off(..=input.iter().position(|&byte| byte == 0)?)?;
                        Some(String::from_utf8_lossy(name).trim_end_matches('\0').to_owned())
                    });
                    self.accessed_databases = Some(names.collect::<Option<_>>()?);
                }
                0
            }
            16 => {
                self.explicit_defaults_for_timestamp = input.try_get_u8().ok()? != 0;
                0
            }
            18 => {
                self.utf8mb4_collation_id = Some(input.try_get_u16_le().ok()?);
                0
            }
            130 => {
                let flags = input.try_get_u8().ok()?;
                self.is_uncommitted_alter = flags & START_OR_ROLLBACK_ALTER_FLAGS != 0;
                if flags & COMMIT_OR_ROLLBACK_ALTER_FLAGS == 0 { 0 } else { 8 }
            }
            131 => {
                let count = input.try_get_u8().ok()?;
                self.overrides_default_collations = count > 0;
                4 * usize::from(count)
            }
            // The time zone and the catalog.
            5 | 6 => input.try_get_u8().ok()?.into(),
            // The invoker's user and host.
            11 => {
                let user_length = input.try_get_u8().ok()?;
                input.split_off(..usize::from(user_length))?;
                input.try_get_u8().ok()?.into()
            }
            19 | 20 => 1,
            7 | 8 => 2,
            13 | 128 => 3,
            3 | 10 => 4,
            9 | 17 | 129 => 8,
            _ => return None,
        };
        input.split_off(..skipped_length).map(drop)
    }
}
