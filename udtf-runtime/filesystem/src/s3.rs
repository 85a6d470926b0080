//! Connects to a bucket.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientOptions, ObjectStore, RetryConfig};
use tokio::sync::OnceCell;
use udtf_common::options::Options;
use udtf_common::{Error, Result};
use url::Url;

use crate::s3_requests::RequestClient;

pub const MAX_RETRIES: usize = 5;

const CREDENTIALS: [Key; 3] = [Key::AccessKeyId, Key::SecretAccessKey, Key::Token];

/// The client's settings. Table options win over the `AWS_*` variables.
fn settings(options: &Options) -> Result<HashMap<Key, String>> {
    let mut given = Vec::new();
    for (option, key) in [
        ("s3.endpoint", Key::S3Endpoint),
        ("s3.region", Key::Region),
        ("s3.access-key", Key::AccessKeyId),
        ("s3.secret-key", Key::SecretAccessKey),
        ("s3.session-token", Key::Token),
    ] {
        given.extend(options.get::<String>(option)?.map(|value| (format!("'{option}'"), key, value)));
    }
    // A session token belongs to the key that it was issued with.
    let has_own_key = given.iter().any(|(_, key, _)| *key == Key::AccessKeyId);
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok().filter(|name| name.starts_with("AWS_"))?;
        let key = name.to_ascii_lowercase().parse().ok().filter(|key| !has_own_key || *key != Key::Token)?;
        Some((name, key, value.into_string().ok()?))
    });
    let checked = |(name, key, value): (String, Key, String)| {
        // A file of variables that was saved with CRLF leaves a `\r` on each.
        let value = value.trim();
        let is_sent = CREDENTIALS.contains(&key) || matches!(key, Key::Region | Key::DefaultRegion);
        if is_sent && !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::config(format_args!(
                "{name} holds a space, or a character that is not printable ASCII"
            )));
        }
        Ok((key, value.to_owned()))
    };
    variables.chain(given).map(checked).collect()
}

pub fn connect(bucket: &str, options: &Options) -> Result<(Arc<dyn ObjectStore>, RequestClient)> {
    if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)) {
        return Err(options.invalid("path", "must name a bucket of letters, digits, dots, hyphens and underscores"));
    }
    let settings = settings(options)?;
    let retry =
        RetryConfig { max_retries: MAX_RETRIES, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::new().with_bucket_name(bucket).with_retry(retry);
    let mut client_options = ClientOptions::new();
    for (key, value) in &settings {
        match key {
            Key::Client(key) => client_options = client_options.with_config(*key, value),
            _ => builder = builder.with_config(*key, value),
        }
    }
    let is_virtual = options.get::<bool>("s3.path.style.access")?.map(|path_style| !path_style);
    if let Some(is_virtual) = is_virtual {
        builder = builder.with_virtual_hosted_style_request(is_virtual);
    }
    let mut is_http = false;
    if let Some(endpoint) = settings.get(&Key::S3Endpoint).or(settings.get(&Key::Endpoint)) {
        let is_plain = |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        let mut url = Url::parse(endpoint).ok().filter(is_plain).ok_or_else(|| {
            options.invalid("s3.endpoint", "or AWS_ENDPOINT_URL must start with http:// or https://, and name no user")
        })?;
        is_http = url.scheme() == "http";
        // The client takes it that such an endpoint has the bucket in it already. An IP address cannot.
        match url.domain().filter(|_| is_virtual == Some(true)).map(str::to_owned) {
            Some(host) if host.starts_with(&format!("{bucket}.")) => {}
            Some(host) => url.set_host(Some(&format!("{bucket}.{host}"))).map_err(Error::config)?,
            None if is_virtual.is_some() => builder = builder.with_virtual_hosted_style_request(false),
            None => {}
        }
        builder = builder.with_config(Key::S3Endpoint, url.as_str().trim_end_matches('/'));
    }
    // With none of these the client would look for an EC2 metadata service, and elsewhere wait long for it.
    let has_credentials = [
        &[Key::AccessKeyId][..],
        &[Key::SecretAccessKey],
        &[Key::WebIdentityTokenFile, Key::RoleArn],
        &[Key::ContainerCredentialsRelativeUri],
        &[Key::ContainerCredentialsFullUri, Key::ContainerAuthorizationTokenFile],
        &[Key::MetadataEndpoint],
    ]
    .iter()
    .any(|keys| keys.iter().all(|key| settings.contains_key(key)));
    if !has_credentials {
        builder = builder.with_skip_signature(true);
    }
    let client_options = client_options.with_allow_http(is_http);
    let is_enabled = |key| {
        let value = builder.get_config_value(&key).unwrap_or_default().to_ascii_lowercase();
        ["1", "true", "on", "yes", "y"].contains(&value.as_str())
    };
    let region = builder.get_config_value(&Key::Region).unwrap_or_else(|| "us-east-1".to_owned());
    let bucket_url = match (builder.get_config_value(&Key::S3Endpoint), is_enabled(Key::VirtualHostedStyleRequest)) {
        (Some(endpoint), true) => endpoint,
        (Some(endpoint), false) => format!("{endpoint}/{bucket}"),
        (None, true) => format!("https://{bucket}.s3.{region}.amazonaws.com"),
        (None, false) => format!("https://s3.{region}.amazonaws.com/{bucket}"),
    };
    let (is_signed, is_requester_pays) = (!is_enabled(Key::SkipSignature), is_enabled(Key::RequestPayer));
    let store = builder.with_client_options(client_options.clone()).build()?;
    let credentials = is_signed.then(|| Arc::clone(store.credentials()));
    let (options, http) = (client_options, OnceCell::new());
    Ok((Arc::new(store), RequestClient { bucket_url, region, credentials, is_requester_pays, options, http }))
}

pub fn key(path: &str) -> Result<object_store::path::Path> {
    object_store::path::Path::parse(path).map_err(Error::config)
}
