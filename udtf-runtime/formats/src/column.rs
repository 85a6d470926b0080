//! Columns that grow by one value of text at a time, and can take back a row that turns out bad.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{BinaryViewType, DataType, StringViewType};
use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, PAD_INDIFFERENT};
use udtf_common::{Error, Result};
use udtf_core::schema::{arrow_type, time_unit};
use udtf_core::types::{RowField, SqlType, TypeKind};

use crate::views::Views;
use crate::{excerpt, parse};

pub const BASE64: GeneralPurpose = GeneralPurpose::new(&STANDARD, PAD_INDIFFERENT);

/// An array of the one value that `text` stands for.
pub fn parse_value(text: Option<&str>, kind: &TypeKind) -> Result<ArrayRef> {
    let mut builder = Builder::new(kind, &Buffer::default(), 1);
    match text {
        Some(text) => builder.push_text(text)?,
        None => builder.push_null(),
    }
    builder.finish()
}

pub struct Builder<'t> {
    pub kind: &'t TypeKind,
    pub values: Values<'t>,
    len: usize,
    /// Kept up only as far as the last NULL, so that other values cost nothing here.
    nulls: NullBufferBuilder,
}

pub enum Values<'t> {
    /// Booleans, integers, dates and times.
    Whole(Vec<i64>),
    Float(Vec<f64>),
    Decimal(Vec<i128>),
    Text(Views<StringViewType>),
    Bytes(Views<BinaryViewType>),
    Array {
        offsets: Vec<i32>,
        elements: Box<Builder<'t>>,
    },
    Map {
        offsets: Vec<i32>,
        keys: Box<Builder<'t>>,
        values: Box<Builder<'t>>,
    },
    Row(Columns<'t>),
}

impl<'t> Builder<'t> {
    /// Strings that lie in `block` will not be copied.
    pub fn new(kind: &'t TypeKind, block: &Buffer, capacity: usize) -> Self {
        let child = |ty: &'t SqlType| Box::new(Self::new(&ty.kind, block, capacity));
        let values = match kind {
            TypeKind::Float | TypeKind::Double => Values::Float(Vec::with_capacity(capacity)),
            TypeKind::Decimal { .. } => Values::Decimal(Vec::with_capacity(capacity)),
            TypeKind::Char(_) | TypeKind::VarChar(_) => Values::Text(Views::new(block, capacity)),
            TypeKind::Binary(_) | TypeKind::VarBinary(_) => Values::Bytes(Views::new(block, capacity)),
            TypeKind::Array(element) => Values::Array { offsets: vec![0], elements: child(element) },
            TypeKind::Map(key, value) => Values::Map { offsets: vec![0], keys: child(key), values: child(value) },
            TypeKind::Row(fields) => Values::Row(Columns::new(fields, |_| true, block, capacity)),
            _ => Values::Whole(Vec::with_capacity(capacity)),
        };
        Self { kind, values, len: 0, nulls: NullBufferBuilder::new(capacity) }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Adds the value that `text` stands for, or nothing if it fails.
    #[inline(always)]
    pub fn push_text(&mut self, text: &str) -> Result<()> {
        let kind = self.kind;
        let pushed = match &mut self.values {
            Values::Text(views) => {
                views.push(text);
                Some(())
            }
            Values::Whole(values) => whole(text.trim_ascii(), kind).map(|value| values.push(value)),
            Values::Float(values) => float(text.trim_ascii(), kind).map(|value| values.push(value)),
            Values::Decimal(values) => match *kind {
                TypeKind::Decimal { precision, scale } => {
                    parse::decimal(text.trim_ascii(), precision, scale).map(|value| values.push(value))
                }
                _ => None,
            },
            Values::Bytes(views) => BASE64.decode(text.trim_ascii()).ok().map(|bytes| views.push(&bytes)),
            Values::Array { .. } | Values::Map { .. } | Values::Row(_) => None,
        };
        pushed.ok_or_else(|| self.mismatch(text))?;
        self.len += 1;
        Ok(())
    }

    #[cold]
    pub fn mismatch(&self, text: &str) -> Error {
        let error = Error::data(format_args!("'{}' is not a valid {}", excerpt(text), self.kind));
        error.help(match self.kind {
            TypeKind::Boolean => "write true or false",
            TypeKind::Date => "write it as 2024-03-01",
            TypeKind::Time(_) => "write it as 09:30:00",
            TypeKind::Timestamp(_) => "write it as 2024-03-01 09:30:00; a value with a zone needs TIMESTAMP_LTZ",
            TypeKind::TimestampLtz(_) => "write it with a zone, as 2024-03-01 09:30:00Z or 2024-03-01 09:30:00+08:00",
            TypeKind::Binary(_) | TypeKind::VarBinary(_) => "write bytes in Base64",
            _ => "correct the value or the column's type",
        })
    }

    pub fn push_null(&mut self) {
        match &mut self.values {
            Values::Whole(values) => values.push(0),
            Values::Float(values) => values.push(0.0),
            Values::Decimal(values) => values.push(0),
            Values::Text(views) => views.push_empty(),
            Values::Bytes(views) => views.push_empty(),
            Values::Array { offsets, .. } | Values::Map { offsets, .. } => offsets.push(offsets[offsets.len() - 1]),
            Values::Row(columns) => columns.builders().for_each(Builder::push_null),
        }
        self.nulls.append_n_non_nulls(self.len - self.nulls.len());
        self.nulls.append_null();
        self.len += 1;
    }

    /// Appends a boolean, an integer, or a date or time in the unit of the column, which must be of such a type.
    pub fn push_integer(&mut self, value: i64) {
        let Values::Whole(values) = &mut self.values else { unreachable!("{} is not stored as an integer", self.kind) };
        values.push(value);
        self.len += 1;
    }

    /// Completes a value whose content was added straight to [`Self::values`].
    #[inline]
    pub fn close_value(&mut self) {
        if let Values::Array { offsets, elements: items } | Values::Map { offsets, keys: items, .. } = &mut self.values
        {
            offsets.push(items.len() as i32);
        }
        self.len += 1;
    }

    /// Passes on the outcome of a push, or where errors are ignored puts NULL in place of a bad value.
    #[inline]
    pub fn settle(&mut self, pushed: Result<()>, lenient: bool) -> Result<()> {
        if pushed.is_err() && lenient {
            self.push_null();
            return Ok(());
        }
        pushed
    }

    /// Keeps the first `len` values, and drops any half-built one.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.nulls.truncate(len);
        let cut = |offsets: &mut Vec<i32>| {
            offsets.truncate(len + 1);
            offsets[offsets.len() - 1] as usize
        };
        match &mut self.values {
            Values::Whole(values) => values.truncate(len),
            Values::Float(values) => values.truncate(len),
            Values::Decimal(values) => values.truncate(len),
            Values::Text(views) => views.truncate(len),
            Values::Bytes(views) => views.truncate(len),
            Values::Array { offsets, elements } => elements.truncate(cut(offsets)),
            Values::Map { offsets, keys, values } => {
                keys.truncate(cut(offsets));
                values.truncate(keys.len());
            }
            Values::Row(columns) => columns.truncate(len),
        }
    }

    pub fn finish(mut self) -> Result<ArrayRef> {
        self.nulls.append_n_non_nulls(self.len - self.nulls.len());
        let (len, nulls) = (self.len, self.nulls.finish().filter(|nulls| nulls.null_count() > 0));
        let offsets = |offsets: Vec<i32>| OffsetBuffer::new(offsets.into());
        Ok(match (self.values, arrow_type(self.kind)) {
            (Values::Whole(values), data_type) => narrow(values, nulls, data_type)?,
            (Values::Float(values), DataType::Float32) => {
                Arc::new(Float32Array::new(values.into_iter().map(|value| value as f32).collect(), nulls))
            }
            (Values::Float(values), _) => Arc::new(Float64Array::new(values.into(), nulls)),
            (Values::Decimal(values), data_type) => {
                Arc::new(Decimal128Array::new(values.into(), nulls).with_data_type(data_type))
            }
            (Values::Text(views), _) => Arc::new(views.finish(nulls)),
            (Values::Bytes(views), _) => Arc::new(views.finish(nulls)),
            (Values::Array { offsets: ends, elements }, DataType::List(field)) => {
                Arc::new(ListArray::try_new(field, offsets(ends), elements.finish()?, nulls)?)
            }
            (Values::Map { offsets: ends, keys, values }, DataType::Map(ref entry, _))
                if let DataType::Struct(pair) = entry.data_type() =>
            {
                let entries = StructArray::try_new(pair.clone(), vec![keys.finish()?, values.finish()?], None)?;
                Arc::new(MapArray::try_new(Arc::clone(entry), offsets(ends), entries, nulls, false)?)
            }
            (Values::Row(columns), DataType::Struct(fields)) => {
                Arc::new(StructArray::try_new_with_length(fields, columns.finish()?, nulls, len)?)
            }
            (_, data_type) => unreachable!("a builder of {data_type} has the values of another type"),
        })
    }
}

#[inline(always)]
fn whole(text: &str, kind: &TypeKind) -> Option<i64> {
    match *kind {
        TypeKind::BigInt => text.parse().ok(),
        TypeKind::Int => text.parse::<i32>().ok().map(i64::from),
        TypeKind::SmallInt => text.parse::<i16>().ok().map(i64::from),
        TypeKind::TinyInt => text.parse::<i8>().ok().map(i64::from),
        TypeKind::Boolean => parse::boolean(text).map(i64::from),
        TypeKind::Date => parse::date(text),
        TypeKind::Time(precision) => parse::time(text, precision, time_unit(precision)),
        TypeKind::Timestamp(precision) => parse::timestamp(text, false, precision, time_unit(precision)),
        TypeKind::TimestampLtz(precision) => parse::timestamp(text, true, precision, time_unit(precision)),
        _ => None,
    }
}

fn float(text: &str, kind: &TypeKind) -> Option<f64> {
    if matches!(kind, TypeKind::Float) { text.parse::<f32>().ok().map(f64::from) } else { parse::double(text) }
}

/// Stores values that are known to fit `data_type` in its width.
fn narrow(values: Vec<i64>, nulls: Option<NullBuffer>, data_type: DataType) -> Result<ArrayRef> {
    let len = values.len();
    let buffer = match data_type.primitive_width() {
        Some(8) => Buffer::from_vec(values),
        Some(4) => values.iter().map(|&value| value as i32).collect::<Vec<_>>().into(),
        Some(2) => values.iter().map(|&value| value as i16).collect::<Vec<_>>().into(),
        Some(_) => values.iter().map(|&value| value as i8).collect::<Vec<_>>().into(),
        None if data_type == DataType::Boolean => values.iter().map(|&value| value != 0).collect(),
        None => return Ok(new_null_array(&data_type, len)),
    };
    Ok(make_array(ArrayData::builder(data_type).len(len).add_buffer(buffer).nulls(nulls).build()?))
}

/// The fields of a record or of a `ROW`.
pub struct Columns<'t> {
    pub fields: &'t [RowField],
    /// One for each field; none for a field that nobody reads.
    pub slots: Vec<Option<Builder<'t>>>,
}

impl<'t> Columns<'t> {
    pub fn new(fields: &'t [RowField], wanted: impl Fn(usize) -> bool, block: &Buffer, capacity: usize) -> Self {
        let slot = |index: usize| wanted(index).then(|| Builder::new(&fields[index].ty.kind, block, capacity));
        Self { fields, slots: (0..fields.len()).map(slot).collect() }
    }

    pub fn builders(&mut self) -> impl Iterator<Item = &mut Builder<'t>> {
        self.slots.iter_mut().flatten()
    }

    pub fn truncate(&mut self, len: usize) {
        self.builders().for_each(|builder| builder.truncate(len));
    }

    /// Fails if the field at `index` is NULL in `row`.
    #[inline]
    pub fn require(&self, index: usize, row: usize) -> Result<()> {
        match &self.slots[index] {
            Some(builder) if row < builder.nulls.len() && !builder.nulls.is_valid(row) => {
                Err(Error::data(format_args!("`{}` is NOT NULL, but has no value", self.fields[index].name)))
            }
            _ => Ok(()),
        }
    }

    pub fn finish(self) -> Result<Vec<ArrayRef>> {
        self.slots.into_iter().flatten().map(Builder::finish).collect()
    }
}
