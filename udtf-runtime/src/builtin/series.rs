use std::ops::RangeInclusive;

use udtf_core::chrono::NaiveDate;
use udtf_core::{Result, table_function};

#[derive(Default)]
struct GenerateSeries;

/// Counts from start to stop inclusive, by step or 1. A negative step counts down.
#[table_function(name = "GENERATE_SERIES", __builtin = true)]
impl GenerateSeries {
    #[eval(output = "ROW<value INT>")]
    fn ints(start: i32, stop: i32) -> RangeInclusive<i32> {
        start..=stop
    }

    #[eval(output = "ROW<value BIGINT>")]
    fn bigints(start: i64, stop: i64) -> RangeInclusive<i64> {
        start..=stop
    }

    #[eval(output = "ROW<value INT>")]
    fn ints_by(start: i32, stop: i32, step: i32) -> Result<impl Iterator<Item = i32>> {
        // Each number lies between two INTs.
        Ok(Self::bigints_by(start.into(), stop.into(), step.into())?.map(|number| number as i32))
    }

    #[eval(output = "ROW<value BIGINT>")]
    fn bigints_by(start: i64, stop: i64, step: i64) -> Result<impl Iterator<Item = i64>> {
        if step == 0 {
            return Err("the step must not be zero".into());
        }
        let numbers = std::iter::successors(Some(start), move |number| number.checked_add(step));
        Ok(numbers.take_while(move |number| if step > 0 { *number <= stop } else { *number >= stop }))
    }

    /// The step is in days.
    #[eval(output = "ROW<value DATE>")]
    fn dates(
        start: NaiveDate,
        stop: NaiveDate,
        #[arg(default = 1)] step: i32,
    ) -> Result<impl Iterator<Item = NaiveDate>> {
        Ok(Self::ints_by(start.to_epoch_days(), stop.to_epoch_days(), step)?.filter_map(NaiveDate::from_epoch_days))
    }
}
