//! What `information_schema` says of a table.

use std::fmt;

use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use serde::{Deserialize, Serialize};

use crate::client::{Attempt, quoted};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableName {
    pub database: String,
    pub table: String,
}

/// The name as SQL.
impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", quoted(&self.database), quoted(&self.table))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// Counted from 1.
    pub ordinal: usize,
    /// As the server writes it, such as `varchar(20)`.
    pub type_name: String,
    pub kind: Kind,
    pub nullable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Integer { bytes: u8, unsigned: bool },
    Year,
    Float,
    Double,
    Decimal { precision: u8, scale: u8 },
    Bit { bits: u8 },
    Date,
    Time { precision: u8 },
    DateTime { precision: u8 },
    Timestamp { precision: u8 },
    Text { collation: Collation, length: u64, fixed: bool },
    Binary { length: u64, fixed: bool },
    Enum { collation: Collation, labels: Vec<String> },
    Set { collation: Collation, labels: Vec<String> },
    Json,
    Geometry,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collation {
    pub charset: String,
    pub name: String,
}

impl Collation {
    /// The SQL for `expression` as a column with this collation would hold it.
    pub fn applied_to(&self, expression: &str) -> String {
        format!("CONVERT({expression} USING {}) COLLATE {}", quoted(&self.charset), quoted(&self.name))
    }
}

#[derive(Debug)]
pub struct UniqueIndex {
    pub name: String,
    pub columns: Vec<String>,
    /// Whether it holds only the beginning of some column.
    pub has_prefix: bool,
}

/// MySQL ignores the letter case of column names.
pub fn same_name(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// Waits for an `ALTER` that is logged but not yet visible: it holds the table's lock, which the catalog does not take.
/// Fails unless the account can read the table.
pub async fn await_alteration(conn: &mut Conn, name: &TableName) -> mysql_async::Result<()> {
    conn.query_drop(format!("SELECT 1 FROM {name} LIMIT 0")).await
}

/// The columns that the account may see, in order. None, if there is no such table.
pub async fn columns(conn: &mut Conn, name: &TableName) -> Attempt<Vec<Column>> {
    type Row = (String, usize, String, String, String, String, String, u64, u8, u8, u8);
    let query = "SELECT COLUMN_NAME, ORDINAL_POSITION, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, \
                 IFNULL(CHARACTER_SET_NAME, 'binary'), IFNULL(COLLATION_NAME, 'binary'), \
                 CAST(IFNULL(CHARACTER_MAXIMUM_LENGTH, 0) AS UNSIGNED), CAST(IFNULL(NUMERIC_PRECISION, 0) AS UNSIGNED), \
                 CAST(IFNULL(NUMERIC_SCALE, 0) AS UNSIGNED), CAST(IFNULL(DATETIME_PRECISION, 0) AS UNSIGNED) \
                 FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION";
    let describe = |row: mysql_async::Row| {
        // A binary ENUM has labels that are not text.
        let row = lossy(row, 3);
        let (name, ordinal, family, type_name, nullable, charset, collation, length, digits, scale, precision): Row =
            mysql_async::from_row(row);
        let collation = Collation { charset, name: collation };
        let integer = |bytes| Kind::Integer { bytes, unsigned: type_name.contains("unsigned") };
        let kind = match family.as_str() {
            "tinyint" => integer(1),
            "smallint" => integer(2),
            "mediumint" => integer(3),
            "int" => integer(4),
            "bigint" => integer(8),
            // For MariaDB's `YEAR(2)`, a query gives two digits and the binlog four.
            "year" if type_name != "year(2)" => Kind::Year,
            "float" => Kind::Float,
            "double" => Kind::Double,
            "decimal" => Kind::Decimal { precision: digits, scale },
            "bit" => Kind::Bit { bits: digits },
            "date" => Kind::Date,
            "time" => Kind::Time { precision },
            "datetime" => Kind::DateTime { precision },
            "timestamp" => Kind::Timestamp { precision },
            "char" | "varchar" | "tinytext" | "text" | "mediumtext" | "longtext" => {
                Kind::Text { collation, length, fixed: family == "char" }
            }
            "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" => {
                Kind::Binary { length, fixed: family == "binary" }
            }
            "enum" => Kind::Enum { collation, labels: labels(&type_name) },
            "set" => Kind::Set { collation, labels: labels(&type_name) },
            "json" => Kind::Json,
            "geometry" | "point" | "linestring" | "polygon" | "multipoint" | "multilinestring" | "multipolygon"
            | "geomcollection" | "geometrycollection" => Kind::Geometry,
            _ => Kind::Other,
        };
        Column { name, ordinal, type_name, kind, nullable: nullable == "YES" }
    };
    Ok(conn.exec_map(query, (&name.database, &name.table), describe).await?)
}

fn lossy(mut row: mysql_async::Row, index: usize) -> mysql_async::Row {
    let bytes = row.take::<Vec<u8>, _>(index).unwrap_or_default();
    row.place(index, String::from_utf8_lossy(&bytes).into_owned().into());
    row
}

pub async fn unique_indexes(conn: &mut Conn, name: &TableName) -> Attempt<Vec<UniqueIndex>> {
    let query = "SELECT INDEX_NAME, IFNULL(COLUMN_NAME, '(expression)'), SUB_PART IS NOT NULL \
                 FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND NON_UNIQUE = 0 \
                 ORDER BY INDEX_NAME, SEQ_IN_INDEX";
    let parts: Vec<(String, String, bool)> = conn.exec(query, (&name.database, &name.table)).await?;
    let indexes = parts.chunk_by(|one, other| one.0 == other.0).map(|parts| UniqueIndex {
        name: parts[0].0.clone(),
        columns: parts.iter().map(|(_, column, _)| column.clone()).collect(),
        has_prefix: parts.iter().any(|(_, _, is_prefix)| *is_prefix),
    });
    Ok(indexes.collect())
}

/// How a table stores its rows.
pub struct Storage {
    pub engine: String,
    pub is_transactional: bool,
    pub is_system_versioned: bool,
}

/// Returns `None` for a view or a missing table.
pub async fn describe_storage(conn: &mut Conn, name: &TableName) -> Attempt<Option<Storage>> {
    let query = "SELECT t.ENGINE, e.TRANSACTIONS <=> 'YES', t.TABLE_TYPE = 'SYSTEM VERSIONED' \
                 FROM information_schema.TABLES t JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE \
                 WHERE t.TABLE_SCHEMA = ? AND t.TABLE_NAME = ?";
    let row = conn.exec_first(query, (&name.database, &name.table)).await?;
    Ok(row.map(|(engine, is_transactional, is_system_versioned)| Storage {
        engine,
        is_transactional,
        is_system_versioned,
    }))
}

/// The labels in `enum('a','it''s')`.
fn labels(type_name: &str) -> Vec<String> {
    let mut labels = Vec::new();
    let mut rest = type_name.chars().peekable();
    while rest.any(|c| c == '\'') {
        let mut label = String::new();
        while let Some(c) = rest.next() {
            match c {
                '\'' if rest.next_if_eq(&'\'').is_none() => break,
                '\\' => label.extend(rest.next().map(|escaped| match escaped {
                    '0' => '\0',
                    'n' => '\n',
                    'r' => '\r',
                    other => other,
                })),
                _ => label.push(c),
            }
        }
        labels.push(label);
    }
    labels
}
