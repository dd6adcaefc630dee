//! What a registry can get wrong and still be read.

mod misplaced;
mod references;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use hubcheck_wire::registry::{Body, Endpoint, Field, Kind, Registry};

use self::references::Names;
use super::{id_of, schema};
use crate::validator::Validator;

const REFUSAL_STATUSES: Range<u16> = 400..600;
const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
/// The most bytes or items that a member may require, since generated cases spell them out.
pub(super) const LARGEST_MINIMUM: usize = 4096;

/// A mistake in a registry.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Mistake {
    place: String,
    cause: String,
}

impl Mistake {
    pub(super) fn new(place: impl Display, cause: impl Display) -> Self {
        Self { place: place.to_string(), cause: cause.to_string() }
    }
}

pub(super) fn find(registry: &Registry) -> Result<(), Mistake> {
    let (endpoints, reasons) = (&registry.hub_api.endpoints, &registry.reasons.hub);
    distinct("hub_api.endpoints", endpoints.iter().map(Endpoint::to_string))?;
    distinct("hub_api.endpoints", endpoints.iter().map(id_of))?;
    distinct("reasons.hub", reasons.iter().map(|entry| entry.code.clone()))?;
    let names = &Names::of(registry);
    for entry in reasons {
        let place = format!("reason {}", entry.code);
        require(is_name(&entry.code), &place, "a code has only a-z, 0-9 and _")?;
        let refuses = REFUSAL_STATUSES.contains(&entry.http);
        require(refuses, &place, "`http` is not from 400 to 599")?;
        members(names, &place, &entry.fields)?;
    }
    endpoints.iter().try_for_each(|it| route(names, it))?;
    for entry in &registry.hub_api.removed {
        let place = "hub_api.removed";
        require(is_removed_route(entry), place, format_args!("`{entry}` is not [METHOD] path"))?;
        let is_served = endpoints.iter().any(|it| [&it.to_string(), &it.path].contains(&entry));
        require(!is_served, place, format_args!("`{entry}` is also among the endpoints"))?;
    }
    names.sections()
}

/// Whether an entry of `removed` is a path, or a method and a path.
pub(crate) fn is_removed_route(entry: &str) -> bool {
    let (methods, path) = entry.split_once(' ').unwrap_or(("GET", entry));
    methods.split(',').all(|method| METHODS.contains(&method)) && is_path(path)
}

fn is_path(path: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/:._-".contains(letter);
    let literal = path.trim_end_matches("/*").replacen("/{aid}", "/", 1);
    literal.starts_with('/') && literal.chars().all(is_plain)
}

fn route(names: &Names, endpoint: &Endpoint) -> Result<(), Mistake> {
    let place = &endpoint.to_string();
    require(is_name(&id_of(endpoint)), place, "an id has only a-z, 0-9 and _")?;
    one_of(place, &endpoint.method, "a method", METHODS)?;
    for path in endpoint.aliases.iter().chain([&endpoint.path]) {
        let cause = "a path starts with / and has no placeholder but {aid} or a last *";
        require(is_path(path), place, cause)?;
    }
    names.route(place, endpoint)?;
    members(names, &format!("{place}, query"), &endpoint.query)?;
    let bodies = [
        ("request", &endpoint.request),
        ("response", &endpoint.response),
        ("refusal", &endpoint.refusal),
    ];
    for (name, described) in bodies {
        let place = format!("{place}, {name}");
        described.iter().try_for_each(|it| body(names, &place, it, name == "request"))?;
    }
    Ok(())
}

fn body(names: &Names, place: &str, described: &Body, is_request: bool) -> Result<(), Mistake> {
    misplaced::in_body(place, described, is_request)?;
    described.carries.iter().try_for_each(|name| names.carried(place, name))?;
    members(names, place, &described.fields)?;
    described.alt.iter().try_for_each(|form| body(names, place, form, is_request))?;
    let (Some(example), Some(schema)) =
        (&described.example, schema::of_request(names.registry, described))
    else {
        return Ok(());
    };
    // An example need not be kept up with the members: those that it lacks are made up.
    let validator = Validator::new(schema).map_err(|it| Mistake::new(place, it))?;
    match validator.violation_in_partial(example) {
        Some(wrong) => {
            Err(Mistake::new(format!("{place}, example{}", wrong.pointer), wrong.message))
        }
        None => Ok(()),
    }
}

fn members(names: &Names, place: &str, fields: &[Field]) -> Result<(), Mistake> {
    distinct(place, fields.iter().map(|field| field.name.clone()))?;
    for field in fields {
        require(!field.name.is_empty(), place, "a member has no name")?;
        let place = &format!("{place}, member {}", field.name);
        if let Some(partner) = &field.paired_with {
            one_of(place, partner, "a member beside it", fields.iter().map(|it| &it.name))?;
        }
        member(names, place, field)?;
    }
    Ok(())
}

fn member(names: &Names, place: &str, field: &Field) -> Result<(), Mistake> {
    let listing = (field.kind == Kind::Enum) != field.values.is_empty();
    require(listing, place, "an enum has `values`, and no other type does")?;
    let nests = matches!(field.kind, Kind::Object | Kind::Array);
    let flat = field.fields.is_empty() && field.items.is_none();
    require(nests || flat, place, "only an object or an array has `fields` or `items`")?;
    let fixed = field.value.is_none() || schema::fixed_value(field).is_some();
    require(fixed, place, "`value` is not of the member's type")?;
    let ordered = is_ordered(field.min, field.max)
        && is_ordered(field.min_size, field.max_size)
        && is_ordered(field.min_items, field.max_items);
    require(ordered, place, "a lower bound is above its upper bound")?;
    let least = field.size.max(field.min_size).max(field.min_items);
    let cause = format_args!("it requires more than {LARGEST_MINIMUM} bytes or items");
    require(least <= Some(LARGEST_MINIMUM), place, cause)?;
    misplaced::in_member(place, field)?;
    names.member(place, field)?;
    field.items.iter().try_for_each(|item| member(names, place, item))?;
    members(names, place, &field.fields)
}

/// `name` is not `what` it should be, such as "a limit", since it is none of the `known`.
pub(crate) fn unknown(
    place: impl Display,
    name: &str,
    what: &str,
    known: impl IntoIterator<Item: AsRef<str>>,
) -> Mistake {
    let lower = name.to_lowercase();
    let distance = |other: &str| strsim::damerau_levenshtein(&lower, &other.to_lowercase());
    let nearest = known.into_iter().min_by_key(|other| distance(other.as_ref()));
    let advice = nearest.map(|it| format!("; the nearest is `{}`", it.as_ref()));
    Mistake::new(place, format_args!("`{name}` is not {what}{}", advice.unwrap_or_default()))
}

fn one_of(
    place: &str,
    name: &str,
    what: &str,
    known: impl IntoIterator<Item: AsRef<str>>,
) -> Result<(), Mistake> {
    let known = Vec::from_iter(known);
    let is_known = known.iter().any(|other| other.as_ref() == name);
    if is_known { Ok(()) } else { Err(unknown(place, name, what, known)) }
}

pub(super) fn distinct(
    place: &str,
    mut names: impl Iterator<Item = String>,
) -> Result<(), Mistake> {
    let mut seen = BTreeSet::new();
    match names.find(|name| !seen.insert(name.clone())) {
        Some(name) => Err(Mistake::new(place, format_args!("`{name}` is listed twice"))),
        None => Ok(()),
    }
}

pub(super) fn require(holds: bool, place: &str, cause: impl Display) -> Result<(), Mistake> {
    if holds { Ok(()) } else { Err(Mistake::new(place, cause)) }
}

fn is_ordered<T: Ord>(least: Option<T>, most: Option<T>) -> bool {
    least.zip(most).is_none_or(|(least, most)| least <= most)
}

fn is_name(text: &str) -> bool {
    let is_plain = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '_');
    !text.is_empty() && text.chars().all(is_plain)
}
