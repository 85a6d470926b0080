//! What SQL cannot provoke: no built-in scalar function panics.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, Volatility, create_udf, ident};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::{collect, displayable};
use udtf_common::Error;
use udtf_common::options::Property;
use udtf_common::script::Script;
use udtf_datafusion::lateral::TuneConsumers;
use udtf_engine::session::Session;
use udtf_sql::ast::{Kind, Runnable};
use udtf_sql::catalog::{BoundQuery, Functions};

/// Runs `extend` over many short calls under `on-error = 'skip'`, and returns the operators and the error.
async fn run_with_panic(extend: fn(LogicalPlanBuilder, Expr) -> LogicalPlanBuilder) -> (String, String) {
    let mut session = Session::new(Functions::linked().unwrap());
    session.set(Property::new("table.exec.function.on-error", "skip")).unwrap();
    session.set(Property::new("parallelism.default", "1")).unwrap();
    let sql = "SELECT n FROM TABLE(GENERATE_SERIES(1, 8000)) a(k), LATERAL TABLE(GENERATE_SERIES(k, k + 2)) b(n)";
    let Kind::Run(Runnable::Query(query)) = udtf_sql::parser::parse(&Script::new("test", sql)).unwrap().remove(0).kind
    else {
        panic!("expected a query");
    };
    // Only the first evaluation panics, so a job that skipped that chunk would succeed.
    let first_call = std::sync::Once::new();
    let panic_once = move |arguments: &[datafusion::logical_expr::ColumnarValue]| {
        if !first_call.is_completed() {
            first_call.call_once(|| ());
            panic!("the expression panicked");
        }
        arguments[0].cast_to(&DataType::Boolean, None)
    };
    let udf =
        create_udf("panic_once", vec![DataType::Int32], DataType::Boolean, Volatility::Immutable, Arc::new(panic_once));
    let plan = extend(session.planner.query(&BoundQuery::new(query)).unwrap().into(), udf.call(vec![ident("n")]))
        .build()
        .unwrap();
    let state = &session.planner.state;
    let exec =
        TuneConsumers.optimize(state.create_physical_plan(&plan).await.unwrap(), state.config_options()).unwrap();
    let operators = displayable(exec.as_ref()).indent(false).to_string();
    (operators, Error::from(collect(exec, state.task_ctx()).await.unwrap_err()).message().to_owned())
}

const EXPECTED_ERROR: &str = "internal error: the join with GENERATE_SERIES panicked: the expression panicked";

#[tokio::test(flavor = "multi_thread")]
async fn panic_in_on_predicate_is_not_skipped() {
    let (operators, error) = run_with_panic(|plan, value| plan.filter(value).unwrap()).await;
    assert!(operators.contains(" ON panic_once"), "{operators}");
    assert_eq!(error, EXPECTED_ERROR);
}

#[tokio::test(flavor = "multi_thread")]
async fn panic_in_fused_aggregate_is_not_skipped() {
    let (operators, error) =
        run_with_panic(|plan, value| plan.aggregate(Vec::<Expr>::new(), [count(value)]).unwrap()).await;
    assert!(operators.contains("FusedExec"), "{operators}");
    assert_eq!(error, EXPECTED_ERROR);
}
