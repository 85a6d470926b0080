//! Entry points to private parsers, for the targets in `tests/fuzz`.

use arrow::array::ArrayRef;
use mysql_async::binlog::events::Event;
use udtf_common::{Error, Result};
use udtf_core::types::SqlType;

use super::binlog::EventKind;
use super::binlog::image::Layout;
use super::binlog::position::Offset;
use super::schema::alter::Alteration;
use super::schema::conversion::{SessionSettings, parse_collation};
use super::schema::{TableAttributes, mapped_table};
use super::statement::Clause;
pub use super::statement::{Dialect, SqlMode, Statement, contains_identifier};
pub use super::table::Table;
use super::table::{Copied, Field};
use super::values::builder::ColumnBuilder;
pub use super::values::can_read;
pub use super::values::json::{JsonStyle, text as format_binary_json};
pub use crate::catalog::Column;
use crate::catalog::{Kind, TableName};

const DEFAULT_COLLATION: &str = "utf8mb4_general_ci";

/// Describes a column of the MySQL type `type_name`. Panics if the type is unknown.
pub fn describe_column(type_name: &str) -> Column {
    let statement = Statement::parse(&format!("ALTER TABLE t ADD c {type_name}"), "db", Dialect::default());
    let Statement::AlterTable(alter) = statement else { panic!("cannot parse {type_name}") };
    let [Clause::AddColumn { column, .. }] = &alter.clauses[..] else { panic!("cannot parse {type_name}") };
    let template = Column { name: "c".into(), ordinal: 1, type_name: String::new(), kind: Kind::Other, nullable: true };
    SessionSettings::default()
        .resolve_column(&template, column, parse_collation(DEFAULT_COLLATION).as_ref())
        .unwrap_or_else(|| panic!("cannot resolve {type_name}"))
}

/// Describes a table that reads `columns` under the names `a`, `b` and so on. They are followed by two columns that
/// are not read, `x` and `y`.
pub fn describe_table(columns: impl IntoIterator<Item = Column>) -> Table {
    let fields: Vec<Field> =
        columns.into_iter().zip('a'..).map(|(column, name)| Column { name: name.into(), ..column }.into()).collect();
    Table {
        name: TableName { database: "db".into(), table: "t".into() },
        order: fields.iter().map(|field| field.column.name.clone()).chain(["x".into(), "y".into()]).collect(),
        fields,
        outputs: Vec::new(),
        key: vec![0],
        described_at: Offset::start_of("binlog.000001".into()),
        copied: Copied::All,
        has_rows: true,
        attributes: Some(TableAttributes {
            default_collation: parse_collation(DEFAULT_COLLATION),
            ..TableAttributes::default()
        }),
    }
}

/// Returns the description of `table` after `statement`, or `None` unless that is an `ALTER TABLE` that keeps all values.
pub fn alter_table(table: &Table, statement: &Statement, dialect: Dialect) -> Option<Table> {
    let Statement::AlterTable(alter) = statement else { return None };
    let alteration = Alteration {
        clauses: &alter.clauses,
        session: SessionSettings { sql_mode: dialect.sql_mode, is_mariadb: dialect.is_mariadb, ..<_>::default() },
        missing_columns: vec!["missing"],
        text_columns: Vec::new(),
        has_exact_attributes: true,
    };
    alteration.apply(table).ok()
}

/// Decodes the row images of `rows_event` into one array for each field of `table`, of the types `declared_types`.
pub fn decode_rows(
    table: &Table,
    declared_types: &[&SqlType],
    table_map_event: &Event,
    rows_event: &Event,
) -> Result<Vec<ArrayRef>> {
    let EventKind::Rows(kind) = EventKind::of(rows_event) else { return Err(Error::data("not a rows event")) };
    let layout = Layout::new(&mapped_table(table_map_event)?.1, table, JsonStyle::default())?;
    let zone = "America/New_York".parse()?;
    let mut builders: Vec<ColumnBuilder> = declared_types.iter().map(|ty| ColumnBuilder::new(ty)).collect();
    layout.read(kind, rows_event.data(), table, |before, after| {
        for row in before.into_iter().chain(after) {
            for ((builder, cell), field) in builders.iter_mut().zip(row).zip(&table.fields) {
                builder.push(cell, field, zone).ok_or_else(|| Error::data("a value does not fit its type"))?;
            }
        }
        Ok(())
    })?;
    builders.iter_mut().map(ColumnBuilder::finish).collect()
}
