//! HTTP cases for each route and member.
//!
//! The cases of a file do not depend on each other. A case is a `must` only if it holds one fault
//! and expects nothing that is known from ANet's code alone.

mod members;
mod sample;

use std::collections::BTreeMap;

use hubcheck_wire::registry::{Basis, Body, Endpoint, Field, ReasonEntry, Registry};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Files, Mistake, header_name, id_of, is_gated, json_text};
use crate::fixture::{self, Case, File, INDEPENDENT, Lines, MUST, Request, Response, SHOULD, Sign};

const OK: u16 = 200;
const BAD_REQUEST: u16 = 400;
const GONE: u16 = 410;
/// The agent and the peer hub of the set-up.
const AGENT: &str = "alice";
const PEER: &str = "peer";
/// A method that no route has.
const UNUSED_METHOD: &str = "PUT";

pub(super) fn files(registry: &Registry) -> Result<Files, Mistake> {
    let mut files = Files::new();
    let mut add = |id: &str, about: String, errors, cases| {
        let (format, setup) = (fixture::FORMAT.to_owned(), Some(INDEPENDENT.to_owned()));
        let text = json_text(&File { format, about, setup, errors, cases });
        File::parse(&text).map_err(|cause| Mistake::new(id, cause))?;
        match files.insert(format!("http/{id}.json"), text) {
            Some(_) => Err(Mistake::new(id, "no route can have this id")),
            None => Ok(()),
        }
    };
    let errors = registry.reasons.hub.iter().map(sample_error).collect();
    add("errors", "A sample body of each reason code.".to_owned(), errors, Vec::new())?;
    let removed = registry.hub_api.removed.iter().flat_map(|it| removed(registry, it));
    add("removed", "Routes of older versions.".to_owned(), Vec::new(), removed.collect())?;
    for endpoint in &registry.hub_api.endpoints {
        let cases = Route { registry, endpoint }.cases();
        add(&id_of(endpoint), endpoint.to_string(), Vec::new(), cases)?;
    }
    Ok(files)
}

/// What a case expects.
#[derive(Clone, Copy)]
enum Expected<'a> {
    Status(u16),
    /// The status of this code, whichever code comes with it.
    StatusOf(&'a str),
    Reason(&'a str),
}

/// The cases of one endpoint.
#[derive(Clone, Copy)]
struct Route<'a> {
    registry: &'a Registry,
    endpoint: &'a Endpoint,
}

impl Route<'_> {
    fn cases(self) -> Vec<Case> {
        let mut cases = self.of_transport();
        cases.extend(self.plain());
        cases.extend(self.endpoint.query.iter().flat_map(|it| self.of_parameter(it)));
        cases.extend(self.json_body().into_iter().flat_map(|body| members::cases(self, body)));
        cases
    }

    /// Refusals that come before the route's own work.
    fn of_transport(self) -> Vec<Case> {
        let Self { registry, endpoint } = self;
        let bare = || bare(registry, &endpoint.method, &endpoint.path);
        let refused = |name, rule, request, code| {
            case(registry, name, (Basis::Documented, rule), request, Expected::Reason(code))
        };
        let mut newer = bare();
        let next = registry.hub_api.wire.saturating_add(1);
        set_wire(&mut newer, registry, next);
        let mut cases = vec![refused("a newer wire version", "WIRE-02", newer, "wire_too_new")];
        if is_gated(endpoint) {
            let request = Request { headers: BTreeMap::new(), ..bare() };
            cases.push(refused("no wire version", "WIRE-03", request, "wire_too_old"));
        }
        let mut siblings = registry.hub_api.endpoints.iter().filter(|it| it.path == endpoint.path);
        let is_first = siblings.next().is_some_and(|first| first.method == endpoint.method);
        if is_first && registry.endpoint(UNUSED_METHOD, &endpoint.path).is_none() {
            let request = Request { method: UNUSED_METHOD.to_owned(), ..bare() };
            cases.push(refused("another method", "WIRE-14", request, "not_found"));
        }
        if endpoint.action().is_some() {
            let request = Request { sign: None, ..self.request(self.smallest_body().as_ref()) };
            let level = (self.alone(Basis::Documented), "AUTH-13");
            let expected = Expected::Reason("unauthorized");
            cases.push(case(registry, "unsigned", level, request, expected));
        }
        cases
    }

    /// The smallest valid request, where its answer is certain.
    fn plain(self) -> Option<Case> {
        let Self { registry, endpoint } = self;
        let mut reasons = endpoint.reasons.iter().filter_map(|code| registry.reason(code));
        let is_tombstone = |it: &&ReasonEntry| it.http == GONE || it.code == "gateway_removed";
        let (basis, expected) = match (&endpoint.response, reasons.find(is_tombstone)) {
            (None, Some(gone)) => (Basis::Documented, Expected::Reason(&gone.code)),
            _ => (self.success_basis(), Expected::Status(OK)),
        };
        let request = self.request(self.smallest_body().as_ref());
        let name = "the smallest request";
        self.is_sure().then(|| case(registry, name, (basis, ""), request, expected))
    }

    fn of_parameter(self, field: &Field) -> Option<Case> {
        let mut request = self.request(self.smallest_body().as_ref());
        request.path = self.target(Some(field));
        let basis = weaker(self.success_basis(), field.basis.unwrap_or_default());
        let name = format!("query {}: given", field.name);
        let tried = self.is_sure() && sample::is_sure(field);
        tried.then(|| case(self.registry, &name, (basis, ""), request, Expected::Status(OK)))
    }

    /// The route's request with this body, signed if the route is.
    fn request(self, body: Option<&Value>) -> Request {
        let mut request = bare(self.registry, &self.endpoint.method, "");
        request.path = self.target(None);
        if let Some(text) = body.map(sample::text) {
            request.json = RawValue::from_string(text.clone()).ok();
            if request.json.is_none() {
                request.text = Some(text);
                set_header(&mut request, "Content-Type", "application/json");
            }
        }
        request.sign = self.endpoint.action().map(|action| {
            let mut actions = self.registry.relayauth.actions.iter();
            let by_hub = actions.any(|it| it.name == action && it.signer.contains("hub"));
            let signer = if by_hub { PEER } else { AGENT }.to_owned();
            Sign { action: action.to_owned(), signer }
        });
        request
    }

    fn target(self, further: Option<&Field>) -> String {
        let query = self.endpoint.query.iter();
        let given = query
            .filter(|it| sample::is_required(it) || further.is_some_and(|f| f.name == it.name));
        let pairs: Vec<_> = given.map(sample::parameter).collect();
        let path = filled(&self.endpoint.path, AGENT);
        if pairs.is_empty() { path } else { format!("{path}?{}", pairs.join("&")) }
    }

    fn json_body(&self) -> Option<&Body> {
        let body = self.endpoint.request.as_ref();
        body.filter(|body| body.raw.is_none() && body.alt.is_empty() && !body.partial)
    }

    fn smallest_body(self) -> Option<Value> {
        let body = self.json_body()?;
        Some(sample::object(&body.fields, body.example.as_ref()))
    }

    /// Whether the smallest request is certain to have no fault.
    fn is_sure(self) -> bool {
        let body = match self.json_body() {
            Some(body) => sample::are_sure(&body.fields),
            None => self.endpoint.request.is_none(),
        };
        body && self.endpoint.untried.is_none() && sample::are_sure(&self.endpoint.query)
    }

    /// The basis of a fault, which is a `should` if the request may hold a second one.
    fn alone(self, basis: Basis) -> Basis {
        if self.is_sure() { basis } else { Basis::Code }
    }

    fn success_basis(self) -> Basis {
        let bodies = self.endpoint.request.iter().chain(&self.endpoint.response);
        let forms = bodies.flat_map(|body| body.alt.iter().chain([body]));
        forms.map(|form| form.basis).fold(Basis::Documented, weaker)
    }
}

/// `level` is the basis of the expectation and the rule behind it, if one says more than the
/// registry does.
fn case(
    registry: &Registry,
    name: &str,
    (basis, rule): (Basis, &str),
    request: Request,
    expected: Expected,
) -> Case {
    let level = if basis == Basis::Documented { MUST } else { SHOULD };
    let status_of = |code| registry.reason(code).map_or(BAD_REQUEST, |entry| entry.http);
    let (status, body_has) = match expected {
        Expected::Status(status) => (status, None),
        Expected::StatusOf(code) => (status_of(code), None),
        Expected::Reason(code) => (status_of(code), Some(json!({"reason": code}))),
    };
    Case {
        name: name.to_owned(),
        cite: Some(format!("{level} {rule}").trim_end().into()),
        request,
        response: Response { status, body_has, ..Response::default() },
    }
}

/// GONE-01. An entry is `METHOD path`, or a path that is gone for GET and POST alike.
fn removed(registry: &Registry, entry: &str) -> Vec<Case> {
    let (methods, path) = entry.split_once(' ').unwrap_or(("GET,POST", entry));
    let gone = |method| {
        let (name, request) = (format!("{method} {path}"), bare(registry, method, path));
        let level = (Basis::Documented, "GONE-01");
        case(registry, &name, level, request, Expected::Reason("not_found"))
    };
    methods.split(',').map(gone).collect()
}

fn sample_error(entry: &ReasonEntry) -> Response {
    let mut body =
        json!({"reason": entry.code, "error": entry.note.as_ref().unwrap_or(&entry.code)});
    for field in &entry.fields {
        body[&field.name] = sample::value(field, None);
    }
    let wait = entry.waits.then(|| ("Retry-After".to_owned(), Some("1".to_owned())));
    Response {
        status: entry.http,
        headers: wait.into_iter().collect(),
        body: Some(body),
        body_has: None,
    }
}

/// A request with the wire header and nothing else, which needs no agent.
fn bare(registry: &Registry, method: &str, template: &str) -> Request {
    let (method, path) = (method.to_owned(), filled(template, "hub"));
    let mut request = Request { method, path, ..Request::default() };
    set_wire(&mut request, registry, registry.hub_api.wire);
    request
}

fn filled(template: &str, variable: &str) -> String {
    template.replace("{aid}", &format!("${{{variable}}}")).replace('*', "a/b")
}

fn set_wire(request: &mut Request, registry: &Registry, version: u64) {
    set_header(request, &header_name(registry, "wire").to_lowercase(), version);
}

fn set_header(request: &mut Request, name: &str, value: impl ToString) {
    request.headers.insert(name.to_owned(), Lines::One(value.to_string()));
}

fn weaker(one: Basis, other: Basis) -> Basis {
    if one == Basis::Code { one } else { other }
}
