//! Lateral joins: padding and predicates, endless and failing functions, and the life of an instance.

use udtf_tests::{Job, run, script};

const T: &str = "CREATE VIEW t AS SELECT * FROM (VALUES (1, 'a,bb'), (2, ''), (3, CAST(NULL AS STRING))) v(id, s);";
const LEFT: &str = "t LEFT JOIN LATERAL TABLE(StrictSplit(s)) x(w, n)";

#[track_caller]
fn check(query: &str, expected: &[&str]) {
    assert_eq!(run(&format!("{T} {query}")).sorted_rows(), expected, "{query}");
}

fn plan(sql: &str) -> String {
    run(sql).rows().join("\n")
}

#[test]
fn an_on_predicate_that_nothing_meets_pads_every_row() {
    check(&format!("SELECT id, w FROM {LEFT} ON n > 5"), &["+I[1, null]", "+I[2, null]", "+I[3, null]"]);
    check(
        &format!("SELECT id, w FROM {LEFT} ON CAST(NULL AS BOOLEAN)"),
        &["+I[1, null]", "+I[2, null]", "+I[3, null]"],
    );
}

#[test]
fn where_applies_after_padding() {
    check(&format!("SELECT id, w FROM {LEFT} ON TRUE WHERE n = 2"), &["+I[1, bb]"]);
    check(&format!("SELECT id FROM {LEFT} ON TRUE WHERE w IS NULL"), &["+I[2]", "+I[3]"]);
}

#[test]
fn not_null_output_becomes_nullable_when_padded() {
    check(&format!("SELECT id FROM {LEFT} ON TRUE WHERE n IS NULL"), &["+I[2]", "+I[3]"]);
    check("SELECT id FROM t LEFT JOIN LATERAL TABLE(Nest(s)) ON TRUE WHERE head.word IS NULL", &["+I[3]"]);
}

#[test]
fn on_sees_every_table_before_it() {
    let sql = "SELECT k, id, w FROM (VALUES (2)) a(k), t LEFT JOIN LATERAL TABLE(StrictSplit(s)) ON n = k WHERE id < 3";
    check(sql, &["+I[2, 1, bb]", "+I[2, 2, null]"]);
}

#[test]
fn a_column_that_using_shares_is_an_argument() {
    let sql = "SELECT *, id FROM t JOIN (VALUES (2)) u(id) USING (id) LEFT JOIN LATERAL TABLE(Series(id)) ON n = id";
    check(sql, &["+I[2, , 2, 2]"]);
}

#[test]
fn ordinality_counts_before_the_predicate_and_across_chunks() {
    let sql = "SELECT k, n, o FROM (VALUES (20000), (0), (2)) v(k)
               LEFT JOIN LATERAL TABLE(Series(k, 1, -1)) WITH ORDINALITY AS f(n, o) ON n = 1";
    check(sql, &["+I[0, null, null]", "+I[2, 1, 2]", "+I[20000, 1, 20000]"]);
    check("SELECT word, ORDINALITY FROM TABLE(SplitFunction('a,b')) WITH ORDINALITY", &["+I[a, 1]", "+I[b, 2]"]);
}

#[test]
fn a_volatile_filter_stays_above_the_call() {
    let sql =
        "SELECT COUNT(*) BETWEEN 1 AND 9999 FROM (VALUES (10000)) v(k), LATERAL TABLE(Series(k)) WHERE RAND() < 0.5";
    check(sql, &["+I[true]"]);
}

#[test]
fn a_filter_on_a_left_column_moves_below_even_if_the_call_has_its_name() {
    let sql = "SELECT f.num FROM (VALUES ('a-1'), ('plain')) v(product), LATERAL TABLE(SplitRowUdtf(v.product)) f
               WHERE v.product LIKE '%-%'";
    check(sql, &["+I[1]"]);
}

#[test]
fn columns_that_nobody_reads_are_not_built() {
    let plan =
        plan(&format!("{T} EXPLAIN SELECT n FROM t, LATERAL TABLE(SplitFunction(s)), LATERAL TABLE(Series(length))"));
    let outputs: Vec<&str> = plan
        .lines()
        .filter(|line| line.contains("LateralExec"))
        .filter_map(|line| line.rsplit_once("output="))
        .map(|(_, output)| output)
        .collect();
    assert_eq!(outputs, ["[n]]", "[length]]"], "{plan}");
}

#[test]
fn limit_stops_a_call_that_would_not_end() {
    assert_eq!(run("SELECT * FROM TABLE(Endless(5)) LIMIT 2").rows(), ["+I[5]", "+I[6]"]);
    assert_eq!(run("SELECT n FROM TABLE(Series(1000000000)) LIMIT 2").rows(), ["+I[1]", "+I[2]"]);
    assert_eq!(run("SELECT b.n FROM TABLE(Endless(1)) a, LATERAL TABLE(Endless(a.n)) b LIMIT 1").rows(), ["+I[1]"]);
}

#[test]
fn a_large_left_value_is_not_copied_for_each_output_row() {
    // Copied, the string would take 2,000 GB and one batch of the array 13 GB.
    let string = "SELECT COUNT(s), MAX(n) FROM (SELECT REPEAT(word, 1000000) AS s FROM TABLE(SplitFunction('x'))),
                  LATERAL TABLE(Series(2000000)) WHERE s IS NOT NULL OR n > 0";
    assert_eq!(run(string).rows(), ["+I[2000000, 2000000]"]);
    let array =
        "SELECT CARDINALITY(a), n FROM (SELECT SPLIT(REPEAT(word, 100000), ' ') AS a FROM TABLE(SplitFunction('x '))),
                 LATERAL TABLE(Series(10000)) LIMIT 1";
    assert_eq!(run(array).rows(), ["+I[100001, 1]"]);
}

#[test]
fn reading_part_of_a_left_collection_does_not_repeat_it() {
    let view = "CREATE VIEW big AS SELECT xs, CAST(ROW('a', xs) AS ROW<name STRING, xs ARRAY<STRING>>) AS st
                FROM (SELECT SPLIT(REPEAT(word, 9999), ' ') AS xs FROM TABLE(SplitFunction('7 ')));
                CREATE VIEW joined AS SELECT * FROM big, UNNEST(big.st.xs) WITH ORDINALITY u(e, i);";
    let queries = [
        "SELECT COUNT(*) FROM (SELECT DISTINCT t.st.name, i FROM big t, UNNEST(t.st.xs) WITH ORDINALITY u(e, i))",
        "SELECT MAX(CARDINALITY(xs)) FROM joined WHERE i > 5",
        "SELECT COUNT(xs[i]) FROM joined",
        "SELECT COUNT(*) FROM joined j WHERE j.st.xs[i] = e",
        "SELECT COUNT(ARRAY_JOIN(xs, ',')) FROM joined",
        "SELECT COUNT(xs[i + n - 1]) FROM joined, LATERAL TABLE(Series(1))",
        "SELECT COUNT(n) FROM big LEFT JOIN LATERAL TABLE(Series(CARDINALITY(xs))) ON xs[n] IS NOT NULL",
        "SELECT COUNT(*) FROM joined, LATERAL TABLE(SplitFunction(xs[i]))",
        "SELECT COUNT(j.st.name) FROM joined j JOIN (VALUES ('7'), ('')) v(k) ON e = k",
        "SELECT COUNT(*) FROM (SELECT DISTINCT xs[i], i FROM joined JOIN (VALUES ('7'), ('')) v(k) ON e = k)",
        "SELECT COUNT(*) FROM (VALUES ('7'), ('')) v(k) JOIN joined ON xs[i] = k",
        "SELECT COUNT(xs[i]) FROM (SELECT * FROM joined ORDER BY i DESC LIMIT 20000)",
        "SELECT MAX(c) FROM (SELECT COUNT(j.st.xs[i]) OVER () AS c FROM joined j)",
        "SELECT COUNT(xs[i]) FROM joined LEFT JOIN (VALUES ('7')) v(k) ON e = k, LATERAL TABLE(Series(1))",
    ];
    for query in queries {
        let lines = run(&format!("{view} {query}; EXPLAIN {query}")).rows();
        assert_eq!(lines[0], "+I[10000]", "{query}");
        for line in lines.iter().filter(|line| line.contains("LateralExec")) {
            let words = line.split(|c: char| !c.is_alphanumeric());
            let is_repeated =
                words.skip_while(|word| !["ON", "output"].contains(word)).any(|word| ["xs", "st"].contains(&word));
            assert!(!is_repeated, "{query}\n{line}");
        }
    }
}

#[test]
fn subscripts_are_computed_below_operators_that_concatenate_batches() {
    let view = "CREATE VIEW joined AS SELECT * FROM (VALUES (ARRAY[30, 10, 20]), (ARRAY[5])) v(xs)
                LEFT JOIN UNNEST(xs) WITH ORDINALITY u(e, i) ON TRUE;";
    let cases = [
        ("SELECT SUM(xs[i]) OVER () FROM joined WHERE i < 3", "WindowAggExec", "45 45 45"),
        ("SELECT e FROM joined ORDER BY xs[i]", "SortExec", "5 10 20 30"),
        ("SELECT e FROM joined WHERE xs[i + 1] > e", "FilterExec", "10"),
        ("SELECT xs[i] FROM joined WHERE i = 3", "FilterExec", "20"),
        ("SELECT xs[i + 1] FROM joined JOIN (VALUES (30), (7)) v(k) ON e = k", "JoinExec", "10"),
    ];
    for (query, operator, expected) in cases {
        let expected: Vec<String> = expected.split(' ').map(|row| format!("+I[{row}]")).collect();
        assert_eq!(run(&format!("{view} {query}")).rows(), expected, "{query}");
        let plan = plan(&format!("{view} EXPLAIN {query}"));
        let operators: Vec<&str> = plan.lines().filter(|line| line.contains("Exec")).collect();
        let find_index = |text| operators.iter().position(|line| line.contains(text)).expect(&plan);
        assert!(find_index(operator) < find_index("ARRAY_ITEM($left"), "{query}\n{plan}");
    }
}

#[test]
fn call_on_the_padded_side_of_a_join_sees_the_padding() {
    let sql = "SELECT k, ARRAY_CONTAINS(xs, COALESCE(e, 0)), xs[i], xs IS NULL FROM (VALUES (5), (6)) w(k)
               LEFT JOIN (SELECT * FROM (VALUES (ARRAY[4, 5])) v(xs), UNNEST(xs) WITH ORDINALITY u(e, i)) ON k = e";
    check(sql, &["+I[5, true, 5, false]", "+I[6, null, null, true]"]);
}

#[test]
fn subscripts_are_right_for_a_mix_of_large_small_and_null_arrays() {
    let sql = "CREATE VIEW lists AS SELECT k, ARRAY_SORT(ARRAY_AGG(k + n)) AS xs
               FROM (VALUES (1), (3000), (2), (9000), (3)) v(k), LATERAL TABLE(Series(k)) GROUP BY k
               UNION ALL SELECT 4, CAST(NULL AS ARRAY<INT>);
               SELECT k, COUNT(*), COUNT(*) FILTER (WHERE xs[n] = k + n), MAX(ARRAY_POSITION(xs, k + 1 + MOD(n, 2)))
               FROM lists, LATERAL TABLE(Series(k + 1)) GROUP BY k ORDER BY k";
    let expected =
        ["1, 2, 1, 1", "2, 3, 2, 2", "3, 4, 3, 2", "4, 5, 0, null", "3000, 3001, 3000, 2", "9000, 9001, 9000, 2"];
    assert_eq!(run(sql).rows(), expected.map(|row| format!("+I[{row}]")));
}

#[test]
fn fallible_call_on_a_left_array_sees_only_the_rows_that_reach_it() {
    let from = "FROM (VALUES (1, ARRAY[5]), (0, ARRAY[6, 7])) v(k, xs)";
    check(&format!("SELECT ELEMENT(xs) {from}, LATERAL TABLE(Series(k))"), &["+I[5]"]);
    check(&format!("SELECT ELEMENT(xs) {from}, UNNEST(xs) u(x) WHERE x = 5"), &["+I[5]"]);
    check(
        &format!("SELECT CASE WHEN x = 5 THEN ELEMENT(xs) END {from}, UNNEST(xs) u(x)"),
        &["+I[5]", "+I[null]", "+I[null]"],
    );
    run(&format!("SELECT ELEMENT(xs) {from}, UNNEST(xs) u(x)")).assert_fails_with(&["more than one element"]);
}

#[test]
fn lateral_subquery_reads_a_field_of_the_left_row() {
    let sql = "SELECT s.* FROM (SELECT CAST(ROW('a', ARRAY[1, 2]) AS ROW<name STRING, xs ARRAY<INT>>) AS st) d,
               LATERAL (SELECT d.st.name, e FROM UNNEST(d.st.xs) u(e)) s";
    check(sql, &["+I[a, 1]", "+I[a, 2]"]);
}

#[test]
fn zipped_collections_and_multisets_span_chunks() {
    let sql = "SELECT COUNT(*), COUNT(a), SUM(b), MAX(o) FROM
               (SELECT ARRAY_AGG(n) FILTER (WHERE n <= 9000) AS xs, COLLECT(MOD(n, 2)) AS m FROM TABLE(Series(20000))),
               UNNEST(xs, m) WITH ORDINALITY u(a, b, o)";
    check(sql, &["+I[20000, 9000, 10000, 20000]"]);
}

#[test]
fn exists_stops_an_endless_call_at_its_first_row() {
    check("SELECT EXISTS (SELECT * FROM TABLE(Endless(1)))", &["+I[true]"]);
    check(
        "SELECT id FROM t WHERE EXISTS (SELECT * FROM TABLE(Endless(1)) WHERE n = 50000)",
        &["+I[1]", "+I[2]", "+I[3]"],
    );
    check("SELECT id FROM t WHERE id = 1 OR NOT EXISTS (SELECT * FROM TABLE(Endless(1)))", &["+I[1]"]);
}

#[test]
fn rows_of_a_slow_function_do_not_wait_for_a_full_chunk() {
    // A chunk would take minutes to fill, which is longer than the test waits.
    assert_eq!(run("SELECT * FROM TABLE(Trickle()) LIMIT 2").rows(), ["+I[1]", "+I[2]"]);
    let filtered = "SELECT n FROM TABLE(Trickle()) LEFT JOIN LATERAL TABLE(Series(1)) x(m) ON TRUE WHERE m > 0";
    assert_eq!(Job::start(&mut script(filtered)).next_line(), "+I[1]");
}

#[test]
fn a_stuck_function_does_not_hang_the_exit() {
    let outcome = run("SELECT * FROM TABLE(Stuck()) LIMIT 1");
    assert!(outcome.stderr.contains("still running"), "{outcome:?}");
    assert_eq!(outcome.rows(), ["+I[1]"]);
}

#[test]
fn a_failure_names_the_function_the_cause_and_the_arguments() {
    run("SELECT * FROM TABLE(FailAfter(3, TRUE))").assert_fails_with(&["FailAfter", "gave up after 3"]);
    let outcome = run("SELECT * FROM TABLE(Panics(REPEAT('ab', 100000)))");
    outcome.assert_fails_with(&["Panics", "the fixture panicked", "abababab"]);
    assert!(outcome.stderr.len() < 1000 && !outcome.stderr.contains("RUST_BACKTRACE"), "{}", outcome.stderr);
}

#[test]
fn skipping_drops_a_failed_call_whole_and_says_so() {
    let outcome = run("SET 'table.exec.function.on-error' = 'skip';
        SELECT id, n FROM (VALUES (1, FALSE), (2, TRUE), (3, TRUE)) v(id, bad) LEFT JOIN LATERAL TABLE(FailAfter(id, bad)) ON TRUE");
    for said in ["skipped 2 failed calls of FailAfter", "gave up after 2", "gave up after 3"] {
        assert!(outcome.stderr.contains(said), "{outcome:?}");
    }
    assert_eq!(outcome.sorted_rows(), ["+I[1, 1]", "+I[2, null]", "+I[3, null]"]);
}

#[test]
fn a_call_that_has_passed_rows_on_cannot_be_skipped() {
    run("SET 'table.exec.function.on-error' = 'skip'; SELECT COUNT(*) FROM TABLE(FailAfter(3000000, TRUE))")
        .assert_fails_with(&["gave up after 3000000"]);
}

#[test]
fn close_runs_once_however_the_job_ends() {
    let interrupted = || {
        let mut job = Job::start(&mut script("SELECT n FROM TABLE(Traced(2000000000)) WHERE MOD(n, 100000) = 0"));
        job.next_line();
        job.interrupt()
    };
    let ends = [
        (run("SELECT * FROM TABLE(Traced(1))"), 0),
        (run("SELECT * FROM TABLE(Traced(2000000000)) LIMIT 1"), 0),
        (run("SELECT * FROM TABLE(Traced(-1))"), 1),
        (run("SELECT * FROM TABLE(Traced(2000000000)), LATERAL TABLE(FailAfter(n, TRUE))"), 1),
        (interrupted(), 1),
    ];
    for (outcome, status) in ends {
        let life: Vec<&str> =
            outcome.stderr.lines().filter(|line| ["Traced opened", "Traced closed"].contains(line)).collect();
        assert_eq!(
            (outcome.status, life),
            (Some(status), vec!["Traced opened", "Traced closed"]),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn each_partition_has_its_own_instance() {
    let sql = "SET 'parallelism.default' = '3';
               SELECT subtask FROM TABLE(Series(300000)) s(k), LATERAL TABLE(Traced(k / k)) GROUP BY subtask";
    let outcome = run(sql);
    assert_eq!(outcome.stderr.matches("Traced closed").count(), 3, "{}", outcome.stderr);
    assert_eq!(outcome.sorted_rows(), ["+I[0]", "+I[1]", "+I[2]"]);
}

#[test]
fn a_function_with_finish_sees_all_rows_in_order() {
    let sql = "SET 'parallelism.default' = '4';
               SELECT COUNT(*), COUNT(b), MAX(CAST(b AS INT) - CAST(a AS INT)), MIN(CAST(b AS INT) - CAST(a AS INT))
               FROM TABLE(Series(200001)), LATERAL TABLE(Pairs(CAST(n AS STRING))) WHERE n > 0";
    assert_eq!(run(sql).rows(), ["+I[100001, 100000, 1, 1]"]);
}

#[test]
fn explain_analyze_shows_a_functions_counters() {
    let plan = plan("EXPLAIN ANALYZE SELECT * FROM TABLE(Series(7)) s(k), LATERAL TABLE(Traced(k))");
    assert!(plan.contains("traced_calls=7") && plan.contains("output_rows=28"), "{plan}");
}

#[test]
fn async_results_keep_input_order() {
    let expected: Vec<String> = (1..=10_000).map(|id| format!("+I[{id}, {}]", 2 * id)).collect();
    assert_eq!(run("SELECT * FROM TABLE(Series(10000)), LATERAL TABLE(Backwards(n))").rows(), expected);
}

#[test]
fn what_a_lateral_join_cannot_do_is_refused_by_name() {
    let refusals = [
        ("SELECT * FROM t RIGHT JOIN LATERAL TABLE(Chars(s)) ON TRUE", "inner, cross or left join"),
        ("SELECT * FROM t, LATERAL (SELECT MAX(n) FROM TABLE(Series(t.id)))", "may only filter and project"),
        ("SELECT * FROM t, LATERAL (SELECT n FROM TABLE(Series(t.id)) LIMIT 1)", "may only filter and project"),
        ("SELECT * FROM t, TABLE(Chars(s))", "needs LATERAL"),
        ("SELECT * FROM t LEFT JOIN LATERAL TABLE(Series(id)) ON n IN (SELECT id FROM t)", "subquery"),
        ("SELECT * FROM t WHERE EXISTS (SELECT 1 FROM TABLE(Series(t.id)))", "can only read the tables before it"),
        ("SELECT * FROM t, UNNEST(s)", "an array or a map, not STRING"),
    ];
    for (query, cause) in refusals {
        run(&format!("{T} {query}")).assert_fails_with(&[cause]);
    }
}
