//! Functions of strings. Positions count code points from 1, except in the functions for which Flink counts UTF-16.

use std::borrow::Cow;
use std::sync::LazyLock;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int64Type};
use datafusion::functions::{string, unicode};
use datafusion::logical_expr::Expr;
use regex::Regex;
use udtf_common::{Error, Result};
use udtf_datafusion::expr::cast::parse_double;
use udtf_datafusion::expr::kernel::{Args, Kernel, Optional, Parameter, Rest};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types::{BYTES, STRING};

use super::Module;
use super::definition::{Call, native, planned, row};
use crate::java::format::{Value, format};

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("||", concat),
        planned("CONCAT", concat),
        row!("CONCAT_WS", concat_ws),
        native("UPPER", string::upper, &[STRING]),
        native("LOWER", string::lower, &[STRING]),
        native("REVERSE", unicode::reverse, &[STRING]),
        native("CHAR_LENGTH", unicode::character_length, &[STRING]),
        native("CHARACTER_LENGTH", unicode::character_length, &[STRING]),
        row!("STARTSWITH", |text: &[u8], start: &[u8]| text.starts_with(start)),
        row!("ENDSWITH", |text: &[u8], end: &[u8]| text.ends_with(end)),
        row!("INITCAP", initcap),
        row!("TRIM", trim),
        row!("BTRIM", trim),
        row!("LTRIM", trim_start),
        row!("RTRIM", trim_end),
        row!("SUBSTRING", substring),
        row!("SUBSTR", substring),
        row!("LEFT", left),
        row!("RIGHT", right),
        row!("LPAD", |text: &str, length: i32, filler: &str| pad(text, length, filler, true)),
        row!("RPAD", |text: &str, length: i32, filler: &str| pad(text, length, filler, false)),
        row!("OVERLAY", overlay),
        row!("POSITION", locate),
        row!("LOCATE", locate),
        row!("INSTR", instr),
        row!("REPLACE", replace),
        row!("TRANSLATE", translate),
        row!("REPEAT", repeat),
        row!("SPLIT", split),
        planned("SPLIT_INDEX", plan_split_index),
        row!("ASCII", |text: &str| text.bytes().next().map_or(0, |byte| i32::from(byte.cast_signed()))),
        row!("CHR", |code: i64| if code < 0 { String::new() } else { char::from(code as u8).to_string() }),
        row!("IS_DIGIT", |text: Option<&str>| text.is_some_and(|text| DIGITS.is_match(text))),
        row!("IS_ALPHA", |text: Option<&str>| text.is_some_and(|text| is_all(text, char::is_alphabetic))),
        row!("IS_DECIMAL", |text: Option<&str>| text.and_then(parse_double).is_some()),
        planned("PRINTF", plan_printf),
        planned("UUID", |mut call| UUID.call(call.take::<0>()?, &STRING)),
    ],
    kernels: &[&CONCAT, &CONCAT_BYTES, &SPLIT_INDEX, &PRINTF, &UUID],
};

/// The longest string that `REPEAT` and padding make.
const MAX_BYTES: usize = 1 << 28;

/// Java's digits, which `char::is_numeric` has fractions and Roman numerals beside.
static DIGITS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\p{Nd}+$").expect("the pattern is valid"));

static CONCAT: Kernel = Kernel::new("CONCAT", |args| {
    let parts = (0..args.arguments.len()).map(|position| args.bind::<&str>(position)).collect::<Result<Vec<_>>>()?;
    args.write(|row, out| Ok(parts.iter().try_for_each(|part| part(row).map(|text| out.push_str(text)))))
})
.simplified_by(flatten)
.total();
static CONCAT_BYTES: Kernel = Kernel::new("CONCAT_BYTES", |args| args.map(|Rest::<&[u8]>(parts)| parts.concat()));
static SPLIT_INDEX: Kernel = Kernel::new("SPLIT_INDEX", |args| args.map(split_index));
static PRINTF: Kernel = Kernel::new("PRINTF", printf);
static UUID: Kernel =
    Kernel::new("UUID", |args| args.map(|_: Optional<bool>| uuid::Uuid::new_v4().to_string())).volatile();

fn concat(mut call: Call) -> Result<Operand> {
    if call.types.contains(&BYTES) && !call.types.contains(&STRING) {
        return CONCAT_BYTES.call(call.bind(&[Parameter::Rest(BYTES)])?, &BYTES);
    }
    let parts = call.bind(&[Parameter::Rest(STRING)]).map_err(|error| error.help("CAST other values AS STRING"))?;
    CONCAT.call(parts, &STRING)
}

/// Makes a chain of `||` one call, which copies each part once.
fn flatten(arguments: &[Expr]) -> Option<Expr> {
    let (Expr::ScalarFunction(first), rest) = arguments.split_first()? else { return None };
    let (_, parts) = first.args.split_last().filter(|_| first.name() == CONCAT.name)?;
    Some(first.func.call([parts, rest].concat()))
}

/// Returns `expr` as one call, if it is a chain of `||`.
pub fn flatten_concat(expr: &Expr) -> Option<Expr> {
    let Expr::ScalarFunction(call) = expr else { return None };
    (call.name() == CONCAT.name).then(|| flatten(&call.args))?
}

fn concat_ws(separator: &str, Rest(parts): Rest<Option<&str>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(separator)
}

fn is_all(text: &str, test: fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(test)
}

/// Only ASCII letters and digits make words.
fn initcap(text: &str) -> String {
    let mut is_in_word = false;
    let cased = text.chars().map(|c| {
        let follows_word = std::mem::replace(&mut is_in_word, c.is_ascii_alphanumeric());
        if follows_word { c.to_ascii_lowercase() } else { c.to_ascii_uppercase() }
    });
    cased.collect()
}

fn trim_start<'a>(text: &'a str, Optional(set): Optional<&str>) -> &'a str {
    set.map_or_else(|| text.trim_start_matches(' '), |set| text.trim_start_matches(|c| set.contains(c)))
}

fn trim_end<'a>(text: &'a str, Optional(set): Optional<&str>) -> &'a str {
    set.map_or_else(|| text.trim_end_matches(' '), |set| text.trim_end_matches(|c| set.contains(c)))
}

fn trim<'a>(text: &'a str, Optional(set): Optional<&str>) -> &'a str {
    trim_end(trim_start(text, Optional(set)), Optional(set))
}

/// Splits after `count` code points, or at the end.
fn split_chars(text: &str, count: usize) -> (&str, &str) {
    let ascii = count.min(text.len());
    let after = |text: &str| text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset);
    text.split_at(if text.as_bytes()[..ascii].is_ascii() { ascii } else { after(text) })
}

fn substring(text: &str, start: i32, length: Optional<i32>) -> Option<&str> {
    let length = usize::try_from(length.or(i32::MAX)).ok()?;
    let skipped = match start.unsigned_abs() as usize {
        from_end if start < 0 => text.chars().count().checked_sub(from_end),
        position => Some(position.saturating_sub(1)),
    };
    Some(skipped.map_or("", |skipped| split_chars(split_chars(text, skipped).1, length).0))
}

fn left(text: &str, length: i32) -> &str {
    split_chars(text, length.max(0) as usize).0
}

fn right(text: &str, length: i32) -> &str {
    split_chars(text, text.chars().count().saturating_sub(length.max(0) as usize)).1
}

fn within_limit(bytes: usize) -> Result<()> {
    if bytes <= MAX_BYTES {
        Ok(())
    } else {
        Err(Error::resources_exhausted("REPEAT, LPAD and RPAD make strings of at most 256 MiB"))
    }
}

/// Java's `String` turns half of a surrogate pair into a question mark on the way to UTF-8.
fn from_utf16(units: impl IntoIterator<Item = u16>) -> String {
    char::decode_utf16(units).map(|c| c.unwrap_or('?')).collect()
}

fn pad(text: &str, length: i32, filler: &str, is_left: bool) -> Result<Option<String>> {
    let Some(length) = usize::try_from(length).ok().filter(|_| !filler.is_empty()) else { return Ok(None) };
    within_limit(length)?;
    let kept = text.encode_utf16().take(length);
    let filling = filler.encode_utf16().cycle().take(length - kept.clone().count());
    Ok(Some(if is_left { from_utf16(filling.chain(kept)) } else { from_utf16(kept.chain(filling)) }))
}

fn overlay(text: &str, inserted: &str, start: i32, length: Optional<i32>) -> String {
    let (units, inserted) = (text.encode_utf16(), inserted.encode_utf16());
    let size = units.clone().count();
    let Some(before) = (start as usize).checked_sub(1).filter(|before| *before < size) else { return text.to_owned() };
    let length = length.or(inserted.clone().count() as i32);
    // Flink drops the rest of the text if nothing is replaced.
    let resumes = Some(before + length.max(0) as usize).filter(|after| length > 0 && *after < size).unwrap_or(size);
    from_utf16(units.clone().take(before).chain(inserted).chain(units.skip(resumes)))
}

fn locate(needle: &str, text: &str, start: Optional<i32>) -> i32 {
    if needle.is_empty() {
        return 1;
    }
    let skipped = split_chars(text, (start.or(1).max(1) - 1) as usize).0.len();
    let found = memchr::memmem::find(&text.as_bytes()[skipped..], needle.as_bytes());
    found.map_or(0, |offset| text[..skipped + offset].chars().count() as i32 + 1)
}

/// The position of the `nth` occurrence from `start` on, or backwards from it if it is negative.
fn instr(text: &str, needle: &str, start: Optional<i32>, nth: Optional<i32>) -> Result<i32> {
    let (start, nth) = (start.or(1), nth.or(1));
    if nth <= 0 {
        return Err(Error::data("the occurrence that INSTR looks for must be positive"));
    }
    if start < 0 {
        let [text, needle] = [text, needle].map(|text| text.chars().rev().collect::<String>());
        let found = instr(&text, &needle, Optional(Some(start.saturating_neg())), Optional(Some(nth)))?;
        return Ok(if found == 0 {
            0
        } else {
            text.chars().count() as i32 + 2 - found - needle.chars().count() as i32
        });
    }
    let next = |previous: i32, _| Some(locate(needle, text, Optional(Some(previous + 1)))).filter(|found| *found > 0);
    Ok(if start == 0 { 0 } else { (0..nth).try_fold(start - 1, next).unwrap_or(0) })
}

fn replace<'a>(text: &'a str, from: &str, to: &str) -> Cow<'a, str> {
    if text.contains(from) { text.replace(from, to).into() } else { text.into() }
}

fn translate(text: &str, from: Option<&str>, to: Option<&str>) -> String {
    let (from, to) = (from.unwrap_or_default(), to.unwrap_or_default());
    let translated = |c| from.chars().position(|listed| listed == c).map_or(Some(c), |index| to.chars().nth(index));
    text.chars().filter_map(translated).collect()
}

fn repeat(text: &str, times: i32) -> Result<String> {
    let times = times.max(0) as usize;
    within_limit(text.len().saturating_mul(times)).map(|()| text.repeat(times))
}

fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    match *separator.as_bytes() {
        _ if text.is_empty() => Vec::new(),
        [] => text.split_inclusive(|_| true).collect(),
        [byte] => text.split(char::from(byte)).collect(),
        _ => text.split(separator).collect(),
    }
}

/// The separator may be given as a character code.
fn plan_split_index(mut call: Call) -> Result<Operand> {
    if let Some(separator) = call.args.get(1).filter(|separator| separator.ty.is_integer()) {
        call.args[1] = call.function("CHR", [separator.clone()])?;
    }
    SPLIT_INDEX.call(call.bind(&[STRING, STRING, DataType::Int32].map(Parameter::Required))?, &STRING)
}

fn split_index<'a>(text: &'a str, separator: &str, index: i32) -> Option<&'a str> {
    let index = usize::try_from(index).ok().filter(|_| !text.is_empty())?;
    match *separator.as_bytes() {
        [] => text.split(char::is_whitespace).nth(index),
        [byte] => text.split(char::from(byte)).nth(index),
        _ => text.split(separator).nth(index),
    }
}

fn plan_printf(mut call: Call) -> Result<Operand> {
    call.require(call.types.first() == Some(&STRING))?;
    let values = std::mem::take(&mut call.args).into_iter().map(|value| match value.ty {
        DataType::Boolean => call.function("LOWER", [call.cast(value, &STRING)?]),
        _ if value.ty.is_integer() || value.ty.is_floating() => Ok(value),
        _ => call.cast(value, &STRING),
    });
    PRINTF.call(values.collect::<Result<Vec<_>>>()?, &STRING)
}

fn printf(args: &Args) -> Result<ArrayRef> {
    let mut columns = Vec::new();
    for position in 1..args.arguments.len() {
        let array = args.array(position)?;
        let bits = array.data_type().primitive_width().unwrap_or_default() as u32 * 8;
        let is_integer = array.data_type().is_integer();
        columns.push((if is_integer { arrow::compute::cast(&array, &DataType::Int64)? } else { array }, bits));
    }
    let patterns = args.bind::<&str>(0)?;
    args.write(|row, out| {
        let values = columns.iter().map(|(array, bits)| match array.data_type() {
            _ if array.is_null(row) => Value::Null,
            DataType::Int64 => Value::Integer { value: array.as_primitive::<Int64Type>().value(row), bits: *bits },
            DataType::Float64 => Value::Double(array.as_primitive::<Float64Type>().value(row)),
            DataType::Float32 => Value::Float(array.as_primitive::<Float32Type>().value(row)),
            _ => Value::Text(array.as_string_view().value(row)),
        });
        let text = patterns(row).map(|pattern| format(pattern, &values.collect::<Vec<_>>())).transpose()?;
        Ok(text.flatten().map(|text| out.push_str(&text)))
    })
}
