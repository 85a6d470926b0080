//! The type grammar, against Flink's documented forms and against its own printer.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use udtf_types::{MAX_DEPTH, MAX_LENGTH, RowField, SqlType, TypeKind};

#[test]
fn each_spelling_has_one_meaning() {
    for (text, meaning) in [
        ("integer", "INT"),
        ("Numeric", "DECIMAL(10, 0)"),
        ("dec(5)", "DECIMAL(5, 0)"),
        ("DOUBLE PRECISION not null", "DOUBLE NOT NULL"),
        ("VARCHAR(2147483647) NULL", "STRING"),
        ("CHARACTER VARYING(3)", "VARCHAR(3)"),
        ("CHAR", "CHAR(1)"),
        ("TIME WITHOUT TIME ZONE", "TIME(0)"),
        ("TIMESTAMP", "TIMESTAMP(6)"),
        ("TIMESTAMP(3) WITH LOCAL TIME ZONE", "TIMESTAMP_LTZ(3)"),
        ("INT NOT NULL ARRAY ARRAY NOT NULL", "ARRAY<ARRAY<INT NOT NULL>> NOT NULL"),
        ("map<string,array<int>>", "MAP<STRING, ARRAY<INT>>"),
        ("ROW(`a b` INT 'it''s', 名 STRING, `date` DATE)", "ROW<`a b` INT 'it''s', 名 STRING, date DATE>"),
        ("ROW<>", "ROW<>"),
    ] {
        assert_eq!(text.parse::<SqlType>().unwrap().to_string(), meaning);
    }
}

#[test]
fn errors_point_at_the_mistake() {
    for (text, place, message) in [
        ("ROW<word STRNG>", "STRNG", "unknown type `STRNG`; did you mean STRING?"),
        ("long", "long", "unknown type `long`; did you mean BIGINT?"),
        ("ROW<a INT, a INT>", "a", "the name `a` is used twice in one ROW"),
        ("ROW<a INT b INT>", "b", "expected `,` or `>`, found `b`"),
        ("ROW<a INT", "", "expected `,` or `>`, but the text ends"),
        ("ROW<STRING>", "STRING", "`STRING` is not a field: write a name and a type, as in ROW<word STRING>"),
        ("DECIMAL(39)", "39", "the precision of a DECIMAL must be a number from 1 to 38"),
        ("DECIMAL(3, 4)", "4", "the scale of this DECIMAL must be a number from 0 to 3"),
        ("INT MULTISET", "MULTISET", "the type MULTISET is not supported"),
        ("ROW<`a INT>", "`a INT>", "the closing ` is missing"),
    ] {
        let error = text.parse::<SqlType>().unwrap_err();
        assert_eq!((&text[error.range.clone()], error.to_string().as_str()), (place, message));
    }
}

#[test]
fn nesting_is_limited_in_both_notations() {
    let prefix = |n| format!("{}INT{}", "ARRAY<".repeat(n), ">".repeat(n));
    let suffix = |n| format!("INT{}", " ARRAY".repeat(n));
    assert_eq!(prefix(MAX_DEPTH).parse::<SqlType>().unwrap(), suffix(MAX_DEPTH).parse().unwrap());
    for text in [prefix(MAX_DEPTH + 1), suffix(MAX_DEPTH + 1), prefix(100_000), suffix(100_000)] {
        assert!(text.parse::<SqlType>().unwrap_err().message.contains("nested at most"));
    }
}

fn any_type() -> impl Strategy<Value = SqlType> {
    use TypeKind::*;
    let nullable =
        |kind: BoxedStrategy<TypeKind>| (kind, any::<bool>()).prop_map(|(kind, nullable)| SqlType { kind, nullable });
    let leaf = prop_oneof![
        prop::sample::select(vec![Boolean, TinyInt, SmallInt, Int, BigInt, Float, Double, Date, TypeKind::STRING]),
        (1..=38u8, 0..=38u8).prop_map(|(precision, scale)| Decimal { precision, scale: scale.min(precision) }),
        (1..=MAX_LENGTH, 0..4usize).prop_map(|(n, kind)| [Char, VarChar, Binary, VarBinary][kind](n)),
        (0..=9u8, 0..3usize).prop_map(|(digits, kind)| [Time, Timestamp, TimestampLtz][kind](digits)),
    ];
    nullable(leaf.boxed()).prop_recursive(5, 40, 4, move |inner| {
        let field = (inner.clone(), prop::option::of("[a' ,>]{0,4}"));
        let row =
            prop::collection::btree_map("[a-c1`$名][a-c1 `<,']{0,3}|ARRAY|NULL", field, 0..4).prop_map(|fields| {
                Row(fields.into_iter().map(|(name, (ty, description))| RowField { name, ty, description }).collect())
            });
        let array = inner.clone().prop_map(|element| Array(Box::new(element)));
        let map = (inner.clone(), inner).prop_map(|(key, value)| Map(Box::new(key), Box::new(value)));
        nullable(prop_oneof![array, map, row].boxed())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn printing_then_parsing_gives_the_type_back(ty in any_type()) {
        prop_assert_eq!(ty.to_string().parse::<SqlType>(), Ok(ty));
    }

    #[test]
    fn an_error_lies_within_the_text(text in "(ROW|ARRAY|MAP|INT|NOT|NULL|DECIMAL|[<>(),`' 名9]){0,12}") {
        if let Err(error) = text.parse::<SqlType>() {
            prop_assert!(text.get(error.range).is_some());
        }
    }
}
