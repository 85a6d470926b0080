//! The plug-in side of the ABI. Each `unsafe` block relies on the host following `docs/plugin-abi.md`.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::{Array, ArrayRef, StructArray, UInt32Array, make_array};
use arrow_schema::{DataType, Field, Fields};

use super::NOT_A_PLUGIN_MESSAGE;
use super::abi::{self, Text, TextSink};
use crate::function::registry::{self, DuplicateFunction};
use crate::function::{Argument, Binding, BoundArgument, Call, Chunk, Consumer, Control, Function, Kernel, OnError};
use crate::{FunctionContext, Result, panics, schema};

static FUNCTIONS: LazyLock<Result<Vec<Arc<Function>>, DuplicateFunction>> = LazyLock::new(registry::linked);

static PLUGIN: LazyLock<abi::Plugin> = LazyLock::new(|| {
    let functions = leak_slice(FUNCTIONS.iter().flatten().map(|function| build_descriptor(function)));
    abi::Plugin { functions, open, process, finish, report, close, stop, hurry }
});

/// The marker that `export_plugin!` registers. The two exported symbols are defined once in this module, so that
/// several crates can call the macro without duplicate symbols.
pub struct PluginMarker;

inventory::collect!(PluginMarker);

#[unsafe(no_mangle)]
extern "C" fn udtf_abi_version() -> u32 {
    abi::VERSION
}

#[unsafe(no_mangle)]
extern "C" fn udtf_plugin(error: TextSink) -> *const abi::Plugin {
    // The library links its own copy of `std`, so the host's panic hook does not apply to it.
    panics::quiet_panics();
    let plugin = catch_errors(&error, || {
        inventory::iter::<PluginMarker>().next().ok_or(NOT_A_PLUGIN_MESSAGE)?;
        Ok(FUNCTIONS.as_ref().map(|_| &*PLUGIN).map_err(Clone::clone)?)
    });
    plugin.map_or(std::ptr::null(), std::ptr::from_ref)
}

/// Libraries are never unloaded, so the descriptors are built once and leaked.
fn leak_slice<T>(items: impl Iterator<Item = T>) -> abi::Slice<'static, T> {
    (&*Box::leak(items.collect::<Box<[T]>>())).into()
}

fn build_descriptor(function: &'static Function) -> abi::Function {
    let overloads = function.overloads.iter().map(|overload| abi::Overload {
        parameters: leak_slice(overload.parameters.iter().map(|parameter| abi::Parameter {
            name: Text::new(&parameter.name),
            ty: leak_slice(parameter.ty.to_string().bytes()),
            default: Text::new(parameter.default.as_deref().unwrap_or_default()),
            variadic: parameter.variadic,
        })),
        output: leak_slice(overload.output.to_string().bytes()),
        docs: Text::new(&overload.docs),
        repeatable: overload.repeatable,
    });
    abi::Function {
        name: Text::new(&function.name),
        path: Text::new(&function.path),
        class: Text::new(function.class().unwrap_or_default()),
        docs: Text::new(&function.docs),
        overloads: leak_slice(overloads),
        has_finish: function.has_finish,
        volatile: function.volatile,
    }
}

/// Runs `body`, and writes its error or panic message to `error`.
fn catch_errors<T>(error: &TextSink, body: impl FnOnce() -> Result<T>) -> Option<T> {
    let result = panics::catch_panic(body).unwrap_or_else(|panic| Err(panic.into()));
    result.inspect_err(|cause| error.write(&cause.to_string())).ok()
}

fn run_with_status(error: &TextSink, body: impl FnOnce() -> Result<ControlFlow<()>>) -> abi::Status {
    catch_errors(error, body).map_or(abi::FAILED, |flow| if flow.is_break() { abi::STOPPED } else { abi::CONTINUE })
}

/// Other threads use `control` while `kernel` runs, so the two are only ever borrowed separately.
struct KernelHandle {
    control: Control,
    kernel: Box<dyn Kernel>,
}

unsafe extern "C" fn open(call: &abi::Call<'_>, consumer: abi::Consumer, error: TextSink) -> abi::Kernel {
    let handle = catch_errors(&error, || {
        let function = FUNCTIONS.iter().flatten().nth(call.function).ok_or("the function index is out of range")?;
        let overload = function.overloads.get(call.overload).ok_or("the overload index is out of range")?;
        let bind = |(position, &parameter): (usize, &usize)| {
            Some(BoundArgument { position, parameter, ty: overload.parameters.get(parameter)?.ty.kind.clone() })
        };
        let arguments: Option<_> = call.parameters.get().iter().enumerate().map(bind).collect();
        let field = |column: &usize| {
            let column = overload.columns.get(*column)?;
            Some(Field::new(&column.name, schema::arrow_type(&column.ty.kind), true))
        };
        let left_rows = Some(Field::new("$left_row", DataType::UInt32, false));
        let fields: Option<Fields> = call.columns.get().iter().map(field).chain([left_rows]).collect();
        let (arguments, fields) = arguments.zip(fields).ok_or("a parameter or column index is out of range")?;
        let parameters = call
            .job_parameters
            .get()
            .iter()
            .map(|entry| (entry.key.to_str_lossy().into(), entry.value.to_str_lossy().into()));
        let control = Control::default();
        let call = Call {
            binding: Binding { overload: call.overload, arguments },
            columns: call.columns.get().to_vec(),
            chunk_rows: call.chunk_rows,
            on_error: if call.skip_errors { OnError::Skip } else { OnError::Fail },
            context: FunctionContext::new(parameters.collect(), call.subtask_index, call.parallelism),
            control: control.clone(),
        };
        let schema = FFI_ArrowSchema::try_from(DataType::Struct(fields.clone()))?;
        let kernel = function.open(call, Box::new(HostConsumer { consumer, fields, schema }))?;
        Ok(Box::new(KernelHandle { control, kernel }))
    });
    handle.map_or(std::ptr::null_mut(), |handle| Box::into_raw(handle).cast())
}

struct HostConsumer {
    consumer: abi::Consumer,
    fields: Fields,
    schema: FFI_ArrowSchema,
}

impl Consumer for HostConsumer {
    fn accept(&mut self, Chunk { mut columns, left_rows }: Chunk) -> ControlFlow<()> {
        columns.push(Arc::new(UInt32Array::new(left_rows, None)));
        let mut chunk = FFI_ArrowArray::new(&StructArray::new(self.fields.clone(), columns, None).into_data());
        // SAFETY: the consumer's context is valid until `close`. If it does not move the chunk, dropping releases it.
        let should_continue = unsafe { (self.consumer.accept)(self.consumer.context, &raw mut chunk, &self.schema) };
        if should_continue { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// # Safety
/// `handle` came from `open` and is not closed, and no other call but `stop` or `hurry` is using it.
unsafe fn borrow_kernel<'a>(handle: abi::Kernel) -> &'a mut dyn Kernel {
    // SAFETY: guaranteed by the caller.
    unsafe { &mut *(*handle.cast::<KernelHandle>()).kernel }
}

unsafe extern "C" fn process(
    handle: abi::Kernel,
    arguments: *const abi::Argument<'_>,
    count: usize,
    row_count: usize,
    error: TextSink,
) -> abi::Status {
    let import = |index| {
        // SAFETY: the host passes `count` arguments, each a valid Arrow array whose ownership moves to the plug-in.
        let (data, constant) = unsafe {
            let argument = &*arguments.add(index);
            (from_ffi(FFI_ArrowArray::from_raw(argument.array), argument.schema), argument.constant)
        };
        let array: ArrayRef = make_array(data?);
        Ok(if constant { Argument::Constant(array) } else { Argument::Column(array) })
    };
    run_with_status(&error, || {
        // Take ownership of every array, even if an earlier import fails, so that all of them are released.
        let arguments: Vec<Result<Argument>> = (0..count).map(import).collect();
        let arguments: Vec<Argument> = arguments.into_iter().collect::<Result<_>>()?;
        // SAFETY: the ABI requires that `handle` is open and that calls on it do not overlap.
        Ok(unsafe { borrow_kernel(handle) }.process(&arguments, row_count)?)
    })
}

unsafe extern "C" fn finish(handle: abi::Kernel, error: TextSink) -> abi::Status {
    // SAFETY: the ABI requires that `handle` is open and that calls on it do not overlap.
    run_with_status(&error, || Ok(unsafe { borrow_kernel(handle) }.finish()?))
}

unsafe extern "C" fn report(handle: abi::Kernel, counters: abi::CounterSink, first_causes: TextSink) -> u64 {
    // SAFETY: the ABI requires that `handle` is open and that calls on it do not overlap.
    let report = unsafe { borrow_kernel(handle) }.report();
    for (name, count) in &report.counters {
        // SAFETY: the sink's context is valid during this call.
        unsafe { (counters.write)(counters.context, Text::new(name), *count) };
    }
    report.first_causes.iter().for_each(|cause| first_causes.write(cause));
    report.skipped_calls
}

unsafe extern "C" fn close(handle: abi::Kernel, error: TextSink) -> abi::Status {
    // SAFETY: `open` created `handle` from a `Box`, and the host no longer uses it.
    let handle = unsafe { Box::from_raw(handle.cast::<KernelHandle>()) };
    run_with_status(&error, || Ok(ControlFlow::Continue(handle.kernel.close()?)))
}

unsafe extern "C" fn stop(handle: abi::Kernel) {
    // SAFETY: the handle is not closed, and `control` is never borrowed mutably.
    unsafe { &(*handle.cast::<KernelHandle>()).control }.stop();
}

unsafe extern "C" fn hurry(handle: abi::Kernel) {
    // SAFETY: as in `stop`.
    unsafe { &(*handle.cast::<KernelHandle>()).control }.hurry();
}
