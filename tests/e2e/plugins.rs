//! Functions that are loaded, into a `udtf` that links none of them.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::Command;

use udtf_tests::{Job, Outcome, built};

use crate::conformance::{assert_all_pass_with, cases};

fn library() -> String {
    built(&format!("examples/{DLL_PREFIX}plugin{DLL_SUFFIX}")).display().to_string()
}

fn bare() -> Command {
    let mut command = Command::new(built("udtf-bare"));
    command.env("TZ", "UTC");
    command
}

fn command(arguments: &[&str]) -> Outcome {
    Job::start(bare().args(arguments)).wait()
}

fn run(sql: &str) -> Outcome {
    command(&["run", "--format", "changelog", "-e", sql])
}

#[test]
fn every_conformance_case_passes_with_the_functions_loaded() {
    assert_all_pass_with(bare, cases(), &["--load", &library()]);
}

#[test]
fn a_script_can_load_a_library_itself() {
    let (library, query) = (library(), "SELECT n FROM TABLE(Series(1000000000)) LIMIT 2");
    run(query).assert_fails_with(&["unknown table function `Series`"]);
    assert_eq!(run(&format!("ADD JAR '{library}'; ADD JAR 'file://{library}'; {query}")).rows(), ["+I[1]", "+I[2]"]);
    let create = format!("CREATE FUNCTION f AS 'demos.UDTF.SplitRowUdtf' LANGUAGE JAVA USING JAR '{library}';");
    assert_eq!(run(&format!("{create} SELECT * FROM TABLE(f('a-1'))")).rows(), ["+I[a, 1]"]);
    run(&format!("{create} SELECT * FROM TABLE(f('plain'))")).assert_fails_with(&["no '-' in 'plain'"]);
}

#[test]
fn check_and_functions_load_too() {
    let library = library();
    assert_eq!(command(&["check", "--load", &library, "-e", "SELECT * FROM TABLE(Sizes())"]).rows(), [""; 0]);
    assert_eq!(command(&["functions", "--load", &library, "sizes"]).rows()[0], "Sizes() -> ROW<label STRING, ml INT>");
}

#[test]
fn what_is_not_a_plug_in_says_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    let (jar, copy) = (folder.path().join("udf.jar"), folder.path().join("copy.so"));
    std::fs::write(&jar, b"PK\x03\x04").unwrap();
    run(&format!("ADD JAR '{}'", jar.display())).assert_fails_with(&["Java archive", "udtf new"]);
    run("ADD JAR 'nowhere.so'").assert_fails_with(&["nowhere.so"]);
    std::fs::copy(library(), &copy).unwrap();
    run(&format!("ADD JAR '{}'; ADD JAR '{}'", library(), copy.display())).assert_fails_with(&["both", "copy.so"]);
}
