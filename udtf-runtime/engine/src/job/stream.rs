//! Drives the pipelines that read streams, in lock step: one source batch passes through every query and into every
//! sink before the next one enters. Between two batches no update is half written, so that is where sinks
//! flush and checkpoints fall.

use std::sync::Arc;
use std::time::Duration;

use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::LogicalPlan;
use futures::future::{join_all, try_join, try_join_all};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;
use udtf_common::{Error, Result};
use udtf_connector::{KeyEquality, Resumption, RowIdentity, SinkContext, SinkWriter, SourceBatch};
use udtf_stream::{Feed, StreamTable, streams};

use super::checkpoints::Checkpoints;
use super::{JobOptions, Running, Written, out_of_grace};

/// How often sinks get a turn while the sources are quiet.
const TICK: Duration = Duration::from_millis(50);

pub(super) type Writer = Mutex<Box<dyn SinkWriter>>;

/// A source with the scans that it serves.
struct Tap {
    table: StreamTable,
    feeds: Vec<Feed>,
    /// Opened ahead if the source is resumable, since the sinks depend on what it finds.
    batches: Option<BoxStream<'static, Result<SourceBatch>>>,
    identity: Option<RowIdentity>,
    reader: Option<SpawnedTask<()>>,
}

/// A batch from the tap at this index, or `None` at its end.
type Arrival = (usize, Result<Option<SourceBatch>>);

pub(super) async fn run(mut pipelines: Vec<Running>, options: &JobOptions) -> Result<Vec<Written>> {
    let mut taps = taps(pipelines.iter_mut().flat_map(|pipeline| std::mem::take(&mut pipeline.feeds)));
    let (writers, mut checkpoints) = tokio::select! {
        biased;
        opened = open(&mut taps, &pipelines, options) => opened?,
        () = options.stop.cancelled() => return Err(Error::interrupted()),
    };
    let queries_ended = CancellationToken::new();
    let is_checkpointed = checkpoints.is_some();
    let queries = async {
        let pumps = pipelines.iter().zip(&writers).map(|(pipeline, writer)| async {
            pump(pipeline, writer, is_checkpointed).await.map_err(|error| pipeline.locate(error))?;
            Ok(pipeline.query.is_endless() || !options.stop.is_cancelled())
        });
        tokio::select! {
            are_complete = try_join_all(pumps) => are_complete.inspect(|_| queries_ended.cancel()),
            () = out_of_grace(&options.stop) => Err(Error::interrupted()),
        }
    };
    // Both run in this one task, so the driver never takes another step after a query has failed.
    let ran = try_join(queries, drive(taps, &writers, checkpoints.as_mut(), &queries_ended, options)).await;
    match &mut checkpoints {
        Some(checkpoints) if ran.is_ok() => checkpoints.take_final(&writers).await?,
        // If this fails too, the checkpoint before it stands, and the first failure is the one to report.
        Some(checkpoints) if !options.stop.is_cancelled() => drop(checkpoints.salvage(&writers).await),
        _ => {}
    }
    let (are_complete, ()) = ran?;
    let mut written = Vec::new();
    for ((pipeline, writer), is_complete) in pipelines.into_iter().zip(writers).zip(are_complete) {
        let staged = writer.into_inner().finish().await.map_err(|error| pipeline.locate(error))?;
        written.push(Written { pipeline: Arc::new(pipeline), staged: is_complete.then_some(staged) });
    }
    Ok(written)
}

/// The resumable ones come first, so their indices are those of their positions.
fn taps(feeds: impl Iterator<Item = Feed>) -> Vec<Tap> {
    let mut taps: Vec<Tap> = Vec::new();
    for feed in feeds {
        match taps.iter_mut().find(|tap| tap.table.id == feed.table.id) {
            Some(tap) => tap.feeds.push(feed),
            None => taps.push(Tap {
                table: feed.table.clone(),
                feeds: vec![feed],
                batches: None,
                identity: None,
                reader: None,
            }),
        }
    }
    taps.sort_by_key(|tap| !tap.table.source.is_resumable());
    taps
}

async fn open(
    taps: &mut [Tap],
    pipelines: &[Running],
    options: &JobOptions,
) -> Result<(Vec<Writer>, Option<Checkpoints>)> {
    let resumable: Vec<_> =
        taps.iter().map(|tap| tap.table.clone()).filter(|table| table.source.is_resumable()).collect();
    let mut checkpoints = Checkpoints::open(&resumable, pipelines, options).await?;
    let sinks_are_ahead = match &checkpoints {
        Some(checkpoints) => !checkpoints.store.was_final().await?,
        None => false,
    };
    for (index, tap) in taps.iter_mut().enumerate().take(resumable.len()) {
        let position = checkpoints.as_mut().map(|checkpoints| &mut checkpoints.positions[index]);
        let stored = position.as_deref().and_then(Option::as_ref);
        let opened = tap.table.source.open_at(stored.map(|position| Resumption { position, sinks_are_ahead })).await?;
        (tap.batches, tap.identity) = (Some(opened.batches), opened.identity);
        if let Some(position) = position {
            *position = opened.position;
        }
    }
    let mut writers = Vec::new();
    for (index, pipeline) in pipelines.iter().enumerate() {
        let mut context = sink_context(pipeline, taps)?;
        let resumes = streams(&pipeline.query.plan)?.iter().any(|table| table.source.is_resumable());
        context.upsert.state =
            checkpoints.as_ref().filter(|_| resumes).map(|checkpoints| checkpoints.store.sink(index));
        let opened = pipeline.query.destination.sink.open(&context).await;
        writers.push(Mutex::new(opened.map_err(|error| pipeline.locate(error))?));
    }
    // Only from where it began can a later run find out which rows this one may have written.
    if let Some(checkpoints) = &mut checkpoints {
        checkpoints.take(&writers).await?;
    }
    Ok((writers, checkpoints))
}

/// Adds what the sources know of their rows.
fn sink_context(pipeline: &Running, taps: &[Tap]) -> Result<SinkContext> {
    let identity = |source| taps.iter().find(|tap| tap.table.id == source)?.identity.as_ref();
    let mut context = pipeline.sink_context(0);
    context.upsert.origin_key = pipeline.origin_key().and_then(|origin| {
        let trusted = Some(vec![KeyEquality::Exact; origin.columns.len()]);
        let equalities = identity(origin.source).map_or(trusted, |identity| identity.key.clone())?;
        Some(origin.columns.into_iter().zip(equalities).collect())
    });
    let all_columns = 0..pipeline.query.destination.schema.fields().len();
    context.upsert.unrepeatable =
        pipeline.query.flow.as_ref().and_then(|flow| flow.check_repeatable(all_columns).err());
    pipeline.query.plan.apply(|node| {
        if let (LogicalPlan::TableScan(scan), Some(table)) = (node, StreamTable::scanned_by(node))
            && let mut varying = identity(table.id).into_iter().flat_map(|identity| &identity.varying_columns)
            && let Some((_, error)) =
                varying.find(|(column, _)| scan.projection.as_ref().is_none_or(|read| read.contains(column)))
        {
            context.upsert.unrepeatable = Some(error.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(context)
}

/// Moves a query's rows into its sink.
async fn pump(pipeline: &Running, writer: &Writer, is_checkpointed: bool) -> Result<()> {
    let mut batches = pipeline.exec.execute(0, pipeline.context.clone())?;
    while let Some(batch) = batches.next().await {
        // No later run will read the rows before a failure again. A changelog may be in the middle of an update.
        if batch.is_err() && !is_checkpointed && !pipeline.query.is_changelog() {
            salvage(writer).await;
        }
        pipeline.write(batch?, writer.lock().await.as_mut()).await?;
    }
    Ok(())
}

/// Flushes what a job that is failing has written. If that fails too, the first failure is the one to report.
async fn salvage(writer: &Writer) {
    let _ = writer.lock().await.flush().await;
}

async fn drive(
    mut taps: Vec<Tap>,
    writers: &[Writer],
    mut checkpoints: Option<&mut Checkpoints>,
    queries_ended: &CancellationToken,
    options: &JobOptions,
) -> Result<()> {
    let (sender, mut arrivals) = mpsc::channel(1);
    for (index, tap) in taps.iter_mut().enumerate() {
        let source = Arc::clone(&tap.table.source);
        let unopened = || futures::stream::once(async move { source.open().await }).try_flatten().boxed();
        let batches = tap.batches.take().unwrap_or_else(unopened);
        tap.reader = Some(SpawnedTask::spawn(read(index, batches, sender.clone(), options.stop.clone())));
    }
    drop(sender);
    while taps.iter().any(|tap| tap.reader.is_some()) {
        for writer in writers {
            writer.lock().await.boundary().await?;
        }
        if let Some(checkpoints) = &mut checkpoints {
            checkpoints.take_if_due(writers).await?;
        }
        let arrival = tokio::select! {
            biased;
            () = queries_ended.cancelled() => break,
            arrival = arrivals.recv() => arrival,
            () = tokio::time::sleep(TICK) => continue,
        };
        let (index, batch) = arrival.ok_or_else(|| Error::internal("internal error: a source panicked"))?;
        // What came before a source failed is sound.
        match (&batch, &mut checkpoints) {
            (Ok(_), _) => {}
            (Err(_), Some(checkpoints)) => checkpoints.take_final(writers).await?,
            (Err(_), None) => drop(join_all(writers.iter().map(salvage)).await),
        }
        let batch = batch?;
        options.progress.add_read(batch.as_ref().map_or(0, |batch| batch.changes.rows.num_rows()));
        deliver(index, &mut taps[index], batch, checkpoints.as_deref_mut()).await?;
    }
    Ok(())
}

async fn deliver(
    index: usize,
    tap: &mut Tap,
    batch: Option<SourceBatch>,
    mut checkpoints: Option<&mut Checkpoints>,
) -> Result<()> {
    match batch {
        Some(batch) => {
            if let Some(checkpoints) = &mut checkpoints {
                checkpoints.in_batch = true;
            }
            if batch.changes.rows.num_rows() > 0 {
                try_join_all(tap.feeds.iter().map(|feed| feed.push(&batch.changes))).await?;
            }
            if let Some(checkpoints) = checkpoints {
                checkpoints.in_batch = false;
                if let Some(position) = checkpoints.positions.get_mut(index) {
                    // A query that has ended may have failed on this batch.
                    *position = batch.position.filter(|_| !tap.feeds.iter().any(Feed::is_closed));
                }
            }
        }
        None => tap.feeds.clear(),
    }
    tap.feeds.retain(|feed| !feed.is_closed());
    if tap.feeds.is_empty() {
        tap.reader = None;
    }
    Ok(())
}

/// Reads a source in a task of its own, so that it decodes the next batch while this one is on its way.
async fn read(
    index: usize,
    batches: BoxStream<'static, Result<SourceBatch>>,
    arrivals: mpsc::Sender<Arrival>,
    stop: CancellationToken,
) {
    let batches = batches.take_until(stop.cancelled());
    let mut batches = std::pin::pin!(batches.map_ok(Some).chain(futures::stream::iter([Ok(None)])));
    while let Some(batch) = batches.next().await
        && arrivals.send((index, batch)).await.is_ok()
    {}
}
