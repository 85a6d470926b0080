//! The text that identifies a job in its checkpoint.
//!
//! A checkpoint stores the digest of this text, so format 1 fixes every byte of it. It resembles `Debug` output, but
//! is spelled out so that no Rust name is part of it.

use std::collections::BTreeMap;

use udtf_common::changes::OnConflict;
use udtf_core::types::SqlType;

/// What a job must have in common with the job that wrote a checkpoint in order to resume from it.
#[derive(Default)]
pub struct JobIdentity {
    /// Its sources, sinks and job parameters. The text is the same in every release.
    pub(crate) tables: String,
    /// Its plans, which are compared only within one release.
    pub(crate) plans: String,
}

impl JobIdentity {
    /// `source` is the result of `StreamSource::checkpoint_identity`.
    pub fn add_source(&mut self, source: &str, primary_key: &[usize]) {
        self.tables += &format!("from {source}, key {}\n", format_indices(primary_key));
    }

    pub fn add_query(&mut self, database_address: Option<&str>, job_parameters: &BTreeMap<String, String>) {
        let parameters: Vec<String> =
            job_parameters.iter().map(|(name, value)| format!("{}: {}", quote_text(name), quote_text(value))).collect();
        self.tables += &format!("into {}, {{{}}}\n", format_optional_text(database_address), parameters.join(", "));
    }

    /// Adds the table that the last query inserts into.
    pub fn add_sink_table<'a>(
        &mut self,
        columns: impl IntoIterator<Item = (&'a str, &'a SqlType)>,
        primary_key: &[usize],
        on_conflict: Option<OnConflict>,
    ) {
        for (name, sql_type) in columns {
            self.tables += &format!("{name} {sql_type}\n");
        }
        let on_conflict = match on_conflict {
            None => "None",
            Some(OnConflict::Error) => "Some(Error)",
            Some(OnConflict::Nothing) => "Some(Nothing)",
            Some(OnConflict::Deduplicate) => "Some(Deduplicate)",
        };
        self.tables += &format!("key {}, {on_conflict}\n", format_indices(primary_key));
    }

    /// `time_zone` is given if the plan's result depends on it.
    pub fn add_plan(&mut self, plan: impl std::fmt::Display, time_zone: Option<&str>) {
        self.plans += &format!("{plan}\n{}\n", format_optional_text(time_zone));
    }
}

/// Formats a source's column for `StreamSource::checkpoint_identity`.
pub fn format_source_column(name: &str, sql_type: &SqlType, metadata_key: Option<&str>) -> String {
    format!("{name} {sql_type} {}", format_optional_text(metadata_key))
}

fn format_optional_text(text: Option<&str>) -> String {
    text.map_or_else(|| "None".to_owned(), |text| format!("Some({})", quote_text(text)))
}

fn format_indices(indices: &[usize]) -> String {
    format!("[{}]", indices.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
}

/// Quotes `text` as a Rust string literal.
fn quote_text(text: &str) -> String {
    format!("{text:?}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_of_format_1_is_unchanged() {
        let mut identity = JobIdentity::default();
        identity.add_source(&format_source_column("t", &"STRING".parse().unwrap(), Some("table_name")), &[2, 0]);
        let parameters = [("b", "it's \"é\"\\\n\u{1}"), ("a", "")].map(|(name, value)| (name.into(), value.into()));
        identity.add_query(Some("`d`.`o` on db:3306"), &parameters.into());
        identity.add_sink_table([("id", &"INT NOT NULL".parse().unwrap())], &[0], Some(OnConflict::Nothing));
        identity.add_query(None, &BTreeMap::new());
        identity.add_sink_table([], &[], None);
        let expected = r#"from t STRING Some("table_name"), key [2, 0]
into Some("`d`.`o` on db:3306"), {"a": "", "b": "it's \"é\"\\\n\u{1}"}
id INT NOT NULL
key [0], Some(Nothing)
into None, {}
key [], None
"#;
        assert_eq!(identity.tables, expected);
    }

    #[test]
    fn the_type_names_of_format_1_are_unchanged() {
        let sql_type = "ROW<a BOOLEAN, b TINYINT, c SMALLINT, d INT, e BIGINT, f FLOAT, g DOUBLE, h DECIMAL(5, 2), \
                        i CHAR(1), j VARCHAR(2), k STRING, l BINARY(3), m VARBINARY(4), n BYTES, o DATE, p TIME(0), \
                        q TIMESTAMP(6), r TIMESTAMP_LTZ(3), `s s` MAP<INT, ARRAY<INT NOT NULL>> 'comment'>";
        assert_eq!(format_source_column("x", &sql_type.parse().unwrap(), None), format!("x {sql_type} None"));
    }
}
