//! Planning stays near linear for each way of nesting. None of these could finish if its cost doubled with each level.

use udtf_tests::{Job, Outcome, script, udtf};

const TABLE: &str = "CREATE VIEW v0 AS SELECT * FROM (VALUES (1), (2), (9)) AS v(id);";
/// Takes 1, 2 and 9 to 5, 6 and 5 in any even number of steps from 4.
const STEP: &str = "CASE WHEN id > 5 THEN id - 1 ELSE id + 1 END";

fn run_script(sql: &str) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{TABLE} {sql}")).unwrap();
    Job::start(udtf().args(["run", "--format", "changelog"]).arg(file.path())).wait()
}

/// Puts `pattern` around `innermost`, `depth` times, with `@` for the inner text.
fn nest(pattern: &str, innermost: &str, depth: usize) -> String {
    (0..depth).fold(innermost.to_owned(), |inner, _| pattern.replace('@', &inner))
}

/// Returns the common table expressions `v1` to `v{depth}`, with `@` in `query` for the previous one.
fn chain_ctes(query: &str, depth: usize) -> String {
    let define = |level| format!("v{level} AS ({})", query.replace('@', &format!("v{}", level - 1)));
    format!("WITH {}", Vec::from_iter((1..=depth).map(define)).join(", "))
}

#[test]
fn a_filter_over_chained_views() {
    let views = (1..=40).map(|level| format!("CREATE VIEW v{level} AS SELECT {STEP} AS id FROM v{};", level - 1));
    let sql = format!("{} SELECT id FROM v40 WHERE id = 5", String::from_iter(views));
    assert_eq!(run_script(&sql).rows(), ["+I[5]", "+I[5]"]);
}

#[test]
fn a_filter_over_chained_ctes_and_subqueries() {
    for (query, expected) in [
        (format!("SELECT {STEP} AS id FROM @"), 2),
        (format!("SELECT {STEP} AS id FROM @ WHERE id > 0"), 2),
        (format!("SELECT {STEP} AS id FROM @ GROUP BY {STEP}"), 1),
        ("SELECT CASE WHEN RAND() < 2 THEN ABS(id) END AS id FROM @".to_owned(), 0),
        ("SELECT CASE WHEN id = 1 THEN 5 ELSE 1 END AS id FROM @".to_owned(), 2),
    ] {
        let ctes = format!("{} SELECT COUNT(*) FROM v40 WHERE id = 5", chain_ctes(&query, 40));
        let subqueries = format!("SELECT COUNT(*) FROM {} WHERE id = 5", nest(&format!("({query})"), "v0", 40));
        let expected = format!("+I[{expected}]");
        assert_eq!(run_script(&format!("{ctes}; {subqueries}")).rows(), [expected.as_str(); 2], "{query}");
    }
}

#[test]
fn a_top_n_over_chained_ctes() {
    let sql = format!(
        "{} SELECT id FROM v40 ORDER BY id DESC LIMIT 1",
        chain_ctes(&format!("SELECT {STEP} AS id FROM @"), 40)
    );
    assert_eq!(run_script(&sql).rows(), ["+I[6]"]);
}

#[test]
fn nested_values() {
    for pattern in [
        "NULLIF(@, 0)",
        "COALESCE(@, 1 / (id - id))",
        "IFNULL(ABS(@), 0)",
        "COALESCE(NULLIF(id, id), @, 1 / (id - id))",
        "CASE WHEN id > 0 THEN ABS(@) ELSE 1 / (id - id) END",
        "CASE WHEN id < 0 THEN 1 / (id - id) ELSE ABS(@) END",
        "IF(@ BETWEEN 1 AND 9, id, 0)",
        "IF(@ BETWEEN SYMMETRIC 9 AND 1, id, 0)",
        "IF(@ IN (0, id + 1, id), id, 0)",
        "IF((@, 1) IN ((0, 1), (id, 1)), id, 0)",
    ] {
        let sql = format!("SELECT {} FROM v0", nest(pattern, "id", 30));
        assert_eq!(run_script(&sql).rows(), ["+I[1]", "+I[2]", "+I[9]"], "{pattern}");
    }
}

#[test]
fn nested_conditions() {
    for pattern in [
        "CASE WHEN @ THEN id > 0 ELSE id < 0 END",
        "(CASE WHEN @ THEN 1 ELSE 0 END = 1)",
        "(id <> 2 AND 7 / (id - 2) <> 0 AND (id = 2 OR @))",
        "(@ AND 7 / (id - 2) > 0 OR id < 0)",
    ] {
        let sql = format!("SELECT id FROM v0 WHERE {}", nest(pattern, "id > 2", 30));
        assert_eq!(run_script(&sql).rows(), ["+I[9]"], "{pattern}");
    }
}

#[test]
fn long_chains_of_operators() {
    let (quotient, text) = (vec!["(id / id)"; 150].join(" / "), vec!["CAST(id AS STRING)"; 300].join(" || "));
    let sql = format!("SELECT id * 1.0 * ({quotient}), CHAR_LENGTH({text}) FROM v0 WHERE id = 9");
    assert_eq!(run_script(&sql).rows(), ["+I[9.0, 300]"]);
}

#[test]
fn nested_not_in() {
    let sql = nest("SELECT id FROM v0 WHERE id NOT IN (@)", "SELECT 1", 8);
    assert_eq!(run_script(&sql).rows(), ["+I[1]"]);
    let sql = nest("SELECT id FROM v0 WHERE id IN (@)", "SELECT 1", 60);
    run_script(&sql).assert_fails_with(&["subqueries", "limit of 12"]);
}

#[test]
fn a_group_key_is_found_in_a_deeply_nested_expression() {
    let value = nest("COALESCE(NULLIF(@, 0), ABS(id))", "id % 2", 10).replace("ABS(id)", "id % 2 + 7");
    let sql = format!("SELECT {value}, {} FROM v0 GROUP BY id % 2", nest("NULLIF(@, 0)", "COUNT(*)", 10));
    assert_eq!(run_script(&sql).sorted_rows(), ["+I[1, 2]", "+I[7, 1]"]);
}

#[test]
fn a_plan_that_doubles_with_each_level_is_refused() {
    let sql = format!("{} SELECT id FROM v60", chain_ctes("SELECT id FROM @ UNION ALL SELECT id FROM @", 60));
    Job::start(&mut script(&format!("{TABLE} {sql}"))).wait().assert_fails_with(&["limit of 50000 operators"]);
}

#[test]
fn a_long_chain_keeps_its_grouping_key_and_its_aggregates() {
    let divisors = " / (COUNT(*) / COUNT(*))".repeat(40);
    let sql = format!("SELECT SUM(id){divisors} FROM v0; SELECT 18 / id{divisors} FROM v0 GROUP BY 18 / id");
    assert_eq!(run_script(&sql).sorted_rows(), ["+I[12]", "+I[18]", "+I[2]", "+I[9]"]);
}

#[test]
fn long_chains_of_conditions_unions_and_joins() {
    let conditions = String::from_iter((1..=60).map(|index| format!(" AND {} / (id - 2) > 0", index * 7)));
    let branches = Vec::from_iter((0..60).map(|index| format!("SELECT id + {index} FROM v0")));
    let joins = String::from_iter((1..=20).map(|index| format!(" JOIN v0 t{index} ON t{index}.id = t0.id")));
    for (query, row_count) in [
        (format!("SELECT id FROM v0 WHERE id <> 2{conditions}"), 1),
        (branches.join(" UNION ALL "), 180),
        (branches.join(" UNION "), 68),
        (format!("{} UNION ALL SELECT id FROM v0", branches[..3].join(" UNION ")), 10),
        (format!("SELECT t0.id FROM v0 t0{joins} WHERE t3.id + 1 = t7.id * 2"), 1),
    ] {
        assert_eq!(run_script(&query).rows().len(), row_count, "{query}");
    }
}

#[test]
fn a_new_view_is_checked_against_the_current_definitions() {
    let views = "CREATE VIEW v1 AS SELECT * FROM v0; CREATE VIEW v2 AS SELECT * FROM v1;";
    for change in [
        "DROP VIEW v1; CREATE VIEW v1 AS SELECT id AS renamed FROM v0;",
        "CREATE TEMPORARY VIEW v1 AS SELECT id AS renamed FROM v0;",
    ] {
        let sql = format!("{views} {change} CREATE VIEW v3 AS SELECT renamed FROM v2; SELECT MAX(renamed) FROM v3");
        assert_eq!(run_script(&sql).rows(), ["+I[9]"]);
        run_script(&format!("{views} {change} CREATE VIEW v3 AS SELECT id FROM v2")).assert_fails_with(&["id"]);
    }
}
