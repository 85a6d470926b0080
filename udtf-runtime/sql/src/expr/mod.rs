//! Plans Flink's expressions with DataFusion's SQL planner.
//!
//! `rewrite` turns every call, operator and literal into a call by name. `planner` resolves each one while `SqlToRel`
//! runs, when the types of its arguments are known, to a definition in [`crate::functions`]. All casts are
//! explicit by then, so DataFusion's coercion rules decide nothing.

mod ctes;
mod planner;
mod rewrite;
mod sets;

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use planner::Planner;
pub use rewrite::rewrite;
use udtf_common::settings::Settings;

use crate::functions;

/// Adds the functions, planners and options that expressions need.
pub fn install_expressions(mut builder: SessionStateBuilder, settings: &Settings) -> SessionStateBuilder {
    let parser = &mut builder.config().get_or_insert_default().options_mut().sql_parser;
    parser.enable_ident_normalization = false;
    parser.collect_spans = true;
    parser.default_null_ordering = "nulls_min".to_owned();

    let planner = Arc::new(Planner { zone: settings.time_zone });
    builder.expr_planners().get_or_insert_default().push(planner.clone());
    builder.relation_planners().get_or_insert_default().push(planner);
    builder.scalar_functions().get_or_insert_default().extend(functions::scalar_udfs());
    builder.aggregate_functions().get_or_insert_default().extend(functions::aggregate_udfs());
    builder.window_functions().get_or_insert_default().extend(functions::window_udfs());
    builder
}
