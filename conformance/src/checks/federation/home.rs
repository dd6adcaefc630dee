//! The hub as the home: what it makes of a peer's forward.

use hubcheck_wire::access::{Cap, CapBody, Capability};
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::{HOUR, MINUTE};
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
            .proves(&["FWD-02.a", "FWD-02.b", "FWD-01"]),
        Check::new("federation/home/checks-the-capability", capability)
            .proves(&["FWD-03.a", "FWD-03.b"]),
        Check::new("federation/home/checks-the-holder", holder).proves(&["FWD-05.a", "FWD-05.b"]),
        Check::new("federation/home/checks-the-envelope", envelope).proves(&[
            "FWD-04.b",
            "FWD-04.a",
            "SEND-22.a",
            "SEND-23",
        ]),
        Check::new("federation/home/checks-the-kid", kid).proves(&["FWD-09.a"]),
    ];
    let one_hop = Check::new("federation/home/forwards-no-further", one_hop)
        .proves(&["FWD-06.a", "FWD-06.b"]);
    checks.into_iter().map(|check| check.peers(1)).chain([one_hop.peers(2)]).collect()
}

async fn queueing(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let parcels = [greeting(&bob), letter(&bob, Class::Contact), letter(&bob, Class::Stranger)];
    let rule = t.rule("FWD-10.a").and("FWD-02.a");
    for parcel in &parcels {
        let first = queues(&rule, forward(&t, peer, parcel)).await?;
        rule.completes(first.array::<16>("/rid"))?;
        rule.equal("recipient_quiet", &first["recipient_quiet"], false)?;
        t.rule("FWD-10.b").equal("via_hub", first.json().get("via_hub"), ())?;
        let again = t.rule("FWD-07.a").accepts(forward(&t, peer, parcel)).await?;
        t.rule("FWD-07.a").equal("status", &again["status"], "duplicate")?;
        t.rule("FWD-07.b").equal("rid", &again["rid"], &first["rid"])?;
    }
    delivers(&rule, &bob, &parcels).await
}

async fn headers(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let parcel = greeting(&bob);
    let valid = || forward(&t, peer, &parcel);
    let rule = t.rule("FWD-02.a");
    rule.refuses(valid().header(header::MAC, random_text(&t, 32)), Reason::BadRequest).await?;
    delivers(&rule, &bob, &[]).await?;
    t.rule("FWD-02.b")
        .refuses(valid().header(header::SESSION, random_text(&t, 16)), Reason::BadRequest)
        .await?;

    let (rule, as_json) = (t.rule("FWD-01"), valid().header("content-type", "application/json"));
    let types = [
        ("no type", valid().without_header("content-type")),
        ("no access either", as_json.clone().without_header(header::ACCESS)),
        ("JSON", as_json),
    ];
    refuses_each(&rule, Reason::BadRequest, types).await?;
    let accesses = [
        ("no access", valid().without_header(header::ACCESS)),
        ("not base64url", valid().header(header::ACCESS, "!!")),
        ("not an access", valid().header(header::ACCESS, b64::encode([0]))),
    ];
    refuses_each(&rule, Reason::BadEnvelope, accesses).await?;
    t.call(valid()).await.map(drop)
}

/// Capabilities of `owner` that anyone with its key set can tell are faulty.
pub(super) fn faulty_capabilities(t: &Trial, owner: &Agent) -> Vec<(&'static str, Capability)> {
    let with = |change: &dyn Fn(CapBody) -> CapBody| {
        owner.grant_with(Class::Contact, |body| change(body).to_map().encode())
    };
    let genuine = owner.grant(Class::Contact);
    let cap = Cap::sign(genuine.cap.body.clone(), &genuine.holder);
    vec![
        ("malformed", owner.grant_with(Class::Contact, |body| body.to_map().without(0).encode())),
        ("another epoch", with(&|body| CapBody { epoch: body.epoch + 1, ..body })),
        ("badly signed", Capability { cap, ..genuine }),
        ("expired", with(&|body| CapBody { exp: t.now().saturating_sub(HOUR), ..body })),
    ]
}

/// A genuine capability of `owner`, in the hands of someone without the holder's key.
pub(super) fn stolen_capability(t: &Trial, owner: &Agent) -> Capability {
    Capability { holder: SigningKey::from_seed(t.entropy().array()), ..owner.grant(Class::Contact) }
}

async fn capability(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let under =
        |capability: &Capability| forward(&t, peer, &Parcel::under(capability, &bob.envelope()));
    let revoked = bob.grant(Class::Contact);
    t.call(under(&revoked)).await?;
    bob.collect().await?;
    t.call(bob.revocation(&[revoked.id])).await?;

    let (effect, code) = (t.rule("FWD-03.a"), t.rule("FWD-03.b"));
    for (name, capability) in
        faulty_capabilities(&t, &bob).into_iter().chain([("revoked", revoked)])
    {
        let refusal = effect.case(name).answers(under(&capability), &[Answer::AnyRefusal]).await?;
        code.case(name).answered(&refusal, &[Reason::AccessInvalid.into()])?;
    }
    delivers(&effect, &bob, &[]).await?;
    let unknown = forward(&t, peer, &letter(&t.stranger(), Class::Contact));
    code.case("an unknown owner").refuses(unknown, Reason::AccessInvalid).await.map(drop)
}

async fn holder(t: Trial) -> Step {
    let (peer, bob, carol) = (t.peer()?, t.newcomer().await?, t.newcomer().await?);
    let faults = [
        ("FWD-05.a", stolen_capability(&t, &bob), &bob),
        ("FWD-05.b", bob.grant(Class::Contact), &carol),
    ];
    for (rule, capability, recipient) in faults {
        let (rule, parcel) = (t.rule(rule), Parcel::under(&capability, &recipient.envelope()));
        rule.refuses(forward(&t, peer, &parcel), Reason::AccessInvalid).await?;
        delivers(&rule, recipient, &[]).await?;
    }
    t.call(forward(&t, peer, &letter(&bob, Class::Contact))).await.map(drop)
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
    refuses_each(&rule, Reason::BadEnvelope, faults).await?;
    let with_nul =
        Parcel::first_contact(&Envelope { to: format!("{}\0", bob.aid()), ..bob.envelope() });
    rule.case("U+0000").refuses(forward(&t, peer, &with_nul), Reason::BadRequest).await.map(drop)
}

async fn kid(t: Trial) -> Step {
    let (peer, mut bob) = (t.peer()?, t.newcomer().await?);
    let (rule, stale) = (t.rule("FWD-09.a"), greeting(&bob));
    withdraw_key(&t, &mut bob).await?;
    rule.refuses(forward(&t, peer, &stale), Reason::KidStale).await?;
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
