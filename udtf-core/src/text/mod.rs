//! String functions that use SIMD on x86-64 and Arm, and return the same results as `std`.
//!
//! On short words, `str::split` and `chars().count()` spend most of their time on mispredicted branches. These
//! functions scan 64 bytes at a time and iterate over a bit mask. Their substrings borrow the input, so collecting them
//! copies nothing.
//!
//! ```
//! use udtf_core::text;
//!
//! assert!(text::split("a,,数据", ',').eq(["a", "", "数据"]));
//! assert!(text::split_counted("a,,数据", ',').eq([("a", 1), ("", 0), ("数据", 2)]));
//! assert_eq!(text::split_once("k=v=w", '='), Some(("k", "v=w")));
//! assert_eq!(text::char_count("héllo"), 5);
//! ```

mod block;
mod split;

pub(crate) use block::load_short;
use block::{BLOCK_SIZE, Block};
use split::Scanner;

/// Splits `text` at each `separator`, like [`str::split`].
#[inline(always)]
pub fn split(text: &str, separator: char) -> impl Iterator<Item = &str> + Clone {
    Scanner::<false>::new(text, separator).map(|(substring, _)| substring)
}

/// Like [`split`], but also yields the character count of each substring at almost no extra cost.
#[inline(always)]
pub fn split_counted(text: &str, separator: char) -> impl Iterator<Item = (&str, usize)> + Clone {
    Scanner::<true>::new(text, separator)
}

/// Splits `text` at the first `separator`, like [`str::split_once`].
#[inline(always)]
pub fn split_once(text: &str, separator: char) -> Option<(&str, &str)> {
    let before = split(text, separator).next()?;
    Some((before, text.get(before.len() + separator.len_utf8()..)?))
}

/// Returns the number of code points in `text`, like SQL's `CHAR_LENGTH`.
#[inline]
pub fn char_count(text: &str) -> usize {
    // On long text, `std` is vectorised too.
    if text.len() > BLOCK_SIZE {
        return text.chars().count();
    }
    text.len() - Block::load(text.as_bytes(), 0).find_continuation_bytes().count_ones() as usize
}
