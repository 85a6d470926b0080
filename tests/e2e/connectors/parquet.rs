use std::fs::{self, File};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, LargeStringArray, ListBuilder, RecordBatch, StringBuilder};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::data_type::{Int96, Int96Type};
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::parquet::file::writer::SerializedFileWriter;
use datafusion::parquet::schema::parser::parse_message_type;

use super::{Folder, table};

/// Ids 0 to 299 in three row groups, as another program would write them.
fn write(folder: &Folder) -> ParquetMetaData {
    let mut tags = ListBuilder::new(StringBuilder::new());
    (0..300).for_each(|id| tags.append_value([Some(format!("a long tag, number {id}")), None]));
    let columns: [(&str, ArrayRef); 3] = [
        ("ID", Arc::new(Int64Array::from_iter_values(0..300))),
        ("name", Arc::new(LargeStringArray::from_iter((0..300).map(|id| (id != 7).then(|| format!("n{id}")))))),
        ("tags", Arc::new(tags.finish())),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(100)).build();
    let mut writer =
        ArrowWriter::try_new(File::create(folder.path("data")).unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap()
}

fn query(columns: &str, select: &str) -> String {
    table("t", columns, "path=data format=parquet") + select
}

#[test]
fn columns_are_found_by_name() {
    let folder = Folder::new();
    write(&folder);
    let columns = "tags ARRAY<STRING>, id INT, name STRING";
    let rows = folder.run(&query(columns, "SELECT * FROM t WHERE id = 250 OR name IS NULL")).rows();
    assert_eq!(rows, ["+I[[a long tag, number 7, null], 7, null]", "+I[[a long tag, number 250, null], 250, n250]"]);
    assert_eq!(folder.run(&query(columns, "SELECT COUNT(*) FROM t")).rows(), ["+I[300]"]);
}

#[test]
fn declared_types_are_checked() {
    let folder = Folder::new();
    write(&folder);
    for (columns, words) in [
        ("name INT", ["`name` is declared INT", "holds STRING"]),
        ("tags ARRAY<INT>", ["`tags`", "holds ARRAY<STRING>"]),
        ("id TINYINT", ["column `id`", "128"]),
        ("name STRING NOT NULL", ["column `name`", "NOT NULL"]),
        ("nmae STRING", ["no column `nmae`", "did you mean `name`"]),
    ] {
        folder.run(&query(columns, "SELECT * FROM t")).assert_fails_with(&words);
    }
    folder
        .write("data", "1,not parquet\n")
        .run(&query("id INT", "SELECT * FROM t"))
        .assert_fails_with(&["cannot read data"]);
}

/// One time as Hive and Spark write it: nanoseconds into a Julian day.
fn int96(days_since_1970: i32, nanos: u32) -> Folder {
    let (folder, schema) = (Folder::new(), parse_message_type("message m { required int96 ts; }").unwrap());
    let file = File::create(folder.path("data")).unwrap();
    let mut writer = SerializedFileWriter::new(file, Arc::new(schema), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let value = Int96::from(vec![nanos, 0, (2_440_588 + days_since_1970).cast_unsigned()]);
    column.typed::<Int96Type>().write_batch(&[value], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();
    folder
}

#[test]
fn a_timestamp_is_cut_to_its_precision_and_never_wraps_around() {
    let select = |folder: &Folder, digits| folder.run(&query(&format!("ts TIMESTAMP({digits})"), "SELECT * FROM t"));
    let before_1970 = int96(-1, 999_999_999);
    assert_eq!(select(&before_1970, 0).rows(), ["+I[1969-12-31T00:00]"]);
    assert_eq!(select(&before_1970, 3).rows(), ["+I[1969-12-31T00:00:00.999]"]);
    assert_eq!(select(&before_1970, 9).rows(), ["+I[1969-12-31T00:00:00.999999999]"]);
    let last_day = int96(2_932_896, 0);
    assert_eq!(select(&last_day, 6).rows(), ["+I[9999-12-31T00:00]"]);
    select(&last_day, 9).assert_fails_with(&["`ts`", "2261", "precision of 6"]);
}

#[test]
fn row_groups_that_cannot_match_are_not_read() {
    let folder = Folder::new();
    let (start, length) = write(&folder).row_group(1).column(0).byte_range();
    let mut bytes = fs::read(folder.path("data")).unwrap();
    bytes[start as usize..][..length as usize].fill(0xff);
    folder.write("data", bytes);
    let rows = folder.run(&query("id BIGINT", "SELECT id FROM t WHERE id < 1 OR id >= 299")).rows();
    assert_eq!(rows, ["+I[0]", "+I[299]"]);
    folder.run(&query("id BIGINT", "SELECT id FROM t WHERE id = 150")).assert_fails_with(&["cannot read data"]);
}

#[test]
fn a_row_field_that_no_file_has_is_an_error() {
    let directory = Folder::new();
    let item = "ROW('a', 1)";
    for (sql_type, value, path) in [
        ("ROW<name STRING, qty INT>", item.to_owned(), "`v`"),
        ("ARRAY<ROW<name STRING, qty INT>>", format!("ARRAY[{item}]"), "`v`"),
        ("MAP<STRING, ROW<id INT, item ROW<name STRING, qty INT>>>", format!("MAP['k', ROW(1, {item})]"), "`v.item`"),
    ] {
        let sql = format!(
            "{} INSERT OVERWRITE o SELECT {value}; {}",
            table("o", &format!("v {sql_type}"), "path=data format=parquet"),
            query(&format!("v {}", sql_type.replace("qty", "qyt")), "SELECT * FROM t")
        );
        directory.run(&sql).assert_fails_with(&["data has no field `qyt`", path, "qty"]);
    }
}

#[test]
fn a_row_field_that_some_files_have_is_null_in_the_others() {
    let (old, new) = ("r ROW<name STRING>, p INT | p", "R ROW<name STRING, QTY INT>, p INT | p");
    let sql = table("a", old, "path=data format=parquet")
        + &table("b", new, "path=data format=parquet")
        + "INSERT INTO a SELECT ROW('x'), 1; INSERT INTO b SELECT ROW('y', 5), 2;"
        + &query("r ROW<name STRING, qty INT>, p INT | p", "SELECT r FROM t; SELECT r FROM t WHERE p = 1");
    assert_eq!(Folder::new().run(&sql).rows(), ["+I[+I[x, null]]", "+I[+I[y, 5]]", "+I[+I[x, null]]"]);
}

#[test]
fn a_damaged_file_in_a_pruned_partition_does_not_hide_a_misspelt_column() {
    let directory = Folder::new();
    let sql = table("o", "qty INT, p INT | p", "path=data format=parquet")
        + "INSERT INTO o VALUES (5, 1);"
        + &query("qyt INT, p INT | p", "SELECT qyt FROM t WHERE p = 1");
    directory.write("data/p=2/damaged", "x").run(&sql).assert_fails_with(&["`qyt`", "qty"]);
}
