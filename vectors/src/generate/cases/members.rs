//! The cases of each member of a request: the smallest valid body that has it, broken in one way.

use hubcheck_wire::registry::{Basis, Body, Field, Kind};
use serde_json::{Map, Value, json};

use super::sample::{self, REPEATED};
use super::{Expected, OK, Route, case, weaker};
use crate::fixture::Case;

const MALFORMED: Expected = Expected::StatusOf("bad_request");
const UNKNOWN_MEMBER: &str = "zz_not_registered";
/// Cases that would spell out more bytes or items than this are left to the checks.
const LARGEST_SPELT: usize = 300;

pub(super) fn cases(route: Route, body: &Body) -> Vec<Case> {
    // A lenient route with answers of several forms and no `refusal` says no with a 200.
    let mut forms = route.endpoint.response.iter().flat_map(|it| &it.alt);
    if !body.strict && route.endpoint.refusal.is_none() && forms.next().is_some() {
        return Vec::new();
    }
    let mut writer = Writer { route, body, cases: Vec::new() };
    let top = Site {
        valid: sample::object(&body.fields, body.example.as_ref()),
        pointer: String::new(),
        basis: body.basis,
        sure: true,
        coded: false,
    };
    for name in body.removed.iter().filter(|_| body.strict) {
        let broken = top.edited(|object| drop(object.insert(name.clone(), json!("a"))));
        let site = top.child(name);
        writer.add(&site, "removed", (body.basis, "GONE-04"), &broken, MALFORMED);
    }
    writer.object(&top, &body.fields);
    writer.cases
}

/// A place in a valid body.
#[derive(Clone)]
struct Site {
    valid: Value,
    pointer: String,
    basis: Basis,
    /// Whether the optional members that lead here are certain to be accepted.
    sure: bool,
    /// Whether a member here or around it has a reason of its own, which a hub may prefer.
    coded: bool,
}

struct Writer<'a> {
    route: Route<'a>,
    body: &'a Body,
    cases: Vec<Case>,
}

impl Writer<'_> {
    fn object(&mut self, site: &Site, fields: &[Field]) {
        if self.body.strict && !fields.is_empty() {
            let broken = site.edited(|object| drop(object.insert(UNKNOWN_MEMBER.into(), json!(1))));
            self.undecodable(site, "an unknown member", (site.basis, "JSON-01"), &broken);
        }
        for field in fields {
            let needs = |one: &Field, other: &Field| one.paired_with.as_ref() == Some(&other.name);
            let partners = fields.iter().filter(|it| needs(it, field) || needs(field, it));
            let mut holder = site.clone();
            for added in partners.chain([field]) {
                let value = sample::value(added, self.example(&site.child(&added.name)));
                holder.valid = holder.edited(|object| {
                    object.entry(&added.name).or_insert(value);
                });
                holder.sure &= sample::is_required(added) || sample::is_sure(added);
            }
            let member = holder.child(&field.name).of(field);
            let optional = !sample::is_required(field);
            if optional && member.sure && self.route.is_sure() {
                let level = (weaker(member.basis, self.route.success_basis()), "");
                self.add(&member, "given", level, &member.valid, Expected::Status(OK));
            }
            if self.body.strict {
                self.name(&holder, &member, field);
            }
            self.value(&member, field);
        }
    }

    /// Faults of the member's name.
    fn name(&mut self, holder: &Site, member: &Site, field: &Field) {
        let (name, value) = (&field.name, member.value());
        let capitals = name.to_uppercase();
        if capitals != *name {
            let broken = holder.edited(|object| {
                object.shift_remove(name);
                object.insert(capitals, value.clone());
            });
            self.undecodable(member, "in capitals", (member.basis, "JSON-02"), &broken);
        }
        let broken =
            holder.edited(|object| drop(object.insert(format!("{REPEATED}{name}"), value)));
        self.undecodable(member, "twice", (Basis::Code, "JSON-03"), &broken);
        if member.sure && (sample::is_required(field) || field.paired_with.is_some()) {
            let broken = holder.edited(|object| drop(object.shift_remove(name)));
            let level = (Basis::Code, "JSON-08");
            self.add(member, "missing", level, &broken, MALFORMED);
        }
    }

    /// Faults of the value, and of what is inside it.
    fn value(&mut self, site: &Site, field: &Field) {
        // A lenient route reads a signed object later, and may refuse it with a 200 (PAY-18).
        let decoded = self.body.strict || field.carries.is_none();
        if let Some(other) = of_another_type(field).filter(|_| decoded) {
            self.undecodable(
                site,
                "of another type",
                (site.basis, "JSON-04"),
                &site.holding(other),
            );
        }
        if self.body.strict {
            self.spelling(site, field);
        }
        if site.sure && (self.body.strict || field.kind == Kind::Enum) {
            self.bounds(site, field);
        }
        match (field.kind, &field.items) {
            (Kind::Array, Some(item)) => self.value(&site.child("0").of(item), item),
            (Kind::Array, None) => self.object(&site.child("0"), &field.fields),
            _ => self.object(site, &field.fields),
        }
    }

    fn spelling(&mut self, site: &Site, field: &Field) {
        let text = site.value().as_str().unwrap_or_default().to_owned();
        match field.kind {
            Kind::Uint => {
                let (negative, fraction) = (site.holding(json!(-1)), site.holding(json!(1.5)));
                // ACK-03 leaves open whether a hub reads a negative number and judges it later.
                let basis = if site.coded { Basis::Code } else { site.basis };
                self.undecodable(site, "negative", (basis, "JSON-10"), &negative);
                self.undecodable(site, "a fraction", (Basis::Code, "JSON-09"), &fraction);
            }
            Kind::String => {
                let broken = site.holding(json!(text + "\0"));
                self.undecodable(site, "with a zero character", (site.basis, "JSON-14"), &broken);
            }
            Kind::B64url if site.sure => {
                let padding = "=".repeat(text.len().next_multiple_of(4) - text.len());
                let padding =
                    if padding.is_empty() || field.variable.is_some() { "=" } else { &padding };
                let broken = site.holding(json!(text + padding));
                let code = field.reason.as_deref().unwrap_or("bad_request");
                self.add(site, "padded", (Basis::Code, "JSON-20"), &broken, Expected::Reason(code));
            }
            _ => {}
        }
    }

    fn bounds(&mut self, site: &Site, field: &Field) {
        let example = self.example(site);
        let spelt = |count: &usize| *count <= LARGEST_SPELT;
        let below = |least: Option<usize>| least?.checked_sub(1).filter(spelt);
        let above = |most: Option<usize>| most?.checked_add(1).filter(spelt);
        let sized = |size| sample::of_size(field, size);
        let counted = |count| sample::items(field, example, count);
        let outside = [
            ("too short", below(field.size.or(field.min_size)).map(sized)),
            ("too long", above(field.size.or(field.max_size)).map(sized)),
            ("too few", below(field.min_items).map(counted)),
            ("too many", above(field.max_items).map(counted)),
            ("too small", field.min.and_then(|it| it.checked_sub(1)).map(Value::from)),
            // Past a signed 64-bit integer it is the decoder that refuses, with a code of its own.
            (
                "too large",
                field.max.and_then(|it| i64::try_from(it).ok()?.checked_add(1)).map(Value::from),
            ),
            ("an unknown value", (field.kind == Kind::Enum).then(|| json!(UNKNOWN_MEMBER))),
        ];
        let level = (field.bounds_basis.unwrap_or(site.basis), "");
        let expected = field.reason.as_deref().map_or(MALFORMED, Expected::Reason);
        for (what, value) in outside {
            if let Some(value) = value {
                self.add(site, what, level, &site.holding(value), expected);
            }
        }
    }

    /// A body that fails to decode.
    fn undecodable(&mut self, site: &Site, what: &str, level: (Basis, &str), broken: &Value) {
        let expected = if site.coded || !self.body.strict {
            MALFORMED
        } else {
            Expected::Reason("bad_request")
        };
        self.add(site, what, level, broken, expected);
    }

    fn add(
        &mut self,
        site: &Site,
        what: &str,
        level: (Basis, &str),
        body: &Value,
        expected: Expected,
    ) {
        let (basis, rule) = level;
        // How a lenient route decodes is not documented (JSON-17).
        let basis = if self.body.strict { self.route.alone(basis) } else { Basis::Code };
        let (name, request) =
            (format!("body{}: {what}", site.pointer), self.route.request(Some(body)));
        self.cases.push(case(self.route.registry, &name, (basis, rule), request, expected));
    }

    fn example(&self, site: &Site) -> Option<&Value> {
        self.body.example.as_ref()?.pointer(&site.pointer)
    }
}

impl Site {
    fn child(&self, name: &str) -> Self {
        let token = name.replace('~', "~0").replace('/', "~1");
        Self { pointer: format!("{}/{token}", self.pointer), ..self.clone() }
    }

    /// The same place, as `field` describes it.
    fn of(mut self, field: &Field) -> Self {
        self.basis = field.basis.unwrap_or(self.basis);
        self.coded |= field.reason.is_some();
        self
    }

    fn value(&self) -> Value {
        self.valid.pointer(&self.pointer).cloned().unwrap_or_default()
    }

    /// The body with another value here.
    fn holding(&self, value: Value) -> Value {
        let mut body = self.valid.clone();
        if let Some(place) = body.pointer_mut(&self.pointer) {
            *place = value;
        }
        body
    }

    /// The body with the object here changed.
    fn edited(&self, change: impl FnOnce(&mut Map<String, Value>)) -> Value {
        let mut object = self.value();
        object.as_object_mut().map(change);
        self.holding(object)
    }
}

fn of_another_type(field: &Field) -> Option<Value> {
    match field.kind {
        // A free-form member may be passed on unread and judged later, as a card is (REG-30).
        Kind::Object if field.fields.is_empty() => None,
        Kind::Any | Kind::Time => None,
        Kind::Uint | Kind::Int | Kind::Number | Kind::Bool | Kind::Object | Kind::Array => {
            Some(json!("1"))
        }
        Kind::String | Kind::B64url | Kind::Base64 | Kind::Hex | Kind::Enum => Some(json!(1)),
    }
}
