//! Parquet files whose metadata is outdated, incomplete or damaged.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, Decimal128Array, Float64Array, Int32Array, ListArray, RecordBatch, StringArray, UInt32Array,
};
use datafusion::arrow::datatypes::Int32Type;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::file::metadata::{ColumnChunkMetaDataBuilder, ParquetMetaData, ParquetMetaDataWriter};
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::parquet::file::statistics::{Statistics, ValueStatistics};
use udtf_tests::Outcome;

use super::{Folder, table};

/// An uncompressed file with one row group and one column, `v`, in one page.
struct TestFile {
    /// All bytes before the footer.
    pages: Vec<u8>,
    metadata: ParquetMetaData,
}

impl TestFile {
    fn new(values: impl Array + 'static) -> Self {
        let batch = RecordBatch::try_from_iter([("v", Arc::new(values) as ArrayRef)]).unwrap();
        let (mut pages, properties) = (Vec::new(), WriterProperties::builder().set_dictionary_enabled(false).build());
        let mut writer = ArrowWriter::try_new(&mut pages, batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        let metadata = writer.close().unwrap();
        let (start, length) = metadata.row_group(0).column(0).byte_range();
        // This drops the page indexes, but not their offsets in the footer: a reader that used them would fail.
        pages.truncate((start + length) as usize);
        Self { pages, metadata: ParquetMetaData::new(metadata.file_metadata().clone(), metadata.row_groups().to_vec()) }
    }

    fn edit_chunk(self, edit: impl FnOnce(ColumnChunkMetaDataBuilder) -> ColumnChunkMetaDataBuilder) -> Self {
        let mut group = self.metadata.row_group(0).clone();
        group.columns_mut()[0] = edit(group.column(0).clone().into_builder()).build().unwrap();
        Self { metadata: self.metadata.into_builder().set_row_groups(vec![group]).build(), ..self }
    }

    fn with_statistics(self, statistics: Statistics) -> Self {
        self.edit_chunk(|chunk| chunk.set_statistics(statistics))
    }

    fn with_row_count(self, row_count: i64) -> Self {
        let group = self.metadata.row_group(0).clone().into_builder().set_num_rows(row_count).build().unwrap();
        Self { metadata: self.metadata.into_builder().set_row_groups(vec![group]).build(), ..self }
    }

    /// Overwrites the pages, so that a query succeeds only if it skips the row group.
    fn with_invalid_pages(mut self) -> Self {
        self.pages[4..].fill(0xff);
        self
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.pages.clone();
        ParquetMetaDataWriter::new(&mut bytes, &self.metadata).finish().unwrap();
        bytes
    }

    /// Returns the file with the last occurrence of `old` in the Thrift encoding of its footer replaced by `new`.
    fn patch_footer(&self, old: &[u8], new: &[u8]) -> Vec<u8> {
        let mut footer = self.to_bytes().split_off(self.pages.len());
        footer.truncate(footer.len() - 8);
        let start = footer.windows(old.len()).rposition(|window| window == old).unwrap();
        footer.splice(start..start + old.len(), new.iter().copied());
        [&self.pages[..], &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
    }

    fn run_query(&self, sql_type: &str, query: &str) -> Outcome {
        run_query(self.to_bytes(), sql_type, query)
    }
}

fn run_query(file: Vec<u8>, sql_type: &str, query: &str) -> Outcome {
    Folder::new().write("data", file).run(&(table("t", &format!("v {sql_type}"), "path=data format=parquet") + query))
}

/// Statistics in the deprecated fields `min` and `max`, or else in `min_value` and `max_value`.
fn build_bounds<T>(min: impl Into<T>, max: impl Into<T>, is_deprecated: bool) -> ValueStatistics<T> {
    ValueStatistics::new(Some(min.into()), Some(max.into()), None, Some(0), is_deprecated)
}

#[test]
fn bounds_of_decimals_in_byte_arrays_are_ignored() {
    // As signed bytes, 2.00 (0x00C8) sorts before 1.00 (0x0064).
    let encode = |unscaled: i128| unscaled.to_be_bytes()[5..].to_vec();
    for (min, is_deprecated) in [(encode(200), true), (encode(200), false), (Vec::new(), false)] {
        let file = TestFile::new(Decimal128Array::from(vec![100, 200, 300]).with_precision_and_scale(25, 2).unwrap())
            .with_statistics(Statistics::FixedLenByteArray(build_bounds(min, encode(300), is_deprecated)));
        assert_eq!(file.run_query("DECIMAL(25, 2)", "SELECT v FROM t WHERE v < 2").rows(), ["+I[1.00]"]);
    }
}

#[test]
fn deprecated_bounds_are_used_only_for_signed_integers() {
    // As signed bytes, "aé" sorts before "aa".
    let strings = TestFile::new(StringArray::from(vec!["aé", "aa", "b"]))
        .with_statistics(Statistics::ByteArray(build_bounds("aé", "b", true)));
    assert_eq!(strings.run_query("STRING", "SELECT v FROM t WHERE v = 'aa'").rows(), ["+I[aa]"]);
    let unsigned = TestFile::new(UInt32Array::from(vec![1, u32::MAX]))
        .with_statistics(Statistics::Int32(build_bounds(-1, 1, true)));
    assert_eq!(unsigned.run_query("BIGINT", "SELECT v FROM t WHERE v > 5").rows(), ["+I[4294967295]"]);
    let signed =
        TestFile::new(Int32Array::from(vec![-1, 1])).with_statistics(Statistics::Int32(build_bounds(-1, 1, true)));
    assert!(signed.with_invalid_pages().run_query("INT", "SELECT v FROM t WHERE v > 5").rows().is_empty());
}

#[test]
fn bounds_need_a_known_column_order() {
    let file = TestFile::new(StringArray::from(vec!["aé", "aa", "b"]))
        .with_statistics(Statistics::ByteArray(build_bounds("aé", "b", false)));
    // The field `column_orders` with one `TYPE_ORDER`, then without it, then with an order of the future.
    let type_order = b"\x19\x1c\x1c\0\0";
    for column_orders in [&b""[..], b"\x19\x1c\x9c\0\0"] {
        let outcome =
            run_query(file.patch_footer(type_order, column_orders), "STRING", "SELECT v FROM t WHERE v = 'aa'");
        assert_eq!(outcome.rows(), ["+I[aa]"]);
    }
    assert!(file.with_invalid_pages().run_query("STRING", "SELECT v FROM t WHERE v = 'c'").rows().is_empty());
    let unsigned = TestFile::new(UInt32Array::from(vec![1, 3_000_000_000]));
    assert_eq!(unsigned.run_query("BIGINT", "SELECT v FROM t WHERE v > 5").rows(), ["+I[3000000000]"]);
}

#[test]
fn absent_or_inverted_statistics_exclude_no_row() {
    let build_file = || TestFile::new(Int32Array::from(vec![Some(1), None, Some(3)]));
    let query = "SELECT v FROM t WHERE v IS NULL; SELECT v FROM t WHERE v = 3";
    for file in [
        build_file().edit_chunk(|chunk| chunk.clear_statistics()),
        build_file().with_statistics(Statistics::int32(Some(1), Some(3), None, None, false)),
        build_file().with_statistics(Statistics::int32(Some(1), None, None, Some(1), false)),
        build_file().with_statistics(Statistics::int32(Some(3), Some(1), None, Some(1), false)),
    ] {
        assert_eq!(file.run_query("INT", query).rows(), ["+I[null]", "+I[3]"]);
    }
}

#[test]
fn aggregates_do_not_come_from_truncated_statistics() {
    // The bounds are cut to one character, and the null count is wrong.
    let bounds = build_bounds("a", "c", false).with_min_is_exact(false).with_max_is_exact(false);
    let file = TestFile::new(StringArray::from(vec![Some("abc"), None, Some("bcd")]))
        .with_statistics(Statistics::ByteArray(bounds));
    let query = "SELECT MIN(v), MAX(v), COUNT(v), COUNT(*) FROM t; SELECT v FROM t WHERE v > 'bc'";
    assert_eq!(file.run_query("STRING", query).rows(), ["+I[abc, bcd, 2, 3]", "+I[bcd]"]);
}

#[test]
fn bounds_of_floats_are_ignored() {
    let query = "SELECT v FROM t WHERE v <> 0; SELECT COUNT(*) FROM t WHERE v < 1";
    for (min, max) in [(0.0, 0.0), (f64::NAN, f64::NAN)] {
        let file = TestFile::new(Float64Array::from(vec![f64::NAN, 0.0]))
            .with_statistics(Statistics::Double(build_bounds(min, max, false)));
        assert_eq!(file.run_query("DOUBLE", query).rows(), ["+I[NaN]", "+I[1]"]);
    }
}

#[test]
fn the_row_count_of_the_footer_is_ignored() {
    let file = TestFile::new(Int32Array::from(vec![1, 2, 3]));
    for zigzag_count in [0, 1, 2, 100] {
        // The field `num_rows`, and the start of `row_groups`.
        let bytes = file.patch_footer(b"\x16\x06\x19\x1c\x19", &[0x16, zigzag_count, 0x19, 0x1c, 0x19]);
        let rows = run_query(bytes, "INT", "SELECT v FROM t; SELECT COUNT(*) FROM t").rows();
        assert_eq!(rows, ["+I[1]", "+I[2]", "+I[3]", "+I[3]"]);
    }
}

#[test]
fn a_row_count_that_does_not_match_the_pages_is_an_error() {
    let expected = ["cannot read data", "damaged"];
    for row_count in [-1, 0, 2, 4] {
        let integers = TestFile::new(Int32Array::from(vec![1, 2, 3])).with_row_count(row_count);
        integers.run_query("INT", "SELECT COUNT(*) FROM t").assert_fails_with(&expected);
    }
    for count in [2, 4] {
        let miscount = |file: TestFile| file.with_row_count(count).edit_chunk(|chunk| chunk.set_num_values(count));
        let (integers, strings) = (Int32Array::from(vec![1, 2, 3]), StringArray::from(vec!["a", "b", "c"]));
        miscount(TestFile::new(integers)).run_query("INT", "SELECT v FROM t").assert_fails_with(&expected);
        miscount(TestFile::new(strings)).run_query("STRING", "SELECT v FROM t").assert_fails_with(&expected);
    }
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), Some(2), Some(3)])]);
    TestFile::new(lists).with_row_count(2).run_query("ARRAY<INT>", "SELECT v FROM t").assert_fails_with(&expected);
}

#[test]
fn a_column_chunk_outside_the_file_is_an_error() {
    let build_file = || TestFile::new(StringArray::from(vec!["a"]));
    for (file, expected) in [
        (build_file().edit_chunk(|chunk| chunk.set_data_page_offset(-1)), "outside the file"),
        (build_file().edit_chunk(|chunk| chunk.set_total_compressed_size(1 << 40)), "outside the file"),
        (build_file().edit_chunk(|chunk| chunk.set_file_path("part-1".to_owned())), "another file"),
    ] {
        file.run_query("STRING", "SELECT v FROM t").assert_fails_with(&["cannot read data", expected]);
    }
}

#[test]
fn a_page_with_a_wrong_checksum_is_an_error() {
    // Each checksum is zlib's CRC-32 of the page's data, as a zigzag varint. Strings have a decoder of their own.
    for (mut file, sql_type, checksum, expected) in [
        (TestFile::new(Int32Array::from(vec![7])), "INT", &b"\xb5\xe1\xe0\xb6\x08"[..], "+I[7]"),
        (TestFile::new(StringArray::from(vec!["abc"])), "STRING", b"\xe6\xf4\x8a\xee\x0c", "+I[abc]"),
    ] {
        // The writer stores no checksum, so insert the field `crc` before `data_page_header`.
        assert_eq!(file.pages[10], 0x2c);
        file.pages.splice(10..11, [&[0x15][..], checksum, &[0x1c]].concat());
        let chunk_size = file.pages.len() as i64 - 4;
        let mut file = file.edit_chunk(|chunk| chunk.set_total_compressed_size(chunk_size));
        assert_eq!(file.run_query(sql_type, "SELECT v FROM t").rows(), [expected]);
        *file.pages.last_mut().unwrap() ^= 1;
        file.run_query(sql_type, "SELECT v FROM t").assert_fails_with(&["cannot read data", "CRC"]);
    }
}
