//! Serializes a [`Template`], the only kind of scalar function that a node cannot resolve by name.

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::ScalarUDF;
use datafusion_proto::logical_plan::from_proto::parse_expr;
use datafusion_proto::logical_plan::to_proto::serialize_expr;
use serde::{Deserialize, Serialize};
use udtf_common::Error;
use udtf_common::settings::Settings;
use udtf_datafusion::expr::template::{OnFailure, Template};
use udtf_engine::session::state_builder;

use super::LogicalCodec;
use crate::wire;
use crate::wire::{EncodedProto, create_decoding_error, create_encoding_error};

#[derive(Serialize, Deserialize)]
struct PortableTemplate {
    body: EncodedProto,
    /// One field, which has the return type.
    result: EncodedProto,
    on_failure: OnFailure,
}

/// Appends `udf` to `buffer` if it is a template, and otherwise leaves `buffer` unchanged.
pub fn encode_template(udf: &ScalarUDF, buffer: &mut Vec<u8>) -> Result<()> {
    let Some(template) = Template::from_udf(udf) else { return Ok(()) };
    let portable = PortableTemplate {
        body: EncodedProto::new(
            &serialize_expr(&template.body, &LogicalCodec::default()).map_err(create_encoding_error)?,
        ),
        result: EncodedProto::from_fields(vec![Field::new("result", template.return_type.clone(), true)])?,
        on_failure: template.on_failure,
    };
    Ok(wire::encode(&portable, buffer)?)
}

pub fn decode_template(name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
    static FUNCTION_CONTEXT: std::sync::LazyLock<Arc<TaskContext>> =
        std::sync::LazyLock::new(|| state_builder(&Settings::default()).build().task_ctx());
    if !wire::has_udtf_header(bytes) {
        return Err(Error::plan(format_args!("unknown scalar function `{name}`")).into());
    }
    let PortableTemplate { body, result, on_failure } = wire::decode(bytes)?;
    let body =
        parse_expr(&body.decode()?, &FUNCTION_CONTEXT, &LogicalCodec::default()).map_err(create_decoding_error)?;
    let return_type = result.decode_fields()?.first().map(|field| field.data_type().clone());
    Ok(Template::create_udf(
        body,
        return_type.ok_or_else(|| Error::internal("a template has no return type"))?,
        on_failure,
    ))
}
