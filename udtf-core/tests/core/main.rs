//! Tests of the public API of `udtf-core`, as function crates and hosts use it.

mod asynchronous;
mod compile_errors;
mod decimal;
mod encodings;
mod fixtures;
mod functions;
mod host;
mod kernel;
mod overloads;
mod plugin;
mod text;
mod types;

use proptest::test_runner::{Config, RngSeed};

fn build_seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Asserts that `result` is an error whose message contains each of `expected_fragments`.
#[track_caller]
fn assert_fails<T>(result: Result<T, impl std::fmt::Display>, expected_fragments: &[&str]) {
    let Err(error) = result else { panic!("no error, but expected one with {expected_fragments:?}") };
    let message = error.to_string();
    assert!(
        expected_fragments.iter().all(|fragment| message.contains(fragment)),
        "expected {expected_fragments:?} in: {message}"
    );
}
