//! What a request's signature covers, and the headers that carry it.

use http::Method;
use hubcheck_client::Signer;
use hubcheck_wire::{b64, header};

use super::routes::{self, Specimen, check_of, sending, staged_request};
use super::stake::Stake;
use crate::checks::holdings::serves;
use crate::checks::prelude::*;

const SIGNATURE_HEADERS: [&str; 4] = [header::AID, header::TS, header::SEQ, header::SIG];
/// The forgeries of [`binds_the_request`], the genuine request and its replay.
const REQUESTS: usize = 9;

pub(super) fn checks() -> Vec<Check> {
    let of_route = |route| {
        let check = check_of(route, "signature", "is-bound-to-it", binds_the_request);
        let rules = ["AUTH-12", "AUTH-13.a", "AUTH-31", "AUTH-08", "AUTH-11", "AUTH-19.a"];
        sending(check.proves(&rules).proves(&["AUTH-13.c"]), route, REQUESTS)
    };
    let others = [
        Check::new("transport/signature/covers-exact-bytes", exact_bytes).proves(&["AUTH-09"]),
        Check::new("transport/signature/head-is-signed-as-head", head).proves(&["WIRE-12.c"]),
        Check::new("transport/signature/target-is-hashed-as-sent", target).proves(&["AUTH-10"]),
        Check::new("transport/signature/headers-are-canonical", headers).proves(&["AUTH-13.b"]),
        Check::new("transport/signature/retired-forms-are-refused", retired).proves(&["GONE-07"]),
        Check::new("transport/signature/visibility-is-on-the-agents-path", visibility)
            .proves(&["GONE-08"]),
    ];
    routes::signed().map(of_route).chain(others.map(|check| check.agents(1))).collect()
}

/// `sent`, with the signature of `signed`.
fn grafted(signer: &Signer, signed: Request, mut sent: Request) -> Request {
    sent.headers = signer.sign(signed).headers;
    sent
}

async fn binds_the_request(t: Trial, route: Route) -> Step {
    let (mut alice, stranger) = (t.agent().await?, t.stranger());
    let stake = Stake::of(&t, route, &alice).await?;
    let request = stake.request.clone();
    let by = |change: &dyn Fn(&mut Signer)| {
        let mut signer = alice.signer();
        signer.action = route.action().map(str::to_owned);
        change(&mut signer);
        signer
    };
    let signed_by = |signer| request.clone().signed_by(signer);
    let signed_as = |other| grafted(&by(&|_| {}), other, request.clone());
    let other_action = if route == Route::RelayPoll { Route::RelayAck } else { Route::RelayPoll };
    let mut put = request.clone();
    put.method = Method::PUT;
    let forgeries = [
        ("AUTH-13.a", "unsigned", request.clone()),
        ("AUTH-31", "another key", signed_by(by(&|it| it.key = stranger.signer().key))),
        ("AUTH-12", "another hub", signed_by(by(&|it| it.hub = stranger.aid().to_owned()))),
        (
            "AUTH-12",
            "another action",
            signed_by(by(&|it| it.action = other_action.action().map(str::to_owned))),
        ),
        ("AUTH-12", "another method", signed_as(put)),
        ("AUTH-12", "another target", signed_as(request.clone().query("zz=1"))),
        ("AUTH-12", "another body", signed_as(request.clone().body(r#"{"zz":1}"#))),
    ];
    let attempts = forgeries
        .map(|(rule, case, forgery)| (t.rule(rule).case(case), forgery, Reason::Unauthorized));
    stake.withstands(&t, &mut alice, &t.rule("AUTH-13.c"), attempts.into()).await?;

    // The agent is needed again, so a signed profile shows that it has not been deregistered.
    let genuine = if route == Route::Deregister { Route::Profile } else { route };
    let genuine = staged_request(&t, genuine, &alice).await?;
    let genuine = genuine.signed_by(alice.signer());
    // Without an epoch there is no proof, which a hub tells only its owner (LIAB-07).
    let allowed: &[Answer] = match route {
        Route::LiabilityProof => &[Answer::Ok, Reason::ProofUnavailable.into()],
        _ => &[Answer::Ok],
    };
    let accepted = t.rule("AUTH-08").and("AUTH-11").answers(genuine, allowed).await?;
    t.rule("AUTH-19.a").refuses(accepted.request().clone(), Reason::Replayed).await?;
    routes::tidy(route, &alice).await
}

async fn exact_bytes(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("AUTH-09"));
    let poll = |body: &'static str| Request::to(Route::RelayPoll).json_text(body);
    let (compact, spaced) = (poll(r#"{"limit":1}"#), poll(r#"{ "limit": 1 }"#));
    let respaced = grafted(&alice.signer(), compact.clone(), spaced.clone());
    rule.case("white space added").refuses(respaced, Reason::Unauthorized).await?;
    let queried = grafted(&alice.signer(), compact.clone(), compact.query("zz=1"));
    rule.case("a query added").answers(queried, &[Answer::AnyRefusal]).await?;
    let ledger = |query| Request::about(Route::Ledger, alice.aid()).query(query);
    if serves(&t, Route::Ledger) {
        let widened = grafted(&alice.signer(), ledger("limit=1"), ledger("limit=2"));
        rule.case("a query changed").refuses(widened, Reason::Unauthorized).await?;
    }
    rule.accepts(spaced.signed_by(alice.signer())).await.map(drop)
}

async fn head(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("WIRE-12.c"));
    let get = Request::about(Route::Balance, alice.aid());
    let head = Request::new(Method::HEAD, &get.target);
    let mut signer = alice.signer();
    signer.action = Route::Balance.action().map(str::to_owned);
    let refused = [Answer::Status(Reason::Unauthorized.status())];
    rule.case("signed as GET").answers(grafted(&signer, get, head.clone()), &refused).await?;
    rule.accepts(head.signed_by(signer)).await.map(drop)
}

async fn target(t: Trial) -> Step {
    let alice = t.agent().await?;
    for (sent, tidied) in [
        ("/relay/poll?b=2&a=1", "/relay/poll?a=1&b=2"),
        ("/relay/poll?a=%2f", "/relay/poll?a=%2F"),
        ("/relay/poll?", "/relay/poll"),
        ("/relay/%70oll", "/relay/poll"),
    ] {
        let rule = t.rule("AUTH-10").case(sent);
        let forgery = grafted(&alice.signer(), routes::post(tidied), routes::post(sent));
        rule.refuses(forgery, Reason::Unauthorized).await?;
        rule.accepts(routes::post(sent).signed_by(alice.signer())).await?;
    }
    Ok(())
}

async fn headers(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("AUTH-13.b"));
    for name in SIGNATURE_HEADERS {
        let poll = alice.signer().sign(alice.poll(json!({})));
        let value = poll.header_value(name).unwrap_or_default();
        in_any_order!(for (case, request) in [
            ("missing", poll.clone().without_header(name)),
            ("empty", poll.clone().header(name, "")),
            ("repeated", poll.clone().another_header(name, value)),
            ("with a leading zero", poll.clone().header(name, format!("0{value}"))),
            ("with a sign", poll.clone().header(name, format!("+{value}"))),
            ("too long", poll.clone().header(name, format!("{value}{}", u64::MAX))),
        ] {
            rule.case(format!("{name} {case}")).refuses(request, Reason::Unauthorized).await?;
        });
    }
    let oversized = vec![b' '; Route::RelaySession.body_cap().unwrap_or_default() + 1];
    let reply = t.send_oversized(Request::to(Route::RelaySession).json_text(oversized)).await?;
    rule.case("unsigned and oversized").answered(&reply, &[Reason::Unauthorized.into()])?;
    t.call(alice.poll(json!({}))).await.map(drop)
}

async fn retired(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("GONE-07"));
    let poll = alice.poll(json!({}));
    in_any_order!(for action in ["send", "p2p", "fedkeys"] {
        let mut signer = alice.signer();
        signer.action = Some(action.to_owned());
        rule.case(action).refuses(poll.clone().signed_by(signer), Reason::Unauthorized).await?;
    });
    let signer = alice.signer();
    let ts = signer.next_ts();
    let older = signer.key.sign(format!("anet-relay/poll/{}/{ts}", alice.aid()).as_bytes());
    let request = signer.sign_at(poll.clone(), ts).header(header::SIG, b64::encode(older));
    rule.case("the text of wire 1").refuses(request, Reason::Unauthorized).await?;
    t.call(poll).await.map(drop)
}

async fn visibility(t: Trial) -> Step {
    let specimen = Specimen::of(&t, Route::Visibility).await?;
    t.rule("GONE-08").accepts(specimen.valid()).await.map(drop)
}
