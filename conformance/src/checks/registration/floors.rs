//! The stored key set and key history bind, whatever has befallen the agent since.

use hubcheck_wire::identity::Identity;
use hubcheck_wire::keyset::{KeySet, Mailbox};
use hubcheck_wire::registry::constant::KEY_EVENT_SKEW_MS;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::steps::*;
use super::turns::Turn;
use crate::checks::identity::{holds_history, rotated, unused_aid};
use crate::checks::prelude::*;

const ANNOUNCEMENTS: [fn(&Agent) -> Request; 2] = [Agent::push, plain];

/// How far an epoch and a `seq` move in one step. Neither has to count up by one (KEYS-08).
const STRIDES: [u64; 3] = [1, 2, 1_000];

pub(super) fn checks() -> Vec<Check> {
    let of_keys = |id: &str, route| {
        let rules = ["KEYS-11.a", "KEYS-11.b", "KEYS-10.a", "KEYS-08.a", "KEYS-08.b", "KEYS-12.a"];
        Check::new(id, move |t| key_set_binds(t, route)).proves(&rules)
    };
    let timed = [
        of_keys("registration/floor/key-set-binds-a-publication", Route::PublishKeys),
        of_keys("registration/floor/key-set-binds-a-registration", Route::Register),
        Check::new("registration/floor/history-binds-for-good", history_binds)
            .proves(&["KEL-22", "KEL-21.a"]),
        Check::new("registration/floor/history-binds-an-absent-agent", binds_the_absent)
            .proves(&["KEL-22", "KEL-21.a", "KEL-24.a", "KEL-25.a", "PUSH-13"]),
    ];
    let refusal = Check::new("registration/floor/refusal-stores-no-part", refusal_stores_nothing)
        .proves(&["REG-16.a", "REG-13.a", "REG-14.a", "REG-15"])
        .newcomers();
    timed.map(Turn::needed_by).into_iter().chain([refusal]).collect()
}

async fn key_set_binds(t: Trial, route: Route) -> Step {
    let (mut alice, forward) = (t.newcomer().await?, t.rule("KEYS-12.a"));
    let offering = |agent: &Agent, set: &KeySet, prev_seq| match route {
        Route::Register => with_keys(agent, set, prev_seq),
        _ => publication(agent, &agent.signed_keys(set), prev_seq),
    };
    forward.completes(alice.start_mailbox_epoch().await)?;
    for (turn, stride) in Turn::ALL.into_iter().zip(STRIDES.into_iter().cycle()) {
        turn.befall(&t, &mut alice).await?;
        let (stored, next) = (alice.key_set().seq, alice.next_key_set());
        let numbered = |seq| KeySet { seq, issued_at: next.issued_at + 1, ..next.clone() };
        let (epoch, public) = (next.mailbox.epoch, alice.identity.key().public());
        let in_epoch = |epoch| KeySet { mailbox: Mailbox { epoch, public }, ..next.clone() };
        for (rule, case, set, prev_seq) in [
            ("KEYS-11.a", "a lower seq", numbered(stored - 1), stored),
            ("KEYS-11.b", "the same seq", numbered(stored), stored),
            ("KEYS-10.a", "a lower prev_seq", numbered(stored + 1), stored - 1),
            ("KEYS-08.a", "a new mailbox key in the same epoch", in_epoch(epoch), stored),
            ("KEYS-08.b", "a lower epoch", in_epoch(epoch - 1), stored),
        ] {
            let rule = t.rule(rule).case(format!("{case}, after: {turn:?}"));
            let reply = t.send(offering(&alice, &set, prev_seq)).await?;
            Stop::excusing(&reply).map_or(Ok(()), Err)?;
            let served = t.look_up(keys_of(alice.aid())).await?;
            let is_stored =
                reply["keys_status"] == "ok" || served["keys"] == alice.signed_keys(&set);
            rule.on(&reply).holds(!is_stored, "a key set that is not stored", "that set")?;
        }
        let public = t.stranger().identity.key().public();
        let mailbox = Mailbox { epoch: epoch + stride, public };
        let set = KeySet { mailbox, seq: next.seq + stride - 1, ..next };
        let rule = forward.case(format!("ahead by {stride}, after: {turn:?}"));
        rule.accepts(offering(&alice, &set, stored)).await?;
        alice.adopt(set);
        serves_keys(&rule, &alice).await?;
    }
    Ok(())
}

/// Neither `prefix` nor a longer fork of it replaces the agent's history, by either route.
async fn keeps_history(t: &Trial, agent: &mut Agent, prefix: &Identity, state: &str) -> Step {
    let (held, mut fork) = (agent.identity.clone(), prefix.clone());
    while fork.seq() <= held.seq() {
        fork.rotate_urgently(Some(t.hub().aid()), t.now());
    }
    for (rule, identity, reason) in
        [("KEL-22", prefix.clone(), Reason::KelRollback), ("KEL-21.a", fork, Reason::KelFork)]
    {
        agent.identity = identity;
        for announce in ANNOUNCEMENTS {
            t.rule(rule).case(state).refuses(announce(agent), reason).await?;
        }
    }
    agent.identity = held;
    Ok(())
}

async fn history_binds(t: Trial) -> Step {
    let (mut alice, rule) = (t.newcomer().await?, t.rule("KEL-22"));
    let mut prefix = alice.identity.clone();
    rule.completes(alice.rotate().await)?;
    for turn in Turn::ALL {
        turn.befall(&t, &mut alice).await?;
        let state = format!("after: {turn:?}");
        keeps_history(&t, &mut alice, &prefix, &state).await?;
        holds_history(&rule.case(&state), &alice.identity, true).await?;
        prefix = alice.identity.clone();
        rule.case(state).completes(alice.rotate().await)?;
    }
    Ok(())
}

async fn binds_the_absent(t: Trial) -> Step {
    for (state, leaves) in [("moved to another hub", false), ("departed", true)] {
        let mut alice = t.newcomer().await?;
        alice.mail().await?;
        let (prefix, rule) = (alice.identity.clone(), t.rule("KEL-22").case(state));
        if leaves {
            alice.leave().await?;
            admit(&t, &alice).await?;
        }
        alice.identity.rotate(Some(&unused_aid(&t)), t.now());
        rule.accepts(alice.push()).await?;
        t.advance(400 * DAY).await?;
        keeps_history(&t, &mut alice, &prefix, state).await?;

        let held = alice.identity.clone();
        let times =
            [("KEL-24.a", t.now() + KEY_EVENT_SKEW_MS + MINUTE), ("KEL-25.a", t.now() - HOUR)];
        for (rule, ts) in times {
            alice.identity = rotated(&alice, ts);
            for announce in ANNOUNCEMENTS {
                let rule = t.rule(rule).case(state);
                rule.refuses(announce(&alice), Reason::KelTsOutOfWindow).await?;
            }
            alice.identity = held.clone();
        }
        holds_history(&rule, &held, !leaves).await?;

        alice.identity.deactivate(t.now());
        let rule = t.rule("PUSH-13").case(state);
        rule.accepts(alice.push()).await?;
        t.advance(400 * DAY).await?;
        keeps_history(&t, &mut alice, &held, "deactivated").await?;
        holds_history(&rule, &alice.identity, false).await?;
    }
    Ok(())
}

/// Each registration has one fault, and beside it all that a registration can change.
async fn refusal_stores_nothing(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let prefix = alice.identity.clone();
    alice.rotate().await?;
    alice.publish_card(alice.card(1)).await?;
    let (held, current) = (furnish(&t, &alice).await?, alice.identity.clone());
    let (stored, mut moved) = (alice.key_set().seq, current.clone());
    moved.rotate(Some(&unused_aid(&t)), t.now());
    let early = rotated(&alice, t.now() + HOUR);
    for (rule, identity, prev_seq, reason) in [
        ("REG-16.a", &current, stored - 1, Reason::KeysRollback),
        ("REG-13.a", &prefix, stored, Reason::KelRollback),
        ("REG-14.a", &early, stored, Reason::KelTsOutOfWindow),
        ("REG-15", &moved, stored, Reason::WitnessNotThisHub),
    ] {
        alice.identity = identity.clone();
        let (rule, keys) = (t.rule(rule), alice.signed_keys(&alice.next_key_set()));
        for card in [alice.signed_card(alice.card(2)), json!(null)] {
            let members = json!({
                "summary": "Overwritten", "a2a_card": card, "enc_keys": keys, "prev_seq": prev_seq,
            });
            rule.refuses(alice.registration(members), reason).await?;
        }
        alice.identity = current.clone();
        held.untouched(&t, &alice, &rule).await?;
    }
    Ok(())
}
