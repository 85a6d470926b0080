//! Runs the SQL in the docs. Their Rust is compiled as doctests.
//!
//! A `sql` block must succeed, and a `text` block right after it is its output. A `sql check` block needs a server, so
//! it is only planned. A `sql error` block must fail, and the `text` block after it is the message.

use std::fs;
use std::path::{Path, PathBuf};

use udtf_tests::{Job, repository, udtf};

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn pages() -> Vec<PathBuf> {
    let docs =
        files_in(&repository().join("docs")).filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    docs.chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|name| repository().join(name))).collect()
}

/// Each fenced block's label and text.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap_or((block, ""))).collect()
}

#[test]
fn every_sql_block_gives_what_the_docs_show() {
    let mut run = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = blocks(&text);
        for (index, (label, sql)) in blocks.iter().enumerate().filter(|(_, (label, _))| label.starts_with("sql")) {
            let folder = tempfile::tempdir().unwrap();
            let data = folder.path().join("examples/data");
            fs::create_dir_all(&data).unwrap();
            for file in files_in(&repository().join("examples/data")) {
                fs::copy(&file, data.join(file.file_name().unwrap())).unwrap();
            }
            fs::write(folder.path().join("job.sql"), sql).unwrap();
            let arguments = if *label == "sql check" { &["check"][..] } else { &["run", "--format", "changelog"] };
            let mut command = udtf();
            // The variables that the examples read only have to exist.
            for variable in sql.split("${env:").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
                command.env(variable, "example");
            }
            let outcome = Job::start(command.args(arguments).arg("job.sql").current_dir(&folder)).wait();
            let (status, said) = match *label {
                "sql error" => (1, outcome.stderr.trim_end().to_owned()),
                _ => (0, outcome.stdout.join("\n")),
            };
            assert_eq!(outcome.status, Some(status), "{}:\n{sql}\n{}", page.display(), outcome.stderr);
            if let Some(("text", shown)) = blocks.get(index + 1).filter(|_| *label != "sql check") {
                assert_eq!(said, *shown, "{}:\n{sql}", page.display());
            }
            run += 1;
        }
    }
    assert!(run > 10, "only {run} blocks were found");
}

#[test]
fn every_link_between_pages_leads_to_a_file() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split("\n```").step_by(2).flat_map(|prose| prose.split('`').step_by(2)).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{} links to {target}", page.display());
        }
    }
}

#[test]
fn the_first_command_of_the_readme_prints_words() {
    let outcome =
        Job::start(udtf().args(["run", "--format", "csv", "examples/sql/split.sql"]).current_dir(repository())).wait();
    assert_eq!(outcome.rows(), ["id,word,length", "1,a,1", "1,bb,2", "1,cc,2", "2,table,5", "2,functions,9"]);
}
