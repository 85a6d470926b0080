//! Reads strings and bytes without copying, from Arrow's offset and view layouts.
#![expect(unsafe_code)]

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray, BinaryViewArray, StringViewArray};
use arrow_buffer::Buffer;
use arrow_data::MAX_INLINE_VIEW_LEN;
use arrow_schema::DataType;
use udtf_types::TypeKind;

use super::{Reader, ScalarReader, build_unsupported_type_error};
use crate::Result;

/// Reads `STRING` if `TEXT` is true, in which case every value is UTF-8. Otherwise it reads `BYTES`.
pub struct BytesReader<const TEXT: bool>(Encoding);

enum Encoding {
    Offsets(BinaryArray),
    /// `buffer_addresses` has the address of each data buffer and a trailing sentinel, so that it is never empty.
    Views {
        array: BinaryViewArray,
        buffer_addresses: Vec<*const u8>,
    },
}

impl<const TEXT: bool> Reader for BytesReader<TEXT> {
    fn new(array: &ArrayRef, _: &TypeKind, input_buffers: &mut Vec<Buffer>) -> Result<Self> {
        let encoding = match (TEXT, array.data_type()) {
            (true, DataType::Utf8) => Encoding::Offsets(array.as_string::<i32>().clone().into()),
            (false, DataType::Binary) => Encoding::Offsets(array.as_binary::<i32>().clone()),
            (true, DataType::Utf8View) => Encoding::from_views(array.as_string_view().clone().to_binary_view()),
            (false, DataType::BinaryView) => Encoding::from_views(array.as_binary_view().clone()),
            (true, DataType::LargeUtf8) | (false, DataType::LargeBinary | DataType::FixedSizeBinary(_)) => {
                return <Self as Reader>::new(&convert_to_views(array), &TypeKind::Null, input_buffers);
            }
            _ => return Err(build_unsupported_type_error(array)),
        };
        match &encoding {
            Encoding::Offsets(array) => input_buffers.push(array.values().clone()),
            Encoding::Views { array, .. } => input_buffers.extend_from_slice(array.data_buffers()),
        }
        Ok(Self(encoding))
    }
}

impl Encoding {
    fn from_views(array: BinaryViewArray) -> Self {
        let buffer_addresses = array.data_buffers().iter().map(Buffer::as_ptr).chain([std::ptr::null()]).collect();
        Self::Views { array, buffer_addresses }
    }

    #[inline(always)]
    fn get(&self, index: usize) -> &[u8] {
        match self {
            Self::Offsets(array) => array.value(index),
            // Arrow's accessor branches on the length, and mixed lengths make that branch unpredictable.
            Self::Views { array, buffer_addresses } => {
                let view = &array.views()[index];
                let (length, buffer, offset) = (*view as u32, (*view >> 64) as u32, (*view >> 96) as u32);
                let inline = length <= MAX_INLINE_VIEW_LEN;
                // An inline view stores data in place of the buffer index, so clamp it. A select would compile to a
                // branch.
                let start = buffer_addresses[(buffer as usize).min(buffer_addresses.len() - 1)];
                let inline_data = std::ptr::from_ref(view).cast::<u8>().wrapping_add(4);
                let data = select_unpredictable(inline, inline_data, start.wrapping_add(offset as usize));
                // SAFETY: a short value lies in its view after the length, and a long one at its offset in its
                // buffer. `array` keeps both alive and unchanged for as long as `self` is borrowed.
                unsafe { std::slice::from_raw_parts(data, length as usize) }
            }
        }
    }
}

impl ScalarReader for BytesReader<false> {
    type Item<'a> = &'a [u8];

    #[inline(always)]
    fn get(&self, index: usize) -> &[u8] {
        self.0.get(index)
    }
}

impl ScalarReader for BytesReader<true> {
    type Item<'a> = &'a str;

    #[inline(always)]
    fn get(&self, index: usize) -> &str {
        // SAFETY: with `TEXT`, `new` takes only Arrow's string arrays, each element of which is UTF-8.
        unsafe { std::str::from_utf8_unchecked(self.0.get(index)) }
    }
}

/// Converts a string or binary `array` to views, which are cheap to duplicate. Other arrays are returned unchanged.
pub(super) fn convert_to_views(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Utf8 => Arc::new(StringViewArray::from(array.as_string::<i32>())),
        DataType::LargeUtf8 => Arc::new(StringViewArray::from(array.as_string::<i64>())),
        DataType::Binary => Arc::new(BinaryViewArray::from(array.as_binary::<i32>())),
        DataType::LargeBinary => Arc::new(BinaryViewArray::from(array.as_binary::<i64>())),
        DataType::FixedSizeBinary(_) => Arc::new(array.as_fixed_size_binary().iter().collect::<BinaryViewArray>()),
        _ => array.clone(),
    }
}
