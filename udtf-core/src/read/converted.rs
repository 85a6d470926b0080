//! Decimals and times, whose conversion can fail for single rows.

use arrow_array::ArrayRef;
use arrow_array::types::*;
use arrow_buffer::Buffer;
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use udtf_types::TypeKind;

use super::numbers::{convert_decimals, convert_floats, convert_integers, map_values};
use super::{Reader, ScalarReader, build_unsupported_type_error};
use crate::{Decimal, Result};

/// Reads values that are converted once for each batch. `None` marks a value that is out of range.
pub struct ConvertingReader<T> {
    values: Vec<Option<T>>,
    kind: TypeKind,
}

/// A type that [`ConvertingReader`] reads.
pub trait FromArrowArray: Copy + Default + 'static {
    /// Converts the elements of `array` to `kind`. Returns `None` if the array's type is not convertible.
    fn convert(array: &ArrayRef, kind: &TypeKind) -> Option<Vec<Option<Self>>>;
}

impl<T: FromArrowArray> Reader for ConvertingReader<T> {
    fn new(array: &ArrayRef, kind: &TypeKind, _: &mut Vec<Buffer>) -> Result<Self> {
        Ok(Self {
            values: T::convert(array, kind).ok_or_else(|| build_unsupported_type_error(array))?,
            kind: kind.clone(),
        })
    }
}

impl<T: FromArrowArray> ScalarReader for ConvertingReader<T> {
    type Item<'a> = T;

    #[inline(always)]
    fn get(&self, index: usize) -> T {
        self.values[index].unwrap_or_default()
    }

    fn is_all_valid(&self) -> bool {
        self.values.iter().all(Option::is_some)
    }

    fn check_value(&self, index: usize) -> Result<()> {
        self.values[index].map(drop).ok_or_else(|| format!("the value is out of the range of {}", self.kind).into())
    }
}

impl FromArrowArray for Decimal {
    fn convert(array: &ArrayRef, kind: &TypeKind) -> Option<Vec<Option<Self>>> {
        let TypeKind::Decimal { precision, scale } = *kind else { return None };
        let cast = |value: Option<Self>| value?.cast_to(precision, scale);
        convert_decimals(array, cast)
            .or_else(|| convert_integers(array, |value| cast(Self::try_new(value, 0))))
            .or_else(|| convert_floats(array, |value| cast(value.try_into().ok())))
    }
}

impl FromArrowArray for NaiveDateTime {
    fn convert(array: &ArrayRef, kind: &TypeKind) -> Option<Vec<Option<Self>>> {
        let (TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision)) = *kind else { return None };
        convert_temporal_array(array, precision, |seconds, nanos| {
            Some(DateTime::from_timestamp(seconds, nanos)?.naive_utc())
        })
    }
}

impl FromArrowArray for NaiveDate {
    fn convert(array: &ArrayRef, _: &TypeKind) -> Option<Vec<Option<Self>>> {
        convert_temporal_array(array, 0, |seconds, _| {
            Self::from_epoch_days(seconds.div_euclid(SECONDS_PER_DAY).try_into().ok()?)
        })
    }
}

impl FromArrowArray for NaiveTime {
    fn convert(array: &ArrayRef, kind: &TypeKind) -> Option<Vec<Option<Self>>> {
        let TypeKind::Time(precision) = *kind else { return None };
        let has_date = matches!(array.data_type(), DataType::Timestamp(..));
        convert_temporal_array(array, precision, |seconds, nanos| {
            let seconds = if has_date { seconds.rem_euclid(SECONDS_PER_DAY) } else { seconds };
            Self::from_num_seconds_from_midnight_opt(seconds.try_into().ok()?, nanos)
        })
    }
}

const SECONDS_PER_DAY: i64 = 24 * 60 * 60;
const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// Calls `convert` with the seconds and nanoseconds of each element, truncated to `precision` fractional digits.
fn convert_temporal_array<T>(array: &ArrayRef, precision: u8, convert: impl Fn(i64, u32) -> T) -> Option<Vec<T>> {
    use TimeUnit::*;
    let step = 10_u32.pow(9 - u32::from(precision));
    let convert_ticks = |ticks: i64, ticks_per_second: i64| {
        let nanos = (ticks.rem_euclid(ticks_per_second) * (NANOS_PER_SECOND / ticks_per_second)) as u32;
        convert(ticks.div_euclid(ticks_per_second), nanos - nanos % step)
    };
    Some(match array.data_type() {
        DataType::Date32 => map_values::<Date32Type, T>(array, |days| convert(i64::from(days) * SECONDS_PER_DAY, 0)),
        DataType::Date64 => map_values::<Date64Type, T>(array, |ticks| convert_ticks(ticks, 1_000)),
        DataType::Time32(Second) => map_values::<Time32SecondType, T>(array, |ticks| convert_ticks(ticks.into(), 1)),
        DataType::Time32(Millisecond) => {
            map_values::<Time32MillisecondType, T>(array, |ticks| convert_ticks(ticks.into(), 1_000))
        }
        DataType::Time64(Microsecond) => {
            map_values::<Time64MicrosecondType, T>(array, |ticks| convert_ticks(ticks, 1_000_000))
        }
        DataType::Time64(Nanosecond) => {
            map_values::<Time64NanosecondType, T>(array, |ticks| convert_ticks(ticks, NANOS_PER_SECOND))
        }
        DataType::Timestamp(Second, _) => map_values::<TimestampSecondType, T>(array, |ticks| convert_ticks(ticks, 1)),
        DataType::Timestamp(Millisecond, _) => {
            map_values::<TimestampMillisecondType, T>(array, |ticks| convert_ticks(ticks, 1_000))
        }
        DataType::Timestamp(Microsecond, _) => {
            map_values::<TimestampMicrosecondType, T>(array, |ticks| convert_ticks(ticks, 1_000_000))
        }
        DataType::Timestamp(Nanosecond, _) => {
            map_values::<TimestampNanosecondType, T>(array, |ticks| convert_ticks(ticks, NANOS_PER_SECOND))
        }
        _ => return None,
    })
}
