//! Lateral joins in an otherwise default DataFusion session.

use udtf_examples as _;
use udtf_runtime::datafusion::error::Result;
use udtf_runtime::datafusion::execution::SessionStateBuilder;
use udtf_runtime::datafusion::prelude::SessionContext;

#[tokio::main]
async fn main() -> Result<()> {
    let builder = SessionStateBuilder::new().with_default_features();
    let session = SessionContext::from(udtf_runtime::register(builder).build());
    session.sql("CREATE TABLE posts (id INT, tags VARCHAR) AS VALUES (1, 'rust,sql'), (2, 'sql')").await?;
    let query =
        "SELECT word, count(*) AS posts FROM posts, LATERAL TABLE(SplitFunction(tags)) GROUP BY word ORDER BY word";
    session.sql(query).await?.show().await
}
