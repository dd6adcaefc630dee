//! Attributes of the format that would have no effect where they stand.

use hubcheck_wire::registry::{Body, Field, Kind};

use super::{Mistake, require};

/// An attribute, whether it is set, and whether it means something here.
type Use = (&'static str, bool, bool);

pub(super) fn in_body(place: &str, body: &Body, is_request: bool) -> Result<(), Mistake> {
    let is_listed = body.raw.is_none();
    let uses = [
        ("strict", body.strict, is_request && is_listed),
        ("may_be_empty", body.may_be_empty, is_request),
        ("example", body.example.is_some(), is_request),
        ("cache_control", body.cache_control.is_some(), !is_request),
        ("carries", body.carries.is_some(), !is_listed),
        ("fields", !body.fields.is_empty(), is_listed),
        ("alt", !body.alt.is_empty(), is_listed),
    ];
    find(place, "in this body", &uses)
}

pub(super) fn in_member(place: &str, field: &Field) -> Result<(), Mistake> {
    let is_bytes = matches!(field.kind, Kind::B64url | Kind::Base64 | Kind::Hex);
    let is_sized = is_bytes || field.kind == Kind::String;
    let is_number = matches!(field.kind, Kind::Uint | Kind::Int | Kind::Number);
    let uses = [
        ("size", field.size.is_some(), is_sized),
        ("min_size", field.min_size.is_some(), is_sized && field.size.is_none()),
        ("max_size", field.max_size.is_some(), is_sized && field.size.is_none()),
        ("min", field.min.is_some(), is_number),
        ("max", field.max.is_some(), is_number),
        ("min_items", field.min_items.is_some(), field.kind == Kind::Array),
        ("max_items", field.max_items.is_some(), field.kind == Kind::Array),
        ("format", field.format.is_some(), field.kind == Kind::String),
        ("carries", field.carries.is_some(), is_bytes),
    ];
    find(place, "beside this member's type and size", &uses)
}

fn find(place: &str, here: &str, uses: &[Use]) -> Result<(), Mistake> {
    uses.iter().try_for_each(|&(name, is_set, has_effect)| {
        require(!is_set || has_effect, place, format_args!("`{name}` has no effect {here}"))
    })
}
