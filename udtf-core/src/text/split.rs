#![expect(unsafe_code)]

use super::block::{BLOCK_SIZE, Block};

/// Yields each substring between separators and, if `COUNT` is true, its character count.
#[derive(Clone)]
pub(super) struct Scanner<'a, const COUNT: bool> {
    text: &'a str,
    separator: char,
    /// The byte offset of the next substring.
    start: usize,
    /// The byte offset of the current block.
    block: usize,
    /// The mask of the unvisited positions in the block that hold the separator's first byte or the end of the text.
    end_mask: u64,
    /// True if the text up to the block's end is ASCII, so that character counts equal byte counts.
    ascii: bool,
    /// The block's continuation bytes that are not yet counted.
    continuations: u64,
    /// The next substring's continuation byte count in earlier blocks, minus that of the preceding separator.
    carried_continuations: isize,
}

impl<'a, const COUNT: bool> Scanner<'a, COUNT> {
    #[inline(always)]
    pub(super) fn new(text: &'a str, separator: char) -> Self {
        let mut scanner = Self {
            text,
            separator,
            start: 0,
            block: 0,
            end_mask: 0,
            ascii: true,
            continuations: 0,
            carried_continuations: 0,
        };
        scanner.load();
        scanner
    }

    #[inline(always)]
    fn load(&mut self) {
        let block = Block::load(self.text.as_bytes(), self.block);
        let remaining_length = self.text.len() - self.block;
        let first_byte = self.separator.encode_utf8(&mut [0; 4]).as_bytes()[0];
        self.end_mask =
            block.find_byte(first_byte) | u64::from(remaining_length < BLOCK_SIZE) << (remaining_length % BLOCK_SIZE);
        self.ascii &= !COUNT || block.is_ascii();
        if COUNT && !self.ascii {
            self.carried_continuations += self.continuations.count_ones() as isize;
            self.continuations = block.find_continuation_bytes();
        }
    }
}

impl<'a, const COUNT: bool> Iterator for Scanner<'a, COUNT> {
    type Item = (&'a str, usize);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (end, before_end) = loop {
            while self.end_mask == 0 {
                if self.text.len() - self.block < BLOCK_SIZE {
                    return None;
                }
                self.block += BLOCK_SIZE;
                self.load();
            }
            let (end, before_end) =
                (self.block + self.end_mask.trailing_zeros() as usize, self.end_mask ^ (self.end_mask - 1));
            self.end_mask &= self.end_mask - 1;
            if self.separator.is_ascii() || end == self.text.len() || self.text[end..].starts_with(self.separator) {
                break (end, before_end);
            }
        };
        // SAFETY: `start` is 0 or the end of a separator, and `end` is the start of the next separator or the text's
        // length. A character's first byte occurs inside no character, so both are boundaries and `start <= end`.
        let substring = unsafe { self.text.get_unchecked(self.start..end) };
        self.start = end + self.separator.len_utf8();
        let mut count = substring.len();
        if COUNT && !self.ascii {
            count -= (self.carried_continuations + (self.continuations & before_end).count_ones() as isize) as usize;
            self.continuations &= !before_end;
            self.carried_continuations = 1 - self.separator.len_utf8() as isize;
        }
        Some((substring, count))
    }
}
