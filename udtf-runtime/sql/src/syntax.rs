//! Builds syntax trees for the queries that nobody typed. Names go in as nodes, never as text to parse.

use std::sync::LazyLock;

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, ObjectName, Query, Select, SelectItem, SetExpr, TableAlias, TableAliasColumnDef, TableFactor,
    TableWithJoins, WildcardAdditionalOptions,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;

/// A name that is never taken for a keyword.
pub fn name(text: impl Into<String>) -> Ident {
    Ident::with_quote('`', text)
}

pub fn column(text: impl Into<String>) -> Expr {
    Expr::Identifier(name(text))
}

pub fn star() -> SelectItem {
    SelectItem::Wildcard(WildcardAdditionalOptions::default())
}

pub fn alias(table: impl Into<String>, columns: impl IntoIterator<Item = String>) -> TableAlias {
    let columns = columns.into_iter().map(|column| TableAliasColumnDef { name: name(column), data_type: None });
    TableAlias { explicit: true, name: name(table), columns: columns.collect(), at: None }
}

pub fn table(text: &str, alias: Option<TableAlias>) -> TableFactor {
    TableFactor::Table {
        name: ObjectName::from(vec![name(text)]),
        alias,
        args: None,
        with_hints: Vec::new(),
        version: None,
        with_ordinality: false,
        partitions: Vec::new(),
        json_path: None,
        sample: None,
        index_hints: Vec::new(),
    }
}

/// `SELECT projection FROM relation`
pub fn select(projection: Vec<SelectItem>, relation: TableFactor) -> Select {
    // The node has many clauses that stay empty, and the parser knows how to leave them so.
    static BLANK: LazyLock<Select> = LazyLock::new(|| {
        let parser = Parser::new(&GenericDialect).try_with_sql("SELECT 1");
        let mut select = parser.and_then(|mut parser| parser.parse_select()).expect("the SQL is valid");
        select.select_token = AttachedToken::empty();
        select
    });
    Select { projection, from: vec![TableWithJoins { relation, joins: Vec::new() }], ..BLANK.clone() }
}

pub fn query(body: SetExpr) -> Query {
    Query {
        with: None,
        body: Box::new(body),
        order_by: None,
        limit_clause: None,
        fetch: None,
        locks: Vec::new(),
        for_clause: None,
        settings: None,
        format_clause: None,
        pipe_operators: Vec::new(),
    }
}

pub fn query_of(select: Select) -> Query {
    query(SetExpr::Select(Box::new(select)))
}
