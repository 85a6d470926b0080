//! Input: the text of a type.

#![no_main]

use udtf_types::SqlType;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(text) = str::from_utf8(input) else { return };
    match text.parse::<SqlType>() {
        Ok(parsed) => assert_eq!(parsed.to_string().parse(), Ok(parsed)),
        Err(error) => assert!(text.get(error.range.clone()).is_some(), "{error:?} has an invalid range"),
    }
});
