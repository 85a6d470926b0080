//! The example programs.

use std::io::Write;
use std::net::TcpListener;
use std::process::Command;

use udtf_tests::{Job, built, run};

#[test]
fn eight_queries_answer_off_one_connection() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let mut job = Job::start(Command::new(built("examples/eight_queries")).arg(port));
    let (mut socket, _) = listener.accept().unwrap();
    socket.write_all(b"a,bb\n").unwrap();
    let mut lines: Vec<String> = (0..16).map(|_| job.next_line()).collect();
    lines.sort();
    let expected = (1..=8).flat_map(|query| ["a, 1", "bb, 2"].map(|word| format!("res{query}> +I[a,bb, {word}]")));
    assert_eq!(lines, expected.collect::<Vec<_>>());
}

#[test]
fn plain_datafusion_counts_tags() {
    let rows = Job::start(&mut Command::new(built("examples/plain_datafusion"))).wait().rows();
    assert_eq!(rows[3..5], ["| rust | 1     |", "| sql  | 2     |"]);
}

#[test]
fn word_stats_sums_up_a_parquet_file() {
    let folder = tempfile::tempdir().unwrap();
    let options = format!("'connector' = 'filesystem', 'format' = 'parquet', 'path' = '{}'", folder.path().display());
    run(&format!("CREATE TABLE t WITH ({options}) AS SELECT CAST(5 AS BIGINT) AS id, 'a,zz' AS line")).rows();
    let rows = Job::start(Command::new(built("examples/word_stats")).arg(folder.path())).wait().rows();
    assert_eq!(rows[3].replace(' ', ""), "|2|10|3|zz|");
}
