//! Streams and changelogs: what flows at once, what is shared, and what is refused.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use tempfile::TempDir;
use udtf_tests::{Job, Outcome, repository, run, script};

const ENDLESS: &str = "CREATE TABLE g (id INT, s STRING) WITH ('connector' = 'datagen');";
const POSTS: &str = "CREATE TABLE posts (id INT PRIMARY KEY NOT ENFORCED, tags STRING) WITH (
    'connector' = 'filesystem', 'path' = 'data/posts.debezium.json', 'format' = 'debezium-json');";

/// Starts `sql` with its port 8888 moved to a free one, and takes its connection.
fn connected(sql: &str) -> (Job, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let job = Job::start(&mut script(&sql.replace("8888", &port).replace("localhost", "127.0.0.1")));
    (job, listener.accept().unwrap().0)
}

fn on_socket(statements: &str) -> (Job, TcpStream) {
    connected(&format!(
        "CREATE TABLE lines (line STRING) WITH ('connector' = 'socket', 'hostname' = 'localhost', 'port' = '8888', 'format' = 'raw');
         {statements}"
    ))
}

fn on_posts(statements: &str) -> Outcome {
    Job::start(script(&format!("{POSTS} {statements}")).current_dir(repository().join("tests/conformance"))).wait()
}

fn example(name: &str) -> String {
    std::fs::read_to_string(repository().join("examples/sql").join(name)).unwrap()
}

fn next_sorted(job: &mut Job, count: usize) -> Vec<String> {
    let mut lines: Vec<String> = (0..count).map(|_| job.next_line()).collect();
    lines.sort();
    lines
}

#[test]
fn the_socket_example_answers_three_times_over_one_connection() {
    let (mut job, mut socket) = connected(&example("socket_split.sql"));
    socket.write_all(b"a,bb\n").unwrap();
    let expected = ["comma", "left", "renamed"]
        .map(|name| [format!("{name}> +I[a,bb, a, 1]"), format!("{name}> +I[a,bb, bb, 2]")]);
    assert_eq!(next_sorted(&mut job, 6), expected.concat());
    assert_eq!(job.interrupt().rows(), [""; 0]);
}

#[test]
fn the_datagen_examples_give_letters_and_only_the_left_join_pads() {
    for (name, pads) in [("datagen_comma.sql", false), ("datagen_inner.sql", false), ("datagen_left.sql", true)] {
        let sql = example(name).replace("'rows-per-second' = '1'", "'number-of-rows' = '500'");
        let rows = run(&sql).rows();
        let params: Vec<&str> = rows.iter().filter_map(|row| row.strip_suffix(']')?.split(", ").nth(1)).collect();
        assert!(
            params.len() > 100 && params.iter().all(|param| ["a", "b", "c", "d", "e", "f", "null"].contains(param))
        );
        assert_eq!(params.contains(&"null"), pads, "{name}");
    }
}

#[test]
fn a_row_passes_every_operator_while_the_connection_stays_open() {
    let (mut job, mut socket) = on_socket(
        "SELECT UPPER(word) FROM lines LEFT JOIN LATERAL TABLE(SplitFunction(line)) ON TRUE WHERE line <> 'no' AND length > 1
         UNION ALL SELECT line FROM lines WHERE line = 'no'",
    );
    for (line, row) in [("a,bb\n", "+I[BB]"), ("no\n", "+I[no]"), ("cc\n", "+I[CC]")] {
        socket.write_all(line.as_bytes()).unwrap();
        assert_eq!(job.next_line(), row);
    }
}

#[test]
fn endless_inserts_run_together_after_the_rest_of_the_script() {
    let (mut job, mut socket) = on_socket(
        "CREATE TABLE p (s STRING) WITH ('connector' = 'print');
         INSERT INTO p SELECT line FROM lines; INSERT INTO p SELECT UPPER(line) FROM lines; SELECT 'bounded'",
    );
    assert_eq!(job.next_line(), "+I[bounded]");
    socket.write_all(b"a\n").unwrap();
    assert_eq!(next_sorted(&mut job, 2), ["+I[A]", "+I[a]"]);
}

#[test]
fn ctrl_c_lets_a_function_finish() {
    let (mut job, mut socket) = on_socket("SELECT a, b FROM lines, LATERAL TABLE(Pairs(line))");
    socket.write_all(b"1\n2\n3\n").unwrap();
    assert_eq!(job.next_line(), "+I[1, 2]");
    assert_eq!(job.interrupt().rows(), ["+I[3, null]"]);
}

#[test]
fn ctrl_c_ends_a_stream_whose_function_never_does() {
    let (mut job, mut socket) = on_socket("SELECT n FROM lines, LATERAL TABLE(Trickle())");
    socket.write_all(b"x\n").unwrap();
    assert_eq!(job.next_line(), "+I[1]");
    job.interrupt().assert_fails_with(&["interrupted"]);
}

/// A file sink `o` in `folder`, a print sink `p`, and a way to read the former back.
fn sinks(folder: &TempDir) -> (String, impl Fn() -> Vec<String>) {
    let path = folder.path().display();
    let tables = format!(
        "CREATE TABLE o (n INT) WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'csv');
         CREATE TABLE p (n INT) WITH ('connector' = 'print');"
    );
    (tables.clone(), move || run(&format!("{tables} SELECT * FROM o")).sorted_rows())
}

#[test]
fn a_stream_that_fails_keeps_the_rows_before() {
    let folder = tempfile::tempdir().unwrap();
    let (tables, written) = sinks(&folder);
    let numbers = "SELECT CAST(line AS INT) FROM lines";
    let (mut job, mut socket) =
        on_socket(&format!("{tables} INSERT INTO o {numbers}; INSERT INTO p SELECT 0 FROM lines"));
    socket.write_all(b"1\n").unwrap();
    job.next_line();
    socket.write_all(b"two\n").unwrap();
    job.wait().assert_fails_with(&["two"]);
    assert_eq!(written(), ["+I[1]"]);
}

#[test]
fn ctrl_c_keeps_what_is_complete_although_another_insert_is_cut_short() {
    for limit in ["", "LIMIT 1"] {
        let folder = tempfile::tempdir().unwrap();
        let (tables, written) = sinks(&folder);
        let (mut job, mut socket) = on_socket(&format!(
            "{tables} CREATE TABLE b (n INT) WITH ('connector' = 'blackhole');
             BEGIN STATEMENT SET;
             INSERT INTO o SELECT 1 FROM lines WHERE line = 'a' {limit};
             INSERT INTO p SELECT 0 FROM lines;
             INSERT INTO b SELECT * FROM TABLE(Trickle());
             END"
        ));
        for line in ["a\n", "b\n"] {
            socket.write_all(line.as_bytes()).unwrap();
            job.next_line();
        }
        job.interrupt().assert_fails_with(&["interrupted"]);
        assert_eq!(written(), ["+I[1]"], "{limit}");
    }
}

#[test]
fn a_bounded_statement_set_publishes_all_or_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (tables, written) = sinks(&folder);
    let outcome = run(&format!(
        "{tables} CREATE TABLE slow (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '4',
           'fields.n.kind' = 'sequence', 'fields.n.start' = '-5', 'fields.n.end' = '0');
         EXECUTE STATEMENT SET BEGIN INSERT INTO o VALUES (1); INSERT INTO p SELECT 1 / n FROM slow; END"
    ));
    outcome.assert_fails_with(&["zero"]);
    assert_eq!(written(), [""; 0]);
}

#[test]
fn limit_ends_an_endless_source() {
    assert_eq!(run(&format!("{ENDLESS} SELECT 1 FROM g LIMIT 2; SELECT 2")).rows(), ["+I[1]", "+I[1]", "+I[2]"]);
}

#[test]
fn a_union_of_a_changelog_and_a_table_keeps_each_rows_kind() {
    let rows = on_posts("SELECT id FROM posts WHERE id = 1 UNION ALL SELECT 7").sorted_rows();
    assert_eq!(rows, ["+I[1]", "+I[7]", "+U[1]", "-D[1]", "-U[1]"]);
}

#[test]
fn what_a_stream_cannot_answer_is_refused_by_name() {
    let refusals = [
        ("SELECT COUNT(*) FROM $", "aggregation"),
        ("SELECT DISTINCT id FROM $", "DISTINCT"),
        ("SELECT id FROM $ ORDER BY id", "ORDER BY"),
        ("SELECT ROW_NUMBER() OVER (ORDER BY id) FROM $", "OVER window"),
        ("SELECT a.id FROM $ a JOIN $ b ON a.id = b.id", "join"),
        ("SELECT 1 FROM (VALUES (1)) v(k) WHERE k IN (SELECT id FROM $)", "subquery"),
        ("SELECT (SELECT id FROM $)", "subquery"),
    ];
    for (query, what) in refusals {
        run(&format!("{ENDLESS} {}", query.replace('$', "g"))).assert_fails_with(&[what, "`g`", "unbounded"]);
        on_posts(&query.replace('$', "posts")).assert_fails_with(&[what, "`posts`", "changelog"]);
    }
    on_posts("SELECT id FROM posts LIMIT 1").assert_fails_with(&["LIMIT", "changelog"]);
    run(&format!("SET 'execution.runtime-mode' = 'batch'; {ENDLESS} SELECT id FROM g"))
        .assert_fails_with(&["batch mode"]);
}

#[test]
fn a_retraction_that_could_differ_from_its_insert_is_refused() {
    on_posts("SELECT id, token FROM posts, LATERAL TABLE(RandomToken(id))")
        .assert_fails_with(&["RandomToken", "deterministic"]);
    on_posts("SELECT calls FROM posts, LATERAL TABLE(CallCount(tags))")
        .assert_fails_with(&["CallCount", "deterministic = true"]);
    on_posts("SELECT id, RAND() FROM posts").assert_fails_with(&["RAND", "retraction"]);
    on_posts("SELECT id FROM posts WHERE RAND() < 0.5").assert_fails_with(&["RAND", "retraction"]);
}

#[test]
fn a_sink_keyed_like_the_source_takes_a_volatile_column() {
    let into = |key: &str| {
        on_posts(&format!(
            "CREATE TABLE sink (id BIGINT, r DOUBLE, PRIMARY KEY ({key}) NOT ENFORCED) WITH ('connector' = 'blackhole');
             INSERT INTO sink SELECT id, RAND() FROM posts"
        ))
    };
    assert_eq!(into("id").rows(), [""; 0]);
    into("id, r").assert_fails_with(&["RAND", "retraction"]);
}
