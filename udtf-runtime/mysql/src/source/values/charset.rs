//! Text in any of the server's character sets.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use encoding_rs::Encoding;
use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use crate::client::{Attempt, joined, quoted};

#[derive(Clone, Default)]
pub enum Charset {
    #[default]
    Utf8,
    Utf32,
    Standard(&'static Encoding),
    /// Every character of an older set by its bytes, as the server converts it. The standards of the same names
    /// differ from MySQL in some characters, and lack some of its sets.
    Listed(Arc<Characters>),
}

pub struct Characters {
    by_code: HashMap<u32, char>,
    extends_ascii: bool,
}

impl Charset {
    pub async fn load(conn: &mut Conn, name: &str) -> Attempt<Self> {
        Ok(match name {
            "utf8" | "utf8mb3" | "utf8mb4" => Self::Utf8,
            "utf32" => Self::Utf32,
            "ucs2" | "utf16" => Self::Standard(encoding_rs::UTF_16BE),
            "utf16le" => Self::Standard(encoding_rs::UTF_16LE),
            "gb18030" => Self::Standard(encoding_rs::GB18030),
            _ => Self::Listed(Arc::new(list_characters(conn, name).await?)),
        })
    }

    /// `None` if the bytes are not text in this set.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Option<Cow<'a, str>> {
        match self {
            Self::Listed(listed) if !(listed.extends_ascii && bytes.is_ascii()) => {
                let (mut text, mut code) = (String::with_capacity(2 * bytes.len()), 0_u32);
                for &byte in bytes {
                    code = code.checked_mul(256)? | u32::from(byte);
                    if let Some(&character) = listed.by_code.get(&code) {
                        text.push(character);
                        code = 0;
                    }
                }
                (code == 0).then_some(text.into())
            }
            Self::Utf8 | Self::Listed(_) => simdutf8::basic::from_utf8(bytes).ok().map(Cow::Borrowed),
            Self::Utf32 => bytes.as_chunks().0.iter().map(|&unit| char::from_u32(u32::from_be_bytes(unit))).collect(),
            Self::Standard(encoding) => encoding.decode_without_bom_handling_and_without_replacement(bytes),
        }
    }

    /// Like [`Self::decode`], but replaces each byte that starts no character with U+FFFD.
    pub fn decode_lossy<'a>(&self, mut bytes: &'a [u8]) -> Cow<'a, str> {
        const MAX_CHARACTER_BYTES: usize = 4;
        if let Some(text) = self.decode(bytes) {
            return text;
        }
        let mut text = String::with_capacity(bytes.len());
        while !bytes.is_empty() {
            let character =
                (1..=MAX_CHARACTER_BYTES).find_map(|length| Some((self.decode(bytes.get(..length)?)?, length)));
            let (character, length) = character.unwrap_or(("\u{fffd}".into(), 1));
            text.push_str(&character);
            bytes = &bytes[length..];
        }
        text.into()
    }

    /// Returns true if the character set has `character`. It does not tell `utf8mb3` and `ucs2` from their supersets.
    pub fn can_encode(&self, character: char) -> bool {
        match self {
            Self::Listed(listed) => listed.by_code.values().any(|&other| other == character),
            Self::Utf8 | Self::Utf32 | Self::Standard(_) => true,
        }
    }
}

async fn list_characters(conn: &mut Conn, name: &str) -> Attempt<Characters> {
    let longest = "SELECT MAXLEN FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME = ?";
    let longest: u8 = conn.exec_first(longest, (name,)).await?.unwrap_or(1);
    let bytes = format!("({})", joined((0..=255).map(|byte| format!("SELECT {byte} AS n")), " UNION ALL "));
    // Longer characters begin with a high byte, and those of three bytes (in EUC-JP) with 0x8F.
    let codes = [
        format!("SELECT n FROM {bytes} a"),
        format!("SELECT a.n * 256 + b.n FROM {bytes} a, {bytes} b WHERE a.n >= 128"),
        format!("SELECT 9371648 + a.n * 256 + b.n FROM {bytes} a, {bytes} b WHERE a.n >= 128"),
    ];
    let codes = joined(codes.iter().take(longest.into()), " UNION ALL ");
    let query =
        format!("SELECT n, CONVERT(CONVERT(CHAR(n) USING {}) USING utf8mb4) FROM ({codes}) codes", quoted(name));
    let converted: Vec<(u32, Option<String>)> = conn.query(query).await?;
    let characters = converted.into_iter().filter_map(|(code, text)| {
        // The beginning of a longer character converts to NULL, to nothing or to a question mark.
        let character = text?.parse().ok()?;
        (character != '?' || code == u32::from('?') || longest == 1).then_some((code, character))
    });
    let by_code: HashMap<u32, char> = characters.collect();
    let extends_ascii = (0..128).all(|byte: u8| by_code.get(&byte.into()) == Some(&byte.into()));
    Ok(Characters { by_code, extends_ascii })
}
