//! The serializable form of a lateral join operator.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::EmptyRecordBatchStream;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use datafusion_proto::physical_plan::from_proto::parse_physical_expr;
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr;
use serde::{Deserialize, Serialize};
use udtf_common::Result;
use udtf_datafusion::lateral::{Condition, JoinSpec, LateralExec, Origin};

use super::expr_codec::ExprCodec;
use crate::node::Node;
use crate::portable::PortableCall;
use crate::wire::EncodedProto;

#[derive(Serialize, Deserialize)]
pub struct PortableJoin {
    call: PortableCall,
    arguments: Vec<EncodedProto>,
    outer: bool,
    on: Option<(EncodedProto, Vec<PortableOrigin>)>,
    output: Vec<PortableOrigin>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Origin")]
enum OriginFields {
    Left(usize),
    Call(usize),
    Ordinality,
}

#[derive(Serialize, Deserialize)]
struct PortableOrigin(#[serde(with = "OriginFields")] Origin);

impl PortableJoin {
    pub fn new(spec: &JoinSpec) -> Result<Self> {
        let encode_expr = |expr: &Arc<dyn PhysicalExpr>| {
            serialize_physical_expr(expr, &ExprCodec).map(|node| EncodedProto::new(&node))
        };
        let convert_origins = |columns: &[Origin]| columns.iter().copied().map(PortableOrigin).collect();
        Ok(Self {
            call: PortableCall::new(&spec.call)?,
            arguments: spec.arguments.iter().map(encode_expr).collect::<Result<_, _>>()?,
            outer: spec.outer,
            on: spec
                .on
                .as_ref()
                .map(|on| encode_expr(&on.predicate).map(|predicate| (predicate, convert_origins(&on.columns))))
                .transpose()?,
            output: convert_origins(&spec.output),
        })
    }

    /// Creates the join with all `partition_count` partitions, so that the function sees the correct subtask index.
    /// Only the partition that is executed receives `input`.
    pub fn create_exec(
        &self,
        input: SendableRecordBatchStream,
        partition_count: usize,
        context: &TaskContext,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let left_schema = input.schema();
        let decode_expr = |expr: &EncodedProto, schema: &Schema| -> Result<_> {
            Ok(parse_physical_expr(&expr.decode()?, context, schema, &ExprCodec)?)
        };
        let convert_origins = |columns: &[PortableOrigin]| Vec::from_iter(columns.iter().map(|column| column.0));
        let mut spec = JoinSpec {
            call: self.call.bind(&Node::from_config(context.session_config())?.functions)?,
            arguments: self
                .arguments
                .iter()
                .map(|argument| decode_expr(argument, &left_schema))
                .collect::<Result<_>>()?,
            outer: self.outer,
            on: None,
            output: convert_origins(&self.output),
            lock_step: false,
        };
        if let Some((predicate, columns)) = &self.on {
            let columns = convert_origins(columns);
            let predicate = decode_expr(predicate, &spec.schema_of(&columns, &left_schema))?;
            spec.on = Some(Condition { predicate, columns });
        }
        let stream: Arc<dyn PartitionStream> =
            Arc::new(SingleUseInput { schema: Arc::clone(&left_schema), stream: Mutex::new(Some(input)) });
        let input = StreamingTableExec::try_new(left_schema, vec![stream; partition_count], None, [], false, None)?;
        Ok(Arc::new(LateralExec::new(Arc::new(input), spec)))
    }
}

/// Yields `stream` to the first partition that is executed, and no rows to the others.
struct SingleUseInput {
    schema: SchemaRef,
    stream: Mutex<Option<SendableRecordBatchStream>>,
}

impl PartitionStream for SingleUseInput {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let stream = self.stream.lock().unwrap_or_else(PoisonError::into_inner).take();
        stream.unwrap_or_else(|| Box::pin(EmptyRecordBatchStream::new(Arc::clone(&self.schema))))
    }
}

impl fmt::Debug for SingleUseInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SingleUseInput")
    }
}
