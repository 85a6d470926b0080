//! Tests that restart, purge or reconfigure a server.

use std::time::{Duration, SystemTime};

use rand::SeedableRng;
use rand::rngs::StdRng;
use udtf_tests::servers::mysql::Flavor;

use super::fixture::{COLUMNS, Database, Setting, TABLE, expect_lines, numbered_rows, own_server, wait_until};
use super::rule::{SinkKey, random_change, random_table};
use super::snapshot::Folded;

#[test]
fn the_rule_holds_across_restarts_of_either_server() {
    let (mut server, mut random, key) = (own_server(), StdRng::seed_from_u64(11), SinkKey::Word);
    let mut restarted = Database::on(&server, &(random_table(&mut random) + &key.table()));
    let mut steady = Database::new(&(random_table(&mut random) + &key.table()));
    let chunks = "'scan.incremental.snapshot.chunk.size' = '5'";
    let mut outwards = restarted.start(&key.script(&restarted, &steady, chunks, ""));
    let mut inwards = steady.start(&key.script(&steady, &restarted, chunks, ""));
    steady.expect(&mut outwards, "SELECT COUNT(*) > 1 FROM o", &["1"]);
    restarted.expect(&mut inwards, "SELECT COUNT(*) > 1 FROM o", &["1"]);
    for crashes in [true, false] {
        (0..100).for_each(|_| restarted.run(&random_change(&mut random)));
        if crashes {
            server.server.kill()
        } else {
            server.server.stop()
        }
        (0..100).for_each(|_| steady.run(&random_change(&mut random)));
        server.start();
        restarted.reconnect();
        (0..100).for_each(|_| restarted.run(&random_change(&mut random)));
        key.await_rule(&restarted, &steady, &mut outwards);
        key.await_rule(&steady, &restarted, &mut inwards);
    }
}

#[test]
fn an_idle_table_keeps_up_with_purges_and_a_purged_position_is_final() {
    let (server, key) = (own_server(), SinkKey::Id);
    let mut db =
        Database::on(&server, &format!("{TABLE} {} {} CREATE TABLE other (n INT)", numbered_rows(1), key.table()));
    let script = key.script(&db, &db, "", "");
    let rotate = |db: &mut Database| {
        db.run("INSERT INTO other VALUES (1); FLUSH BINARY LOGS; INSERT INTO other VALUES (2)");
        db.head().0
    };
    let purge = |db: &mut Database, file: &str| {
        // A file stays for as long as a replica or a crash recovery could need it.
        while db.rows("SHOW BINARY LOGS").len() > 1 {
            db.kill_connections();
            db.run(&format!("PURGE BINARY LOGS TO '{file}'; DO SLEEP(0.05)"));
        }
    };
    let mut job = db.start(&script);
    key.await_rule(&db, &db, &mut job);
    let file = rotate(&mut db);
    let checkpoint = db.folder.path().join(".udtf").read_dir().unwrap().next().unwrap().unwrap().path();
    wait_until(&mut job, || {
        String::from_utf8_lossy(&std::fs::read(&checkpoint).unwrap())
            .contains(&file)
            .then_some(())
            .ok_or("no checkpoint")
    });
    job.interrupt();
    purge(&mut db, &file);
    db.run("DELETE FROM t");
    let mut job = db.start(&script);
    key.await_rule(&db, &db, &mut job);
    job.interrupt();

    let later = rotate(&mut db);
    purge(&mut db, &later);
    db.finish(&script).assert_fails_with(&[&file, "purged", "--fresh"]);
}

#[test]
fn a_checkpoint_is_not_used_on_another_binlog() {
    let (server, key) = (own_server(), SinkKey::Id);
    let mut db = Database::on(&server, &format!("{TABLE} {} {}", numbered_rows(1), key.table()));
    let reset = if db.flavor == Flavor::MySql84 { "RESET BINARY LOGS AND GTIDS" } else { "RESET MASTER" };
    let script = key.script(&db, &db, "'scan.startup.mode' = 'earliest-offset'", "");
    db.run(&format!("{reset}; INSERT INTO t VALUES (2, 'b')"));
    let mut job = db.start(&script);
    db.expect(&mut job, "SELECT * FROM o", &["-1, foreign", "2, b"]);
    job.interrupt();
    db.kill_connections();
    db.run(&format!("DO SLEEP(1); {reset}; UPDATE t SET s = REPEAT('x', 2000)"));
    db.finish(&script).assert_fails_with(&["binlog.000001", "--fresh"]);
}

#[test]
fn startup_from_the_earliest_offset_a_time_or_a_gtid_set() {
    let server = own_server();
    let mut db = Database::on(&server, &format!("{TABLE} {} FLUSH BINARY LOGS; DO SLEEP(1)", numbered_rows(1)));
    let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() * 1000;
    db.run("INSERT INTO t VALUES (2, 'b')");
    let gtids = db.another_session().value(if db.is_mysql() {
        "SELECT @@global.gtid_executed"
    } else {
        "SELECT @@gtid_binlog_pos"
    });
    db.run("DELETE FROM t WHERE id = 1; FLUSH BINARY LOGS; INSERT INTO t VALUES (3, 'c')");
    let changes = ["+I[1, w1]", "+I[2, b]", "-D[1, w1]", "+I[3, c]"];
    for (mode, skipped) in [
        ("'earliest-offset'".to_owned(), 0),
        (format!("'timestamp', 'scan.startup.timestamp-millis' = '{millis}'"), 1),
        (format!("'specific-offset', 'scan.startup.specific-offset.gtid-set' = '{gtids}'"), 2),
    ] {
        expect_lines(&mut db.watch(COLUMNS, &format!("'scan.startup.mode' = {mode}")), &changes[skipped..]);
    }
}

#[test]
fn times_are_those_of_the_servers_zone_in_both_phases() {
    let server = own_server();
    let insert = "INSERT INTO t VALUES (1, '2024-03-01 09:00:00', '2024-03-01 09:00:00')";
    let mut db =
        Database::on(&server, &format!("CREATE TABLE t (id INT PRIMARY KEY, a TIMESTAMP NULL, b DATETIME); {insert}"));
    let columns = "a TIMESTAMP(0), b TIMESTAMP(0)";
    let row = "[2024-03-01T09:00, 2024-03-01T09:00]";
    for options in ["'server-time-zone' = 'Asia/Shanghai'", ""] {
        let mut job = db.watch(columns, options);
        expect_lines(&mut job, &[&format!("+I{row}")]);
        db.run(&format!("DELETE FROM t; {insert}"));
        expect_lines(&mut job, &[&format!("-D{row}"), &format!("+I{row}")]);
    }
    expect_lines(&mut db.watch("a TIMESTAMP_LTZ(0)", ""), &["+I[2024-03-01T01:00:00Z]"]);
    db.watch(columns, "'server-time-zone' = 'UTC'").wait().assert_fails_with(&["server-time-zone", "+08:00"]);
}

#[test]
fn wrong_settings_are_named_at_the_start() {
    let server = own_server();
    let db = Database::on(&server, TABLE);
    for (name, value) in [("binlog_format", "MIXED"), ("binlog_row_image", "MINIMAL")] {
        let _setting = Setting::new(&db, name, value);
        db.watch(COLUMNS, "").wait().assert_fails_with(&[&format!("{name}={value}")]);
    }
}

#[test]
fn compressed_changes_arrive_with_or_without_checksums() {
    let server = own_server();
    let db = Database::on(&server, &format!("{TABLE} {}", numbered_rows(1)));
    let mut job = db.watch(COLUMNS, "");
    expect_lines(&mut job, &["+I[1, w1]"]);
    let compression = match db.flavor {
        // 5.7 has no binlog compression, so only the checksums vary.
        Flavor::MySql57 => None,
        Flavor::MySql80 | Flavor::MySql84 => Some("binlog_transaction_compression"),
        Flavor::MariaDb => Some("log_bin_compress"),
    };
    let _setting = compression.map(|variable| Setting::new(&db, variable, "ON"));
    let long = "x".repeat(1024);
    for checksum in ["NONE", "CRC32"] {
        let _setting = Setting::new(&db, "binlog_checksum", checksum);
        db.another_session().run(&format!(
            "INSERT INTO t VALUES (2, '{long}'); UPDATE t SET id = 3 WHERE id = 2; DELETE FROM t WHERE id = 3"
        ));
        ["+I[2", "-D[2", "+I[3", "-D[3"]
            .iter()
            .for_each(|start| assert_eq!(job.next_line(), format!("{start}, {long}]")));
    }
    db.another_session().run(&format!("ALTER TABLE t COMMENT '{long}', DROP s"));
    job.wait().assert_fails_with(&["dropped column `s`"]);
}

/// While a server waits for a replica or its disk, a transaction is in the binlog and yet unseen by queries.
#[test]
fn a_change_that_is_logged_but_not_yet_visible_is_not_lost() {
    let server = own_server();
    let mut db = Database::on(&server, &format!("{TABLE} {}", numbered_rows(1)));
    let waits: &[_] = match db.is_mysql() {
        true => &[("sync_binlog", "1"), ("binlog_group_commit_sync_delay", "1000000")],
        false => &[
            ("rpl_semi_sync_master_timeout", "1000"),
            ("rpl_semi_sync_master_wait_point", "AFTER_SYNC"),
            ("rpl_semi_sync_master_enabled", "ON"),
        ],
    };
    let _settings: Vec<_> = waits.iter().map(|(name, value)| Setting::new(&db, name, value)).collect();
    let (mut writer, before) = (db.another_session(), db.head());
    let mut job = std::thread::scope(|scope| {
        scope.spawn(|| writer.run("UPDATE t SET s = 'late'"));
        while db.head() == before {
            std::thread::sleep(Duration::from_millis(5));
        }
        db.watch(COLUMNS, "")
    });
    let mut folded = Folded::default();
    folded.take_line(&mut job);
    assert!(folded.0.contains("1, late"), "{:?}", folded.0);
}

/// MySQL sends an `ALTER` to its readers before the catalog shows it. MariaDB has changed the table by then.
#[test]
fn an_alteration_that_is_logged_but_not_yet_visible_is_judged_by_its_result() {
    let server = own_server();
    let mut db = Database::on(&server, &format!("{TABLE} {}", numbered_rows(1)));
    let mut job = db.watch(COLUMNS, "");
    expect_lines(&mut job, &["+I[1, w1]"]);
    let _delay = db.is_mysql().then(|| Setting::new(&db, "binlog_group_commit_sync_delay", "1000000"));
    db.run("SET sql_mode = ''; ALTER TABLE t MODIFY id INT UNSIGNED; INSERT INTO t VALUES (4000000000, 'b')");
    let outcome = job.wait();
    outcome.assert_fails_with(&["changed the type of column `id`"]);
    assert_eq!(outcome.stdout, [""; 0]);
}

#[test]
fn the_first_write_after_a_quiet_spell_reconnects() {
    let (server, key) = (own_server(), SinkKey::Word);
    let mut db = Database::on(&server, &format!("{TABLE} {} {}", numbered_rows(1), key.table()));
    let setting = Setting::new(&db, "wait_timeout", "1");
    let mut job = db.start(&key.script(&db, &db, "", "'sink.max-retries' = '0', 'sink.buffer-flush.max-rows' = '1'"));
    db.expect(&mut job, "SELECT COUNT(*) FROM o", &["2"]);
    drop(setting);
    let idle =
        format!("SELECT COUNT(*) FROM information_schema.processlist WHERE user = '{}' AND command = 'Sleep'", db.name);
    db.expect(&mut job, &idle, &["0"]);
    db.run("ALTER TABLE t ADD z INT; INSERT INTO t VALUES (2, 'b', 0)");
    key.await_rule(&db, &db, &mut job);
}

#[test]
fn tls_is_used_when_offered_and_verified_on_request() {
    let mut server = own_server();
    let mut db = Database::on(&server, &format!("{TABLE} {} CREATE TABLE o LIKE t", numbered_rows(1)));
    let certificates = udtf_tests::repository().join("tests/e2e/mysql/certificates");
    let path = |name: &str| certificates.join(name).display().to_string();
    let properties = |mode: &str, authority: &str| {
        format!("'jdbc.properties.sslMode' = '{mode}', 'jdbc.properties.sslCa' = '{}'", path(authority))
    };
    // A password that the server has not cached needs its public key, or TLS.
    db.run("FLUSH PRIVILEGES");
    expect_lines(&mut db.watch(COLUMNS, "'jdbc.properties.useSSL' = 'false'"), &["+I[1, w1]"]);

    if db.flavor == Flavor::MySql57 {
        // It has no certificate here. With one, this build of 5.7 offers only TLS 1.1, which `versions` tests.
        db.watch(COLUMNS, "'jdbc.properties.sslMode' = 'REQUIRED'").wait().assert_fails_with(&["does not offer TLS"]);
        return;
    }
    server.server.stop();
    server.start_with(&[format!("--ssl-cert={}", path("server.pem")), format!("--ssl-key={}", path("server.key"))]);
    db.reconnect();
    let name = db.name.clone();
    db.run(&format!("ALTER USER {name} REQUIRE SSL"));
    let mut job =
        db.start(&format!("{} {} INSERT INTO o SELECT * FROM src", db.source(COLUMNS, ""), db.sink("o", COLUMNS, "")));
    db.expect(&mut job, "SELECT * FROM o", &["1, w1"]);
    db.watch(COLUMNS, "'jdbc.properties.useSSL' = 'false'").wait().assert_fails_with(&["Access denied"]);

    // The certificate names `localhost`, and not the address.
    let by_name = format!("{}, 'hostname' = 'localhost'", properties("VERIFY_IDENTITY", "authority.pem"));
    expect_lines(&mut db.watch(COLUMNS, &by_name), &["+I[1, w1]"]);
    expect_lines(&mut db.watch(COLUMNS, &properties("VERIFY_CA", "authority.pem")), &["+I[1, w1]"]);
    db.watch(COLUMNS, &properties("VERIFY_IDENTITY", "authority.pem"))
        .wait()
        .assert_fails_with(&["certificate", "name"]);
    db.watch(COLUMNS, &properties("VERIFY_CA", "server.pem")).wait().assert_fails_with(&["certificate"]);
    db.watch(COLUMNS, "'jdbc.properties.sslMode' = 'VERIFY_CA'").wait().assert_fails_with(&["certificate"]);
}
