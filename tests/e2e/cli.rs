//! The command line.

use std::io::{Read, Seek, Write};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use udtf_tests::{Job, Outcome, script, udtf};

fn command(arguments: &[&str]) -> Outcome {
    Job::start(udtf().args(arguments)).wait()
}

fn with_stdin(arguments: &[&str], input: &[u8]) -> Outcome {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    Job::start(udtf().args(arguments).stdin(file)).wait()
}

#[test]
fn wrong_usage_is_status_2_and_a_failed_script_1() {
    for arguments in
        [&[][..], &["run"], &["run", "a.sql", "-e", "SELECT 1"], &["run", "--format", "xml", "a.sql"], &["jump"]]
    {
        assert_eq!(command(arguments).status, Some(2), "{arguments:?}");
    }
    command(&["run", "no-such-file.sql"]).assert_fails_with(&["no-such-file.sql"]);
}

#[test]
fn a_script_means_the_same_however_it_was_saved() {
    let clean = "-- 注释\nSELECT 'a\nb';\n\nSELECT 2;\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 6] = [
        clean.into(),
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.trim_end_matches(['\n', ';']).into(),
        utf16,
    ];
    for bytes in saved {
        assert_eq!(with_stdin(&["run", "--format", "changelog", "-"], &bytes).rows(), ["+I[a", "b]", "+I[2]"]);
    }
    with_stdin(&["run", "-"], b"SELECT 1;\nSELECT 'caf\xe9'").assert_fails_with(&["line 2", "not UTF-8"]);
}

#[test]
fn a_closed_stdout_ends_an_endless_query_quietly() {
    let mut child =
        script("SELECT * FROM TABLE(Endless(1))").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 5]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr).as_ref()), (Some(0), ""));
}

#[test]
fn ctrl_c_ends_a_query_whose_reader_has_stalled() {
    let mut child =
        script("SELECT * FROM TABLE(Endless(1))").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = child.stdout.take().unwrap();
    stdout.read_exact(&mut [0; 5]).unwrap();
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn check_plans_without_reading_or_running() {
    let table =
        "CREATE TABLE t (s STRING) WITH ('connector' = 'filesystem', 'path' = 'not-there-yet', 'format' = 'csv');";
    assert_eq!(
        command(&["check", "-e", &format!("{table} SELECT * FROM t, LATERAL TABLE(Panics(s))")]).rows(),
        [""; 0]
    );
    command(&["check", "-e", &format!("{table} SELECT z FROM t")]).assert_fails_with(&["unknown column `z`"]);
    let stream = "CREATE TABLE g (a INT) WITH ('connector' = 'datagen'); SELECT MAX(a) FROM g";
    command(&["check", "-e", stream]).assert_fails_with(&["aggregation"]);
}

#[test]
fn check_prints_one_line_on_success() {
    let outcome = command(&["check", "-e", "CREATE VIEW v AS SELECT 1; SELECT * FROM v"]);
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), "-e: 2 statements, no errors\n"));
}

#[test]
fn check_reports_each_independent_mistake_once() {
    // Each line, and the error that it is expected to add.
    let lines = [
        ("CREATE TABLE p (a INT) WITH ('connector' = 'print');", None),
        ("CREATE VIEW v AS SELECT missing;", Some("unknown column `missing`")),
        ("CREATE VIEW w AS SELECT * FROM v;", None),
        ("INSERT INTO p SELECT * FROM w; DROP VIEW w;", None),
        ("CREATE TABEL q (a INT);", Some("syntax error")),
        ("SELECT * FROM q;", None),
        ("SELECT 1 +;", Some("syntax error")),
        ("SELECT * FROM other;", Some("unknown table `other`")),
        ("SELECT * FROM p TABLESAMPLE (1);", Some("TABLESAMPLE")),
        ("CREATE TABLE g (a INT) WITH ('connector' = 'datagen', 'number-of-rows' = 'x');", Some("whole number")),
        ("SELECT * FROM g; SELECT a FROM g;", None),
        ("CREATE FUNCTION f AS 'no.such.Class';", Some("no.such.Class")),
        ("SELECT * FROM TABLE(f(1));", None),
        ("EXECUTE STATEMENT SET BEGIN INSERT INTO p VALUES ('a');", Some("the query gives STRING")),
        ("INSERT INTO p VALUES (1, 2); END;", Some("gives 2 columns")),
        ("EXECUTE STATEMENT SET BEGIN INSERT INTO p VALUES (1); INSRT INTO p VALUES (1);", Some("INSERT or END")),
        ("INSERT INTO p VALUES (1); END;", None),
        ("SELECT (", Some("syntax error")),
    ];
    let outcome = command(&["check", "-e", &lines.map(|(sql, _)| sql).join("\n")]);
    let mut expected: Vec<String> = lines.iter().filter_map(|(_, error)| error.map(str::to_owned)).collect();
    expected.push(format!("-e has {} errors", expected.len()));
    let actual: Vec<&str> = outcome.stderr.lines().filter(|line| line.starts_with("error: ")).collect();
    assert_eq!((outcome.status, actual.len()), (Some(1), expected.len()), "{}", outcome.stderr);
    for (actual, expected) in actual.iter().zip(expected) {
        assert!(actual.contains(&expected), "expected {expected:?} in {actual:?}");
    }
}

#[test]
fn functions_shows_signatures_and_doc_comments() {
    let listed = command(&["functions"]).rows();
    let at = listed.iter().position(|line| line == "Endless(start BIGINT) -> ROW<n BIGINT>").unwrap();
    assert_eq!(listed[at + 1], "    Counts up from `start` for ever.");
    assert!(command(&["functions", "splitrowudtf"]).rows().contains(&"class: demos.UDTF.SplitRowUdtf".to_owned()));
    command(&["functions", "Seris"]).assert_fails_with(&["did you mean `Series`"]);
}

#[test]
fn the_shell_keeps_its_catalog_and_goes_on_after_a_mistake() {
    let typed = "CREATE VIEW v AS\nSELECT ';\n' <> '' AS a;\nSELECT b FROM v;\nCREATE TABLE p (a BOOLEAN) WITH ('connector' = 'print');
                 EXECUTE STATEMENT SET BEGIN\nINSERT INTO p SELECT a FROM v;\nEND;\nquit\nSELECT 'never';\n";
    let outcome = with_stdin(&["shell", "--format", "changelog"], typed.as_bytes());
    outcome.assert_fails_with(&["unknown column `b`", "1 of the statements failed"]);
    assert_eq!(outcome.stdout, ["+I[true]"]);
}

#[test]
fn new_overwrites_nothing_and_takes_only_crate_names() {
    let folder = tempfile::tempdir().unwrap();
    let new = |name: &str| Job::start(udtf().args(["new", name]).current_dir(&folder)).wait();
    assert!(new("my-words").rows().concat().contains("libmy_words"));
    new("my-words").assert_fails_with(&["cannot create my-words"]);
    new("a\"b").assert_fails_with(&["cannot name a crate"]);
}
