//! Applies an `ALTER TABLE` to a table's description. This is a pure function: the server's catalog, which can be
//! several statements ahead, has no part in it.

use super::attributes::{DefaultCollationState, TableAttributes};
use super::conversion::{ColumnUsage, SessionSettings, convert_charset};
use crate::catalog::{Collation, Column, Kind, same_name};
use crate::source::statement::{CharsetSpec, Clause, ColumnPosition, SqlMode};
use crate::source::table::{Copied, Table};
use crate::source::values::charset::Charset;

pub struct Alteration<'a> {
    pub clauses: &'a [Clause],
    pub session: SessionSettings,
    /// The declared columns that the table lacks, which are read as NULL.
    pub missing_columns: Vec<&'a str>,
    /// The columns that are declared as text.
    pub text_columns: Vec<&'a str>,
    /// See [`TableAttributes::are_exact_before`].
    pub has_exact_attributes: bool,
}

/// Returns why `clause` invalidates the rows that were read from `table`, whatever its columns were at the time.
pub fn find_row_change(table: &Table, clause: &Clause) -> Option<String> {
    Some(match clause {
        Clause::ChangeRows(operation) => format!("used {operation}, which logs no row events, on the rows"),
        Clause::DropPrimaryKey if !table.key.is_empty() => "dropped the primary key".to_owned(),
        Clause::SetEngine(engine) => {
            // A table without a primary key is copied from a consistent snapshot, which only InnoDB provides.
            let is_readable = !table.key.is_empty() || table.copied == Copied::All;
            if engine == "innodb" || is_readable && ["myisam", "aria", "rocksdb"].contains(&engine.as_str()) {
                return None;
            }
            format!("moved to the engine `{engine}` the rows")
        }
        Clause::Unknown => "has an unrecognized clause, which may have changed the rows".to_owned(),
        _ => return None,
    })
}

impl Alteration<'_> {
    /// Returns the description after the statement. An error completes "the statement … of `table`".
    pub fn apply(&self, table: &Table) -> Result<Table, String> {
        let old_attributes = table.attributes.clone().unwrap_or_default();
        let mut attributes = old_attributes.clone();
        let conversion = self.update_attributes(&mut attributes)?;
        let mut altered = Table { order: self.reorder_columns(&table.order)?, ..table.clone() };
        if let Some(name) = self.missing_columns.iter().find(|name| altered.find_column_index(name).is_some()) {
            return Err(format!("gave every row a value in column `{name}`"));
        }
        let change = ColumnChange {
            alteration: self,
            auto_increment_column: old_attributes.auto_increment_column.filter(|_| self.has_exact_attributes),
            default_collation: attributes.default_collation.clone(),
            conversion,
        };
        for (index, field) in altered.fields.iter_mut().enumerate() {
            let is_key = table.key.contains(&index);
            let is_text = self.text_columns.iter().any(|name| same_name(name, &field.column.name));
            // During the snapshot, rows from before the statement are still buffered with their old scale.
            let usage =
                ColumnUsage { needs_collation: is_key, needs_scale: is_key || is_text || table.copied != Copied::All };
            if !self.has_exact_attributes
                && attributes.default_collation_state == DefaultCollationState::Loaded
                && self.uses_default_collation(&field.column)
            {
                attributes.default_collation_state = DefaultCollationState::Assumed;
            }
            field.column = change.apply(&field.column, usage, is_key, &field.charset)?;
        }
        for input in &mut attributes.generation_inputs {
            let usage = ColumnUsage { needs_collation: true, needs_scale: true };
            let is_key = table.field_named(&input.name).is_some_and(|index| table.key.contains(&index));
            let is_modified = self.clauses.iter().any(|clause| is_clause_for(clause, &input.name));
            let result = change.apply(input, usage, is_key, &Charset::Utf8).and_then(|new| {
                // Padding is visible in text, and the sign in arithmetic.
                let keeps_flag = |flag: &str| new.type_name.contains(flag) == input.type_name.contains(flag);
                let is_verified =
                    keeps_flag("zerofill") && keeps_flag("unsigned") && (self.has_exact_attributes || !is_modified);
                if is_verified { Ok(new) } else { Err(format!("redefined column `{}`", input.name)) }
            });
            *input = result.map_err(|problem| format!("{problem}, an input of a generated column"))?;
        }
        altered.attributes = Some(attributes);
        Ok(altered)
    }

    /// Returns true if a clause redefines `old` as text without naming a character set.
    fn uses_default_collation(&self, old: &Column) -> bool {
        self.clauses.iter().any(|clause| {
            matches!(clause, Clause::ModifyColumn { name, column, .. }
                if same_name(name, &old.name) && self.session.resolve_column(old, column, None).is_none())
        })
    }

    /// Returns the target of `CONVERT TO CHARACTER SET`, if there is one. The inner `None` is an unknown target.
    fn update_attributes(&self, attributes: &mut TableAttributes) -> Result<Option<Option<Collation>>, String> {
        let (mut default_spec, mut conversion) = (None::<CharsetSpec>, None);
        let mut new_auto_increment_column = None;
        let old_auto_increment_column = attributes.auto_increment_column.clone();
        for clause in self.clauses {
            if old_auto_increment_column.as_ref().is_some_and(|name| is_clause_for(clause, name)) {
                attributes.auto_increment_column = match clause {
                    Clause::RenameColumn { new_name, .. } => Some(new_name.clone()),
                    _ => None,
                };
            }
            match clause {
                Clause::AddColumn { column, if_not_exists: false } | Clause::ModifyColumn { column, .. }
                    if column.is_auto_increment =>
                {
                    new_auto_increment_column = Some(column.name.clone());
                }
                Clause::SetEngine(engine) => attributes.engine.clone_from(engine),
                Clause::ConvertCharset(spec) => conversion = Some(self.session.resolve_collation(spec, None)),
                Clause::SetDefaultCharset(spec) => {
                    let merged = default_spec.get_or_insert_default();
                    merged.charset = spec.charset.clone().or(merged.charset.take());
                    merged.collation = spec.collation.clone().or(merged.collation.take());
                }
                _ => {}
            }
        }
        attributes.auto_increment_column = new_auto_increment_column.or(attributes.auto_increment_column.take());
        let is_default_known =
            self.has_exact_attributes || attributes.default_collation_state == DefaultCollationState::Stated;
        let old_default = attributes.default_collation.as_ref().filter(|_| is_default_known);
        let new_default = default_spec.map(|spec| self.session.resolve_collation(&spec, old_default));
        // Servers disagree on which of the two applies to what.
        if conversion.is_some() && new_default.is_some() && conversion != new_default {
            return Err("named two different character sets or collations for the columns".to_owned());
        }
        if let Some(collation) = new_default.or(conversion.clone()) {
            if !self.has_exact_attributes && attributes.default_collation_state == DefaultCollationState::Assumed {
                return Err("replaced a default character set that the checkpoint does not record, and to which an \
                            earlier statement may have converted a column"
                    .to_owned());
            }
            attributes.default_collation = collation;
            attributes.default_collation_state = DefaultCollationState::Stated;
        }
        Ok(conversion)
    }

    /// Follows the server: first the drops and renames, all by the old names, and then each position in turn.
    fn reorder_columns(&self, old_order: &[String]) -> Result<Vec<String>, String> {
        let find_index = |order: &[String], name: &str| order.iter().position(|other| same_name(other, name));
        let unknown_column = |name: &str| format!("refers to a column `{name}` that is not in the known definition");
        let mut new_names: Vec<Option<&String>> = old_order.iter().map(Some).collect();
        let mut is_changed = vec![false; old_order.len()];
        let mut placements = Vec::new();
        for clause in self.clauses {
            let (name, new_name, if_exists) = match clause {
                Clause::AddColumn { column, if_not_exists } => {
                    if !(*if_not_exists && find_index(old_order, &column.name).is_some()) {
                        placements.push((column, true));
                    } else if self.clauses.iter().any(|other| is_clause_for(other, &column.name)) {
                        return Err(format!("both changed and conditionally added column `{}`", column.name));
                    }
                    continue;
                }
                Clause::DropColumn { name, if_exists } => (name, None, if_exists),
                Clause::ModifyColumn { name, column, if_exists } => (name, Some(&column.name), if_exists),
                Clause::RenameColumn { name, new_name, if_exists } => (name, Some(new_name), if_exists),
                _ => continue,
            };
            let Some(index) = find_index(old_order, name) else {
                if *if_exists {
                    continue;
                }
                return Err(unknown_column(name));
            };
            if std::mem::replace(&mut is_changed[index], true) {
                return Err(format!("has several clauses for column `{name}`"));
            }
            new_names[index] = new_name;
            if let Clause::ModifyColumn { column, .. } = clause
                && column.position.is_some()
            {
                placements.push((column, false));
            }
        }
        let mut order: Vec<String> = new_names.into_iter().flatten().cloned().collect();
        for (column, is_added) in placements {
            match find_index(&order, &column.name) {
                Some(_) if is_added => {
                    return Err(format!("added a second column `{}` to the known definition", column.name));
                }
                Some(index) => drop(order.remove(index)),
                None => {}
            }
            let index = match &column.position {
                Some(ColumnPosition::First) => 0,
                Some(ColumnPosition::After(name)) => find_index(&order, name).ok_or_else(|| unknown_column(name))? + 1,
                None => order.len(),
            };
            order.insert(index, column.name.clone());
        }
        Ok(order)
    }
}

/// Returns true if `clause` drops, redefines or renames the column that was called `column_name` before the statement.
fn is_clause_for(clause: &Clause, column_name: &str) -> bool {
    matches!(
        clause,
        Clause::DropColumn { name, .. } | Clause::ModifyColumn { name, .. } | Clause::RenameColumn { name, .. }
            if same_name(name, column_name)
    )
}

/// The effect of one statement on the columns whose values must not change.
struct ColumnChange<'a> {
    alteration: &'a Alteration<'a>,
    /// Before the statement.
    auto_increment_column: Option<String>,
    /// After the statement.
    default_collation: Option<Collation>,
    conversion: Option<Option<Collation>>,
}

impl ColumnChange<'_> {
    fn apply(&self, old: &Column, usage: ColumnUsage, is_key: bool, charset: &Charset) -> Result<Column, String> {
        let Alteration { clauses, session, has_exact_attributes, .. } = self.alteration;
        let name = &old.name;
        let type_error = || format!("changed the type of column `{name}`");
        let check_type = |new: Option<Column>| {
            new.filter(|new| session.preserves_values(old, new, usage, charset)).ok_or_else(type_error)
        };
        let mut new = old.clone();
        match clauses.iter().find(|clause| is_clause_for(clause, name)) {
            Some(Clause::ModifyColumn { column: definition, .. }) if same_name(&definition.name, name) => {
                if definition.is_generated {
                    return Err(format!("recomputed column `{name}`"));
                }
                let was_auto_increment =
                    self.auto_increment_column.as_ref().is_some_and(|other| same_name(other, name));
                let keeps_zero = !old.nullable && session.sql_mode.has_any(SqlMode::NO_AUTO_VALUE_ON_ZERO);
                if definition.is_auto_increment && !was_auto_increment && !keeps_zero {
                    let verb = match has_exact_attributes {
                        true => "added",
                        false => "may have added (the checkpoint does not record it)",
                    };
                    return Err(format!("{verb} AUTO_INCREMENT, which renumbers 0 and NULL, to column `{name}`"));
                }
                new = check_type(session.resolve_column(old, definition, self.default_collation.as_ref()))?;
                new.nullable &= !is_key;
            }
            Some(Clause::RenameColumn { new_name, .. }) if same_name(new_name, name) => {}
            Some(Clause::DropColumn { .. }) => return Err(format!("dropped column `{name}`")),
            Some(_) => return Err(format!("renamed column `{name}`")),
            None => {}
        }
        if let Some(target) = &self.conversion {
            new = check_type(convert_charset(&new, target.as_ref()))?;
        }
        new.nullable &= !clauses.iter().any(
            |clause| matches!(clause, Clause::RequireNotNull(names) if names.iter().any(|other| same_name(other, name))),
        );
        // A zero date is read as NULL only from a nullable column.
        if old.nullable != new.nullable
            && matches!(old.kind, Kind::Date | Kind::DateTime { .. } | Kind::Timestamp { .. })
        {
            return Err(format!("changed the nullability, and so the value of zero dates, in column `{name}`"));
        }
        if old.nullable && !new.nullable && !session.sql_mode.has_any(SqlMode::STRICT) {
            return Err(format!("ran without a strict sql_mode, and so replaced any NULL in column `{name}`"));
        }
        // Keys are compared in SQL that names the collation, which must keep the server's spelling.
        if let (true, Kind::Text { collation, .. }, Kind::Text { collation: new_collation, .. }) =
            (is_key, &old.kind, &mut new.kind)
        {
            new_collation.clone_from(collation);
        }
        Ok(new)
    }
}
