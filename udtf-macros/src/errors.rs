use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

/// Accumulates errors, so that one compilation reports all of them.
#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn add_error(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub(crate) fn record_result<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn into_tokens(self) -> Option<TokenStream> {
        (!self.is_empty()).then(|| self.0.iter().map(syn::Error::to_compile_error).collect())
    }
}
