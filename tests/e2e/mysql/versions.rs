//! Behavior that depends on the server's product, version or platform.

use std::io::{Read, Write};
use std::net::TcpListener;

use udtf_tests::servers::mysql::{Flavor, MySql};

use super::fixture::{COLUMNS, Database, JOB_PASSWORD, Setting, TABLE, expect_lines, numbered_rows, own_server};

#[test]
fn a_json_row_from_the_snapshot_is_retracted_from_upsert_state() {
    let mut db = Database::new(
        r#"CREATE TABLE t (id INT PRIMARY KEY, s JSON); INSERT INTO t VALUES (1, '{"price": 10.0}');
           CREATE TABLE o (id INT, s VARCHAR(50) PRIMARY KEY)"#,
    );
    let sink = db.sink("o", "id INT, s STRING, PRIMARY KEY (s) NOT ENFORCED", "");
    let mut job = db.start(&format!("{} {sink} INSERT INTO o SELECT * FROM src", db.source(COLUMNS, "")));
    let expected = db.rows("SELECT * FROM t");
    db.expect(&mut job, "SELECT * FROM o", &expected);
    db.run("DELETE FROM t");
    db.expect(&mut job, "SELECT * FROM o", &[""; 0]);
}

#[test]
fn generated_and_padded_values_are_the_same_in_both_phases() {
    let insert = "INSERT INTO t (id, c) VALUES (1, 'a ')";
    let mut db = Database::new(&format!(
        "SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH';
         CREATE TABLE t (id INT PRIMARY KEY, v INT AS (id + 1) VIRTUAL, c CHAR(4), s INT AS (id + 2) STORED); {insert}"
    ));
    let mut job = db.watch("v INT, c STRING, s INT", "");
    expect_lines(&mut job, &["+I[2, a, 3]"]);
    db.run(&format!("UPDATE t SET c = 'b'; DELETE FROM t; {insert}"));
    expect_lines(&mut job, &["-U[2, a, 3]", "+U[2, b, 3]", "-D[2, b, 3]", "+I[2, a, 3]"]);
    if db.flavor == Flavor::MariaDb {
        db.run("ALTER TABLE t ADD y YEAR(2)");
        db.watch("y INT", "").wait().assert_fails_with(&["year(2)", "not supported"]);
    }
}

#[test]
fn a_hidden_primary_key_is_read() {
    let server = own_server();
    let mut db = Database::on(&server, "");
    let _setting =
        db.is_mysql_8().then(|| Setting::new(&db, "show_gipk_in_create_table_and_information_schema", "OFF"));
    let create_table = match db.flavor {
        Flavor::MySql80 | Flavor::MySql84 => "SET sql_generate_invisible_primary_key = ON; CREATE TABLE t (s TEXT)",
        Flavor::MariaDb => "CREATE TABLE t (id INT AUTO_INCREMENT INVISIBLE PRIMARY KEY, s TEXT)",
        Flavor::MySql57 => "CREATE TABLE t (id SERIAL PRIMARY KEY, s TEXT)",
    };
    db.run(create_table);
    db.run("INSERT INTO t (s) VALUES ('a'), ('a')");
    let mut job = db.watch("s STRING", "'scan.incremental.snapshot.chunk.size' = '1'");
    expect_lines(&mut job, &["+I[a]", "+I[a]"]);
    db.run("UPDATE t SET s = 'b' LIMIT 1");
    expect_lines(&mut job, &["-U[a]", "+U[b]"]);
}

#[test]
fn an_authentication_plugin_works_or_is_named() {
    let mut db = Database::new(&format!("{TABLE} {}", numbered_rows(1)));
    let name = db.name.clone();
    let long_password = "x".repeat(250);
    db.run(&format!("ALTER USER {name} IDENTIFIED BY '{long_password}'"));
    let mut job = db.watch(COLUMNS, &format!("'password' = '{long_password}', 'jdbc.properties.sslMode' = 'DISABLED'"));
    if db.is_mysql_8() {
        let outcome = job.wait();
        outcome.assert_fails_with(&["213 bytes", "TLS"]);
        assert!(!outcome.stderr.contains("panic"), "{}", outcome.stderr);
    } else {
        expect_lines(&mut job, &["+I[1, w1]"]);
    }
    if db.is_mysql() {
        db.run(&format!("ALTER USER {name} IDENTIFIED WITH sha256_password BY '{JOB_PASSWORD}'"));
        db.watch(COLUMNS, "").wait().assert_fails_with(&[
            "`sha256_password`",
            "not supported",
            "caching_sha2_password",
        ]);
    } else {
        db.run("INSTALL SONAME 'auth_ed25519'");
        db.run(&format!("ALTER USER {name} IDENTIFIED VIA ed25519 USING PASSWORD('{JOB_PASSWORD}')"));
        expect_lines(&mut db.watch(COLUMNS, ""), &["+I[1, w1]"]);
        db.watch(COLUMNS, "'password' = 'wrong'").wait().assert_fails_with(&["Access denied"]);
    }
}

/// `parsec` needs MariaDB 11.6, so a mock sends its handshake.
#[test]
fn parsec_with_an_empty_password_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        // The version, the connection id, 8 bytes of the nonce, the capabilities and status, and 12 more bytes.
        let greeting = [
            &b"\x0a11.8.2-MariaDB\0\x01\0\0\0abcdefgh\0\x01\x82\x2d\x02\0\x08\0\x15"[..],
            &[0; 10],
            b"123456789012\0mysql_native_password\0",
        ];
        let auth_switch = [&b"\xfeparsec\0"[..], &[7; 32]];
        let salt = [&b"\x01P\0"[..], &[7; 18]];
        let (mut stream, _) = listener.accept().unwrap();
        for (sequence_id, payload) in [(0, greeting.concat()), (2, auth_switch.concat()), (4, salt.concat())] {
            stream
                .write_all(&[&[u8::try_from(payload.len()).unwrap(), 0, 0, sequence_id], &payload[..]].concat())
                .unwrap();
            let mut header = [0; 4];
            if stream.read_exact(&mut header).is_ok() {
                stream.read_exact(&mut vec![0; u16::from_le_bytes([header[0], header[1]]).into()]).unwrap();
            }
        }
    });
    let outcome = udtf_tests::run(&format!(
        "CREATE TABLE o (id INT) WITH ('connector' = 'jdbc', 'table-name' = 'o', 'username' = 'u', 'password' = '',
         'url' = 'jdbc:mysql://127.0.0.1:{port}/db?sslMode=DISABLED'); INSERT INTO o VALUES (1)"
    ));
    outcome.assert_fails_with(&["password is empty", "`parsec`"]);
    assert!(!outcome.stderr.contains("panic"), "{}", outcome.stderr);
}

#[test]
fn a_server_without_ecdhe_is_named_and_never_downgraded() {
    let mut server = own_server();
    let db = Database::on(&server, &format!("{TABLE} {} CREATE TABLE o LIKE t", numbered_rows(1)));
    let certificates = udtf_tests::repository().join("tests/e2e/mysql/certificates");
    let mut options = vec![
        format!("--ssl-cert={}", certificates.join("server.pem").display()),
        format!("--ssl-key={}", certificates.join("server.key").display()),
    ];
    let restrictions: &[&str] = match db.flavor {
        // This build of 5.7 has neither TLS 1.2 nor ECDHE.
        Flavor::MySql57 => &[],
        Flavor::MySql80 | Flavor::MySql84 => &["--tls-version=TLSv1.2", "--ssl-cipher=DHE-RSA-AES128-GCM-SHA256"],
        Flavor::MariaDb => &["--tls-version=TLSv1.2", "--ssl-cipher=AES128-GCM-SHA256"],
    };
    options.extend(restrictions.iter().map(|&option| option.to_owned()));
    server.server.stop();
    server.start_with(&options);
    let insert = format!("{} INSERT INTO o VALUES (1, 'a')", db.sink("o", COLUMNS, ""));
    let refusals = [db.watch(COLUMNS, "").wait(), db.finish(&insert)];
    let unencrypted =
        db.watch(COLUMNS, "'jdbc.properties.sslMode' = 'DISABLED', 'scan.startup.mode' = 'snapshot'").wait();
    server.server.stop();
    server.start();
    refusals.iter().for_each(|outcome| outcome.assert_fails_with(&["TLS handshake", "ECDHE", "sslMode=DISABLED"]));
    assert_eq!(unencrypted.rows(), ["+I[1, w1]"]);
}

#[test]
fn the_system_time_zone_is_identified_or_refused() {
    let mut server = MySql::initialize(udtf_tests::servers::free_port(), MySql::SMALL);
    server.system_time_zone = Some("America/New_York".to_owned());
    server.start();
    // Winter, summer, both sides of a transition, and a date that was in winter before the rules of 2007.
    let local_times = [
        "2006-03-20 09:00:00",
        "2024-01-15 09:00:00",
        "2024-03-10 01:59:59",
        "2024-03-10 03:00:00",
        "2024-07-15 09:00:00",
    ];
    let insert = format!("INSERT INTO t (ts) VALUES ('{}')", local_times.join("'), ('"));
    let mut db = Database::on(&server, &format!("CREATE TABLE t (id SERIAL PRIMARY KEY, ts TIMESTAMP NULL); {insert}"));
    assert_eq!(db.value("SELECT UNIX_TIMESTAMP('1970-01-01 00:00:00')"), "18000", "the system lacks tzdata");
    let mut job = db.watch("ts STRING", "");
    for kind in ["+I", "-D"] {
        local_times.iter().for_each(|time| assert_eq!(job.next_line(), format!("{kind}[{time}]")));
        db.run("DELETE FROM t");
    }
    drop(job);

    server.server.stop();
    server.system_time_zone = Some("AAA3BBB,M2.1.0,M8.1.0".to_owned());
    server.start();
    let snapshot = "'scan.startup.mode' = 'snapshot'";
    db.watch("ts TIMESTAMP(0)", snapshot).wait().assert_fails_with(&["time_zone=SYSTEM", "'server-time-zone'"]);
    assert_eq!(db.watch("id INT, ts TIMESTAMP_LTZ(0)", snapshot).wait().rows(), [""; 0]);
}

#[test]
fn floating_point_keys_are_upserted_and_deleted() {
    // The last two values of each case are one key in the sink. The first is another, although its first 6 digits agree.
    for (source_type, declared_type, sink_type, keys) in [
        ("FLOAT", "FLOAT", "FLOAT", ["0.1000001", "0.1", "0.1"]),
        ("DOUBLE", "DOUBLE", "FLOAT", ["0.1000001", "0.1", "0.10000000001"]),
        ("BIGINT", "BIGINT", "FLOAT", ["16777215", "16777216", "16777217"]),
        ("TEXT", "STRING", "FLOAT", ["'0.1000001'", "'0.1'", "'1e-1'"]),
        ("TEXT", "STRING", "DOUBLE", ["'0.1000001'", "'0.1'", "'1e-1'"]),
    ] {
        let [first, second, third] = keys;
        let mut db = Database::new(&format!(
            "CREATE TABLE t (id INT PRIMARY KEY, k {source_type}); CREATE TABLE o (id INT, k {sink_type} PRIMARY KEY);
             INSERT INTO t VALUES (1, {first}), (2, {second}), (3, {third})"
        ));
        let declare = |key: &str| format!("id INT, k {declared_type}, PRIMARY KEY ({key}) NOT ENFORCED");
        let (source, sink) = (db.source(&declare("id"), ""), db.sink("o", &declare("k"), ""));
        let mut job = db.start(&format!("{source} {sink} INSERT INTO o SELECT * FROM src"));
        db.expect(&mut job, "SELECT id FROM o", &["1", "3"]);
        for (deleted_id, expected) in [(3, &["1", "2"][..]), (1, &["2"]), (2, &[])] {
            db.run(&format!("DELETE FROM t WHERE id = {deleted_id}"));
            db.expect(&mut job, "SELECT id FROM o", expected);
        }
    }
}

#[test]
fn a_sink_needs_exactly_the_documented_privileges() {
    let mut db = Database::new(&format!("{TABLE} CREATE TABLE o LIKE t; CREATE TABLE appended (id INT)"));
    let name = db.name.clone();
    db.run(&format!(
        "REVOKE SELECT, UPDATE, DELETE ON {name}.* FROM {name}; GRANT SELECT ON t TO {name};
         GRANT UPDATE, DELETE ON o TO {name}"
    ));
    db.finish(&format!("{} INSERT INTO appended VALUES (1)", db.sink("appended", "id INT", ""))).rows();
    assert_eq!(db.rows("SELECT * FROM appended"), ["1"]);
    let copy = format!("{} {} INSERT INTO o SELECT * FROM src", db.source(COLUMNS, ""), db.sink("o", COLUMNS, ""));
    db.finish(&copy).assert_fails_with(&["needs SELECT, INSERT, UPDATE and DELETE on", "`o`"]);
    db.run(&format!("GRANT SELECT ON o TO {name}; {}", numbered_rows(1)));
    let mut job = db.start(&copy);
    db.expect(&mut job, "SELECT * FROM o", &["1, w1"]);
}

#[test]
fn appended_rows_that_may_be_stored_are_not_written_again() {
    let server = own_server();
    let mut db = Database::on(
        &server,
        "CREATE TABLE slow_commit (id INT); CREATE TABLE no_rollback (id INT) ENGINE = MyISAM;
         CREATE TRIGGER delay AFTER INSERT ON no_rollback FOR EACH ROW DO SLEEP(2)",
    );
    let check = |db: &mut Database, table: &str| {
        let url = format!("'url' = 'jdbc:mysql://127.0.0.1:{}/{}?socketTimeout=700'", db.port, db.name);
        db.finish(&format!("{} INSERT INTO {table} VALUES (1)", db.sink(table, "id INT", &url)))
            .assert_fails_with(&["may have stored", "PRIMARY KEY"]);
        assert_eq!(db.value(&format!("SELECT COUNT(*) FROM {table} FOR UPDATE")), "1");
    };
    check(&mut db, "no_rollback");
    let delays: &[_] = match db.is_mysql() {
        true => &[("sync_binlog", "1"), ("binlog_group_commit_sync_delay", "1000000")],
        false => &[("binlog_commit_wait_count", "2"), ("binlog_commit_wait_usec", "1000000")],
    };
    let _settings: Vec<_> = delays.iter().map(|(name, value)| Setting::new(&db, name, value)).collect();
    check(&mut db, "slow_commit");
}
