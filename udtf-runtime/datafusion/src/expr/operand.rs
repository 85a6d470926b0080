//! A planned expression together with its type.

use arrow::datatypes::DataType;
use chrono_tz::Tz;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable, Operator, binary_expr, lit};
use udtf_common::Result;

use super::complexity::Complexity;
use super::kernel::Kernel;
use super::marks::PARENTHESES;
use super::template::Template;
use super::{cast, types};

const MAX_REPEATED_NODE_COUNT: usize = 64;

fn qualified_by_first_table(expr: &Expr, schema: &DFSchema) -> datafusion::error::Result<Expr> {
    let qualify = |part| match &part {
        Expr::Column(column)
            if column.relation.is_none()
                && let Some(first) = schema.columns_with_unqualified_name(&column.name).into_iter().next() =>
        {
            Ok(Transformed::yes(Expr::Column(first)))
        }
        _ => Ok(Transformed::no(part)),
    };
    expr.clone().transform(qualify).data()
}

/// An expression whose `ty` is the one Arrow encoding of its SQL type.
#[derive(Clone, Debug)]
pub struct Operand {
    pub expr: Expr,
    pub ty: DataType,
}

impl Operand {
    pub fn new(expr: Expr, ty: DataType) -> Self {
        Self { expr, ty }
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::new(expr, DataType::Boolean)
    }

    /// Brings an expression of any Arrow encoding into ours.
    pub fn canonical(expr: Expr, ty: DataType) -> Self {
        let wanted = types::canonical(&ty);
        cast::widen(Self::new(expr, ty), &wanted)
    }

    pub fn all(exprs: Vec<Expr>, schema: &DFSchema) -> datafusion::error::Result<Vec<Self>> {
        let type_of = |expr: &Expr| match expr {
            // Asking a long chain of conditions for its type at each link would take quadratic time.
            Expr::BinaryExpr(chain) if chain.op.is_logic_operator() => Ok(DataType::Boolean),
            // A kernel's type is fixed or is that of its last argument. DataFusion would type and name all the others.
            Expr::ScalarFunction(call)
                if Kernel::is_kernel(&call.func)
                    && let Some(Expr::Literal(last, _)) = call.args.last() =>
            {
                call.func.return_type(&[last.data_type()])
            }
            Expr::ScalarFunction(call) if let Some(template) = Template::from_udf(&call.func) => {
                Ok(template.return_type.clone())
            }
            // Both tables have the column of a USING. DataFusion later tells that from a name that is truly ambiguous.
            _ => expr.get_type(schema).or_else(|_| qualified_by_first_table(expr, schema)?.get_type(schema)),
        };
        exprs.into_iter().map(|expr| type_of(&expr).map(|ty| Self::canonical(expr, ty))).collect()
    }

    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        let value = value.into();
        let ty = value.data_type();
        Self::new(lit(value), ty)
    }

    pub fn text(text: &str) -> Self {
        Self::literal(ScalarValue::Utf8View(Some(text.to_owned())))
    }

    pub fn zone(zone: Tz) -> Self {
        Self::text(zone.name())
    }

    pub fn null(ty: &DataType) -> Result<Self> {
        Ok(Self::literal(ScalarValue::try_from(ty)?))
    }

    /// DataFusion's own operator, whose result has the type `ty`.
    pub fn binary(self, operator: Operator, right: Self, ty: DataType) -> Result<Self> {
        let (left, right) = (self.enclosed(operator.precedence())?, right.enclosed(operator.precedence() + 1)?);
        Ok(Self::new(binary_expr(left, operator, right), ty))
    }

    /// The expression, in parentheses if its operator binds less tightly than `precedence`.
    pub fn enclosed(self, precedence: u8) -> Result<Expr> {
        let is_loose = matches!(&self.expr, Expr::BinaryExpr(inner) if inner.op.precedence() < precedence);
        Ok(if is_loose { self.marked(&PARENTHESES)? } else { self }.expr)
    }

    /// The arguments, if this is a call of `kernel`, without the one that gives the type of the result.
    pub fn arguments_of(&self, kernel: &Kernel) -> Option<&[Expr]> {
        let Expr::ScalarFunction(call) = &self.expr else { return None };
        call.args.split_last().filter(|_| call.name() == kernel.name).map(|(_, arguments)| arguments)
    }

    /// Returns true if the expression may be copied for a second use. Copies of a large one would multiply the plan at
    /// each level of nesting, and those of a volatile one would have different values.
    pub fn is_repeatable(&self) -> bool {
        Complexity::measure(&self.expr).node_count <= MAX_REPEATED_NODE_COUNT && !self.expr.is_volatile()
    }

    /// Replaces -0.0 by 0.0, for the operators that compare floating-point numbers by their bits, which `=` does not.
    pub fn normalize_zero(self) -> Self {
        if !self.ty.is_floating() {
            return self;
        }
        Self::new(self.expr + cast::widen(Self::literal(0_f32), &self.ty).expr, self.ty)
    }

    pub fn as_literal(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    pub fn as_text(&self) -> Option<&str> {
        self.as_literal()?.try_as_str()?
    }

    pub fn as_integer(&self) -> Option<i64> {
        let literal = self.as_literal().filter(|_| self.ty.is_integer())?;
        literal.cast_to(&DataType::Int64).ok()?.try_into().ok()
    }
}
