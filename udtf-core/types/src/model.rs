/// The length of `STRING` and `BYTES`.
pub const MAX_LENGTH: u32 = i32::MAX as u32;

/// A SQL type and whether it admits NULL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SqlType {
    /// What the values are.
    pub kind: TypeKind,
    /// False for `NOT NULL`.
    pub nullable: bool,
}

/// A SQL type, less its nullability.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    /// The type of an untyped `NULL`.
    Null,
    /// `BOOLEAN`
    Boolean,
    /// `TINYINT`
    TinyInt,
    /// `SMALLINT`
    SmallInt,
    /// `INT`
    Int,
    /// `BIGINT`
    BigInt,
    /// `FLOAT`
    Float,
    /// `DOUBLE`
    Double,
    /// `DECIMAL(precision, scale)`
    Decimal {
        /// The number of digits, from 1 to 38.
        precision: u8,
        /// How many of them follow the point.
        scale: u8,
    },
    /// `CHAR(n)`
    Char(u32),
    /// `VARCHAR(n)`
    VarChar(u32),
    /// `BINARY(n)`
    Binary(u32),
    /// `VARBINARY(n)`
    VarBinary(u32),
    /// `DATE`
    Date,
    /// `TIME(p)`
    Time(u8),
    /// `TIMESTAMP(p)`
    Timestamp(u8),
    /// `TIMESTAMP_LTZ(p)`
    TimestampLtz(u8),
    /// `ARRAY<element>`
    Array(Box<SqlType>),
    /// `MAP<key, value>`
    Map(Box<SqlType>, Box<SqlType>),
    /// `ROW<name type, …>`
    Row(Vec<RowField>),
}

/// A named field of a `ROW`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RowField {
    /// The name, in which letter case matters.
    pub name: String,
    /// The type.
    pub ty: SqlType,
    /// The quoted text that may follow the type.
    pub description: Option<String>,
}

impl TypeKind {
    /// `STRING`
    pub const STRING: Self = Self::VarChar(MAX_LENGTH);
    /// `BYTES`
    pub const BYTES: Self = Self::VarBinary(MAX_LENGTH);
}

impl From<TypeKind> for SqlType {
    fn from(kind: TypeKind) -> Self {
        Self { kind, nullable: true }
    }
}

impl RowField {
    /// A field without a description.
    pub fn new(name: impl Into<String>, ty: impl Into<SqlType>) -> Self {
        Self { name: name.into(), ty: ty.into(), description: None }
    }
}
