//! Aggregates the words in a Parquet file of `id BIGINT, line STRING` with the Table API.
//!
//! Run it as `cargo run --example word_stats FILE`. The benchmark compares it with the same job in SQL.

use udtf_examples::basics::split;
use udtf_runtime::{Error, Result, TableEnvironment, call, call_of, col, sql_expr};

#[tokio::main]
async fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or_else(|| Error::config("usage: word_stats FILE"))?.replace('\'', "''");
    let env = TableEnvironment::new();
    let options = format!("'connector' = 'filesystem', 'format' = 'parquet', 'path' = '{path}'");
    env.execute_sql(&format!("CREATE TABLE lines (id BIGINT, line STRING) WITH ({options})")).await?;
    let words = env.from("lines").await?.join_lateral(call_of(split, [col("line")]))?;
    let totals = words.select([
        sql_expr("COUNT(*)").alias("words"),
        call("SUM", [col("id")]).alias("ids"),
        call("SUM", [col("length")]).alias("letters"),
        call("MAX", [col("word")]).alias("last"),
    ])?;
    totals.print().await
}
