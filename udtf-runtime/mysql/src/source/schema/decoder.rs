//! Decodes query events in the character set of the client that wrote them.

use std::collections::HashMap;

use mysql_async::Conn;
use mysql_async::binlog::events::Event;
use mysql_async::prelude::Queryable;

use super::conversion::{SessionSettings, normalize_name};
use crate::catalog::{TableName, same_name};
use crate::client::Attempt;
use crate::source::binlog::query::{Query, QueryStatus};
use crate::source::statement::Statement;
use crate::source::values::charset::Charset;

pub struct DecodedStatement {
    pub text: String,
    pub statement: Statement,
    /// The statement if it is read as UTF-8. A server logs the statements that it generates itself, such as
    /// `DROP TABLE`, in UTF-8 and yet labels them with the client's character set.
    pub utf8_statement: Option<Statement>,
    pub status: QueryStatus,
}

struct CollationEntry {
    name: String,
    charset: String,
    is_default: bool,
}

/// Caches the server's character sets and name comparison, which are loaded at the first statement.
#[derive(Default)]
pub struct StatementDecoder {
    collations: HashMap<u16, CollationEntry>,
    charsets: HashMap<String, Charset>,
    has_case_sensitive_names: bool,
}

impl StatementDecoder {
    pub async fn decode(&mut self, conn: &mut Conn, event: &Event) -> Attempt<DecodedStatement> {
        if self.collations.is_empty() {
            self.load_server_settings(conn).await?;
        }
        let query = Query::read(event)?;
        let status = query.parse_status(event);
        let charset_name = self.get_charset_name(status.collation_ids.map(|(client, _)| client)).to_owned();
        // Only `swe7` gives ASCII bytes another meaning, and identifiers from a `binary` client are UTF-8.
        let text = if charset_name == "binary" || query.text.is_ascii() && charset_name != "swe7" {
            String::from_utf8_lossy(&query.text).into_owned()
        } else {
            if !self.charsets.contains_key(&charset_name) {
                self.charsets.insert(charset_name.clone(), Charset::load(conn, &charset_name).await?);
            }
            self.charsets[&charset_name].decode_lossy(&query.text).into_owned()
        };
        let parse = |text: &str| Statement::parse(text, &query.database, status.dialect);
        let utf8_statement = str::from_utf8(&query.text).ok().filter(|utf8_text| *utf8_text != text).map(parse);
        Ok(DecodedStatement { statement: parse(&text), utf8_statement, text, status })
    }

    async fn load_server_settings(&mut self, conn: &mut Conn) -> Attempt<()> {
        self.has_case_sensitive_names = conn.query_first("SELECT @@lower_case_table_names").await? == Some(0);
        let query = "SELECT ID, COLLATION_NAME, CHARACTER_SET_NAME, IFNULL(IS_DEFAULT, '') = 'Yes' \
                     FROM information_schema.COLLATIONS WHERE ID IS NOT NULL";
        let entries = conn.query_map(query, |(id, name, charset, is_default): (u16, String, String, bool)| {
            (id, CollationEntry { name: normalize_name(&name), charset: normalize_name(&charset), is_default })
        });
        self.collations = entries.await?.into_iter().collect();
        Ok(())
    }

    /// MariaDB lists no id for its `uca1400` collations. Of their character sets, a client can use only UTF-8.
    fn get_charset_name(&self, collation_id: Option<u16>) -> &str {
        collation_id.and_then(|id| self.collations.get(&id)).map_or("utf8mb4", |entry| &entry.charset)
    }

    pub fn get_session_settings(&self, status: &QueryStatus) -> SessionSettings {
        let defaults =
            self.collations.values().filter(|entry| entry.is_default && !status.overrides_default_collations);
        let utf8mb4_default = status.utf8mb4_collation_id.and_then(|id| self.collations.get(&id));
        let (client_id, connection_id) = status.collation_ids.unzip();
        let (client, connection) = (self.get_charset_name(client_id), self.get_charset_name(connection_id));
        SessionSettings {
            sql_mode: status.dialect.sql_mode,
            is_mariadb: status.dialect.is_mariadb,
            explicit_defaults_for_timestamp: status.explicit_defaults_for_timestamp,
            has_lossless_literals: client != "binary" && (connection == client || connection == "utf8mb4"),
            default_collations: defaults
                .chain(utf8mb4_default)
                .map(|entry| (entry.charset.clone(), entry.name.clone()))
                .collect(),
        }
    }

    /// Compares two database names or two table names as `lower_case_table_names` prescribes.
    pub fn is_same_name(&self, left: &str, right: &str) -> bool {
        if self.has_case_sensitive_names { left == right } else { same_name(left, right) }
    }

    pub fn is_same_table(&self, left: &TableName, right: &TableName) -> bool {
        self.is_same_name(&left.table, &right.table) && self.is_same_name(&left.database, &right.database)
    }
}
