//! What the conformance corpus cannot show: our messages, the clock, and where we knowingly differ from Flink.

mod nesting;
mod optimizer;

use udtf_tests::{Job, Outcome, run, script};

const TABLE: &str = "CREATE VIEW t AS SELECT k, s, CAST(ROW(k) AS ROW<id INT>) AS r \
    FROM (VALUES (1, 'a'), (2, '7'), (3, 'c')) AS v(k, s);";

fn select(items: &str) -> Outcome {
    run(&format!("{TABLE}\nSELECT {items} FROM t"))
}

#[test]
fn a_mistake_is_named() {
    for (expression, words) in [
        ("uper(s)", ["unknown scalar function `uper`", "did you mean `UPPER`"]),
        ("LENGTH(s)", ["`LENGTH`", "did you mean `CHAR_LENGTH`"]),
        ("LPAD(s, 3)", ["(STRING, INT)", "it takes (STRING, INT, STRING)"]),
        ("s = 1", ["`=` cannot be applied to (STRING, INT)", "CAST"]),
        ("'n' || k", ["(STRING, INT)", "AS STRING"]),
        ("CAST(s AS STRNG)", ["unknown type `STRNG`", "did you mean STRING"]),
        ("CAST(k AS TIMESTAMP)", ["cannot cast INT to TIMESTAMP(6)", "TO_TIMESTAMP_LTZ"]),
        ("CAST(s AS INT)", ["cannot cast 'a' to INT", "TRY_CAST"]),
        ("1 / (k - k)", ["division by zero", "NULLIF"]),
        ("k % (k - k)", ["division by zero", "NULLIF"]),
        ("DATE '2023-02-29'", ["'2023-02-29'", "yyyy-MM-dd"]),
        ("DATE_FORMAT(NOW(), 'yyyyTMM')", ["the letter `T`", "quotes"]),
        ("ARRAY[r][1].ib", ["no field `ib`", "did you mean `id`"]),
        ("ARRAY[k][0]", ["array", "from 1"]),
        ("SUM(*)", ["SUM", "`*`"]),
        ("ROW_NUMBER()", ["ROW_NUMBER", "OVER"]),
        ("\"s\"", ["single quotes", "backticks"]),
        ("REPEAT(s, 2147483647)", ["REPEAT", "256 MiB"]),
    ] {
        select(expression).assert_fails_with(&words);
    }
}

#[test]
fn an_error_points_at_the_call() {
    select("k,\n  LPAD(s)").assert_fails_with(&[":3:3", "^^^^"]);
}

#[test]
fn what_we_lack_is_refused_by_name() {
    for (expression, name) in [
        ("PARSE_JSON(s)", "PARSE_JSON"),
        ("RAND(7)", "RAND with a seed"),
        ("JSON_QUERY(s, '$.a[?(@.b > 1)]')", "filters"),
        ("PRINTF('%e', 1E0)", "%e"),
        ("REGEXP(s, '\\p{InBasicLatin}')", "InBasicLatin"),
    ] {
        select(expression).assert_fails_with(&[name]);
    }
}

#[test]
fn datafusions_own_functions_are_out_of_reach() {
    for name in ["string_agg", "sum_int", "strpos", "date_trunc", "LIKE_PATTERN"] {
        select(&format!("{name}(s)")).assert_fails_with(&["unknown scalar function", name]);
    }
}

#[test]
fn random_functions_differ_for_each_row() {
    let sql = "SELECT COUNT(DISTINCT UUID()), COUNT(DISTINCT RAND()), MIN(RAND_INTEGER(2)), MAX(RAND_INTEGER(2)) \
        FROM TABLE(Series(1000))";
    assert_eq!(run(sql).rows(), ["+I[1000, 1000, 0, 1]"]);
}

#[test]
fn the_clock_moves_on_a_stream() {
    let mut job = Job::start(&mut script(
        "CREATE TABLE ticks (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '100');
        SELECT PROCTIME(), CURRENT_TIMESTAMP FROM ticks",
    ));
    let first = job.next_line();
    assert!((0..1000).any(|_| job.next_line() != first), "every row was {first}");
}

#[test]
fn the_clock_is_read_in_the_sessions_zone() {
    let sql = "SET 'table.local-time-zone' = 'Asia/Tokyo';
        SELECT TIMESTAMPDIFF(MINUTE, TIMESTAMP '1970-01-01 00:00:00', LOCALTIMESTAMP) - UNIX_TIMESTAMP() / 60 BETWEEN 539 AND 541,
            CURRENT_DATE > DATE '2020-01-01', TYPEOF(CURRENT_TIME), TYPEOF(NOW())";
    assert_eq!(run(sql).rows(), ["+I[true, true, TIME(0), TIMESTAMP_LTZ(3)]"]);
}

/// Flink gives -715827881 for the average, 1.0 for the cast and a date in the year 5471.
#[test]
fn flinks_wrong_answers_are_not_repeated() {
    let sql = "SELECT AVG(n), TRY_CAST('1.x' AS DECIMAL(8, 1)), TO_DATE('x', 'yyyyMMdd') \
        FROM (VALUES (2147483647), (2), (2)) AS v(n)";
    assert_eq!(run(sql).rows(), ["+I[715827883, null, null]"]);
}

#[test]
fn sums_of_int_skip_nulls_and_filtered_rows_in_many_groups() {
    let sql = "SELECT COUNT(*), SUM(CAST(narrow AS BIGINT)), SUM(wide), COUNT(none) FROM (
        SELECT SUM(NULLIF(n, 1)) AS narrow, SUM(CAST(n AS BIGINT)) FILTER (WHERE n % 2 = 0) AS wide,
            SUM(n) FILTER (WHERE n < 0) AS none
        FROM TABLE(Series(400000)) GROUP BY (n - 1) / 2)";
    assert_eq!(run(sql).rows(), ["+I[200000, 80000199999, 40000200000, 0]"]);
}

/// Flink computes these casts for every row, and fails.
#[test]
fn a_value_that_is_not_needed_is_not_computed() {
    let items = "IS_DIGIT(s) AND CAST(s AS INT) <> 0 AND 21 / CAST(s AS INT) = 3, COALESCE(k, CAST(s AS INT))";
    assert_eq!(select(items).sorted_rows(), ["+I[false, 1]", "+I[false, 3]", "+I[true, 2]"]);
}

/// In Flink's changelog these are the final rows: among equal event times, the first or the last to arrive.
#[test]
fn deduplication_by_event_time_breaks_ties_by_arrival() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, String::from_iter((1..=600).map(|id| format!("{id},{},2024-01-01 00:00:00\n", id % 2))))
        .unwrap();
    for (direction, rows) in [("ASC", ["+I[1]", "+I[2]"]), ("DESC", ["+I[599]", "+I[600]"])] {
        let sql = format!(
            "CREATE TABLE e (id INT, k INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
            WITH ('connector' = 'filesystem', 'path' = '{}', 'format' = 'csv');
            SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts {direction}) AS n FROM e) WHERE n = 1",
            file.path().display()
        );
        assert_eq!(run(&sql).sorted_rows(), rows);
    }
}

#[test]
fn distinct_values_keep_their_order_of_arrival() {
    let sql = "SELECT ARRAY_AGG(DISTINCT NULLIF(n * 7 % 5, 1)) FROM TABLE(Series(20000))";
    assert_eq!(run(sql).rows(), ["+I[[2, 4, null, 3, 0]]"]);
}

/// An aggregate without `GROUP BY` has a row even if nothing matches. Only `k = 3` has no match here.
#[test]
fn a_correlated_total_of_no_rows_is_still_a_row() {
    let of_next = |total: &str, having: &str| format!("(SELECT {total} FROM t u WHERE u.k = t.k + 1 {having})");
    let items = [
        format!("3 IN {}", of_next("MAX(k)", "")),
        format!("0 IN {}", of_next("COUNT(*)", "")),
        format!("EXISTS {}", of_next("COUNT(*)", "HAVING COUNT(*) = 0")),
        format!("1 > ALL {}", of_next("COUNT(*)", "")),
    ];
    let rows =
        ["+I[1, false, false, false, false]", "+I[2, true, false, false, false]", "+I[3, null, true, true, true]"];
    assert_eq!(select(&format!("k, {}", items.join(", "))).sorted_rows(), rows);
}

#[test]
fn the_subject_of_a_case_is_computed_once() {
    let sql = "SELECT COUNT(CASE RAND_INTEGER(4) WHEN 0, 1 THEN 1 WHEN 2, 3 THEN 2 END),
        COUNT(CASE FLOOR(RAND() * 2) WHEN 0 THEN 1 WHEN 1 THEN 2 END) FROM TABLE(Series(500))";
    assert_eq!(run(sql).rows(), ["+I[500, 500]"]);
    let nested = (0..20).fold("k".to_owned(), |inner, _| format!("CASE {inner} WHEN 1, 2 THEN 3 WHEN 3, 4 THEN 1 END"));
    assert_eq!(select(&nested).sorted_rows(), ["+I[1]", "+I[1]", "+I[3]"]);
}

#[test]
fn a_watermark_and_parentheses_keep_not_null() {
    let sql = "CREATE TABLE e (id INT NOT NULL, ts TIMESTAMP(3) NOT NULL, WATERMARK FOR ts AS ts) WITH ('connector' = 'datagen');
        CREATE VIEW v AS SELECT ts, (id + 1) * 2 AS twice FROM e; DESCRIBE v";
    let rows = run(sql).rows();
    assert!(
        rows[0].starts_with("+I[ts, TIMESTAMP(3), false") && rows[1].starts_with("+I[twice, INT, false"),
        "{rows:?}"
    );
}

#[test]
fn negative_zero_equals_zero() {
    let sql = "CREATE VIEW z AS SELECT CAST(s AS DOUBLE) AS x FROM (VALUES ('0.0'), ('-0.0')) AS v(s);
        SELECT x IN (0E0, 1E0, 2E0, 3E0, 4E0), COUNT(*) OVER (PARTITION BY x) FROM z;
        SELECT COUNT(DISTINCT x), COUNT(*) FROM z";
    assert_eq!(run(sql).rows(), ["+I[true, 2]", "+I[true, 2]", "+I[1, 2]"]);
}

#[test]
fn a_float_and_a_quarter_are_formatted_as_in_java() {
    let sql = "SELECT PRINTF('%s %.3f', CAST(1.1 AS FLOAT), CAST(1.1 AS FLOAT)),
        DATE_FORMAT(TIMESTAMP '2024-01-31 09:30:00', 'QQQ/QQQQ')";
    assert_eq!(run(sql).rows(), ["+I[1.1 1.100, Q1/1st quarter]"]);
}

#[test]
fn text_that_may_be_valid_and_cannot_be_parsed_is_an_error() {
    select("UNIX_TIMESTAMP('2024-01-31 PST', 'yyyy-MM-dd z')").assert_fails_with(&["time zone", "PST"]);
}
