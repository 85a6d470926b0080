//! Parses the statements in a binlog. A statement is [`Statement::Neutral`] only if the grammar says so; anything that
//! is not recognized is [`Statement::Unknown`]. Parsing is a pure function, takes linear time and does not recurse.

mod alter;
mod column;
mod excerpt;
mod lexer;
mod parser;
#[cfg(test)]
mod tests;
mod write;

pub use alter::Clause;
pub use column::{CharsetSpec, ColumnDefinition, ColumnPosition, DataType};
pub use excerpt::format_excerpt;
pub use lexer::{Dialect, SqlMode, contains_identifier};
use lexer::{Token, tokenize};
use parser::Parser;
pub use write::Write;

use crate::catalog::TableName;

#[derive(Debug, PartialEq)]
pub enum Statement {
    AlterTable(AlterTable),
    /// Creates an empty table, or one whose rows follow as row events.
    CreateTable(TableName),
    TruncateTable(TableName),
    /// `DROP TABLE` or `CREATE OR REPLACE TABLE`.
    DropTables(Vec<TableName>),
    DropViews(Vec<TableName>),
    DropDatabase(String),
    /// Has every old and new name.
    RenameTables(Vec<TableName>),
    RepairTables(Vec<TableName>),
    /// Creates or drops a trigger in this database.
    ChangeTrigger(String),
    Write(Write),
    /// Changes neither the rows nor the columns of any table.
    Neutral,
    Unknown,
}

#[derive(Debug, PartialEq)]
pub struct AlterTable {
    pub table: TableName,
    pub clauses: Vec<Clause>,
    /// True if `SET STATEMENT` set `sql_mode`, so that the statement was parsed and executed in different modes.
    pub overrides_sql_mode: bool,
}

const NEUTRAL_STATEMENTS: &[&str] = &[
    "BEGIN|COMMIT|ROLLBACK|SAVEPOINT|RELEASE|XA|GRANT|REVOKE|FLUSH|OPTIMIZE|INSTALL|UNINSTALL",
    "ANALYZE TABLE|TABLES",
    "START TRANSACTION",
    "SET PASSWORD",
    "SET DEFAULT ROLE",
    "RENAME USER",
    "DROP TEMPORARY",
];

/// The objects that `CREATE`, `ALTER` and `DROP` can name without an effect on the rows or columns of a table.
const NEUTRAL_OBJECTS: &[&str] = &[
    "USER|ROLE|VIEW|PROCEDURE|FUNCTION|AGGREGATE|PACKAGE|LIBRARY|EVENT|SERVER|SEQUENCE|INSTANCE|TABLESPACE|DATABASE|SCHEMA",
    "UNDO TABLESPACE",
    "LOGFILE|RESOURCE GROUP",
    "SPATIAL REFERENCE SYSTEM",
    "TEMPORARY SEQUENCE",
];

impl Statement {
    /// Parses `text`. Unqualified table names are in `database`.
    pub fn parse(text: &str, database: &str, dialect: Dialect) -> Self {
        let Some(mut tokens) = tokenize(text, dialect) else { return Self::classify_unreadable(text, dialect) };
        while tokens.pop_if(|last| *last == Token::Symbol(';')).is_some() {}
        let mut parser = Parser { tokens: &tokens, database };
        let mut overrides_sql_mode = false;
        while parser.accept("SET STATEMENT") {
            while !parser.accept("FOR") {
                if parser.parse_group().is_none() {
                    match parser.parse_identifier() {
                        Some(name) => overrides_sql_mode |= name.eq_ignore_ascii_case("sql_mode"),
                        None if parser.peek_symbol('(') || parser.next_token().is_none() => return Self::Unknown,
                        None => {}
                    }
                }
            }
        }
        // The event has the overriding mode, but the session's mode gave these characters their meaning.
        if overrides_sql_mode && text.contains(['\\', '"']) {
            return Self::classify_unparsed(parser);
        }
        match parser.parse_statement() {
            Some(Self::AlterTable(alter)) => Self::AlterTable(AlterTable { overrides_sql_mode, ..alter }),
            statement => statement.unwrap_or(Self::Unknown),
        }
    }

    /// Classifies a statement that cannot be tokenized by the text before its first quote.
    fn classify_unreadable(text: &str, dialect: Dialect) -> Self {
        let prefix = text.split(['\'', '"', '`']).next().unwrap_or_default();
        Self::classify_unparsed(Parser { tokens: &tokenize(prefix, dialect).unwrap_or_default(), database: "" })
    }

    /// DDL affects only the tables that it names. Any other statement may write any table.
    fn classify_unparsed(parser: Parser<'_>) -> Self {
        if parser.peek("ALTER|CREATE|DROP|TRUNCATE|RENAME|REPAIR|GRANT") {
            Self::Unknown
        } else {
            Self::Write(Write { is_opaque: true, ..Write::default() })
        }
    }
}

/// Returns true if `constraint`, a line of `SHOW CREATE TABLE`, makes the server change rows without row events.
pub fn has_foreign_key_action(constraint: &str) -> bool {
    tokenize(constraint, Dialect::default())
        .is_some_and(|tokens| Parser { tokens: &tokens, database: "" }.contains("ON DELETE|UPDATE CASCADE|SET"))
}

impl Parser<'_> {
    fn parse_statement(mut self) -> Option<Statement> {
        if self.is_at_end() || self.accept_any(NEUTRAL_STATEMENTS) {
            Some(Statement::Neutral)
        } else if self.accept("ALTER") {
            self.parse_alter()
        } else if self.accept("CREATE") {
            self.parse_create()
        } else if self.accept("DROP") {
            self.parse_drop()
        } else if self.accept("TRUNCATE") {
            self.accept("TABLE");
            Some(Statement::TruncateTable(self.parse_table_name()?))
        } else if self.accept("RENAME TABLE|TABLES") {
            self.accept("IF EXISTS");
            let pairs = self.parse_list(|pair| {
                let old_name = pair.parse_table_name()?;
                pair.skip_lock_timeout();
                pair.expect("TO")?;
                Some([old_name, pair.parse_table_name()?])
            });
            Some(Statement::RenameTables(pairs?.into_flattened()))
        } else if self.accept("REPAIR VIEW") {
            Some(Statement::Neutral)
        } else if self.accept("REPAIR TABLE|TABLES") {
            self.parse_table_names("QUICK|EXTENDED|USE_FRM|FORCE").map(Statement::RepairTables)
        } else {
            // This includes the `SELECT f()` that is logged for a stored function, and MariaDB's `ANALYZE UPDATE`.
            Some(Statement::Write(self.parse_write().unwrap_or(Write { is_opaque: true, ..Write::default() })))
        }
    }

    fn parse_table_names(self, trailing_keywords: &str) -> Option<Vec<TableName>> {
        self.parse_list(|item| {
            let name = item.parse_table_name()?;
            item.skip_lock_timeout();
            while item.accept(trailing_keywords) {}
            Some(name)
        })
    }

    fn parse_alter(mut self) -> Option<Statement> {
        let mut clauses = Vec::new();
        while self.peek("ONLINE|IGNORE") {
            clauses.extend(self.peek("IGNORE").then_some(Clause::ChangeRows("ALTER IGNORE")));
            self.next_token();
        }
        if !self.accept("TABLE") {
            return self.parse_other_object();
        }
        self.accept("IF EXISTS");
        let table = self.parse_table_name()?;
        self.skip_lock_timeout();
        clauses.extend(self.parse_alter_clauses());
        Some(Statement::AlterTable(AlterTable { table, clauses, overrides_sql_mode: false }))
    }

    fn parse_create(mut self) -> Option<Statement> {
        let replaces = self.accept("OR REPLACE");
        let is_temporary = self.peek("TEMPORARY");
        if self.accept_any(&["TABLE", "TEMPORARY TABLE"]) {
            self.accept("IF NOT EXISTS");
            let name = self.parse_table_name()?;
            return Some(if self.skip_to_table_query() {
                Statement::Write(self.parse_table_query((!is_temporary).then_some(name)))
            } else if is_temporary {
                Statement::Neutral
            } else if replaces {
                Statement::DropTables(vec![name])
            } else {
                Statement::CreateTable(name)
            });
        }
        if replaces && self.accept("DATABASE|SCHEMA") {
            Some(Statement::DropDatabase(self.parse_identifier()?))
        } else if replaces && self.accept("SEQUENCE") {
            Some(Statement::DropTables(vec![self.parse_table_name()?]))
        } else if self.accept_any(&["INDEX", "UNIQUE|FULLTEXT|SPATIAL|VECTOR INDEX"]) {
            Some(Statement::Neutral)
        } else {
            self.parse_other_object()
        }
    }

    /// Advances to the query of a `CREATE TABLE`. Returns false if it has none, as is always so in row format.
    fn skip_to_table_query(&mut self) -> bool {
        while !self.is_at_end() {
            if self.peek("SELECT|TABLE") || self.peek("VALUES") && !self.peek("VALUES LESS|IN") {
                return true;
            }
            self.next_token();
        }
        false
    }

    fn parse_drop(mut self) -> Option<Statement> {
        if self.accept("TABLE|TABLES") {
            self.accept("IF EXISTS");
            self.parse_table_names("RESTRICT|CASCADE").map(Statement::DropTables)
        } else if self.accept("VIEW") {
            self.accept("IF EXISTS");
            self.parse_table_names("RESTRICT|CASCADE").map(Statement::DropViews)
        } else if self.accept("DATABASE|SCHEMA") {
            self.accept("IF EXISTS");
            Some(Statement::DropDatabase(self.parse_identifier()?))
        } else if self.accept("INDEX") {
            self.accept("IF EXISTS");
            if !self.parse_identifier()?.eq_ignore_ascii_case("PRIMARY") {
                return Some(Statement::Neutral);
            }
            self.expect("ON")?;
            let (table, clauses) = (self.parse_table_name()?, vec![Clause::DropPrimaryKey]);
            Some(Statement::AlterTable(AlterTable { table, clauses, overrides_sql_mode: false }))
        } else {
            self.parse_other_object()
        }
    }

    /// Parses what follows `CREATE`, `ALTER` or `DROP` for an object that is not a table.
    fn parse_other_object(mut self) -> Option<Statement> {
        if self.peek("ALGORITHM|DEFINER|SQL") {
            self.skip_to("VIEW|TRIGGER|PROCEDURE|FUNCTION|PACKAGE|EVENT")?;
        }
        if self.accept("TRIGGER") {
            self.accept_any(&["IF EXISTS", "IF NOT EXISTS"]);
            return Some(Statement::ChangeTrigger(self.parse_table_name()?.database));
        }
        self.accept_any(NEUTRAL_OBJECTS).then_some(Statement::Neutral)
    }
}
