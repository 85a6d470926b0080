//! Tests of the conversion of arguments and output values.

use std::collections::{BTreeMap, HashMap};

use udtf_core::chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use udtf_core::test::Harness;
use udtf_core::{Collector, Decimal, List, Map, Null, Result, Row, table_function};

use crate::assert_fails;

#[table_function(output = "ROW<b BOOLEAN, t TINYINT, s SMALLINT, f FLOAT, d DOUBLE, bytes BYTES, text VARCHAR(3)>")]
fn scalars(
    b: bool,
    t: i8,
    s: i16,
    f: f32,
    d: f64,
    bytes: Vec<u8>,
    text: String,
) -> (bool, i8, i16, f32, f64, Vec<u8>, String) {
    (b, t, s, f, d, bytes, text)
}

#[test]
fn numbers_widen() -> Result<()> {
    let rows = Harness::new("scalars").call((true, -1_i8, -2_i8, 3, Decimal::new(1, 1), b"\xff", "abc"))?;
    assert_eq!(rows, [(true, -1, -2, 3.0, 0.1, b"\xff", "abc")]);
    Ok(())
}

#[table_function(output = "DECIMAL(3, 1)")]
fn tenths(#[arg(type = "DECIMAL(5, 2)")] value: Decimal) -> Decimal {
    value
}

#[test]
fn decimals_round_half_up_and_never_overflow_to_null() -> Result<()> {
    let mut tenths = Harness::new("tenths");
    assert_eq!(tenths.call(Decimal::new(-1245, 3))?.to_string(), "[(-1.3)]");
    assert_eq!(tenths.call(7)?.to_string(), "[(7.0)]");
    assert_eq!(tenths.call(0.145)?.to_string(), "[(0.2)]");
    assert_fails(tenths.call(1000), &["tenths(1000)", "argument `value`", "range of DECIMAL(5, 2)"]);
    assert_fails(tenths.call(f64::NAN), &["range of DECIMAL(5, 2)"]);
    assert_fails(tenths.call(Decimal::new(9995, 2)), &["99.95 does not fit DECIMAL(3, 1)"]);
    Ok(())
}

#[table_function(output = "ROW<day DATE, time TIME(1), truncated TIMESTAMP(6), zoned TIMESTAMP_LTZ(2)>")]
fn temporal_values(
    day: NaiveDate,
    time: NaiveTime,
    #[arg(type = "TIMESTAMP(4)")] truncated: NaiveDateTime,
    out: &mut Collector,
) {
    out.collect((day, time, truncated, truncated.and_utc()));
}

#[table_function(output = "TIMESTAMP(9)")]
fn nanoseconds(time: DateTime<Utc>) -> NaiveDateTime {
    time.naive_utc()
}

#[test]
fn temporal_values_are_rounded_down() -> Result<()> {
    for day in ["1969-12-31", "9999-12-31", "0001-01-01"] {
        let time: NaiveDateTime = format!("{day}T23:59:59.987654").parse()?;
        assert_eq!(
            Harness::new("temporal_values").call((time, time, time))?.to_string(),
            format!(
                "[(DATE '{day}', TIME '23:59:59.900', TIMESTAMP '{day} 23:59:59.987600', TIMESTAMP '{day} 23:59:59.980 UTC')]"
            )
        );
    }
    let out_of_range: DateTime<Utc> = "9999-12-31T00:00:00Z".parse()?;
    assert_fails(Harness::new("nanoseconds").call(out_of_range), &["9999-12-31 00:00:00 does not fit TIMESTAMP(9)"]);
    Ok(())
}

#[derive(Row)]
struct Order<'a> {
    id: i64,
    tags: Option<List<'a, Option<&'a str>>>,
    prices: Option<Map<'a, &'a str, Option<Line>>>,
}

#[derive(Row)]
struct Line {
    #[row(type = "DECIMAL(4, 1)")]
    price: Decimal,
    sizes: Vec<Vec<Option<i32>>>,
}

#[table_function]
fn orders<'a>(orders: List<'a, Option<Order<'a>>>) -> impl Iterator<Item = Order<'a>> {
    orders.into_iter().flatten()
}

#[test]
fn nested_values_hold_null_at_every_level() -> Result<()> {
    let line = (Decimal::new(15, 1), vec![vec![Some(1), None], vec![]]);
    let full = (1, Some(vec![Some("a"), None]), Some(BTreeMap::from([("x", Some(line)), ("y", None)])));
    let rows = Harness::new("orders").call(vec![Some(full.clone()), None, Some((2, None, None))])?;
    assert_eq!(rows, [full, (2, None, None)]);
    Ok(())
}

#[table_function(output = "ROW<total BIGINT, last INT, entries MAP<STRING, INT>>")]
fn plain(numbers: List<'_, i32>, entries: HashMap<String, i32>, _pair: Option<(i32, &str)>, out: &mut Collector) {
    out.collect((numbers.iter().map(i64::from).sum::<i64>(), numbers.iter().next_back(), entries));
}

#[test]
fn nested_null_error_suggests_an_option_type() -> Result<()> {
    let (mut plain, map) = (Harness::new("plain"), |value: Option<i32>| BTreeMap::from([("k", value)]));
    assert_eq!(plain.call(([1, 2], map(Some(3)), None::<(i32, &str)>))?, [(3, 2, map(Some(3)))]);
    assert_fails(
        plain.call(([Some(1), None], map(Some(3)), Null)),
        &["`numbers`, an element is NULL", "`Option<i32>`"],
    );
    assert_fails(plain.call(([1], map(None), Null)), &["`entries`, a map's value is NULL"]);
    assert_fails(plain.call(([1], map(Some(3)), (1, Null))), &["the field .1 is NULL", "`Option<&str>`"]);
    assert_fails(Harness::new("orders").call([(Null, Null, Null)]), &["the field `id` of `Order`", "`Option<i64>`"]);
    Ok(())
}

#[table_function(output = "ROW<found INT, count INT>")]
fn lookup_in(entries: Map<'_, &str, i32>, key: &str) -> (Option<i32>, i32) {
    (entries.get(key), entries.len() as i32)
}

#[test]
fn map_get_looks_up_keys() -> Result<()> {
    let entries = BTreeMap::from([("a", 1), ("b", 2)]);
    assert_eq!(Harness::new("lookup_in").call((&entries, "b"))?, [(2, 2)]);
    assert_eq!(Harness::new("lookup_in").call((&entries, "c"))?, [(Null, 2)]);
    Ok(())
}
