//! Values of any type, and collections of them, as references into the arguments.
//!
//! A function picks and orders [`Item`]s, and one `interleave` for the batch copies them.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::compute::interleave;
use arrow::datatypes::{DataType, Float64Type};
use arrow::row::{RowConverter, Rows, SortField};
use udtf_common::Result;

use super::output::Element;
use super::{Args, Argument, Input, Output};
use crate::expr::arrays::with_one_nan;

/// A value of any type, which may be NULL.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    array: &'a ArrayRef,
    index: usize,
    /// The keys of `array` from the given index on.
    keys: Option<(&'a Rows, usize)>,
}

impl<'a> Item<'a> {
    pub fn is_null(&self) -> bool {
        self.array.data_type().is_null() || self.array.is_null(self.index)
    }

    /// The value, if it is a string.
    pub fn as_str(&self) -> Option<&'a str> {
        self.array.as_string_view_opt().filter(|_| !self.is_null()).map(|strings| strings.value(self.index))
    }

    pub fn as_double(&self) -> Option<f64> {
        self.array.as_primitive_opt::<Float64Type>().filter(|_| !self.is_null()).map(|values| values.value(self.index))
    }

    /// Bytes that compare as the values do, NULL first. Only items from a keyed input have any.
    pub fn key(&self) -> &'a [u8] {
        self.keys.map_or(&[], |(keys, start)| keys.row(self.index - start).data())
    }
}

/// Encodes only the values that `offsets` span, since a sliced array still holds all values of the whole.
fn keys<'a>(argument: &'a Argument, values: &ArrayRef, offsets: &[i32]) -> Result<(&'a Rows, usize)> {
    let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    let rows = converter.convert_columns(&[with_one_nan(&values.slice(start, end - start))])?;
    Ok((argument.keys.get_or_init(|| rows), start))
}

impl<'a> Input<'a> for Item<'a> {
    type Column = (Self, usize);

    fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
        Ok((Self { array: &arguments[0].array, index: 0, keys: None }, arguments[0].mask))
    }

    fn read((first, mask): &Self::Column, row: usize) -> Option<Self> {
        Some(Self { index: row & mask, ..*first })
    }
}

/// An [`Item`] that can be compared.
pub struct KeyedItem<'a>(pub Item<'a>);

impl<'a> Input<'a> for KeyedItem<'a> {
    type Column = (Item<'a>, usize);

    fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
        let (first, mask) = Item::bind(arguments)?;
        Ok((Item { keys: Some(keys(&arguments[0], first.array, &[0, first.array.len() as i32])?), ..first }, mask))
    }

    fn read(column: &Self::Column, row: usize) -> Option<Self> {
        Item::read(column, row).map(Self)
    }
}

/// The elements of an `ARRAY`.
#[derive(Clone)]
pub struct List<'a> {
    first: Item<'a>,
    indices: Range<usize>,
}

impl<'a> Iterator for List<'a> {
    type Item = Item<'a>;

    fn next(&mut self) -> Option<Item<'a>> {
        self.nth(0)
    }

    fn nth(&mut self, n: usize) -> Option<Item<'a>> {
        self.indices.nth(n).map(|index| Item { index, ..self.first })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl ExactSizeIterator for List<'_> {}

pub struct Lists<'a> {
    first: Item<'a>,
    offsets: &'a [i32],
    nulls: Option<&'a NullBuffer>,
    mask: usize,
}

impl<'a> Input<'a> for List<'a> {
    type Column = Lists<'a>;

    fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
        let lists: &ListArray = arguments[0].downcast()?;
        let first = Item { array: lists.values(), index: 0, keys: None };
        Ok(Lists { first, offsets: lists.value_offsets(), nulls: lists.nulls(), mask: arguments[0].mask })
    }

    fn read(&Lists { first, offsets, nulls, mask }: &Self::Column, row: usize) -> Option<Self> {
        let indices = offsets[row & mask] as usize..offsets[(row & mask) + 1] as usize;
        nulls.is_none_or(|nulls| nulls.is_valid(row & mask)).then_some(Self { first, indices })
    }
}

/// A [`List`] whose elements can be compared.
pub struct KeyedList<'a>(pub List<'a>);

impl<'a> Input<'a> for KeyedList<'a> {
    type Column = Lists<'a>;

    fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
        let mut lists = List::bind(arguments)?;
        lists.first.keys = Some(keys(&arguments[0], lists.first.array, lists.offsets)?);
        Ok(lists)
    }

    fn read(column: &Self::Column, row: usize) -> Option<Self> {
        List::read(column, row).map(Self)
    }
}

/// The keys of a `MAP`, which can be compared, and its values.
pub struct Entries<'a> {
    pub keys: List<'a>,
    pub values: List<'a>,
}

impl<'a> Input<'a> for Entries<'a> {
    type Column = (Lists<'a>, Item<'a>);

    fn bind(arguments: &'a [Argument]) -> Result<Self::Column> {
        let maps: &MapArray = arguments[0].downcast()?;
        let first =
            Item { array: maps.keys(), index: 0, keys: Some(keys(&arguments[0], maps.keys(), maps.value_offsets())?) };
        let keys = Lists { first, offsets: maps.value_offsets(), nulls: maps.nulls(), mask: arguments[0].mask };
        Ok((keys, Item { array: maps.values(), index: 0, keys: None }))
    }

    fn read((keys, first): &Self::Column, row: usize) -> Option<Self> {
        let keys = List::read(keys, row)?;
        Some(Self { values: List { first: *first, indices: keys.indices.clone() }, keys })
    }
}

/// The arrays that items come from, and for each item its array and index. Array 0 is a NULL, which `finish` adds.
pub struct Picks<'a> {
    arrays: Vec<&'a ArrayRef>,
    picks: Vec<(usize, usize)>,
}

impl Element for Item<'_> {}

impl<'a> Output for Item<'a> {
    type Builder = Picks<'a>;

    fn builder(args: &Args) -> Self::Builder {
        Picks { arrays: Vec::new(), picks: Vec::with_capacity(args.rows) }
    }

    fn append(self, Picks { arrays, picks }: &mut Self::Builder) -> Result<()> {
        let known = arrays.iter().position(|array| std::ptr::eq(*array, self.array));
        picks.push((known.unwrap_or(arrays.len()) + 1, self.index));
        if known.is_none() {
            arrays.push(self.array);
        }
        Ok(())
    }

    fn append_null(builder: &mut Self::Builder) {
        builder.picks.push((0, 0));
    }

    fn finish(Picks { arrays, picks }: Self::Builder, result: &DataType) -> Result<ArrayRef> {
        let null = new_null_array(result, 1);
        let arrays: Vec<&dyn Array> = [&null].into_iter().chain(arrays).map(AsRef::as_ref).collect();
        Ok(interleave(&arrays, &picks)?)
    }
}
