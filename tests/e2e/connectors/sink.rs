//! The filesystem sink.

use std::fs;
use std::io::Write;
use std::time::{Duration, Instant};

use udtf_tests::TEST_TIMEOUT;

use super::socket::Peer;
use super::{Folder, table};

const COLUMNS: &str = "a BOOLEAN, d DOUBLE, e DECIMAL(10, 2), s STRING, b BYTES, dt DATE, tm TIME, ts TIMESTAMP(3), \
    l TIMESTAMP_LTZ(0), arr ARRAY<INT>, r ROW<n INT, s STRING>, nothing INT";

/// As Flink 2.3 writes this row.
const JSON: &str = r#"{"a":true,"d":1.0E10,"e":1E+5,"s":"x,\"é\\","b":"Qf8=","dt":"2024-01-02","tm":"03:04:00","ts":"2024-01-02 03:04:00.5","l":"1970-01-01 00:00:01Z","arr":[1,null],"r":{"n":1,"s":"q"},"nothing":null}"#;

fn only_file(folder: &Folder, name: &str) -> String {
    let [file] = &folder.files(name)[..] else { panic!("{:?}", folder.files(name)) };
    fs::read_to_string(file).unwrap()
}

#[test]
fn every_type_survives_every_format() {
    let folder = Folder::new();
    let mut sql = table("t0", COLUMNS, "path=in format=json");
    for (index, format) in ["csv", "parquet", "json"].iter().enumerate() {
        sql += &table(&format!("t{}", index + 1), COLUMNS, &format!("path={format} format={format}"));
        sql += &format!("INSERT INTO t{} SELECT * FROM t{index};", index + 1);
    }
    folder.write("in", JSON).run(&sql).rows();
    let csv =
        r#"true,1.0E10,1E+5,"x,""é\",Qf8=,2024-01-02,03:04:00,2024-01-02 03:04:00.5,1970-01-01 00:00:01Z,1;,1;q,"#;
    assert_eq!(only_file(&folder, "csv"), format!("{csv}\n"));
    assert_eq!(only_file(&folder, "json"), format!("{JSON}\n"));
}

#[test]
fn overwrite_replaces_only_the_partitions_that_it_writes() {
    let folder = Folder::new();
    let ddl = table("t", "n INT, p STRING | p", "path=out format=parquet");
    let writes =
        "INSERT INTO t VALUES (1, '../a'), (2, 'b'), (3, CAST(NULL AS STRING)); INSERT INTO t VALUES (4, '../a');
        INSERT OVERWRITE t SELECT n * 10, p FROM t WHERE p = 'b';";
    let rows = folder.run(&format!("{ddl} {writes} SELECT * FROM t")).sorted_rows();
    assert_eq!(rows, ["+I[1, ../a]", "+I[20, b]", "+I[3, null]", "+I[4, ../a]"]);
    assert_eq!(folder.files("out/p=..%2Fa").len(), 2);

    let ddl = table("t", "n INT", "path=flat format=csv");
    let writes = "INSERT INTO t VALUES (1); INSERT OVERWRITE t SELECT * FROM t WHERE n > 1;";
    assert_eq!(folder.run(&format!("{ddl} {writes} SELECT COUNT(*) FROM t")).rows(), ["+I[0]"]);
}

#[test]
fn overwrite_replaces_a_partition_however_its_folder_is_spelt() {
    let folder = Folder::new();
    for (name, n) in [("m=03/d=19783/old", "1"), ("d=2024-03-01/m=3/deeper/old", "2"), ("m=04/d=19783/old", "3")] {
        folder.write(&format!("out/{name}"), n);
    }
    let ddl = table("t", "n INT, m INT, d DATE | m, d", "path=out format=csv");
    std::os::unix::fs::symlink("nowhere", folder.path("out/m=04/d=19783/dead")).unwrap();
    folder.run(&format!("{ddl} INSERT OVERWRITE t VALUES (9, 3, DATE '2024-03-01')")).rows();
    fs::remove_file(folder.path("out/m=04/d=19783/dead")).unwrap();
    assert_eq!(folder.run(&format!("{ddl} SELECT n, m FROM t")).sorted_rows(), ["+I[3, 4]", "+I[9, 3]"]);
}

#[test]
fn a_table_reads_back_what_it_writes() {
    for options in ["csv.ignore-first-line=true csv.null-literal=a,b", "csv.null-literal=#N/A csv.allow-comments=true"]
    {
        let ddl = table("t", "n INT, s STRING", &format!("path=out format=csv {options}"));
        let sql = format!("{ddl} INSERT INTO t VALUES (CAST(NULL AS INT), 'a'), (2, 'b'); SELECT * FROM t");
        assert_eq!(Folder::new().run(&sql).sorted_rows(), ["+I[2, b]", "+I[null, a]"]);
    }
    let hidden = table("t", "n INT, _p INT | _p", "path=out format=csv") + "INSERT INTO t VALUES (1, 2)";
    Folder::new().run(&hidden).assert_fails_with(&["`_p`", "never read"]);
}

#[test]
fn files_are_taken_back_if_one_cannot_be_published() {
    let (folder, ddl) = (Folder::new(), table("t", "n INT, p STRING | p", "path=out format=csv"));
    let rows = "SELECT n, IF(n = 30, REPEAT('x', 300), CAST(n AS STRING)) FROM TABLE(Series(60))";
    folder.run(&format!("{ddl} INSERT INTO t {rows}")).assert_fails_with(&["p=xxx"]);
    assert!(folder.files("out").is_empty(), "{:?}", folder.files("out"));
}

#[test]
fn a_failed_job_changes_nothing() {
    let folder = Folder::new();
    folder.write("in", "1\n".repeat(300_000) + "x\n").write("out/old", "7\n");
    let ddl = table("s", "n INT", "path=in format=csv")
        + &table("t", "n INT", "path=out format=csv sink.rolling-policy.file-size=1kb");
    folder.run(&format!("{ddl} INSERT OVERWRITE t SELECT * FROM s")).assert_fails_with(&["line 300001"]);
    assert_eq!(only_file(&folder, "out"), "7\n");
}

#[test]
fn what_cannot_be_written_is_refused() {
    let folder = Folder::new();
    folder.write("file", "");
    let changes = table("c", "n INT", "path=file format=debezium-json");
    let insert =
        |options, query| folder.run(&format!("{changes} {} INSERT INTO t {query}", table("t", "n INT", options)));
    insert("path=file format=csv", "VALUES (1)").assert_fails_with(&["it is a file"]);
    insert("path=out format=csv", "SELECT * FROM c").assert_fails_with(&["only takes inserts"]);
    insert("path=out format=canal-json", "VALUES (1)").assert_fails_with(&["not written"]);
}

#[test]
fn a_stream_publishes_by_the_clock_and_when_it_is_stopped() {
    for interval in ["10ms", "1h"] {
        let (folder, peer) = (Folder::new(), Peer::new());
        let sink =
            table("o", "s STRING", &format!("path=out format=json sink.rolling-policy.rollover-interval={interval}"));
        let mut job = folder.start(&format!(
            "{} {sink} CREATE TABLE p (s STRING) WITH ('connector' = 'print');
            EXECUTE STATEMENT SET BEGIN INSERT INTO o SELECT * FROM t; INSERT INTO p SELECT * FROM t; END;",
            peer.table("s STRING", "format=raw")
        ));
        let mut connection = peer.accept();
        connection.write_all(b"a\n").unwrap();
        assert_eq!(job.next_line(), "+I[a]");
        let is_published = || fs::read_dir(folder.path("out")).unwrap().flatten().any(|entry| entry.path().is_file());
        let began = Instant::now();
        while interval == "10ms" && !is_published() && began.elapsed() < TEST_TIMEOUT {
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(is_published(), interval == "10ms");
        job.interrupt();
        assert!(is_published());
        assert_eq!(only_file(&folder, "out"), "{\"s\":\"a\"}\n");
    }
}

#[test]
fn a_statement_set_that_cannot_be_published_changes_no_sink() {
    let directory = Folder::new();
    let ddl = table("a", "n INT", "path=a format=csv") + &table("b", "n INT, p STRING | p", "path=new/b format=csv");
    let inserts = "INSERT OVERWRITE a VALUES (1); INSERT INTO b VALUES (2, 'x'), (3, REPEAT('x', 300));";
    let sql = format!("{ddl} EXECUTE STATEMENT SET BEGIN {inserts} END");
    directory.write("a/old", "7\n").run(&sql).assert_fails_with(&["p=xxx"]);
    assert_eq!(only_file(&directory, "a"), "7\n");
    assert!(!directory.path("new").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn old_files_are_restored_if_one_cannot_be_removed() {
    let directory = Folder::new();
    // This path is within PATH_MAX, and would not be inside the staging directory.
    let length = 4090 - directory.path("b/").as_os_str().len();
    let long_name: String =
        (1..=length).map(|index| if index % 200 == 1 && index > 1 && index < length { '/' } else { 'x' }).collect();
    directory.write("a/old", "7\n").write("b/old", "8\n").write(&format!("b/{long_name}"), "9\n");
    let list_files = || std::collections::BTreeSet::from_iter(directory.files(""));
    let old_files = list_files();
    let ddl =
        ["a", "b"].map(|name| table(name, "n INT", &format!("path={} format=csv", directory.path(name).display())));
    let inserts = "EXECUTE STATEMENT SET BEGIN INSERT OVERWRITE a VALUES (1); INSERT OVERWRITE b VALUES (2); END";
    directory.run(&(ddl.concat() + inserts)).assert_fails_with(&["File name too long"]);
    assert_eq!(list_files(), old_files);
    assert_eq!(only_file(&directory, "a"), "7\n");
}

#[test]
fn an_overwrite_removes_no_rows_that_its_own_job_writes() {
    let ddl = table("t", "n INT", "path=out format=csv");
    let inserts = "INSERT INTO t VALUES (1); INSERT OVERWRITE t VALUES (2); INSERT OVERWRITE t VALUES (3);";
    let sql = format!("{ddl} EXECUTE STATEMENT SET BEGIN {inserts} END; SELECT * FROM t");
    assert_eq!(Folder::new().write("out/old", "7\n").run(&sql).sorted_rows(), ["+I[1]", "+I[2]", "+I[3]"]);
}

#[test]
fn an_overwrite_keeps_the_files_that_the_pattern_excludes() {
    let directory = Folder::new();
    directory.write("out/sub/old.csv", "7\n").write("out/notes.txt", "text");
    let ddl = table("t", "n INT", "path=out format=csv source.path.regex-pattern=.*csv");
    assert_eq!(directory.run(&format!("{ddl} INSERT OVERWRITE t VALUES (1); SELECT * FROM t")).rows(), ["+I[1]"]);
    assert!(directory.path("out/notes.txt").exists() && !directory.path("out/sub").exists());
}

#[test]
#[cfg(unix)]
fn an_overwrite_removes_a_link_to_files_that_the_pattern_selects() {
    let directory = Folder::new();
    directory.write("old/a.csv", "7\n").write("notes/a.txt", "text").write("out/b.csv", "8\n");
    for name in ["old", "notes"] {
        std::os::unix::fs::symlink(directory.path(name), directory.path("out").join(name)).unwrap();
    }
    let ddl = table("t", "n INT", "path=out format=csv source.path.regex-pattern=.*csv");
    assert_eq!(directory.run(&format!("{ddl} INSERT OVERWRITE t VALUES (1); SELECT * FROM t")).rows(), ["+I[1]"]);
    assert!(directory.path("old/a.csv").exists() && directory.path("out/notes/a.txt").exists());
}

#[test]
fn an_overwrite_replaces_its_own_files_even_if_the_pattern_excludes_them() {
    let ddl = table("t", "n INT", "path=out format=csv source.path.regex-pattern=.*/data-.*")
        + &table("j", "n INT", "path=out format=json source.path.regex-pattern=.*json")
        + &table("c", "n INT", "path=out format=csv source.path.regex-pattern=.*csv");
    let inserts = "INSERT INTO j VALUES (9); INSERT OVERWRITE t VALUES (1); INSERT OVERWRITE t VALUES (2);";
    let rows = Folder::new().run(&format!("{ddl} {inserts} SELECT * FROM c; SELECT * FROM j")).rows();
    assert_eq!(rows, ["+I[2]", "+I[9]"]);
}

#[test]
fn a_damaged_manifest_is_an_error_with_a_remedy() {
    let sql = table("t", "n INT", "path=t format=csv") + "SELECT * FROM t";
    let outcome = Folder::new().write("t/.udtf-commit-1", "").write("t/a", "1").run(&sql);
    outcome.assert_fails_with(&[".udtf-commit-1 is damaged", "delete the manifest"]);
}

#[test]
fn a_directory_that_has_not_changed_recently_is_also_read_without_the_files_of_its_manifest() {
    let directory = Folder::new();
    directory.write("t/.udtf-commit-1", r#"[{"name":"a"}]"#).write("t/a", "1").write("t/b", "2");
    std::fs::File::open(directory.path("t")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(directory.run(&(table("t", "n INT", "path=t format=csv") + "SELECT * FROM t")).rows(), ["+I[2]"]);
}

#[test]
fn the_manifest_of_a_killed_job_excludes_its_files_but_not_later_ones() {
    let directory = Folder::new();
    let manifest = r#"[{"name":"a"},{"name":"link"},{"name":"b","modified_millis":1000}]"#;
    directory.write("t/.udtf-commit-1", manifest).write("t/a", "1").write("t/b", "2").write("t/link/c", "3");
    assert_eq!(directory.run(&(table("t", "n INT", "path=t format=csv") + "SELECT * FROM t")).rows(), ["+I[2]"]);
}

#[test]
fn an_interrupt_that_skips_a_later_statement_is_a_failure() {
    let (directory, peer) = (Folder::new(), Peer::new());
    let ddl = peer.table("n INT", "format=csv") + &table("o", "n INT", "path=out format=csv");
    let mut job =
        directory.start(&format!("SET 'table.dml-sync' = 'true'; {ddl} SELECT * FROM t; INSERT INTO o VALUES (1)"));
    let mut connection = peer.accept();
    connection.write_all(b"1\n").unwrap();
    assert_eq!(job.next_line(), "+I[1]");
    job.interrupt().assert_fails_with(&["interrupted before all statements"]);
    assert!(!directory.path("out").exists());
}
