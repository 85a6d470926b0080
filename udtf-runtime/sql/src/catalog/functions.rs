//! Table functions by name: those a script declares, then those loaded or linked.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use udtf_common::error::UnknownName;
use udtf_common::{Error, Result};
use udtf_core::host::{self, Function};

use super::namespace::Namespace;
use crate::ast::{Creation, Lifetime, ObjectKind};

/// Where temporary system functions are kept, since they belong to no database.
const SYSTEM: &str = "";

#[derive(Clone, Default)]
pub struct Functions {
    /// Later ones hide earlier ones of the same name.
    available: Vec<Arc<Function>>,
    declared: Namespace<Arc<Function>>,
    libraries: Vec<(PathBuf, Vec<Arc<Function>>)>,
}

impl Functions {
    /// The functions that are linked into this program.
    pub fn linked() -> Result<Self> {
        Ok(Self { available: host::linked().map_err(Error::function)?, ..Self::default() })
    }

    /// Adds the functions of a plug-in, and returns them. They hide linked ones of the same name.
    pub fn load(&mut self, library: &Path) -> Result<Vec<Arc<Function>>> {
        // Flink writes a JAR's place as a URL.
        let library = library.to_str().and_then(|text| text.strip_prefix("file://")).map_or(library, Path::new);
        let functions = host::load(library).map_err(Error::function)?;
        let path = library.canonicalize().unwrap_or_else(|_| library.to_owned());
        if let Some((_, loaded)) = self.libraries.iter().find(|(loaded, _)| *loaded == path) {
            return Ok(loaded.clone());
        }
        // Between two plug-ins, the order of loading is no better a judge than the order of linking.
        for (other, theirs) in &self.libraries {
            let is_taken = |new: &&Arc<Function>| theirs.iter().any(|old| old.name().eq_ignore_ascii_case(new.name()));
            if let Some(clash) = functions.iter().find(is_taken) {
                let (name, first, second) = (clash.name(), other.display(), path.display());
                return Err(Error::function(format_args!(
                    "both {first} and {second} have a table function called {name}"
                )));
            }
        }
        self.available.extend(functions.iter().cloned());
        self.libraries.push((path, functions.clone()));
        Ok(functions)
    }

    pub fn libraries(&self) -> impl Iterator<Item = &Path> {
        self.libraries.iter().map(|(path, _)| path.as_path())
    }

    /// The function that SQL means by `name`, in any letter case.
    pub fn find(&self, database: Option<&str>, name: &str) -> Option<&Arc<Function>> {
        let name = name.to_lowercase();
        let mut declared =
            [SYSTEM].into_iter().chain(database).filter_map(|database| self.declared.get(database, &name));
        let available = || self.available.iter().rfind(|function| function.name().to_lowercase() == name);
        declared.next().map(|(_, function)| function).or_else(available)
    }

    pub fn require(&self, database: Option<&str>, name: &str) -> Result<Arc<Function>> {
        self.find(database, name).cloned().ok_or_else(|| Error::unknown_function(name, self.names(database)))
    }

    pub fn names(&self, database: Option<&str>) -> BTreeSet<&str> {
        let declared = [SYSTEM].into_iter().chain(database).flat_map(|database| self.declared.visible(database));
        let is_linked = |name: &&str| self.available.iter().any(|function| function.name().eq_ignore_ascii_case(name));
        let declared = declared.map(|(name, _)| name).filter(|name| !is_linked(name));
        self.available.iter().map(|function| function.name()).chain(declared).collect()
    }

    /// The function whose Rust path or declared class is exactly `class`. Those in `preferred` come first.
    pub fn by_class(&self, class: &str, preferred: &[Arc<Function>]) -> Result<Arc<Function>> {
        let all = || preferred.iter().chain(self.available.iter().rev());
        all().find(|function| function.path() == class || function.class() == Some(class)).cloned().ok_or_else(|| {
            Error::function(format_args!("no table function has the path or class '{class}'"))
                .with_unknown_name(UnknownName::Function(class.to_owned()))
                .help(format_args!(
                    "give a function `class = \"{class}\"` in its #[table_function], and link or load its crate"
                ))
                .suggest(class, all().flat_map(|function| function.class().into_iter().chain([function.path()])))
        })
    }

    pub fn declare(&mut self, database: &str, creation: &Creation, function: Arc<Function>) -> Result<()> {
        let (database, name) = (home(database, creation.lifetime), creation.name.name.to_lowercase());
        if self.declared.admits(database, &name, creation, ObjectKind::Function)? {
            self.declared.insert(database, &name, creation.lifetime, function);
        }
        Ok(())
    }

    /// Whether there was such a function.
    pub fn undeclare(&mut self, database: &str, name: &str, lifetime: Lifetime) -> bool {
        self.declared.remove(home(database, lifetime), &name.to_lowercase(), lifetime).is_some()
    }
}

fn home(database: &str, lifetime: Lifetime) -> &str {
    if lifetime == Lifetime::TemporarySystem { SYSTEM } else { database }
}
