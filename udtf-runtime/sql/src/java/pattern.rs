//! Java's patterns for dates, such as `yyyy-MM-dd HH:mm:ss`, in English.

use std::fmt::Write;

use chrono::{Datelike, FixedOffset, Months, NaiveDate, NaiveDateTime, Offset, TimeDelta, Timelike, Utc, Weekday};
use chrono_tz::TzOffset;
use udtf_common::{Error, Result};
use udtf_datafusion::expr::java::clamped_date;
use udtf_datafusion::expr::kernel::Compile;
use udtf_datafusion::expr::zone::parse_offset;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// `DateTimeFormatter`, which reads exactly what it writes.
pub type Formatter = Pattern<false>;
/// `SimpleDateFormat`, which reads any number of digits, carries overflow and ignores what follows.
pub type SimpleFormat = Pattern<true>;

pub struct Pattern<const IS_LEGACY: bool>(Vec<Part>);

enum Part {
    Text(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
    Optional(Vec<Part>),
}

impl Part {
    fn is_number(&self) -> bool {
        matches!(*self, Self::Field(letter, width) if "yYudDHkhKmsS".contains(letter) || "ML".contains(letter) && width < 3)
    }
}

impl<const IS_LEGACY: bool> Compile for Pattern<IS_LEGACY> {
    fn compile(pattern: &str) -> Result<Self> {
        let letters = if IS_LEGACY { "GyYMLwWDdEuaHkKhmsSzZX" } else { "GuyYDMLdQqwWEeaHkKhmsSnzZXx" };
        let invalid = |cause: &str| Error::data(format_args!("the date pattern '{pattern}' {cause}"));
        let (mut parts, mut outer, mut chars, mut is_quoted) = (vec![], vec![], pattern.chars().peekable(), false);
        while let Some(c) = chars.next() {
            match c {
                '\'' if chars.next_if_eq(&'\'').is_some() => parts.push(Part::Text(c)),
                '\'' => is_quoted = !is_quoted,
                _ if is_quoted => parts.push(Part::Text(c)),
                '[' if !IS_LEGACY && outer.len() < 16 => outer.push(std::mem::take(&mut parts)),
                ']' if let Some(before) = outer.pop() => {
                    let section = std::mem::replace(&mut parts, before);
                    parts.push(Part::Optional(section));
                }
                _ if letters.contains(c) => {
                    parts.push(Part::Field(c, 1 + std::iter::from_fn(|| chars.next_if_eq(&c)).count()));
                }
                _ if c.is_ascii_alphabetic() => {
                    return Err(invalid(&format!("has the letter `{c}`, which is not supported"))
                        .help("put plain text between quotes, as in 'yyyy-MM-dd''T''HH'"));
                }
                _ => parts.push(Part::Text(c)),
            }
        }
        if is_quoted || !outer.is_empty() {
            return Err(invalid("has a quote or a bracket that is not closed"));
        }
        Ok(Self(parts))
    }
}

impl<const IS_LEGACY: bool> Pattern<IS_LEGACY> {
    pub fn write(&self, value: NaiveDateTime, offset: Option<TzOffset>, out: &mut String) -> Result<()> {
        Self::write_parts(&self.0, value, offset, out)
    }

    fn write_parts(parts: &[Part], value: NaiveDateTime, offset: Option<TzOffset>, out: &mut String) -> Result<()> {
        for part in parts {
            match *part {
                Part::Text(c) => out.push(c),
                Part::Optional(ref parts) => Self::write_parts(parts, value, offset, out)?,
                Part::Field(letter @ ('z' | 'Z' | 'X' | 'x'), width) => {
                    let no_zone =
                        || Error::data(format_args!("a timestamp has no time zone for the pattern `{letter}`"));
                    write_offset(letter, width, offset.ok_or_else(no_zone)?, out);
                }
                Part::Field(letter, width) => Self::write_field(letter, width, value, out),
            }
        }
        Ok(())
    }

    fn write_field(letter: char, width: usize, value: NaiveDateTime, out: &mut String) {
        let mut name = |name: &str| {
            out.push_str(
                &name[..if width < 4 {
                    3
                } else if width == 5 && !IS_LEGACY {
                    1
                } else {
                    name.len()
                }],
            );
        };
        // Weeks start on Sunday, and the one that holds the first day is the first.
        let saturday = || value.date().week(Weekday::Sun).checked_last_day().unwrap_or(value.date());
        let year = |year: i32| if width == 2 { year.unsigned_abs() % 100 } else { year.unsigned_abs() };
        let number = match letter {
            'G' => return out.push_str(if value.year() > 0 { "AD" } else { "BC" }),
            'a' => return out.push_str(if value.hour() < 12 { "AM" } else { "PM" }),
            'M' | 'L' if width > 2 => return name(MONTHS[value.month0() as usize]),
            'E' | 'e' if letter == 'E' || width > 2 => return name(DAYS[value.weekday() as usize]),
            'Q' | 'q' if width > 2 => {
                let names = match width {
                    3 => ["Q1", "Q2", "Q3", "Q4"],
                    4 => ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"],
                    _ => ["1", "2", "3", "4"],
                };
                return out.push_str(names[value.month0() as usize / 3]);
            }
            'S' if !IS_LEGACY => value.nanosecond() / 10_u32.pow(9 - width.min(9) as u32),
            'S' => value.nanosecond() / 1_000_000,
            'u' if IS_LEGACY => value.weekday().number_from_monday(),
            'y' | 'u' => year(value.year()),
            'Y' => year(saturday().year()),
            'w' => saturday().ordinal0() / 7 + 1,
            'W' => (value.day0() + 6 - value.weekday().num_days_from_sunday()) / 7 + 1,
            'Q' | 'q' => value.quarter(),
            'M' | 'L' => value.month(),
            'D' => value.ordinal(),
            'd' => value.day(),
            'e' => value.weekday().number_from_sunday(),
            'H' => value.hour(),
            'k' => (value.hour() + 23) % 24 + 1,
            'K' => value.hour() % 12,
            'h' => value.hour12().1,
            'm' => value.minute(),
            's' => value.second(),
            _ => value.nanosecond(),
        };
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number);
        out.extend(std::iter::repeat_n('0', width.saturating_sub(digits.len())));
        out.push_str(digits);
    }

    /// The wall-clock time in `text`, and its offset from UTC if it names one.
    pub fn parse(&self, text: &str) -> Result<Option<(NaiveDateTime, Option<FixedOffset>)>> {
        let mut fields = Fields { year: 1970, month: 1, day: 1, ..Fields::default() };
        let rest = Self::read(&self.0, text, &mut fields);
        if fields.has_zone_name {
            return Err(Error::unsupported(format_args!(
                "the name of the time zone in '{text:.200}' is not supported"
            ))
            .help("only UTC, GMT and offsets are parsed; REPLACE the name by its offset"));
        }
        let value = if IS_LEGACY { rest.and(fields.carried()) } else { fields.checked().filter(|_| rest == Some("")) };
        Ok(value.map(|value| (value, fields.offset)))
    }

    fn read<'t>(parts: &[Part], mut text: &'t str, fields: &mut Fields) -> Option<&'t str> {
        for (position, part) in parts.iter().enumerate() {
            text = match *part {
                Part::Text(c) => text.strip_prefix(c)?,
                Part::Optional(ref parts) => {
                    let before = *fields;
                    Self::read(parts, text, fields).unwrap_or_else(|| {
                        *fields = Fields { has_zone_name: fields.has_zone_name, ..before };
                        text
                    })
                }
                Part::Field(letter, width) => {
                    let text = if IS_LEGACY { text.trim_start_matches([' ', '\t']) } else { text };
                    let is_packed = parts.get(position + 1).is_some_and(Part::is_number);
                    if part.is_number() {
                        Self::read_number(letter, width, is_packed, text, fields)?
                    } else {
                        read_word(letter, text, fields)?
                    }
                }
            };
        }
        Some(text)
    }

    fn read_number<'t>(letter: char, width: usize, is_packed: bool, text: &'t str, to: &mut Fields) -> Option<&'t str> {
        let is_fixed = is_packed || !IS_LEGACY && (width > 1 || letter == 'S');
        let count = text.bytes().take(if is_fixed { width } else { 9 }).take_while(u8::is_ascii_digit).count();
        let number: u32 = text[..count].parse().ok().filter(|_| IS_LEGACY || count >= width)?;
        match letter {
            'u' if IS_LEGACY => {}
            'y' | 'Y' | 'u' if count == 2 && width <= 2 => {
                let earliest = if IS_LEGACY { Utc::now().year() - 80 } else { 2000 };
                to.year = earliest + (number.cast_signed() - earliest).rem_euclid(100);
            }
            'y' | 'Y' | 'u' => to.year = number.try_into().ok()?,
            'M' | 'L' => to.month = number,
            'd' => to.day = number,
            'D' => to.day_of_year = Some(number),
            'H' => to.hour = number,
            'k' => to.hour = number % 24,
            'h' | 'K' => to.hour_of_half = Some(if number == 12 { 0 } else { number }),
            'm' => to.minute = number,
            's' => to.second = number,
            _ => {
                to.nanos =
                    u64::from(number) * 10_u64.pow(if IS_LEGACY { 6 } else { 9_u32.checked_sub(count as u32)? })
            }
        }
        Some(&text[count..])
    }
}

fn write_offset(letter: char, width: usize, offset: TzOffset, out: &mut String) {
    let minutes = offset.fix().local_minus_utc() / 60;
    let (sign, hours, rest) = (if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60);
    _ = match (letter, width) {
        ('z', _) => write!(out, "{offset}"),
        ('X', _) if minutes == 0 => write!(out, "Z"),
        ('X' | 'x', 1) => write!(out, "{sign}{hours:02}"),
        ('X' | 'x', 3) => write!(out, "{sign}{hours:02}:{rest:02}"),
        _ => write!(out, "{sign}{hours:02}{rest:02}"),
    };
}

fn read_word<'t>(letter: char, text: &'t str, fields: &mut Fields) -> Option<&'t str> {
    let among = |names: &[&str]| {
        let after = |name: &str| text.split_at_checked(name.len()).filter(|(head, _)| head.eq_ignore_ascii_case(name));
        let found = |(index, name): (usize, &&str)| Some((index, after(name).or_else(|| after(name.get(..3)?))?.1));
        names.iter().enumerate().find_map(found)
    };
    if "zZXx".contains(letter) {
        let parsed = parse_offset(text);
        fields.has_zone_name |= letter == 'z' && parsed.is_none() && text.starts_with(|c: char| c.is_ascii_uppercase());
        let (offset, rest) = parsed?;
        fields.offset = Some(offset);
        return Some(rest);
    }
    let (index, rest) = among(match letter {
        'M' | 'L' => &MONTHS,
        'a' => &["AM", "PM"],
        'E' => &DAYS,
        'G' => &["AD"],
        _ => &[],
    })?;
    match letter {
        'M' | 'L' => fields.month = index as u32 + 1,
        'a' => fields.half = Some(index as u32),
        _ => {}
    }
    Some(rest)
}

#[derive(Clone, Copy, Default)]
struct Fields {
    year: i32,
    month: u32,
    day: u32,
    day_of_year: Option<u32>,
    hour: u32,
    hour_of_half: Option<u32>,
    /// 0 before noon, 1 after it.
    half: Option<u32>,
    minute: u32,
    second: u32,
    nanos: u64,
    offset: Option<FixedOffset>,
    /// Whether the text names a zone, such as `PST`, that Java may know and we do not.
    has_zone_name: bool,
}

impl Fields {
    /// An hour of 1 to 12 counts only with AM or PM.
    fn checked(&self) -> Option<NaiveDateTime> {
        let date = match self.day_of_year {
            Some(day) => NaiveDate::from_yo_opt(self.year, day)?,
            None => clamped_date(self.year, self.month, self.day)?,
        };
        match self.hour_of_half.zip(self.half).map_or(self.hour, |(hour, half)| hour + 12 * half) {
            24 if (self.minute, self.second, self.nanos) == (0, 0, 0) => date.succ_opt().map(NaiveDateTime::from),
            hour => date.and_hms_nano_opt(hour, self.minute, self.second, self.nanos.try_into().ok()?),
        }
    }

    fn carried(&self) -> Option<NaiveDateTime> {
        let month = NaiveDate::from_ymd_opt(self.year - 1, 12, 1)?.checked_add_months(Months::new(self.month))?;
        let days = i64::from(self.day_of_year.unwrap_or(self.day)) - 1;
        let hours = self.hour_of_half.map_or(self.hour, |hour| hour + 12 * self.half.unwrap_or(0));
        let seconds = ((days * 24 + i64::from(hours)) * 60 + i64::from(self.minute)) * 60 + i64::from(self.second);
        let since = TimeDelta::try_seconds(seconds)? + TimeDelta::nanoseconds(self.nanos.cast_signed());
        NaiveDateTime::from(month).checked_add_signed(since)
    }
}
