//! The order in which files are read, which decides the result of a changelog.
//!
//! Names are compared token by token. A token is a run of ASCII letters and digits, or a run of other bytes.

use std::cmp::Ordering;

use crate::storage::FileInfo;

/// Sorts `part-9` before `part-10`, and the hexadecimal `09` before `0a` before `10`.
pub fn sort_files(files: &mut [FileInfo]) {
    // The names in each group are equal up to its offset.
    let mut groups = vec![(files, 0)];
    while let Some((files, offset)) = groups.pop() {
        let compare = choose_comparator(files.iter().map(|file| get_token(file, offset)));
        files.sort_by(|left, right| {
            let (left, right) = (get_token(left, offset), get_token(right, offset));
            compare(left, right).then_with(|| left.cmp(right))
        });
        for group in files.chunk_by_mut(|left, right| get_token(left, offset) == get_token(right, offset)) {
            let token_length = get_token(&group[0], offset).len();
            if group.len() > 1 && token_length > 0 {
                groups.push((group, offset + token_length));
            }
        }
    }
}

fn get_token(file: &FileInfo, offset: usize) -> &[u8] {
    let mut tokens =
        file.name.as_bytes()[offset..].chunk_by(|a, b| a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric());
    tokens.next().unwrap_or_default()
}

/// Whether `1a` is a hexadecimal number or a decimal one with a suffix shows only in the tokens beside it.
fn choose_comparator<'a>(tokens: impl Iterator<Item = &'a [u8]> + Clone) -> fn(&[u8], &[u8]) -> Ordering {
    let mut numbered = tokens.clone().filter(|token| token.iter().any(u8::is_ascii_digit));
    let first = numbered.next().unwrap_or_default();
    let is_aligned = |(a, b): (&u8, &u8)| a == b || a.is_ascii_hexdigit() && b.is_ascii_hexdigit();
    if numbered.all(|token| token.len() == first.len() && token.iter().zip(first).all(is_aligned)) {
        return |left, right| left.cmp(right);
    }
    let mut initials = tokens.clone().filter_map(<[u8]>::first);
    let has_mixed_initials = initials.clone().any(u8::is_ascii_digit) && initials.any(u8::is_ascii_alphabetic);
    if has_mixed_initials && tokens.flatten().all(u8::is_ascii_hexdigit) {
        return |left, right| get_number_key(left).cmp(&get_number_key(right));
    }
    |left, right| split_digit_runs(left).cmp(split_digit_runs(right))
}

/// Orders numbers of any length and radix by value.
fn get_number_key(digits: &[u8]) -> (usize, &[u8]) {
    let zero_count = digits.iter().take_while(|byte| **byte == b'0').count();
    (digits.len() - zero_count, &digits[zero_count..])
}

fn split_digit_runs(token: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let runs = token.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| if run[0].is_ascii_digit() { get_number_key(run) } else { (usize::MAX, run) })
}
