//! Submits a plan to a scheduler, waits for the job, and downloads its result.

mod download;

use std::fs::File;
use std::io::BufReader;
use std::num::NonZeroUsize;
use std::time::Duration;

use arrow::ipc::reader::StreamReader;
use ballista_core::serde::protobuf::execute_query_failure_result::Failure;
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::{
    CancelJobParams, CleanJobDataParams, ExecuteQueryFailureResult, ExecuteQueryParams, GetJobMetricsParams,
    KeyValuePair, PartitionLocation, execute_query_result,
};
use ballista_core::version::insert_version_header;
use download::{DownloadError, create_missing_result_error, download_result};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use udtf_common::{Error, ErrorKind, Result};

use crate::address::{SchedulerAddress, SchedulerConnection};
use crate::error_codec::decode_error;
use crate::job_metrics::JobMetrics;
use crate::task::JOB_POLL_INTERVAL;

/// The maximum number of times that a job is run if its result is lost with an executor.
const MAX_JOB_ATTEMPTS: usize = 3;
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a scheduler may take to register a job that it has accepted.
const JOB_REGISTRATION_TIMEOUT: Duration = Duration::from_secs(10);
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs bounded queries on a cluster. It implements [`BatchExecutor`](udtf_engine::job::BatchExecutor).
#[derive(Debug)]
pub struct ClusterClient {
    pub(crate) address: SchedulerAddress,
    /// Each job holds a receiver until its cancellation and cleanup requests have completed.
    active_jobs: watch::Sender<()>,
}

/// An encoded logical plan and the options of its job.
pub struct JobRequest {
    pub plan: Vec<u8>,
    /// If `None`, the scheduler creates one partition for each core of the cluster.
    pub parallelism: Option<NonZeroUsize>,
    pub writes_table: bool,
}

pub struct JobResult {
    pub rows: StreamReader<BufReader<File>>,
    pub metrics: JobMetrics,
}

impl ClusterClient {
    /// Returns a client of the scheduler at `address`. It connects when it runs a job.
    pub fn new(address: SchedulerAddress) -> Self {
        Self { address, active_jobs: watch::Sender::default() }
    }

    /// Waits until every dropped job has been cancelled and cleaned up, or `CLEANUP_TIMEOUT` has elapsed.
    pub(crate) async fn wait_for_cleanup(&self) {
        if timeout(CLEANUP_TIMEOUT, self.active_jobs.closed()).await.is_err() {
            tracing::warn!("the scheduler at {} has not confirmed the end of the job", self.address);
        }
    }

    pub(crate) async fn run_job(&self, request: &JobRequest) -> Result<JobResult> {
        let scheduler = self.address.connect().await?;
        let mut attempt_count = 1;
        loop {
            let mut job = self.submit_job(&scheduler, request).await?;
            let result = job.wait_for_result().await?;
            match download_result(result).await {
                Ok(rows) => return Ok(JobResult { rows, metrics: job.fetch_metrics().await }),
                Err(DownloadError::Fetch(cause)) if attempt_count < MAX_JOB_ATTEMPTS => {
                    tracing::warn!("{cause}; running the job again")
                }
                Err(DownloadError::Fetch(error) | DownloadError::Spool(error)) => return Err(error),
            }
            attempt_count += 1;
        }
    }

    async fn submit_job(&self, scheduler: &SchedulerConnection, request: &JobRequest) -> Result<RemoteJob> {
        let create_partition_setting = |count: NonZeroUsize| KeyValuePair {
            key: "datafusion.execution.target_partitions".to_owned(),
            value: Some(count.to_string()),
        };
        let id = uuid::Uuid::new_v4().to_string();
        let mut message = tonic::Request::new(ExecuteQueryParams {
            query: Some(Query::LogicalPlan(request.plan.clone())),
            settings: request.parallelism.map(create_partition_setting).into_iter().collect(),
            session_id: id.clone(),
            operation_id: id,
        });
        insert_version_header(message.metadata_mut());
        let (scheduler, active_job_guard, writes_table) =
            (scheduler.clone(), self.active_jobs.subscribe(), request.writes_table);
        // The request is spawned, so that the job is still cancelled by its id if the caller drops this future.
        let submission = tokio::spawn(async move {
            let response = scheduler.get_client().execute_query(message).await;
            let response = response.map_err(|cause| scheduler.address.create_connection_error(cause))?;
            match response.into_inner().result {
                Some(execute_query_result::Result::Success(accepted)) => Ok(RemoteJob {
                    scheduler,
                    id: accepted.job_id,
                    writes_table,
                    has_succeeded: false,
                    active_job_guard,
                }),
                Some(execute_query_result::Result::Failure(ExecuteQueryFailureResult {
                    failure: Some(Failure::PlanParsingFailure(failure_text)),
                })) => Err(decode_error(&failure_text)),
                _ => Err(Error::io(format_args!("the scheduler at {} rejected the job", scheduler.address))),
            }
        });
        submission.await.map_err(|cause| Error::from_source(ErrorKind::Internal, cause).context("internal error"))?
    }
}

/// A submitted job. Dropping it cancels the job, and removes its files from the executors.
struct RemoteJob {
    scheduler: SchedulerConnection,
    id: String,
    writes_table: bool,
    has_succeeded: bool,
    active_job_guard: watch::Receiver<()>,
}

impl RemoteJob {
    async fn wait_for_result(&mut self) -> Result<PartitionLocation> {
        let (start, address) = (Instant::now(), &self.scheduler.address);
        loop {
            match self.scheduler.get_job_status(&self.id).await? {
                Some(Status::Successful(job)) => {
                    self.has_succeeded = true;
                    let [result] = job.partition_location.try_into().map_err(|_| create_missing_result_error())?;
                    return Ok(result);
                }
                // Ballista reports the cause of a failed job only as text.
                Some(Status::Failed(job)) if job.error.starts_with("all executors were lost") => {
                    return Err(Error::io(format_args!("the cluster at {address} has lost all its executors")));
                }
                Some(Status::Failed(job)) => return Err(decode_error(&job.error)),
                None if start.elapsed() > JOB_REGISTRATION_TIMEOUT => {
                    return Err(Error::io(format_args!("the scheduler at {address} has lost the job")));
                }
                _ => sleep((start.elapsed() / 20).min(MAX_POLL_INTERVAL)).await,
            }
        }
    }

    async fn fetch_metrics(&self) -> JobMetrics {
        let metrics =
            self.scheduler.get_client().get_job_metrics(GetJobMetricsParams { job_id: self.id.clone() }).await;
        JobMetrics::new(
            metrics.map(tonic::Response::into_inner).map_err(|status| Error::io(status.message()).with_source(status)),
        )
    }
}

impl Drop for RemoteJob {
    fn drop(&mut self) {
        let (scheduler, job_id, active_job_guard) =
            (self.scheduler.clone(), self.id.clone(), self.active_job_guard.clone());
        let (has_succeeded, writes_table) = (self.has_succeeded, self.writes_table);
        tokio::spawn(async move {
            // The scheduler cannot cancel a job during planning, so the request is repeated until the job has ended.
            while !has_succeeded
                && scheduler.get_client().cancel_job(CancelJobParams { job_id: job_id.clone() }).await.is_ok()
                && matches!(scheduler.get_job_status(&job_id).await, Ok(Some(Status::Queued(_) | Status::Running(_))))
            {
                sleep(Duration::from_millis(20)).await;
            }
            if writes_table && !has_succeeded {
                // The tasks must have stopped before the sink removes their staged files.
                sleep(2 * JOB_POLL_INTERVAL).await;
            }
            // If this request fails, the scheduler's periodic cleanup removes the files some minutes later.
            let _ = scheduler
                .get_client()
                .clean_job_data(CleanJobDataParams { job_id, remove_stage_ids: Vec::new() })
                .await;
            drop(active_job_guard);
        });
    }
}
