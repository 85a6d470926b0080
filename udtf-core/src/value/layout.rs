//! Const representations of types, so that the compiler can compare types that the macro sees only as tokens.

use udtf_types::{RowField, SqlType, TypeKind};

/// The SQL type of a Rust type, or a declared SQL type.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    /// A non-nested type.
    Scalar {
        /// The type name without a length or precision.
        family: &'static str,
        /// The full SQL text of the type, if it was declared.
        declared: Option<&'static str>,
    },
    /// A Rust `Option`.
    Optional(&'static Layout),
    /// A declared `NOT NULL`.
    NotNull(&'static Layout),
    /// An `ARRAY`.
    Array(&'static Layout),
    /// A `MAP`.
    Map(&'static Layout, &'static Layout),
    /// A `ROW` with unnamed fields.
    Tuple(&'static [Layout]),
    /// A `ROW` with named fields.
    Row(&'static [&'static str], &'static [Layout]),
}

impl Layout {
    pub(crate) const fn is_optional(&self) -> bool {
        matches!(self, Self::Optional(_))
    }

    pub(crate) fn sql_type(&self) -> SqlType {
        let kind = match *self {
            Self::Scalar { family, declared } => {
                return get_scalar_text(family, declared).parse().expect("the text is a valid SQL type");
            }
            Self::Optional(inner) => return inner.sql_type(),
            Self::NotNull(inner) => return SqlType { nullable: false, ..inner.sql_type() },
            Self::Array(element) => TypeKind::Array(Box::new(element.sql_type())),
            Self::Map(key, value) => TypeKind::Map(Box::new(key.sql_type()), Box::new(value.sql_type())),
            Self::Tuple(fields) => TypeKind::Row(
                fields
                    .iter()
                    .zip(0..)
                    .map(|(field, index)| RowField::new(format!("f{index}"), field.sql_type()))
                    .collect(),
            ),
            Self::Row(names, fields) => TypeKind::Row(
                names.iter().zip(fields).map(|(name, field)| RowField::new(*name, field.sql_type())).collect(),
            ),
        };
        kind.into()
    }

    const fn strip_nullability(&self) -> &Self {
        match self {
            Self::Optional(inner) | Self::NotNull(inner) => inner.strip_nullability(),
            _ => self,
        }
    }

    const fn fields(&self) -> Option<&'static [Layout]> {
        match self {
            Self::Tuple(fields) | Self::Row(_, fields) => Some(*fields),
            _ => None,
        }
    }
}

/// Returns the SQL text of a scalar type. Without a declared precision, the least lossy one is used.
const fn get_scalar_text(family: &'static str, declared: Option<&'static str>) -> &'static str {
    match (declared, family.as_bytes()) {
        (Some(text), _) => text,
        (None, b"DECIMAL") => "DECIMAL(38, 18)",
        (None, b"TIME") => "TIME(9)",
        (None, b"TIMESTAMP") => "TIMESTAMP(9)",
        (None, b"TIMESTAMP_LTZ") => "TIMESTAMP_LTZ(9)",
        (None, _) => family,
    }
}

/// Returns an error message if the Rust type `rust` does not match the type `declared` in the attribute key `key`.
pub const fn check_type_match(rust: &Layout, declared: &Layout, key: &str) -> Option<Message> {
    check_field_type_match(rust, declared, key, None)
}

const fn check_field_type_match(rust: &Layout, declared: &Layout, key: &str, field: Option<&str>) -> Option<Message> {
    let subject = match field {
        Some(name) => Message::from_parts(&["the field `", name, "`"]),
        None => Message::from_parts(&["the Rust type"]),
    };
    if let (Layout::Optional(_), Layout::NotNull(_)) = (rust, declared) {
        return Some(subject.append(&[" has an `Option` where `", key, "` says NOT NULL; remove one of the two"]));
    }
    let (rust, declared) = (rust.strip_nullability(), declared.strip_nullability());
    match (rust, declared) {
        (Layout::Scalar { family, declared: None }, Layout::Scalar { family: expected, .. })
            if is_same_str(family, expected) =>
        {
            return None;
        }
        (Layout::Scalar { .. }, Layout::Scalar { .. }) if is_same_type(rust, declared) => return None,
        (Layout::Array(actual), Layout::Array(expected)) => {
            return check_field_type_match(actual, expected, key, field);
        }
        (Layout::Map(actual_key, actual), Layout::Map(expected_key, expected)) => {
            return match check_field_type_match(actual_key, expected_key, key, field) {
                None => check_field_type_match(actual, expected, key, field),
                found => found,
            };
        }
        (Layout::Tuple(actual) | Layout::Row(_, actual), Layout::Row(names, expected)) => {
            if let Layout::Row(actual_names, _) = rust
                && let Some(message) = check_field_names(actual_names, names, key)
            {
                return Some(message);
            }
            if actual.len() == expected.len() {
                let mut index = 0;
                while index < actual.len() {
                    if let Some(message) =
                        check_field_type_match(&actual[index], &expected[index], key, Some(names[index]))
                    {
                        return Some(message);
                    }
                    index += 1;
                }
                return None;
            }
        }
        _ => {}
    }
    let found = subject.append(&[" has "]).append_layout(rust);
    Some(found.append(&[" where `", key, "` says "]).append_layout(declared).append(&["; change one of the two"]))
}

/// Returns an error message if the struct's field names `actual` differ from the column names `expected`.
pub const fn check_field_names(actual: &[&str], expected: &[&str], key: &str) -> Option<Message> {
    let problem = if let Some(name) = find_first_missing(actual, expected) {
        Message::from_parts(&["the struct's field `", name, "` is not in `", key, "`"])
    } else if let Some(name) = find_first_missing(expected, actual) {
        Message::from_parts(&["the struct has no field `", name, "`, which is in `", key, "`"])
    } else {
        let mut index = 0;
        while index < actual.len() && is_same_str(actual[index], expected[index]) {
            index += 1;
        }
        if index == actual.len() {
            return None;
        }
        Message::from_parts(&["the struct has its fields in a different order than `", key, "`"])
    };
    let mut message = problem.append(&["; give it the fields "]);
    let mut index = 0;
    while index < expected.len() {
        message = message.append(&[if index == 0 { "" } else { ", " }, expected[index]]);
        index += 1;
    }
    Some(message)
}

const fn find_first_missing<'a>(names: &[&'a str], candidates: &[&str]) -> Option<&'a str> {
    let [name, rest @ ..] = names else { return None };
    let mut index = 0;
    while index < candidates.len() {
        if is_same_str(name, candidates[index]) {
            return find_first_missing(rest, candidates);
        }
        index += 1;
    }
    Some(name)
}

/// Returns an error message if the eval `name` has the same SQL parameter types as the earlier eval `other`.
pub const fn check_distinct_signatures(
    name: &str,
    types: &[Layout],
    other: &str,
    other_types: &[Layout],
) -> Option<Message> {
    if !are_same_types(types, other_types) {
        return None;
    }
    let message =
        Message::from_parts(&["`", name, "` has the same SQL signature as `", other, "`, ("]).append_layouts(types);
    Some(message.append(&["), so no call could choose between them; change a parameter's type or remove one eval"]))
}

const fn are_same_types(actual: &[Layout], expected: &[Layout]) -> bool {
    let mut index = 0;
    while index < actual.len() && index < expected.len() && is_same_type(&actual[index], &expected[index]) {
        index += 1;
    }
    index == actual.len() && index == expected.len()
}

const fn is_same_type(actual: &Layout, expected: &Layout) -> bool {
    match (actual.strip_nullability(), expected.strip_nullability()) {
        (Layout::Scalar { family: a, declared: x }, Layout::Scalar { family: b, declared: y }) => {
            is_same_str(get_scalar_text(a, *x), get_scalar_text(b, *y))
        }
        (Layout::Array(actual), Layout::Array(expected)) => is_same_type(actual, expected),
        (Layout::Map(a, x), Layout::Map(b, y)) => is_same_type(a, b) && is_same_type(x, y),
        (actual, expected) => match (actual.fields(), expected.fields()) {
            (Some(actual), Some(expected)) => are_same_types(actual, expected),
            _ => false,
        },
    }
}

/// Returns an error message if `rust`, the row type of a function without `output`, does not name its columns.
pub const fn check_named_columns(rust: &Layout) -> Option<Message> {
    match rust.strip_nullability() {
        Layout::Tuple(_) => Some(Message::from_parts(&[
            "a tuple does not name its columns; add `output = \"ROW<name TYPE, …>\"` to the attribute, ",
            "or use a struct with `#[derive(Row)]`",
        ])),
        _ => None,
    }
}

const fn is_same_str(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut index = 0;
    while index < a.len() && index < b.len() && a[index] == b[index] {
        index += 1;
    }
    index == a.len() && index == b.len()
}

/// The text of a compile error. Const evaluation cannot allocate, so parts that exceed the capacity are omitted.
#[derive(Clone, Copy)]
pub struct Message {
    bytes: [u8; 1024],
    length: usize,
}

impl Message {
    /// Returns the message text.
    pub const fn as_str(&self) -> &str {
        match std::str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }

    const fn from_parts(parts: &[&str]) -> Self {
        Self { bytes: [0; _], length: 0 }.append(parts)
    }

    const fn append(mut self, mut parts: &[&str]) -> Self {
        while let [part, rest @ ..] = parts {
            if let Some((destination, _)) = self.bytes.split_at_mut(self.length).1.split_at_mut_checked(part.len()) {
                destination.copy_from_slice(part.as_bytes());
                self.length += part.len();
            }
            parts = rest;
        }
        self
    }

    const fn append_layout(self, layout: &Layout) -> Self {
        match *layout {
            Layout::Scalar { family: text, declared: None } | Layout::Scalar { declared: Some(text), .. } => {
                self.append(&[text])
            }
            Layout::Optional(inner) | Layout::NotNull(inner) => self.append_layout(inner),
            Layout::Array(element) => self.append(&["ARRAY<"]).append_layout(element).append(&[">"]),
            Layout::Map(key, value) => self.append(&["MAP<"]).append_layouts(&[*key, *value]).append(&[">"]),
            Layout::Tuple(fields) | Layout::Row(_, fields) => {
                self.append(&["ROW<"]).append_layouts(fields).append(&[">"])
            }
        }
    }

    const fn append_layouts(mut self, mut layouts: &[Layout]) -> Self {
        while let [layout, rest @ ..] = layouts {
            self = self.append_layout(layout).append(&[if rest.is_empty() { "" } else { ", " }]);
            layouts = rest;
        }
        self
    }
}
