//! Primary keys. The client tells whether two are the same bytes; only the server ever orders them.

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row};
use serde::{Deserialize, Serialize};

use super::table::Table;
use super::values::{Cell, decimal_text};
use crate::catalog::Kind;
use crate::client::{Attempt, joined, quoted};

/// A literal for each part, which compares as its column does. Text is in hexadecimal, so it cannot be read as SQL.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(Vec<String>);

impl Key {
    pub fn of(table: &Table, row: &[Cell<'_>]) -> Self {
        let literal = |&at: &usize| match (&row[at], &table.fields[at].column.kind) {
            (Cell::Integer(number), _) => number.to_string(),
            (Cell::Float(number), _) => format!("{:e}", f64::from(*number)),
            (Cell::Double(number), _) => format!("{number:e}"),
            (Cell::Decimal(number), Kind::Decimal { scale, .. }) => decimal_text(*number, *scale),
            (Cell::Bytes(bytes), Kind::Text { collation, .. }) => {
                collation.applied_to(&format!("x'{}'", hex::encode(bytes)))
            }
            (Cell::Bytes(bytes), _) => format!("_binary x'{}'", hex::encode(bytes)),
            // These have one width, so they are in order as text too, zero dates included.
            (Cell::Civil(date), Kind::Date) => format!("'{date}'"),
            (Cell::Civil(moment), _) => format!("'{moment:.6}'"),
            (Cell::Time(span), _) => format!("TIME '{span:.6}'"),
            (Cell::Null | Cell::Decimal(_), _) => "NULL".to_owned(),
        };
        Self(table.key.iter().map(literal).collect())
    }
}

/// The query for the next rows in key order.
pub fn select_after(table: &Table, last: Option<&Key>, rows: usize) -> String {
    let columns: Vec<String> = table.key.iter().map(|&at| quoted(&table.fields[at].column.name)).collect();
    let condition = last.map(|Key(parts)| format!(" WHERE {}", is_after(&columns, parts))).unwrap_or_default();
    format!("{}{condition} ORDER BY {} LIMIT {rows}", table.select(), columns.join(", "))
}

/// For each of `keys`, whether it is `bound` or before it.
pub async fn are_up_to(conn: &mut Conn, keys: &[Key], Key(bound): &Key) -> Attempt<Vec<bool>> {
    let mut answers = Vec::with_capacity(keys.len());
    for keys in keys.chunks(256) {
        let query = format!("SELECT {}", joined(keys.iter().map(|Key(parts)| is_after(parts, bound)), ", "));
        let row: Option<Row> = conn.query_first(query).await?;
        answers.extend(row.into_iter().flat_map(Row::unwrap).map(|after| after == "0".into()));
    }
    Ok(answers)
}

/// `(a, b) > (x, y)`, spelt out so that every server uses the index for it.
fn is_after(left: &[String], right: &[String]) -> String {
    let parts = left.iter().zip(right).rev();
    parts.fold(String::new(), |rest, (left, right)| match rest.as_str() {
        "" => format!("{left} > {right}"),
        _ => format!("{left} > {right} OR {left} = {right} AND ({rest})"),
    })
}
