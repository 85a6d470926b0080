//! The wire format of udtf's plan nodes, which are embedded as bytes in DataFusion's protobuf messages.

use arrow::datatypes::{Fields, Schema};
use datafusion_proto::protobuf;
use prost::Message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use udtf_common::{Error, ErrorKind, Result};

/// The maximum size of a gRPC message. A plan includes the rows of its `VALUES` and the paths of its files.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;

/// Distinguishes udtf's messages from Ballista's.
const HEADER_PREFIX: &str = "udtf ";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn encode(message: &impl Serialize, buffer: &mut Vec<u8>) -> Result<()> {
    buffer.extend_from_slice(format!("{HEADER_PREFIX}{VERSION}\n").as_bytes());
    serde_json::to_writer(buffer, message).map_err(|cause| Error::from_source(ErrorKind::Internal, cause))
}

pub fn has_udtf_header(bytes: &[u8]) -> bool {
    bytes.starts_with(HEADER_PREFIX.as_bytes())
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = str::from_utf8(bytes).map_err(create_malformed_plan_error)?;
    match text.strip_prefix(HEADER_PREFIX).and_then(|rest| rest.split_once('\n')) {
        // The parser's error may quote a job parameter, so only its category is reported.
        Some((VERSION, json)) => {
            serde_json::from_str(json).map_err(|cause| create_malformed_plan_error(format!("{:?}", cause.classify())))
        }
        Some((version, _)) => {
            Err(Error::config(format_args!("this is udtf {VERSION}, and the plan is from {version}"))
                .help("run the same version on the client and on every node"))
        }
        None => Err(create_malformed_plan_error("the message has no udtf header")),
    }
}

fn create_malformed_plan_error(cause: impl std::fmt::Display) -> Error {
    Error::internal(cause).context("cannot read the plan")
}

/// Returns the error for an expression or a type that has no protobuf form.
pub fn create_encoding_error(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::from_source(ErrorKind::Unsupported, cause)
}

/// Returns the error for a protobuf expression that this node cannot convert.
pub fn create_decoding_error(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::from_source(ErrorKind::Internal, cause)
}

/// An encoded DataFusion protobuf message, as a field of a udtf message.
#[derive(Clone, Serialize, Deserialize)]
pub struct EncodedProto(Vec<u8>);

impl EncodedProto {
    pub fn new(message: &impl Message) -> Self {
        Self(message.encode_to_vec())
    }

    pub fn decode<M: Message + Default>(&self) -> Result<M> {
        M::decode(self.0.as_slice()).map_err(create_malformed_plan_error)
    }

    pub fn from_fields(fields: impl Into<Fields>) -> Result<Self> {
        Ok(Self::new(&protobuf::Schema::try_from(&Schema::new(fields)).map_err(create_encoding_error)?))
    }

    pub fn decode_fields(&self) -> Result<Fields> {
        Ok(Schema::try_from(&self.decode::<protobuf::Schema>()?).map_err(create_malformed_plan_error)?.fields)
    }
}
