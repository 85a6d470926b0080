//! Downloads a job's result from an executor.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::time::Duration;

use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use ballista_core::client::BallistaClient;
use ballista_core::serde::protobuf::PartitionLocation;
use futures::TryStreamExt;
use tokio::time::timeout;
use udtf_common::{Error, ErrorKind};

use crate::wire::MAX_MESSAGE_BYTES;

/// The timeout of each request to the executor, and of each batch.
const FETCH_TIMEOUT: Duration = Duration::from_secs(20);

pub enum DownloadError {
    /// The executor did not return the result. Running the job again may succeed.
    Fetch(Error),
    /// The client could not write its temporary file.
    Spool(Error),
}

pub fn create_missing_result_error() -> Error {
    Error::internal("internal error: the scheduler did not return exactly one result partition")
}

/// Returns `None` if `request` fails or exceeds `FETCH_TIMEOUT`.
async fn await_response<T, E>(request: impl Future<Output = Result<T, E>>) -> Option<T> {
    timeout(FETCH_TIMEOUT, request).await.ok()?.ok()
}

/// Spools the whole result to a temporary file before returning a reader, so that losing the executor cannot truncate
/// the rows that the caller receives.
pub async fn download_result(result: PartitionLocation) -> Result<StreamReader<BufReader<File>>, DownloadError> {
    let layout = result.layout();
    let (Some(executor), Some(partition)) = (result.executor_meta, result.partition_id) else {
        return Err(DownloadError::Fetch(create_missing_result_error()));
    };
    let (host, port) = (&executor.host, executor.port as u16);
    let create_fetch_error =
        || DownloadError::Fetch(Error::io(format_args!("cannot fetch the result from the executor at {host}:{port}")));
    let create_spool_error = |cause: ArrowError| {
        DownloadError::Spool(
            Error::from_source(ErrorKind::Io, cause).context("cannot write the result to a temporary file"),
        )
    };

    let client = BallistaClient::try_new(host, port, MAX_MESSAGE_BYTES, false, None, 1, 100, 64 << 20, 16 << 20);
    let mut client = await_response(client).await.ok_or_else(create_fetch_error)?;
    let partition = partition.into();
    let batches = client.fetch_partition(&executor.id, &partition, result.file_id, layout, false);
    let mut batches = await_response(batches).await.ok_or_else(create_fetch_error)?;
    let mut file = tempfile::tempfile().map_err(|cause| create_spool_error(cause.into()))?;
    let mut writer = StreamWriter::try_new_buffered(&file, &batches.schema()).map_err(create_spool_error)?;
    while let Some(batch) = await_response(batches.try_next()).await.ok_or_else(create_fetch_error)? {
        writer.write(&batch).map_err(create_spool_error)?;
    }
    writer.finish().and_then(|()| writer.flush()).map_err(create_spool_error)?;
    drop(writer);
    file.rewind().map_err(|cause| create_spool_error(cause.into()))?;
    StreamReader::try_new_buffered(file, None).map_err(create_spool_error)
}
