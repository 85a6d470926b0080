//! [`TableResult`]: a query's rows, as a Rust stream.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use async_trait::async_trait;
use futures::channel::mpsc;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, SinkExt, Stream, StreamExt, TryStreamExt};
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};
use udtf_connector::{Sink, SinkContext, SinkWriter, Staged};
use udtf_engine::job;
use udtf_engine::job::JobOptions;
use udtf_engine::session::Rows;

use crate::results;
use crate::results::ResultFormat;

/// The result of a query, as a stream of batches. The query starts when the stream is polled, and stops when it is
/// dropped.
pub struct TableResult {
    schema: SchemaRef,
    changes: BoxStream<'static, Result<Changes>>,
    /// The sink that [`Self::print`] writes to, and the context for opening it.
    printer: Option<(Arc<dyn Sink>, SinkContext)>,
}

impl TableResult {
    pub(super) fn new(rows: Rows, options: JobOptions) -> Result<Self> {
        let schema = rows.schema();
        let printer = results::create_result_sink(ResultFormat::Table, Arc::clone(&schema));
        let (sender, receiver) = mpsc::channel(1);
        let pipeline = rows.into_sink(Arc::new(ChannelSink(sender.clone())))?;
        let printer = Some((
            printer,
            SinkContext {
                changelog: pipeline.is_changelog(),
                unbounded: pipeline.is_endless(),
                ..SinkContext::default()
            },
        ));
        // An error is also sent through the channel, so that it arrives after the rows that preceded it.
        let job = async move {
            let mut sender = sender;
            if let Err(error) = job::run(vec![pipeline], &options).await {
                let _ = sender.send(Err(error)).await;
            }
            sender.close_channel();
        };
        let changes = stream::select(receiver, job.into_stream().filter_map(|()| async { None })).boxed();
        Ok(Self { schema, changes, printer })
    }

    /// Returns the result of a statement that produces no rows.
    pub(super) fn empty() -> Self {
        Self { schema: Arc::new(Schema::empty()), changes: stream::empty().boxed(), printer: None }
    }

    /// Returns the schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// Collects all rows of an insert-only query. For a changelog, read the stream instead, which includes the row
    /// kinds.
    pub async fn batches(self) -> Result<Vec<RecordBatch>> {
        if self.printer.as_ref().is_some_and(|(_, context)| context.changelog) {
            return Err(Error::unsupported("the result is a changelog, and plain batches cannot hold its retractions")
                .help("read it as a stream of `Changes`"));
        }
        self.changes.map_ok(|changes| changes.rows).try_collect().await
    }

    /// Runs the query to completion, and prints its rows to stdout as a table.
    pub async fn print(mut self) -> Result<()> {
        let Some((printer, context)) = self.printer else { return Ok(()) };
        let mut writer = printer.open(&context).await?;
        while let Some(changes) = self.changes.try_next().await? {
            writer.write(changes).await?;
            if context.unbounded {
                writer.boundary().await?;
            }
        }
        writer.finish().await?;
        printer.commit().await
    }
}

impl Stream for TableResult {
    type Item = Result<Changes>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.changes.poll_next_unpin(context)
    }
}

impl fmt::Debug for TableResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableResult").field("schema", &self.schema).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug)]
struct ChannelSink(mpsc::Sender<Result<Changes>>);

#[async_trait]
impl Sink for ChannelSink {
    fn accepts_changelog(&self) -> bool {
        true
    }

    async fn open(&self, _: &SinkContext) -> Result<Box<dyn SinkWriter>> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl SinkWriter for ChannelSink {
    async fn write(&mut self, changes: Changes) -> Result<()> {
        self.0.send(Ok(changes)).await.map_err(|_| Error::output_closed())
    }

    async fn finish(self: Box<Self>) -> Result<Vec<Staged>> {
        Ok(Vec::new())
    }
}
