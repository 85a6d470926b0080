//! Functions that DataFusion lacks, or computes otherwise than Flink.
//!
//! A kernel has no state: its name and its arguments say everything, so a plan can be sent to another process. Unless
//! its result has one fixed type, its last argument is a NULL of the result's type.

mod collection;
mod dictionary;
mod input;
mod output;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef};
pub use collection::{Entries, Item, KeyedItem, KeyedList, List};
use datafusion::common::ScalarValue;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature,
    Volatility,
};
pub use dictionary::{DICTIONARY, accepts_dictionary, encode_dictionary};
pub use input::{Argument, Compile, Compiled, Input, Optional, Parameter, Rest, Zone};
pub use output::{Output, nanos_per_tick};
use udtf_common::Result;

use super::operand::Operand;

type Simplify = fn(&[Expr]) -> Option<Expr>;

#[derive(Debug)]
pub struct Kernel {
    /// In upper case, which keeps it apart from DataFusion's names.
    pub name: &'static str,
    run: fn(&Args) -> Result<ArrayRef>,
    fixed_result: Option<fn() -> DataType>,
    is_volatile: bool,
    keeps_not_null: bool,
    selects_element: bool,
    is_partial: fn() -> bool,
    simplify: Option<Simplify>,
}

impl Kernel {
    pub const fn new(name: &'static str, run: fn(&Args) -> Result<ArrayRef>) -> Self {
        Self {
            name,
            run,
            fixed_result: None,
            is_volatile: false,
            keeps_not_null: false,
            selects_element: false,
            is_partial: || true,
            simplify: None,
        }
    }

    pub const fn returning(self, result: fn() -> DataType) -> Self {
        Self { fixed_result: Some(result), ..self }
    }

    /// Keeps the optimizer from computing it once for all rows.
    pub const fn volatile(self) -> Self {
        Self { is_volatile: true, ..self }
    }

    /// Says that it gives NULL only where its first argument is.
    pub const fn keeping_not_null(self) -> Self {
        Self { keeps_not_null: true, ..self }
    }

    /// Says that its result is one element of its first argument.
    pub const fn selecting_element(self) -> Self {
        Self { selects_element: true, ..self }
    }

    /// Says that no value makes it fail, so that it needs no guard from the condition before it.
    pub const fn total(self) -> Self {
        self.partial_if(|| false)
    }

    pub const fn partial_if(self, is_partial: fn() -> bool) -> Self {
        Self { is_partial, ..self }
    }

    /// Lets the optimizer replace a call by what `simplify` makes of its arguments.
    pub const fn simplified_by(self, simplify: Simplify) -> Self {
        Self { simplify: Some(simplify), ..self }
    }

    pub fn is_kernel(udf: &ScalarUDF) -> bool {
        udf.inner().is::<Udf>()
    }

    pub fn is_partial(udf: &ScalarUDF) -> bool {
        udf.inner().downcast_ref::<Udf>().is_some_and(|udf| (udf.0.is_partial)())
    }

    pub fn udf(&'static self) -> Arc<ScalarUDF> {
        Arc::new(ScalarUDF::new_from_impl(Udf(self)))
    }

    pub fn call(&'static self, args: impl IntoIterator<Item = Operand>, result: &DataType) -> Result<Operand> {
        Ok(self.operand(args.into_iter().chain([Operand::null(result)?]), result.clone()))
    }

    /// Calls a kernel that was made with [`Self::returning`].
    pub fn call_fixed(&'static self, args: Vec<Operand>) -> Result<Operand> {
        Ok(self.operand(args.into_iter(), Udf(self).return_type(&[])?))
    }

    fn operand(&'static self, args: impl Iterator<Item = Operand>, ty: DataType) -> Operand {
        let args = args.map(|argument| argument.expr).collect();
        Operand::new(Expr::ScalarFunction(ScalarFunction::new_udf(self.udf(), args)), ty)
    }
}

/// The arguments of a kernel, for one batch.
pub struct Args {
    pub arguments: Vec<Argument>,
    pub rows: usize,
    pub result: DataType,
}

impl Args {
    pub fn of(array: &ArrayRef, result: &DataType) -> Self {
        Self { arguments: vec![Argument::column(Arc::clone(array))], rows: array.len(), result: result.clone() }
    }

    /// Applies `function` to each row. A NULL for a parameter that is no `Option` gives NULL without a call.
    pub fn map<'a, Inputs>(&'a self, function: impl RowFunction<'a, Inputs>) -> Result<ArrayRef> {
        function.apply(self)
    }

    /// Builds a string for each row, in one buffer. `write` returns `None` for NULL.
    pub fn write(&self, mut write: impl FnMut(usize, &mut String) -> Result<Option<()>>) -> Result<ArrayRef> {
        let (mut builder, mut text) = (<&str>::builder(self), String::new());
        for row in 0..self.rows {
            text.clear();
            write(row, &mut text)?.map(|()| text.as_str()).append(&mut builder)?;
        }
        <&str>::finish(builder, &self.result)
    }

    /// The argument at `position`, to be read row by row.
    pub fn bind<'a, T: Input<'a>>(&'a self, position: usize) -> Result<impl Fn(usize) -> Option<T> + use<'a, T>> {
        let column = T::bind(self.arguments.get(position..).unwrap_or_default())?;
        Ok(move |row| T::read(&column, row))
    }

    /// The argument at `position`, with a value for every row even if it is a constant.
    pub fn array(&self, position: usize) -> Result<ArrayRef> {
        self.arguments[position].repeated(self.rows)
    }
}

/// A Rust function from [`Input`]s to an [`Output`].
pub trait RowFunction<'a, Inputs> {
    fn parameters(&self) -> Vec<Parameter>;
    fn result(&self) -> DataType;
    fn can_fail(&self) -> bool;
    fn apply(self, args: &'a Args) -> Result<ArrayRef>;
}

macro_rules! row_function {
    ($($input:ident $value:ident $position:literal),*) => {
        impl<'a, F: FnMut($($input),*) -> R, R: Output, $($input: Input<'a>),*> RowFunction<'a, ($($input,)*)> for F {
            fn parameters(&self) -> Vec<Parameter> {
                vec![$($input::parameter()),*]
            }

            fn result(&self) -> DataType {
                R::data_type()
            }

            fn can_fail(&self) -> bool {
                R::CAN_FAIL
            }

            fn apply(mut self, args: &'a Args) -> Result<ArrayRef> {
                $(let $value = args.bind::<$input>($position)?;)*
                let mut builder = R::builder(args);
                for row in 0..args.rows {
                    match ($($value(row),)*) {
                        ($(Some($value),)*) => self($($value),*).append(&mut builder)?,
                        _ => R::append_null(&mut builder),
                    }
                }
                R::finish(builder, &args.result)
            }
        }
    };
}
row_function!(A a 0);
row_function!(A a 0, B b 1);
row_function!(A a 0, B b 1, C c 2);
row_function!(A a 0, B b 1, C c 2, D d 3);

#[derive(Debug)]
struct Udf(&'static Kernel);

impl PartialEq for Udf {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
    }
}

impl Eq for Udf {}

impl Hash for Udf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.name.hash(state);
    }
}

impl ScalarUDFImpl for Udf {
    fn name(&self) -> &str {
        self.0.name
    }

    fn signature(&self) -> &Signature {
        static SIGNATURES: LazyLock<[Signature; 2]> = LazyLock::new(|| {
            let anything = || vec![TypeSignature::VariadicAny, TypeSignature::Nullary];
            [Volatility::Immutable, Volatility::Volatile].map(|volatility| Signature::one_of(anything(), volatility))
        });
        &SIGNATURES[usize::from(self.0.is_volatile)]
    }

    fn return_type(&self, arguments: &[DataType]) -> DataFusionResult<DataType> {
        Ok(self.0.fixed_result.map(|result| result()).or_else(|| arguments.last().cloned()).unwrap_or(DataType::Null))
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> DataFusionResult<FieldRef> {
        let ty = self.return_type(call.arg_fields.last().map(|last| last.data_type().clone()).as_slice())?;
        let is_nullable = !self.0.keeps_not_null || call.arg_fields[0].is_nullable();
        Ok(Arc::new(Field::new(self.name(), ty, is_nullable)))
    }

    fn simplify(&self, args: Vec<Expr>, _: &SimplifyContext) -> DataFusionResult<ExprSimplifyResult> {
        let simplified = self.0.simplify.and_then(|simplify| simplify(&args));
        Ok(simplified.map_or(ExprSimplifyResult::Original(args), ExprSimplifyResult::Simplified))
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        if self.0.fixed_result.is_none() {
            call.args.pop();
        }
        let is_constant =
            !self.0.is_volatile && call.args.iter().all(|value| matches!(value, ColumnarValue::Scalar(_)));
        let arguments = call.args.into_iter().map(|value| match value {
            ColumnarValue::Array(array) => Ok(Argument::column(array)),
            ColumnarValue::Scalar(value) => value.to_array().map(Argument::constant),
        });
        let array = self.0.run_decoded(&Args {
            arguments: arguments.collect::<DataFusionResult<_>>()?,
            rows: if is_constant { 1 } else { call.number_rows },
            result: call.return_field.data_type().clone(),
        })?;
        Ok(if is_constant { ScalarValue::try_from_array(&array, 0)?.into() } else { array.into() })
    }
}
