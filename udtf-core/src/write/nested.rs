use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef};
use udtf_types::{RowField, TypeKind};

use super::{Sink, WriteContext, Writer};
use crate::schema;

/// The estimated size of one nested element, counted towards the chunk's byte limit. It is the size of a view.
const ELEMENT_BYTES: usize = 16;

/// Builds the offsets of a list or map array.
struct OffsetBuilder {
    offsets: Vec<i32>,
    element: FieldRef,
}

impl OffsetBuilder {
    fn new(kind: &TypeKind) -> Self {
        let (DataType::List(element) | DataType::Map(element, _)) = schema::arrow_type(kind) else {
            unreachable!("{kind} is not a collection")
        };
        Self { offsets: vec![0], element }
    }

    #[inline]
    fn last(&self) -> i32 {
        self.offsets[self.offsets.len() - 1]
    }

    #[inline]
    fn push(&mut self, elements: usize, context: &mut WriteContext) {
        context.add_bytes((elements - self.last() as usize) * ELEMENT_BYTES);
        match i32::try_from(elements) {
            Ok(end) => self.offsets.push(end),
            Err(_) => context.fail("one output row holds more than 2^31 elements"),
        }
    }

    /// Keeps the first `length` lists, and returns the number of remaining child elements.
    fn truncate(&mut self, length: usize) -> usize {
        self.offsets.truncate(length + 1);
        self.last() as usize
    }

    fn finish(&mut self) -> OffsetBuffer<i32> {
        OffsetBuffer::new(std::mem::replace(&mut self.offsets, vec![0]).into())
    }
}

/// Implements the [`Writer`] methods that only use `offset_builder`.
macro_rules! impl_offset_methods {
    () => {
        #[inline]
        fn count(&self) -> usize {
            self.offset_builder.offsets.len() - 1
        }

        fn reserve(&mut self, additional: usize) {
            self.offset_builder.offsets.reserve(additional);
        }

        #[inline]
        fn push_placeholder(&mut self) {
            self.offset_builder.offsets.push(self.offset_builder.last());
        }
    };
}

/// Builds `ARRAY`.
pub struct ListWriter<E> {
    offset_builder: OffsetBuilder,
    pub(crate) elements: Sink<E>,
}

impl<E: Writer> ListWriter<E> {
    /// Completes an array value from the elements written since the previous one.
    #[inline]
    pub(crate) fn end_value(&mut self, context: &mut WriteContext) {
        self.offset_builder.push(self.elements.values.count(), context);
    }
}

impl<E: Writer> Writer for ListWriter<E> {
    impl_offset_methods!();

    fn new(kind: &TypeKind, column: &str) -> Self {
        let TypeKind::Array(element) = kind else { unreachable!("{kind} is not an ARRAY") };
        Self { offset_builder: OffsetBuilder::new(kind), elements: Sink::new(element, column, true) }
    }

    fn truncate(&mut self, length: usize) {
        self.elements.truncate(self.offset_builder.truncate(length));
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        Arc::new(ListArray::new(
            self.offset_builder.element.clone(),
            self.offset_builder.finish(),
            self.elements.finish(),
            nulls,
        ))
    }
}

/// Builds `MAP`.
pub struct MapWriter<K, V> {
    offset_builder: OffsetBuilder,
    pub(crate) keys: Sink<K>,
    pub(crate) values: Sink<V>,
}

impl<K: Writer, V: Writer> MapWriter<K, V> {
    /// Completes a map value from the entries written since the previous one.
    #[inline]
    pub(crate) fn end_value(&mut self, context: &mut WriteContext) {
        self.offset_builder.push(self.keys.values.count(), context);
    }
}

impl<K: Writer, V: Writer> Writer for MapWriter<K, V> {
    impl_offset_methods!();

    fn new(kind: &TypeKind, column: &str) -> Self {
        let TypeKind::Map(key, value) = kind else { unreachable!("{kind} is not a MAP") };
        Self {
            offset_builder: OffsetBuilder::new(kind),
            keys: Sink::new(key, column, true),
            values: Sink::new(value, column, true),
        }
    }

    fn truncate(&mut self, length: usize) {
        let entries = self.offset_builder.truncate(length);
        self.keys.truncate(entries);
        self.values.truncate(entries);
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        let entry = self.offset_builder.element.clone();
        let DataType::Struct(fields) = entry.data_type() else { unreachable!("a map's entries are structs") };
        let entries = StructArray::new(fields.clone(), vec![self.keys.finish(), self.values.finish()], None);
        Arc::new(MapArray::new(entry, self.offset_builder.finish(), entries, nulls, false))
    }
}

/// The sinks of a row, as the type-level list `(first, (second, ()))`. Only projected sinks produce columns.
pub trait FieldSinks: 'static {
    /// Creates the sinks for `fields[index..]`.
    fn build(fields: &[RowField], index: usize, parent: Option<&str>, is_projected: &dyn Fn(usize) -> bool) -> Self
    where
        Self: Sized;
    /// See [`Writer::reserve`].
    fn reserve(&mut self, additional: usize);
    /// Appends a NULL to each sink.
    fn push_placeholder(&mut self);
    /// See [`Writer::truncate`].
    fn truncate(&mut self, length: usize);
    /// Appends the array of each projected sink to `columns`, and resets the sink.
    fn finish(&mut self, columns: &mut Vec<ArrayRef>);
}

impl FieldSinks for () {
    fn build(_: &[RowField], _: usize, _: Option<&str>, _: &dyn Fn(usize) -> bool) {}
    fn reserve(&mut self, _: usize) {}
    fn push_placeholder(&mut self) {}
    fn truncate(&mut self, _: usize) {}
    fn finish(&mut self, _: &mut Vec<ArrayRef>) {}
}

impl<W: Writer, Rest: FieldSinks> FieldSinks for (Sink<W>, Rest) {
    fn build(fields: &[RowField], index: usize, parent: Option<&str>, is_projected: &dyn Fn(usize) -> bool) -> Self {
        let RowField { name, ty, .. } = &fields[index];
        let column = parent.map_or_else(|| name.clone(), |parent| format!("{parent}.{name}"));
        (Sink::new(ty, &column, is_projected(index)), Rest::build(fields, index + 1, parent, is_projected))
    }

    fn reserve(&mut self, additional: usize) {
        if self.0.is_projected {
            self.0.values.reserve(additional);
        }
        self.1.reserve(additional);
    }

    fn push_placeholder(&mut self) {
        self.0.push_placeholder();
        self.1.push_placeholder();
    }

    fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
        self.1.truncate(length);
    }

    fn finish(&mut self, columns: &mut Vec<ArrayRef>) {
        if self.0.is_projected {
            columns.push(self.0.finish());
        }
        self.1.finish(columns);
    }
}
