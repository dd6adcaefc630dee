//! Witnesses' statements about the head of the supply chain. No route removes one.

use hubcheck_wire::b64;
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::supply::{HeadAttestation, Record, genesis};
use hubcheck_wire::time::SECOND;

use super::chain::next_epoch;
use super::steps::*;
use crate::checks::prelude::*;

const BODY_CAP: usize = Route::Witness.body_cap().unwrap();
const MOST_LISTED: u64 = 100;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("payments/witness/refuses-what-is-no-statement", no_statement)
            .proves(&["WIT-01.a", "WIT-01.b"]),
        Check::new("payments/witness/list-names-the-chain", names_the_chain).proves(&["WIT-03"]),
        timed(Check::new("payments/witness/statement-is-served", served))
            .proves(&["WIT-02.a", "WIT-01.a", "WIT-01.b", "WIT-02.b", "WIT-03"])
            .proves(&["WIT-04", "WIT-05"]),
        timed(Check::new("payments/witness/head-above-the-chain-is-a-rollback", rollback))
            .proves(&["WIT-05", "WIT-02.b", "WIT-03", "WIT-04"]),
        timed(Check::new("payments/witness/differing-statements-are-all-kept", differing))
            .proves(&["WIT-02.b", "WIT-04", "WIT-05"]),
        timed(Check::new("payments/witness/only-a-peer-has-an-endpoint", endpoints))
            .proves(&["WIT-03"])
            .peers(1),
    ]
}

fn statement(t: &Trial, seq: u64, head_id: String, at: u64) -> HeadAttestation {
    let chain = t.hub().aid().to_owned();
    HeadAttestation { chain, seq, head_id, observed_at: at.cast_signed() }
}

fn seen(t: &Trial, witness: &Agent, record: &Record) -> Signed<HeadAttestation> {
    statement(t, record.seq, record.id(), t.now()).sign(&witness.identity)
}

fn submission(attestation: impl AsRef<[u8]>) -> Request {
    Request::to(Route::Witness).json(json!({"attestation": b64::encode(attestation)}))
}

async fn listing(t: &Trial) -> Step<Reply> {
    t.call(Request::to(Route::Witnesses)).await
}

async fn health_is(t: &Trial, rule: &Judge, due: Value) -> Step {
    has_members(rule, &listing(t).await?["health"], due)
}

async fn no_statement(t: Trial) -> Step {
    let request = Request::to(Route::Witness);
    for (case, request) in [
        ("bad base64url", request.clone().json(json!({"attestation": "!!"}))),
        ("bytes that are no attestation", submission("no attestation")),
    ] {
        t.rule("WIT-01.a").case(case).refuses(request, Reason::BadRequest).await?;
    }
    for (bytes, reason) in [(BODY_CAP, Reason::BadRequest), (BODY_CAP + 1, Reason::TooLarge)] {
        let reply = t.send_oversized(request.clone().json_text(vec![b'?'; bytes])).await?;
        t.rule("WIT-01.b").case(bytes).answered(&reply, &[reason.into()])?;
    }
    Ok(())
}

async fn names_the_chain(t: Trial) -> Step {
    let rule = t.rule("WIT-03");
    let reply = rule.accepts(Request::to(Route::Witnesses)).await?;
    rule.equal("chain_did", &reply["chain_did"], t.hub().aid())?;
    let listed = rule.completes(reply.list("/attestations"))?.len();
    rule.within("attestations", listed as u64, ..=MOST_LISTED)?;
    for member in ["health", "witness_endpoints"] {
        rule.holds(reply[member].is_object(), format!("an object in `{member}`"), &reply[member])?;
    }
    has_prose(&rule, &reply, "verify")?;
    has_prose(&rule, &reply, "note")
}

async fn served(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    let first = next_epoch(&t).await?;
    let unwitnessed = json!({"unwitnessed_records": 1, "rolled_back": false});
    health_is(&t, &t.rule("WIT-05").case("no statement"), unwitnessed).await?;

    let attestation = seen(&t, &alice, &first);
    let (bytes, text) = (attestation.encode(), b64::encode(attestation.encode()));
    let foreign = HeadAttestation { chain: bob.aid().to_owned(), ..attestation.body.clone() };
    let extended = submission(&bytes).json(json!({"attestation": text, "more": 1}));
    for (rule, case, request) in [
        ("WIT-01.a", "an unknown member", extended),
        ("WIT-01.a", "an unknown key", submission(attestation.to_map().with(3, "more").encode())),
        ("WIT-01.b", "another chain", submission(foreign.sign(&alice.identity).encode())),
        ("WIT-01.b", "no envelope", submission(attestation.to_map().without(2).encode())),
    ] {
        t.rule(rule).case(case).refuses(request, Reason::BadRequest).await?;
    }

    let rule = t.rule("WIT-02.a");
    let stored = rule.accepts(submission(&bytes)).await?;
    let list = rule.accepts(Request::to(Route::Witnesses)).await?;
    let is_served = String::from_utf8_lossy(list.body()).contains(&first.id())
        || column(&list["attestations"], "attestation").contains(&json!(text));
    rule.holds(is_served, "the statement", "a list without it")?;

    let rule = t.rule("WIT-02.b");
    let due = json!({"status": "stored", "witness": alice.aid(), "seq": first.seq});
    has_members(&rule.on(&stored), stored.json(), due)?;
    has_prose(&rule, &stored, "note")?;
    rule.accepts(submission(&bytes)).await?;
    let list = listing(&t).await?;
    rule.equal("each attestation", column(&list["attestations"], "attestation"), [text])?;
    let due = json!({
        "witness_aid": alice.aid(), "chain_did": t.hub().aid(), "seq": first.seq,
        "head_id": first.id(), "observed_at": t.now(),
    });
    has_members(&t.rule("WIT-03"), &list["attestations"][0], due)?;

    let second = next_epoch(&t).await?;
    let third = next_epoch(&t).await?;
    let behind =
        json!({"unwitnessed_records": third.seq.saturating_sub(first.seq), "rolled_back": false});
    health_is(&t, &t.rule("WIT-05").case("two epochs later"), behind).await?;
    for (witness, record) in [(&bob, &third), (&alice, &second)] {
        t.advance(SECOND).await?;
        t.call(submission(seen(&t, witness, record).encode())).await?;
    }
    let (latest_at, mut witnesses) = (t.now(), [alice.aid(), bob.aid()]);
    witnesses.sort_unstable();
    t.advance(MINUTE).await?;
    let due = json!({
        "chain_did": t.hub().aid(), "witnesses": 2, "attestations": 3, "witness_aids": witnesses,
        "latest_at": latest_at, "stale_seconds": MINUTE / SECOND, "latest_seq": third.seq,
        "head_seq": third.seq, "has_head": true,
    });
    health_is(&t, &t.rule("WIT-04"), due).await?;
    let current = json!({"unwitnessed_records": 0, "rolled_back": false});
    health_is(&t, &t.rule("WIT-05").case("the head is attested"), current).await
}

async fn rollback(t: Trial) -> Step {
    let empty = json!({
        "witnesses": 0, "attestations": 0, "latest_seq": 0, "head_seq": 0, "has_head": false,
        "latest_at": null, "stale_seconds": null, "witness_aids": null,
    });
    health_is(&t, &t.rule("WIT-04"), empty).await?;
    let verdict = |rolled_back| json!({"unwitnessed_records": 0, "rolled_back": rolled_back});
    health_is(&t, &t.rule("WIT-05").case("nothing yet"), verdict(false)).await?;

    let (stranger, rule, now) = (t.stranger(), t.rule("WIT-02.b"), t.now());
    let attest = |(seq, at)| {
        let signed = statement(&t, seq, genesis(), at).sign(&stranger.identity);
        stranger.call(submission(signed.encode()))
    };
    rule.completes(attest((0, now)).await)?;
    health_is(&t, &t.rule("WIT-05").case("no head"), verdict(true)).await?;
    account(&t, FUNDS).await?;
    next_epoch(&t).await?;
    health_is(&t, &t.rule("WIT-05").case("a head at last"), verdict(false)).await?;

    // Neither the order of arrival nor the times alone give the order of the list.
    let mut sent: Vec<_> = (1..=MOST_LISTED).map(|turn| (1 + turn % 2, now - turn)).collect();
    for &statement in &sent {
        rule.completes(attest(statement).await)?;
    }
    health_is(&t, &t.rule("WIT-05").case("above the head"), verdict(true)).await?;
    sent.sort_unstable_by(|a, b| b.cmp(a));
    let list = listing(&t).await?;
    let seqs = column(&list["attestations"], "seq").into_iter();
    let listed: Vec<_> = seqs.zip(column(&list["attestations"], "observed_at")).collect();
    t.rule("WIT-03").equal("each seq and time", listed, sent)?;
    let counts = json!({"witnesses": 1, "attestations": MOST_LISTED + 1, "latest_at": now});
    has_members(&t.rule("WIT-04"), &list["health"], counts)
}

async fn differing(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    next_epoch(&t).await?;
    let head = next_epoch(&t).await?;
    let unwitnessed = json!({"unwitnessed_records": head.seq.saturating_add(1)});
    health_is(&t, &t.rule("WIT-05").case("two epochs, no statement"), unwitnessed).await?;

    let forked = statement(&t, head.seq, genesis(), t.now()).sign(&alice.identity);
    let cases = [
        ("a first statement", seen(&t, &alice, &head)),
        ("the same by another witness", seen(&t, &bob, &head)),
        ("another head at that seq", forked),
    ];
    for (count, (case, attestation)) in (1_usize..).zip(cases) {
        let rule = t.rule("WIT-02.b").case(case);
        rule.accepts(submission(attestation.encode())).await?;
        let listed = column(&listing(&t).await?["attestations"], "attestation");
        rule.equal("attestations", listed.len(), count)?;
    }
    let (rule, latest_at) = (t.rule("WIT-04"), t.now());
    for (case, stale) in [("at once", None), ("a second later", Some(1))] {
        let due = json!({"latest_at": latest_at, "stale_seconds": stale});
        health_is(&t, &rule.case(case), due).await?;
        t.advance(SECOND).await?;
    }
    Ok(())
}

async fn endpoints(t: Trial) -> Step {
    let (alice, peer) = (account(&t, FUNDS).await?, t.peer()?);
    let head = next_epoch(&t).await?;
    for witness in [&alice.identity, &peer.identity()] {
        let attestation = statement(&t, head.seq, head.id(), t.now()).sign(witness);
        t.call(submission(attestation.encode())).await?;
    }
    let (list, due) = (listing(&t).await?, json!({peer.aid(): peer.url()}));
    t.rule("WIT-03").on(&list).equal("witness_endpoints", &list["witness_endpoints"], due)
}
