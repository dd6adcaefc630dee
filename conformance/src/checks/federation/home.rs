//! The hub as the home: what it makes of a peer's forward.

use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::time::MINUTE;
use hubcheck_wire::{b64, header};

use super::steps::*;
use crate::checks::prelude::*;
use crate::checks::relay::duplicates::withdraw_key;
use crate::checks::relay::expiry::{out_of_bounds, refuses_or_queues};

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("federation/home/queues-a-forward", queueing)
            .proves(&["FWD-10.a", "FWD-02.a", "FWD-07.a", "FWD-10.b", "FWD-07.b"]),
        Check::new("federation/home/checks-the-headers", headers)
            .proves(&["FWD-02.a", "FWD-02.b", "FWD-01", "FWD-10.c"]),
        Check::new("federation/home/checks-the-envelope", envelope).proves(&[
            "FWD-04.b",
            "FWD-04.a",
            "SEND-22.a",
            "SEND-23",
            "FWD-10.c",
        ]),
        Check::new("federation/home/checks-the-kid", kid).proves(&["FWD-09.a", "FWD-10.c"]),
    ];
    let one_hop = Check::new("federation/home/forwards-no-further", one_hop)
        .proves(&["FWD-06.a", "FWD-06.b"]);
    let once = Check::new("federation/home/queues-once-by-any-way", once).proves(&["FWD-07.a"]);
    checks
        .into_iter()
        .map(|check| check.peers(1))
        .chain([one_hop.peers(2), once.peers(2)])
        .collect()
}

async fn queueing(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let parcels = [greeting(&bob), letter(&bob, Class::Contact), letter(&bob, Class::Stranger)];
    let rule = t.rule("FWD-10.a").and("FWD-02.a");
    for parcel in &parcels {
        let first = queues(&rule, forward(&t, peer, parcel)).await?;
        rule.completes(first.array::<16>("/rid"))?;
        rule.detail().equal("recipient_quiet", &first["recipient_quiet"], false)?;
        t.rule("FWD-10.b").equal("via_hub", first.json().get("via_hub"), ())?;
        let again = t.rule("FWD-07.a").accepts(forward(&t, peer, parcel)).await?;
        t.rule("FWD-07.a").detail().equal("status", &again["status"], "duplicate")?;
        t.rule("FWD-07.b").equal("rid", &again["rid"], &first["rid"])?;
    }
    delivers(&rule, &bob, &parcels).await
}

async fn once(t: Trial) -> Step {
    let ([peer, other], bob) = (t.peers()?, t.newcomer().await?);
    let (rule, parcels) = (t.rule("FWD-07.a"), [(); 2].map(|()| letter(&bob, Class::Contact)));
    let [sent_first, forwarded_first] = &parcels;
    for request in [
        sent_first.send(),
        forward(&t, peer, sent_first),
        forward(&t, peer, forwarded_first),
        forward(&t, other, forwarded_first),
        forwarded_first.send(),
    ] {
        rule.accepts(request).await?;
    }
    delivers(&rule, &bob, &parcels).await
}

async fn headers(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let valid = || forward(&t, peer, &greeting(&bob));
    let as_json = || valid().header("content-type", "application/json");
    let (request, envelope) = (Reason::BadRequest, Reason::BadEnvelope);
    let faults = [
        ("FWD-02.a", "a MAC", valid().header(header::MAC, random_text(&t, 32)), request),
        ("FWD-02.b", "a session", valid().header(header::SESSION, random_text(&t, 16)), request),
        ("FWD-01", "no type", valid().without_header("content-type"), request),
        ("FWD-01", "JSON", as_json(), request),
        ("FWD-01", "no access either", as_json().without_header(header::ACCESS), request),
        ("FWD-01", "no access", valid().without_header(header::ACCESS), envelope),
        ("FWD-01", "not base64url", valid().header(header::ACCESS, "!!"), envelope),
        ("FWD-01", "not an access", valid().header(header::ACCESS, b64::encode([0])), envelope),
    ];
    for (rule, name, request, reason) in faults {
        turns_away(&t, &t.rule(rule).case(name), &bob, request, reason).await?;
    }
    t.call(valid()).await.map(drop)
}

async fn envelope(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    for (exp, reason) in out_of_bounds(&t) {
        let parcel = letter_until(&bob, exp);
        let request = forward(&t, peer, &parcel);
        refuses_or_queues(&t, &t.rule("FWD-04.b"), reason, (&bob, parcel, request)).await?;
    }
    let fleeting = letter_until(&bob, t.now() + MINUTE - clock_doubt(&t));
    t.rule("SEND-22.a").accepts(forward(&t, peer, &fleeting)).await?;

    let (rule, valid) = (t.rule("FWD-04.a"), greeting(&bob));
    let faults = [
        ("cut short", forward(&t, peer, &valid).body(valid.body.slice(..valid.body.len() / 2))),
        ("another key 7", forward(&t, peer, &valid).body(letter(&bob, Class::Contact).body)),
    ];
    for (name, request) in faults {
        turns_away(&t, &rule.case(name), &bob, request, Reason::BadEnvelope).await?;
    }
    let with_nul =
        Parcel::first_contact(&Envelope { to: format!("{}\0", bob.aid()), ..bob.envelope() });
    turns_away(&t, &rule.case("U+0000"), &bob, forward(&t, peer, &with_nul), Reason::BadRequest)
        .await
}

async fn kid(t: Trial) -> Step {
    let (peer, mut bob) = (t.peer()?, t.newcomer().await?);
    let (rule, stale) = (t.rule("FWD-09.a"), greeting(&bob));
    withdraw_key(&t, &mut bob).await?;
    turns_away(&t, &rule, &bob, forward(&t, peer, &stale), Reason::KidStale).await?;
    let fresh = greeting(&bob);
    t.call(forward(&t, peer, &fresh)).await?;
    delivers(&rule, &bob, &[fresh]).await
}

async fn one_hop(t: Trial) -> Step {
    let [origin, third] = t.peers()?;
    let (carol, alice) = (resident(&t, third), Sender::new(&t).await?);
    let nobody = forward(&t, origin, &greeting(&t.stranger()));
    t.rule("FWD-06.a").refuses(nobody, Reason::UnknownDestination).await?;

    // After this send the hub may well know where carol lives.
    t.call(alice.write_to(&carol)).await?;
    let rule = t.rule("FWD-06.b");
    rule.refuses(forward(&t, origin, &greeting(&carol)), Reason::UnknownDestination).await?;
    let hinted = forward(&t, origin, &greeting(&carol)).header(header::HOME, third.aid());
    for request in [hinted, forward(&t, origin, &letter(&carol, Class::Contact))] {
        rule.answers(request, &[Answer::AnyRefusal]).await?;
    }
    has_received(&rule, third, Route::FedForward, 1)?;
    has_received(&rule, origin, Route::FedForward, 0)
}
