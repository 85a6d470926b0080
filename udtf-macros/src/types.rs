//! Converts a declared SQL type to Rust tokens.

use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;
use udtf_types::{SqlType, TypeKind};

/// The maximum arity of a tuple that `udtf-core` implements as a row.
pub(crate) const MAX_TUPLE_ARITY: usize = 25;

/// The value of `output` or `type`.
#[derive(Clone)]
pub(crate) struct DeclaredType {
    pub(crate) ty: SqlType,
    pub(crate) literal: LitStr,
}

impl DeclaredType {
    pub(crate) fn new(ty: SqlType, literal: LitStr) -> syn::Result<Self> {
        if contains_type(&ty.kind, &|kind| *kind == TypeKind::Null) {
            return Err(syn::Error::new_spanned(literal, "NULL is not a valid type here; write a type such as STRING"));
        }
        if contains_type(&ty.kind, &|kind| matches!(kind, TypeKind::Row(fields) if fields.is_empty())) {
            return Err(syn::Error::new_spanned(literal, "a ROW needs at least one field, as in ROW<word STRING>"));
        }
        Ok(Self { ty, literal })
    }

    pub(crate) fn check_tuple_arity(&self) -> Option<String> {
        contains_type(&self.ty.kind, &|kind| matches!(kind, TypeKind::Row(fields) if fields.len() > MAX_TUPLE_ARITY)).then(|| {
            format!(
                "a tuple holds at most {MAX_TUPLE_ARITY} columns; for a wider ROW, take `&mut Collector<MyRow>` with a \
                 struct that has `#[derive(Row)]`"
            )
        })
    }

    /// Expands to the `S` of `Collector<S>`.
    pub(crate) fn expand_shape(&self) -> TokenStream {
        // A collected row is never NULL, so `ROW<…> NOT NULL` has the same shape as `ROW<…>`.
        if matches!(self.ty.kind, TypeKind::Row(_)) { expand_kind_shape(&self.ty.kind) } else { expand_shape(&self.ty) }
    }

    pub(crate) fn expand_layout(&self) -> TokenStream {
        expand_layout(&self.ty)
    }

    pub(crate) fn column_names(&self) -> Option<Vec<&str>> {
        let TypeKind::Row(fields) = &self.ty.kind else { return None };
        Some(fields.iter().map(|field| field.name.as_str()).collect())
    }
}

fn contains_type(kind: &TypeKind, predicate: &dyn Fn(&TypeKind) -> bool) -> bool {
    predicate(kind)
        || match kind {
            TypeKind::Array(element) => contains_type(&element.kind, predicate),
            TypeKind::Map(key, value) => contains_type(&key.kind, predicate) || contains_type(&value.kind, predicate),
            TypeKind::Row(fields) => fields.iter().any(|field| contains_type(&field.ty.kind, predicate)),
            _ => false,
        }
}

fn expand_shape(ty: &SqlType) -> TokenStream {
    let shape = expand_kind_shape(&ty.kind);
    if ty.nullable { shape } else { quote!(::udtf_core::NotNull<#shape>) }
}

fn expand_kind_shape(kind: &TypeKind) -> TokenStream {
    match kind {
        TypeKind::Array(element) => {
            let element = expand_shape(element);
            quote!(::std::vec::Vec<#element>)
        }
        TypeKind::Map(key, value) => {
            let unhashable = contains_type(&key.kind, &|kind| {
                matches!(kind, TypeKind::Float | TypeKind::Double | TypeKind::Map(..))
            });
            let (key, value) = (expand_kind_shape(&key.kind), expand_shape(value));
            if unhashable {
                quote!(::udtf_core::Map<'static, #key, #value>)
            } else {
                quote!(::std::collections::HashMap<#key, #value>)
            }
        }
        TypeKind::Row(fields) => {
            let fields = fields.iter().map(|field| expand_shape(&field.ty));
            quote!((#(#fields,)*))
        }
        scalar => get_scalar_family(scalar).1,
    }
}

fn expand_layout(ty: &SqlType) -> TokenStream {
    let variant = match &ty.kind {
        TypeKind::Array(element) => {
            let element = expand_layout(element);
            quote!(Array(&#element))
        }
        TypeKind::Map(key, value) => {
            let (key, value) = (expand_layout(key), expand_layout(value));
            quote!(Map(&#key, &#value))
        }
        TypeKind::Row(fields) => {
            let names = fields.iter().map(|field| &field.name);
            let layouts = fields.iter().map(|field| expand_layout(&field.ty));
            quote!(Row(&[#(#names),*], &[#(#layouts),*]))
        }
        scalar => {
            let (family, text) = (get_scalar_family(scalar).0, scalar.to_string());
            quote!(Scalar { family: #family, declared: ::core::option::Option::Some(#text) })
        }
    };
    let layout = quote!(::udtf_core::__private::Layout::#variant);
    if ty.nullable { layout } else { quote!(::udtf_core::__private::Layout::NotNull(&#layout)) }
}

/// Returns the name of `kind` without its length or precision, and its owned Rust type.
fn get_scalar_family(kind: &TypeKind) -> (&'static str, TokenStream) {
    match kind {
        TypeKind::Boolean => ("BOOLEAN", quote!(bool)),
        TypeKind::TinyInt => ("TINYINT", quote!(i8)),
        TypeKind::SmallInt => ("SMALLINT", quote!(i16)),
        TypeKind::Int => ("INT", quote!(i32)),
        TypeKind::BigInt => ("BIGINT", quote!(i64)),
        TypeKind::Float => ("FLOAT", quote!(f32)),
        TypeKind::Double => ("DOUBLE", quote!(f64)),
        TypeKind::Decimal { .. } => ("DECIMAL", quote!(::udtf_core::Decimal)),
        TypeKind::Char(_) | TypeKind::VarChar(_) => ("STRING", quote!(::std::string::String)),
        TypeKind::Binary(_) | TypeKind::VarBinary(_) => ("BYTES", quote!(::std::vec::Vec<u8>)),
        TypeKind::Date => ("DATE", quote!(::udtf_core::chrono::NaiveDate)),
        TypeKind::Time(_) => ("TIME", quote!(::udtf_core::chrono::NaiveTime)),
        TypeKind::Timestamp(_) => ("TIMESTAMP", quote!(::udtf_core::chrono::NaiveDateTime)),
        TypeKind::TimestampLtz(_) => ("TIMESTAMP_LTZ", quote!(::udtf_core::chrono::DateTime<::udtf_core::chrono::Utc>)),
        TypeKind::Null | TypeKind::Array(_) | TypeKind::Map(..) | TypeKind::Row(_) => {
            unreachable!("{kind} is not a scalar type")
        }
    }
}
