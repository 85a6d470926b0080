//! The grammar of a column definition.

use super::lexer::Token;
use super::parser::Parser;

/// `CHARACTER SET` and `COLLATE` as written, in lower case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CharsetSpec {
    pub charset: Option<String>,
    pub collation: Option<String>,
    /// The `BINARY` attribute, which selects the character set's `_bin` collation.
    pub is_binary: bool,
}

#[derive(Debug, PartialEq)]
pub enum ColumnPosition {
    First,
    After(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct DataType {
    /// In lower case. A name of several words is replaced by its one-word synonym.
    pub name: String,
    /// The sizes or labels. An element is `None` unless it is a plain number or string.
    pub arguments: Vec<Option<String>>,
    pub is_unsigned: bool,
    pub is_zerofill: bool,
    pub charset: CharsetSpec,
}

#[derive(Debug, Default, PartialEq)]
pub struct ColumnDefinition {
    pub name: String,
    pub data_type: DataType,
    /// `None` if the definition has neither `NULL` nor anything that implies `NOT NULL`.
    pub nullable: Option<bool>,
    pub is_auto_increment: bool,
    pub is_generated: bool,
    pub has_foreign_key_action: bool,
    pub position: Option<ColumnPosition>,
}

/// Type names that are replaced by a synonym, and the character set that they imply. Longer patterns come first.
const TYPE_SYNONYMS: &[(&str, &str, Option<&str>)] = &[
    ("DOUBLE PRECISION", "double", None),
    ("CHAR|CHARACTER VARYING", "varchar", None),
    ("CHARACTER", "char", None),
    ("NATIONAL CHAR|CHARACTER VARYING", "varchar", Some("utf8mb3")),
    ("NATIONAL|NCHAR VARCHAR|VARCHARACTER|VARYING", "varchar", Some("utf8mb3")),
    ("NVARCHAR", "varchar", Some("utf8mb3")),
    ("NATIONAL CHAR|CHARACTER", "char", Some("utf8mb3")),
    ("NCHAR", "char", Some("utf8mb3")),
    ("LONG VARBINARY", "mediumblob", None),
    ("LONG CHAR|CHARACTER VARYING", "mediumtext", None),
    ("LONG VARCHAR|VARCHARACTER", "mediumtext", None),
    ("LONG", "mediumtext", None),
];

/// Attributes without a value that do not affect the column's values.
const NEUTRAL_ATTRIBUTES: &[&str] = &[
    "SIGNED|VISIBLE|INVISIBLE|VIRTUAL|STORED|PERSISTENT|ENFORCED",
    "UNIQUE KEY",
    "UNIQUE",
    "NOT ENFORCED|SECONDARY",
    "WITHOUT SYSTEM VERSIONING",
];

const NEUTRAL_OPTIONS: &str =
    "COMMENT|COLUMN_FORMAT|STORAGE|ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE|SRID|REF_SYSTEM_ID";

impl Parser<'_> {
    /// Parses a name, a type, attributes and a position. It stops before the first token that is none of these.
    pub fn parse_column_definition(&mut self) -> Option<ColumnDefinition> {
        let name = self.parse_column_name()?;
        let mut column = ColumnDefinition { name, data_type: self.parse_data_type()?, ..ColumnDefinition::default() };
        if column.data_type.name == "serial" {
            (column.data_type.is_unsigned, column.is_auto_increment, column.nullable) = (true, true, Some(false));
        }
        while self.parse_column_attribute(&mut column)? {}
        if self.accept("FIRST") {
            column.position = Some(ColumnPosition::First);
        } else if self.accept("AFTER") {
            column.position = Some(ColumnPosition::After(self.parse_identifier()?));
        }
        Some(column)
    }

    fn parse_data_type(&mut self) -> Option<DataType> {
        let mut data_type = DataType::default();
        if let Some((_, name, charset)) = TYPE_SYNONYMS.iter().find(|(pattern, ..)| self.accept(pattern)) {
            (data_type.name, data_type.charset.charset) = ((*name).to_owned(), charset.map(str::to_owned));
        } else {
            data_type.name = self.parse_identifier()?.to_lowercase();
        }
        if let Some(arguments) = self.parse_group() {
            let parse_argument = |argument: Self| match argument.tokens {
                [Token::Number(size)] => Some((*size).to_owned()),
                [Token::String(label)] => Some(label.to_string()),
                _ => None,
            };
            data_type.arguments = arguments.split_list().map(parse_argument).collect();
        }
        Some(data_type)
    }

    /// Returns `Some(false)` if no attribute is next.
    fn parse_column_attribute(&mut self, column: &mut ColumnDefinition) -> Option<bool> {
        let data_type = &mut column.data_type;
        if self.accept_any(NEUTRAL_ATTRIBUTES) || self.parse_charset_option(&mut data_type.charset)? {
        } else if self.accept(NEUTRAL_OPTIONS) {
            self.parse_option_value()?;
        } else if self.accept("UNSIGNED") {
            data_type.is_unsigned = true;
        } else if self.accept("ZEROFILL") {
            (data_type.is_unsigned, data_type.is_zerofill) = (true, true);
        } else if self.accept("BINARY") {
            data_type.charset.is_binary = true;
        } else if let Some((_, charset)) = [("ASCII", "latin1"), ("UNICODE", "ucs2"), ("BYTE", "binary")]
            .into_iter()
            .find(|(keyword, _)| self.accept(keyword))
        {
            data_type.charset.charset = Some(charset.to_owned());
        } else if self.accept("NULL") {
            column.nullable = Some(true);
        } else if self.accept_any(&["NOT NULL ENABLE", "NOT NULL", "PRIMARY KEY", "KEY"]) {
            column.nullable = Some(false);
        } else if self.accept_any(&["AUTO_INCREMENT", "SERIAL DEFAULT VALUE"]) {
            (column.is_auto_increment, column.nullable) = (true, Some(false));
        } else if self.accept_any(&["DEFAULT", "ON UPDATE"]) {
            self.skip_default_value()?;
        } else if self.accept_any(&["GENERATED ALWAYS AS", "AS"]) {
            self.parse_group()?;
            column.is_generated = true;
        } else if self.accept("CONSTRAINT") {
            if !self.peek("CHECK|REFERENCES") {
                self.parse_identifier()?;
            }
        } else if self.accept("CHECK") {
            self.parse_group()?;
        } else if self.accept("REFERENCES") {
            column.has_foreign_key_action |= self.parse_reference()?;
        } else {
            return Some(false);
        }
        Some(true)
    }

    /// Parses `CHARACTER SET x` or `COLLATE x` into `spec`. Returns `Some(false)` if neither is next.
    pub fn parse_charset_option(&mut self, spec: &mut CharsetSpec) -> Option<bool> {
        if self.accept_any(&["CHARSET", "CHAR|CHARACTER SET"]) {
            spec.charset = Some(self.parse_option_value()?);
        } else if self.accept("COLLATE") {
            spec.collation = Some(self.parse_option_value()?);
        } else {
            return Some(false);
        }
        Some(true)
    }

    /// Consumes a literal, a function call or an expression in parentheses.
    pub fn skip_default_value(&mut self) -> Option<()> {
        while self.accept_symbol('-') || self.accept_symbol('+') {}
        if self.parse_group().is_some() {
            return Some(());
        }
        if self.accept("NEXT|PREVIOUS VALUE FOR") {
            return self.parse_table_name().map(drop);
        }
        match self.next_token()? {
            Token::Symbol(_) => return None,
            Token::Number(_) | Token::String(_) => {}
            // `_binary 0x00` and `_binary x'00'` have a second word.
            Token::Word(introducer) if introducer.starts_with('_') => drop(self.next_token()?),
            Token::Word(_) | Token::Identifier(_) => drop(self.parse_group()),
        }
        while let [Token::String(_), rest @ ..] = self.tokens {
            self.tokens = rest;
        }
        Some(())
    }

    /// Parses what follows `REFERENCES`. Returns true if the server will change rows of the referencing table.
    pub fn parse_reference(&mut self) -> Option<bool> {
        self.parse_table_name()?;
        self.parse_group();
        self.accept("MATCH FULL|PARTIAL|SIMPLE");
        let mut has_action = false;
        while self.accept("ON DELETE|UPDATE") {
            if !self.accept_any(&["RESTRICT", "NO ACTION"]) {
                self.accept_any(&["CASCADE", "SET NULL|DEFAULT"]).then_some(())?;
                has_action = true;
            }
        }
        Some(has_action)
    }
}
