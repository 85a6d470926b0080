//! The address of a scheduler, and the gRPC connection to it.

use std::error::Error as StdError;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{GetJobStatusParams, job_status};
use tonic::transport::{Channel, Endpoint};
use udtf_common::{Error, Result};

use crate::wire::MAX_MESSAGE_BYTES;

/// The timeout for connecting and receiving the first response.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The timeout of later requests, which may be delayed while the scheduler decodes a large plan.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

/// The address of a scheduler, parsed from `HOST:PORT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchedulerAddress {
    /// A host name or an IP address. An IPv6 address includes its brackets.
    pub host: String,
    /// The TCP port. When binding, 0 selects a free port.
    pub port: u16,
}

impl FromStr for SchedulerAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.strip_prefix("http://").unwrap_or(text).trim_end_matches('/');
        let parsed = text.rsplit_once(':').and_then(|(host, port)| {
            Some(Self { host: url::Host::parse(host).ok()?.to_string(), port: port.parse().ok()? })
        });
        parsed.ok_or("expected HOST:PORT, such as 127.0.0.1:50050")
    }
}

impl fmt::Display for SchedulerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl SchedulerAddress {
    /// Connects, and sends one request to verify that the peer is a scheduler.
    pub(crate) async fn connect(&self) -> Result<SchedulerConnection> {
        let handshake = async {
            let endpoint =
                Endpoint::new(format!("http://{self}")).map_err(|cause| self.create_connection_error(cause))?;
            let channel = endpoint
                .timeout(REQUEST_TIMEOUT)
                .connect()
                .await
                .map_err(|cause| self.create_connection_error(cause))?;
            let client = SchedulerGrpcClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
            let connection = SchedulerConnection { address: self.clone(), client };
            connection.get_job_status("").await.map(|_| connection)
        };
        let response =
            tokio::time::timeout(CONNECT_TIMEOUT, handshake).await.map_err(|cause| self.create_connection_error(cause));
        response.flatten().map_err(|error| error.help("start one with `udtf cluster scheduler --bind HOST:PORT`"))
    }

    pub(crate) fn create_connection_error(&self, cause: impl StdError + Send + Sync + 'static) -> Error {
        // The outer errors of the chain say only "transport error".
        let outermost: &(dyn StdError + 'static) = &cause;
        let root = std::iter::successors(Some(outermost), |&error| error.source()).last().unwrap_or(outermost);
        let error = Error::io(format_args!("cannot reach a scheduler at {self}: {root}"));
        error.with_source(cause)
    }
}

#[derive(Clone, Debug)]
pub struct SchedulerConnection {
    pub address: SchedulerAddress,
    client: SchedulerGrpcClient<Channel>,
}

impl SchedulerConnection {
    pub fn get_client(&self) -> SchedulerGrpcClient<Channel> {
        self.client.clone()
    }

    /// Returns `None` if the scheduler has not registered `job_id`.
    pub async fn get_job_status(&self, job_id: &str) -> Result<Option<job_status::Status>> {
        let response = self.get_client().get_job_status(GetJobStatusParams { job_id: job_id.to_owned() }).await;
        let response = response.map_err(|cause| self.address.create_connection_error(cause))?;
        Ok(response.into_inner().status.and_then(|job| job.status))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_host_and_port() {
        let normalize_address = |text: &str| text.parse::<SchedulerAddress>().map(|address| address.to_string()).ok();
        for text in ["127.0.0.1:0", "[::1]:50050", "localhost:80"] {
            assert_eq!(normalize_address(text).as_deref(), Some(text));
        }
        assert_eq!(normalize_address("http://localhost:1/").as_deref(), Some("localhost:1"));
        for text in ["", "localhost", ":1", "localhost:65536", "::1", "https://localhost:1", "user:word@localhost:1"] {
            assert_eq!(normalize_address(text), None, "{text}");
        }
    }
}
