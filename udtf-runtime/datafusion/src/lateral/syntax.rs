//! The many ways to write a call in a FROM clause, reduced to one.

use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName, TableFactor,
};

/// Whether `name` is the unquoted word `keyword`.
pub fn is_keyword(name: &ObjectName, keyword: &str) -> bool {
    matches!(name.0.as_slice(), [part] if part.as_ident().is_some_and(|word| is_word(word, keyword)))
}

pub fn is_word(word: &Ident, keyword: &str) -> bool {
    word.quote_style.is_none() && word.value.eq_ignore_ascii_case(keyword)
}

/// Rewrites `[LATERAL] TABLE(f(…))` as a [`TableFactor::Function`] named `f`, and says whether `factor` was one.
pub fn unwrap_table_keyword(factor: &mut TableFactor) -> bool {
    let (call, lateral, with_ordinality, alias) = match &*factor {
        TableFactor::TableFunction { expr: Expr::Function(call), alias } => (call, false, false, alias),
        TableFactor::Function { lateral, name, args, with_ordinality, alias } if is_keyword(name, "TABLE") => {
            match args.as_slice() {
                [FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Function(call)))] => {
                    (call, *lateral, *with_ordinality, alias)
                }
                _ => return false,
            }
        }
        _ => return false,
    };
    let Function { name, args: FunctionArguments::List(list), filter: None, over: None, .. } = call else {
        return false;
    };
    if list.duplicate_treatment.is_some() || !list.clauses.is_empty() {
        return false;
    }
    let (name, args, alias) = (name.clone(), list.args.clone(), alias.clone());
    *factor = TableFactor::Function { lateral, name, args, with_ordinality, alias };
    true
}
