//! Generates queries that mean the same in Flink SQL and in SQLite, and whose rows do not depend on an order of arrival.
//!
//! Every relation has the integer columns `a`, `b` and `c`. Text that differs is written `«Flink¦SQLite»`.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub const TABLE_NAMES: [&str; 3] = ["t0", "t1", "t2"];
/// The end of a query whose order of rows is defined.
pub const TOTAL_ORDER: &str = " ORDER BY a DESC, b, c";

#[derive(Clone, Copy)]
pub enum Dialect {
    Flink,
    Sqlite,
}

pub fn render_sql(query: &str, dialect: Dialect) -> String {
    let parts = query.split(['«', '»']);
    parts.map(|part| part.split_once('¦').map_or(part, |variants| <[_; 2]>::from(variants)[dialect as usize])).collect()
}

pub struct Generator {
    random: Xoshiro256PlusPlus,
    alias_count: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { random: Xoshiro256PlusPlus::seed_from_u64(seed), alias_count: 0 }
    }

    /// Returns rows of comma-separated values, of which the first is never NULL.
    pub fn generate_rows(&mut self) -> Vec<String> {
        let cells = ["NULL", "0", "1", "2", "3", "-1"];
        let row_count = 1 + self.pick_index(7);
        (0..row_count).map(|_| [self.pick(&cells[1..]), self.pick(&cells), self.pick(&cells)].join(",")).collect()
    }

    pub fn generate_statement(&mut self) -> String {
        self.alias_count = 0;
        let depth = self.pick_index(3);
        let query = self.generate_query(depth);
        if self.pick_index(3) == 0 { format!("SELECT * FROM ({query}) AS r{TOTAL_ORDER}") } else { query }
    }

    fn pick_index(&mut self, count: usize) -> usize {
        self.random.random_range(0..count)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.pick_index(choices.len())].clone()
    }

    /// Returns a new alias and its columns.
    fn create_alias(&mut self) -> (String, Vec<String>) {
        self.alias_count += 1;
        let alias = format!("x{}", self.alias_count);
        let columns = ["a", "b", "c"].map(|name| format!("{alias}.{name}"));
        (alias, columns.into())
    }

    fn generate_query(&mut self, depth: usize) -> String {
        match self.pick_index(12) {
            0 if depth > 0 => {
                let operator = self.pick(&["UNION", "UNION ALL", "INTERSECT", "EXCEPT"]);
                format!("{} {operator} {}", self.generate_select(depth - 1), self.generate_select(depth - 1))
            }
            1 => {
                let (select, limit) = (self.generate_select(depth), 1 + self.pick_index(4));
                format!("SELECT * FROM ({select}) AS {} ORDER BY b, c DESC, a LIMIT {limit}", self.create_alias().0)
            }
            _ => self.generate_select(depth),
        }
    }

    fn generate_select(&mut self, depth: usize) -> String {
        let (mut from, columns) = self.generate_from(depth);
        match self.pick_index(6) {
            0 | 1 => from += &format!(" WHERE {}", self.generate_condition(&columns, 2)),
            2 => from += &format!(" WHERE {}", self.generate_subquery_filter(&columns, depth)),
            _ => {}
        }
        let mut items = [0, 1, 2].map(|depth| self.generate_value(&columns, depth));
        match self.pick_index(9) {
            0 | 1 => {
                let (key, other_key) = (self.pick(&columns), self.pick(&columns));
                items = [key.clone(), self.generate_aggregate(&columns), self.generate_aggregate(&columns)];
                from += &format!(" GROUP BY {key}, {other_key}");
                if self.pick_index(3) == 0 {
                    from += &format!(" HAVING {} > 0", self.generate_aggregate(&columns));
                }
            }
            2 => items = items.map(|_| self.generate_aggregate(&columns)),
            3 => items[2] = self.generate_window(&columns),
            4 => (items[1], items[2]) = (self.generate_window(&columns), self.generate_window(&columns)),
            5 if self.pick_index(2) == 0 => items[2] = self.generate_scalar_subquery(&columns, depth),
            5 => {
                items[2] = format!("CASE WHEN {} THEN 1 ELSE 0 END", self.generate_subquery_test(&columns, depth, "="))
            }
            6 => items[1] = self.pick_index(3).to_string(),
            _ => {}
        }
        let [a, b, c] = items;
        format!("SELECT {}{a} AS a, {b} AS b, {c} AS c FROM {from}", self.pick(&["", "", "", "DISTINCT "]))
    }

    fn generate_relation(&mut self, depth: usize) -> (String, Vec<String>) {
        let source = if depth > 0 && self.pick_index(3) > 0 {
            format!("({})", self.generate_query(depth - 1))
        } else {
            self.pick(&TABLE_NAMES).to_owned()
        };
        let (alias, columns) = self.create_alias();
        (format!("{source} AS {alias}"), columns)
    }

    fn generate_from(&mut self, depth: usize) -> (String, Vec<String>) {
        let (mut from, mut columns) = self.generate_relation(depth);
        for _ in 0..self.pick(&[0, 0, 1, 1, 1, 2]) {
            if self.pick_index(4) == 0 {
                let (kind, alias) = (self.pick(&["JOIN", "LEFT JOIN"]), self.create_alias().0);
                let length = format!("{} % {}", self.pick(&columns), super::MAX_SERIES_LENGTH + 1);
                columns.push(format!("{alias}.n"));
                let on = if self.pick_index(2) == 0 { "TRUE".to_owned() } else { self.generate_condition(&columns, 1) };
                from += &format!(
                    " {kind} «LATERAL TABLE(Series({length})) AS {alias}(n) ON¦series AS {alias} ON {alias}.n <= {length} AND» {on}"
                );
                continue;
            }
            let kind = self.pick(&["JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]);
            let (right, right_columns) = self.generate_relation(depth);
            let operator = self.pick(&["=", "=", "=", "<", "IS NOT DISTINCT FROM"]);
            let mut on = format!("({} {operator} {})", self.pick(&columns), self.pick(&right_columns));
            columns.extend(right_columns);
            if self.pick_index(3) == 0 {
                on += &format!(" {} {}", self.pick(&["AND", "AND", "OR"]), self.generate_condition(&columns, 1));
            }
            from += &format!(" {kind} {right} ON {on}");
        }
        (from, columns)
    }

    fn generate_value(&mut self, columns: &[String], depth: usize) -> String {
        if depth == 0 {
            return match self.pick_index(20) {
                0 => "CAST(NULL AS INT)".to_owned(),
                1..=3 => self.pick_index(4).to_string(),
                _ => self.pick(columns),
            };
        }
        let [x, y, z] = [depth - 1, depth - 1, 0].map(|depth| self.generate_value(columns, depth));
        match self.pick_index(10) {
            0 => format!("({x} {} {y})", self.pick(&["+", "-"])),
            1 => format!("COALESCE({x}, {y}, {z})"),
            2 => format!("NULLIF({x}, {y})"),
            3 => format!("CASE WHEN {} THEN {x} ELSE {y} END", self.generate_condition(columns, depth - 1)),
            4 => format!("CASE WHEN {x} {} {y} THEN {x} ELSE {z} END", self.pick(&["=", "<"])),
            5 => format!("CASE {x} WHEN 1 THEN {y} WHEN {z} THEN 2 END"),
            6 => format!("CASE WHEN {z} <> 0 THEN {x} / {z} END"),
            _ => x,
        }
    }

    fn generate_condition(&mut self, columns: &[String], depth: usize) -> String {
        let [x, y, z] = [depth, 0, 0].map(|depth| self.generate_value(columns, depth));
        let not = self.pick(&["", "NOT "]);
        match self.pick_index(if depth == 0 { 7 } else { 11 }) {
            0 => format!("({x} IS {not}NULL)"),
            1 => format!("({x} {not}IN (1, {y}, {}))", self.pick_index(4)),
            2 => format!("({x} {not}BETWEEN {y} AND {z})"),
            3 => format!("({x} IS {not}DISTINCT FROM {y})"),
            4 => format!("({} = {})", self.pick(columns), self.pick_index(3)),
            5 | 6 => format!("({x} {} {y})", self.pick(&["=", "<>", "<", ">="])),
            _ => {
                let [left, right] = [(); 2].map(|()| self.generate_condition(columns, depth - 1));
                format!("({not}({left} {} {right}))", self.pick(&["AND", "OR"]))
            }
        }
    }

    fn generate_aggregate(&mut self, columns: &[String]) -> String {
        let depth = self.pick_index(2);
        let value = self.generate_value(columns, depth);
        match self.pick(&["COUNT(*", "COUNT(", "COUNT(DISTINCT ", "SUM(", "SUM(DISTINCT ", "MIN(", "MAX("]) {
            "COUNT(*" => "COUNT(*)".to_owned(),
            call if self.pick_index(6) == 0 => {
                format!("{call}{value}) FILTER (WHERE {})", self.generate_condition(columns, 0))
            }
            call => format!("{call}{value})"),
        }
    }

    fn generate_window(&mut self, columns: &[String]) -> String {
        let [value, partition_key, order_key] = [(); 3].map(|()| self.pick(columns));
        let partition = if self.pick_index(4) == 0 { String::new() } else { format!("PARTITION BY {partition_key} ") };
        let order = format!("ORDER BY {order_key}{}", self.pick(&["", " DESC", " NULLS LAST"]));
        let aggregate = self.pick(&["SUM", "COUNT", "MIN", "MAX"]);
        match self.pick_index(4) {
            0 | 1 => format!("{}() OVER ({partition}{order})", self.pick(&["RANK", "DENSE_RANK"])),
            2 => format!("{aggregate}({value}) OVER ({partition}{order})"),
            _ => format!("{aggregate}({value}) OVER ({partition})"),
        }
    }

    /// Returns the `FROM` and `WHERE` of a subquery that may be correlated by `operator`, and its columns.
    fn generate_subquery_body(&mut self, outer: &[String], depth: usize, operator: &str) -> (String, Vec<String>) {
        let (mut body, columns) = self.generate_relation(depth.min(1));
        let mut conditions = Vec::new();
        if self.pick_index(3) > 0 {
            conditions.push(format!("{} {operator} {}", self.pick(&columns), self.pick(outer)));
        }
        if self.pick_index(3) == 0 {
            conditions.push(self.generate_condition(&columns, 0));
        }
        if !conditions.is_empty() {
            body += &format!(" WHERE {}", conditions.join(" AND "));
        }
        (body, columns)
    }

    fn generate_scalar_subquery(&mut self, outer: &[String], depth: usize) -> String {
        let (body, columns) = self.generate_subquery_body(outer, depth, "=");
        format!("(SELECT {} FROM {body})", self.generate_aggregate(&columns))
    }

    fn generate_subquery_test(&mut self, outer: &[String], depth: usize, operator: &str) -> String {
        let not = self.pick(&["", "NOT "]);
        let (body, columns) = self.generate_subquery_body(outer, depth, operator);
        match self.pick_index(2) {
            0 => format!("{not}EXISTS (SELECT 1 FROM {body})"),
            _ => format!("{} {not}IN (SELECT {} FROM {body})", self.pick(outer), self.pick(&columns)),
        }
    }

    fn generate_subquery_filter(&mut self, outer: &[String], depth: usize) -> String {
        let test = match self.pick(&["=", "=", "<", "scalar"]) {
            "scalar" => format!("{} >= {}", self.pick(outer), self.generate_scalar_subquery(outer, depth)),
            operator => self.generate_subquery_test(outer, depth, operator),
        };
        match self.pick(&["", "AND", "OR"]) {
            "" => test,
            operator => format!("{} {operator} {test}", self.generate_condition(outer, 0)),
        }
    }
}
