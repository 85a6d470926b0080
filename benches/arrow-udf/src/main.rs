//! The time that udtf and arrow-udf each add to an output row of the same function body, on one thread.
//!
//! `cargo run --release --manifest-path benches/arrow-udf/Cargo.toml`

use std::hint::black_box;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use arrow_udf::function;
use arrow_udf::types::StructType;
use udtf_core::host::{Argument, Call, CallArgument, function_of};
use udtf_core::table_function;
use udtf_core::types::TypeKind;

const BATCH: usize = 8192;
const BATCHES: usize = 16;
const ROUNDS: usize = 21;

#[derive(StructType, udtf_core::Row)]
struct Word<'a> {
    word: &'a str,
    length: i32,
}

#[inline(always)]
fn body(line: &str) -> impl Iterator<Item = Word<'_>> {
    line.split(',').map(|word| Word { word, length: word.chars().count() as i32 })
}

#[function("theirs(string) -> setof struct Word", output = "theirs_eval")]
fn theirs(line: &str) -> impl Iterator<Item = Word<'_>> {
    body(line)
}

#[table_function]
fn ours(line: &str) -> impl Iterator<Item = Word<'_>> {
    body(line)
}

/// Lines of 1 to 15 words of 1 to 16 letters.
fn batches() -> Vec<Vec<String>> {
    let mut state = 1_u64;
    let mut up_to = move |most: u8| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((state >> 33) % u64::from(most)) as u8 + 1
    };
    let mut line = move || {
        let words = (0..up_to(15)).map(|_| (0..up_to(16)).map(|_| char::from(b'`' + up_to(26))).collect());
        words.collect::<Vec<String>>().join(",")
    };
    (0..BATCHES).map(|_| (0..BATCH).map(|_| line()).collect()).collect()
}

fn main() {
    // Both get `Utf8`, the one encoding that arrow-udf takes.
    let lines = batches();
    let our_input: Vec<_> = lines.iter().map(|lines| Arc::new(arrow_array::StringArray::from(lines.clone()))).collect();
    let their_input = lines.iter().map(|lines| {
        arrow58::RecordBatch::try_from_iter([("line", Arc::new(arrow58::StringArray::from(lines.clone())) as _)])
    });
    let their_input: Vec<_> = their_input.collect::<Result<_, _>>().unwrap();
    let rows = lines.iter().flatten().flat_map(|line| body(line)).count();

    let alone = || {
        let words = our_input.iter().flat_map(|lines| lines.iter().flatten()).flat_map(body);
        let (count, sum) = words.fold((0, 0_usize), |(count, sum), Word { word, length }| {
            (count + 1, sum.wrapping_add(word.as_ptr().addr() ^ word.len() ^ length as usize))
        });
        black_box(sum);
        count
    };
    let arrow_udf = || {
        let chunks = their_input.iter().flat_map(|batch| theirs_eval(batch).unwrap());
        chunks.map(|chunk| black_box(chunk).unwrap().num_rows()).sum()
    };
    let udtf = || {
        let function = function_of(ours).unwrap();
        let binding = function.resolve(&[CallArgument { name: None, ty: Some(TypeKind::STRING) }]).unwrap();
        let (on_error, context, control) = Default::default();
        let call = Call { binding, columns: vec![0, 1], chunk_rows: BATCH, on_error, context, control };
        let (sender, sizes) = std::sync::mpsc::channel();
        let consumer = move |chunk: udtf_core::host::Chunk| {
            sender.send(black_box(chunk).left_rows.len()).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        };
        let mut kernel = function.open(call, Box::new(consumer)).unwrap();
        for lines in &our_input {
            assert!(kernel.process(&[Argument::Column(lines.clone())], BATCH).unwrap().is_continue());
        }
        sizes.try_iter().sum()
    };

    // They take turns, so that drift hits all alike.
    let runs: [&dyn Fn() -> usize; 3] = [&alone, &udtf, &arrow_udf];
    let mut samples = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for (run, samples) in runs.iter().zip(&mut samples) {
            let start = Instant::now();
            assert_eq!(run(), rows);
            samples.push(start.elapsed());
        }
    }
    let [alone, udtf, arrow_udf] = samples.map(|mut samples| {
        samples.sort();
        samples[ROUNDS / 2].as_secs_f64() * 1e9 / rows as f64
    });
    println!("ns for each output row: body alone {alone:.1}, udtf {udtf:.1}, arrow-udf {arrow_udf:.1}");
    println!("added: udtf {:.1}, arrow-udf {:.1}", udtf - alone, arrow_udf - alone);
}
