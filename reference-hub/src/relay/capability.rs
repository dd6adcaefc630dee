//! Verifying a capability: from its header first, and again with the envelope (CAP-21 to CAP-23).

use hubcheck_wire::access::{Cap, CapBody, Class, proof_message};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::keyset::Mailbox;
use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::sign::VerifyingKey;

use super::intake::Envelope;
use crate::Hub;
use crate::exchange::Refusal;
use crate::state::State;
use crate::state::mailboxes::SenderKind;
use crate::tables::{BucketOwner, TokenBucket};

/// A capability that has passed all that its header can show.
pub(crate) struct VerifiedCap {
    pub(crate) body: CapBody,
    signed_by: Mailbox,
    holder: Option<VerifyingKey>,
}

/// Why a capability admits nothing. Only a peer's bucket tells the two apart (FWD-08).
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CapDenial {
    /// It is malformed, or a signature is wrong.
    Forged,
    /// Its owner is unknown, or it is not in force.
    Lapsed,
}

impl VerifiedCap {
    /// The owner has to be registered here, and the capability in force and signed by it.
    pub(crate) fn of_local_owner(hub: &Hub, cap: &Cap, body: CapBody) -> Result<Self, CapDenial> {
        let mailbox = key_if_in_force(&hub.lock(), &body).ok_or(CapDenial::Lapsed)?;
        Self::under(hub, cap, body, mailbox)
    }

    /// Checks the epoch and the signature against the owner's mailbox key.
    pub(crate) fn under(
        hub: &Hub,
        cap: &Cap,
        body: CapBody,
        key: Mailbox,
    ) -> Result<Self, CapDenial> {
        if body.epoch != key.epoch {
            return Err(CapDenial::Lapsed);
        }
        let digest = sha256(&[&key.public, &cap.sig, &cap.body]);
        let cached = hub.lock().relay.verified_caps.0.get(&digest).copied();
        let holder = match cached {
            Some(holder) => holder,
            None if cap.is_signed_by(&key) => {
                let holder = VerifyingKey::from_bytes(&body.holder).ok();
                hub.lock().relay.verified_caps.0.put(digest, holder);
                holder
            }
            None => return Err(CapDenial::Forged),
        };
        Ok(Self { body, signed_by: key, holder })
    }

    /// The envelope has to be for the owner, and signed for by the holder. Call it without the lock.
    pub(crate) fn check_proof(
        &self,
        envelope: &Envelope,
        proof: &[u8; 64],
    ) -> Result<(), CapDenial> {
        let message = proof_message(&self.body.id, &envelope.digest);
        let is_holders = || self.holder.is_some_and(|holder| holder.verify(&message, proof));
        (envelope.to == self.body.owner && is_holders()).then_some(()).ok_or(CapDenial::Forged)
    }

    /// A revocation or a new epoch binds from its answer on, also mid-upload (REVK-06).
    pub(crate) fn check_still_in_force(&self, state: &State) -> Result<(), Refusal> {
        let key = key_if_in_force(state, &self.body).filter(|key| *key == self.signed_by);
        key.map(drop).ok_or_else(|| CapDenial::Lapsed.into())
    }

    pub(crate) fn sender(&self) -> SenderKind {
        match self.body.class {
            Class::Contact => SenderKind::Contact,
            Class::Stranger => SenderKind::StrangerCapability(self.body.id),
        }
    }

    pub(crate) fn bucket(&self, state: &State) -> TokenBucket {
        let kind = match self.body.class {
            Class::Contact => Bucket::ContactCap,
            Class::Stranger => Bucket::StrangerCap,
        };
        state.bucket(kind, BucketOwner::Capability(self.body.id, self.body.owner.as_str().into()))
    }
}

/// The owner's mailbox key, if nothing but a signature could still be wrong.
fn key_if_in_force(state: &State, body: &CapBody) -> Option<Mailbox> {
    let key = state.agents.get(&body.owner)?.keys.as_ref()?.set.mailbox;
    let is_revoked = state.relay.revocations.of(&body.owner).contains_key(&body.id);
    (body.epoch == key.epoch && body.is_in_window(state.now) && !is_revoked).then_some(key)
}

impl From<CapDenial> for Refusal {
    /// One answer for every cause, so that it tells nothing about the owner (CAP-22).
    fn from(_: CapDenial) -> Self {
        Reason::AccessInvalid.into()
    }
}
