//! Statements in the binlog: those that a job continues past, and those that stop it.

mod statement_format;

use udtf_tests::Job;
use udtf_tests::servers::mysql::{Flavor, MySql};

use super::fixture::{COLUMNS, Database, expect_lines};

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20), u INT) CHARSET utf8mb4;
                     INSERT INTO t VALUES (0, 'a', 1); CREATE TABLE other (id INT PRIMARY KEY, s VARCHAR(20), u INT);";

/// Starts a job on `t`, and waits until it has printed the snapshot of `row_count` rows.
fn start_job(db: &Database, columns: &str, row_count: usize) -> Job {
    let mut job = db.watch(columns, "");
    (0..row_count).for_each(|_| assert!(job.next_line().starts_with("+I[")));
    job
}

/// Asserts that `statement` stops a job with an error that has `expected_words`, before any further row.
#[track_caller]
fn assert_stops(setup: &str, columns: &str, statement: &str, expected_words: &[&str]) {
    assert_stops_in(Database::new(setup), columns, statement, expected_words);
}

#[track_caller]
fn assert_stops_in(mut db: Database, columns: &str, statement: &str, expected_words: &[&str]) {
    let row_count = db.value("SELECT COUNT(*) FROM t").parse().unwrap();
    let job = start_job(&db, columns, row_count);
    // The DROP ends a job that has missed the statement, with another error.
    let name = db.name.clone();
    db.run(&format!("{statement}; DROP DATABASE {name}"));
    let outcome = job.wait();
    outcome.assert_fails_with(expected_words);
    assert!(!outcome.stderr.contains("DROP DATABASE"), "{statement}: {}", outcome.stderr);
    assert_eq!(outcome.stdout, [""; 0], "{statement}");
}

/// Runs each statement and then an insert, and asserts that the job reads each inserted row correctly.
#[track_caller]
fn assert_continues(db: &mut Database, job: &mut Job, statements: &[&str]) {
    let mut writer = db.another_session();
    for statement in statements {
        db.run(statement);
        let id = writer.value("SELECT MAX(id) + 1 FROM t");
        writer.run(&format!("INSERT INTO t (id, s) VALUES ({id}, 'v{id}')"));
        assert_eq!(job.next_line(), format!("+I[{id}, v{id}]"), "after {statement}");
    }
}

/// Returns SQL that runs `statement` as a client in `charset` would send it.
fn encode_statement(charset: &str, statement: &str) -> String {
    let hex_text: String = statement.bytes().map(|byte| format!("{byte:02x}")).collect();
    format!(
        "SET NAMES {charset}; SET @text = CONVERT(_utf8mb4 x'{hex_text}' USING {charset}); PREPARE encoded FROM @text;
         EXECUTE encoded; SET NAMES utf8mb4"
    )
}

fn get_flavor() -> Flavor {
    Database::new("DO 1").flavor
}

#[test]
fn everyday_statements_do_not_stop_a_job() {
    let mut db = Database::new(TABLE);
    let mut job = start_job(&db, COLUMNS, 1);
    let grant = format!("GRANT SELECT ON t TO {0}; ALTER DATABASE {0} CHARACTER SET latin1", db.name);
    let statements = [
        "CREATE INDEX by_s ON t (s(5) DESC); DROP INDEX by_s ON t",
        "ALTER TABLE t ADD CONSTRAINT uq UNIQUE KEY USING BTREE (id, s) COMMENT 'DROP s', ALGORITHM = INPLACE, LOCK = NONE",
        "ALTER TABLE t RENAME INDEX uq TO uq2; ALTER TABLE t DROP KEY uq2",
        "ALTER TABLE t COMMENT 'it''s, \\' DROP s' ENGINE = InnoDB ROW_FORMAT = DYNAMIC, AUTO_INCREMENT = 5, FORCE",
        "ALTER TABLE t ALTER s SET DEFAULT _utf8mb4'x' 'y', ALTER COLUMN u SET DEFAULT -1.5e1",
        "ALTER TABLE t ADD (d DECIMAL(5, 2) UNSIGNED NOT NULL DEFAULT .5, e ENUM('a', 'b') NULL, KEY (d))",
        "ALTER TABLE t ADD 1st TIMESTAMP(3) NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3) FIRST",
        "ALTER TABLE t MODIFY u VARCHAR(5) CHARACTER SET latin1 AFTER id, DROP e, CHANGE d `first` DOUBLE PRECISION",
        "ALTER TABLE t MODIFY s VARCHAR(30) NOT NULL COMMENT 'wider', MODIFY id BIGINT",
        "SET sql_mode = ''; ALTER TABLE t MODIFY s TEXT NOT NULL, MODIFY id BIGINT; SET sql_mode = DEFAULT",
        "ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin; ALTER TABLE t DEFAULT CHARSET = latin1",
        "ALTER TABLE t ADD CONSTRAINT fk FOREIGN KEY (`first`) REFERENCES parent (id) ON DELETE RESTRICT",
        "ALTER TABLE t DROP FOREIGN KEY fk; ALTER TABLE t ORDER BY id, u",
        "/*!40000 ALTER TABLE t DISABLE KEYS */; /*!40000 ALTER TABLE t ENABLE KEYS */",
        "ALTER TABLE t /*!50100 ADD c1 INT FIRST, */ /*!99999 ADD c2 INT FIRST, */ COMMENT '' -- , DROP s\n",
        "ALTER TABLE t /*M!100100 ADD c3 INT FIRST, */ COMMENT ''",
        "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'",
        r#"ALTER TABLE "t" ADD "a\" INT COMMENT 'c:\' FIRST, ADD b INT COMMENT '' AFTER "id""#,
        "SET sql_mode = DEFAULT; ANALYZE TABLE t; OPTIMIZE TABLE t; REPAIR TABLE t; FLUSH PRIVILEGES",
        "ALTER TABLE t PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (5), PARTITION p1 VALUES LESS THAN (99))",
        "ALTER TABLE t ADD PARTITION (PARTITION p2 VALUES LESS THAN MAXVALUE ENGINE = InnoDB)",
        "ALTER TABLE t REORGANIZE PARTITION p0, p1 INTO (PARTITION p0 VALUES LESS THAN (99))",
        "ALTER TABLE t REBUILD PARTITION p0, p2; ALTER TABLE t REMOVE PARTITIONING",
        "CREATE VIEW v AS SELECT * FROM t; ALTER VIEW v AS SELECT id FROM t; DROP VIEW v",
        "CREATE TRIGGER tr BEFORE INSERT ON t FOR EACH ROW SET NEW.u = 'x'; DROP TRIGGER tr",
        "CREATE PROCEDURE p() TRUNCATE t; DROP PROCEDURE p",
        "CREATE TABLE IF NOT EXISTS t (id INT); CREATE TABLE copy SELECT * FROM t; CREATE TABLE t2 LIKE t",
        "ALTER TABLE other DROP s, RENAME TO renamed; TRUNCATE renamed; RENAME TABLE renamed TO other; DROP TABLE other",
        &grant,
    ];
    db.run("CREATE TABLE parent (id DOUBLE PRIMARY KEY); INSERT INTO parent VALUES (0.5)");
    assert_continues(&mut db, &mut job, &statements);
    let version_specific: &[&str] = match db.flavor {
        Flavor::MariaDb => &[
            "ALTER ONLINE TABLE IF EXISTS t WAIT 5 ADD COLUMN IF NOT EXISTS u INT FIRST, DROP COLUMN IF EXISTS nothing",
            "SET STATEMENT lock_wait_timeout = 5 FOR ALTER TABLE t ADD m UUID DEFAULT uuid() INVISIBLE FIRST",
            "CREATE OR REPLACE INDEX by_u ON t (u); ALTER TABLE t ALTER INDEX by_u IGNORED",
            "SET binlog_alter_two_phase = ON; ALTER TABLE t ADD two_phase INT FIRST, ALGORITHM = COPY",
        ],
        Flavor::MySql57 => &["ALTER TABLE t ADD t.qualified INT FIRST"],
        _ => &[
            "ALTER TABLE t ADD INDEX by_sum ((id + 1)) INVISIBLE, ADD CONSTRAINT ck CHECK (id >= 0) NOT ENFORCED",
            "ALTER TABLE t ADD m INT DEFAULT (1 + 1) INVISIBLE, RENAME COLUMN u TO w, ALTER INDEX by_sum VISIBLE",
            "ALTER TABLE t MODIFY s MEDIUMTEXT CHARSET utf8mb4 AFTER m, ALTER CHECK ck ENFORCED",
            "ALTER TABLE t ADD instant INT FIRST, ALGORITHM = INSTANT",
        ],
    };
    assert_continues(&mut db, &mut job, version_specific);
}

#[test]
fn a_column_that_is_added_together_with_partitioning_is_tracked() {
    let mut db = Database::new("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 10)");
    let mut job = start_job(&db, "id INT, n INT", 1);
    db.run(
        "ALTER TABLE t ADD x INT DEFAULT 77 AFTER id PARTITION BY HASH(id) PARTITIONS 2; INSERT INTO t (id, n) VALUES (2, 20);
         ALTER TABLE t ADD y INT DEFAULT 88 FIRST REMOVE PARTITIONING; INSERT INTO t (id, n) VALUES (3, 30)",
    );
    expect_lines(&mut job, &["+I[2, 20]", "+I[3, 30]"]);
}

#[test]
fn auto_increment_stops_a_job_if_it_can_renumber_rows() {
    for definition in ["INT AUTO_INCREMENT", "INT SERIAL DEFAULT VALUE"] {
        assert_stops(TABLE, COLUMNS, &format!("ALTER TABLE t MODIFY id {definition}"), &["AUTO_INCREMENT", "`id`"]);
    }
    let mut db = Database::new(TABLE);
    let mut job = start_job(&db, COLUMNS, 1);
    let statements = [
        "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'; ALTER TABLE t MODIFY id INT AUTO_INCREMENT; SET sql_mode = DEFAULT",
        "ALTER TABLE t MODIFY id BIGINT AUTO_INCREMENT",
    ];
    assert_continues(&mut db, &mut job, &statements);
    assert_eq!(db.value("SELECT MIN(id) FROM t"), "0");
}

#[test]
fn not_null_without_strict_mode_stops_a_job() {
    let setup = "CREATE TABLE t (id INT, s VARCHAR(20)); INSERT INTO t VALUES (1, NULL)";
    let statement = "SET sql_mode = ''; ALTER TABLE t MODIFY s VARCHAR(20) NOT NULL";
    assert_stops(setup, "id INT, s STRING", statement, &["sql_mode", "NULL in column `s`"]);
    let statement = "SET sql_mode = ''; ALTER TABLE t ADD PRIMARY KEY (s)";
    assert_stops(setup, "id INT, s STRING", statement, &["sql_mode", "NULL in column `s`"]);
}

#[test]
fn statements_are_decoded_in_the_character_set_of_the_client() {
    // The second byte of 癨 in GBK and of 表 in Shift JIS is a backslash.
    for (charset, table, column, comment) in
        [("gbk", "订单", "数量", "癨"), ("sjis", "注文", "数量", "表"), ("latin1", "aufträge", "größe", "é")]
    {
        for removal in ["TRUNCATE", "DROP TABLE"] {
            let mut db = Database::new(&format!(
                "CREATE TABLE {table} ({column} INT PRIMARY KEY, n INT); INSERT INTO {table} VALUES (1, 10)"
            ));
            let mut job = db.watch(&format!("`{column}` INT, n INT"), &format!("'table-name' = '{table}'"));
            expect_lines(&mut job, &["+I[1, 10]"]);
            let alter = format!("ALTER TABLE {table} ADD x INT COMMENT '{comment}' AFTER {column}");
            db.run(&format!("{}; INSERT INTO {table} VALUES (2, 77, 20)", encode_statement(charset, &alter)));
            expect_lines(&mut job, &["+I[2, 20]"]);
            db.run(&encode_statement(charset, &format!("{removal} {table}")));
            job.wait().assert_fails_with(&[removal, table]);
        }
    }
}

#[test]
fn statements_that_change_rows_without_row_events_stop_a_job() {
    for (statement, expected) in [
        ("ALTER TABLE t COMMENT '' ENGINE MEMORY", "engine `memory`"),
        ("DROP INDEX `PRIMARY` ON t", "dropped the primary key"),
        ("ALTER TABLE t DROP KEY `primary`", "dropped the primary key"),
        ("ALTER TABLE t DISCARD TABLESPACE", "DISCARD TABLESPACE"),
        ("ALTER TABLE t ENGINE = MyISAM; REPAIR TABLE other, t QUICK", "may have removed rows"),
        ("ALTER TABLE t ADD FOREIGN KEY (u) REFERENCES other (id) ON UPDATE SET NULL", "foreign key"),
        ("/*!50000 TRUNCATE*/ t", "removed the rows"),
        ("SET sql_mode = ANSI_QUOTES; TRUNCATE \"t\"", "removed the rows"),
        (
            "CREATE TABLE p (id INT PRIMARY KEY, s VARCHAR(20), u INT) CHARSET utf8mb4 PARTITION BY HASH(id) PARTITIONS 1;
             ALTER TABLE p EXCHANGE PARTITION p0 WITH TABLE t",
            "moved a partition",
        ),
        (
            "ALTER TABLE t PARTITION BY LIST (id) (PARTITION p0 VALUES IN (0, 1));
             ALTER TABLE t REORGANIZE PARTITION p0 INTO (PARTITION p0 VALUES IN (1))",
            "REORGANIZE PARTITION",
        ),
    ] {
        assert_stops(&format!("{TABLE} INSERT INTO other (id) VALUES (1)"), COLUMNS, statement, &[expected]);
    }
    if get_flavor() == Flavor::MariaDb {
        for (statement, expected) in [
            ("ALTER IGNORE TABLE t ADD UNIQUE (u)", "ALTER IGNORE"),
            ("ALTER TABLE t WITH SYSTEM VERSIONING", "SYSTEM VERSIONING"),
            ("ALTER TABLE t ADD p INT REFERENCES other (id) ON DELETE CASCADE", "foreign key"),
            ("CREATE OR REPLACE TABLE t (id INT)", "removed the rows"),
            ("SET STATEMENT sql_mode = '' FOR ALTER TABLE t MODIFY s VARCHAR(20) NOT NULL", "sql_mode"),
            (
                "ALTER TABLE other CONVERT TO CHARSET utf8mb4 PARTITION BY LIST (id) (PARTITION p0 VALUES IN (9));
                 ALTER TABLE other CONVERT TABLE t TO PARTITION p1 VALUES IN (0)",
                "moved a partition",
            ),
        ] {
            assert_stops(TABLE, COLUMNS, statement, &[expected]);
        }
        let mut db = Database::new(TABLE);
        let mut job = db.watch("id INT", "'table-name' = 't.*'");
        expect_lines(&mut job, &["+I[0]"]);
        db.run("CREATE TABLE t2 (id INT PRIMARY KEY) WITH SYSTEM VERSIONING; INSERT INTO t2 VALUES (1)");
        job.wait().assert_fails_with(&["`t2` is system-versioned"]);
    } else {
        // Debian's MariaDB does not load this engine.
        assert_stops(TABLE, COLUMNS, "ALTER TABLE t ENGINE = BLACKHOLE", &["engine `blackhole`"]);
    }
}

#[test]
fn a_key_can_be_widened_but_must_keep_its_collation() {
    let setup = "CREATE TABLE t (id INT, s VARCHAR(20) COLLATE utf8mb4_bin PRIMARY KEY) CHARSET utf8mb4;
                 INSERT INTO t VALUES (0, 'a')";
    for clause in ["MODIFY s VARCHAR(30)", "CONVERT TO CHARACTER SET utf8mb4"] {
        assert_stops(setup, "id INT, s STRING", &format!("ALTER TABLE t {clause}"), &["type of column `s`"]);
    }
    let mut db =
        Database::new("CREATE TABLE t (id INT, s VARCHAR(20) PRIMARY KEY) CHARSET utf8; INSERT INTO t VALUES (0, 'a')");
    let mut job = start_job(&db, "id INT, s STRING", 1);
    let statements = [
        "ALTER TABLE t MODIFY s VARCHAR(30)",
        "ALTER TABLE t MODIFY s VARCHAR(40) CHARACTER SET utf8",
        "ALTER TABLE t MODIFY s VARCHAR(50) COLLATE utf8_general_ci",
    ];
    assert_continues(&mut db, &mut job, &statements);
}

#[test]
fn a_conversion_of_the_input_of_a_generated_column_stops_a_job() {
    let setup = "CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(5, 2), net DECIMAL(6, 2) AS (price * 2) STORED,
                 total DECIMAL(7, 2) AS (net + 1) STORED); INSERT INTO t (id, price) VALUES (1, 1.25)";
    let statement = "ALTER TABLE t MODIFY price DECIMAL(6, 2); ALTER TABLE t MODIFY price INT";
    assert_stops(setup, "id INT, total DECIMAL(7, 2)", statement, &["price INT", "generated column"]);
    let statement = "ALTER TABLE t MODIFY net DECIMAL(6, 2) AS (price * 3) STORED";
    assert_stops(setup, "id INT, total DECIMAL(7, 2)", statement, &["recomputed column `net`"]);
}

#[test]
fn a_word_in_a_literal_is_not_an_input_of_a_generated_column() {
    let setup = "CREATE TABLE t (id INT PRIMARY KEY, doc TEXT, status INT, g TEXT AS (JSON_EXTRACT(doc, '$.status')));
                 INSERT INTO t (id) VALUES (1)";
    let statement = "ALTER TABLE t DROP status; ALTER TABLE t MODIFY doc VARCHAR(5)";
    assert_stops(setup, "id INT, g STRING", statement, &["column `doc`", "generated column"]);
}

#[test]
fn the_sign_of_a_number_can_change_in_a_strict_mode() {
    for engine in ["InnoDB", "MyISAM"] {
        let mut db = Database::new(&format!(
            "SET sql_mode = 'STRICT_TRANS_TABLES'; CREATE TABLE t (id INT PRIMARY KEY, d DECIMAL(3, 1)) ENGINE = {engine};
             INSERT INTO t VALUES (1, 1), (200, 1), (-1, -1)"
        ));
        let mut job = start_job(&db, "id BIGINT, d DECIMAL(3, 1)", 3);
        // The source relies on these failures.
        for definition in ["id BIGINT UNSIGNED", "id TINYINT", "d DECIMAL(3, 1) UNSIGNED"] {
            assert!(db.attempt(&format!("ALTER TABLE t MODIFY {definition}")).is_err(), "{engine}: {definition}");
        }
        db.run(
            "DELETE FROM t WHERE id < 0; ALTER TABLE t MODIFY id INT UNSIGNED, MODIFY d DECIMAL(3, 1) UNSIGNED;
             INSERT INTO t VALUES (4000000000, 2); ALTER TABLE t MODIFY id BIGINT UNSIGNED; DELETE FROM t WHERE id = 1",
        );
        expect_lines(&mut job, &["-D[-1, -1.0]", "+I[4000000000, 2.0]", "-D[1, 1.0]"]);
    }
}

#[test]
fn widened_columns_are_read_with_their_new_types() {
    let mut db = Database::new(
        "CREATE TABLE t (id INT UNSIGNED PRIMARY KEY, d DECIMAL(4, 1), w DATETIME, e ENUM('a') CHARSET latin1, j JSON,
         s VARCHAR(5)) CHARSET utf8; INSERT INTO t VALUES (1, 1.5, '2024-01-02 03:04:05', 'a', '[1]', 'é')",
    );
    let mut job = db.watch("id BIGINT, d DECIMAL(9, 3), w TIMESTAMP(3), e STRING, j STRING, s STRING", "");
    let old_row = "[1, 1.500, 2024-01-02T03:04:05, a, [1], é]";
    expect_lines(&mut job, &[&format!("+I{old_row}")]);
    db.run(
        "ALTER TABLE t MODIFY id BIGINT, MODIFY d DECIMAL(6, 3), MODIFY w DATETIME(3), MODIFY j JSON COMMENT 'c',
         MODIFY e ENUM('a', 'é') CHARSET latin1, MODIFY s TINYTEXT CHARSET utf8mb4; DELETE FROM t;
         INSERT INTO t VALUES (-2, 1.234, '2024-01-02 03:04:05.678', 'é', '[2]', '😀')",
    );
    expect_lines(&mut job, &[&format!("-D{old_row}"), "+I[-2, 1.234, 2024-01-02T03:04:05.678, é, [2], 😀]"]);
}

#[test]
fn a_conversion_that_is_undone_before_the_job_reaches_it_stops_the_job() {
    for (statements, expected) in [
        (
            "ALTER TABLE t DEFAULT CHARSET latin1; ALTER TABLE t MODIFY s VARCHAR(20);
             ALTER TABLE t CONVERT TO CHARSET utf8mb4",
            "MODIFY s VARCHAR(20)",
        ),
        ("ALTER TABLE t MODIFY s VARCHAR(1); ALTER TABLE t MODIFY s VARCHAR(20)", "VARCHAR(1)"),
        ("ALTER TABLE t MODIFY id TINYINT; ALTER TABLE t MODIFY id INT", "TINYINT"),
        ("ALTER TABLE t MODIFY s VARCHAR(20) NOT NULL; ALTER TABLE t MODIFY s VARCHAR(20)", "NOT NULL"),
    ] {
        let mut db = Database::new(TABLE);
        let script = create_stopped_job(&mut db);
        db.run(&format!("SET sql_mode = ''; {statements}; TRUNCATE t"));
        db.finish(&script).assert_fails_with(&[expected]);
    }
}

/// Returns the script of a job that has copied `t` to `other` and has a checkpoint.
fn create_stopped_job(db: &mut Database) -> String {
    let script =
        format!("{} {} INSERT INTO other SELECT * FROM src", db.source(COLUMNS, ""), db.sink("other", COLUMNS, ""));
    let mut job = db.start(&script);
    db.expect(&mut job, "SELECT id FROM other", &["0"]);
    assert_eq!(job.interrupt().status, Some(0));
    script
}

#[test]
fn table_names_are_compared_as_the_server_compares_them() {
    let mut db = Database::new(&format!("{TABLE} CREATE TABLE T LIKE t"));
    let mut job = start_job(&db, COLUMNS, 1);
    assert_continues(&mut db, &mut job, &["ALTER TABLE T ADD x INT FIRST"]);

    let server = MySql::new(&[MySql::SMALL, &["--lower-case-table-names=1"]].concat());
    let mut db = Database::on(&server, TABLE);
    let mut job = start_job(&db, COLUMNS, 1);
    assert_continues(&mut db, &mut job, &["ALTER TABLE T ADD x INT FIRST"]);
    let truncation = format!("TRUNCATE {}.T", db.name.to_uppercase());
    db.run(&truncation);
    job.wait().assert_fails_with(&["removed the rows"]);
}

#[test]
fn row_events_of_a_table_that_was_since_replaced_are_not_read_with_the_new_columns() {
    let mut db = Database::new("CREATE TABLE t (a INT, b INT)");
    let start_options = db.starting_here();
    db.run("INSERT INTO t VALUES (1, 2); DROP TABLE t; CREATE TABLE t (b INT, a INT)");
    let outcome = db.watch("a INT, b INT", &start_options).wait();
    outcome.assert_fails_with(&["DROP TABLE", "older rows"]);
    assert_eq!(outcome.stdout, [""; 0]);
}
