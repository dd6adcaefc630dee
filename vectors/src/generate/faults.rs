//! What a registry can get wrong and still be read.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use hubcheck_wire::registry::{Body, Endpoint, Field, Kind, Registry, Status};

use super::{id_of, schema};

const REFUSAL_STATUSES: Range<u16> = 400..600;
const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
/// The most bytes or items that a member may require, since generated cases spell them out.
pub(super) const LARGEST_MINIMUM: usize = 4096;

/// A mistake in a registry.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Fault {
    place: String,
    cause: String,
}

impl Fault {
    pub(super) fn new(place: impl Display, cause: impl Display) -> Self {
        Self { place: place.to_string(), cause: cause.to_string() }
    }
}

pub(super) fn find(registry: &Registry) -> Result<(), Fault> {
    let (endpoints, reasons) = (&registry.hub_api.endpoints, &registry.reasons.hub);
    distinct("hub_api.endpoints", endpoints.iter().map(Endpoint::to_string))?;
    distinct("hub_api.endpoints", endpoints.iter().map(id_of))?;
    distinct("reasons.hub", reasons.iter().map(|entry| entry.code.clone()))?;
    for entry in reasons {
        let place = format!("reason {}", entry.code);
        require(is_name(&entry.code), &place, "a code has only a-z, 0-9 and _")?;
        let refuses = REFUSAL_STATUSES.contains(&entry.http);
        require(refuses, &place, "`http` is not from 400 to 599")?;
        members(registry, &place, &entry.fields)?;
    }
    endpoints.iter().try_for_each(|it| route(registry, it))
}

fn route(registry: &Registry, endpoint: &Endpoint) -> Result<(), Fault> {
    let place = &endpoint.to_string();
    require(is_name(&id_of(endpoint)), place, "an id has only a-z, 0-9 and _")?;
    let known = METHODS.contains(&endpoint.method.as_str());
    require(known, place, format_args!("the method is none of {}", METHODS.join(", ")))?;
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/:._-".contains(letter);
    let literal = endpoint.path.trim_end_matches("/*").replacen("/{aid}", "/", 1);
    let is_path = literal.starts_with('/') && literal.chars().all(is_plain);
    require(is_path, place, "a path starts with / and has no placeholder but {aid} or a last *")?;
    if let Some(name) = endpoint.action() {
        let mut actions = registry.relayauth.actions.iter();
        let active = actions.any(|it| it.name == name && it.status == Status::Active);
        require(active, place, format_args!("`{name}` is not active in relayauth.actions"))?;
    }
    for code in &endpoint.reasons {
        listed(registry, place, code)?;
    }
    members(registry, &format!("{place}, query"), &endpoint.query)?;
    let bodies = [
        ("request", &endpoint.request),
        ("response", &endpoint.response),
        ("refusal", &endpoint.refusal),
    ];
    for (name, described) in bodies {
        let place = format!("{place}, {name}");
        described.iter().try_for_each(|it| body(registry, &place, it))?;
    }
    Ok(())
}

fn body(registry: &Registry, place: &str, described: &Body) -> Result<(), Fault> {
    members(registry, place, &described.fields)?;
    described.alt.iter().try_for_each(|form| body(registry, place, form))?;
    let (Some(example), Some(schema)) =
        (&described.example, schema::of_request(registry, described))
    else {
        return Ok(());
    };
    // An example need not be kept up with the members: those that it lacks are made up.
    let validator = jsonschema::validator_for(&schema).map_err(|it| Fault::new(place, it))?;
    let mut errors = validator.iter_errors(example);
    match errors.find(|error| error.kind().keyword() != "required") {
        Some(error) => {
            let place = format!("{place}, example{}", error.instance_path());
            Err(Fault::new(place, error))
        }
        None => Ok(()),
    }
}

fn members(registry: &Registry, place: &str, fields: &[Field]) -> Result<(), Fault> {
    distinct(place, fields.iter().map(|field| field.name.clone()))?;
    for field in fields {
        require(!field.name.is_empty(), place, "a member has no name")?;
        let place = &format!("{place}, member {}", field.name);
        if let Some(partner) = &field.paired_with {
            let exists = fields.iter().any(|sibling| sibling.name == *partner);
            require(exists, place, format_args!("`{partner}` is not a member beside it"))?;
        }
        member(registry, place, field)?;
    }
    Ok(())
}

fn member(registry: &Registry, place: &str, field: &Field) -> Result<(), Fault> {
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
    field.reason.iter().try_for_each(|code| listed(registry, place, code))?;
    field.items.iter().try_for_each(|item| member(registry, place, item))?;
    members(registry, place, &field.fields)
}

fn listed(registry: &Registry, place: &str, code: &str) -> Result<(), Fault> {
    let known = registry.reason(code).is_some();
    require(known, place, format_args!("the reason `{code}` is not in reasons.hub"))
}

pub(super) fn distinct(place: &str, mut names: impl Iterator<Item = String>) -> Result<(), Fault> {
    let mut seen = BTreeSet::new();
    match names.find(|name| !seen.insert(name.clone())) {
        Some(name) => Err(Fault::new(place, format_args!("`{name}` is listed twice"))),
        None => Ok(()),
    }
}

pub(super) fn require(holds: bool, place: &str, cause: impl Display) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::new(place, cause)) }
}

fn is_ordered<T: Ord>(least: Option<T>, most: Option<T>) -> bool {
    least.zip(most).is_none_or(|(least, most)| least <= most)
}

fn is_name(text: &str) -> bool {
    let is_plain = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '_');
    !text.is_empty() && text.chars().all(is_plain)
}
