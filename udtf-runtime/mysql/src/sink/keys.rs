//! Which rows share a key in the sink. Under a collation `'ab'` may be `'AB '`, so the server is asked.

use std::collections::HashMap;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row, Value};
use udtf_connector::KeyEquality;
use udtf_core::schema::arrow_type;
use udtf_core::types::TypeKind;

use super::flush::in_groups;
use super::row;
use super::row::{Rows, without_trailing};
use super::target::{Slot, Target};
use crate::catalog::Kind;
use crate::client::{Attempt, joined};

/// How the server compares one column of the key.
enum Comparison {
    Exact,
    Collated {
        collation: String,
        weigh: String,
        /// The weight of a space, if trailing ones do not count.
        padding: Vec<u8>,
    },
    /// Different values may be stored as one, such as `'07'` and `'7'` in an INT.
    Converted(String),
    /// Different values may be rounded to one `FLOAT`.
    Rounded,
}

pub struct KeyComparer(Vec<Comparison>);

impl KeyComparer {
    pub async fn new(conn: &mut Conn, target: &Target) -> Attempt<Self> {
        let mut comparisons = Vec::new();
        for slot in target.key() {
            comparisons.push(comparison(conn, slot, &target.config.columns[slot.declared].ty.kind).await?);
        }
        Ok(Self(comparisons))
    }

    /// Whether the sink keeps apart all keys that the source does. `origin` pairs declared columns with the parts of
    /// the source's key.
    pub fn separates(&self, target: &Target, origin: &[(usize, KeyEquality)]) -> bool {
        origin.iter().all(|(declared, equality)| {
            let Some(at) = target.key().iter().position(|slot| slot.declared == *declared) else { return false };
            match (&self.0[at], equality) {
                (Comparison::Exact, _) => true,
                (Comparison::Collated { collation, .. }, KeyEquality::Collation(source)) if collation == source => true,
                (Comparison::Collated { collation, padding, .. }, _) => {
                    arrow_type(&target.config.columns[*declared].ty.kind).is_integer()
                        || collation.ends_with("_bin") && padding.is_empty()
                }
                (Comparison::Converted(_) | Comparison::Rounded, _) => false,
            }
        })
    }

    /// Changes whenever [`Self::identities`] would.
    pub fn layout(&self) -> String {
        let parts = self.0.iter().map(|comparison| match comparison {
            Comparison::Exact => "exact",
            Comparison::Collated { collation, .. } => collation,
            Comparison::Converted(_) => "converted",
            Comparison::Rounded => "rounded",
        });
        joined(parts, ", ")
    }

    /// The state in a checkpoint of 0.1 identifies a `FLOAT` key by the server's text for it, so a job that resumes
    /// from one must do the same.
    pub fn adopt_layout(&mut self, stored_layout: &str) {
        for (comparison, stored) in self.0.iter_mut().zip(stored_layout.split(", ")) {
            if matches!(comparison, Comparison::Rounded) && stored == "converted" {
                *comparison = Comparison::Converted("CAST(CAST(? AS FLOAT) AS BINARY)".to_owned());
            }
        }
    }

    /// For each row, bytes that are equal just where the keys are.
    pub async fn identities(&self, conn: &mut Conn, target: &Target, rows: &Rows) -> Attempt<Vec<Vec<u8>>> {
        let mut identities = vec![Vec::new(); rows.len()];
        for (at, comparison) in self.0.iter().enumerate() {
            let parts = || rows.iter().filter_map(|(row, _)| row::parts(row).nth(at));
            let answers = match comparison {
                Comparison::Exact => None,
                Comparison::Collated { weigh, padding, .. } => Some(ask(conn, target, weigh, padding, parts()).await?),
                Comparison::Converted(convert) => Some(ask(conn, target, convert, &[], parts()).await?),
                Comparison::Rounded => {
                    let round = |part| target.key()[at].round_key_value(row::value(part)).as_sql(false).into_bytes();
                    Some(parts().map(|part| (part, round(part))).collect())
                }
            };
            for (identity, part) in identities.iter_mut().zip(parts()) {
                let bytes = answers.as_ref().map_or(part, |answers| &answers[part]);
                identity.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
                identity.extend_from_slice(bytes);
            }
        }
        Ok(identities)
    }
}

async fn comparison(conn: &mut Conn, slot: &Slot, declared: &TypeKind) -> Attempt<Comparison> {
    let is_text = matches!(declared, TypeKind::Char(_) | TypeKind::VarChar(_));
    let converted = |to: &str| Comparison::Converted(format!("CAST(CAST(? AS {to}) AS BINARY)"));
    Ok(match &slot.column.kind {
        Kind::Text { collation, .. } | Kind::Enum { collation, .. } | Kind::Set { collation, .. } => {
            let [letter, padded, space] = ["'a'", "'a '", "' '"].map(|text| collation.applied_to(text));
            let query = format!("SELECT IF({letter} = {padded}, WEIGHT_STRING({space}), '')");
            let padding: Vec<u8> = conn.query_first(query).await?.unwrap_or_default();
            let text = collation.applied_to(if padding.is_empty() { "?" } else { "RTRIM(?)" });
            Comparison::Collated { collation: collation.name.clone(), weigh: format!("WEIGHT_STRING({text})"), padding }
        }
        Kind::Float if *declared != TypeKind::Float => Comparison::Rounded,
        // MySQL before 8.0.17 has no `CAST(… AS DOUBLE)`.
        Kind::Double if is_text => Comparison::Converted("CAST(? + 0e0 AS BINARY)".to_owned()),
        Kind::Integer { .. } | Kind::Year | Kind::Decimal { .. } if is_text => converted("DECIMAL(65, 30)"),
        Kind::Date | Kind::DateTime { .. } | Kind::Timestamp { .. } if is_text => converted("DATETIME(6)"),
        Kind::Time { .. } if is_text => converted("TIME(6)"),
        _ => Comparison::Exact,
    })
}

/// The value of `expression` for each distinct part.
async fn ask<'a>(
    conn: &mut Conn,
    target: &Target,
    expression: &str,
    padding: &[u8],
    parts: impl Iterator<Item = &'a [u8]>,
) -> Attempt<HashMap<&'a [u8], Vec<u8>>> {
    let mut distinct: Vec<&[u8]> = parts.collect();
    distinct.sort_unstable();
    distinct.dedup();
    let mut answers = HashMap::with_capacity(distinct.len());
    for group in in_groups(&distinct, 256, target.max_packet) {
        let query = format!("SELECT {}", joined(std::iter::repeat_n(expression, group.len()), ","));
        let parameters: Vec<Value> = group.iter().map(|part| row::value(part)).collect();
        let row: Option<Row> = conn.exec_first(query, parameters).await?;
        let mut values = row.into_iter().flat_map(Row::unwrap);
        for part in group {
            // A value without an answer is one that the upsert will reject.
            let answer = if let Some(Value::Bytes(bytes)) = values.next() { bytes } else { part.to_vec() };
            answers.insert(*part, without_trailing(&answer, padding).to_vec());
        }
    }
    Ok(answers)
}
