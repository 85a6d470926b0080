//! The Table API, and lateral joins in a plain DataFusion session.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
use futures::channel::mpsc;
use futures::{StreamExt, TryStreamExt};
use udtf_core::{Collector, table_function};
use udtf_runtime::{Result, Table, TableEnvironment, call, call_of, call_with, col, lit, sql_expr};
use udtf_tests::repository;

#[table_function(output = "ROW<letter STRING>")]
fn first_letter(text: &str) -> Option<&str> {
    text.get(..1)
}

#[derive(Default)]
struct Suffixed {
    suffix: &'static str,
}

#[table_function(output = "ROW<suffixed STRING>")]
impl Suffixed {
    #[eval]
    fn append(&self, text: &str, out: &mut Collector) {
        out.collect(format!("{text}{}", self.suffix));
    }
}

fn batch(lines: &[Option<&str>]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([("Field", Arc::new(StringArray::from(lines.to_vec())) as ArrayRef, true)])
        .unwrap()
}

fn text(batches: &[RecordBatch]) -> Vec<String> {
    let row = |batch: &RecordBatch, index| {
        batch.columns().iter().map(|column| array_value_to_string(column, index).unwrap()).collect::<Vec<_>>().join("|")
    };
    batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |index| row(batch, index))).collect()
}

async fn rows(table: Result<Table>) -> Vec<String> {
    text(&table.unwrap().execute().unwrap().batches().await.unwrap())
}

async fn source() -> (TableEnvironment, Table) {
    let environment = TableEnvironment::new();
    let lines = environment.from_batches([batch(&[Some("a,bb"), None])]).unwrap();
    environment.create_temporary_view("SourceTable", &lines).unwrap();
    let table = environment.from("SourceTable").await.unwrap();
    (environment, table)
}

#[tokio::test]
async fn a_table_has_the_operators_of_the_same_sql() -> Result<()> {
    let (environment, source) = source().await;
    let table = source
        .left_outer_join_lateral(call("SplitFunction", [col("Field")]))?
        .alias(["myField", "newWord", "newLength"])?
        .select([col("myField"), col("newWord")])?;
    assert_eq!(rows(Ok(table.clone())).await, ["a,bb|a", "a,bb|bb", "|"]);

    let sql = "SELECT Field AS myField, word AS newWord FROM SourceTable LEFT JOIN LATERAL TABLE(SplitFunction(Field)) ON TRUE";
    let operators = |plan: String| plan.split_once("== Operators ==").unwrap().1.to_owned();
    assert_eq!(operators(table.explain().await?), operators(environment.sql_query(sql).await?.explain().await?));
    Ok(())
}

#[tokio::test]
async fn a_function_is_called_by_item_by_instance_or_by_a_new_name() -> Result<()> {
    let (environment, source) = source().await;
    assert_eq!(rows(source.join_lateral(call_of(first_letter, [col("Field")]))).await, ["a,bb|a"]);
    let twice = source
        .join_lateral(call_with(|| Suffixed { suffix: "!" }, [col("Field")]).alias("loud"))?
        .join_lateral(call_with(|| Suffixed { suffix: "?" }, [col("loud")]));
    assert_eq!(rows(twice).await, ["a,bb|a,bb!|a,bb!?"]);
    environment.create_temporary_system_function("initial", first_letter)?;
    environment.create_temporary_system_function_with("dotted", || Suffixed { suffix: "." })?;
    let sql = "SELECT suffixed FROM SourceTable, LATERAL TABLE(initial(Field)), LATERAL TABLE(dotted(letter))";
    assert_eq!(rows(environment.sql_query(sql).await).await, ["a."]);
    Ok(())
}

#[tokio::test]
async fn expressions_mean_what_they_mean_in_sql() -> Result<()> {
    let (_, source) = source().await;
    let words = source.join_lateral(call("SplitFunction", [col("Field")]))?;
    let computed = words.filter(col("length").gt(lit(1)).and(!col("word").like(lit("a%"))))?.select([
        (col("length") + lit(1)) * lit(-3) / lit(2),
        call("upper", [col("word")]).concat(lit("'; --`")),
        lit(i64::MIN),
        lit(0.5).cast("DECIMAL(3, 2)"),
        sql_expr("CASE WHEN length > 1 THEN 'long' END").is_null(),
    ]);
    assert_eq!(rows(computed).await, ["-4|BB'; --`|-9223372036854775808|0.50|false"]);
    assert_eq!(rows(words.aggregate([col("Field")], [col("Field"), call("SUM", [col("length")])])).await, ["a,bb|3"]);
    let padded = source.left_outer_join_lateral_on(call("Chars", [col("Field")]).alias("c"), col("c").eq(lit("z")))?;
    assert_eq!(rows(padded.limit(1)?.select([col("*"), lit(true)])).await, ["a,bb||true"]);
    Ok(())
}

#[tokio::test]
async fn a_mistake_is_reported_by_the_step_that_makes_it() {
    let (environment, source) = source().await;
    let mistakes = [
        (source.select([col("field")]), "did you mean `Field`"),
        (source.join_lateral(call("SplitFunction", [lit(1)])), "SplitFunction"),
        (source.join_lateral(col("Field")), "takes a call"),
        (source.join_lateral(call_of(text, [])), "not a table function"),
        (source.select([call_of(first_letter, [col("Field")])]), "gives rows"),
        (source.select([col("Field").cast("INT) FROM t --")]), ")"),
        (source.alias(["a", "b"]), "2 names"),
        (environment.from("sourcetable").await, "did you mean `SourceTable`"),
        (environment.sql_query("DROP VIEW v").await, "one query"),
    ];
    for (outcome, cause) in mistakes {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn a_table_keeps_the_meaning_that_it_was_built_with() -> Result<()> {
    let environment = TableEnvironment::new();
    environment.execute_sql("CREATE VIEW v AS SELECT 1").await?;
    let table = environment.sql_query("SELECT * FROM v").await;
    environment.execute_sql("CREATE OR REPLACE VIEW v AS SELECT 'a', 'b'").await?;
    assert_eq!(rows(table).await, ["1"]);
    Ok(())
}

#[tokio::test]
async fn a_rust_stream_is_answered_batch_by_batch() -> Result<()> {
    let environment = TableEnvironment::new();
    let (sender, receiver) = mpsc::unbounded::<Result<RecordBatch, &str>>();
    let lines = environment.from_stream(batch(&[]).schema(), receiver)?;
    let mut result = lines.join_lateral(call("Chars", [col("Field")]))?.execute()?;
    for (line, expected) in [("ab", &["ab|a", "ab|b"][..]), ("c", &["c|c"])] {
        sender.unbounded_send(Ok(batch(&[Some(line)]))).unwrap();
        assert_eq!(text(&[result.try_next().await?.unwrap().rows]), expected);
    }
    sender.unbounded_send(Err("the cable broke")).unwrap();
    assert_eq!(result.try_next().await.unwrap_err().message(), "the cable broke");
    assert!(result.next().await.is_none());
    assert!(lines.execute()?.batches().await.unwrap_err().message().contains("earlier job"));
    Ok(())
}

#[tokio::test]
async fn a_changelog_comes_with_its_kinds() -> Result<()> {
    let environment = TableEnvironment::new();
    let path = repository().join("tests/conformance/data/products.debezium.json");
    let options = format!("'connector' = 'filesystem', 'format' = 'debezium-json', 'path' = '{}'", path.display());
    environment.execute_sql(&format!("CREATE TABLE p (id INT, name STRING) WITH ({options})")).await?;
    let table = environment.from("p").await?.filter(col("id").eq(lit(2)))?;
    let changes: Vec<_> = table.execute()?.try_collect().await?;
    let kinds = changes.iter().flat_map(|changes| (0..changes.rows.num_rows()).map(|row| changes.kind(row).symbol()));
    assert_eq!(kinds.collect::<Vec<_>>(), ["+I", "-U", "+U"]);
    assert!(table.execute()?.batches().await.unwrap_err().message().contains("changelog"));
    Ok(())
}

#[tokio::test]
async fn execute_insert_writes_what_sql_then_reads() -> Result<()> {
    let (environment, source) = source().await;
    let folder = tempfile::tempdir().unwrap();
    let options = format!("'connector' = 'filesystem', 'format' = 'json', 'path' = '{}'", folder.path().display());
    environment.execute_sql(&format!("CREATE TABLE out (line STRING, word STRING, n BIGINT) WITH ({options})")).await?;
    source.join_lateral(call("SplitFunction", [col("Field")]))?.execute_insert("out").await?;
    let read = environment.execute_sql("SELECT word, n FROM out ORDER BY n").await?.batches().await?;
    assert_eq!(text(&read), ["a|1", "bb|2"]);
    Ok(())
}

#[tokio::test]
async fn stop_ends_a_stream_cleanly() -> Result<()> {
    let environment = TableEnvironment::new();
    let mut result =
        environment.execute_sql("CREATE TABLE g (a INT) WITH ('connector' = 'datagen'); SELECT a FROM g").await?;
    assert!(result.try_next().await?.is_some());
    environment.stop();
    result.batches().await.map(drop)
}

#[tokio::test]
async fn register_adds_lateral_joins_to_a_plain_session() -> Result<()> {
    let session =
        SessionContext::from(udtf_runtime::register(SessionStateBuilder::new().with_default_features()).build());
    session.sql("CREATE TABLE t (id INT, s VARCHAR) AS VALUES (1, 'a,bb'), (2, NULL)").await?;
    let queries = [
        ("SELECT id, word FROM t, LATERAL TABLE(SplitFunction(s)) WHERE length > 1", &["1|bb"][..]),
        (
            "SELECT id, w FROM t LEFT JOIN LATERAL TABLE(splitfunction(s)) AS f(w, n) ON n > id ORDER BY id",
            &["1|bb", "2|"],
        ),
        ("SELECT sum(n) FROM t, LATERAL TABLE(SplitFunction(s)), LATERAL TABLE(Series(length + 1))", &["9"]),
        ("SELECT count(*) FROM t CROSS JOIN LATERAL TABLE(Series(3))", &["6"]),
        ("SELECT token FROM TABLE(Tokenize(sep => '-', txt => 'x-y')) LIMIT 1", &["x"]),
        ("SELECT arrow_typeof(1), count(*) FROM generate_series(1, 2)", &["Int64|2"]),
    ];
    for (sql, expected) in queries {
        assert_eq!(text(&session.sql(sql).await?.collect().await?), expected, "{sql}");
    }
    Ok(())
}
