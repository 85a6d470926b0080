//! Identifies the time zone of a server that reports only `SYSTEM`, by comparing UTC offsets.

use arrow::array::timezone::Tz;
use chrono::{DateTime, Offset, TimeZone};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use super::server::zone_named;
use crate::client::{Attempt, joined};

const DAY_SECONDS: i64 = 86_400;
const SAMPLE_INTERVAL_SECONDS: usize = 28 * DAY_SECONDS as usize;

/// Returns the first zone that has the server's offsets over the range of `TIMESTAMP`, or `None` if there is none.
/// `preferred_names` are tried before the zones of the IANA database.
pub async fn find_matching_zone(conn: &mut Conn, preferred_names: [String; 2]) -> Attempt<Option<String>> {
    let samples: Vec<i64> = (DAY_SECONDS..i64::from(i32::MAX) - DAY_SECONDS).step_by(SAMPLE_INTERVAL_SECONDS).collect();
    let sampled_offsets = query_offsets(conn, &samples).await?;
    for name in preferred_names.into_iter().chain(chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name().to_owned())) {
        let zone = zone_named(&name)?;
        if !has_offsets(zone, &sampled_offsets) {
            continue;
        }
        // Zones that agree at every sample may still change their offset on different days or at different hours.
        let transitions = samples.array_windows().filter_map(|&[start, end]| find_transition(zone, start, end));
        let boundaries: Vec<i64> = transitions.flat_map(|transition| [transition - 1, transition]).collect();
        if boundaries.is_empty() || has_offsets(zone, &query_offsets(conn, &boundaries).await?) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// Pairs each Unix time with the server's UTC offset at that time, in seconds. The session's zone must be UTC.
async fn query_offsets(conn: &mut Conn, unix_times: &[i64]) -> Attempt<Vec<(i64, i32)>> {
    let rows = joined(unix_times.iter().map(|time| format!("SELECT {time} AS n")), " UNION ALL ");
    let local_time = "CONVERT_TZ(FROM_UNIXTIME(n), '+00:00', @@global.time_zone)";
    Ok(conn.query(format!("SELECT n, TIMESTAMPDIFF(SECOND, FROM_UNIXTIME(n), {local_time}) FROM ({rows}) t")).await?)
}

fn has_offsets(zone: Tz, offsets: &[(i64, i32)]) -> bool {
    offsets.iter().all(|&(unix_time, offset)| get_offset(zone, unix_time) == offset)
}

fn get_offset(zone: Tz, unix_time: i64) -> i32 {
    let utc = DateTime::from_timestamp_secs(unix_time).unwrap_or_default().naive_utc();
    zone.offset_from_utc_datetime(&utc).fix().local_minus_utc()
}

/// Returns the first second with a new offset, if the offsets at `start` and `end` differ.
fn find_transition(zone: Tz, mut start: i64, mut end: i64) -> Option<i64> {
    let old_offset = get_offset(zone, start);
    if get_offset(zone, end) == old_offset {
        return None;
    }
    while end - start > 1 {
        let middle = start.midpoint(end);
        if get_offset(zone, middle) == old_offset { start = middle } else { end = middle }
    }
    Some(end)
}
