//! Finds the tables whose rows a MySQL statement removes or replaces without row events.
//!
//! The `type` of a message does not tell: `DROP DATABASE` is a `QUERY`, and `DROP PARTITION` an `ALTER`.

use std::sync::LazyLock;

use regex::Regex;

/// A table, or without `table` all tables of a database. Without `database`, it is that of the message.
pub struct Target<'s> {
    pub database: Option<&'s str>,
    pub table: Option<&'s str>,
}

/// The words, quoted tokens, dots and commas of a statement.
pub struct Statement<'s>(Vec<&'s str>);

impl<'s> Statement<'s> {
    pub fn tokenize(sql: &'s str) -> Self {
        static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
            // MySQL executes the content of `/*!50100 … */`, so only the opening of such a comment is skipped.
            let pattern = r#"(?sx) /\*M?!\d* | /\*.*?\*/ | (?:\#|--\s)[^\n]*
                | ( `(?:[^`]|``)*` | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | [0-9A-Za-z_$[^\x00-\x7f]]+ | [.,] )"#;
            Regex::new(pattern).expect("the pattern is valid")
        });
        Self(TOKENS.captures_iter(sql).filter_map(|captures| Some(captures.get(1)?.as_str())).collect())
    }

    pub fn find_row_changes(&self) -> Vec<Target<'s>> {
        let mut tokens = &self.0[..];
        let tokens = &mut tokens;
        if skip_any(tokens, &["DROP DATABASE", "DROP SCHEMA", "CREATE OR REPLACE DATABASE", "CREATE OR REPLACE SCHEMA"])
        {
            skip_any(tokens, &["IF EXISTS"]);
            return Vec::from_iter(tokens.first().map(|name| Target { database: Some(unquote(name)), table: None }));
        }
        let commands = ["DROP TABLE", "DROP TABLES", "RENAME TABLE", "RENAME TABLES", "TRUNCATE TABLE", "TRUNCATE"];
        if skip_any(tokens, &commands) || skip_any(tokens, &["CREATE OR REPLACE TABLE"]) {
            skip_any(tokens, &["IF EXISTS"]);
            let mut targets = Vec::from_iter(take_table(tokens));
            while skip_any(tokens, &[",", "TO"]) {
                targets.extend(take_table(tokens));
            }
            return targets;
        }
        if !skip_any(tokens, &["ALTER"]) {
            return Vec::new();
        }
        skip_any(tokens, &["ONLINE"]);
        // ALTER IGNORE deletes the rows that violate a new unique key.
        let changes_rows = skip_any(tokens, &["IGNORE"]);
        if skip_any(tokens, &["TABLE"]) { find_alter_targets(tokens, changes_rows) } else { Vec::new() }
    }
}

fn find_alter_targets<'s>(tokens: &mut &[&'s str], mut changes_rows: bool) -> Vec<Target<'s>> {
    const ROW_CLAUSES: [&str; 9] = [
        "DROP PARTITION",
        "TRUNCATE PARTITION",
        "EXCHANGE PARTITION",
        "CONVERT PARTITION",
        "DISCARD PARTITION",
        "IMPORT PARTITION",
        "DISCARD TABLESPACE",
        "IMPORT TABLESPACE",
        "ENGINE BLACKHOLE",
    ];
    skip_any(tokens, &["IF EXISTS"]);
    let mut targets = Vec::from_iter(take_table(tokens));
    let mut is_reorganization = false;
    while !tokens.is_empty() {
        is_reorganization |= skip_any(tokens, &["REORGANIZE PARTITION"]);
        if skip_any(tokens, &["RENAME COLUMN", "RENAME INDEX", "RENAME KEY"]) {
            continue;
        }
        // The server deletes the rows whose values the new LIST partitions omit.
        if skip_any(tokens, &ROW_CLAUSES) || is_reorganization && skip_any(tokens, &["VALUES IN"]) {
            changes_rows = true;
        } else if skip_any(tokens, &["RENAME TO", "RENAME AS", "RENAME", "WITH TABLE", "TO TABLE", "CONVERT TABLE"]) {
            changes_rows = true;
            targets.extend(take_table(tokens));
        } else {
            tokens.split_off_first();
        }
    }
    if changes_rows { targets } else { Vec::new() }
}

/// Removes the first of `phrases` that `tokens` starts with. Returns false if there is none.
fn skip_any(tokens: &mut &[&str], phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| {
        let mut rest = *tokens;
        let is_match =
            phrase.split(' ').all(|word| rest.split_off_first().is_some_and(|token| token.eq_ignore_ascii_case(word)));
        if is_match {
            *tokens = rest;
        }
        is_match
    })
}

fn take_table<'s>(tokens: &mut &[&'s str]) -> Option<Target<'s>> {
    let first = unquote(tokens.split_off_first()?);
    Some(match skip_any(tokens, &["."]) {
        true => Target { database: Some(first), table: Some(unquote(tokens.split_off_first()?)) },
        false => Target { database: None, table: Some(first) },
    })
}

fn unquote(identifier: &str) -> &str {
    identifier.trim_matches(['`', '"'])
}
