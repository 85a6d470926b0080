//! `udtf shell`

use std::io::IsTerminal;
use std::path::PathBuf;

use rustyline::completion::{Completer, extract_word};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Editor, Helper};
use udtf_common::script::Script;
use udtf_common::{Error, ErrorKind, Result};
use udtf_engine::session::Session;
use udtf_sql::catalog::Relation;
use udtf_sql::functions::function_names;

use super::runner::Runner;
use super::{print_error, write_stdout};

const HELP: &str = "\
End a statement with a semicolon. Tab completes names, Ctrl-C cancels a query, Ctrl-D or QUIT exits.
Try: SHOW USER FUNCTIONS;   SHOW TABLES;   DESCRIBE t;   EXPLAIN SELECT …;
";

const KEYWORDS: &str = "ANALYZE BETWEEN BIGINT BOOLEAN CREATE CROSS DECIMAL DESCRIBE DISTINCT DOUBLE DROP ENFORCED \
    EXECUTE EXISTS EXPLAIN FROM FUNCTION FUNCTIONS GROUP HAVING INNER INSERT INTO JOIN LATERAL LEFT LIMIT ORDER \
    ORDINALITY PRIMARY RESET SELECT SHOW STATEMENT STRING TABLE TABLES TEMPORARY TIMESTAMP UNION UNNEST VALUES VIEW \
    VIEWS WATERMARK WHERE WITH";

pub fn run_shell(mut runner: Runner) -> Result<()> {
    let convert_readline_error =
        |cause: ReadlineError| Error::from_source(ErrorKind::Io, cause).context("cannot read the terminal");
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .max_history_size(1000)
        .map_err(convert_readline_error)?;
    let mut editor: Editor<NameCompleter, FileHistory> =
        Editor::with_config(config.build()).map_err(convert_readline_error)?;
    let is_interactive = std::io::stdin().is_terminal();
    let history_path = get_history_path().filter(|_| is_interactive);
    if let Some(history_path) = &history_path {
        // The file does not exist on the first run.
        let _ = editor.load_history(history_path);
    }
    if is_interactive {
        write_stdout(&format!("udtf {}\n{HELP}", env!("CARGO_PKG_VERSION")))?;
    }
    let mut failure_count = 0;
    let mut first_failure_kind = None;
    loop {
        editor.set_helper(Some(NameCompleter::from_session(&runner.session)));
        let Some(text) = read_statement(&mut editor).map_err(convert_readline_error)? else { break };
        let script = Script::new("input", &text);
        if let Some(history_path) = &history_path
            && script.secrets().is_empty()
        {
            // An unwritable history file is not an error.
            let _ = editor.add_history_entry(text.trim_end()).and_then(|_| editor.append_history(history_path));
        }
        match runner.run_script(&script) {
            Ok(()) => {}
            Err(error) if error.is_output_closed() && is_interactive => return Err(error),
            // Later statements of the input may write to other sinks.
            Err(error) if error.is_output_closed() => {}
            Err(error) => {
                print_error(&error);
                failure_count += 1;
                first_failure_kind.get_or_insert(error.kind());
            }
        }
    }
    match first_failure_kind {
        Some(kind) if !is_interactive => {
            Err(Error::with_kind(kind, format_args!("{failure_count} of the statements failed")))
        }
        _ => Ok(()),
    }
}

/// Reads lines until a statement is complete. Returns `None` at the end of the input or on `QUIT`.
fn read_statement(editor: &mut Editor<NameCompleter, FileHistory>) -> rustyline::Result<Option<String>> {
    let mut text = String::new();
    loop {
        match editor.readline(if text.is_empty() { "udtf> " } else { "   -> " }) {
            Ok(line) if text.is_empty() => match line.trim().trim_end_matches(';').to_lowercase().as_str() {
                "" => continue,
                "quit" | "exit" => return Ok(None),
                "help" => drop(write_stdout(HELP)),
                _ => text = line + "\n",
            },
            Ok(line) => text += &(line + "\n"),
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok((!text.is_empty()).then_some(text)),
            Err(other) => return Err(other),
        }
        if !text.is_empty() && udtf_sql::parser::is_complete(&text) {
            return Ok(Some(text));
        }
    }
}

fn get_history_path() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".udtf_history"))
}

/// The candidates for Tab completion.
struct NameCompleter(Vec<String>);

impl NameCompleter {
    fn from_session(session: &Session) -> Self {
        let catalog = &session.planner.catalog;
        let mut names: Vec<String> = KEYWORDS.split_whitespace().map(str::to_owned).collect();
        names.extend(function_names().map(str::to_uppercase));
        names.extend(catalog.functions.names(Some(&catalog.current_database)).into_iter().map(str::to_owned));
        for (name, relation) in catalog.relations.visible(&catalog.current_database) {
            names.push(name.to_owned());
            if let Relation::Table(table) = relation {
                names.extend(table.body.columns.iter().map(|column| column.name.name.clone()));
            }
        }
        names.sort();
        names.dedup();
        Self(names)
    }
}

impl Completer for NameCompleter {
    type Candidate = String;

    fn complete(&self, line: &str, position: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let (start, prefix) = extract_word(line, position, None, |c| !c.is_alphanumeric() && c != '_');
        let prefix = prefix.to_lowercase();
        Ok((start, self.0.iter().filter(|name| name.to_lowercase().starts_with(&prefix)).cloned().collect()))
    }
}

impl rustyline::hint::Hinter for NameCompleter {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for NameCompleter {}

impl rustyline::validate::Validator for NameCompleter {}

impl Helper for NameCompleter {}
