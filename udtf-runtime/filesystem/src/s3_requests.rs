//! The two S3 requests that `object_store` 0.13 cannot send as we need them.
//!
//! Its listing fails as a whole on one key that it cannot represent, such as `_logs//a`. It deletes only with
//! `DeleteObjects`, which some stores lack.

use std::time::Duration;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use http::{Method, Request, StatusCode};
use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpConnector, HttpRequestBody, ReqwestConnector};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::sync::OnceCell;
use udtf_common::error::CREDENTIALS_HELP;
use udtf_common::{Error, Result};

use crate::s3::MAX_RETRIES;

/// The bytes that Signature Version 4 requires to be percent-encoded.
const QUERY_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const PATH_ENCODE_SET: &AsciiSet = &QUERY_ENCODE_SET.remove(b'/');
const INITIAL_BACKOFF: Duration = Duration::from_millis(100);

pub struct RequestClient {
    pub bucket_url: String,
    pub region: String,
    /// `None` for unsigned requests.
    pub credentials: Option<AwsCredentialProvider>,
    pub is_requester_pays: bool,
    pub options: ClientOptions,
    /// Built on first use, since that loads the system's certificates.
    pub http: OnceCell<HttpClient>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ObjectListing {
    /// Required, so that another XML or HTML document is not taken for an empty listing.
    is_truncated: bool,
    #[serde(default)]
    pub contents: Vec<ListedObject>,
    #[serde(default)]
    pub common_prefixes: Vec<ListedPrefix>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ListedObject {
    pub key: String,
    pub size: u64,
    pub last_modified: DateTime<Utc>,
    pub e_tag: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ListedPrefix {
    pub prefix: String,
}

pub struct RequestError {
    /// `None` if there was no response.
    pub status: Option<StatusCode>,
    error: Error,
}

impl From<Error> for RequestError {
    fn from(error: Error) -> Self {
        Self { status: None, error }
    }
}

impl From<RequestError> for Error {
    fn from(failure: RequestError) -> Self {
        failure.error
    }
}

impl RequestClient {
    /// Lists the keys that start with `prefix`. Unless `is_recursive`, those in subdirectories become common prefixes.
    pub async fn list_objects(&self, prefix: &str, is_recursive: bool) -> Result<ObjectListing, RequestError> {
        let (prefix, delimiter) =
            (utf8_percent_encode(prefix, QUERY_ENCODE_SET), if is_recursive { "" } else { "&delimiter=%2F" });
        let first_url = format!("{}?list-type=2&prefix={prefix}{delimiter}", self.bucket_url);
        let (mut listing, mut url) = (ObjectListing::default(), first_url.clone());
        loop {
            let body = self.send_with_retries(Method::GET, &url).await?;
            let page: ObjectListing = quick_xml::de::from_reader(&body[..])
                .map_err(|cause| Error::io(cause).context("invalid ListObjectsV2 response"))?;
            listing.contents.extend(page.contents);
            listing.common_prefixes.extend(page.common_prefixes);
            match page.next_continuation_token.filter(|token| !token.is_empty()) {
                Some(token) => {
                    url = format!("{first_url}&continuation-token={}", utf8_percent_encode(&token, QUERY_ENCODE_SET));
                }
                None if page.is_truncated => {
                    return Err(Error::io("the listing is truncated, and has no NextContinuationToken")
                        .help("the store must support ListObjectsV2")
                        .into());
                }
                None => return Ok(listing),
            }
        }
    }

    /// Succeeds if `key` does not exist.
    pub async fn delete_object(&self, key: &object_store::path::Path) -> Result<()> {
        let url = format!("{}/{}", self.bucket_url, utf8_percent_encode(key.as_ref(), PATH_ENCODE_SET));
        match self.send_with_retries(Method::DELETE, &url).await {
            Err(failure) if failure.status != Some(StatusCode::NOT_FOUND) => Err(failure.error),
            _ => Ok(()),
        }
    }

    /// `method` must be idempotent.
    async fn send_with_retries(&self, method: Method, url: &str) -> Result<Bytes, RequestError> {
        let is_transient = |status: StatusCode| {
            status.is_server_error() || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status)
        };
        for retry_count in 0..MAX_RETRIES {
            match self.send_request(&method, url).await {
                Err(failure) if failure.status.is_none_or(is_transient) => {}
                outcome => return outcome,
            }
            tokio::time::sleep(INITIAL_BACKOFF * (1 << retry_count)).await;
        }
        self.send_request(&method, url).await
    }

    async fn send_request(&self, method: &Method, url: &str) -> Result<Bytes, RequestError> {
        let create_error = |cause: &dyn std::error::Error| {
            let root_cause = std::iter::successors(Some(cause), |cause| cause.source()).last().unwrap_or(cause);
            Error::io(format_args!("{method} {url} failed: {root_cause}"))
        };
        let connect = async || ReqwestConnector::default().connect(&self.options);
        let http = self.http.get_or_try_init(connect).await.map_err(Error::from)?;
        let request = Request::builder().method(method).uri(url).body(HttpRequestBody::empty());
        let mut request = request.map_err(|cause| create_error(&cause))?;
        if let Some(credentials) = &self.credentials {
            let credential = credentials.get_credential().await.map_err(Error::from)?;
            let authorizer = AwsAuthorizer::new(&credential, "s3", &self.region);
            authorizer.with_request_payer(self.is_requester_pays).authorize(&mut request, None);
        }
        let response = http.execute(request).await.map_err(|cause| create_error(&cause))?;
        let status = response.status();
        let body = response.into_body().bytes().await.map_err(|cause| create_error(&cause))?;
        if status.is_success() {
            return Ok(body);
        }
        // The rest of the body may repeat the signed request.
        let body = String::from_utf8_lossy(&body);
        let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
        let code = code.map_or_else(String::new, |(code, _)| format!(": {code}"));
        let error = Error::io(format_args!("{method} {url} returned {status}{code}"));
        let error = match status {
            StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => error.help(CREDENTIALS_HELP),
            StatusCode::MOVED_PERMANENTLY => error.help("set 's3.region' or AWS_REGION to the bucket's region"),
            _ => error,
        };
        Err(RequestError { status: Some(status), error })
    }
}
