//! What a built-in function is, and how a call of one is checked.

use std::sync::Arc;

use arrow::datatypes::DataType;
use chrono_tz::Tz;
use datafusion::logical_expr::ScalarUDF;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::prelude::Expr;
use udtf_common::{Error, Result};
use udtf_datafusion::expr::cast::Conversion;
use udtf_datafusion::expr::kernel::{Kernel, Parameter};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::template::{Arguments, OnFailure};
use udtf_datafusion::expr::types;
use udtf_datafusion::expr::types::{BYTES, STRING};

use super::Aggregation;
use crate::functions;

/// A function or an operator. Names that start with `$` are forms that only the parser writes.
pub struct Function {
    pub name: &'static str,
    pub body: Body,
}

pub enum Body {
    /// A Rust function of one row, whose signature is the SQL one. See [`row`].
    Row(Kernel, fn() -> Vec<Parameter>),
    /// DataFusion's function, which gives Flink's results for these parameter types.
    Native(fn() -> Arc<ScalarUDF>, &'static [DataType]),
    /// One whose types, or whose implementation, depend on the arguments.
    Planned(fn(Call) -> Result<Operand>),
    Aggregate(fn(Call, &Aggregation) -> Result<Operand>),
}

/// The [`Function`] that applies a Rust function to each row.
macro_rules! row {
    ($name:literal, $function:expr) => {{
        use udtf_datafusion::expr::kernel::{Kernel, RowFunction};
        use $crate::functions::definition::{Body, Function};
        let kernel = Kernel::new($name, |args| args.map($function)).returning(|| RowFunction::result(&$function));
        let kernel = kernel.partial_if(|| RowFunction::can_fail(&$function));
        Function { name: $name, body: Body::Row(kernel, || RowFunction::parameters(&$function)) }
    }};
}
pub(super) use row;

pub const fn native(name: &'static str, udf: fn() -> Arc<ScalarUDF>, parameters: &'static [DataType]) -> Function {
    Function { name, body: Body::Native(udf, parameters) }
}

pub const fn planned(name: &'static str, plan: fn(Call) -> Result<Operand>) -> Function {
    Function { name, body: Body::Planned(plan) }
}

impl Function {
    pub fn plan(&'static self, args: Vec<Operand>, aggregation: Option<&Aggregation>, zone: Tz) -> Result<Operand> {
        let types = args.iter().map(|argument| argument.ty.clone()).collect();
        let mut call = Call { name: self.name, args, types, zone };
        match (&self.body, aggregation) {
            (Body::Row(kernel, parameters), None) => kernel.call_fixed(call.bind(&parameters())?),
            (Body::Native(udf, parameters), None) => {
                let parameters: Vec<_> = parameters.iter().cloned().map(Parameter::Required).collect();
                call_native(udf(), call.bind(&parameters)?)
            }
            (Body::Planned(plan), None) => plan(call),
            (Body::Aggregate(plan), Some(aggregation)) => plan(call, aggregation),
            (Body::Aggregate(_), None) => Err(Error::plan(format_args!("{} is an aggregate function", self.name))),
            (_, Some(_)) => {
                Err(Error::plan(format_args!("{} is no aggregate, so it takes no DISTINCT, FILTER or OVER", self.name)))
            }
        }
    }
}

fn call_native(udf: Arc<ScalarUDF>, args: Vec<Operand>) -> Result<Operand> {
    let (args, types): (Vec<_>, Vec<_>) = args.into_iter().map(|argument| (argument.expr, argument.ty)).unzip();
    let ty = udf.return_type(&types)?;
    Ok(Operand::canonical(Expr::ScalarFunction(ScalarFunction::new_udf(udf, args)), ty))
}

/// A row that is written out is compared field by field, so its fields become the arguments.
fn bind_operand(operand: &mut Operand, arguments: &mut Arguments) {
    match (functions::written_fields(operand), &mut operand.expr) {
        (Some(fields), Expr::ScalarFunction(row)) => {
            for (mut field, expr) in fields.into_iter().zip(&mut row.args) {
                bind_operand(&mut field, arguments);
                *expr = field.expr;
            }
        }
        (_, expr) => *expr = arguments.bind(std::mem::take(expr)),
    }
}

/// A call that is being planned.
pub struct Call {
    pub name: &'static str,
    pub args: Vec<Operand>,
    /// The types of the arguments as they were written.
    pub types: Vec<DataType>,
    pub zone: Tz,
}

impl Call {
    /// The error for arguments of the wrong number or types.
    pub fn mismatch(&self) -> Error {
        let types: Vec<String> = self.types.iter().map(types::name).collect();
        Error::plan(format_args!("`{}` cannot be applied to ({})", self.name.trim_start_matches('$'), types.join(", ")))
    }

    pub fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.mismatch()) }
    }

    /// Takes the arguments, of which there must be `N`.
    pub fn take<const N: usize>(&mut self) -> Result<[Operand; N]> {
        std::mem::take(&mut self.args).try_into().map_err(|_| self.mismatch())
    }

    /// Takes the arguments, after adding `default` if there is one too few.
    pub fn take_or<const N: usize>(&mut self, default: Operand) -> Result<[Operand; N]> {
        if self.args.len() + 1 == N {
            self.args.push(default);
        }
        self.take()
    }

    /// Takes the arguments, each converted for its parameter.
    pub fn bind(&mut self, parameters: &[Parameter]) -> Result<Vec<Operand>> {
        let mut given = std::mem::take(&mut self.args).into_iter();
        let bound = self.bind_each(parameters, &mut given).filter(|_| given.next().is_none());
        bound.ok_or_else(|| {
            let parameters: Vec<String> = parameters.iter().filter_map(Parameter::describe).collect();
            self.mismatch().help(format_args!("it takes ({})", parameters.join(", ")))
        })
    }

    fn bind_each(&self, parameters: &[Parameter], given: &mut impl Iterator<Item = Operand>) -> Option<Vec<Operand>> {
        let mut bound = Vec::new();
        for parameter in parameters {
            let (ty, least, most) = match parameter {
                Parameter::Required(ty) => (ty, 1, 1),
                Parameter::Optional(ty) => (ty, 0, 1),
                Parameter::Rest(ty) => (ty, 1, usize::MAX),
                Parameter::Zone => {
                    bound.push(Operand::zone(self.zone));
                    continue;
                }
            };
            let before = bound.len();
            for argument in given.take(most) {
                bound.push(self.convert(argument, ty).ok()?);
            }
            if bound.len() < before + least {
                return None;
            }
        }
        Some(bound)
    }

    /// Converts an argument for a parameter of type `to`, if that needs no `CAST`.
    pub fn convert(&self, argument: Operand, to: &DataType) -> Result<Operand> {
        let from = &argument.ty;
        let fits = from == to
            || from.is_null()
            || from.is_integer() && to.is_integer()
            || from.is_numeric() && to.is_floating()
            || *from == STRING && *to == BYTES;
        self.require(fits)?;
        self.cast(argument, to)
    }

    pub fn cast(&self, value: Operand, to: &DataType) -> Result<Operand> {
        Conversion::strict(self.zone).plan_implicit(value, to)
    }

    /// Casts `values` to their common type, and returns that too.
    pub fn unify(&self, values: Vec<Operand>) -> Result<(Vec<Operand>, DataType)> {
        let ty = types::common_of(values.iter().map(|value| &value.ty)).ok_or_else(|| self.mismatch())?;
        Ok((values.into_iter().map(|value| self.cast(value, &ty)).collect::<Result<_>>()?, ty))
    }

    /// Plans the call with `plan`, which repeats the first `repeated_count` arguments. If one of those may not be copied,
    /// the result is a template that computes it once.
    pub fn plan_repeating(mut self, repeated_count: usize, plan: fn(Self) -> Result<Operand>) -> Result<Operand> {
        if self.args.iter().take(repeated_count).all(Operand::is_repeatable) {
            return plan(self);
        }
        let mut arguments = Arguments::default();
        for operand in &mut self.args {
            bind_operand(operand, &mut arguments);
        }
        let Operand { expr, ty } = plan(self)?;
        Ok(Operand::new(arguments.into_call(expr, ty.clone(), OnFailure::Fail), ty))
    }

    /// Plans a call of the built-in function `name`.
    pub fn function(&self, name: &str, args: impl Into<Vec<Operand>>) -> Result<Operand> {
        functions::find(name).ok_or_else(|| functions::refusal(name))?.plan(args.into(), None, self.zone)
    }

    /// Plans a call of another function, in terms of which this one is defined.
    pub fn apply(&self, plan: fn(Self) -> Result<Operand>, args: impl Into<Vec<Operand>>) -> Result<Operand> {
        plan(Self { name: self.name, args: args.into(), types: self.types.clone(), zone: self.zone })
    }
}
