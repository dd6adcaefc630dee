//! The version gate.

use http::Method;
use hubcheck_wire::header::WIRE;
use hubcheck_wire::registry::{REQUIRED_ANET, WIRE_VERSION};

use super::routes::{self, check_of, example_request, get, post};
use crate::checks::prelude::*;

const OLDER: u64 = WIRE_VERSION - 1;
const NEWER: u64 = WIRE_VERSION + 1;

pub(super) fn checks() -> Vec<Check> {
    let of_route = |route| match is_gated(route) {
        true => {
            check_of(route, "wire", "is-gated", gated).proves(&["WIRE-03", "WIRE-02", "WIRE-06.a"])
        }
        false => check_of(route, "wire", "serves-older-clients", ungated).proves(&[
            "WIRE-05.a",
            "WIRE-02",
            "WIRE-12.b",
        ]),
    };
    let others = [
        Check::new("transport/wire/only-digits-are-a-version", spellings)
            .proves(&["WIRE-06.b", "WIRE-07"]),
        Check::new("transport/wire/two-versions-are-refused", repeated)
            .proves(&["WIRE-08.a", "WIRE-08.b"]),
        Check::new("transport/wire/gate-precedes-routing", before_routing)
            .proves(&["WIRE-04", "WIRE-09"]),
    ];
    routes::judged().map(of_route).chain(others).collect()
}

fn is_gated(route: Route) -> bool {
    route.method() != Method::GET
        || ["/relay/", "/fed/"].iter().any(|it| route.path().starts_with(it))
}

/// The requests are unsigned, so a hub that lets them through still changes nothing.
async fn gated(t: Trial, route: Route) -> Step {
    let request = example_request(route, t.stranger().aid());
    let rule = t.rule("WIRE-03");
    for too_old in [request.clone().without_header(WIRE), request.clone().header(WIRE, OLDER)] {
        let refusal = rule.refuses(too_old, Reason::WireTooOld).await?;
        rule.equal("required_wire", &refusal["required_wire"], WIRE_VERSION)?;
        rule.equal("required_anet", &refusal["required_anet"], REQUIRED_ANET)?;
        rule.equal("Retry-After", refusal.header("retry-after"), None::<&str>)?;
    }
    t.rule("WIRE-06.a").refuses(request.clone().header(WIRE, "three"), Reason::WireTooOld).await?;
    t.rule("WIRE-02").refuses(request.header(WIRE, NEWER), Reason::WireTooNew).await.map(drop)
}

async fn ungated(t: Trial, route: Route) -> Step {
    let request = example_request(route, t.hub().aid());
    t.rule("WIRE-02").refuses(request.clone().header(WIRE, NEWER), Reason::WireTooNew).await?;

    let usual = [Answer::Status(t.send(request.clone()).await?.status())];
    let rule = t.rule("WIRE-05.a");
    for older in [request.clone().without_header(WIRE), request.clone().header(WIRE, OLDER)] {
        rule.answers(older, &usual).await?;
    }
    let head = Request::new(Method::HEAD, request.target).without_header(WIRE);
    t.rule("WIRE-12.b").answers(head, &usual).await.map(drop)
}

async fn spellings(t: Trial) -> Step {
    let declaring = |version: &str| post("/no/such/route").header(WIRE, version);
    let own = WIRE_VERSION;
    let near =
        [format!("+{own}"), format!("{own}.0"), format!("{own}, {own}"), format!("{NEWER}x")];
    for version in near.iter().map(String::as_str).chain(["", "-1"]) {
        let rule = t.rule("WIRE-06.b").case(format!("`{version}`"));
        rule.refuses(declaring(version), Reason::WireTooOld).await?;
    }
    for (version, reason) in [
        (format!("00{WIRE_VERSION}"), Reason::NotFound),
        ("0".to_owned(), Reason::WireTooOld),
        (format!("0{NEWER}"), Reason::WireTooNew),
        (10_u64.pow(WIRE_VERSION.ilog10() + 1).to_string(), Reason::WireTooNew),
        (((1 << 64) + u128::from(WIRE_VERSION)).to_string(), Reason::WireTooNew),
    ] {
        t.rule("WIRE-07").case(&version).refuses(declaring(&version), reason).await?;
    }
    Ok(())
}

async fn repeated(t: Trial) -> Step {
    let health = Request::to(Route::Healthz);
    let twice = health.clone().another_header(WIRE, WIRE_VERSION);
    t.rule("WIRE-08.a").refuses(twice, Reason::BadRequest).await?;
    t.call(health).await?;

    for version in [OLDER, NEWER] {
        let twice = post("/no/such/route").header(WIRE, version).another_header(WIRE, version);
        t.rule("WIRE-08.b").case(version).refuses(twice, Reason::BadRequest).await?;
    }
    Ok(())
}

async fn before_routing(t: Trial) -> Step {
    let (too_old, unknown) = (Reason::WireTooOld, Reason::NotFound);
    for (rule, request, reason) in [
        ("WIRE-04", Request::new(Method::PUT, "/agents"), too_old),
        ("WIRE-04", get("/relay/poll"), too_old),
        ("WIRE-04", get("/fed/no-such-route"), too_old),
        ("WIRE-09", get("/relay"), too_old),
        ("WIRE-09", get("/fed"), too_old),
        ("WIRE-09", get("/%72elay/poll"), too_old),
        ("WIRE-09", get("//relay/poll"), too_old),
        ("WIRE-09", get("/./relay/poll"), too_old),
        ("WIRE-09", get("/agents/../relay/poll"), too_old),
        ("WIRE-09", get("/agents/relay/poll"), unknown),
        ("WIRE-09", get("/federation/clear"), unknown),
        ("WIRE-09", get("/relays"), unknown),
    ] {
        t.rule(rule).case(request.summary()).refuses(request.without_header(WIRE), reason).await?;
    }
    Ok(())
}
