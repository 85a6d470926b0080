//! Runs the scripts of `tests/conformance` and compares their output with Flink's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use udtf_tests::{Job, repository, udtf};

/// How many of the rows that differ a failure shows.
const SHOWN: usize = 8;

fn corpus() -> PathBuf {
    repository().join("tests/conformance")
}

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// One script, beside the output that Flink gave for it.
pub struct Case {
    /// `group/name`
    pub name: String,
    pub sql: String,
}

/// Every case of every group.
pub fn cases() -> Vec<Case> {
    let root = corpus().join("cases");
    let files = sorted_entries(&root).into_iter().flat_map(|group| sorted_entries(&group));
    let case = |path: PathBuf| Case {
        name: path.strip_prefix(&root).unwrap().with_extension("").display().to_string(),
        sql: fs::read_to_string(path).unwrap(),
    };
    files.filter(|path| path.extension().is_some_and(|extension| extension == "sql")).map(case).collect()
}

impl Case {
    fn notes(&self) -> impl Iterator<Item = &str> {
        self.sql.lines().map_while(|line| line.strip_prefix("--")).map(str::trim)
    }

    /// Runs the case, with `arguments` such as `--load LIB` added to `udtf run`. An error says how it failed.
    pub fn check(&self, mut command: Command, arguments: &[&str]) -> Result<(), String> {
        command.current_dir(corpus()).args(["run", "--format", "changelog"]).args(arguments);
        let outcome = Job::start(command.arg(format!("cases/{}.sql", self.name))).wait();
        let words = self.notes().find_map(|note| note.strip_prefix("error:"));
        if outcome.status != Some(words.is_some().into()) {
            return Err(format!("exit status {:?}\n{}", outcome.status, outcome.stderr));
        }
        let Some(words) = words else { return self.compare(outcome.stdout) };
        let message = outcome.stderr.to_lowercase();
        match words.split_whitespace().find(|word| !message.contains(&word.to_lowercase())) {
            Some(word) => Err(format!("stderr lacks {word:?}\n{}", outcome.stderr)),
            None => Ok(()),
        }
    }

    fn compare(&self, mut actual: Vec<String>) -> Result<(), String> {
        let recorded = fs::read_to_string(corpus().join(format!("cases/{}.expected", self.name)));
        let recorded = recorded.map_err(|cause| format!("no recorded output: {cause}"))?;
        let mut expected: Vec<String> = recorded.split_terminator('\n').map(str::to_owned).collect();
        if !self.notes().any(|note| note == "ordered") {
            expected.sort();
            actual.sort();
        }
        if expected == actual {
            return Ok(());
        }
        let only = |label: &str, rows: &[String], others: &[String]| -> String {
            rows.iter().filter(|row| !others.contains(row)).take(SHOWN).map(|row| format!("\n{label} {row}")).collect()
        };
        let (missing, unexpected) = (only("missing   ", &expected, &actual), only("unexpected", &actual, &expected));
        Err(format!(
            "expected {} rows, got {}, which differ in value or order{missing}{unexpected}",
            expected.len(),
            actual.len()
        ))
    }
}

/// Runs all of `cases`, of which there must be some, and reports every failure.
#[track_caller]
pub fn assert_all_pass(cases: impl IntoIterator<Item = Case>, arguments: &[&str]) {
    assert_all_pass_with(udtf, cases, arguments);
}

/// The same with another build of the command.
#[track_caller]
pub fn assert_all_pass_with(command: fn() -> Command, cases: impl IntoIterator<Item = Case>, arguments: &[&str]) {
    let cases = Vec::from_iter(cases);
    assert!(!cases.is_empty(), "no case was chosen");
    let failure = |case: &Case| case.check(command(), arguments).err().map(|why| format!("FAIL {}: {why}", case.name));
    let failures: Vec<String> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {} cases failed\n{}", failures.len(), cases.len(), failures.join("\n"));
}

macro_rules! groups {
    ($($group:ident),*) => {
        $(#[test]
        fn $group() {
            let prefix = concat!(stringify!($group), "/");
            assert_all_pass(cases().into_iter().filter(|case| case.name.starts_with(prefix)), &[]);
        })*

        #[test]
        fn every_group_has_a_test() {
            let folders = sorted_entries(&corpus().join("cases"));
            let names: Vec<_> = folders.iter().filter_map(|folder| folder.file_name()?.to_str()).collect();
            assert_eq!(names, [$(stringify!($group)),*]);
        }
    };
}

groups!(
    aggregate,
    beyond,
    changelog,
    ddl,
    errors,
    evaluation,
    expressions,
    formats,
    functions,
    lateral,
    lifecycle,
    overload,
    pipelines,
    seed,
    types
);
