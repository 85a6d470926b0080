//! Tests of plug-in loading. The other modules run each loaded function together with its linked version.

use udtf_core::host::{Function, load};

use crate::assert_fails;
use crate::host::{find_linked, get_plugin_path};

#[test]
fn loaded_metadata_matches_linked_metadata() {
    let describe = |function: &Function| {
        let overloads = function.overloads().iter().enumerate();
        let overloads: Vec<_> =
            overloads.map(|(index, overload)| (overload.to_string(), function.is_repeatable(index))).collect();
        format!("{:?}", (overloads, function.class(), function.docs(), function.has_finish(), function.is_volatile()))
    };
    let functions = load(&get_plugin_path()).unwrap();
    let names: Vec<_> = functions.iter().map(|function| function.name()).collect();
    assert_eq!(names, ["delayed", "endless", "exclusive", "inclusive", "list_arguments", "Totals", "words"]);
    for function in &functions {
        assert_eq!(describe(function), describe(&find_linked(function.name())));
        assert_eq!(function.path(), format!("test_plugin::fixtures::{}", function.name()));
    }
}

#[test]
fn invalid_file_error_states_path_and_cause() {
    let directory = tempfile::tempdir().unwrap();
    let load_file = |name: &str, content: &[u8]| {
        std::fs::write(directory.path().join(name), content).unwrap();
        load(&directory.path().join(name))
    };
    assert_fails(load_file("udf.jar", b"PK\x03\x04"), &["udf.jar", "Java archive", "udtf new"]);
    assert_fails(load_file("libf.rlib", b"!<arch>\n"), &["cdylib"]);
    assert_fails(load_file("notes.txt", b"text"), &["cannot load", "notes.txt"]);
    assert_fails(load(&directory.path().join("missing.so")), &["missing.so", "os error 2"]);
    if cfg!(target_os = "linux") {
        assert_fails(
            load_file("truncated.so", &std::fs::read(get_plugin_path()).unwrap()[..100_000]),
            &["is truncated"],
        );
    }
}

#[test]
fn wrong_abi_version_or_missing_symbol_is_rejected() {
    let directory = tempfile::tempdir().unwrap();
    for (symbol, cause) in [("udtf_abi_version", "version 99 of the plug-in ABI"), ("other", "export_plugin!")] {
        let [source, library] = ["rs", std::env::consts::DLL_EXTENSION]
            .map(|extension| directory.path().join(symbol).with_extension(extension));
        std::fs::write(&source, format!("#[no_mangle] pub extern \"C\" fn {symbol}() -> u32 {{ 99 }}")).unwrap();
        let rustc =
            std::process::Command::new("rustc").arg("--crate-type=cdylib").arg(source).arg("-o").arg(&library).status();
        assert!(rustc.unwrap().success());
        assert_fails(load(&library), &[cause]);
    }
}
