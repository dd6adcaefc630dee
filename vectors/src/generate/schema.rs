//! JSON Schemas (2020-12) of requests, responses and refusals.
//!
//! A response has two: all that is known of it, and the part of that which is a `must`. Neither
//! forbids further members.

use hubcheck_wire::registry::{
    Basis, Body, Field, Kind, Presence, ReasonEntry, Registry, TextFormat,
};
use serde_json::{Map, Value, json};

use super::{Files, Mistake, id_of, json_text};

/// The schema of the error body, which holds only what is a `must`.
pub(crate) const ERROR: &str = "schemas/error.json";

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";
/// CID-01 and CID-04.
const CID_PATTERN: &str = "^bafyrei[a-z2-7]{52}$";

/// The path of the schema of a route's `request`, `response` or `refusal`.
pub(crate) fn path(id: &str, message: &str) -> String {
    format!("schemas/{id}.{message}.json")
}

/// The path of the part of that schema which is a `must`.
pub(crate) fn must_path(id: &str, message: &str) -> String {
    path(id, &format!("{message}.must"))
}

pub(super) fn files(registry: &Registry) -> Result<Files, Mistake> {
    let mut files = Files::new();
    let mut add = |path, title: String, schema: Option<Value>| {
        if let Some(schema) = schema {
            let document = merged(json!({"$schema": DIALECT, "title": title}), schema);
            files.insert(path, json_text(&document));
        }
    };
    add(ERROR.to_owned(), "The error body".to_owned(), Some(error(Writer::of_musts(registry))));
    for endpoint in &registry.hub_api.endpoints {
        let id = &id_of(endpoint);
        let request = endpoint.request.as_ref().and_then(|it| of_request(registry, it));
        add(path(id, "request"), format!("{endpoint}: request"), request);
        for (message, body) in [("response", &endpoint.response), ("refusal", &endpoint.refusal)] {
            let Some(body) = body else { continue };
            let title = format!("{endpoint}: {message}");
            let must = Writer::of_musts(registry).body(body, Basis::Documented);
            add(must_path(id, message), format!("{title}, as far as it is a must"), must);
            add(path(id, message), title, of_response(registry, body));
        }
    }
    Ok(files)
}

/// What a client should send; `None` if that is not JSON.
pub(super) fn of_request(registry: &Registry, body: &Body) -> Option<Value> {
    let closed = body.strict && !body.partial;
    Writer { closed, ..Writer::new(registry) }.body(body, Basis::Documented)
}

/// All that is known of an answer; `None` if it is not JSON.
fn of_response(registry: &Registry, body: &Body) -> Option<Value> {
    Writer::new(registry).body(body, Basis::Documented)
}

/// A body for the OpenAPI file; `None` if it is not JSON.
pub(super) fn annotated(registry: &Registry, body: &Body) -> Option<Value> {
    let closed = body.strict && !body.partial;
    Writer { closed, ..Writer::annotating(registry) }.body(body, Basis::Documented)
}

/// A query parameter.
pub(super) fn of_parameter(registry: &Registry, field: &Field) -> Value {
    Writer::annotating(registry).value(field, Basis::Documented)
}

/// The error body, with the extra members of each code (ERR-01).
pub(super) fn of_error(registry: &Registry) -> Value {
    error(Writer::annotating(registry))
}

fn error(writer: Writer) -> Value {
    let reasons = &writer.registry.reasons.hub;
    let codes: Vec<_> = reasons.iter().map(|entry| &entry.code).collect();
    let extras = |entry: &ReasonEntry| {
        json!({
            "if": {"properties": {"reason": {"const": entry.code}}},
            "then": writer.members(&entry.fields, Basis::Documented),
        })
    };
    let extended = reasons.iter().filter(|entry| !entry.fields.is_empty());
    without_blanks(json!({
        "type": "object",
        "required": ["reason", "error"],
        "properties": {"reason": {"enum": codes}, "error": {"type": "string", "pattern": "\\S"}},
        "allOf": extended.map(extras).collect::<Vec<_>>(),
    }))
}

/// The only value of a member, if it has one and that is of its type.
pub(super) fn fixed_value(field: &Field) -> Option<Value> {
    let text = field.value.as_ref()?;
    let fits: fn(&Value) -> bool = match field.kind {
        Kind::Uint => Value::is_u64,
        Kind::Int | Kind::Number => Value::is_number,
        Kind::Bool => Value::is_boolean,
        _ => return Some(json!(text)),
    };
    serde_json::from_str(text).ok().filter(fits)
}

/// `object` without the members that are null or empty.
pub(super) fn without_blanks(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| match value {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(members) => !members.is_empty(),
            _ => true,
        });
    }
    object
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    registry: &'a Registry,
    /// Leave out what is known from ANet's code alone.
    only_musts: bool,
    /// Forbid members that are not listed.
    closed: bool,
    /// Add what JSON Schema has no keyword for, as `x-` members.
    annotates: bool,
}

impl<'a> Writer<'a> {
    fn new(registry: &'a Registry) -> Self {
        Self { registry, only_musts: false, closed: false, annotates: false }
    }

    fn annotating(registry: &'a Registry) -> Self {
        Self { annotates: true, ..Self::new(registry) }
    }

    fn of_musts(registry: &'a Registry) -> Self {
        Self { only_musts: true, ..Self::new(registry) }
    }

    fn states(self, basis: Basis) -> bool {
        !self.only_musts || basis == Basis::Documented
    }

    fn body(self, body: &Body, around: Basis) -> Option<Value> {
        if body.raw.is_some() {
            let is_json = body.content_type.as_deref() == Some("application/json");
            let basis = (self.annotates && body.basis == Basis::Code).then_some(body.basis);
            return is_json.then(|| without_blanks(json!({"type": "object", "x-basis": basis})));
        }
        let basis = if around == Basis::Code { around } else { body.basis };
        let forms: Vec<_> = body.alt.iter().filter_map(|it| self.body(it, basis)).collect();
        let own = json!({"description": body.when, "type": "object", "anyOf": forms});
        let remarks = self.annotates.then(|| {
            json!({"x-basis": (body.basis == Basis::Code).then_some(basis), "x-removed": body.removed})
        });
        Some(merged(merged(own, self.members(&body.fields, basis)), json!(remarks)))
    }

    fn members(self, fields: &[Field], around: Basis) -> Value {
        let (mut properties, mut pairs, mut required) = (Map::new(), Map::new(), Vec::new());
        for field in fields {
            properties.insert(field.name.clone(), self.value(field, around));
            if !self.states(field.basis.unwrap_or(around)) {
                continue;
            }
            if field.req == Presence::Must {
                required.push(&field.name);
            } else if let Some(partner) = &field.paired_with {
                let dependents = pairs.entry(partner).or_insert(json!([])).as_array_mut();
                dependents.into_iter().for_each(|names| names.push(json!(field.name)));
            }
        }
        let properties =
            if self.only_musts { without_blanks(properties.into()) } else { properties.into() };
        without_blanks(json!({
            "required": required,
            "dependentRequired": pairs,
            "properties": properties,
            "additionalProperties": (self.closed && !fields.is_empty()).then_some(false),
        }))
    }

    /// A member that is only a `should` may still hold members that are a `must`.
    fn value(self, field: &Field, around: Basis) -> Value {
        let basis = field.basis.unwrap_or(around);
        let mut schema = json!({"description": field.note.as_ref().filter(|_| !self.only_musts)});
        // An optional member may be spelt `null` or `false` where the sources only leave it out.
        let spare = self.only_musts && field.req != Presence::Must;
        if self.states(basis) {
            schema = merged(schema, self.syntax(field, field.nullable || spare));
            schema["const"] = json!(fixed_value(field).filter(|_| !spare));
        }
        if self.states(field.bounds_basis.unwrap_or(basis)) {
            schema = merged(schema, bounds(field, field.nullable || spare));
        }
        let members = self.members(&field.fields, basis);
        let item = field.items.as_ref().map(|item| self.value(item, basis));
        let inner = match (field.kind, item) {
            (Kind::Array, Some(item)) => json!({"items": item}),
            (Kind::Array, None) if !field.fields.is_empty() => {
                let kind = json!({"type": self.states(basis).then_some("object")});
                json!({"items": merged(kind, members)})
            }
            (_, Some(item)) => json!({"additionalProperties": item}),
            (_, None) => members,
        };
        merged(merged(schema, inner), json!(self.annotates.then(|| remarks(field))))
    }

    fn syntax(self, field: &Field, nullable: bool) -> Value {
        let (kinds, pattern): (&[_], _) = match (field.kind, field.format) {
            (Kind::String, Some(TextFormat::Aid | TextFormat::Cid)) => {
                (&["string"], Some(CID_PATTERN))
            }
            (Kind::String, Some(TextFormat::Decimal)) => (&["string"], Some("^[0-9]+$")),
            (Kind::String | Kind::Enum, _) => (&["string"], None),
            (Kind::B64url, _) => (&["string"], Some("^[A-Za-z0-9_-]*$")),
            (Kind::Base64, _) => (&["string"], Some("^[A-Za-z0-9+/]*={0,2}$")),
            (Kind::Hex, _) => (&["string"], Some("^[0-9a-f]*$")),
            (Kind::Uint | Kind::Int, _) => (&["integer"], None),
            (Kind::Number, _) => (&["number"], None),
            (Kind::Time, _) => (&["string", "integer"], None),
            (Kind::Bool, _) => (&["boolean"], None),
            (Kind::Object, _) => (&["object"], None),
            (Kind::Array, _) => (&["array"], None),
            (Kind::Any, _) => return json!({}),
        };
        let kinds = match (kinds, nullable) {
            ([kind], false) => json!(kind),
            _ => kinds.iter().copied().chain(nullable.then_some("null")).collect(),
        };
        // x402 lets a facilitator add reasons of its own.
        let coded = field.format == Some(TextFormat::X402Reason) && !self.only_musts;
        let codes = self.registry.reasons.x402.iter().filter(|_| coded);
        json!({
            "type": kinds,
            "pattern": pattern,
            "minimum": (field.kind == Kind::Uint).then_some(0),
            "enum": codes.map(|it| &it.code).collect::<Vec<_>>(),
        })
    }
}

fn remarks(field: &Field) -> Value {
    json!({
        // A minimum hides whether an integer is signed.
        "x-type": field.min.map(|_| field.kind),
        "x-format": field.format,
        "x-carries": field.carries,
        "x-required-when": field.when,
        "x-reason": field.reason,
        "x-basis": field.basis,
        "x-bounds-basis": field.bounds_basis,
    })
}

fn bounds(field: &Field, nullable: bool) -> Value {
    let characters = |bytes: usize| match field.kind {
        Kind::B64url => bytes.saturating_mul(4).div_ceil(3),
        Kind::Base64 => bytes.div_ceil(3).saturating_mul(4),
        Kind::Hex => bytes.saturating_mul(2),
        _ => bytes,
    };
    // A schema counts the characters of text, and one of them takes up to four bytes.
    let fewest = |bytes: usize| match field.kind {
        Kind::String => bytes.div_ceil(4),
        _ => characters(bytes),
    };
    let mut values: Vec<_> = field.values.iter().map(|value| json!(value)).collect();
    values.extend((nullable && !values.is_empty()).then_some(Value::Null));
    json!({
        "enum": values,
        "minLength": field.size.or(field.min_size).map(fewest),
        "maxLength": field.size.or(field.max_size).map(characters),
        "minimum": field.min,
        "maximum": field.max,
        "minItems": field.min_items,
        "maxItems": field.max_items,
    })
}

/// The keywords of both schemas that say something, the second's where both have one.
fn merged(first: Value, second: Value) -> Value {
    let keywords = |schema| match without_blanks(schema) {
        Value::Object(keywords) => keywords,
        _ => Map::new(),
    };
    keywords(first).into_iter().chain(keywords(second)).collect()
}
