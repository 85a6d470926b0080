//! Once the source is quiet, the sink equals the query over the source, whatever happened before.

use std::collections::BTreeSet;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use udtf_tests::Job;

use super::fixture::{COLUMNS, Database, TABLE, wait_until};

const IDS: u32 = 1500;

/// Some words are shared by many rows, some by none, and some differ only where the sink's collation does not look.
fn line(random: &mut StdRng) -> String {
    let count = random.random_range(0..4);
    let word = |_| match random.random_range(0..3) {
        0 => ["x", "X", "ab", "AB", "Ab", "long"].choose(random).unwrap().to_string(),
        _ => format!("w{}", random.random_range(0..2 * IDS)),
    };
    if count == 0 { "NULL".to_owned() } else { format!("'{}'", (0..count).map(word).collect::<Vec<_>>().join(",")) }
}

pub fn random_change(random: &mut StdRng) -> String {
    let (id, other) = (random.random_range(0..IDS), random.random_range(0..IDS));
    let (line, last) = (line(random), id + random.random_range(0..8));
    match random.random_range(0..12) {
        0..4 => format!("REPLACE INTO t VALUES ({id}, {line});"),
        4..6 => format!("UPDATE t SET s = {line} WHERE id BETWEEN {id} AND {last};"),
        6 => format!("UPDATE t SET s = UPPER(s) WHERE id BETWEEN {id} AND {last};"),
        7 => format!("DELETE FROM t WHERE id BETWEEN {id} AND {last};"),
        8 => format!("UPDATE IGNORE t SET id = {other} WHERE id = {id};"),
        9 => format!("UPDATE IGNORE t SET id = id + 1 WHERE id BETWEEN {id} AND {last} ORDER BY id DESC;"),
        10 => format!("BEGIN; DELETE FROM t WHERE id = {id}; REPLACE INTO t VALUES ({other}, {line}); COMMIT;"),
        _ => format!("BEGIN; DELETE FROM t WHERE id < {id}; ROLLBACK;"),
    }
}

pub fn random_table(random: &mut StdRng) -> String {
    let rows: Vec<String> = (0..IDS).map(|id| format!("({id}, {})", line(random))).collect();
    format!("{TABLE} INSERT INTO t VALUES {};", rows.join(","))
}

#[derive(Clone, Copy, Debug)]
pub enum SinkKey {
    Id,
    IdAndWord,
    Word,
}

impl SinkKey {
    fn columns(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::IdAndWord => "id, word",
            Self::Word => "word",
        }
    }

    /// With one row that is not the job's.
    pub fn table(self) -> String {
        format!(
            "CREATE TABLE o (id INT, word VARCHAR(20), PRIMARY KEY ({})); INSERT INTO o VALUES (-1, 'foreign');",
            self.columns()
        )
    }

    pub fn script(self, source: &Database, sink: &Database, source_options: &str, sink_options: &str) -> String {
        let join = match self {
            Self::Id => "LEFT JOIN LATERAL TABLE(SplitFunction(s)) ON TRUE",
            _ => ", LATERAL TABLE(SplitFunction(s))",
        };
        format!(
            "{} {} INSERT INTO o SELECT id, word FROM src {join};",
            source.source(COLUMNS, source_options),
            sink.sink(
                "o",
                &format!("id INT, word STRING, PRIMARY KEY ({}) NOT ENFORCED", self.columns()),
                sink_options
            )
        )
    }

    /// Waits until the sink has the query's keys, each with one of the rows that the query has for it.
    #[track_caller]
    pub fn await_rule(self, source: &Database, sink: &Database, job: &mut Job) {
        let mut allowed = BTreeSet::from(["-1, foreign".to_owned()]);
        for row in source.another_session().rows("SELECT id, s FROM t") {
            let (id, line) = row.split_once(", ").unwrap();
            let words = line.split(',').map(|word| format!("{id}, {word}"));
            match self {
                Self::Id => allowed.extend(words.rev().take(1)),
                _ => allowed.extend(words.filter(|_| line != "null")),
            }
        }
        let key = |row: &String| match self {
            Self::Id | Self::IdAndWord => row.to_lowercase(),
            Self::Word => row.split_once(", ").unwrap().1.to_lowercase(),
        };
        let keys: BTreeSet<String> = allowed.iter().map(key).collect();
        let mut sink = sink.another_session();
        wait_until(job, || {
            let rows = sink.rows("SELECT id, word FROM o");
            let found: BTreeSet<String> = rows.iter().map(key).collect();
            let stale: Vec<_> = rows.iter().filter(|row| !allowed.contains(*row)).collect();
            let missing: Vec<_> = keys.difference(&found).collect();
            if stale.is_empty() && missing.is_empty() {
                Ok(())
            } else {
                Err(format!("stale {stale:?}, missing {missing:?}"))
            }
        });
    }
}

/// `UDTF_SEED` explores other histories.
fn survive(key: SinkKey) {
    let seed = std::env::var("UDTF_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = StdRng::seed_from_u64(3 * seed + key as u64);
    let mut db = Database::new(&(random_table(&mut random) + &key.table()));
    let script = |db: &Database, random: &mut StdRng| {
        let interval = ["1 ms", "30 ms", "1 h"].choose(random).unwrap();
        let chunk = format!("'scan.incremental.snapshot.chunk.size' = '{}'", random.random_range(2..20));
        let flush = format!(
            "'sink.buffer-flush.max-rows' = '{}', 'sink.buffer-flush.interval' = '20 ms'",
            [1, 7, 200].choose(random).unwrap()
        );
        format!("SET 'execution.checkpointing.interval' = '{interval}'; {}", key.script(db, db, &chunk, &flush))
    };
    for round in 0..16 {
        let mut job = db.start(&script(&db, &mut random));
        // However slow the machine, a kill should come while the job is at work.
        let before = db.value("CHECKSUM TABLE o");
        wait_until(&mut job, || {
            db.run(&random_change(&mut random));
            (db.value("CHECKSUM TABLE o") != before).then_some(()).ok_or("the sink does not change")
        });
        for _ in 0..random.random_range(0..60) {
            db.run(&random_change(&mut random));
            match random.random_range(0..80) {
                0 => db.kill_connections(),
                1 => db.run("FLUSH BINARY LOGS"),
                _ => std::thread::sleep(Duration::from_millis(random.random_range(0..4))),
            }
        }
        if round == 9 || round == 15 {
            key.await_rule(&db, &db, &mut job);
        }
        let outcome = if random.random_bool(0.85) { job.kill() } else { job.interrupt() };
        assert_ne!(outcome.status, Some(1), "{}", outcome.stderr);
        for _ in 0..random.random_range(0..40) {
            db.run(&random_change(&mut random));
        }
    }
}

#[test]
fn holds_for_a_sink_keyed_like_the_source() {
    survive(SinkKey::Id);
}

#[test]
fn holds_for_a_sink_keyed_by_id_and_word() {
    survive(SinkKey::IdAndWord);
}

#[test]
fn holds_for_a_sink_keyed_by_word() {
    survive(SinkKey::Word);
}
