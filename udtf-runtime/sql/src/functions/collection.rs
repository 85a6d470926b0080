//! Arrays, maps and rows. Unlike in DataFusion, a NULL element equals another.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, AsArray, Int32Array, ListArray, MapArray, StructArray};
use arrow::datatypes::DataType::{self, Boolean, Int32};
use arrow::datatypes::{Field, FieldRef, Fields};
use datafusion::logical_expr::Expr;
use udtf_common::{Error, Result};
use udtf_datafusion::expr::arrays::field_of;
use udtf_datafusion::expr::kernel::{Entries, Item, Kernel, KeyedItem, KeyedList, List, Optional, Rest};
use udtf_datafusion::expr::operand::Operand;
use udtf_datafusion::expr::types;
use udtf_datafusion::expr::types::STRING;

use super::Module;
use super::definition::{Call, planned};

pub(super) static MODULE: Module = Module {
    functions: &[
        planned("ARRAY", array),
        planned("MAP", map),
        planned("ROW", row),
        planned("[]", subscript),
        planned("$FIELD", field),
        planned("CARDINALITY", cardinality),
        planned("ELEMENT", |call| of_array(call, &ELEMENT, &[], 0, Clone::clone)),
        planned("ARRAY_MAX", |call| of_array(call, &ARRAY_MAX, &[], 0, Clone::clone)),
        planned("ARRAY_MIN", |call| of_array(call, &ARRAY_MIN, &[], 0, Clone::clone)),
        planned("ARRAY_DISTINCT", |call| of_array(call, &ARRAY_UNION, &[], 0, array_of)),
        planned("ARRAY_REVERSE", |call| of_array(call, &ARRAY_REVERSE, &[], 0, array_of)),
        planned("ARRAY_SLICE", |call| of_array(call, &ARRAY_SLICE, &[Int32, Int32], 1, array_of)),
        planned("ARRAY_SORT", |call| of_array(call, &ARRAY_SORT, &[Boolean, Boolean], 0, array_of)),
        planned("ARRAY_JOIN", join),
        planned("ARRAY_APPEND", |call| with_element(call, &ARRAY_APPEND, array_of)),
        planned("ARRAY_PREPEND", |call| with_element(call, &ARRAY_PREPEND, array_of)),
        planned("ARRAY_REMOVE", |call| with_element(call, &ARRAY_REMOVE, array_of)),
        planned("ARRAY_CONTAINS", |call| with_element(call, &ARRAY_CONTAINS, |_| Boolean)),
        planned("ARRAY_POSITION", |call| with_element(call, &ARRAY_POSITION, |_| Int32)),
        planned("ARRAY_CONCAT", |call| of_arrays(call, &ARRAY_CONCAT, None)),
        planned("ARRAY_UNION", |call| of_arrays(call, &ARRAY_UNION, Some(2))),
        planned("ARRAY_EXCEPT", |call| of_arrays(call, &ARRAY_EXCEPT, Some(2))),
        planned("ARRAY_INTERSECT", |call| of_arrays(call, &ARRAY_INTERSECT, Some(2))),
        planned("MAP_KEYS", |call| of_map(call, &MAP_KEYS, |key, _| key.clone())),
        planned("MAP_VALUES", |call| of_map(call, &MAP_VALUES, |_, value| value.clone())),
        planned("MAP_ENTRIES", |call| of_map(call, &MAP_ENTRIES, entry_row)),
        planned("MAP_FROM_ARRAYS", map_from_arrays),
        planned("MAP_UNION", map_union),
    ],
    kernels: &[
        &ARRAY,
        &MAP,
        &ROW,
        &FIELD,
        &ARRAY_ITEM,
        &MAP_ITEM,
        &CARDINALITY,
        &ELEMENT,
        &ARRAY_MAX,
        &ARRAY_MIN,
        &ARRAY_REVERSE,
        &ARRAY_SLICE,
        &ARRAY_SORT,
        &ARRAY_JOIN,
        &ARRAY_APPEND,
        &ARRAY_PREPEND,
        &ARRAY_REMOVE,
        &ARRAY_CONTAINS,
        &ARRAY_POSITION,
        &ARRAY_CONCAT,
        &ARRAY_UNION,
        &ARRAY_EXCEPT,
        &ARRAY_INTERSECT,
        &MAP_KEYS,
        &MAP_VALUES,
        &MAP_ENTRIES,
        &MAP_FROM_ARRAYS,
        &MAP_UNION,
    ],
};

static ARRAY: Kernel = Kernel::new("ARRAY", |args| args.map(|Rest::<Item>(items)| items));
static MAP: Kernel = Kernel::new("MAP", |args| {
    let pairs =
        (0..args.arguments.len()).step_by(2).map(|key| Ok((args.bind::<KeyedItem>(key)?, args.bind::<Item>(key + 1)?)));
    let (pairs, mut rows) = (pairs.collect::<Result<Vec<_>>>()?, 0..);
    args.map(|_: Item| {
        let row = rows.next()?;
        let entries = pairs.iter().map(|(key, value)| Some((key(row)?.0, value(row)?)));
        Some(last_wins(entries.collect::<Option<_>>()?, Item::key))
    })
});
static ROW: Kernel = Kernel::new("ROW", |args| {
    let columns = (0..args.arguments.len()).map(|position| args.array(position)).collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new_with_length(fields(&args.result), columns, None, args.rows)?))
});
static FIELD: Kernel = Kernel::new("FIELD", |args| {
    field_of(args.array(0)?.as_struct(), args.bind::<i32>(1)?(0).unwrap_or_default() as usize)
})
.total();
static ARRAY_ITEM: Kernel = Kernel::new("ARRAY_ITEM", |args| args.map(item_at)).total().selecting_element();
static MAP_ITEM: Kernel = Kernel::new("MAP_ITEM", |args| {
    args.map(|Entries { mut keys, mut values }, KeyedItem(wanted)| {
        values.nth(keys.position(|key| key.key() == wanted.key())?)
    })
})
.total()
.selecting_element();
static CARDINALITY: Kernel = Kernel::new("CARDINALITY", |args| {
    let array = args.array(0)?;
    let offsets = array.as_map_opt().map_or_else(|| array.as_list::<i32>().offsets(), MapArray::offsets);
    Ok(Arc::new(Int32Array::new(offsets.windows(2).map(|ends| ends[1] - ends[0]).collect(), array.nulls().cloned())))
})
.total();
static ELEMENT: Kernel = Kernel::new("ELEMENT", |args| args.map(only_item));
static ARRAY_MAX: Kernel =
    Kernel::new("ARRAY_MAX", |args| args.map(|KeyedList(items)| items.max_by_key(Item::key))).total();
static ARRAY_MIN: Kernel = Kernel::new("ARRAY_MIN", |args| {
    args.map(|KeyedList(items)| items.filter(|item| !item.is_null()).min_by_key(Item::key))
})
.total();
static ARRAY_REVERSE: Kernel = Kernel::new("ARRAY_REVERSE", |args| args.map(reverse)).total();
static ARRAY_SLICE: Kernel = Kernel::new("ARRAY_SLICE", |args| args.map(slice)).total();
static ARRAY_SORT: Kernel = Kernel::new("ARRAY_SORT", |args| args.map(sort)).total();
static ARRAY_JOIN: Kernel = Kernel::new("ARRAY_JOIN", |args| {
    args.map(|items: List, separator: &str, Optional::<&str>(for_null)| {
        items.filter_map(|item| item.as_str().or(for_null)).collect::<Vec<_>>().join(separator)
    })
});
static ARRAY_APPEND: Kernel =
    Kernel::new("ARRAY_APPEND", |args| args.map(|items, last| Vec::from_iter(List::chain(items, [last]))));
static ARRAY_PREPEND: Kernel = Kernel::new("ARRAY_PREPEND", |args| {
    args.map(|items, first| Vec::from_iter([first].into_iter().chain::<List>(items)))
});
static ARRAY_REMOVE: Kernel = Kernel::new("ARRAY_REMOVE", |args| {
    args.map(|KeyedList(items), KeyedItem(unwanted)| Vec::from_iter(items.filter(|item| item.key() != unwanted.key())))
});
static ARRAY_CONTAINS: Kernel = Kernel::new("ARRAY_CONTAINS", |args| {
    args.map(|KeyedList(mut items), KeyedItem(wanted)| items.any(|item| item.key() == wanted.key()))
})
.total();
static ARRAY_POSITION: Kernel = Kernel::new("ARRAY_POSITION", |args| {
    args.map(|KeyedList(mut items), KeyedItem(wanted)| {
        (!wanted.is_null())
            .then(|| items.position(|item| item.key() == wanted.key()).map_or(0, |index| index as i32 + 1))
    })
});
static ARRAY_CONCAT: Kernel =
    Kernel::new("ARRAY_CONCAT", |args| args.map(|Rest::<List>(arrays)| Vec::from_iter(arrays.into_iter().flatten())));
static ARRAY_UNION: Kernel = Kernel::new("ARRAY_UNION", |args| {
    args.map(|Rest::<KeyedList>(arrays)| distinct(arrays.into_iter().flat_map(|array| array.0), |_| true))
})
.total();
static ARRAY_EXCEPT: Kernel = Kernel::new("ARRAY_EXCEPT", |args| args.map(|left, right| sift(left, right, false)));
static ARRAY_INTERSECT: Kernel = Kernel::new("ARRAY_INTERSECT", |args| args.map(|left, right| sift(left, right, true)));
static MAP_KEYS: Kernel = Kernel::new("MAP_KEYS", |args| args.map(|Entries { keys, .. }| Vec::from_iter(keys))).total();
static MAP_VALUES: Kernel =
    Kernel::new("MAP_VALUES", |args| args.map(|Entries { values, .. }| Vec::from_iter(values))).total();
static MAP_ENTRIES: Kernel = Kernel::new("MAP_ENTRIES", |args| {
    let maps = args.array(0)?;
    let (maps, ty) = (maps.as_map(), types::element(&args.result).unwrap_or(&DataType::Null));
    let rows = StructArray::try_new(fields(ty), maps.entries().columns().to_vec(), None)?;
    let field = Field::new_list_field(ty.clone(), true).into();
    Ok(Arc::new(ListArray::try_new(field, maps.offsets().clone(), Arc::new(rows), maps.nulls().cloned())?))
})
.total();
static MAP_FROM_ARRAYS: Kernel = Kernel::new("MAP_FROM_ARRAYS", |args| args.map(zip));
static MAP_UNION: Kernel = Kernel::new("MAP_UNION", |args| {
    args.map(|Rest::<Entries>(maps)| {
        last_wins(maps.into_iter().flat_map(|map| map.keys.zip(map.values)).collect(), Item::key)
    })
});

/// The entries of a map: each key where it came first, with the value it was given last.
pub fn last_wins<'a, K, V>(entries: Vec<(K, V)>, bytes: impl Fn(&K) -> &'a [u8]) -> Vec<(K, V)> {
    let (is_small, mut positions) = (entries.len() <= 16, HashMap::new());
    let mut unique: Vec<(K, V)> = Vec::with_capacity(entries.len());
    for entry in entries {
        let key = bytes(&entry.0);
        let known = if is_small {
            unique.iter().position(|(other, _)| bytes(other) == key)
        } else {
            Some(*positions.entry(key).or_insert(unique.len()))
        };
        match known.and_then(|position| unique.get_mut(position)) {
            Some(earlier) => *earlier = entry,
            None => unique.push(entry),
        }
    }
    unique
}

fn item_at(mut items: List, position: i64) -> Option<Item> {
    items.nth(usize::try_from(position).ok()?.checked_sub(1)?)
}

fn only_item(mut items: List) -> Result<Option<Item>> {
    if items.len() > 1 {
        Err(Error::data("ELEMENT was given an array of more than one element"))
    } else {
        Ok(items.next())
    }
}

fn reverse(items: List) -> Vec<Item> {
    let mut items = Vec::from_iter(items);
    items.reverse();
    items
}

fn zip<'a>(KeyedList(keys): KeyedList<'a>, values: List<'a>) -> Result<Vec<(Item<'a>, Item<'a>)>> {
    match (keys.len(), values.len()) {
        (expected, found) if expected == found => Ok(last_wins(keys.zip(values).collect(), Item::key)),
        (keys, values) => Err(Error::data(format_args!("MAP_FROM_ARRAYS was given {keys} keys and {values} values"))),
    }
}

fn distinct<'a>(items: impl Iterator<Item = Item<'a>>, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<Item<'a>> {
    let mut seen = HashSet::new();
    items.filter(|item| is_wanted(item.key()) && seen.insert(item.key())).collect()
}

fn sift<'a>(KeyedList(items): KeyedList<'a>, KeyedList(others): KeyedList, keep_shared: bool) -> Vec<Item<'a>> {
    let others: HashSet<&[u8]> = others.map(|item| item.key()).collect();
    distinct(items, |key| others.contains(key) == keep_shared)
}

/// Both ends count from 1, or back from the last element, and 0 acts as 1.
fn slice(items: List, start: i32, end: Optional<i32>) -> Vec<Item> {
    let length = items.len() as i64;
    let position = |given: i32| match i64::from(given) + if given < 0 { length + 1 } else { 0 } {
        0 => 1,
        position => position,
    };
    let (start, end) = (position(start).max(1), position(end.or(i32::MAX)).max(0));
    items.take(end as usize).skip(start as usize - 1).collect()
}

fn sort(KeyedList(items): KeyedList, ascending: Optional<bool>, nulls_first: Optional<bool>) -> Vec<Item> {
    let ascending = ascending.or(true);
    let (nulls, mut values): (Vec<_>, Vec<_>) = items.partition(Item::is_null);
    values.sort_by(|left, right| if ascending { left.key().cmp(right.key()) } else { right.key().cmp(left.key()) });
    if nulls_first.or(ascending) { [nulls, values] } else { [values, nulls] }.concat()
}

fn fields(row: &DataType) -> Fields {
    if let DataType::Struct(fields) = row { fields.clone() } else { Fields::empty() }
}

fn array_of(element: &DataType) -> DataType {
    types::array(element.clone())
}

fn entry_row(key: &DataType, value: &DataType) -> DataType {
    DataType::Struct(vec![Field::new("key", key.clone(), true), Field::new("value", value.clone(), true)].into())
}

fn element_type(call: &Call, position: usize) -> Result<DataType> {
    call.types.get(position).and_then(types::element).cloned().ok_or_else(|| call.mismatch())
}

fn unified(call: &mut Call) -> Result<(Vec<Operand>, DataType)> {
    call.require(!call.args.is_empty())?;
    let values = std::mem::take(&mut call.args);
    call.unify(values)
}

fn array(mut call: Call) -> Result<Operand> {
    let (elements, ty) = unified(&mut call)?;
    ARRAY.call(elements, &types::array(ty))
}

fn map(call: Call) -> Result<Operand> {
    call.require(!call.args.is_empty() && call.args.len().is_multiple_of(2))?;
    let every_other = |first| call.unify(call.args.iter().skip(first).step_by(2).cloned().collect());
    let ((keys, key), (values, value)) = (every_other(0)?, every_other(1)?);
    MAP.call(keys.into_iter().zip(values).flat_map(<[_; 2]>::from), &types::map(key, value))
}

fn row(call: Call) -> Result<Operand> {
    call.require(!call.args.is_empty())?;
    let fields =
        call.types.iter().enumerate().map(|(position, ty)| Field::new(format!("EXPR${position}"), ty.clone(), true));
    ROW.call(call.args, &DataType::Struct(fields.collect()))
}

/// The fields of a row that is written out, as in `(a, b)`.
pub fn written_fields(row: &Operand) -> Option<Vec<Operand>> {
    let typed = |(expr, field): (&Expr, &FieldRef)| Operand::new(expr.clone(), field.data_type().clone());
    Some(row.arguments_of(&ROW)?.iter().zip(&fields(&row.ty)).map(typed).collect())
}

pub fn select_field(row: Operand, name: &str) -> Result<Operand> {
    let fields = fields(&row.ty);
    let (position, field) = fields.find(name).ok_or_else(|| {
        let error = Error::plan(format_args!("{} has no field `{name}`", types::name(&row.ty)));
        error.suggest(name, fields.iter().map(|field| field.name()))
    })?;
    FIELD.call([row, Operand::literal(position as i32)], field.data_type())
}

fn field(mut call: Call) -> Result<Operand> {
    let [row, name] = call.take()?;
    select_field(row, name.as_text().ok_or_else(|| call.mismatch())?)
}

fn subscript(mut call: Call) -> Result<Operand> {
    let [collection, index] = call.take()?;
    if let Some(element) = types::element(&call.types[0]) {
        if index.as_integer().is_some_and(|position| position < 1) {
            return Err(Error::plan("the elements of an array are counted from 1"));
        }
        return ARRAY_ITEM.call([collection, call.convert(index, &DataType::Int64)?], element);
    }
    if let Some((key, value)) = types::entry(&call.types[0]) {
        let key = types::common(key, &index.ty).ok_or_else(|| call.mismatch())?;
        let map = call.cast(collection, &types::map(key.clone(), value.clone()))?;
        return MAP_ITEM.call([map, call.cast(index, &key)?], value);
    }
    call.apply(field, [collection, index])
}

fn cardinality(mut call: Call) -> Result<Operand> {
    let [collection] = call.take()?;
    call.require(matches!(collection.ty, DataType::List(_) | DataType::Map(..)))?;
    CARDINALITY.call([collection], &Int32)
}

/// A function of an array and of `options`, the first `required` of which must be given.
fn of_array(
    call: Call,
    kernel: &'static Kernel,
    options: &[DataType],
    required: usize,
    result: fn(&DataType) -> DataType,
) -> Result<Operand> {
    let element = element_type(&call, 0)?;
    call.require((required..=options.len()).contains(&(call.args.len() - 1)))?;
    let parameters = call.types.iter().take(1).chain(options);
    let arguments = call.args.iter().zip(parameters).map(|(argument, ty)| call.convert(argument.clone(), ty));
    kernel.call(arguments.collect::<Result<Vec<_>>>()?, &result(&element))
}

fn join(call: Call) -> Result<Operand> {
    call.require(element_type(&call, 0)? == STRING)?;
    of_array(call, &ARRAY_JOIN, &[STRING, STRING], 1, Clone::clone)
}

fn with_element(mut call: Call, kernel: &'static Kernel, result: fn(&DataType) -> DataType) -> Result<Operand> {
    let [array, element] = call.take()?;
    let ty = types::common(&element_type(&call, 0)?, &element.ty).ok_or_else(|| call.mismatch())?;
    kernel.call([call.cast(array, &array_of(&ty))?, call.cast(element, &ty)?], &result(&ty))
}

fn of_arrays(mut call: Call, kernel: &'static Kernel, count: Option<usize>) -> Result<Operand> {
    let (arrays, ty) = unified(&mut call)?;
    call.require(types::element(&ty).is_some() && count.is_none_or(|count| count == arrays.len()))?;
    kernel.call(arrays, &ty)
}

fn of_map(mut call: Call, kernel: &'static Kernel, element: fn(&DataType, &DataType) -> DataType) -> Result<Operand> {
    let [map] = call.take()?;
    let (key, value) = types::entry(&call.types[0]).ok_or_else(|| call.mismatch())?;
    kernel.call([map], &types::array(element(key, value)))
}

fn map_from_arrays(mut call: Call) -> Result<Operand> {
    MAP_FROM_ARRAYS.call(call.take::<2>()?, &types::map(element_type(&call, 0)?, element_type(&call, 1)?))
}

fn map_union(mut call: Call) -> Result<Operand> {
    let (maps, ty) = unified(&mut call)?;
    call.require(types::entry(&ty).is_some())?;
    MAP_UNION.call(maps, &ty)
}
