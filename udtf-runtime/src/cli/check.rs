//! `udtf check`: plans every statement, runs none, and reports each mistake that does not follow from an earlier one.

use std::collections::HashSet;
use std::io::Write;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use udtf_common::error::UnknownName;
use udtf_common::script::{Script, SourceSpan};
use udtf_common::{Error, Result};
use udtf_engine::session::{Effect, Session};
use udtf_sql::ast::{Kind, Name, Runnable, Statement};
use udtf_sql::parser::InvalidStatement;

use super::print_error;

pub fn check_script(session: Session, script: &Arc<Script>) -> Result<()> {
    let mut checker = Checker { session, undefined_names: HashSet::new(), reported: HashSet::new() };
    let mut statement_count = 0;
    for statement in udtf_sql::parser::parse_each(script)? {
        statement_count += 1;
        match statement {
            Ok(statement) => checker.check_statement(statement),
            Err(InvalidStatement { error, place }) => checker.record_error(&error, place.as_ref()),
        }
    }
    if !checker.reported.is_empty() {
        return Err(Error::plan(format_args!("{} has {}", script.name, format_count(checker.reported.len(), "error"))));
    }
    // The exit status says the same if stderr is closed.
    let _ = writeln!(std::io::stderr(), "{}: {}, no errors", script.name, format_count(statement_count, "statement"));
    Ok(())
}

fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

struct Checker {
    session: Session,
    /// The names in the definitions that failed, in lower case. That one of them is unknown is no new mistake.
    undefined_names: HashSet<String>,
    /// A bad option fails each statement that uses its table, and is reported once.
    reported: HashSet<String>,
}

impl Checker {
    fn check_statement(&mut self, Statement { kind, place }: Statement) {
        let (is_definition, changed_relation) = match &kind {
            Kind::Run(_) | Kind::Explain { .. } | Kind::Show(_) | Kind::Set(_) | Kind::Drop { .. } => (false, None),
            Kind::CreateTable(create) => (true, Some(create.creation.name.clone())),
            Kind::CreateView(create) => (true, Some(create.creation.name.clone())),
            Kind::AlterTable { name, .. } => (true, Some(name.clone())),
            _ => (true, None),
        };
        let parts = match kind {
            Kind::Run(Runnable::Inserts(inserts)) => {
                inserts.into_iter().map(|insert| Kind::Run(Runnable::Inserts(vec![insert]))).collect()
            }
            other => vec![other],
        };
        for kind in parts {
            if let Err(error) = self.plan_statement(Statement { kind, place: place.clone() }) {
                self.record_error(&error, place.as_ref().filter(|_| is_definition));
                changed_relation.iter().for_each(|name| self.remove_relation(name));
            }
        }
    }

    fn plan_statement(&mut self, statement: Statement) -> Result<()> {
        match self.session.apply(statement)? {
            Effect::Rows(rows) => rows.discarded().map(drop),
            _ => Ok(()),
        }
    }

    /// Later statements are written for the definition that failed, so they must not see an earlier one.
    fn remove_relation(&mut self, name: &Name) {
        let catalog = self.session.catalog_mut();
        let database = name.database.as_ref().unwrap_or(&catalog.current_database);
        while let Some((lifetime, _)) = catalog.relations.get(database, &name.name) {
            catalog.relations.remove(database, &name.name, lifetime);
        }
    }

    /// `definition` is the failed statement, if it may have been meant to define a name.
    fn record_error(&mut self, error: &Error, definition: Option<&SourceSpan>) {
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"`(?:[^`]|``)+`|[\w$]+").expect("the pattern is valid"));
        let is_undefined = |name: &str| self.undefined_names.contains(&name.to_lowercase());
        let is_follow_on = match error.get_unknown_name() {
            // A library that failed to load may have held any function.
            Some(UnknownName::Function(name)) => is_undefined(name) || is_undefined("jar"),
            Some(UnknownName::Other(name)) => is_undefined(name),
            None => false,
        };
        if !is_follow_on && self.reported.insert(error.to_string()) {
            print_error(error);
        }
        let names = definition.into_iter().flat_map(|definition| NAME.find_iter(definition.text()));
        self.undefined_names
            .extend(names.map(|name| name.as_str().trim_matches('`').replace("``", "`").to_lowercase()));
    }
}
