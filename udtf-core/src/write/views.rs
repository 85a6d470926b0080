//! Strings and bytes as Arrow views. A value that points into the input is not copied.
#![expect(unsafe_code)]

use std::hint::select_unpredictable;
use std::marker::PhantomData;
use std::sync::Arc;

use arrow_array::types::ByteViewType;
use arrow_array::{ArrayRef, GenericByteViewArray};
use arrow_buffer::{Buffer, NullBuffer};
use udtf_types::TypeKind;

use super::scalars::impl_vector_methods;
use super::{WriteContext, Writer, take_buffer};
use crate::text::load_short;

/// The maximum length of a value that is stored inline in its view.
const MAX_INLINE_LENGTH: usize = arrow_data::MAX_INLINE_VIEW_LEN as usize;
/// Arrow's lengths and offsets are signed 32-bit numbers.
const MAX_BUFFER_BYTES: usize = i32::MAX as usize;
/// A chunk copies its strings if it would otherwise retain more than this many mostly unused input bytes for each row.
const MAX_RETAINED_BYTES_PER_ROW: usize = 1024;

/// For each length, the masks of the valid bits in a value's first four and next eight bytes.
const MASKS: [(u64, u64); MAX_INLINE_LENGTH + 1] = {
    let mut masks = [(0, 0); MAX_INLINE_LENGTH + 1];
    let mut length = 0;
    while length <= MAX_INLINE_LENGTH {
        let bits = (1_u128 << (8 * length)) - 1;
        masks[length] = (bits as u32 as u64, (bits >> 32) as u64);
        length += 1;
    }
    masks
};

/// Builds `STRING` or `BYTES`.
///
/// Invariant: each view in `values` refers to a valid `T::Native` in the data buffers `copied` (index 0) and `shared`
/// (from index 1). `window` is empty or describes a buffer in `shared`.
pub struct ViewWriter<T> {
    values: Vec<u128>,
    window: Window,
    copied: Vec<u8>,
    shared: Vec<Buffer>,
    /// For each input buffer, its data buffer index in the output, or 0 if it is not shared yet.
    buffer_indices: Vec<u32>,
    native: PhantomData<T>,
}

/// The input buffer that the last value came from.
#[derive(Clone, Copy)]
struct Window {
    start: *const u8,
    length: usize,
    /// At least [`MAX_INLINE_LENGTH`] bytes are readable from any offset below this.
    offset_limit: usize,
    buffer_index: u32,
}

impl Window {
    const EMPTY: Self = Self { start: std::ptr::null(), length: 0, offset_limit: 0, buffer_index: 0 };

    fn new(buffer: &Buffer, buffer_index: u32) -> Self {
        Self {
            start: buffer.as_ptr(),
            length: buffer.len(),
            offset_limit: buffer.len().saturating_sub(MAX_INLINE_LENGTH - 1),
            buffer_index,
        }
    }

    /// Returns the offset of `value` in the window's buffer, or `None` if it is not entirely inside the window.
    #[inline(always)]
    fn find_offset(&self, value: &[u8]) -> Option<usize> {
        let offset = value.as_ptr().addr().wrapping_sub(self.start.addr());
        (offset < self.offset_limit && offset + value.len() <= self.length).then_some(offset)
    }

    /// Builds the view of `value` without branching on its length, since mixed lengths make that branch unpredictable.
    ///
    /// # Safety
    /// The window's buffer must be alive.
    #[inline(always)]
    unsafe fn build_view(&self, value: &[u8]) -> Option<u128> {
        let offset = self.find_offset(value)?;
        // SAFETY: `offset < offset_limit` leaves twelve bytes of the buffer, which is alive and never changes.
        let (head, tail) = unsafe {
            let data = self.start.add(offset);
            (
                u32::from_le_bytes(data.cast::<[u8; 4]>().read()),
                u64::from_le_bytes(data.add(4).cast::<[u8; 8]>().read()),
            )
        };
        let (head_mask, tail_mask) = MASKS[value.len().min(MAX_INLINE_LENGTH)];
        let low = value.len() as u64 | (u64::from(head) & head_mask) << 32;
        let location = u64::from(self.buffer_index) | (offset as u64) << 32;
        let high = select_unpredictable(value.len() <= MAX_INLINE_LENGTH, tail & tail_mask, location);
        Some(u128::from(low) | u128::from(high) << 64)
    }
}

impl<T: ByteViewType> ViewWriter<T> {
    #[inline(always)]
    pub(crate) fn push(&mut self, value: &T::Native, context: &mut WriteContext) {
        let bytes: &[u8] = value.as_ref();
        // SAFETY: `shared` holds the window's buffer.
        match unsafe { self.window.build_view(bytes) } {
            Some(view) => self.values.push(view),
            None => self.push_outside_window(bytes, context),
        }
    }

    #[inline(never)]
    fn push_outside_window(&mut self, value: &[u8], context: &mut WriteContext) {
        let view = match self.share_input_buffer(value, &context.input_buffers) {
            Some(view) => view,
            None if value.len() <= MAX_INLINE_LENGTH => value.len() as u128 | load_short(value) << 32,
            None if self.copied.len() + value.len() > MAX_BUFFER_BYTES => {
                return context.fail("the strings of one output row are longer than 2 GiB");
            }
            None => {
                let offset = self.copied.len() as u128;
                self.copied.extend_from_slice(value);
                context.add_bytes(value.len());
                value.len() as u128 | load_short(&value[..4]) << 32 | offset << 96
            }
        };
        self.values.push(view);
    }

    /// Moves the window to the input buffer that holds `value`, if there is one.
    #[inline]
    fn share_input_buffer(&mut self, value: &[u8], input_buffers: &[Buffer]) -> Option<u128> {
        let index = input_buffers.partition_point(|buffer| buffer.as_ptr() <= value.as_ptr()).checked_sub(1)?;
        let buffer = &input_buffers[index];
        Window::new(buffer, 0).find_offset(value).filter(|_| buffer.len() <= MAX_BUFFER_BYTES)?;
        self.buffer_indices.resize(input_buffers.len(), 0);
        if self.buffer_indices[index] == 0 {
            self.shared.push(buffer.clone());
            self.buffer_indices[index] = self.shared.len() as u32;
        }
        let buffer_index = self.buffer_indices[index];
        self.window = Window::new(&self.shared[buffer_index as usize - 1], buffer_index);
        // SAFETY: `shared` holds the window's buffer.
        unsafe { self.window.build_view(value) }
    }
}

impl<T: ByteViewType> Writer for ViewWriter<T> {
    impl_vector_methods!();

    fn new(_: &TypeKind, _: &str) -> Self {
        let (values, copied, shared, buffer_indices) = Default::default();
        Self { values, window: Window::EMPTY, copied, shared, buffer_indices, native: PhantomData }
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        self.window = Window::EMPTY;
        self.buffer_indices.clear();
        let views = take_buffer(&mut self.values);
        let retained_bytes: usize = self.shared.iter().map(Buffer::len).sum();
        let mut buffers = vec![take_buffer(&mut self.copied).into_inner()];
        buffers.append(&mut self.shared);
        // Comparing and hashing are faster on an array without buffers.
        if views.iter().all(|view| *view as u32 as usize <= MAX_INLINE_LENGTH) {
            buffers.clear();
        }
        let sparse = !buffers.is_empty() && retained_bytes > views.len() * MAX_RETAINED_BYTES_PER_ROW;
        // SAFETY: the invariant of `ViewWriter`. The buffers are dropped only when no view refers to one.
        let array = unsafe { GenericByteViewArray::<T>::new_unchecked(views, buffers, nulls) };
        Arc::new(if sparse && array.total_buffer_bytes_used() < retained_bytes / 8 { array.gc() } else { array })
    }
}
