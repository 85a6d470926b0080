//! The serializable form of a bound call. It refers to the function by name, and each node resolves that name in its
//! own registry.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::TableReference;
use serde::{Deserialize, Serialize};
use udtf_common::{Error, Result};
use udtf_core::host::{Binding, BoundArgument, Function, OnError, Overload};
use udtf_datafusion::lateral::{Call, Callee};
use udtf_sql::catalog::Functions;

use crate::wire::EncodedProto;

// Not `Debug`, because job parameters may hold a password.
#[derive(Clone, Serialize, Deserialize)]
pub struct PortableCall {
    callee: PortableCallee,
    qualifier: String,
    columns: EncodedProto,
    with_ordinality: bool,
    job_parameters: BTreeMap<String, String>,
    skips_failures: bool,
}

#[derive(Clone, Serialize, Deserialize)]
enum PortableCallee {
    Function(FunctionReference),
    /// One field for each collection argument, with its data type.
    Unnest(EncodedProto),
}

#[derive(Clone, Serialize, Deserialize)]
struct FunctionReference {
    name: String,
    /// The Rust path, which distinguishes functions of the same name.
    path: String,
    signature: String,
    /// The position in the call and the parameter index of each argument.
    arguments: Vec<(usize, usize)>,
}

impl PortableCall {
    pub fn new(call: &Call) -> Result<Self> {
        let callee = match &call.callee {
            Callee::Function { function, binding } => PortableCallee::Function(FunctionReference {
                name: function.name().to_owned(),
                path: function.path().to_owned(),
                signature: format_signature(function, &function.overloads()[binding.overload]),
                arguments: binding.arguments.iter().map(|argument| (argument.position, argument.parameter)).collect(),
            }),
            Callee::Unnest(types) => {
                let fields: Vec<Field> = types.iter().map(|ty| Field::new("", ty.clone(), true)).collect();
                PortableCallee::Unnest(EncodedProto::from_fields(fields)?)
            }
        };
        Ok(Self {
            callee,
            qualifier: call.qualifier.table().to_owned(),
            columns: EncodedProto::from_fields(call.columns.clone())?,
            with_ordinality: call.with_ordinality,
            job_parameters: call.job_parameters.clone(),
            skips_failures: call.on_error == OnError::Skip,
        })
    }

    pub fn bind(&self, functions: &Functions) -> Result<Arc<Call>> {
        let callee = match &self.callee {
            PortableCallee::Function(reference) => reference.resolve(functions)?,
            PortableCallee::Unnest(collections) => {
                Callee::Unnest(collections.decode_fields()?.iter().map(|field| field.data_type().clone()).collect())
            }
        };
        Ok(Arc::new(Call {
            callee,
            qualifier: TableReference::bare(self.qualifier.as_str()),
            columns: self.columns.decode_fields()?,
            with_ordinality: self.with_ordinality,
            job_parameters: self.job_parameters.clone(),
            on_error: if self.skips_failures { OnError::Skip } else { OnError::Fail },
        }))
    }
}

impl FunctionReference {
    fn resolve(&self, functions: &Functions) -> Result<Callee> {
        let name = &self.name;
        let function_by_path = functions.by_class(&self.path, &[]).ok().filter(|function| function.name() == name);
        let function = function_by_path.or_else(|| functions.find(None, name).cloned()).ok_or_else(|| {
            Error::function(format_args!("the table function {name} is neither linked nor loaded"))
                .help("start every node from a program that links the function, or with --load and its library")
        })?;
        let signatures: Vec<String> =
            function.overloads().iter().map(|overload| format_signature(&function, overload)).collect();
        let overload = signatures.iter().position(|candidate| *candidate == self.signature).ok_or_else(|| {
            Error::function(format_args!("the table function {name} has another signature here than on the client"))
                .help(format_args!(
                    "the job calls {name}{}\nthe node has  {name}{}",
                    self.signature,
                    signatures.join(" and ")
                ))
        })?;
        let bind = |&(position, parameter): &(usize, usize)| {
            let ty = function.overloads()[overload].parameters().get(parameter)?.ty.kind.clone();
            Some(BoundArgument { position, parameter, ty })
        };
        let arguments = self.arguments.iter().map(bind).collect::<Option<_>>();
        let arguments = arguments
            .ok_or_else(|| Error::internal(format_args!("the plan has an invalid parameter index for {name}")))?;
        Ok(Callee::Function { function, binding: Binding { overload, arguments } })
    }
}

/// Formats everything about `overload` that a plan depends on, including whether `function` has a `finish` method.
fn format_signature(function: &Function, overload: &Overload) -> String {
    format!("{overload}{}", if function.has_finish() { ", with finish" } else { "" })
}
