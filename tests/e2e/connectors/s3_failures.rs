//! Stores that lack features, refuse requests or change while they are read.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::s3::run;
use super::s3_mock::{LARGE_SUFFIX, MockStore, Objects};
use super::table;

#[test]
fn a_store_without_delete_objects_is_written_and_overwritten() {
    let store = MockStore::start(&[("t/p=a/old", "7\n"), ("t/p=a/_logs//1", "x"), ("t/p=b/old", "8\n")]);
    let ddl = table("t", "n INT, p STRING | p", &(store.get_options("t") + " format=csv"));
    let sql = format!("{ddl} INSERT INTO t VALUES (1, 'b'); INSERT OVERWRITE t VALUES (2, 'a'); SELECT * FROM t");
    let outcome = run(&sql, &[]);
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.sorted_rows(), ["+I[1, b]", "+I[2, a]", "+I[8, b]"]);
    assert_eq!(store.get_objects().len(), 4, "{:?}", store.get_objects().keys());
}

#[test]
fn one_object_is_read_without_permission_to_list() {
    let store = MockStore::start(&[("t/a.csv", "1\n")]);
    store.set_hook(|request, _| request.key.is_empty().then_some(403));
    let select =
        |path| run(&(table("t", "n INT", &(store.get_options(path) + " format=csv")) + "SELECT * FROM t"), &[]);
    assert_eq!(select("t/a.csv").rows(), ["+I[1]"]);
    select("t").assert_fails_with(&["cannot list s3://lake/t", "403"]);
}

#[test]
fn an_unusual_key_fails_a_read_only_if_it_is_in_the_table() {
    let hidden = [("t/_logs//1", "x"), ("t/.tmp/../2", "x"), ("t//_3", "x"), ("t/p/", ""), ("t/a", "1\n")];
    let select = |objects: &[(&str, &str)]| {
        let options = MockStore::start(objects).get_options("t") + " format=csv";
        run(&(table("t", "n INT", &options) + "SELECT * FROM t"), &[])
    };
    assert_eq!(select(&hidden).rows(), ["+I[1]"]);
    select(&[("t/p//b", "2\n")]).assert_fails_with(&["t/p//b"]);
}

#[test]
fn an_object_that_is_replaced_before_any_request_fails_the_read() {
    for (format, honours_if_match) in [("csv", true), ("csv", false), ("parquet", true), ("parquet", false)] {
        let store = MockStore::start(&[]);
        let create_ddl = |name| table(name, "n INT", &format!("{} format={format}", store.get_options(name)));
        let ddl = create_ddl("a") + &create_ddl("b");
        run(&format!("{ddl} INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)"), &[]).rows();
        let objects = store.get_objects();
        let [original, replacement] = &objects.values().collect::<Vec<_>>()[..] else { panic!("{objects:?}") };
        assert_eq!(original.len(), replacement.len());
        for replaced_at in 1.. {
            store.set_objects(objects.clone());
            let (replacement, mut get_count) = (replacement.to_vec(), 0);
            store.set_hook(move |request, objects| {
                request.headers.retain(|name, _| honours_if_match || name != "if-match");
                get_count += usize::from(!request.key.is_empty());
                if get_count == replaced_at {
                    objects.insert(request.key.clone(), replacement.clone());
                }
                None
            });
            let outcome = run(&format!("{ddl} SELECT * FROM a"), &[]);
            if store.get_objects() == objects {
                assert!(replaced_at > 1);
                assert_eq!(outcome.rows(), ["+I[1]"]);
                break;
            }
            outcome.assert_fails_with(&["s3://lake/a/part-", "changed since it was listed"]);
        }
    }
}

const OLD_OBJECTS: [(&str, &str); 3] = [("a/1", "1\n"), ("a/2", "2\n"), ("b/1", "3\n")];
const STATEMENT_SET: &str =
    "EXECUTE STATEMENT SET BEGIN INSERT OVERWRITE a VALUES (10); INSERT OVERWRITE b VALUES (20); END;";
const SELECT_SUMS: &str = "SELECT SUM(n) FROM a; SELECT SUM(n) FROM b";

fn create_tables(store: &MockStore) -> String {
    ["a", "b"].map(|name| table(name, "n INT", &(store.get_options(name) + " format=csv"))).concat()
}

#[test]
fn a_statement_set_is_all_or_nothing_whichever_request_fails() {
    let mut rollback_count = 0;
    for failing_index in 0.. {
        let store = MockStore::start(&OLD_OBJECTS);
        let (ddl, old_objects) = (create_tables(&store), store.get_objects());
        let request_count = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&request_count);
        store.set_hook(move |_, _| (counter.fetch_add(1, Ordering::Relaxed) == failing_index).then_some(403));
        let outcome = run(&format!("{ddl} {STATEMENT_SET}"), &[]);
        store.set_hook(|_, _| None);
        if outcome.status == Some(0) {
            assert_eq!(run(&format!("{ddl} {SELECT_SUMS}"), &[]).rows(), ["+I[10]", "+I[20]"]);
            if request_count.load(Ordering::Relaxed) <= failing_index {
                break;
            }
        } else {
            outcome.assert_fails_with(&["403"]);
            // A request that was in flight when the job failed may still create an object in the staging directory.
            let mut objects = store.get_objects();
            objects.retain(|key, _| failing_index > 1 || !key.contains(".staging-"));
            assert_eq!(objects, old_objects, "request {failing_index}: {}", outcome.stderr);
            rollback_count += 1;
        }
    }
    assert!(rollback_count >= 15, "only {rollback_count} requests could fail the job");
}

#[test]
fn a_store_that_refuses_deletions_gets_no_published_file() {
    let store = MockStore::start(&[]);
    store.set_hook(|request, _| (request.method == "DELETE").then_some(403));
    run(&(create_tables(&store) + "INSERT INTO a VALUES (1)"), &[]).assert_fails_with(&["DELETE", "403"]);
    assert!(store.get_objects().keys().all(|key| key.starts_with("a/.staging-")), "{:?}", store.get_objects());
}

#[test]
fn a_reader_sees_the_old_or_the_new_rows_at_every_step_of_a_commit() {
    let store = MockStore::start(&OLD_OBJECTS);
    let (ddl, snapshots) = (create_tables(&store), Arc::new(Mutex::new(Vec::<Objects>::new())));
    let recorded = Arc::clone(&snapshots);
    store.set_hook(move |_, objects| {
        recorded.lock().unwrap().push(objects.clone());
        None
    });
    run(&format!("{ddl} {STATEMENT_SET}"), &[]).rows();
    store.set_hook(|_, _| None);
    let mut snapshots = std::mem::take(&mut *snapshots.lock().unwrap());
    snapshots.dedup();
    let select_sums = |objects| {
        store.set_objects(objects);
        run(&format!("{ddl} {SELECT_SUMS}"), &[]).rows().concat()
    };
    let mut results: Vec<String> = snapshots.into_iter().map(select_sums).collect();
    results.dedup();
    assert_eq!(results, ["+I[3]+I[3]", "+I[10]+I[3]", "+I[10]+I[20]"]);
}

#[test]
fn an_overwrite_copies_no_large_object_and_needs_no_copy_of_a_small_one() {
    let store = MockStore::start(&[("a/archived", "1\n"), (&format!("a/old{LARGE_SUFFIX}"), "2\n")]);
    let copy_sources = Arc::new(Mutex::new(Vec::new()));
    let recorded = Arc::clone(&copy_sources);
    store.set_hook(move |request, _| {
        let source = request.headers.get("x-amz-copy-source")?;
        recorded.lock().unwrap().push(source.clone());
        source.ends_with("archived").then_some(403)
    });
    let outcome = run(&(create_tables(&store) + "INSERT OVERWRITE a VALUES (10)"), &[]);
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""));
    assert_eq!(Vec::from_iter(store.get_objects().into_values()), [b"10\n"]);
    assert!(!copy_sources.lock().unwrap().iter().any(|source| source.ends_with(LARGE_SUFFIX)));
}

#[test]
fn a_commit_between_two_requests_of_a_listing_is_read_whole_or_not_at_all() {
    let keys = ["a", "b", "c", "d", "e"].map(|partition| format!("t/p={partition}/old"));
    for (mode, new_sum) in [("INTO", "+I[25]"), ("OVERWRITE", "+I[23]")] {
        let store = MockStore::start(&keys.each_ref().map(|key| (key.as_str(), "1\n")));
        let ddl = table("t", "n INT, p STRING | p", &(store.get_options("t") + " format=csv"));
        let old_objects = store.get_objects();
        run(&format!("{ddl} INSERT {mode} t VALUES (10, 'a'), (10, 'e')"), &[]).rows();
        let new_objects = store.get_objects();
        // Each listing takes two requests, and another one for the manifests.
        for commit_index in 0..5 {
            store.set_objects(old_objects.clone());
            let (new_objects, mut indices) = (new_objects.clone(), 0..);
            store.set_hook(move |_, objects| {
                if indices.next() == Some(commit_index) {
                    objects.clone_from(&new_objects);
                }
                None
            });
            let rows = run(&format!("{ddl} SELECT SUM(n) FROM t"), &[]).rows();
            assert!(rows == ["+I[5]"] || rows == [new_sum], "{mode} before request {commit_index}: {rows:?}");
        }
    }
}

#[test]
fn a_table_is_read_while_other_jobs_commit_during_every_listing() {
    let store = MockStore::start(&[]);
    let mut job_indices = 0_u32..;
    store.set_hook(move |request, objects| {
        if request.key.is_empty() {
            let writer_id = format!("{:08x}-0000-4000-8000-000000000000", job_indices.next()?);
            objects.insert(format!("a/x/part-0-{writer_id}-0.csv"), "1\n".into());
            objects.insert(format!("a/y/part-0-{writer_id}-1.csv"), "-1\n".into());
        }
        None
    });
    assert_eq!(run(&(create_tables(&store) + "SELECT SUM(n) FROM a"), &[]).rows(), ["+I[0]"]);
}
