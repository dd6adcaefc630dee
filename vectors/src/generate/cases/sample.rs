//! Valid values of members, and the text of bodies that hold more than a JSON value can.

use hubcheck_wire::registry::{Field, Kind, Presence, TextFormat};
use hubcheck_wire::{b64, hex};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::generate::schema::fixed_value;

/// Starts a name that [`text`] writes without it, so that an object can have it twice.
pub(super) const REPEATED: char = '\u{1}';
/// Starts a string that [`text`] writes without quotes, so that a variable can be a number.
const UNQUOTED: char = '\u{2}';

/// The required members, from `example` where it has them.
pub(super) fn object(fields: &[Field], example: Option<&Value>) -> Value {
    let required = fields.iter().filter(|field| is_required(field));
    let member = |field: &Field| {
        let example = example.and_then(|object| object.get(&field.name));
        (field.name.clone(), value(field, example))
    };
    required.map(member).collect()
}

/// A valid value of `field`.
pub(super) fn value(field: &Field, example: Option<&Value>) -> Value {
    match (&field.variable, field.kind) {
        (Some(name), Kind::Uint | Kind::Int) => json!(format!("{UNQUOTED}${{{name}}}")),
        (Some(name), _) => json!(format!("${{{name}}}")),
        (None, Kind::Object) => object(&field.fields, example),
        (None, Kind::Array) => items(field, example, field.min_items.unwrap_or_default().max(1)),
        (None, _) => example.cloned().or(fixed_value(field)).unwrap_or_else(|| made_up(field)),
    }
}

/// An array of `count` valid items.
pub(super) fn items(field: &Field, example: Option<&Value>, count: usize) -> Value {
    let example = example.and_then(|array| array.get(0));
    let item = match &field.items {
        Some(item) => value(item, example),
        None => object(&field.fields, example),
    };
    vec![item; count].into()
}

/// Text of the field's type that stands for so many bytes.
pub(super) fn of_size(field: &Field, size: usize) -> Value {
    let bytes = vec![1; size];
    json!(match field.kind {
        Kind::B64url => b64::encode(bytes),
        Kind::Base64 => b64::encode_standard(bytes),
        Kind::Hex => hex::encode(bytes),
        _ => "a".repeat(size),
    })
}

/// `name=value` in a query.
pub(super) fn parameter(field: &Field) -> String {
    let escaped = |text: &str| {
        let words = text.split('_').map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC).to_string());
        words.collect::<Vec<_>>().join("_")
    };
    let value = match value(field, None) {
        Value::String(text) if text.contains("${") => text.replace(UNQUOTED, ""),
        Value::String(text) => escaped(&text),
        other => escaped(&other.to_string()),
    };
    format!("{}={value}", escaped(&field.name))
}

/// A body as it is sent.
pub(super) fn text(body: &Value) -> String {
    let opening = |mark: char| format!("\"\\u{:04x}", u32::from(mark));
    let text = body.to_string().replace(&opening(REPEATED), "\"");
    let unquoted = opening(UNQUOTED);
    let mut pieces = text.split(&unquoted);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |so_far, piece| so_far + &piece.replacen('"', "", 1))
}

/// Whether a hub is certain to accept the field's [`value`]. A signed object cannot be made up.
pub(super) fn is_sure(field: &Field) -> bool {
    field.untried.is_none()
        && (field.carries.is_none() || field.variable.is_some())
        && field.items.as_deref().is_none_or(is_sure)
        && are_sure(&field.fields)
}

/// The same of their [`object`].
pub(super) fn are_sure(fields: &[Field]) -> bool {
    fields.iter().filter(|field| is_required(field)).all(is_sure)
}

pub(super) fn is_required(field: &Field) -> bool {
    field.req == Presence::Must
}

fn made_up(field: &Field) -> Value {
    match (field.kind, field.format) {
        (Kind::String, Some(TextFormat::Aid | TextFormat::Cid)) => json!("${hub}"),
        (Kind::String, Some(TextFormat::Decimal)) => json!("1"),
        (Kind::Enum, _) => json!(field.values.first()),
        (Kind::Bool, _) => json!(true),
        (Kind::Uint | Kind::Int | Kind::Number | Kind::Time, _) => json!(field.min.unwrap_or(0)),
        _ => of_size(field, field.size.or(field.min_size).unwrap_or(1)),
    }
}
