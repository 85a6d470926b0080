//! Finds declared columns and `ROW` fields that no file of a table has.
//!
//! Older files may lack a name, but if all files lack it, it is more likely misspelt.

use std::collections::BTreeMap;

use arrow::datatypes::{DataType, Fields};
use udtf_common::{Error, Result};
use udtf_core::types::{RowField, TypeKind};

/// The union of the field names of several schemas, as a tree.
#[derive(Default)]
pub struct StoredNames {
    fields: BTreeMap<String, Self>,
    /// The elements of an array, or the keys and the values of a map.
    children: Vec<Self>,
}

impl StoredNames {
    pub fn add_fields(&mut self, fields: &Fields) {
        for field in fields {
            self.fields.entry(field.name().clone()).or_default().add_type(field.data_type());
        }
    }

    fn add_type(&mut self, data_type: &DataType) {
        let children = match data_type {
            DataType::Struct(fields) => return self.add_fields(fields),
            DataType::List(element) => std::slice::from_ref(element),
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => &pair[..],
            _ => return,
        };
        self.children.resize_with(self.children.len().max(children.len()), Self::default);
        self.children.iter_mut().zip(children).for_each(|(names, child)| names.add_type(child.data_type()));
    }

    /// Fails if a name in `columns` is in none of the schemas. `table_path` is for the message.
    pub fn check_columns(&self, columns: &[RowField], table_path: &str) -> Result<()> {
        check_fields(&[self], columns, table_path, None)
    }
}

/// `nodes` has one node for each letter case in which the files spell `parent`.
fn check_fields(nodes: &[&StoredNames], declared: &[RowField], table_path: &str, parent: Option<&str>) -> Result<()> {
    let stored = nodes.iter().flat_map(|node| &node.fields);
    // There is no file, or the parent has the type NULL in all files.
    if stored.clone().next().is_none() {
        return Ok(());
    }
    for RowField { name, ty, .. } in declared {
        let lowercase = name.to_lowercase();
        let matches = stored.clone().filter(|(stored, _)| stored.to_lowercase() == lowercase);
        let matches: Vec<&StoredNames> = matches.map(|(_, node)| node).collect();
        if matches.is_empty() {
            let (error, plural) = match parent {
                None => (format!("{table_path} has no column `{name}`"), "columns"),
                Some(parent) => (format!("{table_path} has no field `{name}` in `{parent}`"), "fields"),
            };
            return Err(Error::data(error).candidates(name, plural, stored.map(|(name, _)| name)));
        }
        let path = parent.map_or_else(|| name.clone(), |parent| format!("{parent}.{name}"));
        check_type(&matches, &ty.kind, table_path, &path)?;
    }
    Ok(())
}

fn check_type(nodes: &[&StoredNames], kind: &TypeKind, table_path: &str, path: &str) -> Result<()> {
    let check_child = |index: usize, kind: &TypeKind| {
        let children: Vec<_> = nodes.iter().filter_map(|node| node.children.get(index)).collect();
        check_type(&children, kind, table_path, path)
    };
    match kind {
        TypeKind::Row(fields) => check_fields(nodes, fields, table_path, Some(path)),
        TypeKind::Array(element) => check_child(0, &element.kind),
        TypeKind::Map(key, value) => check_child(0, &key.kind).and_then(|()| check_child(1, &value.kind)),
        _ => Ok(()),
    }
}
