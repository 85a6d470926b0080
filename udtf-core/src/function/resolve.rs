//! Overload resolution.

use std::fmt::{self, Display, Formatter};

use udtf_types::{TypeKind, closest};

use super::Overload;
use super::coercion::{compute_cast_cost, contains_untyped_null};

/// The name and type of an argument at a call site.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallArgument {
    /// The name in `name => value`.
    pub name: Option<String>,
    /// `None` is the keyword `DEFAULT`, and [`TypeKind::Null`] an untyped `NULL`.
    pub ty: Option<TypeKind>,
}

impl Display for CallArgument {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            write!(f, "{name} => ")?;
        }
        match &self.ty {
            Some(ty) => ty.fmt(f),
            None => f.write_str("DEFAULT"),
        }
    }
}

/// The selected overload, and the mapping from arguments to its parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// An index into [`Function::overloads`](super::Function::overloads).
    pub overload: usize,
    /// The arguments in call order, excluding those given as `DEFAULT`.
    pub arguments: Vec<BoundArgument>,
}

/// The mapping of one argument to its parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BoundArgument {
    /// The argument's index in the call.
    pub position: usize,
    /// The parameter's index in the overload.
    pub parameter: usize,
    /// The parameter's type. The kernel casts to it, except between `TIMESTAMP` and `TIMESTAMP_LTZ`.
    pub ty: TypeKind,
}

/// The error for a call that matches no overload or is ambiguous.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolveError {
    cause: String,
    candidates: Vec<String>,
}

impl ResolveError {
    /// The candidate signatures, each prefixed with the function name.
    pub fn candidates(&self) -> &[String] {
        &self.candidates
    }
}

impl Display for ResolveError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for ResolveError {}

struct OverloadCandidate {
    binding: Binding,
    cast_costs: Vec<u32>,
    /// Breaks ties between equal costs: fixed arity ranks first, and then the fewest default values.
    tie_breaker: (bool, usize),
}

impl OverloadCandidate {
    fn is_better_than(&self, other: &Self) -> bool {
        if self.cast_costs == other.cast_costs {
            return self.tie_breaker < other.tie_breaker;
        }
        self.cast_costs.iter().zip(&other.cast_costs).all(|(cost, other_cost)| cost <= other_cost)
    }
}

pub(super) fn resolve_overload(
    name: &str,
    overloads: &[Overload],
    arguments: &[CallArgument],
) -> Result<Binding, ResolveError> {
    let format_call =
        || format!("{name}({})", arguments.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
    let signature = |overload: &Overload| format!("{name}{overload}");
    let build_error = |cause| ResolveError { cause, candidates: overloads.iter().map(signature).collect() };
    check_argument_names(name, overloads, arguments).map_err(build_error)?;

    let match_results =
        overloads.iter().enumerate().map(|(index, overload)| match_overload(index, overload, arguments));
    let match_results: Vec<Result<OverloadCandidate, String>> = match_results.collect();
    let candidates = || match_results.iter().flatten();
    let best: Vec<&OverloadCandidate> =
        candidates().filter(|candidate| !candidates().any(|other| other.is_better_than(candidate))).collect();
    match (&best[..], &match_results[..]) {
        ([], [Err(cause)]) => Err(build_error(format!("cannot call {}: {cause}", format_call()))),
        ([], _) => Err(build_error(format!("no overload matches the call {}", format_call()))),
        ([first, rest @ ..], _) if rest.iter().all(|other| differ_only_at_nulls(first, other, arguments)) => {
            Ok(first.binding.clone())
        }
        _ => Err(ResolveError {
            cause: format!("the call {} is ambiguous between several overloads; select one with a CAST", format_call()),
            candidates: best.iter().map(|candidate| signature(&overloads[candidate.binding.overload])).collect(),
        }),
    }
}

/// Returns true if the candidates differ only at untyped NULL arguments. The first overload is then used, as in Flink.
fn differ_only_at_nulls(first: &OverloadCandidate, other: &OverloadCandidate, arguments: &[CallArgument]) -> bool {
    let pairs = first.binding.arguments.iter().zip(&other.binding.arguments);
    let mut differences = pairs.filter(|(a, b)| a.ty != b.ty).peekable();
    differences.peek().is_some()
        && differences.all(|(a, _)| arguments[a.position].ty.as_ref().is_some_and(contains_untyped_null))
}

fn check_argument_names(function: &str, overloads: &[Overload], arguments: &[CallArgument]) -> Result<(), String> {
    let parameter_names =
        || overloads.iter().flat_map(|overload| &overload.parameters).map(|parameter| parameter.name.as_str());
    let mut seen_names = Vec::new();
    for argument in arguments {
        match argument.name.as_deref() {
            None if seen_names.is_empty() => {}
            None => return Err(format!("in this call of {function}, a positional argument follows a named one")),
            Some(name) if seen_names.contains(&name) => {
                return Err(format!("the argument `{name}` of {function} is given twice"));
            }
            Some(name) if !parameter_names().any(|parameter| parameter == name) => {
                let hint = closest(name, parameter_names())
                    .map(|suggestion| format!("; did you mean `{suggestion}`?"))
                    .unwrap_or_default();
                return Err(format!("{function} has no parameter `{name}`{hint}"));
            }
            Some(name) => seen_names.push(name),
        }
    }
    Ok(())
}

fn match_overload(index: usize, overload: &Overload, arguments: &[CallArgument]) -> Result<OverloadCandidate, String> {
    let parameters = &overload.parameters;
    let variadic = parameters.iter().position(|parameter| parameter.variadic);
    let mut is_bound = vec![false; parameters.len()];
    let (mut bound, mut cast_costs) = (Vec::new(), Vec::new());
    for (position, argument) in arguments.iter().enumerate() {
        let parameter_index = match &argument.name {
            Some(name) => parameters.iter().position(|parameter| parameter.name == *name),
            None => Some(position).filter(|position| *position < parameters.len()).or(variadic),
        };
        let parameter_index = parameter_index.ok_or_else(|| match parameters.len() {
            0 => "it takes no arguments".to_owned(),
            1 => "it takes only one argument".to_owned(),
            max_count => format!("it takes at most {max_count} arguments"),
        })?;
        let parameter = &parameters[parameter_index];
        if std::mem::replace(&mut is_bound[parameter_index], true) && !parameter.variadic {
            return Err(format!("the argument `{}` is given twice", parameter.name));
        }
        let expected_type = &parameter.ty.kind;
        match &argument.ty {
            None if parameter.default.is_some() => {}
            None => return Err(format!("`{}` has no default", parameter.name)),
            Some(ty) => {
                let cast_error =
                    || format!("`{}` takes {expected_type}, and {ty} is not cast to it implicitly", parameter.name);
                cast_costs.push(compute_cast_cost(ty, expected_type).ok_or_else(cast_error)?);
                bound.push(BoundArgument { position, parameter: parameter_index, ty: expected_type.clone() });
            }
        }
    }
    let omitted =
        || parameters.iter().zip(&is_bound).filter(|(parameter, is_bound)| !**is_bound && !parameter.variadic);
    if let Some((parameter, _)) = omitted().find(|(parameter, _)| parameter.default.is_none()) {
        return Err(format!("the argument `{}` is missing", parameter.name));
    }
    let tie_breaker = (variadic.is_some(), omitted().count());
    Ok(OverloadCandidate { binding: Binding { overload: index, arguments: bound }, cast_costs, tie_breaker })
}
