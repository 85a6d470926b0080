//! The `csv` format.

mod boundary;
mod fields;
mod read;
mod write;

pub use boundary::BoundarySearch;
pub(crate) use read::State;
use udtf_common::Result;
use udtf_common::options::{OptionValue, Options};
use udtf_common::text::{Decimals, Style, Times};
use udtf_core::types::{RowField, TypeKind};
pub use write::CsvEncoder;

/// The characters that give a CSV file its structure. All are ASCII.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub comments: bool,
    pub trim: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { delimiter: b',', quote: Some(b'"'), escape: None, comments: false, trim: false }
    }
}

#[derive(Debug)]
pub struct Csv {
    pub dialect: Dialect,
    pub(crate) encoder: CsvEncoder,
    pub(crate) lenient: bool,
    element_delimiter: String,
    null_literal: Option<String>,
    empty_is_null: bool,
    ignore_first_line: Option<bool>,
    ignore_extra_fields: bool,
    allow_trailing_delimiter: bool,
    require_all_fields: bool,
}

/// One ASCII character, which may be written as a Java escape.
struct Character(u8);

impl OptionValue for Character {
    fn parse(text: &str) -> Result<Self, String> {
        let byte = match text.as_bytes() {
            [byte] => Some(*byte),
            br"\t" => Some(b'\t'),
            br"\\" => Some(b'\\'),
            [b'\\', b'u', ..] => u8::from_str_radix(&text[2..], 16).ok(),
            [b'\\', ..] => u8::from_str_radix(&text[1..], 8).ok(),
            _ => None,
        };
        let usable = byte.filter(|byte| byte.is_ascii() && !matches!(byte, b'\n' | b'\r'));
        usable.map(Self).ok_or_else(|| r"one ASCII character such as ';', '\t' or '\u0001'".to_owned())
    }
}

impl Dialect {
    fn new(options: &Options) -> Result<Self> {
        let character = |key| Ok::<_, udtf_common::Error>(options.get(key)?.map(|Character(byte)| byte));
        let delimiter = character("csv.field-delimiter")?.unwrap_or(b',');
        let quote = match (character("csv.quote-character")?, options.get("csv.disable-quote-character")?) {
            (Some(_), Some(true)) => {
                return Err(options.invalid("csv.quote-character", "is set, but 'csv.disable-quote-character' is true"));
            }
            (None, Some(true)) => None,
            (quote, _) => quote.or(Some(b'"')),
        };
        // A quote escapes itself in any case.
        let escape = character("csv.escape-character")?.filter(|&escape| Some(escape) != quote);
        if [quote, escape].contains(&Some(delimiter)) {
            return Err(options.invalid("csv.field-delimiter", "must differ from the quote and escape characters"));
        }
        let comments = options.get("csv.allow-comments")?.unwrap_or(false);
        Ok(Self { delimiter, quote, escape, comments, trim: options.get("csv.trim-spaces")?.unwrap_or(false) })
    }
}

impl Csv {
    pub fn new(options: &Options, fields: &[RowField]) -> Result<Self> {
        if let Some(field) = fields.iter().find(|field| !fits(&field.ty.kind)) {
            let problem = format_args!("is csv, which cannot hold column `{}` of type {}", field.name, field.ty);
            return Err(options.invalid("format", problem).help("CSV has no maps, and nests only one level deep"));
        }
        let dialect = Dialect::new(options)?;
        let element_delimiter = options.get("csv.array-element-delimiter")?.unwrap_or_else(|| ";".to_owned());
        if element_delimiter.is_empty() {
            return Err(options.invalid("csv.array-element-delimiter", "must not be empty"));
        }
        let null_literal: Option<String> = options.get("csv.null-literal")?;
        let scientific = options.get("csv.write-bigdecimal-in-scientific-notation")?.unwrap_or(true);
        let ignore_first_line = options.get("csv.ignore-first-line")?;
        let names = fields.iter().map(|field| field.name.as_str());
        let encoder = CsvEncoder {
            dialect,
            header: if ignore_first_line == Some(true) { dialect.line(names) } else { String::new() },
            style: Style { decimals: if scientific { Decimals::Stripped } else { Decimals::Plain }, times: Times::Sql },
            element_delimiter: Some(element_delimiter.clone()),
            null: null_literal.clone().unwrap_or_default(),
        };
        Ok(Self {
            dialect,
            encoder,
            element_delimiter,
            null_literal,
            lenient: options.get("csv.ignore-parse-errors")?.unwrap_or(false),
            empty_is_null: options.get("csv.empty-string-as-null")?.unwrap_or(false),
            ignore_first_line,
            ignore_extra_fields: options.get("csv.ignore-trailing-unmappable")?.unwrap_or(false),
            allow_trailing_delimiter: options.get("csv.allow-trailing-comma")?.unwrap_or(true),
            require_all_fields: options.get("csv.fail-on-missing-columns")?.unwrap_or(false),
        })
    }
}

fn fits(kind: &TypeKind) -> bool {
    let is_flat = |kind: &TypeKind| !matches!(kind, TypeKind::Array(_) | TypeKind::Map(..) | TypeKind::Row(_));
    match kind {
        TypeKind::Array(element) => is_flat(&element.kind),
        TypeKind::Row(fields) => fields.iter().all(|field| is_flat(&field.ty.kind)),
        other => is_flat(other),
    }
}
