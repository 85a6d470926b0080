//! A table's definition, and what its connector is told of it.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::catalog::TableProvider;
use datafusion::datasource::empty::EmptyTable;
use datafusion::sql::sqlparser::ast::SelectItem;
use udtf_common::options::{Options, Property};
use udtf_common::settings::Settings;
use udtf_common::{Error, Result};
use udtf_connector::{Column, SourceId, TableSpec};
use udtf_core::schema::arrow_field;

use super::{BoundQuery, Relation};
use crate::ast::{ColumnDefinition, ColumnKind, Feature, Name, Query, TableBody};
use crate::dialect;
use crate::syntax;

/// Builds the provider that scans a table. The engine supplies it, since only the engine knows the connectors.
pub type ProviderFactory = fn(TableSpec, SourceId) -> Result<Arc<dyn TableProvider>>;

pub struct Table {
    pub name: String,
    pub body: TableBody,
    /// Tells this table from an earlier one of its name.
    id: SourceId,
}

impl Table {
    /// Checks all of a definition but its expressions and options.
    pub fn new(name: &Name, mut body: TableBody) -> Result<Self> {
        let mut seen = HashSet::new();
        if let Some(repeated) = body.columns.iter().map(|column| &column.name).find(|name| !seen.insert(&name.name)) {
            return Err(
                Error::plan(format_args!("the column `{repeated}` is defined twice")).at(repeated.place.clone())
            );
        }
        if body.columns.is_empty() {
            return Err(Error::plan(format_args!("the table `{name}` has no columns")).at(name.place.clone()));
        }
        if let Some((column, _)) = &body.watermark {
            position(&body.columns, column)?;
        }
        for (key, is_primary) in
            body.primary_key.iter().map(|key| (key, true)).chain(body.partition_keys.iter().map(|key| (key, false)))
        {
            let index = position(&body.columns, key)?;
            match &mut body.columns[index].kind {
                ColumnKind::Physical(ty) => ty.nullable &= !is_primary,
                _ => {
                    return Err(Error::plan(format_args!(
                        "`{key}` is not a stored column, so it cannot be part of a key"
                    ))
                    .at(key.place.clone()));
                }
            }
        }
        Ok(Self { name: name.name.clone(), body, id: SourceId::new() })
    }

    /// The definition of `CREATE TABLE … own LIKE self`.
    pub fn extended_by(&self, own: TableBody, excluded: &[Feature]) -> TableBody {
        let mut body = self.body.clone();
        let includes = |feature| !excluded.contains(&feature);
        body.columns.retain(|column| match column.kind {
            ColumnKind::Physical(_) => true,
            ColumnKind::Metadata { .. } => includes(Feature::Metadata),
            ColumnKind::Computed(_) => includes(Feature::Generated),
        });
        for column in own.columns {
            let is_stored = |column: &ColumnDefinition| matches!(column.kind, ColumnKind::Physical(_));
            match body
                .columns
                .iter_mut()
                .find(|inherited| inherited.name.name == column.name.name && !is_stored(inherited))
            {
                Some(inherited) => *inherited = column,
                None => body.columns.push(column),
            }
        }
        body.options.retain(|option| includes(Feature::Options) && own.options.iter().all(|own| own.key != option.key));
        body.options.extend(own.options);
        let keys =
            |own: Vec<Name>, inherited, feature| if own.is_empty() && includes(feature) { inherited } else { own };
        TableBody {
            primary_key: keys(own.primary_key, body.primary_key, Feature::Constraints),
            partition_keys: keys(own.partition_keys, body.partition_keys, Feature::Partitions),
            watermark: own.watermark.or(body.watermark.filter(|_| includes(Feature::Watermarks))),
            comment: own.comment,
            ..body
        }
    }

    /// The table's rows: its connector's source, under a view if it has computed columns or a watermark.
    pub fn read(&self, hints: &[Property], settings: &Settings, create_provider: ProviderFactory) -> Result<Relation> {
        let spec = self.spec(true, hints, settings)?;
        let event_time = self.body.watermark.as_ref().map(|(column, _)| column);
        let id = if hints.is_empty() { self.id } else { SourceId::new() };
        Ok(self.with_computed_columns(event_time, create_provider(spec, id)?))
    }

    /// The table's columns without its rows, which needs no connector.
    pub fn shape(&self) -> Relation {
        let stored = self.stored_columns(true).into_iter().map(|column| arrow_field(&column.name, &column.ty));
        self.with_computed_columns(None, Arc::new(EmptyTable::new(Schema::new(stored.collect::<Vec<_>>()).into())))
    }

    pub fn sink_spec(&self, hints: &[Property], settings: &Settings) -> Result<TableSpec> {
        self.spec(false, hints, settings)
    }

    fn spec(&self, with_virtual: bool, hints: &[Property], settings: &Settings) -> Result<TableSpec> {
        let columns = self.stored_columns(with_virtual);
        let indices = |keys: &[Name]| {
            keys.iter().filter_map(|key| columns.iter().position(|column| column.name == key.name)).collect()
        };
        Ok(TableSpec {
            name: self.name.clone(),
            primary_key: indices(&self.body.primary_key),
            partition_keys: indices(&self.body.partition_keys),
            options: self
                .body
                .options
                .iter()
                .chain(hints)
                .map(Property::with_environment)
                .collect::<Result<Options>>()?,
            settings: settings.clone(),
            columns,
        })
    }

    fn stored_columns(&self, with_virtual: bool) -> Vec<Column> {
        let stored =
            self.body.columns.iter().filter_map(|ColumnDefinition { name: Name { name, .. }, kind, .. }| {
                let (ty, metadata) = match kind {
                    ColumnKind::Physical(ty) => (ty, None),
                    ColumnKind::Metadata { ty, key, is_virtual } if with_virtual || !is_virtual => {
                        (ty, Some(key.as_ref().unwrap_or(name).clone()))
                    }
                    _ => return None,
                };
                Some(Column { name: name.clone(), ty: ty.clone(), metadata })
            });
        stored.collect()
    }

    fn with_computed_columns(&self, event_time: Option<&Name>, stored: Arc<dyn TableProvider>) -> Relation {
        let mut place = None;
        let items = self.body.columns.iter().map(|ColumnDefinition { name: Name { name, .. }, kind, .. }| {
            let value = match kind {
                ColumnKind::Computed(expression) => {
                    place = place.take().or(expression.place.clone());
                    *expression.ast.clone()
                }
                _ => syntax::column(name),
            };
            let expr =
                if event_time.is_some_and(|time| time.name == *name) { dialect::event_time(value) } else { value };
            SelectItem::ExprWithAlias { expr, alias: syntax::name(name) }
        });
        let select = syntax::select(items.collect(), syntax::table(&self.name, None));
        if stored.schema().fields().len() == self.body.columns.len() && event_time.is_none() {
            return Relation::Rows(stored);
        }
        let relations = vec![(self.name.clone(), Relation::Rows(stored))];
        BoundQuery { relations, ..BoundQuery::new(Query { place, ..syntax::query_of(select).into() }) }.into()
    }
}

fn position(columns: &[ColumnDefinition], name: &Name) -> Result<usize> {
    columns.iter().position(|column| column.name.name == name.name).ok_or_else(|| {
        let names = columns.iter().map(|column| &column.name.name);
        Error::plan(format_args!("unknown column `{name}`"))
            .at(name.place.clone())
            .candidates(&name.name, "columns", names)
    })
}
