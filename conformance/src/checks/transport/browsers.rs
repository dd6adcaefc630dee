//! What a browser needs: OPTIONS and the CORS headers.

use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS,
};
use http::{HeaderName, Method, StatusCode};
use hubcheck_wire::header::{WIRE, spelt};
use hubcheck_wire::registry::WIRE_VERSION;

use super::routes::{get, post};
use crate::checks::prelude::*;
use crate::header_values::has_header;

fn expected_cors() -> [(HeaderName, String); 4] {
    let signed = [spelt::WIRE, spelt::AID, spelt::TS, spelt::SEQ, spelt::SIG].join(", ");
    [
        (ACCESS_CONTROL_ALLOW_ORIGIN, "*".to_owned()),
        (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, OPTIONS".to_owned()),
        (ACCESS_CONTROL_ALLOW_HEADERS, format!("Content-Type, If-None-Match, {signed}")),
        (ACCESS_CONTROL_EXPOSE_HEADERS, "ETag".to_owned()),
    ]
}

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
    let (all, origin_only, none) = (expected_cors().len(), 1, 0);
    for (case, request, carried) in [
        ("a success", get("/healthz"), all),
        ("a refusal", post("/no/such/route"), all),
        ("a preflight", options("/relay/send"), all),
        ("the hub's identity", get("/hub/identity"), origin_only),
        ("the gate's refusal", post("/no/such/route").without_header(WIRE), none),
    ] {
        let (reply, rule) = (t.send(request).await?, t.rule("WIRE-11").case(case));
        for (index, (name, list)) in expected_cors().iter().enumerate() {
            match index < carried {
                true => has_header(&rule, &reply, name.as_str(), list)?,
                false => rule.equal(name.as_str(), reply.header(name.as_str()), ())?,
            }
        }
    }
    Ok(())
}
