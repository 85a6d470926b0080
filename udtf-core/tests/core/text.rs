//! Compares the functions of `text` with `std`.

use proptest::prelude::*;
use udtf_core::text;

fn assert_matches_std(line: &str, separator: char) {
    let counted: Vec<_> = line.split(separator).map(|substring| (substring, substring.chars().count())).collect();
    assert_eq!(text::split_counted(line, separator).collect::<Vec<_>>(), counted);
    assert_eq!(text::split(line, separator).collect::<Vec<_>>(), line.split(separator).collect::<Vec<_>>());
    assert_eq!(text::split_once(line, separator), line.split_once(separator));
    assert_eq!(text::char_count(line), line.chars().count());
}

#[test]
fn separator_is_found_at_every_position_and_length() {
    for (separator, filler) in [(',', "a"), ('\0', "é"), ('，', "a")] {
        for length in 0..135 {
            assert_matches_std(&filler.repeat(length), separator);
            for position in 0..=length {
                assert_matches_std(
                    &format!("{}{separator}{}", filler.repeat(position), filler.repeat(length - position)),
                    separator,
                );
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::build_seeded_config(2000))]

    // Some of the characters share their first bytes.
    #[test]
    fn text_functions_match_std(
        line in "[a,]{0,70}[ab,\0éè数敏😀😁]{0,60}[a,]{0,70}|[a,é数😀]{0,12}",
        separator in prop::sample::select(vec![',', '\0', 'é', '数', '😀']),
    ) {
        assert_matches_std(&line, separator);
    }
}
