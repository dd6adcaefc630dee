//! What a browser needs: OPTIONS and the CORS headers.

use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS,
};
use http::{HeaderName, Method, StatusCode};
use hubcheck_wire::header::WIRE;
use hubcheck_wire::registry::WIRE_VERSION;

use super::routes::{get, post};
use crate::checks::prelude::*;

const CORS: [(HeaderName, &str); 4] = [
    (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, OPTIONS"),
    (
        ACCESS_CONTROL_ALLOW_HEADERS,
        "Content-Type, If-None-Match, X-ANet-Wire, X-ANet-AID, X-ANet-TS, X-ANet-Seq, X-ANet-Sig",
    ),
    (ACCESS_CONTROL_EXPOSE_HEADERS, "ETag"),
];

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("transport/cors/preflight-needs-no-version", preflight)
            .proves(&["WIRE-10.a", "WIRE-10.b"]),
        Check::new("transport/cors/any-origin-may-read", cors_headers).proves(&["WIRE-11"]),
    ]
}

fn options(target: &str) -> Request {
    Request::new(Method::OPTIONS, target).without_header(WIRE)
}

async fn preflight(t: Trial) -> Step {
    let passed = Answer::Status(StatusCode::NO_CONTENT.as_u16());
    t.rule("WIRE-10.a").answers(options("/relay/send"), &[passed]).await?;

    let current = options("/healthz").header(WIRE, WIRE_VERSION);
    for (case, request, answer) in [
        ("an unknown path", options("/no/such/route"), passed),
        ("the hub's identity", options("/hub/identity"), Reason::NotFound.into()),
        ("U+0000", current.clone().query("x=%00"), Reason::BadRequest.into()),
        ("a newer version", current.clone().header(WIRE, u8::MAX), Reason::WireTooNew.into()),
        ("two versions", current.another_header(WIRE, WIRE_VERSION), Reason::BadRequest.into()),
    ] {
        t.rule("WIRE-10.b").case(case).answers(request, &[answer]).await?;
    }
    Ok(())
}

async fn cors_headers(t: Trial) -> Step {
    let (all, origin_only, none) = (CORS.len(), 1, 0);
    for (case, request, carried) in [
        ("a success", get("/healthz"), all),
        ("a refusal", post("/no/such/route"), all),
        ("a preflight", options("/relay/send"), all),
        ("the hub's identity", get("/hub/identity"), origin_only),
        ("the gate's refusal", post("/no/such/route").without_header(WIRE), none),
    ] {
        let (reply, rule) = (t.send(request).await?, t.rule("WIRE-11").case(case));
        for (index, (name, list)) in CORS.into_iter().enumerate() {
            let value = reply.header(name.as_str());
            let (held, expected) = match index < carried {
                true => (value.is_some_and(|it| includes(it, list)), format!("{name}: {list}")),
                false => (value.is_none(), format!("no {name}")),
            };
            rule.holds(held, expected, value.unwrap_or("no such header"))?;
        }
    }
    Ok(())
}

/// Whether one comma-separated list has every item of another, in any order and letter case.
fn includes(list: &str, wanted: &str) -> bool {
    let has = |item: &str| list.split(',').any(|it| it.trim().eq_ignore_ascii_case(item.trim()));
    wanted.split(',').all(has)
}
