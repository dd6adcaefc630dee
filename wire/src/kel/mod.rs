//! Key event logs: an identity's history, and what follows from it.

mod event;
mod replay;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::event::{EventKind, KeyEvent, SignedEvent};
use crate::cbor::{self, Item};
use crate::error::{Invalid, ensure};
use crate::registry::constant;
use crate::sign::{Attribution, VerifyingKey};
use crate::time::HOUR;

/// The most bytes of an encoded history (KEL-02).
pub const MOST_BYTES: usize = constant::KEL_BYTES as usize;
/// The most events of a history.
pub const MOST_EVENTS: usize = constant::KEL_EVENTS as usize;
/// How long a key stays usable after a planned rotation (KEL-32).
pub const GRACE: u64 = HOUR;

/// A history that replays. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kel(Arc<Replayed>);

#[derive(Debug, PartialEq, Eq)]
struct Replayed {
    bytes: Vec<u8>,
    /// Never empty.
    events: Vec<SignedEvent>,
    keys: Vec<VerifyingKey>,
}

/// The state that one event established (KEL-20).
#[derive(Clone, Copy, Debug)]
pub struct KeyState<'a> {
    /// The event's position.
    pub seq: u64,
    /// The key; none after a deactivation.
    pub key: Option<&'a VerifyingKey>,
    /// The witness of the latest rotation so far.
    pub witness: Option<&'a str>,
    /// The time of the next event; none for the tip.
    pub superseded_at: Option<u64>,
    /// Whether the next event is an emergency rotation or a deactivation.
    pub retired_urgently: bool,
}

/// How a history relates to the one held (KEL-21, KEL-22).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// They differ in an event that both have.
    Fork,
    /// It is a strict prefix.
    Rollback,
    /// It has the same events.
    Equal,
    /// It has further events.
    Extension,
}

/// Why a signed object does not verify against a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ObjectFault {
    /// The history is another's.
    #[error("it is signed by another AID")]
    OtherSigner,
    /// The key state lies past the tip.
    #[error("it names a key state that the history does not reach")]
    UnknownKeyState,
    /// The key was not in force at the object's time.
    #[error("its key was retired at its time")]
    RevokedKey,
    /// The signature is wrong.
    #[error("its signature does not verify")]
    BadSignature,
}

/// Encodes a list of signed events, or of maps that stand for them.
pub fn encode(events: impl IntoIterator<Item = cbor::Map>) -> Vec<u8> {
    Item::array(events).encode()
}

impl Kel {
    /// Decodes and replays.
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        ensure(bytes.len() <= MOST_BYTES, "the history has too many bytes")?;
        let nodes = cbor::parse(bytes)?.items()?;
        ensure((1..=MOST_EVENTS).contains(&nodes.len()), "the history has 0 or too many events")?;
        let (mut events, mut keys) = (Vec::new(), Vec::new());
        for (index, node) in nodes.into_iter().enumerate() {
            let (event, key) = replay::next_event(&events, node)
                .map_err(|cause| Invalid::new(format!("event {index}: {cause}")))?;
            events.push(event);
            keys.push(key);
        }
        Ok(Self(Arc::new(Replayed { bytes: bytes.to_vec(), events, keys })))
    }

    /// Decodes a history that has to be that of `aid` (KEL-18).
    pub fn decode_for(aid: &str, bytes: &[u8]) -> Result<Self, Invalid> {
        let kel = Self::decode(bytes)?;
        ensure(kel.aid() == aid, "the history is that of another AID")?;
        Ok(kel)
    }

    /// The encoding.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The events, oldest first.
    pub fn events(&self) -> &[SignedEvent] {
        &self.0.events
    }

    /// The AID.
    pub fn aid(&self) -> &str {
        &self.events()[0].id
    }

    /// The id of the last event.
    pub fn head(&self) -> &str {
        &self.events()[self.events().len() - 1].id
    }

    /// Whether the history is a hub's, with `toad` 0.
    pub fn is_hub(&self) -> bool {
        self.events()[0].event.toad == Some(0)
    }

    /// Whether the last event is a deactivation.
    pub fn is_deactivated(&self) -> bool {
        self.tip().key.is_none()
    }

    /// The state of the last event.
    pub fn tip(&self) -> KeyState<'_> {
        self.state_at(self.events().len() - 1)
    }

    /// The state of event `seq`.
    pub fn state(&self, seq: u64) -> Option<KeyState<'_>> {
        let index = usize::try_from(seq).ok().filter(|&index| index < self.events().len())?;
        Some(self.state_at(index))
    }

    /// Compares events, not signatures.
    pub fn relation_to(&self, held: &Self) -> Relation {
        if self.events().iter().zip(held.events()).any(|(ours, theirs)| ours.id != theirs.id) {
            return Relation::Fork;
        }
        match self.events().len().cmp(&held.events().len()) {
            std::cmp::Ordering::Less => Relation::Rollback,
            std::cmp::Ordering::Equal => Relation::Equal,
            std::cmp::Ordering::Greater => Relation::Extension,
        }
    }

    /// Whether the events past `held` are timely for the hub `verifier` (KEL-23 to KEL-27).
    pub fn is_timely(&self, held: Option<&Self>, verifier: &str, now: u64) -> bool {
        let known = held.map_or(0, |held| held.events().len());
        self.events().iter().enumerate().skip(known).all(|(index, signed)| {
            let (ts, witnessed) = (signed.event.ts, self.state_at(index).witness == Some(verifier));
            ts <= now.saturating_add(constant::KEY_EVENT_SKEW_MS)
                && !(witnessed && ts < now.saturating_sub(constant::KEY_EVENT_SKEW_MS))
        })
    }

    /// Verifies an object that is dated `at`, and returns the key state that signed (KEL-31).
    pub fn verify_object(
        &self,
        preimage: &[u8],
        by: &Attribution,
        at: u64,
    ) -> Result<KeyState<'_>, ObjectFault> {
        if by.signer != self.aid() {
            return Err(ObjectFault::OtherSigner);
        }
        let state = self.state(by.key_state_seq).ok_or(ObjectFault::UnknownKeyState)?;
        let key = state.key.ok_or(ObjectFault::RevokedKey)?;
        if !by.signature().is_ok_and(|signature| key.verify(preimage, &signature)) {
            return Err(ObjectFault::BadSignature);
        }
        match state.superseded_at {
            Some(end) if at == 0 || at >= end => Err(ObjectFault::RevokedKey),
            _ => Ok(state),
        }
    }

    fn state_at(&self, index: usize) -> KeyState<'_> {
        let (so_far, later) = self.events().split_at(index + 1);
        let (event, next) = (&so_far[index].event, later.first().map(|signed| &signed.event));
        let ends = |event: &KeyEvent| event.kind == EventKind::Deactivation;
        KeyState {
            seq: event.seq,
            key: (!ends(event)).then_some(&self.0.keys[index]),
            witness: so_far.iter().rev().find_map(|signed| signed.event.witness.as_deref()),
            superseded_at: next.map(|next| next.ts),
            retired_urgently: next.is_some_and(|next| next.emergency || ends(next)),
        }
    }
}

impl KeyState<'_> {
    /// Whether something signed by this key may still arrive at that time (KEL-32).
    pub fn is_usable_at(&self, arrival: u64) -> bool {
        let grace = if self.retired_urgently { 0 } else { GRACE };
        self.superseded_at.is_none_or(|end| arrival <= end.saturating_add(grace))
    }
}
