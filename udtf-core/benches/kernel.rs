//! Measures the time for each output row of a function's body alone, the generated code, and a handwritten Arrow
//! kernel.
//!
//! `cargo bench -p udtf-core`. With `-- --test FILTER` each runs once, for `valgrind --tool=callgrind`.

use std::hint::black_box;
use std::ops::{ControlFlow, RangeInclusive};
use std::sync::Arc;

use arrow_array::builder::{StringViewBuilder, make_view};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, Int32Array, ListArray, StringViewArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use udtf_core::host::{self, Argument, Call, CallArgument, Chunk, Kernel};
use udtf_core::{Collector, List, Result, schema, table_function, text};

const BATCH_SIZE: usize = 8192;
/// Large enough that the branch predictor cannot memorize the input.
const BATCH_COUNT: usize = 16;

#[inline(always)]
fn tuned_body<'a>(line: &'a str, mut emit: impl FnMut(&'a str, i32)) {
    for (word, length) in text::split_counted(line, ',') {
        emit(word, length as i32);
    }
}

#[inline(always)]
fn plain_body<'a>(line: &'a str, mut emit: impl FnMut(&'a str, i32)) {
    for word in line.split(',') {
        emit(word, word.chars().count() as i32);
    }
}

#[table_function(output = "ROW<word STRING, length INT>")]
fn tuned(line: &str, out: &mut Collector) {
    tuned_body(line, |word, length| out.collect((word, length)));
}

#[table_function(output = "ROW<word STRING, length INT>")]
fn plain(line: &str, out: &mut Collector) {
    plain_body(line, |word, length| out.collect((word, length)));
}

#[table_function(output = "ROW<n INT>")]
fn series(stop: i32) -> RangeInclusive<i32> {
    1..=stop
}

#[table_function(output = "ROW<f0 STRING>")]
fn letters<'a>(items: List<'a, Option<&'a str>>) -> impl Iterator<Item = &'a str> {
    items.into_iter().flatten().filter(|item| matches!(item.as_bytes(), [b'a'..=b'z']))
}

#[table_function(output = "ROW<product STRING, num STRING>")]
fn pair(name: &str, out: &mut Collector) -> Result<()> {
    let mut pieces = text::split(name, '-');
    out.collect(pieces.next().zip(pieces.next()).ok_or("no dash")?);
    Ok(())
}

struct Random(u64);

impl Random {
    fn next_in_range(&mut self, max_value: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % max_value + 1
    }

    fn word(&mut self, alphabet: &[char]) -> String {
        (0..self.next_in_range(16)).map(|_| alphabet[self.next_in_range(alphabet.len()) - 1]).collect()
    }
}

/// Builds a string view array with a single data buffer, as a Parquet page produces.
fn build_string_array(values: impl Iterator<Item = String>) -> ArrayRef {
    let mut views = StringViewBuilder::new().with_fixed_block_size(4 << 20);
    views.extend(values.map(Some));
    Arc::new(views.finish().gc())
}

fn generate_batches(mut batch: impl FnMut(&mut Random) -> ArrayRef) -> Vec<ArrayRef> {
    let mut random = Random(1);
    (0..BATCH_COUNT).map(|_| batch(&mut random)).collect()
}

fn open(name: &str, input: &ArrayRef, consumer: impl FnMut(Chunk) -> ControlFlow<()> + 'static) -> Box<dyn Kernel> {
    let function = host::linked().unwrap().into_iter().find(|function| function.name() == name).unwrap();
    let binding = function.resolve(&[CallArgument { name: None, ty: schema::sql_type(input.data_type()) }]).unwrap();
    let columns = (0..function.overloads()[0].columns().len()).collect();
    let (on_error, context, control) = Default::default();
    function
        .open(Call { binding, columns, chunk_rows: BATCH_SIZE, on_error, context, control }, Box::new(consumer))
        .unwrap()
}

fn build_generated_runner(name: &str, input: &[ArrayRef]) -> impl FnMut(&ArrayRef) + use<> {
    let mut kernel = open(name, &input[0], |chunk| {
        black_box(chunk);
        ControlFlow::Continue(())
    });
    move |batch| assert!(kernel.process(&[Argument::Column(batch.clone())], batch.len()).unwrap().is_continue())
}

/// A baseline in plain Arrow: it builds chunks of views into the input's buffer, with the input row index of each row.
macro_rules! handwritten_kernel {
    ($body:ident) => {
        |batch: &ArrayRef| {
            let lines = batch.as_string_view();
            let buffer = &lines.data_buffers()[0];
            let create_buffers =
                || (Vec::with_capacity(BATCH_SIZE), Vec::with_capacity(BATCH_SIZE), Vec::with_capacity(BATCH_SIZE));
            let emit_chunk = |(views, lengths, left_rows): (Vec<u128>, Vec<i32>, Vec<u32>)| {
                // SAFETY: each view is that of a `&str` in `buffer`, or holds one itself.
                #[expect(unsafe_code)]
                let words = unsafe { StringViewArray::new_unchecked(views.into(), vec![buffer.clone()], None) };
                black_box((words, Int32Array::from(lengths), left_rows));
            };
            let mut chunk = create_buffers();
            for (row, line) in (0..).zip(lines).filter_map(|(row, line)| Some((row, line?))) {
                $body(line, |word, length| {
                    let offset = word.as_ptr().addr().wrapping_sub(buffer.as_ptr().addr());
                    chunk.0.push(make_view(word.as_bytes(), 0, offset as u32));
                    chunk.1.push(length);
                    chunk.2.push(row);
                    if chunk.0.len() == BATCH_SIZE {
                        emit_chunk(std::mem::replace(&mut chunk, create_buffers()));
                    }
                });
            }
            emit_chunk(chunk);
        }
    };
}

macro_rules! body_only {
    ($body:ident) => {
        |batch: &ArrayRef| {
            let mut sum = 0_usize;
            for line in batch.as_string_view().iter().flatten() {
                $body(line, |word, length| sum = sum.wrapping_add(word.as_ptr().addr() ^ word.len() ^ length as usize));
            }
            black_box(sum);
        }
    };
}

fn measure_throughput(
    criterion: &mut Criterion,
    name: &str,
    input: &[ArrayRef],
    rows: usize,
    mut run: impl FnMut(&ArrayRef),
) {
    let (group, name) = name.rsplit_once('/').unwrap();
    let mut group = criterion.benchmark_group(group);
    group.throughput(Throughput::Elements(rows as u64));
    group.bench_function(name, |bencher| bencher.iter(|| input.iter().for_each(&mut run)));
}

fn bench_split(criterion: &mut Criterion) {
    for (script, alphabet) in [("ascii", "abcdefghijklmnopqrstuvwxyz"), ("mixed", "abcdefghijklmnopqrstéüñ数据😀")]
    {
        let alphabet: Vec<char> = alphabet.chars().collect();
        let mut rows = 0;
        let input = generate_batches(|random| {
            build_string_array((0..BATCH_SIZE).map(|_| {
                let words: Vec<_> = (0..random.next_in_range(15)).map(|_| random.word(&alphabet)).collect();
                rows += words.len();
                words.join(",")
            }))
        });
        measure_throughput(criterion, &format!("tuned/{script}/body"), &input, rows, body_only!(tuned_body));
        measure_throughput(
            criterion,
            &format!("tuned/{script}/generated"),
            &input,
            rows,
            build_generated_runner("tuned", &input),
        );
        measure_throughput(
            criterion,
            &format!("tuned/{script}/handwritten"),
            &input,
            rows,
            handwritten_kernel!(tuned_body),
        );
        measure_throughput(criterion, &format!("plain/{script}/body"), &input, rows, body_only!(plain_body));
        measure_throughput(
            criterion,
            &format!("plain/{script}/generated"),
            &input,
            rows,
            build_generated_runner("plain", &input),
        );
        measure_throughput(
            criterion,
            &format!("plain/{script}/handwritten"),
            &input,
            rows,
            handwritten_kernel!(plain_body),
        );
    }
}

/// `letters` is measured for each input element, since it emits few.
fn bench_other_functions(criterion: &mut Criterion) {
    let alphabet: Vec<char> = ('a'..='z').collect();
    let stops = generate_batches(|random| {
        Arc::new((0..BATCH_SIZE).map(|_| random.next_in_range(59) as i32).collect::<Int32Array>())
    });
    let rows = stops.iter().flat_map(|stops| stops.as_primitive::<Int32Type>().values()).sum::<i32>() as usize;
    measure_throughput(criterion, "series/generated", &stops, rows, build_generated_runner("series", &stops));

    let lists = generate_batches(|random| {
        let offsets = OffsetBuffer::from_lengths((0..BATCH_SIZE).map(|_| random.next_in_range(15)));
        let items = build_string_array((0..offsets[BATCH_SIZE]).map(|_| random.word(&alphabet)));
        Arc::new(ListArray::new(Arc::new(Field::new_list_field(DataType::Utf8View, true)), offsets, items, None))
    });
    let elements = lists.iter().map(|lists| lists.as_list::<i32>().values().len()).sum();
    measure_throughput(criterion, "letters/generated", &lists, elements, build_generated_runner("letters", &lists));

    let names = generate_batches(|random| {
        build_string_array((0..BATCH_SIZE).map(|row| format!("{}-{}", random.word(&alphabet), 1_000_000 + row)))
    });
    measure_throughput(
        criterion,
        "pair/generated",
        &names,
        BATCH_SIZE * BATCH_COUNT,
        build_generated_runner("pair", &names),
    );
}

criterion_group!(benches, bench_split, bench_other_functions);
criterion_main!(benches);
