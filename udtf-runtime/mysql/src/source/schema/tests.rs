use super::conversion::{SessionSettings, parse_collation};
use super::*;
use crate::catalog::{Column, Kind};
use crate::source::statement::Dialect;
use crate::source::table::Copied;

fn build_session(sql_mode: u64) -> SessionSettings {
    SessionSettings {
        sql_mode: SqlMode(sql_mode),
        explicit_defaults_for_timestamp: true,
        has_lossless_literals: true,
        ..SessionSettings::default()
    }
}

fn parse_clauses(clauses: &str) -> Vec<Clause> {
    match Statement::parse(&format!("ALTER TABLE t {clauses}"), "db", Dialect::default()) {
        Statement::AlterTable(alter) if !alter.clauses.contains(&Clause::Unknown) => alter.clauses,
        other => panic!("{clauses} is parsed as {other:?}"),
    }
}

/// Builds a table with the columns `a`, `b` and `c`, of which only `c` is read.
fn build_table(column_type: &str) -> Table {
    let default_collation = parse_collation("utf8mb4_general_ci");
    let [Clause::AddColumn { column, .. }] = &parse_clauses(&format!("ADD c {column_type}"))[..] else { panic!() };
    let template = Column { name: "c".into(), ordinal: 3, type_name: String::new(), kind: Kind::Other, nullable: true };
    Table {
        name: TableName { database: "db".into(), table: "t".into() },
        order: ["a", "b", "c"].map(String::from).into(),
        fields: vec![build_session(0).resolve_column(&template, column, default_collation.as_ref()).unwrap().into()],
        outputs: vec![Output::Field(0)],
        key: Vec::new(),
        described_at: Offset::start_of("binlog.000001".into()),
        copied: Copied::All,
        has_rows: true,
        attributes: Some(TableAttributes { default_collation, ..TableAttributes::default() }),
    }
}

fn apply_clauses(table: &Table, clauses: &str, sql_mode: u64) -> Result<Table, String> {
    let alteration = Alteration {
        clauses: &parse_clauses(clauses),
        session: build_session(sql_mode),
        missing_columns: vec!["missing"],
        text_columns: Vec::new(),
        has_exact_attributes: true,
    };
    alteration.apply(table)
}

#[test]
fn only_widening_preserves_values() {
    for (old_type, new_type, expected) in [
        ("INT", "INT8", true),
        ("INT", "MEDIUMINT", false),
        ("INT", "INT ZEROFILL", false),
        ("INT UNSIGNED", "BIGINT", true),
        ("INT UNSIGNED", "INT", false),
        ("INT", "INT NOT NULL", false),
        ("INT NOT NULL", "INT AUTO_INCREMENT", false),
        ("INT", "INT AS (a) STORED", false),
        ("DECIMAL(5, 2)", "NUMERIC(7, 3)", true),
        ("DECIMAL(5, 2)", "DECIMAL(5, 3)", false),
        ("DECIMAL(5, 2)", "DECIMAL(9)", false),
        ("DECIMAL(5, 2)", "DECIMAL(5, 2) UNSIGNED", false),
        ("DOUBLE", "FLOAT(53)", true),
        ("DOUBLE", "REAL", true),
        ("DOUBLE", "DOUBLE(9, 2)", false),
        ("FLOAT", "DOUBLE", false),
        ("DATETIME", "DATETIME(6)", true),
        ("DATETIME(3)", "DATETIME", false),
        ("DATETIME", "TIMESTAMP", false),
        ("DATE NOT NULL", "DATE", false),
        ("CHAR(5)", "CHARACTER VARYING(5)", true),
        ("VARCHAR(5)", "CHAR(9)", false),
        ("VARCHAR(63)", "TINYTEXT", true),
        ("VARCHAR(64)", "TINYTEXT", false),
        ("TINYTEXT", "VARCHAR(255)", true),
        ("TEXT", "TEXT(64)", true),
        ("TEXT", "TEXT(63)", false),
        ("TEXT CHARSET utf8", "LONG VARCHAR", true),
        ("VARCHAR(5)", "NVARCHAR(5)", false),
        ("VARCHAR(5)", "VARCHAR(5) ASCII", false),
        ("VARCHAR(5)", "VARCHAR(5) CHARSET binary", false),
        ("VARCHAR(5) CHARSET latin1", "VARCHAR(5)", false),
        ("VARBINARY(5)", "BLOB", true),
        ("BINARY(5)", "BINARY(6)", false),
        ("ENUM('a', 'b')", "ENUM('a', 'b ', 'c')", true),
        ("ENUM('a', 'b')", "ENUM('a')", false),
        ("SET('a', 'b')", "SET('b', 'a')", false),
        ("ENUM('a')", "ENUM('a', 0x62)", false),
        ("ENUM('a', 'A') BINARY", "ENUM('a', 'A')", false),
        ("ENUM('a') CHARSET utf8", "ENUM('a', '😀') CHARSET utf8", false),
        ("JSON", "LONGTEXT", false),
        ("INT", "UUID", false),
    ] {
        let result = apply_clauses(&build_table(old_type), &format!("MODIFY c {new_type}"), 0);
        assert_eq!(result.is_ok(), expected, "{old_type} to {new_type}: {:?}", result.err());
    }
}

#[test]
fn the_effect_of_a_definition_depends_on_the_sql_mode() {
    for (old_type, new_type, sql_mode, expected) in [
        ("INT", "INT NOT NULL", SqlMode::STRICT, true),
        ("INT", "BIGINT UNSIGNED", SqlMode::STRICT, true),
        ("DECIMAL(5, 2)", "DECIMAL(5, 2) UNSIGNED", SqlMode::STRICT, true),
        ("DECIMAL(5, 2)", "DECIMAL(5, 1)", SqlMode::STRICT, false),
        ("TIMESTAMP", "TIMESTAMP NOT NULL", SqlMode::STRICT, false),
        ("INT NOT NULL", "INT AUTO_INCREMENT", SqlMode::NO_AUTO_VALUE_ON_ZERO, true),
        ("INT", "INT AUTO_INCREMENT", SqlMode::NO_AUTO_VALUE_ON_ZERO | SqlMode::STRICT, false),
        ("DOUBLE", "REAL", SqlMode::REAL_AS_FLOAT, false),
        ("CHAR(5)", "VARCHAR(5)", SqlMode::PAD_CHAR_TO_FULL_LENGTH, false),
        ("DATE", "DATE", SqlMode::FOREIGN_TYPE_NAMES, false),
    ] {
        let result = apply_clauses(&build_table(old_type), &format!("MODIFY c {new_type}"), sql_mode);
        assert_eq!(result.is_ok(), expected, "{old_type} to {new_type}: {:?}", result.err());
    }
}

#[test]
fn the_default_character_set_is_tracked() {
    let table = build_table("TEXT CHARSET utf8");
    let converted = apply_clauses(&table, "CONVERT TO CHARACTER SET utf8mb4", 0).unwrap();
    assert_eq!(converted.fields[0].column.type_name, "mediumtext");
    assert!(apply_clauses(&converted, "MODIFY c LONGTEXT", 0).is_ok());
    assert!(apply_clauses(&converted, "MODIFY c LONGTEXT, CHARSET latin1", 0).is_err());
    for default in ["COLLATE latin1_bin", "CHARACTER SET DEFAULT"] {
        let table = apply_clauses(&converted, default, 0).unwrap();
        assert!(apply_clauses(&table, "MODIFY c LONGTEXT", 0).is_err(), "{default}");
    }
}

#[test]
fn column_positions_are_tracked() {
    for (clauses, expected) in [
        ("ADD x INT AFTER a, ADD y INT AFTER a, ADD z INT", Some("a y x b c z")),
        ("MODIFY c INT FIRST, DROP a", Some("c b")),
        ("CHANGE a b INT, CHANGE b a INT AFTER C", Some("b c a")),
        ("DROP a, ADD a INT", Some("b c a")),
        ("ADD IF NOT EXISTS b INT FIRST, DROP IF EXISTS x, MODIFY IF EXISTS y INT FIRST", Some("a b c")),
        ("DROP a, ADD IF NOT EXISTS a INT", None),
        ("ADD x INT AFTER unknown", None),
        ("DROP unknown", None),
        ("DROP c, ADD c INT", None),
        ("RENAME COLUMN a TO c, RENAME COLUMN c TO a", None),
        ("RENAME COLUMN a TO missing", None),
    ] {
        let order = apply_clauses(&build_table("INT"), clauses, 0).ok().map(|table| table.order.join(" "));
        assert_eq!(order.as_deref(), expected, "{clauses}");
    }
}

#[test]
fn a_table_from_a_checkpoint_without_attributes_loads() {
    let mut stored = serde_json::to_value(build_table("INT")).unwrap();
    stored.as_object_mut().unwrap().remove("attributes").unwrap();
    assert_eq!(serde_json::from_value::<Table>(stored).unwrap().attributes, None);
}
