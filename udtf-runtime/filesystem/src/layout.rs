//! Which columns are stored in a table's files, and which follow from a file's path.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, Date32Array, Int64Array, RecordBatch, RecordBatchOptions, StringViewArray, TimestampMillisecondArray,
    UInt32Array,
};
use arrow::compute::take;
use arrow::datatypes::SchemaRef;
use chrono_tz::Tz;
use udtf_common::options::one_of;
use udtf_common::text::{Cell, Style};
use udtf_common::{Error, Result, text};
use udtf_connector::TableSpec;
use udtf_core::schema::arrow_type;
use udtf_core::types::{RowField, TypeKind};
use udtf_datafusion::expr::cast::cast_values;
use udtf_formats::{parquet, parse_value};

use crate::storage::{FileInfo, Storage, is_hidden};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// The index among the stored columns.
    Stored(usize),
    Folder,
    Path,
    Name,
    Size,
    Modified,
}

const METADATA: &[(&str, Origin)] = &[
    ("file.path", Origin::Path),
    ("file.name", Origin::Name),
    ("file.size", Origin::Size),
    ("file.modification-time", Origin::Modified),
];

#[derive(Debug)]
pub struct Layout {
    pub schema: SchemaRef,
    /// One for each column of the table.
    pub origins: Vec<Origin>,
    pub stored: Arc<[RowField]>,
    /// The columns that name folders, from the outermost in.
    pub partition_keys: Vec<usize>,
    /// The folder value that stands for NULL and for the empty string.
    null_name: String,
    fields: Vec<RowField>,
    zone: Tz,
}

impl Layout {
    pub fn new(table: &TableSpec) -> Result<Self> {
        let (mut origins, mut stored) = (Vec::new(), Vec::new());
        for (index, column) in table.columns.iter().enumerate() {
            let refuse = |problem: String| Error::config(format_args!("column `{}`: {problem}", column.name));
            origins.push(match &column.metadata {
                Some(key) => one_of(key, METADATA)
                    .map_err(|keys| refuse(format!("the metadata key must be {keys}, not '{key}'")))?,
                None if !table.partition_keys.contains(&index) => {
                    stored.push(column.field());
                    Origin::Stored(stored.len() - 1)
                }
                None if arrow_type(&column.ty.kind).is_nested() => {
                    return Err(refuse(format!("a {} cannot name a folder", column.ty)));
                }
                None if is_hidden(&column.name) => {
                    return Err(refuse(
                        "it cannot name a folder, since one that starts with . or _ is never read".into(),
                    ));
                }
                None => Origin::Folder,
            });
        }
        if stored.is_empty() {
            return Err(Error::config(format_args!("table `{}` has no column to store in its files", table.name)));
        }
        Ok(Self {
            schema: table.schema(),
            origins,
            stored: stored.into(),
            partition_keys: table.partition_keys.clone(),
            null_name: table
                .options
                .get("partition.default-name")?
                .unwrap_or_else(|| "__DEFAULT_PARTITION__".to_owned()),
            fields: table.columns.iter().map(|column| column.field()).collect(),
            zone: table.settings.time_zone,
        })
    }

    /// For each stored column, whether `projection` has it.
    pub fn wanted(&self, projection: &[usize]) -> Vec<bool> {
        let is_wanted = |stored| projection.iter().any(|&column| self.origins[column] == Origin::Stored(stored));
        (0..self.stored.len()).map(is_wanted).collect()
    }

    /// The one value that `column` has in `file`, unless it is stored.
    pub fn constant(&self, column: usize, storage: &Storage, file: &FileInfo) -> Result<Option<ArrayRef>> {
        let (field, path) = (&self.fields[column], storage.full_path(&file.name));
        let text = |text: &str| Arc::new(StringViewArray::from_iter_values([text]));
        let conform = |value: ArrayRef| parquet::conform(&value, self.schema.field(column).data_type());
        let value = match self.origins[column] {
            Origin::Stored(_) => return Ok(None),
            Origin::Folder => {
                return self
                    .folder_value(field, &path)
                    .map(Some)
                    .map_err(|error| error.context(storage.shown(&file.name)));
            }
            Origin::Path => conform(text(&path)),
            Origin::Name => conform(text(path.rsplit('/').next().unwrap_or_default())),
            Origin::Size => conform(Arc::new(Int64Array::from(vec![file.size.cast_signed()]))),
            Origin::Modified => {
                let instant = TimestampMillisecondArray::from(vec![file.modified_millis]).with_timezone_utc();
                cast_values(&(Arc::new(instant) as ArrayRef), &field.ty.kind, self.zone)
            }
        };
        value.map(Some).map_err(|error| error.context(format_args!("column `{}`", field.name)))
    }

    fn folder_value(&self, field: &RowField, path: &str) -> Result<ArrayRef> {
        let mut folders = path.rsplit('/').skip(1).filter_map(|folder| folder.split_once('='));
        let Some((_, value)) = folders.find(|(key, _)| unescape(key) == field.name) else {
            let name = &field.name;
            return Err(Error::data(format_args!(
                "the table is partitioned by `{name}`, and the file is in no folder {name}=…"
            )));
        };
        let value = unescape(value);
        // Flink names a date's folder by its days since 1970. Six digits or more are likelier a date like 20240301.
        if let (TypeKind::Date, Ok(days @ -99_999..=99_999)) = (&field.ty.kind, value.parse()) {
            return Ok(Arc::new(Date32Array::from_value(days, 1)));
        }
        let is_null = value == self.null_name || value == "__HIVE_DEFAULT_PARTITION__";
        parse_value((!is_null).then_some(&value), &field.ty.kind)
    }

    /// What appends the folder, with its last `/`, for a row of `keys`, which has a column for each partition key.
    pub fn folder_writer(&self, keys: &[ArrayRef]) -> Result<impl FnMut(usize, &mut String)> {
        let cell = |key| text::scalar(&text::canonical(key)?, Style::PLAIN);
        let (cells, mut value) = (keys.iter().map(cell).collect::<Result<Vec<Cell>>>()?, String::new());
        Ok(move |row, out: &mut String| {
            for (&column, cell) in self.partition_keys.iter().zip(&cells) {
                value.clear();
                cell.write(row, "", &mut value);
                escape(&self.fields[column].name, out);
                out.push('=');
                escape(if value.is_empty() { &self.null_name } else { &value }, out);
                out.push('/');
            }
        })
    }

    /// The sink's spelling of a partition's `folder`, such as `m=3/` for another program's `m=03/`.
    pub fn respelt(&self, folder: &str) -> Option<String> {
        let keys = self.partition_keys.iter().map(|&column| self.folder_value(&self.fields[column], folder).ok());
        let mut spelling = String::new();
        self.folder_writer(&keys.collect::<Option<Vec<_>>>()?).ok()?(0, &mut spelling);
        Some(spelling)
    }

    /// What turns the wanted stored columns of `file` into the columns of `projection`.
    pub fn assembler(&self, projection: &[usize], storage: &Storage, file: &FileInfo) -> Result<Assembler> {
        let wanted = self.wanted(projection);
        let part = |&column: &usize| {
            Ok(match (self.constant(column, storage, file)?, self.origins[column]) {
                (Some(value), _) => Part::Constant(value),
                (None, Origin::Stored(stored)) => Part::Read(wanted[..stored].iter().filter(|wanted| **wanted).count()),
                (None, _) => unreachable!("only a stored column has no constant"),
            })
        };
        Ok(Assembler {
            parts: projection.iter().map(part).collect::<Result<_>>()?,
            schema: Arc::new(self.schema.project(projection)?),
        })
    }
}

enum Part {
    Read(usize),
    Constant(ArrayRef),
}

pub struct Assembler {
    parts: Vec<Part>,
    schema: SchemaRef,
}

impl Assembler {
    pub fn assemble(&self, read: &RecordBatch) -> Result<RecordBatch> {
        let column = |part: &Part| match part {
            Part::Read(index) => Ok(Arc::clone(read.column(*index))),
            Part::Constant(value) => take(value, &UInt32Array::from_value(0, read.num_rows()), None),
        };
        let columns = self.parts.iter().map(column).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(read.num_rows()));
        Ok(RecordBatch::try_new_with_options(Arc::clone(&self.schema), columns, &options)?)
    }
}

/// Hive's escapes, so that no value can leave its folder.
fn escape(text: &str, out: &mut String) {
    for character in text.chars() {
        if character.is_ascii_control() || "\"#%'*/:=?\\{}[]^".contains(character) {
            let _ = write!(out, "%{:02X}", u32::from(character));
        } else {
            out.push(character);
        }
    }
}

fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend(&piece.as_bytes()[byte.map_or(0, |_| 2)..]);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
