//! An expression that is planned as one call, with its operands as the arguments.
//!
//! An operand that a definition repeats, as in `NULLIF(a, b)`, would double the plan at each level of nesting, and so
//! does the time that DataFusion takes for a `CASE` in a `CASE`. A template computes each argument once, and DataFusion
//! does not look into its body.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::take;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature, Volatility, ident,
};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};

use super::kernel::Kernel;

const MAX_NAME_CHARS: usize = 200;

/// What a template does for a row on which its body fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum OnFailure {
    Fail,
    Null,
}

#[derive(Debug)]
pub struct Template {
    /// Reads the arguments as the columns `$0`, `$1`, ….
    pub body: Expr,
    pub return_type: DataType,
    pub on_failure: OnFailure,
    pub can_fail: bool,
    name: String,
    signature: Signature,
    compiled: OnceLock<(SchemaRef, Arc<dyn PhysicalExpr>)>,
}

/// The arguments of a template whose body is being built.
#[derive(Default)]
pub struct Arguments(Vec<Expr>);

impl Arguments {
    /// Makes `expr` an argument, and returns what stands for it in the body.
    pub fn bind(&mut self, expr: Expr) -> Expr {
        if matches!(expr, Expr::Literal(..)) {
            return expr;
        }
        if let Some(index) = expr.try_as_col().and_then(|_| self.0.iter().position(|argument| *argument == expr)) {
            return ident(format_parameter(index));
        }
        self.0.push(expr);
        ident(format_parameter(self.0.len() - 1))
    }

    /// Returns `expr` for use in the body, where the parts of it that can fail are computed only for the rows that
    /// reach them. Its other parts become arguments.
    pub fn inline(&mut self, expr: Expr) -> Result<Expr> {
        let reads_other_rows = matches!(
            expr,
            Expr::AggregateFunction(_) | Expr::WindowFunction(_) | Expr::InSubquery(_) | Expr::SetComparison(_)
        );
        if reads_other_rows || !can_fail(&expr) {
            return Ok(self.bind(expr));
        }
        expr.map_children(|child| self.inline(child).map(Transformed::yes)).data()
    }

    pub fn into_call(self, body: Expr, return_type: DataType, on_failure: OnFailure) -> Expr {
        Expr::ScalarFunction(ScalarFunction::new_udf(Template::create_udf(body, return_type, on_failure), self.0))
    }
}

fn format_parameter(index: usize) -> String {
    format!("${index}")
}

/// Makes a call of the outermost operation of `expr`, with its operands as the arguments.
pub fn wrap_in_template(expr: Expr, return_type: DataType) -> Result<Expr> {
    let mut arguments = Arguments::default();
    let body = expr.map_children(|child| Ok(Transformed::yes(arguments.bind(child)))).data()?;
    Ok(arguments.into_call(body, return_type, OnFailure::Fail))
}

impl Template {
    pub fn create_udf(body: Expr, return_type: DataType, on_failure: OnFailure) -> Arc<ScalarUDF> {
        let volatility = if body.is_volatile() { Volatility::Volatile } else { Volatility::Immutable };
        Arc::new(ScalarUDF::new_from_impl(Self {
            name: format_name(&body, on_failure),
            signature: Signature::one_of(vec![TypeSignature::VariadicAny, TypeSignature::Nullary], volatility),
            can_fail: can_fail(&body),
            compiled: OnceLock::new(),
            body,
            return_type,
            on_failure,
        }))
    }

    pub fn from_udf(udf: &ScalarUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }

    /// Moves each argument that can fail and is read once into the body, which may not need it for every row.
    pub fn inline_arguments(&self, mut given: Vec<Expr>) -> Result<(Expr, Arguments)> {
        let (mut arguments, use_counts) = (Arguments::default(), self.body.column_refs_counts());
        let mut replacements = std::collections::HashMap::new();
        for (index, argument) in given.iter_mut().enumerate() {
            let parameter = datafusion::common::Column::new_unqualified(format_parameter(index));
            let is_read_once = use_counts.get(&parameter) == Some(&1);
            let argument = take(argument);
            replacements
                .insert(parameter, if is_read_once { arguments.inline(argument)? } else { arguments.bind(argument) });
        }
        let body = self.body.clone().transform_up(|part| {
            let replacement = part.try_as_col().and_then(|parameter| replacements.get(parameter)).cloned();
            Ok(replacement.map_or(Transformed::no(part), Transformed::yes))
        });
        Ok((body.data()?, arguments))
    }

    fn compile(&self, call: &ScalarFunctionArgs) -> Result<&(SchemaRef, Arc<dyn PhysicalExpr>)> {
        if let Some(compiled) = self.compiled.get() {
            return Ok(compiled);
        }
        let create_field =
            |(index, value): (_, &ColumnarValue)| Field::new(format_parameter(index), value.data_type(), true);
        let schema = Arc::new(Schema::new(call.args.iter().enumerate().map(create_field).collect::<Vec<_>>()));
        let logical_schema = DFSchema::try_from(Arc::clone(&schema))?;
        let body = ExprSimplifier::new(SimplifyContext::default()).coerce(self.body.clone(), &logical_schema)?;
        let planning = PhysicalPlanningContext::default();
        let physical = create_physical_expr(&body, &logical_schema, &ExecutionProps::new(), &planning)?;
        Ok(self.compiled.get_or_init(|| (schema, physical)))
    }

    fn evaluate(&self, body: &dyn PhysicalExpr, batch: &RecordBatch) -> Result<ArrayRef> {
        let row_count = batch.num_rows();
        match body.evaluate(batch).and_then(|value| value.into_array(row_count)) {
            Err(_) if self.on_failure == OnFailure::Null && row_count <= 1 => {
                Ok(new_null_array(&self.return_type, row_count))
            }
            // Bisection finds the rows that fail.
            Err(_) if self.on_failure == OnFailure::Null => {
                let (first, second) =
                    (batch.slice(0, row_count / 2), batch.slice(row_count / 2, row_count.div_ceil(2)));
                Ok(concat(&[&self.evaluate(body, &first)?, &self.evaluate(body, &second)?])?)
            }
            result => result,
        }
    }
}

/// DataFusion tells expressions apart by their names, so the name determines the body.
fn format_name(body: &Expr, on_failure: OnFailure) -> String {
    let (prefix, text) = (if on_failure == OnFailure::Null { "TRY" } else { "" }, body.to_string());
    let Some((cut_index, _)) = text.char_indices().nth(MAX_NAME_CHARS) else { return format!("{prefix}{{{text}}}") };
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    format!("{prefix}{{{} … #{:016x}}}", &text[..cut_index], hasher.finish())
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.return_type, &self.body) == (&other.name, &other.return_type, &other.body)
    }
}

impl Eq for Template {}

impl Hash for Template {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Template {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.return_type.clone())
    }

    /// Keeps the optimizer from computing an argument for every row, before [`Template::inline_arguments`] has run.
    fn short_circuits(&self) -> bool {
        true
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (schema, body) = self.compile(&call)?;
        let columns = call.args.iter().map(|value| value.to_array(call.number_rows)).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(call.number_rows));
        let batch = RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)?;
        self.evaluate(body.as_ref(), &batch).map(ColumnarValue::Array)
    }
}

pub fn can_fail(expr: &Expr) -> bool {
    let is_partial =
        |udf: &ScalarUDF| Kernel::is_partial(udf) || Template::from_udf(udf).is_some_and(|template| template.can_fail);
    let mut is_found = false;
    _ = expr.apply(|part| {
        is_found = matches!(part, Expr::ScalarFunction(call) if is_partial(&call.func));
        Ok(if is_found { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    is_found
}
