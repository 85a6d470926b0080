//! Statements, their errors and their limits. What Flink can confirm is in the conformance cases instead.

use udtf_tests::{Job, run, script, udtf};

const T: &str = "CREATE VIEW t AS SELECT 1 AS id, 'a' AS line;\n";

/// Runs a script that is too long for a command line.
fn run_file(sql: &str) -> udtf_tests::Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, sql).unwrap();
    Job::start(udtf().args(["run", "--format", "changelog"]).arg(file.path())).wait()
}

/// The text that an error's carets underline. It takes every character for one column wide.
fn underlined(stderr: &str) -> String {
    let lines: Vec<&str> = stderr.lines().collect();
    let carets = lines.iter().position(|line| line.contains('^')).unwrap_or_else(|| panic!("no place in:\n{stderr}"));
    lines[carets - 1].chars().zip(lines[carets].chars()).filter(|(_, mark)| *mark == '^').map(|(c, _)| c).collect()
}

#[test]
fn an_error_underlines_its_place_and_offers_candidates() {
    let mistakes = [
        ("SELECT * FROM t, LATERAL TABLE(SplitFuncton(line))", "SplitFuncton", "did you mean `SplitFunction`"),
        ("SELECT * FROM t, LATERAL TABLE(SplitFunction(lin))", "lin", "did you mean `line`"),
        ("SELECT * FROM t, LATERAL TABLE(Widen(line))", "Widen", "DOUBLE"),
        ("SELECT * FROM t, LATERAL TABLE(Tokenize(text => line))", "Tokenize", "txt"),
        ("SELECT * FROM t, LATERAL TABLE(Chars(line)) f(a, b)", "f", "EXPR$0"),
        ("SELECT é, wrod FROM t, LATERAL TABLE(SplitFunction(line)) f(word, é)", "wrod", "did you mean `word`"),
        ("SELECT id FROM t WHERE Line = 'a'", "Line", "did you mean `line`"),
        ("SELECT id FROM t ORDER BY nothing", "nothing", "id, line"),
        ("SELECT u.id FROM t", "u.id", "`t`"),
        ("SELECT Chars(line) FROM t", "Chars", "LATERAL TABLE(Chars"),
        ("SELECT * FROM T", "T", "did you mean `t`"),
        ("SELECT id + 1 FROM t a, t b", "id", "ambiguous"),
        ("SELECT * FROM t, default_database.t", "t", "two tables"),
        ("SELECT * FROM TABLE(nodb.Sizes())", "nodb.Sizes", "unknown database"),
        ("SELECT * FROM t u /*+ OPTIONS('path' = 'b') */", "/*+ OPTIONS('path' = 'b') */", "right after"),
        ("SELECT U&'\\00G1'", "U&'\\00G1'", "in hexadecimal"),
        ("SELECT U&'\\D83D'", "U&'\\D83D'", "surrogate pair"),
        ("SELCT 1", "SELCT", "did you mean `SELECT`"),
        ("SELECT 1 SELECT 2", "SELECT", "expected `;`"),
        ("CREATE TABLE p (a INT b INT)", "b", "expected `,` or `)`"),
        ("CREATE TABLE p (a INT, b AS c + 1)", "c", "unknown column"),
        ("CREATE TABLE p (a INT, PRIMARY KEY (b) NOT ENFORCED)", "b", "unknown column"),
        ("CREATE TABLE p (a INT) WITH ('connector' = 'prnt'); INSERT INTO p VALUES (1)", "'prnt'", "'print'"),
        (
            "CREATE TABLE p (a INT) WITH ('connector' = 'print', 'standard-eror' = 'true'); INSERT INTO p VALUES (1)",
            "'standard-eror'",
            "did you mean `standard-error`",
        ),
        (
            "CREATE FUNCTION f AS 'demos.UDTF.SplitRowUDTF'",
            "'demos.UDTF.SplitRowUDTF'",
            "did you mean `demos.UDTF.SplitRowUdtf`",
        ),
        ("SET 'parallelism.default' = 'many'", "'many'", "whole number"),
        ("DROP TEMPORARY VIEW t", "t", "write DROP VIEW"),
        ("SELECT * FROM t JOIN t FOR SYSTEM_TIME AS OF id ON TRUE", "FOR SYSTEM_TIME", "not supported"),
    ];
    for (statement, place, help) in mistakes {
        let outcome = run(&format!("{T}{statement}"));
        outcome.assert_fails_with(&["-e:2:", help]);
        assert_eq!(underlined(&outcome.stderr), place, "{}", outcome.stderr);
    }
}

#[test]
fn a_syntax_error_stops_the_script_before_its_first_statement() {
    let outcome = run("SELECT 1; SELECT (");
    outcome.assert_fails_with(&["syntax error"]);
    assert_eq!(outcome.stdout, [""; 0]);
}

#[test]
fn no_message_or_plan_shows_a_password() {
    let table = "CREATE TABLE j (a INT) WITH ('connector' = 'jdbc', 'table-name' = 't', 'username' = 'u',";
    let url = "'url' = 'jdbc:mysql://127.0.0.1:1/d'";
    let scripts = [
        format!("{table} {url}, 'password' = 'hunter2', 'oops' = '1'); INSERT INTO j VALUES (1)"),
        format!("{table} {url}, 'password' 'hunter2')"),
        format!("/* Bob's */ {table} {url}, 'password' = /* live */ 'hunter2'); SELECT b FROM j"),
        format!("{table} 'url' = 'x, 'password' = 'hunter2')"),
        format!("{table} {url}, 'password' = 'a'hunter2')"),
        format!("{table} {url}, `password` = `hunter2`)"),
        "SET s3.secret-key = hunter2; SELEC 1".to_owned(),
        format!("{table} {url}, 'password' = \"hunter2\")"),
        format!("{table} {url}, 'password' = hunter2)"),
        format!("{table} {url}, password = 'hunter2')"),
        format!("{table} {url}, 'password' = 'hunter2"),
        format!("{table} 'url' = 'jdbc:mysql://u:hunter2@127.0.0.1:1/d') oops"),
        format!("{table} 'url' = 'jdbc:mysql://127.0.0.1:1/d?password=hunter2'); SHOW CREATE TABLE j"),
        format!("{table} {url}, 'password' = 'hunter2'); SHOW CREATE TABLE j; EXPLAIN INSERT INTO j VALUES (1)"),
        "SET 'pipeline.global-job-parameters' = 'password:hunter2'; SET; EXPLAIN SELECT * FROM TABLE(Sizes())"
            .to_owned(),
    ];
    for sql in scripts {
        let outcome = run(&sql);
        let said = outcome.stdout.concat() + &outcome.stderr;
        assert!(said.contains("****") && !said.contains("hunter2"), "{sql}\n{said}");
    }
}

#[test]
fn no_single_typing_mistake_reveals_a_secret() {
    let scripts = [
        "CREATE TABLE j (a INT) WITH ('connector' = 'jdbc', 'pass' = 'hunter2', 'port' = '1'); INSERT INTO j VALUES (1);",
        "CREATE TABLE j (a INT) WITH (\n'url' = 'x',\n'auth' = 'hunter2'\n); SHOW CREATE TABLE j;",
        "SELECT * FROM j /*+ OPTIONS('auth' = 'hunter2') */;",
        "SET 'fs.key' = 'hunter2'; SET;",
    ];
    for sql in scripts {
        let mut variants = vec![sql.replace(" = ", ":"), sql.replace('\'', "\""), sql.replace('\'', "")];
        for (index, _) in sql.match_indices(['\'', '=', ',', '(', ')', ';', 'W', 'S']) {
            let (before, after) = (&sql[..index], &sql[index + 1..]);
            variants.extend(["", ",", "'"].map(|typed| format!("{before}{typed}{after}")));
        }
        for variant in variants {
            let outcome = run(&variant);
            let output = outcome.stdout.concat() + &outcome.stderr;
            assert!(!output.contains("hunter2") && !output.contains("internal error"), "{variant}\n{output}");
        }
    }
}

#[test]
fn only_values_that_are_known_to_be_public_are_shown() {
    let sql = "CREATE TABLE j (a INT) WITH ('table-name' = 't', 'password' = '${env:PW}', 'unknown' = 'x',
               'url' = 'jdbc:mysql://h/d?pasword=x'); SHOW CREATE TABLE j";
    let shown = run(sql).rows().concat();
    for expected in ["'table-name' = 't'", "'password' = '${env:PW}'", "'unknown' = '******'", "'url' = '******'"] {
        assert!(shown.contains(expected), "{shown}");
    }
}

#[test]
fn secret_in_a_key_or_a_malformed_address_is_masked() {
    let table = "CREATE TABLE j (a INT) WITH ('connector' = 'jdbc', 'table-name' = 't',";
    let options = [
        "'url' = 'jdbc:mysql://127.0.0.1:1/d', 'password=hunter2' = ''",
        "'url' = 'jdbc:mysql://127.0.0.1:1/d', 'auth:hunter2' = ''",
        "'url' = 'jdbc:mysql://127.0.0.1:1/d', 'auth hunter2' = ''",
        "'url' = 'root:hunter2/d'",
        "'url' = 'jdbc:mysql://root:hunter2/d'",
    ];
    let scripts = options.map(|options| format!("{table} {options}); SHOW CREATE TABLE j; INSERT INTO j VALUES (1)"));
    for sql in scripts.iter().map(String::as_str).chain(["SET 'auth=hunter2' = ''; SET"]) {
        let outcome = run(sql);
        let output = outcome.stdout.concat() + &outcome.stderr;
        assert!(output.contains("****") && !output.contains("hunter2"), "{sql}\n{output}");
    }
    for url in ["jdbc:mysql://db-1.example:3306/d", "jdbc:mariadb://[::1]/d", "jdbc:mysql://${env:HOST}:${env:PORT}/d"]
    {
        let shown = run(&format!("{table} 'url' = '{url}'); SHOW CREATE TABLE j")).rows().concat();
        assert!(shown.contains(url), "{shown}");
    }
}

#[test]
fn literals_in_a_query_are_not_masked_as_options() {
    let statements = [
        "SELECT JSON_OBJECT('name':'x', 'last name':'y'), oops FROM t",
        "SELECT oops FROM t WHERE 'abc' = 'x' OR line IN ('set', 'begins with', 'options')",
        "CREATE VIEW v AS SELECT (SELECT 1), JSON_OBJECT('name':'x'), oops FROM t",
        "CREATE TABLE g (a INT, j AS JSON_OBJECT('name':'x'), b oops oops)",
    ];
    for statement in statements {
        run(&format!("{T}{statement}")).assert_fails_with(&[statement]);
    }
}

#[test]
fn options_near_a_query_are_masked() {
    let scripts = [
        "SELECT 'a' FROM j /*+ OPTONS('auth' = 'hunter2') */ oops oops",
        "SELECT 'a FROM j /*+ OPTIONS('auth' = 'hunter2') */",
        "SELECT 'a; SET 'fs.key' = 'hunter2'",
        "SELECT 1 CREATE TABLE j (a INT) WTH ('auth' = 'hunter2')",
        "CREATE TABLE j (a INT, b AS JSON_OBJECT('name':'x')) WTH ('auth' = 'hunter2')",
        "CREATE TABLE j (a INT) COMMENT 'select' WTH ('auth' = 'hunter2')",
    ];
    for sql in scripts {
        let stderr = run(sql).stderr;
        assert!(stderr.contains("****") && !stderr.contains("hunter2"), "{sql}\n{stderr}");
    }
}

#[test]
fn show_create_view_masks_only_its_hints() {
    let sql = "CREATE TABLE g (a STRING) WITH ('connector' = 'datagen');
               CREATE VIEW v AS SELECT JSON_OBJECT('name':'x'), 'token:1'
               FROM g /*+ OPTIONS('fields.a.length' = '3') */;
               SHOW CREATE VIEW v";
    let shown = run(sql).rows().concat();
    assert!(shown.contains("SELECT JSON_OBJECT('name':'x'), 'token:1'"), "{shown}");
    assert!(shown.contains("FROM g /*+ OPTIONS('fields.a.length' = '3') */"), "{shown}");
    let sql = "CREATE TABLE f (a STRING) WITH ('connector' = 'filesystem', 'path' = 's3://b/k', 'format' = 'csv');
               CREATE VIEW v AS SELECT a FROM f /*+ OPTIONS('s3.access-key' = 'id', 's3.secret-key' = 'hunter2') */;
               SHOW CREATE VIEW v";
    let shown = run(sql).rows().concat();
    assert!(shown.contains("'s3.secret-key' = *********)"), "{shown}");
}

#[test]
fn shared_column_of_using_is_the_same_key_as_its_source_column() {
    let views = "CREATE VIEW a AS SELECT * FROM (VALUES (1, 'a1'), (2, 'a2')) v(id, s);
                 CREATE VIEW b AS SELECT * FROM (VALUES ('b2', 2), ('b3', 3)) v(r, id);";
    let cases: [(&str, &[&str]); 10] = [
        ("SELECT id, COUNT(*) FROM a JOIN b USING (id) GROUP BY a.id", &["2, 1"]),
        ("SELECT a.id + 1 FROM a NATURAL JOIN b GROUP BY id HAVING a.id > 0", &["3"]),
        ("SELECT id, COUNT(*) FROM b LEFT JOIN a USING (id) GROUP BY ROLLUP(b.id)", &["2, 1", "3, 1", "null, 2"]),
        ("SELECT id + 1, COUNT(s) FROM a RIGHT JOIN b USING (id) GROUP BY b.id + 1", &["3, 1", "4, 0"]),
        ("SELECT DISTINCT id FROM a LEFT JOIN b USING (id) ORDER BY a.id", &["1", "2"]),
        ("SELECT * FROM a JOIN b USING (id) GROUP BY a.id, s, r", &["2, a2, b2"]),
        ("SELECT id FROM a JOIN LATERAL TABLE(Series(1)) f(id) USING (id) GROUP BY a.id", &["1"]),
        ("SELECT id, b.* FROM a RIGHT JOIN b USING (id) LEFT JOIN a c USING (id)", &["2, b2, 2", "3, b3, 3"]),
        ("SELECT id, a.id FROM a FULL JOIN b USING (id) RIGHT JOIN b c USING (id)", &["2, 2", "3, null"]),
        ("SELECT id FROM a JOIN a c USING (id) FULL JOIN b USING (id) LEFT JOIN a d USING (id)", &["1", "2", "3"]),
    ];
    for (query, expected) in cases {
        let expected: Vec<String> = expected.iter().map(|row| format!("+I[{row}]")).collect();
        assert_eq!(run(&format!("{views} {query}")).sorted_rows(), expected, "{query}");
    }
    run(&format!("{views} SELECT id FROM a FULL JOIN b USING (id) GROUP BY a.id"))
        .assert_fails_with(&["'id' must appear in GROUP BY"]);
}

#[test]
fn a_word_that_only_sounds_secret_is_not_masked() {
    let query = "SELECT CASE WHEN token = 'token' THEN oops END FROM TABLE(Tokenize('a'))";
    run(query).assert_fails_with(&[query]);
}

#[test]
fn results_that_follow_arrival_do_so_over_many_batches() {
    let ends =
        "SELECT FIRST_VALUE(n), LAST_VALUE(n), MAX(calls) FROM TABLE(Series(100000)), LATERAL TABLE(CallCount('x'))";
    assert_eq!(run(ends).rows(), ["+I[1, 100000, 100000]"]);
    assert_eq!(
        run("SELECT MAX(calls) FROM TABLE(Series(100000)), LATERAL TABLE(CallCount('x'))").rows(),
        ["+I[100000]"]
    );
    let latest = "CREATE VIEW v AS SELECT n, MOD(n, 2) AS k, PROCTIME() AS pt FROM TABLE(Series(100000));
        SELECT n FROM (SELECT n, ROW_NUMBER() OVER (PARTITION BY k ORDER BY pt DESC) AS rn FROM v) WHERE rn = 1";
    assert_eq!(run(latest).sorted_rows(), ["+I[100000]", "+I[99999]"]);
}

#[test]
fn an_option_can_read_the_environment() {
    let sql = "CREATE TABLE p (a INT) WITH ('connector' = 'print', 'print-identifier' = '<${env:WHO}>'); INSERT INTO p VALUES (1)";
    assert_eq!(Job::start(script(sql).env("WHO", "it's")).wait().rows(), ["<it's>> +I[1]"]);
    Job::start(script(sql).env_remove("WHO")).wait().assert_fails_with(&["WHO", "not set"]);
}

#[test]
fn a_setting_without_effect_says_so_once() {
    let outcome = run("SET 'state.backend' = 'a'; SET state.backend = b; SET 'parallelism.defualt' = '1'; SET");
    assert_eq!(outcome.stderr.matches("'state.backend' has no effect").count(), 1, "{}", outcome.stderr);
    assert!(outcome.stderr.contains("did you mean 'parallelism.default'"));
    assert_eq!(outcome.rows(), ["+I[state.backend, b]", "+I[parallelism.defualt, ******]"]);
}

#[test]
fn reset_brings_the_default_back() {
    let sql = "SET 'pipeline.global-job-parameters' = 'prefix:http://a:1'; SELECT * FROM TABLE(Prefixed('x'));
               RESET 'pipeline.global-job-parameters'; SELECT * FROM TABLE(Prefixed('x'))";
    assert_eq!(run(sql).rows(), ["+I[http://a:1:x]", "+I[default:x]"]);
}

#[test]
fn a_declared_function_shadows_a_linked_one() {
    let sql =
        "CREATE TEMPORARY FUNCTION Chars AS 'udtf_tests::fixtures::strict_split'; SELECT * FROM TABLE(chars('ab'));
               DROP TEMPORARY FUNCTION chars; SELECT * FROM TABLE(chars('c'))";
    assert_eq!(run(sql).rows(), ["+I[ab, 2]", "+I[c]"]);
}

#[test]
fn show_create_table_gives_a_statement_that_makes_the_same_table() {
    let create =
        "CREATE TABLE `a b` (`i``d` INT COMMENT 'it''s', r ROW<`from` INT>, ts TIMESTAMP(3), twice AS `i``d` * 2,
                  WATERMARK FOR ts AS ts, PRIMARY KEY (`i``d`) NOT ENFORCED) WITH ('connector' = 'datagen')";
    let shown = |create: &str| run(&format!("{create}; SHOW CREATE TABLE `a b`")).rows().join("\n");
    let first = shown(create);
    assert!(first.contains("`twice` AS `i``d` * 2") && first.contains("PRIMARY KEY (`i``d`)"), "{first}");
    assert_eq!(shown(&first["+I[".len()..first.len() - 1]), first);
}

#[test]
fn a_view_that_comes_to_refer_to_itself_is_an_error() {
    run("CREATE VIEW v AS SELECT 1 AS a; CREATE TEMPORARY VIEW v AS SELECT * FROM v; SELECT * FROM v")
        .assert_fails_with(&["refers to itself"]);
}

#[test]
fn statements_run_up_to_the_limits_and_are_refused_past_them() {
    let nested = |depth: usize| format!("SELECT {}1{}", "(".repeat(depth), ")".repeat(depth));
    let subqueries = |depth: usize| format!("{}SELECT 1 AS a{}", "SELECT a FROM (".repeat(depth), ")".repeat(depth));
    let chain = |length: usize| format!("SELECT n{} FROM TABLE(Series(1))", " * 1".repeat(length));
    for sql in [nested(100), subqueries(100), chain(300)] {
        assert_eq!(run_file(&sql).rows(), ["+I[1]"]);
    }
    run_file(&nested(101)).assert_fails_with(&["limit of 100"]);
    run_file(&chain(200_000)).assert_fails_with(&["limit of 1000"]);
    run_file(&["SELECT 1"; 1001].join("\nUNION ALL ")).assert_fails_with(&["limit of 1000"]);
    // The syntax error at the end shows that these are refused before they are parsed.
    let unions = |count: usize, query: &str| vec![query; count].join(" UNION ALL ");
    run_file(&(unions(60_000, "SELECT 1") + " '")).assert_fails_with(&["limit of 1000"]);
    run_file(&(unions(500, &format!("({})", unions(500, "SELECT 1"))) + " '")).assert_fails_with(&["10000 SELECTs"]);
    run_file(&format!("SELECT 1 FROM t{} '", " JOIN t ON TRUE".repeat(60_000))).assert_fails_with(&["limit of 1000"]);
    run_file(&" ".repeat(17 << 20)).assert_fails_with(&["16 MiB"]);
}
