//! Keeps every live row of a keyed sink, so that when the row that holds a key is retracted, another can take it.

use std::collections::HashMap;

use redb::{ReadableTable, Table, TableDefinition, WriteTransaction};
use udtf_common::Result;
use udtf_common::changes::OnConflict;

use crate::SinkState;

/// A row, or its retraction, in the sink's own encoding.
pub struct Change {
    /// Equal for rows that the sink holds to have one key.
    pub key: Vec<u8>,
    pub row: Vec<u8>,
    pub is_retraction: bool,
}

/// What a key must become in the sink.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    Upsert(Vec<u8>),
    /// With a row that had the key.
    Delete(Vec<u8>),
    /// With one of several different rows, where `ON CONFLICT DO ERROR` allows only one.
    Conflict(Vec<u8>),
}

/// Both tables are ordered by some bytes and then by arrival, so a change costs the same however many rows share
/// its key.
type Entry = (&'static [u8], u64);

pub struct Materializer {
    state: SinkState,
    policy: OnConflict,
}

impl Materializer {
    pub fn new(state: SinkState, policy: OnConflict) -> Self {
        Self { state, policy }
    }

    /// The outcome for each key that `changes` touch, even if it is what it was: after a crash, the sink may differ.
    pub async fn apply(&self, changes: Vec<Change>) -> Result<Vec<Outcome>> {
        let (name, policy) = (self.state.name.clone(), self.policy);
        self.state.store.run(move |transaction| apply(transaction, &name, policy, &changes)).await
    }
}

fn apply(
    transaction: &WriteTransaction,
    name: &str,
    policy: OnConflict,
    changes: &[Change],
) -> Result<Vec<Outcome>, redb::Error> {
    let mut by_key = transaction.open_table(TableDefinition::<Entry, &[u8]>::new(&format!("{name} by key")))?;
    let mut by_row = transaction.open_table(TableDefinition::<Entry, ()>::new(&format!("{name} by row")))?;
    let mut touched = Vec::with_capacity(changes.len());
    for change in changes {
        let (key, row) = (change.key.as_slice(), change.row.as_slice());
        if change.is_retraction {
            // The oldest equal row goes, as in Flink. With none, the job never wrote it and leaves its key alone.
            let Some(oldest) = by_row.range((row, 0)..=(row, u64::MAX))?.next() else { continue };
            let arrival = oldest?.0.value().1;
            by_row.remove((row, arrival))?;
            by_key.remove((key, arrival))?;
        } else {
            let newest = by_key.range((key, 0)..=(key, u64::MAX))?.next_back().transpose()?;
            let arrival = newest.map_or(0, |(entry, _)| entry.value().1 + 1);
            by_row.insert((row, arrival), ())?;
            by_key.insert((key, arrival), row)?;
        }
        touched.push(change);
    }
    let mut last: HashMap<_, _> = touched.iter().map(|&change| (&change.key, change)).collect();
    let last_changes = touched.iter().filter_map(|change| last.remove(&change.key));
    last_changes.map(|change| outcome(&by_key, change, policy)).collect()
}

/// `change` is the last one to its key.
fn outcome(by_key: &Table<'_, Entry, &[u8]>, change: &Change, policy: OnConflict) -> Result<Outcome, redb::Error> {
    if policy == OnConflict::Deduplicate && !change.is_retraction {
        return Ok(Outcome::Upsert(change.row.clone()));
    }
    let key = change.key.as_slice();
    let mut live = by_key.range((key, 0)..=(key, u64::MAX))?;
    let winner = if policy == OnConflict::Nothing { live.next() } else { live.next_back() };
    let Some((_, winner)) = winner.transpose()? else { return Ok(Outcome::Delete(change.row.clone())) };
    if policy == OnConflict::Error {
        for other in live {
            if other?.1.value() != winner.value() {
                return Ok(Outcome::Conflict(winner.value().to_vec()));
            }
        }
    }
    Ok(Outcome::Upsert(winner.value().to_vec()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// A row is its key and one more byte.
    #[tokio::test]
    async fn the_sink_follows_a_list_of_live_rows() {
        let mut random = StdRng::seed_from_u64(1);
        for policy in [OnConflict::Deduplicate, OnConflict::Nothing] {
            let materializer = Materializer::new(SinkState::temporary().await.unwrap(), policy);
            let (mut live, mut sink) = (Vec::<Vec<u8>>::new(), BTreeMap::new());
            for _ in 0..300 {
                let mut changes = Vec::new();
                for _ in 0..random.random_range(1..6) {
                    let row = vec![random.random_range(0..4), random.random_range(0..3)];
                    let is_retraction = random.random_bool(0.6);
                    match live.iter().position(|other| *other == row) {
                        _ if !is_retraction => live.push(row.clone()),
                        Some(oldest) => drop(live.remove(oldest)),
                        None => {}
                    }
                    changes.push(Change { key: vec![row[0]], row, is_retraction });
                }
                for outcome in materializer.apply(changes).await.unwrap() {
                    match outcome {
                        Outcome::Upsert(row) => sink.insert(row[0], row),
                        Outcome::Delete(row) => sink.remove(&row[0]),
                        Outcome::Conflict(row) => panic!("{row:?} may share its key"),
                    };
                }
                let mut by_priority = live.clone();
                if policy == OnConflict::Nothing {
                    by_priority.reverse();
                }
                assert_eq!(sink, by_priority.into_iter().map(|row| (row[0], row)).collect());
            }
        }
    }
}
