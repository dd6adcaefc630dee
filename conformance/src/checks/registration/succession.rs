//! Which key set may replace the stored one.

use futures_util::future::try_join_all;
use hubcheck_wire::b64;
use hubcheck_wire::keyset::{KeySet, SignedKeySet};

use super::steps::*;
use crate::checks::prelude::*;

const RIVALS: u64 = 4;
const ROLLBACK: Answer = Answer::Refusal(Reason::KeysRollback);

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("registration/keys/never-rolls-back", never_rolls_back)
            .proves(&["KEYS-10.a", "KEYS-11.a", "KEYS-12.a", "KEYS-11.b", "KEYS-10.b"])
            .agents(1),
        Check::new("registration/keys/comparison-and-signature", comparison_and_signature)
            .proves(&["KEYS-10.b", "KEYS-09.b"])
            .agents(1),
        Check::new("registration/keys/one-rival-wins", one_rival_wins)
            .proves(&["KEYS-12.b"])
            .agents(1),
    ]
}

async fn never_rolls_back(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    alice.renew_keys().await?;
    let stored = alice.key_set().seq;
    for (rule, case, seq, prev_seq, answer) in [
        ("KEYS-10.a", "prev_seq one below", stored + 1, stored - 1, ROLLBACK),
        ("KEYS-11.a", "seq one below", stored - 1, stored, ROLLBACK),
        ("KEYS-11.b", "the same seq", stored, stored, ROLLBACK),
        ("KEYS-12.a", "a seq that skips", stored + 10, stored, Answer::Ok),
        ("KEYS-10.b", "prev_seq above", stored + 11, stored + 20, Answer::Ok),
    ] {
        let set = numbered(&alice, seq);
        let reply = t.send(publication(&alice, &alice.signed_keys(&set), prev_seq)).await?;
        if reply.is_ok() {
            alice.adopt(set);
        }
        let rule = t.rule(rule).case(case);
        rule.answered(&reply, &[answer])?;
        if reply.is(Reason::KeysRollback) {
            rule.equal("stored_seq", &reply["stored_seq"], alice.key_set().seq)?;
        }
        serves_keys(&t.rule("KEYS-12.a").case(case), &alice).await?;
    }
    Ok(())
}

async fn comparison_and_signature(t: Trial) -> Step {
    let alice = t.agent().await?;
    let stored = alice.key_set().seq;
    let unsigned = |set: &KeySet| {
        b64::encode(SignedKeySet { sig: [0; 64], ..set.sign(&alice.identity) }.encode())
    };
    let behind = publication(&alice, &unsigned(&alice.next_key_set()), stored - 1);
    t.rule("KEYS-10.b").case("behind and badly signed").answers(behind, &[ROLLBACK]).await?;
    let copy = publication(&alice, &unsigned(alice.key_set()), stored);
    t.rule("KEYS-09.b").case("badly signed").refuses(copy, Reason::BadRequest).await.map(drop)
}

async fn one_rival_wins(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let stored = alice.key_set().seq;
    let rivals: Vec<_> = (1..=RIVALS).map(|step| numbered(&alice, stored + step)).collect();
    // Signed beforehand, so that they travel together. Overtaken ones may be stale (AUTH-23).
    let requests = rivals.iter().map(|set| alice.signer().sign(alice.publication(set)));
    let replies = try_join_all(requests.map(|request| t.send(request))).await?;

    let accepted = rivals.into_iter().zip(&replies).filter(|(_, reply)| reply.is_ok());
    let mut winners: Vec<_> = accepted.map(|(set, _)| set).collect();
    let rule = t.rule("KEYS-12.b");
    rule.equal("publications accepted", winners.len(), 1)?;
    if let Some(winner) = winners.pop() {
        alice.adopt(winner);
    }
    serves_keys(&rule, &alice).await.map(drop)
}

/// A valid key set with this `seq` whose bytes differ from the stored set's.
fn numbered(agent: &Agent, seq: u64) -> KeySet {
    KeySet { seq, issued_at: agent.key_set().issued_at + 1, ..agent.key_set().clone() }
}
