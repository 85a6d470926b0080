//! The `json` format: one object on each line.

mod cursor;
mod read;
mod repair;
mod write;

pub(crate) use cursor::Cursor;
use jiter::Peek;
use read::PlainJson;
pub(crate) use read::{Reader, ValueEncoding};
pub(crate) use repair::with_repair;
pub use repair::without_half_pairs;
use udtf_common::Result;
use udtf_common::options::{OptionValue, Options, one_of};
use udtf_common::text::{Decimals, Style, Times};
pub use write::JsonEncoder;

use crate::decode::Rows;

#[derive(Debug)]
pub struct Json {
    pub(crate) reader: Reader,
    pub(crate) encoder: JsonEncoder,
}

struct TimestampFormat(Times);

impl OptionValue for TimestampFormat {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("SQL", Times::Sql), ("ISO-8601", Times::Iso)]).map(Self)
    }
}

/// No map here has a NULL key, so every mode gives the same.
struct NullKeyMode;

impl OptionValue for NullKeyMode {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("FAIL", ()), ("DROP", ()), ("LITERAL", ())]).map(|()| Self)
    }
}

impl Json {
    pub fn new(options: &Options) -> Result<Self> {
        let mut json = Self::with_prefix(options, "json")?;
        json.reader.require_all_fields = options.get("json.fail-on-missing-field")?.unwrap_or(false);
        if json.reader.require_all_fields && json.reader.lenient {
            return Err(
                options.invalid("json.fail-on-missing-field", "and 'json.ignore-parse-errors' cannot both be true")
            );
        }
        Ok(json)
    }

    /// Reads the options that every format built on JSON has.
    pub(crate) fn with_prefix(options: &Options, prefix: &str) -> Result<Self> {
        let flag = |name: &str| options.get(&format!("{prefix}.{name}")).map(|value| value == Some(true));
        options.get::<NullKeyMode>(&format!("{prefix}.map-null-key.mode"))?;
        options.get::<String>(&format!("{prefix}.map-null-key.literal"))?;
        let times = options.get(&format!("{prefix}.timestamp-format.standard"))?;
        let style = Style {
            decimals: if flag("encode.decimal-as-plain-number")? { Decimals::Plain } else { Decimals::Stripped },
            times: times.map_or(Times::Sql, |TimestampFormat(times)| times),
        };
        Ok(Self {
            reader: Reader { lenient: flag("ignore-parse-errors")?, require_all_fields: false },
            encoder: JsonEncoder { style, omit_nulls: flag("encode.ignore-null-fields")? },
        })
    }

    pub(crate) fn read(&self, line: &str, rows: &mut Rows) -> Result<()> {
        let mut json = Cursor::new(line);
        let mut row = |json: &mut Cursor, peek| {
            self.reader.object(json, peek, PlainJson, &mut rows.columns, rows.len)?;
            rows.insert()
        };
        match json.peek()? {
            Peek::Array => json.elements(row)?,
            peek => row(&mut json, peek)?,
        }
        // Flink never looks at what follows the value, so where errors are ignored the row counts.
        if self.reader.lenient { Ok(()) } else { json.finish() }
    }
}
