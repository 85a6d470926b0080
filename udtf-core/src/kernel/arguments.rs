//! Reads the argument values of one batch.

use std::marker::PhantomData;

use super::Batch;
use crate::function::{Argument, CallError, coercion};
use crate::read::{self, Broadcast};
use crate::value::ColumnOf;
use crate::value::layout::Layout;
use crate::{Error, List, Result, SqlValue, schema};

/// Dispatches on whether `T` implements a trait: an inherent item applies if it does, and `Fallback` otherwise.
pub struct TypeProbe<T: ?Sized>(PhantomData<T>);

impl<T: crate::Row> TypeProbe<T> {
    /// The column names of the row struct `T`.
    pub const COLUMNS: Option<&'static [&'static str]> = Some(T::COLUMNS);
}

/// The values of a parameter of the Rust type `T`.
pub struct Input<'a, T: SqlValue> {
    values: Broadcast<ColumnOf<T>>,
    /// True if every value is valid, so that `get` can skip validation.
    all_valid: bool,
    nullable: bool,
    name: &'a str,
    rust_type: PhantomData<fn() -> T>,
}

impl<T: SqlValue> TypeProbe<T> {
    /// Prepares the argument column of the parameter with index `parameter`.
    pub fn prepare_input<'a>(batch: &mut Batch<'a>, parameter: usize) -> Result<Input<'a, T>, CallError> {
        let declared = &batch.context.overload.parameters[parameter];
        let missing_error =
            || CallError(format!("function {} is missing the argument `{}`", batch.context.name, declared.name));
        let argument = batch.get_bound_arguments(parameter).next().ok_or_else(missing_error)?;
        let values = batch.prepare_column::<T>(parameter, argument)?;
        let nullable = declared.ty.nullable;
        let all_valid = T::is_all_valid(&values.column) && (nullable || !values.column.has_nulls());
        Ok(Input { values, all_valid, nullable, name: &declared.name, rust_type: PhantomData })
    }
}

impl<T: SqlValue> Input<'_, T> {
    /// Returns true if the call for `row` is skipped, because the argument is NULL and `T` is not an `Option`.
    #[inline(always)]
    pub fn should_skip(&self, row: usize) -> bool {
        !T::LAYOUT.is_optional() && self.values.column.is_null(self.values.index(row)) && self.nullable
    }

    /// Returns the value at `row`, which must not be a skipped row.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Result<T::At<'_>> {
        let index = self.values.index(row);
        if !self.all_valid {
            self.check_value(index)?;
        }
        Ok(T::read(&self.values.column, index))
    }

    #[inline(never)]
    fn check_value(&self, index: usize) -> Result<()> {
        match self.values.column.is_null(index) {
            true if self.nullable => Ok(()),
            true => Err(format!("the argument `{}` is NULL, but its type is NOT NULL", self.name).into()),
            false => {
                T::check_value(&self.values.column, index).map_err(|error| add_argument_context(self.name, &error))
            }
        }
    }
}

/// The type of a variadic parameter.
#[diagnostic::on_unimplemented(
    message = "a variadic parameter cannot be a `{Self}`",
    label = "this takes all remaining arguments",
    note = "declare it as `List<'_, T>`, where `T` is the type of each argument"
)]
pub trait Variadic {
    /// The type of each argument.
    const ELEMENT: Layout;
}

#[diagnostic::do_not_recommend]
impl<T: SqlValue> Variadic for List<'_, T> {
    const ELEMENT: Layout = T::LAYOUT;
}

impl<T: SqlValue> TypeProbe<List<'_, T>> {
    /// Prepares the argument columns of the variadic parameter with index `parameter`.
    pub fn prepare_variadic_input<'a>(
        batch: &mut Batch<'a>,
        parameter: usize,
    ) -> Result<VariadicInput<'a, T>, CallError> {
        let columns =
            batch.get_bound_arguments(parameter).map(|argument| batch.prepare_column::<T>(parameter, argument));
        let columns: Vec<_> = columns.collect::<Result<_, _>>()?;
        let all_valid = columns.iter().all(|values| T::is_all_valid_nested(&values.column));
        Ok(VariadicInput { columns, all_valid, name: &batch.context.overload.parameters[parameter].name })
    }
}

/// The values of a variadic parameter.
pub struct VariadicInput<'a, T: SqlValue> {
    columns: Vec<Broadcast<ColumnOf<T>>>,
    all_valid: bool,
    name: &'a str,
}

impl<T: SqlValue> VariadicInput<'_, T> {
    /// Returns the variadic arguments at `row`.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Result<List<'_, T>> {
        if !self.all_valid {
            let check_argument =
                |values: &Broadcast<_>| T::check_nested_value(&values.column, values.index(row), "a value");
            self.columns
                .iter()
                .try_for_each(check_argument)
                .map_err(|error| add_argument_context(self.name, &error))?;
        }
        Ok(List::from_arguments(&self.columns, row))
    }
}

fn add_argument_context(name: &str, error: &Error) -> Error {
    format!("in the argument `{name}`, {error}").into()
}

impl<'a> Batch<'a> {
    /// Returns true if the call site binds an argument to `parameter`.
    pub fn has_argument(&self, parameter: usize) -> bool {
        self.get_bound_arguments(parameter).next().is_some()
    }

    fn prepare_column<T: SqlValue>(
        &mut self,
        parameter: usize,
        argument: &Argument,
    ) -> Result<Broadcast<ColumnOf<T>>, CallError> {
        let (declared, array) = (&self.context.overload.parameters[parameter], argument.array());
        let column = match schema::sql_type(array.data_type())
            .and_then(|kind| coercion::compute_cast_cost(&kind, &declared.ty.kind))
        {
            Some(_) => ColumnOf::<T>::new(array, &declared.ty.kind, &mut self.input_buffers),
            None => Err(read::build_unsupported_type_error(array)),
        };
        let column = column.map_err(|error| {
            CallError(format!("function {} cannot read its argument `{declared}`: {error}", self.context.name))
        })?;
        Ok(Broadcast::new(column, matches!(argument, Argument::Constant(_))))
    }
}
