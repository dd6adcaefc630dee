//! Which key set may replace the stored one.

use hubcheck_wire::b64;
use hubcheck_wire::keyset::{KeySet, SignedKeySet};

use super::steps::*;
use crate::checks::prelude::*;

const RIVALS: u64 = 4;
const ROLLBACK: Answer = Answer::Refusal(Reason::KeysRollback);
/// A step that a comparison of 32 bits misses.
const LEAP: u64 = 1 << 32;

pub(super) fn checks() -> Vec<Check> {
    let forward = |id: &str, route| {
        let rules = ["KEYS-10.a", "KEYS-11.a", "KEYS-12.a", "KEYS-11.b", "KEYS-10.b"];
        Check::new(id, move |t| never_rolls_back(t, route)).proves(&rules).agents(1)
    };
    vec![
        forward("registration/keys/never-rolls-back", Route::PublishKeys),
        forward("registration/register/key-set-never-rolls-back", Route::Register).newcomers(),
        Check::new("registration/keys/comparison-and-signature", comparison_and_signature)
            .proves(&["KEYS-10.b", "KEYS-09.b"])
            .agents(1),
        Check::new("registration/keys/one-rival-wins", one_rival_wins)
            .proves(&["KEYS-12.b"])
            .agents(1),
    ]
}

async fn never_rolls_back(t: Trial, route: Route) -> Step {
    let mut alice = t.agent().await?;
    alice.renew_keys().await?;
    let stored = alice.key_set().seq;
    for (rule, case, seq, prev_seq, answer) in [
        ("KEYS-10.a", "prev_seq one below", stored + 1, stored - 1, ROLLBACK),
        ("KEYS-11.a", "seq one below", stored - 1, stored, ROLLBACK),
        ("KEYS-11.b", "the same seq", stored, stored, ROLLBACK),
        ("KEYS-10.a", "prev_seq 0", stored + 1, 0, ROLLBACK),
        ("KEYS-11.a", "seq below, prev_seq above", stored - 1, stored + 1, ROLLBACK),
        ("KEYS-12.a", "a seq that skips", stored + LEAP, stored, Answer::Ok),
        ("KEYS-11.a", "seq far below", stored + 1, stored + LEAP, ROLLBACK),
        ("KEYS-10.a", "a rival of the last", stored + LEAP + 1, stored, ROLLBACK),
        ("KEYS-10.b", "prev_seq above", stored + LEAP + 1, stored + LEAP + 9, Answer::Ok),
    ] {
        let set = numbered(&alice, seq);
        let request = match route {
            Route::Register => with_keys(&alice, &set, prev_seq),
            _ => publication(&alice, &alice.signed_keys(&set), prev_seq),
        };
        let reply = t.send(request).await?;
        if reply.is_ok() {
            alice.adopt(set);
        }
        let rule = t.rule(rule).case(case);
        rule.answered(&reply, &[answer])?;
        if reply.is(Reason::KeysRollback) {
            rule.detail().equal("stored_seq", &reply["stored_seq"], alice.key_set().seq)?;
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
    // A hub may call the copy `unchanged`, as long as it keeps the good signature.
    let rule = t.rule("KEYS-09.b").case("badly signed");
    rule.detail().refuses(copy, Reason::BadRequest).await?;
    serves_keys(&rule, &alice).await.map(drop)
}

async fn one_rival_wins(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let stored = alice.key_set().seq;
    let rivals: Vec<_> = (1..=RIVALS).map(|step| numbered(&alice, stored + step)).collect();
    let replies = t.race(rivals.iter().map(|set| alice.publication(set)).collect()).await?;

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
