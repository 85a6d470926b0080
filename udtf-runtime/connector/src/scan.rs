//! Bounded sources, which are read in independent splits on many cores or many machines.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use async_trait::async_trait;
use futures::stream::{self, BoxStream, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use udtf_common::{Error, ErrorKind, Result};

/// The rows of one split.
pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// A bounded, insert-only source.
#[async_trait]
pub trait Scan: Debug + Send + Sync + Sized + 'static {
    /// A part of the table, which any process can read.
    type Split: Send + Serialize + DeserializeOwned;

    /// The name of the scan operator in plans.
    const NAME: &'static str;

    /// Returns true if [`Self::plan`] uses [`ScanRequest::pruner`].
    fn prunes(&self) -> bool {
        false
    }

    /// Divides the table into splits.
    async fn plan(&self, request: ScanRequest<'_>) -> Result<Work<Self::Split>>;

    /// Reads the columns at `projection` from `split`, in batches of about `batch_size` rows.
    fn read(self: Arc<Self>, split: Self::Split, projection: Arc<[usize]>, batch_size: usize) -> Batches;
}

/// What a query needs from a [`Scan`].
pub struct ScanRequest<'a> {
    /// The indices of the columns to read.
    pub projection: &'a [usize],
    /// The maximum number of partitions.
    pub target_partitions: usize,
    /// The query's filters. Rows that cannot pass them may be omitted.
    pub pruner: Option<&'a dyn Pruner>,
}

/// Evaluates a query's filters on statistics.
pub trait Pruner: Sync {
    /// Returns, for each set of rows, whether it has to be read. `bounds` gives the statistics of a column by name.
    fn keep(&self, row_counts: ArrayRef, bounds: &dyn Fn(&str) -> Option<Bounds>) -> Vec<bool>;
}

/// The statistics of one column, with one element for each set of rows. An unknown value is NULL.
pub struct Bounds {
    /// The lower bounds.
    pub min: ArrayRef,
    /// The upper bounds.
    pub max: ArrayRef,
    /// The numbers of NULLs.
    pub null_counts: ArrayRef,
}

/// The splits of a planned scan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work<Split> {
    /// The splits of each partition, in reading order. There is at least one partition.
    pub partitions: Vec<Vec<Split>>,
    /// The estimated row count.
    pub rows: u64,
    /// The estimated size, by which a join chooses its build side.
    pub bytes: u64,
}

/// A [`Scan::Split`] as JSON, so that the engine and the cluster need not know its type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EncodedSplit(String);

/// The object-safe form of [`Scan`], which every [`Scan`] has.
#[async_trait]
pub trait DynScan: Debug + Send + Sync {
    /// See [`Scan::NAME`].
    fn operator_name(&self) -> &'static str;

    /// See [`Scan::prunes`].
    fn supports_pruning(&self) -> bool;

    /// See [`Scan::plan`].
    async fn plan_encoded(&self, request: ScanRequest<'_>) -> Result<Work<EncodedSplit>>;

    /// See [`Scan::read`].
    fn read_encoded(self: Arc<Self>, split: &EncodedSplit, projection: Arc<[usize]>, batch_size: usize) -> Batches;
}

#[async_trait]
impl<S: Scan> DynScan for S {
    fn operator_name(&self) -> &'static str {
        S::NAME
    }

    fn supports_pruning(&self) -> bool {
        self.prunes()
    }

    async fn plan_encoded(&self, request: ScanRequest<'_>) -> Result<Work<EncodedSplit>> {
        let Work { partitions, rows, bytes } = self.plan(request).await?;
        let encode = |split: &S::Split| serde_json::to_string(split).map(EncodedSplit).map_err(convert_split_error);
        let partitions = partitions.iter().map(|splits| splits.iter().map(encode).collect()).collect::<Result<_>>()?;
        Ok(Work { partitions, rows, bytes })
    }

    fn read_encoded(self: Arc<Self>, split: &EncodedSplit, projection: Arc<[usize]>, batch_size: usize) -> Batches {
        match serde_json::from_str(&split.0) {
            Ok(split) => self.read(split, projection, batch_size),
            Err(error) => stream::iter([Err(convert_split_error(error))]).boxed(),
        }
    }
}

fn convert_split_error(error: serde_json::Error) -> Error {
    Error::from_source(ErrorKind::Internal, error).context("invalid split")
}
