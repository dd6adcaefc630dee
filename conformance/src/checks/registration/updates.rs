//! What an agent, and the agent beside it, keep through each update of its record.

use hubcheck_wire::keyset::KeySet;
use serde_json::Value;

use super::steps::*;
use crate::checks::identity::{holds_history, unused_aid};
use crate::checks::prelude::*;
use crate::checks::transport::stake::still_passes;

/// A name for the check, the places that the update rightly changes, and its request.
type Update = (&'static str, &'static [&'static str], fn(&Trial, &mut Agent) -> Request);

const HISTORY: &str = "key history";
const KEYS: &str = "key set";
const CARD: &str = "card";
const ROTATED: &[&str] = &[HISTORY, KEYS, CARD];

const UPDATES: &[Update] = &[
    ("registering-again", &[], |_, a| plain(a)),
    ("registering-another-name", &[], |_, a| a.registration(json!({"name": "n", "summary": "s"}))),
    ("registering-the-same-keys", &[], |_, a| with_keys(a, a.key_set(), a.key_set().seq)),
    ("registering-new-keys", &[KEYS], |_, a| {
        let (set, stored) = next_keys(a);
        with_keys(a, &set, stored)
    }),
    ("registering-a-new-card", &[CARD], |_, a| with_card(a, a.signed_card(a.card(2)))),
    ("withdrawing-the-card", &[CARD], |_, a| with_card(a, Value::Null)),
    ("publishing-keys", &[KEYS], |_, a| {
        let (set, stored) = next_keys(a);
        publication(a, &a.signed_keys(&set), stored)
    }),
    ("a-new-profile", &[], |_, a| a.signed(Route::Profile).json(json!({"summary": "s"}))),
    ("a-new-visibility", &[], |_, a| {
        a.signed(Route::Visibility).json(json!({"visibility": "federated"}))
    }),
    ("pushing-the-same-history", &[], |_, a| a.push()),
    ("rotating-by-push", ROTATED, |t, a| {
        a.identity.rotate(Some(t.hub().aid()), t.now());
        a.push()
    }),
    ("rotating-urgently", ROTATED, |t, a| {
        a.identity.rotate_urgently(Some(t.hub().aid()), t.now());
        a.push()
    }),
    ("rotating-by-registration", ROTATED, |t, a| {
        a.identity.rotate(Some(t.hub().aid()), t.now());
        plain(a)
    }),
    ("rotating-with-new-keys", ROTATED, |t, a| {
        a.identity.rotate(Some(t.hub().aid()), t.now());
        let (set, stored) = next_keys(a);
        with_keys(a, &set, stored)
    }),
    ("moving-away-and-back", ROTATED, |t, a| {
        a.identity.rotate(Some(&unused_aid(t)), t.now());
        a.identity.rotate(Some(t.hub().aid()), t.now());
        a.push()
    }),
];

pub(super) fn checks() -> Vec<Check> {
    let of_update = |update: &'static Update| {
        let id = format!("registration/update/{}-loses-nothing", update.0);
        let rules = ["REG-33", "REG-33.b", "REG-33.c", "REG-33.d", "REG-33.e"];
        let check = Check::new(id, move |t| loses_nothing(t, update)).proves(&rules).newcomers();
        check.proves_each(update.1.contains(&HISTORY).then_some("PUSH-12.b"))
    };
    UPDATES.iter().map(of_update).collect()
}

/// Moves the agent on to its next key set, and returns that with the `seq` that it follows.
fn next_keys(agent: &mut Agent) -> (KeySet, u64) {
    let (set, stored) = (agent.next_key_set(), agent.key_set().seq);
    agent.adopt(set.clone());
    (set, stored)
}

fn with_card(agent: &Agent, card: Value) -> Request {
    agent.registration(json!({"a2a_card": card}))
}

async fn loses_nothing(t: Trial, &(_, changed, update): &Update) -> Step {
    let ((mut alice, _), (bob, _)) = (victim(&t).await?, victim(&t).await?);
    let revoked = alice.grant(Class::Contact);
    t.call(alice.revocation(&[revoked.id])).await?;
    t.call(alice.first_contact(&bob.envelope()).await?).await?;
    t.call(bob.first_contact(&alice.envelope()).await?).await?;
    let in_her_session = alice.first_contact(&bob.envelope()).await?;
    let (hers, his) = (Holdings::of(&t, &alice).await?, Holdings::of(&t, &bob).await?);

    t.call(update(&t, &mut alice)).await?;
    let (after, record) = (Holdings::of(&t, &alice).await?, t.rule("REG-33.b"));
    hers.kept("mailbox", &after, &t.rule("REG-33"))?;
    hers.kept("balance", &after, &t.rule("REG-33.d"))?;
    holds_history(&record, &alice.identity, true).await?;
    for place in [KEYS, CARD].into_iter().filter(|place| !changed.contains(place)) {
        hers.kept(place, &after, &record)?;
    }
    if changed.contains(&HISTORY) {
        let rule = t.rule("PUSH-12.b").case("a session of the retired key");
        rule.refuses(in_her_session, Reason::SessionInvalid).await?;
        alice.renew_keys().await?;
        hers.kept("mailbox", &Holdings::of(&t, &alice).await?, &t.rule("REG-33"))?;
    }
    serves_keys(&record, &alice).await?;
    let send = Parcel::under(&revoked, &alice.envelope()).send();
    t.rule("REG-33.c").refuses(send, Reason::AccessInvalid).await?;

    let rule = t.rule("REG-33.e");
    his.untouched(&t, &bob, &rule).await?;
    still_passes(&t, &rule, bob.first_contact(&bob.envelope()).await?).await
}
