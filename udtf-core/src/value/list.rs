//! Arrays and maps that borrow the input.

use std::fmt::{self, Debug, Formatter};
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ops::Range;

use super::{ColumnOf, SqlValue};
use crate::read::Broadcast;

/// An `ARRAY` argument, or the arguments of a variadic parameter. It is `Copy`, and reads its elements in place.
///
/// Write it as `List<'_, T>`. The last type parameter is derived from `T`, and exists only to keep the type covariant.
pub struct List<'a, T: SqlValue, C = ColumnOf<T>> {
    elements: Elements<'a, C>,
    start: usize,
    end: usize,
    element: PhantomData<fn() -> T>,
}

enum Elements<'a, C> {
    Array(&'a C),
    Arguments { columns: &'a [Broadcast<C>], row: usize },
}

impl<'a, T: SqlValue> List<'a, T> {
    #[inline(always)]
    pub(crate) fn from_array(column: &'a ColumnOf<T>, range: Range<usize>) -> Self {
        Self { elements: Elements::Array(column), start: range.start, end: range.end, element: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn from_arguments(columns: &'a [Broadcast<ColumnOf<T>>], row: usize) -> Self {
        Self { elements: Elements::Arguments { columns, row }, start: 0, end: columns.len(), element: PhantomData }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.end - self.start
    }

    /// Returns true if the length is zero.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// Returns the element at the zero-based `index`, or `None` if it is out of bounds.
    #[inline]
    pub fn get(&self, index: usize) -> Option<T::At<'a>> {
        (index < self.len()).then(|| self.read(self.start + index))
    }

    /// Returns an iterator over the elements.
    #[inline]
    pub fn iter(&self) -> ListIter<'a, T> {
        ListIter(*self)
    }

    #[inline(always)]
    fn read(&self, position: usize) -> T::At<'a> {
        match self.elements {
            Elements::Array(column) => T::read(column, position),
            Elements::Arguments { columns, row } => T::read(&columns[position].column, columns[position].index(row)),
        }
    }
}

/// An iterator over the elements of a [`List`].
pub struct ListIter<'a, T: SqlValue, C = ColumnOf<T>>(List<'a, T, C>);

impl<'a, T: SqlValue> Iterator for ListIter<'a, T> {
    type Item = T::At<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.0.start >= self.0.end {
            return None;
        }
        self.0.start += 1;
        Some(self.0.read(self.0.start - 1))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        self.0.start += skipped.min(self.0.len());
        self.next()
    }
}

impl<T: SqlValue> DoubleEndedIterator for ListIter<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| {
            self.0.end -= 1;
            self.0.read(self.0.end)
        })
    }
}

impl<T: SqlValue> ExactSizeIterator for ListIter<'_, T> {}
impl<T: SqlValue> FusedIterator for ListIter<'_, T> {}

impl<T: SqlValue> Clone for ListIter<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

/// A `MAP` argument. It is `Copy`, and reads its entries in place. Write it as `Map<'_, K, V>`.
pub struct Map<'a, K: SqlValue, V: SqlValue, KC = ColumnOf<K>, VC = ColumnOf<V>> {
    pub(crate) keys: List<'a, K, KC>,
    pub(crate) values: List<'a, V, VC>,
}

/// An iterator over the entries of a [`Map`].
pub type MapIter<'a, K, V> = std::iter::Zip<ListIter<'a, K>, ListIter<'a, V>>;

impl<'a, K: SqlValue, V: SqlValue> Map<'a, K, V> {
    /// The number of entries.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Returns true if the length is zero.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Returns the value of the last entry whose key equals `key`. This is a linear search.
    pub fn get<Q>(&self, key: Q) -> Option<V::At<'a>>
    where
        K::At<'a>: PartialEq<Q>,
    {
        self.values.get(self.keys.iter().rposition(|candidate| candidate == key)?)
    }

    /// The keys, in the order of the entries.
    pub fn keys(&self) -> ListIter<'a, K> {
        self.keys.iter()
    }

    /// The values, in the order of the entries.
    pub fn values(&self) -> ListIter<'a, V> {
        self.values.iter()
    }

    /// Returns an iterator over the key-value pairs.
    #[inline]
    pub fn iter(&self) -> MapIter<'a, K, V> {
        self.keys().zip(self.values())
    }
}

// Implemented manually, because a derive would require `T: Copy`.
macro_rules! impl_copy {
    ($([$($generics:tt)*] $view:ty),*) => {$(
        impl<$($generics)*> Copy for $view {}

        impl<$($generics)*> Clone for $view {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}
impl_copy!([C] Elements<'_, C>, [T: SqlValue] List<'_, T>, [K: SqlValue, V: SqlValue] Map<'_, K, V>);

macro_rules! impl_into_iterator {
    ($([$($generics:tt)*] $view:ty => $iterator:ty),*) => {$(
        impl<'a, $($generics)*> IntoIterator for $view {
            type Item = <$iterator as Iterator>::Item;
            type IntoIter = $iterator;

            #[inline(always)]
            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }
    )*};
}
impl_into_iterator!(
    [T: SqlValue] List<'a, T> => ListIter<'a, T>,
    [T: SqlValue] &List<'a, T> => ListIter<'a, T>,
    [K: SqlValue, V: SqlValue] Map<'a, K, V> => MapIter<'a, K, V>,
    [K: SqlValue, V: SqlValue] &Map<'a, K, V> => MapIter<'a, K, V>
);

impl<'a, T: SqlValue<At<'a>: Debug>> Debug for List<'a, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

impl<'a, K: SqlValue<At<'a>: Debug>, V: SqlValue<At<'a>: Debug>> Debug for Map<'a, K, V> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}
