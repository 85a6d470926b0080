//! Exact numbers, with room for the product of two `DECIMAL(38)` values.

use arrow::datatypes::i256;

/// The value `unscaled × 10^-scale`.
#[derive(Clone, Copy, Debug)]
pub struct Decimal {
    pub unscaled: i256,
    pub scale: i32,
}

#[derive(Clone, Copy, Debug)]
pub enum Rounding {
    HalfUp,
    Down,
    Floor,
    Ceiling,
}

/// An `i256` holds every number of this many digits.
const MAX_DIGITS: i32 = 76;

fn power_of_ten(exponent: i32) -> Option<i256> {
    let exponent = u32::try_from(exponent).ok()?;
    10_i128.checked_pow(exponent).map(i256::from_i128).or_else(|| i256::from_i128(10).checked_pow(exponent))
}

fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> i256 {
    let quotient = match (dividend.to_i128(), divisor.to_i128()) {
        (Some(dividend), Some(divisor)) if dividend != i128::MIN => i256::from_i128(dividend / divisor),
        _ => dividend / divisor,
    };
    let remainder = dividend.wrapping_sub(quotient.wrapping_mul(divisor)).wrapping_abs();
    let is_negative = dividend.is_negative() != divisor.is_negative();
    let away_from_zero = match rounding {
        _ if remainder == i256::ZERO => false,
        Rounding::HalfUp => remainder >= divisor.wrapping_abs() - remainder,
        Rounding::Down => false,
        Rounding::Floor => is_negative,
        Rounding::Ceiling => !is_negative,
    };
    quotient + i256::from_i128(i128::from(away_from_zero) * if is_negative { -1 } else { 1 })
}

impl Decimal {
    pub fn new(unscaled: i128, scale: i32) -> Self {
        Self { unscaled: i256::from_i128(unscaled), scale }
    }

    /// Reads `-1.5` or `2E+3`. Digits past the 76th are dropped, which no `DECIMAL` can tell.
    pub fn parse(text: &str) -> Option<Self> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let mut significant = digits().skip_while(|digit| *digit == b'0').map(|digit| i128::from(digit - b'0'));
        let head = significant.by_ref().take(38).fold(0, |value, digit| value * 10 + digit);
        let unscaled = significant
            .by_ref()
            .take(38)
            .fold(i256::from_i128(head), |value, digit| value * i256::from_i128(10) + i256::from_i128(digit));
        let scale = fraction.len() as i64 - significant.count() as i64 - i64::from(exponent.parse::<i32>().ok()?);
        Some(Self {
            unscaled: if number.starts_with('-') { -unscaled } else { unscaled },
            scale: scale.try_into().ok()?,
        })
    }

    /// The shortest decimal that reads back as `value`, which is how Java converts.
    pub fn from_double(value: f64) -> Option<Self> {
        Self::parse(ryu::Buffer::new().format(value))
    }

    pub fn to_double(self) -> f64 {
        match self.unscaled.to_i128() {
            // Both operands are exact, so the quotient is rounded once.
            Some(unscaled) if unscaled.unsigned_abs() < 1 << 53 && (0..=18).contains(&self.scale) => {
                unscaled as f64 / 10_i64.pow(self.scale.unsigned_abs()) as f64
            }
            _ => format!("{}e{}", self.unscaled, -i64::from(self.scale)).parse().unwrap_or(f64::NAN),
        }
    }

    /// The low 64 bits of the whole part.
    pub fn to_long(self) -> i64 {
        self.round(0, Rounding::Down).unscaled_at(0).map_or(0, |whole| whole.as_i128() as i64)
    }

    /// Drops the digits after the `scale`th.
    pub fn round(self, scale: i32, rounding: Rounding) -> Self {
        if scale >= self.scale {
            return self;
        }
        let divisor = power_of_ten(self.scale.saturating_sub(scale).min(MAX_DIGITS + 1)).unwrap_or(i256::MAX);
        Self { unscaled: divide(self.unscaled, divisor, rounding), scale }
    }

    /// The unscaled value in a `DECIMAL(precision, scale)`, rounded half up, if it fits.
    pub fn fit(self, precision: u8, scale: i8) -> Option<i128> {
        let unscaled = self.round(scale.into(), Rounding::HalfUp).unscaled_at(scale.into())?.to_i128()?;
        (unscaled.unsigned_abs() < 10_u128.pow(precision.into())).then_some(unscaled)
    }

    /// The unscaled value at a scale no smaller than its own.
    fn unscaled_at(self, scale: i32) -> Option<i256> {
        if scale == self.scale || self.is_zero() {
            return Some(self.unscaled);
        }
        self.unscaled.checked_mul(power_of_ten(scale.checked_sub(self.scale)?)?)
    }

    pub fn is_zero(self) -> bool {
        self.unscaled == i256::ZERO
    }

    pub fn negated(self) -> Self {
        Self { unscaled: -self.unscaled, ..self }
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        self.aligned(other, i256::checked_add)
    }

    pub fn remainder(self, other: Self) -> Option<Self> {
        self.aligned(other, i256::checked_rem)
    }

    fn aligned(self, other: Self, operation: fn(i256, i256) -> Option<i256>) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Some(Self { unscaled: operation(self.unscaled_at(scale)?, other.unscaled_at(scale)?)?, scale })
    }

    pub fn times(self, other: Self) -> Option<Self> {
        Some(Self { unscaled: self.unscaled.checked_mul(other.unscaled)?, scale: self.scale + other.scale })
    }

    /// The quotient by a `divisor` that is not zero, rounded half up to `scale`.
    pub fn over(self, divisor: Self, scale: i32) -> Option<Self> {
        let common = self.scale.max(divisor.scale + scale);
        let unscaled = divide(self.unscaled_at(common)?, divisor.unscaled_at(common - scale)?, Rounding::HalfUp);
        Some(Self { unscaled, scale })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_double_survives_the_round_trip(value in prop::num::f64::NORMAL) {
            prop_assert_eq!(Decimal::from_double(value).unwrap().to_double(), value);
        }

        #[test]
        fn division_undoes_multiplication(left: i64, right in 1_i64.., scales in (0_i8..19, 0..19)) {
            let (factor, divisor) = (Decimal::new(left.into(), scales.0.into()), Decimal::new(right.into(), scales.1));
            let quotient = factor.times(divisor).unwrap().over(divisor, scales.0.into()).unwrap();
            prop_assert_eq!(quotient.fit(38, scales.0), Some(left.into()));
        }
    }
}
