//! Mistakes that hubs with a database make. Each shows only across a restart.

use std::time::Duration;

use bytes::Bytes;
use hubcheck_common::operator::Admission;
use hubcheck_wire::b64;
use hubcheck_wire::payment::REPLAYED_EXTENSION;
use hubcheck_wire::registry::Limit;
use serde_json::Value;

use crate::ids::Rid;
use crate::state::State;
use crate::state::mailboxes::{Mail, Mailboxes};
use crate::state::peers::Switch;
use crate::state::replay::Replay;

/// Takes the second half of a change out of the state.
pub type Loss = Box<dyn FnOnce(&mut State)>;

#[derive(Clone, Copy)]
pub enum Bug {
    /// It answers first, and commits on a timer and at SIGTERM.
    CommitsEvery(Duration),
    /// One change takes two commits. The function tells such a change by its answer.
    TwoCommits(fn(&Value) -> Option<Loss>),
    /// Something is held in memory only.
    Forgets(fn(&mut State)),
}

use Bug::*;

pub const ALL: [(&str, Bug); 18] = [
    ("answer-before-commit", CommitsEvery(Duration::from_millis(50))),
    ("saved-only-at-shutdown", CommitsEvery(Duration::from_secs(3_600))),
    ("debit-without-receipt", TwoCommits(record_of_settlement)),
    ("envelope-without-count", TwoCommits(count_of_queueing)),
    ("forgets-revocations", Forgets(|state| state.relay.revocations = Default::default())),
    ("forgets-redelivery-counts", Forgets(|state| state.relay.queueings = Default::default())),
    ("forgets-confirmations", Forgets(|state| state.relay.confirmations = Default::default())),
    ("forgets-rids", Forgets(|state| state.relay.mailboxes.rids.clear())),
    ("forgets-quotas", Forgets(|state| state.relay.quotas = Default::default())),
    ("forgets-tombstones", Forgets(|state| state.agents.tombstones.clear())),
    ("forgets-the-mode", Forgets(|state| state.admissions.mode = Admission::Open)),
    ("forgets-settlements", Forgets(|state| state.money.settled = Default::default())),
    ("forgets-paid-tasks", Forgets(|state| state.money.guards = Default::default())),
    ("forgets-paid-grants", Forgets(|state| state.money.grants.paid.clear())),
    ("forgets-peers-receipts", Forgets(|state| state.money.debts.credited.clear())),
    ("forgets-pins", Forgets(forget_pins)),
    ("no-replay-floor", Forgets(|state| state.replay = Replay::starting_at(0))),
    ("reuses-mail-ids", Forgets(count_on_from_the_waiting_mail)),
];

impl Bug {
    pub fn named(name: &str) -> Option<Self> {
        ALL.iter().find(|(known, _)| *known == name).map(|&(_, bug)| bug)
    }
}

fn record_of_settlement(answer: &Value) -> Option<Loss> {
    let is_new = answer["success"] == true && answer["extensions"][REPLAYED_EXTENSION] != true;
    let id = answer["transaction"].as_str().filter(|_| is_new)?.to_owned();
    Some(Box::new(move |state| drop(state.money.settled.remove(&*id))))
}

fn count_of_queueing(answer: &Value) -> Option<Loss> {
    let rid = answer["rid"].as_str().filter(|_| answer["status"] == "queued")?;
    let rid: Rid = b64::decode_array(rid).ok()?;
    Some(Box::new(move |State { relay, .. }| {
        if let Some((digest, _)) = relay.mailboxes.by_digest.iter().find(|(_, it)| **it == rid)
            && let Some((&count, end)) = relay.queueings.get_with_deadline(digest)
        {
            relay.queueings.insert(*digest, count - 1, end);
        }
    }))
}

fn forget_pins(State { federation, .. }: &mut State) {
    for peer in federation.peers(Switch::Either) {
        federation.record(&peer.aid).map(|record| record.kel.take());
    }
}

/// The next id is the highest that waits plus one, as with SQLite's rowid without AUTOINCREMENT.
fn count_on_from_the_waiting_mail(state: &mut State) {
    let (old, mut new, mut last) = (&state.relay.mailboxes, Mailboxes::default(), 0);
    let mut waiting = Vec::new();
    for owner in state.agents.registered.keys() {
        waiting.extend(old.of(owner).iter().map(|(&id, mail)| (id, owner, mail)));
    }
    waiting.sort_by_key(|&(id, ..)| id);
    for (id, owner, mail) in waiting {
        // Each keeps its id, so the ids in between are used up.
        for gap in last + 1..id {
            new.push(owner, Mail { envelope: Bytes::new(), ..*mail }, u64::MAX);
            new.remove(owner, gap);
        }
        let deadline = mail.accepted_at + state.limits.get(Limit::MailboxTtlMs);
        new.push(owner, Mail { envelope: mail.envelope.clone(), ..*mail }, deadline);
        last = id;
    }
    state.relay.mailboxes = new;
}
