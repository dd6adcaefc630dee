//! Witness notices: a hub's signed statement of the tip that it holds for an agent.

#[cfg(test)]
mod tests;

use crate::cbor::{self, Map};
use crate::error::{Invalid, ensure};
use crate::identity::Identity;
use crate::kel::Kel;
use crate::registry::{constant, label};
use crate::sign::Attribution;
use crate::time::CLOCK_SKEW;

const TAG: &str = label::L18;
/// The age up to which a receiver takes a notice.
pub const OLDEST: u64 = constant::NOTICE_AGE_MS;

/// What a notice states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoticeBody {
    /// The agent.
    pub aid: String,
    /// The seq of its tip.
    pub seq: u64,
    /// The id of its tip.
    pub head: String,
    /// The hub's time.
    pub observed_at: u64,
    /// The hub.
    pub witness: String,
}

/// A signed notice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// The statement.
    pub body: NoticeBody,
    /// The hub's signature over the encoded body.
    pub attribution: Attribution,
}

/// Why a receiver does not take a notice, in the order of its steps (KSN-03 to KSN-08).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoticeFault {
    /// The agent's history names no witness.
    #[error("witness-missing")]
    Missing,
    /// The notice is about another tip.
    #[error("witness-mismatch")]
    Mismatch,
    /// The witness or its signature is wrong.
    #[error("witness-invalid")]
    Invalid,
    /// The witness's history is not at hand up to the signing key.
    #[error("witness-unknown")]
    Unknown,
    /// The notice is too old, or from the future.
    #[error("witness-stale")]
    Stale,
}

impl NoticeBody {
    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with(0, TAG)
            .with(1, &self.aid)
            .with(2, self.seq)
            .with(3, &self.head)
            .with(4, self.observed_at)
            .with(5, &self.witness)
    }
}

impl Notice {
    /// The hub's notice for the agent's tip.
    pub fn issue(hub: &Identity, agent: &Kel, now: u64) -> Self {
        let body = NoticeBody {
            aid: agent.aid().to_owned(),
            seq: agent.tip().seq,
            head: agent.head().to_owned(),
            observed_at: now,
            witness: hub.aid().to_owned(),
        };
        Self { attribution: hub.attribute(&body.to_map().encode()), body }
    }

    /// The wire form.
    pub fn encode(&self) -> Vec<u8> {
        Map::new().with(1, self.body.to_map().encode()).with(2, self.attribution.to_map()).encode()
    }

    /// Reads the wire form (KSN-02).
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let wire = cbor::parse(bytes)?.fields(&[1, 2])?;
        let fields = cbor::parse(wire.required(1)?)?.fields(&[0, 1, 2, 3, 4, 5])?.tagged(TAG)?;
        let attribution: Attribution = wire.required(2)?;
        attribution.signature()?;
        ensure(attribution.preimage_ref.is_none(), "a notice has no `preimage_ref`")?;
        let body = NoticeBody {
            aid: fields.required(1)?,
            seq: fields.required(2)?,
            head: fields.required(3)?,
            observed_at: fields.required(4)?,
            witness: fields.required(5)?,
        };
        Ok(Self { body, attribution })
    }

    /// Verifies the notice against both histories, as it arrives at `arrival`.
    pub fn verify(&self, agent: &Kel, hub: &Kel, arrival: u64) -> Result<(), NoticeFault> {
        let (body, tip) = (&self.body, agent.tip());
        let witness = tip.witness.ok_or(NoticeFault::Missing)?;
        if (&*body.aid, body.seq, &*body.head) != (agent.aid(), tip.seq, agent.head()) {
            return Err(NoticeFault::Mismatch);
        }
        if body.witness != witness {
            return Err(NoticeFault::Invalid);
        }
        self.verify_signature(hub, arrival)?;
        let fresh = arrival.saturating_sub(OLDEST)..=arrival.saturating_add(CLOCK_SKEW);
        if fresh.contains(&body.observed_at) { Ok(()) } else { Err(NoticeFault::Stale) }
    }

    /// The part of [`Notice::verify`] that needs only the hub's history.
    pub fn verify_signature(&self, hub: &Kel, arrival: u64) -> Result<(), NoticeFault> {
        let (body, by) = (&self.body, &self.attribution);
        if body.witness != by.signer {
            return Err(NoticeFault::Invalid);
        }
        if hub.aid() != by.signer || hub.state(by.key_state_seq).is_none() {
            return Err(NoticeFault::Unknown);
        }
        let signed = hub.verify_object(&body.to_map().encode(), by, body.observed_at);
        let valid = hub.is_hub() && signed.is_ok_and(|state| state.is_usable_at(arrival));
        if valid { Ok(()) } else { Err(NoticeFault::Invalid) }
    }
}
