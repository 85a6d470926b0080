//! Syntactic inspection of Rust types and function bodies.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Block, Expr, GenericArgument, Ident, Lifetime, Meta, PathArguments, PathSegment, Type, TypeParamBound,
};

/// Returns the last path segment of `ty`.
pub(crate) fn get_last_segment(ty: &Type) -> Option<&PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        Type::Group(group) => get_last_segment(&group.elem),
        _ => None,
    }
}

pub(crate) fn is_named(ty: &Type, name: &str) -> bool {
    get_last_segment(ty).is_some_and(|segment| segment.ident == name)
}

/// Returns the `Collector` path segment of `ty`, looking through references.
pub(crate) fn find_collector_segment(ty: &mut Type) -> Option<&mut PathSegment> {
    match ty {
        Type::Reference(reference) => find_collector_segment(&mut reference.elem),
        Type::Group(group) => find_collector_segment(&mut group.elem),
        Type::Path(path) => path.path.segments.last_mut().filter(|segment| segment.ident == "Collector"),
        _ => None,
    }
}

/// Returns the `T` of `Name<T, …>` or `Name<Item = T>`.
pub(crate) fn get_first_type_argument(segment: &PathSegment) -> Option<&Type> {
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    arguments.args.iter().find_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        GenericArgument::AssocType(item) => Some(&item.ty),
        _ => None,
    })
}

/// Returns the row type within the return type `ty`. It defines the columns of a function without `output`.
pub(crate) fn find_returned_row_type(ty: &Type) -> Option<&Type> {
    let is_bytes =
        |segment: &PathSegment| get_first_type_argument(segment).is_some_and(|element| is_named(element, "u8"));
    let wrappers = ["Result", "Option", "Vec", "Box", "Range", "RangeInclusive", "IntoIter", "List", "ListIter"];
    let bounds = match (ty, get_last_segment(ty)) {
        (Type::ImplTrait(opaque), _) => &opaque.bounds,
        (Type::TraitObject(object), _) => &object.bounds,
        (Type::Array(array), _) => return find_returned_row_type(&array.elem),
        (_, Some(segment)) if wrappers.iter().any(|name| segment.ident == name) && !is_bytes(segment) => {
            return find_returned_row_type(get_first_type_argument(segment)?);
        }
        (Type::Tuple(tuple), _) if tuple.elems.is_empty() => return None,
        _ => return Some(ty),
    };
    let item = bounds.iter().find_map(|bound| match bound {
        TypeParamBound::Trait(bound) => get_first_type_argument(bound.path.segments.last()?),
        _ => None,
    })?;
    match get_last_segment(item) {
        Some(segment) if segment.ident == "Result" => get_first_type_argument(segment),
        _ => Some(item),
    }
}

/// Replaces each lifetime in `ty` with `lifetime` and `Self` with `self_type`, so that the type is valid outside its
/// item.
pub(crate) fn detach_type(ty: &Type, lifetime: &str, self_type: Option<&Type>) -> Type {
    struct TypeRewriter<'a>(&'a str, Option<&'a Type>);

    impl VisitMut for TypeRewriter<'_> {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = Lifetime::new(self.0, lifetime.span());
        }

        fn visit_type_mut(&mut self, ty: &mut Type) {
            match self.1 {
                Some(self_type) if is_named(ty, "Self") => *ty = self_type.clone(),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    let mut ty = ty.clone();
    TypeRewriter(lifetime, self_type).visit_type_mut(&mut ty);
    ty
}

/// Returns the struct type of each `out.collect(Struct { … })` in `body`. Returns none if `body` declares or imports
/// items, which may not be nameable outside it.
pub(crate) fn find_collected_structs(body: &mut Block, out: &Ident) -> Vec<Type> {
    struct StructFinder<'a> {
        out: &'a Ident,
        structs: Vec<Type>,
        has_items: bool,
    }

    impl VisitMut for StructFinder<'_> {
        fn visit_item_mut(&mut self, _: &mut syn::Item) {
            self.has_items = true;
        }

        fn visit_expr_method_call_mut(&mut self, call: &mut syn::ExprMethodCall) {
            if let (Expr::Path(receiver), Some(Expr::Struct(row))) = (&*call.receiver, call.args.first())
                && call.method == "collect"
                && receiver.path.is_ident(self.out)
            {
                let path = &row.path;
                self.structs.push(syn::parse_quote!(#path));
            }
            visit_mut::visit_expr_method_call_mut(self, call);
        }
    }

    let mut finder = StructFinder { out, structs: Vec::new(), has_items: false };
    finder.visit_block_mut(body);
    if finder.has_items { Vec::new() } else { finder.structs }
}

/// Returns the expression of each doc attribute, one for each line.
pub(crate) fn collect_doc_lines(attributes: &[Attribute]) -> Vec<Expr> {
    let line = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(line) if line.path.is_ident("doc") => Some(line.value.clone()),
        _ => None,
    };
    attributes.iter().filter_map(line).collect()
}

/// Creates a hygienic identifier for generated code, which user expressions cannot refer to.
pub(crate) fn create_local_ident(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}
