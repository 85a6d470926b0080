//! The Rust types for `ARRAY` and `MAP`.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::layout::Layout;
use super::sql::{ARRAY, Base, MAP, NeverNull, Sql};
use super::{ColumnOf, IntoValue, List, Map, SqlValue, impl_single_column_row};
use crate::Result;
use crate::write::{Sink, WriteContext};

impl<T: SqlValue> SqlValue for List<'_, T> {
    type At<'a> = List<'a, T>;
    type Sql = ARRAY<T::Sql>;
    const LAYOUT: Layout = Layout::Array(&T::LAYOUT);

    fn is_all_valid(column: &ColumnOf<Self>) -> bool {
        T::is_all_valid_nested(&column.values.elements)
    }

    fn check_value(column: &ColumnOf<Self>, index: usize) -> Result<()> {
        let lists = &column.values;
        lists.offsets.range(index).try_for_each(|element| T::check_nested_value(&lists.elements, element, "an element"))
    }

    #[inline(always)]
    fn read<'a>(column: &'a ColumnOf<Self>, index: usize) -> Self::At<'a> {
        List::from_array(&column.values.elements, column.values.offsets.range(index))
    }
}

impl<K: SqlValue, V: SqlValue> SqlValue for Map<'_, K, V> {
    type At<'a> = Map<'a, K, V>;
    type Sql = MAP<K::Sql, V::Sql>;
    const LAYOUT: Layout = Layout::Map(&K::LAYOUT, &V::LAYOUT);

    fn is_all_valid(column: &ColumnOf<Self>) -> bool {
        K::is_all_valid_nested(&column.values.keys) && V::is_all_valid_nested(&column.values.values)
    }

    fn check_value(column: &ColumnOf<Self>, index: usize) -> Result<()> {
        let maps = &column.values;
        maps.offsets.range(index).try_for_each(|entry| {
            K::check_nested_value(&maps.keys, entry, "a map's key")?;
            V::check_nested_value(&maps.values, entry, "a map's value")
        })
    }

    #[inline(always)]
    fn read<'a>(column: &'a ColumnOf<Self>, index: usize) -> Self::At<'a> {
        let (maps, entries) = (&column.values, column.values.offsets.range(index));
        Map { keys: List::from_array(&maps.keys, entries.clone()), values: List::from_array(&maps.values, entries) }
    }
}

/// Implements `SqlValue` for an owned collection by collecting the corresponding borrowed type.
macro_rules! impl_owned_collections {
    ($([$($generics:tt)*] $owned:ty, $at:ty, from $borrowed:ty $(, where $($bound:path)|*)?;)*) => {$(
        impl<$($generics)*> SqlValue for $owned $(where $(for<'a> K::At<'a>: $bound),*)? {
            type At<'a> = $at;
            type Sql = <$borrowed as SqlValue>::Sql;
            const LAYOUT: Layout = <$borrowed>::LAYOUT;

            fn is_all_valid(column: &ColumnOf<Self>) -> bool {
                <$borrowed>::is_all_valid(column)
            }

            fn check_value(column: &ColumnOf<Self>, index: usize) -> Result<()> {
                <$borrowed>::check_value(column, index)
            }

            fn read<'a>(column: &'a ColumnOf<Self>, index: usize) -> Self::At<'a> {
                <$borrowed>::read(column, index).into_iter().collect()
            }
        }
    )*};
}

impl_owned_collections! {
    [T: SqlValue] Vec<T>, Vec<T::At<'a>>, from List<'static, T>;
    [K: SqlValue, V: SqlValue] BTreeMap<K, V>, BTreeMap<K::At<'a>, V::At<'a>>, from Map<'static, K, V>, where Ord;
    [K: SqlValue, V: SqlValue, H: BuildHasher + Default]
        HashMap<K, V, H>, HashMap<K::At<'a>, V::At<'a>, H>, from Map<'static, K, V>, where Hash | Eq;
}

macro_rules! impl_array_outputs {
    ($([$($generics:tt)*] $sequence:ty: $element:ty),*) => {$(
        impl<$($generics)* E: Sql, N> IntoValue<ARRAY<E>, N> for $sequence
        where
            $element: IntoValue<E::Base, E::Nulls>,
        {
            #[inline]
            fn write(&self, sink: &mut Sink<<ARRAY<E> as Base>::Writer>, context: &mut WriteContext) {
                for element in self.iter() {
                    sink.values.elements.write_value::<E::Base, E::Nulls, $element>(std::borrow::Borrow::borrow(&element), context);
                }
                sink.values.end_value(context);
            }
        }

        impl_single_column_row!([$($generics)*] $sequence);
    )*};
}
impl_array_outputs!([T,] [T]: T, [T,] Vec<T>: T, [T, const LENGTH: usize,] [T; LENGTH]: T, ['a, T: SqlValue,] List<'a, T>: T::At<'a>);

macro_rules! impl_map_outputs {
    ($([$($generics:tt)*] $entries:ty: $key:ty, $value:ty;)*) => {$(
        impl<$($generics)* KeySql: Sql, ValueSql: Sql, N> IntoValue<MAP<KeySql, ValueSql>, N> for $entries
        where
            $key: IntoValue<KeySql::Base, NeverNull>,
            $value: IntoValue<ValueSql::Base, ValueSql::Nulls>,
        {
            #[inline]
            fn write(&self, sink: &mut Sink<<MAP<KeySql, ValueSql> as Base>::Writer>, context: &mut WriteContext) {
                for (key, value) in self.iter() {
                    <$key>::write(std::borrow::Borrow::borrow(&key), &mut sink.values.keys, context);
                    <$value>::write(std::borrow::Borrow::borrow(&value), &mut sink.values.values, context);
                }
                sink.values.end_value(context);
            }
        }
    )*};
}

impl_map_outputs! {
    [K, V, H,] HashMap<K, V, H>: K, V;
    [K, V,] BTreeMap<K, V>: K, V;
    ['a, K: SqlValue, V: SqlValue,] Map<'a, K, V>: K::At<'a>, V::At<'a>;
    [K, V,] [(K, V)]: K, V;
    [K, V,] Vec<(K, V)>: K, V;
    [K, V, const LENGTH: usize,] [(K, V); LENGTH]: K, V;
}

impl_single_column_row!([K, V, H,] HashMap<K, V, H>, [K, V,] BTreeMap<K, V>, ['a, K: SqlValue, V: SqlValue,] Map<'a, K, V>);
