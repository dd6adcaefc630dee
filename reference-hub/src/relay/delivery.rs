//! Putting an envelope into a local mailbox, whether it came from its sender or through a peer.

use bytes::Bytes;
use http::Response;
use hubcheck_wire::b64;
use hubcheck_wire::registry::constant::{DELIVERIES_PER_DAY, KID_GRACE_MS};
use hubcheck_wire::registry::{Limit, Reason};
use hubcheck_wire::time::DAY;
use rand::RngExt;
use serde_json::json;

use super::intake::Envelope;
use crate::exchange::{Refusal, ensure, json_reply};
use crate::ids::{Aid, Digest, Rid};
use crate::state::State;
use crate::state::agents::Agent;
use crate::state::mailboxes::{Mail, SenderKind, Usage};
use crate::tables::TokenBucket;

/// A send that succeeded.
pub(crate) struct Accepted {
    pub(crate) duplicate: bool,
    pub(crate) rid: Rid,
    pub(crate) recipient_quiet: bool,
    /// The peer that has the envelope, if this hub does not.
    pub(crate) via_hub: Option<Aid>,
}

/// Queues an envelope whose credential has passed, or gives `None` if its recipient is not here.
///
/// Only a queued envelope costs anything (SEND-16): one token from each of `buckets`, and for a
/// first contact one from the recipient's.
pub(crate) fn deliver(
    state: &mut State,
    envelope: &Envelope,
    sender: SenderKind,
    mut buckets: Vec<TokenBucket>,
) -> Result<Option<Accepted>, Refusal> {
    let &Envelope { digest, exp, .. } = envelope;
    let Some(recipient) = state.agents.get(&envelope.to) else {
        return Ok(None);
    };
    let (now, owner) = (state.now, recipient.aid.clone());
    let recipient_quiet = recipient.is_quiet(now);
    if let Some(&rid) = state.relay.mailboxes.by_digest.get(&digest) {
        return Ok(Some(Accepted { duplicate: true, rid, recipient_quiet, via_hub: None }));
    }
    let quota = state.relay.quotas.of(&owner, &state.limits);
    let size = envelope.bytes.len() as u64;
    let could_fit = sender == SenderKind::Contact || size <= quota.share.bytes;
    ensure(could_fit, Reason::TooLargeForStranger)?;
    if sender == SenderKind::FirstContact {
        buckets.push(TokenBucket::first_contacts(&owner, quota.first_contacts_per_minute));
    }
    buckets.iter().try_for_each(|bucket| state.require_token(bucket))?;
    let (queueings, count_ends) = count_queueing(state, &digest)?;
    check_kid(recipient, &envelope.kid, now)?;
    check_room(state, &owner, size, sender, quota.share)?;

    buckets.iter().for_each(|bucket| state.buckets.spend(bucket, 1, now));
    state.relay.queueings.insert(digest, queueings, count_ends);
    let rid = state.rng.random();
    let too_old = now.saturating_add(state.limits.get(Limit::MailboxTtlMs)).saturating_add(1);
    let mail = Mail { envelope: envelope.bytes.clone(), digest, rid, sender, accepted_at: now };
    state.relay.mailboxes.push(&owner, mail, exp.map_or(too_old, |exp| exp.min(too_old)));
    Ok(Some(Accepted { duplicate: false, rid, recipient_quiet, via_hub: None }))
}

/// SEND-28: the count with this queueing, and when it starts again.
fn count_queueing(state: &State, digest: &Digest) -> Result<(u64, u64), Refusal> {
    match state.relay.queueings.get_with_deadline(digest) {
        None => Ok((1, state.now.saturating_add(DAY))),
        Some((&count, end)) if count < DELIVERIES_PER_DAY => Ok((count + 1, end)),
        Some((_, end)) => {
            Err(Refusal::from(Reason::RedeliveryLimited).retry_in(end.saturating_sub(state.now)))
        }
    }
}

/// SEND-31 and SEND-32.
fn check_kid(recipient: &Agent, kid: &[u8; 16], now: u64) -> Result<(), Refusal> {
    let keys = recipient.keys.iter().flat_map(|published| &published.set.keys);
    let mut usable = keys.filter(|key| now <= key.not_after.saturating_add(KID_GRACE_MS));
    ensure(usable.any(|key| key.kid == *kid), Reason::KidStale)
}

/// The whole mailbox (BOX-01), the strangers' share of it (BOX-04), one capability's (BOX-05).
fn check_room(
    state: &State,
    owner: &str,
    size: u64,
    sender: SenderKind,
    share: Usage,
) -> Result<(), Refusal> {
    let (limit, mailboxes) = (|limit| state.limits.get(limit), &state.relay.mailboxes);
    let used = mailboxes.usage(owner);
    let most =
        Usage { envelopes: limit(Limit::MailboxEnvelopes), bytes: limit(Limit::MailboxBytes) };
    ensure(
        used.whole.has_room_for(size, most) && mailboxes.has_room_for(size),
        Reason::MailboxFull,
    )?;
    if sender != SenderKind::Contact {
        ensure(used.strangers.has_room_for(size, share), Reason::StrangersBusy)?;
    }
    if let SenderKind::StrangerCapability(_) = sender {
        let waiting = mailboxes.of(owner).values().filter(|mail| mail.sender == sender).count();
        ensure((waiting as u64) < limit(Limit::StrangerCapEnvelopes), Reason::StrangersBusy)?;
    }
    Ok(())
}

impl Accepted {
    /// SEND-33.
    pub(crate) fn reply(self) -> Response<Bytes> {
        let mut answer = json!({
            "status": if self.duplicate { "duplicate" } else { "queued" },
            "rid": b64::encode(self.rid),
            "recipient_quiet": self.recipient_quiet,
        });
        if let Some(home) = self.via_hub {
            answer["via_hub"] = json!(home);
        }
        json_reply(&answer)
    }
}
