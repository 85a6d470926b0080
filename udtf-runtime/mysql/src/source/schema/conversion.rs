//! Resolves a column definition to a type as the server does, and decides whether a change of type keeps all values.

use std::collections::{HashMap, HashSet};

use crate::catalog::{Collation, Column, Kind};
use crate::source::statement::{CharsetSpec, ColumnDefinition, DataType, SqlMode};
use crate::source::values::charset::Charset;

/// The settings of the session that ran a statement.
#[derive(Clone, Default)]
pub struct SessionSettings {
    pub sql_mode: SqlMode,
    pub is_mariadb: bool,
    pub explicit_defaults_for_timestamp: bool,
    /// False if the conversion of a string literal to the connection's character set can lose characters.
    pub has_lossless_literals: bool,
    /// The default collation of each character set.
    pub default_collations: HashMap<String, String>,
}

/// How the job depends on a column.
#[derive(Clone, Copy, Default)]
pub struct ColumnUsage {
    /// True for keys and the inputs of generated columns, whose comparisons depend on the collation.
    pub needs_collation: bool,
    /// True if the number of fractional digits is visible, as in a column that is declared as `STRING`.
    pub needs_scale: bool,
}

/// The capacities in bytes of the `TINY`, plain, `MEDIUM` and `LONG` variants of `TEXT` and `BLOB`.
const LOB_SIZES: [(&str, u64); 4] = [("tiny", 0xff), ("", 0xffff), ("medium", 0xff_ffff), ("long", 0xffff_ffff)];

/// Replaces the alias `utf8` in the name of a character set or a collation.
pub fn normalize_name(name: &str) -> String {
    match name.strip_prefix("utf8") {
        Some(suffix) if suffix.is_empty() || suffix.starts_with('_') => format!("utf8mb3{suffix}"),
        _ => name.to_owned(),
    }
}

/// Returns `None` for a name without a character set: `default`, and MariaDB's `uca1400_…`.
pub fn parse_collation(name: &str) -> Option<Collation> {
    let name = normalize_name(name);
    let charset = name.split('_').next().filter(|charset| !["", "default", "uca1400"].contains(charset))?.to_owned();
    Some(Collation { charset, name })
}

fn get_max_character_bytes(charset: &str) -> u64 {
    match charset {
        "utf8mb4" | "utf16" | "utf16le" | "utf32" | "gb18030" => 4,
        "utf8" | "utf8mb3" | "ujis" | "eucjpms" => 3,
        "big5" | "gbk" | "gb2312" | "sjis" | "cp932" | "euckr" | "ucs2" => 2,
        _ => 1,
    }
}

fn get_min_character_bytes(charset: &str) -> u64 {
    match charset {
        "utf32" => 4,
        "utf16" | "utf16le" | "ucs2" => 2,
        _ => 1,
    }
}

/// Returns the type name and kind of the smallest `TEXT` or `BLOB` type that holds `byte_count` bytes.
fn build_lob_type(byte_count: u64, collation: Collation) -> (String, Kind) {
    let (prefix, size) = LOB_SIZES.into_iter().find(|(_, size)| byte_count <= *size).unwrap_or(LOB_SIZES[3]);
    if collation.charset == "binary" {
        return (format!("{prefix}blob"), Kind::Binary { length: size, fixed: false });
    }
    let length = size / get_min_character_bytes(&collation.charset);
    (format!("{prefix}text"), Kind::Text { collation, length, fixed: false })
}

/// Returns the byte capacity of a `TEXT` type. Returns `None` for `CHAR` and `VARCHAR`, which count characters.
fn get_text_size(column: &Column) -> Option<u64> {
    let prefix = column.type_name.split(' ').next()?.strip_suffix("text")?;
    LOB_SIZES.into_iter().find(|(name, _)| *name == prefix).map(|(_, size)| size)
}

impl SessionSettings {
    /// Returns `None` if the character set is unknown. If only the collation is unknown, its name is empty.
    pub fn resolve_collation(&self, spec: &CharsetSpec, table_default: Option<&Collation>) -> Option<Collation> {
        if let Some(collation) = spec.collation.as_deref().and_then(parse_collation) {
            return Some(collation);
        }
        let charset = match spec.charset.as_deref() {
            Some("default") => return None,
            Some(charset) => normalize_name(charset),
            None if spec.collation.is_none() && !spec.is_binary => return table_default.cloned(),
            None => table_default?.charset.clone(),
        };
        let name = match spec.collation.as_deref() {
            Some("default") if spec.charset.is_none() => String::new(),
            Some(suffix) if suffix != "default" => format!("{charset}_{suffix}"),
            _ if spec.is_binary => format!("{charset}_bin"),
            _ => self.default_collations.get(&charset).cloned().unwrap_or_default(),
        };
        Some(Collation { charset, name })
    }

    /// Returns the column that `definition` makes of `old`, or `None` if its type is unknown or unsupported.
    pub fn resolve_column(
        &self,
        old: &Column,
        definition: &ColumnDefinition,
        table_default: Option<&Collation>,
    ) -> Option<Column> {
        if self.sql_mode.has_any(SqlMode::FOREIGN_TYPE_NAMES) {
            return None;
        }
        let (type_name, kind) = self.resolve_type(&definition.data_type, table_default)?;
        let is_implicitly_not_null = matches!(kind, Kind::Timestamp { .. }) && !self.explicit_defaults_for_timestamp;
        let nullable = definition.nullable.unwrap_or(!is_implicitly_not_null);
        Some(Column { type_name, kind, nullable, ..old.clone() })
    }

    fn resolve_type(&self, data_type: &DataType, table_default: Option<&Collation>) -> Option<(String, Kind)> {
        let DataType { name, arguments, is_unsigned, is_zerofill, charset } = data_type;
        let arguments: Vec<&str> = arguments.iter().map(Option::as_deref).collect::<Option<_>>()?;
        let get_size =
            |index: usize, default: u32| arguments.get(index).map_or(Some(default), |size| size.parse().ok());
        let get_digits = |index: usize, default: u32| u8::try_from(get_size(index, default)?).ok();
        let get_collation = || match name.as_str() {
            "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" => parse_collation("binary"),
            _ => self.resolve_collation(charset, table_default),
        };
        let sign = [if *is_unsigned { " unsigned" } else { "" }, if *is_zerofill { " zerofill" } else { "" }].concat();
        let size_list = if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(",")) };
        let integer = |bytes| Kind::Integer { bytes, unsigned: *is_unsigned };
        let kind = match name.as_str() {
            "tinyint" | "int1" | "bool" | "boolean" => integer(1),
            "smallint" | "int2" => integer(2),
            "mediumint" | "middleint" | "int3" => integer(3),
            "int" | "integer" | "int4" => integer(4),
            "bigint" | "int8" | "serial" => integer(8),
            "decimal" | "dec" | "numeric" | "fixed" => {
                // The server reads DECIMAL(0) as DECIMAL(10).
                let precision = Some(get_digits(0, 10)?).filter(|precision| *precision > 0).unwrap_or(10);
                Kind::Decimal { precision, scale: get_digits(1, 0)? }
            }
            "float" | "float4" | "double" | "float8" | "real" => {
                let is_single = match name.as_str() {
                    "real" => self.sql_mode.has_any(SqlMode::REAL_AS_FLOAT),
                    "double" | "float8" => false,
                    _ => arguments.len() != 1 || get_size(0, 0)? <= 24,
                };
                let (name, kind) = if is_single { ("float", Kind::Float) } else { ("double", Kind::Double) };
                return Some((format!("{name}{}{sign}", if arguments.len() == 2 { &size_list } else { "" }), kind));
            }
            "bit" => Kind::Bit { bits: get_digits(0, 1)? },
            "year" if get_size(0, 4)? == 4 => Kind::Year,
            "date" => Kind::Date,
            "time" => Kind::Time { precision: get_digits(0, 0)? },
            "datetime" => Kind::DateTime { precision: get_digits(0, 0)? },
            "timestamp" => Kind::Timestamp { precision: get_digits(0, 0)? },
            "char" | "varchar" | "varcharacter" | "binary" | "varbinary" => {
                let (collation, length, fixed) = (get_collation()?, get_size(0, 1)?.into(), !name.starts_with("var"));
                match collation.charset.as_str() {
                    "binary" => Kind::Binary { length, fixed },
                    _ => Kind::Text { collation, length, fixed },
                }
            }
            "tinytext" | "text" | "mediumtext" | "longtext" | "tinyblob" | "blob" | "mediumblob" | "longblob" => {
                let collation = get_collation()?;
                let byte_count = match get_size(0, 0)? {
                    0 => LOB_SIZES.into_iter().find(|(prefix, _)| name.get(..name.len() - 4) == Some(prefix))?.1,
                    length => u64::from(length) * get_max_character_bytes(&collation.charset),
                };
                return Some(build_lob_type(byte_count, collation));
            }
            "enum" | "set" => {
                let collation = get_collation()?;
                let trim_label = |label: &&str| match collation.charset.as_str() {
                    "binary" => (*label).to_owned(),
                    _ => label.trim_end_matches(' ').to_owned(),
                };
                let labels: Vec<String> = arguments.iter().map(trim_label).collect();
                let type_name = format!("{name}('{}')", labels.join("','"));
                return Some((
                    type_name,
                    if name == "set" { Kind::Set { collation, labels } } else { Kind::Enum { collation, labels } },
                ));
            }
            "json" if self.is_mariadb => return Some(build_lob_type(u64::MAX, parse_collation("utf8mb4_bin")?)),
            "json" => Kind::Json,
            "geometry" | "point" | "linestring" | "polygon" | "multipoint" | "multilinestring" | "multipolygon"
            | "geomcollection" | "geometrycollection" => Kind::Geometry,
            _ => return None,
        };
        Some((format!("{name}{size_list}{sign}"), kind))
    }

    /// Returns true if every value of `old` is read identically from `new`. Nullability is not compared.
    /// `charset` is the character set of `old`.
    pub fn preserves_values(&self, old: &Column, new: &Column, usage: ColumnUsage, charset: &Charset) -> bool {
        let keeps_scale = |old: &u8, new: &u8| old == new || old < new && !usage.needs_scale;
        // In a strict mode, a number that is out of range fails the statement, which is then not logged.
        let is_strict = self.sql_mode.has_any(SqlMode::STRICT);
        match (&old.kind, &new.kind) {
            (Kind::Integer { bytes, unsigned }, Kind::Integer { bytes: new_bytes, unsigned: new_unsigned }) => {
                is_strict || if unsigned == new_unsigned { bytes <= new_bytes } else { *unsigned && bytes < new_bytes }
            }
            (Kind::Decimal { precision, scale }, Kind::Decimal { precision: new_precision, scale: new_scale }) => {
                precision.saturating_sub(*scale) <= new_precision.saturating_sub(*new_scale)
                    && keeps_scale(scale, new_scale)
                    && (is_strict || old.type_name.contains("unsigned") || !new.type_name.contains("unsigned"))
            }
            // FLOAT(5, 2) rounds, and UNSIGNED clamps.
            (Kind::Float | Kind::Double, _) => old.type_name == new.type_name,
            (Kind::Time { precision }, Kind::Time { precision: new_precision })
            | (Kind::DateTime { precision }, Kind::DateTime { precision: new_precision })
            | (Kind::Timestamp { precision }, Kind::Timestamp { precision: new_precision }) => {
                keeps_scale(precision, new_precision)
            }
            (
                Kind::Text { collation, length, fixed },
                Kind::Text { collation: new_collation, length: new_length, fixed: new_fixed },
            ) => {
                let byte_count =
                    get_text_size(old).unwrap_or(length.saturating_mul(get_max_character_bytes(&collation.charset)));
                let has_capacity = get_text_size(new).map_or(length <= new_length, |size| byte_count <= size);
                // CHAR drops trailing spaces, and can be padded when it is copied.
                let keeps_spaces =
                    fixed == new_fixed || *fixed && !self.sql_mode.has_any(SqlMode::PAD_CHAR_TO_FULL_LENGTH);
                has_capacity && keeps_spaces && preserves_text(collation, new_collation, usage)
            }
            (Kind::Binary { length, fixed: false }, Kind::Binary { length: new_length, fixed: false }) => {
                length <= new_length
            }
            (Kind::Enum { collation, labels }, Kind::Enum { collation: new_collation, labels: new_labels })
            | (Kind::Set { collation, labels }, Kind::Set { collation: new_collation, labels: new_labels }) => {
                // Rows are copied by label, so two labels that compare equal would be merged. Strict mode rejects them.
                let mut lowercase_labels = HashSet::new();
                let are_distinct = is_strict
                    || labels.iter().all(|label| lowercase_labels.insert(label.to_lowercase()))
                        && (labels.iter().all(|label| label.is_ascii()) || is_same_collation(collation, new_collation));
                // The server stores `?` for a character that the column's character set lacks.
                let is_stored_exactly = |character: char| {
                    character.is_ascii()
                        || self.has_lossless_literals
                            && character != char::REPLACEMENT_CHARACTER
                            && match new_collation.charset.as_str() {
                                "binary" => false,
                                "utf8mb3" | "ucs2" => character <= '\u{ffff}',
                                _ => charset.can_encode(character),
                            }
                };
                new_labels.starts_with(labels)
                    && are_distinct
                    && new_labels.iter().all(|label| label.chars().all(is_stored_exactly))
                    && preserves_text(collation, new_collation, usage)
            }
            (old_kind, new_kind) => old_kind == new_kind,
        }
    }
}

/// Returns `column` as `CONVERT TO CHARACTER SET` leaves it. A `TEXT` type grows to hold as many characters as before.
pub fn convert_charset(column: &Column, target: Option<&Collation>) -> Option<Column> {
    let mut converted = column.clone();
    if let Kind::Text { collation, .. } | Kind::Enum { collation, .. } | Kind::Set { collation, .. } =
        &mut converted.kind
        && collation.charset != "binary"
    {
        let old_character_bytes = get_max_character_bytes(&collation.charset);
        collation.clone_from(target?);
        if let Some(size) = get_text_size(column) {
            let byte_count = size / old_character_bytes * get_max_character_bytes(&collation.charset);
            (converted.type_name, converted.kind) = build_lob_type(byte_count, target?.clone());
        }
    }
    Some(converted)
}

fn is_same_collation(left: &Collation, right: &Collation) -> bool {
    !left.name.is_empty() && normalize_name(&left.name) == normalize_name(&right.name)
}

/// Returns true if text keeps its bytes, and also its order if `usage` needs that.
fn preserves_text(old: &Collation, new: &Collation, usage: ColumnUsage) -> bool {
    let (old_charset, new_charset) = (normalize_name(&old.charset), normalize_name(&new.charset));
    let keeps_bytes = old_charset == new_charset || old_charset == "utf8mb3" && new_charset == "utf8mb4";
    keeps_bytes && (!usage.needs_collation || is_same_collation(old, new))
}
