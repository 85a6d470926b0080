//! The `print` sink: `+I[a, 1]`.

use std::num::NonZeroUsize;
use std::sync::Arc;

use async_trait::async_trait;
use udtf_common::changes::Changes;
use udtf_common::text::{Cell, Style};
use udtf_common::{Result, text};
use udtf_formats::{Encoder, Line};

use crate::console::Console;
use crate::contract::{Connector, Sink, SinkContext, SinkWriter, TableSpec};

pub struct Print;

impl Connector for Print {
    fn sink(&self, table: &TableSpec) -> Result<Arc<dyn Sink>> {
        table.refuse_metadata()?;
        let options = &table.options;
        let parallelism = options.get("sink.parallelism")?.or(table.settings.parallelism);
        Ok(Arc::new(PrintSink {
            identifier: options.get("print-identifier")?.unwrap_or_default(),
            console: if options.get("standard-error")?.unwrap_or(false) { Console::Stderr } else { Console::Stdout },
            parallelism: parallelism.map_or(1, NonZeroUsize::get),
        }))
    }
}

#[derive(Debug)]
pub struct PrintSink {
    identifier: String,
    console: Console,
    parallelism: usize,
}

impl PrintSink {
    /// Prints on stdout, with no prefix.
    pub const BARE: Self = Self { identifier: String::new(), console: Console::Stdout, parallelism: 1 };
}

#[async_trait]
impl Sink for PrintSink {
    fn accepts_changelog(&self) -> bool {
        true
    }

    fn prints(&self) -> bool {
        true
    }

    fn outlives_stdout(&self) -> bool {
        matches!(self.console, Console::Stderr)
    }

    fn is_parallel(&self) -> bool {
        true
    }

    async fn open(&self, context: &SinkContext) -> Result<Box<dyn SinkWriter>> {
        let subtask = context.partition % self.parallelism + 1;
        let prefix = match (self.identifier.as_str(), self.parallelism) {
            ("", 1) => String::new(),
            ("", _) => format!("{subtask}> "),
            (identifier, 1) => format!("{identifier}> "),
            (identifier, _) => format!("{identifier}:{subtask}> "),
        };
        Ok(self.console.writer(Arc::new(PrintEncoder { prefix })))
    }
}

#[derive(Debug)]
struct PrintEncoder {
    prefix: String,
}

impl Encoder for PrintEncoder {
    fn bind(&self, changes: &Changes) -> Result<Line> {
        let columns = changes.rows.columns().iter();
        let cells: Vec<Cell> = columns.map(|column| text::display(column, Style::PRINT)).collect::<Result<_>>()?;
        let (prefix, changes) = (self.prefix.clone(), changes.clone());
        Ok(Box::new(move |row, out| {
            if !prefix.is_empty() {
                out.push_str(&prefix);
            }
            out.push_str(changes.kind(row).symbol());
            out.push('[');
            for (index, cell) in cells.iter().enumerate() {
                if index > 0 {
                    out.push_str(", ");
                }
                cell.write(row, "null", out);
            }
            out.push_str("]\n");
        }))
    }
}
