//! Who may sign: a registered agent, on its own path, with its current key.

use hubcheck_wire::header;
use hubcheck_wire::registry::Bucket;

use super::routes::{self, check_of, valid_request};
use super::stake::Stake;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let registered = routes::signed().filter(|&route| route != Route::Register).map(|route| {
        let check = check_of(route, "signer", "needs-a-registered-one", unregistered);
        check.proves(&[refusal_of_stranger(route).0])
    });
    let own_path = routes::signed().filter(|route| route.path().contains("{aid}")).map(|route| {
        check_of(route, "signer", "is-for-the-agent-itself", other_path)
            .proves(&["AUTH-13.a", "AUTH-13.d"])
            .agents(2)
    });
    let others = [
        Check::new("transport/signer/is-an-aid", malformed).proves(&["AUTH-13.a"]).agents(1),
        Check::new("transport/signer/session-asks-for-admission", session)
            .proves(&["AUTH-16.a", "AUTH-16.b"]),
        Check::new("transport/signer/departed-is-refused", departed)
            .proves(&["AUTH-13.b"])
            .newcomers(),
        Check::new("transport/signer/rotated-key-is-retired", retired_key)
            .proves(&["AUTH-15.a", "AUTH-31", "AUTH-15.b"])
            .agents(1)
            .costs(Bucket::KelPush, 1),
        Check::new("transport/signer/registration-brings-its-history", registration)
            .proves(&["AUTH-17"])
            .agents(1)
            .costs(Bucket::KelPush, 1)
            .costs(Bucket::Register, 2),
    ];
    registered.chain(own_path).chain(others).collect()
}

/// The rule for a signer that is not registered, and the answers that it allows.
pub(super) fn refusal_of_stranger(route: Route) -> (&'static str, Vec<Answer>) {
    let unauthorized = Reason::Unauthorized.into();
    match route {
        Route::RelaySession => ("AUTH-16.a", vec![Reason::AdmissionRequired.into()]),
        Route::Visibility | Route::Deregister => {
            ("AUTH-16.a", vec![unauthorized, Answer::Status(Reason::NotFound.status())])
        }
        _ => ("AUTH-13.a", vec![unauthorized]),
    }
}

async fn unregistered(t: Trial, route: Route) -> Step {
    let (stranger, (rule, allowed)) = (t.stranger(), refusal_of_stranger(route));
    let request = valid_request(route, &stranger).signed_by(stranger.signer());
    t.rule(rule).answers(request, &allowed).await.map(drop)
}

async fn other_path(t: Trial, route: Route) -> Step {
    let (mut alice, mallory) = (t.agent().await?, t.agent().await?);
    let stake = Stake::of(&t, route, &alice).await?;
    let (rule, effect) = (t.rule("AUTH-13.a"), t.rule("AUTH-13.d"));
    let own_body = stake.request.clone().body(valid_request(route, &mallory).body);
    let attempts = [("the owner's body", stake.request.clone()), ("the signer's body", own_body)]
        .map(|(case, request)| {
            let rule = rule.case(case).and("AUTH-13.d");
            (rule, request.signed_by(mallory.signer()), Reason::Unauthorized)
        });
    stake.withstands(&t, &mut alice, &effect, attempts.into()).await?;
    t.call(valid_request(Route::Profile, &mallory).signed_by(mallory.signer())).await.map(drop)
}

async fn malformed(t: Trial) -> Step {
    let alice = t.agent().await?;
    let (aid, poll) = (alice.aid(), alice.poll(json!({})));
    in_any_order!(for (case, name) in
        [("a word", "alice".to_owned()), ("a DID", format!("did:anet:{aid}"))]
    {
        let mut signer = alice.signer();
        signer.aid = name;
        let request = poll.clone().signed_by(signer);
        t.rule("AUTH-13.a").detail().case(case).refuses(request, Reason::Unauthorized).await?;
    });
    t.call(poll).await.map(drop)
}

async fn session(t: Trial) -> Step {
    let (stranger, rule) = (t.stranger(), t.rule("AUTH-16.a"));
    let request = stranger.signer().sign(valid_request(Route::RelaySession, &stranger));
    let refusal = rule.refuses(request.clone(), Reason::AdmissionRequired).await?;
    rule.detail().equal("aid", &refusal["aid"], stranger.aid())?;

    let forged = request.header(header::TS, stranger.signer().next_ts());
    t.rule("AUTH-16.b").refuses(forged, Reason::AdmissionRequired).await.map(drop)
}

async fn departed(t: Trial) -> Step {
    let alice = t.newcomer().await?;
    alice.mail().await?;
    alice.leave().await?;
    t.rule("AUTH-13.b").refuses(alice.poll(json!({})), Reason::Unauthorized).await.map(drop)
}

async fn retired_key(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let old = alice.signer();
    let early = old.sign(alice.poll(json!({})));
    alice.rotate().await?;
    let new = alice.signer();
    let poll = |key: &hubcheck_client::Signer, seq| {
        let mut signer = key.clone();
        signer.seq = seq;
        alice.poll(json!({})).signed_by(signer)
    };
    t.rule("AUTH-15.a").refuses(poll(&old, old.seq), Reason::KeyRetired).await?;
    let either = [Reason::Unauthorized, Reason::KeyRetired].map(Answer::from);
    t.rule("AUTH-31").case("the old key, new seq").answers(poll(&old, new.seq), &either).await?;
    t.call(poll(&new, new.seq)).await?;

    for (case, request, reason) in [
        ("signed before the rotation", early, Reason::KeyRetired),
        ("the old key, new seq", poll(&old, new.seq), Reason::Unauthorized),
    ] {
        t.rule("AUTH-15.b").case(case).refuses(request, reason).await?;
    }
    // The current key is a good credential under any number.
    for (case, seq) in
        [("the new key, old seq", old.seq), ("a seq beyond the history", new.seq + 1)]
    {
        let rule = t.rule("AUTH-15.b").detail().case(case);
        rule.refuses(poll(&new, seq), Reason::Unauthorized).await?;
    }
    Ok(())
}

async fn registration(t: Trial) -> Step {
    let (mut alice, rule) = (t.agent().await?, t.rule("AUTH-17"));
    let unsigned = Request::to(Route::Register).json(json!({"zz_not_registered": 1}));
    rule.detail().case("unsigned and malformed").refuses(unsigned, Reason::BadRequest).await?;

    let outdated = alice.registration(json!({}));
    alice.rotate().await?;
    rule.case("an outdated history").refuses(outdated, Reason::KelRollback).await.map(drop)
}
