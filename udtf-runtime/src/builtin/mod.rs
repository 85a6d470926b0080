//! The table functions that every binary has. They are written as any user's are, and give way to one of the same name.

mod json;
#[cfg(test)]
mod lateral_panic_tests;
mod regex;
mod series;
mod text;
