//! Unit tests of table functions, with no runtime.

mod values;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Debug, Display, Formatter};
use std::ops::{ControlFlow, Deref};
use std::rc::Rc;
use std::sync::Arc;

use udtf_types::{TypeKind, closest};
pub use values::ToValue;

use crate::host::{self, Argument, Binding, Call, CallArgument, Chunk, Control, Function, Kernel, OnError};
pub use crate::value::dynamic::Value;
use crate::{FunctionContext, Result, schema};

/// Calls a table function as SQL would: with overload resolution, implicit casts, NULL handling and the lifecycle.
///
/// ```
/// use udtf_core::{Collector, table_function, test::Harness};
///
/// #[table_function(output = "ROW<word STRING, length INT>")]
/// fn split(line: &str, out: &mut Collector) {
///     line.split(',').for_each(|word| out.collect((word, word.len() as i32)));
/// }
///
/// let rows = Harness::new("split").call("a,bb")?;
/// assert_eq!(rows, [("a", 1), ("bb", 2)]);
/// # Ok::<(), udtf_core::Error>(())
/// ```
///
/// Calls with the same overload and parameters share one instance, as the rows of one call in a query do.
pub struct Harness {
    function: Result<Arc<Function>>,
    job_parameters: BTreeMap<String, String>,
    limit: usize,
    /// The open instances, in the order of their first call.
    kernels: Vec<(Binding, Box<dyn Kernel>, Control)>,
    output: Rc<RefCell<Vec<Chunk>>>,
}

impl Harness {
    /// Creates a harness for the linked function with the SQL name `name`. If there is none, each call returns an
    /// error.
    pub fn new(name: &str) -> Self {
        Self::from_lookup(find_function(name))
    }

    /// Creates a harness for a `function` from [`host::function_with`] or from a plug-in.
    pub fn of(function: Arc<Function>) -> Self {
        Self::from_lookup(Ok(function))
    }

    fn from_lookup(function: Result<Arc<Function>>) -> Self {
        Self {
            function,
            job_parameters: BTreeMap::new(),
            limit: usize::MAX,
            kernels: Vec::new(),
            output: Rc::default(),
        }
    }

    /// Sets the job parameter `key`, which `open` can read.
    #[must_use]
    pub fn job_parameter(mut self, key: &str, value: &str) -> Self {
        self.job_parameters.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Stops a call after `rows` rows, as `LIMIT` does. The stopped instance receives no further calls.
    #[must_use]
    pub fn limit(mut self, rows: usize) -> Self {
        self.limit = rows;
        self
    }

    /// Calls the function once. Give several arguments as a tuple, none as `()`, and a `ROW` as a tuple in a tuple.
    pub fn call<A: ToValue>(&mut self, arguments: A) -> Result<Rows> {
        let arrays = match (arguments.to_value(), A::sql_type()) {
            (Value::Row(values), TypeKind::Row(fields)) => {
                values.iter().zip(fields).map(|(value, field)| values::build_array(&[value], &field.ty.kind)).collect()
            }
            (value, kind) => values::build_array(&[&value], &kind).map(|array| vec![array]),
        }?;
        let types = arrays.iter().map(|array| CallArgument { name: None, ty: schema::sql_type(array.data_type()) });
        let function = self.function.as_ref().map_err(ToString::to_string)?.clone();
        let binding = function.resolve(&types.collect::<Vec<_>>());
        let binding =
            binding.map_err(|error| format!("{error}; the candidates are {}", error.candidates().join(" and ")))?;
        self.kernels.retain(|(_, _, control)| !control.is_stopped());
        let index = match self.kernels.iter().position(|(open_binding, ..)| *open_binding == binding) {
            Some(index) => index,
            None => self.open(&function, binding)?,
        };
        let outcome = self.kernels[index].1.process(&arrays.into_iter().map(Argument::Column).collect::<Vec<_>>(), 1);
        let rows = self.take_rows();
        outcome.map_err(Into::into).and(rows)
    }

    /// Ends the input: runs `finish` and `close` of each instance, and returns the rows of `finish`.
    pub fn finish(&mut self) -> Result<Rows> {
        for (_, mut kernel, _) in std::mem::take(&mut self.kernels) {
            let _ = kernel.finish()?;
            kernel.close()?;
        }
        self.take_rows()
    }

    /// The counters of the open instances, summed by name.
    pub fn counters(&self) -> HashMap<String, u64> {
        let mut sums = HashMap::new();
        for (name, count) in self.kernels.iter().flat_map(|(_, kernel, _)| kernel.report().counters) {
            *sums.entry(name).or_default() += count;
        }
        sums
    }

    fn open(&mut self, function: &Function, binding: Binding) -> Result<usize> {
        let (output, limit, control) = (Rc::clone(&self.output), self.limit, Control::default());
        let consumer = move |chunk| {
            output.borrow_mut().push(chunk);
            let rows: usize = output.borrow().iter().map(|chunk| chunk.left_rows.len()).sum();
            if rows >= limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let call = Call {
            columns: (0..function.overloads()[binding.overload].columns().len()).collect(),
            binding: binding.clone(),
            chunk_rows: limit.min(8192),
            on_error: OnError::Fail,
            context: FunctionContext::new(self.job_parameters.clone(), 0, 1),
            control: control.clone(),
        };
        self.kernels.push((binding, function.open(call, Box::new(consumer))?, control));
        Ok(self.kernels.len() - 1)
    }

    fn take_rows(&self) -> Result<Rows> {
        let mut rows = Vec::new();
        for chunk in self.output.take() {
            rows.append(&mut Value::from_columns(&chunk.columns, chunk.left_rows.len())?);
        }
        rows.truncate(self.limit);
        Ok(Rows(rows))
    }
}

fn find_function(name: &str) -> Result<Arc<Function>> {
    let functions = host::linked()?;
    let found = functions.iter().find(|function| function.name().to_lowercase() == name.to_lowercase());
    found.cloned().ok_or_else(|| match closest(name, functions.iter().map(|function| function.name())) {
        Some(suggestion) => format!("there is no function {name}; did you mean {suggestion}?").into(),
        None => format!("there is no function {name}; link an unused dependency with `use that_crate as _;`").into(),
    })
}

/// The rows of a call, each a [`Value::Row`].
///
/// They can be compared with an array or vector of tuples, or of bare values if there is one column. They display as
/// `[('a', 1), (NULL, 2)]`, which is useful for asserting on rows that have no common Rust type.
#[derive(Clone, PartialEq)]
pub struct Rows(Vec<Value>);

impl Rows {
    fn equals_rows(&self, expected: &[impl ToValue]) -> bool {
        let is_equal = |row: &Value, expected: Value| *row == expected || *row == Value::Row(vec![expected]);
        self.len() == expected.len()
            && self.iter().zip(expected).all(|(row, expected)| is_equal(row, expected.to_value()))
    }
}

impl Deref for Rows {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl<T: ToValue, const LENGTH: usize> PartialEq<[T; LENGTH]> for Rows {
    fn eq(&self, expected: &[T; LENGTH]) -> bool {
        self.equals_rows(expected)
    }
}

impl<T: ToValue> PartialEq<Vec<T>> for Rows {
    fn eq(&self, expected: &Vec<T>) -> bool {
        self.equals_rows(expected)
    }
}

impl Display for Rows {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(&Value::Array(self.0.clone()), f)
    }
}

impl Debug for Rows {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
