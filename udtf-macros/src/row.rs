//! `#[derive(Row)]`

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, GenericParam, Ident, Type};

use crate::attr::{self, Options};
use crate::checks;
use crate::errors::Errors;
use crate::syntax::{self, create_local_ident};
use crate::types::{DeclaredType, MAX_TUPLE_ARITY};

struct Field {
    ident: Ident,
    column: String,
    ty: Type,
    declared: Option<DeclaredType>,
}

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let fields = parse_fields(input, &mut errors);
    errors.into_tokens().unwrap_or_else(|| expand_impls(input, &fields))
}

fn parse_fields(input: &DeriveInput, errors: &mut Errors) -> Vec<Field> {
    let named = match &input.data {
        Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) if !fields.named.is_empty() => {
            &fields.named
        }
        _ => {
            errors.add_error(&input.ident, "a `Row` is a struct with named fields, which become its columns");
            return Vec::new();
        }
    };
    if let Some(generic) = input.generics.params.iter().find(|generic| !matches!(generic, GenericParam::Lifetime(_))) {
        errors.add_error(generic, "a `Row` cannot be generic, since each column has one SQL type");
    }
    let mut fields: Vec<Field> = Vec::new();
    for (field, ident) in named.iter().filter_map(|field| Some((field, field.ident.clone()?))) {
        let options = Options::find(&field.attrs, "row", attr::ROW_KEYS, errors).unwrap_or_default();
        let column = options.name.as_ref().map_or_else(|| ident.unraw().to_string(), syn::LitStr::value);
        if fields.iter().any(|earlier| earlier.column == column) {
            errors.add_error(&ident, format!("two fields have the column name `{column}`; rename one"));
        }
        fields.push(Field { ident, column, ty: field.ty.clone(), declared: options.ty });
    }
    fields
}

/// Expands to the type-level list `(first, (second, ()))`, as a type or as a pattern.
fn expand_type_list(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items.rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

fn expand_impls(input: &DeriveInput, fields: &[Field]) -> TokenStream {
    let private = quote!(::udtf_core::__private);
    let ident = &input.ident;
    let lifetimes: Vec<_> = input.generics.lifetimes().map(|generic| &generic.lifetime).collect();
    let borrowed = lifetimes.iter().map(|_| quote!('__input));
    let self_type = quote!(#ident<#(#lifetimes),*>);
    let [column, index, row, sink, context] = ["column", "index", "row", "sink", "context"].map(create_local_ident);

    let idents: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let columns: Vec<_> = fields.iter().map(|field| &field.column).collect();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let inferred: Vec<_> = types.iter().map(|ty| syntax::detach_type(ty, "'_", None)).collect();
    let field_bindings: Vec<_> =
        (0..fields.len()).map(|position| create_local_ident(&format!("field{position}"))).collect();
    let sql_params: Vec<_> = (0..fields.len()).map(|position| format_ident!("__Sql{position}")).collect();
    let pattern = expand_type_list(field_bindings.iter().map(|binding| quote!(#binding)));
    let field_sql_types = expand_type_list(types.iter().map(|ty| quote!(<#ty as ::udtf_core::SqlValue>::Sql)));
    let generic_sql_types = expand_type_list(sql_params.iter().map(|sql| quote!(#sql)));
    let layouts = fields.iter().map(|field| {
        field.declared.as_ref().map_or_else(|| checks::expand_type_layout(&field.ty), DeclaredType::expand_layout)
    });
    let descriptions = idents.iter().map(|field| format!("the field `{}` of `{ident}`", field.unraw()));
    let checks = fields.iter().zip(&inferred).filter_map(|(field, ty)| {
        Some(checks::expand_type_check(ty.span(), &checks::expand_type_layout(ty), field.declared.as_ref()?, "type"))
    });

    let into_row = |generics: TokenStream, shape: TokenStream, bounds: TokenStream| {
        quote! {
            #[automatically_derived]
            impl<#(#lifetimes,)* #generics> ::udtf_core::IntoRow<#shape> for #self_type where #bounds {
                #[inline(always)]
                fn write_row(&self, #row: &mut #private::RowSinks<#private::FieldsOf<#shape>>, #context: &mut #private::WriteContext) {
                    #private::IntoFields::write_fields(self, #row, #context);
                }
            }
        }
    };
    let shape_lifetimes: Vec<_> =
        (0..lifetimes.len()).map(|n| syn::Lifetime::new(&format!("'__shape{n}"), ident.span())).collect();
    let own_shape = quote!(#ident<#(#shape_lifetimes),*>);
    let mut into_rows = vec![into_row(quote!(#(#shape_lifetimes),*), own_shape, quote!())];
    if fields.len() <= MAX_TUPLE_ARITY {
        let sql = quote!(::udtf_core::sql::Sql);
        let bounds = quote!(#(#types: ::udtf_core::IntoValue<<#sql_params::Sql as #sql>::Base, <#sql_params::Sql as #sql>::Nulls>),*);
        into_rows.push(into_row(quote!(#(#sql_params: ::udtf_core::SqlValue),*), quote!((#(#sql_params,)*)), bounds));
    }

    quote! {
        const _: () = {
            #(#checks)*

            #[automatically_derived]
            impl<#(#lifetimes),*> ::udtf_core::Row for #self_type {
                const COLUMNS: &'static [&'static str] = &[#(#columns),*];
            }

            #[automatically_derived]
            impl<#(#lifetimes),*> ::udtf_core::SqlValue for #self_type {
                type At<'__input> = #ident<#(#borrowed),*>;
                type Sql = ::udtf_core::sql::ROW<#field_sql_types>;
                const LAYOUT: #private::Layout = #private::Layout::Row(&[#(#columns),*], &[#(#layouts),*]);

                fn is_all_valid(#column: &#private::ColumnOf<Self>) -> bool {
                    let #pattern = &#column.values.fields;
                    #(<#types as ::udtf_core::SqlValue>::is_all_valid_nested(#field_bindings))&&*
                }

                fn check_value(#column: &#private::ColumnOf<Self>, #index: usize) -> ::udtf_core::Result<()> {
                    let #pattern = &#column.values.fields;
                    #(<#types as ::udtf_core::SqlValue>::check_nested_value(#field_bindings, #index, #descriptions)?;)*
                    ::core::result::Result::Ok(())
                }

                #[inline(always)]
                fn read<'__input>(#column: &'__input #private::ColumnOf<Self>, #index: usize) -> Self::At<'__input> {
                    let #pattern = &#column.values.fields;
                    #ident { #(#idents: <#inferred as ::udtf_core::SqlValue>::read(#field_bindings, #index)),* }
                }
            }

            #[automatically_derived]
            impl<#(#lifetimes,)* #(#sql_params: ::udtf_core::sql::Sql),*> #private::IntoFields<#generic_sql_types> for #self_type
            where
                #(#types: ::udtf_core::IntoValue<#sql_params::Base, #sql_params::Nulls>),*
            {
                #[inline(always)]
                fn write_fields(&self, #row: &mut #private::RowSinks<#generic_sql_types>, #context: &mut #private::WriteContext) {
                    #row.check_names(&[#(#columns),*], #context);
                    let #pattern = &mut #row.fields;
                    #(#field_bindings.write_value::<#sql_params::Base, #sql_params::Nulls, #types>(&self.#idents, #context);)*
                }
            }

            #[automatically_derived]
            impl<#(#lifetimes,)* __Fields: ::udtf_core::sql::Fields, __Nulls>
                ::udtf_core::IntoValue<::udtf_core::sql::ROW<__Fields>, __Nulls> for #self_type
            where
                Self: #private::IntoFields<__Fields>,
            {
                #[inline(always)]
                fn write(&self, #sink: &mut #private::Sink<#private::StructWriter<__Fields>>, #context: &mut #private::WriteContext) {
                    #private::IntoFields::write_fields(self, #sink.values.next_row(), #context);
                }
            }

            #(#into_rows)*
        };
    }
}
