//! The JSON functions. The parser has made their clauses arguments, in the order that `syntax::json` gives.

mod path;
mod write;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType::Boolean;
use path::{Found, Path, first_value};
use udtf_common::text::{Decimals, Style, Times};
use udtf_common::{Error, Result};
use udtf_core::schema::arrow_type;
use udtf_core::types::TypeKind;
use udtf_datafusion::expr::cast::Conversion;
use udtf_datafusion::expr::kernel::{Args, Compile, Compiled, Kernel, List, Rest};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;
use udtf_datafusion::expr::types::STRING;
use udtf_formats::json::{JsonEncoder, without_half_pairs};

use super::Module;
use super::definition::{Call, planned, row};
use super::literal::written_type;

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("JSON_VALUE", value),
        planned("JSON_QUERY", query),
        planned("JSON_EXISTS", exists),
        row!("IS JSON", is_json),
        row!("JSON_QUOTE", quote),
        row!("JSON_UNQUOTE", unquote),
        planned("JSON_STRING", |mut call| JSON_STRING.call(call.take::<1>()?, &STRING)),
        row!("JSON", json),
        planned("JSON_OBJECT", |call| build(call, &JSON_OBJECT, 2)),
        planned("JSON_ARRAY", |call| build(call, &JSON_ARRAY, 1)),
    ],
    kernels: &[
        &JSON_VALUE,
        &JSON_QUERY,
        &JSON_ELEMENTS,
        &JSON_EXISTS,
        &JSON_STRING,
        &JSON_OBJECT,
        &JSON_ARRAY,
        &JSON_OBJECTAGG,
        &JSON_ARRAYAGG,
    ],
};

/// The functions whose result is JSON, and so is not quoted within other JSON.
pub const JSON_MAKERS: [&str; 3] = ["JSON", "JSON_OBJECT", "JSON_ARRAY"];

static JSON_VALUE: Kernel = Kernel::new("JSON_VALUE", |args| {
    search(args, |found, _, out| match found {
        Found::One(value) => (!value.starts_with(['{', '['])).then(|| out.push_str(&write::scalar(value))),
        Found::Many(_) => None,
    })
});
static JSON_QUERY: Kernel = Kernel::new("JSON_QUERY", |args| {
    let (wraps_arrays, wraps_others) = (args.bind::<bool>(6)?, args.bind::<bool>(7)?);
    search(args, |found, row, out| {
        let is_array = !matches!(found, Found::One(value) if !value.starts_with('['));
        let wraps = if is_array { wraps_arrays(row)? } else { wraps_others(row)? };
        out.extend(wraps.then_some('['));
        match found {
            Found::One(value) if wraps || value.starts_with(['{', '[']) => write::tidy(value, out),
            Found::One(_) => return None,
            Found::Many(values) => write::list(['[', ']'], values, out, write::tidy),
        }
        out.extend(wraps.then_some(']'));
        Some(())
    })
});
static JSON_EXISTS: Kernel = Kernel::new("JSON_EXISTS", |args| search(args, |_, _, out| out.write_str("TRUE").ok()));
static JSON_ELEMENTS: Kernel = Kernel::new("JSON_ELEMENTS", |args| {
    args.map(|array: &str| {
        let elements: Vec<&serde_json::value::RawValue> = serde_json::from_str(array).ok()?;
        let text = |element: &str| (element != "null").then(|| write::scalar(element).into_owned());
        Some(elements.into_iter().map(|element| text(element.get())).collect::<Vec<_>>())
    })
});
pub static JSON_STRING: Kernel = Kernel::new("JSON_STRING", |args| {
    let values = args.array(0)?;
    let cell = JsonEncoder::new(Style { decimals: Decimals::Java, times: Times::Iso }).cell(&values)?;
    let mut text = String::new();
    args.write(|row, out| {
        text.clear();
        cell.write(row, "null", &mut text);
        Ok((text != "null").then(|| write::tidy(&text, out)))
    })
});
static JSON_OBJECT: Kernel = Kernel::new("JSON_OBJECT", |args| {
    args.map(|keeps_nulls, Rest::<Option<&str>>(parts)| {
        object(keeps_nulls, parts.chunks(2).map(|pair| (pair[0], pair[1])))
    })
});
static JSON_ARRAY: Kernel = Kernel::new("JSON_ARRAY", |args| {
    args.map(|keeps_nulls, Rest::<Option<&str>>(elements)| array(keeps_nulls, elements))
});
pub static JSON_OBJECTAGG: Kernel = Kernel::new("JSON_OBJECTAGG", |args| {
    args.map(|keeps_nulls, keys: Option<List>, values: Option<List>| {
        let members = keys.into_iter().flatten().zip(values.into_iter().flatten());
        object(keeps_nulls, members.map(|(key, value)| (key.as_str(), value.as_str())))
    })
});
pub static JSON_ARRAYAGG: Kernel = Kernel::new("JSON_ARRAYAGG", |args| {
    args.map(|keeps_nulls, elements: Option<List>| {
        array(keeps_nulls, elements.into_iter().flatten().map(|item| item.as_str()))
    })
});

/// Looks the path up in each document. `write` returns `None` for a value that is of no use to its function.
fn search(args: &Args, write: impl Fn(Found, usize, &mut String) -> Option<()>) -> Result<ArrayRef> {
    let (documents, paths) = (args.bind::<&str>(0)?, args.bind::<Compiled<Path>>(1)?);
    let fallback = |position| Ok::<_, Error>((args.bind::<bool>(position)?, args.bind::<&str>(position + 1)?));
    let (on_empty, on_error) = (fallback(2)?, fallback(4)?);
    args.write(|row, out| {
        let Some((document, path)) = documents(row).zip(paths(row)) else { return Ok(None) };
        let (document, path) = (without_half_pairs(document), path.get()?);
        let found = path.find(&document).filter(|found| !matches!(found, Found::One("null")));
        if found.and_then(|found| write(found, row, out)).is_some() {
            return Ok(Some(()));
        }
        let (fails, default) = if path.is_lax { &on_empty } else { &on_error };
        if fails(row) == Some(true) {
            return Err(Error::data(format_args!(
                "a JSON path leads to no value of the kind asked for in '{document:.200}'"
            )));
        }
        out.clear();
        Ok(default(row).map(|text| out.push_str(text)))
    })
}

/// Calls `kernel`, with the defaults as text like its result.
fn plan_search(call: &mut Call, kernel: &'static Kernel) -> Result<Operand> {
    call.require(call.args.len() == if kernel.name == JSON_QUERY.name { 8 } else { 6 })?;
    call.args[1].as_text().map(Path::compile).transpose()?;
    let arguments = std::mem::take(&mut call.args).into_iter().enumerate().map(|(position, argument)| match position {
        0 | 1 => call.convert(argument, &STRING),
        3 | 5 => call.cast(argument, &STRING),
        _ => Ok(argument),
    });
    kernel.call(arguments.collect::<Result<Vec<_>>>()?, &STRING)
}

fn returning(call: &mut Call) -> Result<TypeKind> {
    let ty = call.args.pop().ok_or_else(|| call.mismatch())?;
    written_type(call, &ty)
}

fn value(mut call: Call) -> Result<Operand> {
    let kind = returning(&mut call)?;
    Conversion::strict(call.zone).plan(plan_search(&mut call, &JSON_VALUE)?, &kind)
}

fn query(mut call: Call) -> Result<Operand> {
    let ty = arrow_type(&returning(&mut call)?);
    let text = plan_search(&mut call, &JSON_QUERY)?;
    match types::element(&ty) {
        None if ty == STRING => Ok(text),
        Some(&STRING) => JSON_ELEMENTS.call([text], &ty),
        _ => Err(Error::plan("JSON_QUERY returns STRING or ARRAY<STRING>")),
    }
}

fn exists(mut call: Call) -> Result<Operand> {
    let answer = plan_search(&mut call, &JSON_EXISTS)?;
    Conversion { zone: call.zone, is_try: true }.plan(answer, &TypeKind::Boolean)
}

fn is_json(text: Option<&str>, kind: &str) -> bool {
    let text = without_half_pairs(text.unwrap_or_default());
    let Some(value) = first_value(&text) else { return false };
    match kind {
        "OBJECT" => value.starts_with('{'),
        "ARRAY" => value.starts_with('['),
        "SCALAR" => !value.starts_with(['{', '[']),
        _ => true,
    }
}

/// Unlike the other functions, it escapes `/` and all that is not ASCII.
fn quote(text: &str) -> String {
    let (mut quoted, mut out) = (String::new(), String::new());
    write::string(text, &mut quoted);
    for unit in quoted.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'/') => out.push_str("\\/"),
            Ok(byte) if byte.is_ascii() => out.push(byte.into()),
            _ => _ = write!(out, "\\u{unit:04x}"),
        }
    }
    out
}

fn unquote(text: &str) -> Cow<'_, str> {
    if text.starts_with('"') && first_value(text) == Some(text) { write::scalar(text) } else { text.into() }
}

fn json(text: &str) -> Result<Option<String>> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    let text = without_half_pairs(text);
    let value = first_value(&text)
        .ok_or_else(|| Error::data(format_args!("JSON was given '{text:.200}', which is not JSON")))?;
    let mut out = String::new();
    write::tidy(value, &mut out);
    Ok(Some(out))
}

/// A value as JSON text.
pub fn member(value: Operand) -> Result<Operand> {
    JSON_STRING.call([value], &STRING)
}

/// After the choice about NULLs, every `stride`th argument is a value and the others are keys.
fn build(mut call: Call, kernel: &'static Kernel, stride: usize) -> Result<Operand> {
    call.require(call.types.first() == Some(&Boolean) && (call.args.len() - 1).is_multiple_of(stride))?;
    let arguments = std::mem::take(&mut call.args).into_iter().enumerate().map(|(position, argument)| match position {
        0 => Ok(argument),
        _ if position.is_multiple_of(stride) => member(argument),
        _ => call.convert(argument, &STRING),
    });
    kernel.call(arguments.collect::<Result<Vec<_>>>()?, &STRING)
}

fn object<'a>(keeps_nulls: bool, members: impl Iterator<Item = (Option<&'a str>, Option<&'a str>)>) -> Result<String> {
    let kept = members.filter_map(|(key, value)| Some((key, value.or(keeps_nulls.then_some("null"))?)));
    let sorted = kept.map(|(key, value)| Some((key?, value))).collect::<Option<BTreeMap<_, _>>>();
    let mut out = String::new();
    write::object(sorted.ok_or_else(|| Error::data("a key of a JSON object is NULL"))?, &mut out, |value, out| {
        out.push_str(value)
    });
    Ok(out)
}

fn array<'a>(keeps_nulls: bool, elements: impl IntoIterator<Item = Option<&'a str>>) -> String {
    let kept = elements.into_iter().filter_map(|element| element.or(keeps_nulls.then_some("null")));
    format!("[{}]", kept.collect::<Vec<_>>().join(","))
}
