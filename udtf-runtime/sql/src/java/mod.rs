//! The parts of Java's library whose behaviour shows through Flink's functions.

pub mod format;
pub mod pattern;
pub mod regex;
