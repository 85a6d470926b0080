//! Serializes a node's error for the client.
//!
//! Ballista transmits an error as the `Debug` text of its wrappers. An [`Error`] is therefore formatted as one
//! hex-encoded token, which the client extracts from that text.

use std::fmt;

use datafusion::error::DataFusionError;
use udtf_common::{Error, ErrorKind};

use crate::wire;

const TOKEN_PREFIX: &str = "<udtf:";
const TOKEN_SUFFIX: char = '>';

struct EncodedError(String);

pub fn encode_error(error: Error) -> DataFusionError {
    let mut bytes = Vec::new();
    match wire::encode(&(error.kind(), error.message(), error.remedy()), &mut bytes) {
        Ok(()) => DataFusionError::External(Box::new(EncodedError(hex::encode(bytes)))),
        Err(_) => error.into(),
    }
}

/// Returns the error that is encoded in the scheduler's `failure_text`, or else an error that quotes the text.
pub fn decode_error(failure_text: &str) -> Error {
    let bytes =
        failure_text.split_once(TOKEN_PREFIX).and_then(|(_, rest)| hex::decode(rest.split(TOKEN_SUFFIX).next()?).ok());
    match bytes.map(|bytes| wire::decode::<(ErrorKind, String, Option<String>)>(&bytes)) {
        Some(Ok((kind, message, Some(help)))) => Error::with_kind(kind, message).help(help),
        Some(Ok((kind, message, None))) => Error::with_kind(kind, message),
        Some(Err(version_error)) => version_error,
        // Ballista transmits the protobuf decoder's error only as text.
        None if failure_text.contains("RecursionLimitReached") => Error::resources_exhausted(
            "the query is nested too deeply for a cluster, whose limit is about 40 levels of operators and expressions",
        )
        .help("write a part of the query to a table first"),
        None => Error::internal(failure_text.trim()).context("the cluster failed"),
    }
}

impl fmt::Display for EncodedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{TOKEN_PREFIX}{}{TOKEN_SUFFIX}", self.0)
    }
}

impl fmt::Debug for EncodedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for EncodedError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn error_round_trips_through_nested_debug_formatting() {
        let error = Error::data("a \"quoted\" <word>\non two lines").help("try 'ü'");
        let failure_text = format!("Job failed: {:?}", format!("Task failed: {:?}", encode_error(error.clone())));
        assert_eq!(decode_error(&failure_text).to_string(), error.to_string());
    }
}
