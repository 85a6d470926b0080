//! What `SET` changes.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use chrono_tz::Tz;
use udtf_core::host::OnError;

use crate::error::Result;
use crate::options::{OptionValue, Property, one_of};

/// The settings in force for a statement.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Unset, bounded jobs use every core.
    pub parallelism: Option<NonZeroUsize>,
    pub time_zone: Tz,
    pub job_parameters: BTreeMap<String, String>,
    pub job_name: Option<String>,
    pub checkpoint_interval: Option<Duration>,
    pub runtime_mode: RuntimeMode,
    pub on_error: OnError,
    pub upsert_materialize: UpsertMaterialize,
    pub not_null_enforcer: NotNullEnforcer,
    /// Whether a script waits for an endless `INSERT` before its next statement.
    pub dml_sync: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuntimeMode {
    Streaming,
    /// Refuses input that never ends.
    Batch,
}

/// When a keyed sink keeps the rows that share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpsertMaterialize {
    Auto,
    Force,
    None,
}

/// What becomes of a row with NULL in a sink's `NOT NULL` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotNullEnforcer {
    Error,
    Drop,
}

type Setter = fn(&mut Settings, &Property) -> Result<()>;

const KEYS: &[(&str, Setter)] = &[
    ("execution.checkpointing.interval", |s, p| p.parse().map(|value| s.checkpoint_interval = Some(value))),
    ("execution.runtime-mode", |s, p| p.parse().map(|value| s.runtime_mode = value)),
    ("parallelism.default", |s, p| p.parse().map(|Parallelism(value)| s.parallelism = value)),
    ("pipeline.global-job-parameters", |s, p| p.with_environment()?.parse().map(|value| s.job_parameters = value)),
    ("pipeline.name", |s, p| p.parse().map(|value| s.job_name = Some(value))),
    ("table.dml-sync", |s, p| p.parse().map(|value| s.dml_sync = value)),
    ("table.exec.function.on-error", |s, p| p.parse().map(|value| s.on_error = value)),
    ("table.exec.resource.default-parallelism", |s, p| p.parse().map(|Parallelism(value)| s.parallelism = value)),
    ("table.exec.sink.not-null-enforcer", |s, p| p.parse().map(|value| s.not_null_enforcer = value)),
    ("table.exec.sink.upsert-materialize", |s, p| p.parse().map(|value| s.upsert_materialize = value)),
    ("table.local-time-zone", |s, p| {
        if p.value == "default" { Ok(local_zone()) } else { p.parse() }.map(|value| s.time_zone = value)
    }),
];

impl Settings {
    /// The keys that have an effect.
    pub fn keys() -> impl Iterator<Item = &'static str> {
        KEYS.iter().map(|(key, _)| *key)
    }

    /// The defaults, changed by each of `properties` in turn. Keys without an effect are passed over.
    pub fn with<'a>(properties: impl IntoIterator<Item = &'a Property>) -> Result<Self> {
        let mut settings = Self::default();
        for property in properties {
            if let Some((_, set)) = KEYS.iter().find(|(key, _)| *key == property.key) {
                set(&mut settings, property)?;
            }
        }
        Ok(settings)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            parallelism: None,
            time_zone: local_zone(),
            job_parameters: BTreeMap::new(),
            job_name: None,
            checkpoint_interval: None,
            runtime_mode: RuntimeMode::Streaming,
            on_error: OnError::Fail,
            upsert_materialize: UpsertMaterialize::Auto,
            not_null_enforcer: NotNullEnforcer::Error,
            dml_sync: false,
        }
    }
}

fn local_zone() -> Tz {
    let name = std::env::var("TZ").ok().or_else(|| iana_time_zone::get_timezone().ok());
    name.and_then(|name| name.trim_start_matches(':').parse().ok()).unwrap_or(Tz::UTC)
}

/// A number of partitions, each of which may get a thread. Flink's -1 means the default.
struct Parallelism(Option<NonZeroUsize>);

impl OptionValue for Parallelism {
    fn parse(text: &str) -> Result<Self, String> {
        match text.trim().parse::<i16>() {
            Ok(-1) => Ok(Self(None)),
            Ok(count @ 1..=1024) => Ok(Self(NonZeroUsize::new(count.unsigned_abs().into()))),
            _ => Err("a whole number from 1 to 1024".to_owned()),
        }
    }
}

impl OptionValue for RuntimeMode {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("streaming", Self::Streaming), ("batch", Self::Batch), ("automatic", Self::Streaming)])
    }
}

impl OptionValue for OnError {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("fail", Self::Fail), ("skip", Self::Skip)])
    }
}

impl OptionValue for UpsertMaterialize {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("AUTO", Self::Auto), ("FORCE", Self::Force), ("NONE", Self::None)])
    }
}

impl OptionValue for NotNullEnforcer {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("ERROR", Self::Error), ("DROP", Self::Drop)])
    }
}

/// Flink's `a:1,b:2` or `{a: 1, b: 2}`. Quotes protect a separator, and each level of splitting removes one pair.
impl OptionValue for BTreeMap<String, String> {
    fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let entries = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text);
        let mut parameters = Self::new();
        let mut rest = entries.trim();
        while !rest.is_empty() {
            let (entry, after) = split_unquoted(rest, ',').unwrap_or((rest, ""));
            let (key, value) = split_unquoted(unquote(entry), ':').ok_or("a list such as 'name:value,other:value'")?;
            parameters.insert(unquote(key).to_owned(), unquote(value).to_owned());
            rest = after.trim();
        }
        Ok(parameters)
    }
}

fn split_unquoted(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut quote = None;
    text.split_once(|c| {
        match quote {
            Some(open) if c == open => quote = None,
            None if c == '\'' || c == '"' => quote = Some(c),
            _ => {}
        }
        quote.is_none() && c == separator
    })
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}
