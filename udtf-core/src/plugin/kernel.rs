//! The host side of the ABI: a kernel that runs in a plug-in. Each `unsafe` block relies on the plug-in following the
//! ABI.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ops::ControlFlow;
use std::rc::Rc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use arrow_array::types::UInt32Type;
use arrow_array::{Array, make_array};
use arrow_schema::DataType;

use super::abi::{self, Text};
use crate::function::{Argument, Call, CallError, Chunk, Consumer, Control, Function, Kernel, OnError, Report};
use crate::{Error, Result, panics, schema};

/// Calls `body` with a text sink, and returns its result and the messages written to the sink.
pub(super) fn collect_messages<T>(body: impl FnOnce(abi::TextSink) -> T) -> (T, Vec<String>) {
    unsafe extern "C" fn write(messages: *mut c_void, text: Text<'_>) {
        // SAFETY: the context is the vector below, which nothing else uses until `body` returns.
        unsafe { &mut *messages.cast::<Vec<String>>() }.push(text.to_str_lossy().into());
    }
    let mut messages = Vec::new();
    (body(abi::TextSink { context: (&raw mut messages).cast(), write }), messages)
}

struct PluginKernel {
    plugin: &'static abi::Plugin,
    /// Null after the kernel is closed.
    handle: abi::Kernel,
    receiver: Rc<ChunkReceiver>,
}

struct ChunkReceiver {
    name: String,
    consumer: RefCell<Box<dyn Consumer>>,
    /// The types of the projected columns, followed by the type of the input row index.
    types: Vec<DataType>,
    control: Control,
    failure: Cell<Option<Error>>,
}

/// A kernel handle that is restricted to `stop` and `hurry`, which any thread may call.
struct SignalSender(&'static abi::Plugin, abi::Kernel);

// SAFETY: the ABI lets any thread call the two functions that this is used for.
unsafe impl Send for SignalSender {}

impl SignalSender {
    fn send_signal(&self, stop: bool) {
        // SAFETY: `close_once` unregisters this sender, and waits for a running call, before it closes the kernel.
        unsafe { if stop { (self.0.stop)(self.1) } else { (self.0.hurry)(self.1) } }
    }
}

pub(super) fn open(
    plugin: &'static abi::Plugin,
    index: usize,
    function: &Function,
    call: Call,
    consumer: Box<dyn Consumer>,
) -> Result<Box<dyn Kernel>, CallError> {
    let columns = function.overloads[call.binding.overload].columns();
    let types = call.columns.iter().map(|column| schema::arrow_type(&columns[*column].ty.kind));
    let receiver = Rc::new(ChunkReceiver {
        name: function.name.clone(),
        consumer: RefCell::new(consumer),
        types: types.chain([DataType::UInt32]).collect(),
        control: call.control,
        failure: Cell::new(None),
    });
    let parameters: Vec<usize> = call.binding.arguments.iter().map(|argument| argument.parameter).collect();
    let entry = |(key, value)| abi::JobParameter { key: Text::new(key), value: Text::new(value) };
    let job_parameters: Vec<_> = call.context.job_parameters().map(entry).collect();
    let request = abi::Call {
        function: index,
        overload: call.binding.overload,
        parameters: parameters[..].into(),
        columns: call.columns[..].into(),
        job_parameters: job_parameters[..].into(),
        subtask_index: call.context.subtask_index(),
        parallelism: call.context.parallelism(),
        chunk_rows: call.chunk_rows,
        skip_errors: call.on_error == OnError::Skip,
    };
    let consumer = abi::Consumer { context: Rc::as_ptr(&receiver).cast_mut().cast(), accept };
    // SAFETY: `request` outlives the call, and `PluginKernel` keeps the receiver until the kernel is closed.
    let (handle, errors) = collect_messages(|error| unsafe { (plugin.open)(&request, consumer, error) });
    if handle.is_null() {
        return Err(CallError(errors.join("; ")));
    }
    let signal_sender = SignalSender(plugin, handle);
    receiver.control.set_forwarder(Some(Box::new(move |stop| signal_sender.send_signal(stop))));
    Ok(Box::new(PluginKernel { plugin, handle, receiver }))
}

unsafe extern "C" fn accept(receiver: *mut c_void, chunk: *mut FFI_ArrowArray, schema: &FFI_ArrowSchema) -> bool {
    // SAFETY: the context is the receiver from `open`, and ownership of `chunk` moves to the host.
    let (receiver, chunk) = unsafe { (&*receiver.cast::<ChunkReceiver>(), FFI_ArrowArray::from_raw(chunk)) };
    let import_and_send = || {
        // SAFETY: the plug-in passes a valid array with its schema.
        let chunk = make_array(unsafe { from_ffi(chunk, schema) }?);
        let columns = chunk.as_struct_opt().map(|chunk| chunk.columns());
        let columns = columns.filter(|columns| columns.iter().map(Array::data_type).eq(&receiver.types));
        let (left_rows, columns) =
            columns.and_then(<[_]>::split_last).ok_or("the column types of a chunk differ from the declared types")?;
        let left_rows = left_rows.as_primitive::<UInt32Type>().values().clone();
        Ok(receiver.consumer.borrow_mut().accept(Chunk { columns: columns.to_vec(), left_rows }))
    };
    let flow = panics::catch_panic(import_and_send).unwrap_or_else(|panic| Err(panic.into())).unwrap_or_else(|error| {
        receiver.failure.set(Some(error));
        ControlFlow::Break(())
    });
    if flow.is_break() {
        receiver.control.stop();
    }
    flow.is_continue()
}

impl PluginKernel {
    fn call_plugin(&self, body: impl FnOnce(abi::TextSink) -> abi::Status) -> Result<ControlFlow<()>, CallError> {
        let (status, errors) = collect_messages(body);
        match (self.receiver.failure.take(), status) {
            (Some(error), _) => Err(self.build_boundary_error(error)),
            (None, abi::CONTINUE) => Ok(ControlFlow::Continue(())),
            (None, abi::STOPPED) => Ok(ControlFlow::Break(())),
            (None, _) => Err(CallError(errors.join("; "))),
        }
    }

    fn build_boundary_error(&self, cause: impl Into<Error>) -> CallError {
        CallError(format!("function {} failed at the plug-in boundary: {}", self.receiver.name, cause.into()))
    }

    fn close_once(&mut self) -> Result<(), CallError> {
        let handle = std::mem::take(&mut self.handle);
        if handle.is_null() {
            return Ok(());
        }
        self.receiver.control.set_forwarder(None);
        // SAFETY: the kernel is open, and nothing can use it after this.
        self.call_plugin(|error| unsafe { (self.plugin.close)(handle, error) }).map(drop)
    }
}

impl Kernel for PluginKernel {
    fn process(&mut self, arguments: &[Argument], row_count: usize) -> Result<ControlFlow<()>, CallError> {
        let exported = arguments.iter().map(|argument| to_ffi(&argument.array().to_data()));
        let mut exported: Vec<_> =
            exported.collect::<Result<_, _>>().map_err(|error| self.build_boundary_error(error))?;
        let arguments = exported.iter_mut().zip(arguments).map(|((array, schema), argument)| abi::Argument {
            array,
            schema,
            constant: matches!(argument, Argument::Constant(_)),
        });
        let arguments: Vec<_> = arguments.collect();
        // SAFETY: the kernel is open, and the arguments outlive the call.
        self.call_plugin(|error| unsafe {
            (self.plugin.process)(self.handle, arguments.as_ptr(), arguments.len(), row_count, error)
        })
    }

    fn finish(&mut self) -> Result<ControlFlow<()>, CallError> {
        // SAFETY: the kernel is open.
        self.call_plugin(|error| unsafe { (self.plugin.finish)(self.handle, error) })
    }

    fn close(mut self: Box<Self>) -> Result<(), CallError> {
        self.close_once()
    }

    fn report(&self) -> Report {
        unsafe extern "C" fn write(counters: *mut c_void, name: Text<'_>, count: u64) {
            // SAFETY: the context is the vector below, which nothing else uses until `report` returns.
            unsafe { &mut *counters.cast::<Vec<(String, u64)>>() }.push((name.to_str_lossy().into(), count));
        }
        let mut counters = Vec::new();
        let sink = abi::CounterSink { context: (&raw mut counters).cast(), write };
        // SAFETY: the kernel is open.
        let (skipped_calls, first_causes) =
            collect_messages(|causes| unsafe { (self.plugin.report)(self.handle, sink, causes) });
        Report { counters, skipped_calls, first_causes }
    }
}

impl Drop for PluginKernel {
    fn drop(&mut self) {
        // A host drops an open kernel only after an error or a stop, so an error from `close` is ignored.
        let _ = self.close_once();
    }
}
