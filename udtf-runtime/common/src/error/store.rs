//! Conversions from `object_store` errors. They keep no source, since its text may hold a credential.

use std::io;
use std::sync::LazyLock;

use regex::Regex;

use super::{Error, ErrorKind};

/// The remedy for a request that S3 refused.
pub const CREDENTIALS_HELP: &str =
    "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or 's3.access-key' and 's3.secret-key'";

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        // The body of a refusal may repeat the signed request, so only its code is kept.
        static BODY: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?s)(status code: [^:]*|error response):(?:.*?<Code>(\w+)</Code>)?.*";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let text = error.to_string();
        let text = BODY.replace(&text, "$1: $2");
        let message = Self::io(text.trim_end_matches([' ', ':']));
        if text.contains("403 Forbidden") || text.contains("401 Unauthorized") {
            return message.help(CREDENTIALS_HELP);
        }
        message
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast::<object_store::Error>().map_or_else(|error| Self::from_source(ErrorKind::Io, error), Self::from)
    }
}
