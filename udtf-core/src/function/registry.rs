//! The functions that are linked into this program.

use std::any::TypeId;
use std::fmt::{self, Display, Formatter};
use std::sync::{Arc, LazyLock};

use super::Function;

/// A type whose `impl` block carries `#[table_function]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a table function",
    note = "put `#[table_function]` on the `impl` block that holds its `#[eval]` methods"
)]
pub trait TableFunction: Sized + 'static {
    #[doc(hidden)]
    fn function(factory: Box<dyn Fn() -> Self + Send + Sync>) -> Function;
}

/// The registry entry that `#[table_function]` submits.
pub struct Registration {
    /// Returns the `TypeId` of the fn item, or of the type with the `impl` block.
    pub item: fn() -> TypeId,
    /// Builds the function's descriptor.
    pub function: fn() -> Function,
    /// True for a built-in function, which a user's function with the same name overrides.
    pub is_builtin: bool,
}

inventory::collect!(Registration);

struct RegistryEntry {
    item: TypeId,
    function: Arc<Function>,
    is_builtin: bool,
}

static REGISTRY: LazyLock<Vec<RegistryEntry>> = LazyLock::new(|| {
    let build_entry = |registration: &Registration| RegistryEntry {
        item: (registration.item)(),
        function: Arc::new((registration.function)()),
        is_builtin: registration.is_builtin,
    };
    inventory::iter::<Registration>().map(build_entry).collect()
});

/// Returns all linked functions, sorted by name, except for built-in functions that are overridden.
pub fn linked() -> Result<Vec<Arc<Function>>, DuplicateFunction> {
    let lowercase_name = |entry: &RegistryEntry| entry.function.name.to_lowercase();
    let mut entries: Vec<&RegistryEntry> = REGISTRY.iter().collect();
    entries.sort_by_cached_key(|entry| (lowercase_name(entry), entry.is_builtin, entry.function.path.clone()));
    entries.dedup_by(|later, earlier| later.is_builtin && lowercase_name(later) == lowercase_name(earlier));
    let functions: Vec<_> = entries.iter().map(|entry| Arc::clone(&entry.function)).collect();
    check_duplicates(&functions)?;
    Ok(functions)
}

fn check_duplicates(functions: &[Arc<Function>]) -> Result<(), DuplicateFunction> {
    for (index, first) in functions.iter().enumerate() {
        for second in &functions[index + 1..] {
            let same_name = (first.name.to_lowercase() == second.name.to_lowercase()).then_some(("name", &first.name));
            let same_class = first.class.as_ref().filter(|_| first.class == second.class);
            if let Some((key, value)) = same_name.or(same_class.map(|class| ("class", class))) {
                let paths = [first.path.clone(), second.path.clone()];
                return Err(DuplicateFunction { key, value: value.clone(), paths });
            }
        }
    }
    Ok(())
}

/// Returns the function that `#[table_function]` registered for the fn item `item`.
pub fn function_of<F: 'static>(_item: F) -> Option<Arc<Function>> {
    REGISTRY.iter().find(|entry| entry.item == TypeId::of::<F>()).map(|entry| Arc::clone(&entry.function))
}

/// Returns the function `T`, with instances created by `factory` instead of `Default`.
pub fn function_with<T: TableFunction>(factory: impl Fn() -> T + Send + Sync + 'static) -> Arc<Function> {
    Arc::new(T::function(Box::new(factory)))
}

/// The error for two linked functions with the same name or class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DuplicateFunction {
    key: &'static str,
    value: String,
    paths: [String; 2],
}

impl Display for DuplicateFunction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { key, value, paths: [first, second] } = self;
        write!(
            f,
            "two functions have the {key} {value}: {first} and {second}; give one of them a different `{key} = \"…\"`"
        )
    }
}

impl std::error::Error for DuplicateFunction {}
