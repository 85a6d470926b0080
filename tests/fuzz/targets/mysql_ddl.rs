//! Input: dialect flags, the type index of column `b`, and statements that are separated by NUL bytes.

#![no_main]

use std::sync::LazyLock;

use udtf_mysql::fuzzing::{
    Column, Dialect, SqlMode, Statement, alter_table, contains_identifier, describe_column, describe_table,
};

const SQL_MODES: [u64; 6] = [
    SqlMode::STRICT,
    SqlMode::ANSI_QUOTES,
    SqlMode::NO_BACKSLASH_ESCAPES,
    SqlMode::REAL_AS_FLOAT,
    SqlMode::NO_AUTO_VALUE_ON_ZERO,
    SqlMode::PAD_CHAR_TO_FULL_LENGTH,
];

static COLUMNS: LazyLock<[Column; 10]> = LazyLock::new(|| {
    [
        "INT NOT NULL",
        "VARCHAR(5)",
        "TEXT CHARSET utf8",
        "DECIMAL(5, 2)",
        "DATETIME(3)",
        "ENUM('a', 'b')",
        "SET('a')",
        "VARBINARY(5)",
        "DOUBLE",
        "JSON",
    ]
    .map(describe_column)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [flags, type_index, ref script @ ..] = *input else { return };
    let selected_modes = SQL_MODES.iter().enumerate().filter(|(bit, _)| flags >> bit & 1 == 1);
    let is_mariadb = flags & 0x80 != 0;
    let dialect = Dialect {
        sql_mode: SqlMode(selected_modes.map(|(_, mode)| mode).sum()),
        is_mariadb,
        server_version: if is_mariadb { 110_402 } else { 80_402 },
    };
    let mut table = describe_table([0, usize::from(type_index) % COLUMNS.len()].map(|index| COLUMNS[index].clone()));
    for text in String::from_utf8_lossy(script).split('\0') {
        let statement = Statement::parse(text, "db", dialect);
        assert_eq!(Statement::parse(&format!("/* comment */{text}"), "db", dialect), statement);
        if statement == Statement::Unknown {
            contains_identifier(text, "t");
        }
        table = alter_table(&table, &statement, dialect).unwrap_or(table);
        for field in &table.fields {
            let name = &field.column.name;
            assert!(table.find_column_index(name).is_some(), "column {name} is read, but is not in {:?}", table.order);
        }
    }
});
