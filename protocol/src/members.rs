//! Bodies and queries, as tables of their members.

use std::fmt::Display;

use hubcheck_wire::registry::{Basis, Body, Field, Kind, Presence, TextFormat};

use crate::page::{Block, code, codes, grouped};

/// Each form of `body`, under `caption`.
pub fn body(caption: &str, body: &Body) -> Vec<Block> {
    if !body.alt.is_empty() {
        return body.alt.iter().flat_map(|form| self::body(caption, form)).collect();
    }
    let when = body.when.as_ref().map(|when| format!(": {when}"));
    let mut blocks = vec![Block::Caption(format!("{caption}{}", when.unwrap_or_default()))];
    let remarks = sentences([
        body.raw.clone(),
        body.carries.as_ref().map(|object| format!("It is the object `{object}`.")),
        body.content_type.as_ref().map(|it| format!("Its `Content-Type` is `{it}`.")),
        body.cache_control.as_ref().map(|it| format!("It has `Cache-Control: {it}`.")),
        body.strict.then(|| "It is decoded strictly.".to_owned()),
        body.may_be_empty.then(|| "It may be empty.".to_owned()),
        (!body.removed.is_empty()).then(|| format!("It no longer has {}.", codes(&body.removed))),
        (body.basis == Basis::Code).then(|| "It is known from upstream's code.".to_owned()),
    ]);
    blocks.extend((!remarks.is_empty()).then_some(Block::Text(remarks)));
    blocks.extend((!body.fields.is_empty()).then(|| table(&body.fields)));
    if blocks.len() == 1 {
        blocks.push(Block::text("It is an object with no members."));
    }
    blocks
}

pub fn table(fields: &[Field]) -> Block {
    let rows = fields.iter().flat_map(|field| rows(&field.name, field));
    Block::Table(&["Member", "Type", "Present", "Value"], rows.collect())
}

pub fn presence(presence: Presence) -> &'static str {
    match presence {
        Presence::Must => "always",
        Presence::May => "optional",
        Presence::Cond => "conditional",
    }
}

/// The row of the member at `path`, and those of what it holds.
fn rows(path: &str, field: &Field) -> Vec<Vec<String>> {
    let present = (field.paired_with.as_ref().map(|other| format!("with `{other}`")))
        .or(field.when.clone())
        .unwrap_or_else(|| presence(field.req).to_owned());
    let present = if field.name.is_empty() { String::new() } else { present };
    let own = vec![code(path), kind(field.kind).to_owned(), present, value(field)];
    let (inner, item) = match field.kind {
        Kind::Array => (format!("{path}[]"), format!("{path}[]")),
        _ => (path.to_owned(), format!("{path}.*")),
    };
    let members = field.fields.iter().flat_map(|it| rows(&format!("{inner}.{}", it.name), it));
    let items = field.items.iter().flat_map(|it| rows(&item, it));
    std::iter::once(own).chain(members).chain(items).collect()
}

fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::String | Kind::Enum => "string",
        Kind::B64url => "base64url",
        Kind::Base64 => "padded base64",
        Kind::Hex => "hex",
        Kind::Uint => "unsigned",
        Kind::Int => "integer",
        Kind::Number => "number",
        Kind::Time => "RFC 3339 text",
        Kind::Bool => "boolean",
        Kind::Object => "object",
        Kind::Array => "array",
        Kind::Any => "any",
    }
}

fn value(field: &Field) -> String {
    let format = field.format.map(|format| match format {
        TextFormat::Aid => "An AID.",
        TextFormat::Cid => "A CID.",
        TextFormat::Decimal => "Decimal digits.",
        TextFormat::X402Reason => "An x402 reason.",
    });
    let carries = field.carries.as_ref().map(|object| match object.strip_prefix('[') {
        Some(item) => format!("An array of `{}`.", item.trim_end_matches(']')),
        None => format!("The object `{object}`."),
    });
    let values = codes(field.value.iter().chain(&field.values));
    sentences([
        (!values.is_empty()).then(|| format!("{values}.")),
        format.map(str::to_owned),
        carries,
        bounds(field.size.or(field.min_size), field.size.or(field.max_size), " bytes"),
        bounds(field.min_items, field.max_items, " items"),
        bounds(field.min, field.max, ""),
        field.nullable.then(|| "It may be null.".to_owned()),
        field.reason.as_ref().map(|reason| format!("A fault is `{reason}`.")),
        field.note.clone(),
    ])
}

fn bounds<T: Display>(least: Option<T>, most: Option<T>, unit: &str) -> Option<String> {
    Some(match (least.map(grouped), most.map(grouped)) {
        (Some(least), Some(most)) if least == most => format!("{least}{unit}."),
        (Some(least), Some(most)) => format!("{least} to {most}{unit}."),
        (Some(least), None) if least == "1" && !unit.is_empty() => "Not empty.".to_owned(),
        (Some(least), None) => format!("{least}{unit} or more."),
        (None, most) => format!("At most {}{unit}.", most?),
    })
}

fn sentences(all: impl IntoIterator<Item = Option<String>>) -> String {
    all.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
