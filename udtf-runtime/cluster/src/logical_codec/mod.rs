//! Serializes a logical plan for transfer from the client to the scheduler.

mod template;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use ballista_core::serde::BallistaLogicalExtensionCodec;
use datafusion::catalog::TableProvider;
use datafusion::common::{Column, Result as DataFusionResult, TableReference};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, ScalarUDF, UserDefinedLogicalNode};
use datafusion_proto::logical_plan::LogicalExtensionCodec;
use datafusion_proto::logical_plan::from_proto::parse_expr;
use datafusion_proto::logical_plan::to_proto::serialize_expr;
use serde::{Deserialize, Serialize};
pub use template::{decode_template, encode_template};
use udtf_common::{Error, Result};
use udtf_datafusion::lateral::LateralJoin;
use udtf_engine::scan::ScanTable;

use crate::node::Node;
use crate::output::Output;
use crate::portable::{PortableCall, PortableTable};
use crate::submission::Submission;
use crate::wire;
use crate::wire::{EncodedProto, create_decoding_error, create_encoding_error};

#[derive(Serialize, Deserialize)]
enum PortableExtension {
    Submission(Option<Output>),
    LateralJoin(Box<PortableLogicalJoin>),
}

#[derive(Serialize, Deserialize)]
struct PortableLogicalJoin {
    call: PortableCall,
    arguments: Vec<EncodedProto>,
    outer: bool,
    on: Option<EncodedProto>,
    /// The output columns, as indices into the left input's columns followed by the call's.
    projection: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct LogicalCodec {
    ballista: BallistaLogicalExtensionCodec,
}

impl LogicalCodec {
    fn encode_join(&self, join: &LateralJoin) -> Result<PortableLogicalJoin> {
        let encode_expr = |expr: &Expr| {
            serialize_expr(expr, self).map(|node| EncodedProto::new(&node)).map_err(create_encoding_error)
        };
        let joined_schema = join.joined_schema()?;
        let output_columns = UserDefinedLogicalNode::schema(join).columns();
        Ok(PortableLogicalJoin {
            call: PortableCall::new(&join.call)?,
            arguments: join.arguments.iter().map(encode_expr).collect::<Result<_>>()?,
            outer: join.outer,
            on: join.condition()?.as_ref().map(encode_expr).transpose()?,
            projection: output_columns
                .iter()
                .map(|column| joined_schema.index_of_column(column))
                .collect::<Result<_, _>>()?,
        })
    }

    fn decode_extension(
        &self,
        bytes: &[u8],
        inputs: &[LogicalPlan],
        context: &TaskContext,
        node: &Node,
    ) -> Result<Extension> {
        let [input] = inputs else {
            return Err(Error::internal(format_args!("a plan node has {} inputs, expected 1", inputs.len())));
        };
        let PortableLogicalJoin { call, arguments, outer, on, projection } = match wire::decode(bytes)? {
            PortableExtension::Submission(output) => return Ok(Submission { query: input.clone(), output }.into()),
            PortableExtension::LateralJoin(join) => *join,
        };
        let decode_expr =
            |expr: &EncodedProto| parse_expr(&expr.decode()?, context, self).map_err(create_decoding_error);
        let arguments = arguments.iter().map(decode_expr).collect::<Result<_>>()?;
        let mut join = LateralJoin::try_new(Arc::new(input.clone()), call.bind(&node.functions)?, arguments, outer)?;
        if let Some(on) = &on {
            join = join.and_on(decode_expr(on)?)?;
        }
        let joined_columns: Vec<Column> = join.joined_schema()?.columns();
        let output_columns = projection.iter().filter_map(|index| joined_columns.get(*index).cloned()).collect();
        Ok(Extension { node: Arc::new(join.keeping(output_columns)?) })
    }
}

impl LogicalExtensionCodec for LogicalCodec {
    fn try_encode_udf(&self, udf: &ScalarUDF, buffer: &mut Vec<u8>) -> DataFusionResult<()> {
        encode_template(udf, buffer)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> DataFusionResult<Arc<ScalarUDF>> {
        decode_template(name, bytes)
    }

    fn try_encode(&self, extension: &Extension, buffer: &mut Vec<u8>) -> DataFusionResult<()> {
        let node = extension.node.as_any();
        let message = match (node.downcast_ref::<Submission>(), node.downcast_ref::<LateralJoin>()) {
            (Some(submission), _) => PortableExtension::Submission(submission.output.clone()),
            (_, Some(join)) => PortableExtension::LateralJoin(Box::new(self.encode_join(join)?)),
            _ => return self.ballista.try_encode(extension, buffer),
        };
        Ok(wire::encode(&message, buffer)?)
    }

    fn try_decode(&self, bytes: &[u8], inputs: &[LogicalPlan], context: &TaskContext) -> DataFusionResult<Extension> {
        if !wire::has_udtf_header(bytes) {
            return self.ballista.try_decode(bytes, inputs, context);
        }
        let node = Node::from_config(context.session_config())?;
        self.decode_extension(bytes, inputs, context, &node).map_err(|error| node.encode_error(error))
    }

    fn try_encode_table_provider(
        &self,
        name: &TableReference,
        provider: Arc<dyn TableProvider>,
        buffer: &mut Vec<u8>,
    ) -> DataFusionResult<()> {
        match provider.downcast_ref::<ScanTable>() {
            Some(table) => Ok(wire::encode(&PortableTable::new(&table.spec)?, buffer)?),
            None => self.ballista.try_encode_table_provider(name, provider, buffer),
        }
    }

    fn try_decode_table_provider(
        &self,
        bytes: &[u8],
        name: &TableReference,
        schema: SchemaRef,
        context: &TaskContext,
    ) -> DataFusionResult<Arc<dyn TableProvider>> {
        if !wire::has_udtf_header(bytes) {
            return self.ballista.try_decode_table_provider(bytes, name, schema, context);
        }
        let decode_table = || wire::decode::<PortableTable>(bytes)?.to_scan_table();
        let node = Node::from_config(context.session_config())?;
        Ok(Arc::new(decode_table().map_err(|error| node.encode_error(error))?))
    }
}
