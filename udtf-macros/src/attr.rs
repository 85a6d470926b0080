//! The keys of `#[table_function]`, `#[eval]`, `#[arg]` and `#[row]`.

use std::time::Duration;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Meta, Token};
use udtf_types::{SqlType, closest};

use crate::errors::Errors;
use crate::types::DeclaredType;

/// Marks a built-in function of the runtime. It is internal, so error messages do not list or suggest it.
const BUILTIN_KEY: &str = "__builtin";

pub(crate) const FUNCTION_KEYS: &[&str] =
    &["output", "name", "class", "deterministic", "concurrency", "timeout", "register", BUILTIN_KEY];
pub(crate) const EVAL_KEYS: &[&str] = &["output", "concurrency", "timeout"];
pub(crate) const ARG_KEYS: &[&str] = &["type", "name", "default", "variadic"];
pub(crate) const ROW_KEYS: &[&str] = &["type", "name"];

/// An option's value, with its key for error spans.
#[derive(Clone)]
pub(crate) struct KeyedValue<T> {
    pub(crate) key: Ident,
    pub(crate) value: T,
}

/// The options of all four attributes. Each attribute accepts a subset.
#[derive(Clone, Default)]
pub(crate) struct Options {
    /// `output` or `type`.
    pub(crate) ty: Option<DeclaredType>,
    pub(crate) name: Option<LitStr>,
    pub(crate) class: Option<LitStr>,
    pub(crate) deterministic: Option<bool>,
    pub(crate) register: Option<KeyedValue<bool>>,
    pub(crate) is_builtin: bool,
    pub(crate) concurrency: Option<KeyedValue<usize>>,
    pub(crate) timeout: Option<KeyedValue<Duration>>,
    /// A bare `default` has no expression.
    pub(crate) default: Option<KeyedValue<Option<Expr>>>,
    pub(crate) variadic: Option<Ident>,
}

impl Options {
    pub(crate) fn parse(tokens: TokenStream, allowed: &[&str], errors: &mut Errors) -> Self {
        let mut options = Self::default();
        let mut seen = Vec::new();
        for (key, value) in errors.record_result(parse_entries.parse2(tokens)).unwrap_or_default() {
            let name = key.unraw().to_string();
            if !allowed.contains(&name.as_str()) {
                let public_keys: Vec<&str> = allowed.iter().copied().filter(|key| *key != BUILTIN_KEY).collect();
                let hint = match closest(&name, public_keys.iter().copied()) {
                    Some(suggestion) => format!("did you mean `{suggestion}`?"),
                    None => format!("the keys here are `{}`", public_keys.join("`, `")),
                };
                errors.add_error(&key, format!("unknown key `{name}`; {hint}"));
            } else if seen.contains(&name) {
                errors.add_error(&key, format!("`{name}` is given twice"));
            } else {
                errors.record_result(options.set_option(&name, key, value));
                seen.push(name);
            }
        }
        options
    }

    /// Parses the options of the attributes called `name`. Returns `None` if there is no such attribute.
    pub(crate) fn find(attributes: &[Attribute], name: &str, allowed: &[&str], errors: &mut Errors) -> Option<Self> {
        let mut lists = Vec::new();
        let mut found = false;
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
            found = true;
            match &attribute.meta {
                Meta::Path(_) => {}
                Meta::List(list) => lists.push(&list.tokens),
                Meta::NameValue(_) => errors.add_error(attribute, format!("write `#[{name}({} = …)]`", allowed[0])),
            }
        }
        found.then(|| Self::parse(quote::quote!(#(#lists),*), allowed, errors))
    }

    /// Like [`Self::find`], but also removes the attributes, which the compiler would reject.
    pub(crate) fn take(
        attributes: &mut Vec<Attribute>,
        name: &str,
        allowed: &[&str],
        errors: &mut Errors,
    ) -> Option<Self> {
        let options = Self::find(attributes, name, allowed, errors);
        attributes.retain(|attribute| !attribute.path().is_ident(name));
        options
    }

    fn set_option(&mut self, name: &str, key: Ident, value: Option<Expr>) -> syn::Result<()> {
        let expected = |example: &str| {
            let error_tokens = value.as_ref().map_or_else(|| key.to_token_stream(), ToTokens::to_token_stream);
            syn::Error::new_spanned(error_tokens, format!("expected a value as in `{name} = {example}`"))
        };
        let literal = value.as_ref().and_then(as_literal);
        let text = |example| match literal {
            Some(Lit::Str(text)) if !text.value().trim().is_empty() => Ok(text.clone()),
            _ => Err(expected(example)),
        };
        let flag = || if let Some(Lit::Bool(flag)) = literal { Ok(flag.value) } else { Err(expected("false")) };
        match name {
            "output" => self.ty = Some(parse_declared_type(text("\"ROW<word STRING, length INT>\"")?)?),
            "type" => self.ty = Some(parse_declared_type(text("\"DECIMAL(10, 2)\"")?)?),
            "name" => self.name = Some(text("\"my_name\"")?),
            "class" => self.class = Some(text("\"com.example.MyFunction\"")?),
            "deterministic" => self.deterministic = Some(flag()?),
            "register" => self.register = Some(KeyedValue { value: flag()?, key }),
            BUILTIN_KEY => self.is_builtin = flag()?,
            "concurrency" => {
                let concurrency =
                    if let Some(Lit::Int(concurrency)) = literal { concurrency.base10_parse().ok() } else { None };
                let value = concurrency
                    .filter(|concurrency| *concurrency > 0)
                    .ok_or_else(|| expected("16`, which is at least `1"))?;
                self.concurrency = Some(KeyedValue { key, value });
            }
            "timeout" => {
                let duration = humantime::parse_duration(&text("\"5s\"")?.value()).ok().filter(|time| !time.is_zero());
                let value = duration.ok_or_else(|| expected("\"5s\"`, with a unit such as `ms`, `s` or `min"))?;
                self.timeout = Some(KeyedValue { key, value });
            }
            "default" => self.default = Some(KeyedValue { key, value }),
            _ if value.is_some() => return Err(syn::Error::new_spanned(value, format!("`{name}` takes no value"))),
            _ => self.variadic = Some(key),
        }
        Ok(())
    }
}

/// Returns the literal in `value`, unwrapping the invisible group around a `macro_rules!` argument.
pub(crate) fn as_literal(value: &Expr) -> Option<&Lit> {
    match value {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        Expr::Group(group) => as_literal(&group.expr),
        _ => None,
    }
}

fn parse_entries(input: ParseStream<'_>) -> syn::Result<Vec<(Ident, Option<Expr>)>> {
    let entry = |input: ParseStream<'_>| {
        let key = Ident::parse_any(input).map_err(|error| {
            syn::Error::new(error.span(), "expected a key, as in `name = \"my_name\"` or `output = \"…\"`")
        })?;
        let value = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
        Ok((key, value))
    };
    Ok(input.parse_terminated(entry, Token![,])?.into_iter().collect())
}

fn parse_declared_type(literal: LitStr) -> syn::Result<DeclaredType> {
    let text = literal.value();
    let ty: SqlType = text.parse().map_err(|error: udtf_types::ParseTypeError| {
        // Only a nightly compiler can point inside a literal.
        let source = literal.token().to_string();
        let literal_range =
            (source.get(1..=text.len()) == Some(&text)).then(|| error.range.start + 1..error.range.end + 1);
        let span: Option<Span> = literal_range.and_then(|range| literal.token().subspan(range));
        syn::Error::new(span.unwrap_or_else(|| literal.span()), error)
    })?;
    DeclaredType::new(ty, literal)
}
