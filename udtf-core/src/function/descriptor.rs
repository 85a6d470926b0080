use std::fmt::{self, Debug, Display, Formatter};

use udtf_types::{RowField, SqlType, TypeKind};

use super::{Binding, Call, CallArgument, CallError, Consumer, Kernel, ResolveError, resolve};

pub(crate) type KernelFactory =
    Box<dyn Fn(&Function, Call, Box<dyn Consumer>) -> Result<Box<dyn Kernel>, CallError> + Send + Sync>;

/// A table function, linked into this program or loaded from a plug-in.
pub struct Function {
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) class: Option<String>,
    pub(crate) docs: String,
    pub(crate) overloads: Vec<Overload>,
    pub(crate) has_finish: bool,
    pub(crate) volatile: bool,
    pub(crate) kernel_factory: KernelFactory,
}

impl Function {
    /// The SQL name, which is case-insensitive.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The Rust path, such as `my_crate::module::split`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The name of the Java class that the function replaces.
    pub fn class(&self) -> Option<&str> {
        self.class.as_deref()
    }

    /// The doc comment.
    pub fn docs(&self) -> &str {
        &self.docs
    }

    /// The signatures, in the order of declaration.
    pub fn overloads(&self) -> &[Overload] {
        &self.overloads
    }

    /// Returns true if the function has a `finish` method, which may emit rows at the end of the input.
    pub fn has_finish(&self) -> bool {
        self.has_finish
    }

    /// Returns true if the function declares `deterministic = false`.
    pub fn is_volatile(&self) -> bool {
        self.volatile
    }

    /// Returns true if `overload` emits equal rows for equal arguments, which retractions require.
    pub fn is_repeatable(&self, overload: usize) -> bool {
        self.overloads[overload].repeatable
    }

    /// Selects the overload that best matches `arguments`.
    pub fn resolve(&self, arguments: &[CallArgument]) -> Result<Binding, ResolveError> {
        resolve::resolve_overload(&self.name, &self.overloads, arguments)
    }

    /// Creates an instance and runs its `open`. Call this on the thread that will run the kernel.
    pub fn open(&self, call: Call, consumer: Box<dyn Consumer>) -> Result<Box<dyn Kernel>, CallError> {
        let has_valid_indices = |overload: &Overload| {
            call.columns.is_sorted_by(|a, b| a < b)
                && call.columns.iter().all(|column| *column < overload.columns.len())
                && call.binding.arguments.iter().all(|argument| argument.parameter < overload.parameters.len())
        };
        if !self.overloads.get(call.binding.overload).is_some_and(has_valid_indices) {
            return Err(CallError(format!("function {}: invalid overload, parameter or column index", self.name)));
        }
        (self.kernel_factory)(self, call, consumer)
    }
}

impl Debug for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").field("name", &self.name).field("path", &self.path).finish_non_exhaustive()
    }
}

/// One signature of a function. It displays as `(line STRING) -> ROW<word STRING, length INT>`.
#[derive(Clone, Debug)]
pub struct Overload {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) output: SqlType,
    pub(crate) columns: Vec<RowField>,
    pub(crate) docs: String,
    pub(crate) repeatable: bool,
}

impl Overload {
    pub(crate) fn new(parameters: Vec<Parameter>, output: SqlType, docs: String, repeatable: bool) -> Self {
        let columns = match &output.kind {
            TypeKind::Row(fields) => fields.clone(),
            _ => vec![RowField::new("EXPR$0", output.clone())],
        };
        Self { parameters, output, columns, docs, repeatable }
    }

    /// The parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The output columns. An output that is not a `ROW` is one column, `EXPR$0`.
    pub fn columns(&self) -> &[RowField] {
        &self.columns
    }

    /// The doc comment of the eval method; empty for a plain function.
    pub fn docs(&self) -> &str {
        &self.docs
    }
}

impl Display for Overload {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let parameters: Vec<String> = self.parameters.iter().map(Parameter::to_string).collect();
        write!(f, "({}) -> {}", parameters.join(", "), self.output)
    }
}

/// A parameter of an [`Overload`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The name in `name => value`.
    pub name: String,
    /// The SQL type. For a variadic parameter, this is the type of each argument.
    pub ty: SqlType,
    /// The display text of the default value, if the argument is optional.
    pub default: Option<String>,
    /// Whether the parameter accepts all remaining arguments.
    pub variadic: bool,
}

impl Display for Parameter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.name, self.ty, if self.variadic { "..." } else { "" })?;
        self.default.as_ref().map_or(Ok(()), |default| write!(f, " DEFAULT {default}"))
    }
}
