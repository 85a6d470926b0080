//! Conversions between [`Error`] and the errors of Arrow, Parquet and DataFusion.

use std::error::Error as StdError;

use arrow::error::ArrowError;
#[cfg(feature = "datafusion")]
use datafusion_common::DataFusionError;

use super::{Error, ErrorKind};

/// Returns the [`Error`] that `error` wraps, if it wraps one.
fn find_wrapped_error(error: &(dyn StdError + 'static)) -> Option<Error> {
    std::iter::successors(Some(error), |&error| error.source()).find_map(|error| error.downcast_ref().cloned())
}

fn describe_arrow_error(error: &ArrowError) -> Error {
    match error {
        ArrowError::ExternalError(cause) => Error::new(cause),
        ArrowError::IoError(..) => Error::io(error),
        _ => Error::data(error),
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        find_wrapped_error(&error).unwrap_or_else(|| describe_arrow_error(&error).with_source(error))
    }
}

#[cfg(feature = "parquet")]
impl From<parquet::errors::ParquetError> for Error {
    fn from(error: parquet::errors::ParquetError) -> Self {
        Self::from_source(ErrorKind::Data, error)
    }
}

#[cfg(feature = "datafusion")]
impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

#[cfg(feature = "datafusion")]
impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        find_wrapped_error(&error).unwrap_or_else(|| Self::from(&error).with_source(error))
    }
}

#[cfg(feature = "datafusion")]
impl From<&DataFusionError> for Error {
    fn from(error: &DataFusionError) -> Self {
        find_wrapped_error(error).unwrap_or_else(|| match error.find_root() {
            DataFusionError::External(cause) => Self::new(cause),
            DataFusionError::ArrowError(cause, _) => describe_arrow_error(cause),
            DataFusionError::ResourcesExhausted(cause) => Self::resources_exhausted(cause)
                .context("out of memory")
                .help("raise --memory-limit, or lower 'parallelism.default'"),
            // DataFusion has no variant or code for a subquery that its optimizer could not decorrelate.
            DataFusionError::NotImplemented(feature) if feature.starts_with("Physical plan does not support") => {
                Self::unsupported("this form of subquery is not supported").help("write it as a join")
            }
            DataFusionError::NotImplemented(feature) => Self::unsupported(feature).context("not supported"),
            root => {
                let kind = match root {
                    DataFusionError::SQL(..) => ErrorKind::Syntax,
                    DataFusionError::Plan(_) | DataFusionError::SchemaError(..) => ErrorKind::Plan,
                    DataFusionError::Configuration(_) => ErrorKind::Config,
                    DataFusionError::Execution(_) => ErrorKind::Data,
                    DataFusionError::IoError(_) => ErrorKind::Io,
                    _ => ErrorKind::Internal,
                };
                Self::with_kind(kind, root.message())
            }
        })
    }
}
