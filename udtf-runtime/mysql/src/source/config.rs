//! The options of a `mysql-cdc` table.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::time::Duration;

use arrow::datatypes::SchemaRef;
use chrono_tz::Tz;
use regex::{Regex, RegexBuilder};
use udtf_common::options::{OptionValue, Options, one_of};
use udtf_common::{Error, Result};
use udtf_connector::{Column, TableSpec};
use udtf_core::types::TypeKind;

use super::binlog::position::{Offset, Position};
use super::table::Field;
use super::values::can_read;
use crate::catalog;
use crate::catalog::{Collation, Kind, TableName};
use crate::client::{DEFAULT_PORT, Endpoint};
use crate::url::{Session, apply_properties};

/// Options that tune Flink's own reader.
const INERT: &[&str] = &[
    "chunk-key.even-distribution.factor.lower-bound",
    "chunk-key.even-distribution.factor.upper-bound",
    "connection.pool.size",
    "scan.incremental.close-idle-reader.enabled",
    "scan.incremental.snapshot.backfill.skip",
    "scan.incremental.snapshot.chunk.key-column",
    "scan.incremental.snapshot.enabled",
    "scan.incremental.snapshot.unbounded-chunk-first.enabled",
    "scan.snapshot.fetch.size",
    "use.legacy.json.format",
];

pub struct Config {
    pub name: String,
    pub columns: Vec<Column>,
    pub primary_key: Vec<usize>,
    pub schema: SchemaRef,
    pub endpoint: Endpoint,
    pub databases: Pattern,
    pub tables: Pattern,
    pub server_id: u32,
    pub server_zone: Option<String>,
    pub local_zone: Tz,
    pub startup: Startup,
    pub skip_rows: u64,
    pub chunk_rows: usize,
    pub heartbeat: Duration,
    pub longest_outage: Duration,
    pub append_only: bool,
    pub ignore_cascades: bool,
    inert: Vec<String>,
    session: Session,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Startup {
    Initial,
    Snapshot,
    Earliest,
    Latest,
    At(Position),
    AfterGtids(String),
    Since { millis: u64 },
}

impl Config {
    pub fn new(table: &TableSpec) -> Result<Self> {
        let options = &table.options;
        table.columns.iter().try_for_each(|column| Metadata::of(column).map(drop))?;
        let mut endpoint = Endpoint::new(options.require("hostname")?, options.get("port")?.unwrap_or(DEFAULT_PORT));
        endpoint.user = Some(options.require("username")?);
        endpoint.password = Some(options.require("password")?);
        endpoint.connect_timeout = options.get("connect.timeout")?.unwrap_or(endpoint.connect_timeout);
        let retries: u32 = options.get("connect.max-retries")?.unwrap_or(3);

        let (mut properties, mut inert) = (Vec::new(), Vec::new());
        for key in options.keys() {
            if let Some(name) = key.strip_prefix("jdbc.properties.") {
                properties.push((name.to_owned(), options.require(key)?));
            } else if key == "debezium.database.ssl.mode" {
                properties.push(("sslMode".to_owned(), options.require(key)?));
            } else if key.starts_with("debezium.") || INERT.contains(&key) {
                options.require::<String>(key)?;
                inert.push(udtf_common::secrets::mask_key(key).into_owned());
            }
        }
        let session = apply_properties(&mut endpoint, properties)
            .map_err(|problem| Error::config(format_args!("table `{}` {problem}", table.name)))?;

        let startup = startup(options)?;
        let skip_rows = match startup {
            Startup::At(_) => options.get("scan.startup.specific-offset.skip-rows")?,
            _ => None,
        };
        Ok(Self {
            name: table.name.clone(),
            columns: table.columns.clone(),
            primary_key: table.primary_key.clone(),
            schema: table.schema(),
            databases: options.require("database-name")?,
            tables: options.require("table-name")?,
            server_id: options.get("server-id")?.map_or_else(Self::random_server_id, |ServerId(id)| id),
            server_zone: options.get("server-time-zone")?.map(|ZoneName(name)| name),
            local_zone: table.settings.time_zone,
            startup,
            skip_rows: skip_rows.unwrap_or(0),
            chunk_rows: options.get("scan.incremental.snapshot.chunk.size")?.map_or(8096, NonZeroUsize::get),
            heartbeat: options.get("heartbeat.interval")?.unwrap_or(Duration::from_secs(30)),
            longest_outage: endpoint.connect_timeout.saturating_mul(retries),
            append_only: options.get("scan.read-changelog-as-append-only.enabled")?.unwrap_or(false),
            ignore_cascades: options.get("scan.ignore-foreign-key-actions")?.unwrap_or(false),
            endpoint,
            inert,
            session,
        })
    }

    /// From a range so wide that no two jobs meet, and above the ids that people choose.
    pub fn random_server_id() -> u32 {
        rand::random_range(1 << 24..1 << 31)
    }

    pub fn is_changelog(&self) -> bool {
        self.startup != Startup::Snapshot && !self.append_only
    }

    pub fn captures(&self, name: &TableName) -> bool {
        let is_system = ["information_schema", "mysql", "performance_schema", "sys"].contains(&name.database.as_str());
        !is_system && self.databases.matches(&name.database) && self.tables.matches(&name.table)
    }

    pub fn mention_inert_options(&self) {
        self.inert.iter().for_each(|key| tracing::warn!("'{key}' of table `{}` has no effect here", self.name));
        self.session.mention_unknown_properties();
    }
}

fn startup(options: &Options) -> Result<Startup> {
    #[derive(Clone)]
    enum Mode {
        Plain(Startup),
        SpecificOffset,
        Timestamp,
    }
    impl OptionValue for Mode {
        fn parse(text: &str) -> Result<Self, String> {
            let modes = [
                ("initial", Self::Plain(Startup::Initial)),
                ("snapshot", Self::Plain(Startup::Snapshot)),
                ("earliest-offset", Self::Plain(Startup::Earliest)),
                ("latest-offset", Self::Plain(Startup::Latest)),
                ("specific-offset", Self::SpecificOffset),
                ("timestamp", Self::Timestamp),
            ];
            one_of(text, &modes)
        }
    }
    Ok(match options.get("scan.startup.mode")?.unwrap_or(Mode::Plain(Startup::Initial)) {
        Mode::Plain(startup) => startup,
        Mode::Timestamp => Startup::Since { millis: options.require("scan.startup.timestamp-millis")? },
        Mode::SpecificOffset => {
            let key = |name| format!("scan.startup.specific-offset.{name}");
            match (options.get::<String>(&key("file"))?, options.get(&key("gtid-set"))?) {
                (None, Some(gtids)) => Startup::AfterGtids(gtids),
                _ => Startup::At(Position {
                    offset: Offset { file: options.require(&key("file"))?, byte: options.require(&key("pos"))? },
                    events: options.get(&key("skip-events"))?.unwrap_or(0),
                    file_identity: None,
                }),
            }
        }
    })
}

/// A regular expression for a whole name, in any letter case.
pub struct Pattern {
    pub text: String,
    regex: Regex,
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        name == self.text || self.regex.is_match(name)
    }

    /// Whether `name` is just what was written, so that no other is meant.
    pub fn spells(&self, name: &str) -> bool {
        catalog::same_name(&self.text, name)
    }
}

impl OptionValue for Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        let regex = RegexBuilder::new(&format!("^(?:{text})$")).case_insensitive(true).build();
        Ok(Self { text: text.to_owned(), regex: regex.map_err(|_| "a regular expression")? })
    }
}

struct ServerId(u32);

impl OptionValue for ServerId {
    fn parse(text: &str) -> Result<Self, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (u32::parse(first), u32::parse(last)) {
            (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Self(first)),
            _ => Err("a number such as '5400' or a range such as '5400-5408'".to_owned()),
        }
    }
}

/// A zone as Arrow names it, which unlike `chrono_tz` knows offsets such as `+05:30`.
struct ZoneName(String);

impl OptionValue for ZoneName {
    fn parse(text: &str) -> Result<Self, String> {
        let offset = text.trim().trim_start_matches("GMT").trim_start_matches("UTC");
        match Tz::parse(text) {
            Ok(zone) => Ok(Self(zone.name().to_owned())),
            Err(expected) => {
                offset.parse::<arrow::array::timezone::Tz>().map(|_| Self(offset.to_owned())).or(Err(expected))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Metadata {
    DatabaseName,
    TableName,
    OperationTime,
    RowKind,
}

impl Metadata {
    pub fn of(column: &Column) -> Result<Option<Self>> {
        let Some(key) = &column.metadata else { return Ok(None) };
        let keys = [
            ("database_name", Self::DatabaseName),
            ("table_name", Self::TableName),
            ("op_ts", Self::OperationTime),
            ("row_kind", Self::RowKind),
        ];
        let metadata = one_of(key, &keys).map_err(|expected| {
            Error::config(format_args!("the metadata key of column `{}` must be {expected}, not '{key}'", column.name))
        })?;
        if !can_read(&metadata.field().column.kind, &column.ty.kind) {
            let expected = if metadata == Self::OperationTime { TypeKind::TimestampLtz(3) } else { TypeKind::STRING };
            return Err(Error::config(format_args!("the metadata '{key}' is a {expected}, not a {}", column.ty)));
        }
        Ok(Some(metadata))
    }

    /// Whether a row's retraction has the value that its insert had.
    pub fn is_repeatable(self) -> bool {
        matches!(self, Self::DatabaseName | Self::TableName)
    }

    /// A column that could hold it.
    pub fn field(self) -> &'static Field {
        fn field(kind: Kind) -> Field {
            let (name, type_name) = Default::default();
            catalog::Column { name, ordinal: 0, type_name, kind, nullable: false }.into()
        }
        static TIME: LazyLock<Field> = LazyLock::new(|| field(Kind::Timestamp { precision: 3 }));
        static TEXT: LazyLock<Field> = LazyLock::new(|| {
            let collation = Collation { charset: "utf8mb4".to_owned(), name: "utf8mb4_bin".to_owned() };
            field(Kind::Text { collation, length: 64, fixed: false })
        });
        if self == Self::OperationTime { &TIME } else { &TEXT }
    }
}
