//! The `canal-json` format.

mod ddl;

use ddl::Statement;
use jiter::Peek;
use udtf_common::changes::RowKind;
use udtf_common::options::Options;
use udtf_common::{Error, Result};
use udtf_core::types::{RowField, TypeKind};

use crate::changelog::{WholeMatch, change, required};
use crate::column::{Builder, Values};
use crate::decode::Rows;
use crate::excerpt;
use crate::json::{Cursor, Json, Reader, ValueEncoding};

#[derive(Debug)]
pub struct Canal {
    pub reader: Reader,
    database: Option<WholeMatch>,
    table: Option<WholeMatch>,
}

impl Canal {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            reader: Json::with_prefix(options, "canal-json")?.reader,
            database: options.get("canal-json.database.include")?,
            table: options.get("canal-json.table.include")?,
        })
    }

    pub(crate) fn read(&self, line: &str, rows: &mut Rows) -> Result<()> {
        let [operation, data, old, database, table, is_ddl, sql, sql_types] =
            Cursor::pick(line, ["type", "data", "old", "database", "table", "isDdl", "sql", "sqlType"])?;
        let (database, table) = (parse_string(database), parse_string(table));
        let is_included = is_match(&self.database, database.as_deref()) && is_match(&self.table, table.as_deref());
        let operation = operation.map(|operation| operation.trim_matches('"'));
        if !matches!(operation, Some("INSERT" | "UPDATE" | "DELETE")) {
            let sql = parse_string(sql).unwrap_or_default();
            // The message names only one of the tables that its statement changes.
            let is_target_included = Statement::tokenize(&sql).find_row_changes().iter().any(|target| {
                is_match(&self.database, target.database.or(database.as_deref()))
                    && target.table.is_none_or(|table| is_match(&self.table, Some(table)))
            });
            if is_target_included || (is_included && matches!(operation, Some("TRUNCATE" | "ERASE" | "RENAME"))) {
                let statement = if sql.is_empty() { String::new() } else { format!(" ({})", excerpt(&sql)) };
                return Err(Error::data(format_args!(
                    "a message of type {}{statement} removes or replaces rows without listing them",
                    excerpt(operation.unwrap_or("null"))
                ))
                .help(
                    "if it concerns another table, set 'canal-json.table.include' and 'canal-json.database.include'",
                ));
            }
        }
        if !is_included {
            return Ok(());
        }
        let binary_columns = find_binary_columns(sql_types, rows.columns.fields);
        let encoding = CanalEncoding { binary_columns: &binary_columns, is_binary: false };
        let mut emit = |objects: &[&str], kind| change(&self.reader, encoding, objects, kind, rows);
        match required(operation, "type")? {
            "INSERT" => elements(data, "data")?.into_iter().try_for_each(|row| emit(&[row], RowKind::Insert)),
            "DELETE" => elements(data, "data")?.into_iter().try_for_each(|row| emit(&[row], RowKind::Delete)),
            "UPDATE" => {
                let (data, old) = (elements(data, "data")?, elements(old, "old")?);
                if data.len() != old.len() {
                    return Err(Error::data("\"data\" and \"old\" differ in length"));
                }
                // "old" has only the fields that changed.
                data.into_iter().zip(old).try_for_each(|(row, old)| {
                    emit(&[row, old], RowKind::UpdateBefore)?;
                    emit(&[row], RowKind::UpdateAfter)
                })
            }
            other if other == "CREATE" || is_ddl == Some("true") => Ok(()),
            other => Err(Error::data(format_args!("\"type\" is '{}', not INSERT, UPDATE or DELETE", excerpt(other)))),
        }
    }
}

fn parse_string(member: Option<&str>) -> Option<std::borrow::Cow<'_, str>> {
    Cursor::new(member.filter(|source| source.starts_with('"'))?).string().ok()
}

fn is_match(pattern: &Option<WholeMatch>, name: Option<&str>) -> bool {
    pattern.as_ref().is_none_or(|WholeMatch(pattern)| name.is_some_and(|name| pattern.is_match(name)))
}

fn elements<'j>(member: Option<&'j str>, name: &str) -> Result<Vec<&'j str>> {
    let (mut json, mut elements) = (Cursor::new(required(member, name)?), Vec::new());
    if json.peek()? != Peek::Array {
        return Err(Error::data(format_args!("\"{name}\" is not an array")));
    }
    json.elements(|json, peek| json.skip(peek).map(|element| elements.push(element)))?;
    Ok(elements)
}

/// The codes in `java.sql.Types` of BLOB, BINARY, VARBINARY and LONGVARBINARY.
const BINARY_SQL_TYPES: [&str; 4] = ["2004", "-2", "-3", "-4"];

/// Returns the names of the `fields` that are bytes both in the table and in `sql_types`, the message's `sqlType`.
fn find_binary_columns<'f>(sql_types: Option<&str>, fields: &'f [RowField]) -> Vec<&'f str> {
    let fields = fields.iter().filter(|field| matches!(field.ty.kind, TypeKind::Binary(_) | TypeKind::VarBinary(_)));
    let is_binary = |name: &&str| {
        let code = sql_types.and_then(|sql_types| Cursor::pick(sql_types, [name]).ok()?[0]);
        code.is_some_and(|code| BINARY_SQL_TYPES.contains(&code))
    };
    fields.map(|field| field.name.as_str()).filter(is_binary).collect()
}

/// Canal sends every value as a string: a BOOLEAN as an integer, and a binary column as ISO-8859-1 text.
///
/// Other bytes are Base64, as in the messages that Flink writes, which have no `sqlType`.
#[derive(Clone, Copy)]
struct CanalEncoding<'m> {
    binary_columns: &'m [&'m str],
    /// Whether the value belongs to one of `binary_columns`.
    is_binary: bool,
}

impl ValueEncoding for CanalEncoding<'_> {
    fn get_field(self, name: &str) -> Self {
        Self { binary_columns: &[], is_binary: self.binary_columns.contains(&name) }
    }

    fn applies_to(self, kind: &TypeKind) -> bool {
        self.is_binary || matches!(kind, TypeKind::Boolean)
    }

    fn push_value(self, source: &str, builder: &mut Builder) -> Option<Result<()>> {
        let Values::Bytes(views) = &mut builder.values else {
            // MySQL's BOOLEAN is a TINYINT, of which all values but 0 are true.
            builder.push_integer((source.trim_matches('"').parse::<i64>().ok()? != 0).into());
            return Some(Ok(()));
        };
        let text = parse_string(Some(source))?;
        if !encoding_rs::mem::is_str_latin1(&text) {
            return Some(Err(Error::data(format_args!("'{}' is not bytes as ISO-8859-1 text", excerpt(&text)))));
        }
        views.push(&encoding_rs::mem::encode_latin1_lossy(&text));
        builder.close_value();
        Some(Ok(()))
    }
}
