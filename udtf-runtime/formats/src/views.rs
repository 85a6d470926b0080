//! Builds string and binary columns that point into the block they were read from.

use std::marker::PhantomData;

use arrow::array::{GenericByteViewArray, make_view};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::ByteViewType;

/// The longest value that a view holds in itself.
const INLINE: usize = 12;

pub struct Views<T> {
    views: Vec<u128>,
    block: Buffer,
    /// The values that are not in the block as they stand, such as those with escapes.
    copies: Vec<u8>,
    values: PhantomData<T>,
}

impl<T: ByteViewType> Views<T> {
    pub fn new(block: &Buffer, capacity: usize) -> Self {
        assert!(u32::try_from(block.len()).is_ok(), "a view has 32 bits for its offset");
        Self { views: Vec::with_capacity(capacity), block: block.clone(), copies: Vec::new(), values: PhantomData }
    }

    #[inline(always)]
    pub fn push(&mut self, value: &T::Native) {
        let value: &[u8] = value.as_ref();
        let offset = value.as_ptr().addr().wrapping_sub(self.block.as_ptr().addr());
        let in_block = self.block.get(offset..).filter(|rest| rest.len() >= value.len());
        let view = match in_block.and_then(<[u8]>::first_chunk) {
            Some(head) => {
                // Both forms are computed, because a branch on the length is mispredicted.
                let head = u128::from_le_bytes(*head);
                let inline = head & ((1 << (8 * value.len().min(INLINE))) - 1);
                let reference = u128::from(head as u32) | (offset as u128) << 64;
                std::hint::select_unpredictable(value.len() <= INLINE, inline, reference) << 32 | value.len() as u128
            }
            None => self.copy(value),
        };
        self.views.push(view);
    }

    #[inline(never)]
    fn copy(&mut self, value: &[u8]) -> u128 {
        let offset = self.copies.len();
        if value.len() > INLINE {
            self.copies.extend_from_slice(value);
            assert!(u32::try_from(self.copies.len()).is_ok(), "a view has 32 bits for its offset");
        }
        make_view(value, 1, offset as u32)
    }

    pub fn push_empty(&mut self) {
        self.views.push(0);
    }

    pub fn truncate(&mut self, len: usize) {
        self.views.truncate(len);
    }

    #[expect(unsafe_code, reason = "validating every string again would double the time of a scan")]
    pub fn finish(self, nulls: Option<NullBuffer>) -> GenericByteViewArray<T> {
        assert!(nulls.as_ref().is_none_or(|nulls| nulls.len() == self.views.len()));
        let copies = (!self.copies.is_empty()).then(|| Buffer::from_vec(self.copies));
        let buffers: Vec<Buffer> = std::iter::once(self.block).chain(copies).collect();
        // SAFETY: each view is empty or was made from a `T::Native`, which is valid UTF-8 where it has to be. Its bytes
        // are inline, or were checked to lie within buffer 0, which is immutable, or were copied to buffer 1.
        unsafe { GenericByteViewArray::new_unchecked(self.views.into(), buffers, nulls) }
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::Array;
    use arrow::datatypes::StringViewType;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]
        #[test]
        fn views_are_valid_wherever_the_text_lies(pieces in prop::collection::vec(("[aé字]{0,20}", any::<bool>()), 0..20)) {
            let block = Buffer::from_vec(pieces.iter().flat_map(|(piece, _)| piece.bytes()).collect());
            let mut rest = str::from_utf8(&block).unwrap();
            let mut views = Views::<StringViewType>::new(&block, 0);
            for (piece, borrow) in &pieces {
                views.push(if *borrow { &rest[..piece.len()] } else { piece });
                rest = &rest[piece.len()..];
            }
            let array = views.finish(None);
            array.to_data().validate_full().unwrap();
            prop_assert!(array.iter().flatten().eq(pieces.iter().map(|(piece, _)| piece)));
        }
    }
}
