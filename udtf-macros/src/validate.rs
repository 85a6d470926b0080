//! The checks that need only a function's syntax. Those that need type information are in `checks`.

use syn::{GenericParam, ReceiverKind, ReturnType, Safety, Signature, Type};

use crate::ast::{Eval, Function};
use crate::errors::Errors;
use crate::syntax;

pub(crate) fn validate_function(function: &Function, errors: &mut Errors) {
    check_has_eval(function, errors);
    check_async_feature(function, cfg!(feature = "async"), errors);
    check_async_options(function, errors);
    check_register_option(function, errors);
    for signature in function.signatures() {
        check_signature(signature, function, errors);
    }
    for eval in function.evals_and_finish() {
        check_output_shape(eval, errors);
        check_async_receiver(eval, errors);
        check_parameters(eval, errors);
        check_variadic_parameter(eval, errors);
    }
    check_lifecycle_signatures(function, errors);
    check_finish_output(function, errors);
}

fn check_has_eval(function: &Function, errors: &mut Errors) {
    if function.evals.is_empty() {
        errors.add_error(
            &function.ident,
            "this `impl` block has no eval; put `#[eval]` on each method that SQL may call",
        );
    }
}

/// Reports only the first `async` keyword, because one change to the manifest fixes all of them.
fn check_async_feature(function: &Function, is_enabled: bool, errors: &mut Errors) {
    if !is_enabled && let Some(keyword) = function.signatures().find_map(|signature| signature.asyncness) {
        let message = "an async table function requires the `async` feature of `udtf-core`; \
                       add `features = [\"async\"]` to that dependency in Cargo.toml";
        errors.add_error(keyword, message);
    }
}

fn check_async_options(function: &Function, errors: &mut Errors) {
    let keys = |eval: &'_ Eval| {
        let options = &eval.options;
        [
            options.concurrency.as_ref().map(|limit| limit.key.clone()),
            options.timeout.as_ref().map(|time| time.key.clone()),
        ]
    };
    let mut reported = Vec::new();
    for key in function.evals.iter().filter(|eval| eval.signature.asyncness.is_none()).flat_map(keys).flatten() {
        let inherited =
            if key == "timeout" { function.options.timeout.is_some() } else { function.options.concurrency.is_some() };
        let applies_to_async_eval = inherited && function.evals.iter().any(|eval| eval.signature.asyncness.is_some());
        if !applies_to_async_eval && !reported.contains(&key) {
            errors.add_error(
                &key,
                format!("`{key}` applies only to an `async fn`; make the function async or remove the key"),
            );
            reported.push(key);
        }
    }
}

fn check_register_option(function: &Function, errors: &mut Errors) {
    if let (None, Some(register)) = (&function.self_type, &function.options.register) {
        errors.add_error(&register.key, "`register` applies only to an `impl` block; remove it");
    }
}

fn check_signature(signature: &Signature, function: &Function, errors: &mut Errors) {
    if let Some(generic) =
        signature.generics.params.iter().find(|generic| !matches!(generic, GenericParam::Lifetime(_)))
    {
        errors.add_error(generic, "a table function cannot be generic; write one `#[eval]` method for each type");
    }
    if let Safety::Unsafe(keyword) = &signature.safety {
        errors.add_error(keyword, "a table function cannot be `unsafe`, since any query may call it");
    }
    match signature.receiver() {
        Some(receiver) if function.self_type.is_none() => {
            errors.add_error(receiver, "put `#[table_function]` on the `impl` block, and `#[eval]` on this method");
        }
        Some(receiver) if !matches!(receiver.kind, ReceiverKind::Reference(..)) => {
            errors.add_error(receiver, "the instance is reused for every row; take `&self` or `&mut self`");
        }
        _ => {}
    }
}

fn check_output_shape(eval: &Eval, errors: &mut Errors) {
    let ident = &eval.signature.ident;
    if let [_, second, ..] = &eval.collectors[..] {
        return errors.add_error(&second.source, "a table function has one collector; remove this one");
    }
    if let Some(collector) = eval.collectors.first()
        && !matches!(&*collector.source.ty, Type::Reference(reference) if reference.mutability.is_some())
    {
        return errors.add_error(&collector.source.ty, "take the collector as `&mut Collector`");
    }
    if eval.collectors.is_empty() && matches!(eval.signature.output, ReturnType::Default) {
        return errors.add_error(
            ident,
            format!("`{ident}` emits no rows; add the parameter `out: &mut Collector`, or return them"),
        );
    }
    match (eval.explicit_shape(), &eval.options.ty) {
        (None, None) => errors.add_error(
            ident,
            format!(
                "`{ident}` has no output columns; add `output = \"ROW<name TYPE, …>\"` to the attribute, or emit a struct \
                 with `#[derive(Row)]` and name it, as in `&mut Collector<MyRow>`"
            ),
        ),
        (None, Some(output)) => output.check_tuple_arity().into_iter().for_each(|message| errors.add_error(&output.literal, message)),
        (Some(_), _) => {}
    }
}

fn check_async_receiver(eval: &Eval, errors: &mut Errors) {
    if let (Some(receiver), true) =
        (eval.signature.receiver(), eval.signature.asyncness.is_some() && takes_mut_self(&eval.signature))
    {
        errors.add_error(
            receiver,
            "async calls run concurrently, so take `&self`; keep mutable state in a `Cell` or `Mutex`",
        );
    }
}

pub(crate) fn takes_mut_self(signature: &Signature) -> bool {
    signature.receiver().is_some_and(|receiver| matches!(receiver.kind, ReceiverKind::Reference(_, _, Some(_))))
}

fn check_parameters(eval: &Eval, errors: &mut Errors) {
    for (index, parameter) in eval.parameters.iter().enumerate() {
        if eval.parameters[..index].iter().any(|earlier| earlier.name == parameter.name) {
            errors.add_error(
                &parameter.source,
                format!("two parameters have the SQL name `{}`; rename one", parameter.name),
            );
        }
        if matches!(parameter.ty, Type::ImplTrait(_)) {
            errors
                .add_error(&parameter.source.ty, "a parameter needs one SQL type; name a concrete type such as `&str`");
        }
        if matches!(&parameter.ty, Type::Reference(reference) if syntax::is_named(&reference.elem, "FunctionContext")) {
            let message = "only `open` receives the context; use an `impl` block, and keep what you need in `self`";
            errors.add_error(&parameter.source.ty, message);
        }
    }
}

fn check_variadic_parameter(eval: &Eval, errors: &mut Errors) {
    for (index, parameter) in eval.parameters.iter().enumerate() {
        let Some(variadic) = &parameter.options.variadic else { continue };
        if index + 1 < eval.parameters.len() {
            errors.add_error(variadic, "a variadic parameter takes all remaining arguments; make it the last one");
        }
        if let Some(default) = &parameter.options.default {
            errors
                .add_error(&default.key, "a variadic parameter is an empty list when it is omitted; remove `default`");
        }
    }
}

fn check_lifecycle_signatures(function: &Function, errors: &mut Errors) {
    let has_input_count =
        |signature: &Signature, inputs| signature.receiver().is_some() && signature.inputs.len() == inputs;
    if let Some(open) = function.open.as_ref().filter(|open| !has_input_count(open, 2) && !has_input_count(open, 1)) {
        errors.add_error(&open.ident, "write `fn open(&mut self, context: &FunctionContext) -> Result<()>`");
    }
    if let Some(close) = function.close.as_ref().filter(|close| !has_input_count(close, 1)) {
        errors
            .add_error(&close.ident, "write `fn close(&mut self)`; to emit rows at the end of the input, use `finish`");
    }
    if let Some(parameter) = function.finish.as_ref().and_then(|finish| finish.parameters.first()) {
        errors.add_error(
            &parameter.source,
            "`finish` takes no arguments; write `fn finish(&mut self, out: &mut Collector)`",
        );
    }
}

/// A call site has the columns of its overload, so `finish` requires all overloads to have the same output.
fn check_finish_output(function: &Function, errors: &mut Errors) {
    let Some(finish) = &function.finish else { return };
    let output = |eval: &Eval| match &eval.options.ty {
        Some(output) => output.ty.to_string(),
        None => eval
            .explicit_shape()
            .and_then(syntax::get_last_segment)
            .map(|row| row.ident.to_string())
            .unwrap_or_default(),
    };
    if !errors.is_empty() {
        return;
    }
    if let Some(eval) = function.evals.iter().find(|eval| output(eval) != output(finish)) {
        let ident = &eval.signature.ident;
        let message = format!("`{ident}` and `finish` have different outputs; set one `output` on the `impl` block");
        errors.add_error(ident, message);
    }
}

#[cfg(test)]
mod tests {
    use quote::quote;
    use syn::parse_quote;

    use super::*;

    fn get_async_feature_errors(mut item: syn::Item, is_enabled: bool) -> String {
        let mut errors = Errors::default();
        let function = Function::parse(quote!(output = "INT"), &mut item, &mut errors).unwrap();
        check_async_feature(&function, is_enabled, &mut errors);
        errors.into_tokens().unwrap_or_default().to_string()
    }

    #[test]
    fn async_function_reports_one_error_without_the_feature() {
        let items: [syn::Item; 3] = [
            parse_quote! { async fn lookup() -> i32 { 1 } },
            parse_quote! { impl Lookup { async fn open(&mut self) {} fn eval(&self) -> i32 { 1 } } },
            parse_quote! { impl Lookup { async fn eval(&self) -> i32 { 1 } async fn close(&mut self) {} } },
        ];
        for item in items {
            assert_eq!(get_async_feature_errors(item.clone(), false).matches("the `async` feature").count(), 1);
            assert_eq!(get_async_feature_errors(item, true), "");
        }
    }

    #[test]
    fn synchronous_function_does_not_require_the_feature() {
        assert_eq!(get_async_feature_errors(parse_quote! { fn lookup() -> i32 { 1 } }, false), "");
    }
}
