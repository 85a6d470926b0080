//! Parses a script. Flink's statements are parsed here; queries and expressions by sqlparser, in Flink's dialect.

mod create;
mod cursor;
mod limits;
mod tokens;
mod unicode;

use std::sync::Arc;

use cursor::Cursor;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use udtf_common::changes::OnConflict;
use udtf_common::options::Property;
use udtf_common::script::{Script, SourceSpan};
use udtf_common::{Error, Result};

use crate::ast::{Insert, Kind, Lifetime, Listing, NameFilter, ObjectKind, Runnable, Show, Statement, TableChange};
use crate::dialect::FlinkDialect;

const FIRST_WORDS: &[&str] = &[
    "SELECT", "WITH", "VALUES", "INSERT", "CREATE", "DROP", "ALTER", "SET", "RESET", "USE", "SHOW", "DESCRIBE",
    "EXPLAIN", "EXECUTE", "BEGIN", "ADD",
];

/// A statement that could not be parsed.
pub struct InvalidStatement {
    pub error: Error,
    /// All the text that was skipped.
    pub place: Option<SourceSpan>,
}

/// Every statement of `script`, so that a slip in its last line is found before the first one runs.
pub fn parse(script: &Arc<Script>) -> Result<Vec<Statement>> {
    parse_each(script)?.map(|statement| statement.map_err(|invalid| invalid.error)).collect()
}

/// Parses one statement at a time, and resumes at the next `;` after an error. Fails if `script` cannot be tokenized.
pub fn parse_each(script: &Arc<Script>) -> Result<impl Iterator<Item = Result<Statement, InvalidStatement>> + use<>> {
    let mut cursor = Cursor::new(script)?;
    let mut is_in_invalid_set = false;
    Ok(std::iter::from_fn(move || {
        while cursor.eat_token(&Token::SemiColon) || is_in_invalid_set && cursor.eat("END") {}
        if cursor.is_at(&Token::EOF) {
            return None;
        }
        let start = cursor.start();
        let is_set = ["BEGIN", "EXECUTE", "STATEMENT", "EXPLAIN"].iter().any(|word| cursor.is_at_words(word));
        let parsed = cursor.statement().and_then(|kind| match cursor.is_at_end() {
            true => Ok(kind),
            false => Err(cursor.expected_one_of("`;`", &[])),
        });
        if let Err(error) = &parsed {
            cursor.skip_invalid_statement(start, error);
            is_in_invalid_set |= is_set;
        }
        let place = cursor.place_from(start);
        Some(match cursor.finish_statement(parsed) {
            Ok(kind) => Ok(Statement { kind, place }),
            Err(error) => Err(InvalidStatement { error, place }),
        })
    }))
}

/// The one expression that `script` holds.
pub fn parse_expression(script: &Arc<Script>) -> Result<ast::Expr> {
    let mut cursor = Cursor::new(script)?;
    let parsed = cursor.expression().and_then(|expression| cursor.expect_token(&Token::EOF).map(|()| expression));
    cursor.take_token_error().map_or(parsed, Err).map(|expression| *expression.ast)
}

/// Whether a prompt should run `text` rather than ask for more: it ends in a semicolon, outside any statement set.
pub fn is_complete(text: &str) -> bool {
    let Ok(mut tokens) = Tokenizer::new(&FlinkDialect, text).tokenize() else { return false };
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let last_pair = |first: &str, second: &str| {
        tokens.windows(2).rposition(|pair| {
            pair[0].to_string().eq_ignore_ascii_case(first) && pair[1].to_string().eq_ignore_ascii_case(second)
        })
    };
    tokens.last().is_none_or(|last| *last == Token::SemiColon) && last_pair("STATEMENT", "SET") <= last_pair(";", "END")
}

impl Cursor {
    fn statement(&mut self) -> Result<Kind> {
        if let Some(runnable) = self.runnable()? {
            Ok(Kind::Run(runnable))
        } else if self.eat("CREATE") {
            self.create()
        } else if self.eat("DROP") {
            self.drop_object()
        } else if self.eat("ALTER TABLE") {
            self.alter_table()
        } else if self.eat("EXPLAIN") {
            self.explain()
        } else if self.eat("SET") {
            Ok(if self.is_at_end() { Kind::Show(Show::Settings) } else { Kind::Set(self.setting()?) })
        } else if self.eat("RESET") {
            Ok(Kind::Reset(if self.is_at_end() { None } else { Some(self.string()?) }))
        } else if self.eat("USE CATALOG") {
            let mut name = self.simple_name()?;
            crate::ast::check_catalog(&name.name).map_err(|error| error.at(name.place.clone()))?;
            name.name = crate::ast::DEFAULT_DATABASE.to_owned();
            Ok(Kind::Use(name))
        } else if self.eat("USE") {
            Ok(Kind::Use(self.database_name()?))
        } else if self.eat("ADD JAR") {
            Ok(Kind::AddJar(self.string()?))
        } else if self.eat("SHOW") {
            Ok(Kind::Show(self.show()?))
        } else if self.eat("DESCRIBE") || self.eat("DESC") {
            self.eat("EXTENDED");
            Ok(Kind::Show(Show::Columns(self.name()?)))
        } else {
            Err(self.expected_one_of("a statement", FIRST_WORDS))
        }
    }

    fn runnable(&mut self) -> Result<Option<Runnable>> {
        let begins_set =
            self.eat("BEGIN STATEMENT SET") || self.eat("EXECUTE STATEMENT SET") || self.eat("STATEMENT SET");
        if begins_set {
            self.eat("BEGIN");
            let mut inserts = Vec::new();
            loop {
                while self.eat_token(&Token::SemiColon) {}
                if !inserts.is_empty() && self.eat("END") {
                    return Ok(Some(Runnable::Inserts(inserts)));
                }
                if !self.eat("INSERT") {
                    return Err(self.expected_one_of("INSERT or END in a statement set", &["INSERT", "END"]));
                }
                inserts.push(self.insert()?);
            }
        }
        Ok(if self.eat("INSERT") || self.eat("EXECUTE INSERT") {
            Some(Runnable::Inserts(vec![self.insert()?]))
        } else if self.is_at_query(0) {
            Some(Runnable::Query(self.query()?))
        } else {
            None
        })
    }

    fn insert(&mut self) -> Result<Insert> {
        let overwrite = self.eat("OVERWRITE");
        if !overwrite {
            self.expect("INTO")?;
        }
        let table = self.name()?;
        let hints = self.hint_here();
        let mut partition = Vec::new();
        if self.eat("PARTITION") {
            partition = self.list(|cursor| {
                let column = cursor.simple_name()?;
                Ok(if cursor.eat_token(&Token::Eq) { Some((column, *cursor.expression()?.ast)) } else { None })
            })?;
        }
        let has_columns = self.is_at(&Token::LParen) && !self.is_at_query(1);
        let columns = if has_columns { self.list(Self::simple_name)? } else { Vec::new() };
        let query = self.query()?;
        let mut on_conflict = None;
        if self.eat("ON CONFLICT DO") {
            let choices = [
                ("ERROR", OnConflict::Error),
                ("NOTHING", OnConflict::Nothing),
                ("DEDUPLICATE", OnConflict::Deduplicate),
            ];
            on_conflict = Some(self.choose(&choices)?);
        }
        let partition = partition.into_iter().flatten().collect();
        Ok(Insert { table, hints, overwrite, partition, columns, query, on_conflict })
    }

    fn explain(&mut self) -> Result<Kind> {
        let analyze = self.eat("ANALYZE");
        // The plan always says whether a query is a changelog.
        let _ = self.eat("PLAN FOR") || self.eat("CHANGELOG_MODE");
        match self.runnable()? {
            Some(target) => Ok(Kind::Explain { analyze, target }),
            None => {
                Err(self.expected_one_of("a query, an INSERT or a statement set", &["ANALYZE", "SELECT", "INSERT"]))
            }
        }
    }

    fn lifetime(&mut self) -> Lifetime {
        let lifetimes = [Lifetime::TemporarySystem, Lifetime::Temporary];
        lifetimes.into_iter().find(|lifetime| self.eat(lifetime.keywords())).unwrap_or(Lifetime::Permanent)
    }

    fn object_kind(&mut self, lifetime: Lifetime) -> Result<ObjectKind> {
        let kinds = [("FUNCTION", ObjectKind::Function), ("TABLE", ObjectKind::Table), ("VIEW", ObjectKind::View)];
        self.choose(if lifetime == Lifetime::TemporarySystem { &kinds[..1] } else { &kinds })
    }

    fn drop_object(&mut self) -> Result<Kind> {
        let lifetime = self.lifetime();
        let object = self.object_kind(lifetime)?;
        let if_exists = self.eat("IF EXISTS");
        Ok(Kind::Drop { object, lifetime, name: self.name()?, if_exists })
    }

    fn alter_table(&mut self) -> Result<Kind> {
        let name = self.name()?;
        let change = if self.eat("RENAME TO") {
            TableChange::Rename(self.name()?)
        } else if self.eat("SET") {
            TableChange::Set(self.list(Self::property)?)
        } else if self.eat("RESET") {
            TableChange::Reset(self.list(Self::string)?)
        } else {
            return Err(self.expected_one_of("RENAME TO, SET or RESET", &[]));
        };
        Ok(Kind::AlterTable { name, change })
    }

    /// `'key' = 'value'`, or both bare, as Flink's SQL client also takes them.
    fn setting(&mut self) -> Result<Property> {
        if self.is_at_string() {
            return self.property();
        }
        let key_place = self.skip_until(&Token::Eq);
        self.expect_token(&Token::Eq)?;
        let start = self.start();
        let (value, value_place) = if self.is_at_string() {
            (self.string()?, self.place_from(start))
        } else {
            let place = self.skip_until(&Token::SemiColon);
            (place.as_ref().map(|place| place.text().to_owned()).unwrap_or_default(), place)
        };
        let key = key_place.as_ref().ok_or_else(|| Error::syntax("SET needs a key").at(self.place_from(start)))?.text();
        // Messages name the key, so it must not run on into a value that lacks its `=`.
        if !key.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '-' | '_')) {
            return Err(Error::syntax("syntax error: expected `=` after the key").at(key_place));
        }
        Ok(Property { key: key.to_owned(), value, key_place, value_place })
    }

    fn show(&mut self) -> Result<Show> {
        if self.eat("COLUMNS FROM") || self.eat("COLUMNS IN") {
            return Ok(Show::Columns(self.name()?));
        }
        if self.eat("CREATE TABLE") || self.eat("CREATE VIEW") {
            return Ok(Show::Create(self.name()?));
        }
        let of = self.choose(&[
            ("TABLES", Listing::Tables),
            ("VIEWS", Listing::Views),
            ("FUNCTIONS", Listing::Functions),
            ("USER FUNCTIONS", Listing::UserFunctions),
            ("JARS", Listing::Jars),
            ("DATABASES", Listing::Databases),
            ("CURRENT DATABASE", Listing::CurrentDatabase),
            ("CATALOGS", Listing::Catalogs),
            ("CURRENT CATALOG", Listing::Catalogs),
        ])?;
        let in_database = matches!(of, Listing::Tables | Listing::Views | Listing::Functions | Listing::UserFunctions);
        let database =
            if in_database && (self.eat("FROM") || self.eat("IN")) { Some(self.database_name()?) } else { None };
        let negated = self.eat("NOT");
        let ignore_case = self.eat("ILIKE");
        let like = if ignore_case || self.eat("LIKE") {
            Some(NameFilter { pattern: self.string()?, negated, ignore_case })
        } else if negated {
            return Err(self.expected_one_of("LIKE", &[]));
        } else {
            None
        };
        Ok(Show::Names { of, database, like })
    }
}
