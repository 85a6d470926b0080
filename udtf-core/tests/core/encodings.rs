//! Tests of arguments in each Arrow encoding. String encodings are tested in `kernel`.

use std::sync::Arc;

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use udtf_core::host::Argument;
use udtf_core::test::ToValue;
use udtf_core::{List, table_function};

use crate::assert_fails;
use crate::host::{KernelConfig, find_linked, to_column_argument};

#[table_function(output = "BIGINT")]
fn elements(list: List<'_, i64>) -> impl Iterator<Item = i64> {
    list.into_iter()
}

#[test]
fn all_list_encodings_produce_equal_rows() {
    // The NULL list and the rows outside the slice contain NULL elements, which must be ignored.
    let values: ArrayRef =
        Arc::new(Int32Array::from(vec![None, None, Some(1), Some(2), None, None, Some(3), Some(4), None, None]));
    let field = Arc::new(Field::new("element", DataType::Int32, true));
    let nulls = || Some(NullBuffer::from(vec![true, true, false, true, true]));
    let list = ListArray::new(field.clone(), OffsetBuffer::from_lengths([2; 5]), values.clone(), nulls());
    let lists: [ArrayRef; 5] = [
        Arc::new(list.clone()),
        Arc::new(LargeListArray::new(field.clone(), OffsetBuffer::from_lengths([2; 5]), values.clone(), nulls())),
        Arc::new(FixedSizeListArray::new(field.clone(), 2, values.clone(), nulls())),
        Arc::new(ListViewArray::new(field, vec![8, 2, 0, 6, 0].into(), vec![2; 5].into(), values, nulls())),
        Arc::new(DictionaryArray::<Int8Type>::new(vec![0, 1, 2, 3, 4].into(), Arc::new(list))),
    ];
    for list in lists {
        let rows =
            KernelConfig::default().run(&find_linked("elements"), &[Argument::Column(list.slice(1, 3))]).unwrap();
        assert_eq!(
            rows,
            [(0, 1), (0, 2), (2, 3), (2, 4)].map(|(input_row, n)| (input_row, vec![n.to_value()])),
            "{}",
            list.data_type()
        );
        assert_eq!(
            KernelConfig::default().run(&find_linked("elements"), &[Argument::Column(list.slice(2, 0))]),
            Ok(Vec::new())
        );
    }
}

#[table_function(output = "BYTES")]
fn identity_bytes(bytes: &[u8]) -> Option<&[u8]> {
    Some(bytes)
}

#[test]
fn all_binary_encodings_produce_equal_rows() {
    let values = || [Some(&b"\xff234567890123"[..]), None].into_iter();
    let arguments = [
        to_column_argument(values().collect::<BinaryArray>()),
        to_column_argument(values().collect::<LargeBinaryArray>()),
        to_column_argument(values().collect::<BinaryViewArray>()),
        to_column_argument(FixedSizeBinaryArray::try_from_sparse_iter_with_size(values(), 13).unwrap()),
    ];
    for argument in arguments {
        assert_eq!(
            KernelConfig::default().run(&find_linked("identity_bytes"), &[argument]).unwrap(),
            [(0, vec![b"\xff234567890123".to_value()])]
        );
    }
}

#[test]
fn unsigned_and_dictionary_numbers_widen() {
    let start = DictionaryArray::<Int32Type>::new(vec![1, 0].into(), Arc::new(UInt8Array::from(vec![None, Some(255)])));
    let rows = KernelConfig::default().run(
        &find_linked("inclusive"),
        &[to_column_argument(start), to_column_argument(UInt16Array::from(vec![256, 256]))],
    );
    assert_eq!(rows.unwrap(), [255, 256].map(|n| (0, vec![n.to_value()])));
}

#[test]
fn arguments_that_do_not_match_the_binding_are_rejected() {
    let numbers = |count| to_column_argument(Int32Array::from(vec![1; count]));
    let mut instance = KernelConfig::default().open(&find_linked("inclusive"), &[numbers(1), numbers(1)]).unwrap();
    assert_fails(
        instance.process(&[numbers(1), to_column_argument(Int64Array::from(vec![1]))]),
        &["`stop INT`", "Int64"],
    );
    assert_fails(instance.process(&[numbers(2), numbers(1)]), &["expected columns of length 2"]);
    assert_fails(instance.process(&[numbers(1)]), &["expected 2 arguments, got 1"]);
}
