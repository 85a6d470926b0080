//! Eight ways to write one lateral join, running concurrently on one socket connection.
//!
//! Start `nc -lk 8888`, run `cargo run --example eight_queries [PORT]`, and type `a,bb,cc` into `nc`.

use udtf_examples::basics::split;
use udtf_runtime::{Result, TableEnvironment, call, call_of, col};

#[tokio::main]
async fn main() -> Result<()> {
    let port: u16 =
        std::env::args().nth(1).map_or(Ok(8888), |port| port.parse()).map_err(udtf_runtime::Error::config)?;
    let env = TableEnvironment::new();
    env.execute_sql(&format!(
        "CREATE TABLE SourceTable (field STRING) WITH (
           'connector' = 'socket', 'hostname' = '127.0.0.1', 'port' = '{port}', 'format' = 'raw')"
    ))
    .await?;
    env.create_temporary_system_function("Words", split)?;

    let source = env.from("SourceTable").await?;
    let call_by_item = || call_of(split, [col("field")]);
    let call_by_name = || call("Words", [col("field")]);
    let columns = || [col("field"), col("word"), col("length")];
    let queries = [
        source.join_lateral(call_by_item())?.select(columns())?,
        source.left_outer_join_lateral(call_by_item())?.select(columns())?,
        source.left_outer_join_lateral(call_by_item())?.alias(["myField", "newWord", "newLength"])?.select([
            col("myField"),
            col("newWord"),
            col("newLength"),
        ])?,
        source.join_lateral(call_by_name())?.select(columns())?,
        source.left_outer_join_lateral(call_by_name())?.select(columns())?,
        env.sql_query("SELECT field, word, length FROM SourceTable, LATERAL TABLE(Words(field))").await?,
        env.sql_query("SELECT field, word, length FROM SourceTable LEFT JOIN LATERAL TABLE(Words(field)) ON TRUE")
            .await?,
        env.sql_query(
            "SELECT field, newWord, newLength
             FROM SourceTable LEFT JOIN LATERAL TABLE(Words(field)) AS T(newWord, newLength) ON TRUE",
        )
        .await?,
    ];

    // The inserts of one statement set share their sources.
    let mut job = env.create_statement_set();
    for (number, query) in (1..).zip(&queries) {
        let sink = format!("res{number}");
        env.execute_sql(&format!(
            "CREATE TABLE {sink} (field STRING, word STRING, length INT)
             WITH ('connector' = 'print', 'print-identifier' = '{sink}')"
        ))
        .await?;
        job = job.add_insert(&sink, query)?;
    }
    job.execute().await
}
