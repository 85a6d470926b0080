//! The syntax tree of a table function. Parsing also strips the helper attributes and adds the shape to each bare
//! `Collector`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{
    Block, Expr, FnArg, Ident, ImplItem, Item, ItemImpl, Pat, PatType, PathArguments, ReturnType, Signature, Type,
};

use crate::attr::{self, Options};
use crate::errors::Errors;
use crate::syntax;

pub(crate) struct Function {
    /// The name of the `fn`, or of the type with the `impl` block.
    pub(crate) ident: Ident,
    /// The type of an `impl` block.
    pub(crate) self_type: Option<Type>,
    pub(crate) options: Options,
    pub(crate) docs: Vec<Expr>,
    pub(crate) evals: Vec<Eval>,
    pub(crate) open: Option<Signature>,
    pub(crate) finish: Option<Eval>,
    pub(crate) close: Option<Signature>,
}

/// A function or method that emits rows.
pub(crate) struct Eval {
    pub(crate) signature: Signature,
    /// The eval's options, merged with those of the `impl` block.
    pub(crate) options: Options,
    pub(crate) docs: Vec<Expr>,
    /// Its `cfg` attributes, which the compiler has not applied yet.
    pub(crate) cfg_attributes: Vec<syn::Attribute>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) collectors: Vec<CollectorParameter>,
    /// The row types found in its signature or body, which may be structs.
    pub(crate) row_types: Vec<Type>,
}

pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) source: PatType,
    /// The Rust type, with lifetimes and `Self` replaced so that it is valid outside the signature.
    pub(crate) ty: Type,
    pub(crate) options: Options,
}

pub(crate) struct CollectorParameter {
    pub(crate) source: PatType,
    /// The number of SQL parameters that precede the collector.
    pub(crate) position: usize,
    /// The `S` of `Collector<S>`, if the user wrote one.
    pub(crate) shape: Option<Type>,
}

impl Function {
    pub(crate) fn parse(attribute: TokenStream, item: &mut Item, errors: &mut Errors) -> Option<Self> {
        let options = Options::parse(attribute, attr::FUNCTION_KEYS, errors);
        match item {
            Item::Fn(item) => {
                let eval = Eval::parse(&mut item.sig, &mut item.block, options.clone(), None, errors);
                let (ident, docs) = (item.sig.ident.clone(), syntax::collect_doc_lines(&item.attrs));
                Some(Self {
                    ident,
                    self_type: None,
                    options,
                    docs,
                    evals: vec![eval],
                    open: None,
                    finish: None,
                    close: None,
                })
            }
            Item::Impl(item) => Self::parse_impl(item, options, errors),
            _ => {
                let message = "`#[table_function]` goes on a `fn`, or on the `impl` block of a struct";
                errors.record_result::<()>(Err(syn::Error::new(Span::call_site(), message)));
                None
            }
        }
    }

    fn parse_impl(item: &mut ItemImpl, options: Options, errors: &mut Errors) -> Option<Self> {
        let self_type = (*item.self_ty).clone();
        let (mut evals, mut open, mut finish, mut close) = (Vec::new(), None, None, None);
        for member in &mut item.items {
            let ImplItem::Fn(method) = member else { continue };
            let eval_options = Options::take(&mut method.attrs, "eval", attr::EVAL_KEYS, errors);
            let name = method.sig.ident.to_string();
            let mut parse = |options| Eval {
                docs: syntax::collect_doc_lines(&method.attrs),
                cfg_attributes: method
                    .attrs
                    .iter()
                    .filter(|attribute| attribute.path().is_ident("cfg"))
                    .cloned()
                    .collect(),
                ..Eval::parse(&mut method.sig, &mut method.block, options, Some(&self_type), errors)
            };
            match (eval_options, name.as_str()) {
                (Some(eval_options), _) => evals.push(parse(inherit_options(eval_options, &options))),
                (None, "eval") => evals.push(parse(options.clone())),
                (None, "finish") => finish = Some(parse(options.clone())),
                (None, "open") => open = Some(method.sig.clone()),
                (None, "close") => close = Some(method.sig.clone()),
                (None, _) => check_missing_eval_attribute(&mut method.sig, errors),
            }
        }
        if let Some((name, _)) = &item.trait_ {
            errors.add_error(name, "`#[table_function]` goes on a type's own `impl` block, not on that of a trait");
        }
        if !item.generics.params.is_empty() {
            errors.add_error(&item.generics, "a table function cannot be generic; name concrete types");
        }
        let Some(ident) = syntax::get_last_segment(&self_type).map(|segment| segment.ident.clone()) else {
            errors.add_error(&self_type, "a table function's `impl` block must be that of a named type");
            return None;
        };
        Some(Self {
            ident,
            self_type: Some(self_type),
            options,
            docs: syntax::collect_doc_lines(&item.attrs),
            evals,
            open,
            finish,
            close,
        })
    }

    pub(crate) fn evals_and_finish(&self) -> impl Iterator<Item = &Eval> {
        self.evals.iter().chain(&self.finish)
    }

    /// Returns the signatures of the evals and of the lifecycle methods.
    pub(crate) fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.evals_and_finish().map(|eval| &eval.signature).chain(&self.open).chain(&self.close)
    }
}

fn inherit_options(eval_options: Options, block: &Options) -> Options {
    Options {
        ty: eval_options.ty.or_else(|| block.ty.clone()),
        concurrency: eval_options.concurrency.or_else(|| block.concurrency.clone()),
        timeout: eval_options.timeout.or_else(|| block.timeout.clone()),
        ..eval_options
    }
}

/// Reports a method that lacks `#[eval]` but uses `#[arg]` or a bare `Collector`, which only an eval may.
fn check_missing_eval_attribute(signature: &mut Signature, errors: &mut Errors) {
    let mut found = false;
    for input in &mut signature.inputs {
        let FnArg::Typed(input) = input else { continue };
        found |= Options::take(&mut input.attrs, "arg", attr::ARG_KEYS, errors).is_some();
        found |= syntax::find_collector_segment(&mut input.ty).is_some_and(|segment| segment.arguments.is_none());
    }
    if found {
        let message =
            "put `#[eval]` on this method; a helper must declare its row type, as in `&mut Collector<(String, i32)>`";
        errors.add_error(&signature.ident, message);
    }
}

impl Eval {
    fn parse(
        signature: &mut Signature,
        body: &mut Block,
        options: Options,
        self_type: Option<&Type>,
        errors: &mut Errors,
    ) -> Self {
        let (mut parameters, mut collectors, mut row_types) = (Vec::new(), Vec::new(), Vec::new());
        for input in &mut signature.inputs {
            let FnArg::Typed(input) = input else { continue };
            let arg_options = Options::take(&mut input.attrs, "arg", attr::ARG_KEYS, errors);
            let source = input.clone();
            let ident = if let Pat::Ident(pattern) = &*source.pat { Some(pattern.ident.clone()) } else { None };
            let Some(segment) = syntax::find_collector_segment(&mut input.ty) else {
                let options = arg_options.unwrap_or_default();
                let name =
                    options.name.as_ref().map(syn::LitStr::value).or_else(|| ident.as_ref().map(get_parameter_name));
                let name = name.unwrap_or_else(|| format!("arg{}", parameters.len()));
                parameters.push(Parameter {
                    name,
                    ty: syntax::detach_type(&source.ty, "'_", self_type),
                    source,
                    options,
                });
                continue;
            };
            if arg_options.is_some() {
                errors.add_error(&source, "the collector is not an argument in SQL; remove its `#[arg]`");
            }
            let shape =
                syntax::get_first_type_argument(segment).map(|shape| syntax::detach_type(shape, "'_", self_type));
            if let (None, Some(output)) = (&shape, &options.ty) {
                let output_shape = output.expand_shape();
                segment.arguments = PathArguments::AngleBracketed(syn::parse_quote!(<#output_shape>));
                row_types.extend(ident.iter().flat_map(|out| syntax::find_collected_structs(body, out)));
            }
            collectors.push(CollectorParameter { source, position: parameters.len(), shape });
        }
        if let (true, ReturnType::Type(_, returned)) = (collectors.is_empty(), &signature.output) {
            row_types.extend(syntax::find_returned_row_type(returned).cloned());
        }
        let row_types = row_types.iter().map(|ty| syntax::detach_type(ty, "'_", self_type)).collect();
        let (docs, cfg_attributes) = Default::default();
        Self { signature: signature.clone(), options, docs, cfg_attributes, parameters, collectors, row_types }
    }

    /// Returns the Rust type that defines the shape, or `None` if `output` defines it.
    pub(crate) fn explicit_shape(&self) -> Option<&Type> {
        match self.collectors.first() {
            Some(collector) => collector.shape.as_ref(),
            None => self.row_types.first().filter(|_| self.options.ty.is_none()),
        }
    }

    pub(crate) fn expand_shape(&self) -> TokenStream {
        match (self.explicit_shape(), &self.options.ty) {
            (Some(written), _) => written.to_token_stream(),
            (None, Some(output)) => output.expand_shape(),
            (None, None) => quote!(_),
        }
    }
}

/// Returns the SQL name of a parameter. A leading underscore only marks it as unused in Rust, and is removed.
fn get_parameter_name(ident: &Ident) -> String {
    let name = ident.unraw().to_string();
    name.strip_prefix('_').unwrap_or(&name).to_owned()
}
