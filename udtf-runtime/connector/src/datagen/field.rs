//! The `fields.*` options of one column, and the values that they ask for.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::{cast, filter, nullif};
use arrow::datatypes::{DataType, Decimal128Type, TimeUnit};
use arrow::row::{RowConverter, SortField};
use chrono::{NaiveTime, Utc};
use chrono_tz::Tz;
use rand::distr::Uniform;
use rand::distr::uniform::SampleUniform;
use rand::rngs::SmallRng;
use rand::{Rng, RngExt};
use udtf_common::options::{OptionValue, Options, one_of};
use udtf_common::{Error, Result};
use udtf_core::schema::arrow_type;
use udtf_core::types::{MAX_LENGTH, SqlType, TypeKind};
use udtf_formats::parse_value;

use crate::contract::{Column, TableSpec};

#[derive(Debug)]
pub struct Field {
    data_type: DataType,
    values: Values,
    null_rate: f64,
}

#[derive(Debug)]
enum Values {
    Sequence(RangeInclusive<i64>),
    Boolean,
    Integer(Uniform<i64>),
    Float(RangeInclusive<f64>),
    Decimal(Uniform<i128>),
    /// Text or bytes, of these lengths.
    Sized(RangeInclusive<usize>),
    Today(Tz),
    TimeOfDay(Tz),
    Timestamp {
        most_millis_ago: i64,
    },
    Array {
        length: usize,
        element: Box<Field>,
    },
    Map {
        length: usize,
        key: Box<Field>,
        value: Box<Field>,
    },
    Row(Vec<Field>),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Random,
    Sequence,
}

impl OptionValue for Kind {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("random", Self::Random), ("sequence", Self::Sequence)])
    }
}

/// The options under one `fields.<path>`.
struct Path<'t> {
    options: &'t Options,
    zone: Tz,
    prefix: String,
}

impl Path<'_> {
    fn key(&self, name: &str) -> String {
        format!("{}.{name}", self.prefix)
    }

    fn get<T: OptionValue>(&self, name: &str) -> Result<Option<T>> {
        self.options.get(&self.key(name))
    }

    fn invalid(&self, name: &str, problem: impl Display) -> Error {
        self.options.invalid(&self.key(name), problem)
    }

    fn child(&self, name: &str, ty: &SqlType) -> Result<Field> {
        Path { prefix: self.key(name), ..*self }.random(ty)
    }

    fn ordered<T: PartialOrd + Display>(&self, [low, high]: [&str; 2], from: T, to: T) -> Result<RangeInclusive<T>> {
        if from <= to { Ok(from..=to) } else { Err(self.invalid(low, format_args!("is above '{}'", self.key(high)))) }
    }

    fn uniform<T: SampleUniform + PartialOrd + Display>(&self, min: T, max: T) -> Result<Uniform<T>> {
        Uniform::try_from(self.ordered(["min", "max"], min, max)?).map_err(Error::config)
    }

    /// An option that must be a whole number within the range of `kind`.
    fn integer(&self, name: &str, kind: &TypeKind) -> Result<Option<i64>> {
        match self.get(name)? {
            Some(value) if !integers(kind).contains(&value) => {
                Err(self.invalid(name, format_args!("does not fit {kind}")))
            }
            value => Ok(value),
        }
    }

    fn sequence(&self, kind: &TypeKind) -> Result<Field> {
        let data_type = arrow_type(kind);
        if !(data_type.is_numeric() || matches!(data_type, DataType::Utf8View | DataType::BinaryView)) {
            return Err(self.invalid("kind", format_args!("cannot be 'sequence' for a {kind}")));
        }
        let bound = |name| self.integer(name, kind).and_then(|_| self.options.require(&self.key(name)));
        let values = Values::Sequence(self.ordered(["start", "end"], bound("start")?, bound("end")?)?);
        Ok(Field { data_type, values, null_rate: 0.0 })
    }

    fn random(&self, ty: &SqlType) -> Result<Field> {
        let kind = &ty.kind;
        let length = || self.get::<u32>("length").map(|length| length.unwrap_or(3) as usize);
        let values = match *kind {
            TypeKind::Null | TypeKind::Boolean => Values::Boolean,
            TypeKind::TinyInt | TypeKind::SmallInt | TypeKind::Int | TypeKind::BigInt => {
                let (min, max) = integers(kind).into_inner();
                let (min, max) = (self.integer("min", kind)?.unwrap_or(min), self.integer("max", kind)?.unwrap_or(max));
                Values::Integer(self.uniform(min, max)?)
            }
            TypeKind::Float | TypeKind::Double => {
                let largest: f64 = if *kind == TypeKind::Float { f32::MAX.into() } else { f64::MAX };
                let bound = |name, default: f64| {
                    self.get::<f64>(name).map(|value| value.unwrap_or(default).clamp(-largest, largest))
                };
                Values::Float(self.ordered(["min", "max"], bound("min", 0.0)?, bound("max", largest)?)?)
            }
            TypeKind::Decimal { precision, scale } => {
                let largest = 10i128.pow(precision.into()) - 1;
                let bound = |name, default: f64| {
                    let rough = self.get(name)?.unwrap_or(default) * 10f64.powi(scale.into());
                    let exact = self.get::<String>(name)?.and_then(|text| parse_value(Some(&text), kind).ok());
                    let clamped = (rough as i128).clamp(-largest, largest);
                    Ok::<_, Error>(exact.map_or(clamped, |exact| exact.as_primitive::<Decimal128Type>().value(0)))
                };
                Values::Decimal(self.uniform(bound("min", 0.0)?, bound("max", f64::MAX)?)?)
            }
            TypeKind::Char(length) | TypeKind::Binary(length) => Values::Sized(length as usize..=length as usize),
            TypeKind::VarChar(most) | TypeKind::VarBinary(most) => {
                let length = self.get("length")?.unwrap_or(if most == MAX_LENGTH { 100 } else { most }) as usize;
                if length > most as usize {
                    return Err(self.invalid("length", format_args!("does not fit {kind}")));
                }
                // As in Flink, a varying length stays below the maximum.
                Values::Sized(if self.get("var-len")? == Some(true) && length > 1 {
                    1..=length - 1
                } else {
                    length..=length
                })
            }
            TypeKind::Date => Values::Today(self.zone),
            TypeKind::Time(_) => Values::TimeOfDay(self.zone),
            TypeKind::Timestamp(_) | TypeKind::TimestampLtz(_) => Values::Timestamp {
                most_millis_ago: self.get::<Duration>("max-past")?.unwrap_or_default().as_millis() as i64,
            },
            TypeKind::Array(ref element) => {
                Values::Array { length: length()?, element: self.child("element", element)?.into() }
            }
            TypeKind::Map(ref key, ref value) => Values::Map {
                length: length()?,
                key: self.child("key", &SqlType { kind: key.kind.clone(), nullable: false })?.into(),
                value: self.child("value", value)?.into(),
            },
            TypeKind::Row(ref fields) => {
                Values::Row(fields.iter().map(|field| self.child(&field.name, &field.ty)).collect::<Result<_>>()?)
            }
        };
        let null_rate = self.get("null-rate")?.unwrap_or(0.0);
        if !(0.0..=1.0).contains(&null_rate) {
            return Err(self.invalid("null-rate", "must be from 0 to 1"));
        }
        if null_rate > 0.0 && !ty.nullable {
            return Err(self.invalid("null-rate", "must be 0 for a value that cannot be NULL"));
        }
        Ok(Field { data_type: arrow_type(kind), values, null_rate })
    }
}

fn integers(kind: &TypeKind) -> RangeInclusive<i64> {
    match *kind {
        TypeKind::TinyInt => i8::MIN.into()..=i8::MAX.into(),
        TypeKind::SmallInt => i16::MIN.into()..=i16::MAX.into(),
        TypeKind::Int => i32::MIN.into()..=i32::MAX.into(),
        TypeKind::Decimal { precision, scale } if let Some(past) = 10i64.checked_pow((precision - scale).into()) => {
            1 - past..=past - 1
        }
        _ => i64::MIN..=i64::MAX,
    }
}

impl Field {
    pub fn new(table: &TableSpec, column: &Column) -> Result<Self> {
        let prefix = format!("fields.{}", column.name);
        let path = Path { options: &table.options, zone: table.settings.time_zone, prefix };
        if path.get("kind")? == Some(Kind::Sequence) { path.sequence(&column.ty.kind) } else { path.random(&column.ty) }
    }

    pub fn sequence_length(&self) -> Option<u64> {
        let Values::Sequence(range) = &self.values else { return None };
        Some(range.end().abs_diff(*range.start()).saturating_add(1))
    }

    /// About how much memory a value takes.
    pub fn bytes(&self) -> u64 {
        match &self.values {
            Values::Sized(lengths) => 16 + *lengths.end() as u64,
            Values::Array { length, element } => element.bytes().saturating_mul(*length as u64),
            Values::Map { length, key, value } => {
                key.bytes().saturating_add(value.bytes()).saturating_mul(*length as u64)
            }
            Values::Row(fields) => fields.iter().map(Self::bytes).fold(0, u64::saturating_add),
            _ => 8,
        }
    }

    /// The values of `count` rows from row `first` on.
    pub fn generate(&self, first: u64, count: usize, random: &mut SmallRng) -> Result<ArrayRef> {
        let values = cast(&self.values(first, count, random)?, &self.data_type)?;
        if self.null_rate == 0.0 {
            return Ok(values);
        }
        Ok(nullif(&values, &BooleanBuffer::collect_bool(count, |_| random.random_bool(self.null_rate)).into())?)
    }

    /// In a type that casts to the field's.
    fn values(&self, first: u64, count: usize, random: &mut SmallRng) -> Result<ArrayRef> {
        let rows = 0..count;
        Ok(match (&self.values, &self.data_type) {
            (_, DataType::Null) => Arc::new(NullArray::new(count)),
            (Values::Sequence(range), data_type) => {
                let numbers = rows.map(|row| range.start().wrapping_add_unsigned(first + row as u64));
                match data_type {
                    DataType::BinaryView => Arc::new(BinaryViewArray::from_iter_values(numbers.map(i64::to_be_bytes))),
                    _ => Arc::new(Int64Array::from_iter_values(numbers)),
                }
            }
            (Values::Boolean, _) => {
                Arc::new(BooleanArray::from(BooleanBuffer::collect_bool(count, |_| random.random())))
            }
            (Values::Integer(range), _) => Arc::new(Int64Array::from_iter_values(rows.map(|_| random.sample(range)))),
            (Values::Float(range), _) => {
                let (min, max) = (*range.start(), *range.end());
                // The width of the range may be too large for a double.
                let between = |share: f64| (min * (1.0 - share) + max * share).clamp(min, max);
                Arc::new(Float64Array::from_iter_values(rows.map(|_| between(random.random()))))
            }
            (Values::Decimal(range), data_type) => Arc::new(
                Decimal128Array::from_iter_values(rows.map(|_| random.sample(range))).with_data_type(data_type.clone()),
            ),
            (Values::Sized(lengths), data_type) => sized(lengths, count, *data_type == DataType::Utf8View, random)?,
            (Values::Today(zone), _) => {
                Arc::new(Date32Array::from_value(Utc::now().with_timezone(zone).date_naive().to_epoch_days(), count))
            }
            (Values::TimeOfDay(zone), _) => {
                let millis = (Utc::now().with_timezone(zone).time() - NaiveTime::MIN).num_milliseconds();
                Arc::new(Time32MillisecondArray::from_value(millis as i32, count))
            }
            (Values::Timestamp { most_millis_ago }, _) => {
                let now = Utc::now().timestamp_millis();
                let millis =
                    Int64Array::from_iter_values(rows.map(|_| now - random.random_range(0..=*most_millis_ago)));
                cast(&millis, &DataType::Timestamp(TimeUnit::Millisecond, None))?
            }
            (Values::Array { length, element }, DataType::List(field)) => {
                let offsets = OffsetBuffer::from_repeated_length(*length, count);
                Arc::new(ListArray::try_new(
                    Arc::clone(field),
                    offsets,
                    element.generate(0, length * count, random)?,
                    None,
                )?)
            }
            (Values::Map { length, key, value }, DataType::Map(entry, _))
                if let DataType::Struct(pair) = entry.data_type() =>
            {
                let (keys, offsets) = distinct_keys(&key.generate(0, length * count, random)?, *length, count)?;
                let values = value.generate(0, keys.len(), random)?;
                let entries = StructArray::try_new(pair.clone(), vec![keys, values], None)?;
                Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries, None, false)?)
            }
            (Values::Row(children), DataType::Struct(fields)) => {
                let columns = children.iter().map(|child| child.generate(0, count, random)).collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(fields.clone(), columns, None::<NullBuffer>, count)?)
            }
            (_, data_type) => unreachable!("a field of {data_type} has the values of another type"),
        })
    }
}

/// Random bytes, or as text random hexadecimal digits.
fn sized(lengths: &RangeInclusive<usize>, count: usize, text: bool, random: &mut SmallRng) -> Result<ArrayRef> {
    let offsets = match lengths.clone().into_inner() {
        (shortest, longest) if shortest == longest => OffsetBuffer::<i32>::from_repeated_length(longest, count),
        _ => OffsetBuffer::from_lengths((0..count).map(|_| random.random_range(lengths.clone()))),
    };
    let mut bytes = vec![0; offsets[count] as usize];
    random.fill_bytes(&mut bytes);
    if !text {
        return Ok(Arc::new(BinaryArray::try_new(offsets, bytes.into(), None)?));
    }
    for byte in &mut bytes {
        let digit = *byte & 15;
        *byte = digit + if digit < 10 { b'0' } else { b'a' - 10 };
    }
    Ok(Arc::new(StringArray::try_new(offsets, bytes.into(), None)?))
}

/// Drops the keys that repeat within each of `count` maps of `length` entries.
fn distinct_keys(keys: &ArrayRef, length: usize, count: usize) -> Result<(ArrayRef, OffsetBuffer<i32>)> {
    let converter = RowConverter::new(vec![SortField::new(keys.data_type().clone())])?;
    let encoded = converter.convert_columns(std::slice::from_ref(keys))?;
    let (mut seen, mut kept) = (HashSet::new(), Vec::with_capacity(keys.len()));
    let offsets = OffsetBuffer::from_lengths((0..count).map(|map| {
        seen.clear();
        kept.extend((map * length..(map + 1) * length).map(|entry| seen.insert(encoded.row(entry))));
        seen.len()
    }));
    Ok((filter(keys, &kept.into())?, offsets))
}
