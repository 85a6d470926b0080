//! Each file in `ui` contains one error, and its `.stderr` file has the expected compiler output.

#[test]
fn compile_errors_match_snapshots() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

#[test]
fn each_case_reports_one_error() {
    let directory = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ui")).unwrap();
    for case in directory.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "rs") {
        let messages = std::fs::read_to_string(case.with_extension("stderr")).unwrap();
        let error_count =
            messages.lines().filter(|line| line.starts_with("error") || line.starts_with("warning")).count();
        // The compiler reports this one on the field, and twice more on the derive.
        let expected_count = if case.ends_with("row_field_of_unsupported_type.rs") { 3 } else { 1 };
        assert_eq!(error_count, expected_count, "{}", case.display());
    }
}
