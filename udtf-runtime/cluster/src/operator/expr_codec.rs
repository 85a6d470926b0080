//! Serializes the physical expressions inside an operator.

use std::sync::Arc;

use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::ScalarUDF;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};

use crate::logical_codec::{decode_template, encode_template};

/// Supports only functions, because a physical expression contains no execution plan.
#[derive(Debug)]
pub struct ExprCodec;

impl PhysicalExtensionCodec for ExprCodec {
    fn try_encode_udf(&self, udf: &ScalarUDF, buffer: &mut Vec<u8>) -> Result<()> {
        encode_template(udf, buffer)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        decode_template(name, bytes)
    }

    fn try_encode(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        Err(internal_datafusion_err!("cannot encode the operator {} inside an expression", plan.name()))
    }

    fn try_decode(
        &self,
        _: &[u8],
        _: &[Arc<dyn ExecutionPlan>],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Err(internal_datafusion_err!("cannot decode an operator inside an expression"))
    }
}
