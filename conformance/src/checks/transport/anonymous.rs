//! Routes on which a caller must not name itself.

use hubcheck_wire::registry::Bucket;
use hubcheck_wire::{b64, header};

use super::routes::{self, Specimen, check_of, example_request, sending};
use crate::checks::prelude::*;

const ANONYMOUS: [Route; 3] = [Route::RelaySend, Route::RelayStatus, Route::DirectoryBucket];
const IDENTITY_HEADERS: [&str; 3] = [header::AID, header::SEQ, header::SIG];
const NOT_ALLOWED: Reason = Reason::IdentityHeadersNotAllowed;

pub(super) fn checks() -> Vec<Check> {
    let of_route = |route| {
        let check = check_of(route, "anonymous", "refuses-identity-headers", refuses_identity);
        sending(check.proves(&["AUTH-01", "AUTH-02"]), route, 2 * IDENTITY_HEADERS.len() + 2)
    };
    let others = [
        Check::new("transport/anonymous/session-send-names-no-one", session_send)
            .proves(&["AUTH-02", "AUTH-03"])
            .agents(1),
        Check::new("transport/anonymous/headers-precede-the-body", before_the_body)
            .proves(&["AUTH-03"])
            .costs(Bucket::Status, 4),
        Check::new("transport/anonymous/public-reads-name-no-one", public_reads)
            .proves(&["AUTH-04.a", "AUTH-04.b"]),
    ];
    routes::judged().filter(|route| ANONYMOUS.contains(route)).map(of_route).chain(others).collect()
}

/// The request with one identity header of a well-formed value.
fn naming(t: &Trial, request: Request, name: &str) -> Request {
    match name {
        header::AID => request.header(name, t.stranger().aid()),
        header::SIG => request.header(name, b64::encode(t.entropy().array::<64>())),
        _ => request.header(name, 1),
    }
}

async fn refuses_identity(t: Trial, route: Route) -> Step {
    let specimen = Specimen::of(&t, route).await?;
    in_any_order!(for name in IDENTITY_HEADERS {
        t.rule("AUTH-01")
            .case(name)
            .refuses(naming(&t, specimen.valid(), name), NOT_ALLOWED)
            .await?;
    });
    specimen.succeeds(&t).await?;

    let rule = t.rule("AUTH-02").detail();
    in_any_order!(for name in IDENTITY_HEADERS {
        let empty = specimen.valid().header(name, "");
        rule.case(format!("an empty {name}")).refuses(empty, NOT_ALLOWED).await?;
    });
    rule.case(header::TS).accepts(specimen.valid().header(header::TS, t.now())).await.map(drop)
}

async fn session_send(t: Trial) -> Step {
    let alice = t.agent().await?;
    let send = alice.first_contact(&alice.envelope()).await?;
    let named = send.clone().header(header::AID, alice.aid());
    let rule = t.rule("AUTH-02");
    let reply = rule.detail().refuses(named.clone(), NOT_ALLOWED).await?;
    rule.equal("envelopes waiting", alice.mail().await?.len(), usize::from(reply.is_ok()))?;

    let order = t.rule("AUTH-03");
    order.case("no envelope").refuses(named.clone().body("?"), NOT_ALLOWED).await?;
    let mislabelled = named.header("content-type", "text/plain");
    order.case("another Content-Type").refuses(mislabelled, Reason::BadRequest).await?;
    t.call(send).await.map(drop)
}

async fn before_the_body(t: Trial) -> Step {
    let named = naming(&t, Request::to(Route::RelayStatus), header::SEQ);
    let rule = t.rule("AUTH-03");
    rule.case("no JSON").refuses(named.clone().json_text("?"), NOT_ALLOWED).await?;
    let oversized = vec![b' '; Route::RelayStatus.body_cap().unwrap_or_default() + 1];
    let reply = t.send_oversized(named.json_text(oversized)).await?;
    rule.case("an oversized body").answered(&reply, &[NOT_ALLOWED.into()])
}

async fn public_reads(t: Trial) -> Step {
    for route in [Route::AgentKel, Route::HubKels] {
        let read = example_request(route, t.hub().aid());
        t.call(read.clone()).await?;
        let either = [Answer::Ok, NOT_ALLOWED.into()];
        let reply = t.rule("AUTH-04.a").answers(naming(&t, read, header::AID), &either).await?;
        t.rule("AUTH-04.b").answered(&reply, &[NOT_ALLOWED.into()])?;
    }
    Ok(())
}
