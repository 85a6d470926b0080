//! Flink's implicit casts and their costs, which rank overloads.

use udtf_types::TypeKind;

/// The cost of a cast to another type family. Every cast within a family costs less.
const CROSS_FAMILY_COST: u32 = 1_000;
/// The penalty for a cast within a family that may round or overflow.
const LOSSY_COST: u32 = CROSS_FAMILY_COST / 2;

/// Returns the cost of the implicit cast from `from` to `to`: 0 for an exact match, `None` if there is no such cast.
pub(crate) fn compute_cast_cost(from: &TypeKind, to: &TypeKind) -> Option<u32> {
    use TypeKind::*;
    match (from, to) {
        _ if from == to => Some(0),
        (Null, _) => Some(0),
        (Char(from) | VarChar(from), Char(to) | VarChar(to))
        | (Binary(from) | VarBinary(from), Binary(to) | VarBinary(to)) => Some(if from <= to { 1 } else { LOSSY_COST }),
        (Time(from), Time(to)) | (Timestamp(from), Timestamp(to)) | (TimestampLtz(from), TimestampLtz(to)) => {
            Some(compute_precision_cost(*from, *to))
        }
        (Timestamp(from), TimestampLtz(to)) | (TimestampLtz(from), Timestamp(to)) => {
            Some(CROSS_FAMILY_COST + compute_precision_cost(*from, *to))
        }
        (Timestamp(_), Date | Time(_)) => Some(2 * CROSS_FAMILY_COST),
        (Array(from), Array(to)) => compute_cast_cost(&from.kind, &to.kind),
        (Map(from_key, from_value), Map(to_key, to_value)) => Some(
            compute_cast_cost(&from_key.kind, &to_key.kind)? + compute_cast_cost(&from_value.kind, &to_value.kind)?,
        ),
        (Row(from), Row(to)) if from.len() == to.len() => {
            from.iter().zip(to).map(|(from, to)| compute_cast_cost(&from.ty.kind, &to.ty.kind)).sum()
        }
        _ => compute_numeric_cost(from, to),
    }
}

fn compute_precision_cost(from: u8, to: u8) -> u32 {
    u32::from(from.abs_diff(to)) + if to < from { LOSSY_COST } else { 0 }
}

fn compute_numeric_cost(from: &TypeKind, to: &TypeKind) -> Option<u32> {
    let (from_rank, to_rank) = (get_numeric_rank(from)?, get_numeric_rank(to)?);
    let TypeKind::Decimal { precision, scale } = *to else {
        return Some(to_rank.checked_sub(from_rank)? * CROSS_FAMILY_COST);
    };
    let (from_integer_digits, from_scale) = match *from {
        TypeKind::TinyInt => (3, 0),
        TypeKind::SmallInt => (5, 0),
        TypeKind::Int => (10, 0),
        TypeKind::BigInt => (19, 0),
        TypeKind::Decimal { precision, scale } => (precision.saturating_sub(scale), scale),
        _ => return Some(10 * CROSS_FAMILY_COST - u32::from(precision)),
    };
    let integer_digits = precision - scale;
    let lost_digits = from_integer_digits.saturating_sub(integer_digits) + from_scale.saturating_sub(scale);
    let precision_cost = if lost_digits == 0 {
        u32::from(precision - from_integer_digits - from_scale)
    } else {
        LOSSY_COST + u32::from(lost_digits)
    };
    Some((to_rank - from_rank) * CROSS_FAMILY_COST + precision_cost)
}

fn get_numeric_rank(kind: &TypeKind) -> Option<u32> {
    Some(match kind {
        TypeKind::TinyInt => 0,
        TypeKind::SmallInt => 1,
        TypeKind::Int => 2,
        TypeKind::BigInt => 3,
        TypeKind::Decimal { .. } => 4,
        TypeKind::Float => 5,
        TypeKind::Double => 6,
        _ => return None,
    })
}

/// Returns true if `kind` is or contains the type of an untyped NULL.
pub(super) fn contains_untyped_null(kind: &TypeKind) -> bool {
    match kind {
        TypeKind::Null => true,
        TypeKind::Array(element) => contains_untyped_null(&element.kind),
        TypeKind::Map(key, value) => contains_untyped_null(&key.kind) || contains_untyped_null(&value.kind),
        TypeKind::Row(fields) => fields.iter().any(|field| contains_untyped_null(&field.ty.kind)),
        _ => false,
    }
}
