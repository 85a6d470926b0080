//! Finds the tables and routines of a data change that was logged as a statement.

use super::lexer::Token;
use super::parser::{Parser, is_keyword};
use crate::catalog::TableName;

#[derive(Debug, Default, PartialEq)]
pub struct Write {
    /// The table that `CREATE TABLE … SELECT` creates.
    pub created: Option<TableName>,
    /// The tables or views that the statement may write directly.
    pub targets: Vec<TableName>,
    /// The tables or views that it only reads.
    pub sources: Vec<TableName>,
    /// True if it may call a stored routine, or is not understood.
    pub is_opaque: bool,
}

/// Keywords and built-in functions that can precede `(`. Any other name is taken for a stored function.
const BUILT_IN_NAMES: &str = "ALL|AND|ANY|AS|BETWEEN|BY|CASE|DISTINCT|DIV|ELSE|EXISTS|FROM|HAVING|IN|INDEX|INTERVAL|IS|\
    JOIN|KEY|LIKE|NOT|ON|OR|OVER|PARTITION|ROW|SELECT|THEN|UNION|USING|VALUE|VALUES|WHEN|WHERE|XOR|\
    ABS|AVG|BINARY|BIT_AND|BIT_OR|BIT_XOR|CAST|CEIL|CEILING|CHAR|CHAR_LENGTH|COALESCE|CONCAT|CONCAT_WS|CONV|CONVERT|\
    COUNT|CRC32|CURDATE|CURRENT_DATE|CURRENT_TIME|CURRENT_TIMESTAMP|CURTIME|DATE|DATETIME|DATEDIFF|DATE_ADD|\
    DATE_FORMAT|DATE_SUB|DAY|DECIMAL|FLOOR|FROM_UNIXTIME|GREATEST|GROUP_CONCAT|HEX|HOUR|IF|IFNULL|ISNULL|JSON_ARRAY|\
    JSON_EXTRACT|JSON_OBJECT|JSON_SET|JSON_UNQUOTE|LAST_INSERT_ID|LEAST|LEFT|LENGTH|LOWER|LPAD|MAX|MD5|MIN|MOD|MONTH|\
    NAME_CONST|NOW|NULLIF|RAND|REPEAT|REPLACE|RIGHT|ROUND|RPAD|SHA1|SHA2|SUBSTR|SUBSTRING|SUM|TIMESTAMP|TIMESTAMPDIFF|\
    TRIM|UNHEX|UNIX_TIMESTAMP|UPPER|UTC_TIMESTAMP|UUID|YEAR";

/// The state of the scan at one level of parentheses.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// True if `FROM` introduces tables here, unlike in `TRIM(x FROM y)`.
    is_query: bool,
    /// True if a comma introduces a table.
    in_table_list: bool,
    /// True if the tables here are only read.
    is_read_only: bool,
}

impl Parser<'_> {
    /// Parses a statement that starts with `INSERT`, `REPLACE`, `LOAD`, `UPDATE` or `DELETE`.
    pub fn parse_write(mut self) -> Option<Write> {
        let mut write = Write::default();
        let (is_update, is_delete) = (self.peek("UPDATE"), self.peek("DELETE"));
        if self.accept("LOAD DATA|XML") {
            self.skip_to("INTO TABLE")?;
        } else {
            self.expect("INSERT|REPLACE|UPDATE|DELETE")?;
        }
        while self.accept("LOW_PRIORITY|DELAYED|HIGH_PRIORITY|QUICK|IGNORE|INTO|TABLE") {}
        if !is_update && !is_delete {
            write.targets.push(self.parse_table_name()?);
        }
        let scope = Scope { is_query: true, in_table_list: is_update, is_read_only: !is_update && !is_delete };
        self.scan_references(scope, &mut write)?;
        (!write.targets.is_empty()).then_some(write)
    }

    /// Parses the query of `CREATE TABLE … SELECT`, from its first keyword.
    pub fn parse_table_query(self, created: Option<TableName>) -> Write {
        let mut write = Write { created, ..Write::default() };
        let scope = Scope { is_query: true, in_table_list: false, is_read_only: true };
        write.is_opaque |= self.scan_references(scope, &mut write).is_none();
        write
    }

    fn scan_references(mut self, mut scope: Scope, write: &mut Write) -> Option<()> {
        let mut outer_scopes = Vec::new();
        let mut expects_table = scope.in_table_list;
        while !self.is_at_end() {
            if expects_table && !self.peek_symbol('(') && !self.peek("SELECT|WITH|VALUES|TABLE|LATERAL|DUAL") {
                let names = if scope.is_read_only { &mut write.sources } else { &mut write.targets };
                names.push(self.parse_table_name()?);
                expects_table = false;
                continue;
            }
            let token = self.next_token()?;
            let is_table_position = std::mem::take(&mut expects_table);
            match token {
                Token::Symbol('(') => {
                    outer_scopes.push(scope);
                    scope = Scope { is_query: is_table_position, in_table_list: is_table_position, ..scope };
                    expects_table = is_table_position;
                }
                Token::Symbol(')') => scope = outer_scopes.pop().unwrap_or(scope),
                Token::Symbol(',') => expects_table = scope.in_table_list,
                _ if is_keyword(token, "SELECT") => {
                    scope = Scope { is_query: true, in_table_list: false, is_read_only: true };
                    while self.accept("ALL|DISTINCT|HIGH_PRIORITY|STRAIGHT_JOIN") {}
                }
                _ if is_keyword(token, "TABLE") => (scope.is_read_only, expects_table) = (true, true),
                // An index hint, whose keywords neither start nor end a table list.
                _ if is_keyword(token, "FOR") => drop(self.accept_any(&["JOIN", "ORDER|GROUP BY"])),
                // `USING (` lists the columns of a join, except for the tables of a `DELETE`.
                _ if is_keyword(token, "USING") && self.peek_symbol('(') && scope.is_read_only => {}
                _ if scope.is_query && is_keyword(token, "FROM|JOIN|STRAIGHT_JOIN|USING") => {
                    (scope.in_table_list, expects_table) = (true, true);
                }
                _ if is_keyword(token, "SET|WHERE|GROUP|HAVING|ORDER|LIMIT|UPDATE|RETURNING") => {
                    scope.in_table_list = false;
                    // The character set of `LOAD DATA`, which a column list can follow.
                    if matches!(self.tokens, [Token::Word(_), Token::Symbol('('), ..]) && is_keyword(token, "SET") {
                        self.next_token();
                    }
                }
                Token::Word(_) | Token::Identifier(_) if self.peek_symbol('(') => {
                    write.is_opaque |= !is_keyword(token, BUILT_IN_NAMES);
                }
                // A qualified name is a stored function even if a built-in function has the same name.
                Token::Symbol('.') => write.is_opaque |= matches!(self.tokens, [_, Token::Symbol('('), ..]),
                _ => {}
            }
        }
        Some(())
    }
}
