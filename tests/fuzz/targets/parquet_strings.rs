//! Input: flags for the column's type, the row count, the batch size, and the pages of one column chunk. A page has
//! flags for its type and encoding, its value count, the lengths of its two level sections, its length, and its bytes.

#![no_main]

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::vec;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Field, Schema};
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::ByteArrayType;
use parquet::errors::Result;
use udtf_formats::parquet::{Chunk, StringReader};

/// A list of strings, or a string as a list of one element.
type Row = Option<Vec<Option<Vec<u8>>>>;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [flags, row_count @ 1..=255, batch_size @ 1..=255, ref rest @ ..] = *input else { return };
    let element = Field::new_list_field(DataType::Utf8View, flags & 1 != 0);
    let field = if flags & 2 == 0 { element } else { Field::new_list("a", element, flags & 4 != 0) };
    let (pages, row_count) = (parse_pages(rest), usize::from(row_count));

    let Some(rows) = read_rows(&field, &pages, row_count, row_count) else { return };
    let batch_size = usize::from(batch_size).max(row_count / 8);
    assert_eq!(read_rows(&field, &pages, row_count, batch_size).as_ref(), Some(&rows));

    // The reference can panic on pages that the specification does not allow. Such a panic is not a finding.
    let fuzzer_hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let expected = panic::catch_unwind(AssertUnwindSafe(|| read_reference_rows(&field, pages, row_count)));
    panic::set_hook(fuzzer_hook);
    if let Ok(Some(expected)) = expected {
        assert_eq!(rows, expected);
    }
});

fn parse_pages(mut input: &[u8]) -> Vec<Page> {
    let mut pages = Vec::new();
    while let [flags, value_count, repetition_length, definition_length, length, ref rest @ ..] = *input {
        let bytes;
        (bytes, input) = rest.split_at(rest.len().min(length.into()));
        let (buf, num_values) = (bytes.to_vec().into(), value_count.into());
        let encoding = if flags & 4 == 0 { Encoding::PLAIN } else { Encoding::RLE_DICTIONARY };
        pages.push(match flags & 3 {
            0 => Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false },
            1 => Page::DataPage {
                buf,
                num_values,
                encoding,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            },
            _ => Page::DataPageV2 {
                buf,
                num_values,
                encoding,
                num_nulls: 0,
                num_rows: 0,
                def_levels_byte_len: definition_length.into(),
                rep_levels_byte_len: repetition_length.into(),
                is_compressed: false,
                statistics: None,
            },
        });
    }
    pages
}

fn read_rows(field: &Field, pages: &[Page], row_count: usize, batch_size: usize) -> Option<Vec<Row>> {
    let value_count = pages.iter().filter(|page| page.is_data_page()).map(|page| page.num_values() as usize).sum();
    let chunk = Chunk { pages: Box::new(Vec::from(pages).into_iter().map(Ok)), row_count, value_count };
    let mut reader = StringReader::new(field, [chunk].into()).unwrap();
    let collect_strings =
        |array: &dyn Array| -> Vec<_> { array.as_string_view().iter().map(|text| text.map(Vec::from)).collect() };
    let mut rows = Vec::new();
    while rows.len() < row_count {
        let expected_length = batch_size.min(row_count - rows.len());
        let array = reader.read(expected_length).ok()?;
        array.to_data().validate_full().unwrap();
        assert_eq!((array.data_type(), array.len()), (field.data_type(), expected_length));
        assert!(field.is_nullable() || array.null_count() == 0);
        match array.as_list_opt::<i32>() {
            Some(lists) => rows.extend(lists.iter().map(|list| list.map(|list| collect_strings(&list)))),
            None => rows.extend(collect_strings(&array).into_iter().map(|text| Some(vec![text]))),
        }
    }
    Some(rows)
}

/// Assembles the rows from the levels and values that the `parquet` crate decodes.
fn read_reference_rows(field: &Field, pages: Vec<Page>, row_count: usize) -> Option<Vec<Row>> {
    let column = ArrowSchemaConverter::new().convert(&Schema::new(vec![field.clone()])).ok()?.column(0);
    let mut reader = ColumnReaderImpl::<ByteArrayType>::new(Arc::clone(&column), Box::new(Pages(pages.into_iter())));
    let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let counts = reader.read_records(row_count, Some(&mut definitions), Some(&mut repetitions), &mut values).ok()?;
    definitions.resize(counts.2, 0);
    repetitions.resize(counts.2, 0);
    let element_level = column.max_rep_level() * (1 + i16::from(field.is_nullable()));
    let (mut rows, mut values) = (Vec::<Row>::new(), values.iter());
    for (definition, repetition) in definitions.into_iter().zip(repetitions) {
        if repetition == 0 {
            rows.push((definition + 1 >= element_level).then(Vec::new));
        }
        if definition >= element_level {
            let value = if definition == column.max_def_level() { Some(values.next()?.data().to_vec()) } else { None };
            rows.last_mut()?.as_mut()?.push(value);
        }
    }
    (rows.len() == row_count).then_some(rows)
}

struct Pages(vec::IntoIter<Page>);

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(Ok)
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.next())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        let get_metadata = |page: &Page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        };
        Ok(self.0.as_slice().first().map(get_metadata))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.next();
        Ok(())
    }
}
