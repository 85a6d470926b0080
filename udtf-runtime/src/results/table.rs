//! Prints aligned columns in bounded memory. The first rows determine the column widths, and a longer value widens its
//! column for all later rows.

use std::iter::repeat_n;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use arrow::datatypes::Schema;
use async_trait::async_trait;
use datafusion::common::runtime::SpawnedTask;
use udtf_common::changes::Changes;
use udtf_common::text::{Cell, Style};
use udtf_common::{Result, text};
use udtf_connector::console::{CHUNK_BYTES, Console};
use udtf_connector::{SinkWriter, Staged};
use unicode_width::UnicodeWidthStr;

/// How long the first rows of a bounded result are buffered, so that all rows of a short result have the same widths.
const INITIAL_BUFFER_TIMEOUT: Duration = Duration::from_millis(200);

/// A longer value overflows its column instead of widening it.
const MAX_COLUMN_WIDTH: usize = 80;

/// The minimum column width of an unbounded result, whose later values may be longer than the first.
const MIN_STREAM_COLUMN_WIDTH: usize = 12;

/// One table on stdout. Its writers measure and format their rows in parallel, and synchronize only to print.
#[derive(Debug)]
pub struct TablePrinter {
    state: Arc<Mutex<PrinterState>>,
    flush_timer: OnceLock<SpawnedTask<()>>,
}

impl TablePrinter {
    pub fn new(schema: &Schema, unbounded: bool) -> Arc<Self> {
        let mut header = FormattedRows::new(schema.fields().len());
        let mut columns = Vec::new();
        for (index, field) in schema.fields().iter().enumerate() {
            header.push_value(index, |out| out.push_str(field.name()));
            let min_width = if unbounded && field.name() != "op" { MIN_STREAM_COLUMN_WIDTH } else { 0 };
            columns.push(ColumnLayout {
                width: header.widths[index].max(min_width),
                align_right: field.data_type().is_numeric(),
            });
        }
        let state = PrinterState {
            border_columns: Vec::new(),
            columns,
            header: Some(header),
            buffered_rows: Vec::new(),
            is_buffering: !unbounded,
        };
        Arc::new(Self { state: Arc::new(Mutex::new(state)), flush_timer: OnceLock::new() })
    }

    pub fn create_writer(self: &Arc<Self>) -> Box<dyn SinkWriter> {
        let rows = FormattedRows::new(lock_state(&self.state).columns.len());
        Box::new(TableWriter { printer: Arc::clone(self), rows, out: String::new() })
    }

    /// Prints the buffered rows and the bottom border.
    pub async fn close(&self) -> Result<()> {
        let mut bottom_border = format_border(&lock_state(&self.state).flush_initial_rows().border_columns);
        Console::Stdout.drain(&mut bottom_border).await
    }

    /// Prints or buffers `rows`, and leaves them empty.
    async fn print_rows(&self, rows: &mut FormattedRows, out: &mut String) -> Result<()> {
        let Some(columns) = self.buffer_or_get_layout(rows) else { return Ok(()) };
        rows.drain_lines(&columns, out);
        let pending_write = {
            let mut state = lock_state(&self.state);
            if state.border_columns != columns {
                out.insert_str(0, &format_border(&columns));
                state.border_columns = columns;
            }
            Console::Stdout.drain(out)
        };
        pending_write.await
    }

    /// Returns the column layout for `rows`, or `None` if they were moved to the initial buffer.
    fn buffer_or_get_layout(&self, rows: &mut FormattedRows) -> Option<Vec<ColumnLayout>> {
        let mut state = lock_state(&self.state);
        for (column, &width) in state.columns.iter_mut().zip(&rows.widths) {
            column.width = column.width.max(width);
        }
        if state.is_buffering
            && state.buffered_rows.iter().chain([&*rows]).map(FormattedRows::estimate_size).sum::<usize>() < CHUNK_BYTES
        {
            state.buffered_rows.push(std::mem::replace(rows, FormattedRows::new(rows.widths.len())));
            self.flush_timer.get_or_init(|| SpawnedTask::spawn(flush_after_timeout(Arc::clone(&self.state))));
            return None;
        }
        Some(state.flush_initial_rows().columns.clone())
    }
}

fn lock_state(state: &Mutex<PrinterState>) -> MutexGuard<'_, PrinterState> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn flush_after_timeout(state: Arc<Mutex<PrinterState>>) {
    tokio::time::sleep(INITIAL_BUFFER_TIMEOUT).await;
    lock_state(&state).flush_initial_rows();
}

#[derive(Clone, Debug, PartialEq)]
struct ColumnLayout {
    width: usize,
    align_right: bool,
}

#[derive(Debug)]
struct PrinterState {
    /// The layout that fits all rows so far.
    columns: Vec<ColumnLayout>,
    /// The layout of the last printed border.
    border_columns: Vec<ColumnLayout>,
    /// `None` once the header has been printed.
    header: Option<FormattedRows>,
    buffered_rows: Vec<FormattedRows>,
    is_buffering: bool,
}

impl PrinterState {
    /// Prints the header and the buffered rows. Later calls have no effect.
    fn flush_initial_rows(&mut self) -> &Self {
        let Some(mut header) = self.header.take() else { return self };
        (self.is_buffering, self.border_columns) = (false, self.columns.clone());
        let mut out = format_border(&self.columns);
        header.drain_lines(&self.columns, &mut out);
        out.push_str(&format_border(&self.columns));
        self.buffered_rows.drain(..).for_each(|mut rows| rows.drain_lines(&self.columns, &mut out));
        // If this write fails, the next one fails too and reports the error.
        drop(Console::Stdout.drain(&mut out));
        self
    }
}

fn format_border(columns: &[ColumnLayout]) -> String {
    let sections = columns.iter().flat_map(|column| repeat_n('+', 1).chain(repeat_n('-', column.width + 2)));
    sections.chain("+\n".chars()).collect()
}

/// Formatted values with their display widths.
#[derive(Debug)]
struct FormattedRows {
    /// The concatenated values, in row-major order.
    text: String,
    /// The end offset in `text` and the display width of each value.
    values: Vec<(usize, usize)>,
    /// The required width of each column.
    widths: Vec<usize>,
}

impl FormattedRows {
    fn new(column_count: usize) -> Self {
        Self { text: String::new(), values: Vec::new(), widths: vec![0; column_count] }
    }

    fn estimate_size(&self) -> usize {
        self.text.len() + self.values.len()
    }

    fn push_value(&mut self, column_index: usize, write: impl FnOnce(&mut String)) {
        let start = self.text.len();
        write(&mut self.text);
        let mut width = self.text.len() - start;
        if !self.text[start..]
            .bytes()
            .fold(true, |is_printable_ascii, byte| is_printable_ascii & matches!(byte, b' '..=b'~'))
        {
            // Control characters would break the layout, or be interpreted by the terminal.
            for character in self.text.split_off(start).chars() {
                if character.is_control() {
                    self.text.extend(character.escape_debug())
                } else {
                    self.text.push(character)
                }
            }
            width = self.text[start..].width();
        }
        self.widths[column_index] = self.widths[column_index].max(width.min(MAX_COLUMN_WIDTH));
        self.values.push((self.text.len(), width));
    }

    /// Appends the rows to `out` as table lines, and clears them.
    fn drain_lines(&mut self, columns: &[ColumnLayout], out: &mut String) {
        // The padding and separator between two values are one slice of this string, so each value needs only two
        // copies.
        let separator_template = format!("{0}|{0}", " ".repeat(MAX_COLUMN_WIDTH + 1));
        let get_separator = |before_bar: usize, after_bar: usize| {
            &separator_template[MAX_COLUMN_WIDTH + 1 - before_bar..MAX_COLUMN_WIDTH + 2 + after_bar]
        };
        let mut start = 0;
        for row in self.values.chunks(columns.len().max(1)) {
            let mut trailing_padding = 0;
            for (column, &(end, width)) in columns.iter().zip(row) {
                let padding = column.width.saturating_sub(width);
                let leading_padding = if column.align_right { padding } else { 0 };
                out.push_str(get_separator(trailing_padding, 1 + leading_padding));
                out.push_str(&self.text[start..end]);
                (start, trailing_padding) = (end, 1 + padding - leading_padding);
            }
            out.push_str(get_separator(trailing_padding, 0));
            out.push('\n');
        }
        self.text.clear();
        self.values.clear();
    }
}

struct TableWriter {
    printer: Arc<TablePrinter>,
    rows: FormattedRows,
    out: String,
}

#[async_trait]
impl SinkWriter for TableWriter {
    async fn write(&mut self, changes: Changes) -> Result<()> {
        let columns = changes.rows.columns().iter();
        let cells: Vec<Cell> = columns.map(|column| text::display(column, Style::PLAIN)).collect::<Result<_>>()?;
        let Self { printer, rows, out } = self;
        for row in 0..changes.rows.num_rows() {
            for (index, cell) in cells.iter().enumerate() {
                rows.push_value(index, |out| cell.write(row, "NULL", out));
            }
            if rows.estimate_size() >= CHUNK_BYTES {
                printer.print_rows(rows, out).await?;
            }
        }
        printer.print_rows(rows, out).await
    }

    async fn finish(self: Box<Self>) -> Result<Vec<Staged>> {
        Ok(Vec::new())
    }
}
