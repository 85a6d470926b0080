//! The executor process.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_executor::health::ExecutorHealth;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use udtf_common::{Error, ErrorKind, Result};
use udtf_engine::memory::MemoryBudget;
use udtf_sql::catalog::Functions;

use crate::address::{SchedulerAddress, SchedulerConnection};
use crate::node;
use crate::node::Node;
use crate::physical_codec::PhysicalCodec;
use crate::task::TaskEngine;
use crate::wire::MAX_MESSAGE_BYTES;

/// How long to retry connecting to a scheduler that may still be starting.
const SCHEDULER_STARTUP_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a stopping executor waits for its deregistration and for the `close` methods of its functions.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// The configuration of [`serve_executor`].
#[derive(Clone, Debug)]
pub struct ExecutorOptions {
    /// The scheduler to register with.
    pub scheduler: SchedulerAddress,
    /// The IP address on which to serve results, on a free port and without authentication.
    pub bind: IpAddr,
    /// The maximum number of concurrent tasks. `None` selects the number of cores.
    pub core_count: Option<NonZeroU16>,
    /// The parent of the directory for shuffle and spill files. `None` selects the system's temporary directory.
    pub work_directory: Option<PathBuf>,
    /// The memory limit of all tasks together. `None` selects a fraction of the available memory.
    pub memory_limit_bytes: Option<u64>,
}

/// Runs an executor until `stop` completes. Its tasks can call `functions`.
///
/// `on_ready` is called with the executor's address and core count each time it registers with the scheduler.
pub async fn serve_executor(
    options: &ExecutorOptions,
    functions: Functions,
    on_ready: impl Fn(SocketAddr, usize),
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let parent_directory = options.work_directory.clone().unwrap_or_else(std::env::temp_dir);
    let work_directory = tempfile::Builder::new()
        .prefix("udtf-executor-")
        .tempdir_in(&parent_directory)
        .map_err(|cause| Error::from_source(ErrorKind::Io, cause).context("cannot create a work directory"))?;
    let mut stop = pin!(stop);
    let scheduler = tokio::select! {
        scheduler = options.connect_to_scheduler() => scheduler?,
        () = &mut stop => return Ok(()),
    };
    let address = options.find_advertised_address().await?;
    let node = Arc::new(Node { name: format!("executor {address}"), functions });
    let shutdown = CancellationToken::new();
    let memory = options.memory_limit_bytes.map_or_else(MemoryBudget::default, MemoryBudget::new);
    let spill_directory = work_directory.path().to_owned();
    let config = Arc::new(ExecutorProcessConfig {
        override_runtime_producer: Some(Arc::new(move |_| memory.create_runtime(Some(&spill_directory)))),
        // With any other size, Ballista would replace the runtime's pool by one for each task.
        memory_pool_size: Some(0),
        work_dir: Some(work_directory.path().to_string_lossy().into_owned()),
        override_execution_engine: Some(Arc::new(TaskEngine::new(Arc::clone(&node), scheduler, shutdown.clone()))),
        ..options.create_process_config(&node, address)
    });
    let mut process = pin!(start_executor_process(Arc::clone(&config)));
    // Ballista handles the same signals as `stop`: it deregisters the executor, and then waits for its tasks.
    tokio::select! {
        biased;
        () = stop => {
            shutdown.cancel();
            let _ = timeout(SHUTDOWN_TIMEOUT, process).await;
            Ok(())
        }
        result = &mut process => result.map_err(|cause| Error::from_source(ErrorKind::Io, cause).context(&node.name)),
        never = options.monitor_health(&config.health, || on_ready(address, config.vcores)) => match never {},
    }
}

impl ExecutorOptions {
    async fn connect_to_scheduler(&self) -> Result<SchedulerConnection> {
        let deadline = Instant::now() + SCHEDULER_STARTUP_TIMEOUT;
        loop {
            match self.scheduler.connect().await {
                Err(_) if Instant::now() < deadline => sleep(Duration::from_millis(100)).await,
                result => return result,
            }
        }
    }

    /// Returns the address at which other machines reach this executor. Ballista binds the port itself, so this only
    /// finds a free one.
    async fn find_advertised_address(&self) -> Result<SocketAddr> {
        let free_address = TcpListener::bind((self.bind, 0)).and_then(|listener| listener.local_addr());
        let free_address = free_address.map_err(|cause| {
            Error::from_source(ErrorKind::Io, cause).context(format_args!("cannot listen on {}", self.bind))
        })?;
        let outbound_address =
            TcpStream::connect(self.scheduler.to_string()).await.and_then(|stream| stream.local_addr());
        let outbound_ip = outbound_address.map_err(|cause| self.scheduler.create_connection_error(cause))?.ip();
        if self.bind.is_loopback() && !outbound_ip.is_loopback() {
            tracing::warn!("other machines cannot fetch this executor's results without --bind {outbound_ip}");
        }
        Ok(if self.bind.is_unspecified() { SocketAddr::new(outbound_ip, free_address.port()) } else { free_address })
    }

    fn create_process_config(&self, node: &Arc<Node>, address: SocketAddr) -> ExecutorProcessConfig {
        let format_host = |ip: IpAddr| if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() };
        let (defaults, config) = (ExecutorProcessConfig::default(), node.create_config());
        let functions = BallistaFunctionRegistry::from(&node::create_session_builder(config.clone()).build());
        ExecutorProcessConfig {
            bind_host: format_host(self.bind),
            external_host: Some(format_host(address.ip())),
            port: address.port(),
            // With pull scheduling, an executor runs only one server.
            grpc_port: address.port(),
            task_scheduling_policy: TaskSchedulingPolicy::PullStaged,
            scheduler_host: self.scheduler.host.clone(),
            scheduler_port: self.scheduler.port,
            vcores: self.core_count.map_or(defaults.vcores, |core_count| core_count.get().into()),
            grpc_max_decoding_message_size: MAX_MESSAGE_BYTES as u32,
            grpc_max_encoding_message_size: MAX_MESSAGE_BYTES as u32,
            override_function_registry: Some(Arc::new(functions)),
            override_config_producer: Some(Arc::new(move || config.clone())),
            override_physical_codec: Some(Arc::new(PhysicalCodec::default())),
            ..defaults
        }
    }

    /// Calls `on_ready` each time the executor registers, and logs a warning each time the scheduler stops responding.
    async fn monitor_health(&self, health: &ExecutorHealth, on_ready: impl Fn()) -> Infallible {
        let wait_for_readiness = async |is_ready: bool, poll_interval_millis: u64| {
            while health.is_ready() != is_ready {
                sleep(Duration::from_millis(poll_interval_millis)).await;
            }
        };
        loop {
            wait_for_readiness(true, 10).await;
            on_ready();
            wait_for_readiness(false, 500).await;
            tracing::warn!("the scheduler at {} does not respond; retrying", self.scheduler);
        }
    }
}
