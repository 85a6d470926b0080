//! `SHOW` and `DESCRIBE`, as queries over a few rows in memory.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, Scalar, StringViewArray};
use arrow::compute::filter_record_batch;
use arrow::compute::kernels::comparison::{ilike, like, nilike, nlike};
use datafusion::datasource::MemTable;
use udtf_common::script::SourceSpan;
use udtf_common::secrets::mask_key;
use udtf_common::{Error, Result};
use udtf_core::schema::sql_type;
use udtf_sql::Planner;
use udtf_sql::ast::{CATALOG, ColumnDefinition, ColumnKind, Listing, Name, NameFilter, ObjectKind, Show};
use udtf_sql::catalog::{Relation, Table};
use udtf_sql::functions::function_names;
use udtf_sql::syntax::name as quoted;

use super::{Rows, Session};

impl Rows {
    /// One column of text.
    pub fn lines(planner: &Planner, heading: &str, lines: Vec<String>) -> Result<Self> {
        Self::in_memory(planner, RecordBatch::try_from_iter([(heading, text(lines))])?)
    }

    fn in_memory(planner: &Planner, rows: RecordBatch) -> Result<Self> {
        let table = MemTable::try_new(rows.schema(), vec![vec![rows]])?;
        Self::of(planner, &Relation::Rows(Arc::new(table)).select_all("result"))
    }
}

impl Session {
    pub(super) fn show(&self, show: Show) -> Result<Rows> {
        let rows = match show {
            Show::Names { of, database, like } => {
                let (heading, names) = self.names(of, database.as_ref())?;
                matching(RecordBatch::try_from_iter([(heading, text(names))])?, like)?
            }
            Show::Columns(name) => self.describe(&name)?,
            Show::Create(name) => RecordBatch::try_from_iter([("result", text([self.definition(&name)?]))])?,
            Show::Settings => RecordBatch::try_from_iter([
                ("key", text(self.properties.iter().map(|property| mask_key(&property.key).into_owned()))),
                ("value", text(self.properties.iter().map(|property| property.shown_value().to_owned()))),
            ])?,
        };
        Rows::in_memory(&self.planner, rows)
    }

    fn names(&self, of: Listing, database: Option<&Name>) -> Result<(&'static str, Vec<String>)> {
        let catalog = &self.planner.catalog;
        let database = database.map_or(&catalog.current_database, |database| &database.name);
        catalog.check_database(database)?;
        let relations = catalog.relations.visible(database);
        let functions = catalog.functions.names(Some(database)).into_iter().map(str::to_lowercase);
        let (heading, mut names): (_, Vec<String>) = match of {
            Listing::Catalogs => ("catalog name", vec![CATALOG.to_owned()]),
            Listing::CurrentDatabase => ("current database name", vec![database.clone()]),
            Listing::Databases => ("database name", catalog.databases.iter().cloned().collect()),
            Listing::Functions => ("function name", functions.chain(function_names().map(str::to_lowercase)).collect()),
            Listing::UserFunctions => ("function name", functions.collect()),
            Listing::Jars => ("jars", catalog.functions.libraries().map(|path| path.display().to_string()).collect()),
            Listing::Tables => ("table name", relations.map(|(name, _)| name.to_owned()).collect()),
            Listing::Views => {
                let views = relations.filter(|(_, relation)| relation.kind() == ObjectKind::View);
                ("view name", views.map(|(name, _)| name.to_owned()).collect())
            }
        };
        names.sort();
        names.dedup();
        Ok((heading, names))
    }

    fn describe(&self, name: &Name) -> Result<RecordBatch> {
        let (relation, table) = match self.planner.catalog.named(name)? {
            Relation::Table(table) => (table.shape(), Some(table.as_ref())),
            other => (other.clone(), None),
        };
        let plan = self.planner.relation(&name.name, &relation)?;
        let fields = plan.schema().fields();
        let declared = |index: usize| table.map(|table| (table, &table.body.columns[index]));
        let each = |describe: &dyn Fn(&Table, &ColumnDefinition) -> Option<String>| -> ArrayRef {
            let cells =
                (0..fields.len()).map(|index| declared(index).and_then(|(table, column)| describe(table, column)));
            Arc::new(cells.collect::<StringViewArray>())
        };
        let types =
            fields.iter().enumerate().map(|(index, field)| match declared(index).map(|(_, column)| &column.kind) {
                Some(ColumnKind::Physical(ty) | ColumnKind::Metadata { ty, .. }) => ty.kind.to_string(),
                _ => sql_type(field.data_type()).map_or_else(|| field.data_type().to_string(), |kind| kind.to_string()),
            });
        let mut columns = vec![
            ("name", text(fields.iter().map(|field| field.name().clone()))),
            ("type", text(types)),
            ("null", Arc::new(fields.iter().map(|field| Some(field.is_nullable())).collect::<BooleanArray>())),
            ("key", each(&key)),
            ("extras", each(&|_, column| extras(column))),
            ("watermark", each(&watermark)),
        ];
        if table.is_some_and(|table| table.body.columns.iter().any(|column| column.comment.is_some())) {
            columns.push(("comment", each(&|_, column| column.comment.clone())));
        }
        Ok(RecordBatch::try_from_iter(columns)?)
    }

    fn definition(&self, name: &Name) -> Result<String> {
        match self.planner.catalog.named(name)? {
            Relation::Table(table) => Ok(create_table(table)),
            Relation::View(view) if let Some(place) = &view.query.syntax.place => {
                let options = view.query.syntax.hints.iter().flat_map(|(_, options)| options);
                let text = mask_hints(place, options.filter_map(|option| option.key_place.as_ref()).collect());
                let columns =
                    if view.columns.is_empty() { String::new() } else { format!(" ({})", list(&view.columns)) };
                Ok(format!("CREATE VIEW {}{columns} AS\n{text}", quoted(&name.name)))
            }
            _ => Err(Error::plan(format_args!("`{name}` was not created in SQL")).at(name.place.clone())),
        }
    }
}

/// The text of `query`, with the secrets in its `hints` masked. A hint may follow the query's last token.
fn mask_hints(query: &SourceSpan, mut hints: Vec<&SourceSpan>) -> String {
    hints.sort_by_key(|hint| hint.bytes.start);
    hints.dedup_by_key(|hint| hint.bytes.start);
    let (script, mut text, mut offset) = (&query.script, String::new(), query.bytes.start);
    for hint in hints {
        text += &script.text[offset..hint.bytes.start];
        text += &script.mask_secrets(hint.bytes.clone());
        offset = hint.bytes.end;
    }
    text + &script.text[offset..query.bytes.end.max(offset)]
}

fn text(cells: impl IntoIterator<Item = String>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(cells))
}

fn matching(names: RecordBatch, filter: Option<NameFilter>) -> Result<RecordBatch> {
    let Some(NameFilter { pattern, negated, ignore_case }) = filter else { return Ok(names) };
    let compare = match (negated, ignore_case) {
        (false, false) => like,
        (false, true) => ilike,
        (true, false) => nlike,
        (true, true) => nilike,
    };
    Ok(filter_record_batch(&names, &compare(names.column(0), &Scalar::new(text([pattern])))?)?)
}

fn key(table: &Table, column: &ColumnDefinition) -> Option<String> {
    let key: Vec<&str> = table.body.primary_key.iter().map(|key| key.name.as_str()).collect();
    key.contains(&column.name.name.as_str()).then(|| format!("PRI({})", key.join(", ")))
}

fn extras(column: &ColumnDefinition) -> Option<String> {
    match &column.kind {
        ColumnKind::Physical(_) => None,
        ColumnKind::Computed(expression) => Some(format!("AS {expression}")),
        ColumnKind::Metadata { key, is_virtual, .. } => {
            let from = key.as_ref().map(|key| format!(" FROM {}", literal(key))).unwrap_or_default();
            Some(format!("METADATA{from}{}", if *is_virtual { " VIRTUAL" } else { "" }))
        }
    }
}

fn watermark(table: &Table, column: &ColumnDefinition) -> Option<String> {
    let (watermarked, expression) = table.body.watermark.as_ref()?;
    (watermarked.name == column.name.name).then(|| expression.to_string())
}

fn create_table(Table { name, body, .. }: &Table) -> String {
    let comment = |comment: &Option<String>| comment.as_ref().map(|text| format!("COMMENT {}", literal(text)));
    let names = |names: &[Name]| (!names.is_empty()).then(|| list(names.iter().map(|name| &name.name)));
    let columns = body.columns.iter().map(|column| {
        let ty = match &column.kind {
            ColumnKind::Physical(ty) | ColumnKind::Metadata { ty, .. } => Some(ty.to_string()),
            ColumnKind::Computed(_) => None,
        };
        let words = [Some(quoted(&column.name.name).to_string()), ty, extras(column), comment(&column.comment)];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    });
    let watermark =
        body.watermark.as_ref().map(|(column, value)| format!("WATERMARK FOR {} AS {value}", quoted(&column.name)));
    let key = names(&body.primary_key).map(|key| format!("PRIMARY KEY ({key}) NOT ENFORCED"));
    let elements: Vec<String> = columns.chain(watermark).chain(key).collect();
    let options: Vec<String> = body
        .options
        .iter()
        .map(|option| format!("{} = {}", literal(&mask_key(&option.key)), literal(option.shown_value())))
        .collect();
    let clauses = [
        Some(format!("CREATE TABLE {} (\n  {}\n)", quoted(name), elements.join(",\n  "))),
        comment(&body.comment),
        names(&body.partition_keys).map(|keys| format!("PARTITIONED BY ({keys})")),
        (!options.is_empty()).then(|| format!("WITH (\n  {}\n)", options.join(",\n  "))),
    ];
    clauses.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| quoted(name).to_string()).collect::<Vec<_>>().join(", ")
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
