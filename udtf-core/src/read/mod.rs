//! Reads arguments. All work that depends on the Arrow encoding is done once for each batch, in [`Reader::new`].

mod bytes;
mod converted;
mod nested;
mod numbers;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt64Array, downcast_run_array, new_null_array};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;
pub use bytes::BytesReader;
pub use converted::ConvertingReader;
pub use nested::{FieldColumns, ListReader, MapReader, Offsets, StructReader};
pub use numbers::{BooleanReader, NumberReader};
use udtf_types::TypeKind;

use crate::{Error, Result, schema};

/// A reader for the values of one SQL type.
pub trait Reader: Sized + 'static {
    /// Prepares `array` to be read as `kind`, and appends its string data buffers to `input_buffers`.
    fn new(array: &ArrayRef, kind: &TypeKind, input_buffers: &mut Vec<Buffer>) -> Result<Self>;
}

/// A reader for a non-nested type.
pub trait ScalarReader {
    /// The Rust type of one value.
    type Item<'a>
    where
        Self: 'a;

    /// Returns the value at `index`. The result is unspecified if that value is NULL or fails [`Self::check_value`].
    fn get(&self, index: usize) -> Self::Item<'_>;

    /// Returns true if every value passes [`Self::check_value`].
    fn is_all_valid(&self) -> bool {
        true
    }

    /// Returns an error if the value at `index` is out of range for the parameter's type.
    fn check_value(&self, _index: usize) -> Result<()> {
        Ok(())
    }
}

/// A reader together with its null bitmap.
pub struct Column<R> {
    nulls: Option<NullBuffer>,
    /// The reader for the non-NULL values.
    pub values: R,
}

impl<R: Reader> Column<R> {
    pub(crate) fn new(array: &ArrayRef, kind: &TypeKind, input_buffers: &mut Vec<Buffer>) -> Result<Self> {
        let array = decode_array(array, kind)?;
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        Ok(Self { nulls, values: R::new(&array, kind, input_buffers)? })
    }
}

impl<R> Column<R> {
    #[inline(always)]
    pub(crate) fn is_null(&self, index: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(index))
    }

    pub(crate) fn has_nulls(&self) -> bool {
        self.nulls.is_some()
    }
}

/// An argument column. For a constant, `mask` maps every row to index 0.
pub struct Broadcast<C> {
    pub(crate) column: C,
    mask: usize,
}

impl<C> Broadcast<C> {
    pub(crate) fn new(column: C, constant: bool) -> Self {
        Self { column, mask: if constant { 0 } else { usize::MAX } }
    }

    #[inline(always)]
    pub(crate) fn index(&self, row: usize) -> usize {
        row & self.mask
    }
}

/// Decodes a dictionary or run-end encoded `array`, and converts an untyped NULL array to the type `kind`.
pub(crate) fn decode_array(array: &ArrayRef, kind: &TypeKind) -> Result<ArrayRef> {
    let unpack = |values: &ArrayRef, indices: &dyn Array| {
        decode_array(&take(&bytes::convert_to_views(values), indices, None)?, kind)
    };
    let encoded = array.as_ref();
    downcast_run_array! {
        encoded => {
            let indices: UInt64Array = (0..encoded.len()).map(|row| encoded.get_physical_index(row) as u64).collect();
            unpack(encoded.values(), &indices)
        },
        DataType::Dictionary(..) => unpack(array.as_any_dictionary().values(), array.as_any_dictionary().keys()),
        DataType::Null => Ok(new_null_array(&schema::arrow_type(kind), array.len())),
        _ => Ok(array.clone())
    }
}

pub(crate) fn build_unsupported_type_error(array: &ArrayRef) -> Error {
    format!("the Arrow type {} cannot be read as this SQL type", array.data_type()).into()
}
