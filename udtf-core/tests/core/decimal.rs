//! `Decimal`

use proptest::prelude::*;
use udtf_core::Decimal;

fn parse_decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

#[test]
fn parsing_is_exact_or_rounds_half_up() {
    let nines = "9".repeat(38);
    for (text, expected) in [
        ("-0012.50", "-12.50"),
        ("+.5", "0.5"),
        ("1.25e-3", "0.00125"),
        ("12E2", "1200"),
        ("0e999", "0"),
        (&nines, &nines),
        (&format!("1.{nines}"), &format!("2.{}", "0".repeat(37))),
        ("5e-39", &format!("0.{}1", "0".repeat(37))),
        ("9e-400", &format!("0.{}", "0".repeat(38))),
    ] {
        assert_eq!(parse_decimal(text).to_string(), expected);
    }
    for text in ["", ".", "-", "1,5", "1e", "NaN", "1e38", &format!("{nines}.5")] {
        assert!(text.parse::<Decimal>().is_err(), "{text}");
    }
}

#[test]
fn arithmetic_rounds_half_up_and_detects_overflow() {
    let max_value = parse_decimal(&"9".repeat(38));
    assert_eq!(["2.5", "-2.5", "2.49"].map(|text| parse_decimal(text).rescale(0)), [3, -3, 2].map(|n| Some(n.into())));
    assert_eq!(parse_decimal("-1").checked_div(parse_decimal("8"), 2), Some(parse_decimal("-0.13")));
    assert_eq!(
        parse_decimal("1234.5").rescale(18).unwrap() * parse_decimal("2000").rescale(18).unwrap(),
        parse_decimal("2469000")
    );
    assert_eq!(max_value + parse_decimal("0.4"), max_value);
    assert_eq!(
        [
            max_value.checked_add(1.into()),
            max_value.checked_mul(max_value),
            max_value.rescale(1),
            max_value.checked_div(0.into(), 0)
        ],
        [None; 4]
    );
    assert_eq!(Decimal::try_from(0.1), Ok(parse_decimal("0.1")));
}

proptest! {
    #![proptest_config(crate::build_seeded_config(500))]

    #[test]
    fn operations_match_integer_arithmetic(a: i32, b: i32, a_scale in 0..9u8, b_scale in 0..9u8) {
        let (x, y) = (Decimal::new(a.into(), a_scale), Decimal::new(b.into(), b_scale));
        let [a, b] = [(a, a_scale), (b, b_scale)].map(|(n, scale)| i128::from(n) * 10_i128.pow(9 - u32::from(scale)));
        prop_assert_eq!((x - y, x * y, x.cmp(&y)), (Decimal::new(a - b, 9), Decimal::new(a * b, 18), a.cmp(&b)));
        prop_assert_eq!(parse_decimal(&x.to_string()).unscaled(), x.unscaled());
        prop_assert_eq!(x.to_f64(), x.to_string().parse::<f64>().unwrap());
    }
}
