use std::time::{Duration, Instant};

use udtf_tests::{Job, Outcome, run, script};

use super::options;

fn sql(columns: &str, pairs: &str, select: &str) -> String {
    format!("CREATE TABLE t ({columns}) WITH ('connector' = 'datagen'{}); {select}", options(pairs))
}

fn generate(columns: &str, pairs: &str, select: &str) -> Outcome {
    run(&sql(columns, pairs, select))
}

const SEQUENCE: &str = "fields.n.kind=sequence fields.n.start=1";

#[test]
fn a_table_ends_with_its_shortest_sequence() {
    let pairs = format!("{SEQUENCE} fields.n.end=9 fields.s.kind=sequence fields.s.start=-1 fields.s.end=0");
    assert_eq!(generate("n INT, s STRING", &pairs, "SELECT * FROM t").rows(), ["+I[1, -1]", "+I[2, 0]"]);
}

#[test]
fn a_sequence_on_many_cores_has_each_number_once() {
    let pairs = format!("{SEQUENCE} fields.n.end=500001 rows-per-second=1000000 scan.parallelism=3");
    let rows = generate("n BIGINT", &pairs, "SELECT COUNT(*), SUM(n), MAX(n) FROM t").rows();
    assert_eq!(rows, ["+I[500001, 125000750001, 500001]"]);
}

#[test]
fn random_values_keep_to_their_options() {
    let columns =
        "n INT, d DECIMAL(4, 1), a ARRAY<STRING>, r ROW<c CHAR(2)>, m MAP<BOOLEAN, INT>, v VARCHAR(4), z DOUBLE";
    let pairs = "number-of-rows=2000 fields.n.min=-1 fields.n.max=1 fields.d.min=0.5 fields.d.max=0.7 fields.a.length=5 \
        fields.a.element.length=1 fields.v.var-len=true fields.z.null-rate=1";
    let select =
        "SELECT MIN(n), MAX(n), MIN(d), MAX(d), MIN(a[5]), MAX(a[5]), MAX(CHAR_LENGTH(r.c)), MAX(CARDINALITY(m)),
        MIN(CHAR_LENGTH(v)), COUNT(z) FROM t";
    assert_eq!(generate(columns, pairs, select).rows(), ["+I[-1, 1, 0.5, 0.7, 0, f, 2, 2, 1, 0]"]);
}

#[test]
fn every_type_has_a_generator() {
    let columns = "a BOOLEAN, b TINYINT, c SMALLINT, d BIGINT, e FLOAT, f DECIMAL(38, 10), g BYTES, h BINARY(2), i DATE, \
        j TIME, k TIME(6), l TIMESTAMP(0), m TIMESTAMP_LTZ(9), n MAP<STRING, ARRAY<ROW<x DOUBLE>>>";
    let rows = generate(columns, "number-of-rows=3 fields.l.max-past=1d", "SELECT * FROM t").rows();
    assert!(rows.len() == 3 && !rows.concat().contains("null"), "{rows:?}");
}

#[test]
fn rows_come_no_faster_than_the_rate() {
    let began = Instant::now();
    let mut job = Job::start(&mut script(&sql("n INT", "rows-per-second=20", "SELECT * FROM t")));
    (0..11).for_each(|_| assert!(job.next_line().starts_with("+I[")));
    assert!(began.elapsed() >= Duration::from_millis(500));
    assert!(job.is_running());
}

#[test]
fn options_that_do_not_fit_are_refused() {
    for (columns, pairs, word) in [
        ("n INT", "fields.n.length=3", "fields.n.length"),
        ("n TINYINT", "fields.n.max=300", "does not fit TINYINT"),
        ("n INT", "fields.n.min=2 fields.n.max=1", "is above"),
        ("n INT", SEQUENCE, "fields.n.end"),
        ("n DATE", SEQUENCE, "cannot be 'sequence'"),
        ("n INT NOT NULL", "fields.n.null-rate=0.5", "cannot be NULL"),
        ("n ARRAY<STRING>", "fields.n.length=2000000000", "32 MiB"),
    ] {
        generate(columns, pairs, "SELECT * FROM t").assert_fails_with(&[word]);
    }
}
