//! Installs servers into the user's cache folder, which needs no privileges and starts no service.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The prefix that holds these conda-forge packages, or `None` if that would take a `micromamba` that is missing.
pub fn from_conda_forge(name: &str, packages: &[&str]) -> Option<PathBuf> {
    let can_install = || Command::new("micromamba").arg("--version").output().is_ok();
    (marker(name).exists() || can_install()).then(|| {
        once(name, |prefix| {
            let arguments =
                ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"];
            succeed(Command::new("micromamba").args(arguments).arg(prefix).args(packages));
        })
    })
}

/// A root folder into which these Debian packages are unpacked, with whatever they need that the system lacks.
pub fn from_debian(name: &str, packages: &[&str]) -> PathBuf {
    once(name, |root| {
        let downloads = tempfile::tempdir().expect("a temporary folder");
        let apt = || {
            let mut apt = Command::new("apt-get");
            apt.args(["--yes", "-o", "Debug::NoLocking=1"]);
            for (setting, folder) in [("Dir::State::Lists", "lists"), ("Dir::Cache::Archives", "archives")] {
                let folder = downloads.path().join(folder);
                fs::create_dir_all(folder.join("partial")).expect("a folder for apt");
                apt.arg("-o").arg(format!("{setting}={}", folder.display()));
            }
            apt.arg("-o").arg(format!("Dir::Cache={}", downloads.path().display()));
            apt
        };
        succeed(apt().arg("update"));
        succeed(apt().args(["install", "--download-only", "--reinstall", "--no-install-recommends"]).args(packages));
        for entry in fs::read_dir(downloads.path().join("archives")).expect("apt's downloads") {
            let path = entry.expect("a download").path();
            if path.extension().is_some_and(|extension| extension == "deb") {
                succeed(Command::new("dpkg").arg("--extract").arg(path).arg(root));
            }
        }
    })
}

/// Runs `command`, and panics with its output if it fails.
pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&said));
}

fn cache() -> PathBuf {
    let home = || std::env::home_dir().expect("a home folder").join(".cache");
    std::env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("udtf/servers")
}

fn marker(name: &str) -> PathBuf {
    cache().join(format!("{name}.installed"))
}

fn once(name: &str, install: impl FnOnce(&Path)) -> PathBuf {
    let folder = cache().join(name);
    fs::create_dir_all(cache()).expect("the cache folder");
    let lock = File::create(cache().join(format!("{name}.lock"))).expect("the lock file");
    lock.lock().expect("the lock");
    if !marker(name).exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder).expect("an unfinished installation can be removed");
        }
        install(&folder);
        File::create(marker(name)).expect("the marker");
    }
    folder
}
