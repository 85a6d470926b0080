//! A call as it is written, and the same call bound to one overload.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};
use datafusion::common::{DFSchema, TableReference};
use datafusion::logical_expr::planner::RelationPlannerContext;
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::sql::sqlparser::ast::{self, FunctionArg, FunctionArgExpr, Ident, TableAlias};
use datafusion::sql::sqlparser::tokenizer::Span;
use udtf_common::settings::Settings;
use udtf_common::{Error, Result};
use udtf_core::host::{Binding, CallArgument, Function, OnError};
use udtf_core::schema::{arrow_type, sql_type};
use udtf_core::types::TypeKind;

use super::syntax::is_word;
use super::unnest;
use crate::expr::cast::cast_expr;
use crate::expr::names::UniqueNames;
use crate::expr::types;

/// The name and the type of each output column.
type Columns = Vec<(String, DataType)>;

/// What produces the right side of a lateral join.
#[derive(Clone)]
pub enum Callee {
    Function {
        function: Arc<Function>,
        binding: Binding,
    },
    /// `UNNEST` of collections of these types.
    Unnest(Vec<DataType>),
}

/// A call bound to one overload.
#[derive(Clone)]
pub struct Call {
    pub callee: Callee,
    pub qualifier: TableReference,
    /// Every output column under its name in the query. With ordinality, that comes last.
    pub columns: Fields,
    pub with_ordinality: bool,
    pub job_parameters: BTreeMap<String, String>,
    pub on_error: OnError,
}

impl Call {
    pub fn name(&self) -> &str {
        self.function().map_or("UNNEST", |function| function.name())
    }

    pub fn function(&self) -> Option<&Arc<Function>> {
        match &self.callee {
            Callee::Function { function, .. } => Some(function),
            Callee::Unnest(_) => None,
        }
    }

    /// Whether one instance must see all the input.
    pub fn has_finish(&self) -> bool {
        self.function().is_some_and(|function| function.has_finish())
    }

    /// Whether the same arguments always give the same rows, as a retraction needs.
    pub fn is_repeatable(&self) -> bool {
        match &self.callee {
            Callee::Function { function, binding } => function.is_repeatable(binding.overload),
            Callee::Unnest(_) => true,
        }
    }

    /// The same call under a qualifier that `left` does not have, with an ordinality column if `needs_ordinality`.
    pub(super) fn copy_for_subquery(&self, left: &DFSchema, needs_ordinality: bool) -> Self {
        let mut columns = self.columns.to_vec();
        if needs_ordinality && !self.with_ordinality {
            columns.push(Field::new("$ordinality", DataType::Int32, true).into());
        }
        Self {
            qualifier: make_unique_qualifier(format!("${}", self.qualifier.table()), left),
            columns: columns.into(),
            with_ordinality: self.with_ordinality || needs_ordinality,
            ..self.clone()
        }
    }

    /// The call as plans show it.
    pub fn display(&self, arguments: &[impl fmt::Display]) -> String {
        let arguments: Vec<String> = arguments.iter().map(ToString::to_string).collect();
        let ordinality = if self.with_ordinality { " WITH ORDINALITY" } else { "" };
        format!("{}({}){ordinality}", self.name(), arguments.join(", "))
    }
}

// Written by hand because job parameters may hold a password.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A call as it is written, with its arguments planned.
pub struct CallSite {
    /// `None` for `UNNEST`.
    function: Option<Arc<Function>>,
    span: Span,
    /// Each with its name, if it has one. `DEFAULT` has no value.
    arguments: Vec<(Option<String>, Option<Expr>)>,
    alias: Option<(Ident, Vec<String>)>,
    with_ordinality: bool,
}

impl CallSite {
    /// Plans the arguments of a call whose name is at `span`, over the columns of `left`.
    pub fn new(
        function: Option<Arc<Function>>,
        span: Span,
        arguments: Vec<FunctionArg>,
        left: &DFSchema,
        context: &mut dyn RelationPlannerContext,
    ) -> datafusion::error::Result<Self> {
        let mut planned = Vec::new();
        for argument in arguments {
            let (name, value) = match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => (None, value),
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
                | FunctionArg::ExprNamed {
                    name: ast::Expr::Identifier(name), arg: FunctionArgExpr::Expr(value), ..
                } => (Some(name.value), value),
                other => return Err(Error::plan(format_args!("`{other}` is not an argument")).at_span(span).into()),
            };
            let is_default = matches!(&value, ast::Expr::Identifier(word) if is_word(word, "DEFAULT"));
            planned.push((name, if is_default { None } else { Some(context.sql_to_expr(value, left)?) }));
        }
        Ok(Self { function, span, arguments: planned, alias: None, with_ordinality: false })
    }

    pub fn named(self, alias: Option<TableAlias>, with_ordinality: bool, context: &dyn RelationPlannerContext) -> Self {
        let alias = alias.map(|alias| {
            let name = Ident::with_span(alias.name.span, context.normalize_ident(alias.name));
            (name, alias.columns.into_iter().map(|column| context.normalize_ident(column.name)).collect())
        });
        Self { alias, with_ordinality, ..self }
    }

    pub fn map_arguments<E>(mut self, change: impl Fn(Expr) -> Result<Expr, E>) -> Result<Self, E> {
        for (_, argument) in &mut self.arguments {
            *argument = argument.take().map(&change).transpose()?;
        }
        Ok(self)
    }

    /// Picks the overload and names the output. The arguments come back in the order that the callee takes them.
    pub fn bind(self, left: &DFSchema, settings: &Settings) -> Result<(Arc<Call>, Vec<Expr>)> {
        let (callee, arguments, mut columns) = match &self.function {
            Some(function) => self.bind_function(function, left, settings),
            None => self.bind_unnest(left),
        }
        .map_err(|error| error.at_span(self.span))?;
        if self.with_ordinality {
            columns.push(("ORDINALITY".to_owned(), DataType::Int32));
        }
        let names = self.column_names(&callee, &columns)?;
        // Every column is nullable, so that a left join can pad it.
        let fields = names.into_iter().zip(columns).map(|(name, (_, data_type))| Field::new(name, data_type, true));
        let call = Call {
            callee,
            qualifier: self.qualifier(left),
            columns: fields.collect(),
            with_ordinality: self.with_ordinality,
            job_parameters: settings.job_parameters.clone(),
            on_error: settings.on_error,
        };
        Ok((Arc::new(call), arguments))
    }

    fn bind_function(
        &self,
        function: &Arc<Function>,
        left: &DFSchema,
        settings: &Settings,
    ) -> Result<(Callee, Vec<Expr>, Columns)> {
        let mut written = Vec::new();
        for (name, value) in &self.arguments {
            let ty = value.as_ref().map(|value| argument_type(value, left)).transpose()?;
            written.push(CallArgument { name: name.clone(), ty });
        }
        let binding = function.resolve(&written).map_err(|error| {
            let signatures: Vec<String> = error.candidates().iter().map(|line| format!("\n  {line}")).collect();
            Error::plan(&error).help(format_args!("the candidates are:{}", signatures.concat()))
        })?;
        let mut arguments = Vec::new();
        for bound in &binding.arguments {
            let (Some(value), Some(from)) = (&self.arguments[bound.position].1, &written[bound.position].ty) else {
                continue;
            };
            // The function converts its arguments itself, but it does not know the session's time zone.
            arguments.push(if changes_zone(from, &bound.ty) {
                cast_expr(value.clone(), &value.get_type(left)?, &bound.ty.clone().into(), settings)?
            } else {
                value.clone()
            });
        }
        let columns = function.overloads()[binding.overload].columns().iter();
        let columns = columns.map(|column| (column.name.clone(), arrow_type(&column.ty.kind))).collect();
        Ok((Callee::Function { function: Arc::clone(function), binding }, arguments, columns))
    }

    fn bind_unnest(&self, left: &DFSchema) -> Result<(Callee, Vec<Expr>, Columns)> {
        let positional = self.arguments.iter().map(|(name, value)| value.clone().filter(|_| name.is_none()));
        let collections = positional.collect::<Option<Vec<Expr>>>().filter(|collections| !collections.is_empty());
        let collections =
            collections.ok_or_else(|| Error::plan("UNNEST takes one or more collections, by position"))?;
        let types = collections.iter().map(|collection| Ok(types::canonical(&collection.get_type(left)?)));
        let types: Vec<DataType> = types.collect::<Result<_>>()?;
        let mut names = UniqueNames::default();
        let columns = unnest::get_columns(&types)?.into_iter().map(|(name, data_type)| (names.add(&name), data_type));
        let columns = columns.collect();
        Ok((Callee::Unnest(types), collections, columns))
    }

    fn column_names(&self, callee: &Callee, columns: &Columns) -> Result<Vec<String>> {
        let own: Vec<String> = columns.iter().map(|(name, _)| name.clone()).collect();
        match &self.alias {
            // As in Flink, the alias of an unnested array of plain values also names its column.
            Some((alias, names)) if names.is_empty() && matches!(callee, Callee::Unnest(_)) && own == ["EXPR$0"] => {
                Ok(vec![alias.value.clone()])
            }
            Some((_, names)) if names.len() == own.len() => Ok(names.clone()),
            Some((alias, names)) if !names.is_empty() => Err(Error::plan(format_args!(
                "the alias `{alias}` names {} of the call's {} columns",
                names.len(),
                own.len()
            ))
            .at_span(alias.span)
            .help(format_args!("give one name for each of: {}", own.join(", ")))),
            _ => Ok(own),
        }
    }

    /// Without an alias the columns still need a qualifier of their own, since the left side may share their names.
    fn qualifier(&self, left: &DFSchema) -> TableReference {
        match &self.alias {
            Some((alias, _)) => TableReference::bare(alias.value.clone()),
            None => {
                let name = self.function.as_ref().map_or("UNNEST", |function| function.name());
                make_unique_qualifier(name.to_owned(), left)
            }
        }
    }
}

fn make_unique_qualifier(mut name: String, left: &DFSchema) -> TableReference {
    while left.iter().any(|(table, _)| table.is_some_and(|table| table.table() == name)) {
        name.push('_');
    }
    TableReference::bare(name)
}

fn argument_type(value: &Expr, left: &DFSchema) -> Result<TypeKind> {
    let data_type = value.get_type(left)?;
    sql_type(&data_type)
        .ok_or_else(|| Error::plan(format_args!("a table function cannot take a value of type {data_type}")))
}

fn changes_zone(from: &TypeKind, to: &TypeKind) -> bool {
    match (from, to) {
        (TypeKind::Null, _) => false,
        (TypeKind::Array(from), TypeKind::Array(to)) => changes_zone(&from.kind, &to.kind),
        (TypeKind::Map(from_key, from_value), TypeKind::Map(to_key, to_value)) => {
            changes_zone(&from_key.kind, &to_key.kind) || changes_zone(&from_value.kind, &to_value.kind)
        }
        (TypeKind::Row(from), TypeKind::Row(to)) => {
            from.iter().zip(to).any(|(from, to)| changes_zone(&from.ty.kind, &to.ty.kind))
        }
        _ => matches!(from, TypeKind::TimestampLtz(_)) != matches!(to, TypeKind::TimestampLtz(_)),
    }
}
