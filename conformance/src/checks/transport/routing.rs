//! From a method and a target to a route, or to none.

use http::Method;
use hubcheck_wire::header::WIRE;
use hubcheck_wire::registry::WIRE_VERSION;

use super::routes::{self, get, post};
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("transport/routing/unknown-path-is-not-found", unknown_path)
            .proves(&["WIRE-14"]),
        Check::new("transport/routing/other-method-is-not-found", other_method)
            .proves(&["WIRE-14"]),
        Check::new("transport/routing/paths-match-exactly", spellings).proves(&["WIRE-15"]),
        Check::new("transport/routing/broken-escape-is-refused", broken_escape)
            .proves(&["WIRE-13"]),
        Check::new("transport/routing/nul-in-the-path-is-refused", nul_in_path)
            .proves(&["JSON-15"]),
        Check::new("transport/routing/nul-in-the-query-is-refused", nul_in_query)
            .proves(&["JSON-15"]),
        Check::new("transport/routing/identity-states-the-wire", identity).proves(&["WIRE-16"]),
        Check::new("transport/routing/home-and-stats-are-served", pages)
            .proves(&["WIRE-16", "WIRE-12.a"]),
    ]
}

async fn unknown_path(t: Trial) -> Step {
    let rule = t.rule("WIRE-14");
    for request in [
        get("/no-such-page.html").without_header(WIRE),
        get("/relay/no-such-route"),
        post("/no/such/route"),
        post("/"),
    ] {
        rule.case(request.summary()).refuses(request, Reason::NotFound).await?;
    }
    Ok(())
}

async fn other_method(t: Trial) -> Step {
    let (rule, stranger) = (t.rule("WIRE-14"), t.stranger());
    in_any_order!(for route in routes::judged() {
        let target = Request::about(route, stranger.aid()).target;
        let requests = [Method::GET, Method::POST, Method::PUT, Method::DELETE]
            .map(|method| Request::new(method, &target));
        for request in requests.into_iter().filter(|request| request.route().is_none()) {
            rule.case(request.summary()).refuses(request, Reason::NotFound).await?;
        }
    });
    Ok(())
}

async fn spellings(t: Trial) -> Step {
    let rule = t.rule("WIRE-15");
    t.call(get("/healthz")).await?;
    rule.case("an escaped letter").accepts(get("/h%65althz")).await?;
    for path in ["/Healthz", "/healthz/", "/hub/identity/", "/hub%2Fkels"] {
        rule.case(path).refuses(get(path), Reason::NotFound).await?;
    }
    let elsewhere = [301, 307, 308].map(Answer::Status);
    let allowed = [&elsewhere[..], &[Reason::NotFound.into()]].concat();
    rule.case("an empty segment").answers(get("/hub//kels"), &allowed).await.map(drop)
}

async fn broken_escape(t: Trial) -> Step {
    let refused = [Answer::Status(Reason::BadRequest.status())];
    for path in ["/health%zz", "/health%7z", "/health%z7", "/health%7", "/h%65alth%"] {
        t.rule("WIRE-13").case(path).answers(get(path), &refused).await?;
    }
    Ok(())
}

async fn nul_in_path(t: Trial) -> Step {
    let rule = t.rule("JSON-15");
    for request in [get("/agents/%00/kel"), get("/healthz%00"), post("/agents/a%00/keys")] {
        rule.case(&request.target).refuses(request, Reason::BadRequest).await?;
    }
    Ok(())
}

async fn nul_in_query(t: Trial) -> Step {
    let rule = t.rule("JSON-15");
    for request in [get("/healthz"), get("/hub/identity"), get("/no-such-page")] {
        rule.case(&request.target).refuses(request.query("cap=%00"), Reason::BadRequest).await?;
    }
    Ok(())
}

async fn identity(t: Trial) -> Step {
    let rule = t.rule("WIRE-16");
    let identity = rule.accepts(Request::to(Route::HubIdentity).without_header(WIRE)).await?;
    rule.equal("aid", &identity["aid"], t.hub().aid())?;
    rule.equal("wire", &identity["wire"], WIRE_VERSION)
}

async fn pages(t: Trial) -> Step {
    for route in [Route::Home, Route::Stats] {
        t.rule("WIRE-16").accepts(Request::to(route).without_header(WIRE)).await?;
    }
    let head = Request::new(Method::HEAD, Route::Stats.path()).without_header(WIRE);
    t.rule("WIRE-12.a").accepts(head).await.map(drop)
}
