//! The streams of a played peer.

use std::time::Duration;

use hubcheck_client::{PeerAnswer, PeerHub, Reply, Task};
use hubcheck_wire::b64;
use hubcheck_wire::hash::{sha256, truncated};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::review::Attestation;
use hubcheck_wire::signed::Statement;
use hubcheck_wire::time::MINUTE;
use serde_json::Value;

use crate::checks::prelude::*;

/// The longest gap between two rounds (FSYNC-08).
pub(super) const ROUND: u64 = 2 * MINUTE;
/// A round may run beside the operator action that made it due.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// A review of `provider` by a reviewer of its own, attested by `attester` after `alter`.
pub(super) fn review_entry(
    provider: &Agent,
    task: &Task,
    rating: u64,
    attester: &Identity,
    alter: fn(&mut Attestation),
) -> Value {
    let review = task.review(rating);
    let mut attestation = Attestation {
        review_cid: review.id(),
        receipt_cid: review.receipt_cid.clone(),
        subject: provider.aid().to_owned(),
        tag: truncated(sha256(&[&task.salt])),
        tag_key_id: 1,
        day: review.created_day,
        hub: provider.hub().aid().to_owned(),
    };
    alter(&mut attestation);
    let upload = task.upload(review);
    json!({
        "format": "review/2",
        "receipt": upload["receipt"],
        "review": upload["review"],
        "attestation": b64::encode(attestation.sign(attester).encode()),
        "provider_kel": provider.kel_text(),
    })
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

/// Has the peer serve `earlier` and then the card of `last`, which shows that the hub has read them.
pub(super) async fn learn(t: &Trial, mut earlier: Vec<Value>, last: &Agent) -> Step {
    earlier.push(card_entry(last, 1));
    serve(t.peer()?, Route::FedCards, earlier);
    card_after_round(t, last, true).await?.ok()?;
    Ok(())
}
