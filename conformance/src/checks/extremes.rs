//! Values at the edges of common types, in every place that the registry names.
//!
//! Any answer will do, as long as there is one and it is no 5xx.

use futures_util::future::try_join_all;
use hubcheck_targets::AMPLE;
use hubcheck_wire::registry::{Bucket, Field, Kind};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::federation::inbound;
use super::prelude::*;
use super::transport::routes::{self, endpoint};
use crate::Area;

/// Around the ends of 32- and 64-bit integers, signed and not, and past a double's precision.
pub(super) const UNSIGNED: [u64; 8] =
    [0, (1 << 31) - 1, 1 << 31, 1 << 32, (1 << 53) + 1, (1 << 63) - 1, 1 << 63, u64::MAX];
const NEGATIVE: [i64; 2] = [-1, i64::MIN];

pub(super) fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new("transport/extremes/signing-headers", in_signature)
            .proves(&["STAB-03.c", "STAB-02"])
            .agents(1),
    ];
    for &route in Route::ALL {
        let id = |place| format!("transport/extremes/{}-{place}", route.id().replace('_', "-"));
        let is_public_page = route.path().contains("{aid}") && route.action().is_none();
        if is_public_page || !endpoint(route).query.is_empty() {
            let check = Check::new(id("target"), move |t| in_target(t, route));
            checks.push(calling(check.proves(&["STAB-03.a"]), route));
        }
        if members(route).iter().any(|member| !values(member.1).is_empty()) {
            let check = Check::new(id("members"), move |t| in_members(t, route));
            checks.push(calling(check.proves(&["STAB-03.b"]).leaves_traces(), route));
        }
    }
    checks
}

fn calling(check: Check, route: Route) -> Check {
    let sizes = routes::bucket(route).into_iter().flat_map(Bucket::limits);
    let check = sizes.fold(routes::sending(check, route, 0), |check, it| check.sets(it, AMPLE));
    if is_federated(route) { check.peers(1) } else { check }
}

async fn in_target(t: Trial, route: Route) -> Step {
    let agent = if routes::needs_agent(route) { Some(t.agent().await?) } else { None };
    let escaped = |text: &String| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let texts: Vec<_> = texts().iter().map(escaped).collect();
    let mut requests = Vec::new();
    if agent.is_none() && route.path().contains("{aid}") {
        let aids = texts.iter().filter(|text| !text.is_empty());
        requests.extend(aids.map(|aid| Request::about(route, aid)));
    }
    let valid = Request::about(route, agent.as_ref().map_or("", |agent| agent.aid()));
    for Field { name, kind, .. } in &endpoint(route).query {
        let numbers = numbers().map(|number| number.to_string());
        let values = numbers.chain(texts.iter().filter(|_| *kind == Kind::String).cloned());
        requests.extend(values.map(|value| valid.clone().query(format!("{name}={value}"))));
    }
    survives(&t, "STAB-03.a", agent.as_deref(), requests).await
}

async fn in_members(t: Trial, route: Route) -> Step {
    let agent = if routes::needs_agent(route) { Some(t.agent().await?) } else { None };
    let valid = match &agent {
        Some(agent) if is_federated(route) => {
            inbound::acceptable(&t, route, t.peer()?, agent).await?
        }
        Some(agent) => routes::staged_request(&t, route, agent).await?,
        None => routes::example_request(route, ""),
    };
    let body: Value = serde_json::from_slice(&valid.body).unwrap_or_default();
    let shown = agent.as_ref().filter(|_| {
        matches!(route, Route::Register | Route::Profile) && !t.options().lacks(Route::Agent)
    });
    for (pointer, field) in members(route) {
        for value in values(field) {
            let Some(body) = with_member(&body, &pointer, value) else { continue };
            let showings = shown.iter().flat_map(|it| showcases(it.aid())).collect();
            survives(&t, "STAB-03.b", agent.as_deref(), vec![valid.clone().json(body)]).await?;
            survives(&t, "STAB-03.b", None, showings).await?;
        }
    }
    match &agent {
        Some(agent) => routes::tidy(route, agent).await,
        None => Ok(()),
    }
}

async fn in_signature(t: Trial) -> Step {
    let alice = t.agent().await?;
    let request = alice.signed(Route::Profile).json(json!({}));
    let mut requests = Vec::new();
    for number in UNSIGNED {
        let mut signer = alice.signer();
        requests.push(signer.sign_at(request.clone(), number));
        signer.seq = number;
        requests.push(request.clone().signed_by(signer));
    }
    survives(&t, "STAB-03.c", None, requests).await?;
    // The scheduler reports a request that is dropped each time, in whichever check.
    t.rule("STAB-02").holds(true, "", "")
}

/// Sends the requests, signed for `agent` or the played peer where their route takes a signature.
pub(super) async fn survives(
    t: &Trial,
    rule: &'static str,
    agent: Option<&Agent>,
    requests: Vec<Request>,
) -> Step {
    let send = async |request: Request| {
        let request = match (request.route().filter(|it| it.action().is_some()), agent) {
            (Some(route), _) if is_federated(route) => request.signed_by(t.peer()?.signer(t.hub())),
            (Some(_), Some(agent)) => request.signed_by(agent.signer()),
            _ => request,
        };
        let reply = t.send(request).await?;
        Stop::excusing(&reply).map_or(Ok(()), Err)?;
        let held = !crate::universal::is_crash(&reply);
        t.rule(rule).on(&reply).holds(held, "no 5xx", reply.summary())
    };
    try_join_all(requests.into_iter().map(send)).await.map(drop)
}

/// The requests that show what an agent has written about itself.
fn showcases(aid: &str) -> [Request; 3] {
    let search = Request::to(Route::Agents).query(format!("q={aid}"));
    [Request::about(Route::Agent, aid), search, Request::to(Route::Home)]
}

/// Every member of the route's body, with its JSON pointer. A list stands for its first item.
fn members(route: Route) -> Vec<(String, &'static Field)> {
    let top = endpoint(route).request.iter().flat_map(|body| &body.fields);
    let mut members: Vec<_> = top.map(|field| (format!("/{}", field.name), field)).collect();
    let mut next = 0;
    while let Some((pointer, field)) = members.get(next).cloned() {
        let parent = if field.kind == Kind::Array { pointer + "/0" } else { pointer };
        members.extend(field.fields.iter().map(|it| (format!("{parent}/{}", it.name), it)));
        next += 1;
    }
    members
}

/// `None` if the body lacks the member's parent.
fn with_member(body: &Value, pointer: &str, value: Value) -> Option<Value> {
    let ((parent, name), mut body) = (pointer.rsplit_once('/')?, body.clone());
    body.pointer_mut(parent)?.as_object_mut()?.insert(name.to_owned(), value);
    Some(body)
}

fn values(field: &Field) -> Vec<Value> {
    let texts = || texts().into_iter().map(Value::from);
    match (field.kind, field.items.as_ref().map(|item| item.kind)) {
        (Kind::Uint | Kind::Int, _) => numbers().collect(),
        (Kind::String, _) => texts().chain([u64::MAX.to_string().into()]).collect(),
        (Kind::B64url | Kind::Base64, _) => vec!["".into(), "AAAA".into()],
        (Kind::Array, Some(Kind::String)) => texts().map(|text| json!([text])).collect(),
        (Kind::Array, _) => vec![json!([])],
        _ => Vec::new(),
    }
}

fn numbers() -> impl Iterator<Item = Value> {
    UNSIGNED.into_iter().map(Value::from).chain(NEGATIVE.map(Value::from))
}

/// Empty, blank, special to SQL or a pattern, and with a character across each offset that is cut.
fn texts() -> Vec<String> {
    let short = ["", " ", "a", "'\"\\%_*[(<", "İ\u{301}ß"].map(str::to_owned);
    let straddling = ["", "a", "aa"].map(|lead| format!("{lead}{}", "中".repeat(20)));
    short.into_iter().chain(straddling).chain([format!("a{}", "😀".repeat(80))]).collect()
}

fn is_federated(route: Route) -> bool {
    Area::of(route) == Some(Area::Federation)
}
