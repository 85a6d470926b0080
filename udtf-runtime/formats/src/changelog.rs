//! The `changelog-csv` format, and what `debezium-json` and `canal-json` have in common.

use regex::Regex;
use udtf_common::changes::RowKind;
use udtf_common::options::{OptionValue, Options};
use udtf_common::{Error, Result};

use crate::decode::Rows;
use crate::excerpt;
use crate::json::{Cursor, Reader, ValueEncoding};

/// A regular expression that must match all of a text.
#[derive(Clone, Debug)]
pub struct WholeMatch(pub Regex);

impl OptionValue for WholeMatch {
    fn parse(text: &str) -> Result<Self, String> {
        Regex::new(&format!("^(?:{text})$")).map(Self).map_err(|_| "a regular expression".to_owned())
    }
}

/// Adds a row made of `objects`, of which the later overwrite the earlier.
pub(crate) fn change(
    reader: &Reader,
    encoding: impl ValueEncoding,
    objects: &[&str],
    kind: RowKind,
    rows: &mut Rows,
) -> Result<()> {
    for object in objects {
        let mut json = Cursor::new(object);
        let peek = json.peek()?;
        reader.object(&mut json, peek, encoding, &mut rows.columns, rows.len)?;
    }
    rows.change(kind)
}

pub(crate) fn required<'j>(member: Option<&'j str>, name: &str) -> Result<&'j str> {
    member.ok_or_else(|| Error::data(format_args!("the message has no \"{name}\"")))
}

/// `INSERT|Alice|12`, without quoting.
#[derive(Debug)]
pub struct ChangelogCsv {
    delimiter: String,
}

impl ChangelogCsv {
    pub fn new(options: &Options) -> Result<Self> {
        const KEY: &str = "changelog-csv.column-delimiter";
        let delimiter = options.get(KEY)?.unwrap_or_else(|| "|".to_owned());
        if delimiter.is_empty() { Err(options.invalid(KEY, "must not be empty")) } else { Ok(Self { delimiter }) }
    }

    pub(crate) fn read(&self, line: &str, rows: &mut Rows) -> Result<()> {
        let mut parts = line.split(self.delimiter.as_str());
        let kind = match parts.next().unwrap_or_default() {
            "INSERT" => RowKind::Insert,
            "UPDATE_BEFORE" => RowKind::UpdateBefore,
            "UPDATE_AFTER" => RowKind::UpdateAfter,
            "DELETE" => RowKind::Delete,
            other => {
                let kinds = "INSERT, UPDATE_BEFORE, UPDATE_AFTER or DELETE";
                return Err(Error::data(format_args!("the line starts with '{}', not with {kinds}", excerpt(other)))
                    .help(format_args!("'changelog-csv.column-delimiter' is '{}'", self.delimiter)));
            }
        };
        let (fields, found) = (rows.columns.fields, parts.clone().count());
        if found != fields.len() {
            return Err(Error::data(format_args!("the line has {found} values, and the table has {}", fields.len())));
        }
        for ((part, slot), field) in parts.zip(&mut rows.columns.slots).zip(fields) {
            if let Some(builder) = slot {
                builder.push_text(part).map_err(|error| error.context(format_args!("column `{}`", field.name)))?;
            }
        }
        rows.change(kind)
    }
}
