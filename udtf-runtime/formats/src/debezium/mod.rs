//! The `debezium-json` format.

mod schema;
mod values;

pub(crate) use schema::SchemaCache;
use serde_json::Value;
use udtf_common::changes::RowKind;
use udtf_common::options::Options;
use udtf_common::{Error, Result};
use values::DebeziumEncoding;

use crate::changelog::{change, required};
use crate::decode::Rows;
use crate::excerpt;
use crate::json::{Cursor, Json, Reader, ValueEncoding};

#[derive(Debug)]
pub struct Debezium {
    pub reader: Reader,
    has_schema: bool,
}

impl Debezium {
    pub fn new(options: &Options) -> Result<Self> {
        let has_schema = options.get("debezium-json.schema-include")?.unwrap_or(false);
        Ok(Self { reader: Json::with_prefix(options, "debezium-json")?.reader, has_schema })
    }

    pub(crate) fn read(&self, line: &str, schema_cache: &mut SchemaCache, rows: &mut Rows) -> Result<()> {
        // A tombstone follows a delete, and adds nothing to it.
        if line.trim_ascii() == "null" {
            return Ok(());
        }
        let wrong_envelope = |error: Error| {
            error
                .help("'debezium-json.schema-include' must be true exactly if messages have \"schema\" and \"payload\"")
        };
        let (schema, payload) = match self.has_schema {
            true => match Cursor::pick(line, ["schema", "payload"])? {
                [_, None] if is_wrapped_tombstone(line) => return Ok(()),
                [schema, payload] => (schema, required(payload, "payload").map_err(wrong_envelope)?),
            },
            false => (None, line),
        };
        let schema = schema.map(|source| schema_cache.parse_schema(source)).transpose()?;
        let [op, before, after, source_info] = Cursor::pick(payload, ["op", "before", "after", "source"])?;
        let envelope = DebeziumEncoding { schema, source_info };
        let mut emit = |kind| {
            let (name, object) = match kind {
                RowKind::Insert | RowKind::UpdateAfter => ("after", required(after, "after")?),
                RowKind::Delete | RowKind::UpdateBefore => {
                    let remedy = "the database must log whole rows; in PostgreSQL, set REPLICA IDENTITY to FULL";
                    ("before", required(before, "before").map_err(|error| error.help(remedy))?)
                }
            };
            change(&self.reader, envelope.get_field(name), &[object], kind, rows)
        };
        match required(op, "op").map_err(wrong_envelope)?.trim_matches('"') {
            "c" | "r" => emit(RowKind::Insert),
            "u" => emit(RowKind::UpdateBefore).and_then(|()| emit(RowKind::UpdateAfter)),
            "d" => emit(RowKind::Delete),
            other => Err(Error::data(format_args!("\"op\" is '{}', not one of c, r, u and d", excerpt(other)))),
        }
    }
}

fn is_wrapped_tombstone(line: &str) -> bool {
    serde_json::from_str::<Value>(line).is_ok_and(|message| message.get("payload") == Some(&Value::Null))
}
