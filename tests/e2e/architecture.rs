//! Checks the crates' dependencies against the table in `docs/architecture.md`.

use std::collections::BTreeMap;
use std::fs;

use udtf_tests::repository;

struct Crate {
    layer: u8,
    uses_datafusion: bool,
}

fn read_documented_crates() -> BTreeMap<String, Crate> {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let parse_row = |line: &str| {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        let [_, layer, name, _, uses_datafusion, _] = cells[..] else { return None };
        let documented = Crate { layer: layer.parse().ok()?, uses_datafusion: uses_datafusion == "yes" };
        Some((name.trim_matches('`').to_owned(), documented))
    };
    page.lines().filter_map(parse_row).collect()
}

/// Returns the names of the dependencies of each crate that is nested in `udtf-runtime`.
fn read_dependencies() -> BTreeMap<String, Vec<String>> {
    let mut dependencies = BTreeMap::new();
    for entry in fs::read_dir(repository().join("udtf-runtime")).unwrap() {
        let entry = entry.unwrap();
        let Ok(manifest) = fs::read_to_string(entry.path().join("Cargo.toml")) else { continue };
        let (_, section) = manifest.split_once("[dependencies]").unwrap();
        let names = section.lines().filter_map(|line| line.split(['.', ' ']).next()).map(str::to_owned);
        dependencies.insert(format!("udtf-{}", entry.file_name().display()), names.collect());
    }
    dependencies
}

#[test]
fn crates_depend_only_on_lower_layers() {
    let (crates, dependencies) = (read_documented_crates(), read_dependencies());
    assert_eq!(dependencies.len(), crates.values().filter(|nested| (1..7).contains(&nested.layer)).count());
    for (name, dependencies) in &dependencies {
        let mut uses_datafusion = dependencies.iter().any(|dependency| dependency == "datafusion");
        for dependency in dependencies.iter().filter(|dependency| dependency.starts_with("udtf-")) {
            assert!(crates[dependency].layer < crates[name].layer, "{name} depends on {dependency}");
            uses_datafusion |= crates[dependency].uses_datafusion;
        }
        assert_eq!(uses_datafusion, crates[name].uses_datafusion, "{name}");
    }
}
