//! Bytes to rows and rows to bytes, by the name in a table's `'format'` option. Nothing here does I/O.

#![allow(missing_docs, reason = "most items are public only for the other runtime crates")]

mod canal;
mod changelog;
mod column;
pub mod csv;
mod debezium;
mod decode;
mod encode;
#[cfg(fuzzing)]
pub mod fuzzing;
pub mod json;
pub mod parquet;
mod parse;
mod raw;
mod signature;
mod simd;
mod views;

use std::sync::Arc;

pub use changelog::WholeMatch;
pub use column::parse_value;
pub use decode::{Decoder, Framing, MAX_LINE_BYTES, line_too_long};
pub use encode::{Encoder, Line};
use udtf_common::options::{OptionValue, Options, one_of};
use udtf_common::{Error, Result};
use udtf_core::types::RowField;

/// A format with its options.
#[derive(Clone, Debug)]
pub enum Format {
    Lines(Arc<LineFormat>),
    Parquet(parquet::Parquet),
}

/// A format that holds one record on each line.
#[derive(Debug)]
pub enum LineFormat {
    Csv(csv::Csv),
    Json(json::Json),
    Raw(raw::Raw),
    Debezium(debezium::Debezium),
    Canal(canal::Canal),
    ChangelogCsv(changelog::ChangelogCsv),
}

#[derive(Clone, Copy)]
enum Name {
    Csv,
    Json,
    Raw,
    Parquet,
    Debezium,
    Canal,
    ChangelogCsv,
}

impl OptionValue for Name {
    fn parse(text: &str) -> Result<Self, String> {
        let names = [
            ("csv", Self::Csv),
            ("json", Self::Json),
            ("raw", Self::Raw),
            ("parquet", Self::Parquet),
            ("debezium-json", Self::Debezium),
            ("canal-json", Self::Canal),
            ("changelog-csv", Self::ChangelogCsv),
        ];
        one_of(text, &names)
    }
}

impl Format {
    /// The format that `options` name, for records of `fields`.
    pub fn new(options: &Options, fields: &[RowField]) -> Result<Self> {
        Ok(Self::Lines(Arc::new(match options.require("format")? {
            Name::Parquet => return Ok(Self::Parquet(parquet::Parquet::new(options)?)),
            Name::Csv => LineFormat::Csv(csv::Csv::new(options, fields)?),
            Name::Json => LineFormat::Json(json::Json::new(options)?),
            Name::Raw => LineFormat::Raw(raw::Raw::new(options, fields)?),
            Name::Debezium => LineFormat::Debezium(debezium::Debezium::new(options)?),
            Name::Canal => LineFormat::Canal(canal::Canal::new(options)?),
            Name::ChangelogCsv => LineFormat::ChangelogCsv(changelog::ChangelogCsv::new(options)?),
        })))
    }

    pub fn is_changelog(&self) -> bool {
        matches!(self, Self::Lines(format) if format.is_changelog())
    }

    /// How the name of a file in this format ends.
    pub fn extension(&self) -> &'static str {
        let Self::Lines(format) = self else { return "parquet" };
        match **format {
            LineFormat::Csv(_) | LineFormat::ChangelogCsv(_) => "csv",
            LineFormat::Json(_) | LineFormat::Debezium(_) | LineFormat::Canal(_) => "json",
            LineFormat::Raw(_) => "txt",
        }
    }
}

impl LineFormat {
    pub fn is_changelog(&self) -> bool {
        matches!(self, Self::Debezium(_) | Self::Canal(_) | Self::ChangelogCsv(_))
    }

    pub fn encoder(&self) -> Result<Arc<dyn Encoder>> {
        match self {
            Self::Csv(csv) => Ok(Arc::new(csv.encoder.clone())),
            Self::Json(json) => Ok(Arc::new(json.encoder)),
            Self::Raw(raw) => raw.encoder(),
            _ => Err(Error::unsupported("a changelog format can be read but not written")
                .help("the formats that can be written are csv, json, raw and parquet")),
        }
    }

    fn ignores_errors(&self) -> bool {
        match self {
            Self::Csv(csv) => csv.lenient,
            Self::Json(json) => json.reader.lenient,
            Self::Debezium(debezium) => debezium.reader.lenient,
            Self::Canal(canal) => canal.reader.lenient,
            Self::Raw(raw) => raw.lenient,
            Self::ChangelogCsv(_) => false,
        }
    }
}

/// The start of a user's text, fit to stand in a message.
fn excerpt(text: &str) -> String {
    let mut shown = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == 60 => return shown + "…",
            ' '..='~' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}
