//! `udtf new`

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use udtf_common::{Error, Result};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Creates a function crate in the new `directory`, and returns the message for the user.
pub fn create(directory: &Path) -> Result<String> {
    let package =
        directory.file_name().and_then(|name| name.to_str()).filter(|name| is_package_name(name)).ok_or_else(|| {
            Error::config(format_args!("`{}` cannot name a crate", directory.display()))
                .help("use ASCII letters, digits, - and _, beginning with a letter")
        })?;
    let manifest = include_str!("template/Cargo.toml.in").replace("{{package}}", package);
    let files = [
        ("Cargo.toml", manifest.replace("{{dependency}}", &format_dependency())),
        ("src/lib.rs", include_str!("template/lib.rs.in").to_owned()),
        ("job.sql", include_str!("template/job.sql.in").to_owned()),
        (".gitignore", "/target\n".to_owned()),
    ];
    let write = || {
        directory.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        // Unlike `create_dir_all`, this fails if the directory exists, so nothing is overwritten.
        std::fs::create_dir(directory)?;
        std::fs::create_dir(directory.join("src"))?;
        files.iter().try_for_each(|(name, text)| std::fs::write(directory.join(name), text))
    };
    write().map_err(|cause| Error::io(format_args!("cannot create {}: {cause}", directory.display())))?;
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| PathBuf::from("target"), PathBuf::from);
    let library = target.join("debug").join(format!("{DLL_PREFIX}{}{DLL_SUFFIX}", package.replace('-', "_")));
    let (directory, library) = (quote_for_shell(directory), quote_for_shell(&library));
    Ok(format!(
        "Created {package}. Its function is in src/lib.rs. Next:\n\n    cd {directory} && cargo build && udtf run --load {library} job.sql\n"
    ))
}

fn is_package_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// Returns the manifest lines that depend on the `udtf-core` that this program was built with.
fn format_dependency() -> String {
    // A JSON string is also a TOML string.
    let string = |text: &str| serde_json::Value::from(text).to_string();
    let path_key = |directory: &Path| format!("path = {}", string(&directory.to_string_lossy()));
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new(""));
    let packages =
        ["udtf-core", "udtf-macros", "udtf-types"].map(|name| (name, sources.join(format!("{name}-{VERSION}"))));
    let origin = find_install_source().unwrap_or_default();
    let mut patch_section = String::new();
    let source_keys = if let Some((url, commit)) = origin.strip_prefix("git+").and_then(|git| git.rsplit_once('#')) {
        let url = url.split_once('?').map_or(url, |(url, _branch)| url);
        format!("git = {}, rev = {}", string(url), string(commit))
    } else if sources.join("udtf-core").is_dir() {
        path_key(&sources.join("udtf-core"))
    } else {
        if origin.starts_with("path+") && packages.iter().all(|(_, directory)| directory.is_dir()) {
            // Unpacked packages depend on each other by version only.
            let patches = packages.map(|(name, directory)| format!("\n{name} = {{ {} }}", path_key(&directory)));
            patch_section = format!("\n\n[patch.crates-io]{}", patches.concat());
        }
        format!("version = \"{VERSION}\"")
    };
    format!("udtf-core = {{ {source_keys}, default-features = false }}{patch_section}")
}

/// Returns the source that `cargo install` recorded for this program, such as `git+https://…#commit`.
fn find_install_source() -> Option<String> {
    let record =
        std::fs::read_to_string(std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml")).ok()?;
    let (_, rest) = record.split_once(&format!("\"udtf-runtime {VERSION} ("))?;
    Some(rest.split_once(")\"")?.0.to_owned())
}

fn quote_for_shell(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|c| c.is_alphanumeric() || "/\\._-:".contains(c)) {
        text.into_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
