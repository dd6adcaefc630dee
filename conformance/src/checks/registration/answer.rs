//! What a registration answers and stores.

use hubcheck_wire::b64;
use hubcheck_wire::keyset::{KeySet, SignedKeySet};
use hubcheck_wire::registry::Bucket;

use super::steps::*;
use crate::checks::identity::{holds_history, notice_in};
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("registration/register/first-time", first_time)
            .proves(&["REG-39.a", "REG-38.a", "PUSH-20.a", "KEYS-25.a", "KEYS-24.a", "REG-39.b"])
            .newcomers(),
        Check::new("registration/register/again", again)
            .proves(&["REG-39.a", "REG-20.b", "REG-30.b", "REG-33", "REG-33.b"])
            .agents(1)
            .costs(Bucket::Register, 1),
        Check::new("registration/register/key-set-follows", key_set_follows)
            .proves(&["REG-16.a", "KEYS-12.a", "KEYS-09.a"])
            .agents(1)
            .costs(Bucket::Register, 3),
        Check::new("registration/register/invalid-key-set", invalid_key_set)
            .proves(&["REG-30.a"])
            .newcomers(),
        Check::new("registration/register/with-rotation", with_rotation)
            .proves(&["PUSH-12.a", "REG-38.a", "REG-16.b", "REG-33", "REG-33.b", "PUSH-12.b"])
            .newcomers(),
    ]
}

async fn first_time(t: Trial) -> Step {
    let alice = t.applicant().await?;
    let no_keys = t.rule("KEYS-25.a");
    is_unknown(&t.rule("PUSH-20.a"), &alice).await?;
    no_keys.refuses(keys_of(alice.aid()), Reason::UnknownAid).await?;

    let rule = t.rule("REG-39.a");
    let profile = json!({"name": "hubcheck", "caps": ["test"], "summary": "a", "readme": "b"});
    let first = rule.accepts(alice.registration(profile)).await?;
    rule.equal("aid", &first["aid"], alice.aid())?;
    rule.equal("status", &first["status"], "registered")?;
    notice_in(&t, &t.rule("REG-38.a"), &first, &alice)?;
    holds_history(&t.rule("PUSH-20.a"), &alice.identity, true).await?;
    no_keys.refuses(keys_of(alice.aid()), Reason::NotFound).await?;

    t.call(alice.revocation(&[t.entropy().array(), t.entropy().array()])).await?;
    let second = rule.accepts(with_keys(&alice, alice.key_set(), 0)).await?;
    rule.equal("keys_status", &second["keys_status"], "ok")?;
    serves_keys(&t.rule("KEYS-24.a"), &alice).await?;

    let rule = t.rule("REG-39.b");
    rule.on(&first).equal("revocations", &first["revocations"], 0)?;
    rule.on(&second).equal("revocations", &second["revocations"], 2)
}

async fn again(t: Trial) -> Step {
    let alice = t.agent().await?;
    let waiting = fill_mailbox(&t, &alice).await?;

    let reply = t.rule("REG-20.b").accepts(plain(&alice)).await?;
    let rule = t.rule("REG-39.a");
    rule.equal("aid", &reply["aid"], alice.aid())?;
    rule.equal("status", &reply["status"], "registered")?;
    for member in ["keys_status", "card_status"] {
        t.rule("REG-30.b").equal(member, &reply[member], "absent")?;
    }
    serves_keys(&t.rule("REG-33.b"), &alice).await?;
    keeps_mail(&t.rule("REG-33"), &alice, &waiting).await
}

async fn key_set_follows(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let (stored, next) = (alice.key_set().seq, alice.next_key_set());
    let behind = t.send(with_keys(&alice, &next, stored - 1)).await?;
    if behind.is_ok() {
        alice.adopt(next.clone());
    }
    let rule = t.rule("REG-16.a");
    rule.answered(&behind, &[Reason::KeysRollback.into()])?;
    rule.detail().equal("stored_seq", &behind["stored_seq"], stored)?;
    serves_keys(&rule, &alice).await?;

    let rule = t.rule("KEYS-12.a");
    let reply = rule.accepts(with_keys(&alice, &next, stored)).await?;
    alice.adopt(next.clone());
    rule.detail().equal("keys_status", &reply["keys_status"], "ok")?;
    serves_keys(&rule, &alice).await?;

    let rule = t.rule("KEYS-09.a");
    let reply = rule.accepts(with_keys(&alice, &next, 0)).await?;
    rule.equal("keys_status", &reply["keys_status"], "unchanged")
}

async fn invalid_key_set(t: Trial) -> Step {
    let (alice, bob) = (t.newcomer().await?, t.applicant().await?);
    let rule = t.rule("REG-30.a");
    let keyless = alice.signed_keys(&KeySet { keys: Vec::new(), ..alice.next_key_set() });
    let forged = |set: KeySet, agent: &Agent| {
        b64::encode(SignedKeySet { sig: [1; 64], ..set.sign(&agent.identity) }.encode())
    };
    let (forged_next, forged_first) =
        (forged(alice.next_key_set(), &alice), forged(bob.key_set().clone(), &bob));
    for (case, agent, keys, status) in [
        ("a set without keys", &alice, &*keyless, "invalid"),
        ("a forged set", &alice, &*forged_next, "invalid"),
        ("a forged set, at a first registration", &bob, &*forged_first, "invalid"),
        ("an empty enc_keys", &alice, "", "absent"),
        ("no CBOR", &bob, "AAAA", "invalid"),
    ] {
        let rule = rule.detail().case(case);
        let members = json!({"enc_keys": keys, "prev_seq": agent.key_set().seq});
        let reply = rule.accepts(agent.registration(members)).await?;
        rule.equal("keys_status", &reply["keys_status"], status)?;
        rule.equal("a keys_error", reply["keys_error"].is_string(), status == "invalid")?;
    }
    serves_keys(&rule, &alice).await?;
    rule.refuses(keys_of(bob.aid()), Reason::NotFound).await.map(drop)
}

async fn with_rotation(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let (waiting, retired) = (fill_mailbox(&t, &alice).await?, alice.signer());
    let (held, stored) = (alice.identity.clone(), alice.key_set().seq);
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    let next = alice.next_key_set();

    let rule = t.rule("REG-16.b");
    // A hub that deletes the stored set first takes this, as it would after a push.
    let behind = with_keys(&alice, &next, stored - 1);
    let taken = rule.detail().refuses(behind, Reason::KeysRollback).await?.is_ok();
    holds_history(&rule, if taken { &alice.identity } else { &held }, true).await?;

    let reply = t.call(with_keys(&alice, &next, stored)).await?;
    alice.adopt(next);
    notice_in(&t, &t.rule("REG-38.a"), &reply, &alice)?;
    let poll = alice.poll(json!({})).signed_by(retired);
    t.rule("PUSH-12.a").refuses(poll, Reason::KeyRetired).await?;
    let rule = t.rule("REG-33");
    serves_keys(&t.rule("REG-33.b"), &alice).await?;
    keeps_mail(&rule, &alice, &waiting).await?;

    alice.identity.rotate(Some(t.hub().aid()), t.now());
    let anew = t.rule("PUSH-12.b").detail().case("the same set under the next key");
    // Upstream takes it, and the API page reads as if a set always needs a higher `seq`.
    let either = [Answer::Ok, Reason::KeysRollback.into()];
    let same =
        anew.answers(with_keys(&alice, alice.key_set(), alice.key_set().seq), &either).await?;
    if same.is_ok() {
        anew.equal("keys_status", &same["keys_status"], "ok")?;
        serves_keys(&anew, &alice).await?;
    }

    alice.identity.rotate(Some(t.hub().aid()), t.now());
    t.call(plain(&alice)).await?;
    rule.detail().refuses(keys_of(alice.aid()), Reason::NotFound).await.map(drop)
}
