//! The checks that need type information. Each expands to a constant whose evaluation fails at the user's token.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use crate::ast::{Eval, Function, Parameter};
use crate::types::DeclaredType;

pub(crate) fn expand_checks(function: &Function) -> TokenStream {
    let mut checks = TokenStream::new();
    for eval in function.evals_and_finish().filter(|eval| eval.cfg_attributes.is_empty()) {
        checks.extend(expand_output_check(eval));
        checks.extend(eval.parameters.iter().filter_map(|parameter| {
            Some(expand_type_check(
                parameter.ty.span(),
                &expand_rust_layout(parameter),
                parameter.options.ty.as_ref()?,
                "type",
            ))
        }));
    }
    let evals: Vec<&Eval> = function.evals.iter().filter(|eval| eval.cfg_attributes.is_empty()).collect();
    for (index, eval) in evals.iter().enumerate() {
        checks.extend(evals[..index].iter().filter_map(|earlier| expand_signature_check(eval, earlier)));
    }
    checks
}

/// Expands to a compile error at `span` if the const expression `message` evaluates to `Some`.
fn expand_const_assertion(span: Span, message: &TokenStream) -> TokenStream {
    let panic = quote_spanned!(span=> ::core::panic!("{}", message.as_str()));
    let binding = quote_spanned!(span=> message);
    quote!(const _: () = if let ::core::option::Option::Some(#binding) = #message { #panic };)
}

pub(crate) fn expand_type_check(
    span: Span,
    rust_type_layout: &TokenStream,
    declared: &DeclaredType,
    key: &str,
) -> TokenStream {
    let declared = declared.expand_layout();
    expand_const_assertion(
        span,
        &quote!(::udtf_core::__private::check_type_match(&#rust_type_layout, &#declared, #key)),
    )
}

fn expand_output_check(eval: &Eval) -> TokenStream {
    match (eval.explicit_shape(), &eval.options.ty) {
        (Some(shape), Some(output)) => expand_type_check(shape.span(), &expand_type_layout(shape), output, "output"),
        (Some(shape), None) => {
            let layout = expand_type_layout(shape);
            expand_const_assertion(shape.span(), &quote!(::udtf_core::__private::check_named_columns(&#layout)))
        }
        (None, output) => {
            let columns = output.as_ref().and_then(DeclaredType::column_names);
            columns
                .iter()
                .flat_map(|columns| eval.row_types.iter().map(|row| expand_field_name_check(row, columns)))
                .collect()
        }
    }
}

/// The traits check the count and the types of a struct's fields against a shape; this checks their names.
fn expand_field_name_check(row: &Type, columns: &[&str]) -> TokenStream {
    if !matches!(row, Type::Path(_)) {
        return TokenStream::new();
    }
    let count = columns.len();
    let message = quote!({
        match ::udtf_core::__private::TypeProbe::<#row>::COLUMNS {
            ::core::option::Option::Some(names) if names.len() == #count => {
                ::udtf_core::__private::check_field_names(names, &[#(#columns),*], "output")
            }
            _ => ::core::option::Option::None,
        }
    });
    expand_const_assertion(row.span(), &message)
}

fn expand_signature_check(eval: &Eval, earlier: &Eval) -> Option<TokenStream> {
    let variadic = |eval: &Eval| eval.parameters.iter().map(|p| p.options.variadic.is_some()).collect::<Vec<_>>();
    (variadic(eval) == variadic(earlier)).then(|| {
        let [name, other] = [eval, earlier].map(|eval| eval.signature.ident.to_string());
        let [layouts, earlier_layouts] = [eval, earlier].map(|eval| eval.parameters.iter().map(expand_sql_layout));
        let message =
            quote!(::udtf_core::__private::check_distinct_signatures(#name, &[#(#layouts),*], #other, &[#(#earlier_layouts),*]));
        expand_const_assertion(eval.signature.ident.span(), &message)
    })
}

pub(crate) fn expand_type_layout(ty: &impl ToTokens) -> TokenStream {
    quote!(<#ty as ::udtf_core::SqlValue>::LAYOUT)
}

fn expand_rust_layout(parameter: &Parameter) -> TokenStream {
    let ty = &parameter.ty;
    match parameter.options.variadic {
        Some(_) => quote!(<#ty as ::udtf_core::__private::Variadic>::ELEMENT),
        None => expand_type_layout(ty),
    }
}

pub(crate) fn expand_sql_layout(parameter: &Parameter) -> TokenStream {
    parameter.options.ty.as_ref().map_or_else(|| expand_rust_layout(parameter), DeclaredType::expand_layout)
}
