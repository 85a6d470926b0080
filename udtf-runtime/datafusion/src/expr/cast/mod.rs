//! Flink's `CAST` and `TRY_CAST`.

mod nested;
mod parse;
mod print;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, new_empty_array, new_null_array};
use arrow::compute::cast as arrow_cast;
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use chrono::{NaiveDateTime, SubsecRound};
use chrono_tz::Tz;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable};
pub use parse::{parse_date, parse_double, parse_timestamp};
use udtf_common::settings::Settings;
use udtf_common::{Error, Result};
use udtf_core::schema::{arrow_type, sql_type};
use udtf_core::types::{MAX_LENGTH, SqlType, TypeKind};

use super::decimal::Decimal;
use super::kernel::{Args, Kernel, Zone};
use super::operand::Operand;
use super::types;
use super::types::{BYTES, STRING};
use super::zone::{to_local, to_utc};

pub static KERNELS: &[&Kernel] = &[&CAST, &TRY_CAST, &WIDEN, &WIDEN_INT];

static CAST: Kernel = Kernel::new("CAST", |args| run(args, false));
static TRY_CAST: Kernel = Kernel::new("TRY_CAST", |args| run(args, true)).total();
// DataFusion names a cast after its operand, so `SUM(n)` and `SUM(CAST(n AS DOUBLE))` would collide while planning.
static WIDEN: Kernel = Kernel::new("WIDEN", run_arrow).simplified_by(to_native_cast).total();
/// From `INT` to `BIGINT`. It has a name of its own so that `SUM` can do without it.
pub static WIDEN_INT: Kernel = Kernel::new("WIDEN_INT", run_arrow).simplified_by(to_native_cast).total();

fn to_native_cast(arguments: &[Expr]) -> Option<Expr> {
    let [value, Expr::Literal(null, _)] = arguments else { return None };
    Some(datafusion::logical_expr::cast(value.clone(), null.data_type()))
}

fn run_arrow(args: &Args) -> Result<ArrayRef> {
    Ok(arrow_cast(&args.array(0)?, &args.result)?)
}

/// The arguments are the value, the time zone and the type, as text because Arrow's has no lengths.
fn run(args: &Args, is_try: bool) -> Result<ArrayRef> {
    let zone = args.bind::<Zone>(1)?(0).map_or(Tz::UTC, |zone| zone.0);
    let to: SqlType = args.bind::<&str>(2)?(0).unwrap_or_default().parse().map_err(Error::internal)?;
    Conversion { zone, is_try }.convert(&args.array(0)?, &to.kind)
}

/// Arrow's own cast, for conversions that it does as Flink would.
pub fn widen(value: Operand, to: &DataType) -> Operand {
    if value.ty == *to {
        return value;
    }
    let folded = value.as_literal().and_then(|literal| literal.cast_to(to).ok()).map(Operand::literal);
    let kernel = if (&value.ty, to) == (&DataType::Int32, &DataType::Int64) { &WIDEN_INT } else { &WIDEN };
    folded.or_else(|| kernel.call([value.clone()], to).ok()).unwrap_or(value)
}

/// Java's cast from `long` or `double` to a smaller type. An array that has the type `to` stays as it is.
pub fn narrow(array: ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let longs = || array.as_primitive::<Int64Type>();
    Ok(match (array.data_type(), to) {
        (from, to) if from == to => array,
        (DataType::Int64, DataType::Int8) => Arc::new(longs().unary::<_, Int8Type>(|value| value as i8)),
        (DataType::Int64, DataType::Int16) => Arc::new(longs().unary::<_, Int16Type>(|value| value as i16)),
        (DataType::Int64, DataType::Int32) => Arc::new(longs().unary::<_, Int32Type>(|value| value as i32)),
        (DataType::Float64, DataType::Float32) => {
            Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float32Type>(|value| value as f32))
        }
        _ => arrow_cast(&array, to)?,
    })
}

/// Whether Arrow's cast gives Flink's result for every value.
fn is_widening(from: &DataType, to: &DataType) -> bool {
    match (types::digits(from), types::digits(to)) {
        (Some(_), Some(_)) if to.is_integer() && !from.is_integer() => false,
        (Some(from), Some(to)) => to.1 >= from.1 && to.0 - to.1 >= from.0 - from.1,
        _ => from.is_null() || to.is_floating() && (from.is_integer() || from.is_floating()),
    }
}

/// Whether a value of `kind` may have to be cut or padded, although its Arrow type is right.
fn is_bounded(kind: &TypeKind) -> bool {
    match kind {
        TypeKind::Char(_) | TypeKind::Binary(_) => true,
        TypeKind::VarChar(length) | TypeKind::VarBinary(length) => *length < MAX_LENGTH,
        TypeKind::Time(digits) | TypeKind::Timestamp(digits) | TypeKind::TimestampLtz(digits) => digits % 3 != 0,
        TypeKind::Array(element) => is_bounded(&element.kind),
        TypeKind::Map(key, value) => is_bounded(&key.kind) || is_bounded(&value.kind),
        TypeKind::Row(fields) => fields.iter().any(|field| is_bounded(&field.ty.kind)),
        _ => false,
    }
}

/// How values are cast.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub zone: Tz,
    /// Whether a value that cannot be converted gives NULL and not an error.
    pub is_try: bool,
}

impl Conversion {
    pub fn strict(zone: Tz) -> Self {
        Self { zone, is_try: false }
    }

    pub fn plan_implicit(self, value: Operand, to: &DataType) -> Result<Operand> {
        match sql_type(to) {
            Some(_) if value.ty == *to => Ok(value),
            // `kind` has a MAP where `to` has a MULTISET.
            Some(kind) => Ok(widen(self.plan(value, &kind)?, &types::canonical(to))),
            None => Ok(widen(value, to)),
        }
    }

    pub fn plan(self, value: Operand, to: &TypeKind) -> Result<Operand> {
        let ty = arrow_type(to);
        if value.ty.is_null() && value.as_literal().is_some() {
            return Operand::null(&ty);
        }
        if value.ty == ty && !is_bounded(to) || is_widening(&value.ty, &ty) {
            return Ok(widen(value, &ty));
        }
        // Converting no rows fails only for types that do not go together.
        self.convert(&new_empty_array(&value.ty), to)?;
        // A constant that fails is left for run time, since it may be in a branch that no row takes.
        let folded = value.as_literal().and_then(|literal| self.convert(&literal.to_array().ok()?, to).ok());
        if let Some(folded) = folded {
            return Ok(Operand::literal(ScalarValue::try_from_array(&folded, 0)?));
        }
        let kernel = if self.is_try { &TRY_CAST } else { &CAST };
        kernel.call([value, Operand::zone(self.zone), Operand::text(&to.to_string())], &ty)
    }

    pub fn convert(self, array: &ArrayRef, to: &TypeKind) -> Result<ArrayRef> {
        let (from, ty) = (array.data_type(), &arrow_type(to));
        let converted = match (from, ty) {
            _ if from == ty && !is_bounded(to) => return Ok(Arc::clone(array)),
            (DataType::Null, _) => return Ok(new_null_array(ty, array.len())),
            _ if from.is_nested() && ty.is_nested() => return self.convert_nested(array, to),
            _ if from == ty => Arc::clone(array),
            (_, &STRING) => print::print(array, self.zone)?,
            (&STRING, &BYTES) => arrow_cast(array, ty)?,
            (&STRING, _) => self.parse(array, to)?,
            _ if types::is_datetime(from) && types::is_datetime(ty) => self.convert_datetime(array, to)?,
            (DataType::Boolean, _) if ty.is_numeric() => arrow_cast(&arrow_cast(array, &DataType::Int8)?, ty)?,
            (_, DataType::Boolean) if from.is_numeric() => arrow_cast(&arrow_cast(array, &DataType::Float64)?, ty)?,
            _ if from.is_numeric() && ty.is_numeric() => self.convert_number(array, to)?,
            _ => return Err(impossible(from, to)),
        };
        fit(converted, to)
    }

    fn convert_number(self, array: &ArrayRef, to: &TypeKind) -> Result<ArrayRef> {
        let (from, ty) = (array.data_type(), &arrow_type(to));
        if is_widening(from, ty) {
            Ok(arrow_cast(array, ty)?)
        } else if from.is_floating() {
            let doubles = Args::of(&arrow_cast(array, &DataType::Float64)?, ty);
            match ty {
                DataType::Int64 => doubles.map(|value: f64| value as i64),
                DataType::Decimal128(..) => {
                    doubles.map(|value: f64| self.check(Decimal::from_double(value), value, to))
                }
                _ => doubles.map(|value: f64| i64::from(value as i32)),
            }
        } else if from.is_integer() && ty.is_integer() {
            narrow(arrow_cast(array, &DataType::Int64)?, ty)
        } else if ty.is_integer() {
            Args::of(array, ty).map(Decimal::to_long)
        } else if ty.is_floating() {
            Args::of(array, ty).map(Decimal::to_double)
        } else {
            Args::of(array, ty).map(|value: Decimal| value)
        }
    }

    fn convert_datetime(self, array: &ArrayRef, to: &TypeKind) -> Result<ArrayRef> {
        let (from, ty) = (array.data_type(), &arrow_type(to));
        let args = Args::of(array, ty);
        match (from, ty) {
            (DataType::Date32, DataType::Time32(_) | DataType::Time64(_))
            | (DataType::Time32(_) | DataType::Time64(_), DataType::Date32) => Err(impossible(from, to)),
            _ if types::is_instant(from) == types::is_instant(ty) => args.map(|value: NaiveDateTime| value),
            _ if types::is_instant(from) => args.map(|value| to_local(value, self.zone)),
            _ => args.map(|value| to_utc(value, self.zone)),
        }
    }

    /// Turns the failure to convert `value` into an error, unless this is a `TRY_CAST`.
    fn check<T>(self, converted: Option<T>, value: impl std::fmt::Display, to: &TypeKind) -> Result<Option<T>> {
        if converted.is_some() || self.is_try {
            return Ok(converted);
        }
        Err(Error::data(format_args!("cannot cast '{value:.200}' to {to}"))
            .help("TRY_CAST gives NULL for such a value"))
    }
}

fn impossible(from: &DataType, to: &TypeKind) -> Error {
    let error = Error::plan(format_args!("cannot cast {} to {to}", types::name(from)));
    match (from, arrow_type(to)) {
        (DataType::Timestamp(..), to) if to.is_numeric() => error.help("use UNIX_TIMESTAMP(CAST(… AS STRING))"),
        (_, DataType::Timestamp(..)) if from.is_numeric() => error.help("use TO_TIMESTAMP_LTZ(…, precision)"),
        _ => error,
    }
}

/// Cuts or pads values to the length or the precision of `to`.
fn fit(array: ArrayRef, to: &TypeKind) -> Result<ArrayRef> {
    if !is_bounded(to) {
        return Ok(array);
    }
    let args = Args::of(&array, array.data_type());
    match *to {
        TypeKind::Char(length) | TypeKind::VarChar(length) => {
            let (texts, length) = (args.bind::<&str>(0)?, length as usize);
            args.write(|row, out| {
                let Some(text) = texts(row) else { return Ok(None) };
                let padding = if matches!(to, TypeKind::Char(_)) { length } else { 0 };
                out.extend(text.chars().chain(std::iter::repeat_n(' ', padding)).take(length));
                Ok(Some(()))
            })
        }
        TypeKind::Binary(length) | TypeKind::VarBinary(length) => args.map(|bytes: &[u8]| {
            let padding = if matches!(to, TypeKind::Binary(_)) { length as usize } else { 0 };
            bytes.iter().copied().chain(std::iter::repeat_n(0, padding)).take(length as usize).collect::<Vec<u8>>()
        }),
        TypeKind::Time(digits) | TypeKind::Timestamp(digits) | TypeKind::TimestampLtz(digits) => {
            args.map(|value: NaiveDateTime| value.trunc_subsecs(digits.into()))
        }
        _ => Ok(array),
    }
}

/// Flink's `CAST` of values that are at hand.
pub fn cast_values(values: &ArrayRef, to: &TypeKind, zone: Tz) -> Result<ArrayRef> {
    Conversion::strict(zone).convert(values, to)
}

/// Flink's `CAST`.
pub fn cast_expr(value: Expr, from: &DataType, to: &SqlType, settings: &Settings) -> Result<Expr> {
    let conversion = Conversion::strict(settings.time_zone);
    Ok(conversion.plan(Operand::canonical(value, from.clone()), &to.kind)?.expr)
}

/// Converts `value`, an expression over `schema`, to `to`, which is its [common type](types::common) with another.
pub fn cast_implicitly(value: Expr, schema: &DFSchema, to: &DataType, settings: &Settings) -> Result<Expr> {
    let from = value.get_type(schema)?;
    Ok(Conversion::strict(settings.time_zone).plan_implicit(Operand::canonical(value, from), to)?.expr)
}
