//! Reads `STRING` and `ARRAY<STRING>` columns from their pages.
//!
//! These are what table functions most often take. Arrow's reader handles any nesting, and for that passes over every
//! element several times; this one finds the rows in the repetition bits and touches each string once.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListArray, UInt32Array, new_empty_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, Field, FieldRef, StringViewType};
use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::file::metadata::ColumnChunkMetaData;
use udtf_common::{Error, Result};

use super::runs::Run;
use super::{damaged, runs};
use crate::views::Views;

/// A page is decoded whole, and may hold all the values of its chunk.
const MAX_VALUES: i64 = 16 << 20;

/// The index of a NULL string.
const NULL: u32 = u32::MAX;

fn invalid_page() -> Error {
    damaged("a page of strings is invalid")
}

fn count_mismatch() -> Error {
    damaged("the pages of a string column do not match the row and value counts of their row group")
}

/// The unread part of one column in one row group.
pub struct Chunk {
    pub pages: Box<dyn Iterator<Item = Result<Page>> + Send>,
    pub row_count: usize,
    /// The number of levels, which includes NULLs and empty lists.
    pub value_count: usize,
}

/// What the definition levels of a column mean.
#[derive(Clone, Copy)]
struct Levels {
    /// From this one on there is an element. The level below is an empty list, and any lower is a NULL one.
    element: u32,
    /// The element is not NULL.
    value: u32,
}

impl Levels {
    fn of(field: &Field) -> Option<Self> {
        let (element, string) = match field.data_type() {
            DataType::List(element) => (u32::from(field.is_nullable()) + 1, &**element),
            _ => (0, field),
        };
        (*string.data_type() == DataType::Utf8View)
            .then(|| Self { element, value: element + u32::from(string.is_nullable()) })
    }
}

pub struct StringReader {
    chunks: VecDeque<Chunk>,
    /// Whether no data page of the first of `chunks` has been decoded.
    is_chunk_start: bool,
    levels: Levels,
    dictionary: Option<ArrayRef>,
    /// For each decoded element, its place in the strings of its [`Stretch`].
    indices: Vec<u32>,
    stretches: VecDeque<Stretch>,
    /// Without it, each element is a row.
    lists: Option<Lists>,
    /// How many of the decoded rows have been returned.
    returned: usize,
}

/// For each decoded row, where it starts among the elements, and whether it is not NULL.
struct Lists {
    element: FieldRef,
    starts: Vec<usize>,
    valid: Vec<bool>,
}

/// Elements that are taken from the same strings.
struct Stretch {
    end: usize,
    strings: ArrayRef,
    /// Whether the strings are a page's own, and so in order.
    is_plain: bool,
    has_nulls: bool,
}

impl Stretch {
    fn gather(&self, indices: &[u32]) -> Result<ArrayRef> {
        let indices = if self.has_nulls {
            let valid = BooleanBuffer::collect_bool(indices.len(), |at| indices[at] != NULL);
            let indices = indices.iter().map(|&index| if index == NULL { 0 } else { index });
            UInt32Array::new(indices.collect(), Some(valid.into()))
        } else if self.is_plain {
            return Ok(self.strings.slice(indices[0] as usize, indices.len()));
        } else {
            indices.to_vec().into()
        };
        Ok(take(&self.strings, &indices, None)?)
    }
}

impl StringReader {
    /// Whether a column of type `field` that is stored as `chunk` can be read here.
    pub fn can_read(field: &Field, chunk: &ColumnChunkMetaData) -> bool {
        use Encoding::*;
        let stored = (chunk.column_descr().max_rep_level(), chunk.column_descr().max_def_level());
        Levels::of(field).is_some_and(|levels| stored == (i16::from(levels.element > 0), levels.value as i16))
            && chunk.num_values() <= MAX_VALUES
            && chunk.encodings().all(|encoding| matches!(encoding, PLAIN | PLAIN_DICTIONARY | RLE | RLE_DICTIONARY))
    }

    pub fn new(field: &Field, mut chunks: VecDeque<Chunk>) -> Option<Self> {
        let lists = match field.data_type() {
            DataType::List(element) => {
                Some(Lists { element: Arc::clone(element), starts: Vec::new(), valid: Vec::new() })
            }
            _ => None,
        };
        let (levels, stretches) = (Levels::of(field)?, VecDeque::new());
        chunks.retain(|chunk| chunk.value_count > 0);
        Some(Self {
            chunks,
            is_chunk_start: true,
            levels,
            dictionary: None,
            indices: Vec::new(),
            stretches,
            lists,
            returned: 0,
        })
    }

    /// The next `count` rows.
    pub fn read(&mut self, count: usize) -> Result<ArrayRef> {
        // A list is whole only once the next has begun, since it may go on in another page.
        while self.decoded_rows() < self.returned + count + usize::from(self.lists.is_some()) {
            let Some(chunk) = self.chunks.pop_front() else { break };
            self.forget_returned();
            self.decode_next_page(chunk)?;
        }
        let rows = self.returned..self.returned + count;
        if rows.end > self.decoded_rows() {
            return Err(count_mismatch());
        }
        self.returned = rows.end;
        let (first, end) = (self.start_of(rows.start), self.start_of(rows.end));
        if i32::try_from(end - first).is_err() {
            return Err(Error::resources_exhausted(format_args!(
                "{count} rows have more than {} array elements",
                i32::MAX
            )));
        }
        let elements = self.elements(first..end)?;
        let Some(Lists { element, starts, valid }) = &self.lists else { return Ok(elements) };
        let offsets = starts[rows.clone()].iter().chain([&end]).map(|start| (start - first) as i32).collect();
        let nulls = valid[rows.clone()].contains(&false).then(|| NullBuffer::from(&valid[rows]));
        Ok(Arc::new(ListArray::try_new(Arc::clone(element), OffsetBuffer::new(offsets), elements, nulls)?))
    }

    fn decoded_rows(&self) -> usize {
        self.lists.as_ref().map_or(self.indices.len(), |lists| lists.starts.len())
    }

    fn start_of(&self, row: usize) -> usize {
        self.lists.as_ref().map_or(row, |lists| lists.starts.get(row).copied().unwrap_or(self.indices.len()))
    }

    fn elements(&self, mut wanted: Range<usize>) -> Result<ArrayRef> {
        let mut pieces = Vec::new();
        for stretch in &self.stretches {
            let piece = wanted.start..wanted.end.min(stretch.end);
            if !piece.is_empty() {
                wanted.start = piece.end;
                pieces.push(stretch.gather(&self.indices[piece])?);
            }
        }
        Ok(match &pieces[..] {
            [] => new_empty_array(&DataType::Utf8View),
            [only] => Arc::clone(only),
            _ => concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
        })
    }

    fn forget_returned(&mut self) {
        let (elements, rows) = (self.start_of(self.returned), std::mem::take(&mut self.returned));
        if rows == 0 {
            return;
        }
        self.indices.drain(..elements);
        self.stretches.retain(|stretch| stretch.end > elements);
        self.stretches.iter_mut().for_each(|stretch| stretch.end -= elements);
        if let Some(Lists { starts, valid, .. }) = &mut self.lists {
            valid.drain(..rows);
            starts.drain(..rows);
            starts.iter_mut().for_each(|start| *start -= elements);
        }
    }

    /// Decodes one page of `chunk`, and puts `chunk` back if it has more values.
    fn decode_next_page(&mut self, mut chunk: Chunk) -> Result<()> {
        let page = chunk.pages.next().ok_or_else(count_mismatch)??;
        let (value_count, rows_before) =
            (if page.is_data_page() { page.num_values() as usize } else { 0 }, self.decoded_rows());
        // This also bounds the allocations of `decode`, since `can_read` limits the values of a chunk.
        chunk.value_count = chunk.value_count.checked_sub(value_count).ok_or_else(count_mismatch)?;
        self.decode(page)?;
        chunk.row_count = chunk.row_count.checked_sub(self.decoded_rows() - rows_before).ok_or_else(count_mismatch)?;
        match (chunk.value_count, chunk.row_count) {
            (0, 0) => (self.dictionary, self.is_chunk_start) = (None, true),
            (0, _) => return Err(count_mismatch()),
            _ => self.chunks.push_front(chunk),
        }
        Ok(())
    }

    fn decode(&mut self, page: Page) -> Result<()> {
        let (count, encoding, mut bytes) = (page.num_values() as usize, page.encoding(), page.buffer().clone());
        let mut section = |length: Option<u32>| {
            let length = length.or_else(|| bytes.try_get_u32_le().ok()).map(|length| length as usize);
            length.filter(|&length| length <= bytes.len()).map(|length| bytes.split_to(length)).ok_or_else(invalid_page)
        };
        let (repetitions, definitions) = match page {
            Page::DictionaryPage { buf, .. } => {
                return plain(buf, count).map(|strings| self.dictionary = Some(strings));
            }
            // Here a section starts with its length, unless the column has no such levels.
            Page::DataPage { .. } => {
                (section(self.lists.is_none().then_some(0))?, section((self.levels.value == 0).then_some(0))?)
            }
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                (section(Some(rep_levels_byte_len))?, section(Some(def_levels_byte_len))?)
            }
        };
        let (base, first_row) = (self.indices.len(), self.decoded_rows());
        if let Some(Lists { starts, valid, .. }) = &mut self.lists {
            runs::zeros(&repetitions, count, base, starts).ok_or_else(invalid_page)?;
            valid.resize(starts.len(), true);
            // A list may continue in the next page, but not in the next row group.
            if count > 0 && std::mem::take(&mut self.is_chunk_start) && starts.get(first_row) != Some(&base) {
                return Err(invalid_page());
            }
            // Nor may it continue if it is NULL or empty.
            if count > 0 && starts.get(first_row) != Some(&base) && starts[..first_row].last() == Some(&base) {
                return Err(invalid_page());
            }
        }
        let levels = self.definitions(&definitions, count)?;
        if levels.as_ref().is_some_and(|levels| !self.has_valid_empty_lists(levels, base, first_row)) {
            return Err(invalid_page());
        }
        let is_value = |level: &&u32| **level == self.levels.value;
        let values = levels.as_ref().map_or(count, |levels| levels.iter().filter(is_value).count());
        let is_plain = encoding == Encoding::PLAIN || values == 0;
        let strings = if is_plain {
            let strings = plain(bytes, values)?;
            self.indices.extend(0..values as u32);
            strings
        } else if matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY) {
            self.look_up(&bytes, values).ok_or_else(invalid_page)?
        } else {
            return Err(damaged(format_args!("a page has the encoding {encoding}, which the footer does not list")));
        };
        let has_nulls = levels.is_some_and(|levels| self.apply(&levels, base, first_row));
        match self.stretches.back_mut() {
            Some(last) if Arc::ptr_eq(&last.strings, &strings) => {
                last.end = self.indices.len();
                last.has_nulls |= has_nulls;
            }
            _ => self.stretches.push_back(Stretch { end: self.indices.len(), strings, is_plain, has_nulls }),
        }
        Ok(())
    }

    /// The definition levels of a page, unless every one is that of a string.
    fn definitions(&self, bytes: &[u8], count: usize) -> Result<Option<Vec<u32>>> {
        let Some(highest_bit) = self.levels.value.checked_ilog2() else { return Ok(None) };
        let (width, mut all_values, mut levels) = (highest_bit as usize + 1, true, Vec::new());
        let is_values = |run: Run| matches!(run, Run::Repeated(level) if level == self.levels.value);
        runs::for_each(bytes, width, count, |_, _, run| all_values &= is_values(run)).ok_or_else(invalid_page)?;
        if all_values {
            return Ok(None);
        }
        runs::decode(bytes, width, count, &mut levels).ok_or_else(invalid_page)?;
        let max_level = levels.iter().fold(0, |max, &level| max.max(level));
        if max_level > self.levels.value { Err(invalid_page()) } else { Ok(Some(levels)) }
    }

    /// Returns true if each level of a NULL or empty list is the only level of its row.
    fn has_valid_empty_lists(&self, levels: &[u32], base: usize, first_row: usize) -> bool {
        let Some(Lists { starts, .. }) = &self.lists else { return true };
        let (starts, page_end) = (&starts[first_row..], base + levels.len());
        let is_empty = |level: u32| level < self.levels.element;
        let rows = starts.iter().zip(starts.iter().skip(1).chain([&page_end]));
        let empty_rows = rows.filter(|&(&start, &end)| (end - start == 1) & is_empty(levels[start - base]));
        empty_rows.count() == levels.iter().filter(|&&level| is_empty(level)).count()
    }

    /// Appends a page's `count` indices, and gives the dictionary.
    fn look_up(&mut self, bytes: &[u8], count: usize) -> Option<ArrayRef> {
        let (base, dictionary) = (self.indices.len(), self.dictionary.clone()?);
        let (width, packed) = bytes.split_first()?;
        runs::decode(packed, usize::from(*width), count, &mut self.indices)?;
        let size = dictionary.len() as u32;
        self.indices[base..].iter().fold(true, |fit, &index| fit & (index < size)).then_some(dictionary)
    }

    /// Makes room for a page's NULL elements, and takes its NULL and empty lists out. Says whether an element is NULL.
    ///
    /// Until then its rows' starts count levels, and its indices are those of strings alone.
    fn apply(&mut self, levels: &[u32], base: usize, first_row: usize) -> bool {
        let Levels { element, value } = self.levels;
        let mut values = self.indices.split_off(base);
        values.push(NULL);
        self.indices.resize(base + levels.len(), NULL);
        let (mut read, mut written) = (0, base);
        // Without branches, which would follow the data.
        let place = |&level: &u32| {
            let place = written;
            self.indices[place] = std::hint::select_unpredictable(level == value, values[read], NULL);
            read += usize::from(level == value);
            written += usize::from(level >= element);
            (place - base) as u32
        };
        let places: Vec<u32> = levels.iter().map(place).collect();
        self.indices.truncate(written);
        if let Some(Lists { starts, valid, .. }) = &mut self.lists {
            for (start, valid) in starts[first_row..].iter_mut().zip(&mut valid[first_row..]) {
                (*start, *valid) = (base + places[*start - base] as usize, levels[*start - base] + 1 >= element);
            }
        }
        written - base > read
    }
}

/// Where the string lies whose length stands at `at`.
#[inline]
fn string_at(page: &[u8], at: usize) -> Option<Range<usize>> {
    let length = u32::from_le_bytes(*page.get(at..)?.first_chunk()?);
    Some(at + 4..at + 4 + length as usize)
}

/// The `count` strings of a page in the plain encoding.
fn plain(bytes: Bytes, count: usize) -> Result<ArrayRef> {
    // Each string has a length prefix of 4 bytes, which bounds the allocation below.
    if count > bytes.len() / 4 {
        return Err(invalid_page());
    }
    let block = Buffer::from(bytes);
    let page: &[u8] = &block;
    // A length below 128 is ASCII, so the strings around it are checked together: at best, the whole page.
    let (mut text, mut text_start) = (simdutf8::compat::from_utf8(page).unwrap_or_default(), 0);
    let (mut views, mut at) = (Views::<StringViewType>::new(&block, count), 0);
    for index in 0..count {
        let range = string_at(page, at).ok_or_else(invalid_page)?;
        at = range.end;
        if at - text_start > text.len() {
            let short = |last: &Range<usize>| string_at(page, last.end).filter(|next| next.len() < 128);
            let end =
                std::iter::successors(Some(range.clone()), short).take(count - index).fold(at, |_, last| last.end);
            let bytes = page.get(range.start..end).ok_or_else(invalid_page)?;
            (text, text_start) = (simdutf8::basic::from_utf8(bytes).map_err(|_| not_utf8())?, range.start);
        }
        views.push(text.get(range.start - text_start..at - text_start).ok_or_else(not_utf8)?);
    }
    Ok(Arc::new(views.finish(None)))
}

fn not_utf8() -> Error {
    Error::data("a string is not UTF-8")
}

#[cfg(test)]
mod tests {
    use arrow::array::{ListBuilder, RecordBatch, StringViewBuilder};
    use parquet::arrow::ArrowWriter;
    use parquet::file::properties::{WriterProperties, WriterVersion};
    use parquet::file::serialized_reader::SerializedPageReader;
    use proptest::collection::vec;
    use proptest::option::weighted;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_empty_list_cannot_have_a_second_level() {
        let field = Field::new_list("a", Field::new_list_field(DataType::Utf8View, true), true);
        // Each page has bit-packed repetition and definition levels: 1 is an empty list and 2 a NULL element.
        let read_pages = |pages: &[(u32, u8, u8)]| {
            let pages = Vec::from_iter(pages.iter().map(|&(num_values, repetitions, definitions)| {
                Ok(Page::DataPage {
                    buf: vec![2, 0, 0, 0, 3, repetitions, 3, 0, 0, 0, 3, definitions, 0].into(),
                    num_values,
                    encoding: Encoding::PLAIN,
                    def_level_encoding: Encoding::RLE,
                    rep_level_encoding: Encoding::RLE,
                    statistics: None,
                })
            }));
            let chunk = Chunk { pages: Box::new(pages.into_iter()), row_count: 1, value_count: 2 };
            StringReader::new(&field, [chunk].into()).unwrap().read(1)
        };
        assert!(read_pages(&[(2, 0b10, 0b10_10)]).is_ok());
        assert!(read_pages(&[(1, 0, 2), (1, 1, 2)]).is_ok());
        assert!(read_pages(&[(2, 0b10, 0b10_01)]).is_err());
        assert!(read_pages(&[(2, 0b10, 0b01_10)]).is_err());
        assert!(read_pages(&[(1, 0, 1), (1, 1, 2)]).is_err());
    }

    #[test]
    fn corrupt_pages_are_errors_or_valid_arrays() {
        // The lists ["a", NULL] and ["b"]: repetition levels, definition levels, then the strings.
        let valid_page = b"\x02\0\0\0\x03\x02\x03\0\0\0\x03\x3b\0\x01\0\0\0a\x01\0\0\0b";
        let field = Field::new_list("a", Field::new_list_field(DataType::Utf8View, true), true);
        let read_page = |bytes: Vec<u8>, num_values: u32| {
            let (encoding, def_level_encoding, rep_level_encoding) = (Encoding::PLAIN, Encoding::RLE, Encoding::RLE);
            let buf = bytes.into();
            let page =
                Page::DataPage { buf, num_values, encoding, def_level_encoding, rep_level_encoding, statistics: None };
            let chunk = Chunk { pages: Box::new([Ok(page)].into_iter()), row_count: 2, value_count: 3 };
            StringReader::new(&field, [chunk].into()).unwrap().read(2)
        };
        assert_eq!(read_page(valid_page.to_vec(), 3).unwrap().len(), 2);
        for value_count in [0, 2, 4, u32::MAX] {
            assert!(read_page(valid_page.to_vec(), value_count).is_err(), "{value_count} values");
        }
        for (index, byte) in (0..valid_page.len()).flat_map(|index| (0..=255).map(move |byte| (index, byte))) {
            let mut page = valid_page.to_vec();
            page[index] = byte;
            match read_page(page, 3) {
                Ok(lists) => {
                    lists.to_data().validate_full().unwrap();
                    // Of the repetition levels, only 0 0 1 and 0 1 0 give two rows.
                    assert!(index != 5 || matches!(byte & 7, 2 | 4), "repetition levels {byte:b}");
                }
                Err(_) => assert_ne!(byte, valid_page[index]),
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]
        #[test]
        fn strings_come_back_as_they_were_written(
            mut lists in vec(weighted(0.9, vec(weighted(0.9, "[aé]{0,2}|[a字]{14}|x{130}"), 0..20)), 1..60),
            [flat, nullable, nullable_elements, second_version] in any::<[bool; 4]>(),
            dictionary_bytes in 1..2000usize,
            [page_rows, group_rows, batch_rows] in [1..40usize, 1..70, 1..70],
        ) {
            lists.iter_mut().filter(|_| !nullable).for_each(|list| _ = list.get_or_insert_default());
            lists.iter_mut().flatten().for_each(|list| list.retain(|element| nullable_elements || element.is_some()));
            let element = Field::new_list_field(DataType::Utf8View, nullable_elements);
            let mut builder = ListBuilder::new(StringViewBuilder::new()).with_field(element);
            builder.extend(lists);
            let (written, nullable): (ArrayRef, _) = match builder.finish() {
                lists if flat => (Arc::clone(lists.values()), nullable_elements),
                lists => (Arc::new(lists), nullable),
            };
            let batch = RecordBatch::try_from_iter_with_nullable([("a", Arc::clone(&written), nullable)]).unwrap();
            let properties = WriterProperties::builder()
                .set_writer_version(if second_version { WriterVersion::PARQUET_2_0 } else { WriterVersion::PARQUET_1_0 })
                .set_encoding(Encoding::PLAIN)
                .set_dictionary_page_size_limit(dictionary_bytes)
                .set_write_batch_size(page_rows)
                .set_data_page_row_count_limit(page_rows)
                .set_max_row_group_row_count(Some(group_rows));
            let mut file = Vec::new();
            let mut writer = ArrowWriter::try_new(&mut file, batch.schema(), Some(properties.build())).unwrap();
            writer.write(&batch).unwrap();
            let (metadata, field) = (writer.close().unwrap(), batch.schema_ref().field(0));

            let (file, mut chunks) = (Arc::new(Bytes::from(file)), VecDeque::new());
            for group in metadata.row_groups() {
                prop_assert!(StringReader::can_read(field, group.column(0)));
                let reader = SerializedPageReader::new(Arc::clone(&file), group.column(0), group.num_rows() as usize, None);
                let (row_count, value_count) = (group.num_rows() as usize, group.column(0).num_values() as usize);
                chunks.push_back(Chunk { pages: Box::new(reader.unwrap().map(|page| Ok(page?))), row_count, value_count });
            }
            let mut reader = StringReader::new(field, chunks).unwrap();
            for start in (0..written.len()).step_by(batch_rows) {
                let rows = batch_rows.min(written.len() - start);
                let read = reader.read(rows).unwrap();
                read.to_data().validate_full().unwrap();
                prop_assert_eq!(&read, &written.slice(start, rows));
            }
        }
    }
}
