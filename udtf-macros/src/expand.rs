//! Generates the code that connects a function to the kernel.

use std::time::Duration;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, FnArg, ImplItem, Item, Lit, ReturnType, Signature};

use crate::ast::{Eval, Function, Parameter};
use crate::syntax::{self, create_local_ident};
use crate::{attr, checks, validate};

// The defaults of Flink's async table functions.
const DEFAULT_CONCURRENCY: usize = 10;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(180);

pub(crate) fn expand_function(function: &Function) -> TokenStream {
    let (ident, definition, checks) = (&function.ident, expand_definition(function), checks::expand_checks(function));
    let factory = create_local_ident("factory");
    let (implementation, item, build) = match &function.self_type {
        None => (
            TokenStream::new(),
            quote!(::core::any::Any::type_id(&#ident)),
            quote!(#definition.into_function(::std::boxed::Box::new(|| ()))),
        ),
        Some(self_type) => {
            let default = quote_spanned!(self_type.span()=> || <#self_type as ::udtf_core::__private::Instantiate>::create_instance());
            let implementation = quote! {
                #[automatically_derived]
                impl ::udtf_core::TableFunction for #self_type {
                    fn function(
                        #factory: ::std::boxed::Box<dyn ::core::ops::Fn() -> Self + ::core::marker::Send + ::core::marker::Sync>,
                    ) -> ::udtf_core::host::Function {
                        #definition.into_function(#factory)
                    }
                }
            };
            let build = quote!(<#self_type as ::udtf_core::TableFunction>::function(::std::boxed::Box::new(#default)));
            (implementation, quote!(::core::any::TypeId::of::<#self_type>()), build)
        }
    };
    let is_builtin = function.options.is_builtin;
    let registration = function.options.register.as_ref().is_none_or(|register| register.value).then(|| {
        quote! {
            ::udtf_core::__private::inventory::submit! {
                ::udtf_core::__private::Registration { item: || #item, function: || #build, is_builtin: #is_builtin }
            }
        }
    });
    quote! {
        #[allow(clippy::all, clippy::pedantic, elided_lifetimes_in_paths, unused)]
        const _: () = {
            use ::udtf_core::__private::Fallback as _;
            #checks
            #implementation
            #registration
        };
    }
}

fn expand_definition(function: &Function) -> TokenStream {
    let ident = function.ident.unraw().to_string();
    let name = function.options.name.as_ref().map_or_else(|| ident.clone(), syn::LitStr::value);
    let class = expand_option(function.options.class.as_ref());
    let deterministic = expand_option(function.options.deterministic);
    let docs = expand_docs(&function.docs);
    let is_async = function.signatures().any(|signature| signature.asyncness.is_some());
    let state = function.self_type.as_ref().map_or_else(|| quote!(()), ToTokens::to_token_stream);
    let evals = function.evals.iter().map(|eval| expand_overload(function, eval));
    let finish = expand_option(function.finish.as_ref().map(|finish| expand_batch_fn(function, finish)));
    let (this, context) = (create_local_ident("this"), create_local_ident("context"));
    let open = expand_lifecycle_call(function, function.open.as_ref());
    let close = expand_lifecycle_call(function, function.close.as_ref());
    quote! {
        ::udtf_core::__private::Definition::<#state> {
            name: #name,
            path: ::core::concat!(::core::module_path!(), "::", #ident),
            class: #class,
            docs: #docs,
            deterministic: #deterministic,
            is_async: #is_async,
            evals: ::std::vec![#(#evals),*],
            open: |#this, #context| #open,
            finish: #finish,
            close: |#this| #close,
        }
    }
}

fn expand_option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}

fn expand_docs(lines: &[Expr]) -> TokenStream {
    quote!(::core::concat!(#(#lines, "\n"),*))
}

fn expand_lifecycle_call(function: &Function, method: Option<&Signature>) -> TokenStream {
    let Some(method) = method else { return quote!(::core::result::Result::Ok(())) };
    let context = method.inputs.iter().nth(1).map(|input| relocate_ident(create_local_ident("context"), input));
    let mut call = expand_call(function, method, context.into_iter().map(ToTokens::into_token_stream).collect());
    if method.asyncness.is_some() {
        call = quote!(::udtf_core::__private::block_on(#call));
    }
    expand_unit_result(method, &call)
}

/// Moves the span of `ident` to `tokens`, so that errors are reported there.
fn relocate_ident(mut ident: syn::Ident, tokens: &impl Spanned) -> syn::Ident {
    ident.set_span(ident.span().located_at(tokens.span()));
    ident
}

fn expand_call(function: &Function, signature: &Signature, arguments: Vec<TokenStream>) -> TokenStream {
    let ident = &signature.ident;
    let owner = function.self_type.as_ref().map(|self_type| quote!(<#self_type>::));
    let receiver = signature.receiver().map(|_| create_local_ident("this")).into_iter();
    quote!(#owner #ident(#(#receiver,)* #(#arguments),*))
}

fn create_result_ident(signature: &Signature) -> syn::Ident {
    match &signature.output {
        ReturnType::Type(_, ty) => relocate_ident(create_local_ident("returned"), ty),
        ReturnType::Default => create_local_ident("returned"),
    }
}

fn expand_unit_result(signature: &Signature, call: &TokenStream) -> TokenStream {
    let returned = create_result_ident(signature);
    quote!({
        let #returned = #call;
        ::udtf_core::__private::returns::IntoUnitResult::into_result(#returned)
    })
}

fn expand_overload(function: &Function, eval: &Eval) -> TokenStream {
    let parameters = eval.parameters.iter().map(|parameter| {
        let (name, layout) = (&parameter.name, checks::expand_sql_layout(parameter));
        let default = expand_option(parameter.options.default.as_ref().map(|default| format_default_value(parameter, default.value.as_ref())));
        let variadic = parameter.options.variadic.is_some();
        quote!(::udtf_core::__private::ParameterDefinition { name: #name, layout: #layout, default: #default, variadic: #variadic })
    });
    let output = match &eval.options.ty {
        Some(output) => {
            let text = &output.literal;
            quote!(Declared(#text))
        }
        None => {
            let layout = checks::expand_type_layout(&eval.expand_shape());
            quote!(Inferred(#layout))
        }
    };
    let (docs, mutates, run) =
        (expand_docs(&eval.docs), validate::takes_mut_self(&eval.signature), expand_batch_fn(function, eval));
    let cfg_attributes = &eval.cfg_attributes;
    quote! {
        #(#cfg_attributes)*
        ::udtf_core::__private::Eval {
            parameters: ::std::vec![#(#parameters),*],
            output: ::udtf_core::__private::Output::#output,
            docs: #docs,
            mutates: #mutates,
            run: #run,
        }
    }
}

/// Expands to the closure that prepares a batch's arguments and passes the per-row call to the kernel.
fn expand_batch_fn(function: &Function, eval: &Eval) -> TokenStream {
    let [this, batch, row, out] = ["this", "batch", "row", "out"].map(create_local_ident);
    let (mut prepare, mut skip_conditions, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
    for (index, parameter) in eval.parameters.iter().enumerate() {
        let (input, ty) = (create_local_ident(&format!("input{index}")), &parameter.ty);
        let prepared = quote!(::udtf_core::__private::TypeProbe::<#ty>::prepare_input(&mut #batch, #index)?);
        if parameter.options.variadic.is_some() {
            prepare.push(quote!(let #input = ::udtf_core::__private::TypeProbe::<#ty>::prepare_variadic_input(&mut #batch, #index)?;));
            arguments.push(quote!(#input.get(#row)?));
        } else if let Some(default) = &parameter.options.default {
            let default = expand_default_value(parameter, default.value.as_ref());
            let some = quote!(::core::option::Option::Some);
            prepare.push(
                quote!(let #input = if #batch.has_argument(#index) { #some(#prepared) } else { ::core::option::Option::None };),
            );
            skip_conditions.push(quote!(#input.as_ref().is_some_and(|#input| #input.should_skip(#row))));
            arguments.push(quote!(if let #some(#input) = &#input { #input.get(#row)? } else { #default }));
        } else {
            prepare.push(quote!(let #input = #prepared;));
            skip_conditions.push(quote!(#input.should_skip(#row)));
            arguments.push(quote!(#input.get(#row)?));
        }
    }
    if let Some(collector) = eval.collectors.first() {
        arguments.insert(collector.position, out.to_token_stream());
    }
    let mut call = expand_call(function, &eval.signature, arguments);
    if eval.signature.asyncness.is_some() {
        call = quote!(#call.await);
    }
    let emit = if eval.collectors.is_empty() {
        expand_returned_rows(&eval.signature, &call)
    } else {
        expand_unit_result(&eval.signature, &call)
    };
    let body = quote!({
        #(if #skip_conditions { return ::core::result::Result::Ok(()); })*
        #emit
    });
    let shape = eval.expand_shape();
    let run = if eval.signature.asyncness.is_some() {
        let concurrency = eval.options.concurrency.as_ref().map_or(DEFAULT_CONCURRENCY, |limit| limit.value);
        let timeout = eval.options.timeout.as_ref().map_or(DEFAULT_TIMEOUT, |timeout| timeout.value);
        let (seconds, nanos) = (timeout.as_secs(), timeout.subsec_nanos());
        quote! {
            let #this = &*#this;
            #batch.run_async::<#shape>(#concurrency, ::core::time::Duration::new(#seconds, #nanos), async |#row, #out| #body)
        }
    } else {
        quote!(#batch.run::<#shape>(#[inline(always)] |#row, #out| #body))
    };
    quote!(|#this, mut #batch| { #(#prepare)* #run })
}

fn expand_returned_rows(signature: &Signature, call: &TokenStream) -> TokenStream {
    let (returned, out) = (create_result_ident(signature), create_local_ident("out"));
    let emit = syn::Ident::new("emit", returned.span());
    quote!({
        use ::udtf_core::__private::returns::{IsFallible as _, IsInfallible as _};
        use ::udtf_core::__private::returns::{IsResultIterator as _, IsRow as _, IsIterator as _, IsRange as _};
        let #returned = #call;
        let #returned = (&&::udtf_core::__private::returns::Probe::new(&#returned, #out)).select_error_handler().into_result(#returned)?;
        (&&&&::udtf_core::__private::returns::Probe::new(&#returned, #out)).select_emitter().#emit(#out, #returned)
    })
}

/// Expands a default value. A literal is wrapped in `Some` for an `Option`, and a string is converted with `From`.
fn expand_default_value(parameter: &Parameter, value: Option<&Expr>) -> TokenStream {
    let Some(value) = value else { return quote_spanned!(parameter.ty.span()=> ::core::default::Default::default()) };
    let unsigned = if let Expr::Unary(negation) = value { &negation.expr } else { value };
    let converted = match attr::as_literal(unsigned) {
        None => return value.to_token_stream(),
        Some(Lit::Str(_)) => quote_spanned!(value.span()=> ::core::convert::From::from(#value)),
        Some(_) => value.to_token_stream(),
    };
    if syntax::is_named(&parameter.ty, "Option") { quote!(::core::option::Option::Some(#converted)) } else { converted }
}

fn format_default_value(parameter: &Parameter, value: Option<&Expr>) -> String {
    match (value, value.and_then(attr::as_literal)) {
        (_, Some(Lit::Str(text))) => format!("'{}'", text.value().replace('\'', "''")),
        (Some(Expr::Path(path)), _) if path.path.is_ident("None") => "NULL".to_owned(),
        (Some(value), _) => value.to_token_stream().to_string().replace(' ', ""),
        (None, _) if syntax::is_named(&parameter.ty, "Option") => "NULL".to_owned(),
        (None, _) => "default()".to_owned(),
    }
}

/// Replaces the body of each function that an error has left without a shape, to avoid follow-up errors.
pub(crate) fn stub_bodies(item: &mut Item) {
    let stub = |signature: &mut Signature, body: &mut syn::Block| {
        for input in &mut signature.inputs {
            let FnArg::Typed(input) = input else { continue };
            if let Some(segment) =
                syntax::find_collector_segment(&mut input.ty).filter(|segment| segment.arguments.is_none())
            {
                segment.arguments = syn::PathArguments::AngleBracketed(syn::parse_quote!(<bool>));
                *body = syn::parse_quote!({ ::core::unreachable!() });
            }
        }
    };
    let allow = syn::parse_quote!(#[allow(unused)]);
    match item {
        Item::Fn(item) => {
            item.attrs.push(allow);
            stub(&mut item.sig, &mut item.block);
        }
        Item::Impl(item) => {
            item.attrs.push(allow);
            for member in &mut item.items {
                if let ImplItem::Fn(method) = member {
                    stub(&mut method.sig, &mut method.block);
                }
            }
        }
        _ => {}
    }
}
