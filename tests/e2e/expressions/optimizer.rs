//! Valid SQL that DataFusion's optimizer alone would get wrong or fail on.

use udtf_tests::{Outcome, run};

const TABLE: &str =
    "CREATE VIEW t AS SELECT * FROM (VALUES (1, 1, '1'), (2, 0, 'x'), (3, CAST(NULL AS INT), '3')) AS v(a, b, s);";

fn query(sql: &str) -> Outcome {
    run(&format!("{TABLE} {sql}"))
}

#[test]
fn a_case_that_is_never_null_can_be_a_group_key() {
    assert_eq!(query("SELECT DISTINCT CASE WHEN a = b THEN a ELSE 0 END FROM t").sorted_rows(), ["+I[0]", "+I[1]"]);
}

#[test]
fn a_constant_that_an_outer_join_pads_is_sorted() {
    for parallelism in [1, 2] {
        for right_side in
            ["SELECT a, 0 AS w, 1 AS c FROM t WHERE a <> 2", "SELECT a, s AS w, b AS c FROM t WHERE b = 1"]
        {
            let from = format!("FROM t LEFT JOIN ({right_side}) AS y ON t.a = y.a WHERE t.a < 3");
            let sql = format!(
                "SET 'parallelism.default' = '{parallelism}';
                SELECT y.c {from} ORDER BY y.c; SELECT y.c {from} ORDER BY y.c DESC;
                SELECT RANK() OVER (PARTITION BY y.w ORDER BY y.c) {from}"
            );
            assert_eq!(query(&sql).rows(), ["+I[null]", "+I[1]", "+I[1]", "+I[null]", "+I[1]", "+I[1]"]);
        }
    }
}

#[test]
fn a_scalar_subquery_correlated_by_an_inequality_is_refused_by_name() {
    for sql in [
        "SELECT (SELECT MAX(u.b) FROM t u WHERE u.a < t.a) FROM t",
        "SELECT a FROM t WHERE a > (SELECT COUNT(*) FROM t u WHERE u.a < t.a)",
        "SELECT EXISTS (SELECT 1 FROM t u WHERE u.a < t.a) FROM t",
    ] {
        query(sql).assert_fails_with(&["subquery is not supported", "equalities", "join"]);
    }
}

#[test]
fn a_large_or_random_condition_guards_the_next() {
    let large_sum = vec!["a / 1"; 300].join(" + ");
    for condition in [format!("b <> 0 AND {large_sum} + 10 / b > 0"), "RAND() * 0 + b > 0 AND 10 / b > 0".to_owned()] {
        assert_eq!(query(&format!("SELECT a FROM t WHERE {condition}")).rows(), ["+I[1]"]);
    }
}

#[test]
fn a_guard_holds_in_a_grouping_set() {
    let sql = "SELECT b <> 0 AND 10 / b > 0, COUNT(*) FROM t WHERE a < 3 GROUP BY ROLLUP(b <> 0 AND 10 / b > 0)";
    assert_eq!(query(sql).sorted_rows(), ["+I[false, 1]", "+I[null, 2]", "+I[true, 1]"]);
}

#[test]
fn a_subquery_or_a_random_condition_guards_the_value_before_in() {
    let select = |guard: &str| query(&format!("SELECT a FROM t WHERE {guard} OR CAST(s AS INT) IN (SELECT b FROM t)"));
    for guard in ["a IN (SELECT b + 2 FROM t WHERE b = 0)", "RAND() * 0 + a = 2"] {
        assert_eq!(select(guard).sorted_rows(), ["+I[1]", "+I[2]"]);
    }
    select("a IN (SELECT b + 3 FROM t)").assert_fails_with(&["cannot cast 'x' to INT"]);
}

#[test]
fn a_random_operand_is_computed_once() {
    let sql = "SELECT MIN(NULLIF(RAND_INTEGER(2), 0)), COUNT(*) FILTER (WHERE RAND() BETWEEN 0.6 AND 0.4),
        COUNT(COALESCE(RAND_INTEGER(2), 1 / (n - n))) FROM TABLE(Series(500))";
    assert_eq!(run(sql).rows(), ["+I[1, 0, 500]"]);
}

#[test]
fn in_widens_a_column_that_is_also_correlated() {
    let sql = "SELECT a FROM t WHERE CAST(a AS BIGINT) IN (SELECT u.a FROM t u WHERE u.a = t.b)";
    assert_eq!(query(sql).rows(), ["+I[1]"]);
}

#[test]
fn a_window_is_ordered_by_a_constant_that_passes_a_join() {
    for parallelism in [1, 2] {
        let sql = format!(
            "SET 'parallelism.default' = '{parallelism}';
            SELECT y.a, COUNT(y.b) OVER (ORDER BY x.b NULLS LAST)
            FROM (SELECT a, 0 AS b FROM t) AS x JOIN (SELECT a, 1 AS b FROM t WHERE a < 3) AS y ON x.a IS NOT DISTINCT FROM y.a"
        );
        assert_eq!(query(&sql).sorted_rows(), ["+I[1, 2]", "+I[2, 2]"]);
    }
}

#[test]
fn a_condition_that_can_fail_is_not_derived_for_the_other_side_of_a_join() {
    let large_sum = vec!["b"; 20].join(" + ");
    for from in [
        format!("(SELECT a, b, {large_sum} AS c FROM t) u JOIN t ON t.b = u.b WHERE c + c > 0 AND 10 / u.b > 0"),
        "t u JOIN t ON t.b = u.b WHERE u.s <> 'x' AND 10 / u.b > 0".to_owned(),
        "t u JOIN t ON t.b = u.b AND u.s <> 'x' AND 10 / u.b > 0".to_owned(),
        "t u LEFT JOIN t ON t.b = u.b WHERE u.s <> 'x' AND 10 / u.b > 0".to_owned(),
        "t u JOIN t ON t.a = u.a WHERE t.s <> 'x' AND 10 / u.b > 0 OR t.s = 'y' AND u.a = 7".to_owned(),
        "t u WHERE u.s <> 'x' AND 10 / u.b > 0 AND u.b IN (SELECT b FROM t)".to_owned(),
    ] {
        assert_eq!(query(&format!("SELECT u.a FROM {from}")).rows(), ["+I[1]"], "{from}");
    }
}
