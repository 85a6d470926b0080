//! Generated queries, whose rows must equal SQLite's.
//!
//! `UDTF_DIFFERENTIAL_QUERIES` sets their number and `UDTF_DIFFERENTIAL_SEED` the seed.

mod generator;

use std::fmt::Write;

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use udtf_tests::run;

use self::generator::{Dialect, Generator, TABLE_NAMES, render_sql};

const QUERIES_PER_SCRIPT: u64 = 20;
const END_OF_RESULT: &str = "+I[end]";
const MAX_SERIES_LENGTH: u32 = 3;

fn read_variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// The same tables in both engines.
struct Tables {
    sqlite: Connection,
    udtf_definitions: String,
    _directory: tempfile::TempDir,
}

impl Tables {
    /// The first table is a view of `VALUES`, and the others are files.
    fn create(generator: &mut Generator) -> Self {
        let (sqlite, directory) = (Connection::open_in_memory().unwrap(), tempfile::tempdir().unwrap());
        let series = Vec::from_iter((1..=MAX_SERIES_LENGTH).map(|n| format!("({n})"))).join(", ");
        sqlite.execute_batch(&format!("CREATE TABLE series (n); INSERT INTO series VALUES {series}")).unwrap();
        let mut udtf_definitions = String::new();
        for (index, name) in TABLE_NAMES.iter().enumerate() {
            let rows = generator.generate_rows();
            let values = Vec::from_iter(rows.iter().map(|row| format!("({row})"))).join(", ");
            sqlite
                .execute_batch(&format!("CREATE TABLE {name} (a, b, c); INSERT INTO {name} VALUES {values}"))
                .unwrap();
            let path = directory.path().join(name);
            std::fs::write(&path, rows.join("\n").replace("NULL", "")).unwrap();
            udtf_definitions += &if index == 0 {
                let values = values.replace("NULL", "CAST(NULL AS INT)");
                format!("CREATE VIEW {name} AS SELECT * FROM (VALUES {values}) AS v(a, b, c);\n")
            } else {
                format!(
                    "CREATE TABLE {name} (a INT NOT NULL, b INT, c INT) \
                    WITH ('connector' = 'filesystem', 'path' = '{}', 'format' = 'csv'); -- {values}\n",
                    path.display()
                )
            };
        }
        Self { sqlite, udtf_definitions, _directory: directory }
    }

    fn query_sqlite(&self, query: &str) -> Vec<String> {
        let sql = render_sql(query, Dialect::Sqlite);
        let mut statement = self.sqlite.prepare(&sql).unwrap_or_else(|cause| panic!("{cause}: {sql}"));
        let column_count = statement.column_count();
        let format_row = |row: &rusqlite::Row| {
            let cells = (0..column_count).map(|index| match row.get_ref_unwrap(index) {
                ValueRef::Null => "null".to_owned(),
                value => value.as_i64().unwrap().to_string(),
            });
            Ok(format!("+I[{}]", Vec::from_iter(cells).join(", ")))
        };
        statement.query_map([], format_row).unwrap().map(Result::unwrap).collect()
    }

    /// Returns the rows or the error of each query. One process runs as many of them as it can.
    fn query_udtf(&self, queries: &[String], parallelism: u32) -> Vec<Result<Vec<String>, String>> {
        let mut results = Vec::new();
        while results.len() < queries.len() {
            let mut script = format!("{}SET 'parallelism.default' = '{parallelism}';\n", self.udtf_definitions);
            for query in &queries[results.len()..] {
                writeln!(script, "{};\nSELECT 'end';", render_sql(query, Dialect::Flink)).unwrap();
            }
            let outcome = run(&script);
            let mut complete_results: Vec<_> = outcome.stdout.split(|line| line == END_OF_RESULT).collect();
            complete_results.pop();
            results.extend(complete_results.into_iter().map(|rows| Ok(rows.to_vec())));
            if outcome.status != Some(0) {
                results.push(Err(outcome.stderr));
            }
        }
        results
    }
}

#[test]
fn generated_queries_agree_with_sqlite() {
    let (query_count, seed) =
        (read_variable("UDTF_DIFFERENTIAL_QUERIES", 100), read_variable("UDTF_DIFFERENTIAL_SEED", 1));
    let (mut generator, mut mismatches) = (Generator::new(seed), Vec::new());
    for _ in 0..query_count.div_ceil(QUERIES_PER_SCRIPT) {
        let tables = Tables::create(&mut generator);
        let queries = Vec::from_iter((0..QUERIES_PER_SCRIPT).map(|_| generator.generate_statement()));
        for parallelism in [1, 2] {
            for (query, mut actual) in queries.iter().zip(tables.query_udtf(&queries, parallelism)) {
                let mut expected = tables.query_sqlite(query);
                if !query.ends_with(generator::TOTAL_ORDER) {
                    expected.sort();
                    actual.iter_mut().for_each(|rows| rows.sort());
                }
                if actual.as_ref() != Ok(&expected) {
                    let (definitions, sql) = (&tables.udtf_definitions, render_sql(query, Dialect::Flink));
                    mismatches.push(format!(
                        "{definitions}SET 'parallelism.default' = '{parallelism}';\n{sql};\nexpected {expected:?}\nactual {actual:?}"
                    ));
                }
            }
        }
    }
    mismatches.sort_by_key(String::len);
    assert!(mismatches.is_empty(), "{} mismatches with seed {seed}:\n\n{}", mismatches.len(), mismatches.join("\n\n"));
}
