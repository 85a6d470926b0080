//! Objects by database and name, where a temporary one hides a permanent one until it is dropped.

use std::collections::BTreeMap;

use udtf_common::{Error, Result};

use crate::ast::{Creation, IfExists, Lifetime, ObjectKind};

#[derive(Clone)]
pub struct Namespace<T>(BTreeMap<(String, String), BTreeMap<Lifetime, T>>);

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Namespace<T> {
    /// The object that the name stands for.
    pub fn get(&self, database: &str, name: &str) -> Option<(Lifetime, &T)> {
        let (lifetime, object) = self.0.get(&key(database, name))?.first_key_value()?;
        Some((*lifetime, object))
    }

    pub fn get_exactly(&self, database: &str, name: &str, lifetime: Lifetime) -> Option<&T> {
        self.0.get(&key(database, name))?.get(&lifetime)
    }

    /// The objects that no other hides, by name.
    pub fn visible(&self, database: &str) -> impl Iterator<Item = (&str, &T)> {
        let named = self.0.iter().filter(move |((owner, _), _)| owner == database);
        named.filter_map(|((_, name), objects)| Some((name.as_str(), objects.first_key_value()?.1)))
    }

    /// Whether `creation` is to go ahead.
    pub fn admits(&self, database: &str, name: &str, creation: &Creation, kind: ObjectKind) -> Result<bool> {
        match (self.get_exactly(database, name, creation.lifetime), creation.if_exists) {
            (None, _) | (_, IfExists::Replace) => Ok(true),
            (_, IfExists::Keep) => Ok(false),
            (_, IfExists::Fail) => {
                Err(Error::plan(format_args!("cannot create the {kind}: `{}` already exists", creation.name))
                    .at(creation.name.place.clone())
                    .help("drop it first, or say IF NOT EXISTS to keep it"))
            }
        }
    }

    pub fn insert(&mut self, database: &str, name: &str, lifetime: Lifetime, object: T) {
        self.0.entry(key(database, name)).or_default().insert(lifetime, object);
    }

    pub fn remove(&mut self, database: &str, name: &str, lifetime: Lifetime) -> Option<T> {
        self.0.get_mut(&key(database, name))?.remove(&lifetime)
    }
}

fn key(database: &str, name: &str) -> (String, String) {
    (database.to_owned(), name.to_owned())
}
