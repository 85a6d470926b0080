//! Every scalar type, as an argument and as output. `#[arg(type)]` specifies the precision that a Rust type lacks.

use udtf_core::chrono::{DateTime, Days, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use udtf_core::{Collector, Decimal, table_function};

/// Returns its arguments unchanged.
#[table_function(
    name = "EchoValues",
    output = "ROW<bo BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INT, i64 BIGINT, f32 FLOAT, f64 DOUBLE,
                  d10 DECIMAL(10, 2), d38 DECIMAL(38, 10), str STRING, bin BYTES>"
)]
#[expect(clippy::too_many_arguments, reason = "one for each type")]
pub fn echo_values(
    bo: Option<bool>,
    i8: Option<i8>,
    i16: Option<i16>,
    i32: Option<i32>,
    i64: Option<i64>,
    f32: Option<f32>,
    f64: Option<f64>,
    #[arg(type = "DECIMAL(10, 2)")] d10: Option<Decimal>,
    #[arg(type = "DECIMAL(38, 10)")] d38: Option<Decimal>,
    str: Option<&str>,
    bin: Option<&[u8]>,
    out: &mut Collector,
) {
    out.collect((bo, i8, i16, i32, i64, f32, f64, d10, d38, str, bin));
}

/// Returns its arguments unchanged.
#[table_function(
    name = "EchoTimes",
    output = "ROW<dt DATE, tm TIME(0), ts3 TIMESTAMP(3), ts6 TIMESTAMP(6), ts9 TIMESTAMP(9), ltz TIMESTAMP_LTZ(3)>"
)]
pub fn echo_times(
    dt: Option<NaiveDate>,
    #[arg(type = "TIME(0)")] tm: Option<NaiveTime>,
    #[arg(type = "TIMESTAMP(3)")] ts3: Option<NaiveDateTime>,
    #[arg(type = "TIMESTAMP(6)")] ts6: Option<NaiveDateTime>,
    #[arg(type = "TIMESTAMP(9)")] ts9: Option<NaiveDateTime>,
    #[arg(type = "TIMESTAMP_LTZ(3)")] ltz: Option<DateTime<Utc>>,
    out: &mut Collector,
) {
    out.collect((dt, tm, ts3, ts6, ts9, ltz));
}

/// Returns count payments of price, one week apart.
#[table_function(name = "Weekly", output = "ROW<amount DECIMAL(10, 2), due TIMESTAMP(3)>")]
pub fn weekly(
    #[arg(type = "DECIMAL(10, 2)")] price: Decimal,
    #[arg(type = "TIMESTAMP(3)")] first: NaiveDateTime,
    count: i32,
) -> impl Iterator<Item = (Decimal, NaiveDateTime)> {
    (0..u64::try_from(count).unwrap_or(0)).map(move |week| (price, first + Days::new(7 * week)))
}
