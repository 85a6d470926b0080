//! A minimal host that checks the invariants of every chunk.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use arrow_array::ArrayRef;
use udtf_core::host::{self, Argument, Call, CallArgument, CallError, Chunk, Control, Function, Kernel, OnError};
use udtf_core::test::Value;
use udtf_core::{FunctionContext, schema};

pub fn find_linked(name: &str) -> Arc<Function> {
    host::linked().unwrap().into_iter().find(|function| function.name() == name).unwrap()
}

pub fn get_plugin_path() -> PathBuf {
    use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
    let path =
        std::env::current_exe().unwrap().with_file_name(format!("../examples/{DLL_PREFIX}test_plugin{DLL_SUFFIX}"));
    assert!(
        path.exists(),
        "`cargo test` builds the plug-in; with `--test`, run `cargo build --example test_plugin` first"
    );
    path
}

/// Returns the linked and the loaded version of the function `name` in `fixtures`.
pub fn find_linked_and_loaded(name: &str) -> [Arc<Function>; 2] {
    static LOADED: LazyLock<Vec<Arc<Function>>> = LazyLock::new(|| host::load(&get_plugin_path()).unwrap());
    [find_linked(name), LOADED.iter().find(|function| function.name() == name).unwrap().clone()]
}

pub fn to_column_argument(array: impl arrow_array::Array + 'static) -> Argument {
    Argument::Column(Arc::new(array))
}

/// An output row: its input row index and its values.
pub type Row = (u32, Vec<Value>);

pub struct KernelConfig {
    pub columns: Option<Vec<usize>>,
    pub chunk_rows: usize,
    pub on_error: OnError,
    /// The consumer returns `Break` after this many chunks.
    pub max_chunks: usize,
    pub context: FunctionContext,
    pub control: Control,
}

impl Default for KernelConfig {
    fn default() -> Self {
        let (on_error, context, control) = Default::default();
        Self { columns: None, chunk_rows: 8192, on_error, max_chunks: usize::MAX, context, control }
    }
}

pub struct TestKernel {
    pub kernel: Box<dyn Kernel>,
    pub chunks: Rc<RefCell<Vec<Chunk>>>,
}

impl KernelConfig {
    pub fn open(self, function: &Function, arguments: &[Argument]) -> Result<TestKernel, CallError> {
        let to_call_argument =
            |argument: &Argument| CallArgument { name: None, ty: schema::sql_type(argument.array().data_type()) };
        let binding = function.resolve(&arguments.iter().map(to_call_argument).collect::<Vec<_>>()).unwrap();
        let output = function.overloads()[binding.overload].columns();
        let columns = self.columns.unwrap_or_else(|| (0..output.len()).collect());
        let types: Vec<_> = columns.iter().map(|column| schema::arrow_type(&output[*column].ty.kind)).collect();
        let chunks = Rc::new(RefCell::new(Vec::new()));
        let received = Rc::clone(&chunks);
        let Self { chunk_rows, on_error, max_chunks, context, control, .. } = self;
        let consumer = move |chunk| {
            assert!(received.borrow().len() < max_chunks, "received a chunk after the stop");
            assert_chunk_invariants(&chunk, chunk_rows, &types);
            received.borrow_mut().push(chunk);
            if received.borrow().len() == max_chunks { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let kernel =
            function.open(Call { binding, columns, chunk_rows, on_error, context, control }, Box::new(consumer))?;
        Ok(TestKernel { kernel, chunks })
    }

    /// Processes one batch and returns its output rows.
    pub fn run(self, function: &Function, arguments: &[Argument]) -> Result<Vec<Row>, CallError> {
        let mut instance = self.open(function, arguments)?;
        let _ = instance.process(arguments)?;
        Ok(instance.take_rows())
    }
}

fn assert_chunk_invariants(chunk: &Chunk, chunk_rows: usize, types: &[arrow_schema::DataType]) {
    assert!((1..=chunk_rows).contains(&chunk.left_rows.len()) && chunk.left_rows.is_sorted());
    assert!(chunk.columns.iter().map(|column| column.data_type()).eq(types));
    for column in &chunk.columns {
        assert_eq!(column.len(), chunk.left_rows.len());
        column.to_data().validate_full().unwrap();
    }
}

impl TestKernel {
    pub fn process(&mut self, arguments: &[Argument]) -> Result<ControlFlow<()>, CallError> {
        let rows = arguments.iter().find(|argument| matches!(argument, Argument::Column(_)));
        self.kernel.process(arguments, rows.map_or(1, |argument| argument.array().len()))
    }

    pub fn take_rows(&self) -> Vec<Row> {
        let rows = |chunk: Chunk| {
            let columns: Vec<_> =
                chunk.columns.iter().map(|column: &ArrayRef| Value::from_array(column).unwrap()).collect();
            let row = |(index, input_row): (usize, &u32)| {
                (*input_row, columns.iter().map(|column| column[index].clone()).collect())
            };
            chunk.left_rows.iter().enumerate().map(row).collect::<Vec<Row>>()
        };
        self.chunks.take().into_iter().flat_map(rows).collect()
    }
}
