//! Prints the result of a query to stdout.

mod table;

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use table::TablePrinter;
use tokio::sync::OnceCell;
use udtf_common::Result;
use udtf_common::changes::Changes;
use udtf_common::text::Style;
use udtf_connector::console::Console;
use udtf_connector::print::PrintSink;
use udtf_connector::{Sink, SinkContext, SinkWriter, Staged};
use udtf_engine::job::Pipeline;
use udtf_engine::session::Rows;
use udtf_formats::csv::{CsvEncoder, Dialect};
use udtf_formats::json::JsonEncoder;

/// The output format of query results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ResultFormat {
    /// Aligned columns under a header
    #[default]
    Table,
    /// The print connector's format: +I[a, 1]
    Changelog,
    /// One header line, then the rows
    Csv,
    /// One JSON object per line
    Json,
}

/// Returns a sink that prints rows of `schema` in `format`.
pub fn create_result_sink(format: ResultFormat, schema: SchemaRef) -> Arc<dyn Sink> {
    Arc::new(ResultSink { format, schema, csv_header: OnceCell::new(), table: OnceLock::new() })
}

#[derive(Debug)]
struct ResultSink {
    format: ResultFormat,
    schema: SchemaRef,
    csv_header: OnceCell<()>,
    table: OnceLock<Arc<TablePrinter>>,
}

#[async_trait]
impl Sink for ResultSink {
    fn accepts_changelog(&self) -> bool {
        true
    }

    fn prints(&self) -> bool {
        true
    }

    fn outlives_stdout(&self) -> bool {
        false
    }

    fn is_parallel(&self) -> bool {
        true
    }

    async fn open(&self, context: &SinkContext) -> Result<Box<dyn SinkWriter>> {
        let schema = if context.changelog { prepend_kind_column(&self.schema) } else { Arc::clone(&self.schema) };
        let writer = match self.format {
            ResultFormat::Changelog => return PrintSink::BARE.open(context).await,
            ResultFormat::Table => {
                self.table.get_or_init(|| TablePrinter::new(&schema, context.unbounded)).create_writer()
            }
            ResultFormat::Json => Console::Stdout.writer(Arc::new(JsonEncoder::new(Style::PLAIN))),
            ResultFormat::Csv => {
                self.csv_header.get_or_try_init(|| print_csv_header(&schema)).await?;
                Console::Stdout.writer(Arc::new(CsvEncoder::plain()))
            }
        };
        Ok(Box::new(ResultWriter { schema, show_kinds: context.changelog, writer }))
    }

    async fn commit(&self) -> Result<()> {
        let Some(table) = self.table.get() else { return Ok(()) };
        table.close().await
    }
}

async fn print_csv_header(schema: &Schema) -> Result<()> {
    let mut line = Dialect::default().line(schema.fields().iter().map(|field| field.name().as_str()));
    Console::Stdout.drain(&mut line).await
}

/// Prepends the row kind column `op` to `schema`. Underscores are prefixed until its name is unique.
fn prepend_kind_column(schema: &Schema) -> SchemaRef {
    let mut name = "op".to_owned();
    while schema.column_with_name(&name).is_some() {
        name.insert(0, '_');
    }
    let kind = Arc::new(Field::new(name, DataType::Utf8View, false));
    Arc::new(Schema::new(std::iter::once(kind).chain(schema.fields().iter().cloned()).collect::<Vec<_>>()))
}

/// Applies the result's column names to each batch, and prepends the row kinds of a changelog as a column.
struct ResultWriter {
    schema: SchemaRef,
    show_kinds: bool,
    writer: Box<dyn SinkWriter>,
}

#[async_trait]
impl SinkWriter for ResultWriter {
    async fn write(&mut self, changes: Changes) -> Result<()> {
        let kinds = self.show_kinds.then(|| -> ArrayRef {
            let symbols = (0..changes.rows.num_rows()).map(|row| changes.kind(row).symbol());
            Arc::new(StringViewArray::from_iter_values(symbols))
        });
        let columns = kinds.into_iter().chain(changes.rows.columns().iter().cloned());
        let names = self.schema.fields().iter().map(|field| field.name());
        self.writer.write(Changes::inserts(RecordBatch::try_from_iter(names.zip(columns))?)).await
    }

    async fn finish(self: Box<Self>) -> Result<Vec<Staged>> {
        self.writer.finish().await
    }
}

/// Returns the pipeline that prints `rows` in `format`.
pub fn plan_printing(rows: Rows, format: ResultFormat) -> Result<Pipeline> {
    let sink = create_result_sink(format, rows.schema());
    rows.into_sink(sink)
}
