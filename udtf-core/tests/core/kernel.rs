//! Compares linked and loaded kernels with naive reference implementations.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::*;
use proptest::prelude::*;
use udtf_core::host::{Argument, Control, OnError};
use udtf_core::test::{ToValue, Value};
use udtf_core::{Collector, FunctionContext, table_function};

use crate::host::{KernelConfig, Row, find_linked, find_linked_and_loaded, to_column_argument};
use crate::{assert_fails, build_seeded_config};

/// Encodes `lines` in the Arrow encoding with index `encoding`, as a slice of a longer array.
fn encode_lines(lines: &[Option<String>], encoding: u8) -> Argument {
    let padding = Some("padding that is longer than a view");
    let padded = || [padding].into_iter().chain(lines.iter().map(Option::as_deref)).chain([None]);
    let array: ArrayRef = match encoding {
        0 => Arc::new(padded().collect::<StringArray>()),
        1 => Arc::new(padded().collect::<LargeStringArray>()),
        2 => Arc::new(padded().collect::<DictionaryArray<Int8Type>>()),
        3 => Arc::new(padded().collect::<RunArray<types::Int32Type>>()),
        _ => {
            // Small blocks produce many buffers, and values at the very end of a buffer.
            let mut views = builder::StringViewBuilder::new().with_fixed_block_size(40);
            views.extend(padded());
            Arc::new(views.finish())
        }
    };
    Argument::Column(array.slice(1, lines.len()))
}

/// Returns the expected rows of `words` up to the first failing word in `line`, and whether there is such a word.
fn compute_expected_words(line: &str) -> (Vec<Vec<Value>>, bool) {
    let is_failing = |word: &&str| ["!", "?"].contains(word);
    let row = |word: &str| {
        let odd = (word.len() % 2 == 1).then_some(word.len() as i32);
        vec![word.to_value(), word.to_uppercase().to_value(), odd.to_value(), [Some(word), None, Some(line)].to_value()]
    };
    (
        line.split(',').take_while(|word| !is_failing(word)).map(row).collect(),
        line.split(',').any(|word| is_failing(&word)),
    )
}

fn generate_batches(word: &'static str) -> impl Strategy<Value = Vec<(Vec<Option<String>>, u8)>> {
    let line = prop::collection::vec(word, 1..6).prop_map(|words| words.join(","));
    prop::collection::vec((prop::collection::vec(prop::option::weighted(0.8, line), 0..8), 0..7u8), 1..4)
}

proptest! {
    #![proptest_config(build_seeded_config(200))]

    #[test]
    fn rows_match_a_nested_loop(
        batches in generate_batches("[a-cé数]{0,3}|[a-z]{10,14}"),
        chunk_rows in 1..12usize,
        columns in prop::sample::subsequence(vec![0, 1, 2, 3], 0..=4),
    ) {
        for function in find_linked_and_loaded("words") {
            let config = KernelConfig { chunk_rows, columns: Some(columns.clone()), ..KernelConfig::default() };
            let mut instance = config.open(&function, &[encode_lines(&[], 0)]).unwrap();
            for (lines, encoding) in &batches {
                let mut expected: Vec<Row> = Vec::new();
                for (input_row, line) in (0..).zip(lines) {
                    for row in line.iter().flat_map(|line| compute_expected_words(line).0) {
                        expected.push((input_row, columns.iter().map(|column| row[*column].clone()).collect()));
                    }
                }
                // The input is dropped before its rows are read.
                prop_assert_eq!(instance.process(&[encode_lines(lines, *encoding)]), Ok(ControlFlow::Continue(())));
                prop_assert_eq!(instance.take_rows(), expected);
            }
        }
    }

    #[test]
    fn skip_discards_whole_calls_at_any_chunk_boundary(batches in generate_batches("[a-c!?]|[a-z]{11,14}"), chunk_rows in 5..12usize) {
        udtf_core::host::quiet_panics();
        for function in find_linked_and_loaded("words") {
            let config = KernelConfig { chunk_rows, on_error: OnError::Skip, ..KernelConfig::default() };
            let mut instance = config.open(&function, &[encode_lines(&[], 0)]).unwrap();
            let mut skipped = 0;
            for (lines, encoding) in &batches {
                let mut expected: Vec<Row> = Vec::new();
                for (input_row, line) in (0..).zip(lines) {
                    match line.as_deref().map(compute_expected_words) {
                        Some((rows, false)) => expected.extend(rows.into_iter().map(|row| (input_row, row))),
                        bad => skipped += u64::from(bad.is_some()),
                    }
                }
                prop_assert_eq!(instance.process(&[encode_lines(lines, *encoding)]), Ok(ControlFlow::Continue(())));
                prop_assert_eq!(instance.take_rows(), expected);
            }
            let report = instance.kernel.report();
            prop_assert_eq!((report.skipped_calls, report.first_causes.len() as u64), (skipped, skipped.min(5)));
        }
    }

    #[test]
    fn ranges_match_their_iterators(
        ranges in prop::collection::vec((prop_oneof![Just(i32::MIN), Just(i32::MAX - 70), -9..9], -2..200), 0..6),
        chunk_rows in 1..150usize,
        skip in any::<bool>(),
    ) {
        let ranges: Vec<(i32, i32)> = ranges.iter().map(|(start, length)| (*start, start.saturating_add(*length))).collect();
        let starts: Int32Array = ranges.iter().map(|range| range.0).collect();
        let arguments = [to_column_argument(starts), to_column_argument(ranges.iter().map(|range| range.1).collect::<Int32Array>())];
        for (name, end) in [("inclusive", 1), ("exclusive", 0)] {
            let numbers = |(start, stop): &(i32, i32)| i64::from(*start)..i64::from(*stop) + end;
            let rows = |(input_row, range)| numbers(range).map(move |n| (input_row, vec![Value::Integer(n)]));
            let config = KernelConfig { chunk_rows, on_error: if skip { OnError::Skip } else { OnError::Fail }, ..KernelConfig::default() };
            prop_assert_eq!(config.run(&find_linked(name), &arguments).unwrap(), (0..).zip(&ranges).flat_map(rows).collect::<Vec<_>>());
        }
    }
}

#[test]
fn failure_reports_the_arguments_and_keeps_earlier_rows() {
    udtf_core::host::quiet_panics();
    for (function, (bad, cause)) in
        find_linked_and_loaded("words").iter().zip([("b,!", "injected error"), ("b,?", "injected panic")])
    {
        let arguments = [to_column_argument(StringArray::from(vec!["a", bad, "c"]))];
        let mut instance = KernelConfig::default().open(function, &arguments).unwrap();
        assert_fails(instance.process(&arguments), &[&format!("function words('{bad}') failed"), cause]);
        assert_eq!(instance.take_rows(), [(0, compute_expected_words("a").0.remove(0))]);
    }
}

#[test]
fn long_arguments_are_abbreviated_in_errors() {
    let line = format!("{},!", "é".repeat(100_000));
    let error = KernelConfig::default()
        .run(&find_linked("words"), &[to_column_argument(StringArray::from(vec![line]))])
        .unwrap_err();
    assert!(error.to_string().len() < 300 && error.to_string().contains("é…é"), "{error}");
}

#[test]
fn partially_flushed_call_cannot_be_skipped() {
    let config = KernelConfig { chunk_rows: 2, on_error: OnError::Skip, ..KernelConfig::default() };
    assert_fails(
        config.run(&find_linked("words"), &[to_column_argument(StringArray::from(vec!["a,b,c,!"]))]),
        &["cannot be skipped"],
    );
}

#[test]
fn constants_and_variadic_arguments_mix_with_columns() {
    let constant = Argument::Constant(Arc::new(StringViewArray::from(vec!["same"])));
    let arguments = [
        constant,
        to_column_argument(StringArray::from(vec![Some("a"), None])),
        Argument::Constant(Arc::new(NullArray::new(1))),
    ];
    let expected = [(0, Some("same")), (0, Some("a")), (0, None), (1, Some("same")), (1, None), (1, None)];
    for function in find_linked_and_loaded("list_arguments") {
        assert_eq!(
            KernelConfig::default().run(&function, &arguments).unwrap(),
            expected.map(|(input_row, item)| (input_row, vec![item.to_value()]))
        );
    }
}

#[test]
fn consumer_stops_an_infinite_function_permanently() {
    let cases = [("endless", vec![0]), ("exclusive", vec![i64::MIN, i64::MAX]), ("delayed", vec![0, i64::MAX])];
    for (name, arguments) in cases {
        let arguments: Vec<_> =
            arguments.into_iter().map(|value| to_column_argument(Int64Array::from(vec![value]))).collect();
        for function in find_linked_and_loaded(name) {
            let mut instance = KernelConfig { chunk_rows: 3, max_chunks: 2, ..KernelConfig::default() }
                .open(&function, &arguments)
                .unwrap();
            assert_eq!(instance.process(&arguments), Ok(ControlFlow::Break(())));
            assert_eq!(instance.process(&arguments), Ok(ControlFlow::Break(())));
            assert_eq!(instance.take_rows().len(), 6);
            instance.kernel.close().unwrap();
        }
    }
}

/// Runs `body` while another thread keeps sending `signal`.
fn run_with_repeated_signal<T>(control: &Control, signal: fn(&Control), body: impl FnOnce() -> T) -> T {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                std::thread::sleep(std::time::Duration::from_millis(5));
                signal(control);
            }
        });
        let result = body();
        done.store(true, Ordering::Relaxed);
        result
    })
}

#[test]
fn another_thread_flushes_or_stops_a_slow_function() {
    let arguments = [to_column_argument(Int64Array::from(vec![1]))];
    for function in find_linked_and_loaded("endless") {
        for (signal, chunks) in [(Control::hurry as fn(&Control), 2), (Control::stop, 0)] {
            let control = Control::default();
            let config = KernelConfig {
                chunk_rows: 1 << 20,
                max_chunks: 2,
                control: control.clone(),
                ..KernelConfig::default()
            };
            let mut instance = config.open(&function, &arguments).unwrap();
            assert_eq!(
                run_with_repeated_signal(&control, signal, || instance.process(&arguments)),
                Ok(ControlFlow::Break(()))
            );
            assert_eq!(instance.chunks.borrow().len(), chunks);
            assert!(control.is_stopped());
        }
    }
}

#[test]
fn the_lifecycle_runs_in_order_and_reports_each_failure() {
    let arguments = [to_column_argument(Int32Array::from(vec![Some(2), None, Some(3)]))];
    for function in find_linked_and_loaded("Totals") {
        let open = |fail: &str| {
            let context = FunctionContext::new([("fail".to_owned(), fail.to_owned())].into(), 1, 4);
            KernelConfig { context, ..KernelConfig::default() }.open(&function, &arguments)
        };
        let mut instance = open("").unwrap();
        assert!(instance.process(&arguments).unwrap().is_continue() && instance.kernel.finish().unwrap().is_continue());
        assert_eq!(instance.take_rows(), [(0, vec!["1 of 4".to_value(), 5.to_value()])]);
        assert_eq!(instance.kernel.report().counters, [("calls".to_owned(), 2)]);
        instance.kernel.close().unwrap();

        assert_fails(open("open"), &["function Totals failed in `open`: requested failure"]);
        assert_fails(open("finish").unwrap().kernel.finish(), &["in `finish`"]);
        assert_fails(open("close").unwrap().kernel.close(), &["in `close`"]);
    }
}

#[test]
fn input_slices_share_the_buffer_unless_it_is_mostly_unused() {
    let shares_input_buffer = |line: String| {
        let lines = StringArray::from(vec![line]);
        let arguments = [to_column_argument(lines.clone())];
        let mut instance = KernelConfig { chunk_rows: 2, max_chunks: 1, ..KernelConfig::default() }
            .open(&find_linked("words"), &arguments)
            .unwrap();
        let _ = instance.process(&arguments).unwrap();
        let word = instance.chunks.borrow()[0].columns[0].as_string_view().value(0).as_ptr();
        word == lines.value(0).as_ptr()
    };
    assert!(shares_input_buffer("longer than twelve bytes,b".to_owned()));
    assert!(!shares_input_buffer(format!("longer than twelve bytes,b,{}", "c".repeat(1 << 20))));
}

/// Emits a string that starts inside the argument's buffer and ends beyond it.
#[table_function(output = "STRING")]
fn overlapping_slice(_part: &str) -> &'static str {
    &FULL_TEXT[4..]
}

static FULL_TEXT: &str = "a text of which an array sees only the first half";

#[test]
#[expect(unsafe_code)]
fn string_that_extends_past_the_input_buffer_is_copied() {
    let start = std::ptr::NonNull::from(FULL_TEXT.as_bytes()).cast();
    // SAFETY: these bytes are static.
    let half = unsafe { arrow_buffer::Buffer::from_custom_allocation(start, 24, Arc::new(())) };
    let part = StringArray::new(arrow_buffer::OffsetBuffer::from_lengths([24]), half, None);
    assert_eq!(
        KernelConfig::default().run(&find_linked("overlapping_slice"), &[to_column_argument(part)]).unwrap(),
        [(0, vec![FULL_TEXT[4..].to_value()])]
    );
}

#[table_function(output = "ROW<text STRING>")]
fn megabytes(count: i32, out: &mut Collector) {
    (0..count).for_each(|_| out.collect("x".repeat(1 << 20)));
}

#[table_function(output = "ROW<n INT>")]
fn flushing(count: i32, out: &mut Collector) {
    for n in 0..count {
        out.collect(n);
        out.flush();
    }
}

#[test]
fn byte_limit_and_flush_end_a_chunk() {
    for (name, sizes) in [("megabytes", vec![4, 2]), ("flushing", vec![1; 6])] {
        let arguments = [to_column_argument(Int32Array::from(vec![6]))];
        let mut instance = KernelConfig::default().open(&find_linked(name), &arguments).unwrap();
        let _ = instance.process(&arguments).unwrap();
        assert_eq!(instance.chunks.borrow().iter().map(|chunk| chunk.left_rows.len()).collect::<Vec<_>>(), sizes);
    }
}

/// Continues after the collector has closed, as any function does under `panic = "abort"`.
#[table_function(output = "ROW<n INT, small DECIMAL(1, 0)>")]
fn ignore_unwind(first: i32, out: &mut Collector) {
    for n in first..first + 3 {
        let _ =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| out.collect((n, udtf_core::Decimal::from(n)))));
    }
    assert_eq!(out.is_closed(), !(-9..8).contains(&first));
}

#[test]
fn partial_row_is_never_emitted() {
    let arguments = [to_column_argument(Int32Array::from(vec![-10, 1, 8]))];
    let rows = KernelConfig { on_error: OnError::Skip, ..KernelConfig::default() }
        .run(&find_linked("ignore_unwind"), &arguments)
        .unwrap();
    assert_eq!(rows, [1, 2, 3].map(|n| (1, vec![n.to_value(), udtf_core::Decimal::from(n).to_value()])));
    assert_fails(
        KernelConfig::default().run(&find_linked("ignore_unwind"), &arguments),
        &["-10 does not fit DECIMAL(1, 0)", "`small`"],
    );
}
