//! The lateral join against a naive nested loop, over empty batches, sliced arrays and every chunk boundary.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Int32Array, ListArray, RecordBatch, StringArray};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::{DataType, Field, Int32Type};
use datafusion::datasource::MemTable;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use udtf_runtime::TableEnvironment;

#[derive(Clone, Copy, Debug)]
struct Join {
    outer: bool,
    /// `ON (value + id) % modulus = 0`
    modulus: i32,
}

/// id, value, ordinality
type Output = (i32, Option<i32>, Option<i32>);

impl Join {
    fn any() -> impl Strategy<Value = Self> {
        (any::<bool>(), 1..5).prop_map(|(outer, modulus)| Self { outer, modulus })
    }

    fn sql(self, call: &str) -> String {
        let on = if self.modulus == 1 { "TRUE".to_owned() } else { format!("(v + id) % {} = 0", self.modulus) };
        format!("SELECT id, v, o FROM t {} JOIN {call} ON {on}", if self.outer { "LEFT" } else { "INNER" })
    }

    fn nested_loop(self, rows: impl Iterator<Item = (i32, Vec<i32>)>) -> Vec<Output> {
        let mut output = Vec::new();
        for (id, values) in rows {
            let before = output.len();
            let matches = values.into_iter().zip(1..).filter(|(value, _)| (value + id) % self.modulus == 0);
            output.extend(matches.map(|(value, ordinality)| (id, Some(value), Some(ordinality))));
            if self.outer && output.len() == before {
                output.push((id, None, None));
            }
        }
        output
    }
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    })
}

/// `column` beside its row numbers, cut at `cuts` into slices, of which some are empty.
fn slices(column: ArrayRef, cuts: &[usize]) -> Vec<RecordBatch> {
    let ids = Arc::new(Int32Array::from_iter_values(0..column.len() as i32)) as ArrayRef;
    let whole = RecordBatch::try_from_iter_with_nullable([("id", ids, false), ("c", column, true)]).unwrap();
    let mut bounds: Vec<usize> =
        cuts.iter().map(|cut| cut % (whole.num_rows() + 1)).chain([0, whole.num_rows()]).collect();
    bounds.sort_unstable();
    bounds.windows(2).map(|pair| whole.slice(pair[0], pair[1] - pair[0])).collect()
}

fn outputs(batches: &[RecordBatch]) -> Vec<Output> {
    let mut rows = Vec::new();
    for batch in batches {
        let [ids, values, ordinalities] = [0, 1, 2].map(|index| batch.column(index).as_primitive::<Int32Type>());
        rows.extend(
            ids.values().iter().zip(values).zip(ordinalities).map(|((id, value), ordinality)| (*id, value, ordinality)),
        );
    }
    rows
}

#[test]
fn a_function_join_equals_a_nested_loop() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let lines = vec(option::weighted(0.8, "[,,,aé]{0,24}"), 0..20);
    let inputs = (lines, vec(any::<usize>(), 0..6), 1..9_usize, Join::any());
    let outcome = runner(150).run(&inputs, |(lines, cuts, batch_size, join)| {
        let batches = slices(Arc::new(StringArray::from(lines.clone())), &cuts);
        let config = SessionConfig::new().with_batch_size(batch_size).with_target_partitions(1);
        let builder = SessionStateBuilder::new().with_default_features().with_config(config);
        let session = SessionContext::from(udtf_runtime::register(builder).build());
        session.register_table("t", Arc::new(MemTable::try_new(batches[0].schema(), vec![batches])?))?;
        let sql = join.sql("LATERAL TABLE(StrictSplit(c)) WITH ORDINALITY AS f(w, v, o)");
        let joined = runtime.block_on(async { session.sql(&sql).await?.collect().await })?;

        let lengths = |line: &Option<String>| {
            let words = line.iter().flat_map(|line| line.split(',')).filter(|word| !word.is_empty());
            words.map(|word| word.len() as i32).collect()
        };
        prop_assert_eq!(outputs(&joined), join.nested_loop((0..).zip(lines.iter().map(lengths))));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn unnest_equals_a_nested_loop() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    // A NULL array may span values too. The long ones cross chunks.
    let arrays = vec((prop::bool::weighted(0.8), prop_oneof![10 => 0..4_usize, 1 => 20_000..40_000_usize]), 0..12);
    let outcome = runner(40).run(&(arrays, vec(any::<usize>(), 0..4), Join::any()), |(arrays, cuts, join)| {
        let offsets = OffsetBuffer::<i32>::from_lengths(arrays.iter().map(|(_, length)| *length));
        let values = Arc::new(Int32Array::from_iter_values(0..offsets[arrays.len()]));
        let nulls = NullBuffer::from_iter(arrays.iter().map(|(is_valid, _)| *is_valid));
        let element = Arc::new(Field::new_list_field(DataType::Int32, true));
        let column = ListArray::new(element, offsets.clone(), values, Some(nulls));
        let environment = TableEnvironment::new();
        environment.set("parallelism.default", "1")?;
        environment.create_temporary_view("t", &environment.from_batches(slices(Arc::new(column), &cuts))?)?;
        let sql = join.sql("UNNEST(c) WITH ORDINALITY AS u(v, o)");
        let joined = runtime.block_on(async { environment.execute_sql(&sql).await?.batches().await })?;

        let elements = offsets
            .windows(2)
            .zip(&arrays)
            .map(|(ends, (is_valid, _))| (ends[0]..ends[1]).filter(|_| *is_valid).collect());
        prop_assert!(outputs(&joined) == join.nested_loop((0..).zip(elements)));
        Ok(())
    });
    outcome.unwrap();
}
