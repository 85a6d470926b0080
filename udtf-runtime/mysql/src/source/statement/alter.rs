//! The grammar of `ALTER TABLE` in MySQL 5.7 to 8.4 and in MariaDB.

use super::column::{CharsetSpec, ColumnDefinition};
use super::lexer::Token;
use super::parser::Parser;
use crate::catalog::TableName;

/// A part of an `ALTER TABLE` that can affect a reader of rows. Other parts are parsed and omitted.
#[derive(Debug, PartialEq)]
pub enum Clause {
    AddColumn {
        column: ColumnDefinition,
        if_not_exists: bool,
    },
    DropColumn {
        name: String,
        if_exists: bool,
    },
    /// `MODIFY` or `CHANGE`.
    ModifyColumn {
        name: String,
        column: ColumnDefinition,
        if_exists: bool,
    },
    RenameColumn {
        name: String,
        new_name: String,
        if_exists: bool,
    },
    /// A primary key or a period, which makes these columns `NOT NULL`.
    RequireNotNull(Vec<String>),
    DropPrimaryKey,
    AddForeignKeyAction,
    ConvertCharset(CharsetSpec),
    SetDefaultCharset(CharsetSpec),
    /// The engine's name, in lower case.
    SetEngine(String),
    RenameTable(TableName),
    /// Moves rows between the table and this other table, without row events.
    TransferRows(TableName),
    /// An operation that can add, remove or change rows without row events.
    ChangeRows(&'static str),
    /// A clause that is not in this grammar.
    Unknown,
}

/// Each can add, remove or change rows without row events. The rest of the statement is its operand.
const ROW_CHANGING_OPERATIONS: &[&str] = &[
    "DROP PARTITION",
    "TRUNCATE PARTITION",
    "DISCARD PARTITION",
    "IMPORT PARTITION",
    "DISCARD TABLESPACE",
    "IMPORT TABLESPACE",
    "REPAIR PARTITION",
    "ADD SYSTEM VERSIONING",
    "DROP SYSTEM VERSIONING",
    "WITH SYSTEM VERSIONING",
    "ADD PERIOD FOR SYSTEM_TIME",
    "DROP PERIOD FOR SYSTEM_TIME",
];

/// Each keeps all rows or fails, and is the last clause of its statement.
const ROW_PRESERVING_PARTITION_OPERATIONS: &[&str] =
    &["PARTITION BY", "ADD|COALESCE|REORGANIZE|REBUILD|OPTIMIZE|ANALYZE|CHECK PARTITION"];

const NEUTRAL_CLAUSES: &[&str] = &[
    "FORCE|SECONDARY_LOAD|SECONDARY_UNLOAD",
    "ENABLE|DISABLE KEYS",
    "WITH|WITHOUT VALIDATION",
    "REMOVE|UPGRADE PARTITIONING",
];

/// Options of the form `name [=] value` that do not affect rows.
const NEUTRAL_TABLE_OPTIONS: &[&str] = &[
    "ALGORITHM|LOCK|AUTOEXTEND_SIZE|AUTO_INCREMENT|AVG_ROW_LENGTH|CHECKSUM|TABLE_CHECKSUM|COMMENT|COMPRESSION",
    "DELAY_KEY_WRITE|ENCRYPTION|ENGINE_ATTRIBUTE|INSERT_METHOD|KEY_BLOCK_SIZE|MAX_ROWS|MIN_ROWS|PACK_KEYS|PASSWORD",
    "ROW_FORMAT|SECONDARY_ENGINE|SECONDARY_ENGINE_ATTRIBUTE|STATS_AUTO_RECALC|STATS_PERSISTENT|STATS_SAMPLE_PAGES",
    "STORAGE|TABLESPACE|ENCRYPTED|ENCRYPTION_KEY_ID|IETF_QUOTES|PAGE_CHECKSUM|PAGE_COMPRESSED|PAGE_COMPRESSION_LEVEL",
    "TRANSACTIONAL",
    "DATA|INDEX DIRECTORY",
];

const INDEX_OPTIONS: &[&str] = &[
    "USING|TYPE|KEY_BLOCK_SIZE|COMMENT|ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE|CLUSTERING|M|DISTANCE",
    "WITH PARSER",
];
const INDEX_FLAGS: &[&str] = &["VISIBLE|INVISIBLE|IGNORED|ENFORCED", "NOT IGNORED|ENFORCED"];
const CONSTRAINT_KEYWORDS: &str = "CHECK|FOREIGN|PRIMARY|UNIQUE";

impl Parser<'_> {
    /// Parses all that follows the table's name. After an unknown clause it continues at the next comma.
    pub fn parse_alter_clauses(mut self) -> Vec<Clause> {
        let mut clauses = Vec::new();
        while !self.is_at_end() {
            let mut item = self.split_list().next().unwrap_or(self);
            let mut remainder = Self { tokens: &self.tokens[item.tokens.len()..], ..self };
            // Table options, and the partitioning that follows the last clause, need no comma before them.
            while !item.is_at_end() {
                let tail = Self {
                    tokens: &self.tokens[self.tokens.len() - remainder.tokens.len() - item.tokens.len()..],
                    ..self
                };
                if tail.parse_final_clause(&mut clauses) {
                    return clauses;
                }
                if item.parse_clause(&mut clauses).is_none() {
                    clauses.push(Clause::Unknown);
                    break;
                }
            }
            remainder.accept_symbol(',');
            self = remainder;
        }
        clauses
    }

    /// Parses a clause that extends to the end of the statement, commas included. Returns false if none is next.
    fn parse_final_clause(mut self, clauses: &mut Vec<Clause>) -> bool {
        if let Some(operation) = ROW_CHANGING_OPERATIONS.iter().find(|operation| self.peek(operation)) {
            clauses.push(Clause::ChangeRows(operation));
        } else if self.peek("EXCHANGE|CONVERT PARTITION") || self.peek("CONVERT TABLE") {
            let other_table =
                self.skip_to("TABLE").and_then(|()| self.expect("TABLE")).and_then(|()| self.parse_table_name());
            clauses.push(other_table.map_or(Clause::Unknown, Clause::TransferRows));
        } else if ROW_PRESERVING_PARTITION_OPERATIONS.iter().any(|operation| self.peek(operation)) {
            // The server deletes the rows whose values the new LIST partitions omit. For RANGE, it rejects a gap.
            if self.peek("REORGANIZE")
                && self.contains("INTO")
                && !self.contains("LESS THAN")
                && self.contains("VALUES|DEFAULT")
            {
                clauses.push(Clause::ChangeRows("REORGANIZE PARTITION"));
            }
            while self.skip_to("ENGINE").is_some() {
                self.next_token();
                // Without a value, it is a column in the partitioning expression.
                clauses.extend(self.parse_option_value().map(Clause::SetEngine));
            }
        } else if !self.peek("ORDER BY") {
            return false;
        } else if self.contains("PARTITION BY") || self.contains("RENAME|ADD|DROP|CHANGE|CONVERT|MODIFY|ENGINE") {
            clauses.push(Clause::Unknown);
        }
        true
    }

    fn parse_clause(&mut self, clauses: &mut Vec<Clause>) -> Option<()> {
        if self.accept_any(NEUTRAL_CLAUSES) {
        } else if self.accept("ADD") {
            self.parse_add_clause(clauses)?;
        } else if self.accept("DROP") {
            self.parse_drop_clause(clauses)?;
        } else if self.accept("ALTER") {
            self.skip_alter_clause()?;
        } else if self.peek("MODIFY|CHANGE") {
            let has_new_name = self.peek("CHANGE");
            self.next_token();
            self.accept("COLUMN");
            let if_exists = self.accept("IF EXISTS");
            let old_name = if has_new_name { Some(self.parse_column_name()?) } else { None };
            let column = self.parse_column_definition()?;
            clauses.extend(column.has_foreign_key_action.then_some(Clause::AddForeignKeyAction));
            clauses.push(Clause::ModifyColumn {
                name: old_name.unwrap_or_else(|| column.name.clone()),
                column,
                if_exists,
            });
        } else if self.accept("RENAME") {
            self.parse_rename_clause(clauses)?;
        } else if self.accept("CONVERT TO") {
            let mut spec = CharsetSpec::default();
            while self.parse_charset_option(&mut spec)? {}
            clauses.push(Clause::ConvertCharset(spec));
        } else {
            self.parse_table_option(clauses)?;
        }
        Some(())
    }

    fn parse_table_option(&mut self, clauses: &mut Vec<Clause>) -> Option<()> {
        if self.accept_any(&["ENGINE", "STORAGE ENGINE"]) {
            clauses.push(Clause::SetEngine(self.parse_option_value()?));
            return Some(());
        }
        if self.accept_any(NEUTRAL_TABLE_OPTIONS) {
            return self.parse_option_value().map(drop);
        }
        // MariaDB prints the options that an engine defines as quoted identifiers.
        if let [Token::Identifier(name), Token::Symbol('='), _, rest @ ..] = self.tokens {
            self.tokens = rest;
            return Parser { tokens: &[Token::Word(name)], database: "" }
                .accept_any(NEUTRAL_TABLE_OPTIONS)
                .then_some(());
        }
        self.accept("DEFAULT");
        let mut spec = CharsetSpec::default();
        self.parse_charset_option(&mut spec)?.then(|| clauses.push(Clause::SetDefaultCharset(spec)))
    }

    fn parse_add_clause(&mut self, clauses: &mut Vec<Clause>) -> Option<()> {
        let is_column = self.accept("COLUMN");
        let if_not_exists = self.accept("IF NOT EXISTS");
        let mut parse_element = |element: &mut Self, is_column: bool| {
            if !is_column && element.peek_constraint() {
                return element.parse_constraint(clauses);
            }
            let column = element.parse_column_definition()?;
            clauses.extend(column.has_foreign_key_action.then_some(Clause::AddForeignKeyAction));
            clauses.push(Clause::AddColumn { column, if_not_exists });
            Some(())
        };
        match self.parse_group() {
            Some(elements) => elements.parse_list(|element| parse_element(element, false)).map(drop),
            None => parse_element(self, is_column),
        }
    }

    fn peek_constraint(self) -> bool {
        [CONSTRAINT_KEYWORDS, "CONSTRAINT|INDEX|KEY|FULLTEXT|SPATIAL", "VECTOR INDEX|KEY", "PERIOD FOR|IF"]
            .iter()
            .any(|pattern| self.peek(pattern))
    }

    /// Parses the definition of an index, a constraint or a period.
    fn parse_constraint(&mut self, clauses: &mut Vec<Clause>) -> Option<()> {
        if self.accept("CONSTRAINT") {
            self.accept("IF NOT EXISTS");
            if !self.peek(CONSTRAINT_KEYWORDS) {
                self.parse_identifier()?;
            }
        }
        let (requires_not_null, is_foreign_key) = (self.peek("PRIMARY|PERIOD"), self.peek("FOREIGN"));
        // Keywords, the index's name and its type precede the key parts.
        while !self.peek_symbol('(') {
            self.parse_column_name()?;
        }
        let key_parts = self.parse_group()?;
        if requires_not_null {
            let names = key_parts.split_list().map(|mut part| part.parse_identifier());
            clauses.push(Clause::RequireNotNull(names.collect::<Option<_>>()?));
        }
        if is_foreign_key {
            self.expect("REFERENCES")?;
            clauses.extend(self.parse_reference()?.then_some(Clause::AddForeignKeyAction));
        }
        loop {
            if self.accept_any(INDEX_OPTIONS) {
                self.parse_option_value()?;
            } else if !self.accept_any(INDEX_FLAGS) {
                return Some(());
            }
        }
    }

    fn parse_drop_clause(&mut self, clauses: &mut Vec<Clause>) -> Option<()> {
        if self.accept("PRIMARY KEY") {
            clauses.push(Clause::DropPrimaryKey);
        } else if self.accept_any(&["INDEX|KEY|CONSTRAINT|CHECK", "FOREIGN KEY", "PERIOD FOR", "PERIOD IF EXISTS FOR"])
        {
            self.accept("IF EXISTS");
            clauses.extend(self.parse_column_name()?.eq_ignore_ascii_case("PRIMARY").then_some(Clause::DropPrimaryKey));
        } else {
            self.accept("COLUMN");
            let if_exists = self.accept("IF EXISTS");
            clauses.push(Clause::DropColumn { name: self.parse_column_name()?, if_exists });
            self.accept("RESTRICT|CASCADE");
        }
        Some(())
    }

    /// Consumes a change of a column's default or visibility, or of a flag of an index or a constraint.
    fn skip_alter_clause(&mut self) -> Option<()> {
        let is_column = self.accept("COLUMN") || !self.accept("INDEX|KEY|CHECK|CONSTRAINT");
        self.accept("IF EXISTS");
        self.parse_column_name()?;
        if is_column && self.accept("SET DEFAULT") {
            return self.skip_default_value();
        }
        self.accept_any(if is_column { &["DROP DEFAULT", "SET VISIBLE|INVISIBLE"] } else { INDEX_FLAGS }).then_some(())
    }

    fn parse_rename_clause(&mut self, clauses: &mut Vec<Clause>) -> Option<()> {
        let is_column = self.peek("COLUMN");
        if self.accept("COLUMN|INDEX|KEY") {
            let if_exists = self.accept("IF EXISTS");
            let name = self.parse_column_name()?;
            self.expect("TO")?;
            let new_name = self.parse_column_name()?;
            clauses.extend(is_column.then_some(Clause::RenameColumn { name, new_name, if_exists }));
        } else {
            let _ = self.accept("TO|AS") || self.accept_symbol('=');
            clauses.push(Clause::RenameTable(self.parse_table_name()?));
        }
        Some(())
    }
}
