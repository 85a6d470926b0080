//! Which files a table has, and what follows from their paths.

use std::fs;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use super::{Folder, table};

#[test]
fn a_folder_is_read_in_order_without_its_hidden_files() {
    let folder = Folder::new();
    for (name, content) in
        [("p-10", "10"), ("p-007", "7"), ("p-9", "9"), ("q/deep", "11"), ("_SUCCESS", "x"), (".tmp/p", "x"), ("z", "")]
    {
        folder.write(&format!("in/{name}"), content);
    }
    let select = |options: &str| folder.run(&(table("t", "n INT", options) + "SELECT * FROM t"));
    assert_eq!(select("path=in format=csv").rows(), ["+I[7]", "+I[9]", "+I[10]", "+I[11]"]);
    assert_eq!(select(r"path=in format=csv source.path.regex-pattern=.*/p-\d").rows(), ["+I[9]"]);
    assert!(select("path=in format=csv source.path.regex-pattern=p-9").stderr.contains("whole path"));
    std::os::unix::fs::symlink("nowhere", folder.path("in/latest")).unwrap();
    assert_eq!(select("path=in format=csv source.path.regex-pattern=.*/p-9").rows(), ["+I[9]"]);
    select("path=in format=csv").assert_fails_with(&["in/latest"]);
    select("path=nowhere format=csv").assert_fails_with(&["nowhere does not exist"]);
    select("path=hdfs://name/in format=csv").assert_fails_with(&["s3://"]);
    select("path=in format=csv auto-compaction=true").assert_fails_with(&["auto-compaction"]);
}

#[test]
fn folders_and_files_give_columns_and_filters_skip_folders() {
    let folder = Folder::new();
    folder.write("in/p=a%2Fb/d=2024-01-02/one", "1\n").write("in/p=__DEFAULT_PARTITION__/d=19724/two", "22\n");
    folder.write("in/p=broken/d=2024-01-03/three", "\"");
    let columns =
        "p STRING, n INT, d DATE, f STRING METADATA FROM 'file.name', z BIGINT METADATA FROM 'file.size' | p, d";
    let ddl = table("t", columns, "path=in format=csv");
    let rows = folder.run(&format!("{ddl} SELECT * FROM t WHERE d < DATE '2024-01-03'")).sorted_rows();
    assert_eq!(rows, ["+I[a/b, 1, 2024-01-02, one, 2]", "+I[null, 22, 2024-01-02, two, 3]"]);
    assert_eq!(folder.run(&format!("{ddl} SELECT n FROM t WHERE p IS NULL")).rows(), ["+I[22]"]);
    folder
        .write("in/stray", "4")
        .run(&format!("{ddl} SELECT p FROM t WHERE p IS NULL"))
        .assert_fails_with(&["in/stray", "p=…"]);
}

#[test]
fn a_folder_named_for_a_date_is_not_a_count_of_days() {
    let sql = table("t", "n INT, d DATE | d", "path=in format=csv") + "SELECT * FROM t WHERE d = DATE '2024-03-01'";
    Folder::new().write("in/d=20240301/a", "1").run(&sql).assert_fails_with(&["'20240301' is not a valid DATE"]);
}

/// The rows are Flink 2.3's.
#[test]
fn the_modification_time_is_cast_in_the_zone_of_the_session() {
    let folder = Folder::new();
    let file = fs::File::options().write(true).open(folder.write("in", "1").path("in")).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1_709_251_200)).unwrap();
    for (ty, row) in [("TIMESTAMP(3)", "+I[2024-03-01T08:00]"), ("STRING", "+I[2024-03-01 08:00:00.000]")] {
        let ddl = table("t", &format!("n INT, m {ty} METADATA FROM 'file.modification-time'"), "path=in format=csv");
        let sql = format!("SET 'table.local-time-zone' = 'Asia/Shanghai'; {ddl} SELECT m FROM t");
        assert_eq!(folder.run(&sql).rows(), [row]);
    }
}

#[test]
fn packed_files_are_unpacked_and_a_cut_one_fails() {
    // Both hold "1\n2\n", stored without compression.
    let gzip = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x01\x04\0\xfb\xff1\n2\n\x61\x78\xe1\x69\x04\x00\x00\x00";
    let zstd = b"\x28\xb5\x2f\xfd\x20\x04\x21\0\x001\n2\n";
    for (name, content) in [("n.gz", &gzip[..]), ("n.GZ", &gzip[..]), ("n.zst", &zstd[..])] {
        let select = table("t", "n INT", &format!("path={name} format=csv")) + "SELECT * FROM t";
        assert_eq!(Folder::new().write(name, content).run(&select).rows(), ["+I[1]", "+I[2]"]);
        Folder::new().write(name, &content[..content.len() - 2]).run(&select).assert_fails_with(&[name, "unpack"]);
    }
}

#[test]
fn a_monitored_folder_gives_each_new_file_once() {
    let folder = Folder::new();
    let ddl = table("t", "n INT", "path=in format=csv source.monitor-interval=20ms");
    let mut job = folder.write("in/b", "1").start(&format!("{ddl} SELECT * FROM t"));
    assert_eq!(job.next_line(), "+I[1]");
    fs::rename(folder.write("in/.a", "2").path("in/.a"), folder.path("in/a")).unwrap();
    assert_eq!(job.next_line(), "+I[2]");
    assert_eq!(job.interrupt().stdout, [""; 0]);
}

#[test]
fn numbered_files_are_read_in_numeric_order() {
    for names in [
        &["09", "0a", "10", "1f", "a0", "ff"][..],
        &["9", "a", "f", "10", "1a"],
        &["README", "log0009.csv", "log000a.csv", "log0010.csv"],
        &["0a-9", "0a-10", "10-2", "9f-1"],
        &["data007", "data9", "data10"],
        &["2024-01-1a", "2024-01-1b", "2024-01-2", "2024-01-10"],
        &["x9y10", "x10y9"],
    ] {
        let directory = Folder::new();
        for name in names {
            directory.write(&format!("in/{name}"), name);
        }
        let rows = directory.run(&(table("t", "s STRING", "path=in format=raw") + "SELECT * FROM t")).rows();
        assert_eq!(rows, Vec::from_iter(names.iter().map(|name| format!("+I[{name}]"))));
    }
}

/// Gives the file at `path` the content `bytes`, and restores its modification time as `cp -p` would.
fn modify_file(path: &std::path::Path, bytes: &[u8], is_renamed: bool) {
    let modified = path.metadata().unwrap().modified().unwrap();
    let written_path = if is_renamed { path.with_file_name(".temporary") } else { path.to_owned() };
    fs::write(&written_path, bytes).unwrap();
    fs::File::options().write(true).open(&written_path).unwrap().set_modified(modified).unwrap();
    fs::rename(written_path, path).unwrap();
}

#[test]
fn a_file_that_changes_after_the_listing_fails_the_read() {
    // A table and a changelog have different readers.
    for (format, prefix) in [("csv", ""), ("changelog-csv", "INSERT|")] {
        let create_lines = |value: &str, count: usize| format!("{prefix}{value}\n").repeat(count);
        for (name, content, is_renamed) in [
            ("b.csv", create_lines("12345", 2), true),
            ("b.csv", create_lines("33", 1), true),
            ("b.csv", create_lines("33", 1), false),
            ("b.csv", create_lines("12345", 2), false),
            ("b.csv", create_lines("22", 2), true),
            ("a.csv", create_lines("3333333", 300_000), false),
            ("a.csv", create_lines("3333333", 300_001), false),
            ("a.csv", create_lines("1111111", 299_999) + &create_lines("3333333", 2), false),
        ] {
            let directory = Folder::new();
            directory.write("in/a.csv", create_lines("1111111", 300_000)).write("in/b.csv", create_lines("22", 1));
            let sql = table("t", "n INT", &format!("path=in format={format}")) + "SELECT * FROM t";
            let modify = || modify_file(&directory.path("in").join(name), content.as_bytes(), is_renamed);
            let outcome = directory.run_paused(&sql, false, modify);
            assert!(outcome.stdout.iter().all(|row| row == "+I[1111111]"));
            assert_eq!(outcome.status, Some(1), "{format}, {name}");
            assert!(outcome.stderr.contains(&format!("in/{name}: the file has changed")), "{}", outcome.stderr);
        }
    }
}

#[test]
fn a_parquet_file_that_is_replaced_after_the_listing_fails_the_read() {
    let directory = Folder::new();
    let create_ddl = |name| table(name, "n INT", &format!("path={name} format=parquet sink.parallelism=1"));
    let ddl = ["a", "b", "c", "t"].map(create_ddl).concat();
    let inserts =
        "INSERT INTO a SELECT * FROM TABLE(Series(200000)); INSERT INTO b VALUES (1); INSERT INTO c VALUES (2)";
    directory.run(&format!("{ddl} {inserts}")).rows();
    let read_file = |name| fs::read(&directory.files(name)[0]).unwrap();
    directory.write("t/a", read_file("a")).write("t/b", read_file("b"));
    let modify = || modify_file(&directory.path("t/b"), &read_file("c"), true);
    let outcome = directory.run_paused(&format!("{ddl} SELECT * FROM t"), false, modify);
    assert_eq!((outcome.status, outcome.stdout.len()), (Some(1), 200_000));
    assert!(outcome.stderr.contains("t/b: the file has changed"), "{}", outcome.stderr);
}

#[test]
fn an_open_file_that_is_replaced_by_a_rename_is_read_to_its_end() {
    let directory = Folder::new();
    let sql = table("t", "n INT", "path=in format=csv") + "SELECT * FROM t";
    directory.write("in", "1111111\n".repeat(200_000));
    let outcome = directory.run_paused(&sql, false, || modify_file(&directory.path("in"), b"2\n", true));
    assert!(outcome.rows() == vec!["+I[1111111]"; 200_000]);
}

#[test]
fn a_monitored_file_that_is_found_empty_is_read_once_it_has_content() {
    let directory = Folder::new();
    let ddl = table("t", "n INT", "path=in format=csv source.monitor-interval=20ms");
    let mut job = directory.write("in/a", "").write("in/b", "1").start(&format!("{ddl} SELECT * FROM t"));
    assert_eq!(job.next_line(), "+I[1]");
    modify_file(&directory.path("in/a"), b"2", true);
    assert_eq!(job.next_line(), "+I[2]");
}

fn append_to_file(path: &std::path::Path, text: &str) {
    fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn a_log_that_grows_is_read_to_the_end_of_its_last_listed_line() {
    for (format, prefix) in [("csv", ""), ("changelog-csv", "INSERT|")] {
        let (directory, lines) = (Folder::new(), format!("{prefix}1111111\n").repeat(200_000));
        directory.write("in/a", format!("{lines}{prefix}2")).write("in/b", format!("{prefix}3\n"));
        let sql = table("t", "n INT", &format!("path=in format={format}")) + "SELECT * FROM t";
        let outcome = directory.run_paused(&sql, false, || {
            append_to_file(&directory.path("in/a"), &format!("00\n{prefix}4\n"));
            append_to_file(&directory.path("in/b"), &format!("{prefix}5\n"));
        });
        assert!(outcome.stderr.contains("in/b has grown"), "{}", outcome.stderr);
        assert_eq!(outcome.rows()[199_999..], ["+I[1111111]", "+I[200]", "+I[3]"]);
    }
}

#[test]
fn a_change_of_metadata_does_not_fail_a_read() {
    for format in ["csv", "parquet"] {
        let directory = Folder::new();
        let ddl = table("t", "n INT", &format!("path=t format={format} sink.parallelism=1"));
        directory.run(&format!("{ddl} INSERT INTO t SELECT * FROM TABLE(Series(100000))")).rows();
        let content = fs::read(&directory.files("t")[0]).unwrap();
        fs::remove_dir_all(directory.path("t")).unwrap();
        directory.write("t/a", &content).write("t/b", &content);
        let outcome = directory.run_paused(&format!("{ddl} SELECT * FROM t"), false, || {
            for path in directory.files("t") {
                fs::set_permissions(&path, path.metadata().unwrap().permissions()).unwrap();
                fs::hard_link(&path, directory.path("").join(path.file_name().unwrap())).unwrap();
            }
            fs::rename(directory.path("t/a"), directory.path("rotated")).unwrap();
        });
        assert_eq!((outcome.stderr.clone(), outcome.rows().len()), (String::new(), 200_000), "{format}");
    }
}

#[test]
fn a_monitored_stream_continues_after_an_append_to_the_file_that_it_reads() {
    let directory = Folder::new();
    directory.write("in/a", "1111111\n".repeat(200_000)).write("in/b", "2\n");
    let sql = table("t", "n INT", "path=in format=csv source.monitor-interval=20ms") + "SELECT * FROM t LIMIT 200001";
    let outcome = directory.run_paused(&sql, false, || append_to_file(&directory.path("in/a"), "3\n"));
    assert_eq!(outcome.rows()[199_999..], ["+I[1111111]", "+I[2]"]);
}

#[test]
fn text_is_not_mistaken_for_a_binary_format() {
    let directory = Folder::new();
    directory.write("in/example.com.br", "a\x01b\n").write("in/hive", "Obj\x01c\n");
    let sql = table("t", "x STRING, y STRING", r"path=in format=csv csv.field-delimiter=\u0001") + "SELECT * FROM t";
    assert_eq!(directory.run(&sql).rows(), ["+I[a, b]", "+I[Obj, c]"]);
    directory.write("in/hive", "Obj\x01\x04\x16avro.schema\n").run(&sql).assert_fails_with(&["in/hive", "Avro"]);
}
