//! Tables with more partitions than a writer has open files.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use udtf_tests::script;

use super::s3_mock::MockStore;
use super::socket::Peer;
use super::{Folder, s3, table};

/// Runs `sql` with few file descriptors. Returns its first row, and its peak memory in kB.
#[cfg(target_os = "linux")]
fn measure_peak_memory(directory: &Folder, sql: &str) -> (String, u64) {
    // The last query keeps the process alive, so that its peak memory can be read.
    let udtf = script(&format!("{sql}; SELECT * FROM TABLE(Endless(1))"));
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -n 64 && exec \"$@\"", "sh"]).arg(udtf.get_program()).args(udtf.get_args());
    let mut child = command.current_dir(directory.path("")).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let (row, status) = (lines.next(), fs::read_to_string(format!("/proc/{}/status", child.id())));
    drop(lines);
    assert!(child.wait().unwrap().success());
    let peak_kb = status.unwrap().split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    (row.unwrap().unwrap(), peak_kb)
}

#[test]
#[cfg(target_os = "linux")]
fn memory_and_file_descriptors_do_not_grow_with_partitions() {
    let columns: String = (1..=20).map(|index| format!("c{index} INT, ")).collect();
    for (format, partition_count) in [("parquet", 365), ("parquet", 1000), ("csv", 5000)] {
        let directory = Folder::new();
        let ddl = table("t", &format!("{columns} p INT | p"), &format!("path=out format={format}"));
        let insert =
            format!("INSERT INTO t SELECT {} n % {partition_count} FROM TABLE(Series(20000))", "n, ".repeat(20));
        let query = "SELECT COUNT(DISTINCT p), COUNT(*), SUM(c20) FROM t";
        let sql = format!("SET 'parallelism.default' = '2'; {ddl} {insert}; {query}");
        let (totals, peak_kb) = measure_peak_memory(&directory, &sql);
        assert_eq!(totals, format!("+I[{partition_count}, 20000, 200010000]"));
        assert!(peak_kb < 300_000, "{format}, {partition_count} partitions: {peak_kb} kB");
        assert!(directory.files("out").len() <= 2 * partition_count);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn sixteen_writers_share_the_memory_for_partitions() {
    let directory = Folder::new();
    // Each writer needs 4 MiB of input.
    directory.write("in", String::from_iter((1..=20000).map(|n| format!("{n},{}\n", "x".repeat(3400)))));
    let columns: String = (1..=20).map(|index| format!("c{index} INT, ")).collect();
    let ddl = table("s", "n INT, padding STRING", "path=in format=csv")
        + &table("t", &format!("{columns} p INT | p"), "path=out format=parquet");
    let insert = format!("INSERT INTO t SELECT {} n % 10 FROM s", "n, ".repeat(20));
    let sql = format!("SET 'parallelism.default' = '16'; {ddl} {insert}; SELECT SUM(c20) FROM t");
    let (sum, peak_kb) = measure_peak_memory(&directory, &sql);
    assert_eq!((sum.as_str(), directory.files("out").len()), ("+I[200010000]", 160));
    assert!(peak_kb < 300_000, "{peak_kb} kB");
}

#[test]
fn rows_that_are_spilled_to_disk_keep_their_values_and_order() {
    let directory = Folder::new();
    let columns = "n INT, s STRING, m MAP<STRING, ARRAY<INT>>, r ROW<d DOUBLE, t TIMESTAMP(0)>, p INT | p";
    let ddl = table("t", columns, "path=out format=parquet sink.parallelism=1");
    // 40 MB of strings make several runs.
    let values = "n, REPEAT(CAST(n % 10 AS STRING), 2000), MAP['k', ARRAY[n, NULLIF(n, n)]],
        CASE WHEN n % 2 = 0 THEN ROW(CAST(n AS DOUBLE), TIMESTAMP '2024-03-01 01:02:03') END, n % 101";
    let query = "SELECT n, CHAR_LENGTH(s), RIGHT(s, 2), m, r FROM t WHERE p = ";
    let queries: String = (0..101).step_by(10).map(|partition| format!("{query} {partition};")).collect();
    let sql = format!(
        "SET 'parallelism.default' = '1'; {ddl} INSERT INTO t SELECT {values} FROM TABLE(Series(20000)); {queries}"
    );
    let numbers = (0..101).step_by(10).flat_map(|partition| (1..=20000).filter(move |n| n % 101 == partition));
    let expected = numbers.map(|n| {
        let row = if n % 2 == 0 { format!("+I[{n}.0, 2024-03-01T01:02:03]") } else { "null".to_owned() };
        format!("+I[{n}, 2000, {0}{0}, {{k=[{n}, null]}}, {row}]", n % 10)
    });
    assert_eq!(directory.run(&sql).rows(), expected.collect::<Vec<_>>());
    assert_eq!(directory.files("out").len(), 101);
}

#[test]
fn input_that_is_sorted_by_partition_needs_no_temporary_file() {
    let (store, directory) = (MockStore::start(&[]), Folder::new());
    // Each file gives one batch of 4 MB. The partitions beyond the 4 open objects would exceed the spill buffer.
    for partition in 0..10 {
        directory.write(&format!("in/{partition}"), partition.to_string());
    }
    let ddl = table("s", "p INT", &format!("path={} format=csv", directory.path("in").display()))
        + &table("t", "s STRING, p INT | p", &(store.get_options("t") + " format=raw"));
    let insert = "INSERT INTO t SELECT REPEAT(CAST(p AS STRING), 4000000), p FROM s";
    let missing_directory = directory.path("missing");
    let environment = [("TMPDIR", missing_directory.to_str().unwrap())];
    s3::run(&format!("SET 'parallelism.default' = '1'; {ddl} {insert}"), &environment).rows();
    assert_eq!(Vec::from_iter(store.get_objects().values().map(Vec::len)), [4_000_001; 10]);
}

#[test]
fn a_bucket_gets_one_object_for_each_partition() {
    let store = MockStore::start(&[]);
    let ddl = table("t", "n INT, p INT | p", &(store.get_options("t") + " format=json sink.parallelism=1"));
    let sql = format!("{ddl} INSERT INTO t SELECT n, n % 20 FROM TABLE(Series(20000)); SELECT SUM(n), COUNT(*) FROM t");
    assert_eq!(s3::run(&sql, &[]).rows(), ["+I[200010000, 20000]"]);
    assert_eq!(store.get_objects().len(), 20);
}

#[test]
fn a_stream_publishes_its_spilled_partitions() {
    for rollover_interval in ["10ms", "1h"] {
        let (directory, peer) = (Folder::new(), Peer::new());
        let options = format!("path=out format=parquet sink.rolling-policy.rollover-interval={rollover_interval}");
        let ddl = table("o", "n INT, p INT | p", &options);
        let mut job = directory.start(&format!(
            "{} {ddl} INSERT INTO o SELECT n, n FROM t, LATERAL TABLE(Series(row_count)); SELECT * FROM t",
            peer.table("row_count INT", "format=csv")
        ));
        let mut connection = peer.accept();
        connection.write_all(b"300\n").unwrap();
        assert_eq!(job.next_line(), "+I[300]");
        let count_published =
            || directory.files("out").iter().filter(|path| path.to_string_lossy().contains("/p=")).count();
        let start = std::time::Instant::now();
        while rollover_interval == "10ms" && count_published() < 300 {
            assert!(start.elapsed() < udtf_tests::TEST_TIMEOUT, "{} files", count_published());
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        job.interrupt().rows();
        assert_eq!(directory.run(&format!("{ddl} SELECT COUNT(*), SUM(n) FROM o")).rows(), ["+I[300, 45150]"]);
    }
}
