//! Hashes, and conversions between text and bytes.

use std::borrow::Cow;

use arrow::datatypes::DataType;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::Encoding;
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use udtf_common::{Error, Result};
use udtf_datafusion::expr::kernel::{Compile, Compiled};
use udtf_datafusion::expr::operand::Operand;

use super::Module;
use super::definition::{Call, planned, row};

pub(super) static MODULE: Module = Module {
    functions: &[
        row!("MD5", digest::<Md5>),
        row!("SHA1", digest::<Sha1>),
        row!("SHA224", digest::<Sha224>),
        row!("SHA256", digest::<Sha256>),
        row!("SHA384", digest::<Sha384>),
        row!("SHA512", digest::<Sha512>),
        row!("SHA2", sha2),
        planned("HASH_CODE", |call| by_type(call, "$HASH_CODE_OF_LONG", "$HASH_CODE")),
        row!("$HASH_CODE", hash_code),
        row!("$HASH_CODE_OF_LONG", |value: i64| (value ^ (value >> 32)) as i32),
        planned("HEX", |call| by_type(call, "$HEX_OF_LONG", "$HEX")),
        row!("$HEX", |bytes: &[u8]| hex::encode_upper(bytes)),
        row!("$HEX_OF_LONG", |value: i64| format!("{value:X}")),
        row!("UNHEX", unhex),
        row!("TO_BASE64", |bytes: &[u8]| BASE64.encode(bytes)),
        row!("FROM_BASE64", from_base64),
        row!("ENCODE", encode),
        row!("DECODE", decode),
    ],
    kernels: &[],
};

/// As forgiving as Java's decoder.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

fn digest<D: Digest>(bytes: &[u8]) -> String {
    hex::encode(D::digest(bytes))
}

fn sha2(bytes: &[u8], bits: i32) -> Result<String> {
    Ok(match bits {
        224 => digest::<Sha224>(bytes),
        256 => digest::<Sha256>(bytes),
        384 => digest::<Sha384>(bytes),
        512 => digest::<Sha512>(bytes),
        _ => return Err(Error::data(format_args!("SHA2 has 224, 256, 384 or 512 bits, not {bits}"))),
    })
}

fn by_type(mut call: Call, of_long: &str, of_text: &str) -> Result<Operand> {
    let [value] = call.take()?;
    match value.ty {
        DataType::Int8 | DataType::Int16 | DataType::Int32 if call.name == "HASH_CODE" => {
            call.cast(value, &DataType::Int32)
        }
        _ => call.function(if value.ty.is_integer() { of_long } else { of_text }, [value]),
    }
}

fn hash_code(text: &str) -> i32 {
    text.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into())).wrapping_abs()
}

/// The first of an odd number of digits becomes a zero byte, as in Flink.
fn unhex(digits: &[u8]) -> Option<Vec<u8>> {
    let (odd, pairs) = digits.split_at(digits.len() % 2);
    odd.iter().all(u8::is_ascii_hexdigit).then_some([vec![0; odd.len()], hex::decode(pairs).ok()?].concat())
}

fn from_base64(text: &[u8]) -> Result<String> {
    let invalid = |cause| Error::data(format_args!("FROM_BASE64 of '{:.200}': {cause}", String::from_utf8_lossy(text)));
    Ok(String::from_utf8_lossy(&BASE64.decode(text).map_err(invalid)?).into_owned())
}

enum Charset {
    /// One byte for each code point below this limit.
    Bytes(u32),
    /// With a byte-order mark.
    Utf16,
    Utf16Be,
    Utf16Le,
    Other(&'static Encoding),
}

impl Compile for Charset {
    fn compile(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_uppercase().as_str() {
            "US-ASCII" | "ASCII" => Self::Bytes(128),
            "ISO-8859-1" | "LATIN1" => Self::Bytes(256),
            "UTF-16" => Self::Utf16,
            "UTF-16BE" => Self::Utf16Be,
            "UTF-16LE" => Self::Utf16Le,
            _ => Encoding::for_label_no_replacement(name.as_bytes())
                .map(Self::Other)
                .ok_or_else(|| Error::data(format_args!("unknown character set '{name}'")))?,
        })
    }
}

fn encode(text: &str, charset: Compiled<Charset>) -> Result<Vec<u8>> {
    let units = text.encode_utf16();
    Ok(match *charset.get()? {
        Charset::Bytes(limit) => text.chars().map(|c| if u32::from(c) < limit { c as u8 } else { b'?' }).collect(),
        Charset::Utf16 if !text.is_empty() => [0xFEFF].into_iter().chain(units).flat_map(u16::to_be_bytes).collect(),
        Charset::Utf16 | Charset::Utf16Be => units.flat_map(u16::to_be_bytes).collect(),
        Charset::Utf16Le => units.flat_map(u16::to_le_bytes).collect(),
        Charset::Other(encoding) => match encoding.encode(text) {
            (bytes, _, false) => bytes.into_owned(),
            _ => {
                let is_mapped = |c: char| !encoding.encode(c.encode_utf8(&mut [0; 4])).2;
                encoding.encode(&text.replace(|c| !is_mapped(c), "?")).0.into_owned()
            }
        },
    })
}

fn decode(bytes: &[u8], charset: Compiled<Charset>) -> Result<Cow<'_, str>> {
    Ok(match *charset.get()? {
        Charset::Bytes(limit) => {
            bytes.iter().map(|&byte| if u32::from(byte) < limit { byte.into() } else { '\u{FFFD}' }).collect()
        }
        Charset::Utf16 => encoding_rs::UTF_16BE.decode(bytes).0,
        Charset::Utf16Be => encoding_rs::UTF_16BE.decode_without_bom_handling(bytes).0,
        Charset::Utf16Le => encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0,
        Charset::Other(encoding) => encoding.decode_without_bom_handling(bytes).0,
    })
}
