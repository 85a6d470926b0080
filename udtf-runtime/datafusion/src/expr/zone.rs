//! Wall-clock time and UTC.

use chrono::{FixedOffset, NaiveDateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::Tz;
use udtf_common::{Error, Result};

use super::kernel::Compile;

pub fn to_local(utc: NaiveDateTime, zone: impl TimeZone) -> NaiveDateTime {
    utc.checked_add_offset(zone.offset_from_utc_datetime(&utc).fix()).unwrap_or(utc)
}

/// As `java.time` does it: a time that the clocks skip or repeat has the offset from before the change.
pub fn to_utc(local: NaiveDateTime, zone: impl TimeZone) -> NaiveDateTime {
    let offset = zone.offset_from_local_datetime(&local).earliest().unwrap_or_else(|| {
        zone.offset_from_utc_datetime(&local.checked_sub_signed(TimeDelta::days(1)).unwrap_or(local))
    });
    local.checked_sub_offset(offset.fix()).unwrap_or(local)
}

/// As `Calendar` does it: a time that the clocks repeat is the later one.
pub fn to_utc_legacy(local: NaiveDateTime, zone: impl TimeZone) -> NaiveDateTime {
    zone.from_local_datetime(&local).latest().map_or_else(|| to_utc(local, zone), |instant| instant.naive_utc())
}

/// Reads `Z`, `+8`, `+0800`, `+08:00` or any of these after `GMT` or `UTC`, and returns the rest of `text` too.
pub fn parse_offset(text: &str) -> Option<(FixedOffset, &str)> {
    let named = ["GMT", "UTC", "Z"].into_iter().find_map(|name| text.strip_prefix(name));
    let signed = named.unwrap_or(text);
    let Some(unsigned) = signed.strip_prefix(['+', '-']) else { return Some((FixedOffset::east_opt(0)?, named?)) };
    let two_digits = |text: &str| text.bytes().take(2).take_while(u8::is_ascii_digit).count();
    let (hours, rest) = unsigned.split_at(two_digits(unsigned));
    let after_colon = rest.strip_prefix(':').unwrap_or(rest);
    let (minutes, rest) = if two_digits(after_colon) == 2 { after_colon.split_at(2) } else { ("0", rest) };
    let seconds = hours.parse::<i32>().ok()? * 3600 + minutes.parse::<i32>().ok()? * 60;
    Some((FixedOffset::east_opt(if signed.starts_with('-') { -seconds } else { seconds })?, rest))
}

/// A time zone that an argument names.
#[derive(Clone, Copy)]
pub enum ZoneId {
    Region(Tz),
    Fixed(FixedOffset),
}

impl Compile for ZoneId {
    fn compile(name: &str) -> Result<Self> {
        let fixed = parse_offset(name).filter(|(_, rest)| rest.is_empty()).map(|(offset, _)| Self::Fixed(offset));
        fixed
            .or_else(|| name.parse().ok().map(Self::Region))
            .ok_or_else(|| Error::data(format_args!("unknown time zone '{name}'")))
    }
}

/// A zone as `java.util.TimeZone` finds it: also by an abbreviation, and UTC if it is unknown.
#[derive(Clone, Copy)]
pub struct LegacyZone(pub ZoneId);

impl Compile for LegacyZone {
    fn compile(name: &str) -> Result<Self> {
        use chrono_tz::{Africa, America, Asia, Australia, Europe, Pacific};
        let region = match name {
            "ACT" => Australia::Darwin,
            "AET" => Australia::Sydney,
            "AGT" => America::Argentina::Buenos_Aires,
            "ART" => Africa::Cairo,
            "AST" => America::Anchorage,
            "BET" => America::Sao_Paulo,
            "BST" => Asia::Dhaka,
            "CAT" => Africa::Harare,
            "CNT" => America::St_Johns,
            "CST" => America::Chicago,
            "CTT" => Asia::Shanghai,
            "EAT" => Africa::Addis_Ababa,
            "ECT" => Europe::Paris,
            "IET" => America::Indiana::Indianapolis,
            "IST" => Asia::Kolkata,
            "JST" => Asia::Tokyo,
            "MIT" => Pacific::Apia,
            "NET" => Asia::Yerevan,
            "NST" => Pacific::Auckland,
            "PLT" => Asia::Karachi,
            "PNT" => America::Phoenix,
            "PRT" => America::Puerto_Rico,
            "PST" => America::Los_Angeles,
            "SST" => Pacific::Guadalcanal,
            "VST" => Asia::Ho_Chi_Minh,
            _ => return Ok(Self(ZoneId::compile(name).unwrap_or(ZoneId::Region(Tz::UTC)))),
        };
        Ok(Self(ZoneId::Region(region)))
    }
}

impl ZoneId {
    pub fn to_local(self, utc: NaiveDateTime) -> NaiveDateTime {
        match self {
            Self::Region(zone) => to_local(utc, zone),
            Self::Fixed(offset) => to_local(utc, offset),
        }
    }

    pub fn to_utc(self, local: NaiveDateTime, in_region: fn(NaiveDateTime, Tz) -> NaiveDateTime) -> NaiveDateTime {
        match self {
            Self::Region(zone) => in_region(local, zone),
            Self::Fixed(offset) => to_utc(local, offset),
        }
    }
}
