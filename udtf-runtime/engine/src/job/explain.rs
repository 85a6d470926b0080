//! `EXPLAIN` and `EXPLAIN ANALYZE`.

use std::sync::Arc;

use datafusion::physical_plan::display::DisplayableExecutionPlan;
use udtf_common::Result;

use super::{Job, JobOptions, Pipeline, Rows};

pub struct Explanation {
    pub pipelines: Vec<Pipeline>,
    /// Whether to run the queries, without writing their rows, and show what each operator did.
    pub analyze: bool,
}

impl Explanation {
    pub async fn lines(self, options: &JobOptions) -> Result<Vec<String>> {
        let headings: Vec<String> = self.pipelines.iter().map(heading).collect();
        let job = Job::new(self.pipelines, Rows::Discarded, options).await?;
        let operators: Vec<_> = job.pipelines.iter().map(|pipeline| Arc::clone(&pipeline.exec)).collect();
        if self.analyze {
            job.run().await?;
        }
        let display = if self.analyze { DisplayableExecutionPlan::with_metrics } else { DisplayableExecutionPlan::new };
        let texts = headings
            .iter()
            .zip(&operators)
            .map(|(heading, exec)| format!("{heading}{}", display(exec.as_ref()).indent(false)));
        Ok(texts.collect::<Vec<_>>().concat().lines().map(str::to_owned).collect())
    }
}

fn heading(pipeline: &Pipeline) -> String {
    let target = pipeline
        .destination
        .table
        .as_ref()
        .map_or("Query".to_owned(), |table| format!("Insert into {}", table.spec.name));
    format!(
        "== {target}: {}, {} ==\n{}\n== Operators ==\n",
        if pipeline.is_endless() { "unbounded" } else { "bounded" },
        if pipeline.is_changelog() { "changelog" } else { "insert-only" },
        pipeline.plan.display_indent()
    )
}
