//! Expressions of the Table API.

use std::ops;
use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{self, BinaryOperator, SelectItem, UnaryOperator, Value};
use udtf_common::script::Script;
use udtf_common::{Error, ErrorKind, Result};
use udtf_core::host::Function;
use udtf_sql::syntax;

/// A column, a literal, a call, or an operation on those. It has the semantics of the equivalent SQL.
///
/// An error in building it is returned by the [`Table`](crate::Table) method that receives it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Expr {
    pub(super) ast: Result<ast::Expr>,
    /// The function of a call that was created with `call_of` or `call_with`.
    pub(super) function: Option<Arc<Function>>,
    pub(super) aliases: Vec<String>,
}

/// Returns a reference to the column `name`, which is case-sensitive.
pub fn col(name: impl Into<String>) -> Expr {
    Expr::new(Ok(syntax::column(name)))
}

/// Returns a literal.
pub fn lit(value: impl Literal) -> Expr {
    value.into_expr()
}

/// Parses `text` as a SQL expression, such as `CASE WHEN n > 1 THEN 'many' END`.
pub fn sql_expr(text: &str) -> Expr {
    Expr::new(udtf_sql::parser::parse_expression(&Script::new("expression", text)))
}

/// A Rust value that [`lit`] accepts.
pub trait Literal {
    /// Returns a literal of the corresponding SQL type.
    fn into_expr(self) -> Expr;
}

impl Literal for &str {
    fn into_expr(self) -> Expr {
        Expr::from_value(Value::SingleQuotedString(self.to_owned()))
    }
}

impl Literal for String {
    fn into_expr(self) -> Expr {
        Expr::from_value(Value::SingleQuotedString(self))
    }
}

impl Literal for bool {
    fn into_expr(self) -> Expr {
        Expr::from_value(Value::Boolean(self))
    }
}

impl<T: Literal> Literal for Option<T> {
    fn into_expr(self) -> Expr {
        self.map_or_else(|| Expr::from_value(Value::Null), T::into_expr)
    }
}

macro_rules! impl_numeric_literals {
    ($($number:ty => $sql:literal),*) => {$(
        impl Literal for $number {
            fn into_expr(self) -> Expr {
                // Only a string literal can represent every value, including the minimum and the infinities.
                lit(self.to_string().replace("inf", "Infinity")).cast($sql)
            }
        }
    )*};
}
impl_numeric_literals!(i8 => "TINYINT", i16 => "SMALLINT", i64 => "BIGINT", f32 => "FLOAT", f64 => "DOUBLE");

impl Literal for i32 {
    fn into_expr(self) -> Expr {
        sql_expr(&self.to_string())
    }
}

macro_rules! define_binary_methods {
    ($($method:ident => $operator:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        pub fn $method(self, other: Self) -> Self {
            self.apply_binary_operator(BinaryOperator::$operator, other)
        }
    )*};
}

impl Expr {
    pub(super) fn new(ast: Result<ast::Expr>) -> Self {
        Self { ast, function: None, aliases: Vec::new() }
    }

    fn from_value(value: Value) -> Self {
        Self::new(Ok(ast::Expr::value(value)))
    }

    define_binary_methods! {
        eq => Eq, "`=`";
        not_eq => NotEq, "`<>`";
        lt => Lt, "`<`";
        lt_eq => LtEq, "`<=`";
        gt => Gt, "`>`";
        gt_eq => GtEq, "`>=`";
        and => And, "`AND`";
        or => Or, "`OR`";
        concat => StringConcat, "`||`";
    }

    /// `IS NULL`
    pub fn is_null(self) -> Self {
        self.map_ast(ast::Expr::IsNull)
    }

    /// `IS NOT NULL`
    pub fn is_not_null(self) -> Self {
        self.map_ast(ast::Expr::IsNotNull)
    }

    /// `LIKE`
    pub fn like(self, pattern: Self) -> Self {
        self.combine_ast(pattern, |expr, pattern| ast::Expr::Like {
            negated: false,
            any: false,
            expr,
            pattern,
            escape_char: None,
        })
    }

    /// `CAST(… AS sql_type)`
    pub fn cast(self, sql_type: &str) -> Self {
        let template = sql_type
            .parse::<udtf_core::types::SqlType>()
            .map_err(|cause| Error::from_source(ErrorKind::Syntax, cause))
            .map(|ty| sql_expr(&format!("CAST(`$` AS {ty})")));
        self.combine_ast(template.unwrap_or_else(|error| Self::new(Err(error))), |value, mut cast| {
            let _ = ast::visit_expressions_mut(cast.as_mut(), |part| match part {
                ast::Expr::Identifier(name) if name.value == "$" => {
                    *part = *value.clone();
                    ops::ControlFlow::Break(())
                }
                _ => ops::ControlFlow::Continue(()),
            });
            *cast
        })
    }

    /// Names the output column of this expression in a `select`.
    pub fn alias(self, name: impl Into<String>) -> Self {
        self.aliases([name])
    }

    /// Names the output columns of a table function call.
    pub fn aliases(self, aliases: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { aliases: aliases.into_iter().map(Into::into).collect(), ..self }
    }

    fn apply_binary_operator(self, op: BinaryOperator, other: Self) -> Self {
        self.combine_ast(other, |left, right| ast::Expr::BinaryOp { left, op, right })
    }

    fn map_ast(self, build: impl FnOnce(Box<ast::Expr>) -> ast::Expr) -> Self {
        Self::new(self.into_value().map(|value| build(Box::new(value))))
    }

    fn combine_ast(self, other: Self, build: impl FnOnce(Box<ast::Expr>, Box<ast::Expr>) -> ast::Expr) -> Self {
        match other.into_value() {
            Ok(other) => self.map_ast(|value| build(value, Box::new(other))),
            Err(error) => Self::new(Err(error)),
        }
    }

    pub(super) fn into_value(self) -> Result<ast::Expr> {
        match self.function {
            None => self.ast,
            Some(function) => Err(Error::plan(format_args!(
                "{} is a table function, so it gives rows and not a value",
                function.name()
            ))
            .help("pass the call to `join_lateral` or `left_outer_join_lateral`")),
        }
    }

    pub(super) fn into_select_item(mut self) -> Result<SelectItem> {
        let aliases = std::mem::take(&mut self.aliases);
        match (self.into_value()?, aliases.as_slice()) {
            (ast::Expr::Identifier(name), []) if name.value == "*" => Ok(syntax::star()),
            (expr, []) => Ok(SelectItem::UnnamedExpr(expr)),
            (expr, [name]) => Ok(SelectItem::ExprWithAlias { expr, alias: syntax::name(name) }),
            _ => Err(Error::plan(format_args!(
                "one column cannot have the {} names {}",
                aliases.len(),
                aliases.join(", ")
            ))),
        }
    }
}

macro_rules! impl_operators {
    ($($trait:ident::$method:ident => $operator:ident),*) => {$(
        impl ops::$trait for Expr {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.apply_binary_operator(BinaryOperator::$operator, other)
            }
        }
    )*};
}
impl_operators!(Add::add => Plus, Sub::sub => Minus, Mul::mul => Multiply, Div::div => Divide, Rem::rem => Modulo);

impl ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        self.map_ast(|expr| ast::Expr::UnaryOp { op: UnaryOperator::Not, expr })
    }
}

impl ops::Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        self.map_ast(|expr| ast::Expr::UnaryOp { op: UnaryOperator::Minus, expr })
    }
}
