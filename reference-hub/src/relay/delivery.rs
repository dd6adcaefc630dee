//! Admitting an envelope to a local mailbox: steps 15 to 22 of SEND-01.
//!
//! They are the same whether the envelope came from its sender or through a peer hub.

use bytes::Bytes;
use hubcheck_wire::b64;
use hubcheck_wire::registry::{Limit, Reason};
use hubcheck_wire::time::{DAY, HOUR};
use rand::RngExt;
use serde::Serialize;

use super::mailboxes::{Digest, Lane, Rid, Row, Usage};
use crate::exchange::Refusal;
use crate::registration::Agent;
use crate::state::{Aid, State};
use crate::tables::{Expiring, Meter};

/// Past this, the count that would end first is forgotten.
pub(super) const MAX_COUNTED_DIGESTS: usize = 1 << 21;
/// SEND-28.
const QUEUEINGS_PER_WINDOW: u8 = 3;
const REDELIVERY_WINDOW: u64 = DAY;
/// SEND-32.
const KID_GRACE: u64 = HOUR;

/// How often each envelope has been queued, until its window ends.
pub(super) type Redeliveries = Expiring<Digest, u8>;

/// An envelope that has parsed.
pub(crate) struct Letter {
    pub(crate) envelope: Bytes,
    /// Empty unless it is an AID.
    pub(crate) to: String,
    pub(crate) kid: [u8; 16],
    pub(crate) exp: Option<u64>,
    pub(crate) digest: Digest,
}

/// A send that succeeded.
pub(crate) struct Receipt {
    pub(crate) duplicate: bool,
    pub(crate) rid: Rid,
    pub(crate) recipient_quiet: bool,
    /// The peer that has the envelope, if this hub does not.
    pub(crate) via_hub: Option<Aid>,
}

impl Receipt {
    /// SEND-33.
    pub(crate) fn to_json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Members {
            status: &'static str,
            rid: String,
            recipient_quiet: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            via_hub: Option<Aid>,
        }
        Members {
            status: if self.duplicate { "duplicate" } else { "queued" },
            rid: b64::encode(self.rid),
            recipient_quiet: self.recipient_quiet,
            via_hub: self.via_hub.clone(),
        }
    }
}

/// Queues a letter whose credential has passed, or gives `None` if its recipient is not here.
///
/// Only a queued letter costs anything (SEND-16): one token from each of `tolls`, and for a first
/// contact one from the recipient's bucket.
pub(crate) fn deliver(
    state: &mut State,
    letter: &Letter,
    lane: Lane,
    tolls: &[Meter],
) -> Result<Option<Receipt>, Refusal> {
    let now = state.now;
    let Some(recipient) = state.agents.get(&letter.to) else {
        return Ok(None);
    };
    let recipient_quiet = recipient.is_quiet(now);
    if let Some(rid) = state.relay.mailboxes.rid_of(&letter.digest) {
        return Ok(Some(Receipt { duplicate: true, rid, recipient_quiet, via_hub: None }));
    }

    let owner = recipient.aid.clone();
    let quota = state.relay.quotas.of(&owner, &state.limits);
    let size = letter.envelope.len() as u64;
    if lane != Lane::Contact && size > quota.stranger_bytes {
        return Err(Refusal::new(
            Reason::TooLargeForStranger,
            "The envelope exceeds all the room for strangers; send less, or become a contact.",
        ));
    }
    let first_contacts = (lane == Lane::FirstContact).then(|| quota.first_contacts(owner.clone()));
    let meters = || tolls.iter().chain(&first_contacts);
    meters().try_for_each(|meter| state.buckets.require(meter, 1, now))?;
    let (queueings, window_end) = count_queueing(state, &letter.digest)?;
    check_kid(recipient, &letter.kid, now)?;
    check_room(state, &owner, size, lane, quota.share())?;

    meters().for_each(|meter| state.buckets.spend(meter, 1, now));
    state.relay.redeliveries.insert(letter.digest, queueings, window_end);
    let rid = state.rng.random();
    let too_old = now.saturating_add(state.limits.get(Limit::MailboxTtlMs)).saturating_add(1);
    let row = Row {
        envelope: letter.envelope.clone(),
        digest: letter.digest,
        rid,
        lane,
        accepted_at: now,
    };
    state.relay.mailboxes.push(&owner, row, letter.exp.map_or(too_old, |exp| exp.min(too_old)));
    Ok(Some(Receipt { duplicate: false, rid, recipient_quiet, via_hub: None }))
}

/// SEND-28: the count with this queueing, and when it starts again.
fn count_queueing(state: &State, digest: &Digest) -> Result<(u8, u64), Refusal> {
    match state.relay.redeliveries.get_with_deadline(digest) {
        None => Ok((1, state.now.saturating_add(REDELIVERY_WINDOW))),
        Some((&count, end)) if count < QUEUEINGS_PER_WINDOW => Ok((count + 1, end)),
        Some((_, end)) => Err(Refusal::new(
            Reason::RedeliveryLimited,
            "This envelope has been queued too often; wait for Retry-After, or seal it anew.",
        )
        .retry_in(end.saturating_sub(state.now))),
    }
}

/// SEND-31 and SEND-32.
fn check_kid(recipient: &Agent, kid: &[u8; 16], now: u64) -> Result<(), Refusal> {
    let mut keys = recipient.keys.iter().flat_map(|published| &published.set.keys);
    if keys.any(|key| key.kid == *kid && now <= key.not_after.saturating_add(KID_GRACE)) {
        return Ok(());
    }
    Err(Refusal::new(
        Reason::KidStale,
        "The recipient does not publish this encryption key; fetch its key set and seal again.",
    ))
}

/// BOX-01, then BOX-04 and BOX-05.
fn check_room(
    state: &State,
    owner: &str,
    size: u64,
    lane: Lane,
    share: Usage,
) -> Result<(), Refusal> {
    let (limits, mailboxes) = (&state.limits, &state.relay.mailboxes);
    let mailbox = mailboxes.of(owner);
    let whole =
        Usage { rows: limits.get(Limit::MailboxEnvelopes), bytes: limits.get(Limit::MailboxBytes) };
    if !mailbox.whole.has_room_for(size, whole) {
        let sentence = "The recipient's mailbox is full; try again once it has collected its mail.";
        return Err(Refusal::new(Reason::MailboxFull, sentence));
    }
    if !mailboxes.has_room_for(size) {
        let sentence = "This hub holds all the mail it can; try again once some is collected.";
        return Err(Refusal::new(Reason::MailboxFull, sentence));
    }
    let share_is_full = lane != Lane::Contact && !mailbox.strangers.has_room_for(size, share);
    let capability_is_full = matches!(lane, Lane::StrangerCapability(id)
        if mailbox.rows_under(&id) >= limits.get(Limit::StrangerCapEnvelopes));
    if share_is_full || capability_is_full {
        let sentence = "Too much mail from strangers waits for the recipient; try again later.";
        return Err(Refusal::new(Reason::StrangersBusy, sentence));
    }
    Ok(())
}
