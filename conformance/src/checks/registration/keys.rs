//! Publishing and reading key sets.

use hubcheck_wire::b64;
use hubcheck_wire::keyset::{EncKey, KeySet, MOST_KEYS, Mailbox, kid};
use hubcheck_wire::time::{CLOCK_SKEW, DAY, HOUR};

use super::steps::*;
use crate::checks::identity::{carries_history, loosely_encoded, unused_aid};
use crate::checks::prelude::*;

/// More publications than any default bucket of the API would let through.
const MANY_PUBLICATIONS: usize = 64;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("registration/keys/published-set-is-served", is_served)
            .proves(&["KEYS-24.a", "KEYS-22.a", "KEYS-12.a", "KEYS-09.a"])
            .agents(1),
        Check::new("registration/keys/of-no-agent", of_no_agent).proves(&[
            "KEYS-25.a",
            "PUSH-20.a",
            "KEYS-25.b",
        ]),
        Check::new("registration/keys/own-path-only", own_path_only)
            .proves(&["KEYS-20.a"])
            .agents(2),
        Check::new("registration/keys/accepts-odd-sets", accepts_odd_sets)
            .proves(&["KEYS-03.a", "KEYS-03.b", "KEYS-04.b", "KEYS-06", "KEYS-01.b"])
            .agents(1),
        Check::new("registration/keys/is-not-rate-limited", is_not_rate_limited)
            .proves(&["KEYS-22.b"])
            .agents(1)
            .leaves_traces(),
        Check::new("registration/keys/largest-numbers", largest_numbers)
            .proves(&["KEYS-07.b", "KEYS-10.b"])
            .newcomers(),
        Check::new("registration/keys/validity-bounds", validity_bounds)
            .proves(&["KEYS-06", "KEYS-24.b", "KEYS-09.b"])
            .frozen_clock()
            .agents(1),
    ]
}

async fn is_served(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let replaces = t.rule("KEYS-12.a");
    let reply = replaces.completes(alice.renew_keys().await)?;
    let rule = t.rule("KEYS-22.a");
    rule.equal("aid", &reply["aid"], alice.aid())?;
    rule.equal("keys_status", &reply["keys_status"], "ok")?;

    let rule = t.rule("KEYS-24.a");
    let served = serves_keys(&rule, &alice).await?;
    rule.equal("aid", &served["aid"], alice.aid())?;
    carries_history(&rule, &served, &alice.identity)?;

    let rule = t.rule("KEYS-09.a");
    let reply = rule.accepts(publication(&alice, &alice.signed_keys(alice.key_set()), 0)).await?;
    rule.equal("keys_status", &reply["keys_status"], "unchanged")
}

async fn of_no_agent(t: Trial) -> Step {
    t.rule("KEYS-25.a").refuses(keys_of(&unused_aid(&t)), Reason::UnknownAid).await?;
    is_unknown(&t.rule("PUSH-20.a"), &t.stranger()).await?;
    for (case, aid) in [("the hub", t.hub().aid()), ("a short AID", "bafyrei")] {
        t.rule("KEYS-25.b").case(case).refuses(keys_of(aid), Reason::UnknownAid).await?;
    }
    Ok(())
}

async fn own_path_only(t: Trial) -> Step {
    let (alice, mallory) = (t.agent().await?, t.agent().await?);
    let request = alice.publication(alice.key_set());
    t.rule("KEYS-20.a")
        .refuses(request.clone().signed_by(mallory.signer()), Reason::Unauthorized)
        .await?;
    t.call(request).await.map(drop)
}

async fn accepts_odd_sets(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let now = t.now();
    let key = |not_before| EncKey::x25519(t.entropy().array(), not_before, not_before + DAY);
    let suite = UNKNOWN_SUITE.into();
    let exotic = EncKey { kid: kid(UNKNOWN_SUITE, &[1]), suite, public: vec![1], ..key(now) };
    for (rule, case, keys) in [
        ("KEYS-03.a", "32 keys", (now - HOUR..).take(MOST_KEYS).map(key).collect()),
        ("KEYS-03.b", "one not_before twice", vec![key(now), key(now)]),
        ("KEYS-04.b", "an unknown suite", vec![key(now - 1), exotic]),
        ("KEYS-06", "expired and future keys", vec![key(1), key(now), key(now + 365 * DAY)]),
    ] {
        let set = KeySet { keys, ..alice.next_key_set() };
        publishes(&t.rule(rule).case(case), &mut alice, set, Answer::Ok).await?;
    }
    let undated = KeySet { issued_at: 1, ..alice.next_key_set() };
    publishes(&t.rule("KEYS-06").case("issued in 1970"), &mut alice, undated, Answer::Ok).await?;

    let set = alice.next_key_set();
    let loose = b64::encode(loosely_encoded(&set.sign(&alice.identity).to_map()));
    let rule = t.rule("KEYS-01.b").case("unsorted keys around the set");
    let request = publication(&alice, &loose, alice.key_set().seq);
    // As with the framing of a key history (CBOR-11), a hub may insist on the deterministic form.
    if rule.answers(request, &[Answer::Ok, Reason::BadRequest.into()]).await?.is_ok() {
        alice.adopt(set);
        serves_keys(&rule, &alice).await?;
    }
    Ok(alice.renew_keys().await.map(drop)?)
}

async fn is_not_rate_limited(t: Trial) -> Step {
    let alice = t.agent().await?;
    for _ in 0..MANY_PUBLICATIONS {
        t.rule("KEYS-22.b").accepts(alice.publication(alice.key_set()).once()).await?;
    }
    Ok(())
}

async fn largest_numbers(t: Trial) -> Step {
    let (top_seq, top_epoch) = (u64::MAX >> 1, (1 << 53) - 1);
    let invalid = Reason::BadRequest.into();
    for (case, seq, epoch, answer) in [
        ("seq 2^63", top_seq + 1, 1, invalid),
        ("epoch 2^53", 1, top_epoch + 1, invalid),
        ("both one below", top_seq, top_epoch, Answer::Ok),
    ] {
        let alice = t.applicant().await?;
        t.call(plain(&alice)).await?;
        let mailbox = Mailbox { epoch, ..alice.key_set().mailbox };
        let keys = alice.signed_keys(&KeySet { seq, mailbox, ..alice.next_key_set() });
        let rule = t.rule("KEYS-07.b").and("KEYS-10.b").case(case);
        rule.answers(publication(&alice, &keys, u64::MAX), &[answer]).await?;
    }
    Ok(())
}

async fn validity_bounds(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let (soon, invalid) = (t.now() + CLOCK_SKEW, Reason::BadRequest.into());
    for (case, not_before, not_after, answer) in [
        ("valid from 5 minutes and 1 ms on", soon + 1, soon + DAY, invalid),
        ("valid for 5 more minutes", soon - DAY, soon, invalid),
        ("valid for the one millisecond", soon, soon + 1, Answer::Ok),
    ] {
        let keys = vec![EncKey::x25519(t.entropy().array(), not_before, not_after)];
        let set = KeySet { keys, ..alice.next_key_set() };
        publishes(&t.rule("KEYS-06").case(case), &mut alice, set, answer).await?;
    }

    t.advance(3 * DAY).await?;
    serves_keys(&t.rule("KEYS-24.b"), &alice).await?;
    let rule = t.rule("KEYS-09.b").detail().case("expired");
    rule.refuses(alice.publication(alice.key_set()), Reason::BadRequest).await.map(drop)
}

/// Publishing `set` gets `answer`. The agent goes on with whatever the hub then holds.
async fn publishes(rule: &Judge, agent: &mut Agent, set: KeySet, answer: Answer) -> Step {
    if rule.answers(agent.publication(&set), &[answer]).await?.is_ok() {
        agent.adopt(set);
    }
    Ok(())
}
