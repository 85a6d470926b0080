//! Numbers as Java writes them.

use std::fmt::Write;
use std::iter::repeat_n;

pub fn write_integer(value: impl itoa::Integer, out: &mut String) {
    out.push_str(itoa::Buffer::new().format(value));
}

macro_rules! java_float {
    ($(#[$doc:meta])* $name:ident, $float:ty) => {
        $(#[$doc])*
        pub fn $name(value: $float, out: &mut String) {
            let mut buffer = ryu::Buffer::new();
            if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
                out.push_str(buffer.format_finite(value));
            } else if value.is_nan() {
                out.push_str("NaN");
            } else if value.is_infinite() {
                out.push_str(if value < 0.0 { "-Infinity" } else { "Infinity" });
            } else if value.abs().to_bits() < 10 {
                // Java prints two digits at least, and here the second is not 0: 4.9E-324.
                let _ = write!(out, "{value:.1E}");
            } else {
                out.extend((value < 0.0).then_some('-'));
                write_scientific(buffer.format_finite(value.abs()), out);
            }
        }
    };
}
java_float!(
    /// `Double.toString`: the shortest digits, with an exponent from 1E7 up and below 1E-3.
    write_double, f64
);
java_float!(
    /// `Float.toString`
    write_float, f32
);

/// Rewrites a positive number such as `0.00015` or `1e21` with one digit before the point.
fn write_scientific(shortest: &str, out: &mut String) {
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let point = mantissa.find('.').unwrap_or(mantissa.len());
    let digits = mantissa.trim_matches(['0', '.']);
    let first = mantissa.len() - mantissa.trim_start_matches(['0', '.']).len();
    let shift = point as i32 - first as i32 - i32::from(first < point);
    let (head, tail) = digits.split_at(1);
    out.push_str(head);
    out.push('.');
    out.extend(if tail.is_empty() { "0" } else { tail }.split('.'));
    out.push('E');
    write_integer(exponent.parse().unwrap_or(0) + shift, out);
}

/// The forms of a `DECIMAL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimals {
    /// `toPlainString`, as in `CAST`: the full scale and never an exponent.
    Plain,
    /// `toString`, as in print: an exponent where the first digit is past the sixth place.
    Java,
    /// `toString` without trailing zeros, as in files: 100000.00 is `1E+5`.
    Stripped,
}

pub fn write_decimal(unscaled: i128, scale: i8, form: Decimals, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let (mut digits, mut scale) = (buffer.format(unscaled.unsigned_abs()), isize::from(scale));
    if form == Decimals::Stripped {
        let kept = digits.trim_end_matches('0');
        (digits, scale) = if kept.is_empty() { ("0", 0) } else { (kept, scale - (digits.len() - kept.len()) as isize) };
    }
    if unscaled < 0 {
        out.push('-');
    }
    let whole = digits.len() as isize - scale;
    if form != Decimals::Plain && (scale < 0 || whole < -5) {
        let (head, tail) = digits.split_at(1);
        out.extend([head, if tail.is_empty() { "" } else { "." }, tail, if whole > 0 { "E+" } else { "E" }]);
        write_integer(whole - 1, out);
    } else if scale <= 0 {
        out.push_str(digits);
        out.extend(repeat_n('0', if unscaled == 0 { 0 } else { scale.unsigned_abs() }));
    } else if whole > 0 {
        let (whole, fraction) = digits.split_at(whole.unsigned_abs());
        out.extend([whole, ".", fraction]);
    } else {
        out.push_str("0.");
        out.extend(repeat_n('0', whole.unsigned_abs()));
        out.push_str(digits);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(write: impl FnOnce(&mut String)) -> String {
        let mut out = String::new();
        write(&mut out);
        out
    }

    #[test]
    fn doubles_read_as_in_java() {
        let cases = "1.0 9999999.0 1.0E7 1.6E10 1.23456785E7 0.001 1.5E-4 -1.0E-5 1.234E-7 1.0E21 -0.0 4.9E-324 NaN \
                     -Infinity 1.7976931348623157E308";
        for case in cases.split(' ') {
            assert_eq!(text(|out| write_double(case.parse().unwrap(), out)), case);
        }
        assert_eq!(text(|out| write_float(f32::from_bits(1), out)), "1.4E-45");
    }

    #[test]
    fn decimals_read_as_in_java() {
        for (unscaled, scale, forms) in [
            (0, 10, ["0.0000000000", "0E-10", "0"]),
            (10_000, 10, ["0.0000010000", "0.0000010000", "0.000001"]),
            (1_200, 10, ["0.0000001200", "1.200E-7", "1.2E-7"]),
            (10_000_000, 2, ["100000.00", "100000.00", "1E+5"]),
            (-150, 2, ["-1.50", "-1.50", "-1.5"]),
            (7, 0, ["7", "7", "7"]),
        ] {
            let written = [Decimals::Plain, Decimals::Java, Decimals::Stripped]
                .map(|form| text(|out| write_decimal(unscaled, scale, form, out)));
            assert_eq!(written, forms);
        }
    }
}
