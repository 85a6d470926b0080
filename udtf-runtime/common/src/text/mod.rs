//! Values as text, in the forms that Flink and Java give them. Every writer appends to a `String`.

mod cell;
mod nested;
mod number;
mod time;

pub use cell::{Cell, Style, canonical, scalar};
pub use nested::display;
pub use number::{Decimals, write_decimal, write_double, write_float, write_integer};
pub use time::{Times, nanos_per, write_date, write_time, write_timestamp};
