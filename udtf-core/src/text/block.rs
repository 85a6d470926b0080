//! Computes bit masks over up to 64 bytes of text, without reading past its end.

use wide::{i8x16, u8x16};

pub(super) const BLOCK_SIZE: usize = 64;
const LANES: usize = 16;

/// A block of text that starts at `position`. Bit `i` of a mask corresponds to the byte at `position + i`.
pub(super) struct Block {
    /// Near the end of the text the vectors overlap, which avoids a loop with an unpredictable trip count.
    vectors: [u8x16; BLOCK_SIZE / LANES],
    offsets: [usize; BLOCK_SIZE / LANES],
    /// The number of bytes by which the first vector starts before `position`.
    leading_bytes: usize,
    valid_mask: u64,
}

impl Block {
    #[inline(always)]
    pub(super) fn load(text: &[u8], position: usize) -> Self {
        let Some(last) = text.len().checked_sub(LANES) else {
            let vectors = [u8x16::from_array(load_short(text).to_le_bytes()); _];
            return Self { vectors, offsets: [0; _], leading_bytes: position, valid_mask: (1 << text.len()) - 1 };
        };
        let first = position.min(last);
        let start = |index: usize| (first + index * LANES).min(last);
        let vector =
            |index| u8x16::from_array(*text[start(index)..].first_chunk().expect("`last` leaves a whole vector"));
        Self {
            vectors: [vector(0), vector(1), vector(2), vector(3)],
            offsets: [0, start(1) - first, start(2) - first, start(3) - first],
            leading_bytes: position - first,
            valid_mask: u64::MAX,
        }
    }

    #[inline(always)]
    pub(super) fn find_byte(&self, byte: u8) -> u64 {
        self.compute_mask(|vector| vector.simd_eq(u8x16::splat(byte)).to_bitmask())
    }

    /// Returns the mask of UTF-8 continuation bytes (`10xxxxxx`).
    #[inline(always)]
    pub(super) fn find_continuation_bytes(&self) -> u64 {
        self.compute_mask(|vector| wide::bytemuck::cast::<_, i8x16>(vector).simd_lt(i8x16::splat(-64)).to_bitmask())
    }

    #[inline(always)]
    pub(super) fn is_ascii(&self) -> bool {
        let [a, b, c, d] = self.vectors;
        wide::bytemuck::cast::<_, i8x16>(a | b | c | d).simd_lt(i8x16::splat(0)).to_bitmask() == 0
    }

    #[inline(always)]
    fn compute_mask(&self, predicate: impl Fn(u8x16) -> u32) -> u64 {
        let part = |index: usize| u64::from(predicate(self.vectors[index])) << self.offsets[index];
        ((part(0) | part(1) | part(2) | part(3)) & self.valid_mask) >> self.leading_bytes
    }
}

/// Loads fewer than 16 `bytes` as a little-endian integer with overlapping loads. A copy would stall the next load.
#[inline(always)]
pub(crate) fn load_short(bytes: &[u8]) -> u128 {
    let length = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let high = u64::from_le_bytes(*last) >> 8 >> (8 * (15 - length));
        u128::from(u64::from_le_bytes(*first)) | u128::from(high) << 64
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (length - 4))).into()
    } else if length > 0 {
        let byte = |index: usize| u32::from(bytes[index]) << (8 * index);
        (byte(0) | byte(length / 2) | byte(length - 1)).into()
    } else {
        0
    }
}
