//! The search with which the text formats find the end of a value.

use wide::u8x16;

/// The first of `needles` from `at` on, or the length of `bytes`.
///
/// Values are short, so this is inlined; a call of `memchr` would cost more than the search.
#[inline(always)]
pub fn find<const N: usize>(bytes: &[u8], mut at: usize, needles: [u8; N]) -> usize {
    let hits = |chunk: &[u8; 16]| {
        let chunk = u8x16::from_array(*chunk);
        let hits = needles.iter().fold(u8x16::splat(0), |hits, &needle| hits | chunk.simd_eq(u8x16::splat(needle)));
        u64::from(hits.to_bitmask())
    };
    if let Some(first) = bytes.get(at..).and_then(<[u8]>::first_chunk).map(hits).filter(|&hits| hits != 0) {
        return at + first.trailing_zeros() as usize;
    }
    // Longer steps, since the number of them is hard to predict.
    while let Some(chunks) = bytes.get(at..).and_then(<[u8]>::first_chunk::<64>) {
        let all = chunks.as_chunks().0.iter().rfold(0, |all, chunk| all << 16 | hits(chunk));
        if all != 0 {
            return at + all.trailing_zeros() as usize;
        }
        at += 64;
    }
    while let Some(last) = bytes.get(at..).and_then(<[u8]>::first_chunk).map(hits) {
        if last != 0 {
            return at + last.trailing_zeros() as usize;
        }
        at += 16;
    }
    match bytes.last_chunk() {
        Some(chunk) if at < bytes.len() => {
            let rest = hits(chunk) >> (at + 16 - bytes.len());
            bytes.len().min(at + rest.trailing_zeros() as usize)
        }
        _ => (at..bytes.len()).find(|&index| needles.contains(&bytes[index])).unwrap_or(bytes.len()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_a_needle_wherever_it_is() {
        for (length, needle) in (0..150).flat_map(|length| (0..=length).map(move |needle| (length, needle))) {
            let bytes: Vec<u8> = (0..length).map(|index| u8::from(index == needle)).collect();
            for at in [0, 1, needle, needle + 1, length + 1] {
                assert_eq!(super::find(&bytes, at, [1, 2]), if at <= needle { needle } else { length });
            }
        }
    }
}
