//! The function definition that the macro generates, and the kernel that runs one instance of it.

use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;

use super::{Batch, KernelContext};
use crate::function::{Argument, Call, CallError, Consumer, Function, Kernel, Overload, Parameter, Report};
use crate::value::layout::Layout;
use crate::{Error, FunctionContext, Result, panics};

/// Calls one eval, or `finish`, for each row of a batch.
type BatchFn<T> = fn(&mut T, Batch<'_>) -> Result<ControlFlow<()>, CallError>;

/// The definition of a function with instances of type `T`. The fields mirror [`Function`] and the attribute's keys.
#[expect(missing_docs)]
pub struct Definition<T> {
    pub name: &'static str,
    pub path: &'static str,
    pub class: Option<&'static str>,
    pub docs: &'static str,
    pub deterministic: Option<bool>,
    pub is_async: bool,
    pub evals: Vec<Eval<T>>,
    pub open: fn(&mut T, &FunctionContext) -> Result<()>,
    pub finish: Option<BatchFn<T>>,
    pub close: fn(&mut T) -> Result<()>,
}

/// The definition of one overload.
#[expect(missing_docs)]
pub struct Eval<T> {
    pub parameters: Vec<ParameterDefinition>,
    pub output: Output,
    pub docs: &'static str,
    pub mutates: bool,
    pub run: BatchFn<T>,
}

/// The source of an overload's output type.
pub enum Output {
    /// The text of `output`.
    Declared(&'static str),
    /// The Rust type of the rows.
    Inferred(Layout),
}

/// The definition of one parameter.
#[expect(missing_docs)]
pub struct ParameterDefinition {
    pub name: &'static str,
    pub layout: Layout,
    pub default: Option<&'static str>,
    pub variadic: bool,
}

impl<T: 'static> Definition<T> {
    /// Converts the definition to a [`Function`] whose instances are created by `factory`.
    pub fn into_function(self, factory: Box<dyn Fn() -> T + Send + Sync>) -> Function {
        let overload = |eval: &Eval<T>| {
            let repeatable = self.deterministic.unwrap_or(!eval.mutates && self.finish.is_none());
            build_overload(&eval.parameters, &eval.output, eval.docs, repeatable)
        };
        Function {
            name: self.name.to_owned(),
            path: self.path.to_owned(),
            class: self.class.map(str::to_owned),
            docs: unindent(self.docs),
            overloads: self.evals.iter().map(overload).collect(),
            has_finish: self.finish.is_some(),
            volatile: self.deterministic == Some(false),
            kernel_factory: {
                let definition = Arc::new(self);
                Box::new(move |function, call, consumer| {
                    Instance::open(&definition, &factory, function, call, consumer)
                })
            },
        }
    }
}

fn build_overload(parameters: &[ParameterDefinition], output: &Output, docs: &str, repeatable: bool) -> Overload {
    let parameters = parameters.iter().map(|parameter| Parameter {
        name: parameter.name.to_owned(),
        ty: parameter.layout.sql_type(),
        default: parameter.default.map(str::to_owned),
        variadic: parameter.variadic,
    });
    let output = match output {
        Output::Declared(text) => text.parse().expect("the macro has validated the output type"),
        Output::Inferred(layout) => layout.sql_type(),
    };
    Overload::new(parameters.collect(), output, unindent(docs), repeatable)
}

/// Removes the space that follows each `///`.
fn unindent(docs: &str) -> String {
    docs.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n").trim().to_owned()
}

struct Instance<T> {
    /// `None` after `close` has run.
    state: Option<T>,
    definition: Arc<Definition<T>>,
    context: Rc<KernelContext>,
    #[cfg(feature = "async")]
    runtime: Option<tokio::runtime::Handle>,
}

impl<T: 'static> Instance<T> {
    fn open(
        definition: &Arc<Definition<T>>,
        factory: &dyn Fn() -> T,
        function: &Function,
        call: Call,
        consumer: Box<dyn Consumer>,
    ) -> Result<Box<dyn Kernel>, CallError> {
        let context = Rc::new(KernelContext::new(function, call, consumer));
        #[cfg(feature = "async")]
        let runtime = definition.is_async.then(super::asynchronous::get_runtime_handle).transpose();
        #[cfg(feature = "async")]
        let runtime = runtime.map_err(|error| context.build_lifecycle_error("open", &error))?;
        let mut instance = Self {
            state: None,
            definition: Arc::clone(definition),
            context,
            #[cfg(feature = "async")]
            runtime,
        };
        instance.run_lifecycle_method("open", |Self { state, definition, context, .. }| {
            (definition.open)(state.insert(factory()), &context.function_context)
        })?;
        Ok(Box::new(instance))
    }

    fn run(&mut self, run: BatchFn<T>, batch: Batch<'_>) -> Result<ControlFlow<()>, CallError> {
        #[cfg(feature = "async")]
        let _runtime = self.runtime.as_ref().map(tokio::runtime::Handle::enter);
        match &mut self.state {
            Some(state) if !self.context.control.is_stopped() => run(state, batch),
            _ => Ok(ControlFlow::Break(())),
        }
    }
}

impl<T> Instance<T> {
    fn run_lifecycle_method(
        &mut self,
        method: &str,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<(), CallError> {
        #[cfg(feature = "async")]
        let runtime = self.runtime.clone();
        #[cfg(feature = "async")]
        let _runtime = runtime.as_ref().map(tokio::runtime::Handle::enter);
        let result = panics::catch_panic(|| body(self)).unwrap_or_else(|panic| Err(Error::from(panic)));
        result.map_err(|error| self.context.build_lifecycle_error(method, &error))
    }

    fn close_once(&mut self) -> Result<(), CallError> {
        self.run_lifecycle_method("close", |this| {
            this.state.take().map_or(Ok(()), |mut state| (this.definition.close)(&mut state))
        })
    }
}

impl<T: 'static> Kernel for Instance<T> {
    fn process(&mut self, arguments: &[Argument], row_count: usize) -> Result<ControlFlow<()>, CallError> {
        let context = Rc::clone(&self.context);
        self.run(self.definition.evals[context.binding.overload].run, Batch::for_rows(&context, arguments, row_count)?)
    }

    fn finish(&mut self) -> Result<ControlFlow<()>, CallError> {
        let context = Rc::clone(&self.context);
        self.definition
            .finish
            .map_or(Ok(context.get_control_flow()), |finish| self.run(finish, Batch::for_finish(&context)))
    }

    fn close(mut self: Box<Self>) -> Result<(), CallError> {
        self.close_once()
    }

    fn report(&self) -> Report {
        self.context.build_report()
    }
}

impl<T> Drop for Instance<T> {
    fn drop(&mut self) {
        // A host drops an open kernel only after an error or a stop, so an error from `close` is ignored.
        let _ = self.close_once();
    }
}
