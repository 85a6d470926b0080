use std::cmp::Ordering;
use std::fmt::{self, Debug, Display, Formatter};
use std::hash::{Hash, Hasher};
use std::ops::{Add, Mul, Neg, Sub};
use std::str::FromStr;

use arrow_buffer::i256;

const MAX_PRECISION: u8 = 38;

const POWERS_OF_TEN: [i128; MAX_PRECISION as usize + 1] = {
    let mut powers = [1; MAX_PRECISION as usize + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// A `DECIMAL` value with a precision of up to 38 digits and a scale from 0 to 38.
///
/// Values compare numerically, so `1.5 == 1.50`. All rounding is half up. If a result has more than 38 digits, `+`, `-`
/// and `*` reduce its scale. If its integer part overflows they panic, which fails the call.
///
/// ```
/// use udtf_core::Decimal;
///
/// let price: Decimal = "19.99".parse()?;
/// assert_eq!((price * Decimal::from(3)).to_string(), "59.97");
/// assert_eq!(price.checked_div(Decimal::from(3), 2), Some(Decimal::new(666, 2)));
/// # Ok::<(), udtf_core::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
pub struct Decimal {
    unscaled: i128,
    scale: u8,
}

impl Decimal {
    /// Creates the value `unscaled / 10^scale`: `Decimal::new(1250, 2)` is 12.50.
    ///
    /// # Panics
    /// If `unscaled` has more than 38 digits or `scale` exceeds 38.
    pub const fn new(unscaled: i128, scale: u8) -> Self {
        Self::try_new(unscaled, scale).expect("a DECIMAL has at most 38 digits")
    }

    /// Like [`Self::new`], but returns `None` instead of panicking.
    #[inline]
    pub const fn try_new(unscaled: i128, scale: u8) -> Option<Self> {
        let is_in_range =
            scale <= MAX_PRECISION && unscaled.unsigned_abs() < POWERS_OF_TEN[MAX_PRECISION as usize].unsigned_abs();
        if is_in_range { Some(Self { unscaled, scale }) } else { None }
    }

    /// The unscaled integer value, such as 1250 for 12.50.
    pub const fn unscaled(self) -> i128 {
        self.unscaled
    }

    /// The number of fractional digits.
    pub const fn scale(self) -> u8 {
        self.scale
    }

    /// Rounds or extends the value to `scale` fractional digits. Returns `None` on overflow.
    #[inline]
    pub fn rescale(self, scale: u8) -> Option<Self> {
        let factor = *POWERS_OF_TEN.get(usize::from(scale.abs_diff(self.scale)))?;
        let unscaled = match scale.cmp(&self.scale) {
            Ordering::Equal => return Some(self),
            Ordering::Greater => self.unscaled.checked_mul(factor)?,
            Ordering::Less => (self.unscaled + self.unscaled.signum() * (factor / 2)) / factor,
        };
        Self::try_new(unscaled, scale)
    }

    /// Converts the value to `DECIMAL(precision, scale)`. Returns `None` on overflow.
    #[inline]
    pub(crate) fn cast_to(self, precision: u8, scale: u8) -> Option<Self> {
        self.rescale(scale).filter(|rescaled| rescaled.unscaled.abs() < POWERS_OF_TEN[usize::from(precision)])
    }

    /// Adds `other`. Returns `None` on overflow.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Self::round_to_max_precision(self.rescale_to_i256(scale) + other.rescale_to_i256(scale), scale)
    }

    /// Subtracts `other`. Returns `None` on overflow.
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.checked_add(-other)
    }

    /// Multiplies by `other`. Returns `None` on overflow.
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        Self::round_to_max_precision(
            i256::from_i128(self.unscaled) * i256::from_i128(other.unscaled),
            self.scale + other.scale,
        )
    }

    /// Divides by `divisor` and rounds to `scale` fractional digits. Returns `None` on overflow or division by zero.
    pub fn checked_div(self, divisor: Self, scale: u8) -> Option<Self> {
        if divisor.unscaled == 0 || scale > MAX_PRECISION {
            return None;
        }
        let shift = i32::from(scale) + i32::from(divisor.scale) - i32::from(self.scale);
        let dividend = i256::from_i128(self.unscaled).checked_mul(compute_power_of_ten(shift.max(0).unsigned_abs()))?;
        let divisor = i256::from_i128(divisor.unscaled) * compute_power_of_ten(shift.min(0).unsigned_abs());
        Self::try_new(divide_half_up(dividend, divisor).to_i128()?, scale)
    }

    /// Converts the value to the nearest `f64`.
    pub fn to_f64(self) -> f64 {
        // Within these bounds both operands are exact, so the division rounds only once.
        if self.unscaled.abs() < 1 << f64::MANTISSA_DIGITS && self.scale <= 22 {
            return self.unscaled as f64 / POWERS_OF_TEN[usize::from(self.scale)] as f64;
        }
        self.to_string().parse().expect("a formatted decimal parses as f64")
    }

    fn rescale_to_i256(self, scale: u8) -> i256 {
        i256::from_i128(self.unscaled) * i256::from_i128(POWERS_OF_TEN[usize::from(scale - self.scale)])
    }

    /// Reduces `scale` by the minimum that leaves at most 38 digits.
    fn round_to_max_precision(unscaled: i256, scale: u8) -> Option<Self> {
        (0..=scale).find_map(|dropped_digits| {
            let rounded = if dropped_digits == 0 {
                unscaled
            } else {
                divide_half_up(unscaled, compute_power_of_ten(dropped_digits.into()))
            };
            Self::try_new(rounded.to_i128()?, scale - dropped_digits)
        })
    }
}

/// Returns `10^exponent`. `exponent` must not exceed 76.
fn compute_power_of_ten(exponent: u32) -> i256 {
    i256::from_i128(10).wrapping_pow(exponent)
}

fn divide_half_up(dividend: i256, divisor: i256) -> i256 {
    let (quotient, remainder) = (dividend / divisor, (dividend % divisor).wrapping_abs());
    let round_away = remainder >= divisor.wrapping_abs() - remainder;
    if round_away { quotient + dividend.signum() * divisor.signum() } else { quotient }
}

macro_rules! impl_operators {
    ($($operator:ident $method:ident $checked:ident),*) => {$(
        impl $operator for Decimal {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: Self) -> Self {
                self.$checked(other).expect("the result has more than the 38 digits of a DECIMAL")
            }
        }
    )*};
}
impl_operators!(Add add checked_add, Sub sub checked_sub, Mul mul checked_mul);

impl Neg for Decimal {
    type Output = Self;

    fn neg(self) -> Self {
        Self { unscaled: -self.unscaled, ..self }
    }
}

macro_rules! impl_from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Decimal {
            fn from(value: $integer) -> Self {
                Self { unscaled: value.into(), scale: 0 }
            }
        }
    )*};
}
impl_from_integers!(i8, i16, i32, i64, u8, u16, u32, u64);

impl TryFrom<f64> for Decimal {
    type Error = ParseDecimalError;

    /// Returns the shortest decimal that round-trips to `value`, so `0.1` becomes 0.1.
    fn try_from(value: f64) -> Result<Self, Self::Error> {
        format!("{value:e}").parse()
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.scale == other.scale {
            return self.unscaled.cmp(&other.unscaled);
        }
        self.rescale_to_i256(MAX_PRECISION).cmp(&other.rescale_to_i256(MAX_PRECISION))
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.rescale_to_i256(MAX_PRECISION).hash(state);
    }
}

impl Display for Decimal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let scale = usize::from(self.scale);
        let mut digits = format!("{:01$}", self.unscaled.abs(), scale + 1);
        if scale > 0 {
            digits.insert(digits.len() - scale, '.');
        }
        f.pad_integral(self.unscaled >= 0, "", &digits)
    }
}

impl Debug for Decimal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl FromStr for Decimal {
    type Err = ParseDecimalError;

    /// Parses text such as `-12.50` or `1.25e-3`. Fractional digits beyond a precision of 38 are rounded.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse_decimal(text).ok_or_else(|| ParseDecimalError(text.to_owned()))
    }
}

fn parse_decimal(text: &str) -> Option<Decimal> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (integer_part, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || integer_part.bytes().chain(fraction.bytes());
    if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let significant = || digits().skip_while(|digit| *digit == b'0').map(|digit| i128::from(digit - b'0'));
    let digit_count = i64::try_from(significant().count()).ok()?;
    let scale = i64::try_from(fraction.len()).ok()? - i64::from(exponent.parse::<i32>().ok()?);
    let dropped_digits = (digit_count.max(scale) - i64::from(MAX_PRECISION)).max(0);
    let mut significant = significant();
    let unscaled = match usize::try_from(digit_count - dropped_digits) {
        Ok(kept_digits) => {
            let truncated = significant.by_ref().take(kept_digits).fold(0, |number, digit| number * 10 + digit);
            truncated + i128::from(significant.next().is_some_and(|digit| digit >= 5))
        }
        Err(_) => 0,
    };
    let unscaled = if mantissa.starts_with('-') { -unscaled } else { unscaled };
    match u8::try_from(scale - dropped_digits) {
        Ok(scale) => Decimal::round_to_max_precision(i256::from_i128(unscaled), scale),
        Err(_) if unscaled == 0 => Some(Decimal::default()),
        Err(_) => Decimal::try_new(
            unscaled.checked_mul(*POWERS_OF_TEN.get(usize::try_from(dropped_digits - scale).ok()?)?)?,
            0,
        ),
    }
}

/// The error for a string or float that is not a number of at most 38 digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseDecimalError(String);

impl Display for ParseDecimalError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "'{}' is not a DECIMAL of at most {MAX_PRECISION} digits", self.0)
    }
}

impl std::error::Error for ParseDecimalError {}
