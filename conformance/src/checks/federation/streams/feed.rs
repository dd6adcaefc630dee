//! The streams of a played peer.

use std::time::Duration;

use hubcheck_client::{PeerAnswer, PeerHub, Reply, Task};
use hubcheck_wire::b64;
use hubcheck_wire::hash::{sha256, truncated};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::review::{Attestation, Review, SignedReview, TaskReceipt};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::MINUTE;
use serde_json::Value;

use crate::checks::prelude::*;

/// The longest gap between two rounds (FSYNC-08).
pub(super) const ROUND: u64 = 2 * MINUTE;
/// A round may run beside the operator action that made it due.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// What the hub of `provider` would attest of this review of `task`.
pub(super) fn attestation_of(provider: &Agent, task: &Task, review: &Review) -> Attestation {
    Attestation {
        review_cid: review.id(),
        receipt_cid: review.receipt_cid.clone(),
        subject: review.subject.clone(),
        tag: truncated(sha256(&[&task.salt])),
        tag_key_id: 1,
        day: review.created_day,
        hub: provider.hub().aid().to_owned(),
    }
}

/// The entry that holds these parts, whether or not they fit.
pub(super) fn entry_of(
    receipt: &Signed<TaskReceipt>,
    review: &SignedReview,
    attestation: &Signed<Attestation>,
    provider_kel: &[u8],
) -> Value {
    json!({
        "format": "review/2",
        "receipt": b64::encode(receipt.encode()),
        "review": b64::encode(review.encode()),
        "attestation": b64::encode(attestation.encode()),
        "provider_kel": b64::encode(provider_kel),
    })
}

/// A review of `provider` by a reviewer of its own, attested by `attester` after `alter`.
pub(super) fn review_entry(
    provider: &Agent,
    task: &Task,
    rating: u64,
    attester: &Identity,
    alter: fn(&mut Attestation),
) -> Value {
    let review = task.review(rating).sign_with(&task.review_key);
    let mut attestation = attestation_of(provider, task, &review.body);
    alter(&mut attestation);
    entry_of(&task.receipt, &review, &attestation.sign(attester), &provider.identity.kel_bytes())
}

/// The entry by which `peer` withdraws the card of `agent`.
pub(super) fn withdrawal(peer: &PeerHub, agent: &Agent) -> Value {
    let notice = json!({
        "action": "withdraw",
        "agent_id": agent.aid(),
        "reason": "deregistered",
        "at": "2026-01-01T00:00:00Z",
    });
    json!({"format": "withdrawal/1", "card": notice, "home": peer.url()})
}

pub(super) fn card_entry(agent: &Agent, seq: u64) -> Value {
    let mut card = agent.card(seq);
    // Fixed, so that the entry can be made again after the clock has moved.
    let params = &mut card["capabilities"]["extensions"][0]["params"];
    (params["issuedAt"], params["notBefore"]) = ("1".into(), "1".into());
    json!({
        "format": "a2a-card/1",
        "card": agent.signed_card(card),
        "kel": agent.kel_text(),
        "keys": agent.signed_keys(agent.key_set()),
        "home": agent.hub().url(),
    })
}

/// Has the peer serve these entries, numbered from 1, from whatever cursor is asked for.
pub(super) fn serve(peer: &PeerHub, route: Route, mut entries: Vec<Value>) {
    entries.iter_mut().zip(1_u64..).for_each(|(entry, seq)| entry["fed_seq"] = seq.into());
    let list = if route == Route::FedCards { "cards" } else { "reviews" };
    peer.on(route, move |request| {
        let cursor = cursor_of(request);
        let page = entries.get(cursor..).unwrap_or_default();
        PeerAnswer::ok(json!({"cursor": cursor.max(entries.len()), list: page}))
    });
}

pub(super) fn cursor_of(request: &Request) -> usize {
    let value = request.target.split(['?', '&']).find_map(|part| part.strip_prefix("cursor="));
    value.and_then(|value| value.parse().ok()).unwrap_or_default()
}

pub(super) fn card_of(agent: &Agent) -> Request {
    Request::about(Route::A2aCard, agent.aid())
}

/// Lets a round pass, and waits for the agent's card to be `present` or not.
pub(super) async fn card_after_round(t: &Trial, agent: &Agent, present: bool) -> Step<Reply> {
    t.advance(ROUND).await?;
    t.send_until(PATIENCE, card_of(agent), |reply| reply.is_ok() == present).await
}

/// Lets a round pass, after which the story needs the agent's card. No hub has to pull by the
/// clock that its operator moves (FSYNC-08).
pub(super) async fn needs_card(t: &Trial, agent: &Agent) -> Step<Reply> {
    let card = card_after_round(t, agent, true).await?;
    if card.is_ok() {
        return Ok(card);
    }
    Err(Stop::skipped("the hub shows no card of a peer after its clock has moved"))
}

/// Has the peer serve `earlier` and then the card of `last`, which shows that the hub has read them.
pub(super) async fn learn(t: &Trial, mut earlier: Vec<Value>, last: &Agent) -> Step {
    earlier.push(card_entry(last, 1));
    serve(t.peer()?, Route::FedCards, earlier);
    needs_card(t, last).await.map(drop)
}

/// The streams of a peer, which grow as a story goes on.
pub(super) struct Streams<'a> {
    t: &'a Trial,
    pub peer: &'a PeerHub,
    cards: Vec<Value>,
    reviews: Vec<Value>,
}

impl<'a> Streams<'a> {
    /// Streams from which the hub has shown that it takes a card and a review.
    pub async fn open(t: &'a Trial, peer: &'a PeerHub) -> Step<Self> {
        let mut streams = Self { t, peer, cards: Vec::new(), reviews: Vec::new() };
        if streams.are_read(Vec::new(), Vec::new()).await? {
            return Ok(streams);
        }
        Err(Stop::skipped("the hub shows no card and review of a peer after its clock has moved"))
    }

    /// Has the hub read more cards. Under `rule`, none of them may hold up the next.
    pub async fn offer_cards(&mut self, rule: &Judge, cards: Vec<Value>) -> Step {
        let are_read = self.are_read(cards, Vec::new()).await?;
        rule.holds(are_read, "a valid card that comes after the others", "no such card")
    }

    /// The same with reviews.
    pub async fn offer_reviews(&mut self, rule: &Judge, reviews: Vec<Value>) -> Step {
        let are_read = self.are_read(Vec::new(), reviews).await?;
        rule.holds(are_read, "a valid review that comes after the others", "no such review")
    }

    /// Ends the card stream with the card of a local agent, at which a hub may halt (FSYNC-11).
    pub async fn end_with(mut self, card: Value) -> Step {
        self.cards.push(card);
        serve(self.peer, Route::FedCards, self.cards);
        // A round begins only when the one before it is over.
        self.t.advance(ROUND).await?;
        self.t.advance(ROUND).await
    }

    /// Appends the entries, and then a new agent's card and review, which show how far the hub is.
    async fn are_read(&mut self, cards: Vec<Value>, reviews: Vec<Value>) -> Step<bool> {
        let (t, marker) = (self.t, self.t.agent_at(self.peer));
        let task = t.agent_at(self.peer).task_done_by(&marker.identity);
        let review = review_entry(&marker, &task, 3, &self.peer.identity(), |_| {});
        self.cards.extend(cards.into_iter().chain([card_entry(&marker, 1)]));
        self.reviews.extend(reviews.into_iter().chain([review]));
        serve(self.peer, Route::FedCards, self.cards.clone());
        serve(self.peer, Route::FedReviews, self.reviews.clone());
        let is_counted = |reply: &Reply| reply["combined"]["reviews"].as_u64() > Some(0);
        let reputation = Request::about(Route::Reputation, marker.aid());
        Ok(card_after_round(t, &marker, true).await?.is_ok()
            && is_counted(&t.send_until(PATIENCE, reputation, is_counted).await?))
    }
}

/// The agent's `member` in `GET /agents`.
pub(super) fn listed<'a>(listing: &'a Reply, agent: &Agent, member: &str) -> Option<&'a Value> {
    let mut entries = listing["agents"].as_array()?.iter();
    Some(&entries.find(|entry| entry["aid"] == agent.aid())?[member])
}

/// Whether either listing holds `text` anywhere.
pub(super) async fn is_listed(t: &Trial, text: &str) -> Step<bool> {
    let mut listings = String::new();
    for route in [Route::Agents, Route::A2aAgents] {
        listings += &t.call(Request::to(route)).await?.json().to_string();
    }
    Ok(listings.contains(text))
}
