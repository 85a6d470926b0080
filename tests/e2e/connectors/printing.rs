//! The print connector and the formats of `udtf run`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use udtf_tests::{Job, run, script, udtf};

use super::{Folder, options, read, table};

fn formatted(format: &str, columns: &str, file_format: &str, content: &str) -> Vec<String> {
    let (folder, sql) =
        (Folder::new(), table("t", columns, &format!("path=data format={file_format}")) + "SELECT * FROM t");
    folder.write("data", content);
    Job::start(udtf().args(["run", "--format", format, "-e", &sql]).current_dir(folder.path(""))).wait().rows()
}

/// The text is Flink 2.3's.
#[test]
fn nested_values_print_as_in_java() {
    let columns = "b BYTES, a ARRAY<ROW<n INT, b BYTES>>, m MAP<STRING, INT>, k MAP<INT, STRING>, d DATE, t TIME(3)";
    let content = r#"{"b":"Qf8=","a":[{"n":1,"b":"AQ=="}],"m":{"b":1,"a":2},"k":{"3":"z","1":"x","17":"y"},"d":"0001-01-01","t":"01:02:03.12"}"#;
    let row = "+I[[65, -1], [+I[1, [1]]], {a=2, b=1}, {1=x, 17=y, 3=z}, 0001-01-01, 01:02:03.120]";
    assert_eq!(read(columns, "format=json", content).rows(), [row]);
}

#[test]
fn print_has_a_prefix_only_where_flink_has() {
    let print = |settings: &str, pairs: &str| {
        run(&format!(
            "{settings} CREATE TABLE p (n INT) WITH ('connector' = 'print'{}); INSERT INTO p VALUES (1)",
            options(pairs)
        ))
    };
    assert_eq!(print("", "").rows(), ["+I[1]"]);
    assert_eq!(print("", "print-identifier=x").rows(), ["x> +I[1]"]);
    assert_eq!(print("SET 'parallelism.default' = '2';", "").rows(), ["1> +I[1]"]);
    assert_eq!(print("", "print-identifier=x sink.parallelism=2").rows(), ["x:1> +I[1]"]);
    let outcome = print("", "standard-error=true");
    assert_eq!((outcome.stdout.len(), outcome.stderr.as_str()), (0, "+I[1]\n"));
}

#[test]
fn results_have_four_formats() {
    let content = r#"{"n":1,"s":"字,\"\n","a":[1.5]}
        {"n":200,"s":""}"#;
    let show = |format| formatted(format, "n INT, s STRING, a ARRAY<DOUBLE>", "json", content);
    assert_eq!(show("csv"), ["n,s,a", "1,\"字,\"\"", "\",[1.5]", "200,\"\","]);
    assert_eq!(show("json"), [r#"{"n":1,"s":"字,\"\n","a":[1.5]}"#, r#"{"n":200,"s":"","a":null}"#]);
    let rule = "+-----+--------+-------+";
    let rows = ["|   n | s      | a     |", r#"|   1 | 字,"\n | [1.5] |"#, "| 200 |        | NULL  |"];
    assert_eq!(show("table"), [rule, rows[0], rule, rows[1], rows[2], rule]);
    assert_eq!(formatted("csv", "n INT", "json", ""), ["n"]);
}

#[test]
fn a_table_from_several_cores_has_each_row_once_and_in_line_with_its_rule() {
    let sql = "SET 'parallelism.default' = '3';
        CREATE TABLE g (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000',
        'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '300000');
        SELECT n, REPEAT('x', n / 20000) AS s FROM g";
    let lines = Job::start(udtf().args(["run", "-e", sql])).wait().rows();
    let (mut bars, mut numbers) = (Vec::new(), Vec::new());
    for line in &lines {
        let places = line.match_indices(['+', '|']).map(|(at, _)| at);
        if line.starts_with('+') {
            bars = places.collect();
        } else {
            assert!(places.eq(bars.iter().copied()), "{line}");
            numbers.push(line[1..bars[1]].trim());
        }
    }
    assert!(lines[lines.len() - 1].starts_with('+'));
    assert_eq!(numbers.remove(0), "n");
    let mut numbers: Vec<u32> = numbers.iter().map(|number| number.parse().unwrap()).collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(1..=300_000));
}

#[test]
fn every_format_shows_the_kinds_of_a_changelog() {
    let show = |format| formatted(format, "op INT", "changelog-csv", "DELETE|7\n");
    assert_eq!(show("changelog"), ["-D[7]"]);
    assert_eq!(show("csv"), ["_op,op", "-D,7"]);
    assert_eq!(show("json"), [r#"{"_op":"-D","op":7}"#]);
    assert_eq!(show("table")[3], "| -D  |  7 |");
}

const ENDLESS: &str = "CREATE TABLE g (s CHAR(50)) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000');";

#[test]
fn a_table_prints_an_endless_stream() {
    let mut job = Job::start(udtf().args(["run", "-e", &format!("{ENDLESS} SELECT LEFT(s, 5) AS s FROM g")]));
    assert!(job.next_line().starts_with("+--"));
    assert!((0..100).all(|_| job.next_line().len() == 16));
}

#[test]
fn the_lines_of_a_statement_set_do_not_mix() {
    let sink =
        |name| format!("CREATE TABLE {name} (s STRING) WITH ('connector' = 'print', 'print-identifier' = '{name}');");
    let set = "EXECUTE STATEMENT SET BEGIN INSERT INTO a SELECT * FROM g; INSERT INTO b SELECT * FROM g; END;";
    let mut job = Job::start(&mut script(&format!("{ENDLESS} {} {} {set}", sink("a"), sink("b"))));
    assert!((0..50_000).all(|_| job.next_line().len() == "a> +I[]".len() + 50));
}

#[test]
fn a_closed_stdout_ends_the_job_quietly() {
    let mut command = script(&format!("{ENDLESS} SELECT * FROM g"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(child.stdout.take().unwrap()).lines().next().is_some());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn a_closed_stdout_fails_a_job_that_has_another_sink() {
    let ddl = table("f", "s STRING", "path=out format=csv") + "CREATE TABLE p (s STRING) WITH ('connector' = 'print');";
    let bounded = "CREATE VIEW g AS SELECT CAST(n AS STRING) FROM TABLE(Series(200000));";
    let statement_set = "EXECUTE STATEMENT SET BEGIN INSERT INTO p SELECT * FROM g; INSERT INTO f SELECT * FROM g; END";
    for (source, statements) in [
        (bounded, statement_set),
        (ENDLESS, statement_set),
        (ENDLESS, "SELECT * FROM g; INSERT INTO f SELECT * FROM g"),
    ] {
        let directory = Folder::new();
        let outcome = directory.run_paused(&format!("{source} {ddl} {statements}"), true, || {});
        outcome.assert_fails_with(&["standard output was closed"]);
        assert!(source == ENDLESS || !directory.path("out").exists());
    }
}

#[test]
fn statements_after_a_closed_stdout_still_write_their_rows() {
    let sql = table("f", "n INT", "path=out format=csv")
        + "SELECT * FROM TABLE(Endless(1));\nEXPLAIN SELECT 1;\nSELECT 1;\nINSERT INTO f VALUES (7);\n";
    let assert_written = |directory: &Folder| {
        assert_eq!(Vec::from_iter(directory.files("out").iter().map(|path| std::fs::read(path).unwrap())), [b"7\n"]);
    };
    let directory = Folder::new();
    let outcome = directory.run_paused(&sql, true, || {});
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""));
    assert_written(&directory);

    let directory = Folder::new();
    let stdin = std::fs::File::open(directory.write("input", &sql).path("input")).unwrap();
    let (_, stdout) = std::io::pipe().unwrap();
    assert!(
        udtf().arg("shell").current_dir(directory.path("")).stdin(stdin).stdout(stdout).status().unwrap().success()
    );
    assert_written(&directory);
}
