//! The clauses of an aggregate call, which are put around whichever of DataFusion's functions computes it.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::logical_expr::expr::{
    AggregateFunction, AggregateFunctionParams, NullTreatment, WindowFunction, WindowFunctionParams,
};
use datafusion::logical_expr::{AggregateUDF, Expr, WindowFunctionDefinition, WindowUDF};
use udtf_common::{Error, Result};
use udtf_datafusion::expr::operand::Operand;

use super::sliding::recomputed;
use crate::functions::definition::Call;

/// All of a call but its function and its arguments: `DISTINCT`, `FILTER`, `OVER` and so on.
#[derive(Clone)]
pub enum Aggregation {
    Grouped(AggregateFunctionParams),
    Over(Box<WindowFunctionParams>),
}

impl Aggregation {
    /// The arguments of a planned call, and the rest of it.
    pub fn split(call: Expr) -> Result<(Vec<Expr>, Option<Self>)> {
        Ok(match call {
            Expr::AggregateFunction(AggregateFunction { mut params, .. }) => {
                (std::mem::take(&mut params.args), Some(Self::Grouped(params)))
            }
            Expr::WindowFunction(mut call) => {
                (std::mem::take(&mut call.params.args), Some(Self::Over(Box::new(call.params))))
            }
            other => return Err(Error::internal(format_args!("`{other}` is no call"))),
        })
    }

    /// Whether each row counts once, and never has to be taken back.
    pub(super) fn is_plain(&self) -> bool {
        matches!(self, Self::Grouped(params) if !params.distinct)
    }

    /// Whether it says `DISTINCT` and gives no order.
    pub(super) fn is_distinct_by_arrival(&self) -> bool {
        match self {
            Self::Grouped(params) => params.distinct && params.order_by.is_empty(),
            Self::Over(params) => params.distinct,
        }
    }

    /// The form of `udaf` to use where it cannot take a row back exactly.
    pub(super) fn without_retraction(&self, udaf: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
        let slides = matches!(self, Self::Over(params) if !params.window_frame.is_ever_expanding());
        if slides { recomputed(udaf) } else { udaf }
    }

    pub(super) fn distinct(mut self, is_distinct: bool) -> Self {
        match &mut self {
            Self::Grouped(params) => params.distinct = is_distinct,
            Self::Over(params) => params.distinct = is_distinct,
        }
        self
    }

    pub(super) fn ignoring_nulls(mut self) -> Self {
        let treatment = match &mut self {
            Self::Grouped(params) => &mut params.null_treatment,
            Self::Over(params) => &mut params.null_treatment,
        };
        treatment.get_or_insert(NullTreatment::IgnoreNulls);
        self
    }

    pub(super) fn expr(&self, func: Arc<AggregateUDF>, args: Vec<Expr>) -> Expr {
        match self {
            Self::Grouped(params) => Expr::AggregateFunction(AggregateFunction {
                func,
                params: AggregateFunctionParams { args, ..params.clone() },
            }),
            Self::Over(params) => over(params, func.into(), args),
        }
    }

    pub(super) fn call(&self, udaf: Arc<AggregateUDF>, args: impl Into<Vec<Operand>>) -> Result<Operand> {
        let parts = args.into().into_iter().map(|Operand { expr, ty }| (expr, Arc::new(Field::new("", ty, true))));
        let (args, fields): (Vec<_>, Vec<_>) = parts.unzip();
        let ty = udaf.return_field(&fields)?.data_type().clone();
        Ok(Operand::canonical(self.expr(udaf, args), ty))
    }

    pub(super) fn window(
        &self,
        args: impl Into<Vec<Operand>>,
        call: &Call,
        udwf: Arc<WindowUDF>,
        ty: DataType,
    ) -> Result<Operand> {
        let Self::Over(params) = self else {
            return Err(Error::plan(format_args!("{} needs an OVER clause", call.name)));
        };
        let args = args.into().into_iter().map(|argument| argument.expr).collect();
        Ok(Operand::new(over(params, udwf.into(), args), ty))
    }
}

fn over(params: &WindowFunctionParams, fun: WindowFunctionDefinition, args: Vec<Expr>) -> Expr {
    WindowFunction { fun, params: WindowFunctionParams { args, ..params.clone() } }.into()
}
