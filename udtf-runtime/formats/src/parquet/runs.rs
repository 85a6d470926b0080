//! Parquet's hybrid of run-length encoding and bit packing, in which levels and dictionary indices are stored.

pub enum Run<'p> {
    Repeated(u32),
    /// Values of the stream's width, lowest bits first. The rest of the page follows them.
    Packed(&'p [u8]),
}

/// Calls `each` with the position, the length and the content of the runs of `count` values. `None` if they are invalid.
#[inline]
pub fn for_each(mut bytes: &[u8], width: usize, count: usize, mut each: impl FnMut(usize, usize, Run)) -> Option<()> {
    let mut at = 0;
    while at < count {
        let (mut header, mut shift) = (0usize, 0);
        loop {
            let byte = *bytes.split_off_first()?;
            header |= usize::from(byte & 0x7f).checked_shl(shift)?;
            shift += 7;
            if byte < 0x80 {
                break;
            }
        }
        // The specification forbids an empty run. Other readers take this header for padding after the last value.
        if header == 0 {
            return None;
        }
        let is_packed = header & 1 == 1;
        let length = if is_packed { (header >> 1).saturating_mul(8) } else { header >> 1 }.min(count - at);
        let (content, rest) = bytes.split_at_checked(if is_packed { length * width } else { width }.div_ceil(8))?;
        if is_packed {
            each(at, length, Run::Packed(bytes));
        } else {
            let value = content.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
            if u64::from(value) >> width != 0 {
                return None;
            }
            each(at, length, Run::Repeated(value));
        }
        (at, bytes) = (at + length, rest);
    }
    Some(())
}

/// The first `N` of `bytes`, padded with zeros.
#[inline]
fn window<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
}

/// Appends `count` values of `width` bits, which is 32 at most.
pub fn decode(bytes: &[u8], width: usize, count: usize, out: &mut Vec<u32>) -> Option<()> {
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width => decode_width::<$width>(bytes, count, out),)*
                _ => None,
            }
        };
    }
    by_width!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)
}

/// With a constant width, each value is one load, one shift and one mask.
fn decode_width<const WIDTH: usize>(bytes: &[u8], count: usize, out: &mut Vec<u32>) -> Option<()> {
    out.reserve(count + 8);
    for_each(bytes, WIDTH, count, |_, length, run| {
        let end = out.len() + length;
        match run {
            Run::Repeated(value) => out.resize(end, value),
            Run::Packed(bytes) => {
                for group in 0..length.div_ceil(8) {
                    let group: [u8; 40] = window(&bytes[group * WIDTH..]);
                    let word = |index: usize| u64::from_le_bytes(window(&group[index * WIDTH / 8..]));
                    let value = |index| (word(index) >> (index * WIDTH % 8) & ((1 << WIDTH) - 1)) as u32;
                    out.extend_from_slice(&std::array::from_fn::<_, 8, _>(value));
                }
                out.truncate(end);
            }
        }
    })
}

/// Appends `base` plus the position of each 0 among `count` values of one bit.
pub fn zeros(bytes: &[u8], count: usize, base: usize, out: &mut Vec<usize>) -> Option<()> {
    for_each(bytes, 1, count, |at, length, run| match run {
        Run::Repeated(0) => out.extend(base + at..base + at + length),
        Run::Repeated(_) => {}
        Run::Packed(bytes) => {
            for start in (0..length).step_by(64) {
                let mut zeros = !u64::from_le_bytes(window(&bytes[start / 8..]));
                zeros &= u64::MAX >> (64 - (length - start).min(64));
                while zeros != 0 {
                    out.push(base + at + start + zeros.trailing_zeros() as usize);
                    zeros &= zeros - 1;
                }
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode_bits(bytes: &[u8], count: usize) -> Option<Vec<u32>> {
        let mut values = Vec::new();
        decode(bytes, 1, count, &mut values).map(|()| values)
    }

    #[test]
    fn an_empty_repeated_run_is_rejected() {
        // Zero padding after the last value is never read.
        assert_eq!(decode_bits(&[4, 1, 0, 0], 2), Some(vec![1, 1]));
        assert_eq!(decode_bits(&[0, 0, 4, 1], 2), None);
    }

    #[test]
    fn a_repeated_value_must_fit_the_bit_width() {
        assert_eq!(zeros(&[2, 0, 2, 1], 2, 0, &mut Vec::new()), Some(()));
        assert_eq!(zeros(&[2, 0, 2, 2], 2, 0, &mut Vec::new()), None);
    }
}
