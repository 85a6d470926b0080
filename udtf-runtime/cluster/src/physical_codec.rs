//! Serializes a task's physical plan for transfer from the scheduler to an executor.

use std::sync::Arc;

use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::ScalarUDF;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};

use crate::logical_codec::{decode_template, encode_template};
use crate::node::Node;
use crate::operator::PortableExec;
use crate::wire;

#[derive(Debug, Default)]
pub struct PhysicalCodec {
    ballista: BallistaPhysicalExtensionCodec,
}

impl PhysicalExtensionCodec for PhysicalCodec {
    fn try_encode_udf(&self, udf: &ScalarUDF, buffer: &mut Vec<u8>) -> Result<()> {
        encode_template(udf, buffer)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        decode_template(name, bytes)
    }

    fn try_encode(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        buffer: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        match plan.downcast_ref::<PortableExec>() {
            Some(exec) => Ok(wire::encode(exec.operator(), buffer)?),
            None => self.ballista.try_encode(plan, buffer, converter),
        }
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if !wire::has_udtf_header(bytes) {
            return self.ballista.try_decode(bytes, inputs, context, converter);
        }
        let node = Node::from_config(context.session_config())?;
        let exec = wire::decode(bytes).and_then(|operator| PortableExec::new(Arc::new(operator), inputs.to_vec()));
        Ok(Arc::new(exec.map_err(|error| node.encode_error(error))?))
    }
}
