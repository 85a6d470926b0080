//! An executor's memory limit, and the parts of a plan that bound its size.

use super::Cluster;

#[test]
fn an_executor_enforces_its_memory_limit() {
    let mut cluster = Cluster::with(0, 1, |command| command);
    cluster.add_executor(1, |command| command.args(["--memory-limit", "8MB"]));
    let select = |item: &str, row_count: u32| {
        cluster.run(&format!(
            "SELECT {item} FROM (SELECT CAST(n AS STRING) || REPEAT('x', 1000) AS s FROM TABLE(Series({row_count})))"
        ))
    };
    for item in ["CARDINALITY(ARRAY_AGG(s))", "CHAR_LENGTH(MIN(s) OVER ())"] {
        select(item, 20_000).assert_fails_with(&["out of memory", "--memory-limit"]);
    }
    assert_eq!(select("CARDINALITY(ARRAY_AGG(s))", 100).rows(), ["+I[100]"]);
}

#[test]
fn templates_and_padded_constants_reach_the_executors() {
    let cluster = Cluster::with(1, 1, |command| command);
    let nested = (0..8).fold("n".to_owned(), |inner, _| format!("COALESCE(NULLIF({inner}, 1), 6 / n)"));
    let sql = format!(
        "SELECT {nested}, y.c FROM TABLE(Series(2)) LEFT JOIN (SELECT 1 AS c, n AS m FROM TABLE(Series(1))) AS y ON n = m
        ORDER BY y.c"
    );
    assert_eq!(cluster.run(&sql).rows(), ["+I[2, null]", "+I[6, 1]"]);
}
