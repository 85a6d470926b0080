//! What the macros' output names. None of it is stable.

pub use inventory;

use crate::host::CallError;
pub use crate::host::registry::Registration;
pub use crate::kernel::{Batch, Definition, Eval, Output, ParameterDefinition, Variadic, block_on, returns};
pub use crate::plugin::export::Exported;
pub use crate::value::layout::{Layout, disagreement, duplicate_signature, name_disagreement, unnamed_columns};
pub use crate::value::{ColumnOf, FieldsOf, IntoFields};
pub use crate::write::{RowSinks, Rows, Scope, Sink};

/// Asks about a type that may lack a trait: an inherent item answers if it has it, and [`Fallback`] if not.
pub struct Of<T: ?Sized>(std::marker::PhantomData<T>);

impl<T: crate::Row> Of<T> {
    /// The names of a struct's columns.
    pub const COLUMNS: Option<&'static [&'static str]> = Some(T::COLUMNS);
}

/// Lets the glue for an unsupported parameter pass the type check, so that only its layout gives an error.
#[expect(missing_docs)]
pub trait Fallback {
    const COLUMNS: Option<&'static [&'static str]> = None;

    fn input(_: &mut Batch<'_>, _: usize) -> Result<Unsupported, CallError> {
        unreachable!("the program does not compile")
    }

    fn inputs(batch: &mut Batch<'_>, parameter: usize) -> Result<Unsupported, CallError> {
        Self::input(batch, parameter)
    }
}

impl<T: ?Sized> Fallback for Of<T> {}

/// See [`Fallback`].
pub enum Unsupported {}

#[expect(missing_docs)]
impl Unsupported {
    pub fn skips(&self, _: usize) -> bool {
        match *self {}
    }

    pub fn get<T>(&self, _: usize) -> crate::Result<T> {
        match *self {}
    }
}

/// [`Default`], with a message for the author of a table function.
#[diagnostic::on_unimplemented(
    message = "`{Self}` needs `Default`, which makes its instance for each call in a query",
    label = "no `Default` for this type",
    note = "add `#[derive(Default)]` to `{Self}`, and set it up in `open`"
)]
pub trait Instantiate {
    /// A new instance.
    fn instance() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> Instantiate for T {
    fn instance() -> Self {
        T::default()
    }
}
