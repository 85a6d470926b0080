//! Runs the pipelines that DataFusion has planned, on all cores.

use std::pin::pin;
use std::sync::Arc;

use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::{execute_stream, execute_stream_partitioned};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use tokio_util::sync::CancellationToken;
use udtf_common::{Error, Result};
use udtf_connector::{SinkContext, Staged};

use super::{JobOptions, Running, Written, out_of_grace};

pub(super) async fn run(pipelines: Vec<Running>, options: &JobOptions) -> Result<Vec<Written>> {
    let written = pipelines.into_iter().map(Arc::new).map(|pipeline| async {
        let staged = tokio::select! {
            staged = write_all(&pipeline, &options.stop) => staged.map_err(|error| pipeline.locate(error))?,
            () = out_of_grace(&options.stop) => Vec::new(),
        };
        Ok(Written { pipeline, staged: (!options.stop.is_cancelled()).then_some(staged) })
    });
    try_join_all(written).await
}

async fn write_all(pipeline: &Arc<Running>, stop: &CancellationToken) -> Result<Vec<Staged>> {
    let (exec, context) = (Arc::clone(&pipeline.exec), Arc::clone(&pipeline.context));
    let partitions = if pipeline.query.destination.sink.is_parallel() {
        execute_stream_partitioned(exec, context)?
    } else {
        vec![execute_stream(exec, context)?]
    };
    let writer_count = partitions.len();
    let tasks = partitions.into_iter().enumerate().map(|(partition, batches)| {
        let sink_context = SinkContext { writer_count, ..pipeline.sink_context(partition) };
        let task = SpawnedTask::spawn(write_partition(Arc::clone(pipeline), sink_context, batches, stop.clone()));
        async { task.join().await.map_err(|cause| Error::internal(cause).context("internal error"))? }
    });
    Ok(try_join_all(tasks).await?.concat())
}

async fn write_partition(
    pipeline: Arc<Running>,
    sink_context: SinkContext,
    batches: SendableRecordBatchStream,
    stop: CancellationToken,
) -> Result<Vec<Staged>> {
    let mut writer = pipeline.query.destination.sink.open(&sink_context).await?;
    let mut batches = pin!(batches.take_until(stop.cancelled()));
    while let Some(batch) = batches.try_next().await? {
        pipeline.write(batch, writer.as_mut()).await?;
    }
    writer.finish().await
}
